"""HTTP/1.1 requests in flight. They are written as given, whatever their bytes; h11 only reads the responses."""

import socket
import ssl
from collections.abc import Awaitable, Callable
from functools import cache
from time import monotonic, time
from typing import Final

import anyio.to_thread
import h11

from hypothesis_mcp.case.headers import CHUNKED, in_chunks
from mcp_skew.model.trace import Ended
from mcp_skew.protocol.actions import (
    Action,
    ConnectFailed,
    DropRequest,
    Input,
    RawRequest,
    ResponseData,
    ResponseEnd,
    ResponseHead,
    ReusedConnectionClosed,
    StartRequest,
)
from mcp_skew.protocol.address import Address, header
from mcp_skew.transport.poller import Poller, Stream
from mcp_skew.transport.stdio import ProcessLink, RateLimit

MAX_REDIRECTS: Final = 5
# Servers commonly drop an idle connection after two seconds or more.
_MAX_IDLE = 1.0
# A server may write its traceback a moment after it drops the connection.
_LAST_WORDS = 0.05
_STAND_INS = [h11.Request(method=method, target="/", headers=[("Host", "-")]) for method in ("GET", "HEAD")]
_END = h11.EndOfMessage()


class HttpServer:
    """A server that sessions are opened with: one of our processes, or a user's at a URL."""

    def __init__(
        self, address: Address, timeout: float, rate: float | None = None, process: ProcessLink | None = None
    ) -> None:
        self.address, self.process, self.rate = address, process, RateLimit(rate)
        self._timeout = timeout

    def connect(self) -> socket.socket:
        """A non-blocking socket, past any TLS handshake. The call itself blocks."""
        link = socket.create_connection((self.address.host, self.address.port), self._timeout)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.address.scheme == "https":
            link = _tls().wrap_socket(link, server_hostname=self.address.host)
        link.setblocking(False)
        return link


class _Call:
    """One request on one connection. `hops` are the redirects that led to its target, `followed` of them its own."""

    def __init__(
        self, stream: Stream, request: RawRequest, target: str, hops: tuple[str, ...], reused: bool
    ) -> None:
        self.stream, self.request, self.target, self.hops = stream, request, target, hops
        self.maybe_stale, self.followed = reused, 0
        # All that h11 needs to know of the request is whether its response has a body.
        self.parser = h11.Connection(h11.CLIENT)
        self.parser.send(_STAND_INS[request.method == "HEAD"])
        self.parser.send(_END)


