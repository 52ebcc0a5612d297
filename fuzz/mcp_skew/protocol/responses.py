"""Turn one HTTP response into messages and the events of a trace."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Final

from hypothesis_mcp.case import Send
from hypothesis_mcp.case.headers import JSON, SSE, media_type_of
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, parse, same
from hypothesis_mcp.spec.methods import LISTS, SUBJECTS
from mcp_skew.model.trace import Event, Headers, HttpResponse, HttpResponseEnd, Message, SseEvent, Truncated
from mcp_skew.model.variant import Role
from mcp_skew.protocol.address import as_header, header
from mcp_skew.protocol.answers import parts_of, requests_in
from mcp_skew.protocol.codings import Corrupt, Decoder
from mcp_skew.protocol.framing import MAX_LINE
from mcp_skew.protocol.sse import Block, Blocks

# Per case. A stream that goes past either limit is dropped.
MAX_EVENTS: Final = 6_000
MAX_BYTES: Final = 32 * 2**20
MAX_RESUMPTIONS: Final = 20
_BODY_KEPT = 1024
_DEFAULT_RETRY = 0.05
_READ_ONLY = ("ping", "server/discover", *LISTS)


@dataclass
class Recorder:
    """The events of one case, within bounds."""

    events: list[Event] = field(default_factory=list)
    bytes: int = 0

    @property
    def full(self) -> bool:
        return len(self.events) >= MAX_EVENTS or self.bytes > MAX_BYTES


class ResponseReader:
    """A request, and its response so far. Resumed on another connection, it is still one stream.

    It must not be fed once it is no longer `open`.
    """

    def __init__(
        self,
        number: int,
        verb: str,
        step: Send,
        session: str | None,
        recorder: Recorder,
        heard: Callable[["ResponseReader", Json], None],
        resumable: bool,
    ) -> None:
        self.number, self.session, self.recorder = number, session, recorder
        self.verb, self.body, self.message = verb, step.data, step.message
        self.client = step.session
        """The name that the case gave the session, or empty for the usual one."""
        self.origin: tuple[ResponseReader, int] | None = None
        """For a step that resumes a stream: that stream, and how many of its messages the step says it has."""
        self.key = 0
        """What the transport knows its current connection by."""
        self.requests = requests_in(self.message)
        self.opens_session = get(self.message, "method") == "initialize"
        self.awaited = False
        """True once a step has given it all the time that it is due."""
        self.refusals, self.waited = 0, 0.0
        """How often the request was turned away, and the seconds that this cost."""
        self._heard = heard
        self._resumable = resumable
        self.reset()

    def reset(self) -> None:
        """Forget the response, as the request is to be sent again."""
        self.status: int | None = None
        self.headers: Headers = ()
        self.is_sse = False
        self.messages = self.replies = 0
        self.reply: Json = ABSENT
        """The latest response that it carried."""
        self.last_event: str | None = None
        self.event_ids: dict[str, int] = {}
        """For each, how many messages had come by the end of its event."""
        self.open = True
        self.complete = False
        self.unreadable: str | None = None
        """The content coding, if a message came in one that cannot be undone."""
        self.ignored_reply: str | None = None
        """The type of an event that held the reply, if that type carries no messages."""
        self._resumptions = 0
        self._decoder = Decoder(())
        self._retry = _DEFAULT_RETRY
        self._acknowledged = False
        self._body = bytearray()
        self._blocks = Blocks()

    @property
    def is_own(self) -> bool:
        """True for a request of the harness's own, which is harmless and in no trace."""
        return self.number == 0

    @property
    def subject(self) -> str:
        """The method, with the tool, prompt or resource that it names."""
        if not isinstance(method := get(self.message, "method"), str):
            return self.verb
        name = get(self.message, "params", SUBJECTS.get(method, 0))
        return f"{method} of {name}" if isinstance(name, str) else method

    @property
    def may_call_tool(self) -> bool:
        """The bytes count too, as a lenient parser may find a call where ours finds none."""
        return "tools/call" in self.requests.values() or b"tools/call" in self.body

    @property
    def is_repeatable(self) -> bool:
        """True if the request does no harm when a server gets it twice."""
        reads = get(self.message, "method") in _READ_ONLY and not self.may_call_tool
        return self.is_own or reads

    @property
    def is_resuming(self) -> bool:
        """True if its latest request is a GET for the rest of the response."""
        return self._resumptions > 0

    @property
    def replied(self) -> bool:
        return self.replies >= max(1, len(self.requests))

    @property
    def listening(self) -> bool:
        """True for a stream that is meant to stay open, once it has begun."""
        return self.is_sse and (self._acknowledged or self.verb == "GET")

    @property
    def answered(self) -> bool:
        """True if there is nothing more to wait for."""
        return not self.open or self.replied or self.listening

    @property
    def has_caught_up(self) -> bool:
        """True unless it resumes a stream, and lacks a message that this had, or its response."""
        if self.origin is None or not self.open:
            return True
        origin, received = self.origin
        has_response = not origin.requests or origin.replied or self.replies > 0
        return has_response and self.messages >= origin.messages - received

    @property
    def shows_life(self) -> bool:
        """Even a refusal shows that the server is at work, where a 5xx or an empty stream does not."""
        if self.status is None or self.status >= 500:
            return False
        return self.replied or self.listening or (self.complete and not self.is_sse)

    @property
    def failed_in_transit(self) -> bool:
        """True if it went as it does when a server dies: no response, or a gateway's word for that."""
        return self.status in (502, 504) or (self.status is None and not self.open)

    @property
    def lost_session(self) -> bool:
        return self.status == 404 and self.session is not None

    def head(self, status: int, headers: Headers, redirects: tuple[str, ...] = ()) -> None:
        is_sse, self._decoder = _media_type(headers) == SSE, Decoder(headers)
        if self.status is None:
            self.status, self.headers, self.is_sse = status, headers, is_sse
            self.recorder.bytes += sum(len(name) + len(value) for name, value in headers)
            self.recorder.events.append(HttpResponse(self.number, status, headers, self.session, redirects))
        elif status != 200 or not is_sse:
            self._close(self.complete)

    def data(self, chunk: bytes) -> None:
        if self._decoder.unreadable:
            if _media_type(self.headers) in (JSON, SSE):
                self.unreadable = self._decoder.unreadable
                self.truncate()
            return
        try:
            for piece in self._decoder.feed(chunk):
                self._decoded(piece)
                if not self.open:
                    return
        except Corrupt:
            self._close(complete=False)

    def _decoded(self, chunk: bytes) -> None:
        self.recorder.bytes += len(chunk)
        if self.is_sse:
            for block in self._blocks.feed(chunk):
                if block is None or self.recorder.full:
                    self.truncate()
                    return
                self._event(block)
        else:
            self._body += chunk
        if self.recorder.full or len(self._body) > MAX_LINE:
            self.truncate()

    def end(self, *, complete: bool) -> float | None:
        """If the stream is to be resumed, the seconds until then."""
        if self._resumable and self.status == 200 and self.last_event and self.requests and not self.answered:
            self.complete, self._blocks = complete, Blocks()
            self._resumptions += 1
            if self._resumptions <= MAX_RESUMPTIONS:
                return self._retry
            self.truncate()
            return None
        if complete and (body := bytes(self._body)):
            message = parse(body)
            # A message under the wrong type is one fault, and not a missing reply as well.
            if _media_type(self.headers) == JSON or get(message, "jsonrpc") is not ABSENT:
                self._receive(body, message)
        self._close(complete)
        return None

    def truncate(self) -> None:
        self.open = False
        self._body.clear()
        self.recorder.events.append(Truncated())

    def _close(self, complete: bool) -> None:
        self.open, self.complete = False, complete
        body = bytes(self._body[:_BODY_KEPT])
        self._body.clear()
        self.recorder.events.append(HttpResponseEnd(self.number, "ended" if complete else "broken", body))

    def _event(self, block: Block) -> None:
        # An event is dispatched under its type, and a client listens only for `message`.
        has_message = bool(block.data) and block.event in (None, "", "message")
        self.recorder.events.append(SseEvent(self.number, block.id, block.event, block.retry, has_message))
        if block.id is not None:
            self.last_event = as_header(block.id)
            if self.last_event:
                self.event_ids[self.last_event] = self.messages + has_message
        if block.retry and block.retry.isascii() and block.retry.isdigit():
            self._retry = float(block.retry) / 1000
        if has_message:
            self._receive(block.data, parse(block.data))
        elif block.data and same(get(parse(block.data), "id"), get(self.message, "id")) and self.requests:
            self.ignored_reply = block.event

    def _receive(self, data: bytes, message: Json) -> None:
        self.messages += 1
        self.recorder.events.append(Message(Role.SERVER, data, message, self.number))
        for part in parts_of(message):
            if not isinstance(part, dict) or not part.keys() & {"method", "id", "result", "error"}:
                continue
            if "method" in part:
                self._acknowledged |= (
                    part["method"] == "notifications/subscriptions/acknowledged"
                    and "subscriptions/listen" in self.requests.values()
                )
            else:
                self.replies += 1
                self.reply = part
            self._heard(self, part)

    def is_cancelled_by(self, other: "ResponseReader") -> bool:
        if get(other.message, "method") != "notifications/cancelled" or other.client != self.client:
            return False
        id = get(other.message, "params", "requestId")
        return id is not ABSENT and self.requests.keys() == {encode(id)}


def _media_type(headers: Headers) -> str:
    return media_type_of(header(headers, "content-type"))
