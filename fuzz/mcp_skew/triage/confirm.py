"""Turn a suspect into a proof: reproduced alone, blamed on the right input, and shrunk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from time import monotonic

from hypothesis_mcp.case import Case, Pause
from mcp_skew.model.finding import Failure
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.runner.case_runner import REPRODUCE_FRACTION, CaseResult, CaseRunner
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
    failure: Failure
    case: Case
    reproduced: bool = True
    defects: frozenset[str] = frozenset()


def prove(runner: CaseRunner, suspect: Suspect, stopped: Callable[[], bool]) -> list[Proof]:
    """What a suspect turns out to be: one cause, several with fewer traits, flaky, or nothing."""
    proofs: dict[Cause, Proof] = {}
    for example in suspect.examples:
        if stopped() or suspect.cause in proofs:
            break
        if found := _reproduce(runner, example, stopped):
            proof = _reduce(runner, found, stopped)
            proofs.setdefault(proof.failure.cause, proof)
    # What was only seen in a hurry was never more than a guess.
    sure = [example for example in suspect.examples if not example.wait_cut_short]
    # What a target does on its way down may vary, and its crash is a finding already.
    if (
        not proofs
        and sure
        and suspect.cause.verdict is not Verdict.CRASH
        and _death(runner.fresh(sure[0].case))
    ):
        return []
    if not proofs and (sure or stopped()):
        example = (sure or suspect.examples)[0]
        return [Proof(example.failure, example.case, reproduced=False)]
    return list(proofs.values())


def adopt(runner: CaseRunner, suspected: Cause, known: Sequence[Proof]) -> list[Proof]:
    """Another target's proofs of the same suspect, if each of them holds here just as it does there."""
    proofs = []
    for proof in known:
        spoken = proof.case.revision in runner.subject.profile.by_revision
        if not (spoken and proof.reproduced and proof.failure.cause.explains(suspected)):
            return []
        played = runner.fresh(proof.case, timeout_fraction=REPRODUCE_FRACTION)
        failure = played.showing(proof.failure.cause)
        if failure is None or failure.cause != proof.failure.cause or proof.defects != {*played.defects}:
            return []
        proofs.append(replace(proof, failure=failure))
    return proofs


def _reproduce(runner: CaseRunner, example: Example, stopped: Callable[[], bool]) -> Proof | None:
    cause = example.failure.cause
    for case in _attempts(example):
        if stopped():
            break
        played = runner.fresh(case, timeout_fraction=REPRODUCE_FRACTION if case is example.case else 0)
        # A death that was noticed late belongs to whichever earlier input brings it about.
        if failure := _death(played) if cause.verdict is Verdict.CRASH else played.showing(cause):
            return Proof(failure, case, defects=frozenset(played.defects))
    return None


def _attempts(example: Example) -> Iterator[Case]:
    yield example.case
    if example.wait_cut_short:
        return
    for length in sorted({min(n, len(example.history)) for n in (1, 8, len(example.history))} - {0}):
        earlier = (
            step for case in example.history[-length:] for step in case.steps if not isinstance(step, Pause)
        )
        yield replace(example.case, steps=(*earlier, *example.case.steps))
    yield from [example.case] * (ATTEMPTS - 1)


def _death(played: CaseResult) -> Failure | None:
    return next((one for one in played.judgement.failures if one.cause.verdict is Verdict.CRASH), None)


def _reduce(runner: CaseRunner, found: Proof, stopped: Callable[[], bool], *, alone: bool = False) -> Proof:
    best = found

    def fails(case: Case) -> bool:
        nonlocal best
        played = runner.fresh(case) if alone else runner.shared(case, careful=True)
        cause = best.failure.cause
        # While steps are being dropped, any death will do: which input causes it is not yet known.
        blaming = cause.verdict is Verdict.CRASH and len(case.steps) < len(best.case.steps)
        failure = _death(played) if blaming else played.showing(cause)
        # A smaller input with a new fault in it would be a worse example, or another bug.
        if failure is None or not best.defects.issuperset(played.defects):
            return False
        best = Proof(failure, case, defects=frozenset(played.defects))
        return True

    runner.hang_up()
    shrink(found.case, bounded(fails, stopped))
    if best is found:
        return found
    # The shared connection may have had a hand in it, and its ids are not the case's own.
    failure = runner.fresh(best.case).showing(best.failure.cause)
    if failure:
        return replace(best, failure=failure)
    return found if alone else _reduce(runner, found, stopped, alone=True)


def bounded(fails: Callable[[Case], bool], stopped: Callable[[], bool]) -> Callable[[Case], bool]:
    plays, deadline = 0, monotonic() + MAX_SECONDS

    def test(case: Case) -> bool:
        nonlocal plays
        plays += 1
        if plays > MAX_PLAYS or monotonic() > deadline or stopped():
            raise Enough
        return fails(case)

    return test


def holds_cold(runner: CaseRunner, proof: Proof) -> bool:
    """Whether a process started the ordinary way fails too, given the full timeout."""
    plays = (runner.fresh(proof.case, cold=True, timeout_fraction=1) for _ in range(ATTEMPTS))
    return any(played.showing(proof.failure.cause) for played in plays)


def reduce_difference(
    runners: Sequence[CaseRunner], example: Example, stopped: Callable[[], bool]
) -> tuple[Case, Outcomes]:
    """The smallest case on which these targets still differ so, and what each did with it."""
    latest: Outcomes = {}

    def differ(case: Case) -> bool:
        outcomes = {runner.subject.name: one for runner in runners if (one := outcome_on(runner, case))}
        found = contrast([runner.subject for runner in runners], outcomes, case.revision)
        if any(one.failure.cause == example.failure.cause for one in found):
            latest.clear()
            latest.update(outcomes)
            return True
        return False

    return (shrink(example.case, bounded(differ, stopped)) if differ(example.case) else example.case), latest
