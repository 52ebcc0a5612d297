"""`diff`: a run on an old and a new target, in each role and mode that both have, as one report."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from time import monotonic

from mcp_skew.execution.workers import Workers
from mcp_skew.model.finding import Finding
from mcp_skew.model.report import Compared, Counts, Report, TargetReport
from mcp_skew.model.variant import DEFAULT_MODE, Role
from mcp_skew.search import campaign
from mcp_skew.search.access import with_access
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import StartResult, name_of, start_targets
from mcp_skew.triage.change_findings import lost_transport
from mcp_skew.triage.status import with_status

ALL_MODES = "all"


def run(plan: Plan, roles: Sequence[Role], modes: Sequence[str], workers: Workers) -> Report:
    """The plan has the two targets. No `roles` or no `modes` stands for all that both have."""
    workers.warm_up(campaign.__name__)
    plan, reports, notes = replace(plan, is_gate=True), list[Report](), list[str]()
    wants_all = not modes or ALL_MODES in modes
    waiting = [(role, mode) for role in roles or Role for mode in ([DEFAULT_MODE] if wants_all else modes)]
    while waiting and not workers.stopped:
        role, mode = waiting.pop(0)
        starts = start_targets(own := replace(plan, role=role, mode=mode), workers)
        if not roles and (lacking := [one.name for one in starts if one.lacks_role]):
            # Two servers of a user have no other role, which is not worth a word.
            notes += [f"No {role} was compared, as {lacking[0]} has none."] * (len(lacking) == 1)
            continue
        if wants_all and mode == DEFAULT_MODE:
            waiting += [(role, other) for other in _other_modes(starts, role)]
        left = plan.deadline - monotonic()
        deadline = monotonic() + left / (1 + len(waiting) / 2) if left < math.inf else left
        reports.append(compare(starts, replace(own, deadline=deadline), workers))
        if any(one.cause for one in starts):
            break
    names = [target.name for target in reports[0].targets] if reports else []
    old, new = names if len(names) == 2 else map(name_of, plan.targets)
    return with_access(replace(_as_one(reports, plan), sides=(old, new), notes=tuple(notes)), workers)


def _other_modes(starts: Sequence[StartResult], role: Role) -> list[str]:
    offered = [
        {mode for one in s.variants for own, _, mode in one.prepared.launches if own is role} for s in starts
    ]
    return sorted(set.intersection(*offered) - {DEFAULT_MODE}) if offered else []


def compare(starts: Sequence[StartResult], plan: Plan, workers: Workers) -> Report:
    """One role and mode of two targets that have been started."""
    if len(starts) < 2 or any(one.cause for one in starts):
        # The other has nothing to be compared with.
        return campaign.run_on([replace(one, variants=()) for one in starts], plan, workers)
    old, new = starts
    report = campaign.run_on(_on_shared_transports(old, new), plan, workers)
    return with_statuses(replace(report, findings=(*report.findings, *_lost_transports(old, new))), plan.mode)


def with_statuses(report: Report, mode: str = DEFAULT_MODE) -> Report:
    old, new = (target.name for target in report.targets)

    def judged(findings: Sequence[Finding]) -> tuple[Finding, ...]:
        everything = (*report.findings, *report.flaky)
        return tuple(replace(with_status(one, old, new, everything), modes=(mode,)) for one in findings)

    return replace(report, findings=judged(report.findings), flaky=judged(report.flaky), sides=(old, new))


def _on_shared_transports(old: StartResult, new: StartResult) -> list[StartResult]:
    """A command and a URL share none, and are compared by their replies."""
    old_own, new_own = ({one.variant.transport for one in start.variants} for start in (old, new))
    if not (shared := old_own & new_own) and (old.origin or new.origin):
        return [replace(one, variants=one.variants[:1]) for one in (old, new)]
    return [
        replace(s, variants=tuple(v for v in s.variants if v.variant.transport in shared)) for s in (old, new)
    ]


def _lost_transports(old: StartResult, new: StartResult) -> Iterator[Finding]:
    packages = {
        one.prepared.is_reference and one.prepared.sdk and one.prepared.sdk.package
        for one in (*old.variants, *new.variants)
    }
    if len(packages) == 1 and all(packages):
        kept = {one.variant.transport for one in new.variants}
        yield from (
            lost_transport(one, new.name) for one in old.variants if one.variant.transport not in kept
        )


def _as_one(reports: Sequence[Report], plan: Plan) -> Report:
    targets: dict[str, list[TargetReport]] = {}
    for target in (target for report in reports for target in report.targets):
        targets.setdefault(target.name, []).append(target)
    return Report(
        plan.seed,
        tuple(map(_target, targets.values())),
        _across_modes([one for report in reports for one in report.findings]),
        _across_modes([one for report in reports for one in report.flaky]),
        interrupted=any(report.interrupted for report in reports),
        budget_exhausted=any(report.budget_exhausted for report in reports),
        compared=sum((report.compared for report in reports if report.compared), Compared()),
    )


def _target(parts: Sequence[TargetReport]) -> TargetReport:
    counts = Counts()
    for part in parts:
        counts.add(part.counts)
    reasons = {rule: reason for part in parts for rule, reason in part.not_verified.items()}
    return replace(
        parts[0],
        cause=next((part.cause for part in parts if part.cause), None),
        revisions=tuple(sorted({revision for part in parts for revision in part.revisions})),
        counts=counts,
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        not_verified={rule: reason for rule, reason in reasons.items() if rule not in counts.exercised},
    )


def _across_modes(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """The mode is no part of an id, so a finding lists the modes in which it has its status."""
    merged: dict[object, Finding] = {}
    for one in findings:
        if (first := merged.setdefault(key := (one.id, one.status), one)) is not one:
            merged[key] = replace(first, modes=(*first.modes, *one.modes), places=one.places | first.places)
    return tuple(sorted(merged.values(), key=lambda one: one.order))
