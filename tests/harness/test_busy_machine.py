"""What the harness does when it, or its target, is kept off the processor. The clock is virtual."""

from dataclasses import replace
from functools import partial

import pytest

from hypothesis_mcp.generate.scenes import UNDER_WAY, Scenes
from mcp_skew.execution.worker import Worker
from mcp_skew.runner import tool_probe
from mcp_skew.runner.probe import probe
from mcp_skew.search.batches import Batch, generate
from mcp_skew.search.lanes import Entry, Lane
from mcp_skew.search.screening import Screening
from mcp_skew.transport.connection import run_virtual
from model.target import ModelLink, probed, runner_over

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


NAP, JOB = {"name": "nap", "arguments": {"ms": 100}}, {"name": "job", "arguments": {}}


@pytest.mark.parametrize(
    ("queued", "counted", "work"),
    [
        pytest.param(0.0, 1.0, 0.0, id="an idle machine"),
        pytest.param(0.2, 1.0, 0.0, id="every reply is held up"),
        pytest.param(0.0, 0.5, 0.0, id="half of a sleep is taken for queueing"),
        pytest.param(0.2, 1.0, 0.04, id="an earlier call works a little and is held up"),
        pytest.param(0.2, 0.5, 0.04, id="all at once"),
    ],
)
def test_the_probe_finds_the_slow_tool_and_no_other(monkeypatch, queued, counted, work):
    wall_clock = [0.0]

    class Loaded(ModelLink):
        extra = 0.0

        async def send(self, action):
            self.extra += work * (b'"ms":1}' in action.data)
            await super().send(action)

        async def receive(self, seconds):
            inputs, elapsed = await super().receive(seconds)
            wall_clock[0] += elapsed + queued
            extra, self.extra = self.extra, 0.0
            return inputs, extra + (elapsed * counted if inputs else elapsed)

    monkeypatch.setattr(tool_probe, "monotonic", lambda: wall_clock[0])
    profile = run_virtual(probe(runner_over(Loaded), generating=False)).profile
    assert profile.by_revision[REVISION].catalog.slow == [NAP]


def test_a_target_is_cancelled_in_its_own_slow_call_whatever_another_took_for_slow():
    runner = probed("answers_cancellations")
    target, known = runner.target, runner.target.profile.by_revision[REVISION]
    mistaken = replace(known, catalog=replace(known.catalog, slow=[JOB]))
    other = replace(
        target,
        variant=replace(target.variant, target="another"),
        profile=replace(target.profile, by_revision={REVISION: mistaken}),
    )
    cases = (
        one for one in generate(Batch(REVISION, thorough=False), [other, target]) if UNDER_WAY in one.steps
    )
    failures = (failure for one in cases for failure in run_virtual(runner.play(one)).judgement.failures)
    assert {failure.cause.rule for failure in failures} == {"cancelled-unanswered"}
