"""Start, watch and end one process of a lane."""

import contextlib
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from time import monotonic

from hypothesis_mcp.jsontext import parse
from mcp_skew.model.engine import Engine
from mcp_skew.model.handler_counts import HandlerCounts
from mcp_skew.model.report import Counts, Scope
from mcp_skew.runner.portable import portable, without_launches
from mcp_skew.search.fuzzing.orders import ACCESS_LOST, NoSecrets, Order
from mcp_skew.search.fuzzing.tracks import Track
from mcp_skew.store.fuzz_state import Lane
from mcp_skew.targets import TargetError
from mcp_skew.targets.launch import Command
from mcp_skew.targets.process import ColdProcess, readable
from mcp_skew.targets.python.fuzzing import Host
from mcp_skew.targets.tracebacks import last_exception
from mcp_skew.transport.stdio import MAX_MEMORY

# For a deadlock or a hang in native code, which the process cannot interrupt itself.
_HANG_SECONDS = 20
# An input that has run for this long may be such a hang.
_SLOW_SECONDS = 2.0
_OWN_MEMORY = 512 * 2**20
_TAIL = 2**14
# How long a process that drives real servers gets to shut them down.
_LAST_WORDS = 2.0
_FIGURE = re.compile(rb"^#(?:\d+\s+\w+\s+cov: (?P<counters>\d+)|outcomes (?P<spare>\d+))", re.MULTILINE)


def _hang_seconds(order: Order) -> int:
    return round(_HANG_SECONDS + (order.target.call_timeout or 0))


def _in_process(host: Host, order: Order, *flags: str) -> tuple[Command, bytes]:
    """The command, and what to write to it."""
    command = host.command("mcp_skew.inprocess.target")
    argv = (
        *command.argv,
        f"-timeout={_hang_seconds(order)}",
        f"-artifact_prefix={order.lane.leads}/",
        *flags,
    )
    return replace(command, argv=argv), portable(
        (host.subject, replace(order, target=without_launches(order.target)))
    )


class _Child:
    """A process, and the end of what it has printed."""

    def __init__(self, command: Command, given: bytes) -> None:
        self.process = ColdProcess(command)
        self.pipes = [self.process.stdout, self.process.stderr]
        self._output = b""
        # Not a file or an argument, as it may hold secrets. A process that has died is noticed by its pipes.
        os.set_blocking(self.process.stdin, True)
        with contextlib.suppress(BrokenPipeError), open(self.process.stdin, "wb", closefd=False) as stdin:
            stdin.write(given)
        self.process.close_stdin()

    def drain(self, pipe: int) -> bytes:
        if not (chunk := os.read(pipe, 2**16)):
            self.pipes.remove(pipe)
        self._output = (self._output + chunk)[-_TAIL:]
        return chunk

    @property
    def last_words(self) -> str:
        return last_exception(self._output.decode(errors="replace"))


