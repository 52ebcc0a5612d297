"""Run a campaign on a reference server that spy/sitecustomize.py watches."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from mcp_skew.execution.workers import local_workers
from mcp_skew.model.report import Report
from mcp_skew.model.variant import DEFAULT_MODE, Transport
from mcp_skew.search import campaign
from mcp_skew.search.plan import Plan
from mcp_skew.targets import Launcher, PreparedTarget, parse_target, prepare

SPY = Path(__file__).absolute().with_name("spy")


def watched(target: str, **logs: Path) -> PreparedTarget:
    spy = tuple((name, str(path)) for name, path in {"PYTHONPATH": SPY, **logs}.items())
    return prepare(parse_target(target)).with_commands(lambda one: replace(one, env=(*(one.env or ()), *spy)))


def run(plan: Plan, workers: int, modes: Sequence[str] = (DEFAULT_MODE,)) -> Report:
    with local_workers(workers) as pool:
        return campaign.run(plan, pool, modes)


@contextmanager
def serving(prepared: PreparedTarget) -> Iterator[str]:
    """The URL of the target's HTTP server, whose log is read and dropped, as it would block otherwise."""

    def drain(log: int) -> None:
        with open(log, "rb") as file:
            while file.read(4096):
                pass

    with Launcher(prepared.launch(transport=Transport.HTTP)) as launcher:
        process = launcher.start()
        for pipe in (process.stdout, process.stderr):
            os.set_blocking(pipe, True)
        threading.Thread(target=drain, args=(os.dup(process.stderr),), daemon=True).start()
        yield os.read(process.stdout, 200).decode().strip()
