"""Reach a server that runs in this process through an ordinary runner, so that the same rules judge it."""

import logging
import sys
import warnings
from importlib import import_module
from types import ModuleType

from hypothesis_mcp.spec.schema import Spec
from mcp_skew.inprocess.asgi import App, AsgiLink
from mcp_skew.inprocess.loop import Loop
from mcp_skew.inprocess.pipes import TaskLink, do_without_threads
from mcp_skew.model.profile import RevisionProfile
from mcp_skew.model.trace import Setup
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport, Variant
from mcp_skew.protocol.http_player import HttpPlayer
from mcp_skew.protocol.stdio_player import StdioPlayer
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.probe import probe
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.targets.errors import NoSuchTransport
from mcp_skew.targets.families import Package
from mcp_skew.targets.launch import Command
from mcp_skew.targets.prepared import PreparedTarget
from mcp_skew.transport.connect import Connector
from mcp_skew.transport.connection import Connection, run_virtual

# On virtual time.
_TIMEOUT = 2.0
# An app may keep something of every session that it has had.
_SESSIONS_PER_APP = 300


class InProcess(Connector):
    outlives_connections = True

    def __init__(self, adapter: ModuleType, loop: Loop) -> None:
        self._adapter, self._loop = adapter, loop
        self._app: App | None = None
        self._sessions = 0

    async def open(self, setup: Setup, known: RevisionProfile, *, cold: bool, alone: bool) -> Connection:
        if setup.transport is Transport.STDIO:
            link = TaskLink(self._loop, self._adapter.serve_stdio)
            return Connection(StdioPlayer(setup, known.barrier, started=True), link)
        self._sessions += 1
        if self._app is None or not self._app.fit or self._sessions > _SESSIONS_PER_APP:
            self.close()
            if (app := self._adapter.http_app()) is None:
                raise NoSuchTransport("this release has no Streamable HTTP server")
            self._app, self._sessions = App(self._loop, app), 0
        return Connection(HttpPlayer(setup, self._app.address, known), AsgiLink(self._app))

    def close(self) -> None:
        app, self._app = self._app, None
        if app is not None:
            app.close()


def load_adapter(package: Package) -> ModuleType:
    """Import the SDK and its reference server."""
    assert package.in_process is not None
    sys.path.insert(0, str(package.in_process.parent))
    return import_module(package.in_process.stem)


def probe_in_process(adapter: ModuleType, transport: Transport, loop: Loop) -> ProbedTarget:
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    do_without_threads()
    prepared = PreparedTarget("in process", {(Role.SERVER, transport, DEFAULT_MODE): Command(())})
    target = ProbedTarget(Variant(prepared.name, transport=transport), prepared, Spec(), _TIMEOUT)
    runner = CaseRunner(target, InProcess(adapter, loop))
    probed = run_virtual(probe(runner))
    run_virtual(runner.release())
    runner.close()
    return probed
