"""Each HTTP request gets the kind of response, and the status, that the transport gives it."""

from hypothesis_mcp.case.headers import JSON, SSE
from hypothesis_mcp.jsontext import ABSENT
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import METHODS
from hypothesis_mcp.spec.revisions import LEGACY, is_modern
from mcp_skew.model.identity import Token
from mcp_skew.oracle.envelope import envelope_flaws, exceeds_parser_limits, looks_like_messages
from mcp_skew.oracle.expectations import MALFORMED
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import LISTENING, META, MODERN, SENDING, VERSIONS
from mcp_skew.oracle.rules.common import (
    INCOMPLETE,
    INTERRUPTED,
    REACHED_SERVER,
    TOO_BIG,
    http_rule,
    lacks_required_meta,
)
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_VIOLATION, MUST
from mcp_skew.oracle.traits import InputDefect, Topic

_BAD_REQUEST = "an unsupported version, a missing _meta field or a missing capability over HTTP on 2026-07-28"
_ALSO_WRONG = Skipped("something else is wrong with the request too")
_NOT_SERVED = (InputDefect.UNKNOWN_METHOD, InputDefect.OTHER_REVISION, InputDefect.UNDECLARED)


class Got(Token):
    """What a response has in place of what it should."""

    BAD_EVENT = "An event", "An SSE event is not a JSON-RPC message"
    BAD_BODY = "A JSON response", "A JSON response is not a JSON-RPC message"
    BARE_STATUS = "{}", "HTTP {}"
    BODY = "202 with a body", "HTTP 202 with a body"
    STATUS = "HTTP {}", "HTTP {}"
    OTHER_CODE = "no error -32601", "an error other than -32601"


@http_rule("http-reply-type", MUST, SENDING, needs="a request over HTTP")
@about(Topic.REQUEST, requires=(REACHED_SERVER,))
def reply_type(view: ServerView) -> Checks:
    """A request that is accepted gets `application/json` or `text/event-stream`."""
    for http in (one for one in view.http if one.is_request and one.succeeded):
        if http.bad_headers:
            yield _ALSO_WRONG
        elif view.is_cancelled(http):
            yield INTERRUPTED
        elif http.media_type in (JSON, SSE):
            yield PASS
        else:
            observed = f"HTTP {http.status}, Content-Type {show(http.header('content-type') or ABSENT)}"
            summary = "A request gets neither JSON nor an event stream"
            yield Breach(http.method, summary, f"{JSON} or {SSE}", observed, hidden_by="request-answered")


@http_rule("http-only-messages", IMPLIED_VIOLATION, SENDING, needs="a response over HTTP", per_item=True)
def only_messages(view: ServerView) -> Checks:
    """A JSON response, and the data of each event, is a JSON-RPC message in UTF-8."""
    for http in view.http:
        is_json = http.is_request and http.succeeded and http.media_type == JSON
        for payload in http.payloads if is_json or http.is_sse else ():
            if view.truncated or (http.closed and http.closed.how == "broken"):
                yield INCOMPLETE
            elif looks_like_messages(payload.message):
                yield PASS
            elif exceeds_parser_limits(payload.data):
                yield TOO_BIG
            elif payload.data.strip():
                got = Got.BAD_EVENT if http.is_sse else Got.BAD_BODY
                yield Breach(
                    http.method, got.label, "a JSON-RPC message", show(payload.data), got, source=http
                )


