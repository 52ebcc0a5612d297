"""Fuzzing on workers that share no folder: a lane's files go out with each shard, and new ones come back."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, cycle
from pathlib import Path
from time import monotonic

from mcp_skew.execution.worker import Worker
from mcp_skew.execution.workers import Workers
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.atheris.processes import Track, fuzzer_for, supervise
from mcp_skew.store.fuzz_state import Lane

# Long beside the 10 s that instrumenting takes, and short enough that a lost shard costs little.
_SHARD_SECONDS = 180.0


@dataclass(frozen=True)
class _Shard:
    lane: Lane
    """Where it belongs, on the machine that keeps the state."""
    target: ProbedTarget
    files: dict[str, bytes]
    seconds: float
    seed: int


def spread(
    tracks: list[Track], seconds: float, workers: Workers, seeds: Iterator[int], tick: Callable[[], None]
) -> None:
    deadline = monotonic() + seconds
    length = min(_SHARD_SECONDS, seconds * min(1, workers.count / max(1, len(tracks))))

    def shards() -> Iterator[_Shard]:
        for number, track in enumerate(cycle(tracks)):
            left = deadline - monotonic()
            if left < 1 and number >= len(tracks):
                return
            yield _Shard(track.lane, track.target, track.lane.files(), max(1, min(length, left)), next(seeds))

    owners = {track.lane: track for track in tracks}
    for shard, (figures, files) in workers.each(_run, shards(), tick):
        shard.lane.add(files)
        owners[shard.lane].absorb(figures)


async def _run(worker: Worker, shard: _Shard) -> tuple[Track, dict[str, bytes]]:
    with tempfile.TemporaryDirectory() as scratch:
        lane = Lane(Path(scratch)).made()
        lane.add(shard.files)
        track = Track(shard.target, fuzzer_for(worker, shard.target), lane)
        supervise([track], shard.seconds, 1, count(shard.seed << 10), lambda: worker.stopped, lambda: None)
        return track, {name: data for name, data in lane.files().items() if shard.files.get(name) != data}
