"""Spread triage over the workers, and fold what it proves into one finding for each cause."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hypothesis_mcp.case import Case
from hypothesis_mcp.jsontext import get
from mcp_skew.execution.workers import Stage, Workers, runner_for, stopped
from mcp_skew.model.finding import Finding, Line
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.runner.case_runner import CaseResult, CaseRunner, ProbedTarget
from mcp_skew.search.batches import SearchResult
from mcp_skew.triage import confirm
from mcp_skew.triage.check import inapplicable, observe
from mcp_skew.triage.confirm import Proof
from mcp_skew.triage.contrast import Outcomes, contrast, outcome_on
from mcp_skew.triage.suspects import Example, Suspect, order

Evidence = dict[tuple[Cause, bool], list[tuple[str, Suspect, Proof]]]
"""By cause and by whether it was reproduced: each target's name, suspect and proof."""

# The most targets that take part in shrinking one difference.
_REPRESENTATIVES = 4


def verify(
    searched: SearchResult, subjects: Sequence[ProbedTarget], workers: Workers, stage: Stage
) -> list[Finding]:
    named = {subject.name: subject for subject in subjects}
    distinct = list(searched.suspects.distinct())
    faults, leads = _faults(
        [(named[name], suspect) for name, suspect in distinct if name], named, searched, workers, stage
    )
    changes, before = _changes([suspect for name, suspect in distinct if not name], named, workers, stage)
    # Confirming a silence is all waiting, so it shares a stage with work that is all computing.
    jobs: list[_Lead | _Call] = [*(_Call(s, [*faults, *changes]) for s in subjects), *leads]
    witnesses, standing = {}, {}
    for job, result in workers.each(_confirm, jobs, stage("Confirming", len(jobs))):
        if isinstance(job, _Lead):
            standing[job.proof.failure.cause] = (
                "confirmed" if result else None if job.wait_cut_short else "flaky"
            )
        elif isinstance(result, _Witness):
            witnesses[job.subject.name] = result
    judged = [_standing(finding, standing) for finding in faults]
    in_order = {name: witnesses[name] for name in named if name in witnesses}
    findings = _cross_check([*filter(None, judged), *changes], before, named, in_order, workers.stopped)
    return sorted(findings, key=lambda one: (one.verdict.rank, one.rule, one.id))


def _prove(job: tuple[ProbedTarget, Suspect, Sequence[Proof]]) -> list[Proof]:
    subject, suspect, known = job
    runner = runner_for(subject)
    return confirm.adopt(runner, suspect.cause, known) or confirm.prove(runner, suspect, stopped)


def _proofs(
    jobs: list[tuple[ProbedTarget, Suspect]], workers: Workers, stage: Stage
) -> dict[tuple[str, Cause], list[Proof]]:
    """Each cause is shrunk on one target first, as the result will do for most others that show it."""
    tick = stage("Shrinking", len(jobs))
    leaders: dict[Cause, tuple[ProbedTarget, Suspect]] = {}
    for job in sorted(jobs, key=lambda job: job[1].examples[0].order):
        leaders.setdefault(job[1].cause, job)
    first = [(*job, ()) for job in jobs if leaders[job[1].cause] is job]
    proved = {(job[0].name, job[1].cause): proofs for job, proofs in workers.each(_prove, first, tick)}
    rest = [
        (subject, suspect, proved.get((leaders[suspect.cause][0].name, suspect.cause), []))
        for subject, suspect in jobs
        if leaders[suspect.cause][0] is not subject
    ]
    later = workers.each(_prove, rest, lambda finished: tick(len(first) + finished))
    return proved | {(job[0].name, job[1].cause): proofs for job, proofs in later}


@dataclass(frozen=True)
class _Lead:
    """The best proof of a cause, to be confirmed on a cold start."""

    subject: ProbedTarget
    proof: Proof
    wait_cut_short: bool
    """It is a silence that has not had the full timeout yet: if it is not confirmed, it was only slowness."""


@dataclass(frozen=True)
class _Call:
    """A target that is to play every finding's case."""

    subject: ProbedTarget
    findings: list[Finding]


def _confirm(job: _Lead | _Call) -> "bool | _Witness":
    runner = runner_for(job.subject)
    return confirm.holds_cold(runner, job.proof) if isinstance(job, _Lead) else _witness(runner, job.findings)


def _standing(finding: Finding, standing: dict[Cause, Any]) -> Finding | None:
    if finding.standing == "flaky" or finding.failure.cause not in standing:
        return finding
    return standing[finding.failure.cause] and replace(finding, standing=standing[finding.failure.cause])


