"""The server's side of each transport, for a client under test: lines on a socket, or HTTP."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Final

import h11

from hypothesis_mcp.case.calls import REF_PATH
from hypothesis_mcp.case.client_delivery import Delivery, Spelling
from hypothesis_mcp.case.headers import JSON, SESSION, SSE
from hypothesis_mcp.jsontext import Json, get, parse
from mcp_skew.model.trace import (
    Event,
    HttpRequest,
    HttpResponse,
    HttpResponseEnd,
    Message,
    SchemaFetched,
    SseEvent,
    Truncated,
)
from mcp_skew.model.variant import Role
from mcp_skew.protocol import client_spelling
from mcp_skew.protocol.actions import Action, ClosePeer, IgnorePeer, PeerData, WriteToPeer
from mcp_skew.protocol.framing import MAX_LINE, Lines

USUAL: Final = Delivery()

_BOM = "\ufeff".encode()


@dataclass(eq=False)
class Peer:
    """One connection from the client. On HTTP it carries one request."""

    key: int
    open: bool = True
    lines: Lines = field(default_factory=Lines)
    http: h11.Connection = field(default_factory=lambda: h11.Connection(h11.SERVER))
    head: HttpRequest | None = None
    target: bytes = b""
    body: bytearray = field(default_factory=bytearray)
    stream: Delivery | None = None
    """How the event stream began, once it has."""
    last_event_id: str | None = None
    retry_ms: int | None = None
    heard_at: float = 0.0
    """When the latest bytes were read from it, by a clock that never stops."""

    def read(self, chunk: bytes) -> bool | None:
        """Take bytes of an HTTP request. True once it is whole, False if it is no request, and None until then."""
        self.http.receive_data(chunk)
        try:
            while (event := self.http.next_event()) not in (h11.NEED_DATA, h11.PAUSED):
                if isinstance(event, h11.Request):
                    headers = tuple((name.decode(), value.decode("latin-1")) for name, value in event.headers)
                    self.head = HttpRequest(self.key, event.method.decode(), headers, None)
                    self.target = event.target
                elif isinstance(event, h11.Data) and len(self.body) < MAX_LINE:
                    self.body += event.data
                else:
                    return isinstance(event, h11.EndOfMessage)
        except h11.RemoteProtocolError:
            return False
        return None


class Port(ABC):
    def __init__(
        self,
        actions: list[Action],
        record: Callable[[Event], None],
        heard: Callable[[Json, Peer], None],
        wants_stream: Callable[[Peer], None],
    ) -> None:
        """`heard` is given each message, and `wants_stream` each GET."""
        self._actions, self._record, self._heard, self._wants_stream = actions, record, heard, wants_stream
        self._peers: dict[int, Peer] = {}
        self.session: str | None = None
        self.gives_sessions = True
        self.leaving = USUAL
        """How the server takes the client's leave: with a status for DELETE, or by staying on."""
        self.opening = USUAL
        """That of the case's `connect` step."""
        self.next_status: int | None = None
        """Over HTTP+SSE, what the next POST is refused with."""
        self.has_failed = False
        """True once it has refused the latest call's stream or POST, so that no request will come of that."""

    @property
    def is_idle(self) -> bool:
        return not self._peers

    def receive(self, input: PeerData) -> None:
        peer = self._peers.get(input.key) or self._peers.setdefault(input.key, Peer(input.key))
        if input.data:
            peer.heard_at = input.at
            self._feed(peer, input.data)
            return
        if peer.head:
            self._record(HttpResponseEnd(peer.key, "broken", b""))
        elif Spelling.LEFT_OPEN in self.leaving.spellings:
            self._actions.append(IgnorePeer(peer.key))
            return
        self.drop(peer)

    def drop(self, peer: Peer) -> None:
        peer.open = False
        self._peers.pop(peer.key, None)
        self._actions.append(ClosePeer(peer.key))

    @abstractmethod
    def _feed(self, peer: Peer, chunk: bytes) -> None: ...

    @abstractmethod
    def framed(self, peer: Peer, message: bytes, how: Delivery = USUAL) -> bytes:
        """What to write to send a message, leaving room for more."""

    def write(self, peer: Peer, data: bytes) -> None:
        self._actions.append(WriteToPeer(peer.key, data))

    def answer(self, peer: Peer, body: bytes, how: Delivery = USUAL) -> None:
        """Send the last that there is to say about a request."""
        self.write(peer, self.framed(peer, body, how))

    def finish(self, peer: Peer) -> None:  # noqa: B027
        """Say no more about a request. The connection stays open, unless it carries only that one."""


