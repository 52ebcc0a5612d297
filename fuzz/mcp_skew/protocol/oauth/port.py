"""Put the mock on the wire: read each request, and swap its three origins' ports for their names and back."""

import re
from collections.abc import Callable, Sequence

from hypothesis_mcp.jsontext import ABSENT, get
from mcp_skew.model.web import HOSTS, WebExchange, WebRequest, WebResponse
from mcp_skew.protocol.actions import Action, ClosePeer, PeerData, WriteToPeer
from mcp_skew.protocol.client_ports import Peer
from mcp_skew.protocol.oauth.mock import SSE_ENDPOINT, STREAM

_ADDRESS = re.compile(rb"127\.0\.0\.1(?::|%3[Aa])([0-9]+)")


class MockPort:
    """Each connection carries one request."""

    def __init__(
        self,
        ports: Sequence[int],
        actions: list[Action],
        serve: Callable[[WebRequest], WebExchange],
        *,
        over_sse: bool,
    ) -> None:
        self._names = {b"%d" % port: host.encode() for port, host in zip(ports, HOSTS, strict=True)}
        self._actions, self._serve, self._over_sse = actions, serve, over_sse
        self._peers: dict[int, Peer] = {}
        self._stream: int | None = None

    def named(self, data: bytes) -> bytes:
        return _ADDRESS.sub(lambda found: self._names.get(found[1], found[0]), data)

    def real(self, data: bytes) -> bytes:
        for port, name in self._names.items():
            data = data.replace(name, b"127.0.0.1:" + port)
        return data

    def receive(self, input: PeerData) -> None:
        peer = self._peers.setdefault(input.key, Peer(input.key))
        if not input.data or (is_whole := peer.read(input.data)) is False:
            self._close(peer.key)
        elif is_whole and peer.head:
            headers = tuple((name, self._text(value.encode("latin-1"))) for name, value in peer.head.headers)
            url = f"http://{dict(headers).get('host')}{self._text(peer.target)}"
            request = WebRequest(peer.head.method, url, headers, self.named(bytes(peer.body)))
            self._answer(peer.key, self._serve(request).response)

    def _text(self, data: bytes) -> str:
        return self.named(data).decode("latin-1")

    def _answer(self, key: int, response: WebResponse) -> None:
        body = self.real(response.body)
        if self._over_sse and self._stream and get(response.json, "jsonrpc") is not ABSENT:
            self._actions.append(WriteToPeer(self._stream, b"event: message\ndata: %b\n\n" % body))
            response, body = WebResponse(202), b""
        headers = [*response.headers, ("connection", "close")]
        headers += [("content-length", str(len(body)))] * (response != STREAM)
        head = f"HTTP/1.1 {response.status} -\r\n" + "".join(
            f"{name}: {value}\r\n" for name, value in headers
        )
        self._actions.append(WriteToPeer(key, self.real(f"{head}\r\n".encode("latin-1", "replace")) + body))
        if response != STREAM:
            self._close(key)
        elif self._over_sse:
            self._stream = key
            self._actions.append(WriteToPeer(key, f"event: endpoint\ndata: {SSE_ENDPOINT}\n\n".encode()))

    def _close(self, key: int) -> None:
        self._peers.pop(key, None)
        self._actions.append(ClosePeer(key))
