"""Cover a space of parameters with few rows."""

from collections.abc import Callable, Sequence
from itertools import combinations, product
from typing import Any, TypeVar

T = TypeVar("T")


def all_pairs(
    build: Callable[..., T], dimensions: Sequence[Sequence[Any]], allowed: Callable[[T], bool]
) -> list[T]:
    """Rows in which every two values of two dimensions meet, if any allowed row has both.

    `build` makes a row from one value of each dimension. The choice is greedy, and prefers earlier values.
    """
    rows: dict[frozenset[object], T] = {}
    for indexes in product(*(range(len(values)) for values in dimensions)):
        if allowed(row := build(*(values[at] for values, at in zip(dimensions, indexes, strict=True)))):
            rows[frozenset(combinations(enumerate(indexes), 2))] = row
    uncovered, chosen = set().union(*rows), []
    while uncovered:
        best = max(rows, key=lambda pairs: len(pairs & uncovered))
        uncovered -= best
        chosen.append(rows[best])
    return chosen
