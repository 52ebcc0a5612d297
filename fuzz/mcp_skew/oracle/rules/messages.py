"""What a server writes is JSON-RPC, and each response goes with one request."""

from hypothesis_mcp.jsontext import ABSENT, Json, get, json_type, same
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.revisions import V2024_11_05, V2025_06_18, V2025_11_25, V2026_07_28
from mcp_skew.model.variant import Transport
from mcp_skew.oracle.envelope import envelope_flaws, exceeds_parser_limits, looks_like_messages
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.expectations import UNREADABLE
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import (
    MESSAGES,
    NO_RESPONSE,
    NO_RESPONSE_STRENGTH,
    OLD_TRANSPORT_DETAILS,
    RESPONSES,
    SENDING,
    since,
)
from mcp_skew.oracle.rules.common import ALL_DEFINED, REVISION_KNOWN, TOO_BIG, stdio_rule, without
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_VIOLATION, MUST
from mcp_skew.oracle.traits import Circumstance, InputDefect, Topic

_STDOUT = {V2024_11_05: "basic/transports#stdio", V2026_07_28: "basic/transports/stdio#receiving-messages"}
_IDS = RESPONSES | {V2025_11_25: "basic/index#result-responses"}
_MIXED_UP = "The replies to two concurrent requests are mixed up"
# The least that a runtime's output buffer holds, in bytes.
_BUFFER = 4_000

_ALL_PARSED = without(Topic.INVALID, reason="a parser may split invalid input into several messages")
_NO_BAD_ANSWER = without(InputDefect.BAD_ANSWER, reason="an error may be about the client's invalid answer")


@stdio_rule("stdout-only-messages", MUST, _STDOUT, needs="any output")
def stdout_only_messages(view: ServerView) -> Checks:
    """Each line on standard output is one JSON-RPC message, in UTF-8."""
    junk = sum(len(line.data) for line in view.lines if not looks_like_messages(line.message))
    # What a buffer gives up, when it is full or at exit, may have been printed during any earlier request.
    is_buffered = junk >= _BUFFER or view.after_eof is not None
    for line in view.lines:
        if looks_like_messages(line.message):
            yield PASS
        elif exceeds_parser_limits(line.data):
            yield TOO_BIG
        elif line.data.strip():
            summary = "The server writes something other than a message to stdout"
            breach = Breach(None, summary, "one JSON-RPC message on each line", show(line.data))
            yield breach if is_buffered else breach._replace(source=line, is_handlers_own=True)


@rule("envelope-valid", MUST, MESSAGES, needs="any message")
def envelope_valid(view: ServerView) -> Checks:
    """Every message is JSON-RPC 2.0: a result or an error but never both, and an integer code."""
    for one in view.responses + view.initiated:
        yield PASS
        for flaw, expected in envelope_flaws(one.message):
            method = next((x.method for x in view.exchanges if x.reply is one.message), one.method)
            yield Breach(method, f"A message has {flaw.label}", expected, show(one.message), flaw, source=one)


@rule("id-echoed", MUST, _IDS, needs="an answered request", per_item=False)
def id_echoed(view: ServerView) -> Checks:
    """A response carries its request's id, unchanged in type and value; none, if that was unreadable."""
    for exchange in view.exchanges:
        if exchange.replies:
            if exchange.kind in ("request", "invalid"):
                yield PASS if same(exchange.id, get(exchange.reply, "id")) else _other_id(view, exchange)
        elif exchange.is_valid and view.has_twin(exchange) and view.is_silent(exchange):
            may_stay_open = exchange.batched or exchange.method == "subscriptions/listen"
            if may_stay_open or Circumstance.STRAY_CANCEL in exchange.circumstances:
                yield Skipped("the reply may be missing for another reason")
            else:
                expected = f"a response with id {show(exchange.id)}"
                yield Breach(exchange.method, _MIXED_UP, expected, Absence.NO_REPLY, "crossed")


