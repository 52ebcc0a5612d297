"""What can be wrong with the `x-mcp-header` marks in a tool's input schema."""

from collections.abc import Iterator

from hypothesis_mcp.case.headers import mirrored
from hypothesis_mcp.jsontext import Json, get
from mcp_skew.model.identity import Token
from mcp_skew.oracle.subschemas import subschemas

MARK = "x-mcp-header"
PRIMITIVE = ("string", "integer", "boolean")


class MarkFlaw(Token):
    FORM = "", "that is no header name, or is not on a plain property"
    REPEATED = "repeated", "that repeats another"
    TYPE = "type", "on a parameter that is no string, integer or boolean"


def marked(schema: Json) -> list[Json]:
    """The subschemas that have a mark."""
    return [one for _, one in subschemas(schema) if MARK in one] if isinstance(schema, dict) else []


def mark_flaws(schema: Json) -> Iterator[MarkFlaw]:
    """Each reason that a client has to drop the tool."""
    marks, names = marked(schema), [name.lower() for name, _ in mirrored(schema)]
    if len(marks) > len(names):
        yield MarkFlaw.FORM
    if len(set(names)) < len(names):
        yield MarkFlaw.REPEATED
    if any(get(one, "type") in ("number", "object", "array") for one in marks):
        yield MarkFlaw.TYPE


def is_unsafe(value: Json) -> bool:
    """True for a number too large to be mirrored in a header."""
    return type(value) in (int, float) and bool(abs(value) >= 2**53)
