"""An event loop on virtual time, stepped by the harness.

Time passes only while every task waits, so sleeps and timeouts cost nothing, and silence is certain.
A schedule may change the order of ready tasks, and let time pass sooner.
Nothing else varies from play to play, but for the threads and sockets of a user's server.
"""

import asyncio
import selectors
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from mcp_skew.inprocess.schedule import Schedule

# CPU seconds for the target to come to rest after an input.
HANG_SECONDS = 2.0
# For it to start.
START_SECONDS = 60.0
# Rounds of callbacks with no rest between them, after which the target is taken to be spinning.
_SPIN = 20_000
# The longest that one idle moment waits, in real seconds, for a thread, socket or pipe of a user's server.
_REAL_WAIT = 0.02
# While a socket is open, time passes at least this many times faster than real time, however often timers fire.
_SPEED_UP = 25


class Stuck(KeyboardInterrupt):
    """Raised inside a target that will not yield. asyncio lets only this kind out of a task."""


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise Stuck


@contextmanager
def not_a_hang() -> Iterator[None]:
    """For slow work of the harness's own that the target sets off, such as instrumenting what it imports."""
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)


class Clocks:
    """Makes `time.time` and `time.monotonic` count virtual time too, so that what a target keeps can expire.

    Make it before the target is imported. The harness imports these functions by name, and so keeps the real ones.
    """

    def __init__(self) -> None:
        self.loop: Loop | None = None
        for name in ("time", "monotonic"):
            setattr(time, name, self._ahead(getattr(time, name)))

    def _ahead(self, clock: Callable[[], float]) -> Callable[[], float]:
        return lambda: clock() + (self.loop.ahead if self.loop else 0)


class _Idler(selectors.PollSelector):
    """asyncio calls `select` at the start of each round, with the time for which it has nothing to do."""

    def __init__(self, idle: Callable[[float | None], None]) -> None:
        super().__init__()
        self._idle = idle
        self.watched = 0
        """The first is the loop's own, by which other threads wake it."""
        self.threads: set[asyncio.Future[Any]] = set()
        """A future for each thread whose work a task is waiting for."""

    def register(self, *arguments: Any) -> selectors.SelectorKey:
        key = super().register(*arguments)
        self.watched += 1
        return key

    def unregister(self, fileobj: Any) -> selectors.SelectorKey:
        key = super().unregister(fileobj)
        self.watched -= 1
        return key

    def select(self, timeout: float | None = None) -> list[Any]:
        real_wait = 0.0
        if timeout != 0 and self.threads:
            # A thread works in real time, so virtual time keeps pace with that.
            real_wait = timeout = min(timeout or _REAL_WAIT, _REAL_WAIT)
        elif timeout != 0 and self.watched > 1:
            real_wait = min(timeout / _SPEED_UP, _REAL_WAIT) if timeout else _REAL_WAIT
        if real_wait and (ready := super().select(real_wait)):
            return ready
        self._idle(timeout)
        return []


class Loop(asyncio.SelectorEventLoop):
    _ready: Any
    _scheduled: Any

    def __init__(self) -> None:
        self._idler = _Idler(self._idle)
        super().__init__(self._idler)
        self.raised: list[str] = []
        """Tracebacks of what background tasks and callbacks raised, which asyncio would only log."""
        self.schedule: Schedule | None = None
        self.hang_seconds = HANG_SECONDS
        self._now = self._deadline = self._skipped = self._paced = 0.0
        self._done: Callable[[], bool] = bool
        self._rounds = 0
        self.set_exception_handler(lambda _, context: self.note(context.get("exception")))
        signal.signal(signal.SIGVTALRM, _interrupt)

    def time(self) -> float:
        return self._now

    @property
    def waited(self) -> float:
        """The time less what schedules have skipped, which does not count against the target."""
        return self._now - self._skipped

    @property
    def ahead(self) -> float:
        """The time less what has passed in step with real time."""
        return self._now - self._paced

    def note(self, error: BaseException | None) -> None:
        if isinstance(error, Exception):
            self.raised.append("".join(traceback.format_exception(error)))

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> Any:  # type: ignore[override]
        """There are no threads, so it runs at once."""
        future = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future

    def wait_for_thread(self, finished: asyncio.Future[Any]) -> None:
        """Let time pass no faster than real time until the future is done."""
        self._idler.threads.add(finished)
        finished.add_done_callback(self._idler.threads.discard)

    async def delay(self) -> None:
        """Take as many rounds as the schedule gives a read, a write or a thread."""
        for _ in range(self.schedule.delay() if self.schedule else 0):
            await asyncio.sleep(0)

    def step(self, done: Callable[[], bool], seconds: float) -> bool:
        """Run until all tasks wait with `done` true, or the time is up. False if the target hung."""
        self._done, self._deadline, self._rounds = done, self._now + seconds, 0
        # It repeats, as a target may catch the first.
        signal.setitimer(signal.ITIMER_VIRTUAL, self.hang_seconds, 0.2)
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
            if self.schedule:
                self._follow(self.schedule)
            return
        before = self._now
        if timeout != 0 and self._done():
            self.stop()
        elif timeout and self._now + timeout < self._deadline:
            self._now += timeout
        else:
            self._now = self._deadline
            self.stop()
        if timeout != 0 and self._idler.threads:
            self._paced += self._now - before

    def _follow(self, schedule: Schedule) -> None:
        ready = self._ready
        # Other callbacks keep their places, as asyncio promises their order. A finaliser may add one meanwhile.
        places = (
            [at for at, handle in enumerate(tuple(ready)) if _is_step_of_a_task(handle)]
            if len(ready) > 1
            else []
        )
        if len(places) > 1 and (first := schedule.first_of(len(places))):
            steps = [ready[at] for at in places]
            for at, step in zip(places, steps[first:] + steps[:first], strict=True):
                ready[at] = step
        if (
            self._scheduled
            and (ahead := self._scheduled[0].when() - self._now) > 0
            and schedule.skips_to_timer(ahead)
        ):
            self._now += ahead
            self._deadline += ahead
            self._skipped += ahead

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


def _is_step_of_a_task(handle: Any) -> bool:
    return isinstance(getattr(handle._callback, "__self__", None), asyncio.Task)
