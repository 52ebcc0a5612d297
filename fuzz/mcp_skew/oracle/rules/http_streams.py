"""Event streams open and end as they should, and each message goes on the right one."""

from hypothesis_mcp.case.headers import LAST_EVENT, SESSION
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, same
from hypothesis_mcp.spec.methods import ON_A_LISTEN
from hypothesis_mcp.spec.revisions import LEGACY, V2025_11_25, V2026_07_28
from mcp_skew.model.identity import Token
from mcp_skew.oracle.http_exchange import HttpExchange
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import HTTP, LISTENING, MODERN, OLD_HTTP, SENDING
from mcp_skew.oracle.rules.common import INCOMPLETE, INTERRUPTED, LOCAL, TWIN_ID, http_rule
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import MUST, SHOULD
from mcp_skew.oracle.traits import InputDefect, Topic

_RESUMING = OLD_HTTP + "resumability-and-redelivery"
_RECEIVING = HTTP + "receiving-messages"
_SSE = "a response that is an event stream"
_PROGRESS = "notifications/progress"
_OF_A_REQUEST = (_PROGRESS, "notifications/message")


class Closed(Token):
    EARLY = "before its response", "before its response"
    WITHOUT_RETRY = "with no retry field", "for polling, with no retry field"


def _answering(view: ServerView) -> list[HttpExchange]:
    """The event streams that were opened for a well-formed request with the right headers."""
    return [http for http in view.http if http.is_sse and http.is_request and not http.bad_headers]


def _live(view: ServerView) -> list[HttpExchange]:
    """The event streams that replay nothing."""
    return [http for http in view.http if http.is_sse and not http.sent(LAST_EVENT)]


def _concerns(message: Json, http: HttpExchange) -> bool:
    """True if a message is the response to a request, or reports its progress."""
    if "method" not in message:
        named, own = get(message, "id"), get(http.message, "id")
    elif message["method"] == _PROGRESS:
        named = get(message, "params", "progressToken")
        own = get(http.message, "params", "_meta", "progressToken")
    else:
        return False
    return own not in (ABSENT, None) and http.method is not ABSENT and same(named, own)


@http_rule("http-stream-ends", SHOULD, SENDING | {V2026_07_28: _RECEIVING}, needs=_SSE)
@about(Topic.EVENT_STREAM)
def stream_ends(view: ServerView) -> Checks:
    """A request's event stream ends after the response."""
    for stream in (one for one in _answering(view) if one.replies and one.dropped_at is None):
        if stream.closed:
            yield PASS
        elif view.truncated or view.trace.ended:
            yield INCOMPLETE
        else:
            summary = "An event stream stays open after its response"
            yield Breach(stream.method, summary, "the end of the stream", Absence.STILL_OPEN)


@http_rule("http-stream-completes", SHOULD, SENDING, LEGACY, needs=_SSE)
@about(Topic.EVENT_STREAM)
def stream_completes(view: ServerView) -> Checks:
    """An event stream stays open until its response, or from 2025-11-25 until an id and `retry`."""
    for stream in (one for one in _answering(view) if one.closed):
        polling = view.revision >= V2025_11_25 and any(event.id for event in stream.events)
        if view.truncated or view.trace.ended:
            yield INCOMPLETE
        elif any(map(view.has_twin, stream.exchanges)):
            yield TWIN_ID
        elif stream.replies or (polling and any(event.retry for event in stream.events)):
            yield PASS
        elif view.is_cancelled(stream):
            yield INTERRUPTED
        elif any(one.message is ABSENT for one in stream.payloads):
            yield Skipped("an event that is not JSON may have been the response")
        else:
            how = Closed.WITHOUT_RETRY if polling else Closed.EARLY
            expected = "a retry field first" if polling else "the response first"
            summary = f"An event stream is closed {how.label}"
            yield Breach(stream.method, summary, expected, "it was closed", how, hidden_by="request-answered")


@http_rule("http-stream-primed", SHOULD, SENDING, [V2025_11_25], needs=_SSE)
@about(Topic.EVENT_STREAM)
def stream_primed(view: ServerView) -> Checks:
    """A request's event stream opens with an event that has an id and no data."""
    # Until the handshake is over, the client may be one that an empty event would break.
    for stream in (one for one in _answering(view) if one.events and one.method != "initialize"):
        first = next((event for event in stream.events if event.id or event.has_data), stream.events[0])
        yield PASS
        if first.has_data or not first.id:
            has = f"{'an' if first.id else 'no'} id and {'some' if first.has_data else 'no'} data"
            summary = "An event stream opens with no priming event"
            yield Breach(stream.method, summary, "an event with an id and no data", f"an event with {has}")


