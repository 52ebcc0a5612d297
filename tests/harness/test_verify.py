"""Triage on a virtual clock, with targets that behave differently when forked and when started cold."""

import math
from dataclasses import replace

import pytest

from hypothesis_mcp.case import messages
from mcp_skew.execution.worker import Worker
from mcp_skew.protocol.stdio_player import StdioPlayer
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.search.lanes import Entry, Lane
from mcp_skew.search.rounds import SearchResult
from mcp_skew.search.screening import Screening
from mcp_skew.search.verify import verify
from mcp_skew.transport.connect import Connector
from mcp_skew.transport.connection import Connection, run_virtual
from model.target import ModelLink, probed

MODERN = "2026-07-28"
MISCODES = "miscodes_unknown_methods"
UNKNOWN, REMOVED = (messages.single(MODERN, messages.request(MODERN, name)) for name in ("no/such", "ping"))


class ForkedOrCold(Connector):
    def __init__(self, forked, cold):
        """Each is the name of the model's fault in that kind of process."""
        self.faults = {False: forked, True: cold}

    async def open(self, setup, known, *, cold, alone):
        self.starts += 1
        return Connection(StdioPlayer(setup, known.barrier, started=True), ModelLink(self.faults[cold]))


def runner(name, *, forked="", cold="", start_seconds=0.0):
    target = probed(generating=False).target
    named = replace(target, variant=replace(target.variant, target=name), start_seconds=start_seconds)
    return CaseRunner(named, ForkedOrCold(forked, cold))


class VirtualWorkers:
    """Stands in for both the pool and its one worker."""

    def __init__(self, runners):
        self.runners = {one.target.name: one for one in runners}

    def each(self, work, jobs, stage, **options):
        return [(job, run_virtual(work(self, job))) for job in jobs]

    def runner(self, target):
        return self.runners[target.name]

    async def release(self, everything):
        for one in self.runners.values():
            await one.release()

    async def until_stopped(self, job):
        return await job()


def verified(case, searched, others=()):
    """The one finding, when the search has played a case on some targets and missed it on others."""
    result, runners = SearchResult(), [*searched, *others]
    for one in searched:
        screening = Screening(one, Worker())
        run_virtual(screening.play([Lane(MODERN, [Entry((0, 0), case)])]))
        result.suspects.absorb(screening.found.suspects)
    (finding,) = verify(result, [one.target for one in runners], VirtualWorkers(runners), math.inf)
    return finding


def test_a_slow_starter_confirms_what_a_cold_start_hid_elsewhere_with_no_further_start():
    slow, spared = (runner("slow", forked=MISCODES, cold=MISCODES, start_seconds=1.0) for _ in range(2))
    finding = verified(UNKNOWN, [runner("racy", forked=MISCODES), slow])
    assert (finding.standing, finding.targets) == ("confirmed", ("racy", "slow"))
    verified(UNKNOWN, [runner("racy", forked=MISCODES, cold=MISCODES), spared])
    assert slow.connector.starts == spared.connector.starts


@pytest.mark.parametrize(("cold", "standing"), [("", "confirmed"), (MISCODES, "flaky")])
def test_only_a_listed_target_confirms_what_is_intended(cold, standing):
    finding = verified(REMOVED, [runner("listed", cold=cold)], [runner("unlisted", start_seconds=1.0)])
    assert (finding.verdict, finding.standing, finding.targets) == ("intended", standing, ("listed",))
