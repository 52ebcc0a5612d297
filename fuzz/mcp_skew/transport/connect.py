"""Open connections to one target over one transport."""

from typing import Protocol

from hypothesis_mcp.case import Case
from mcp_skew.model.profile import RevisionProfile
from mcp_skew.model.trace import Trace
from mcp_skew.protocol.http_player import FailedStartSession, HttpSession
from mcp_skew.protocol.stdio_player import StdioSession
from mcp_skew.protocol.waiting import WaitPolicy
from mcp_skew.targets import Launcher, PreparedTarget
from mcp_skew.transport.endpoint import Endpoint
from mcp_skew.transport.http_server import Host, over_http
from mcp_skew.transport.stdio import Pipes


class Session(Protocol):
    history: list[Case]
    """The cases played so far."""

    def accepts(self, case: Case) -> bool:
        """Whether the case would fare here as it would on a session of its own."""

    def play(self, case: Case, waits: WaitPolicy) -> Trace: ...

    def close(self) -> None: ...


class Connector(Protocol):
    @property
    def forks(self) -> bool:
        """Whether a new session is cheap, and so anything less than a cold start."""

    def open(self, case: Case, revision_profile: RevisionProfile, *, cold: bool, alone: bool) -> Session:
        """A session for the case. With `alone`, on an unused process, if there can be one."""

    def close(self) -> None: ...


class StdioConnector:
    def __init__(self, prepared: PreparedTarget) -> None:
        self._launcher = Launcher(prepared)

    @property
    def forks(self) -> bool:
        return self._launcher.forkable

    def open(self, case: Case, revision_profile: RevisionProfile, *, cold: bool, alone: bool) -> Session:
        pipes = Pipes(
            self._launcher.start(cold=cold),
            self._launcher.prepared.rate,
            capped=not self._launcher.prepared.is_user_server,
        )
        return StdioSession(pipes, case, revision_profile.barrier, started=self.forks and not cold)

    def close(self) -> None:
        self._launcher.close()


class HttpConnector:
    """Starts the reference server. One process serves the shared sessions, until something is amiss."""

    def __init__(self, prepared: PreparedTarget) -> None:
        self._launcher = Launcher(over_http(prepared))
        self._shared: Host | None = None
        self._sessions: list[HttpSession] = []

    @property
    def forks(self) -> bool:
        return self._launcher.forkable

    def open(self, case: Case, revision_profile: RevisionProfile, *, cold: bool, alone: bool) -> Session:
        if own := cold or alone:
            host = self._start(cold)
        elif self._shared and self._shared.fit:
            host = self._shared
        else:
            if self._shared:
                self._shared.close()
            host = self._shared = self._start(cold)
        if host.endpoint is None:
            return FailedStartSession(host)
        session = HttpSession(host.endpoint, case, revision_profile, host, owns_host=own)
        self._sessions = [*(other for other in self._sessions if not other.closed), session]
        return session

    def _start(self, cold: bool) -> Host:
        return Host(self._launcher.start(cold=cold), self._launcher.prepared.name)

    def close(self) -> None:
        if self._shared:
            self._shared.close()
            self._shared = None
        while self._sessions:
            self._sessions.pop().close()
        self._launcher.close()


class UrlConnector:
    """A server that is already running, so that a new session is as fresh as anything gets."""

    forks = False

    def __init__(self, url: str, prepared: PreparedTarget) -> None:
        self._endpoint = Endpoint(url, prepared.headers, prepared.rate)
        self._sessions: list[HttpSession] = []

    def open(self, case: Case, revision_profile: RevisionProfile, *, cold: bool, alone: bool) -> Session:
        session = HttpSession(self._endpoint, case, revision_profile)
        self._sessions = [*(other for other in self._sessions if not other.closed), session]
        return session

    def close(self) -> None:
        while self._sessions:
            self._sessions.pop().close()


def connector(prepared: PreparedTarget, transport: str) -> Connector:
    """Raises NoSuchTransport, as `open` may, if the target cannot be served over this transport."""
    if prepared.url is not None:
        return UrlConnector(prepared.url, prepared)
    return HttpConnector(prepared) if transport == "http" else StdioConnector(prepared)
