"""Read a server's HTTP trace as requests, each with its response and what was wrong with its headers.

A status is judged only where a request has at most one thing wrong with it: with several, none has priority.
"""

import base64
import re
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Final

from hypothesis_mcp.case.headers import (
    NAME,
    PARAM,
    SESSION,
    SSE,
    decoded,
    is_wrapped,
    media_type_of,
    standard_headers,
)
from hypothesis_mcp.case.tokens import METADATA, is_about_tokens
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import ABSENT, Json, get
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.model import trace as model
from mcp_skew.model.trace import Trace
from mcp_skew.model.variant import Role
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.expectations import NO_REPLY_OWED
from mcp_skew.oracle.traits import InputDefect, Topic

# These come from authentication, limits or a proxy, and say nothing about the request.
GATEWAY_STATUSES = {401, 407, 408, 413, 414, 429, 431, 502, 503, 504}
_LONGEST_VALUE = 4096
# A private header that only labels a request, such as X-Request-ID. Neither HTTP nor MCP gives it a meaning.
_CORRELATION_HEADER = re.compile(r"x-[a-z-]*id")


CREDENTIALS: Final = "other credentials"
LOOK_FOR_METADATA: Final = "a look for metadata"
"""The topics of the rules about a protected server."""


class HeaderDefect(Enum):
    MISSING = auto()
    WRONG = auto()
    MALFORMED = auto()
    ADDED = auto()
    ENDED = auto()
    """It names a session that the client has deleted."""
    UNCLEAR = auto()
    """Repeated, empty, very long, or right to a lenient reader: any answer will do."""


@dataclass(eq=False)
class HttpExchange:
    """Members that end in `at` are indexes into the trace's events."""

    request: model.HttpRequest
    verb: str
    at: int
    message: Json = ABSENT
    method: Json = ABSENT
    exchanges: list[Exchange] = field(default_factory=list)
    """The JSON-RPC inputs in its body."""
    defects: set[InputDefect] = field(default_factory=set)
    """Those of the body."""
    is_request: bool = False
    """True if it posts one JSON-RPC request that is owed a reply, leaving its headers aside."""
    bad_headers: dict[str, HeaderDefect] = field(default_factory=dict)
    """By name, in lower case. Another spelling of the right value does not count."""
    response: model.HttpResponse | None = None
    responded_at: int | None = None
    status: int = 0
    """Zero if no response came."""
    succeeded: bool = False
    media_type: str = ""
    is_sse: bool = False
    events: list[model.SseEvent] = field(default_factory=list)
    payloads: list[model.Message] = field(default_factory=list)
    """The response's body, or the data of its events of type `message`."""
    received: list[Json] = field(default_factory=list)
    """Each object among the payloads."""
    replies: list[Json] = field(default_factory=list)
    closed: model.HttpResponseEnd | None = None
    dropped_at: int | None = None
    endpoint: str | None = None
    """Over HTTP+SSE, what the stream's first `endpoint` event names."""

    @property
    def reached_server(self) -> bool:
        """True if the response is the MCP server's own."""
        return self.status >= 200 and self.status // 100 != 3 and self.status not in GATEWAY_STATUSES

    @property
    def looks_for_metadata(self) -> bool:
        return self.request.override is not None and self.request.override.to in METADATA

    @property
    def code(self) -> Json:
        return get(self.replies, 0, "error", "code")

    @property
    def has_valid_body(self) -> bool:
        if self.verb in ("GET", "DELETE"):
            return not any(one.data for one in self.exchanges)
        return self.is_request and not self.defects and not self.may_be_rejected

    @property
    def may_be_rejected(self) -> bool:
        return any(x.may_be_rejected for x in self.exchanges)

    @property
    def topics(self) -> list[str]:
        topics = [self.verb, Topic.BAD_HEADER, *self.bad_headers] if self.bad_headers else [self.verb]
        if is_about_tokens(self.request.override):
            # The rules about headers and replies are not about such a request.
            return [CREDENTIALS, LOOK_FOR_METADATA] if self.looks_for_metadata else [CREDENTIALS]
        if self.is_sse:
            topics.append(Topic.EVENT_STREAM)
        return topics if self.dropped_at is None else [*topics, Topic.HUNG_UP]

    def only(self, name: str) -> HeaderDefect | None:
        """What is wrong with a header, if nothing else is."""
        alone = len(self.bad_headers) == 1 and self.has_valid_body
        return self.bad_headers.get(name.lower()) if alone else None

    def sent(self, name: str) -> list[str]:
        """The request's values for a header, without the white space that HTTP allows around them."""
        return [value.strip(" \t") for key, value in self.request.headers if key.lower() == name.lower()]

    def header(self, name: str) -> str | None:
        """The response's first value for a header."""
        return dict(reversed(self.response.headers)).get(name.lower()) if self.response else None

    def add(self, event: model.Event, at: int, exchanges: list[Exchange]) -> None:
        match event:
            case model.Message() if event.sender is Role.CLIENT:
                self.message, self.method = event.message, get(event.message, "method")
                self.exchanges = inputs = [x for x in exchanges if x.at == at]
                self.defects = {defect for x in inputs for defect in x.input.defects} - {InputDefect.HTTP}
                single = self.verb == "POST" and inputs[0].kind == "request" and not inputs[0].batched
                self.is_request = single and NO_REPLY_OWED.isdisjoint(self.defects)
            case model.Message() if not self.events or self.events[-1].event in (None, "", "message"):
                self.payloads.append(event)
                for part in event.message if isinstance(event.message, list) else [event.message]:
                    if isinstance(part, dict):
                        self.received.append(part)
                        if "method" not in part and ("result" in part or "error" in part):
                            self.replies.append(part)
            case model.HttpResponse():
                self.response, self.responded_at, self.status = event, at, event.status
                self.succeeded = 200 <= event.status < 300
                self.media_type = media_type_of(self.header("content-type"))
                self.is_sse = self.succeeded and self.media_type == SSE
            case model.HttpResponseEnd():
                self.closed = event
            case model.SseEvent():
                self.events.append(event)
            case model.EndpointNamed() if self.endpoint is None:
                self.endpoint = event.uri
            case model.HungUp():
                self.dropped_at = at


