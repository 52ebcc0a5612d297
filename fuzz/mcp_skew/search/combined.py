"""Make one report of those of several modes and roles. No I/O happens here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from mcp_skew.model.finding import Finding
from mcp_skew.model.report import Compared, Counts, Report, TargetReport
from mcp_skew.model.variant import DEFAULT_MODE

_UNTESTED_GUARD = "what it does without a good token was not tested (see run --mode auth)"


def combined(parts: Sequence[tuple[str, Report]], seed: int) -> Report:
    """Each report comes with its mode."""
    by_name: dict[str, list[tuple[str, TargetReport]]] = defaultdict(list)
    for mode, report in parts:
        for target in report.targets:
            by_name[target.name].append((mode, target))
    reports, targets = [report for _, report in parts], tuple(map(_target, by_name.values()))
    compared = [report.compared for report in reports if report.compared]
    return Report(
        seed,
        targets,
        _across_modes((one for report in reports for one in report.findings), targets),
        _across_modes((one for report in reports for one in report.flaky), targets),
        interrupted=any(report.interrupted for report in reports),
        budget_exhausted=any(report.budget_exhausted for report in reports),
        compared=sum(compared, Compared()) if compared else None,
        problems=tuple(problem for own in by_name.values() for problem in _failed_starts(own)),
    )


def _target(parts: Sequence[tuple[str, TargetReport]]) -> TargetReport:
    counts, notes = Counts(), dict[str, str]()
    for mode, part in parts:
        counts.add(part.counts)
        for note in part.notes:
            notes.setdefault(
                note, note if mode == DEFAULT_MODE or mode in note else f"in the mode {mode}: {note}"
            )
    # A mode that tested nothing knows least about why a rule was not verified.
    ranked = sorted((part for _, part in parts), key=lambda part: bool(part.revisions))
    reasons = {rule: reason for part in ranked for rule, reason in part.not_verified.items()}
    causes = (
        part.cause for mode, part in parts if part.cause and (mode == DEFAULT_MODE or part is parts[0][1])
    )
    target = replace(
        parts[0][1],
        cause=next(causes, None),
        revisions=tuple(sorted({revision for _, part in parts for revision in part.revisions})),
        counts=counts,
        notes=tuple(notes.values()),
        not_verified={rule: reason for rule, reason in reasons.items() if rule not in counts.exercised},
        handlers=tuple(dict.fromkeys(where for _, part in parts for where in part.handlers)),
        sdk=next((part.sdk for _, part in parts if part.sdk), None),
        family=max(part.family for _, part in parts),
        tested_in=tuple(dict.fromkeys(pair for _, part in parts for pair in part.tested_in)),
    )
    return replace(target, notes=(*target.notes, _UNTESTED_GUARD)) if target.has_untested_guard else target


def _failed_starts(parts: Sequence[tuple[str, TargetReport]]) -> Iterator[str]:
    """A target that fails to start in a later mode keeps the results of the others.

    One that did not start in the first mode has its cause already, which may only be that it lacks the role.
    """
    if parts[0][1].cause:
        return
    for mode, part in parts[1:]:
        if part.cause and mode != DEFAULT_MODE:
            yield f"{part.name} did not start in the mode {mode}: {part.cause}"


def _across_modes(findings: Iterable[Finding], targets: Sequence[TargetReport]) -> tuple[Finding, ...]:
    """The mode is no part of an id, so a finding lists the modes in which it has its status."""
    alike: dict[object, list[Finding]] = defaultdict(list)
    for one in findings:
        alike[one.id, one.status].append(one)
    return tuple(sorted((_finding(own, targets) for own in alike.values()), key=lambda one: one.order))


def _finding(parts: Sequence[Finding], targets: Sequence[TargetReport]) -> Finding:
    parts = [one for one in parts if one.standing == "confirmed"] or parts
    best, modes = parts[0], tuple(dict.fromkeys(mode for one in parts for mode in one.modes))
    if not best.groups and len(parts) > 1:
        showing = tuple(one.name for one in targets if any(one.name in part.targets for part in parts))
        # Reports repeat a finding on the last of its targets, so the case has to be one that fails there.
        best = next(one for one in parts if showing[-1] in one.targets)
        others = {name: own for one in parts for name, own in one.exchanges.items() if name in one.targets}
        exchanges = best.exchanges | {name: own for name, own in others.items() if name not in best.targets}
        best = replace(best, targets=showing, exchanges=exchanges)
    transport = best.failure.cause.transport
    # A release that has none of the modes says nothing of when the fault came or went.
    untested = (one.name for one in targets if all((transport, mode) not in one.tested_in for mode in modes))
    unjudged = [*best.unjudged_on, *(untested if DEFAULT_MODE not in modes else ())]
    return replace(
        best,
        modes=modes,
        methods=tuple(sorted({method for one in parts for method in one.methods})),
        revisions=tuple(sorted({revision for one in parts for revision in one.revisions})),
        aliases=tuple(sorted({alias for one in parts for alias in one.aliases})),
        places={where: place for one in (*reversed(parts), best) for where, place in one.places.items()},
        blames={name: blame for one in reversed(parts) for name, blame in one.blames.items()},
        found_after={name: n for one in reversed(parts) for name, n in one.found_after.items()},
        unjudged_on=tuple(n for n in dict.fromkeys(unjudged) if len(parts) == 1 or n not in best.targets),
    )
