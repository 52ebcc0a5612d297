"""A whole run: start the targets, search in rounds, verify, and sum up."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from time import monotonic

from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.execution.workers import Workers
from mcp_skew.model.engine import Engine, Sighting
from mcp_skew.model.report import Counts, Report, TargetReport
from mcp_skew.model.variant import AUTH_MODE, DEFAULT_MODE, Role, Transport
from mcp_skew.oracle.embedded import notes_on_output_schemas
from mcp_skew.oracle.extensions import unchecked_extensions
from mcp_skew.oracle.rules import RULES, Rule
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search import shortfalls
from mcp_skew.search.access import with_access
from mcp_skew.search.auth_batches import thorough_revisions
from mcp_skew.search.batches import Batch, fill
from mcp_skew.search.combined import combined
from mcp_skew.search.handler_search import search_handlers, with_unused_examples
from mcp_skew.search.mode_runs import in_modes, with_missing_modes
from mcp_skew.search.ownership import shipped_cases, with_sdks
from mcp_skew.search.plan import Plan
from mcp_skew.search.rounds import SearchResult, play_round
from mcp_skew.search.screening import probe_suspects
from mcp_skew.search.selection import selected, with_share_of_random_search
from mcp_skew.search.startup import StartResult
from mcp_skew.search.verify import verify
from mcp_skew.triage.contrast import lineage
from mcp_skew.triage.owners import with_owner

# Random cases in one batch, and at most in one round, which bounds the memory that a run takes.
_BATCH, _ROUND = 400, 12_000


def run(plan: Plan, workers: Workers, modes: Sequence[str] = (DEFAULT_MODE,)) -> Report:
    workers.warm_up(__name__)
    parts = [part for own in _one_by_one(plan) for part in in_modes(own, modes, run_on, workers)]
    report = with_unused_examples(with_missing_modes(combined(parts, plan.seed), modes), plan)
    return with_access(replace(report, interrupted=report.interrupted or workers.stopped), workers)


def _one_by_one(plan: Plan) -> Iterator[Plan]:
    """Unrelated servers each get a run of their own, with an equal share of the time that is left."""
    if not plan.are_unrelated:
        yield plan
        return
    for index, target in enumerate(plan.targets):
        share = (plan.deadline - monotonic()) / (len(plan.targets) - index)
        yield replace(plan, targets=(target,), deadline=monotonic() + share)


def run_on(starts: Sequence[StartResult], plan: Plan, workers: Workers) -> Report:
    """All of a run that follows the start of its targets."""
    targets = [target for start in starts for target in start.variants]
    plan = with_share_of_random_search(plan)
    result = _search(plan, targets, workers) if targets else SearchResult()
    return conclude(plan, starts, result, workers)


def _search(plan: Plan, targets: Sequence[ProbedTarget], workers: Workers) -> SearchResult:
    """The sweep and then the random search, leaving enough of the budget to confirm what they find."""
    left, timeout = plan.deadline - monotonic(), max(target.timeout for target in targets)
    deadline = plan.deadline - min(left / 2, max(left / 5, 2 * timeout + 3)) if left < math.inf else math.inf
    result, numbers = SearchResult(is_gate=plan.is_gate, revisions=plan.revisions), count()
    if plan.mode != AUTH_MODE:
        plan, targets = search_handlers(plan, targets, workers, result, numbers, deadline)
    elif plan.role is Role.SERVER:
        # What a server can be shown is little enough for the sweep to have it all.
        plan = replace(plan, cases=0, seconds=None)
    revisions = sorted({revision for target in targets for revision in _tested(target, plan)})
    speakers = {r: sum(r in target.profile.by_revision for target in targets) for r in revisions}
    drawn, progress = random_batches(plan, revisions), workers.progress

    def generated(batches: list[Batch], until: float, stage: str | None = None) -> list[Batch]:
        jobs = [(replace(batch, number=next(numbers)), targets) for batch in batches]
        filled = workers.each(fill, jobs, stage or show, deadline=until)
        return selected(sorted((batch for _, batch in filled), key=lambda batch: batch.number), targets, plan)

    def show() -> None:
        progress.update(workers.played - played_before)

    def planned(batches: Sequence[Batch]) -> int:
        every = sum((batch.size or len(batch.cases)) * speakers[batch.revision] for batch in batches)
        return every - sum(
            one.variant.transport is transport and batch.revision in one.profile.by_revision
            for batch in batches
            for transport, _ in batch.left_out
            for one in targets
        )

    sweep = sweep_batches(plan, targets)
    later = [] if plan.seconds else list(drawn)
    # A short random search shares the sweep's round, and so its processes.
    with_sweep, later = (later, []) if len(later) <= len(revisions) else ([], later)
    batches, played_before = generated(sweep + with_sweep, deadline, "Generating"), workers.played
    total = planned([*batches, *later])
    progress.begin("Sweeping" if plan.seconds else "Searching", total, deadline)
    play_round(batches, targets, workers, result, show, deadline, plan.starts)
    result.ran_out |= len(batches) < len(sweep + with_sweep) and not workers.stopped
    until = min(deadline, monotonic() + plan.seconds) if plan.seconds else deadline
    if plan.seconds:
        result.ran_out |= until == deadline
        played_before = workers.played
        progress.begin("Searching", None, until)
    waiting, size = drawn if plan.seconds else iter(later), len(revisions)
    while monotonic() < until and not workers.stopped and (batches := list(islice(waiting, size))):
        began, unplayed = monotonic(), {name: counts.not_reached for name, counts in result.counts.items()}
        filled = generated(batches, until)
        play_round(filled, targets, workers, result, show, until)
        if plan.seconds:
            # However long a timed search goes on, there is no end to reach.
            for name, counts in result.counts.items():
                counts.not_reached = unplayed.get(name, 0)
        else:
            _note_unplayed(batches[len(filled) :], targets, result)
        # As long as can be, but short enough that little is generated in vain when time is up.
        fitting = size * min(until - monotonic(), 1e9) / (monotonic() - began) / 2
        size = len(revisions) * max(1, int(min(fitting, _ROUND / _BATCH)) // len(revisions))
    _note_unplayed([] if plan.seconds else list(waiting), targets, result)
    return result


def sweep_batches(plan: Plan, targets: Sequence[ProbedTarget]) -> list[Batch]:
    """Each target meets every boundary value once in each era that it is tested in."""
    firsts = ({is_modern(r): r for r in reversed(_tested(target, plan))} for target in targets)
    thorough = {revision for first in firsts for revision in first.values()}
    if (plan.role, plan.mode) == (Role.CLIENT, AUTH_MODE):
        thorough = thorough_revisions([_tested(target, plan) for target in targets])
    revisions = sorted({revision for target in targets for revision in _tested(target, plan)})
    return [Batch(revision, thorough=revision in thorough) for revision in revisions]


def _note_unplayed(batches: Sequence[Batch], targets: Sequence[ProbedTarget], result: SearchResult) -> None:
    for target in targets:
        sizes = (batch.size or 0 for batch in batches if batch.revision in target.profile.by_revision)
        result.counts[target.name].not_reached += sum(sizes)


def random_batches(plan: Plan, revisions: Sequence[str]) -> Iterator[Batch]:
    """The revisions take turns."""
    shares = [math.inf if plan.seconds else (plan.cases + n) // len(revisions) for n in range(len(revisions))]
    for turn in count():
        sizes = [int(min(_BATCH, share - turn * _BATCH)) for share in shares]
        if max(sizes, default=0) <= 0:
            return
        yield from (Batch(r, (plan.seed, turn), n) for r, n in zip(revisions, sizes, strict=True) if n > 0)


def conclude(plan: Plan, starts: Sequence[StartResult], result: SearchResult, workers: Workers) -> Report:
    """Verify what a search suspects, and report it."""
    variants = [target for start in starts for target in start.variants]
    for target in variants:
        for (name, cause), suspect in probe_suspects(target).items():
            result.suspects.add(name, suspect)
            result.note_seen(cause, Sighting((), Engine.PROBE))
        result.counts[target.name].handlers += target.handler_counts
    result.drop_what_succeeded()
    variants = with_sdks(variants, result, workers, plan.deadline)
    findings = verify(result, variants, workers, plan.deadline, plan.found_earlier)
    findings = [replace(finding, engine=finding.engine or result.engine_of(finding)) for finding in findings]
    findings = [with_owner(finding, variants, shipped_cases()) for finding in findings]
    for target in variants:
        result.counts[target.name].not_judged += shortfalls.dropped_as_slow(result.suspects, findings, target)
    targets = tuple(_summary(start, plan, result, variants) for start in starts)
    unconfirmed = any(finding.standing == "unconfirmed" for finding in findings)
    unreached = any(one.counts.not_reached for one in targets)
    ran_out = result.ran_out or unconfirmed or unreached or monotonic() > plan.deadline
    return Report(
        plan.seed,
        targets,
        tuple(finding for finding in findings if finding.standing != "flaky"),
        tuple(finding for finding in findings if finding.standing == "flaky"),
        workers.stopped,
        budget_exhausted=ran_out and not workers.stopped,
        compared=result.candidates.tally if len(variants) > 1 else None,
    )


def _tested(target: ProbedTarget, plan: Plan) -> list[str]:
    return [r for r in target.profile.revisions if r in plan.revisions or not plan.revisions]


def _summary(
    start: StartResult, plan: Plan, result: SearchResult, everyone: Sequence[ProbedTarget]
) -> TargetReport:
    if start.cause is not None:
        return TargetReport(start.name, start.cause, origin=start.origin, wants_token=start.wants_token)
    counts, notes = Counts(starts=start.starts), list(start.notes)
    for target in start.variants:
        counts.add(result.counts[target.name])
        if target.single_instance:
            notes.append("two copies of it cannot run at once, so one ran at a time")
        notes += shortfalls.notes(target, result.counts[target.name], everyone)
        if too_costly := result.counts[target.name].too_costly:
            cost = f"a process of their own, which takes {target.start_seconds:.1f} s to start"
            notes.append(
                f"{too_costly:,} more cases were left out, as they need {cost} (--starts gives the sweep more)"
            )
    revisions = tuple(sorted({r for target in start.variants for r in _tested(target, plan)}))
    left_alone = tuple(sorted({name for target in start.variants for name in target.allowlist.left_alone}))
    if counts.skipped:
        notes.append(f"{counts.skipped:,} more cases were left out, being like inputs that kept crashing it")
    if counts.repeats:
        is_sample = plan.mode != DEFAULT_MODE
        why = "a mode plays a sample" if is_sample else "repeats of those on another revision or transport"
        notes.append(f"{counts.repeats:,} more cases were left out, as {why} (see --exhaustive)")
    if counts.not_reached:
        notes.append(f"{counts.not_reached:,} more were not reached")
    if left_alone:
        notes.append(f"tools left alone, as not marked read-only (see --allow-tool): {', '.join(left_alone)}")
    notes += notes_on_output_schemas(target.profile for target in start.variants)
    if start.variants and not revisions:
        notes.append(f"nothing was tested: it speaks only {', '.join(start.variants[0].profile.revisions)}")
    elif start.variants and (unspoken := sorted({*plan.revisions} - {*revisions})):
        notes.append(f"not tested on {', '.join(unspoken)}, though --revision asks for it")
    transports = {target.variant.transport for target in start.variants}
    reasons = {
        name: _why_not(rule, revisions, transports, plan.mode)
        for name, rule in RULES.items()
        if rule.role == plan.role and name not in counts.exercised and rule.condemns
    }
    if extensions := unchecked_extensions(target.profile for target in start.variants):
        reasons |= {f"extension {name}": "it is declared, and no rule checks it" for name in extensions}
        notes.append(f"extensions that it declares, and that are not checked: {', '.join(extensions)}")
    if plan.mode != DEFAULT_MODE and not start.variants:
        reasons = {f"mode {plan.mode}": (start.origin and start.why_no_mode) or "a target lacks it"}
    tested_in = tuple((transport, plan.mode) for transport in sorted(transports) if revisions)
    summary = TargetReport(
        start.name, None, revisions, counts, tuple(notes), reasons, left_alone, start.origin
    )
    catalogs = (known.catalog for target in start.variants for known in target.profile.by_revision.values())
    called = () if plan.mode == AUTH_MODE else catalogs
    handlers = tuple(dict.fromkeys(where for catalog in called for where in catalog.handler_at))
    sdk = next((one.sdk for one in everyone if one.variant.target == start.name), None)
    family = next(map(lineage, start.variants), "")
    return replace(summary, tested_in=tested_in, handlers=handlers, sdk=sdk, family=family)


def _why_not(rule: Rule, revisions: Sequence[str], transports: set[Transport], mode: str) -> str:
    if rule.mode not in (None, mode):
        return f"holds only in the mode {rule.mode}"
    if rule.transport and rule.transport not in transports:
        return f"holds only over {rule.transport}"
    return f"needs {rule.needs}" if any(map(rule.on, revisions)) else f"holds only on {', '.join(rule.terms)}"
