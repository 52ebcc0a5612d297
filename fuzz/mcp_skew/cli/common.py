"""What the commands share: exit statuses, argument types, progress and Ctrl-C."""

import argparse
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Final

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from mcp_skew.execution.dask import cluster_workers
from mcp_skew.execution.workers import Stage, Workers, default_count, local_workers
from mcp_skew.report.files import RENDERERS

CLEAN: Final = 0
FINDINGS: Final = 1
UNUSABLE: Final = 2
INTERRUPTED: Final = 130

# With no terminal to redraw, progress is a line now and then.
_FIRST_LINE = 20
_BETWEEN_LINES = 60


class UsageError(Exception):
    """The command cannot be carried out as given. The message says why."""


def console() -> Console:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    return Console(highlight=False, markup=False, emoji=False)


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
        return int(text)

    return whole_number


def seconds(text: str) -> float:
    if not math.isfinite(value := float(text)) or not 0 < value <= 1e6:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0, up to a million")
    return value


def report_path(text: str) -> Path:
    """Checked before the run, so that its results are not lost after it."""
    path = Path(text)
    if path.suffix.lower() not in RENDERERS:
        raise argparse.ArgumentTypeError(f"{text!r} must end in one of {', '.join(RENDERERS)}")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise argparse.ArgumentTypeError(f"{text!r} cannot be written as a file")
    return path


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


def add_workers(parser: argparse.ArgumentParser) -> None:
    about = "processes (default here: %(default)s)"
    parser.add_argument("--workers", type=at_least(1), default=default_count(), metavar="N", help=about)


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    about = "work on a Dask cluster in place of --workers, as in tcp://HOST:8786"
    parser.add_argument("--scheduler", metavar="ADDRESS", help=about)
