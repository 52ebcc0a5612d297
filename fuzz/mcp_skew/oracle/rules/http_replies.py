"""Each HTTP request gets the kind of response, and the status, that the transport gives it."""

from hypothesis_mcp.case.headers import JSON, SSE
from hypothesis_mcp.jsontext import ABSENT, TooBig, decode
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import METHODS
from hypothesis_mcp.spec.revisions import B, D, E
from mcp_skew.oracle.classify import Fault
from mcp_skew.oracle.registry import KEPT, MUST, Breach, Checks, rule, show
from mcp_skew.oracle.rules.http_requests import LEGACY_PAGE, MODERN_PAGE, is_cancelled, visits
from mcp_skew.oracle.server_view import Dialogue

SENDING = {B: LEGACY_PAGE + "sending-messages-to-the-server", E: MODERN_PAGE + "sending-messages"}

_MALFORMED = {Fault.BAD_ENVELOPE, Fault.DOUBTFUL, Fault.AMBIGUOUS, Fault.BATCH}


@rule("http-reply-type", MUST, SENDING, since=B, needs="a request over HTTP", transport="http")
def reply_type(dialogue: Dialogue) -> Checks:
    """A request that is admitted gets `application/json` or `text/event-stream`."""
    for visit in visits(dialogue):
        stream = visit.stream
        if not (visit.is_request and stream.succeeded) or visit.departures or is_cancelled(stream, dialogue):
            continue
        if stream.media_type in (JSON, SSE):
            yield KEPT
        else:
            observed = f"HTTP {stream.status}, Content-Type {show(stream.header('content-type') or ABSENT)}"
            summary = "A request gets neither JSON nor an event stream"
            yield Breach(stream.method, summary, f"{JSON} or {SSE}", observed, echo_of="request-answered")


@rule("http-only-messages", MUST, SENDING, since=B, needs="a response over HTTP", transport="http")
def only_messages(dialogue: Dialogue) -> Checks:
    """A JSON response, and the data of each event, is a JSON-RPC message in UTF-8."""
    for visit in visits(dialogue):
        stream = visit.stream
        if not (stream.is_sse or (visit.is_request and stream.succeeded and stream.media_type == JSON)):
            continue
        if dialogue.truncated or (stream.closed and stream.closed.how == "broken"):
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


@rule("http-notification-status", MUST, SENDING, since=B, needs="a notification over HTTP", transport="http")
def notification_status(dialogue: Dialogue) -> Checks:
    """A notification, or before 2026-07-28 a response, gets 202 with no body, or else an error status."""
    kinds = {"notification", "response"} if dialogue.revision < E else {"notification"}
    for visit in visits(dialogue):
        stream = visit.stream
        if stream.verb != "POST" or not visit.exchanges or visit.departures or visit.faults & _MALFORMED:
            continue
        if any(exchange.input.kind not in kinds for exchange in visit.exchanges):
            continue
        has_body = bool(stream.payloads or (stream.closed and stream.closed.body))
        if stream.status >= 400 or (stream.status == 202 and not has_body):
            yield KEPT
        else:
            got = "202 with a body" if stream.status == 202 else str(stream.status)
            expected = "HTTP 202 with no body, or an error status"
            summary = f"A message that needs no reply gets HTTP {got}"
            yield Breach(stream.method, summary, expected, str(visit), got, echo_of="notification-unanswered")


@rule(
    "http-get-status",
    MUST,
    LEGACY_PAGE + "listening-for-messages-from-the-server",
    since=B,
    until=D,
    needs="a GET",
    transport="http",
)
def get_status(dialogue: Dialogue) -> Checks:
    """A GET gets an event stream or 405. A second stream for one session may be refused with 409."""
    for visit in visits(dialogue):
        stream = visit.stream
        if stream.verb != "GET" or not visit.is_lawful or visit.departures:
            continue
        if stream.is_sse or stream.status == 405:
            yield KEPT
        elif dialogue.transcript.case.handshake and stream.status != 409:
            summary = f"A GET gets HTTP {stream.status} and no event stream"
            yield Breach(None, summary, f"{SSE}, or HTTP 405", str(visit), str(stream.status))


@rule(
    "http-unknown-method",
    MUST,
    MODERN_PAGE + "protocol-version-header",
    since=E,
    needs="an unknown method over HTTP on 2026-07-28",
    transport="http",
)
def unknown_method(dialogue: Dialogue) -> Checks:
    """A method that the server does not implement gets 404 with error -32601."""
    lacking = ({Fault.UNKNOWN_METHOD}, {Fault.OTHER_REVISION}, {Fault.UNDECLARED})
    for visit in visits(dialogue):
        stream = visit.stream
        if not visit.is_request or visit.departures or visit.faults not in lacking:
            continue
        # A server may implement what it does not declare, or what another revision has.
        invented = visit.faults == {Fault.UNKNOWN_METHOD} and stream.method and stream.method not in METHODS
        if (stream.status, stream.code) == (404, -32601):
            yield KEPT
        elif stream.code == -32601 or (invented and (stream.code is not ABSENT or stream.status >= 400)):
            got = f"HTTP {stream.status}" if stream.code == -32601 else "no error -32601"
            summary = f"An unknown method gets {got}"
            yield Breach(stream.method, summary, "HTTP 404 with error -32601", str(visit), got)


@rule(
    "http-error-status",
    MUST,
    MODERN_PAGE + "protocol-version-header",
    since=E,
    needs="an unsupported version, a missing _meta field or a missing capability over HTTP on 2026-07-28",
    transport="http",
)
def error_status(dialogue: Dialogue) -> Checks:
    """An unsupported version, a missing `_meta` field and a missing client capability each get 400."""
    meta = Clause.on(dialogue.revision, "basic/index#meta")
    for visit in visits(dialogue):
        stream = visit.stream
        if not visit.is_request or visit.departures:
            continue
        if stream.code == -32022:
            what, clause = "An unsupported version", None
        elif stream.code == -32021:
            what, clause = "A missing client capability", meta
        elif stream.code == -32602 and visit.faults == {Fault.MISSING_META}:
            what, clause = "A request without required _meta", meta
        else:
            continue
        summary, key = f"{what} gets HTTP {stream.status}", f"{stream.code} {stream.status}"
        yield (
            KEPT
            if stream.status == 400
            else Breach(stream.method, summary, "HTTP 400", str(visit), key, clause=clause)
        )
