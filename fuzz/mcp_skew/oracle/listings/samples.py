"""Build small, plain values for an arm, without randomness. They are guesses until the validator agrees."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, islice, tee

from hypothesis_mcp.jsontext import ABSENT, Json, encode
from hypothesis_mcp.spec.shapes import FORMAT_EXAMPLES, ONE_OF_EACH_TYPE
from mcp_skew.oracle.listings.arms import Arm, Arms, family, unused_name
from mcp_skew.oracle.listings.limits import MAX_WITNESS_BYTES, Budget
from mcp_skew.oracle.listings.nodes import Place, canonical
from mcp_skew.oracle.listings.pattern_texts import name_for, texts_for
from mcp_skew.oracle.listings.validation import Validation

_FORMATS = FORMAT_EXAMPLES | {
    **dict.fromkeys(("url", "iri", "uri-reference", "iri-reference"), FORMAT_EXAMPLES["uri"]),
    "idn-email": FORMAT_EXAMPLES["email"],
    "idn-hostname": FORMAT_EXAMPLES["hostname"],
    # The addresses are reserved for documentation.
    "time": "03:04:05Z",
    "duration": "P1D",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "json-pointer": "/a",
}
_TEXTS = ("a", "b", "A", "1", "", "a b", "a-b", "a_b", "a1", "(", *dict.fromkeys(_FORMATS.values()))
_MAX_DEPTH = 12
_MAX_ITEMS = 2_000
_VARIANTS = 12


class Samples:
    """Where a method takes the other side's arm or place too, it prefers what that accepts."""

    def __init__(self, budget: Budget, validation: Validation) -> None:
        self._budget = budget
        self._validation = validation
        self._arms = Arms(budget)
        self._least: dict[tuple[Place, Place], Json] = {}
        self._depth = 0

    def least(self, place: Place, other: Place) -> Json:
        """One value that a place accepts, or ABSENT."""
        if (place, other) not in self._least:
            self._least[place, other] = ABSENT  # What a value finds that must contain itself.
            try:
                values, again = tee(islice(self.accepted(place, other), _VARIANTS))
                shared = (value for value in values if self._validation.accepts(other, value))
                found = next(chain(shared, again), ABSENT)
            finally:
                del self._least[place, other]
            self._least[place, other] = found
        return self._least[place, other]

    def accepted(self, place: Place, other: Place = ()) -> Iterator[Json]:
        """Different values that a place accepts."""
        seen = set()
        for arm in self._arms.of(place):
            kin = (one for one in self._arms.of(other) if not self._arms.are_disjoint(arm, one))
            guesses = self.guesses(arm, next(kin, arm))
            while (value := self._next_inside(guesses)) is not ABSENT:
                if self.is_small(value) and (text := canonical(value)) not in seen:
                    seen.add(text)
                    if self._validation.accepts(place, value):
                        yield value

    def _next_inside(self, guesses: Iterator[Json]) -> Json:
        self._depth += 1
        try:
            return next(guesses, ABSENT) if self._depth <= _MAX_DEPTH else ABSENT
        finally:
            self._depth -= 1

    def is_small(self, value: Json) -> bool:
        size = len(encode(value))
        self._budget.spend(1 + size // 100)
        return size <= MAX_WITNESS_BYTES

    def guesses(self, arm: Arm, other: Arm) -> Iterator[Json]:
        """Values of an arm: the plainest first, then those at and past the limits of either arm."""
        found: Iterator[Json]
        if arm.values is not None:
            found = iter(arm.values.values())
        elif family(arm.type) == "number":
            found = _numbers(arm, other)
        elif arm.type == "object":
            found = self._objects(arm, other)
        else:
            found = chain.from_iterable(self.of_size(arm, other, size) for size in _sizes(arm, other))
            if arm.type == "string":
                listed = [value for value in (other.values or {}).values() if isinstance(value, str)]
                found = chain(self.of_size(arm, other, max(1, arm.min_size)), listed, found)
        return (value for value in found if value is not ABSENT)

    def of_size(self, arm: Arm, other: Arm, size: int) -> Iterator[Json]:
        """Strings, arrays or objects that aim at a size."""
        if not 0 <= size <= (MAX_WITNESS_BYTES if arm.type == "string" else _MAX_ITEMS):
            return
        self._budget.spend(1 + size // 100)
        if arm.type == "string":
            yield from self._strings(arm, size)
        elif arm.type == "object":
            yield self.object(arm, other, size=size)
        else:
            yield self.array(arm, other, size)
            for index in range(min(size, arm.prefix + 1)):
                for item in islice(self.accepted(arm.item(index)), _VARIANTS):
                    yield self.array(arm, other, size, {index: item})

    def _strings(self, arm: Arm, size: int) -> Iterator[str]:
        for example in filter(None, map(_FORMATS.get, arm.rule("format"))):
            padding = "a" * (size - len(example))
            yield example + padding if "/" in example else padding + example
        if not arm.rule("pattern"):
            yield "a" * size
        for pattern in arm.rule("pattern"):
            self._budget.spend(len(pattern))
            yield from texts_for(pattern, size)
        yield from _TEXTS
        if size > 1:
            yield from (character * size for character in "aA1-")

    def array(self, arm: Arm, other: Arm, size: int, given: dict[int, Json] | None = None) -> Json:
        """An array of a size with some items given, or ABSENT."""
        if size > _MAX_ITEMS:
            return ABSENT
        given, found = given or {}, []
        taken = set(map(canonical, given.values()))
        fresh: dict[Place, Iterator[Json]] = {}
        total = 0
        for index in range(size):
            place = arm.item(index)
            if index in given:
                item = given[index]
            elif arm.rule("uniqueItems"):
                values = fresh.setdefault(place, chain(self.accepted(place), self._counted(place)))
                item = next((one for one in values if canonical(one) not in taken), ABSENT)
            else:
                item = self.least(place, other.item(index))
            self._budget.spend()
            if item is ABSENT or (total := total + len(encode(item))) > MAX_WITNESS_BYTES:
                return ABSENT
            taken.add(canonical(item))
            found.append(item)
        return found

    def _counted(self, place: Place) -> Iterator[Json]:
        values = (one for number in range(_MAX_ITEMS) for one in (number, f"a{number}"))
        return (value for value in values if self._validation.accepts(place, value))

    def object(self, arm: Arm, other: Arm, given: dict[str, Json] | None = None, size: int = 0) -> Json:
        """An object with some members given, where ABSENT leaves one out. ABSENT if none can be built."""
        found = dict(given or {})
        self._budget.spend(1 + len(arm.required))
        for name in sorted(arm.required - found.keys()):
            found[name] = self.least(arm.member(name), other.member(name))
            if found[name] is ABSENT:
                return ABSENT
        # With what the other side requires too, a witness is refused for one reason only.
        wanted = sorted((other.required & arm.names) - found.keys()) if not size else []
        wanted += [
            one for needs in arm.rule("dependentRequired") for name in found for one in needs.get(name, ())
        ]
        for name in wanted:
            found.setdefault(name, self.least(arm.member(name), other.member(name)))
        missing = min(max(size, arm.min_size), _MAX_ITEMS) - sum(one is not ABSENT for one in found.values())
        for name in chain(sorted(arm.names), (f"{unused_name(arm)}{number}" for number in range(missing))):
            if missing > 0 and name not in found:
                self._budget.spend()
                found[name] = self.least(arm.member(name), other.member(name))
                missing -= found[name] is not ABSENT
        return {name: found[name] for name in sorted(found) if found[name] is not ABSENT}

    def _objects(self, arm: Arm, other: Arm) -> Iterator[Json]:
        yield self.object(arm, other)
        yield self.object(arm, arm)
        patterns = [pattern for one in (arm, other) for by in one.rule("patternProperties") for pattern in by]
        triggers = [
            name for key in ("dependentRequired", "dependentSchemas") for by in other.rule(key) for name in by
        ]
        matching = (name_for(pattern) for pattern in patterns)
        names = list(
            dict.fromkeys([*sorted(arm.names), *triggers, *matching, unused_name(arm, other), "A", "1"])
        )
        for name in names:
            for value in islice(self.accepted(arm.member(name), other.member(name)), _VARIANTS):
                yield self.object(arm, arm, {name: value})
            if not arm.member(name):
                yield from (self.object(arm, arm, {name: value}) for value in ONE_OF_EACH_TYPE)
        yield self.object(arm, arm, size=len(arm.names))


def _sizes(arm: Arm, other: Arm) -> list[int]:
    sizes = [arm.min_size, 1, 2, other.min_size, other.min_size - 1, other.max_size + 1, arm.prefix + 1]
    return [int(size) for size in dict.fromkeys(sizes) if arm.min_size <= size <= min(arm.max_size, 2**63)]


def near_bound(arm: Arm, other: Arm, keyword: str) -> Iterator[Json]:
    """Numbers of an arm that lie just past a bound of the other."""
    if bound := other.bound(keyword):
        sign = -1 if keyword == "minimum" else 1
        step = arm.step or Fraction(1)
        past = [(math.floor(bound.limit / step) + 1) * step]
        past += [bound.limit + Fraction(1, 2)]
        past = past if bound.is_inclusive else [bound.limit, *past]
        if own := arm.bound(keyword):
            past += [own.limit, (own.limit + bound.limit) / 2]
        yield from _as_json([sign * one for one in past])


def _numbers(arm: Arm, other: Arm) -> Iterator[Json]:
    step = arm.step or Fraction(1)
    limits = [
        sign * bound.limit
        for one in (arm, other)
        for keyword, sign in (("minimum", -1), ("maximum", 1))
        if (bound := one.bound(keyword))
    ]
    anchors = [Fraction(0), *limits]
    found = [(math.floor(anchor / step) + offset) * step for anchor in anchors for offset in (1, 0, -1, 2)]
    if arm.step is None:
        fractions = [anchor + offset for anchor in anchors for offset in (Fraction(1, 2), Fraction(-1, 2))]
        found[1:1] = fractions[:1]
        found += [*fractions, *limits, sum(limits[:2], Fraction(0)) / 2, Fraction(1, 1024)]
    return _as_json(found)


def _as_json(numbers: list[Fraction]) -> Iterator[Json]:
    return (int(one) if one.denominator == 1 else float(one) for one in numbers if abs(one) < 10**30)
