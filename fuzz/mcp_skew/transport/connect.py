"""Open connections to one variant of a target. Each role and transport has a connector, listed at the end."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import anyio.to_thread

from mcp_skew.model.profile import RevisionProfile
from mcp_skew.model.trace import Ended, Setup
from mcp_skew.model.variant import AUTH_MODE, Role, Transport, Variant
from mcp_skew.model.web import HOSTS
from mcp_skew.protocol.access import Access
from mcp_skew.protocol.actions import Output
from mcp_skew.protocol.address import Address
from mcp_skew.protocol.client_player import ClientPlayer
from mcp_skew.protocol.http_player import HttpPlayer
from mcp_skew.protocol.oauth.player import AuthPlayer
from mcp_skew.protocol.player import UNRESPONSIVE
from mcp_skew.protocol.sse_player import SsePlayer
from mcp_skew.protocol.stdio_player import StdioPlayer
from mcp_skew.protocol.tokens import with_good_token
from mcp_skew.protocol.waiting import START_TIMEOUT
from mcp_skew.targets import Launcher, PreparedTarget
from mcp_skew.targets.errors import NoSuchTransport, TargetError
from mcp_skew.targets.launch import Command, Url
from mcp_skew.targets.shutdown import Shutdown
from mcp_skew.transport.connection import Connection
from mcp_skew.transport.listener import ListenerLink
from mcp_skew.transport.stdio import ProcessLink, RateLimit
from mcp_skew.transport.streamable_http import HttpLink, HttpServer

_IN_FLIGHT = 12
_HTTP_PLAYERS: dict[Transport, type[HttpPlayer | SsePlayer]] = {
    Transport.HTTP: HttpPlayer,
    Transport.SSE: SsePlayer,
}


class DiedStarting(Exception):
    """The process never began to serve, so there is no connection to play on."""

    def __init__(self, ended: Ended) -> None:
        self.ended = ended


class Connector(ABC):
    concurrency = 1
    """How many connections may be in use at once."""
    outlives_connections = False
    """True if the server goes on after a connection ends, and so has to be told."""
    starts = 0
    """How many processes have been started."""
    access: Access | None = None
    """For a server, what its connections have learned of its limits."""
    hurried: Callable[[], bool] = staticmethod(lambda: False)
    """True once the run is being stopped, and a server cannot be given long to exit."""
    start_timeout = START_TIMEOUT
    """For a process that has to be up before a connection can be opened to it."""

    @abstractmethod
    async def open(self, setup: Setup, known: RevisionProfile, *, cold: bool, alone: bool) -> Connection:
        """With `alone`, to a process that nothing else has used; with `cold`, to one that was not forked."""

    async def release(self) -> None:  # noqa: B027
        """End any process that is kept for later connections."""

    def close(self) -> None:  # noqa: B027
        """End every process."""


class ProcessConnector(Connector):
    def __init__(self, prepared: PreparedTarget, command: Command, timeout: float) -> None:
        self.concurrency = 1 if prepared.rate else _IN_FLIGHT
        self._prepared, self._timeout = prepared, timeout
        shutdown = None if prepared.is_reference else Shutdown(lambda: self.hurried())
        self._launcher = Launcher(command, shutdown, lambda: self.hurried())
        self._rate = RateLimit(prepared.rate)

    async def _start(self, cold: bool) -> ProcessLink:
        process = await anyio.to_thread.run_sync(partial(self._launcher.start, cold=cold))
        self.starts += 1
        return ProcessLink(
            process, self._rate, limit_memory=not self._prepared.is_user_server, launcher=self._launcher
        )

    def _log_of(self, process: ProcessLink) -> Callable[[], bytes] | None:
        return process.take_log if self._prepared.is_user_server else None

    def close(self) -> None:
        self._launcher.close()


class StdioConnector(ProcessConnector):
    def __init__(self, prepared: PreparedTarget, command: Command, timeout: float) -> None:
        super().__init__(prepared, command, timeout)
        self.access = None if prepared.is_reference else Access()

    async def open(self, setup: Setup, known: RevisionProfile, *, cold: bool, alone: bool) -> Connection:
        link = await self._start(cold)
        player = StdioPlayer(setup, known.barrier, started=self._launcher.forks and not cold)
        return Connection(player, link, self._log_of(link))


class ClientConnector(ProcessConnector):
    async def open(self, setup: Setup, known: RevisionProfile, *, cold: bool, alone: bool) -> Connection:
        link = ListenerLink(await self._start(cold), setup.transport)
        return Connection(ClientPlayer(setup, link.address), link)


class AuthClientConnector(ProcessConnector):
    async def open(self, setup: Setup, known: RevisionProfile, *, cold: bool, alone: bool) -> Connection:
        link = ListenerLink(await self._start(cold), setup.transport, len(HOSTS))
        return Connection(AuthPlayer(setup, link.ports), link)


class HttpConnector(ProcessConnector):
    """A process serves one session at a time, so that its death has one cause, and then the next."""

    outlives_connections = True
    _address_of: Callable[[str], Address] = Address

    def __init__(self, prepared: PreparedTarget, command: Command, timeout: float) -> None:
        super().__init__(prepared, command, timeout)
        self._idle: list[tuple[ProcessLink, Address, bool]] = []
        self.access = Access()

    async def open(self, setup: Setup, known: RevisionProfile, *, cold: bool, alone: bool) -> Connection:
        kept = None if alone else next((one for one in self._idle if one[2] == cold), None)
        if kept:
            self._idle.remove(kept)
        process, address = kept[:2] if kept else await self._serve(setup.transport, cold)
        process.stderr.clear()
        player = _HTTP_PLAYERS[setup.transport](setup, address, known, self.access)

        async def release() -> None:
            if alone or player.may_have_harmed_server or process.output_ended:
                await process.close()
            else:
                self._idle.append((process, address, cold))

        server = HttpServer(address, self._timeout, self._prepared.rate, process)
        return Connection(player, HttpLink(server, release), self._log_of(process))

    async def _serve(self, transport: Transport, cold: bool) -> tuple[ProcessLink, Address]:
        """Start a process, and wait for the line in which it gives its URL."""
        process, output, left = await self._start(cold), b"", self.start_timeout
        while b"\n" not in output and not process.output_ended and left > 0:
            inputs, elapsed = await process.receive(left)
            output += b"".join(one.data for one in inputs if isinstance(one, Output))
            left -= max(elapsed, 0.001)
        line = output.partition(b"\n")[0].decode(errors="replace")
        if line.startswith("http://127.0.0.1:"):
            return process, self._address_of(line)
        ended = await process.ending(UNRESPONSIVE)
        await process.close()
        if line == "unsupported":
            name, kind = self._prepared.name, "HTTP+SSE" if transport is Transport.SSE else "Streamable HTTP"
            raise NoSuchTransport(f"{name} has no {kind} server; test it with --transport stdio")
        raise DiedStarting(ended)

    async def release(self) -> None:
        while self._idle:
            await self._idle.pop()[0].close()

    def close(self) -> None:
        self._idle.clear()
        super().close()


class ProtectedConnector(HttpConnector):
    _address_of = staticmethod(with_good_token)


class UrlConnector(Connector):
    """A server that is already running. We cannot tell load from silence there, so sessions take turns."""

    outlives_connections = True

    def __init__(self, launch: Url, timeout: float, rate: float | None) -> None:
        self.access = Access(by_url=True)
        try:
            self._server = HttpServer(Address(launch.url, launch.headers), timeout, rate)
        except ValueError:
            raise TargetError("the URL must be http:// or https://, with a valid host and port") from None

    async def open(self, setup: Setup, known: RevisionProfile, *, cold: bool, alone: bool) -> Connection:
        player = _HTTP_PLAYERS[setup.transport](setup, self._server.address, known, self.access)
        return Connection(player, HttpLink(self._server))


_CONNECTORS: dict[tuple[Role, Transport], type[ProcessConnector]] = {
    (Role.SERVER, Transport.STDIO): StdioConnector,
    (Role.SERVER, Transport.HTTP): HttpConnector,
    (Role.SERVER, Transport.SSE): HttpConnector,
    **{(Role.CLIENT, transport): ClientConnector for transport in Transport},
}
_WITH_AUTHORIZATION: dict[Role, type[ProcessConnector]] = {
    Role.SERVER: ProtectedConnector,
    Role.CLIENT: AuthClientConnector,
}


def connector(prepared: PreparedTarget, variant: Variant, timeout: float) -> Connector:
    """Raises NoSuchRole or NoSuchTransport if the target lacks the variant; so may `open`."""
    launch = prepared.launch(variant.role, variant.transport, variant.mode)
    if isinstance(launch, Url):
        return UrlConnector(launch, timeout, prepared.rate)
    if variant.mode == AUTH_MODE:
        return _WITH_AUTHORIZATION[variant.role](prepared, launch, timeout)
    return _CONNECTORS[variant.role, variant.transport](prepared, launch, timeout)
