"""Show how a command is getting on, and stop it on Ctrl-C."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from mcp_skew.cli.common import INTERRUPTED
from mcp_skew.execution.dask import cluster_workers
from mcp_skew.execution.workers import Stage, Workers, local_workers

# With no terminal to redraw, progress is a line now and then.
_FIRST_LINE = 20
_BETWEEN_LINES = 60


@contextmanager
def working(count: int, scheduler: str | None = None) -> Iterator[tuple[Workers, Stage]]:
    """Workers, with their progress on stderr. Ctrl-C stops them in good order; a second one does not wait."""
    errors = Console(stderr=True)
    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    with (
        local_workers(count) if scheduler is None else cluster_workers(scheduler) as workers,
        Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as progress,
    ):
        task = progress.add_task("")

        def stage(name: str, total: int | None) -> Callable[[int | str], None]:
            next_line = time.monotonic() + _FIRST_LINE
            if total != 0 and not errors.is_terminal and not workers.stopped:
                print(f"{name}...", file=sys.stderr, flush=True)

            def tick(finished: int | str) -> None:
                nonlocal next_line
                done = f"{workers.played:,} cases played" if total is None else f"{finished} of {total}"
                done = finished if isinstance(finished, str) else done
                if not errors.is_terminal and time.monotonic() > next_line:
                    next_line += _BETWEEN_LINES
                    print(f"{name}: {done}", file=sys.stderr, flush=True)
                progress.update(task, description="Stopping" if workers.stopped else f"{name}: {done}")

            return tick

        def interrupt(number: int, frame: FrameType | None) -> None:
            if workers.stopped:
                progress.stop()
                os._exit(INTERRUPTED)
            workers.stop()

        previous = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield workers, stage
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
