"""Event streams open and end as they should, and each message keeps to its own."""

from hypothesis_mcp.case.headers import LAST_EVENT, SESSION
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, same
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_11_25, V2026_07_28
from mcp_skew.oracle.classify import InputDefect
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, rule, show
from mcp_skew.oracle.rules.http_requests import LEGACY_PAGE, MODERN_PAGE, http_exchanges, is_cancelled
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.streams import Stream, streams

SENDING = LEGACY_PAGE + "sending-messages-to-the-server"
RESUMING = LEGACY_PAGE + "resumability-and-redelivery"
RECEIVING = MODERN_PAGE + "receiving-messages"

_SSE = "a response that is an event stream"
_PROGRESS = "notifications/progress"
_OF_A_REQUEST = (_PROGRESS, "notifications/message")
_OF_A_LISTEN = (
    "notifications/subscriptions/acknowledged",
    "notifications/resources/updated",
    *(f"notifications/{feature}/list_changed" for feature in ("tools", "prompts", "resources")),
)


def _answering(view: ServerView) -> list[Stream]:
    """The event streams that were opened for a well-formed request with the right headers."""
    return [v.stream for v in http_exchanges(view) if v.is_request and not v.departures and v.stream.is_sse]


def _live(view: ServerView) -> list[Stream]:
    """The event streams that replay nothing."""
    return [v.stream for v in http_exchanges(view) if v.stream.is_sse and not v.stream.sent(LAST_EVENT)]


def _concerns(message: Json, stream: Stream) -> bool:
    """Whether a message is the response to a stream's request, or tells of its progress."""
    if "method" not in message:
        named, own = get(message, "id"), get(stream.message, "id")
    elif message["method"] == _PROGRESS:
        named = get(message, "params", "progressToken")
        own = get(stream.message, "params", "_meta", "progressToken")
    else:
        return False
    return own not in (ABSENT, None) and stream.method is not ABSENT and same(named, own)


@rule(
    "http-stream-ends",
    SHOULD,
    {V2025_03_26: SENDING, V2026_07_28: RECEIVING},
    since=V2025_03_26,
    needs=_SSE,
    transport="http",
)
def stream_ends(view: ServerView) -> Checks:
    """A request's event stream ends after the response."""
    for stream in _answering(view):
        if not stream.replies or stream.dropped_at is not None:
            continue
        if stream.closed:
            yield KEPT
        elif not (view.truncated or view.trace.ended):
            summary = "An event stream stays open after its response"
            yield Breach(stream.method, summary, "the end of the stream", "it is still open")


@rule(
    "http-stream-completes",
    SHOULD,
    SENDING,
    since=V2025_03_26,
    until=V2025_11_25,
    needs=_SSE,
    transport="http",
)
def stream_completes(view: ServerView) -> Checks:
    """An event stream stays open until its response, or from 2025-11-25 until an id and `retry`."""
    for stream in _answering(view):
        if not stream.closed or view.truncated or view.trace.ended:
            continue
        if any(x.stream == stream.request.stream and view.has_twin(x) for x in view.exchanges):
            continue  # Taking "7" for 7 has a rule of its own.
        polling = view.revision >= V2025_11_25 and any(event.id for event in stream.events)
        if stream.replies or (polling and any(event.retry for event in stream.events)):
            yield KEPT
        elif not is_cancelled(stream, view) and all(one.message is not ABSENT for one in stream.payloads):
            what = "with no retry field" if polling else "before its response"
            expected = "a retry field first" if polling else "the response first"
            summary = f"An event stream is closed {what}"
            yield Breach(
                stream.method, summary, expected, "it was closed", what, hidden_by="request-answered"
            )


@rule(
    "http-stream-primed", SHOULD, SENDING, since=V2025_11_25, until=V2025_11_25, needs=_SSE, transport="http"
)
def stream_primed(view: ServerView) -> Checks:
    """A request's event stream opens with an event that has an id and no data."""
    for stream in _answering(view):
        # Until the handshake is over, the client may be one that an empty event would break.
        if stream.events and stream.method != "initialize":
            first = next((event for event in stream.events if event.id or event.has_data), stream.events[0])
            observed = (
                f"an event with {'an' if first.id else 'no'} id and {'some' if first.has_data else 'no'} data"
            )
            summary = "An event stream opens with no priming event"
            breach = Breach(stream.method, summary, "an event with an id and no data", observed)
            yield KEPT if first.id and not first.has_data else breach


@rule("http-stream-unbuffered", SHOULD, RECEIVING, since=V2026_07_28, needs=_SSE, transport="http")
def stream_unbuffered(view: ServerView) -> Checks:
    """An event stream has the header `X-Accel-Buffering: no`."""
    # A proxy that obeys the header also removes it.
    for stream in _answering(view) if view.profile.loopback else ():
        value = stream.header("x-accel-buffering")
        summary = "An event stream does not turn off buffering by proxies"
        breach = Breach(stream.method, summary, "X-Accel-Buffering: no", show(value or ABSENT))
        yield KEPT if (value or "").lower() == "no" else breach


