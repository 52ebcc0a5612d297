"""Spread the proof of differences over the workers, a pair of targets to each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic

from hypothesis_mcp.case import Case
from mcp_skew.execution.worker import Worker
from mcp_skew.execution.workers import Workers
from mcp_skew.model.finding import Finding
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.rounds import SearchResult
from mcp_skew.triage import fold
from mcp_skew.triage.candidates import Candidates
from mcp_skew.triage.change_findings import findings_of, revision_changes
from mcp_skew.triage.changes import Change, Proven, prove
from mcp_skew.triage.contrast import Contrast, Pair
from mcp_skew.triage.earlier_modes import EarlierModes
from mcp_skew.triage.explained import KnownFaults
from mcp_skew.triage.repeats import BRIEF, THOROUGH

# The share of a job's time within which it may still shrink.
_SHRINKING = 0.4


@dataclass(frozen=True)
class _Job:
    old: ProbedTarget
    new: ProbedTarget
    known: KnownFaults
    cases: tuple[Case, ...]
    is_gate: bool


async def _prove(worker: Worker, job: _Job) -> tuple[Proven | None, list[int]]:
    """None if there was no time to finish. Also gives how many processes each target started."""
    runners = worker.runner(job.old), worker.runner(job.new)
    before = [runner.connector.starts for runner in runners]
    left = worker.deadline - monotonic()
    shrink_until = monotonic() + left * _SHRINKING if left < math.inf else left
    are_ours = all(one.prepared.is_reference and one.is_stdio_server for one in (job.old, job.new))
    effort = BRIEF if are_ours and not job.is_gate else THOROUGH
    await worker.release(everything=True)
    proven = await worker.until_stopped(partial(prove, *runners, job.known, job.cases, shrink_until, effort))
    await worker.release(everything=True)
    return proven, [runner.connector.starts - starts for runner, starts in zip(runners, before, strict=True)]


def with_changes(
    faults: Sequence[Finding],
    result: SearchResult,
    targets: fold.Targets,
    workers: Workers,
    deadline: float,
    earlier: EarlierModes,
) -> list[Finding]:
    """The findings of the rules, each with the cases to which it has spread, and then the changes."""
    contrast, tally = Contrast(list(targets.values()), is_gate=result.is_gate), result.candidates.tally
    known: dict[Pair, KnownFaults] = {}
    cases: dict[Pair, dict[Case, list[Change]]] = {}
    for one in result.candidates:
        own = known.get(one.pair) or KnownFaults.of(
            one.pair,
            faults,
            reports_spread=result.is_gate,
            undeclared=_undeclared(targets[one.pair.old], targets[one.pair.new]),
        )
        known[one.pair] = own
        kept = [
            found
            for found in own.unexplained(one.comparison)
            if one.difference and found.at == one.difference.at
        ]
        kept = [
            found
            for found in kept
            if not earlier.has_change(one.pair, one.pair.cause(*found.cause), found.where)
        ]
        if kept or own.spread(one.comparison):
            seen = cases.setdefault(one.pair, {}).setdefault(one.case, [])
            seen += (Change(one.pair, one.case, found) for found in kept)
    tally.unmatched += _unmatched(result.candidates, known)
    jobs = [
        _Job(targets[pair.old], targets[pair.new], known[pair], (*own,), result.is_gate)
        for pair, own in cases.items()
    ]
    changes = [one for pair in contrast.all for one in revision_changes(pair, targets, result.revisions)]
    faults = list(faults)
    # A target that takes one worker must not be in two jobs at once.
    exclusive = [job for job in jobs if job.old.takes_one_worker or job.new.takes_one_worker]
    for some in filter(None, [[job for job in jobs if job not in exclusive], *([job] for job in exclusive)]):
        for job, (proven, starts) in workers.each(_prove, some, "Comparing", home=_home, deadline=deadline):
            for target, number in zip((job.old, job.new), starts, strict=True):
                result.counts[target.name].starts += number
            if proven is None:
                continue
            del cases[job.known.pair]
            changes += proven.changes
            tally.varying |= proven.varying
            tally.unrepeated += proven.unrepeated
            for cause, place in proven.spread:
                faults = [
                    replace(f, spread=(*f.spread, place)) if f.failure.cause == cause else f for f in faults
                ]
    confirmed = list(findings_of(changes, result.candidates.extent, targets))
    unproven = (change for own in cases.values() for seen in own.values() for change in seen)
    ids = {one.id for one in confirmed}
    doubtful = (one for one in findings_of(unproven, result.candidates.extent, targets) if one.id not in ids)
    return [*faults, *confirmed, *(replace(one, standing="unconfirmed") for one in doubtful)]


def _unmatched(candidates: Candidates, known: dict[Pair, KnownFaults]) -> int:
    """How many places of shared faults have no counterpart on the old target, in any case that shows them."""
    excused, spread = (
        {(one.pair, fault) for one in candidates for fault in faults(known[one.pair], one.comparison)}
        for faults in (KnownFaults.without_counterpart, KnownFaults.spread)
    )
    return len(excused - spread)


def _undeclared(old: ProbedTarget, new: ProbedTarget) -> frozenset[str]:
    """The tools and prompts that only the new one of two references has."""

    def items(target: ProbedTarget) -> set[str]:
        catalogs = [one.catalog for one in target.profile.by_revision.values()]
        tools = {f"tool:{name}" for one in catalogs for name in one.tool_named}
        return tools | {f"prompt:{name}" for one in catalogs for name in one.prompt_named}

    return frozenset(items(new) - items(old) if old.profile.omitted else ())


def _home(job: _Job) -> str:
    return job.new.name
