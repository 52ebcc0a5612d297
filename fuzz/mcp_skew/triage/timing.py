"""Move a race between virtual time and the wire.

A schedule brings a race about exactly, but only in process. So the case is tried on real processes with each of a few
timings that a client could give it. The other way round, a race that shows on the wire now and then gets a schedule.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from random import Random
from time import monotonic

from hypothesis_mcp.case import Case, HangUp, Pause, Send, Step
from hypothesis_mcp.generate import schedules
from hypothesis_mcp.generate.mutation import renumbered
from mcp_skew.model.finding import Rate
from mcp_skew.model.identity import Cause
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.scheduled import ScheduledRunner
from mcp_skew.runner.timeouts import REPRODUCE_FRACTION
from mcp_skew.triage.shrink import shrink

PLAIN_SCHEDULE = bytes(1)
"""It changes nothing, and says that the case is to be played in process."""

_TRIES = 6
_GAPS_MS = (1, 2, 5)
_REPEATS = 4
_IDS_APART = 20
_SCHEDULES, _SEARCH_SECONDS = 400, 15.0
_EXACT_PLAYS = 5
# No further timing or simpler schedule is tried after this long, as a slow handler makes each play slow.
_IMPROVING_SECONDS = 45.0


async def rate_on_the_wire(runner: CaseRunner, case: Case, cause: Cause) -> Rate:
    async def shows(_: int) -> bool:
        return (await runner.play_alone(case, timeout_fraction=REPRODUCE_FRACTION)).showing(cause) is not None

    return Rate(sum(await runner.each(shows, range(_TRIES))), _TRIES)


async def best_timing(runner: CaseRunner, case: Case, cause: Cause) -> tuple[Case, Rate]:
    """The timing under which a real process shows the cause most often, or the plainest of those that always do."""
    best, deadline = (replace(case, schedule=b""), Rate()), monotonic() + _IMPROVING_SECONDS
    for timed in dict.fromkeys(timings(best[0])):
        if (rate := await rate_on_the_wire(runner, timed, cause)).shown > best[1].shown:
            best = timed, rate
        if rate.shown == rate.tries or monotonic() > deadline:
            break
    return best


def timings(case: Case) -> Iterator[Case]:
    """The same messages as they are, in one write, and a moment apart; and then each of those several times over."""
    yield from _spacings(case)
    if case.handshake and case.role == "server" and HangUp() not in case.steps:
        again = (renumbered(step, turn * _IDS_APART) for turn in range(_REPEATS) for step in case.steps)
        yield from _spacings(replace(case, steps=tuple(again)))


def _spacings(case: Case) -> Iterator[Case]:
    yield case
    plain = [one for one in case.steps if isinstance(one, Send) and one == Send(one.data, one.wait)]
    if (case.transport, case.role) == ("stdio", "server") and len(plain) == len(case.steps):
        yield replace(case, steps=tuple(_joined(plain)))
    for ms in _GAPS_MS:
        steps = ((step, *[Pause(ms)] * (isinstance(step, Send) and not step.wait)) for step in case.steps)
        yield replace(case, steps=tuple(step for some in steps for step in some))


def _joined(steps: list[Send]) -> Iterator[Step]:
    lines: list[bytes] = []
    for number, step in enumerate(steps, 1):
        lines.append(step.data)
        if step.wait or number == len(steps):
            yield Send(b"\n".join(lines), step.wait)
            lines = []


async def shrunk_in_process(runner: ScheduledRunner, case: Case, cause: Cause) -> Case | None:
    """The smallest case and schedule that show the cause on every play. None if this one does not."""

    async def fails(one: Case) -> bool:
        return (await runner.play(one)).showing(cause) is not None

    case = replace(case, schedule=case.schedule or PLAIN_SCHEDULE)
    return await _exact(runner, await shrink(case, fails), cause) if await fails(case) else None


async def with_schedule(runner: ScheduledRunner, case: Case, cause: Cause) -> Case | None:
    """The case with a schedule under which it shows the cause on every play, if one can be found."""
    random, deadline = Random(0), monotonic() + _SEARCH_SECONDS
    drawn = (schedules.mutated(b"", random) for _ in range(_SCHEDULES))
    for schedule in (case.schedule or PLAIN_SCHEDULE, *drawn):
        scheduled = replace(case, schedule=schedule)
        if (await runner.play(scheduled)).showing(cause) and (
            exact := await _exact(runner, scheduled, cause)
        ):
            return exact
        if monotonic() > deadline:
            break
    return None


async def _exact(runner: ScheduledRunner, case: Case, cause: Cause) -> Case | None:
    """With its schedule made as plain as can be. None unless it then shows the cause several times running."""
    tried, deadline = {case.schedule}, monotonic() + _IMPROVING_SECONDS
    while case.schedule != PLAIN_SCHEDULE:
        untried = (one for one in schedules.simpler(case.schedule) if one not in tried)
        for schedule in takewhile(lambda _: monotonic() < deadline, untried):
            tried.add(schedule)
            if (await runner.play(replace(case, schedule=schedule))).showing(cause):
                case = replace(case, schedule=schedule)
                break
        else:
            break
    for _ in range(_EXACT_PLAYS):
        if not (await runner.play(case)).showing(cause):
            return None
    return case
