"""Ways to damage a lawful message beneath its params: the envelope, the JSON and the encoding."""

import json
from collections.abc import Iterator

from hypothesis_mcp.generate import boundaries
from hypothesis_mcp.jsontext import ABSENT, Json, Path, encode, json_type, put
from hypothesis_mcp.spec.shapes import ONE_OF_EACH_TYPE

_HOLE = "\x00hole"


def with_literal(message: Json, path: Path, literal: bytes) -> bytes:
    """The message with raw bytes where a value belongs."""
    return encode(put(message, path, _HOLE)).replace(encode(_HOLE), literal)


def nested(depth: int, opening: bytes = b"[", closing: bytes = b"]") -> bytes:
    return opening * depth + b"0" + closing * depth


def broken_envelopes(message: Json) -> Iterator[tuple[Json, str]]:
    for version in (ABSENT, "1.0", "2", "2.1", 2.0, None):
        yield put(message, ("jsonrpc",), version), "wrong jsonrpc member"
    for other in ONE_OF_EACH_TYPE:
        if not isinstance(other, str):
            yield put(message, ("method",), other), f"method of type {json_type(other)}"
        if not isinstance(other, dict):
            yield put(message, ("params",), other), f"params of type {json_type(other)}"
        yield other, f"a bare {json_type(other)}"
    yield put(message, ("method",), ABSENT), "no method"
    yield {"jsonrpc": "2.0", "method": 7}, "neither id nor a method name"
    yield message | {"result": {}}, "both a request and a response"


def stray_responses() -> Iterator[tuple[Json, str]]:
    error = {"code": -32603, "message": "a"}
    outcomes: list[Json] = [{"result": {}}, {"error": error}, {"result": {}, "error": error}, {"error": "a"}]
    for id in (987654, "stray", None):
        for outcome in outcomes:
            yield {"jsonrpc": "2.0", "id": id, **outcome}, "a response to no request"


def broken_bytes(message: Json, path: Path) -> Iterator[tuple[bytes, str]]:
    """Bytes that are not one JSON text in UTF-8. `path` is a place where any value may stand."""
    data = encode(message)
    for text in (b"a", b"{", data[:-1], data[: len(data) // 2], data + b"}", data + data, data + b"\x00"):
        yield text, "not JSON"
    for literal in boundaries.MALFORMED_LITERALS:
        yield with_literal(message, path, literal), "a literal that is not JSON in UTF-8"
    yield b"\xef\xbb\xbf" + data, "a byte order mark"
    yield data.decode().encode("utf-16"), "UTF-16"
    yield b"", "nothing"
    yield b" ", "only white space"


def respellings(message: Json) -> Iterator[bytes]:
    """The same message in other bytes, all lawful."""
    data = encode(message)
    yield data + b"\r"
    yield b" \t" + json.dumps(message, separators=(" , ", " : ")).encode() + b" "
    yield encode(dict(reversed(message.items())))
    yield data.replace(b'"method"', b'"\\u006dethod"', 1)
    yield data.replace(b"/", b"\\/")


def extremes(message: Json, path: Path) -> Iterator[tuple[bytes, str]]:
    """The message with something at `path` that strains a parser."""
    for literal in boundaries.DOUBTFUL_LITERALS:
        yield with_literal(message, path, literal), "a value that parsers disagree on"
    for depth in boundaries.DEPTHS:
        yield with_literal(message, path, nested(depth)), f"arrays {depth} deep"
        yield with_literal(message, path, nested(depth, b'{"a":', b"}")), f"objects {depth} deep"
    for size in boundaries.SIZES:
        yield encode(put(message, path, "é" * (size // 2))), f"{size} bytes"
