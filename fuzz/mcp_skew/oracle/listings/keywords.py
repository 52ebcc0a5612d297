"""Compare the keywords of two arms that hold no subschema: sizes, bounds, steps, patterns and formats."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from hypothesis_mcp.jsontext import ABSENT, Json
from mcp_skew.oracle.listings.arms import SIZES, Arm, Bound, family
from mcp_skew.oracle.listings.differences import one_or_all

# For these, the only thing known of two values is whether they are equal.
_BY_EQUALITY = {"string": ("pattern", "format"), "number": ("format",), "array": ("uniqueItems",)}


class Claim(NamedTuple):
    keyword: str
    narrows: bool
    widens: bool
    old: Json
    new: Json


def claims(old: Arm, new: Arm) -> Iterator[Claim]:
    if old.type in SIZES:
        yield from _sizes(old, new)
    if family(old.type) == "number":
        yield from (_bound(keyword, old, new) for keyword in ("minimum", "maximum"))
        steps = (one_or_all(arm.rule("multipleOf")) for arm in (old, new))
        yield Claim("multipleOf", _misses_step(old, new), _misses_step(new, old), *steps)
    for keyword in _BY_EQUALITY.get(family(old.type), ()):
        before, after = set(old.rule(keyword)), set(new.rule(keyword))
        shown = (one_or_all(sorted(side)) for side in (before, after))
        yield Claim(keyword, not after <= before, not before <= after, *shown)


def _sizes(old: Arm, new: Arm) -> Iterator[Claim]:
    size, before, after = SIZES[old.type], old.min_size, new.min_size
    yield Claim(f"min{size}", after > before, after < before, before or ABSENT, after or ABSENT)
    shown = (ABSENT if arm.max_size == math.inf else arm.max_size for arm in (old, new))
    yield Claim(f"max{size}", new.max_size < old.max_size, new.max_size > old.max_size, *shown)


def _bound(keyword: str, old: Arm, new: Arm) -> Claim:
    def reach(bound: Bound | None) -> tuple[object, ...]:
        if bound is None:
            return (math.inf,)
        # Fractions that only one side accepts are a change of type.
        return bound.on_integers() if "integer" in (old.type, new.type) else bound

    before, after = old.bound(keyword), new.bound(keyword)
    shown = (ABSENT if one is None else _shown(keyword, one) for one in (before, after))
    return Claim(keyword, reach(after) < reach(before), reach(after) > reach(before), *shown)


def _shown(keyword: str, bound: Bound) -> Json:
    limit = -bound.limit if keyword == "minimum" else bound.limit
    number = int(limit) if limit.denominator == 1 and abs(limit) < 10**20 else float(limit)
    return number if bound.is_inclusive else {"exclusive": number}


def _misses_step(source: Arm, target: Arm) -> bool:
    if not target.rule("multipleOf") or target.step is None:
        return False
    return source.step is None or source.step % target.step != 0
