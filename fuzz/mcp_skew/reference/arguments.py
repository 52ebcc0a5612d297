"""What a handler of the reference is given, by the schema that the data declares for it."""

import base64
import datetime
import re
from collections.abc import Callable

from hypothesis_mcp.catalog import own_defs
from hypothesis_mcp.jsontext import Json, same
from hypothesis_mcp.spec.shapes import Schema, Shapes, properties


def _parses(parse: Callable[[str], object], pattern: str) -> Callable[[str], bool]:
    def check(text: str) -> bool:
        try:
            return bool(re.fullmatch(pattern, text, re.ASCII) and parse(text))
        except ValueError:
            return False

    return check


_DAY = r"\d{4}-\d\d-\d\d"
# Only the spelling that every library writes back unchanged.
_CANONICAL = {
    "date": _parses(datetime.date.fromisoformat, _DAY),
    "date-time": _parses(
        datetime.datetime.fromisoformat, rf"{_DAY}T\d\d:\d\d:\d\d(Z|[+-](?!00:00)\d\d:[0-5]\d)"
    ),
    "uuid": _parses(str, r"[\da-f]{8}-[\da-f]{4}-[1-8][\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}"),
    "base64": _parses(lambda text: base64.b64encode(base64.b64decode(text)).decode() == text, r"[\w+/=]*"),
}


def has_canonical_formats(schema: Schema, value: Json) -> bool:
    """False if a date, an id or binary data is malformed, or spelled in a way that a library may rewrite."""
    shapes = Shapes(own_defs(schema))
    for _, here, one in shapes.positions(schema, value):
        arm = shapes.arm_for(here, one)
        check = _CANONICAL.get(arm.get("format") or arm.get("contentEncoding") or "")
        if check and not check(one):
            return False
    return True


def as_given(schema: Schema, value: Json) -> Json:
    """A valid value with its defaults filled in, and without the members that its schema does not name."""
    return _filled(Shapes(own_defs(schema)), schema, value)


def has_unnamed_members(schema: Schema, value: Json) -> bool:
    """True if it has members that an SDK may either drop or refuse."""
    return not same(_filled(Shapes(own_defs(schema)), schema, value, defaults=False), value)


def _filled(shapes: Shapes, schema: Schema, value: Json, *, defaults: bool = True) -> Json:
    arm = shapes.arm_for(schema, value)
    if isinstance(value, list):
        return [_filled(shapes, arm.get("items", {}), item, defaults=defaults) for item in value]
    if not isinstance(value, dict) or "properties" not in arm:
        return value
    named = properties(arm)
    absent = {name: one["default"] for name, one in named.items() if defaults and "default" in one}
    return absent | {
        name: _filled(shapes, named[name], value[name], defaults=defaults) for name in value if name in named
    }
