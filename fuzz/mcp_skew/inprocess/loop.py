"""An event loop on virtual time, stepped by the harness.

Time passes only while every task waits, so sleeps and timeouts cost nothing, and silence is certain.
"""

import asyncio
import selectors
import signal
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any

# CPU seconds for the server to come to rest after an input.
HANG_SECONDS = 2.0
# Rounds of callbacks with no rest between them, after which the server is taken to be spinning.
_SPIN = 20_000


class Stuck(KeyboardInterrupt):
    """Raised inside a server that will not yield. asyncio lets only this kind out of a task."""


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise Stuck


class _Idler(selectors.SelectSelector):
    def __init__(self, idle: Callable[[float | None], None]) -> None:
        super().__init__()
        self._idle = idle

    def select(self, timeout: float | None = None) -> list[Any]:
        self._idle(timeout)
        return []


class Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        super().__init__(_Idler(self._idle))
        self.raised: list[str] = []
        """Tracebacks of what background tasks and callbacks raised, which asyncio would only log."""
        self._now = self._deadline = 0.0
        self._done: Callable[[], bool] = bool
        self._rounds = 0
        self.set_exception_handler(lambda _, context: self.note(context.get("exception")))
        signal.signal(signal.SIGVTALRM, _interrupt)

    def time(self) -> float:
        return self._now

    def note(self, error: BaseException | None) -> None:
        if isinstance(error, Exception):
            self.raised.append("".join(traceback.format_exception(error)))

    def step(self, done: Callable[[], bool], seconds: float) -> bool:
        """Run until all tasks wait with `done` true, or the time is up. False if the server hung."""
        self._done, self._deadline, self._rounds = done, self._now + seconds, 0
        # It repeats, as a server may catch the first.
        signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS, 0.2)
        try:
            self.run_forever()
        except Stuck:
            return False
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return True

    def _idle(self, timeout: float | None) -> None:
        self._rounds += 1
        if timeout == 0 and self._rounds < _SPIN:
            return
        if timeout != 0 and self._done():
            self.stop()
        elif timeout and self._now + timeout < self._deadline:
            self._now += timeout
        else:
            self._now = self._deadline
            self.stop()

    def end(self, *tasks: asyncio.Task[Any]) -> None:
        """Cancel tasks and let them unwind. What they raise then is our doing, and is not noted."""
        noted = len(self.raised)
        for task in tasks:
            task.cancel()
        self.step(lambda: all(task.done() for task in tasks), 30)
        for task in tasks:
            if task.done() and not task.cancelled():
                task.exception()
        del self.raised[noted:]
