"""A server's stdio front as a task, behind the same link as a child's pipes.

The SDK still wraps `sys.stdin` and `sys.stdout`, decodes and splits lines itself. Only its worker
threads are gone: what it would hand to one runs in line, and a read that would block waits instead.
"""

import asyncio
import io
import sys
import traceback
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from types import SimpleNamespace
from typing import Any

import anyio.to_thread

from mcp_skew.inprocess.loop import Loop
from mcp_skew.model.trace import Ended
from mcp_skew.protocol.actions import Action, Input, Output, Write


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


async def _in_line(loop: Loop, function: Callable[..., Any], *arguments: Any) -> Any:
    await asyncio.sleep(0)
    inlet = getattr(getattr(function, "__self__", None), "buffer", None)
    # As in a thread, what it does to context variables stays there.
    while (
        not (result := copy_context().run(function, *arguments))
        and isinstance(inlet, _Inlet)
        and not inlet.at_end
    ):
        inlet.arrived.clear()
        await inlet.arrived.wait()
    if loop.schedule:
        await loop.delay()
    return result


def do_without_threads() -> None:
    """Call it before the target is imported, as that may import `run_sync` by name."""
    in_thread = anyio.to_thread.run_sync

    async def run_sync(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        # A user's server sets itself up on an event loop of its own.
        if isinstance(loop := asyncio.get_running_loop(), Loop):
            return await _in_line(loop, function, *arguments)
        return await in_thread(function, *arguments, **options)

    anyio.to_thread.run_sync = run_sync  # type: ignore[assignment]


def ending_of(task: asyncio.Future[None], seen: Ended) -> Ended:
    """What a process would have come to, had it run nothing but this task."""
    if not task.done():
        return seen
    error = asyncio.CancelledError() if task.cancelled() else task.exception()
    return Ended("exited", 1 if error else 0, "".join(traceback.format_exception(error)) if error else "")


class TaskLink:
    def __init__(self, loop: Loop, serve: Callable[[], Awaitable[None]]) -> None:
        self._loop = loop
        self._inlet, self._outlet = _Inlet(), _Outlet()
        self._stuck = False
        real = sys.stdin, sys.stdout
        sys.stdin, sys.stdout = SimpleNamespace(buffer=self._inlet), SimpleNamespace(buffer=self._outlet)
        try:
            self._task = asyncio.ensure_future(serve(), loop=loop)
            loop.step(lambda: True, 1)
        finally:
            sys.stdin, sys.stdout = real

    async def send(self, action: Action) -> None:
        if isinstance(action, Write):
            self._inlet.data += action.data
        else:
            self._inlet.at_end = True
        self._inlet.arrived.set()

    async def receive(self, seconds: float) -> tuple[list[Input], float]:
        began, output = self._loop.waited, self._outlet.data
        self._stuck |= not self._loop.step(lambda: bool(output) or self._task.done(), seconds)
        inputs: list[Input] = [Output(bytes(output))] if output else []
        output.clear()
        return inputs + [Output(b"")] * (self._stuck or self._task.done()), self._loop.waited - began

    async def ending(self, seen: Ended) -> Ended:
        return seen if self._stuck else ending_of(self._task, seen)

    async def close(self) -> None:
        self._loop.end(self._task)