def _faults(
    jobs: list[tuple[ProbedTarget, Suspect]],
    named: dict[str, ProbedTarget],
    searched: SearchResult,
    workers: Workers,
    stage: Stage,
) -> tuple[list[Finding], list[_Lead]]:
    proved = _proofs(jobs, workers, stage)
    evidence: Evidence = {}
    for subject, suspect in jobs:
        unproved = [Proof(suspect.examples[0].failure, suspect.examples[0].case, reproduced=False)]
        for proof in proved.get((subject.name, suspect.cause), unproved):
            evidence.setdefault((proof.failure.cause, proof.reproduced), []).append(
                (subject.name, suspect, proof)
            )
    _fold_needless_traits(evidence)
    findings, leads = {}, []
    for (cause, reproduced), pieces in evidence.items():
        if not reproduced and (cause, True) in evidence:
            # Flaky only on the targets where it was not also reproduced.
            sure = {name for name, _, _ in evidence[cause, True]}
            if not (pieces := [piece for piece in pieces if piece[0] not in sure]):
                continue
        own = [piece for piece in pieces if piece[2].failure.cause == cause]
        # The case that fails on the most targets speaks best for all of them.
        shares = Counter(piece[2].case for piece in own)
        name, _, proof = min(
            own,
            key=lambda piece: (len(piece[2].defects), -shares[piece[2].case], order(piece[2].case), piece[0]),
        )
        finding = _fold(proof, [(name, suspect) for name, suspect, _ in pieces], named)
        standing = "unconfirmed" if reproduced or workers.stopped else "flaky"
        earliest_last = sorted(pieces, key=lambda piece: piece[1].first, reverse=True)
        found_after = {
            name: searched.counts_by_name[name].position(suspect.first)
            for name, suspect, _ in earliest_last
            if name in searched.counts_by_name
        }
        findings[cause, reproduced] = replace(finding, standing=standing, found_after=found_after)  # type: ignore[arg-type]
        if reproduced:
            wait_cut_short = all(
                example.wait_cut_short for _, suspect, _ in pieces for example in suspect.examples
            )
            leads.append(_Lead(named[name], proof, wait_cut_short and proof.failure.is_absence))
    return list(findings.values()), leads


def _fold_needless_traits(evidence: Evidence) -> None:
    """Where one trait is enough to make a target fail, the same failure with more of them is no news."""
    proven = sorted(
        (cause for cause, sure in evidence if sure and cause.traits), key=lambda c: (len(c.traits), c.id)
    )
    for cause in reversed(proven):
        for piece in list(evidence[cause, True]):
            for simpler in proven[: proven.index(cause)]:
                if simpler.explains(cause) and any(other[0] == piece[0] for other in evidence[simpler, True]):
                    evidence[cause, True].remove(piece)
                    evidence[simpler, True].append(piece)
                    break
        if not evidence[cause, True]:
            del evidence[cause, True]


def _fold(proof: Proof, suspects: list[tuple[str, Suspect]], named: dict[str, ProbedTarget]) -> Finding:
    showing = {name for name, _ in suspects}
    methods = {method for _, suspect in suspects for method in suspect.methods}
    called = {
        str(get(step.message, "params", "name"))
        for step in proof.case.sends
        if get(step.message, "method") == "tools/call"
    }
    listed = {
        tool
        for name in showing
        for revision_profile in named[name].profile.by_revision.values()
        for tool in revision_profile.catalog.tool_named
    }
    return Finding(
        proof.failure,
        proof.case,
        targets=tuple(name for name in named if name in showing),
        tools=tuple(sorted(called & listed)),
        methods=tuple(sorted(methods | {proof.failure.method or ""} - {""})),
        revisions=tuple(sorted({revision for _, suspect in suspects for revision in suspect.revisions})),
        count=max(sum(suspect.count for name, suspect in suspects if name == one) for one in showing),
    )


def _reduce(job: tuple[tuple[ProbedTarget, ...], Example]) -> tuple[Case, Outcomes]:
    subjects, example = job
    return confirm.reduce_difference([runner_for(subject) for subject in subjects], example, stopped)


def _changes(
    suspects: list[Suspect], named: dict[str, ProbedTarget], workers: Workers, stage: Stage
) -> tuple[list[Finding], dict[str, Outcomes]]:
    """Differences that showed again, shrunk, and the outcomes that they showed with, by id."""
    jobs = [
        (
            tuple(named[group.targets[-1]] for group in suspect.examples[0].groups[:_REPRESENTATIVES]),
            suspect.examples[0],
        )
        for suspect in suspects
    ]
    reduced = {
        job[1].failure.cause: result
        for job, result in workers.each(_reduce, jobs, stage("Comparing", len(jobs)))
    }
    findings, before = [], {}
    for suspect in suspects:
        example = suspect.examples[0]
        case, outcomes = reduced.get(suspect.cause, (example.case, {}))
        if outcomes or workers.stopped:
            compared = [(name, suspect) for group in example.groups for name in group.targets]
            finding = _fold(Proof(example.failure, case), compared, named)
            findings.append(replace(finding, standing="unconfirmed", groups=example.groups))
            before[finding.id] = outcomes
    return findings, before


