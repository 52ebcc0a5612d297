"""A child process's three pipes."""

from pathlib import Path
from time import monotonic
from typing import Final

import anyio
import anyio.to_thread

from mcp_skew.model.trace import Ended
from mcp_skew.protocol.actions import Action, CloseInput, Input, Output, StillBusy, Write
from mcp_skew.targets import Launcher, Process
from mcp_skew.targets.stacks import without_watcher
from mcp_skew.transport.poller import Poller, Stream

MAX_MEMORY: Final = 2**30
"""Resident bytes, past which a reference server is ended. Only Linux tells."""

_MEMORY_CHECK = 0.25
# Bytes from one check to the next.
_FAST_GROWTH = 2**23
# A validation error can run to many pages after the line that names it.
_STDERR_KEPT = 2**17
# Pipes and sockets close a moment before the exit status can be read.
_EXIT_WAIT = 0.5
_LONGEST_ROUND = 0.02


class RateLimit:
    """Spaces out the requests to one server, over all of a worker's connections to it."""

    def __init__(self, per_second: float | None) -> None:
        self._interval = 1 / per_second if per_second else 0.0
        self._next = 0.0

    async def wait_turn(self) -> None:
        if self._interval:
            turn = max(self._next, monotonic())
            self._next = turn + self._interval
            await anyio.sleep(max(turn - monotonic(), 0))


class ProcessLink:
    """The link to a stdio server. Other links use it for the process on their far end."""

    def __init__(
        self,
        process: Process,
        rate: RateLimit | None = None,
        *,
        limit_memory: bool = False,
        launcher: Launcher | None = None,
    ) -> None:
        """Without the `launcher` that started it, the process is killed outright at the end."""
        self._launcher, self._hung = launcher, False
        self.process, self.poller = process, Poller(process.pid)
        self.stderr = bytearray()
        self._untaken = 0
        """How many bytes at the end of `stderr` `take_log` has yet to give."""
        self._stdin = Stream(process.stdin, readable=False)
        self._stdout = self.poller.watch(Stream(process.stdout))
        self._stderr = self.poller.watch(Stream(process.stderr))
        self._rate = rate
        self._next_memory_check = monotonic() + _MEMORY_CHECK if limit_memory else float("inf")
        self._memory, self._is_growing = 0, limit_memory
        """Its peak at the last check, and whether that was far above the one before."""
        self._woke_at: float | None = None
        """When the last wait ended, unless something has been sent since."""

    @property
    def output_ended(self) -> bool:
        return not self._stdout.readable

    async def send(self, action: Action) -> None:
        self._woke_at = None
        if isinstance(action, Write):
            if self._rate:
                await self._rate.wait_turn()
            self.poller.write(self._stdin, action.data)
        elif isinstance(action, CloseInput):
            self.poller.forget(self._stdin)
            self.process.close_stdin()

    async def receive(self, seconds: float) -> tuple[list[Input], float]:
        now = monotonic()
        if now >= self._next_memory_check:
            self._check_memory()
            if self._memory > MAX_MEMORY:
                return [Output(b"")], 0
        # Under a flood the time goes on reading and not on waiting, and must run out all the same.
        reading = min(now - self._woke_at, _LONGEST_ROUND) if self._woke_at else 0
        ready = await self.poller.wait(min(seconds, _MEMORY_CHECK))
        self._woke_at = monotonic()
        return self.read(ready), self.poller.elapsed + reading

    def _check_memory(self) -> None:
        self._next_memory_check, before = monotonic() + _MEMORY_CHECK, self._memory
        self._memory = _peak_memory(self.process.pid)
        self._is_growing = self._memory - before > _FAST_GROWTH

    def read(self, ready: list[Stream]) -> list[Input]:
        inputs: list[Input] = [StillBusy()] * self.poller.target_was_busy
        for stream in (self._stdout, self._stderr):
            if stream not in ready or (chunk := stream.read()) is None:
                continue
            if not chunk:
                self.poller.forget(stream)
            if stream is self._stdout:
                inputs.append(Output(chunk))
            else:
                self.stderr += chunk
                self._untaken += len(chunk)
                del self.stderr[:-_STDERR_KEPT]
        return inputs

    def take_log(self) -> bytes:
        """What has been written to stderr since the last call, with what was written just before a reply."""
        self.read([self._stderr] * self._stderr.readable)
        count, self._untaken = self._untaken, 0
        return bytes(self.stderr[-count:]) if count else b""

    def processor_seconds(self) -> float | None:
        return self.poller.processor_seconds()

    async def ending(self, seen: Ended) -> Ended:
        # A server that is filling its memory looks hung until it has.
        while self._is_growing and self._memory <= MAX_MEMORY and not self.output_ended:
            await anyio.sleep(_MEMORY_CHECK)
            self._check_memory()
        if self._memory > MAX_MEMORY:
            return Ended("out of memory", None, "")
        dying = self.output_ended or seen.how == "unreachable"
        status = await anyio.to_thread.run_sync(self.process.wait, _EXIT_WAIT if dying else 0)
        for _ in range(16):
            self.read([self._stderr] * self._stderr.readable)
        gone = self.output_ended or status is not None
        self._hung = not gone
        stderr = without_watcher(self.stderr.decode(errors="replace"))
        if gone:
            return Ended("exited", status, stderr)
        return Ended("unresponsive", None, stderr, obstacle=seen.stderr * (seen.how == "unreachable"))

    async def close(self) -> None:
        self.poller.close()
        # A process that outlived a cancelled job could hold a lock or a port that the next one needs.
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(self._end)

    def _end(self) -> None:
        if self._launcher:
            self._launcher.end(self.process, hung=self._hung)
        else:
            self.process.kill()


def _peak_memory(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    except (OSError, IndexError):
        return 0
