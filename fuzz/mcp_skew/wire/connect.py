"""Open connections to one target over one transport."""

from typing import Protocol

from hypothesis_mcp.case import Case
from mcp_skew.profile import Offer
from mcp_skew.targets import Launcher, Prepared
from mcp_skew.transcript import Transcript
from mcp_skew.wire.pace import Pace
from mcp_skew.wire.pipes import Pipes
from mcp_skew.wire.stdio import StdioSession


class Session(Protocol):
    history: list[Case]
    """The cases played so far."""

    def accepts(self, case: Case) -> bool:
        """Whether the case would fare here as it would on a session of its own."""

    def play(self, case: Case, pace: Pace) -> Transcript: ...

    def close(self) -> None: ...


class Connector(Protocol):
    @property
    def forks(self) -> bool:
        """Whether a new session is cheap, and so anything less than a cold start."""

    def open(self, case: Case, offer: Offer, *, cold: bool, alone: bool) -> Session:
        """A session for the case. With `alone`, on a process that nothing else has used, if there can be one."""

    def close(self) -> None: ...


class StdioConnector:
    def __init__(self, prepared: Prepared) -> None:
        self._launcher = Launcher(prepared)

    @property
    def forks(self) -> bool:
        return self._launcher.forkable

    def open(self, case: Case, offer: Offer, *, cold: bool, alone: bool) -> Session:
        pipes = Pipes(self._launcher.start(cold=cold))
        return StdioSession(pipes, case, offer.barrier, started=self.forks and not cold)

    def close(self) -> None:
        self._launcher.close()


def connector(prepared: Prepared, transport: str) -> Connector:
    return StdioConnector(prepared)
