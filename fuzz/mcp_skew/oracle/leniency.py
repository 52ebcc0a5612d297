"""Read a value as a forgiving server would, to tell one that checks its input from one that does not.

Such a server converts "1" to 1, takes null for an absent member, fills in defaults and drops what it does not
know. None of that lets a value through that the schema's author ruled out.
"""

from collections.abc import Iterator
from contextlib import suppress
from math import isfinite

from hypothesis_mcp.catalog import own_defs
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, items, json_type, parse, same
from hypothesis_mcp.spec.schema import Flaw
from hypothesis_mcp.spec.shapes import Schema, Shapes, choices, properties, required
from mcp_skew.oracle.embedded import fit

_TRUTH = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "off", "0"), False
)
# Languages disagree on the length of a text that is not plain ASCII, and on what a pattern matches in it.
_BY_LANGUAGE = ("pattern", "minLength", "maxLength")
# Conversions can wrap a value again and again under a schema that refers to itself.
_DEEPEST = 64


def unforgivable(schema: Schema, value: Json) -> list[Flaw]:
    """The ways in which a value breaks a schema, however forgivingly it is read."""
    if not fit(schema, value).flaws:
        return []
    read = _read(Shapes(own_defs(schema)), schema, value, _DEEPEST)
    return [flaw for flaw in fit(schema, read).flaws if not _depends_on_language(flaw, read)]


def _depends_on_language(flaw: Flaw, value: Json) -> bool:
    text = get(value, *flaw.path)
    is_odd = isinstance(text, str) and not (text.isascii() and text.isprintable() and text == text.strip())
    return is_odd and flaw.keyword in _BY_LANGUAGE


def _read(shapes: Shapes, schema: Schema, value: Json, depth: int) -> Json:
    arms = shapes.arms(schema)
    candidates = (value, *_conversions(value), *_choices_spelled_alike(arms, value))
    value = next((one for one in candidates if any(_takes(arm, one) for arm in arms)), value)
    arm = shapes.arm_for(schema, value)
    if depth and isinstance(value, dict):
        members = _members(shapes, arm, value)
        return {
            name: _read(shapes, properties(arm).get(name, arm.get("additionalProperties")), member, depth - 1)
            for name, member in members.items()
        }
    if depth and isinstance(value, list):
        first = items(arm, "prefixItems") or items(arm, "items")
        schemas = [*first, *[arm.get("items")] * len(value)]
        read = [_read(shapes, one, item, depth - 1) for one, item in zip(schemas, value, strict=False)]
        return list({encode(item): item for item in read}.values()) if arm.get("uniqueItems") else read
    return value


def _members(shapes: Shapes, arm: Schema, value: dict[str, Json]) -> dict[str, Json]:
    known, needed = properties(arm), required(arm)
    is_closed = False in (arm.get("additionalProperties"), arm.get("unevaluatedProperties"))
    kept = {name: member for name, member in value.items() if name in known or not is_closed}
    given = {name: one for name, one in kept.items() if name in needed or one not in (None, "")}
    defaults = {name: shapes.arms(known.get(name))[0].get("default", ABSENT) for name in needed}
    return {name: one for name, one in (defaults | given).items() if one is not ABSENT}


def _takes(arm: Schema, value: Json) -> bool:
    kind = json_type(value)
    is_typed = arm.get("type", kind) in (kind, "number" if kind == "integer" else kind)
    return is_typed and (not choices(arm) or any(same(choice, value) for choice in choices(arm)))


def _conversions(value: Json) -> Iterator[Json]:
    """Values of other types that say the same."""
    if value is None:
        return
    text = value if isinstance(value, str) else encode(value).decode()
    if isinstance(value, bool):
        yield int(value)
    elif isinstance(value, float) and value == 0:
        # It may be -0.0, whose text is no word for false.
        yield False
    if isinstance(value, str):
        with suppress(ValueError):
            if isfinite(number := float(text)):
                yield number
        if not isinstance(parsed := parse(text.encode(errors="replace")), float) and parsed is not ABSENT:
            yield parsed
    if (truth := _TRUTH.get(text.strip().lower().removesuffix(".0"))) is not None:
        yield truth
    yield from (text, [value])


def _choices_spelled_alike(arms: list[Schema], value: Json) -> Iterator[Json]:
    spelling = str(value).strip().casefold()
    return (choice for arm in arms for choice in choices(arm) if str(choice).casefold() == spelling)
