"""A child's three pipes, moved without ever blocking on one of them."""

import os
import select
import time

from mcp_skew.targets import Process
from mcp_skew.transcript import Ended
from mcp_skew.wire.framing import Lines

_CHUNK = 2**16
# A validation error can run to many pages after the line that names it.
_STDERR_TAIL = 2**17
# Output closes a moment before the exit status can be read.
_EXIT_WAIT = 0.5


class Pipes:
    def __init__(self, process: Process, rate: float | None = None) -> None:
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
        for fd, _ in self._poll.poll(timeout * 1000):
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
        status = self._process.wait(_EXIT_WAIT if self.closed else 0)
        for _ in range(16):
            self.read(0)
        gone = self.closed or status is not None
        return Ended("exited" if gone else "unresponsive", status, self._stderr.decode(errors="replace"))

    def close(self) -> None:
        self._process.kill()
