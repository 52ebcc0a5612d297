"""Turn a suspect into a proof: reproduced alone, blamed on the right input, and shrunk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from time import monotonic

from hypothesis_mcp.case import Case, Pause
from mcp_skew.model.finding import Cause, Sighting, Verdict
from mcp_skew.runner.case_runner import GLANCE, Bench, Trial
from mcp_skew.triage.contrast import Outcomes, contrast, outcome_on
from mcp_skew.triage.shrink import Enough, shrink
from mcp_skew.triage.suspects import Example, Suspect

# A failure that depends on timing gets this many chances to show again.
ATTEMPTS = 3
# The bounds on shrinking one case.
MAX_PLAYS = 400
MAX_SECONDS = 20.0


@dataclass(frozen=True)
class Proof:
    sighting: Sighting
    case: Case
    reproduced: bool = True
    faults: frozenset[str] = frozenset()


def prove(bench: Bench, suspect: Suspect, stopped: Callable[[], bool]) -> list[Proof]:
    """What a suspect turns out to be: one cause, several with fewer traits, flaky, or nothing."""
    proofs: dict[Cause, Proof] = {}
    for example in suspect.examples:
        if stopped() or suspect.cause in proofs:
            break
        if found := _reproduce(bench, example, stopped):
            proof = _reduce(bench, found, stopped)
            proofs.setdefault(proof.sighting.cause, proof)
    # What was only seen in a hurry was never more than a guess.
    sure = [example for example in suspect.examples if not example.hurried]
    # What a target does on its way down may vary, and its crash is a finding already.
    if (
        not proofs
        and sure
        and suspect.cause.verdict is not Verdict.CRASH
        and _death(bench.fresh(sure[0].case))
    ):
        return []
    if not proofs and (sure or stopped()):
        example = (sure or suspect.examples)[0]
        return [Proof(example.sighting, example.case, reproduced=False)]
    return list(proofs.values())


def adopt(bench: Bench, suspected: Cause, known: Sequence[Proof]) -> list[Proof]:
    """Another target's proofs of the same suspect, if each of them holds here just as it does there."""
    proofs = []
    for proof in known:
        spoken = proof.case.revision in bench.subject.profile.offers
        if not (spoken and proof.reproduced and proof.sighting.cause.explains(suspected)):
            return []
        trial = bench.fresh(proof.case, patience=GLANCE)
        sighting = trial.showing(proof.sighting.cause)
        if sighting is None or sighting.cause != proof.sighting.cause or proof.faults != {*trial.faults}:
            return []
        proofs.append(replace(proof, sighting=sighting))
    return proofs


def _reproduce(bench: Bench, example: Example, stopped: Callable[[], bool]) -> Proof | None:
    cause = example.sighting.cause
    for case in _attempts(example):
        if stopped():
            break
        trial = bench.fresh(case, patience=GLANCE if case is example.case else 0)
        # A death that was noticed late belongs to whichever earlier input brings it about.
        if sighting := _death(trial) if cause.verdict is Verdict.CRASH else trial.showing(cause):
            return Proof(sighting, case, faults=frozenset(trial.faults))
    return None


def _attempts(example: Example) -> Iterator[Case]:
    yield example.case
    if example.hurried:
        return
    for length in sorted({min(n, len(example.history)) for n in (1, 8, len(example.history))} - {0}):
        earlier = (
            step for case in example.history[-length:] for step in case.steps if not isinstance(step, Pause)
        )
        yield replace(example.case, steps=(*earlier, *example.case.steps))
    yield from [example.case] * (ATTEMPTS - 1)


def _death(trial: Trial) -> Sighting | None:
    return next((one for one in trial.judgement.sightings if one.cause.verdict is Verdict.CRASH), None)


def _reduce(bench: Bench, found: Proof, stopped: Callable[[], bool], *, alone: bool = False) -> Proof:
    best = found

    def fails(case: Case) -> bool:
        nonlocal best
        trial = bench.fresh(case) if alone else bench.shared(case, careful=True)
        cause = best.sighting.cause
        # While steps are being dropped, any death will do: which input causes it is not yet known.
        blaming = cause.verdict is Verdict.CRASH and len(case.steps) < len(best.case.steps)
        sighting = _death(trial) if blaming else trial.showing(cause)
        # A smaller input with a new fault in it would be a worse example, or another bug.
        if sighting is None or not best.faults.issuperset(trial.faults):
            return False
        best = Proof(sighting, case, faults=frozenset(trial.faults))
        return True

    bench.hang_up()
    shrink(found.case, bounded(fails, stopped))
    if best is found:
        return found
    # The shared connection may have had a hand in it, and its ids are not the case's own.
    sighting = bench.fresh(best.case).showing(best.sighting.cause)
    if sighting:
        return replace(best, sighting=sighting)
    return found if alone else _reduce(bench, found, stopped, alone=True)


def bounded(fails: Callable[[Case], bool], stopped: Callable[[], bool]) -> Callable[[Case], bool]:
    plays, deadline = 0, monotonic() + MAX_SECONDS

    def test(case: Case) -> bool:
        nonlocal plays
        plays += 1
        if plays > MAX_PLAYS or monotonic() > deadline or stopped():
            raise Enough
        return fails(case)

    return test


def holds_cold(bench: Bench, proof: Proof) -> bool:
    """Whether a process started the ordinary way fails too, given the full timeout."""
    trials = (bench.fresh(proof.case, cold=True, patience=1) for _ in range(ATTEMPTS))
    return any(trial.showing(proof.sighting.cause) for trial in trials)


def reduce_difference(
    benches: Sequence[Bench], example: Example, stopped: Callable[[], bool]
) -> tuple[Case, Outcomes]:
    """The smallest case on which these targets still differ so, and what each did with it."""
    latest: Outcomes = {}

    def differ(case: Case) -> bool:
        outcomes = {bench.subject.name: one for bench in benches if (one := outcome_on(bench, case))}
        found = contrast([bench.subject for bench in benches], outcomes, case.revision)
        if any(one.sighting.cause == example.sighting.cause for one in found):
            latest.clear()
            latest.update(outcomes)
            return True
        return False

    return (shrink(example.case, bounded(differ, stopped)) if differ(example.case) else example.case), latest
