"""A child's three pipes, moved without ever blocking on one of them."""

import os
import select
import time
from pathlib import Path
from typing import Final, Protocol

from mcp_skew.model.trace import Ended
from mcp_skew.protocol.framing import Lines
from mcp_skew.targets import Process

MAX_MEMORY: Final = 2**30
"""Resident bytes, past which a reference server is ended as having blown up. Only Linux tells."""

_MEMORY_CHECK = 0.1
_CHUNK = 2**16
# A validation error can run to many pages after the line that names it.
_STDERR_TAIL = 2**17
# Output closes a moment before the exit status can be read.
_EXIT_WAIT = 0.5


class StdioStreams(Protocol):
    """Our ends of a server's standard streams."""

    @property
    def closed(self) -> bool: ...

    def clock(self) -> float: ...

    def write(self, data: bytes) -> None: ...

    def read(self, timeout: float) -> list[bytes | None]: ...

    def close_input(self) -> None: ...

    def ending(self) -> Ended: ...

    def close(self) -> None: ...


class Pipes:
    def __init__(self, process: Process, rate: float | None = None, *, capped: bool = False) -> None:
        self._next_check = time.monotonic() + _MEMORY_CHECK if capped else float("inf")
        self._blown_up = False
        self._interval = 1 / rate if rate else 0
        self._next_write = 0.0
        self._process = process
        self._lines = Lines()
        self._unwritten = bytearray()
        self._stderr = bytearray()
        self._poll = select.poll()
        self._poll.register(process.stdout, select.POLLIN)
        self._poll.register(process.stderr, select.POLLIN)
        self._blocked = False
        self.closed = False
        """The child's output has ended."""

    def clock(self) -> float:
        return time.monotonic()

    def write(self, data: bytes) -> None:
        """Write what fits now; `read` writes the rest as the child makes room."""
        if self._interval:
            time.sleep(max(0, self._next_write - time.monotonic()))
            self._next_write = time.monotonic() + self._interval
        self._unwritten += data
        self._flush()

    def _flush(self) -> None:
        try:
            del self._unwritten[: os.write(self._process.stdin, self._unwritten)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unwritten.clear()
        if self._blocked != bool(self._unwritten):
            self._blocked = not self._blocked
            if self._blocked:
                self._poll.register(self._process.stdin, select.POLLOUT)
            else:
                self._poll.unregister(self._process.stdin)

    def read(self, timeout: float) -> list[bytes | None]:
        """Wait for one round of activity, and return the lines that it completes."""
        lines: list[bytes | None] = []
        if (now := time.monotonic()) >= self._next_check:
            self._next_check = now + _MEMORY_CHECK
            if _peak_memory(self._process.pid) > MAX_MEMORY:
                self._blown_up = self.closed = True
                return lines
        for fd, _ in self._poll.poll(min(timeout, self._next_check - now) * 1000):
            if fd == self._process.stdin:
                self._flush()
            elif not (chunk := os.read(fd, _CHUNK)):
                self._poll.unregister(fd)
                self.closed |= fd == self._process.stdout
            elif fd == self._process.stdout:
                lines = self._lines.feed(chunk)
            else:
                self._stderr += chunk
                del self._stderr[:-_STDERR_TAIL]
        return lines

    def close_input(self) -> None:
        if self._blocked:
            self._poll.unregister(self._process.stdin)
        self._unwritten.clear()
        self._blocked = False
        self._process.close_stdin()

    def ending(self) -> Ended:
        """How things stand with a child that has failed to answer."""
        if self._blown_up:
            return Ended("out of memory", None, "")
        status = self._process.wait(_EXIT_WAIT if self.closed else 0)
        for _ in range(16):
            self.read(0)
        gone = self.closed or status is not None
        return Ended("exited" if gone else "unresponsive", status, self._stderr.decode(errors="replace"))

    def close(self) -> None:
        self._process.kill()


def _peak_memory(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    except (OSError, IndexError):
        return 0