def read_http(trace: Trace, inputs: list[Exchange], revision: str, tools: Catalog) -> list[HttpExchange]:
    """In the order of their requests. What arrives late for another case's request is left out."""
    found: dict[int | None, HttpExchange] = {}
    for at, event in enumerate(trace.events):
        if isinstance(event, model.HttpRequest):
            found[event.stream] = HttpExchange(event, event.method, at)
        elif http := found.get(getattr(event, "stream", None)):
            http.add(event, at, inputs)
    deletions = [one for one in found.values() if one.verb == "DELETE" and one.succeeded]
    for http in found.values():
        held = http.response and http.response.session
        if http.request.override and http.request.override.headers:
            own = trace.setup.revision if http.method == "initialize" else revision
            correct = {name.lower(): value for name, value in standard_headers(own, http.message, tools)}
            if held and http.method != "initialize" and not is_modern(own):
                correct[SESSION.lower()] = held
            for name in dict.fromkeys(name.lower() for name, _ in http.request.override.headers):
                if defect := _header_defect(name, http.sent(name), correct.get(name)):
                    http.bad_headers[name] = defect
        for deletion in deletions:
            if (deletion.responded_at or 0) < http.at and deletion.sent(SESSION) == http.sent(SESSION) != []:
                # 202 only promises that it will end, and a server with no sessions may agree to anything.
                ended = deletion.status != 202 and deletion.sent(SESSION) == [held]
                http.bad_headers[SESSION.lower()] = HeaderDefect.ENDED if ended else HeaderDefect.UNCLEAR
    return list(found.values())


def is_foreign_origin(origin: str) -> bool:
    """RFC 2606 reserves `.invalid`, so no server can have a reason to allow such an origin."""
    return re.fullmatch(r"https?://[a-z0-9.-]+\.invalid(:[0-9]+)?", origin) is not None


def _header_defect(name: str, sent: list[str], correct: str | None) -> HeaderDefect | None:
    if not sent:
        return None if correct is None else HeaderDefect.MISSING
    value = sent[0]
    if len(sent) > 1 or len(value) > _LONGEST_VALUE or (not value and correct != ""):
        return HeaderDefect.UNCLEAR
    if value == correct:
        return None
    if not re.fullmatch(r"[\t -~]*", value):
        return HeaderDefect.UNCLEAR if correct is None else HeaderDefect.MALFORMED
    if correct is None:
        return None if _CORRELATION_HEADER.fullmatch(name) else HeaderDefect.ADDED
    if name != NAME.lower() and not name.startswith(PARAM.lower()):
        return HeaderDefect.WRONG
    if decoded(value) == decoded(correct):
        return None
    return HeaderDefect.UNCLEAR if _leniently(value) == _leniently(correct) else HeaderDefect.WRONG


def _leniently(value: str) -> str | float:
    """A value as read by a server that repairs Base64 padding and compares numbers as numbers."""
    try:
        if is_wrapped(value):
            value = base64.b64decode(value.split("?", 2)[2] + "==").decode()
        return float(value)
    except ValueError:
        return value