@dataclass
class _Witness:
    """What one target did with each finding's case, by id."""

    exchanges: dict[str, tuple[Line, ...]] = field(default_factory=dict)
    outcomes: Outcomes = field(default_factory=dict)
    states: dict[str, str] = field(default_factory=dict)
    unjudged: set[str] = field(default_factory=set)
    also: set[str] = field(default_factory=set)
    """The faults that it shows too, though the search missed them here."""


def _witness(runner: CaseRunner, findings: list[Finding]) -> _Witness:
    subject, witness = runner.subject, _Witness()
    runner.hang_up()
    for finding in sorted(findings, key=lambda one: (one.case.revision, not one.case.handshake)):
        cause, case = finding.failure.cause, runner.adapted(finding.case)
        concerned = cause.transport == subject.transport or cause.across_transports
        if stopped() or case is None or not concerned or case.revision not in subject.profile.by_revision:
            continue
        if finding.verdict is Verdict.CHANGE and (
            outcome := outcome_on(runner, case, timeout_fraction=1, cold=True)
        ):
            witness.outcomes[finding.id] = outcome
        # A shared connection changes the ids, so what is shown comes from a fresh one where that is cheap.
        played = runner.fresh(case) if runner.forks else runner.shared(case, careful=True)
        record = SavedCase.of(finding)
        seen = observe(played, record)
        witness.exchanges[finding.id] = seen.exchange
        # One quick play is enough to record only what has been proved otherwise.
        showing = subject.name in finding.targets and finding.verdict.condemns
        if not showing and _shows_too(runner, finding, played):
            witness.also.add(finding.id)
            showing = True
        if inapplicable(runner, record) or seen.state == "blocked":
            witness.unjudged.add(finding.id)
        elif (seen.state == "fails") == showing:
            witness.states[finding.id] = seen.state
    runner.hang_up()
    return witness


def _shows_too(runner: CaseRunner, finding: Finding, glimpse: CaseResult) -> bool:
    """The search can miss a fault on one target, which would read as a fix. It must then show with the full timeout."""
    cause = finding.failure.cause
    if not cause.verdict.condemns or finding.standing == "flaky" or not glimpse.showing(cause):
        return False
    again = runner.fresh(runner.adapted(finding.case) or finding.case, timeout_fraction=1).showing(cause)
    return again is not None and again.cause == cause


def _cross_check(
    findings: list[Finding],
    before: dict[str, Outcomes],
    named: dict[str, ProbedTarget],
    witnesses: dict[str, _Witness],
    interrupted: bool,
) -> Iterable[Finding]:
    """Set each target's exchange beside the others, and keep the differences that a cold start showed too."""
    for finding in findings:
        exchanges = {
            name: w.exchanges[finding.id] for name, w in witnesses.items() if finding.id in w.exchanges
        }
        states = {
            named[name].prepared.recorded_name: w.states.get(finding.id)
            for name, w in witnesses.items()
            if finding.id in w.states
        }
        fails_on, passes_on = (
            tuple(name for name in states if states[name] == what) for what in ("fails", "passes")
        )
        unjudged = tuple(
            named[name].prepared.name for name, w in witnesses.items() if finding.id in w.unjudged
        )
        finding = replace(
            finding, exchanges=exchanges, fails_on=fails_on, passes_on=passes_on, unjudged_on=unjudged
        )
        also = {name for name, w in witnesses.items() if finding.id in w.also}
        finding = replace(finding, targets=tuple(name for name in named if name in {*finding.targets, *also}))
        if finding.verdict is not Verdict.CHANGE or interrupted:
            yield finding
            continue
        outcomes = {name: w.outcomes[finding.id] for name, w in witnesses.items() if finding.id in w.outcomes}
        # A target that differs from itself, as with a clock or a random value, shows no change.
        if any(outcomes.get(name) != outcome for name, outcome in before[finding.id].items()):
            continue
        for one in contrast(list(named.values()), outcomes, finding.case.revision):
            if one.failure.cause == finding.failure.cause:
                compared = tuple(name for name in named if any(name in group.targets for group in one.groups))
                yield replace(
                    finding, failure=one.failure, groups=one.groups, targets=compared, standing="confirmed"
                )
                break
