"""Flatten a place into arms: alternatives that have one type each, and no reference or union on top."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations, product
from typing import Any, NamedTuple

from hypothesis_mcp.jsontext import Json, json_type
from mcp_skew.oracle.listings.limits import MAX_ALTERNATIVES, MAX_REFERENCES_IN_A_ROW, Budget, TooComplex
from mcp_skew.oracle.listings.nodes import TYPES, Node, Place, canonical
from mcp_skew.oracle.listings.validation import matches

SIZES = {"string": "Length", "array": "Items", "object": "Properties"}
"""What follows `min` and `max` in the keywords for the size of each type."""

_COMBINING = {"$ref", "allOf", "anyOf", "oneOf"}
# The keywords that are not taken apart, each with those that it is read with, and the type that it is about.
CONDITIONS: dict[str, tuple[tuple[str, ...], str | None]] = {
    "not": ((), None),
    "if": (("then", "else"), None),
    "contains": (("minContains", "maxContains"), "array"),
    "unevaluatedItems": (("prefixItems", "items", "contains", "if", "then", "else", *_COMBINING), "array"),
    "propertyNames": ((), "object"),
    "patternProperties": ((), "object"),
    "dependentRequired": ((), "object"),
    "dependentSchemas": ((), "object"),
    "unevaluatedProperties": (
        (
            *("properties", "patternProperties", "additionalProperties", "dependentSchemas"),
            *("if", "then", "else", *_COMBINING),
        ),
        "object",
    ),
}
_ALL_VALUES: dict[str, list[Json]] = {"null": [None], "boolean": [False, True]}


class Bound(NamedTuple):
    """An upper bound, or a lower one with its sign turned. Of two bounds, the lesser is the tighter."""

    limit: Fraction
    is_inclusive: bool

    def on_integers(self) -> "Bound":
        whole = math.floor(self.limit) if self.is_inclusive else math.ceil(self.limit) - 1
        return Bound(Fraction(whole), True)


def family(type: str) -> str:
    return "number" if type == "integer" else type


@dataclass(frozen=True)
class Arm:
    type: str
    parts: Place
    """The nodes whose own rules all hold for a value of this arm."""
    exclusive: Place
    """The parts with a `oneOf` whose branches may overlap, so that it is more than a union."""

    def rule(self, keyword: str) -> list[Any]:
        return [part.rules[keyword] for part in self.parts if keyword in part.rules]

    @cached_property
    def values(self) -> dict[str, Json] | None:
        """The listed values by their canonical text, which other rules may still refuse. None if unlisted."""
        lists = self.rule("enum") + ([_ALL_VALUES[self.type]] if self.type in _ALL_VALUES else [])
        if not lists:
            return None
        types = (self.type, "integer") if self.type == "number" else (self.type,)
        first, *others = ({canonical(one): one for one in each if json_type(one) in types} for each in lists)
        return {text: one for text, one in first.items() if all(text in other for other in others)}

    @property
    def is_plain(self) -> bool:
        """True if nothing but its type and its listed values constrains it."""
        return not self.exclusive and all(
            part.rules.keys() <= {"type", "enum", *_COMBINING} for part in self.parts
        )

    def bound(self, keyword: str) -> Bound | None:
        """The tightest `minimum` or `maximum`, the exclusive ones included."""
        sign = -1 if keyword == "minimum" else 1
        bounds = [Bound(sign * Fraction(str(one)), True) for one in self.rule(keyword)]
        bounds += [
            Bound(sign * Fraction(str(one)), False) for one in self.rule(f"exclusive{keyword.title()}")
        ]
        return min(bounds, default=None)

    @property
    def step(self) -> Fraction | None:
        """What every value is a multiple of."""
        steps = [Fraction(str(one)) for one in self.rule("multipleOf")] + [Fraction(1)] * (
            self.type == "integer"
        )
        if not steps:
            return None
        return Fraction(
            math.lcm(*(one.numerator for one in steps)), math.gcd(*(one.denominator for one in steps))
        )

    @property
    def min_size(self) -> int:
        return int(max(self.rule(f"min{SIZES[self.type]}"), default=0))

    @cached_property
    def max_size(self) -> float:
        limits = [int(one) for one in self.rule(f"max{SIZES[self.type]}")]
        if self.type == "array":
            limits += [index for index in range(self.prefix + 1) if is_forbidden(self.item(index))]
        return min(limits, default=math.inf)

    @cached_property
    def required(self) -> frozenset[str]:
        return frozenset(name for names in self.rule("required") for name in names)

    @cached_property
    def names(self) -> frozenset[str]:
        """The members that it declares and allows."""
        declared = (name for members in self.rule("properties") for name in members)
        return frozenset(name for name in declared if not is_forbidden(self.member(name)))

    def member(self, name: str | None) -> Place:
        """What holds for a member. None stands for one that no name or pattern covers."""
        found: list[Node] = []
        for part in self.parts:
            own = []
            if name is not None:
                own = [
                    one for key, one in part.rules.get("patternProperties", {}).items() if matches(key, name)
                ]
                own += filter(None, [part.rules.get("properties", {}).get(name)])
            found += own or filter(None, [part.rules.get("additionalProperties")])
        return tuple(dict.fromkeys(found))

    @property
    def prefix(self) -> int:
        return max(map(len, self.rule("prefixItems")), default=0)

    def item(self, index: int) -> Place:
        found = (
            prefix[index]
            if index < len(prefix := part.rules.get("prefixItems", ()))
            else part.rules.get("items")
            for part in self.parts
        )
        return tuple(dict.fromkeys(filter(None, found)))

    def conditions(self, keyword: str) -> list[Node]:
        """Each use of a keyword that is not taken apart, as a node of its own."""
        if keyword == "oneOf":
            return [Node({keyword: part.rules[keyword]}) for part in self.exclusive]
        companions, type = CONDITIONS[keyword]
        found = [
            Node({key: part.rules[key] for key in (keyword, *companions) if key in part.rules})
            for part in self.parts
            if keyword in part.rules and type in (None, self.type)
        ]
        if keyword == "patternProperties" and found:
            # What one part says of additional members also holds for those that another's patterns match.
            others = (part.rules for part in self.parts if len(found) > 1 or keyword not in part.rules)
            found += [Node({key: rules[key]}) for rules in others if (key := "additionalProperties") in rules]
        return found


def is_forbidden(place: Place) -> bool:
    return any(node.target.rules.get("enum") == [] for node in place)


def is_free(place: Place) -> bool:
    return not any(node.target.rules or node.target.unread for node in place)


def unused_name(*arms: Arm) -> str:
    """A name for a member that none of the arms declares."""
    name = "extra"
    while any(name in members for arm in arms for members in arm.rule("properties")):
        name += "_"
    return name


class Arms:
    """Flattens places, and remembers the results."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._arms: dict[Place, list[Arm]] = {}
        self._choices: dict[Node, list[Place]] = {}
        self._overlaps: dict[Node, bool] = {}
        self._depth = 0

    def of(self, place: Place) -> list[Arm]:
        if place not in self._arms:
            self._arms[place] = [
                arm
                for parts in self._combined([self._alternatives(node) for node in place])
                for arm in self._typed(parts, tuple(filter(self._may_overlap, parts)))
            ]
        return self._arms[place]

    def _typed(self, parts: Place, exclusive: Place) -> Iterator[Arm]:
        allowed = set(TYPES)
        for names in (part.rules["type"] for part in parts if "type" in part.rules):
            allowed &= {*names, "integer"} if "number" in names else set(names)
        # A part that only combines others adds nothing, and would make one definition look like several.
        own = tuple(part for part in parts if part.unread or part.rules.keys() - _COMBINING)
        for type in TYPES:
            if type in allowed and not (type == "integer" and "number" in allowed):
                self._budget.spend(1 + sum(len(part.rules.get("enum", ())) for part in own) // 10)
                arm = Arm(type, own, exclusive)
                if type == "number" and arm.step and arm.step.denominator == 1:
                    arm = Arm("integer", own, exclusive)
                if arm.values != {}:
                    yield arm

    def _alternatives(self, node: Node) -> list[Place]:
        if node not in self._choices:
            if self._depth == MAX_REFERENCES_IN_A_ROW:
                raise TooComplex(f"has a loop of references, or more than {MAX_REFERENCES_IN_A_ROW} in a row")
            self._depth += 1
            try:
                every = [*filter(None, [node.rules.get("$ref")]), *node.rules.get("allOf", ())]
                factors: list[list[Place]] = [[(node,)], *map(self._alternatives, every)]
                for branches in filter(None, map(node.rules.get, ("anyOf", "oneOf"))):
                    factors.append([one for branch in branches for one in self._alternatives(branch)])
            finally:
                self._depth -= 1
            self._choices[node] = self._combined(factors)
        return self._choices[node]

    def _combined(self, factors: list[list[Place]]) -> list[Place]:
        if math.prod(map(len, factors)) > MAX_ALTERNATIVES:
            raise TooComplex(f"has more than {MAX_ALTERNATIVES:,} alternatives for one value")
        found = [tuple(dict.fromkeys(node for one in choice for node in one)) for choice in product(*factors)]
        self._budget.spend(sum(map(len, found)))
        return list(dict.fromkeys(found))

    def _may_overlap(self, node: Node) -> bool:
        if "oneOf" not in node.rules:
            return False
        if node not in self._overlaps:
            self._overlaps[node] = True  # What a branch finds that holds the union itself.
            # What the union's own node requires holds in each branch, and may be what makes a tag count.
            shared = Node({key: node.rules[key] for key in ("type", "required") if key in node.rules})
            arms = [
                (branch, arm)
                for branch, one in enumerate(node.rules["oneOf"])
                for parts in self._alternatives(one)
                for arm in self._typed((shared, *parts), ())
            ]
            self._budget.spend(len(arms) ** 2 // 20)
            self._overlaps[node] = not all(
                first == second or self.are_disjoint(left, right)
                for (first, left), (second, right) in combinations(arms, 2)
            )
        return self._overlaps[node]

    def are_disjoint(self, left: Arm, right: Arm) -> bool:
        """True if their types, their listed values or a required tag tell them apart."""
        if family(left.type) != family(right.type):
            return True
        if left.values is not None and right.values is not None:
            return left.values.keys().isdisjoint(right.values)
        required = sorted(left.required | right.required) if left.type == "object" else []
        return any(self.tags_differ(left, right, name) for name in required)

    def tags_differ(self, left: Arm, right: Arm, name: str) -> bool:
        ours, theirs = self._tags(left.member(name)), self._tags(right.member(name))
        return ours == set() or theirs == set() or bool(ours and theirs and ours.isdisjoint(theirs))

    def _tags(self, place: Place) -> set[str] | None:
        """The values that a place lists, or None if it allows others too."""
        alternatives = self._combined([self._alternatives(node) for node in place])
        listed = [arm.values for parts in alternatives for arm in self._typed(parts, ())]
        return None if None in listed else {text for values in listed for text in values or ()}
