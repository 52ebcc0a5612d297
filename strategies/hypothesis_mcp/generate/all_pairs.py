"""Choose few combinations from a parameter space, so that any two values still meet."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any


def all_pairs(*dimensions: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    """Rows with one value from each of two or more dimensions. The same dimensions give the same rows."""
    places = list(combinations(range(len(dimensions)), 2))
    sizes = [range(len(one)) for one in dimensions]
    unmet = dict.fromkeys((a, i, b, j) for a, b in places for i, j in product(sizes[a], sizes[b]))
    while unmet:
        a, i, b, j = next(iter(unmet))
        row = {a: i, b: j}
        for free in (one for one in range(len(dimensions)) if one not in row):
            gains = [sum(_pair(free, own, *other) in unmet for other in row.items()) for own in sizes[free]]
            # Among equals it takes turns, so that no value is the default.
            best = [own for own in sizes[free] if gains[own] == max(gains)]
            row[free] = best[len(unmet) % len(best)]
        for a, b in places:
            unmet.pop((a, row[a], b, row[b]), None)
        yield tuple(dimension[row[at]] for at, dimension in enumerate(dimensions))


def _pair(a: int, i: int, b: int, j: int) -> tuple[int, int, int, int]:
    return (a, i, b, j) if a < b else (b, j, a, i)
