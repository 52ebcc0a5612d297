"""Run a plan in one mode after another. `run` and `diff` differ only in what they do with the started targets."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from time import monotonic

from mcp_skew.execution.workers import Workers
from mcp_skew.model.finding import Finding
from mcp_skew.model.report import Report, TargetReport
from mcp_skew.model.variant import ALL_MODES, AUTH_MODE, DEFAULT_MODE
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import StartResult, start_targets

Search = Callable[[Sequence[StartResult], Plan, Workers], Report]


def in_modes(
    plan: Plan, modes: Sequence[str], search: Search, workers: Workers
) -> Iterator[tuple[str, Report]]:
    """A report for each mode, the default one first. Each is told what the earlier ones found."""
    waiting = first_modes(modes)
    found: tuple[Finding, ...] = ()
    names: list[str] = []
    while waiting and not workers.stopped:
        own = replace(plan, mode=waiting.pop(0), found_earlier=found)
        starts = start_targets(own, workers)
        if names and monotonic() > plan.deadline:
            yield from ((mode, _not_reached(mode, names, plan)) for mode in (own.mode, *waiting))
            return
        if ALL_MODES in modes and own.mode == DEFAULT_MODE:
            waiting = other_modes(starts, plan)
        # The first mode plays the most cases, and finds most of what there is to triage.
        left, shares = plan.deadline - monotonic(), 1 + len(waiting) * (1 if names else 0.25)
        deadline = monotonic() + left / shares if left < math.inf else left
        report = search(starts, replace(own, deadline=deadline), workers)
        yield own.mode, report
        found += report.findings
        failed = [one.cause is not None for one in starts]
        guarded = tuple(target for target, one in zip(plan.targets, starts, strict=False) if one.wants_token)
        if guarded and not names and own.mode == DEFAULT_MODE and (not plan.is_gate or len(guarded) == 2):
            # A server that will not let us in can still be asked how one would get in.
            anonymous = replace(own, targets=guarded, mode=AUTH_MODE)
            yield AUTH_MODE, search(start_targets(anonymous, workers), anonymous, workers)
        if not names and (any(failed) if plan.is_gate else all(failed)):
            return
        if not names:
            # What did not start would only be built and diagnosed again in each mode.
            started = (target for target, one in zip(plan.targets, starts, strict=False) if one.cause is None)
            plan, names = replace(plan, targets=tuple(started)), [one.name for one in report.started]


def with_missing_modes(report: Report, modes: Sequence[str], who: str = "no target has") -> Report:
    """The report, with a problem if all that was asked for is modes that the targets turned out to lack."""
    lacking = all(f"mode {mode}" in one.not_verified for one in report.targets for mode in modes)
    if not (modes and report.targets and lacking) or report.budget_exhausted:
        return report
    # Of a user's server, a note says why.
    reasons = [f"{one.name}: {note}" for one in report.targets if one.origin for note in one.notes]
    problem = "\n".join([f"{who} the mode {' or '.join(modes)}", *reasons])
    return replace(report, problems=(*report.problems, problem))


def first_modes(modes: Sequence[str]) -> list[str]:
    """The default one first. For `all` it is the only one, as the others are known once the targets have started."""
    return [DEFAULT_MODE] if ALL_MODES in modes else sorted(dict.fromkeys(modes), key=DEFAULT_MODE.__ne__)


def other_modes(starts: Sequence[StartResult], plan: Plan) -> list[str]:
    """Those that an adapter of any target declares; for a gate, of both. A release may still lack one."""
    declared = [
        {
            mode
            for one in start.variants
            for role, transport, mode in one.prepared.launches
            if role is plan.role and (transport in plan.transports or plan.any_transport)
        }
        for start in starts
    ]
    modes = set.intersection(*declared) if plan.is_gate and declared else set[str]().union(*declared)
    return sorted(modes - {DEFAULT_MODE})


def _not_reached(mode: str, names: Sequence[str], plan: Plan) -> Report:
    reasons = {f"mode {mode}": "--budget ran out"}
    targets = (TargetReport(name, notes=("--budget ran out first",), not_verified=reasons) for name in names)
    return Report(plan.seed, tuple(targets), (), budget_exhausted=True)
