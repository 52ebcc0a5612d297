"""What the caller gave reaches the server unchanged, and what the server sent reaches the caller."""

from collections.abc import Iterator
from itertools import pairwise

from hypothesis_mcp.case import calls
from hypothesis_mcp.jsontext import ABSENT, Json, Path, get, items, put, same
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import LISTS, declares, is_notification
from hypothesis_mcp.spec.revisions import CLIENT_INFO_KEY, LOG_LEVEL_KEY, SUBSCRIPTION_KEY
from hypothesis_mcp.spec.shapes import properties
from mcp_skew.oracle.client_calls import Call
from mcp_skew.oracle.client_view import ClientView, first_change, is_plain
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import PAGINATION, REQUESTS, RESPONSES
from mcp_skew.oracle.rules.client_common import (
    CONSUMED,
    NOT_PLAIN,
    NOTIFICATIONS,
    PROGRESS_FLOW,
    STAYED_OPEN,
    altered,
    is_lawful_call,
    media_types,
)
from mcp_skew.oracle.rules.common import VALID_SCRIPT, client_rule
from mcp_skew.oracle.strengths import FIDELITY, SHOULD
from mcp_skew.oracle.zero_values import first_loss, kept

_PROGRESS, _LOG = "notifications/progress", "notifications/message"
# The code for a missing resource before 2026-07-28, and from then on.
_NOT_FOUND = (-32002, -32602)
_CHANGES = (
    *(f"notifications/{kind}/list_changed" for kind in ("tools", "prompts", "resources")),
    "notifications/resources/updated",
)
# An SDK may act on these itself. Where it does hand them on, it must not alter them.
_OPTIONAL = ("notifications/tasks/status", "notifications/elicitation/complete")


@client_rule("client-sends-arguments", FIDELITY, REQUESTS, needs="a call")
def sends_arguments(view: ClientView) -> Checks:
    """Each argument that the caller gives goes out unchanged, and so does each of its notifications."""
    for call in (call for call in view.scripted if call.op in calls.PARAMS):
        given = call.asked.get("params", {})
        sent = next((one for one in call.sent if get(one, "method") == call.op), ABSENT)
        if not is_lawful_call(view.schema, call.op, given):
            continue
        if sent is not ABSENT:
            path = next(_changed_arguments(view, call.op, given, get(sent, "params")), None)
            summary = "The caller's {} does not go out as it was given"
            yield altered(call.op, summary, path[:1], given, get(sent, "params")) if path else PASS
        elif any(one.hung_up for one in view.calls[: view.calls.index(call)]):
            yield Skipped("the server went away, so what the client sent may not have reached it")
        elif call.op == "notifications/roots/list_changed" and declares(view.declared, "roots.listChanged"):
            continue  # A clause says so, and it has its own rule.
        elif is_notification(call.op) and call.ended_in("result") and not view.trace.ended:
            yield Breach(call.op, f"The caller's {call.op} is not sent", call.op, "nothing", call.op)


def _changed_arguments(view: ClientView, method: str, given: Json, sent: Json) -> Iterator[Path]:
    schema = view.schema
    known = properties(schema.shapes.arm_for(schema.params(method), given)) or calls.PARAMS[method]
    for name, value in given.items():
        if name == "cursor" and (value or view.modern):
            continue  # A clause says so, and it has its own rule.
        # An SDK adds keys of its own to `_meta`, and may leave out a filter that is off.
        is_merged = name in ("_meta", "notifications")
        paths = (
            [(name, key) for key, one in value.items() if one or name == "_meta"] if is_merged else [(name,)]
        )
        for path in paths if name in known or name == "_meta" else ():
            if get(given, *path) != {} and not same(get(given, *path), get(sent, *path)):
                yield path


@client_rule("client-sends-settings", FIDELITY, REQUESTS, needs="a client that is configured")
def sends_settings(view: ClientView) -> Checks:
    """The client's name, the caller's HTTP headers and what its middleware adds are on each request."""
    for request in view.requests:
        method, params = request["method"], get(request, "params")
        named = get(params, "clientInfo") if method == "initialize" else get(params, "_meta", CLIENT_INFO_KEY)
        if "info" in view.options and named is not ABSENT:
            info = view.options["info"]
            path = first_change(view.schema, view.schema.defs["Implementation"], info, named)
            yield altered(method, "The client's {} does not go out", path, info, named) if path else PASS
        if "middleware" in view.options:
            lacks = any(get(params, "_meta", key) != value for key, value in calls.STAMP.items())
            summary = "A request lacks what the caller's middleware adds"
            yield Breach(method, summary, show(calls.STAMP), show(params), "middleware") if lacks else PASS
    for name, value in view.options.get("headers", {}).items():
        for one in view.http_requests:
            got, summary = one.headers.get(name.lower(), ABSENT), f"A {one.verb} lacks the caller's header"
            yield PASS if got == value else Breach(None, summary, f"{name}: {value}", show(got), one.verb)
    for sent, _ in view.posts if "accept" in view.options else ():
        got, summary = sent.get("accept", ""), "A POST does not accept the media type that the caller added"
        breach = Breach(None, summary, calls.CALLERS_TYPE, show(got), "Accept")
        yield PASS if calls.CALLERS_TYPE in media_types(got) else breach


