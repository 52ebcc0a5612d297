"""The server stays up and answers."""

from hypothesis_mcp.jsontext import ABSENT, get, same
from hypothesis_mcp.spec.methods import is_notification
from hypothesis_mcp.spec.revisions import V2024_11_05, V2025_03_26, V2026_07_28
from mcp_skew.model.identity import Verdict
from mcp_skew.model.trace import Paused
from mcp_skew.oracle.classify import InputDefect
from mcp_skew.oracle.exchange import CANCELS_RUNNING, LAYERS, STRAY_CANCEL, Exchange
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, listed, rule, show
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.tracebacks import last_exception, site

MESSAGES = {V2024_11_05: "basic/messages#responses", V2025_03_26: "basic/index#messages"}

_RACING = "a cancellation that races the response"


@rule(
    "server-survives",
    Verdict.CRASH,
    {
        V2024_11_05: "basic/utilities/ping#behavior-requirements",
        V2026_07_28: "basic/versioning#protocol-version-negotiation",
    },
    needs="any input",
)
def server_survives(view: ServerView) -> Checks:
    """Whatever came before, a server whose pipes are open still answers ping, or `server/discover`."""
    ended = view.trace.ended
    if ended is None:
        yield KEPT
        return
    observed = "; ".join(filter(None, (str(ended), last_exception(ended.stderr))))
    if not view.exchanges:
        when = "a bodiless HTTP request" if view.has_header_override else "the handshake"
        yield Breach(None, f"The server is brought down by {when}", "a reply", observed, when)
        return
    culprit = view.exchanges[-1]
    traits = culprit.traits_by_layer
    if view.unanswered and ended.how == "unresponsive" and CANCELS_RUNNING not in traits:
        culprit, traits = view.exchanges[0], frozenset(["a request of its own that gets no valid answer"])
    kind = culprit.input.kind if culprit.input.kind in ("notification", "response") else "request"
    what = listed(traits, f"a valid {kind}")
    if traits and kind == "notification" and culprit.input.defects:
        what = f"a notification with {what}"
    # Cancelling a request as it is being answered takes other code than cancelling one that is under way.
    paused = Paused() in view.trace.events
    racing = frozenset([_RACING] if CANCELS_RUNNING in traits and not paused else [])
    what = _RACING if racing else what
    expected = "the server goes on answering"
    summary = f"The server is brought down by {what}"
    # Where a traceback shows the place of death, it tells causes apart better than the input does.
    # An HTTP server outlives the death of its sessions, and what it logs later is only the aftermath.
    over_http = view.trace.setup.transport == "http"
    if (ended.status or over_http) and (place := site(ended.stderr, first=over_http)):
        yield Breach(culprit.method, summary, expected, observed, f"{kind} {place}", racing)
    else:
        yield Breach(culprit.method, summary, expected, observed, kind, traits | racing)


@rule("request-answered", MUST, MESSAGES, needs="a well-formed request")
def request_answered(view: ServerView) -> Checks:
    """Every well-formed request gets a response, as JSON-RPC demands, even if that is an error."""
    for exchange in view.exchanges:
        if exchange.batched or not exchange.is_owed_reply or _stays_open(exchange, view):
            continue
        if STRAY_CANCEL in exchange.circumstances or view.has_twin(exchange):
            continue  # Taking one id for another has a rule of its own.
        if _is_turned_away(exchange, view):
            observed = f"HTTP {exchange.status}: {show(exchange.reply)}"
            summary = f"HTTP turns away {listed(exchange.traits_by_layer, 'a valid request')}"
            yield Breach(
                exchange.method,
                summary,
                "a response with its id",
                observed,
                "refused",
                exchange.traits_by_layer,
            )
        elif view.is_silent(exchange):
            summary = "No reply to " + " with ".join(
                filter(None, ("a request", listed(exchange.traits_by_layer, "")))
            )
            yield Breach(
                exchange.method, summary, "a result or an error", "no reply", traits=exchange.traits_by_layer
            )
        elif exchange.replies:
            yield KEPT


def _is_turned_away(exchange: Exchange, view: ServerView) -> bool:
    """Other statuses speak of limits, credentials or a session that the server is free to end."""
    unnamed = not same(get(exchange.reply, "id"), exchange.input.id)
    return exchange.status in (400, 500) and unnamed and exchange.is_lawful and not view.has_header_override


def _stays_open(exchange: Exchange, view: ServerView) -> bool:
    return exchange.method == "subscriptions/listen" and bool(view.initiated)


@rule("invalid-input-answered", SHOULD, MESSAGES, needs="input that is not a valid message")
def invalid_input_answered(view: ServerView) -> Checks:
    """Input that is not a valid request gets an error response. Only JSON-RPC asks for this."""
    for exchange in view.exchanges:
        input = exchange.input
        if exchange.batched or not (
            input.kind == "invalid" or (input.kind == "request" and input.only(InputDefect.BAD_META))
        ):
            continue
        if len(input.defects) != 1 or input.only(InputDefect.AMBIGUOUS):
            continue
        if input.message is ABSENT and b'"id"' not in exchange.data and b'"method"' in exchange.data:
            continue  # A lenient parser finds a notification here.
        if input.id is None and is_notification(str(input.method)):
            continue  # It is as much a notification with a member too many.
        if view.is_silent(exchange):
            defect = {
                InputDefect.DOUBTFUL: InputDefect.NOT_JSON,
                InputDefect.BAD_META: InputDefect.BAD_ENVELOPE,
            }.get(input.defects[0], input.defects[0])
            what = LAYERS.get(defect, str(defect))
            code = -32700 if defect is InputDefect.NOT_JSON else -32600
            # The method had no part in it, and would only make the finding's list vary with the seed.
            yield Breach(None, f"No reply to {what}", f"error {code}", "no reply", defect.name)
        elif exchange.replies:
            yield KEPT


@rule(
    "batch-accepted",
    MUST,
    "basic/index#batching",
    since=V2025_03_26,
    until=V2025_03_26,
    needs="a batch on 2025-03-26",
)
def batch_accepted(view: ServerView) -> Checks:
    """A server that agreed to 2025-03-26 answers each request of a batch."""
    members = [exchange for exchange in view.exchanges if exchange.batched]
    if any(exchange.input.defects or exchange.traits - {"a batch"} for exchange in members):
        return
    for exchange in members:
        refused = exchange.code in (-32600, -32700) or exchange.status == 400
        if exchange.input.kind == "request" and (refused or view.is_silent(exchange)):
            observed = (
                show(exchange.reply)
                if exchange.replies
                else f"HTTP {exchange.status}"
                if refused
                else "no reply"
            )
            yield Breach(
                exchange.method, "A batch is not served", "a response to each request in it", observed
            )
        elif exchange.replies:
            yield KEPT
