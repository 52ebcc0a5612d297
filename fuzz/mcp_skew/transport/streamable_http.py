"""HTTP/1.1 requests in flight, moved without ever blocking on one of them.

Requests are written as given, whatever their bytes; h11 only reads the responses.
"""

import select
import socket
import ssl
from dataclasses import dataclass
from typing import Final, Protocol

import h11

from mcp_skew.transport.endpoint import Endpoint, Headers
from mcp_skew.transport.http_server import Host

MAX_REDIRECTS: Final = 5
# Larger than a TLS record, so that none is left half read where poll cannot see it.
_CHUNK = 2**16
# Servers commonly drop an idle connection after two seconds or more.
_MAX_IDLE = 1.0
_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_STAND_INS = [h11.Request(method=method, target="/", headers=[("Host", "-")]) for method in ("GET", "HEAD")]
_END = h11.EndOfMessage()


@dataclass(frozen=True)
class RawRequest:
    method: str
    headers: Headers
    body: bytes
    plain: bool
    """A correct client could have made it, so its connection is fit to use again."""

    def encode(self, target: str) -> bytes:
        lines = [f"{self.method} {target} HTTP/1.1", *(f"{name}: {value}" for name, value in self.headers)]
        return "\r\n".join([*lines, "", ""]).encode("latin-1") + self.body


class Reader(Protocol):
    """Told of one response. It may start and drop calls as it is told."""

    def head(self, status: int, headers: Headers) -> None: ...

    def data(self, chunk: bytes) -> None: ...

    def end(self, *, complete: bool) -> None: ...


def header(headers: Headers, name: str) -> str | None:
    return next((value for key, value in headers if key.lower() == name), None)


class _Call:
    """One request on one connection."""

    def __init__(
        self, link: socket.socket, request: RawRequest, target: str, reader: Reader, hops: int, reused: bool
    ) -> None:
        self.link, self.request, self.target, self.reader, self.hops = link, request, target, reader, hops
        self.maybe_stale = reused
        self.unwritten = memoryview(request.encode(target))
        # All that h11 needs to know of the request is whether its response has a body.
        self.parser = h11.Connection(h11.CLIENT)
        self.parser.send(_STAND_INS[request.method == "HEAD"])
        self.parser.send(_END)

    def flush(self) -> None:
        try:
            self.unwritten = self.unwritten[self.link.send(self.unwritten) :]
        except _NOT_YET:
            pass
        except OSError:
            # A server may refuse a body and close before it has all come; its response is still to read.
            self.unwritten = memoryview(b"")


class Sockets:
    def __init__(self, endpoint: Endpoint, host: Host | None) -> None:
        self.timeout = 1.0
        """For making a connection."""
        self._endpoint = endpoint
        self._host = host
        self._calls: dict[Reader, _Call] = {}
        self._idle: list[tuple[socket.socket, float]] = []

    def start(self, request: RawRequest, reader: Reader) -> None:
        """Raises Unreachable, as `poll` may."""
        self._start(request, self._endpoint.target, reader, 0, reuse=True)

    def drop(self, reader: Reader) -> None:
        if call := self._calls.pop(reader, None):
            call.link.close()

    def close(self) -> None:
        for reader in list(self._calls):
            self.drop(reader)
        while self._idle:
            self._idle.pop()[0].close()

    def poll(self, timeout: float) -> None:
        """Wait for one round of activity, and tell the readers of it."""
        poll = select.poll()
        calls = {call.link.fileno(): call for call in self._calls.values()}
        for fd, call in calls.items():
            poll.register(fd, select.POLLIN | (select.POLLOUT if call.unwritten else 0))
        for fd in self._host.pipes if self._host else ():
            poll.register(fd, select.POLLIN)
        for fd, flags in poll.poll(min(timeout, 60) * 1000):
            if self._host and fd not in calls:
                self._host.drain(fd)
            elif self._is_current(call := calls[fd]):
                if flags & select.POLLOUT:
                    call.flush()
                if flags & ~select.POLLOUT:
                    self._read(call)

    def _start(self, request: RawRequest, target: str, reader: Reader, hops: int, reuse: bool) -> None:
        self._endpoint.take_turn()
        kept = self._kept() if reuse else None
        link = kept or self._endpoint.connect(self.timeout)
        call = self._calls[reader] = _Call(link, request, target, reader, hops, kept is not None)
        call.flush()

    def _kept(self) -> socket.socket | None:
        while self._idle:
            link, since = self._idle.pop()
            if self._endpoint.clock() - since < _MAX_IDLE and _receive(link) is None:
                return link
            link.close()
        return None

    def _is_current(self, call: _Call) -> bool:
        return self._calls.get(call.reader) is call

    def _read(self, call: _Call) -> None:
        if (chunk := _receive(call.link)) is None:
            return
        if not chunk and call.maybe_stale:
            # The server closed an idle connection just as we took it up.
            self.drop(call.reader)
            self._start(call.request, call.target, call.reader, call.hops, reuse=False)
            return
        call.maybe_stale = False
        call.parser.receive_data(chunk)
        while self._is_current(call):
            try:
                event = call.parser.next_event()
            except h11.RemoteProtocolError:
                event = h11.ConnectionClosed()
            match event:
                case h11.Response():
                    self._head(call, event)
                case h11.Data():
                    call.reader.data(bytes(event.data))
                case h11.EndOfMessage():
                    self._release(call)
                    call.reader.end(complete=True)
                case h11.ConnectionClosed():
                    self.drop(call.reader)
                    call.reader.end(complete=False)
                case h11.InformationalResponse():
                    pass
                case _:
                    return

    def _head(self, call: _Call, response: h11.Response) -> None:
        headers = tuple((name.decode("latin-1"), value.decode("latin-1")) for name, value in response.headers)
        location = header(headers, "location")
        if response.status_code in (307, 308) and location and call.hops < MAX_REDIRECTS:
            host = header(call.request.headers, "host")
            if target := self._endpoint.within_origin(call.target, location, host):
                if call.request.plain:
                    self._endpoint.target = target
                self.drop(call.reader)
                self._start(call.request, target, call.reader, call.hops + 1, reuse=True)
                return
        call.reader.head(response.status_code, headers)

    def _release(self, call: _Call) -> None:
        clean = call.parser.their_state is h11.DONE and call.parser.trailing_data == (b"", False)
        if clean and call.request.plain and not call.unwritten:
            self._idle.append((self._calls.pop(call.reader).link, self._endpoint.clock()))
        else:
            self.drop(call.reader)


def _receive(link: socket.socket) -> bytes | None:
    """None if nothing has come; empty if nothing more will."""
    try:
        return link.recv(_CHUNK)
    except _NOT_YET:
        return None
    except OSError:
        return b""
