"""The server's side of HTTP+SSE, for a client under test.

As on stdio, all of the server's messages go on one connection. A POST that is accepted has no response in the trace.
"""

from dataclasses import replace
from urllib.parse import urljoin

from hypothesis_mcp.case.client_delivery import SSE_PATH, Delivery, Spelling, SseHabit
from hypothesis_mcp.case.headers import SSE
from hypothesis_mcp.jsontext import parse
from mcp_skew.model.trace import EndpointNamed, HttpRequest, Message, Spelled
from mcp_skew.model.variant import Role
from mcp_skew.protocol.client_ports import USUAL, HttpPort, Peer

_MOVED = f"/moved{SSE_PATH}"
_ENDPOINTS: dict[SseHabit | None, str] = {
    SseHabit.RELATIVE_ENDPOINT: "messages?session=a",
    SseHabit.QUERY_ENDPOINT: "?session=a",
    SseHabit.ABSOLUTE_ENDPOINT: "http://{host}/messages?session=a",
    SseHabit.PATH_ENDPOINT: "/sessions/a/",
    SseHabit.ESCAPED_ENDPOINT: "/a%20b/messages?session=a%2F%3D&next=a+b",
    SseHabit.FOREIGN_ENDPOINT: "http://elsewhere.invalid/messages?session=a",
}
_EVENT = b"event: endpoint\ndata: %b\n\n"
_EVENTS: dict[SseHabit | None, bytes] = {
    SseHabit.COMMENT_FIRST: b": a\n\n" + _EVENT,
    SseHabit.OTHER_EVENT_FIRST: b"event: keep-alive\ndata: a\n\n" + _EVENT,
    SseHabit.RETRY_FIRST: b"retry: 3000\n\n" + _EVENT,
    SseHabit.TERSE_ENDPOINT: b"data:%b\r\nevent:endpoint\r\n\r\n",
    SseHabit.EMPTY_EVENTS: _EVENT + b"data:\n\nevent: message\ndata:\n\n",
}
_REFUSALS = {
    SseHabit.NOT_FOUND: Delivery(status=404),
    SseHabit.UNAUTHORIZED: Delivery(status=401),
    SseHabit.SERVER_ERROR: Delivery(status=500),
    SseHabit.WEB_PAGE: Delivery(status=200, content_type="text/html"),
}
_ACCEPTANCES: dict[SseHabit | None, bytes] = {
    SseHabit.ACCEPTS_WITH_200: b"200 -\r\ncontent-type: text/plain\r\ncontent-length: 2\r\n\r\nOK",
    SseHabit.ACCEPTS_WITH_204: b"204 -\r\n\r\n",
}


class SsePort(HttpPort):
    _stream: Peer | None = None
    _target = ""
    """Where the latest stream's messages are to be posted."""

    def _serve(self, peer: Peer, head: HttpRequest) -> None:
        self._record(replace(head, target=(target := peer.target.decode("latin-1"))))
        if head.method == "GET":
            self._open(peer, target, dict(head.headers).get("host", ""))
        elif head.method != "POST" or target == SSE_PATH:
            # A client that tries Streamable HTTP first comes this way.
            super().answer(peer, b"", Delivery(status=self.opening.status or 405))
        else:
            self._take(peer)

    def _open(self, peer: Peer, target: str, host: str) -> None:
        habit = self.opening.habit
        if habit and not self._stream and target == SSE_PATH:
            self._record(Spelled(habit))
        if habit is SseHabit.REDIRECTED and target != _MOVED:
            super().answer(peer, b"", Delivery(status=307, location=_MOVED))
            return
        if habit in _REFUSALS:
            super().answer(peer, b"<p>", _REFUSALS[habit])
            self.has_failed = True
            return
        self._stream, kind = peer, f"{SSE}; charset=utf-8" if habit is SseHabit.CHARSET else SSE
        chunked = frozenset([Spelling.CHUNKED] * (habit is not SseHabit.UNCHUNKED))
        self.begin_stream(peer, Delivery(content_type=kind, spellings=chunked))
        if habit is SseHabit.NO_ENDPOINT:
            super().finish(peer)
            self.has_failed = True
            return
        named = _ENDPOINTS.get(habit, "/messages?session=a")
        uri = named.format(host=host)
        self._target = urljoin(f"http://{host}{target}", uri).removeprefix(f"http://{host}")
        self._record(EndpointNamed(peer.key, self._target))
        self.write(peer, _EVENTS.get(habit, _EVENT) % uri.encode())
        self.has_failed = habit is SseHabit.FOREIGN_ENDPOINT

    def _take(self, peer: Peer) -> None:
        data, stream = bytes(peer.body), self._stream
        self._record(Message(Role.CLIENT, data, message := parse(data), peer.key))
        status, self.next_status = self.next_status, None
        if status or not (stream and stream.open):
            super().answer(peer, b"", Delivery(status=status or 404))
            self.has_failed = True
            return
        habit = self.opening.habit
        accepted = _ACCEPTANCES.get(habit, b"202 -\r\ncontent-length: 0\r\n\r\n")
        if habit is SseHabit.REPLIES_FIRST:
            self._heard(message, stream)
        self.write(peer, b"HTTP/1.1 " + accepted.replace(b"\r\n", b"\r\nconnection: close\r\n", 1))
        self.drop(peer)
        if habit is not SseHabit.REPLIES_FIRST:
            self._heard(message, stream)

    def answer(self, peer: Peer, body: bytes, how: Delivery = USUAL) -> None:
        self.write(peer, self.framed(peer, body))

    def finish(self, peer: Peer) -> None:
        """The stream outlasts every request."""