@client_rule("client-keeps-data", FIDELITY, RESPONSES, needs="a valid result")
def keeps_data(view: ClientView) -> Checks:
    """Each member of a valid result that the revision's schema names reaches the caller unchanged."""
    for call, plain in view.valid_results.items():
        if (value := get(call.outcome, "value")) is ABSENT:
            continue
        if not plain or len(call.replies(call.requests[0])) > 1:
            yield NOT_PLAIN
            continue
        # A client that fetched the next page itself has used the cursor up.
        used = (*CONSUMED, "nextCursor") if len(call.requests) > 1 else CONSUMED
        result = {name: member for name, member in call.reply["result"].items() if name not in used}
        path = first_loss(view, shape := view.result_shape(call), result, value)
        summary = "The caller does not get {} as it was sent"
        yield altered(call.method, summary, path, result, value) if path else kept(view, shape, result, value)


@client_rule("client-keeps-pages", FIDELITY, PAGINATION, needs="a client that follows cursors")
@about(*LISTS, requires=(VALID_SCRIPT,))
def keeps_pages(view: ClientView) -> Checks:
    """A client that follows cursors goes on to the last page, stops there, and gives its caller every item."""
    for call in view.scripted:
        if call.op not in LISTS or len(call.requests) < 2 or not call.ended_in("result"):
            continue
        pages = [get(call.replies(request), 0, "result") for request in call.requests]
        cursors, member = [get(page, "nextCursor") for page in pages], LISTS[call.op]
        sent = [get(item, "name") for page in pages for item in items(page, member)]
        got = [get(item, "name") for item in items(call.outcome, "value", member)]
        if ABSENT in pages[:-1]:
            yield Skipped("a request that got no page was sent again")
        elif ABSENT in cursors[:-1]:
            summary, clause = (
                "The client asks for a page after the last",
                Clause.on(view.revision, PAGINATION),
            )
            yield Breach(
                call.op, summary, "no request", show(call.requests[-1]), "end", strength=SHOULD
            )._replace(clause=clause)
        elif any(a == b for a, b in pairwise(sorted(map(show, cursors)))) or "x-mcp-header" in str(pages):
            yield NOT_PLAIN
        elif sent != got:
            due, seen = (show([None if name is ABSENT else name for name in own]) for own in (sent, got))
            yield Breach(call.op, "The caller does not get the items of every page", due, seen)
        elif cursors[-1] not in (ABSENT, "", get(call.outcome, "value", "nextCursor")):
            summary = "The client stops before the last page, and does not say so"
            yield Breach(call.op, summary, f"a request with {show(cursors[-1])}", "nothing", "early")
        else:
            yield PASS


@client_rule("client-keeps-errors", FIDELITY, RESPONSES, needs="an error response")
def keeps_errors(view: ClientView) -> Checks:
    """An error's code, message and data reach the caller unchanged."""
    for call in view.scripted:
        error = get(call.reply, "error")
        is_only_cause = len(call.requests) == 1 and not view.defects_of[call] and not call.hung_up
        if error is ABSENT or call.op == calls.CONNECT or not call.ended_in("error") or not is_only_cause:
            continue
        may_end_first = (
            call.cancelled or call.cut_off or call.timeout_ms or view.trace.setup.client_timeout_ms
        )
        # The text of an exception may say more than the server did.
        text = str(call.outcome.get("error"))
        has_words = error["message"] and text.endswith(error["message"])
        is_servers = has_words and same(call.outcome.get("code"), error["code"])
        # An error that ends a subscription once it is open is no longer the outcome of a request.
        if (may_end_first and not is_servers) or (call.op == calls.LISTEN and call.before_reply):
            yield Skipped("the call may have ended in another way")
            continue
        if view.is_respelled(call) or not is_plain(view.schema, {}, error):
            yield NOT_PLAIN
            continue
        got = put(call.outcome, ("message",), error["message"] if error["message"] in text else text)
        if (error["code"], got.get("code")) == _NOT_FOUND and get(error, "data", "uri") is not ABSENT:
            yield Skipped("the SDK gives a missing resource one code on every revision")
            continue
        names = (name for name in ("code", "message", "data") if error.get(name) is not None)
        changed = next((name for name in names if not same(error[name], get(got, name))), None)
        summary = "The caller does not get an error's {} as it was sent"
        yield altered(call.method, summary, (changed,), error, got) if changed else PASS


