"""What passed between the harness and a target while one case was played, in order."""

from dataclasses import dataclass
from typing import Literal

from hypothesis_mcp.case import Case
from hypothesis_mcp.case.steps import Http
from hypothesis_mcp.jsontext import Json


@dataclass(frozen=True, slots=True)
class Sent:
    """One line from a case, or an answer to the server. The harness's own handshake and barriers are left out."""

    data: bytes
    message: Json
    """The bytes as JSON, or ABSENT."""
    stream: int | None = None
    """On HTTP, the number of the request that carried it."""


@dataclass(frozen=True, slots=True)
class Received:
    data: bytes
    message: Json
    stream: int | None = None
    """On HTTP, the number of the request whose response carried it."""


@dataclass(frozen=True, slots=True)
class HttpRequest:
    """The head of an HTTP request. Its body follows as a Sent, if it has one."""

    stream: int
    method: str
    headers: tuple[tuple[str, str], ...]
    """As sent, less those that the user gave, which are secret."""
    http: Http | None
    """The step's own departure from a correct request."""


@dataclass(frozen=True, slots=True)
class HttpResponse:
    """The head of an HTTP response."""

    stream: int
    status: int
    headers: tuple[tuple[str, str], ...]
    """Names are in lower case."""
    session: str | None
    """The session id that the harness held when it made the request."""


@dataclass(frozen=True, slots=True)
class SseEvent:
    """One server-sent event. Its data follows as a Received, unless that is empty."""

    stream: int
    id: str | None
    event: str | None
    retry: str | None
    has_data: bool
    """Whether its data is not empty."""


@dataclass(frozen=True, slots=True)
class HttpResponseEnd:
    """An HTTP response is complete; or its connection broke, or carried something that is not HTTP."""

    stream: int
    how: Literal["ended", "broken"]
    body: bytes
    """The first kilobyte of a body that is no event stream."""


@dataclass(frozen=True, slots=True)
class HungUp:
    """The harness closed the server's input, or on HTTP dropped one request's connection."""

    stream: int | None = None


@dataclass(frozen=True, slots=True)
class StateAfterEof:
    """What became of a server whose input was closed. Whatever it was, it is no crash."""

    exited: bool


@dataclass(frozen=True, slots=True)
class Alive:
    """The target answered a barrier request that followed everything sent so far."""


@dataclass(frozen=True, slots=True)
class HandshakeCompleted:
    """The harness completed the handshake itself, as a barrier needed one."""


@dataclass(frozen=True, slots=True)
class Truncated:
    """Output beyond the harness's limits was dropped here, so nothing can be called missing."""


@dataclass(frozen=True, slots=True)
class Ended:
    """The target is gone, or no longer answers."""

    how: Literal["exited", "unresponsive", "unreachable", "blew up"]
    status: int | None
    stderr: str
    """The end of it. For a target that is unreachable, the cause."""

    def __str__(self) -> str:
        if self.how == "unreachable":
            return f"it could not be reached ({self.stderr})"
        if self.how == "blew up":
            return "its memory passed the limit"
        if self.how == "unresponsive":
            return "it stopped answering"
        if self.status is None:
            return "it closed its output"
        return (
            f"it exited with status {self.status}" if self.status >= 0 else f"signal {-self.status} killed it"
        )


@dataclass(frozen=True, slots=True)
class ClientConnected:
    """A client under test had connected in the standard way before the case began."""

    capabilities: Json
    session: str | None


@dataclass(frozen=True, slots=True)
class ClientCalled:
    """A client under test was asked to make a call."""

    call: Json


@dataclass(frozen=True, slots=True)
class ClientReported:
    """What a client under test gave its caller: a call's outcome, or a callback."""

    report: Json


ClientEvent = ClientConnected | ClientCalled | ClientReported
HttpEvent = HttpRequest | HttpResponse | SseEvent | HttpResponseEnd
Event = (
    Sent
    | Received
    | HttpEvent
    | HungUp
    | StateAfterEof
    | Alive
    | HandshakeCompleted
    | Truncated
    | Ended
    | ClientEvent
)


@dataclass(frozen=True, slots=True)
class Trace:
    case: Case
    events: tuple[Event, ...]
    wait_cut_short: bool = False
    """A wait was cut short, here or just before, so a reply may be missing or in the wrong case."""

    @property
    def ended(self) -> Ended | None:
        last = self.events[-1] if self.events else None
        return last if isinstance(last, Ended) else None
