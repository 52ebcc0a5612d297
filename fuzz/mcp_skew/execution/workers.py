"""Worker processes, and what each of them keeps between jobs."""

import multiprocessing
import os
import signal
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from mcp_skew.runner.case_runner import CaseRunner, ProbedTarget
from mcp_skew.runner.clients import ClientRunner
from mcp_skew.search.drawing import keep_files_out_of_the_working_folder
from mcp_skew.targets import as_client
from mcp_skew.targets.recipes import follow

J = TypeVar("J")
R = TypeVar("R")

Stage = Callable[[str, int | None], Callable[[int | str], None]]
"""Announces a stage and its number of jobs, and returns what to call with the number finished, or a status."""

# Each bench holds a fork server with an SDK in memory.
_KEPT_RUNNERS = 6
_TICK = 0.2

_runners: OrderedDict[object, CaseRunner] = OrderedDict()
_shared: Any = None
_is_remote = False
STOP, PLAYED = range(2)


def mark_as_remote() -> None:
    """Say that this process is on a cluster, where a subject's paths may be another machine's."""
    global _is_remote
    _is_remote = True


def on_this_machine(subject: ProbedTarget) -> ProbedTarget:
    if not _is_remote or subject.recipe is None:
        return subject
    prepared = replace(follow(subject.recipe), name=subject.prepared.name)
    return replace(subject, prepared=as_client(prepared) if subject.role == "client" else prepared)


def runner_for(subject: ProbedTarget) -> CaseRunner:
    """This process's bench for a target, kept so that its fork server outlasts a job."""
    subject = on_this_machine(subject)
    # Two targets may have one name, and a user's own may differ only in what must not be shown.
    key = (subject.prepared, subject.transport, subject.role)
    if key not in _runners:
        _runners[key] = ClientRunner(subject) if subject.role == "client" else CaseRunner(subject)
    _runners.move_to_end(key)
    while len(_runners) > _KEPT_RUNNERS:
        _runners.popitem(last=False)[1].close()
    _runners[key].subject = subject
    return _runners[key]


def stopped() -> bool:
    """Whether the user has asked to stop. A job then returns what it has."""
    return _shared is not None and bool(_shared[STOP])


def count_played(cases: int) -> None:
    # Unlocked, as a lost update costs only a progress display some accuracy.
    if _shared is not None:
        _shared[PLAYED] += cases


def _start_worker(shared: Any) -> None:
    global _shared
    _shared = shared
    # The parent winds a run down. A handler, as children would inherit being told to ignore these.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    keep_files_out_of_the_working_folder()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


@dataclass
class Workers:
    executor: Executor
    count: int
    shared: Any
    remote: bool = False
    """They may share no file with this process."""

    def stop(self) -> None:
        self.shared[STOP] = 1

    @property
    def stopped(self) -> bool:
        return bool(self.shared[STOP])

    @property
    def played(self) -> int:
        return int(self.shared[PLAYED])

    def each(
        self, work: Callable[[J], R], jobs: Iterable[J], tick: Callable[[int], None]
    ) -> Iterator[tuple[J, R]]:
        """Do the jobs, taking each only when a worker is free, and none after a stop."""
        running: dict[Future[R], J] = {}
        waiting, finished = iter(jobs), 0
        while True:
            while len(running) < self.count and not self.stopped and (job := next(waiting, None)) is not None:
                running[self.executor.submit(work, job)] = job
            tick(finished)
            if not running:
                return
            for future in wait(running, _TICK, FIRST_COMPLETED).done:
                finished += 1
                yield running.pop(future), future.result()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_count() -> int:
    """One more than the cores, as a worker often waits for a target; at most 8, for memory's sake."""
    return min(cores() + 1, 8)


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    context = multiprocessing.get_context("spawn")
    shared = context.RawArray("q", 2)
    with ProcessPoolExecutor(count, context, _start_worker, (shared,)) as executor:
        workers = Workers(executor, count, shared)
        try:
            yield workers
        finally:
            workers.stop()
