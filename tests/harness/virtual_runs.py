"""Screening and triage on a virtual clock, against the model server with a habit of the test's choosing."""

import math
from dataclasses import replace
from functools import cache

from hypothesis_mcp.case import Case
from hypothesis_mcp.jsontext import parse
from mcp_skew.execution.worker import Worker
from mcp_skew.protocol.stdio_player import StdioPlayer
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.search.lanes import Entry, Lane
from mcp_skew.search.rounds import SearchResult
from mcp_skew.search.screening import Screening
from mcp_skew.search.verify import verify
from mcp_skew.transport.connection import run_virtual
from model.target import ModelLink, probed
from model.virtual import VirtualConnector


@cache
def _model():
    return probed(generating=False).target


def named(name, speaks=None, start_seconds=0.0):
    target = _model()
    spoken = {
        revision: target.profile.by_revision[revision] for revision in speaks or target.profile.revisions
    }
    return replace(
        target,
        variant=replace(target.variant, target=name),
        prepared=replace(target.prepared, name=name),
        profile=replace(target.profile, by_revision=spoken),
        start_seconds=start_seconds,
    )


class HabitLink(ModelLink):
    """`habit(link, message)` sees each line first. It may write or exit, and gives True if it has answered."""

    def __init__(self, habit):
        super().__init__()
        self.habit, self.earlier = habit, []

    async def send(self, action):
        is_answered = False
        for line in getattr(action, "data", b"").splitlines():
            if not self.ended:
                is_answered = self.habit(self, parse(line)) is True
                self.earlier.append(parse(line))
        if not is_answered:
            await super().send(action)


def with_habit(name, habit):
    def connect(setup, known):
        return StdioPlayer(setup, known.barrier, started=True), HabitLink(habit)

    return CaseRunner(named(name), VirtualConnector(connect))


class VirtualWorkers:
    """Stands in for both the pool and its one worker. Time is up after `rounds` rounds of confirming."""

    def __init__(self, runners, rounds):
        self.deadline = math.inf
        self.runners, self.rounds = {one.target.name: one for one in runners}, rounds

    def each(self, work, jobs, stage, **options):
        self.rounds -= stage == "Confirming"
        return [(job, run_virtual(work(self, job))) for job in jobs if self.rounds >= 0]

    def runner(self, target):
        return self.runners[target.name]

    async def release(self, everything):
        for one in self.runners.values():
            await one.release()

    async def until_stopped(self, job):
        return await job()


def verified(played, rounds=math.inf):
    """The rules' findings, when the search has given each runner that case or list, or None to miss the fault."""
    result = SearchResult()
    for one, given in played.items():
        cases = [given] if isinstance(given, Case) else given or []
        entries = [Entry((0, number), case) for number, case in enumerate(cases)]
        screening = Screening(one, Worker())
        run_virtual(screening.play([Lane(cases[0].revision, entries)] if cases else []))
        result.suspects.absorb(screening.found.suspects)
    findings = verify(result, [one.target for one in played], VirtualWorkers(played, rounds), math.inf)
    return [one for one in findings if not one.grade]
