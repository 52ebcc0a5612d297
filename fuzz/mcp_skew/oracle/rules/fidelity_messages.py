"""What the reference's handlers log, report, announce and ask reaches the client."""

from collections.abc import Iterator

from hypothesis_mcp.jsontext import ABSENT, Json, get, items, same
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import declares
from hypothesis_mcp.spec.revisions import LOG_LEVEL_KEY, V2024_11_05, is_modern
from mcp_skew.model.trace import Paused
from mcp_skew.oracle.departures import Departure, departures
from mcp_skew.oracle.exchange import Exchange, Incoming
from mcp_skew.oracle.reference_calls import Use, tool_uses
from mcp_skew.oracle.reference_questions import UNCLEAR, questions_of
from mcp_skew.oracle.registry import Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.common import INCOMPLETE
from mcp_skew.oracle.rules.fidelity import fidelity_rule, member_breaches, on_reference, or_pass
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.traits import Topic
from mcp_skew.reference.answers import notifications_of
from mcp_skew.reference.declaration import Declaration

_LOG, _PROGRESS, _UPDATED = (
    "notifications/message",
    "notifications/progress",
    "notifications/resources/updated",
)
# The notifications that have a clause of their own, beside the one that their rule cites.
_CLAUSES = {
    _LOG: "server/utilities/logging#log-message-notifications",
    **{
        f"notifications/{kind}/list_changed": f"server/{kind}#list-changed-notification"
        for kind in ("tools", "prompts", "resources")
    },
}
_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")
_NO_CHANNEL = Skipped("no stream was open that the message could have taken")


def _succeeded(view: ServerView, declared: Declaration) -> Iterator[Use]:
    for use in tool_uses(view, declared):
        result = use.exchange.result
        if not use.excuse and isinstance(result, dict) and result.get("isError") is not True:
            yield use


def _has_get_stream(view: ServerView, call: Exchange) -> bool:
    streams = (one for one in view.http if one.verb == "GET" and one.is_sse and not one.bad_headers)
    return any(
        (one.responded_at or 0) < call.at and not one.closed and one.dropped_at is None for one in streams
    )


def _has_channel(view: ServerView, call: Exchange) -> bool:
    """False if a server may lawfully have sent a call's notifications where the harness was not listening."""
    if call.stream is None:
        return True
    is_streamed = any(call in one.exchanges and one.is_sse for one in view.http)
    has_time = any(isinstance(event, Paused) for event in view.trace.events[call.answered_at :])
    return is_streamed and (is_modern(view.revision) or (_has_get_stream(view, call) and has_time))


def _least_level(view: ServerView, call: Exchange) -> str | None:
    """The lowest level that a call's logs are owed at. None if none are, or an earlier case may have set it."""
    if is_modern(view.revision):
        return level if (level := call.param("_meta", LOG_LEVEL_KEY)) in _LEVELS else None
    settings = view.sent("logging/setLevel")
    if not settings or any(x.answered_at is None or x.answered_at > call.at for x in settings):
        return None
    # A server that takes no level has no reason to hold a message back.
    return (
        str(settings[-1].param("level"))
        if settings[-1].is_valid and settings[-1].result is not ABSENT
        else (_LEVELS[0] if all(x.code == -32601 for x in settings) else None)
    )


def _delivered(view: ServerView, use: Use, owed: list[Json], came: list[Incoming]) -> Checks:
    """`owed` are notifications of one method, and `came` those that may be them."""
    call, method = use.exchange, owed[0]["method"]
    shape = view.schema.params(method)
    if view.truncated or view.trace.ended:
        yield INCOMPLETE
    elif len(came) < len(owed):
        verb = "never arrives" if not came else "arrives only in part"
        expected, observed = show([one["params"] for one in owed]), show([one.param() for one in came])
        summary = f"{method} that a handler sends {verb}"
        clause = Clause.on(view.revision, _CLAUSES[method]) if method in _CLAUSES else None
        yield Breach(
            call.method,
            summary,
            expected,
            observed,
            f"{method} {verb}",
            clause=clause,
            source=call,
            item=use.place,
        )
    elif len(came) == len(owed):
        for sent, got in zip(owed, came, strict=True):
            found = departures(view.schema.shapes, shape, sent["params"], got.param() or {})
            yield from or_pass(member_breaches(found, method, got, use.place))


