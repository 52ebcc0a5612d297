"""The server's side of each transport, for a client under test: lines on a socket, or HTTP."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

import h11

from hypothesis_mcp.case.headers import JSON, SESSION, SSE
from hypothesis_mcp.jsontext import Json, get, parse
from mcp_skew.model.trace import Event, HttpRequest, HttpResponse, Message, Truncated
from mcp_skew.model.variant import Role
from mcp_skew.protocol.actions import Action, ClosePeer, PeerData, WriteToPeer
from mcp_skew.protocol.framing import MAX_LINE, Lines


@dataclass(eq=False)
class Peer:
    """One connection from the client. On HTTP it carries one request."""

    key: int
    open: bool = True
    lines: Lines = field(default_factory=Lines)
    http: h11.Connection = field(default_factory=lambda: h11.Connection(h11.SERVER))
    head: HttpRequest | None = None
    body: bytearray = field(default_factory=bytearray)
    streaming: bool = False


class Port(ABC):
    def __init__(
        self, actions: list[Action], record: Callable[[Event], None], heard: Callable[[Json, Peer], None]
    ) -> None:
        self._actions, self._record, self._heard = actions, record, heard
        self._peers: dict[int, Peer] = {}
        self.session: str | None = None

    def receive(self, input: PeerData) -> None:
        peer = self._peers.get(input.key) or self._peers.setdefault(input.key, Peer(input.key))
        if input.data:
            self._feed(peer, input.data)
        else:
            self.drop(peer)

    def drop(self, peer: Peer) -> None:
        peer.open = False
        self._peers.pop(peer.key, None)
        self._actions.append(ClosePeer(peer.key))

    @abstractmethod
    def _feed(self, peer: Peer, chunk: bytes) -> None: ...

    @abstractmethod
    def say(self, peer: Peer, messages: list[bytes]) -> None:
        """Send messages in one write, leaving room for more."""

    def answer(self, peer: Peer, body: bytes, status: int = 200) -> None:
        """Send the last that there is to say about a request."""
        self.say(peer, [body])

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

    def say(self, peer: Peer, messages: list[bytes]) -> None:
        self._actions.append(WriteToPeer(peer.key, b"".join(message + b"\n" for message in messages)))


class HttpPort(Port):
    """Offers no standalone stream, and gives a new session id to each `initialize`."""

    def _feed(self, peer: Peer, chunk: bytes) -> None:
        peer.http.receive_data(chunk)
        try:
            while (event := peer.http.next_event()) not in (h11.NEED_DATA, h11.PAUSED):
                if isinstance(event, h11.Request):
                    headers = tuple((name.decode(), value.decode("latin-1")) for name, value in event.headers)
                    peer.head = HttpRequest(peer.key, event.method.decode(), headers, None)
                elif isinstance(event, h11.Data) and len(peer.body) < MAX_LINE:
                    peer.body += event.data
                elif isinstance(event, h11.EndOfMessage) and peer.head:
                    return self._serve(peer, peer.head)
                else:
                    return self.drop(peer)
        except h11.RemoteProtocolError:
            self.drop(peer)

    def _serve(self, peer: Peer, head: HttpRequest) -> None:
        self._record(head)
        if head.method != "POST":
            self.answer(peer, b"", 200 if head.method == "DELETE" else 405)
            return
        data = bytes(peer.body)
        self._record(Message(Role.CLIENT, data, message := parse(data), peer.key))
        if get(message, "method") == "initialize":
            self.session = f"session-{peer.key}"
        if not isinstance(message, dict) or not {"id", "method"} <= message.keys():
            self.answer(peer, b"", 202)
        self._heard(message, peer)

    def _head(self, peer: Peer, status: int, headers: dict[str, str]) -> bytes:
        if self.session and status == 200:
            headers[SESSION.lower()] = self.session
        self._record(HttpResponse(peer.key, status, tuple(headers.items()), self.session))
        lines = (f"{name}: {value}\r\n" for name, value in headers.items())
        return f"HTTP/1.1 {status} -\r\nconnection: close\r\n{''.join(lines)}\r\n".encode()

    def say(self, peer: Peer, messages: list[bytes]) -> None:
        head = b"" if peer.streaming else self._head(peer, 200, {"content-type": SSE})
        peer.streaming = True
        events = (b"event: message\ndata: %b\n\n" % one.replace(b"\n", b"\ndata: ") for one in messages)
        self._actions.append(WriteToPeer(peer.key, head + b"".join(events)))

    def answer(self, peer: Peer, body: bytes, status: int = 200) -> None:
        if peer.streaming:
            self.say(peer, [body])
        else:
            headers = {"content-length": str(len(body))} | ({"content-type": JSON} if body else {})
            self._actions.append(WriteToPeer(peer.key, self._head(peer, status, headers) + body))
        self.drop(peer)

    def finish(self, peer: Peer) -> None:
        self.drop(peer)
