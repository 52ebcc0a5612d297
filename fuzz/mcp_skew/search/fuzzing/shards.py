"""Fuzzing on workers that share no folder: a lane's files go out with each shard, and new ones come back."""

import math
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from time import monotonic

from mcp_skew.execution.worker import Worker
from mcp_skew.execution.workers import Workers
from mcp_skew.search.fuzzing.orders import Order
from mcp_skew.search.fuzzing.tracks import Track, host_for
from mcp_skew.search.fuzzing.turns import Turn, supervise
from mcp_skew.store.fuzz_state import Lane

# Long beside the seconds that a start takes, and short enough that a lost shard costs little.
_SHARD_SECONDS = 180.0


@dataclass(frozen=True)
class _Shard:
    order: Order
    """Its lane is where it belongs, on the machine that keeps the state."""
    is_in_process: bool
    files: dict[str, bytes]
    seconds: float
    seed: int


def spread(
    tracks: list[Track], seconds: float, workers: Workers, seeds: Iterator[int], tick: Callable[[float], None]
) -> None:
    """Each lane gets the same time, in shards. One that takes only one worker gets it in a single shard."""
    began, share = monotonic(), seconds * workers.count / len(tracks)
    rounds = math.ceil(share / min(_SHARD_SECONDS, seconds))

    def shards(some: list[Track], times: int, length: float) -> Iterator[_Shard]:
        for track in some * times:
            yield _Shard(track.order, track.host is not None, track.lane.files(), length, next(seeds))

    owners = {track.lane: track for track in tracks}
    alone = [track for track in tracks if track.target.takes_one_worker]
    shared = [track for track in tracks if not track.target.takes_one_worker]
    jobs = chain(shards(alone, 1, min(share, seconds)), shards(shared, rounds, share / rounds))
    for shard, (figures, files) in workers.each(
        _run, jobs, lambda: tick(min(1, (monotonic() - began) / seconds))
    ):
        shard.order.lane.add(files)
        owners[shard.order.lane].absorb(figures)


async def _run(worker: Worker, shard: _Shard) -> tuple[Track, dict[str, bytes]]:
    with tempfile.TemporaryDirectory() as scratch:
        lane, target = Lane(Path(scratch)).made(), worker.on_this_machine(shard.order.target)
        lane.add(shard.files)
        host = host_for(worker, target) if shard.is_in_process else None
        track = Track(replace(shard.order, target=target, lane=lane, peers=()), host)
        supervise(
            [Turn(track, shard.seconds)], 1, count(shard.seed << 10), lambda: worker.stopped, lambda _: None
        )
        return track, {name: data for name, data in lane.files().items() if shard.files.get(name) != data}
