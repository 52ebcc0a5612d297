"""Each HTTP request gets the kind of response, and the status, that the transport gives it."""

from hypothesis_mcp.case.headers import JSON, SSE
from hypothesis_mcp.jsontext import ABSENT, TooBig, decode
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import METHODS
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_11_25, V2026_07_28
from mcp_skew.oracle.classify import InputDefect
from mcp_skew.oracle.registry import KEPT, MUST, Breach, Checks, rule, show
from mcp_skew.oracle.rules.http_requests import LEGACY_PAGE, MODERN_PAGE, http_exchanges, is_cancelled
from mcp_skew.oracle.server_view import ServerView

SENDING = {
    V2025_03_26: LEGACY_PAGE + "sending-messages-to-the-server",
    V2026_07_28: MODERN_PAGE + "sending-messages",
}

_MALFORMED = {InputDefect.BAD_ENVELOPE, InputDefect.DOUBTFUL, InputDefect.AMBIGUOUS, InputDefect.BATCH}


@rule("http-reply-type", MUST, SENDING, since=V2025_03_26, needs="a request over HTTP", transport="http")
def reply_type(view: ServerView) -> Checks:
    """A request that is admitted gets `application/json` or `text/event-stream`."""
    for http in http_exchanges(view):
        stream = http.stream
        if not (http.is_request and stream.succeeded) or http.departures or is_cancelled(stream, view):
            continue
        if stream.media_type in (JSON, SSE):
            yield KEPT
        else:
            observed = f"HTTP {stream.status}, Content-Type {show(stream.header('content-type') or ABSENT)}"
            summary = "A request gets neither JSON nor an event stream"
            yield Breach(stream.method, summary, f"{JSON} or {SSE}", observed, hidden_by="request-answered")


@rule("http-only-messages", MUST, SENDING, since=V2025_03_26, needs="a response over HTTP", transport="http")
def only_messages(view: ServerView) -> Checks:
    """A JSON response, and the data of each event, is a JSON-RPC message in UTF-8."""
    for http in http_exchanges(view):
        stream = http.stream
        if not (stream.is_sse or (http.is_request and stream.succeeded and stream.media_type == JSON)):
            continue
        if view.truncated or (stream.closed and stream.closed.how == "broken"):
            continue
        for payload in stream.payloads:
            parts = payload.message if isinstance(payload.message, list) else [payload.message]
            if parts and all(
                isinstance(p, dict) and p.keys() & {"method", "result", "error", "id"} for p in parts
            ):
                yield KEPT
            elif payload.data.strip() and not _is_too_big(payload.data):
                where = "An event" if stream.is_sse else "A JSON response"
                summary = f"{where} holds something that is not a message"
                yield Breach(stream.method, summary, "a JSON-RPC message", show(payload.data), where)


def _is_too_big(data: bytes) -> bool:
    try:
        decode(data)
    except ValueError as error:
        return isinstance(error, TooBig)
    return False


@rule(
    "http-notification-status",
    MUST,
    SENDING,
    since=V2025_03_26,
    needs="a notification over HTTP",
    transport="http",
)
def notification_status(view: ServerView) -> Checks:
    """A notification, or before 2026-07-28 a response, gets 202 with no body, or else an error status."""
    kinds = {"notification", "response"} if view.revision < V2026_07_28 else {"notification"}
    for http in http_exchanges(view):
        stream = http.stream
        if stream.verb != "POST" or not http.exchanges or http.departures or http.defects & _MALFORMED:
            continue
        if any(exchange.input.kind not in kinds for exchange in http.exchanges):
            continue
        has_body = bool(stream.payloads or (stream.closed and stream.closed.body))
        if stream.status >= 400 or (stream.status == 202 and not has_body):
            yield KEPT
        else:
            got = "202 with a body" if stream.status == 202 else str(stream.status)
            expected = "HTTP 202 with no body, or an error status"
            summary = f"A message that needs no reply gets HTTP {got}"
            yield Breach(
                stream.method, summary, expected, str(http), got, hidden_by="notification-unanswered"
            )


@rule(
    "http-get-status",
    MUST,
    LEGACY_PAGE + "listening-for-messages-from-the-server",
    since=V2025_03_26,
    until=V2025_11_25,
    needs="a GET",
    transport="http",
)
def get_status(view: ServerView) -> Checks:
    """A GET gets an event stream or 405. A second stream for one session may be refused with 409."""
    for http in http_exchanges(view):
        stream = http.stream
        if stream.verb != "GET" or not http.is_lawful or http.departures:
            continue
        if stream.is_sse or stream.status == 405:
            yield KEPT
        elif view.trace.setup.handshake and stream.status != 409:
            summary = f"A GET gets HTTP {stream.status} and no event stream"
            yield Breach(None, summary, f"{SSE}, or HTTP 405", str(http), str(stream.status))


@rule(
    "http-unknown-method",
    MUST,
    MODERN_PAGE + "protocol-version-header",
    since=V2026_07_28,
    needs="an unknown method over HTTP on 2026-07-28",
    transport="http",
)
def unknown_method(view: ServerView) -> Checks:
    """A method that the server does not implement gets 404 with error -32601."""
    lacking = ({InputDefect.UNKNOWN_METHOD}, {InputDefect.OTHER_REVISION}, {InputDefect.UNDECLARED})
    for http in http_exchanges(view):
        stream = http.stream
        if not http.is_request or http.departures or http.defects not in lacking:
            continue
        # A server may implement what it does not declare, or what another revision has.
        invented = (
            http.defects == {InputDefect.UNKNOWN_METHOD} and stream.method and stream.method not in METHODS
        )
        if (stream.status, stream.code) == (404, -32601):
            yield KEPT
        elif stream.code == -32601 or (invented and (stream.code is not ABSENT or stream.status >= 400)):
            got = f"HTTP {stream.status}" if stream.code == -32601 else "no error -32601"
            summary = f"An unknown method gets {got}"
            yield Breach(stream.method, summary, "HTTP 404 with error -32601", str(http), got)


@rule(
    "http-error-status",
    MUST,
    MODERN_PAGE + "protocol-version-header",
    since=V2026_07_28,
    needs="an unsupported version, a missing _meta field or a missing capability over HTTP on 2026-07-28",
    transport="http",
)
def error_status(view: ServerView) -> Checks:
    """An unsupported version, a missing `_meta` field and a missing client capability each get 400."""
    meta = Clause.on(view.revision, "basic/index#meta")
    for http in http_exchanges(view):
        stream = http.stream
        if not http.is_request or http.departures:
            continue
        if stream.code == -32022:
            what, clause = "An unsupported version", None
        elif stream.code == -32021:
            what, clause = "A missing client capability", meta
        elif stream.code == -32602 and http.defects == {InputDefect.MISSING_META}:
            what, clause = "A request without required _meta", meta
        else:
            continue
        summary, key = f"{what} gets HTTP {stream.status}", f"{stream.code} {stream.status}"
        yield (
            KEPT
            if stream.status == 400
            else Breach(stream.method, summary, "HTTP 400", str(http), key, clause=clause)
        )
