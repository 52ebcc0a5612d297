"""What a client knows of a server from the events of a case so far. No I/O happens here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hypothesis_mcp.jsontext import ABSENT, Json, get, same
from mcp_skew.model.trace import (
    Event,
    HttpRequest,
    HttpResponseEnd,
    HungUp,
    Message,
    SseEvent,
)
from mcp_skew.model.variant import Role


@dataclass
class Request:
    """One of the client's."""

    session: str
    message: Json
    stream: int | None
    reply: Json = ABSENT
    is_cancelled: bool = False

    @property
    def id(self) -> Json:
        return self.message["id"]

    @property
    def method(self) -> str:
        return str(self.message["method"])

    @property
    def is_running(self) -> bool:
        return self.reply is ABSENT and not self.is_cancelled

    def result(self, *path: str) -> Json:
        return get(self.reply, "result", *path)


class Question(NamedTuple):
    """A request of the server's."""

    session: str
    message: Json


class ServerHistory:
    def __init__(self, events: Sequence[Event]) -> None:
        self.requests: list[Request] = []
        self.unanswered: list[Question] = []
        self.answered: list[Question] = []
        self.notified: set[str] = set()
        """The methods of the client's notifications."""
        self.sessions: dict[int | None, str] = {None: ""}
        """By stream."""
        self.deleted: set[str] = set()
        self.open_streams: dict[int, str] = {}
        """The verb of each, oldest first."""
        self.event_ids = 0
        self.has_dropped = self.has_resumed = False
        for event in events:
            self._read(event)

    def _read(self, event: Event) -> None:
        if isinstance(event, Message) and isinstance(event.message, dict):
            read = self._sent if event.sender is Role.CLIENT else self._received
            read(event.message, self.sessions.get(event.stream, ""), event.stream)
        elif isinstance(event, HttpRequest):
            self.sessions[event.stream], self.open_streams[event.stream] = event.session, event.method
            self.deleted.update([event.session] * (event.method == "DELETE"))
            self.has_resumed |= event.method == "GET" and bool(event.override and event.override.headers)
        elif isinstance(event, HttpResponseEnd):
            self.open_streams.pop(event.stream, None)
        elif isinstance(event, HungUp) and event.stream is not None:
            self.has_dropped = True
            self.open_streams.pop(event.stream, None)
            for request in self.requests:
                request.is_cancelled |= request.stream == event.stream and request.reply is ABSENT
        elif isinstance(event, SseEvent):
            self.event_ids += bool(event.id)

    def _sent(self, message: dict[str, Json], session: str, stream: int | None) -> None:
        if "method" not in message:
            for asked in [one for one in self.unanswered if one.session == session]:
                if same(asked.message["id"], get(message, "id")):
                    self.unanswered.remove(asked)
                    self.answered.append(asked)
        elif "id" in message:
            self.requests.append(Request(session, message, stream))
        else:
            self.notified.add(str(message["method"]))
            for request in self._with_id(session, get(message, "params", "requestId")):
                request.is_cancelled = True

    def _received(self, message: dict[str, Json], session: str, stream: int | None) -> None:
        if "method" not in message:
            for request in self._with_id(session, get(message, "id")):
                request.reply = message
        elif "id" in message:
            self.unanswered.append(Question(session, message))

    def _with_id(self, session: str, id: Json) -> list[Request]:
        return [one for one in self.requests if one.session == session and same(one.id, id)]

    def next_id(self, session: str) -> int:
        """Sessions number their requests alike, which is how one's reply can reach another."""
        used = (one.id for one in self.requests if one.session == session and type(one.id) is int)
        return 1 + max((id for id in used if 0 <= id < 10_000), default=0)

    def latest_with(self, *path: str) -> Request | None:
        """The latest request whose result has this member."""
        return next((one for one in reversed(self.requests) if one.result(*path) is not ABSENT), None)
