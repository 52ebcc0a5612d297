"""Decide where the work runs that a target hands to a worker thread.

A reference's runs in line, so that it goes the same way each time. A user's handler gets a real thread, as it may
block on the loop or start one of its own. The SDK's reads and writes of its standard streams always run in line.
"""

import asyncio
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any

import anyio.to_thread

from mcp_skew.inprocess import pipes
from mcp_skew.inprocess.loop import Loop

# The share of the hang limit after which a thread that is still at work is taken to spin. It is less than all, as
# the wait for the thread's reply ends at that limit, and the thread has had only part of the CPU meanwhile.
_SPINNING = 0.5


class ThreadedLoop(Loop):
    """A loop whose executors have real threads."""

    def __init__(self) -> None:
        super().__init__()
        self._at_work: dict[int, float] = {}
        """The CPU clock of each thread that has work, and its reading when that began."""
        self._lock = threading.Lock()
        """The clock of a thread that has ended cannot be read."""

    def run_in_executor(self, executor: Executor | None, func: Callable[..., Any], *args: Any) -> Any:  # type: ignore[override]
        if executor is not None and type(executor) is not ThreadPoolExecutor:
            return asyncio.wrap_future(executor.submit(func, *args), loop=self)
        # The threads of a shared pool would be used up by handlers that hang, and lost in a fork.
        pool = executor or ThreadPoolExecutor(1)
        future = pool.submit(self.watched(func), *args)
        if executor is None:
            pool.shutdown(wait=False)
        return asyncio.wrap_future(future, loop=self)

    def watched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The function, for another thread to run."""
        # Each thread has its own profiler, and `Literals` needs to see the functions that this one runs.
        profiler = sys.getprofile()

        def run(*arguments: Any) -> Any:
            clock = time.pthread_getcpuclockid(threading.get_ident())
            self._at_work[clock] = time.clock_gettime(clock)
            sys.setprofile(profiler)
            try:
                return function(*arguments)
            finally:
                sys.setprofile(None)
                with self._lock:
                    del self._at_work[clock]

        return run

    def step(self, done: Callable[[], bool], seconds: float) -> bool:
        """A thread cannot be interrupted, so one that spins ends the process. The job keeps the input."""
        is_at_rest = super().step(done, seconds)
        with self._lock:
            used = [time.clock_gettime(clock) - began for clock, began in self._at_work.copy().items()]
        if max(used, default=0) > self.hang_seconds * _SPINNING:
            os._exit(1)
        return is_at_rest


def divert_threads() -> None:
    """Call it before the target is imported, as that may import these functions by name."""
    anyio.to_thread.run_sync = partial(_run_sync, anyio.to_thread.run_sync)  # type: ignore[assignment]
    asyncio.wrap_future = asyncio.futures.wrap_future = partial(_wrap_future, asyncio.wrap_future)


async def _run_sync(
    in_thread: Callable[..., Any], function: Callable[..., Any], /, *arguments: Any, **options: Any
) -> Any:
    # A user's server sets itself up on an event loop of its own, and a handler may start another.
    if not isinstance(loop := asyncio.get_running_loop(), Loop):
        return await in_thread(function, *arguments, **options)
    await asyncio.sleep(0)
    if pipes.is_on_a_pipe(function):
        result = await pipes.read_or_write(function, *arguments)
    elif isinstance(loop, ThreadedLoop):
        loop.wait_for_thread(finished := loop.create_future())
        try:
            result = await in_thread(loop.watched(function), *arguments, **options)
        finally:
            finished.cancel()
    else:
        # As in a thread, what it does to context variables stays there.
        result = copy_context().run(function, *arguments)
    if loop.schedule:
        await loop.delay()
    return result


def _wrap_future(wrap: Callable[..., Any], future: Future[Any], /, **options: Any) -> Any:
    wrapped = wrap(future, **options)
    if wrapped is not future and isinstance(loop := wrapped.get_loop(), Loop):
        loop.wait_for_thread(wrapped)
    return wrapped
