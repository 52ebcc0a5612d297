"""Compile JSON Schema to Hypothesis strategies.

The protocol's schemas use about a dozen keywords, and values drawn for them are valid. Those that are
usual in a tool's schema are followed too, but not all keywords and not in every combination, so for a
foreign schema a validator has the last word.
"""

import math
from typing import Any

from hypothesis import strategies as st

from hypothesis_mcp.generate import boundaries
from hypothesis_mcp.generate.formats import BASE64, FORMATS
from hypothesis_mcp.generate.patterns import matching
from hypothesis_mcp.generate.suggestions import may_name_a_host, usable
from hypothesis_mcp.jsontext import Json, items, json_type
from hypothesis_mcp.spec import shapes
from hypothesis_mcp.spec.shapes import Schema, choices, length, number, properties, required

# Below this depth only required members are drawn, which ends every recursion in the protocol.
_OPTIONAL_DEPTH = 6
_MAX_DEPTH = 14
# In characters: the longest text that is made to reach a `maxLength`, and the longest of all.
_LONG, _LONGEST = 256, 10_000
# In these formats even a single word may be a real host.
_ADDRESSES = ("hostname", "idn-hostname", "ipv4", "ipv6")

TEXT = st.text(max_size=12) | st.sampled_from(boundaries.STRINGS)
INTEGERS = st.integers(-(2**63), 2**63) | st.sampled_from(boundaries.INTEGERS)
NUMBERS = INTEGERS | st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from(boundaries.FRACTIONS)
KEYS = st.sampled_from(("extra", "example.invalid/key", "a-b.c_d", "constructor", "X"))
_SCALARS = st.none() | st.booleans() | NUMBERS | TEXT
_SHALLOW = _SCALARS | st.lists(_SCALARS, max_size=2) | st.dictionaries(TEXT, _SCALARS, max_size=2)
ANY_JSON = _SCALARS | st.lists(_SHALLOW, max_size=2) | st.dictionaries(KEYS, _SHALLOW, max_size=2)


class Compiler:
    """Strategies for the schemas of one document, whose definitions `defs` holds."""

    def __init__(self, defs: dict[str, Schema]) -> None:
        self._shapes = shapes.Shapes(defs)
        self._compiled: dict[tuple[int, int], tuple[Schema, st.SearchStrategy[Json]]] = {}

    def strategy(self, schema: Schema, depth: int = 0) -> st.SearchStrategy[Json]:
        key = (id(schema), depth)
        if key not in self._compiled:
            arms = self._shapes.arms(schema)
            drawn = st.one_of([self._arm(arm, depth) for arm in arms])
            if suggested := [value for arm in arms for value in _suggested(arm)]:
                # They are few, so they get a quarter of the draws.
                drawn = st.sampled_from([drawn] * 3 + [st.sampled_from(suggested)]).flatmap(lambda one: one)
            self._compiled[key] = (schema, drawn)
        return self._compiled[key][1]

    def _arm(self, arm: dict[str, Any], depth: int) -> st.SearchStrategy[Json]:
        if choices(arm):
            return st.sampled_from(choices(arm))
        match arm.get("type"):
            case _ if depth > _MAX_DEPTH:
                return st.none()
            case kind if not self._shapes.within_reach(arm):
                return st.builds(dict if kind == "object" else list)
            case "object":
                return self._object(arm, depth)
            case "array":
                least = length(arm, "minItems")
                most = 0 if depth >= _OPTIONAL_DEPTH else min(3, length({"maxItems": 3} | arm, "maxItems"))
                if not max(least, most):
                    return st.builds(list)
                item = self.strategy(arm.get("items"), depth + 1)
                return st.lists(item, min_size=least, max_size=max(least, most))
            case "string":
                return _strings(arm)
            case "integer" | "number":
                return _numbers(arm)
            case "boolean":
                return st.booleans()
            case "null":
                return st.none()
        return ANY_JSON

    def _object(self, arm: dict[str, Any], depth: int) -> st.SearchStrategy[Json]:
        known = properties(arm)
        always = {name: self.strategy(known.get(name), depth + 1) for name in required(arm)}
        if depth >= _OPTIONAL_DEPTH:
            return st.fixed_dictionaries(always)
        sometimes = {name: self.strategy(known[name], depth + 1) for name in known if name not in always}
        extra = arm.get("additionalProperties", True)
        if extra is not False and "extra" not in known | always:
            if not known and not always:
                return st.dictionaries(KEYS, self.strategy(extra, depth + 1), max_size=2)
            sometimes["extra"] = self.strategy(extra, depth + 1)
        return st.fixed_dictionaries(always, optional=sometimes)


def _suggested(arm: dict[str, Any]) -> list[Json]:
    """The schema's own examples and default. Those of a union are in each of its arms, and suit only some."""
    if choices(arm) or arm.get("format") in _ADDRESSES:
        return []
    own = [*items(arm, "examples"), *([arm["default"]] if "default" in arm else [])]
    kinds = ("integer", "number") if arm.get("type") == "number" else (arm.get("type"),)
    return usable(one for one in own if "type" not in arm or json_type(one) in kinds)


def _strings(arm: dict[str, Any]) -> st.SearchStrategy[Json]:
    if arm.get("contentEncoding") == "base64":
        return BASE64
    if (known := FORMATS.get(str(arm.get("format")))) is not None:
        return known
    least, limit = length(arm, "minLength"), number(arm, "maxLength")
    most = _LONGEST if limit is None else max(least, min(int(limit), _LONGEST))
    if isinstance(pattern := arm.get("pattern"), str) and (
        texts := [text for text in matching(pattern, least, most) if not may_name_a_host(text)]
    ):
        return st.sampled_from(texts)
    if not least and limit is None:
        return TEXT
    # A length counts characters, which some validators mistake for bytes or for UTF-16 units.
    ends = [letter * size for size in (least, min(most, least + _LONG)) for letter in ("a", "\U0001f600")]
    edges = [text for text in boundaries.STRINGS if least <= len(text) <= most]
    return st.text(min_size=least, max_size=min(most, least + 12)) | st.sampled_from([*ends, *edges])


def _numbers(arm: dict[str, Any]) -> st.SearchStrategy[Json]:
    low, high = _bound(arm, "minimum", "exclusiveMinimum", 1), _bound(arm, "maximum", "exclusiveMaximum", -1)
    if low is None and high is None:
        return INTEGERS if arm["type"] == "integer" else NUMBERS
    low = min(-(2**53), high) if low is None else low
    high = max(low, 2**53 if high is None else high)
    if arm["type"] == "integer" or max(-low, high) > 2**53:
        return st.integers(math.ceil(low), max(math.ceil(low), math.floor(high)))
    return st.floats(low, high)


def _bound(arm: dict[str, Any], inclusive: str, exclusive: str, inward: int) -> Any:
    """The last number that two keywords allow on one side, or None. `inward` is 1 below and -1 above."""
    bounds = [number(arm, inclusive)]
    # In draft 4 the exclusive keyword is a flag on the other.
    if (limit := bounds[0] if arm.get(exclusive) is True else number(arm, exclusive)) is not None:
        is_whole = arm["type"] == "integer" or abs(limit) >= 2**53
        next_whole = inward * (math.floor(inward * limit) + 1)
        bounds.append(next_whole if is_whole else math.nextafter(limit, inward * math.inf))
    return max((one for one in bounds if one is not None), key=lambda one: inward * one, default=None)
