"""Spread triage over the workers, and fold what it proves into one finding for each cause."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from hypothesis_mcp.case import Case
from mcp_skew.engines.workers import Stage, Workers, bench_for, stopped
from mcp_skew.finding import Cause, Finding, Line, Verdict
from mcp_skew.triage import confirm
from mcp_skew.triage.bench import Subject
from mcp_skew.triage.confirm import Proof
from mcp_skew.triage.contrast import Outcomes, contrast, is_across, outcome_on
from mcp_skew.triage.readable import exchange_of
from mcp_skew.triage.suspects import Example, Suspect, Suspects, order

Evidence = dict[tuple[Cause, bool], list[tuple[str, Suspect, Proof]]]
"""By cause and by whether it was reproduced: each target's name, suspect and proof."""

# The most targets that take part in shrinking one difference.
_REPRESENTATIVES = 4


def verify(suspects: Suspects, subjects: Sequence[Subject], workers: Workers, stage: Stage) -> list[Finding]:
    named = {subject.name: subject for subject in subjects}
    distinct = list(suspects.distinct())
    faults = _faults([(named[name], suspect) for name, suspect in distinct if name], named, workers, stage)
    changes, before = _changes([suspect for name, suspect in distinct if not name], named, workers, stage)
    findings = _cross_play([*faults, *changes], before, named, workers, stage)
    return sorted(findings, key=lambda one: (one.verdict.rank, one.rule, one.id))


def _prove(job: tuple[Subject, Suspect]) -> list[Proof]:
    return confirm.prove(bench_for(job[0]), job[1], stopped)


def _cold(job: tuple[Subject, Proof]) -> bool:
    return confirm.holds_cold(bench_for(job[0]), job[1])


def _faults(
    jobs: list[tuple[Subject, Suspect]], named: dict[str, Subject], workers: Workers, stage: Stage
) -> list[Finding]:
    tick = stage("Shrinking", len(jobs))
    proved = {(job[0].name, job[1].cause): proofs for job, proofs in workers.each(_prove, jobs, tick)}
    evidence: Evidence = {}
    for subject, suspect in jobs:
        unproved = [Proof(suspect.examples[0].sighting, suspect.examples[0].case, reproduced=False)]
        for proof in proved.get((subject.name, suspect.cause), unproved):
            evidence.setdefault((proof.sighting.cause, proof.reproduced), []).append(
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
        own = [piece for piece in pieces if piece[2].sighting.cause == cause]
        name, _, proof = min(own, key=lambda piece: (len(piece[2].faults), order(piece[2].case), piece[0]))
        finding = _fold(proof, [(name, suspect) for name, suspect, _ in pieces], named)
        standing = "unconfirmed" if reproduced or workers.stopped else "flaky"
        findings[cause, reproduced] = replace(finding, standing=standing)  # type: ignore[arg-type]
        if reproduced:
            leads.append((named[name], proof))
    for (_, proof), held in workers.each(_cold, leads, stage("Confirming", len(leads))):
        key = (proof.sighting.cause, True)
        findings[key] = replace(findings[key], standing="confirmed" if held else "flaky")
        if not held and all(
            example.hurried for _, suspect, _ in evidence[key] for example in suspect.examples
        ):
            del findings[key]  # Not silent after all, only slow.
    return list(findings.values())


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


def _fold(proof: Proof, suspects: list[tuple[str, Suspect]], names: Iterable[str]) -> Finding:
    showing = {name for name, _ in suspects}
    methods = {method for _, suspect in suspects for method in suspect.methods}
    return Finding(
        proof.sighting,
        proof.case,
        targets=tuple(name for name in names if name in showing),
        methods=tuple(sorted(methods | {proof.sighting.method or ""} - {""})),
        revisions=tuple(sorted({revision for _, suspect in suspects for revision in suspect.revisions})),
        count=max(sum(suspect.count for name, suspect in suspects if name == one) for one in showing),
    )


def _reduce(job: tuple[tuple[Subject, ...], Example]) -> tuple[Case, Outcomes]:
    subjects, example = job
    return confirm.reduce_difference([bench_for(subject) for subject in subjects], example, stopped)


def _changes(
    suspects: list[Suspect], named: dict[str, Subject], workers: Workers, stage: Stage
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
        job[1].sighting.cause: result
        for job, result in workers.each(_reduce, jobs, stage("Comparing", len(jobs)))
    }
    findings, before = [], {}
    for suspect in suspects:
        example = suspect.examples[0]
        case, outcomes = reduced.get(suspect.cause, (example.case, {}))
        if outcomes or workers.stopped:
            compared = [(name, suspect) for group in example.groups for name in group.targets]
            finding = _fold(Proof(example.sighting, case), compared, named)
            findings.append(replace(finding, standing="unconfirmed", groups=example.groups))
            before[finding.id] = outcomes
    return findings, before


@dataclass
class _Witness:
    """What one target did with each finding's case, by id."""

    exchanges: dict[str, tuple[Line, ...]] = field(default_factory=dict)
    outcomes: Outcomes = field(default_factory=dict)


def _witness(job: tuple[Subject, list[Finding]]) -> _Witness:
    subject, findings = job
    bench, witness = bench_for(subject), _Witness()
    bench.hang_up()
    for finding in sorted(findings, key=lambda one: (one.case.revision, not one.case.handshake)):
        cause, case = finding.sighting.cause, bench.adapted(finding.case)
        concerned = cause.transport == subject.transport or is_across(cause.key)
        if stopped() or case is None or not concerned or case.revision not in subject.profile.offers:
            continue
        if finding.verdict is Verdict.CHANGE and (outcome := outcome_on(bench, case, patience=1, cold=True)):
            witness.outcomes[finding.id] = outcome
        # A shared connection changes the ids, so what is shown comes from a fresh one where that is cheap.
        trial = bench.fresh(case) if bench.forks else bench.shared(case, careful=True)
        witness.exchanges[finding.id] = exchange_of(trial.transcript)
    bench.hang_up()
    return witness


def _cross_play(
    findings: list[Finding],
    before: dict[str, Outcomes],
    named: dict[str, Subject],
    workers: Workers,
    stage: Stage,
) -> Iterable[Finding]:
    """Play each case on every target: to show them side by side, and to confirm differences cold."""
    jobs = [(subject, findings) for subject in named.values()]
    done = {
        job[0].name: witness
        for job, witness in workers.each(_witness, jobs, stage("Cross-checking", len(jobs)))
    }
    witnesses = {name: done[name] for name in named if name in done}
    for finding in findings:
        exchanges = {
            name: w.exchanges[finding.id] for name, w in witnesses.items() if finding.id in w.exchanges
        }
        finding = replace(finding, exchanges=exchanges)
        if finding.verdict is not Verdict.CHANGE or workers.stopped:
            yield finding
            continue
        outcomes = {name: w.outcomes[finding.id] for name, w in witnesses.items() if finding.id in w.outcomes}
        # A target that differs from itself, as with a clock or a random value, shows no change.
        if any(outcomes.get(name) != outcome for name, outcome in before[finding.id].items()):
            continue
        for one in contrast(list(named.values()), outcomes, finding.case.revision):
            if one.sighting.cause == finding.sighting.cause:
                compared = tuple(name for name in named if any(name in group.targets for group in one.groups))
                yield replace(
                    finding, sighting=one.sighting, groups=one.groups, targets=compared, standing="confirmed"
                )
                break
