"""Start, watch and end the atheris processes of one lane."""

import os
import re
import shlex
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic

from hypothesis_mcp.jsontext import get, items, parse
from mcp_skew.execution.worker import Worker
from mcp_skew.model.report import Counts, Scope
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.store.fuzz_state import Lane
from mcp_skew.targets import TargetError
from mcp_skew.targets.launch import Command
from mcp_skew.targets.process import ColdProcess, readable
from mcp_skew.targets.python.fuzzing import for_fuzzing
from mcp_skew.targets.tracebacks import last_exception
from mcp_skew.transport.stdio import MAX_MEMORY

# For a hang in native code, which the worker cannot interrupt itself. libFuzzer then keeps the input.
_HANG_SECONDS = 20
_OWN_MEMORY = 512 * 2**20
_TAIL = 2**14
_COVERAGE = re.compile(rb"^#\d+\s+\w+\s+cov: (\d+)", re.MULTILINE)
_FALSE_STARTS = 3
# With more lanes than processes, each has at most this long before the next has its turn.
_LONGEST_TURN = 600.0


@dataclass
class Track:
    """A lane's figures over this job, whichever processes ran it."""

    target: ProbedTarget
    fuzzer: Command
    lane: Lane
    executions: int = 0
    cpu_seconds: float = 0.0
    edges: int = 0
    last_new_edge: float = field(default_factory=monotonic)
    judged: Counts = field(default_factory=Counts)
    """Holds only the rules that were exercised."""
    false_starts: int = 0

    def absorb(self, shard: "Track") -> None:
        self.executions += shard.executions
        self.cpu_seconds += shard.cpu_seconds
        self.judged.add(shard.judged)
        if shard.edges > self.edges:
            self.edges, self.last_new_edge = shard.edges, monotonic()


def fuzzer_for(worker: Worker, target: ProbedTarget) -> Command:
    """Builds the fuzzing environment if need be. Raises TargetError if the target cannot be fuzzed."""
    assert target.recipe is not None
    return for_fuzzing(target.recipe.target, worker.on_this_machine(target).prepared)


class _Atheris:
    """One process, and the end of what it has printed."""

    def __init__(self, track: Track, *arguments: str, **variables: str) -> None:
        self.track = track
        env = dict(track.fuzzer.env or ()) | variables
        flags = (f"-timeout={_HANG_SECONDS}", f"-artifact_prefix={track.lane.leads}/")
        command = (*track.fuzzer.argv, track.target.variant.transport)
        argv = (*command, *flags, *arguments, str(track.lane.corpus))
        self.process = ColdProcess(replace(track.fuzzer, argv=argv, env=tuple(env.items())))
        self.pipes = [self.process.stdout, self.process.stderr]
        self._output = b""

    def drain(self, pipe: int) -> None:
        if not (chunk := os.read(pipe, 2**16)):
            self.pipes.remove(pipe)
        self._output = (self._output + chunk)[-_TAIL:]

    def error(self, what: str) -> TargetError:
        return TargetError(f"{what}: {last_exception(self._output.decode(errors='replace'))}")


class Fuzzer(_Atheris):
    def __init__(self, track: Track, seed: int) -> None:
        memory = f"-rss_limit_mb={(MAX_MEMORY + _OWN_MEMORY) // 2**20}"
        flags = f"-seed={seed % 2**31 or 1}", "-reload=5"
        super().__init__(track, memory, *flags, MCP_SKEW_LANE=str(track.lane.path))
        self.began = monotonic()
        self._counted = (0, 0.0)

    def drain(self, pipe: int) -> None:
        super().drain(pipe)
        edges = max(map(int, _COVERAGE.findall(self._output[: self._output.rfind(b"\n") + 1])), default=0)
        if edges > self.track.edges:
            self.track.edges, self.track.last_new_edge = edges, monotonic()

    def count(self) -> None:
        path = self.track.lane.counts(self.process.pid)
        counts = parse(path.read_bytes()) if path.exists() else None
        if isinstance(executions := get(counts, "executions"), int):
            self.track.executions += executions - self._counted[0]
            self.track.cpu_seconds += counts["cpu_seconds"] - self._counted[1]  # type: ignore[index]
            variant = self.track.target.variant
            for revision, rules in items(counts, "exercised"):
                self.track.judged.note_exercised(Scope(variant.role, variant.transport, revision), set(rules))
            self._counted = (executions, counts["cpu_seconds"])  # type: ignore[index]

    def end(self) -> None:
        """Raises TargetError if the lane's processes keep dying before they have run anything."""
        died = not self.pipes
        self.process.kill()
        self.count()
        lane, pid = self.track.lane, self.process.pid
        if died:
            lane.write_last_input(pid)
        for path in (lane.counts(pid), lane.current(pid)):
            path.unlink(missing_ok=True)
        self.track.false_starts = self.track.false_starts + 1 if died and not self._counted[0] else 0
        if self.track.false_starts >= _FALSE_STARTS:
            raise self.error("its fuzzer did not start")


def supervise(
    tracks: list[Track],
    seconds: float,
    count: int,
    seeds: Iterator[int],
    stopped: Callable[[], bool],
    tick: Callable[[], None],
) -> None:
    """Keep `count` processes fuzzing, and call `tick` about once a second. One that dies is replaced."""
    deadline, waiting = monotonic() + seconds, deque(tracks * max(1, count // max(1, len(tracks))))
    turn = min(_LONGEST_TURN, seconds * count / len(waiting)) if len(waiting) > count else seconds
    running: list[Fuzzer] = []
    try:
        while tracks and monotonic() < deadline and not stopped():
            while waiting and len(running) < count:
                running.append(Fuzzer(waiting.popleft(), next(seeds)))
            until = min(deadline, monotonic() + 1)
            while (left := until - monotonic()) > 0 and all(fuzzer.pipes for fuzzer in running):
                owners = {pipe: fuzzer for fuzzer in running for pipe in fuzzer.pipes}
                for pipe in readable(list(owners), left):
                    owners[pipe].drain(pipe)
            for fuzzer in list(running):
                fuzzer.count()
                if not fuzzer.pipes or (waiting and monotonic() - fuzzer.began > turn):
                    running.remove(fuzzer)
                    waiting.append(fuzzer.track)
                    fuzzer.end()
            tick()
    finally:
        for fuzzer in running:
            fuzzer.end()


def minimise(track: Track) -> tuple[int, int]:
    """Drop the inputs that add no coverage to smaller ones. Returns how many there were, and are."""
    before = [path for path in track.lane.corpus.iterdir() if path.is_file()]
    with tempfile.TemporaryDirectory() as scratch:
        kept, again = Path(scratch, "kept"), Path(scratch, "again")
        kept.mkdir()
        command = shlex.join([*track.fuzzer.argv, track.target.variant.transport])
        again.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        again.chmod(0o700)
        merge = _Atheris(track, "-merge=1", str(kept), MCP_SKEW_SELF=str(again), MCP_SKEW_LANE=scratch)
        try:
            while merge.pipes:
                for pipe in readable(merge.pipes, 60):
                    merge.drain(pipe)
            status = merge.process.wait(10)
        finally:
            merge.process.kill()
        names = {path.name for path in kept.iterdir()}
        if status != 0 or (before and not names):
            raise merge.error("minimising failed, so nothing was removed")
        # In place, and adding before removing, so that an interruption loses no coverage.
        for name in names - {path.name for path in before}:
            shutil.copyfile(kept / name, track.lane.corpus / name)
    for path in before:
        if path.name not in names:
            path.unlink(missing_ok=True)
    return len(before), len(names)
