"""A server's stdio front as a task, behind the interface of a child's pipes.

The SDK still wraps `sys.stdin` and `sys.stdout`, decodes and splits lines itself. Only its worker
threads are gone: what it would hand to one runs in line, and a read that would block waits instead.
"""

import asyncio
import io
import sys
import traceback
from collections.abc import Awaitable, Callable
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from mcp_skew.inprocess.loop import Loop
from mcp_skew.model.trace import Ended
from mcp_skew.protocol.framing import Lines


class _Inlet(io.BufferedIOBase):
    """Hands out whole lines, and nothing at all where a pipe would block."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.at_end = False
        self.arrived = asyncio.Event()

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1) -> bytes:
        length = self.data.find(b"\n") + 1 or (len(self.data) if self.at_end else 0)
        line = bytes(self.data[:length])
        del self.data[:length]
        return line


class _Outlet(io.BufferedIOBase):
    def __init__(self) -> None:
        self.data = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, chunk: Any) -> int:
        self.data += chunk
        return len(chunk)


async def _in_line(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    await asyncio.sleep(0)
    inlet = getattr(getattr(function, "__self__", None), "buffer", None)
    while not (result := function(*arguments)) and isinstance(inlet, _Inlet) and not inlet.at_end:
        inlet.arrived.clear()
        await inlet.arrived.wait()
    return result


def do_without_threads() -> None:
    import_module("anyio.to_thread").run_sync = _in_line  # type: ignore[attr-defined]


class TaskPipes:
    def __init__(self, loop: Loop, serve: Callable[[], Awaitable[None]]) -> None:
        self._loop = loop
        self._inlet, self._outlet, self._lines = _Inlet(), _Outlet(), Lines()
        self._stuck = False
        real = sys.stdin, sys.stdout
        sys.stdin, sys.stdout = SimpleNamespace(buffer=self._inlet), SimpleNamespace(buffer=self._outlet)
        try:
            self._task = asyncio.ensure_future(serve(), loop=loop)
            loop.step(lambda: True, 1)
        finally:
            sys.stdin, sys.stdout = real

    @property
    def closed(self) -> bool:
        return self._stuck or (self._task.done() and not self._outlet.data)

    def clock(self) -> float:
        return self._loop.time()

    def write(self, data: bytes) -> None:
        self._inlet.data += data
        self._inlet.arrived.set()

    def close_input(self) -> None:
        self._inlet.at_end = True
        self._inlet.arrived.set()

    def read(self, timeout: float) -> list[bytes | None]:
        self._stuck |= not self._loop.step(lambda: bool(self._outlet.data) or self._task.done(), timeout)
        lines = self._lines.feed(bytes(self._outlet.data))
        self._outlet.data.clear()
        return lines

    def ending(self) -> Ended:
        if self._stuck or not self._task.done():
            return Ended("unresponsive", None, "")
        error = asyncio.CancelledError() if self._task.cancelled() else self._task.exception()
        return Ended("exited", 1 if error else 0, "".join(traceback.format_exception(error)) if error else "")

    def close(self) -> None:
        self._loop.end(self._task)
