"""Show on stderr how a command is getting on, and stop it on a signal."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic

from rich.console import Console
from rich.status import Status
from rich.text import Text

from mcp_skew.cli import common, signals
from mcp_skew.execution.dask import cluster_workers
from mcp_skew.execution.workers import Progress, Workers, local_workers
from mcp_skew.report.redact import Redactor
from mcp_skew.report.terminal.page import Page, wrapped

# With no terminal to redraw, progress is a line now and then.
_FIRST_LINE = 10
_BETWEEN_LINES = 30


def describe(stage: str, done: int | str, total: int | None, elapsed: float, allowed: float) -> str:
    """`allowed` is the time until the stage's deadline, which may be infinite."""
    if isinstance(done, str):
        return f"{stage}: {done}"
    left = min(allowed, elapsed * (total - done) / done) if total and done else allowed
    amount = f"{done:,} cases" if total is None else f"{min(done, total):,} of {total:,}"
    remaining = f", {timedelta(seconds=round(max(left, 0)))} left" if left < math.inf else ""
    return f"{stage}: {amount}{remaining}"


class Display(Progress):
    def __init__(
        self, workers: Workers, secrets: Iterable[str], clock: Callable[[], float] = monotonic
    ) -> None:
        self._workers, self._redactor, self._clock = workers, Redactor(secrets), clock
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        self.status = Status("", console=self._console)
        self._has_spoken = False

    def begin(self, stage: str, total: int | None = None, deadline: float = math.inf) -> None:
        self._stage, self._total, self._deadline, self._began = stage, total, deadline, self._clock()
        self._next_line = self._began + _FIRST_LINE
        if total != 0 and not self._console.is_terminal and not self._workers.stopped:
            self.say(f"{stage}...")

    def update(self, done: int | str) -> None:
        now = self._clock()
        line = describe(self._stage, done, self._total, now - self._began, self._deadline - now)
        if self._console.is_terminal:
            self.status.update(Text("Stopping" if self._workers.stopped else line))
            self.status.start()
        elif now > self._next_line:
            self._next_line = now + _BETWEEN_LINES
            self.say(line)

    def say(self, line: str) -> None:
        # Dim, as it is the report that counts.
        page = Page(self._console.width if self._console.is_terminal else common.console().width)
        first, *rest = wrapped(self._redactor.text(line), page.width - 2) or [""]
        for text in (first, *(f"  {one}" for one in rest)):
            page.line((text, "dim"))
        page.print(self._console)
        self._has_spoken = True

    def end(self) -> None:
        self.status.stop()
        if self._has_spoken and self._console.is_terminal:
            self._console.print()


@contextmanager
def working(count: int, scheduler: str | None = None, secrets: Iterable[str] = ()) -> Iterator[Workers]:
    """Workers, with their progress shown. From here on a signal stops them, and the command goes on to report."""
    with local_workers(count) if scheduler is None else cluster_workers(scheduler) as workers:
        workers.progress = display = Display(workers, secrets)
        signals.on_signal(workers.stop)
        try:
            yield workers
        finally:
            display.end()
