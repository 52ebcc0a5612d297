"""Ask the validator about a part of a schema: whether it accepts a value, or all that another part accepts.

Formats are asserted here, as a server that declares one may well check it.
"""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import jsonschema_rs
from jsonschema_rs.canonical import CanonicalizationError, Containment

from hypothesis_mcp.jsontext import Json
from mcp_skew.oracle.listings.limits import Budget, TooComplex
from mcp_skew.oracle.listings.nodes import Node, Place, inside, reachable, written
from mcp_skew.oracle.patterns import respelled

# A proof works through every combination of the choices in a schema, which can take many seconds.
_MAX_PROOF_NODES = 200
_MAX_PROOF_CHOICES = 24
_CHOICES = ("anyOf", "oneOf", "not", "if", "contains", "dependentSchemas", "patternProperties")
_PROOF_STEPS = 1_000
# A pattern may backtrack this often on one text, after which it counts as not matching.
_PATTERNS = jsonschema_rs.FancyRegexOptions(backtrack_limit=10_000)


@lru_cache(maxsize=1024)
def _pattern_validator(pattern: str) -> Any:
    spelling = respelled(pattern)
    return jsonschema_rs.validator_for(
        spelling is not None and {"pattern": spelling}, pattern_options=_PATTERNS
    )


def matches(pattern: str, text: str) -> bool:
    """False also for a pattern that cannot be read."""
    return bool(_pattern_validator(pattern).is_valid(text))


def _standalone(place: Place, nodes: list[Node]) -> Json:
    """A schema with the constraints of a place, apart from the unread ones."""
    targets = dict.fromkeys([*place, *(node.rules["$ref"] for node in nodes if "$ref" in node.rules)])
    names = {node: str(number) for number, node in enumerate(targets)}

    def write(node: Node) -> Json:
        return {"$ref": f"#/$defs/{names[node]}"} if node in names else define(node)

    def define(node: Node) -> Json:
        schema = {keyword: written(value, write) for keyword, value in node.rules.items()}
        if "$ref" in schema:
            schema["$ref"] = schema["$ref"]["$ref"]
        if "pattern" in schema:
            schema["pattern"] = respelled(schema["pattern"])
        if "patternProperties" in schema:
            schema["patternProperties"] = {
                respelled(key): one for key, one in schema["patternProperties"].items()
            }
        return schema

    return {
        "allOf": [True, *map(write, place)],
        "$defs": {name: define(node) for node, name in names.items()},
    }


class Validation:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._validators: dict[Place, Any] = {}
        self._proofs: dict[tuple[Place, Place], bool] = {}

    def accepts(self, place: Place, value: Json) -> bool:
        self._budget.spend()
        if place not in self._validators:
            schema = _standalone(place, reachable(place, self._budget))
            try:
                self._validators[place] = jsonschema_rs.validator_for(
                    schema, validate_formats=True, pattern_options=_PATTERNS, offline=True
                )
            except ValueError as error:
                raise TooComplex("is refused by the validator") from error
        return bool(self._validators[place].is_valid(value))

    def is_within(self, inner: Place, outer: Place) -> bool:
        """True if it is proved that the outer place accepts all that the inner one does."""
        if (inner, outer) not in self._proofs:
            self._proofs[inner, outer] = False
            with suppress(TooComplex, ValueError, CanonicalizationError):
                proof = self._canonical(outer).covers(self._canonical(inner))
                self._proofs[inner, outer] = proof == Containment.YES
        return self._proofs[inner, outer]

    def _canonical(self, place: Place) -> Any:
        nodes = reachable(place, self._budget)
        choices = sum(
            len(node.rules.get("dependentRequired", ()))
            + sum(1 for keyword in _CHOICES for _ in inside(node.rules.get(keyword)))
            for node in nodes
        )
        if (
            len(nodes) > _MAX_PROOF_NODES
            or choices > _MAX_PROOF_CHOICES
            or any(node.unread for node in nodes)
        ):
            raise TooComplex("is beyond proof")
        self._budget.spend(_PROOF_STEPS * choices // _MAX_PROOF_CHOICES)
        schema = _standalone(place, nodes)
        return jsonschema_rs.canonicalize(
            schema, validate_formats=True, pattern_options=_PATTERNS, offline=True
        )
