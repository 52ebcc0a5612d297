"""Read an HTTP transcript as streams: each request with its response and all that came on it."""

from dataclasses import dataclass, field

from hypothesis_mcp.case.headers import SSE
from hypothesis_mcp.jsontext import ABSENT, Json, get
from mcp_skew.model.trace import (
    HttpRequest,
    HttpResponse,
    HttpResponseEnd,
    HungUp,
    Message,
    SseEvent,
    Trace,
)
from mcp_skew.model.variant import Role


@dataclass(eq=False)
class Stream:
    """Members that end in `at` are indexes into the transcript's events."""

    request: HttpRequest
    at: int
    message: Json = ABSENT
    sent_at: int | None = None
    response: HttpResponse | None = None
    responded_at: int | None = None
    events: list[SseEvent] = field(default_factory=list)
    payloads: list[Message] = field(default_factory=list)
    """A body, or the data of events. Events of a type other than `message` are not the protocol's."""
    heard: list[tuple[int, Json]] = field(default_factory=list)
    """Each object among the payloads, after the index at which it came."""
    closed: HttpResponseEnd | None = None
    dropped_at: int | None = None

    @property
    def verb(self) -> str:
        return self.request.method

    @property
    def method(self) -> Json:
        return get(self.message, "method")

    @property
    def status(self) -> int:
        """Zero where no response came."""
        return self.response.status if self.response else 0

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    @property
    def media_type(self) -> str:
        return (self.header("content-type") or "").partition(";")[0].strip().lower()

    @property
    def is_sse(self) -> bool:
        return self.succeeded and self.media_type == SSE

    @property
    def replies(self) -> list[Json]:
        return [one for _, one in self.heard if "method" not in one and one.keys() & {"result", "error"}]

    @property
    def code(self) -> Json:
        return get(self.replies, 0, "error", "code")

    def sent(self, name: str) -> list[str]:
        """The request's values for a header, less the white space that HTTP allows around them."""
        return [value.strip(" \t") for key, value in self.request.headers if key.lower() == name.lower()]

    def header(self, name: str) -> str | None:
        """The response's first value for a header."""
        headers = self.response.headers if self.response else ()
        return next((value for key, value in headers if key == name.lower()), None)


def streams(trace: Trace) -> list[Stream]:
    """In the order of their requests. What arrives late for another case's request is left out."""
    found: dict[int | None, Stream] = {}
    for at, event in enumerate(trace.events):
        if isinstance(event, HttpRequest):
            found[event.stream] = Stream(event, at)
        if (stream := found.get(getattr(event, "stream", None))) is None:
            continue
        match event:
            case Message(sender=Role.CLIENT):
                stream.message, stream.sent_at = event.message, at
            case HttpResponse():
                stream.response, stream.responded_at = event, at
            case SseEvent():
                stream.events.append(event)
            case Message(sender=Role.SERVER) if not stream.events or stream.events[-1].event in (
                None,
                "",
                "message",
            ):
                stream.payloads.append(event)
                parts = event.message if isinstance(event.message, list) else [event.message]
                stream.heard += [(at, part) for part in parts if isinstance(part, dict)]
            case HttpResponseEnd():
                stream.closed = event
            case HungUp():
                stream.dropped_at = at
    return list(found.values())