@http_rule("http-stream-unbuffered", SHOULD, _RECEIVING, MODERN, needs=_SSE)
@about(Topic.EVENT_STREAM, requires=(LOCAL,))  # A proxy that obeys the header also removes it.
def stream_unbuffered(view: ServerView) -> Checks:
    """An event stream has the header `X-Accel-Buffering: no`."""
    for stream in _answering(view):
        yield PASS
        if (value := stream.header("x-accel-buffering") or "").lower() != "no":
            summary = "An event stream does not turn off buffering by proxies"
            yield Breach(stream.method, summary, "X-Accel-Buffering: no", show(value or ABSENT))


@http_rule("http-get-no-responses", MUST, LISTENING, LEGACY, needs="a GET that opens an event stream")
@about("GET")
def get_no_responses(view: ServerView) -> Checks:
    """The stream of a GET carries no response, unless it resumes a request's stream."""
    for stream in (one for one in _live(view) if one.verb == "GET"):
        summary = "A response is sent on the stream of a GET"
        yield Breach(None, summary, "no response", show(stream.replies[0])) if stream.replies else PASS


@http_rule("http-one-stream", MUST, OLD_HTTP + "multiple-connections", LEGACY, needs="two event streams")
@about(Topic.EVENT_STREAM)
def one_stream(view: ServerView) -> Checks:
    """A message goes out on one stream only."""
    if len(view.http) < 2 or len(live := _live(view)) < 2:
        return
    if any(InputDefect.REUSED_ID in http.defects for http in view.http):
        yield Skipped("two requests have the same id")
        return
    # A server that gives "7" back as 7 makes two responses look like one.
    if any(
        view.has_twin(x) and len(x.replies) == 1 and not same(x.id, get(x.reply, "id"))
        for x in view.exchanges
    ):
        yield TWIN_ID
        return
    yield PASS
    first: dict[bytes, HttpExchange] = {}
    for stream, message in ((one, message) for one in live for message in one.received):
        # Two equal notifications may be two messages, unless they report one step of one request.
        owners = [one for one in view.all_http if _concerns(message, one)]
        is_request = "method" in message and "id" in message and stream.sent(SESSION)
        if (is_request or len(owners) == 1) and first.setdefault(encode(message), stream) is not stream:
            yield Breach(None, "A message is sent on two streams", "one stream", show(message))


@http_rule("http-event-ids", MUST, _RESUMING, LEGACY, needs="events with ids")
@about(Topic.EVENT_STREAM)
def event_ids(view: ServerView) -> Checks:
    """No two events of a session have the same id."""
    seen = set()
    for stream, id in ((one, event.id) for one in _live(view) for event in one.events if event.id):
        key = (stream.sent(SESSION) or [stream.header(SESSION) or ""])[0], id
        yield Breach(stream.method, "An event id is reused", "a new id", show(id)) if key in seen else PASS
        seen.add(key)


@http_rule("http-stream-related", MUST, _RECEIVING, MODERN, needs="a notification on a stream")
@about(Topic.SERVER_MESSAGE)
def stream_related(view: ServerView) -> Checks:
    """A notification on a request's stream concerns that request."""
    others = [one for one in view.all_http if one.dropped_at is None]
    for stream in _answering(view):
        banned = _OF_A_REQUEST if stream.method == "subscriptions/listen" else ON_A_LISTEN
        for message in (one for one in stream.received if "method" in one):
            anothers = not _concerns(message, stream) and any(_concerns(message, one) for one in others)
            # A change that a call has itself made could be said to relate to it.
            yield PASS
            if anothers or (message["method"] in banned and stream.method != "tools/call"):
                summary = "A stream carries a notification that does not concern its request"
                yield Breach(stream.method, summary, "only the request's own notifications", show(message))


@http_rule("http-drop-cancels", MUST, HTTP + "cancellation", MODERN, needs="a tool that is slow to finish")
@about(Topic.HUNG_UP)
def drop_cancels(view: ServerView) -> Checks:
    """Once a request's connection is dropped, nothing more is sent for it on a later one.

    Whether the server also stops its work cannot be seen.
    """
    for dropped in view.all_http:
        if dropped.dropped_at is None or dropped.replies:
            continue
        # A request made after the drop rules out a message that was already on its way.
        later = [one for one in view.all_http if one.at > dropped.dropped_at]
        yield (
            PASS
            if any(one.is_sse for one in later)
            else Skipped("no later stream could have carried a message")
        )
        for other in later:
            for message in other.received:
                if _concerns(message, dropped) and not _concerns(message, other):
                    summary = "The server still sends messages for a request whose connection was dropped"
                    yield Breach(dropped.method, summary, "nothing more for it", show(message))
