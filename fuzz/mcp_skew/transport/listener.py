"""Where a client under test finds the harness: a private Unix socket, or a port on the loopback address."""

import os
import socket
import tempfile
from contextlib import ExitStack
from itertools import count
from time import monotonic

from hypothesis_mcp.case.client_delivery import SSE_PATH
from hypothesis_mcp.jsontext import Json
from mcp_skew.model.trace import Ended
from mcp_skew.model.variant import Transport
from mcp_skew.protocol.actions import Action, ClosePeer, IgnorePeer, Input, PeerData, WriteToPeer
from mcp_skew.transport.poller import Stream
from mcp_skew.transport.stdio import ProcessLink


class ListenerLink:
    """The client's own pipes, which carry its calls and reports, and the connections that it makes."""

    def __init__(self, client: ProcessLink, transport: Transport, origins: int = 1) -> None:
        """Over HTTP, each of the `origins` has a port."""
        self._client, self._poller, self._cleanup = client, client.poller, ExitStack()
        self.address: dict[str, Json] = {"transport": transport}
        if transport is Transport.STDIO:
            path = os.path.join(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="skew-")), "s")
            listeners = [socket.create_server(path, family=socket.AF_UNIX)]
            self.address["socket"] = path
        else:
            listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(origins)]
            self.ports = [one.getsockname()[1] for one in listeners]
            path = SSE_PATH if transport is Transport.SSE else "/mcp"
            self.address["url"] = f"http://127.0.0.1:{self.ports[0]}{path}"
        self._listeners = [
            (one, self._poller.watch(Stream(self._cleanup.enter_context(one)))) for one in listeners
        ]
        self._keys = count(1)
        self._peers: dict[int, Stream] = {}
        self._closing: list[Stream] = []
        """Those that are closed once their last bytes are written."""

    async def send(self, action: Action) -> None:
        if not isinstance(action, WriteToPeer | ClosePeer | IgnorePeer):
            await self._client.send(action)
        elif isinstance(action, IgnorePeer):
            self._peers[action.key].readable = False
            self._poller.watch(self._peers[action.key])
        elif isinstance(action, WriteToPeer) and action.key in self._peers:
            self._poller.write(self._peers[action.key], action.data)
        elif peer := self._peers.pop(action.key, None):
            peer.readable = False
            self._closing.append(self._poller.watch(peer))
            self._close_written()

    async def receive(self, seconds: float) -> tuple[list[Input], float]:
        ready = await self._poller.wait(seconds)
        self._close_written()
        for listener in [one for one, incoming in self._listeners if incoming in ready]:
            accepted = listener.accept()[0]
            accepted.setblocking(False)
            ready.append(self._peers.setdefault(next(self._keys), self._poller.watch(Stream(accepted))))
        chunks = ((key, peer.read()) for key, peer in self._peers.items() if peer in ready)
        inputs: list[Input] = [
            PeerData(key, chunk, monotonic()) for key, chunk in chunks if chunk is not None
        ]
        # The wire first, as what was sent there came before the report of how it ended.
        return inputs + self._client.read(ready), self._poller.elapsed

    def _close_written(self) -> None:
        for peer in [peer for peer in self._closing if not peer.unwritten]:
            self._closing.remove(peer)
            peer.close()

    async def ending(self, seen: Ended) -> Ended:
        return await self._client.ending(seen)

    async def close(self) -> None:
        for peer in (*self._peers.values(), *self._closing):
            peer.close()
        self._cleanup.close()
        await self._client.close()
