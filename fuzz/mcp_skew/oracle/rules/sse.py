"""What a server owes on HTTP+SSE. The rules about messages hold there as they do on stdio."""

from functools import partial
from urllib.parse import urlsplit

from hypothesis_mcp.case import Http
from hypothesis_mcp.jsontext import ABSENT, get, same
from mcp_skew.model.trace import PostFailed, SseEvent
from mcp_skew.oracle.envelope import exceeds_parser_limits, looks_like_messages
from mcp_skew.oracle.http_exchange import GATEWAY_STATUSES, HeaderDefect, HttpExchange, is_foreign_origin
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import OLD_TRANSPORT, OLD_TRANSPORT_DETAILS
from mcp_skew.oracle.rules.common import LOCAL, REJECTABLE, TOO_BIG, in_words
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_VIOLATION, MUST, ROBUSTNESS_WARNING

sse_rule = partial(rule, transport="sse", per_item=False)

# Bodies are commonly limited to a mebibyte or more, and refused with one status or another.
_LONG_BODY = 2**20
_GATEWAY = Skipped("the response may be a gateway's, or the server may have a limit")


def _is_plain_get(http: HttpExchange) -> bool:
    return http.request.override == Http("GET")


@sse_rule("sse-endpoint", MUST, OLD_TRANSPORT_DETAILS, needs="a second stream")
@about("GET")
def endpoint(view: ServerView) -> Checks:
    """Each new stream gets an `endpoint` event, with a URI that is its own."""
    named: set[str] = set()
    for http in filter(_is_plain_get, view.all_http):
        expected = "an `endpoint` event with a URI"
        if view.trace.ended:
            yield Skipped("the server did not survive the case")
        elif http.status and not http.reached_server:
            yield _GATEWAY
        elif http.endpoint is None:
            observed = Absence.NO_REPLY if http.is_sse or not http.status else f"HTTP {http.status}"
            yield Breach(None, "A second client gets no `endpoint` event", expected, observed, source=http)
        elif not _is_uri(http.endpoint):
            yield Breach(None, "The `endpoint` event holds no URI", expected, show(http.endpoint), "no URI")
        elif http.endpoint in named:
            summary = "Two streams are given the same endpoint, so their POSTs cannot be told apart"
            yield Breach(None, summary, expected, show(http.endpoint), "shared", strength=IMPLIED_VIOLATION)
        else:
            named.add(http.endpoint)
            yield PASS


def _is_uri(text: str) -> bool:
    try:
        urlsplit(text)
    except ValueError:
        return False
    return bool(text) and not set(text) & set(' "{}\n')


@sse_rule("sse-origin", MUST, OLD_TRANSPORT_DETAILS, needs="a server on this machine")
@about("origin", requires=(LOCAL,))
def origin(view: ServerView) -> Checks:
    """A local server opens no stream for a foreign origin, and takes no POST from one."""
    for http in view.all_http:
        if http.only("Origin") is HeaderDefect.ADDED and is_foreign_origin(http.sent("Origin")[0]):
            what = "A stream is opened for" if http.verb == "GET" else "A POST is accepted from"
            breach = Breach.of(http, f"{what} a foreign origin", "an error status", http.verb)
            # A server may accept a POST before it has looked at it, and then drop it.
            is_served = http.endpoint is not None or any(x.result is not ABSENT for x in http.exchanges)
            yield breach if is_served else PASS if http.status else Skipped("no response came")


@sse_rule("sse-own-stream", IMPLIED_VIOLATION, OLD_TRANSPORT, needs="a second stream")
@about("GET")
def own_stream(view: ServerView) -> Checks:
    """A reply goes on the stream of the client that asked, and on no other."""
    for http in (one for one in view.all_http if one.endpoint is not None):
        summary = "A reply is sent to another client's stream"
        yield PASS
        for reply in http.replies:
            asked = next((x for x in view.exchanges if same(x.id, get(reply, "id"))), None)
            yield Breach(
                None, summary, "no response on a stream that sent no request", show(reply), source=asked
            )


@sse_rule("sse-message-events", IMPLIED_VIOLATION, OLD_TRANSPORT_DETAILS, needs="a message from the server")
def message_events(view: ServerView) -> Checks:
    """Each `message` event holds a JSON-RPC message, and no request or response is in an event of another type."""
    for event in (one for one in view.trace.events if isinstance(one, SseEvent)):
        summary = "A message is in an event of a type that clients do not read"
        yield Breach(None, summary, "the type `message`", show(event.event), "type")
    for line in view.lines:
        if looks_like_messages(line.message):
            yield PASS
        elif exceeds_parser_limits(line.data):
            yield TOO_BIG
        else:
            yield Breach(None, "A `message` event holds no message", "a message", show(line.data), "data")


@sse_rule("sse-post-taken", IMPLIED_VIOLATION, OLD_TRANSPORT_DETAILS, needs="a valid message")
def post_taken(view: ServerView) -> Checks:
    """The POST of a valid request is accepted, or the request gets a reply all the same."""
    for x in (one for one in view.exchanges if one.is_valid and not one.batched):
        if x.may_be_rejected or len(x.data) > _LONG_BODY:
            yield REJECTABLE if x.may_be_rejected else Skipped("a server may limit the size of a body")
        elif x.refused and not x.replies and not view.trace.ended:
            summary = f"The POST of a valid request gets HTTP {x.status}"
            summary += f", given {in_words(x.traits)}" if x.traits else ""
            breach = Breach(x.method, summary, "2xx", f"HTTP {x.status}", traits=x.traits, source=x)
            yield _GATEWAY if x.status in GATEWAY_STATUSES else breach
        else:
            yield PASS


@sse_rule(
    "sse-no-server-error", ROBUSTNESS_WARNING, OLD_TRANSPORT, needs="any input", defers_to=["sse-post-taken"]
)
def no_server_error(view: ServerView) -> Checks:
    """No POST gets HTTP 500, or loses its connection with no response."""
    if view.trace.ended:
        return
    yield PASS
    for failed in (one for one in view.trace.events if isinstance(one, PostFailed)):
        sent = next((x for x in view.exchanges if x.data == failed.data), None)
        if failed.status in (None, 500) and sent and len(failed.data) <= _LONG_BODY:
            what, traits = "HTTP 500" if failed.status else "No HTTP response", sent.traits_by_layer
            summary = f"{what} in answer to {in_words(traits) or 'a valid message'}"
            yield Breach(sent.method, summary, "2xx or 4xx", what, str(failed.status), traits, source=sent)
    for http in (one for one in view.all_http if one.status == 500 and one.request.override):
        assert http.request.override
        odd = [f"a request to {to}"] if (to := http.request.override.to) else []
        odd += [f"an odd {name} header" for name in http.bad_headers]
        odd += [f"an HTTP {http.verb}"] * (http.verb not in ("GET", "POST"))
        summary = f"HTTP 500 in answer to {in_words(odd) or 'a valid request'}"
        yield Breach.of(http, summary, "2xx or 4xx", "500", traits=frozenset(odd))
