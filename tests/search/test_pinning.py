"""A flaky finding is given the shorter case that a schedule repeats."""

from dataclasses import replace
from types import SimpleNamespace

from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.case.messages import harmless
from mcp_skew.model.finding import Finding
from mcp_skew.search.fuzzing import races
from mcp_skew.transport.connection import run_virtual
from model.target import probed

REVISION = "2025-11-25"


def test_its_title_and_exchange_are_then_those_of_the_shorter_case(monkeypatch):
    async def no_schedule(*_):
        return None

    monkeypatch.setattr(races.timing, "with_schedule", no_schedule)
    runner, exact = probed("dies_on_bad_json", generating=False), Case(REVISION, (Send(b"{"),))
    long = replace(exact, steps=(*(Send.json(harmless(REVISION, id)) for id in range(1, 10)), *exact.steps))
    short, seen = (run_virtual(runner.play_alone(case)).crash for case in (exact, long))
    assert short.summary != seen.summary
    # A traceback gives both the same cause, and the model has none.
    failure, name = replace(seen, cause=short.cause), runner.target.variant.target
    finding = Finding(failure, long, (name,), (), (REVISION,), 1, "flaky")
    pinned = run_virtual(races._scheduled(runner, SimpleNamespace(play=runner.play_alone), finding, exact))
    assert (pinned.id, pinned.case.steps, pinned.failure.summary) == (finding.id, exact.steps, short.summary)
    assert pinned.exchanges[name][0] == ("sent", "{")