class StdioPort(Port):
    """The client's SDK starts a relay, which joins its own input and output to a socket."""

    def _feed(self, peer: Peer, chunk: bytes) -> None:
        for line in peer.lines.feed(chunk):
            if line is None:
                self._record(Truncated())
            else:
                self._record(Message(Role.CLIENT, line, message := parse(line)))
                self._heard(message, peer)

    def framed(self, peer: Peer, message: bytes, how: Delivery = USUAL) -> bytes:
        return client_spelling.line(message, how)


class HttpPort(Port):
    """Gives a new session id to each `initialize`."""

    def _feed(self, peer: Peer, chunk: bytes) -> None:
        if (is_whole := peer.read(chunk)) is False:
            self.drop(peer)
        elif is_whole and peer.head:
            self._serve(peer, peer.head)

    def _serve(self, peer: Peer, head: HttpRequest) -> None:
        if peer.target == REF_PATH.encode():
            self._record(SchemaFetched())
            self.answer(peer, b"{}")
            return
        self._record(head)
        if head.method == "GET":
            self._wants_stream(peer)
        elif head.method != "POST":
            self.answer(
                peer, b"", Delivery(status=(self.leaving.status or 200) if head.method == "DELETE" else 405)
            )
        else:
            data = bytes(peer.body)
            self._record(Message(Role.CLIENT, data, message := parse(data), peer.key))
            if get(message, "method") == "initialize" and self.gives_sessions:
                self.session = f"session-{peer.key}"
            if not isinstance(message, dict) or not {"id", "method"} <= message.keys():
                self.answer(peer, b"", Delivery(status=202))
            self._heard(message, peer)

    def _head(self, peer: Peer, status: int, headers: dict[str, str], how: Delivery) -> bytes:
        if self.session and how.other_session:
            headers[SESSION.lower()] = f"other-{self.session}"
        elif self.session and status == 200:
            headers[SESSION.lower()] = self.session
        self._record(HttpResponse(peer.key, status, tuple(headers.items()), self.session))
        spell = str.upper if Spelling.CAPITALS in how.spellings else str
        lines = (f"{spell(name)}: {value}\r\n" for name, value in headers.items())
        return f"HTTP/1.1 {status} -\r\nconnection: close\r\n{''.join(lines)}\r\n".encode()

    def begin_stream(self, peer: Peer, how: Delivery = USUAL) -> None:
        peer.stream, headers = how, {"content-type": how.content_type or SSE}
        if Spelling.CHUNKED in how.spellings:
            headers["transfer-encoding"] = "chunked"
        super().write(peer, self._head(peer, 200, headers, how))

    def framed(self, peer: Peer, message: bytes, how: Delivery = USUAL) -> bytes:
        mark = _BOM if peer.stream is None and Spelling.BOM in how.spellings else b""
        if peer.stream is None:
            self.begin_stream(peer, how)
        if how.event_id is not None or how.retry_ms is not None:
            retry = None if how.retry_ms is None else str(how.retry_ms)
            self._record(SseEvent(peer.key, how.event_id, None, retry, bool(message)))
            peer.last_event_id = how.event_id or peer.last_event_id
            peer.retry_ms = peer.retry_ms if how.retry_ms is None else how.retry_ms
        return mark + client_spelling.event(message, how)

    def write(self, peer: Peer, data: bytes) -> None:
        is_chunked = peer.stream and Spelling.CHUNKED in peer.stream.spellings
        super().write(peer, b"%x\r\n%b\r\n" % (len(data), data) if is_chunked else data)

    def answer(self, peer: Peer, body: bytes, how: Delivery = USUAL) -> None:
        if peer.stream:
            self.write(peer, self.framed(peer, body))
            self.finish(peer)
        else:
            self.begin_body(peer, body, how, {"content-length": str(len(body))})
            self.drop(peer)

    def begin_body(self, peer: Peer, body: bytes, how: Delivery, headers: dict[str, str]) -> None:
        """With no length among the headers, the body goes on until the connection is dropped."""
        if body or how.content_type:
            headers["content-type"] = how.content_type or JSON
        if how.location:
            headers["location"] = how.location
        self.write(peer, self._head(peer, how.status or 200, headers, how) + body)

    def finish(self, peer: Peer) -> None:
        if peer.stream is None:
            # Even a request that was cancelled gets an HTTP response.
            self.begin_stream(peer)
        if peer.stream and Spelling.CHUNKED in peer.stream.spellings:
            self.write(peer, b"")
        self.drop(peer)