def _other_id(view: ServerView, exchange: Exchange) -> Breach | Skipped | None:
    got, failed = get(exchange.reply, "id"), "error" in exchange.reply
    no_id = got in (None, ABSENT)
    unread = exchange.batched or exchange.refused or not exchange.is_defined
    unread = unread or not UNREADABLE.isdisjoint(exchange.input.defects)
    if no_id and failed and (unread or exchange.may_be_rejected):
        return PASS
    if failed and not _NO_BAD_ANSWER.holds(view):
        return Skipped(_NO_BAD_ANSWER.reason)
    if exchange in view.crossed:
        return Breach.of(exchange, _MIXED_UP, f"id {show(exchange.id)} on this request's stream", "crossed")
    if failed and unread and _is_invented(got, exchange.data):
        summary = "The error for a rejected input has an invented id"
        return Breach.of(exchange, summary, "the request's id, null, or none", "invented")
    if exchange.kind != "request" or (unread and not no_id):
        return Skipped("a lenient parser may have read another id")
    before, after = json_type(exchange.id), json_type(got)
    change = "empty" if no_id else "with another value" if before == after else f"as {after}"
    key = "absent" if no_id else f"{before} to {after}"
    return Breach.of(exchange, f"A request's {before} id comes back {change}", f"id {show(exchange.id)}", key)


def _is_invented(id: Json, data: bytes) -> bool:
    """True if not even a lenient parser could have read this id out of the bytes."""
    if b"id" not in data.replace(b"\0", b""):
        return True
    is_word = isinstance(id, str) and id.isascii() and not id.isdigit()
    return is_word and b"\\" not in data and id.encode() not in data


@rule("one-reply", IMPLIED_VIOLATION, RESPONSES, needs="an answered request", defers_to=["sse-own-stream"])
@about(requires=(_ALL_PARSED, ALL_DEFINED, _NO_BAD_ANSWER))
def one_reply(view: ServerView) -> Checks:
    """A request gets one response, and no response comes without a request."""
    if view.crossed:
        yield Skipped("a reply came on another request's stream")
        return
    for x in view.answered():
        once, summary = len(x.replies) == 1, "A request is answered twice"
        yield PASS if once else Breach(x.method, summary, "one response", show(x.replies), "twice", source=x)
    for stray in view.strays:
        yield Breach.of(stray, "The server sends a response to no request", "no response", "unasked")


@rule("notification-unanswered", NO_RESPONSE_STRENGTH, NO_RESPONSE, needs="a notification")
@about(Topic.NOTIFICATION)
def notification_unanswered(view: ServerView) -> Checks:
    """A notification gets no response, even if its method is unknown or its params are wrong."""
    for exchange in (x for x in view.exchanges if x.kind == "notification"):
        unreadable = not UNREADABLE.isdisjoint(exchange.input.defects)
        if (
            exchange.batched
            or exchange.refused
            or unreadable
            or (exchange.may_be_rejected and exchange.code == -32600)
        ):
            yield Skipped("the server may not have read it as a notification")
        else:
            yield Breach.of(exchange, "A notification is answered", "nothing") if exchange.replies else PASS


_SSE_MESSAGES = Clause(V2024_11_05, OLD_TRANSPORT_DETAILS)


@rule(
    "no-batches",
    MUST,
    _STDOUT,
    since(V2025_06_18),
    needs="any output",
    on_http=(IMPLIED_VIOLATION, SENDING),
    per_item=False,
)
@about(requires=(REVISION_KNOWN,))
def no_batches(view: ServerView) -> Checks:
    """A server sends no batches. How it answers one is left open."""
    asked = any(x.batched or x.data.lstrip()[:1] == b"[" for x in view.exchanges)
    for line in view.lines:
        if asked:
            yield Skipped("the client sent a batch")
        elif isinstance(line.message, list) and isinstance(get(line.message, 0), dict):
            breach = Breach(None, "The server sends a batch", "one message at a time", show(line.data))
            yield (
                breach._replace(strength=IMPLIED_VIOLATION, clause=_SSE_MESSAGES)
                if view.trace.setup.transport is Transport.SSE
                else breach
            )
        else:
            yield PASS
