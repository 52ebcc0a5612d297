"""Write Python source text, laid out as a formatter would."""

import json
import re
import textwrap
from collections.abc import Iterable

from hypothesis_mcp.jsontext import Json

# Indentation comes on top of this.
_WIDTH = 88
_INDENT = " " * 4
# The items of a long list share lines if none is longer.
_SHORT = 6


class CannotWrite(Exception):
    """The case uses something of the reference that cannot be written out faithfully."""


class Code(str):
    """An expression, where a plain string would be quoted."""


def literal(value: Json, before: str = "") -> str:
    """`before` is for an object or a list: it begins the first line, and counts towards its width."""
    match value:
        case Code():
            return value
        case str():
            return json.dumps(value, ensure_ascii=False)
        case dict():
            return _bracketed(
                before + "{", [f"{literal(key)}: {literal(one)}" for key, one in value.items()], "}"
            )
        case list():
            return _bracketed(before + "[", [literal(one) for one in value], "]")
    return repr(value)


def call(function: str, /, *arguments: Json, **options: Json) -> Code:
    parts = [*map(literal, arguments), *(f"{name}={literal(one)}" for name, one in options.items())]
    parts.sort(key=lambda part: part.startswith("**"))
    if not options and len(arguments) == 1 and isinstance(arguments[0], dict | list):
        return Code(literal(arguments[0], before=f"{function}(") + ")")
    return Code(_bracketed(f"{function}(", parts, ")"))


def typed(kind: str, value: Json) -> Code:
    """A value in wire form, as one of the SDK's types."""
    return call(f"types.{kind}.model_validate", value)


def accepted(function: str, options: dict[str, Json]) -> list[Code]:
    """The argument that passes those of the options that a release has. There is none for no options."""
    return [Code("**" + call("accepted", Code(function), **options))] if options else []


def parameters(item: dict[str, Json], members: Iterable[str]) -> dict[str, Json]:
    """Those of the members that an item has, by the names that the SDK's parameters have."""
    return {
        re.sub("([A-Z])", r"_\1", name).lower().lstrip("_"): item[name] for name in members if name in item
    }


def block(head: str, *body: str) -> str:
    return f"{head}:\n" + textwrap.indent("\n".join(body), _INDENT)


def only_if(conditions: list[str], code: str) -> str:
    return block(f"if {' and '.join(conditions)}", "", code) if conditions else code


def raising(message: str) -> str:
    return f"raise {call('RuntimeError', message)}"


def _bracketed(opening: str, parts: list[str], closing: str) -> str:
    joined = ", ".join(parts)
    if not parts or ("\n" not in joined and len(opening + joined) < _WIDTH):
        return opening + joined + closing
    are_short = all(len(part) <= _SHORT and " " not in part for part in parts)
    body = textwrap.fill(joined, _WIDTH, break_on_hyphens=False) if are_short else ",\n".join(parts)
    return f"{opening}\n{textwrap.indent(body, _INDENT)},\n{closing}"
