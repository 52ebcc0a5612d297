"""Scenarios are spaces of parameters, which the sweep covers pairwise and Hypothesis draws from freely."""

from itertools import combinations, islice, product

import pytest

from hypothesis_mcp import Case, Catalog, HangUp, Pause, sweep
from hypothesis_mcp.generate.interruptions import (
    drawn_interruptions,
    misaddressed_answers,
    swept_interruptions,
)
from hypothesis_mcp.generate.openings import drawn_openings, swept_openings
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.generate.spaces import all_pairs
from hypothesis_mcp.jsontext import ABSENT, get
from hypothesis_mcp.spec.revisions import V2025_11_25, V2026_07_28
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.variant import Role
from mcp_skew.protocol.reuse import renumbered
from mcp_skew.search.drawing import draw
from mcp_skew.transport.connection import run_virtual
from model.target import probed

SLOW = {"name": "slow", "arguments": {}}
TOOLS = [{"name": name} for name in ("quick", "slow")]


def scenes(revision):
    return Scenes(VENDORED[revision], Catalog(TOOLS, slow=[SLOW]))


def pairs(rows):
    return {pair for row in rows for pair in combinations(enumerate(row), 2)}


@pytest.mark.parametrize("allowed", [lambda row: True, lambda row: row[0] != row[1] and row[2:] != (0, 0)])
def test_every_pair_that_is_allowed_is_covered_by_few_rows(allowed):
    dimensions = [range(5), range(4), range(3), range(3)]
    rows = all_pairs(lambda *row: row, dimensions, allowed)
    assert all(map(allowed, rows))
    assert pairs(rows) == pairs(filter(allowed, product(*dimensions)))
    assert len(rows) <= 24


def outline(case):
    """Each step's method and the id that it has or names."""

    def step_outline(step):
        if isinstance(step, Pause | HangUp):
            return type(step).__name__
        id = get(step.message, "id")
        return get(step.message, "method"), get(step.message, "params", "requestId") if id is ABSENT else id

    return list(map(step_outline, case.steps))


@pytest.mark.parametrize("revision", [V2025_11_25, V2026_07_28])
def test_a_slow_call_meets_each_interruption_while_it_runs(revision):
    slow = [outline(one) for one in swept_interruptions(scenes(revision)) if b'"slow"' in one.sends[0].data]
    assert all("Pause" in one for one in slow)
    met = {(one[2][0], type(one[0][1]), type(one[2][1])) for one in slow if str(one[0][1]) == str(one[2][1])}
    assert met >= {("notifications/cancelled", int, str), ("notifications/cancelled", str, int)}
    assert met & {("tools/call", int, str), ("tools/call", str, int)}
    assert ("tools/call", int, int) in met
    assert [("tools/call", 7), "Pause", "HangUp"] in slow
    assert any({("notifications/cancelled", id) for id in (0, "", -7)} <= {*one} for one in slow)


def test_an_id_and_its_cancellation_are_renumbered_together():
    for case in swept_interruptions(scenes(V2026_07_28)):
        before, after = (
            [str(one[1]) for one in outline(c) if isinstance(one, tuple)] for c in (case, renumbered(case, 5))
        )
        assert len({*before}) == len({*after}) == len({*zip(before, after, strict=True)})


def test_over_http_a_session_is_deleted_and_a_connection_dropped_in_mid_call():
    cases = [
        one for one in swept_interruptions(scenes(V2025_11_25), "http") if b'"slow"' in one.sends[0].data
    ]
    assert any(one.steps[2] == HangUp() for one in cases)
    assert any(step.http and step.http.method == "DELETE" for one in cases for step in one.sends)


def test_a_bare_initialized_notification_comes_before_a_request():
    methods = [
        [get(step.message, "method") for step in one.sends] for one in swept_openings(scenes(V2025_11_25))
    ]
    assert ["notifications/initialized", "tools/list"] in methods


@pytest.mark.parametrize("strategy", [drawn_interruptions, drawn_openings])
def test_hypothesis_reaches_points_that_the_sweep_lacks_and_they_can_be_stored(strategy):
    own = scenes(V2025_11_25)
    drawn = set(islice(draw(strategy(own), 0), 49))
    assert len(drawn - {*swept_interruptions(own), *swept_openings(own)}) > 20
    assert all(Case.from_json(one.to_json()) == one for one in drawn)


def test_an_answer_can_give_back_the_servers_id_as_text():
    runner = probed(variant="legacy-only")
    own = Scenes(VENDORED[V2025_11_25], runner.target.profile.by_revision[V2025_11_25].catalog)
    trace = run_virtual(runner.play(next(misaddressed_answers(own)))).trace
    assert trace.sent_by(Role.CLIENT)[1].message["id"] == str(trace.sent_by(Role.SERVER)[0].message["id"])


def test_the_sweep_grows_by_little_for_each_further_tool():
    def size(tools):
        schema = {"properties": {"text": {"type": "string"}}, "required": ["text"]}
        catalog = Catalog([{"name": f"t{n}", "inputSchema": schema} for n in range(tools)])
        return sum(len(case.steps) for case in sweep(V2026_07_28, catalog=catalog))

    assert size(45) - size(5) <= 40 * 25
