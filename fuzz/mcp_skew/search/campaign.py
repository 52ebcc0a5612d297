"""A whole run: enter the targets, search, verify, and sum up."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from hypothesis_mcp.spec.revisions import LEGACY, is_modern
from mcp_skew.execution.workers import Stage, Workers
from mcp_skew.model.finding import Finding, Group
from mcp_skew.model.report import DEFAULT_CASES, DEFAULT_TIMEOUT, Plan, Report, TargetReport
from mcp_skew.oracle.rules import RULES, Rule
from mcp_skew.runner.case_runner import ProbedTarget
from mcp_skew.search.batches import Batch, SearchResult, search
from mcp_skew.search.screening import Counts
from mcp_skew.search.startup import StartResult, start_targets
from mcp_skew.search.verify import verify

__all__ = ["DEFAULT_CASES", "DEFAULT_TIMEOUT", "Plan", "Report", "TargetReport", "conclude", "run"]

# The most cases in one unit of the random search.
_SHARD = 2_000


def run(plan: Plan, workers: Workers, stage: Stage) -> Report:
    starts = start_targets(plan, workers, stage)
    subjects = [subject for started in starts for subject in started.subjects]
    searched = SearchResult()
    units = (replace(unit, number=number) for number, unit in enumerate(_units(plan, subjects)))
    for _, found in workers.each(search, units, stage("Searching", None)):
        searched.absorb(found)
    return conclude(plan, starts, searched, workers, stage)


def conclude(
    plan: Plan, starts: Sequence[StartResult], searched: SearchResult, workers: Workers, stage: Stage
) -> Report:
    """Verify what a search suspects, and report it."""
    subjects = [subject for started in starts for subject in started.subjects]
    findings = [_by_target(one, subjects) for one in verify(searched, subjects, workers, stage)]
    return Report(
        plan.seed,
        tuple(_summary(started, plan, searched) for started in starts),
        tuple(finding for finding in findings if finding.standing != "flaky"),
        tuple(finding for finding in findings if finding.standing == "flaky"),
        workers.stopped,
    )


def _tested(subject: ProbedTarget, plan: Plan) -> tuple[str, ...]:
    return tuple(r for r in subject.profile.revisions if r in plan.revisions or not plan.revisions)


def _units(plan: Plan, subjects: Sequence[ProbedTarget]) -> Iterator[Batch]:
    revisions = sorted({revision for subject in subjects for revision in _tested(subject, plan)})
    speakers = {
        r: tuple(subject for subject in subjects if r in subject.profile.by_revision) for r in revisions
    }
    # Each target meets every boundary value once in each era that it is tested in.
    anchors = {
        min(filter(era, tested), default="")
        for era in (is_modern, LEGACY.__contains__)
        for tested in (_tested(subject, plan) for subject in subjects)
    }
    for revision in revisions:
        yield Batch(speakers[revision], revision, thorough=revision in anchors)
    if plan.seconds is None:
        for index, revision in enumerate(revisions):
            share = (plan.cases + index) // len(revisions)
            for shard, start in enumerate(range(0, share, _SHARD)):
                yield Batch(speakers[revision], revision, (plan.seed, shard), min(_SHARD, share - start))
        return
    deadline = time.time() + plan.seconds
    # Short shards, so that every revision has its turn however little time there is.
    length = max(100, min(_SHARD, int(plan.seconds * 10)))
    for shard in count() if revisions else ():
        for revision in revisions:
            if time.time() >= deadline:
                return
            yield Batch(speakers[revision], revision, (plan.seed, shard), length, deadline)


def _by_target(finding: Finding, subjects: Sequence[ProbedTarget]) -> Finding:
    """Name targets where the search named subjects. The finding says which transport is meant."""
    named = {subject.name: subject for subject in subjects}
    across = finding.failure.cause.across_transports

    def targets(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(named[name].prepared.name for name in names))

    groups = tuple(
        Group(
            targets(g.targets), f"{g.outcome} over {named[g.targets[0]].transport}" if across else g.outcome
        )
        for g in finding.groups
    )
    exchanges = {
        name if across else named[name].prepared.name: lines for name, lines in finding.exchanges.items()
    }
    found_after = {named[name].prepared.name: cases for name, cases in finding.found_after.items()}
    return replace(
        finding, targets=targets(finding.targets), groups=groups, exchanges=exchanges, found_after=found_after
    )


def _summary(started: StartResult, plan: Plan, searched: SearchResult) -> TargetReport:
    if started.cause is not None:
        return TargetReport(started.name, started.cause)
    counts, notes = Counts(), list(started.notes)
    for subject in started.subjects:
        counts.absorb(searched.counts_by_name.get(subject.name, Counts()))
    revisions = tuple(sorted({r for subject in started.subjects for r in _tested(subject, plan)}))
    left_alone = tuple(
        sorted({name for subject in started.subjects for name in subject.allowlist.left_alone})
    )
    if counts.skipped:
        notes.append(f"{counts.skipped:,} more were left out, being like inputs that kept bringing it down")
    if left_alone:
        notes.append(f"tools left alone, as not marked read-only (see --allow-tool): {', '.join(left_alone)}")
    if started.subjects and not revisions:
        notes.append(f"nothing was tested: it speaks only {', '.join(started.subjects[0].profile.revisions)}")
    transports = {subject.transport for subject in started.subjects}
    reasons = {
        name: _why_not(rule, revisions, transports)
        for name, rule in RULES.items()
        if rule.role == plan.role
        and name not in counts.exercised
        and any(level.condemns for level, _ in rule.terms.values())
    }
    return TargetReport(started.name, None, revisions, counts, tuple(notes), reasons, left_alone)


def _why_not(rule: Rule, revisions: Sequence[str], transports: set[str]) -> str:
    if rule.transport and rule.transport not in transports:
        return f"holds only over {rule.transport}"
    return f"needs {rule.needs}" if any(map(rule.on, revisions)) else f"holds only on {', '.join(rule.terms)}"
