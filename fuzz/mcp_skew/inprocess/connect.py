"""Put a server that runs in this process on an ordinary bench, so that the same rules judge it."""

import logging
import sys
import warnings
from importlib import import_module
from types import ModuleType

from hypothesis_mcp.case import Case
from hypothesis_mcp.spec.schema import Spec
from mcp_skew.inprocess.asgi import App
from mcp_skew.inprocess.loop import Loop
from mcp_skew.inprocess.pipes import TaskPipes, do_without_threads
from mcp_skew.model.profile import RevisionProfile
from mcp_skew.protocol.http_player import HttpSession
from mcp_skew.protocol.stdio_player import StdioSession
from mcp_skew.runner.case_runner import CaseRunner, ProbedTarget
from mcp_skew.runner.probe import probe
from mcp_skew.targets import command
from mcp_skew.targets.errors import NoSuchTransport
from mcp_skew.targets.families import Family
from mcp_skew.transport.connect import Session

# On virtual time.
_TIMEOUT = 2.0
# An app may keep something of every session that it has had.
_SESSIONS_PER_APP = 300


class InProcess:
    forks = True

    def __init__(self, fronts: ModuleType, loop: Loop) -> None:
        self.clock = loop.time
        self._fronts, self._loop = fronts, loop
        self._app: App | None = None
        self._sessions = 0

    def open(self, case: Case, revision_profile: RevisionProfile, *, cold: bool, alone: bool) -> Session:
        if case.transport == "stdio":
            return StdioSession(
                TaskPipes(self._loop, self._fronts.serve_stdio), case, revision_profile.barrier, started=True
            )
        self._sessions += 1
        if self._app is None or not self._app.fit or self._sessions > _SESSIONS_PER_APP:
            self.close()
            if (app := self._fronts.http_app()) is None:
                raise NoSuchTransport("this release has no Streamable HTTP server")
            self._app, self._sessions = App(self._loop, app), 0
        return HttpSession(self._app, case, revision_profile)

    def close(self) -> None:
        app, self._app = self._app, None
        if app is not None:
            app.close()


def load_fronts(family: Family) -> ModuleType:
    """Import the SDK and its reference server."""
    assert family.in_process is not None
    sys.path.insert(0, str(family.in_process.parent))
    return import_module(family.in_process.stem)


def in_process_runner(fronts: ModuleType, transport: str, loop: Loop) -> CaseRunner:
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    do_without_threads()
    subject = ProbedTarget(command("in process", [sys.executable]), Spec(), _TIMEOUT, transport=transport)
    runner = CaseRunner(subject, InProcess(fronts, loop))
    probe(runner)
    return runner
