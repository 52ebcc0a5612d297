"""The server answers."""

from hypothesis_mcp.jsontext import ABSENT, get, same
from hypothesis_mcp.spec.methods import is_notification
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_11_25
from mcp_skew.model.identity import Verdict
from mcp_skew.model.trace import SseEvent
from mcp_skew.model.variant import Transport
from mcp_skew.oracle.classify import oddities
from mcp_skew.oracle.envelope import envelope_flaws
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.expectations import EXPECTATIONS
from mcp_skew.oracle.handler_calls import may_be_long, overdue_calls
from mcp_skew.oracle.parser_limits import Limit, limits_met, outline
from mcp_skew.oracle.registry import Absence, Breach, Checks, Former, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import JSON_RPC_RESPONSE
from mcp_skew.oracle.rules.common import REJECTABLE, TWIN_ID, UNUSUAL, in_words, not_silent, with_subject
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import JSON_RPC_VIOLATION, JSON_RPC_WARNING, MUST, ROBUSTNESS_WARNING
from mcp_skew.oracle.traits import Circumstance, InputDefect, Oddity, Topic


@rule(
    "request-answered",
    JSON_RPC_VIOLATION,
    JSON_RPC_RESPONSE,
    needs="a well-formed request",
    defers_to=(
        "http-asks-unheard",
        "task-id-from-params",
        "task-followed",
        "handler-exception",
        "sse-post-taken",
    ),
)
@about(Topic.REQUEST)
def request_answered(view: ServerView) -> Checks:
    """Every well-formed request gets a response, as JSON-RPC demands, even if that is an error.

    Nothing sets a deadline, so for a valid call of your own server's handler it is a warning. It is none
    if a number among the arguments is at least the limit in seconds, as the call may have asked for that long.
    """
    overdue = overdue_calls(view)
    for exchange in _single_requests(view):
        # Other statuses are about limits, credentials or a session that the server is free to end.
        rejected = exchange.status in (400, 500) and not same(get(exchange.reply, "id"), exchange.id)
        if skipped := _reply_not_owed(view, exchange) or (REJECTABLE if exchange.may_be_rejected else None):
            yield skipped
        elif exchange in overdue and may_be_long(exchange, view.trace.call_timeout or 0):
            yield Skipped("a number in the call may be a duration or a count that takes this long")
        elif exchange in overdue:
            yield _overdue(view, exchange)
        elif rejected and exchange.is_valid and not view.has_header_override:
            traits, observed = exchange.traits_by_layer, f"HTTP {exchange.status}: {show(exchange.reply)}"
            summary = " with ".join(filter(None, ("An HTTP error rejects a valid request", in_words(traits))))
            expected = "a response with its id"
            yield Breach(exchange.method, summary, expected, observed, "refused", traits, source=exchange)
        else:
            yield _no_reply(exchange) if view.is_silent(exchange) else not_silent(view, exchange)


@rule(
    "unusual-request-answered",
    JSON_RPC_WARNING,
    JSON_RPC_RESPONSE,
    needs="a request that a server may reject",
)
@about(Topic.REQUEST, InputDefect.DOUBTFUL)
def unusual_request_answered(view: ServerView) -> Checks:
    """A request with an id or progress token beyond 2^53, or an extra member, gets a response. Any error will do.

    So does one that is JSON by the grammar, but too deep, too long or too odd for the server's parser.
    """
    for exchange in view.exchanges:
        if limits := _limits_of_request(exchange):
            yield (
                _dropped_by_parser(exchange, limits)
                if view.is_silent(exchange)
                else not_silent(view, exchange)
            )
    formerly = (Former("request-answered", Verdict.VIOLATION),)
    for exchange in (x for x in _single_requests(view) if x.may_be_rejected):
        if skipped := _reply_not_owed(view, exchange):
            yield skipped
        elif view.is_silent(exchange):
            yield _no_reply(exchange)._replace(hidden_by="request-answered", formerly=formerly)
        else:
            yield not_silent(view, exchange)


def _limits_of_request(exchange: Exchange) -> frozenset[Limit]:
    """The limits that a parser may stop at, for a request that has nothing else wrong with its envelope."""
    if exchange.batched or not exchange.input.only(InputDefect.DOUBTFUL) or b"\r" in exchange.data.rstrip():
        return frozenset()
    message = outline(exchange.data) if exchange.input.message is ABSENT else exchange.input.message
    is_request = type(get(message, "id")) in (str, int) and isinstance(get(message, "method"), str)
    if not is_request or is_notification(message["method"]) or any(envelope_flaws(message)):
        return frozenset()
    if Oddity.LARGE_ID in oddities(exchange.data, message):
        # A server may well have read the message, and then have had no id to answer under.
        return frozenset()
    return frozenset(limits_met(exchange.data, message))


def _dropped_by_parser(exchange: Exchange, limits: frozenset[Limit]) -> Breach:
    return Breach(
        None,
        f"No reply to a request with {in_words(limits)}",
        "a result, or an error if its parser refuses the request",
        Absence.NO_REPLY,
        "parser limit",
        limits,
        source=exchange,
        formerly=(Former("invalid-input-answered", key="NOT_JSON", traits=frozenset()),),
    )