@rule(
    "http-get-no-responses",
    MUST,
    LEGACY_PAGE + "listening-for-messages-from-the-server",
    since=V2025_03_26,
    until=V2025_11_25,
    needs="a GET that opens an event stream",
    transport="http",
)
def get_no_responses(view: ServerView) -> Checks:
    """The stream of a GET carries no response, unless it resumes a request's stream."""
    for stream in _live(view):
        if stream.verb == "GET":
            summary = "A response is sent on the stream of a GET"
            yield Breach(None, summary, "no response", show(stream.replies[0])) if stream.replies else KEPT


@rule(
    "http-one-stream",
    MUST,
    LEGACY_PAGE + "multiple-connections",
    since=V2025_03_26,
    until=V2025_11_25,
    needs="two event streams at once",
    transport="http",
)
def one_stream(view: ServerView) -> Checks:
    """A message goes out on one stream only."""
    live = _live(view)
    if len(live) < 2 or any(InputDefect.REUSED_ID in http.defects for http in http_exchanges(view)):
        return
    yield KEPT
    first: dict[bytes, Stream] = {}
    for stream in live:
        for _, message in stream.heard:
            # Two equal notifications may be two messages, unless they report one step of one request.
            owners = [one for one in streams(view.trace) if _concerns(message, one)]
            asks = "method" in message and "id" in message and bool(stream.sent(SESSION))
            if (asks or len(owners) == 1) and first.setdefault(encode(message), stream) is not stream:
                yield Breach(None, "A message is sent on two streams", "one stream", show(message))


@rule(
    "http-event-ids",
    MUST,
    RESUMING,
    since=V2025_03_26,
    until=V2025_11_25,
    needs="events with ids",
    transport="http",
)
def event_ids(view: ServerView) -> Checks:
    """No two events of a session have the same id."""
    seen = set()
    for stream in _live(view):
        session = (stream.sent(SESSION) or [stream.header(SESSION) or ""])[0]
        for id in (event.id for event in stream.events if event.id):
            breach = Breach(stream.method, "An event id is used twice", "a new id", show(id))
            yield breach if (session, id) in seen else KEPT
            seen.add((session, id))


@rule(
    "http-replay",
    MUST,
    RESUMING,
    since=V2025_03_26,
    until=V2025_11_25,
    needs="a stream that can be resumed",
    transport="http",
)
def replay(view: ServerView) -> Checks:
    """A resumed stream replays no message of another stream."""
    live = _live(view)
    for resumed in (http.stream for http in http_exchanges(view) if http.stream.is_sse):
        named = resumed.sent(LAST_EVENT)
        origins = [one for one in live if any([event.id] == named for event in one.events)]
        if resumed.verb != "GET" or len(origins) != 1:
            continue
        yield KEPT
        for _, message in resumed.heard:
            owners = [one for one in live if one.verb == "POST" and _concerns(message, one)]
            if "method" not in message and owners and origins[0] not in owners:
                summary = "A resumed stream replays another stream's message"
                yield Breach(None, summary, "only the messages of the stream that it resumes", show(message))


@rule(
    "http-stream-related",
    MUST,
    RECEIVING,
    since=V2026_07_28,
    needs="a notification on a stream",
    transport="http",
)
def stream_related(view: ServerView) -> Checks:
    """A notification on a request's stream concerns that request."""
    others = [one for one in streams(view.trace) if one.dropped_at is None]
    for stream in _answering(view):
        banned = _OF_A_REQUEST if stream.method == "subscriptions/listen" else _OF_A_LISTEN
        for _, message in stream.heard:
            if "method" not in message:
                continue
            stolen = not _concerns(message, stream) and any(_concerns(message, one) for one in others)
            # A change that a call has itself made could be said to relate to it.
            misplaced = message["method"] in banned and stream.method != "tools/call"
            summary = "A stream carries a notification that does not concern its request"
            breach = Breach(stream.method, summary, "only the request's own notifications", show(message))
            yield breach if stolen or misplaced else KEPT


@rule(
    "http-drop-cancels",
    MUST,
    MODERN_PAGE + "cancellation",
    since=V2026_07_28,
    needs="a tool that is slow enough to interrupt",
    transport="http",
)
def drop_cancels(view: ServerView) -> Checks:
    """Once a request's connection is dropped, nothing more is sent for it on any other."""
    every = streams(view.trace)
    for dropped in every:
        if dropped.dropped_at is None or dropped.replies:
            continue
        yield KEPT
        for other in every:
            # A request made after the drop rules out a message that was already on its way.
            for _, message in other.heard if other.at > dropped.dropped_at else ():
                if _concerns(message, dropped) and not _concerns(message, other):
                    summary = "A request is still reported on after its connection was dropped"
                    yield Breach(dropped.method, summary, "nothing more for it", show(message))
