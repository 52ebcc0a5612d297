"""A server's stdio front as a task, behind the same link as a child's pipes.

The SDK still wraps `sys.stdin` and `sys.stdout`, decodes and splits lines itself. It would do that in
worker threads. Here it runs in line, and a read that would block waits instead.
"""

import asyncio
import io
import sys
import traceback
from collections.abc import Awaitable, Callable
from types import SimpleNamespace
from typing import Any

from mcp_skew.inprocess.loop import START_SECONDS, Loop
from mcp_skew.model.trace import Ended
from mcp_skew.protocol.actions import Action, Input, Output, Write


class _Inlet(io.BufferedIOBase):
    """Hands out whole lines, and nothing at all where a pipe would block."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.at_end = self.is_being_read = False
        self.arrived = asyncio.Event()

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1) -> bytes:
        self.is_being_read = True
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


def _buffer_of(function: Callable[..., Any]) -> object:
    owner = getattr(function, "__self__", None)
    return owner.buffer if isinstance(owner, io.TextIOWrapper) else owner


def is_on_a_pipe(function: Callable[..., Any]) -> bool:
    """True for a method of one of the standard streams that a server has been given."""
    return isinstance(_buffer_of(function), _Inlet | _Outlet)


async def read_or_write(method: Callable[..., Any], *arguments: Any) -> Any:
    inlet = _buffer_of(method)
    while not (result := method(*arguments)) and isinstance(inlet, _Inlet) and not inlet.at_end:
        inlet.arrived.clear()
        await inlet.arrived.wait()
    return result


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
            # A server's lifespan may run before it takes the streams.
            loop.step(lambda: self._inlet.is_being_read or self._task.done(), START_SECONDS)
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
