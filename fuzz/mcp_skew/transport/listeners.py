"""Where a client under test finds the harness: a private Unix socket, or HTTP on the loopback address."""

import contextlib
import socket
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import h11

from hypothesis_mcp.case.headers import JSON, SESSION, SSE
from hypothesis_mcp.jsontext import Json, get, parse
from mcp_skew.model.trace import Event, HttpRequest, HttpResponse, Message, Truncated
from mcp_skew.model.variant import Role
from mcp_skew.protocol.framing import MAX_LINE, Lines

# A client that takes no bytes for this long has stopped reading.
_WRITE_TIMEOUT = 2.0
_CHUNK = 2**16


@dataclass(eq=False)
class Channel:
    """One connection. On HTTP it carries one request."""

    socket: socket.socket
    number: int
    lines: Lines = field(default_factory=Lines)
    http: h11.Connection = field(default_factory=lambda: h11.Connection(h11.SERVER))
    head: HttpRequest | None = None
    body: bytearray = field(default_factory=bytearray)
    streaming: bool = False

    def write(self, data: bytes) -> None:
        # A client that has gone shows in what it fails to do next.
        with contextlib.suppress(OSError):
            self.socket.sendall(data)


Hear = Callable[[Json, Channel], None]


class Port(ABC):
    def __init__(self, listener: socket.socket, note: Callable[[Event], None], hear: Hear) -> None:
        self._listener, self._note, self._hear = listener, note, hear
        self._channels: dict[int, Channel] = {}
        self._count = 0
        self.session: str | None = None

    @property
    def descriptors(self) -> list[int]:
        return [self._listener.fileno(), *self._channels]

    def read(self, descriptor: int) -> None:
        if descriptor == self._listener.fileno():
            accepted = self._listener.accept()[0]
            accepted.settimeout(_WRITE_TIMEOUT)
            self._count += 1
            self._channels[accepted.fileno()] = Channel(accepted, self._count)
        elif channel := self._channels.get(descriptor):
            try:
                chunk = channel.socket.recv(_CHUNK, socket.MSG_DONTWAIT)
            except OSError:
                chunk = b""
            if chunk:
                self._feed(channel, chunk)
            else:
                self.drop(channel)

    def drop(self, channel: Channel) -> None:
        self._channels.pop(channel.socket.fileno(), None)
        channel.socket.close()

    def close(self) -> None:
        for channel in list(self._channels.values()):
            self.drop(channel)
        self._listener.close()

    @property
    @abstractmethod
    def address(self) -> dict[str, Json]:
        """What tells a reference client where to connect."""

    @abstractmethod
    def _feed(self, channel: Channel, chunk: bytes) -> None: ...

    @abstractmethod
    def say(self, channel: Channel, messages: list[bytes]) -> None:
        """Send messages in one write, leaving room for more."""

    @abstractmethod
    def answer(self, channel: Channel, body: bytes, status: int = 200) -> None:
        """Send the last that there is to say about a request."""

    @abstractmethod
    def finish(self, channel: Channel) -> None:
        """Say no more about a request."""


class StdioPort(Port):
    """The client's SDK starts a relay, which joins its own input and output to this socket."""

    def __init__(self, note: Callable[[Event], None], hear: Hear) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="skew-")
        self._path = str(Path(self._folder.name) / "s")
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(self._path)
        listener.listen()
        super().__init__(listener, note, hear)

    @property
    def address(self) -> dict[str, Json]:
        return {"transport": "stdio", "socket": self._path}

    def _feed(self, channel: Channel, chunk: bytes) -> None:
        for line in channel.lines.feed(chunk):
            if line is None:
                self._note(Truncated())
            else:
                self._note(Message(Role.CLIENT, line, message := parse(line)))
                self._hear(message, channel)

    def say(self, channel: Channel, messages: list[bytes]) -> None:
        channel.write(b"".join(message + b"\n" for message in messages))

    def answer(self, channel: Channel, body: bytes, status: int = 200) -> None:
        self.say(channel, [body])

    def finish(self, channel: Channel) -> None:
        """The line stays open for the next request."""

    def close(self) -> None:
        super().close()
        self._folder.cleanup()


class HttpPort(Port):
    """Offers no standalone stream, and gives a new session id to each `initialize`."""

    def __init__(self, note: Callable[[Event], None], hear: Hear) -> None:
        super().__init__(socket.create_server(("127.0.0.1", 0)), note, hear)

    @property
    def address(self) -> dict[str, Json]:
        return {"transport": "http", "url": f"http://127.0.0.1:{self._listener.getsockname()[1]}/mcp"}

    def _feed(self, channel: Channel, chunk: bytes) -> None:
        channel.http.receive_data(chunk)
        try:
            while (event := channel.http.next_event()) not in (h11.NEED_DATA, h11.PAUSED):
                if isinstance(event, h11.Request):
                    headers = tuple((name.decode(), value.decode("latin-1")) for name, value in event.headers)
                    channel.head = HttpRequest(channel.number, event.method.decode(), headers, None)
                elif isinstance(event, h11.Data) and len(channel.body) < MAX_LINE:
                    channel.body += event.data
                elif isinstance(event, h11.EndOfMessage) and channel.head:
                    self._serve(channel, channel.head)
                    return
                else:
                    self.drop(channel)
                    return
        except h11.RemoteProtocolError:
            self.drop(channel)

    def _serve(self, channel: Channel, head: HttpRequest) -> None:
        self._note(head)
        if head.method != "POST":
            self.answer(channel, b"", 200 if head.method == "DELETE" else 405)
            return
        data = bytes(channel.body)
        self._note(Message(Role.CLIENT, data, message := parse(data), channel.number))
        if get(message, "method") == "initialize":
            self.session = f"session-{channel.number}"
        if not isinstance(message, dict) or not {"id", "method"} <= message.keys():
            self.answer(channel, b"", 202)
        self._hear(message, channel)

    def _head(self, channel: Channel, status: int, headers: dict[str, str]) -> bytes:
        if self.session and status == 200:
            headers[SESSION.lower()] = self.session
        self._note(HttpResponse(channel.number, status, tuple(headers.items()), self.session))
        lines = (f"{name}: {value}\r\n" for name, value in headers.items())
        return f"HTTP/1.1 {status} -\r\nconnection: close\r\n{''.join(lines)}\r\n".encode()

    def say(self, channel: Channel, messages: list[bytes]) -> None:
        head = b"" if channel.streaming else self._head(channel, 200, {"content-type": SSE})
        channel.streaming = True
        events = (b"event: message\ndata: %b\n\n" % one.replace(b"\n", b"\ndata: ") for one in messages)
        channel.write(head + b"".join(events))

    def answer(self, channel: Channel, body: bytes, status: int = 200) -> None:
        if channel.streaming:
            self.say(channel, [body])
        else:
            headers = {"content-length": str(len(body))} | ({"content-type": JSON} if body else {})
            channel.write(self._head(channel, status, headers) + body)
        self.drop(channel)

    def finish(self, channel: Channel) -> None:
        self.drop(channel)
