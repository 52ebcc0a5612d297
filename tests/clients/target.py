"""The model client as a target of the harness, in memory and on a virtual clock."""

import json
import types
from contextlib import suppress
from functools import partial

from clients import model_client
from hypothesis_mcp.case.client_delivery import SSE_PATH
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_11_25, V2026_07_28
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.model.variant import Role, Transport
from mcp_skew.protocol.actions import ClosePeer, IgnorePeer, Output, PeerData, Write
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

    async def _take(self, is_enough, size):
        await self._link.until(lambda: self.closed or is_enough())
        data, self.unread = self.unread[: size()], self.unread[size() :]
        return data

    async def readline(self):
        return await self._take(
            lambda: b"\n" in self.unread, lambda: self.unread.find(b"\n") + 1 or len(self.unread)
        )

    async def read(self):
        return await self._take(lambda: False, lambda: len(self.unread))

    async def read_some(self):
        return await self._take(lambda: self.unread, lambda: len(self.unread))

    async def read_exactly(self, size):
        return await self._take(lambda: len(self.unread) >= size, lambda: size)

    def close(self):
        self.closed = True
        self.write(b"")


class ClientLink(VirtualLink):
    """A link to the harness, and a host to the client, whose tasks it runs in turn."""

    def __init__(self, fault, main=model_client.main):
        super().__init__()
        self.stdin, self._sockets = Socket(self), []
        self._tasks, self._moved = [], False
        self._main = main(self, fault)
        self.spawn(self._main)
        self._resume()

    def report(self, event, **members):
        finite = json.loads(json.dumps(members), parse_constant=lambda _: None)
        self.inputs.append(Output(json.dumps({"event": event, **finite}).encode() + b"\n"))

    def connect(self):
        key = len(self._sockets) + 1
        self._sockets.append(
            Socket(self, lambda data: self.inputs.append(PeerData(key, data, self.clock.now)))
        )
        return self._sockets[-1]

    def spawn(self, task):
        self._tasks.append(task)
        self._moved = True

    async def until(self, done, timeout=None):
        expired = []
        if timeout and not done():
            self.clock.later(timeout, lambda: (expired.append(True), self._resume()))
        while not done() and not expired:
            await suspend()
        self._moved = True

    async def sleep(self, seconds):
        await self.until(lambda: False, seconds)

    def _resume(self):
        self._moved = True
        while self._moved:
            self._moved = False
            for task in list(self._tasks):
                self.run(self._step, task)

    def _step(self, task):
        with suppress(StopIteration):
            return task.send(None)
        self._tasks.remove(task)
        self._moved = True
        return self.exit(0) if task is self._main else None

    async def send(self, action):
        socket = self.stdin if isinstance(action, Write) else self._sockets[action.key - 1]
        if isinstance(action, ClosePeer):
            socket.closed = True
        elif not socket.closed and not isinstance(action, IgnorePeer):
            socket.unread += action.data
        self._resume()

    async def close(self):
        for task in self._tasks:
            task.close()


def _connect(fault, setup, known):
    paths = {"http": "/mcp", "sse": SSE_PATH}
    url = {"url": f"http://127.0.0.1:1{paths[setup.transport]}"} if setup.transport in paths else {}
    return ClientPlayer(setup, {"transport": setup.transport} | url), ClientLink(fault)


def runner_of(fault="", transport="stdio"):
    profile = Profile(dict.fromkeys((V2025_03_26, V2025_11_25, V2026_07_28), RevisionProfile()))
    return virtual_runner(partial(_connect, fault), Role.CLIENT, Transport(transport), 3.0, profile=profile)
