"""Settle what the walk claims: find a value that shows it, or a proof that there is none."""

from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from itertools import chain, islice
from typing import TypeVar

from hypothesis_mcp.jsontext import ABSENT, Json
from mcp_skew.oracle.embedded import Fit, fit
from mcp_skew.oracle.listings.arms import Arm, family, unused_name
from mcp_skew.oracle.listings.differences import Difference, Site, Topic
from mcp_skew.oracle.listings.limits import (
    MAX_STEPS_FOR_ONE_WITNESS,
    MAX_STEPS_FOR_WITNESSES,
    Budget,
    TooComplex,
)
from mcp_skew.oracle.listings.nodes import Node
from mcp_skew.oracle.listings.samples import Samples, near_bound
from mcp_skew.oracle.listings.validation import Validation

T = TypeVar("T")

_MAX_GUESSES = 300


class Side(Enum):
    """The schema that accepts a witness."""

    OLD = "old"
    NEW = "new"

    def first(self, old: T, new: T) -> tuple[T, T]:
        """The two, with this side's first."""
        return (old, new) if self is Side.OLD else (new, old)


def _fit(schema: Json, value: Json) -> Fit:
    return fit(schema if isinstance(schema, dict) else {"allOf": [schema]}, value)


class Witnesses:
    """Once its budget is spent it finds and proves nothing more, so the remaining claims stand unproved."""

    def __init__(self, old: Json, new: Json, root: Site) -> None:
        self._schemas = old, new
        self._root = root
        self._budget = Budget(MAX_STEPS_FOR_WITNESSES)
        self._validation = Validation(self._budget)
        self._samples = Samples(self._budget, self._validation)

    def is_disproved(self, difference: Difference, side: Side) -> bool:
        """True if it is proved that, where the difference is, the other side accepts all that this one does."""
        if difference.keyword == "format" and difference.old_arms[0].type != "string":
            return False
        self._budget.allow(MAX_STEPS_FOR_ONE_WITNESS)
        return self._validation.is_within(*side.first(difference.site.old, difference.site.new))

    def find(self, difference: Difference, side: Side) -> Json:
        """A whole value that only this side accepts, because of the difference. ABSENT if none is found."""
        ours, theirs = side.first(difference.site.old, difference.site.new)
        self._budget.allow(MAX_STEPS_FOR_ONE_WITNESS)
        with suppress(TooComplex):
            for part in self._parts(difference, side):
                if self._validation.accepts(ours, part) and not self._validation.accepts(theirs, part):
                    for whole in self._wholes(difference.site, side, part):
                        if self._is_refused(whole, side):
                            return whole
        return ABSENT

    def example(self, difference: Difference) -> Json:
        """A whole value that the old side accepts, and that has the member which the difference is about."""
        self._budget.allow(MAX_STEPS_FOR_ONE_WITNESS)
        with suppress(TooComplex):
            for part in self._parts(difference, Side.OLD):
                for whole in self._wholes(difference.site, Side.OLD, part):
                    return whole
        return ABSENT

    def _is_refused(self, whole: Json, side: Side) -> bool:
        (_, schema), (_, root) = side.first(*self._schemas), side.first(self._root.old, self._root.new)
        found = _fit(schema, whole)
        # `fit` does not assert formats.
        return bool(found.flaws) or (found.gap is None and not self._validation.accepts(root, whole))

    def _wholes(self, site: Site, side: Side, part: Json) -> Iterator[Json]:
        """Values that the side's schema, as it was written, accepts, and that hold the part at the site."""
        (schema, _), (root, _) = side.first(*self._schemas), side.first(self._root.old, self._root.new)
        for suits_both in (True, False):
            whole = part
            for step in reversed(site.route):
                arm, other = side.first(step.old, step.new)
                other = other if suits_both else arm
                if whole is ABSENT:
                    break
                if isinstance(step.key, str):
                    whole = self._samples.object(arm, other, {step.key: whole})
                else:
                    size = max(step.key + 1, arm.min_size, other.min_size)
                    whole = self._samples.array(arm, other, size, {step.key: whole})
            if (
                whole is not ABSENT
                and self._samples.is_small(whole)
                and self._validation.accepts(root, whole)
            ):
                self._budget.spend(20)
                if _fit(schema, whole) == Fit([]):
                    yield whole

    def _parts(self, difference: Difference, side: Side) -> Iterator[Json]:
        arms, others = side.first(difference.old_arms, difference.new_arms)
        listed, _ = side.first(difference.lost, difference.gained)
        guesses = (
            self._guesses(
                difference, arm, next((one for one in others if family(one.type) == family(arm.type)), arm)
            )
            for arm in arms
        )
        found = islice(chain(listed, chain.from_iterable(guesses)), _MAX_GUESSES)
        return (one for one in found if one is not ABSENT and self._samples.is_small(one))

    def _guesses(self, difference: Difference, arm: Arm, other: Arm) -> Iterator[Json]:
        """Values of an arm that break the keyword in the other."""
        samples, keyword, name = self._samples, difference.keyword, difference.member
        if name is not None and keyword == "required":
            yield from (samples.object(arm, one, {name: ABSENT}) for one in (other, arm))
        elif difference.topic is Topic.MEMBER or keyword == "additionalProperties":
            for key in (unused_name(arm, other), "x") if name is None else (name,):
                for value in islice(samples.accepted(arm.member(key)), 3):
                    yield from (samples.object(arm, one, {key: value}) for one in (other, arm))
        elif keyword in ("minimum", "maximum"):
            yield from near_bound(arm, other, keyword)
        elif keyword in ("minLength", "minItems", "minProperties"):
            for size in (other.min_size - 1, arm.min_size):
                yield from (
                    one
                    for one in samples.of_size(arm, other, size)
                    if one is not ABSENT and len(one) < other.min_size
                )
        elif keyword in ("maxLength", "maxItems", "maxProperties"):
            longer = samples.of_size(arm, other, max(int(other.max_size) + 1, arm.min_size))
            yield from (one for one in longer if one is not ABSENT and len(one) > other.max_size)
        elif keyword == "uniqueItems":
            for item in islice(samples.accepted(arm.item(0)), 3):
                yield samples.array(arm, other, max(2, arm.min_size), {0: item, 1: item})
        elif keyword in ("pattern", "format", "multipleOf"):
            alone = tuple(Node({keyword: one}) for one in other.rule(keyword))
            yield from (
                one for one in samples.guesses(arm, other) if not self._validation.accepts(alone, one)
            )
        else:
            yield from samples.guesses(arm, other)