@http_rule("http-notification-status", MUST, SENDING, needs="a notification over HTTP")
@about(Topic.NOTIFICATION, Topic.ANSWER, requires=(REACHED_SERVER,))
def notification_status(view: ServerView) -> Checks:
    """A notification, or before 2026-07-28 a response, gets 202 with no body, or else an error status."""
    kinds = ("notification",) if is_modern(view.revision) else ("notification", "response")
    for http in view.http:
        if http.verb != "POST" or not http.exchanges or any(x.kind not in kinds for x in http.exchanges):
            continue
        has_body = http.payloads or (http.closed and http.closed.body)
        flaws = (
            flaw for x in http.exchanges if x.kind == "response" for flaw in envelope_flaws(x.input.message)
        )
        if http.bad_headers or http.defects & MALFORMED or any(flaws):
            yield _ALSO_WRONG
        elif http.status >= 400 or (http.status == 202 and not has_body):
            yield PASS
        else:
            got = Got.BODY if http.status == 202 else Got.BARE_STATUS
            summary = f"A message that needs no reply gets {got.label.format(http.status)}"
            expected, key = "HTTP 202 with no body, or an error status", got.format(http.status)
            yield Breach.of(http, summary, expected, key, hidden_by="notification-unanswered")


@http_rule("http-get-status", MUST, LISTENING, LEGACY, needs="a GET")
@about("GET", requires=(REACHED_SERVER,))
def get_status(view: ServerView) -> Checks:
    """A GET gets an event stream or 405. A second stream for one session may be rejected with 409."""
    # Requests can overtake each other, and a server may be slow to see that a stream was dropped.
    has_stream = any(one.verb == "GET" and (one.is_sse or not one.status) for one in view.all_http)
    for http in (one for one in view.http if one.verb == "GET" and one.has_valid_body):
        if http.bad_headers:
            yield _ALSO_WRONG
        elif http.is_sse or http.status == 405:
            yield PASS
        elif (http.status == 409 and has_stream) or not view.trace.setup.handshake:
            yield Skipped("the session may not be open, or may already have a stream")
        else:
            summary = f"A GET gets HTTP {http.status} and no event stream"
            yield Breach.of(http, summary, f"{SSE}, or HTTP 405", str(http.status))


@http_rule("http-unknown-method", MUST, VERSIONS, MODERN, needs="an unknown method over HTTP on 2026-07-28")
@about(*_NOT_SERVED, requires=(REACHED_SERVER,))
def unknown_method(view: ServerView) -> Checks:
    """A method that the server does not implement gets 404 with error -32601."""
    for http in (one for one in view.http if one.is_request and one.defects.intersection(_NOT_SERVED)):
        invented = InputDefect.UNKNOWN_METHOD in http.defects and http.method and http.method not in METHODS
        if http.bad_headers or len(http.defects) > 1:
            yield _ALSO_WRONG
        elif (http.status, http.code) == (404, -32601):
            yield PASS
        elif (
            http.status == 400
            and http.code != -32601
            and (http.may_be_rejected or lacks_required_meta(view, http.exchanges[0]))
        ):
            yield _ALSO_WRONG
        elif http.code == -32601 or (invented and (http.code is not ABSENT or http.status >= 400)):
            got = Got.STATUS if http.code == -32601 else Got.OTHER_CODE
            summary = f"An unknown method gets {got.label.format(http.status)}"
            yield Breach.of(http, summary, "HTTP 404 with error -32601", got.format(http.status))
        elif not invented:
            yield Skipped("a server may implement what it does not declare, or what another revision has")


@http_rule("http-error-status", MUST, VERSIONS, MODERN, needs=_BAD_REQUEST)
@about(Topic.ERROR, requires=(REACHED_SERVER,))
def error_status(view: ServerView) -> Checks:
    """An unsupported version, a missing `_meta` field and a missing client capability each get 400."""
    for http in view.http:
        if http.code in (-32022, -32021):
            what = "An unsupported version" if http.code == -32022 else "A missing client capability"
        elif http.code == -32602 and http.defects == {InputDefect.MISSING_META}:
            what = "A request without required _meta"
        else:
            continue
        if http.bad_headers or not http.is_request:
            yield _ALSO_WRONG
        elif http.status == 400:
            yield PASS
        else:
            clause = None if http.code == -32022 else Clause.on(view.revision, META)
            key = f"{http.code} {http.status}"
            yield Breach.of(http, f"{what} gets HTTP {http.status}", "HTTP 400", key, clause=clause)