class HttpLink:
    def __init__(self, server: HttpServer, release: Callable[[], Awaitable[None]] | None = None) -> None:
        """`release` is called on closing, to hand the server's process on or to end it."""
        self._server, self._release = server, release
        self._poller = server.process.poller if server.process else Poller()
        self._calls: dict[int, _Call] = {}
        self._idle: list[tuple[Stream, float]] = []
        self._inputs: list[Input] = []

    @property
    def address(self) -> Address:
        return self._server.address

    async def send(self, action: Action) -> None:
        if isinstance(action, StartRequest):
            address, own = self._server.address, action.request.target
            target, hops = (own, ()) if own else (address.target, address.redirects)
            await self._start(action.key, action.request, target, hops, reuse=action.may_reuse_connection)
        elif isinstance(action, DropRequest):
            self._drop(action.key)

    async def receive(self, seconds: float) -> tuple[list[Input], float]:
        ready = await self._poller.wait(0 if self._inputs else seconds)
        elapsed = self._poller.elapsed
        if self._server.process:
            self._server.process.read(ready)
        for key, call in list(self._calls.items()):
            if call.stream in ready and (chunk := call.stream.read()) is not None:
                await self._read(key, call, chunk)
        inputs, self._inputs = self._inputs, []
        return inputs, elapsed

    def processor_seconds(self) -> float | None:
        return self._server.process.processor_seconds() if self._server.process else None

    async def ending(self, seen: Ended) -> Ended:
        if (process := self._server.process) is None:
            return seen
        for _ in range(16):
            if not (ready := await self._poller.wait(_LAST_WORDS)):
                break
            process.read(ready)
        return await process.ending(seen)

    async def close(self) -> None:
        for key in list(self._calls):
            self._drop(key)
        self._close_idle()
        if self._release:
            await self._release()
        else:
            self._poller.close()

    async def _start(
        self, key: int, request: RawRequest, target: str, hops: tuple[str, ...], reuse: bool
    ) -> None:
        await self._server.rate.wait_turn()
        if not reuse:
            # A server that serves one connection at a time would keep the new one waiting.
            self._close_idle()
        kept = self._kept()
        try:
            stream = kept or Stream(await anyio.to_thread.run_sync(self._server.connect))
        except OSError as error:
            self._inputs.append(ConnectFailed(key, f"{self._server.address.authority}: {_cause(error)}"))
            return
        self._calls[key], stream.readable = _Call(stream, request, target, hops, kept is not None), True
        headers = "".join(f"{name}: {value}\r\n" for name, value in request.headers)
        head = f"{request.method} {target} HTTP/1.1\r\n{headers}\r\n"
        body = in_chunks(request.body) if CHUNKED in request.headers else request.body
        self._poller.write(stream, head.encode("latin-1") + body)

    def _kept(self) -> Stream | None:
        while self._idle:
            stream, since = self._idle.pop()
            if monotonic() - since < _MAX_IDLE and stream.read() is None:
                return stream
            stream.close()
        return None

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()

    def _drop(self, key: int, *, keep_alive: bool = False) -> None:
        if call := self._calls.pop(key, None):
            self._poller.forget(call.stream)
            if keep_alive:
                self._idle.append((call.stream, monotonic()))
            else:
                call.stream.close()

    async def _read(self, key: int, call: _Call, chunk: bytes) -> None:
        if not chunk and call.maybe_stale:
            self._drop(key)
            self._inputs.append(ReusedConnectionClosed(key))
            return
        call.maybe_stale, parser = False, call.parser
        parser.receive_data(chunk)
        while self._calls.get(key) is call:
            try:
                event = parser.next_event()
            except h11.RemoteProtocolError:
                event = h11.ConnectionClosed()
            if isinstance(event, h11.Response):
                await self._head(key, call, event)
            elif isinstance(event, h11.Data):
                self._inputs.append(ResponseData(key, bytes(event.data)))
            elif isinstance(event, h11.EndOfMessage | h11.ConnectionClosed):
                clean = parser.their_state is h11.DONE and parser.trailing_data == (b"", False)
                self._drop(key, keep_alive=clean and call.request.plain and not call.stream.unwritten)
                self._inputs.append(ResponseEnd(key, complete=isinstance(event, h11.EndOfMessage)))
            elif not isinstance(event, h11.InformationalResponse):
                break

    async def _head(self, key: int, call: _Call, response: h11.Response) -> None:
        address, request, status = self._server.address, call.request, response.status_code
        headers = tuple((name.decode("latin-1"), value.decode("latin-1")) for name, value in response.headers)
        may_follow = status in (307, 308) and call.followed < MAX_REDIRECTS
        location = header(headers, "location") if may_follow else None
        host = header(request.headers, "host")
        if target := location and address.within_origin(call.target, location, host):
            # A query may hold a secret, or a value of the moment.
            hops = tuple(dict.fromkeys((*call.hops, f"{status} to {target.partition('?')[0]}")))[
                :MAX_REDIRECTS
            ]
            if request.plain and request.target is None:
                address.target, address.redirects = target, hops
            self._drop(key)
            await self._start(key, request, target, hops, reuse=False)
            if key in self._calls:
                self._calls[key].followed = call.followed + 1
        else:
            self._inputs.append(ResponseHead(key, status, headers, time(), call.hops))


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _cause(error: OSError) -> str:
    match error:
        case socket.gaierror():
            return f"the name did not resolve ({error.strerror})"
        case ssl.SSLCertVerificationError():
            return f"TLS failed ({error.verify_message})"
        case ssl.SSLError():
            return f"TLS failed ({error.reason or 'the connection closed'})"
        case TimeoutError():
            return "timed out while connecting"
    return (error.strerror or type(error).__name__).lower()