class Fuzzer(_Child):
    def __init__(self, track: Track, seed: int) -> None:
        self.track, order = track, replace(track.order, seed=seed)
        if track.host:
            memory = f"-rss_limit_mb={(MAX_MEMORY + _OWN_MEMORY) // 2**20}"
            # libFuzzer would keep an input that is merely slow beside those that kill it.
            not_slow = f"-report_slow_units={2 * _hang_seconds(order)}"
            flags = memory, not_slow, f"-seed={seed % 2**31 or 1}", "-reload=5", str(track.lane.corpus)
            super().__init__(*_in_process(track.host, order, *flags))
        else:
            super().__init__(
                Command((sys.executable, "-P", "-m", "mcp_skew.search.fuzzing.real")), portable(order)
            )
        self.began = self._last_progress = monotonic()
        self.is_fuzzing = False
        """False while it loads and instruments its target."""
        self._executions, self._skips, self._cpu_seconds = Counter[Engine](), Counter[tuple[str, str]](), 0.0
        self.has_lost_access = False
        """Known once it has ended."""
        self._handlers = HandlerCounts()
        self._unfinished_line, self._spare = b"", 0

    def drain(self, pipe: int) -> bytes:
        chunk = super().drain(pipe)
        if pipe == self.process.stderr:
            lines, _, self._unfinished_line = (self._unfinished_line[:_TAIL] + chunk).rpartition(b"\n")
            for figure in _FIGURE.finditer(lines):
                self._spare = int(figure["spare"] or self._spare)
                if (edges := int(figure["counters"] or 0) - self._spare) > self.track.edges:
                    self.track.edges, self.track.last_new_edge = edges, monotonic()
        return chunk

    def count(self) -> None:
        """Add to the track what the process has done since the last call."""
        if not (path := self.track.lane.counts(self.process.pid)).exists():
            return
        written, variant = parse(path.read_bytes()), self.track.target.variant
        if not self.is_fuzzing or written["cpu_seconds"] != self._cpu_seconds:
            self.is_fuzzing, self._last_progress = True, monotonic()
        executions = Counter({Engine(name): number for name, number in written["executions"].items()})
        skips = Counter({(rule, reason): times for rule, reason, times in written["skips"]})
        runs, seconds = (
            executions.total() - self._executions.total(),
            written["cpu_seconds"] - self._cpu_seconds,
        )
        news = Counts(cases=runs, messages=runs, seconds=seconds, not_judged=skips - self._skips)
        before, self._handlers = (
            self._handlers,
            HandlerCounts(Counter(written["calls"]), Counter(written["succeeded"])),
        )
        news.handlers = HandlerCounts(
            self._handlers.calls - before.calls, self._handlers.succeeded - before.succeeded
        )
        for revision, rules in written["exercised"]:
            news.note_exercised(Scope(variant.role, variant.transport, revision), set(rules))
        self.track.counts.add(news)
        self.track.errors.update(written["errors"])
        self.track.executions += executions - self._executions
        self._executions, self._skips, self._cpu_seconds = executions, skips, written["cpu_seconds"]

    @property
    def has_run_anything(self) -> bool:
        return bool(self._executions)

    @property
    def is_stalled(self) -> bool:
        """True if the input under way is slow, so that ending the process now might hide a hang."""
        return self._has_been_silent(_SLOW_SECONDS)

    @property
    def has_hung(self) -> bool:
        """libFuzzer has a limit too, but none for a conversation, which is played while an input is being made."""
        return self._has_been_silent(_hang_seconds(self.track.order))

    def _has_been_silent(self, seconds: float) -> bool:
        # A lane on real processes bounds each of its waits by itself.
        return bool(self.track.host) and self.is_fuzzing and monotonic() - self._last_progress > seconds

    def end(self) -> None:
        died, lane, pid = not self.pipes or self.has_hung, self.track.lane, self.process.pid
        if not (died or self.track.host):
            self.process.terminate()
        if not self.track.host:
            self.has_lost_access = self.process.wait(_LAST_WORDS) == ACCESS_LOST
        self.process.kill()
        self.count()
        if died and not self.has_lost_access:
            lane.write_last_input(pid)
        for path in (lane.counts(pid), lane.current(pid)):
            path.unlink(missing_ok=True)


def minimise(track: Track) -> tuple[int, int]:
    """Drop the inputs that add no coverage to smaller ones. Returns how many there were, and are."""
    assert track.host is not None
    before = [path for path in track.lane.corpus.iterdir() if path.is_file()]
    with tempfile.TemporaryDirectory() as scratch:
        kept, again, stdin = (Path(scratch, name) for name in ("kept", "again", "stdin"))
        kept.mkdir()
        # The peers stay, so that an input with an outcome of its own does too.
        order = replace(track.order, lane=Lane(Path(scratch)).made(), engines=frozenset([Engine.ATHERIS]))
        # It makes and stores no input, and the secrets must stay out of the file below.
        order = replace(order, hiding=NoSecrets())
        command, given = _in_process(track.host, order, "-merge=1", str(kept), str(track.lane.corpus))
        stdin.write_bytes(given)
        program = shlex.join(track.host.command("mcp_skew.inprocess.target").argv)
        again.write_text(f'#!/bin/sh\nexec {program} "$@" < {shlex.quote(str(stdin))}\n')
        again.chmod(0o700)
        merge = _Child(replace(command, env=(*(command.env or ()), ("MCP_SKEW_SELF", str(again)))), given)
        try:
            while merge.pipes:
                for pipe in readable(merge.pipes, 60):
                    merge.drain(pipe)
            status = merge.process.wait(10)
        finally:
            merge.process.kill()
        names = {path.name for path in kept.iterdir()}
        if status != 0 or (before and not names):
            raise TargetError(f"minimising failed, so nothing was removed: {merge.last_words}")
        # In place, and adding before removing, so that an interruption loses no coverage.
        for name in names - {path.name for path in before}:
            shutil.copyfile(kept / name, track.lane.corpus / name)
    for path in before:
        if path.name not in names:
            path.unlink(missing_ok=True)
    return len(before), len(names)
