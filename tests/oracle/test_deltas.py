"""Only what a target is seen to vary is masked, and what stands beside it is still compared."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from hypothesis_mcp.jsontext import same
from mcp_skew.oracle.compare.deltas import INSIDE, Effect, deltas

GAINED, LOST, ALTERED, REORDERED, RESPELLED, VARIES = Effect
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from([1.0, "", "a", "a b", "[1]", "[ 1]"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=6,
)


def found(olds, news):
    return [(one.path, one.effect) for one in deltas(olds, news)]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"a": 1}, {"a": 1, "b": {"c": 2}}, [(("b",), GAINED)]),
        ({"a": None}, {}, [(("a",), LOST)]),
        ({"a": 1}, {"a": True}, [(("a",), ALTERED)]),
        ({"a": 2**53 + 1}, {"a": float(2**53)}, [(("a",), ALTERED)]),
        ({"a": 1}, {"a": 1.0}, [(("a",), RESPELLED)]),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, [((), RESPELLED)]),
        ([1, 2], [2, 1], [((), REORDERED)]),
        (["b", "c"], ["a", "b", "c"], [((0,), GAINED)]),
        (["a", "b", "c"], ["a", "c"], [((1,), LOST)]),
        ('{"a":1,"b":2}', '{"a":1}', [((INSIDE, "b"), LOST)]),
        ('{"a":1}', '{"a": 1}', [((), RESPELLED)]),
        ("a b", "a  b", [((), ALTERED)]),
    ],
)
def test_each_difference_is_found_at_its_outermost_place(old, new, expected):
    assert found([old], [new]) == found([old] * 3, [new] * 3) == expected


@pytest.mark.parametrize(
    ("olds", "news"),
    [
        (["id 1a", "id 2b"], ["id 3c", "id 4d"]),
        ([1.7e9, 1.7e9 + 2], [1.7e9 + 1, 1.7e9 + 3]),
        # A clock that ticks once, between two rounds or inside one.
        (["at 10:01", "at 10:01", "at 10:02"], ["at 10:01", "at 10:02", "at 10:02"]),
        (["at 10:01", "at 10:01"], ["at 10:01", "at 10:02"]),
        ([True, True, True], [False, True, False]),
        ([[1, 2], [2, 1]], [[1, 2], [1, 2]]),
        ([[1], [1, 2]], [[1, 2, 3], [1]]),
        ([None, "a"], ["a", "a"]),
    ],
)
def test_what_a_target_varies_is_masked(olds, news):
    assert found(olds, news) == [((), VARIES)]


@pytest.mark.parametrize(
    ("olds", "news", "expected"),
    [
        ([{"t": 1, "n": 5}, {"t": 3, "n": 5}], [{"t": 2, "n": 6}, {"t": 4, "n": 6}], (("n",), ALTERED)),
        (["ok at 1a", "ok at 2b"], ["bad at 3c", "bad at 4d"], ((), ALTERED)),
        (['{"t":1,"n":5}', '{"t":3,"n":5}'], ['{"t":2}', '{"t":4}'], ((INSIDE, "n"), LOST)),
        ([{"id": "1a"}, {"id": "2b"}], [{}, {}], (("id",), LOST)),
        (["1a", "2b"], [3, 4], ((), ALTERED)),
        (["1a", "2b"], ["fixed", "fixed"], ((), ALTERED)),
        ([1.7e9, 1.7e9 + 2], [1.7e12, 1.7e12 + 5], ((), ALTERED)),
        ([["a", "b", "c"], ["c", "a", "b"]], [["b", "x", "a"], ["a", "b", "x"]], ((), ALTERED)),
        (["750 at 1a", "750 at 2b"], ["-750 at 3c", "-750 at 4d"], ((), ALTERED)),
        (["a to b at 1", "a to b at 2"], ["b to a at 3", "b to a at 4"], ((), ALTERED)),
        (
            [[{"id": 1, "n": 5}], [{"id": 2, "n": 6}, {"id": 3, "n": 7}]],
            [[{"id": 4}, {"id": 5}], [{"id": 6}]],
            ((0, "n"), LOST),
        ),
        ([["a", "x"], ["a", "y", "z"]], [["y"], ["x", "z"]], ((), ALTERED)),
    ],
)
def test_a_change_beside_what_varies_or_in_its_nature_is_found(olds, news, expected):
    assert [one for one in found(olds, news) if one[1] is not VARIES] == [expected]


@given(VALUES, VALUES)
def test_no_difference_between_steady_targets_is_dropped(old, new):
    effects = {one.effect for one in deltas([old, old], [new, new])}
    assert VARIES not in effects
    assert effects or same(old, new)
    assert effects <= {RESPELLED} or not same(old, new)


@given(st.lists(VALUES, min_size=1, max_size=3), st.lists(VALUES, max_size=2), st.lists(VALUES, max_size=2))
def test_targets_that_once_did_the_same_do_not_differ(shared, olds, news):
    # An empty list says nothing of the items that the others hold.
    assume("[]" not in str(shared))
    assert {one.effect for one in deltas([*olds, *shared], [*shared, *news])} <= {VARIES}
