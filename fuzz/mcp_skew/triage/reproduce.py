"""Bring a suspected failure about again, blame it on the right input, and shrink that."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from time import monotonic
from typing import Final

from hypothesis_mcp.case import Case, Pause
from mcp_skew.model.finding import Failure
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.variant import Role
from mcp_skew.oracle.rules import RULES
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.timeouts import REPRODUCE_FRACTION
from mcp_skew.triage.history import with_history
from mcp_skew.triage.shrink import overlaps, shrink, variety
from mcp_skew.triage.suspects import Example, Suspect

ATTEMPTS: Final = 3
"""A silence gets this many chances to show again, as each may take the whole timeout."""
# Any other failure gets this many, if there is time. The rarest race that counts seldom misses them all.
_MOST_ATTEMPTS = 20
_ATTEMPT_SECONDS = 30.0
# Where starts are slow, shrinking one case may cause this many, unless it is the case that ends the process.
_SHRINKING_STARTS = 2

Places = Collection[str]


def attempts_for(failure: Failure) -> Iterator[int]:
    deadline = monotonic() + _ATTEMPT_SECONDS
    for number in range(ATTEMPTS if failure.is_absence else _MOST_ATTEMPTS):
        if number < ATTEMPTS or monotonic() < deadline:
            yield number


async def reproduce(runner: CaseRunner, suspect: Suspect) -> list[Example]:
    """What a suspect turns out to be: one cause, several with fewer traits, flaky, or nothing."""
    found: dict[Cause, Example] = {}
    for example in suspect.examples:
        if suspect.cause not in found and (shrunk := await reproduce_one(runner, example)):
            found.setdefault(shrunk.failure.cause, shrunk)
            if needs_many_messages(shrunk):
                break
    # A failure that was seen only under a shortened timeout may have been slowness, so it is not called flaky.
    sure = [example for example in suspect.examples if not example.wait_cut_short]
    if found or not sure:
        return list(found.values())
    # What a target does on its way down may vary, and its crash is a finding already.
    played = None if suspect.cause.verdict is Verdict.CRASH else await runner.play_alone(sure[0].case)
    return [] if played and played.crash and played.trace.sent_by(Role.CLIENT) else sure[:1]


def needs_many_messages(example: Example) -> bool:
    """True for a death after many messages. Any input can be the last, so other examples would only repeat it."""
    return (
        example.failure.cause.verdict is Verdict.CRASH
        and example.failure.method is None
        and len(example.case.sends) > 2
    )


async def reproduce_one(runner: CaseRunner, example: Example, ignored: Places = ()) -> Example | None:
    """The example shrunk, or None if it does not show again. Its history may show the cause at `ignored` places."""
    if (again := await _again(runner, example, ignored)) is None:
        return None
    return replace(await _shrunk(runner, again, ignored), took_retries=again.took_retries)


def _shown(played: CaseResult, cause: Cause, ignored: Places, *, any_crash: bool) -> Failure | None:
    failures = (one for one in played.judgement.failures if one.place not in ignored)
    if any_crash:
        return next((one for one in failures if one.cause.verdict is Verdict.CRASH), None)
    return next((one for one in failures if one.cause.is_shrunk_from(cause)), None)


def _shown_in_general(played: CaseResult, failure: Failure) -> Failure | None:
    """A breach of the failure's `general_rule` by the same method, which shows that the wrong part was blamed."""
    own = failure.cause
    wanted = (RULES[own.rule].general_rule, failure.method)
    found = (one for one in played.judgement.failures if (one.cause.rule, one.method) == wanted)
    return next((one for one in found if one.cause.rule != own.rule or one.cause.key == own.key), None)


async def adopt(runner: CaseRunner, suspected: Cause, known: Sequence[Example]) -> list[Example]:
    """Another target's shrunk examples of the same suspect, if each of them fails here just as it does there."""
    adopted = []
    for example in known:
        cause = example.failure.cause
        if not (example.reproduced and cause.explains(suspected)):
            return []
        if not runner.target.speaks(example.case):
            return []
        played = await _replay(runner, example.case, cause)
        failure = played.showing(cause)
        if failure is None or failure.cause != cause or {*example.defects} != {*played.view.defects}:
            return []
        adopted.append(Example.reproducing(failure, played))
    return adopted


async def _replay(
    runner: CaseRunner, case: Case, cause: Cause, fraction: float = REPRODUCE_FRACTION
) -> CaseResult:
    """On a process of its own, unless that is dear. Confirming then does it, for many failures at once."""
    if runner.target.starts_slowly and cause.verdict is not Verdict.CRASH:
        return await runner.play(case, careful=True, timeout_fraction=fraction)
    return await runner.play_alone(case, timeout_fraction=fraction)


async def _again(runner: CaseRunner, example: Example, ignored: Places) -> Example | None:
    cause = example.failure.cause
    for number, case in enumerate(_attempts(example)):
        if case is example.case:
            played = await _replay(runner, case, cause)
        else:
            played = await runner.play_alone(case)
        # A death that was noticed late belongs to whichever earlier input brings it about.
        if failure := _shown(played, cause, ignored, any_crash=cause.verdict is Verdict.CRASH):
            return replace(
                Example.reproducing(failure, played), took_retries=number > 0 and case is example.case
            )
    return None


def _attempts(example: Example) -> Iterator[Case]:
    """The case alone, then after parts of the connection's history, then alone again."""
    case = example.case
    yield case
    if example.wait_cut_short:
        yield from [case] * (ATTEMPTS - 1) * any(isinstance(one, Pause) for one in case.steps)
        return
    yield from with_history(case, example.history)
    yield from (case for number in attempts_for(example.failure) if number)


async def _shrunk(runner: CaseRunner, found: Example, ignored: Places, *, alone: bool = False) -> Example:
    if not RULES[found.failure.cause.rule].shrinks:
        return found
    best, starts = found, 0

    async def fails(case: Case) -> bool:
        nonlocal best, starts
        cause = best.failure.cause
        if (
            runner.target.starts_slowly
            and cause.verdict is not Verdict.CRASH
            and not runner.has_room_for(case)
        ):
            starts += runner.target.is_stdio_server
            if starts > _SHRINKING_STARTS and not alone:
                return False
        played = await (runner.play_alone(case) if alone else runner.play(case, careful=True))
        # While steps are being dropped, put in order or made alike, any death will do: what causes it is not yet known.
        is_plainer = (overlaps(best.case) and not overlaps(case)) or variety(case) == 1 < variety(best.case)
        is_reshaped = len(case.steps) < len(best.case.steps) or (len(case.sends) > 2 and is_plainer)
        blaming = cause.verdict is Verdict.CRASH and is_reshaped
        failure = _shown(played, cause, ignored, any_crash=blaming) or _shown_in_general(played, best.failure)
        # A smaller input with a new defect in it would be a worse example, or another bug.
        if failure is None or not {*best.defects}.issuperset(played.view.defects):
            return False
        best = Example.reproducing(failure, played)
        return True

    await shrink(found.case, fails)
    if best is found or alone:
        return best
    # The earlier cases on a shared connection may have had a hand in it.
    cause, needed_history = best.failure.cause, len(found.case.steps) > len(best.case.steps)
    played = await (runner.play_alone(best.case) if needed_history else _replay(runner, best.case, cause, 0))
    if failure := _shown(played, cause, ignored, any_crash=False):
        return Example.reproducing(failure, played)
    return await _shrunk(runner, found, ignored, alone=True)
