import math

import pytest

from harness.reports import probed
from hypothesis_mcp import Case, Send
from hypothesis_mcp.case import messages
from mcp_skew.model.report import Origin
from mcp_skew.model.variant import Transport
from mcp_skew.search.batches import Batch, generate
from mcp_skew.search.lanes import lanes_for, uses_up_process

OLD, NEWER, MODERN = REVISIONS = ("2024-11-05", "2025-06-18", "2026-07-28")
OWN = Origin("cmd", "srv")


def opening(revision, id=1, label=""):
    """A case that has to be the first on its process."""
    message = messages.envelope("tools/list", {"on": revision}, id)
    return Case(revision, (Send.json(message),), handshake=False, label=label)


def ordinary(revision):
    return messages.single(revision, messages.harmless(revision))


def sweeps(make, revisions=REVISIONS):
    return [Batch(one, number=number, cases=tuple(make(one))) for number, one in enumerate(revisions)]


def entries(lanes):
    return [entry for lane in lanes for entry in lane.entries]


def test_an_ordinary_case_is_played_on_each_revision_that_the_target_speaks():
    lanes = lanes_for(probed((OLD, MODERN)), sweeps(lambda revision: [ordinary(revision)]))
    assert entries(lanes) == [((0, 0), ordinary(OLD), ()), ((2, 0), ordinary(MODERN), ())]


def test_a_case_that_needs_its_own_process_is_swept_once_in_each_era():
    lanes = lanes_for(probed(REVISIONS), sweeps(lambda revision: [opening(revision)]))
    assert entries(lanes) == [((0, 0), opening(OLD), (opening(NEWER),)), ((2, 0), opening(MODERN), ())]


def test_cases_that_break_the_same_constraint_are_twins_only_across_revisions():
    first, second, later = (
        opening(OLD, 1, "no name"),
        opening(OLD, 2, "no name"),
        opening(NEWER, 3, "no name"),
    )
    batches = sweeps({OLD: [first, second], NEWER: [later]}.get, (OLD, NEWER))
    lanes = lanes_for(probed(REVISIONS), batches)
    assert [(entry.case, entry.twins) for entry in entries(lanes)] == [(first, (later,)), (second, ())]


def test_random_cases_have_no_twins():
    batches = [Batch(one, (0, 0), 1, number=n, cases=(opening(one),)) for n, one in enumerate(REVISIONS)]
    assert [entry.twins for entry in entries(lanes_for(probed(REVISIONS), batches))] == [()] * 3


def test_no_process_is_used_up_over_http_or_by_what_the_probe_has_played():
    case = opening(OLD)
    assert uses_up_process(probed(), case)
    assert not uses_up_process(probed(transport=Transport.HTTP), case)
    assert not uses_up_process(probed(openings={case: None}), case)


@pytest.mark.parametrize(
    ("origin", "start_seconds", "starts", "shares"),
    [
        (OWN, 0.01, None, [math.inf] * 3),
        (None, 1.0, None, [math.inf] * 3),
        (OWN, 0.2, None, [2, 31, 31]),
        (OWN, 1.0, None, [2, 9, 10]),
        (OWN, 1.0, 1000, [2, 40, 50]),
        (OWN, 1.0, 0, [0, 0, 0]),
        (None, 0.01, 3, [1, 1, 1]),
    ],
)
def test_starts_are_shared_out_and_a_short_lane_leaves_its_share_to_others(
    origin, start_seconds, starts, shares
):
    old = [opening(OLD, 1, "a"), opening(OLD, 2, "b"), *(opening(OLD, id) for id in range(40))]
    batches = sweeps({OLD: old, MODERN: [opening(MODERN, id) for id in range(50)]}.get, (OLD, MODERN))
    lanes = lanes_for(probed(REVISIONS, origin, start_seconds=start_seconds), batches, starts)
    assert [lane.spare_processes for lane in lanes] == shares


@pytest.mark.parametrize(("origin", "spare"), [(None, 10), (OWN, 1)])
def test_a_random_search_earns_slow_starts_by_its_length(origin, spare):
    cases = (ordinary(OLD),) * 1980 + (opening(OLD),) * 20
    _, own = lanes_for(probed(REVISIONS, origin, start_seconds=1.0), [Batch(OLD, (0, 0), 2000, cases=cases)])
    assert own.spare_processes == spare


def test_every_case_of_a_sweep_is_in_one_lane_or_is_a_twin():
    target = probed(REVISIONS, OWN, start_seconds=1.0)
    batches = sweeps(lambda revision: generate(Batch(revision, thorough=False), [target]), (OLD, NEWER))
    laid_out = [case for entry in entries(lanes_for(target, batches)) for case in (entry.case, *entry.twins)]
    swept = [case for batch in batches for case in batch.cases]
    assert (len(laid_out), set(laid_out)) == (len(swept), set(swept))
