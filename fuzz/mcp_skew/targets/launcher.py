"""Start a prepared target, by fork where that is faithful and cold otherwise."""

from typing import Self

from mcp_skew.targets.forking import ForkFailed, ForkServer
from mcp_skew.targets.prepared import PreparedTarget
from mcp_skew.targets.process import ColdProcess, Process


class Launcher:
    """Owns the processes that it starts. Make one in each worker; it is not for sharing."""

    def __init__(self, prepared: PreparedTarget) -> None:
        self.prepared = prepared
        #: Turns False for good once the fork server fails.
        self.forkable = prepared.forkable
        self._server: ForkServer | None = None
        self._started: list[Process] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def start(self, *, cold: bool = False) -> Process:
        """A fresh process in a session of its own; ``cold`` runs the real command."""
        forked = self._fork() if self.forkable and not cold else None
        process = forked or ColdProcess(self.prepared, self.prepared.argv)
        self._started = [*(other for other in self._started if not other.closed), process]
        return process

    def close(self) -> None:
        """Kill every process started here, and the fork server."""
        while self._started:
            self._started.pop().kill()
        self._stop_server()

    def _fork(self) -> Process | None:
        try:
            self._server = self._server or ForkServer(self.prepared)
            return self._server.fork()
        except ForkFailed:
            self.forkable = False
            self._stop_server()
            return None

    def _stop_server(self) -> None:
        server, self._server = self._server, None
        if server is not None:
            server.close()