@fidelity_rule("notifications-delivered", cites="basic/utilities/progress#progress-flow")
@about("tools/call")
@on_reference
def notifications_delivered(view: ServerView, declared: Declaration) -> Checks:
    """The progress and the logs that a tool sends, and that the client asked for, arrive whole and in order."""
    for use in _succeeded(view, declared) if len(view.sent("tools/call")) == 1 else ():
        call = use.exchange
        sent = notifications_of(call.param("name"), use.item, call.param())
        token, level = call.param("_meta", "progressToken"), _least_level(view, call)
        wanted = _LEVELS[_LEVELS.index(level) :] if level else ()
        progress = [one for one in sent if one["method"] == _PROGRESS and token is not ABSENT]
        logs = [one for one in sent if one["method"] == _LOG and one["params"]["level"] in wanted]
        if (progress or logs) and not _has_channel(view, call):
            yield _NO_CHANNEL
            continue
        if progress:
            came = [one for one in view.notified(_PROGRESS) if same(one.param("progressToken"), token)]
            yield from _delivered(view, use, progress, came)
        if logs:
            came = [one for one in view.notified(_LOG) if one.param("level") in wanted and one.at > call.at]
            yield from _delivered(view, use, logs, came)


def _is_watched(view: ServerView, call: Exchange, change: Json) -> bool:
    kind, uri = change["method"].split("/")[1], get(change, "params", "uri")
    if is_modern(view.revision):
        listens = view.sent("subscriptions/listen")
        if len(listens) != 1 or listens[0].replies or listens[0].cancelled_at:
            return False
        agreed = [
            one.param("notifications")
            for one in view.notified("notifications/subscriptions/acknowledged")
            if one.at < call.at
        ]
        if change["method"] == _UPDATED:
            return any(uri in items(one, "resourceSubscriptions") for one in agreed)
        return any(get(one, f"{kind}ListChanged") is True for one in agreed)
    if call.stream is not None and not _has_get_stream(view, call):
        return False
    if change["method"] != _UPDATED:
        return declares(view.capabilities, f"{kind}.listChanged")
    subscribed = (x for x in view.results("resources/subscribe") if x.param("uri") == uri)
    return not view.sent("resources/unsubscribe") and any((x.answered_at or 0) < call.at for x in subscribed)


@fidelity_rule("changes-delivered", cites="server/resources#subscriptions")
@about("tools/call")
@on_reference
def changes_delivered(view: ServerView, declared: Declaration) -> Checks:
    """A change that a handler announces reaches a client that has subscribed to it."""
    for use in _succeeded(view, declared) if len(view.sent("tools/call")) == 1 else ():
        call = use.exchange
        if any(isinstance(event, Paused) for event in view.trace.events[call.answered_at :]):
            for change in (one for one in use.item.get("announces", ()) if _is_watched(view, call, one)):
                came = [one for one in view.notified(change["method"]) if one.at > call.at]
                yield from _delivered(view, use, [change], came)


@fidelity_rule("question-as-declared", cites={V2024_11_05: "client/sampling#creating-messages"})
@about(Topic.SERVER_REQUEST, Topic.INPUT_REQUIRED)
@on_reference
def question_as_declared(view: ServerView, declared: Declaration) -> Checks:
    """A request for sampling, roots or elicitation has every member that the handler gave it."""
    for use in tool_uses(view, declared):
        asks = {one["method"]: one.get("params", {}) for one in use.item.get("asks", {}).values()}
        questions = questions_of(view, use.exchange) if asks and not use.excuse else []
        if questions is None:
            yield Skipped(UNCLEAR)
        for asked in questions or ():
            if isinstance(asked.method, str) and asked.method in asks.keys() & view.schema.senders.keys():
                shape = view.schema.params(asked.method)
                found: Iterator[Departure] = departures(
                    view.schema.shapes, shape, asks[asked.method], asked.params or {}
                )
                yield from or_pass(member_breaches(found, asked.method, use.exchange, use.place))