@client_rule("client-delivers-progress", FIDELITY, PROGRESS_FLOW, needs="a progress callback")
@about(_PROGRESS)
def delivers_progress(view: ClientView) -> Checks:
    """Progress that was asked for, and sent before the response, reaches its own call's callback unchanged."""
    shape = view.schema.params(_PROGRESS)
    for call in (call for call, plain in view.valid_results.items() if plain and call.ended_in("result")):
        token = get(call.requests[0], "params", "_meta", "progressToken")
        seen = [get(one, "value") for one in view.reports("progress") if same(get(one, "call"), call.name)]
        for message in (one for one in call.before_reply if one.get("method") == _PROGRESS):
            params = message["params"]
            if not same(params["progressToken"], token) or not call.asked.get("progress", True):
                continue
            told = {name: params[name] for name in ("progress", "total", "message") if name in params}
            got = next((one for one in seen if same(get(one, "progress"), told["progress"])), ABSENT)
            if not is_plain(view.schema, shape, params):
                yield NOT_PLAIN
            elif got is ABSENT and call.came_apart(message):
                yield Skipped("progress on the standalone stream may be read after the response")
            elif got is ABSENT:
                summary = "Progress that came before the response is lost"
                yield Breach(call.method, summary, show(params), "no callback")
            elif all(first_loss(view, shape, told, one) for one in seen):
                summary = "The progress callback does not get {} as it was sent"
                yield altered(call.method, summary, first_loss(view, shape, told, got) or (), told, got)
            else:
                yield kept(view, shape, told, *seen)


@client_rule("client-keeps-notifications", FIDELITY, NOTIFICATIONS, needs="a notification")
@about(_LOG, *_CHANGES, *_OPTIONAL, requires=(VALID_SCRIPT, STAYED_OPEN))
def keeps_notifications(view: ClientView) -> Checks:
    """A log message or a notification of a change reaches the caller's handler once, and unchanged."""
    for call in (call for call in view.scripted if not call.cancelled and not view.is_respelled(call)):
        for message in call.before_reply:
            if (method := message.get("method")) in (_LOG, *_CHANGES, *_OPTIONAL):
                yield from _delivery(view, call, method, message.get("params", {}))


def _is_wanted(call: Call, method: str) -> bool:
    """Whether a listen asked for notifications of this kind."""
    member = (
        f"{method.split('/')[1]}ListChanged" if method.endswith("list_changed") else "resourceSubscriptions"
    )
    return get(call.asked, "params", "notifications", member) not in (ABSENT, False, [])


def _asks_for_logs(call: Call) -> bool:
    return any(get(one, "params", "_meta", LOG_LEVEL_KEY) is not ABSENT for one in call.requests)


def _is_acknowledged_first(call: Call) -> bool:
    id = call.requests[0]["id"]
    first = next(one for one in call.before_reply if same(get(one, "params", "_meta", SUBSCRIPTION_KEY), id))
    return same(get(first, "method"), "notifications/subscriptions/acknowledged")


def _delivery(view: ClientView, call: Call, method: str, params: Json) -> Checks:
    shape = view.schema.params(method)
    subscription = get(params, "_meta", SUBSCRIPTION_KEY)
    is_subscribed = call.op == calls.LISTEN and same(subscription, get(call.requests, 0, "id"))
    if is_subscribed or "middleware" in view.options:
        params = put(params, ("_meta",), ABSENT)
    notified = (get(one, "value") for one in view.reports("notified"))
    seen = [get(one, "params") for one in notified if get(one, "method") == method]
    seen += [get(one, "value") for one in view.reports("log") if method == _LOG]
    changes = [first_loss(view, shape, params, one) for one in seen]
    sent = sum(get(one, "method") == method for other in view.calls for one in other.received)
    # From 2026-07-28 only a subscription may carry a change.
    is_unheard = view.options.get("handlers") == "none" or (is_subscribed and not _is_wanted(call, method))
    may_drop = is_unheard or method in _OPTIONAL or (view.modern and method in _CHANGES and not is_subscribed)
    if not view.is_plain_params(method, params) or (may_drop and not seen):
        yield NOT_PLAIN
    elif method == _LOG and view.modern and not seen and not _asks_for_logs(call):
        yield Skipped("the request asked for no logs, so a server would send none")
    elif is_subscribed and not seen and not _is_acknowledged_first(call):
        yield Skipped("the subscription did not begin with its acknowledgment, so the client may give it up")
    elif len(seen) > sent:
        yield Breach(method, "A notification reaches the caller twice", "once", show(seen), "twice")
    elif None in changes:
        yield kept(view, shape, params, *seen)
    elif len(seen) == sent and changes[0]:
        summary = "The caller does not get a notification's {} as it was sent"
        # Of several that arrived, the one that is most like it is its own.
        own = max(
            range(sent), key=lambda at: sum(same(one, get(seen[at], key)) for key, one in params.items())
        )
        yield altered(method, summary, changes[own] or (), params, seen[own])
    else:
        yield Breach(method, f"{method} does not reach the caller", show(params), "no callback", method)
