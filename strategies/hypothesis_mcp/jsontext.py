"""JSON as it travels: strict decoding, one canonical encoding, and pointers into values."""

import json
import re
import sys
from collections.abc import Iterator
from types import NoneType
from typing import Any, Final, NoReturn

Json = Any
Path = tuple[str | int, ...]

# Deeper values are kept as bytes: Python's own parser gives up at a depth that varies by version.
MAX_DEPTH: Final = 200


class _Absent:
    def __repr__(self) -> str:
        return "ABSENT"

    def __reduce__(self) -> str:
        return "ABSENT"


ABSENT: Final[Any] = _Absent()
"""Stands for a member that is not there, which differs from one that is null."""


class NotJson(ValueError):
    """The bytes are not one JSON text in UTF-8."""


class TooBig(NotJson):
    """The bytes may be JSON, but are nested too deeply or hold a number too long to read."""


def _refuse_constant(name: str) -> NoReturn:
    raise NotJson(f"{name} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)
_ENCODER = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False)
_TYPES = {NoneType: "null", bool: "boolean", int: "integer", str: "string", list: "array", dict: "object"}
STRING: Final = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
"""A string literal, or the start of one that never ends."""
_BRACKET = re.compile(rb"[\[\]{}]")


def encode(value: Json) -> bytes:
    try:
        return _ENCODER.encode(value).encode()
    except UnicodeEncodeError:
        # A lone surrogate has no UTF-8 form, only an escape.
        return json.dumps(value, separators=(",", ":")).encode()


def decode(data: bytes) -> Json:
    if deeper_than(data, MAX_DEPTH):
        raise TooBig(f"nested deeper than {MAX_DEPTH} levels")
    try:
        return _DECODER.decode(data.decode())
    except (UnicodeDecodeError, json.JSONDecodeError) as error:
        raise NotJson(str(error)) from None
    except NotJson:
        raise
    except ValueError as error:
        raise TooBig(str(error)) from None


def parse(data: bytes) -> Json:
    """The value, or ABSENT where `decode` refuses."""
    try:
        return decode(data)
    except NotJson:
        return ABSENT


def finite(value: Json) -> Json:
    """Clamp floats. 1e999 is valid JSON but parses as infinity, which no validator accepts."""
    if isinstance(value, dict):
        return {name: finite(member) for name, member in value.items()}
    if isinstance(value, list):
        return [finite(item) for item in value]
    return max(-sys.float_info.max, min(value, sys.float_info.max)) if isinstance(value, float) else value


def deeper_than(data: bytes, limit: int) -> bool:
    if data.count(b"[") + data.count(b"{") <= limit:
        return False
    depth = 0
    for bracket in _BRACKET.finditer(STRING.sub(b"", data)):
        depth += 1 if bracket[0] in b"[{" else -1
        if depth > limit:
            return True
    return False


def json_type(value: Json) -> str:
    """The JSON Schema type: 1.0 is an integer and true is not."""
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    return _TYPES.get(type(value), "absent")


def same(left: Json, right: Json) -> bool:
    """Equality as JSON has it, where Python would also take true for 1."""
    if json_type(left) != json_type(right):
        return False
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(same(item, right[key]) for key, item in left.items())
    if isinstance(left, list):
        return len(left) == len(right) and all(map(same, left, right))
    return bool(left == right)


def get(value: Json, *path: str | int) -> Json:
    """The value at a path, or ABSENT, whatever the shape on the way."""
    for key in path:
        if isinstance(value, dict):
            value = value.get(key, ABSENT)
        elif isinstance(value, list) and isinstance(key, int) and 0 <= key < len(value):
            value = value[key]
        else:
            return ABSENT
    return value


def get_within(value: Json, path: Path) -> Json:
    """As `get`, but a path may go on into a text that holds JSON, as a tool's result often is."""
    for key in path:
        value = get(parse(value.encode(errors="replace")) if isinstance(value, str) else value, key)
    return value


def items(value: Json, *path: str | int) -> list[Json]:
    """The array at a path, or an empty one."""
    found = get(value, *path)
    return found if isinstance(found, list) else []


def put(value: Json, path: Path, new: Json) -> Json:
    """A copy with `new` at the path. ABSENT removes; missing objects on the way are made."""
    if not path:
        return new
    key = path[0]
    child = put(get(value, key), path[1:], new)
    if isinstance(value, list) and isinstance(key, int):
        return [*value[:key], *([] if child is ABSENT else [child]), *value[key + 1 :]]
    members = dict(value) if isinstance(value, dict) else {}
    if child is ABSENT:
        members.pop(key, None)
    else:
        members[key] = child
    return members


def walk(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """Every value inside, parents first."""
    yield path, value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from walk(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from walk(item, (*path, index))


def pointer(path: Path) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in path)


def path_of(text: str) -> Path:
    """The inverse of `pointer`, taking digits for array indexes."""
    keys = (key.replace("~1", "/").replace("~0", "~") for key in text.split("/")[1:])
    return tuple(int(key) if re.fullmatch(r"[0-9]{1,9}", key) else key for key in keys)
