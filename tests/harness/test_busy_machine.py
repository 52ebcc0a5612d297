"""What the harness does when it, or its target, is kept off the processor. The clock is virtual."""

from functools import partial

import pytest

from hypothesis_mcp.generate.scenes import UNDER_WAY, Scenes
from mcp_skew.execution.worker import Worker
from mcp_skew.runner import tool_probe
from mcp_skew.runner.probe import probe
from mcp_skew.search.lanes import Entry, Lane
from mcp_skew.search.screening import Screening
from mcp_skew.transport.connection import run_virtual
from model.target import ModelLink, runner_over

REVISION = "2025-11-25"


class Oversleeping(ModelLink):
    """Each of `delays` makes one short pause last that long."""

    def __init__(self, fault, delays):
        super().__init__(fault)
        self.delays = delays

    async def receive(self, seconds):
        if self.delays and seconds == pytest.approx(UNDER_WAY.ms / 1000):
            seconds = self.clock.run(self.delays.pop(), until=lambda: False)
            return (await super().receive(0))[0], seconds
        return await super().receive(seconds)


@pytest.mark.parametrize(("fault", "rules"), [("answers_cancellations", ["cancelled-unanswered"]), ("", [])])
def test_a_cancellation_that_came_after_its_call_had_finished_is_played_again(fault, rules):
    delays = []
    runner = runner_over(partial(Oversleeping, fault, delays))
    catalog = run_virtual(probe(runner)).profile.by_revision[REVISION].catalog
    scenes = Scenes(runner.target.spec[REVISION], catalog)
    case = scenes.case(scenes.call(catalog.slow[0], 7, wait=False), UNDER_WAY, scenes.cancel(7))
    delays.append(0.5)
    screening = Screening(runner, Worker())
    run_virtual(screening.play([Lane(REVISION, [Entry((0, 0), case)])]))
    assert [cause.rule for _, cause in screening.found.suspects] == rules
    assert "cancelled-unanswered" in screening.found.counts.exercised
    assert (delays, screening.found.counts.cases) == ([], 1)


@pytest.mark.parametrize(
    ("queued", "counted"),
    [
        pytest.param(0.0, 1.0, id="an idle machine"),
        pytest.param(0.2, 1.0, id="every reply is held up"),
        pytest.param(0.0, 0.5, id="half of a sleep is taken for queueing"),
    ],
)
def test_the_probe_finds_the_slow_tool_and_no_other(monkeypatch, queued, counted):
    wall_clock = [0.0]

    class Loaded(ModelLink):
        async def receive(self, seconds):
            inputs, elapsed = await super().receive(seconds)
            wall_clock[0] += elapsed + queued
            return inputs, elapsed * counted if inputs else elapsed

    monkeypatch.setattr(tool_probe, "monotonic", lambda: wall_clock[0])
    profile = run_virtual(probe(runner_over(Loaded), generating=False)).profile
    assert profile.by_revision[REVISION].catalog.slow == [{"name": "nap", "arguments": {"ms": 100}}]
