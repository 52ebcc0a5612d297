"""Hand jobs to worker processes, and follow them."""

import gc
import importlib
import math
import multiprocessing
import os
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator, MutableSequence, Sized
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Any, TypeVar

import anyio

from mcp_skew.execution.process import SPAWN, WorkerProcess, signals_held
from mcp_skew.execution.worker import PLAYED, STOP, Worker
from mcp_skew.model.access import Loss, Retries
from mcp_skew.targets.process import kill_group

J = TypeVar("J")
R = TypeVar("R")
JobResult = tuple[R, list[tuple[str, Retries]], Loss | None]

_TICK = 0.2
# A job that is still running this long after its deadline is blocked, as in an installer, and is left behind.
_OVERTIME = 1.0
# A long job has much to judge and many processes to end, so it gets this share of its time if that is more.
_OVERTIME_SHARE = 0.03
# So is one that is still running this long after a stop. Of the 5 s that a stop may take, the rest is for reports.
_WIND_DOWN = 2.5
# With no stop, how long a worker gets at the end to shut down the servers that it has kept.
_CLOSING = 4.0

worker = Worker()
"""This process's own."""


class Progress:
    """Told how a command is getting on. This one shows nothing."""

    def begin(self, stage: str, total: int | None = None, deadline: float = math.inf) -> None:
        """A stage ends at its total or, by `monotonic`, at its deadline."""

    def update(self, done: int | str) -> None:
        """How much of the total is done, or a status."""

    def say(self, line: str) -> None: ...


@dataclass
class Workers:
    executors: list[Executor]
    """One for each job that can run at a time."""
    shared: MutableSequence[int]
    news: Any
    """A queue of what the workers announce."""
    remote: bool = False
    """True if they may share no file with this process."""
    progress: Progress = field(default_factory=Progress)
    retries: dict[str, Retries] = field(default_factory=dict)
    """By the name of each target."""
    loss: Loss | None = None
    """The first loss of access, which stops the workers."""
    _homes: dict[object, int] = field(default_factory=dict)
    _employed: set[int] = field(default_factory=set)
    _left_behind: set[int] = field(default_factory=set)
    _announced: set[str] = field(default_factory=set)
    _give_up_at: float = math.inf

    def stop(self) -> None:
        self.shared[STOP] = 1
        self._give_up_at = min(self._give_up_at, monotonic() + _WIND_DOWN)

    @property
    def stopped(self) -> bool:
        return bool(self.shared[STOP])

    @property
    def played(self) -> int:
        return self.shared[PLAYED]

    @property
    def count(self) -> int:
        return len(self.executors)

    def each(
        self,
        work: Callable[[Worker, J], Awaitable[R]],
        jobs: Iterable[J],
        stage: str | Callable[[], None],
        *,
        home: Callable[[J], object] | None = None,
        deadline: float = math.inf,
    ) -> Iterator[tuple[J, R]]:
        """Do the jobs, taking each only when a worker is free, and none after a stop or the deadline.

        `stage` names them for the user, or is called to show progress in a way of its own. A job goes
        to the worker that last had one with the same `home`, if that worker is free.
        """
        if isinstance(stage, str):
            self.progress.begin(stage, len(jobs) if isinstance(jobs, Sized) else None)
        running: dict[Future[JobResult[R]], tuple[J, int]] = {}
        waiting, finished = iter(jobs), 0
        overtime = max(_OVERTIME, (deadline - monotonic()) * _OVERTIME_SHARE)
        while True:
            free = sorted({*range(self.count)} - {place for _, place in running.values()} - self._left_behind)
            while free and not self.stopped and monotonic() < deadline and (job := next(waiting, None)):
                key = home and home(job)
                free.remove(place := self._homes[key] if key and self._homes.get(key) in free else free[0])
                self._homes[key] = place
                running[self.submit(place, run_job, work, job, deadline - monotonic())] = job, place
            for news, line in self.take_news():
                if news not in self._announced:
                    self._announced.add(news)
                    self.progress.say(line)
            self.progress.update(finished) if isinstance(stage, str) else stage()
            if not running or monotonic() > min(deadline + overtime, self._give_up_at):
                self._left_behind.update(place for _, place in running.values())
                return
            for future in wait(running, _TICK, FIRST_COMPLETED).done:
                finished += 1
                yield running.pop(future)[0], self._unpacked(future.result())

    def submit(self, place: int, work: Callable[..., R], *arguments: object) -> Future[R]:
        self._employed.add(place)
        # A cluster may have shrunk since the place was chosen, and all its places share one executor.
        executors = self.executors
        return executors[place % len(executors)].submit(work, *arguments)

    def _unpacked(self, done: JobResult[R]) -> R:
        result, retries, loss = done
        for name, more in retries:
            self.retries[name] = self.retries.get(name, Retries()) + more
        # A loss that follows a signal is not why the run ends.
        if loss and not self.stopped:
            self.loss = loss
            self.stop()
        return result

    def warm_up(self, module: str) -> None:
        """Have every worker start and import a module now, as it will be needed."""
        for executor in self.executors:
            executor.submit(_load, module)

    def take_news(self) -> Iterator[tuple[str, str]]:
        while not self.news.empty():
            yield self.news.get()


def run_job(work: Callable[[Worker, J], Awaitable[R]], job: J, seconds: float) -> JobResult[R]:
    async def released() -> R:
        try:
            return await work(worker, job)
        finally:
            await worker.release()

    worker.deadline, worker.loss = monotonic() + seconds, None
    return anyio.run(released), worker.take_retries(), worker.loss


def _load(module: str) -> None:
    importlib.import_module(module)


def _start_worker(shared: MutableSequence[int], news: Any) -> None:
    worker.shared, worker.announce = shared, lambda key, line: news.put((key, line))
    # Traces are many and short-lived, and looking for cycles among them at the default pace is slow.
    gc.set_threshold(20_000, 20)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _close_worker() -> None:
    anyio.run(worker.close)
    gc.freeze()  # Collecting garbage is most of what exiting takes.


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    kill_group(os.getpid())


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_count() -> int:
    """One more than the cores, as a worker often waits for a target; at most 8, for memory's sake."""
    return min(cores() + 1, 8)


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    """Each process is started when it gets its first job."""
    # These start multiprocessing's resource tracker, which a SIGHUP to our group would otherwise kill.
    with signals_held():
        shared: Any = SPAWN.RawArray("q", 2)
        news = SPAWN.SimpleQueue()
    processes = [WorkerProcess(partial(_start_worker, shared, news)) for _ in range(count)]
    workers = Workers([*processes], shared, news)
    try:
        yield workers
    except BaseException:
        workers.stop()
        raise
    finally:
        for process in processes:
            process.dismiss(_close_worker)
        # One that has only been warming up has no server to shut down.
        until, awaited = monotonic() + _CLOSING, workers._employed - workers._left_behind
        for place, process in sorted(enumerate(processes), key=lambda pair: pair[0] in awaited):
            process.end(min(until, workers._give_up_at) - monotonic() if place in awaited else 0)
