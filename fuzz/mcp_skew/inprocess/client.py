"""A reference client as a task, behind the same link as a child's pipes and sockets.

The SDK still frames messages and speaks HTTP itself. Only the process that it would start, and the sockets that it
would open, are streams in memory.
"""

import asyncio
import socket
import ssl
from collections import deque
from collections.abc import Awaitable, Callable
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import count
from typing import Any

import anyio
import anyio.abc

from hypothesis_mcp.jsontext import Json
from mcp_skew.inprocess.loop import Loop
from mcp_skew.inprocess.pipes import ending_of
from mcp_skew.model.trace import Ended
from mcp_skew.model.variant import Transport
from mcp_skew.protocol.actions import (
    Action,
    CloseInput,
    ClosePeer,
    Input,
    Output,
    PeerData,
    Write,
    WriteToPeer,
)

RunClient = Callable[[asyncio.StreamReader, Callable[[bytes], None]], Awaitable[None]]
"""It reads its orders from the first, and gives each line of its reports to the second."""

# Above any that Linux gives out, as an SDK may signal its server's process group.
_NOBODYS_PID = 2**30
_LONGEST_ORDER = 2**28
_link: ContextVar["ClientLink"] = ContextVar("link")


class _Socket(anyio.abc.ByteStream):
    """The client's end of a connection to the harness."""

    def __init__(self, link: "ClientLink", key: int) -> None:
        self._link, self._key = link, key
        self._chunks: deque[bytes] = deque()
        self._changed = asyncio.Event()
        self._has_sent_eof = self._is_closed = False
        self.dropped = asyncio.Event()

    def feed(self, data: bytes) -> None:
        self._chunks.append(data)
        self._changed.set()

    def drop(self) -> None:
        self.dropped.set()
        self._changed.set()

    async def receive(self, max_bytes: int = 65536) -> bytes:
        await asyncio.sleep(0)
        while not (self._chunks or self.dropped.is_set() or self._is_closed):
            self._changed.clear()
            await self._changed.wait()
        await self._link.loop.delay()
        if self._is_closed:
            raise anyio.ClosedResourceError
        if not self._chunks:
            raise anyio.EndOfStream
        data = b"".join(self._chunks)
        self._chunks = deque([data[max_bytes:]] if data[max_bytes:] else [])
        return data[:max_bytes]

    async def send(self, item: bytes) -> None:
        await asyncio.sleep(0)
        if self._has_sent_eof:
            raise anyio.ClosedResourceError
        if self.dropped.is_set():
            raise anyio.BrokenResourceError
        if item:
            self._link.hear(self._key, item)
        await self._link.loop.delay()

    async def send_eof(self) -> None:
        if not (self._has_sent_eof or self.dropped.is_set()):
            self._link.hear(self._key, b"")
        self._has_sent_eof = True

    async def aclose(self) -> None:
        await self.send_eof()
        self._is_closed = True
        self._changed.set()


class _Input(anyio.abc.ByteSendStream):
    def __init__(self, both_ways: _Socket) -> None:
        self._socket = both_ways

    async def send(self, item: bytes) -> None:
        await self._socket.send(item)

    async def aclose(self) -> None:
        await self._socket.send_eof()


class _Process(anyio.abc.Process):
    """Stands for the relay, which ends when the harness hangs up."""

    pid, stderr = _NOBODYS_PID, None

    def __init__(self, both_ways: _Socket) -> None:
        self._socket = both_ways

    @property
    def stdin(self) -> _Input:
        return _Input(self._socket)

    @property
    def stdout(self) -> _Socket:
        return self._socket

    @property
    def returncode(self) -> int | None:
        return 0 if self._socket.dropped.is_set() else None

    async def wait(self) -> int:
        await self._socket.dropped.wait()
        return 0

    def send_signal(self, signal: int) -> None:
        self._socket.drop()

    def terminate(self) -> None:
        self._socket.drop()

    def kill(self) -> None:
        self._socket.drop()

    async def aclose(self) -> None:
        await self._socket.aclose()
        await self.wait()


def do_without_sockets() -> None:
    async def open_process(*arguments: Any, **options: Any) -> _Process:
        return _Process(_link.get().accept())

    async def connect_tcp(*arguments: Any, **options: Any) -> _Socket:
        return _link.get().accept()

    anyio.open_process, anyio.connect_tcp = open_process, connect_tcp  # type: ignore[assignment]
    # Each HTTP client would read every trusted certificate, which takes longer than ten cases. No case uses TLS.
    for name in ("load_verify_locations", "load_default_certs"):
        setattr(ssl.SSLContext, name, lambda *arguments, **options: None)


@cache
def _reserved_port() -> socket.socket:
    """Nothing listens on it, so a client that fetches a schema by other means reaches nobody."""
    reserved = socket.socket()
    reserved.bind(("127.0.0.1", 0))
    return reserved


class ClientLink:
    def __init__(self, loop: Loop, run_client: RunClient, transport: Transport) -> None:
        self.loop = loop
        where = {"url": f"http://127.0.0.1:{_reserved_port().getsockname()[1]}/mcp"}
        self.address: dict[str, Json] = {"transport": transport}
        self.address |= where if transport is Transport.HTTP else {"socket": "in process"}
        self._keys, self._sockets = count(1), dict[int, _Socket]()
        self._inputs: list[Input] = []
        self._orders = asyncio.StreamReader(_LONGEST_ORDER, loop)
        self._stuck = False
        context = copy_context()
        context.run(_link.set, self)
        client = run_client(self._orders, lambda line: self._inputs.append(Output(line)))
        self._task = context.run(asyncio.ensure_future, client, loop=loop)

    def accept(self) -> _Socket:
        key = next(self._keys)
        return self._sockets.setdefault(key, _Socket(self, key))

    def hear(self, key: int, data: bytes) -> None:
        self._inputs.append(PeerData(key, data, self.loop.time()))

    async def send(self, action: Action) -> None:
        if isinstance(action, Write):
            self._orders.feed_data(action.data)
        elif isinstance(action, CloseInput):
            self._orders.feed_eof()
        elif isinstance(action, WriteToPeer) and action.key in self._sockets:
            self._sockets[action.key].feed(action.data)
        elif isinstance(action, ClosePeer) and action.key in self._sockets:
            self._sockets.pop(action.key).drop()

    async def receive(self, seconds: float) -> tuple[list[Input], float]:
        began = self.loop.waited
        self._stuck |= not self.loop.step(lambda: bool(self._inputs) or self._task.done(), seconds)
        inputs, self._inputs = self._inputs, []
        return inputs + [Output(b"")] * (self._stuck or self._task.done()), self.loop.waited - began

    async def ending(self, seen: Ended) -> Ended:
        return seen if self._stuck else ending_of(self._task, seen)

    async def close(self) -> None:
        for one in self._sockets.values():
            one.drop()
        self.loop.end(self._task)
