"""A reference server's process, serving HTTP."""

import os
from dataclasses import replace
from time import monotonic

from mcp_skew.model.trace import Ended
from mcp_skew.protocol.waiting import START_TIMEOUT
from mcp_skew.targets import PreparedTarget, Process
from mcp_skew.targets.errors import NoSuchTransport
from mcp_skew.targets.families import families
from mcp_skew.targets.process import readable
from mcp_skew.transport.endpoint import Endpoint

_CHUNK = 2**16
_TAIL = 2**17
# Sockets close a moment before the exit status can be read, or the traceback is written.
_EXIT_WAIT = 0.5
_LAST_WORDS = 0.05


def over_http(prepared: PreparedTarget) -> PreparedTarget:
    """The same SDK, running its family's HTTP script."""
    family = families().get(prepared.family)
    if prepared.is_user_server or family is None or family.http is None:
        raise NoSuchTransport(
            f"{prepared.name} can be started only on stdio; to test it over HTTP, start it and give --url"
        )
    argv = (prepared.argv[0], str(family.http))
    return replace(prepared, argv=argv, preload=prepared.preload + family.http_preload)


class Host:
    def __init__(self, process: Process, name: str) -> None:
        """Waits until it serves. `endpoint` is None if it never does, and `ending` then says why."""
        self._process = process
        self._stdout, self._stderr = bytearray(), bytearray()
        self.pipes = {process.stdout: self._stdout, process.stderr: self._stderr}
        """Those still open. Whoever polls must `drain` them, or the child would block on its output."""
        self.suspect = False
        """Something happened that may harm later sessions."""
        deadline = monotonic() + START_TIMEOUT
        while b"\n" not in self._stdout and self.pipes and (left := deadline - monotonic()) > 0:
            self._listen(left)
        line = self._stdout.partition(b"\n")[0].decode(errors="replace")
        if line == "unsupported":
            self.close()
            raise NoSuchTransport(f"{name} has no Streamable HTTP server; test it with --transport stdio")
        self.endpoint = Endpoint(line, untried=False) if line.startswith("http://127.0.0.1:") else None

    @property
    def fit(self) -> bool:
        return bool(self.endpoint and self.pipes) and not self.suspect and self._process.wait(0) is None

    def drain(self, pipe: int) -> None:
        if chunk := os.read(pipe, _CHUNK):
            self.pipes[pipe] += chunk
            del self.pipes[pipe][:-_TAIL]
        else:
            del self.pipes[pipe]

    def _listen(self, timeout: float) -> bool:
        ready = readable(list(self.pipes), timeout) if self.pipes else []
        for pipe in ready:
            self.drain(pipe)
        return bool(ready)

    def forget(self) -> None:
        """What it has written so far is not the next case's doing."""
        self._listen(0)
        self._stderr.clear()

    def ending(self, *, refused: bool = False) -> Ended:
        """How things stand with a child that has failed to answer."""
        self.suspect = True
        for _ in range(16):
            if not self._listen(_LAST_WORDS):
                break
        status = self._process.wait(_EXIT_WAIT if refused or not self.pipes else 0)
        stderr = self._stderr.decode(errors="replace")
        return Ended("unresponsive" if status is None else "exited", status, stderr)

    def close(self) -> None:
        self.suspect = True
        self.pipes.clear()
        self._process.kill()
