"""Share a job's time among its lanes, and keep their processes going. A turn's clock starts once its process fuzzes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from time import monotonic

from mcp_skew.search.fuzzing.processes import Fuzzer
from mcp_skew.search.fuzzing.tracks import Track
from mcp_skew.targets.errors import AccessLost, TargetError
from mcp_skew.targets.process import readable

_FALSE_STARTS = 3
# With more lanes than processes, each has at most this long before the next has its turn.
_LONGEST_TURN = 600.0
# For loading and instrumenting a target that the cache has not seen.
_LONGEST_START = 900.0
_TICK = 0.1


@dataclass(eq=False)
class Turn:
    track: Track
    left: float
    """Seconds."""
    fuzzer: Fuzzer | None = None
    has_begun: bool = False
    """Once it has, replacing a process that dies counts against it."""


def planned(tracks: Sequence[Track], seconds: float, count: int) -> list[Turn]:
    """For `count` processes at a time, over about `seconds`."""
    alone = {track.target.variant.target for track in tracks if track.target.takes_one_worker}
    shareable = [track for track in tracks if not track.target.takes_one_worker]
    spare = max(0, count - len(tracks)) if shareable else 0
    lanes = [*tracks, *(shareable[number % len(shareable)] for number in range(spare))]
    share = seconds * min(count, len(alone) + len(shareable) + spare) / len(lanes)
    # A version can lend another its inputs only if that has a turn still to come.
    least = 1 + any(track.order.peers for track in tracks)
    rounds = max(least, math.ceil(share / _LONGEST_TURN)) if share < seconds else 1
    return [Turn(track, share / rounds) for _ in range(rounds) for track in lanes]


def supervise(
    turns: list[Turn],
    count: int,
    seeds: Iterator[int],
    stopped: Callable[[], bool],
    tick: Callable[[float], None],
) -> None:
    """Keep `count` processes fuzzing. `tick` is often given the share of the time that has been used.

    Raises TargetError if a lane's processes keep dying before they have run anything, or its server turns them away.
    """
    whole, waiting, running = sum(turn.left for turn in turns), list(turns), list[Turn]()
    try:
        while (waiting or running) and not stopped():
            while len(running) < count and (turn := _next(waiting, running)):
                waiting.remove(turn)
                running.append(turn)
            for turn in running:
                turn.fuzzer = turn.fuzzer or Fuzzer(turn.track, next(seeds))
            began = monotonic()
            _listen([turn.fuzzer for turn in running if turn.fuzzer], began + _TICK)
            elapsed = monotonic() - began
            for turn in running:
                _look_after(turn, elapsed)
            running = [turn for turn in running if turn.left > 0 or turn.fuzzer]
            tick(1 - sum(max(turn.left, 0) for turn in turns) / whole)
    finally:
        for fuzzer in filter(None, (turn.fuzzer for turn in running)):
            fuzzer.end()


def _next(waiting: Sequence[Turn], running: Sequence[Turn]) -> Turn | None:
    busy = {turn.track.target.variant.target for turn in running if turn.track.target.takes_one_worker}
    return next((turn for turn in waiting if turn.track.target.variant.target not in busy), None)


def _listen(fuzzers: Sequence[Fuzzer], until: float) -> None:
    while (left := until - monotonic()) > 0 and all(fuzzer.pipes for fuzzer in fuzzers):
        owners = {pipe: fuzzer for fuzzer in fuzzers for pipe in fuzzer.pipes}
        for pipe in readable(list(owners), left):
            owners[pipe].drain(pipe)


def _look_after(turn: Turn, elapsed: float) -> None:
    fuzzer, track = turn.fuzzer, turn.track
    assert fuzzer is not None
    turn.left -= elapsed * turn.has_begun
    fuzzer.count()
    turn.has_begun |= fuzzer.is_fuzzing
    is_late = not fuzzer.is_fuzzing and monotonic() - fuzzer.began > _LONGEST_START
    has_failed = not fuzzer.pipes or is_late or fuzzer.has_hung
    if (turn.left > 0 or fuzzer.is_stalled) and not has_failed:
        return
    turn.fuzzer = None
    fuzzer.end()
    if fuzzer.has_lost_access:
        raise AccessLost(f"{track.target.name} could not be tested further: {fuzzer.last_words}")
    if has_failed and track.host and not turn.has_begun and not track.executions:
        track.leave_process(f"it did not run in process: {fuzzer.last_words or 'it took too long to load'}")
        return
    track.false_starts = track.false_starts + 1 if has_failed and not fuzzer.has_run_anything else 0
    if track.false_starts >= _FALSE_STARTS:
        raise TargetError(f"the fuzzer of {track.target.name} did not start: {fuzzer.last_words}")
