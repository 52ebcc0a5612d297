"""Reach a target that runs in this process through an ordinary runner, so that the same rules judge it."""

from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

from mcp_skew.inprocess.asgi import App, AsgiLink
from mcp_skew.inprocess.client import ClientLink, do_without_sockets
from mcp_skew.inprocess.fronts import Fronts
from mcp_skew.inprocess.loop import HANG_SECONDS, START_SECONDS, Loop
from mcp_skew.inprocess.pipes import TaskLink
from mcp_skew.inprocess.schedule import Schedule
from mcp_skew.model.profile import RevisionProfile
from mcp_skew.model.trace import Setup, Trace
from mcp_skew.model.variant import Role, Transport
from mcp_skew.protocol.client_player import ClientPlayer
from mcp_skew.protocol.http_player import HttpPlayer
from mcp_skew.protocol.player import Player
from mcp_skew.protocol.stdio_player import StdioPlayer
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.harmless import harmless_case
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.targets.errors import NoSuchTransport
from mcp_skew.transport.connect import Connector
from mcp_skew.transport.connection import Connection, run_virtual

# An app may keep something of every session that it has had.
_SESSIONS_PER_APP = 300


class _Scheduled(Connection):
    """A case's schedule begins with its first step, so that it means the same on a new connection and a used one."""

    loop: Loop
    _unused = b""

    async def go_on(self) -> Trace | None:
        self._unused = self._script.case.schedule
        try:
            return await super().go_on()
        finally:
            self.loop.schedule, self._unused = None, b""

    async def _send_queued(self) -> None:
        if self._unused and self._script.has_begun:
            self.loop.schedule, self._unused = Schedule(self._unused), b""
        await super()._send_queued()


class InProcess(Connector):
    def __init__(self, fronts: Fronts, loop: Loop, role: Role) -> None:
        self.fronts, self.loop = fronts, loop
        self.outlives_connections = role is Role.SERVER
        self._app: App | None = None
        self._sessions, self._players = 0, WeakSet[Player]()
        if role is Role.CLIENT:
            do_without_sockets()

    async def open(self, setup: Setup, known: RevisionProfile, *, cold: bool, alone: bool) -> Connection:
        log = self._take_log if self.fronts.log is not None else None
        if setup.role is Role.CLIENT:
            assert self.fronts.run_client is not None
            link = ClientLink(self.loop, self.fronts.run_client, setup.transport)
            connection = _Scheduled(ClientPlayer(setup, link.address), link)
        elif setup.transport is Transport.STDIO:
            player = StdioPlayer(setup, known.barrier, started=True)
            connection = _Scheduled(player, TaskLink(self.loop, self.fronts.serve_stdio), log)
        else:
            app = self._fit_app()
            connection = _Scheduled(HttpPlayer(setup, app.address, known), AsgiLink(app), log)
            self._players.add(connection.player)
        connection.loop = self.loop
        return connection

    def _take_log(self) -> bytes:
        log = self.fronts.log
        assert log is not None
        taken, log[:] = bytes(log), b""
        return taken

    def _fit_app(self) -> App:
        self._sessions += 1
        if self._app is None or not self._app.fit or self._sessions > _SESSIONS_PER_APP:
            self.close()
            if (app := self.fronts.http_app()) is None:
                raise NoSuchTransport("this release has no Streamable HTTP server")
            self._app, self._sessions = App(self.loop, app), 0
        return self._app

    def warm_up(self, target: ProbedTarget) -> str | None:
        """Have the target import what it needs only to serve. Says what went wrong, if it does not answer."""
        self.loop.hang_seconds = max(HANG_SECONDS, target.call_timeout or 0)
        with self.starting():
            traces = [
                run_virtual(CaseRunner(target, self).play_alone(harmless_case(target, revision))).trace
                for revision in target.profile.revisions
            ]
        if ended := traces[-1].ended:
            return ended.exception or str(ended)
        return None if traces[-1].events else "it did not connect"

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Imports take longer than a hang does."""
        usual, self.loop.hang_seconds = self.loop.hang_seconds, START_SECONDS
        try:
            yield
        finally:
            self.loop.hang_seconds = usual

    def retire_if_unfit(self) -> None:
        """After a case that may have harmed the app, the sessions of other runners must not go on with it."""
        if self._app and not self._app.fit:
            self.close()

    def close(self) -> None:
        app, self._app = self._app, None
        for player in self._players:
            player.reusable = False
        self._players.clear()
        if app is not None:
            app.close()
