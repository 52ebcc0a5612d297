"""The model client as a target of the harness, in memory and on a virtual clock."""

import json
import types
from contextlib import suppress
from functools import partial

from clients import model_client
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_11_25, V2026_07_28
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.model.variant import Role, Transport
from mcp_skew.protocol.actions import ClosePeer, Output, PeerData, Write
from mcp_skew.protocol.client_player import ClientPlayer
from model.virtual import VirtualLink, virtual_runner


@types.coroutine
def suspend():
    """Give way to the link, which resumes the client whenever anything may have changed."""
    yield


class Socket:
    """The client's end. Reads give b"" at the end of the stream."""

    def __init__(self, link, write=None):
        self._link, self.write = link, write
        self.unread, self.closed = b"", False

    async def readline(self, timeout=None):
        await self._link.until(lambda: self.closed or b"\n" in self.unread, timeout)
        line, newline, self.unread = self.unread.partition(b"\n")
        return line + newline

    async def read(self, timeout=None):
        await self._link.until(lambda: self.closed, timeout)
        data, self.unread = self.unread, b""
        return data


class ClientLink(VirtualLink):
    """A link to the harness, and a host to the client."""

    def __init__(self, fault):
        super().__init__()
        self.stdin, self._sockets = Socket(self), []
        self._client = model_client.main(self, fault)
        self._resume()

    def report(self, event, **members):
        self.inputs.append(Output(json.dumps({"event": event, **members}).encode() + b"\n"))

    def connect(self):
        key = len(self._sockets) + 1
        self._sockets.append(Socket(self, lambda data: self.inputs.append(PeerData(key, data))))
        return self._sockets[-1]

    async def until(self, done, timeout=None):
        expired = []
        if timeout and not done():
            self.clock.later(timeout, lambda: (expired.append(True), self._resume()))
        while not done():
            if expired:
                raise TimeoutError
            await suspend()

    async def hang(self):
        await self.until(lambda: False)

    def _resume(self):
        self.run(self._step)

    def _step(self):
        with suppress(StopIteration):
            return self._client.send(None)
        return self.exit(0)

    async def send(self, action):
        socket = self.stdin if isinstance(action, Write) else self._sockets[action.key - 1]
        if isinstance(action, ClosePeer):
            socket.closed = True
        elif not socket.closed:
            socket.unread += action.data
        self._resume()

    async def close(self):
        self._client.close()


def _connect(fault, setup, known):
    return ClientPlayer(setup, {"transport": setup.transport}), ClientLink(fault)


def runner_of(fault="", transport="stdio"):
    profile = Profile(dict.fromkeys((V2025_03_26, V2025_11_25, V2026_07_28), RevisionProfile()))
    return virtual_runner(partial(_connect, fault), Role.CLIENT, Transport(transport), 3.0, profile=profile)
