"""What passed between a client and a server, in order. It is the same whichever of them is under test."""

from dataclasses import dataclass
from typing import Literal

from hypothesis_mcp.case import Case, Http, calls
from hypothesis_mcp.jsontext import Json
from mcp_skew.model.raised import Location, Raised
from mcp_skew.model.variant import Role, Transport
from mcp_skew.model.web import WebExchange

Headers = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Message:
    """A line, a body or the data of an event. The harness's own handshakes and barriers are left out."""

    sender: Role
    data: bytes
    message: Json
    """The bytes as JSON, or ABSENT."""
    stream: int | None = None
    """On HTTP, the number of the request that carried it, or whose response did."""
    was_split: bool = False
    """True for a line that the harness wrote in several pieces."""


@dataclass(frozen=True, slots=True)
class HttpRequest:
    """The head of a request. Its body follows as a Message, if it has one."""

    stream: int
    method: str
    headers: Headers
    """As sent, less those that the user gave, which are secret."""
    override: Http | None
    """How the case made it differ from a correct request."""
    session: str = ""
    """The name that the case gave its session, unless that is the usual one."""
    target: str = ""
    """Where it went, if a rule needs that: the path and query, or a server's URL without its query."""


@dataclass(frozen=True, slots=True)
class HttpResponse:
    """The head of a response."""

    stream: int
    status: int
    headers: Headers
    """Names are in lower case."""
    session: str | None
    """The session id that the harness held when the request was made."""
    redirects: tuple[str, ...] = ()
    """Those that led to it from the address that was given, such as `307 to /mcp/`."""


@dataclass(frozen=True, slots=True)
class SseEvent:
    """One server-sent event. Only one of no type, or of type `message`, has data that follows as a Message."""

    stream: int
    id: str | None
    event: str | None
    retry: str | None
    has_data: bool


@dataclass(frozen=True, slots=True)
class HttpResponseEnd:
    """A response is complete; or its connection broke, or carried something that is not HTTP."""

    stream: int
    how: Literal["ended", "broken"]
    body: bytes
    """The first kilobyte of a body that is not an event stream."""


@dataclass(frozen=True, slots=True)
class EndpointNamed:
    """Over HTTP+SSE, the `endpoint` event of a stream that the case opened, or that a client under test did."""

    stream: int
    uri: str


@dataclass(frozen=True, slots=True)
class PostFailed:
    """Over HTTP+SSE, a correct POST got a status other than 2xx. Those that succeed leave no event."""

    data: bytes
    status: int | None
    """None if its connection ended with no response."""


@dataclass(frozen=True, slots=True)
class Resent:
    """A request was turned away and sent again. Only the last attempt has events of its own."""

    stream: int
    """Zero over stdio, where the whole case is sent again."""
    reason: str


@dataclass(frozen=True, slots=True)
class HungUp:
    """The harness closed its side of stdio, or on HTTP dropped one request's connection."""

    stream: int | None = None
    """The stream that was dropped. If a client is being tested, it is given only if the client can resume it."""
    lost_stream: int | None = None
    """The stream that was dropped, if a client is being tested and cannot resume it."""


@dataclass(frozen=True, slots=True)
class StateAfterEof:
    """Whether a server exited once its input was closed. Neither answer is a crash."""

    exited: bool
    stderr: str = ""
    """The end of what it wrote there, if it exited."""


@dataclass(frozen=True, slots=True)
class Paused:
    """The harness only listened for a while, so what it had sent had time to take effect."""


@dataclass(frozen=True, slots=True)
class ProcessorTime:
    """How long a server's process had run so far. It is read only in a case that is about time."""

    seconds: float


@dataclass(frozen=True, slots=True)
class Alive:
    """The target answered a barrier that followed everything sent so far."""


@dataclass(frozen=True, slots=True)
class HandshakeCompleted:
    """The harness finished a handshake that the case had begun, so that it could send a barrier."""


@dataclass(frozen=True, slots=True)
class Truncated:
    """Output beyond the harness's limits was dropped here, so nothing can be called missing."""


