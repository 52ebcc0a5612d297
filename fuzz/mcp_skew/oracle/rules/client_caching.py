"""What a client may serve from its cache, and which subscription it gives a notification to."""

from hypothesis_mcp.case import calls
from hypothesis_mcp.jsontext import ABSENT, Json, get, put, same
from hypothesis_mcp.spec.clauses import Clause
from mcp_skew.model.trace import ClientReported, Waited
from mcp_skew.oracle.client_calls import Call
from mcp_skew.oracle.client_view import ClientView
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import MODERN
from mcp_skew.oracle.rules.client_common import CONSUMED
from mcp_skew.oracle.rules.common import VALID_SCRIPT, client_rule
from mcp_skew.oracle.strengths import IMPLIED_VIOLATION, IMPLIED_WARNING, MUST, SHOULD

_CACHING = "server/utilities/caching#"
_RECEIVING = "basic/patterns/subscriptions#receiving-notifications"
_NOTIFIED = "a notification of a change"
_INVALIDATED_BY = {
    "tools/list": "notifications/tools/list_changed",
    "prompts/list": "notifications/prompts/list_changed",
    "resources/list": "notifications/resources/list_changed",
    "resources/templates/list": "notifications/resources/list_changed",
    "resources/read": "notifications/resources/updated",
}


def _is_repeatable(call: Call) -> bool:
    return call.op in _INVALIDATED_BY and call.ended_in("result")


def _content(call: Call) -> Json:
    value = call.outcome.get("value")
    return (
        {name: one for name, one in value.items() if name not in CONSUMED}
        if isinstance(value, dict)
        else value
    )


def _sources(view: ClientView, call: Call) -> list[Call]:
    """The earlier calls with the same method and params that got from the server what this one got."""
    params = put(call.asked.get("params", {}), ("_meta",), ABSENT)
    return [
        one
        for one in view.calls[: view.calls.index(call)]
        if one.op == call.op and one.requests and _is_repeatable(one) and same(_content(one), _content(call))
        if same(put(one.asked.get("params", {}), ("_meta",), ABSENT), params)
    ]


def _is_retry(request: Json) -> bool:
    return any(get(request, "params", name) is not ABSENT for name in ("inputResponses", "requestState"))


def _fetched_unasked(view: ClientView, method: str) -> bool:
    return any(get(one, "method") == method for call in view.calls if call.op != method for one in call.sent)


@client_rule("client-cache-key", MUST, _CACHING + "cache-key", MODERN, needs="a result from a cache")
@about(*_INVALIDATED_BY)
def cache_key(view: ClientView) -> Checks:
    """A cached result serves only the method and params that produced it, and a retry's is never cached."""
    for call in (call for call in view.scripted if _is_repeatable(call) and not call.requests):
        if not (sources := _sources(view, call)) and _fetched_unasked(view, call.op):
            yield Skipped("the client had fetched the list of its own accord")
        elif not sources:
            summary = "The cache serves a result that was given for other params"
            yield Breach(call.op, summary, "a request", show(call.outcome))
        elif all(_is_retry(one.requests[-1]) for one in sources):
            yield Breach(
                call.op, "The cache serves the result of a retry", "a request", show(call.outcome), "retry"
            )
        else:
            yield PASS


@client_rule(
    "client-cache-fresh", SHOULD, _CACHING + "time-to-live-ttl-field", MODERN, needs="a result from a cache"
)
@about(*_INVALIDATED_BY)
def cache_fresh(view: ClientView) -> Checks:
    """A result is not served from the cache once its `ttlMs` has passed, or a notification has made it stale.

    No keyword binds a client to heed the notification, so there the basis is `implied`.
    """
    for call in (call for call in view.scripted if _is_repeatable(call) and not call.requests):
        reasons = [_why_stale(view, source, call) for source in _sources(view, call)]
        if reasons and all(reasons):
            summary = f"The cache serves a result after {reasons[-1]}"
            breach = Breach(call.op, summary, "a request", show(call.outcome), str(reasons[-1]))
            if _NOTIFIED in reasons:
                clause = Clause.on(view.revision, _CACHING + "interaction-with-notifications")
                breach = breach._replace(strength=IMPLIED_WARNING, clause=clause)
            yield breach
        elif reasons:
            yield PASS


def _why_stale(view: ClientView, source: Call, call: Call) -> str | None:
    """The reasons go into ids, so never reword them."""
    events = view.trace.events
    reports = {id(one.report): at for at, one in enumerate(events) if isinstance(one, ClientReported)}
    between = events[reports[id(source.outcome)] : reports[id(call.outcome)]]
    # A pause within the call itself comes after the cache was read.
    earlier = [one for one in between if not any(one is own for own in call.events)]
    results = [get(source.replies(request), 0, "result") for request in source.requests]
    ttls = [get(one, "ttlMs") for one in results if get(one, "resultType") != "input_required"]
    ttl = min((one if type(one) is int else 0 for one in ttls), default=0)
    if ttl <= sum(one.ms for one in earlier if isinstance(one, Waited)):
        return "its time to live"
    uri = get(call.asked, "params", "uri")
    for report in (one.report for one in earlier if isinstance(one, ClientReported)):
        is_relevant = get(report, "value", "method") == _INVALIDATED_BY[call.op]
        if (
            get(report, "event") == "notified"
            and is_relevant
            and get(report, "value", "params", "uri") == uri
        ):
            return _NOTIFIED
    return None


@client_rule(
    "client-correlates-subscriptions",
    MUST,
    _RECEIVING,
    MODERN,
    needs="an API that gives each subscription its own events",
    on_http=(IMPLIED_VIOLATION, _RECEIVING),  # The clause is about stdio alone.
)
@about(calls.LISTEN, requires=(VALID_SCRIPT,))
def correlates_subscriptions(view: ClientView) -> Checks:
    """A subscription gives its caller only the notifications that bear its id."""
    for call in (call for call in view.scripted if call.op == calls.LISTEN):
        sent = [(get(one, "method"), get(one, "params", "uri")) for one in call.received]
        for heard in (
            get(one, "value") for one in view.reports("heard") if same(get(one, "call"), call.name)
        ):
            summary = "A subscription gets a notification that was not sent for it"
            method, uri = get(heard, "method"), get(heard, "uri")
            is_own = any(method == own and uri in (ABSENT, named) for own, named in sent)
            yield PASS if is_own else Breach(call.op, summary, "only its own", show(heard))
