"""Play cases on an old and a new target in turn, round after round, to tell a difference from what varies."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from enum import Enum, auto
from typing import Final, NamedTuple, TypeVar

from hypothesis_mcp.case import Case
from mcp_skew.oracle.compare import Comparison, Outcome, Relation, compared, unsteady, varying_places
from mcp_skew.protocol.reuse import needs_own_process
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.timeouts import REPRODUCE_FRACTION

T = TypeVar("T")


class Round(Enum):
    """Each has new processes, so that what a process draws once is seen to vary too."""

    ALONE = auto()
    """Each case has a process of its own where that is cheap, so that no earlier case has a hand in it."""
    SHARED = auto()
    """Each case is played twice, on connections that it shares."""
    LAST = auto()
    """With the full timeout, and a new fork server, so that what an import draws once is seen to vary too."""


class Effort(NamedTuple):
    first_look: tuple[Round, ...]
    """After these, most of what is only noise has shown itself."""
    proof: tuple[Round, ...]
    """It begins with the first look."""


_STEADY: Final = (Round.SHARED, Round.SHARED, Round.ALONE, *[Round.SHARED] * 4, Round.LAST)
"""Fourteen plays of each target, on eight processes.

A coin that each process tosses once passes for a difference once in 32,000 times, and one for each call far less often.
"""
THOROUGH: Final = Effort(_STEADY[:2], (*_STEADY, *[Round.SHARED] * 16))
"""The further rounds are only for what the new target does some of the time. They bring the plays to 46.

That has to show in a third of them, and never on the old target. Something that both do now and then passes for it
at most once in a million times if each call decides anew, and once in 2,000 if each process does.
"""
BRIEF: Final = Effort((Round.SHARED,), (Round.SHARED, Round.LAST))
"""Three plays of each target, on two processes: for reference servers in a run, whose handlers draw nothing."""
# Half the share is enough to go on playing.
_UNSTEADY_SHARE: Final = 1 / 3


class Repeats:
    def __init__(self, old: CaseRunner, new: CaseRunner, relation: Relation) -> None:
        self._runners, self._relation = (old, new), relation
        self._plays: dict[Case, tuple[list[CaseResult], list[CaseResult]]] = defaultdict(lambda: ([], []))
        self._rounds: dict[Case, int] = defaultdict(int)
        self.comparisons: dict[Case, Comparison] = {}
        """Over all the plays so far. A case is left out if no play of one target could be compared."""

    def plainest_plays(self, case: Case) -> tuple[CaseResult, CaseResult]:
        """Those that had the fewest other cases before them."""
        old, new = ([one for one in side if one.outcome] for side in self._plays[case])
        return min(old, key=_position), min(new, key=_position)

    async def play(
        self, cases: Iterable[Case], rounds: Sequence[Round], is_of_interest: Callable[[Comparison], bool]
    ) -> list[Case]:
        """Bring each case up to these rounds, for as long as it is of interest. Returns those that still are."""
        left = list(dict.fromkeys(cases))
        for number, kind in enumerate(rounds):
            due = [case for case in left if self._rounds[case] == number]
            if number >= len(_STEADY):
                due = [
                    case for case in due if any(one.is_unsteady for one in self.comparisons[case].differences)
                ]
            for side, runner in enumerate(self._runners if due else ()):
                for case, played in await _play_round(runner, due, kind):
                    self._plays[case][side].append(played)
                await runner.release()
            for case in due:
                self._rounds[case] += 1
                olds, news = ([one.outcome for one in side if one.outcome] for side in self._plays[case])
                if olds and news:
                    self.comparisons[case] = self._compared(
                        olds, news, is_last=number + 1 == len(THOROUGH.proof)
                    )
            # One play each has yet to show what varies, but it can show that nothing differs.
            left = [
                case for case in left if case in self.comparisons and is_of_interest(self.comparisons[case])
            ]
        return left

    def _compared(self, olds: list[Outcome], news: list[Outcome], *, is_last: bool) -> Comparison:
        found = compared(olds, news, self._relation)
        if found.varying and self._relation is Relation.VERSIONS:
            steady = {one.at for one in found.differences}
            more = unsteady(olds, news, _UNSTEADY_SHARE if is_last else _UNSTEADY_SHARE / 2)
            found.differences += (one for one in more if one.at not in steady)
        # A URL is one process, so what it always gave is no change where the other target varies.
        started = [own for own, one in zip((olds, news), self._runners, strict=True) if not one.target.is_url]
        if len(started) == 1 and found.differences:
            noise = varying_places(own := started[0])
            found.varying |= compared(own, own).varying
            found.differences = [one for one in found.differences if one.at not in noise]
        return found

    async def once(self, case: Case) -> tuple[CaseResult, CaseResult] | None:
        """A quick play on each, which proves nothing and is not kept."""
        played = []
        for runner in self._runners:
            if (own := runner.target.adapted(case)) is None:
                return None
            played.append(await runner.play(own, careful=True))
        return played[0], played[1]

    async def each(self, work: Callable[[T], Awaitable[None]], jobs: Sequence[T]) -> None:
        """Do jobs that call `once`, as many at a time as cost no further slow start."""
        narrowest = min(self._runners, key=lambda runner: runner.concurrency)
        is_slow = any(runner.target.starts_slowly for runner in self._runners)
        for some in ([job] for job in jobs) if is_slow else [jobs]:
            await narrowest.each(work, some)
        for runner in self._runners:
            await runner.release()

    def is_cheap(self, case: Case) -> bool:
        """False if a play would cost a slow start."""
        slow = (one.target for one in self._runners if one.target.starts_slowly)
        return not any(one.is_stdio_server and needs_own_process(case) for one in slow)


def _position(played: CaseResult) -> int:
    return played.id_shift


async def _play_round(
    runner: CaseRunner, cases: Sequence[Case], kind: Round
) -> list[tuple[Case, CaseResult]]:
    target = runner.target
    adapted = {case: own for case in cases if (own := target.adapted(case))}
    if kind is Round.LAST:
        await runner.release()
        runner.close()
        together = await runner.play_together(adapted.values(), cold=False)
        return [(case, together[own]) for case, own in adapted.items()]
    results: list[tuple[Case, CaseResult]] = []
    lanes: dict[object, list[Case]] = defaultdict(list)
    for case in adapted:
        # Where starts are slow, the cases of a revision take turns on one process.
        shares = target.starts_slowly and not needs_own_process(case)
        lanes[(case.revision, case.capabilities) if shares else case].append(case)

    async def play_lane(lane: list[Case]) -> None:
        for case in lane:
            if kind is Round.ALONE and not target.starts_slowly:
                results.append(
                    (case, await runner.play_alone(adapted[case], timeout_fraction=REPRODUCE_FRACTION))
                )
                continue
            is_twice = kind is Round.SHARED and not (target.starts_slowly and needs_own_process(case))
            for _ in range(1 + is_twice):
                played = await runner.play(adapted[case], careful=True, timeout_fraction=REPRODUCE_FRACTION)
                results.append((case, played))

    await runner.each(play_lane, lanes.values())
    return results
