"""Compile JSON Schema to Hypothesis strategies.

The protocol's schemas use about a dozen keywords, and values drawn for them are valid. Any other
keyword is ignored, so for a foreign schema a validator has the last word.
"""

import base64
import math
from typing import Any

from hypothesis import strategies as st

from hypothesis_mcp.generate import boundaries
from hypothesis_mcp.jsontext import Json
from hypothesis_mcp.spec import shapes
from hypothesis_mcp.spec.shapes import Schema, choices, length, number, properties, required

# Below this depth only required members are drawn, which ends every recursion in the protocol.
_OPTIONAL_DEPTH = 6
_MAX_DEPTH = 14

TEXT = st.text(max_size=12) | st.sampled_from(boundaries.STRINGS)
INTEGERS = st.integers(-(2**63), 2**63) | st.sampled_from(boundaries.INTEGERS)
NUMBERS = INTEGERS | st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from(boundaries.FRACTIONS)
KEYS = st.sampled_from(("extra", "example.invalid/key", "a-b.c_d", "constructor", "X"))
_SCALARS = st.none() | st.booleans() | NUMBERS | TEXT
_SHALLOW = _SCALARS | st.lists(_SCALARS, max_size=2) | st.dictionaries(TEXT, _SCALARS, max_size=2)
ANY_JSON = _SCALARS | st.lists(_SHALLOW, max_size=2) | st.dictionaries(KEYS, _SHALLOW, max_size=2)
_FORMATS = {
    **{name: st.just(example) for name, example in shapes.FORMAT_EXAMPLES.items()},
    "uri": st.sampled_from(boundaries.URIS),
    "byte": st.binary(max_size=9).map(lambda data: base64.b64encode(data).decode()),
}


class Compiler:
    """Strategies for the schemas of one document, whose definitions `defs` holds."""

    def __init__(self, defs: dict[str, Schema]) -> None:
        self._shapes = shapes.Shapes(defs)
        self._compiled: dict[tuple[int, int], tuple[Schema, st.SearchStrategy[Json]]] = {}

    def strategy(self, schema: Schema, depth: int = 0) -> st.SearchStrategy[Json]:
        key = (id(schema), depth)
        if key not in self._compiled:
            arms = [self._arm(arm, depth) for arm in self._shapes.arms(schema)]
            self._compiled[key] = (schema, st.one_of(arms))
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
                if least := length(arm, "minLength"):
                    return st.text(min_size=least, max_size=least + 12)
                return _FORMATS.get(str(arm.get("format")), TEXT)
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


def _numbers(arm: dict[str, Any]) -> st.SearchStrategy[Json]:
    low, high = number(arm, "minimum"), number(arm, "maximum")
    if low is None and high is None:
        return INTEGERS if arm["type"] == "integer" else NUMBERS
    low = min(-(2**53), high) if low is None else low
    high = max(low, 2**53 if high is None else high)
    if arm["type"] == "integer" or max(-low, high) > 2**53:
        return st.integers(math.ceil(low), max(math.ceil(low), math.floor(high)))
    return st.floats(low, high)