@dataclass(frozen=True, slots=True)
class Ended:
    """The target is gone, or no longer answers. It is always the last event."""

    how: Literal["exited", "unresponsive", "unreachable", "out of memory"]
    status: int | None
    stderr: str
    """The end of it. For a target that is unreachable, the cause."""
    exception: str = ""
    """The line of `stderr` that says most about it."""
    site: str | None = None
    """The exception's type and the file that raised it, if `stderr` holds a traceback."""
    site_was_read_before: bool = True
    """False if release 0.1.0 could not read that traceback, and so gave the crash another id."""
    location: Location | None = None
    """The line of the author's code that the traceback blames."""
    is_in_sdk: bool = False
    """True if the traceback shows that none of the author's code was running."""
    obstacle: str = ""
    """Why a process that is still alive could not be reached, if that is known."""

    def __str__(self) -> str:
        if self.how == "unreachable":
            return f"it could not be reached ({self.stderr})"
        if self.how == "out of memory":
            return "its memory passed the limit"
        if self.how == "unresponsive":
            return "it stopped answering"
        if (status := self.status) is None:
            return "it closed its output"
        return f"it exited with status {status}" if status >= 0 else f"signal {-status} killed it"


@dataclass(frozen=True, slots=True)
class ClientConnected:
    """A client under test had connected in the standard way before the case began."""

    capabilities: Json
    session: str | None
    options: Json = None
    """Those of the case's `connect` step."""


@dataclass(frozen=True, slots=True)
class ClientCalled:
    """A client under test was asked to make a call."""

    call: Json


@dataclass(frozen=True, slots=True)
class ClientReported:
    """What a client under test gave its caller: a call's outcome, or a callback."""

    report: Json


@dataclass(frozen=True, slots=True)
class Spelled:
    """The next message to a client under test is written in a lawful way other than the usual one."""

    how: str


@dataclass(frozen=True, slots=True)
class Waited:
    """A pause is over, so at least this much time has passed for a client under test."""

    ms: int


@dataclass(frozen=True, slots=True)
class Reconnected:
    """A client under test came back, with this GET, for a stream whose connection was lost."""

    stream: int
    lost: int
    within_ms: int
    """It waited no longer than this, by a clock that never stops."""


@dataclass(frozen=True, slots=True)
class SchemaFetched:
    """A client under test asked the harness for the schema that a `$ref` names."""


HttpEvent = HttpRequest | HttpResponse | SseEvent | HttpResponseEnd | EndpointNamed | PostFailed
HarnessEvent = Resent | HungUp | StateAfterEof | Paused | Alive | HandshakeCompleted | Truncated | Ended
ClientEvent = ClientConnected | ClientCalled | ClientReported | Spelled | Waited | Reconnected | SchemaFetched
Event = Message | ProcessorTime | HttpEvent | HarnessEvent | ClientEvent | WebExchange


@dataclass(frozen=True, slots=True)
class Setup:
    """How the connection stood before the first event."""

    revision: str
    transport: Transport = Transport.STDIO
    role: Role = Role.SERVER
    """The side that is under test."""
    handshake: bool = True
    """True if the standard handshake was already done."""
    capabilities: bytes = b"{}"
    """What the harness declared as a client in that handshake, as JSON."""
    client_timeout_ms: int | None = None
    """The request timeout that a client under test was given."""

    @classmethod
    def of(cls, case: Case) -> "Setup":
        role = Role(case.role)
        timeout = calls.timeout_of(case) if role is Role.CLIENT else None
        return cls(case.revision, Transport(case.transport), role, case.handshake, case.capabilities, timeout)


@dataclass(frozen=True, slots=True)
class Trace:
    setup: Setup
    events: tuple[Event, ...] = ()
    wait_cut_short: bool = False
    """True if a reply did not get the full timeout, here or just before: it may be missing or misplaced."""
    call_timeout: float | None = None
    """How long a valid call of a handler may take, where handlers are a user's and so may be slow."""
    throttled: bool = False
    """True if a stdio server refused a part of the case as too many requests, so that only survival is judged."""
    raised: tuple[Raised, ...] = ()
    """The exceptions that a user's server made known on stderr."""

    @property
    def ended(self) -> Ended | None:
        last = self.events[-1] if self.events else None
        return last if isinstance(last, Ended) else None

    def sent_by(self, sender: Role) -> list[Message]:
        return [event for event in self.events if isinstance(event, Message) and event.sender is sender]
