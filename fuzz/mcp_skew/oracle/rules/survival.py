"""The server stays up and answers."""

from hypothesis_mcp.jsontext import ABSENT, get, same
from hypothesis_mcp.spec.methods import is_notification
from hypothesis_mcp.spec.revisions import V2024_11_05, V2025_03_26, V2026_07_28
from mcp_skew.model.identity import Token, Verdict
from mcp_skew.model.trace import Paused
from mcp_skew.oracle.expectations import EXPECTATIONS
from mcp_skew.oracle.registry import MUST, PASS, SHOULD, Absence, Breach, Checks, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import MESSAGES
from mcp_skew.oracle.rules.common import TWIN_ID, UNUSUAL, in_words, not_silent
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.traits import Circumstance, InputDefect, Oddity, Topic

_PING = "basic/utilities/ping#behavior-requirements"
_LIVENESS = {V2024_11_05: _PING, V2026_07_28: "basic/versioning#protocol-version-negotiation"}
_DIES = {
    "exited": "The server exits on",
    "unresponsive": "The server stops answering after",
    "unreachable": "The server is unreachable after",
    "out of memory": "The server runs out of memory on",
}


class NoInput(Token):
    """What a server died of before it was sent any message."""

    HANDSHAKE = "the handshake", "the handshake"
    EMPTY_REQUEST = "a bodiless HTTP request", "an HTTP request with no body"


@rule("server-survives", Verdict.CRASH, _LIVENESS, needs="any input")
def server_survives(view: ServerView) -> Checks:
    """Whatever came before, a server whose pipes are open still answers ping, or `server/discover`."""
    if (ended := view.trace.ended) is None:
        yield PASS
        return
    observed = "; ".join(filter(None, (str(ended), ended.exception)))
    if not view.exchanges:
        when = NoInput.EMPTY_REQUEST if view.has_header_override else NoInput.HANDSHAKE
        yield Breach(None, f"{_DIES[ended.how]} {when.label}", "a reply", observed, when)
        return
    culprit, traits = view.exchanges[-1], view.exchanges[-1].traits_by_layer
    if view.unanswered and ended.how == "unresponsive" and Circumstance.CANCELS_RUNNING not in traits:
        culprit, traits = view.exchanges[0], frozenset([Circumstance.SERVER_WAITING])
    kind = culprit.kind if culprit.kind in ("notification", "response") else "request"
    # Cancelling a request as it is being answered runs other code than cancelling one that is under way.
    is_racing = Circumstance.CANCELS_RUNNING in traits and Paused() not in view.trace.events
    racing: frozenset[str] = frozenset([Circumstance.RACING_CANCEL] if is_racing else [])
    what = in_words(racing or traits) or f"a valid {kind}"
    if kind == "notification" and culprit.input.defects and not racing:
        what = f"a notification with {what}"
    summary, expected = f"{_DIES[ended.how]} {what}", "the server goes on answering"
    # A traceback tells causes apart better than the input does.
    if (ended.status or view.trace.setup.transport == "http") and ended.site:
        yield Breach(culprit.method, summary, expected, observed, f"{kind} {ended.site}", racing)
    else:
        yield Breach(culprit.method, summary, expected, observed, kind, traits | racing)


@rule("request-answered", MUST, MESSAGES, needs="a well-formed request")
@about(Topic.REQUEST)
def request_answered(view: ServerView) -> Checks:
    """Every well-formed request gets a response, as JSON-RPC demands, even if that is an error."""
    for exchange in view.exchanges:
        is_listening = exchange.method == "subscriptions/listen" and view.initiated
        if exchange.kind != "request" or exchange.batched or is_listening:
            continue
        # Other statuses are about limits, credentials or a session that the server is free to end.
        rejected = exchange.status in (400, 500) and not same(get(exchange.reply, "id"), exchange.id)
        if not exchange.is_owed_reply:
            yield Skipped("the specification does not require a reply")
        elif Circumstance.STRAY_CANCEL in exchange.circumstances or view.has_twin(exchange):
            yield TWIN_ID
        elif rejected and exchange.is_valid and not view.has_header_override:
            traits, observed = exchange.traits_by_layer, f"HTTP {exchange.status}: {show(exchange.reply)}"
            summary = " with ".join(filter(None, ("An HTTP error rejects a valid request", in_words(traits))))
            yield Breach(exchange.method, summary, "a response with its id", observed, "refused", traits)
        elif view.is_silent(exchange):
            traits = exchange.traits_by_layer
            summary = " with ".join(filter(None, ("No reply to a request", in_words(traits))))
            yield Breach(exchange.method, summary, "a result or an error", Absence.NO_REPLY, traits=traits)
        else:
            yield not_silent(view, exchange)


# For each defect: the frozen key of a missing reply, and the defect that it is reported as.
_UNANSWERED = {
    InputDefect.NOT_JSON: ("NOT_JSON", InputDefect.NOT_JSON),
    InputDefect.DOUBTFUL: ("NOT_JSON", InputDefect.NOT_JSON),
    InputDefect.BAD_ENVELOPE: ("BAD_ENVELOPE", InputDefect.BAD_ENVELOPE),
    InputDefect.BAD_META: ("BAD_ENVELOPE", InputDefect.BAD_ENVELOPE),
    InputDefect.BAD_ID: ("BAD_ID", InputDefect.BAD_ID),
}


@rule("invalid-input-answered", SHOULD, MESSAGES, needs="input that is not a valid message")
@about(Topic.INVALID, InputDefect.BAD_META)
def invalid_input_answered(view: ServerView) -> Checks:
    """Input that is not a valid request gets an error response. Only JSON-RPC asks for this."""
    for exchange in view.exchanges:
        input, data = exchange.input, exchange.data
        bad_meta = input.kind == "request" and InputDefect.BAD_META in input.defects
        if input.kind != "invalid" and not bad_meta:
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
            yield Breach(None, summary, f"error {row.codes[0]}", Absence.NO_REPLY, key)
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