def _overdue(view: ServerView, call: Exchange) -> Breach:
    limit = f"{view.trace.call_timeout:g} s"
    return Breach(
        call.method,
        f"No reply to a valid {with_subject(call)} within {limit} (--call-timeout)",
        f"a result or an error; if it needs more than {limit}, raise --call-timeout",
        Absence.NO_REPLY,
        "overdue",
        call.traits,
        strength=ROBUSTNESS_WARNING,
        source=call,
        formerly=(Former(verdict=Verdict.VIOLATION, key=""),),
        is_handlers_own=not call.traits,
    )


def _single_requests(view: ServerView) -> list[Exchange]:
    return [x for x in view.exchanges if x.kind == "request" and not x.batched]


def _has_odd_event(view: ServerView) -> bool:
    return any(isinstance(one, SseEvent) for one in view.trace.events)


def _reply_not_owed(view: ServerView, exchange: Exchange) -> Skipped | None:
    if not exchange.is_owed_reply:
        return Skipped("the specification does not require a reply")
    if not exchange.replies and view.trace.setup.transport is Transport.SSE and _has_odd_event(view):
        return Skipped("the reply may be in an event of another type, which has a rule of its own")
    is_twin = Circumstance.STRAY_CANCEL in exchange.circumstances or view.has_twin(exchange)
    return TWIN_ID if is_twin else None


def _no_reply(exchange: Exchange) -> Breach:
    traits, expected = exchange.traits_by_layer, "a result or an error"
    summary = " with ".join(filter(None, ("No reply to a request", in_words(traits))))
    return Breach(exchange.method, summary, expected, Absence.NO_REPLY, traits=traits, source=exchange)


# For each defect: the frozen key of a missing reply, and the defect that it is reported as.
_UNANSWERED = {
    InputDefect.NOT_JSON: ("NOT_JSON", InputDefect.NOT_JSON),
    InputDefect.DOUBTFUL: ("NOT_JSON", InputDefect.NOT_JSON),
    InputDefect.BAD_ENVELOPE: ("BAD_ENVELOPE", InputDefect.BAD_ENVELOPE),
    InputDefect.BAD_META: ("BAD_ENVELOPE", InputDefect.BAD_ENVELOPE),
    InputDefect.BAD_ID: ("BAD_ID", InputDefect.BAD_ID),
}


@rule(
    "invalid-input-answered", JSON_RPC_WARNING, JSON_RPC_RESPONSE, needs="input that is not a valid message"
)
@about(Topic.INVALID, InputDefect.BAD_META)
def invalid_input_answered(view: ServerView) -> Checks:
    """Input that is not a valid request gets an error response.

    Only JSON-RPC asks for this. Before 2025-11-25 the MCP schema has no error without an id, so where the id cannot
    be read, silence is defensible, and the finding says so.
    """
    for exchange in view.exchanges:
        input, data = exchange.input, exchange.data
        bad_meta = input.kind == "request" and InputDefect.BAD_META in input.defects
        if (input.kind != "invalid" and not bad_meta) or _limits_of_request(exchange):
            continue
        unparsed_without_id = input.message is ABSENT and b'"id"' not in data and b'"method"' in data
        if exchange.batched or not input.only(*_UNANSWERED):
            yield UNUSUAL
        elif unparsed_without_id or (exchange.id is None and is_notification(str(input.method))):
            yield Skipped("a lenient parser may have read a notification")
        elif view.is_silent(exchange):
            key, defect = _UNANSWERED[input.defects[0]]
            row = EXPECTATIONS[defect]
            # The method had no part in it, and would only make the finding's list vary with the seed.
            summary = f"No reply to {(row.layer or defect).label}"
            expected = f"error {row.codes[0]}"
            if view.revision < V2025_11_25 and type(exchange.id) not in (str, int):
                expected += (
                    f", as in JSON-RPC, though the schema of {view.revision} has no error without an id"
                )
            yield Breach(None, summary, expected, Absence.NO_REPLY, key, source=exchange)
        else:
            yield not_silent(view, exchange)


@rule("batch-accepted", MUST, "basic/index#batching", [V2025_03_26], needs="a batch on 2025-03-26")
@about(Topic.BATCH)
def batch_accepted(view: ServerView) -> Checks:
    """A server that agreed to 2025-03-26 answers each request of a batch."""
    members = [exchange for exchange in view.exchanges if exchange.batched]
    if any(exchange.traits - {Oddity.BATCHED} for exchange in members):
        yield UNUSUAL
        return
    for exchange in members:
        rejected = exchange.code in (-32600, -32700) or exchange.status == 400
        if exchange.kind == "request" and (rejected or view.is_silent(exchange)):
            bare = f"HTTP {exchange.status}" if rejected else Absence.NO_REPLY
            observed = show(exchange.reply) if exchange.replies else bare
            yield Breach(exchange.method, "A batch is not served", "a response to each request", observed)
        elif exchange.kind == "request" or exchange.replies:
            yield not_silent(view, exchange)
