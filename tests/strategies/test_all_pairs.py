"""Rows that are chosen pairwise."""

from itertools import combinations, product

import pytest

from hypothesis_mcp.generate.all_pairs import all_pairs


@pytest.mark.parametrize("sizes", [(1, 1), (2, 5), (6, 3, 3), (4, 4, 4, 4), (2, 2, 2, 2, 2, 2)])
def test_any_two_values_meet_in_few_rows(sizes):
    dimensions = [range(size) for size in sizes]
    rows = list(all_pairs(*dimensions))
    for a, b in combinations(range(len(sizes)), 2):
        assert {(row[a], row[b]) for row in rows} == set(product(dimensions[a], dimensions[b]))
    largest, second = sorted(sizes, reverse=True)[:2]
    assert len(rows) <= 2.5 * largest * second
