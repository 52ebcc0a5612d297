"""What a client itself sends, on any transport."""

from itertools import pairwise

from hypothesis_mcp.case import calls
from hypothesis_mcp.jsontext import ABSENT, Json, get, items, json_type, pointer, same
from hypothesis_mcp.spec.methods import LISTS, is_notification
from hypothesis_mcp.spec.revisions import (
    CLIENT_INFO_KEY,
    V2024_11_05,
    V2025_03_26,
    V2025_11_25,
    V2026_07_28,
    VERSION_KEY,
)
from mcp_skew.model.trace import Message
from mcp_skew.model.variant import Role
from mcp_skew.oracle.client_view import ClientView
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, show
from mcp_skew.oracle.rules.client_receiving import MESSAGES, REQUESTS, client_rule


def _is_modern(view: ClientView) -> bool:
    """Whether the session is, which it is not once the client has fallen back."""
    return view.modern and not any(get(message, "method") == "initialize" for message in view.heard)


def _requests(view: ClientView) -> list[Json]:
    return [message for message in view.heard if calls.is_request(message)]


@client_rule("client-message-valid", MUST, MESSAGES, needs="any message")
def message_valid(view: ClientView) -> Checks:
    """All that a client sends is a message of the negotiated revision that fits its schema; roots are files."""
    if view.modern != _is_modern(view):
        return
    for event in (
        event for event in view.trace.events if isinstance(event, Message) and event.sender is Role.CLIENT
    ):
        batch = isinstance(event.message, list) and event.message and view.revision == V2025_03_26
        for message in event.message if batch else [event.message]:
            if flaw := _flaw(view, message):
                summary = f"The client sends a message with {flaw}"
                yield Breach(get(message, "method"), summary, "a valid message", show(event.data), flaw)
            else:
                yield KEPT


def _flaw(view: ClientView, message: Json) -> str | None:
    if get(message, "jsonrpc") != "2.0":
        return "no JSON-RPC envelope"
    schema, method = view.schema, message.get("method")
    if method is None:
        return _response_flaw(view, message)
    # What comes before the revision is agreed is in the client's own.
    if method == "server/discover" and not view.modern:
        return None
    if not isinstance(method, str) or not schema.has(method, "client"):
        # The caller may ask for what the revision lacks.
        return None if any(call.op == method for call in view.calls) else "a method that is not a client's"
    if json_type(get(message, "id")) not in (
        ("absent",) if is_notification(method) else ("string", "integer")
    ):
        return "a bad id"
    flaws = schema.flaws(schema.params(method), message.get("params", {}))
    return f"bad params at {pointer(flaws[0].path) or '/'}" if flaws else None


def _response_flaw(view: ClientView, message: Json) -> str | None:
    if ("result" in message) == ("error" in message):
        return "not exactly one of result and error"
    if "error" in message:
        types = json_type(get(message, "error", "code")), json_type(get(message, "error", "message"))
        return None if types == ("integer", "string") else "a malformed error"
    asked = (one for call in view.calls for one in call.said if calls.is_request(one))
    request = next((one for one in asked if same(one["id"], get(message, "id"))), None)
    if request is None:
        return "a result that nothing asked for"
    if view.defects or not _is_plainly_asked(request):
        return None
    result = message["result"]
    if flaws := view.schema.flaws(view.schema.result(request["method"]), result):
        return f"a bad result at {pointer(flaws[0].path) or '/'}"
    if request["method"] == "ping" and result.keys() - {"_meta"}:
        return "a result of ping that is not empty"
    files = all(root["uri"].startswith("file://") for root in items(result, "roots"))
    return None if files else "a root that is no file"


def _is_plainly_asked(request: Json) -> bool:
    """A request for a task may be answered with one, which has a shape of its own."""
    return get(request, "params", "task") is ABSENT


@client_rule("client-ids-unique", MUST, REQUESTS, needs="two requests")
def ids_unique(view: ClientView) -> Checks:
    """A client does not reuse a request id in a session, or from 2026-07-28 within one call."""
    for group in [call.heard for call in view.calls] if view.modern else [view.heard]:
        # A probe and the handshake after it may be on different connections.
        ids = [show(m["id"]) for m in group if calls.is_request(m) and m["method"] != "server/discover"]
        renewed = any(get(message, "method") == "initialize" for message in group) and view.joined
        if len(ids) > 1 and not renewed:
            reused = len(set(ids)) < len(ids)
            yield (
                Breach(None, "The client reuses a request id", "new ids", ", ".join(ids)) if reused else KEPT
            )


@client_rule(
    "client-initializes", MUST, "basic/lifecycle#initialization", needs="a handshake", until=V2025_11_25
)
def initializes(view: ClientView) -> Checks:
    """`initialize` comes first, alone, and `notifications/initialized` follows its result."""
    if view.joined or get(view.calls[0].outcome, "event") != "connected" or len(view.calls) < 2:
        return
    methods = [m for one in view.heard if (m := get(one, "method")) not in ("server/discover", "ping")]
    if methods[:1] == ["initialize"] and ("notifications/initialized" in methods or view.trace.ended):
        yield KEPT
    else:
        expected, observed = "initialize, then notifications/initialized", ", ".join(map(str, methods))
        yield Breach("initialize", "The client's handshake is out of order or incomplete", expected, observed)


@client_rule("client-identified", SHOULD, "basic/index#meta", needs="any request", since=V2026_07_28)
def identified(view: ClientView) -> Checks:
    """Each request names the client in its `_meta`."""
    for request in _requests(view):
        if get(meta := get(request, "params", "_meta"), VERSION_KEY) is not ABSENT:
            breach = Breach(
                request["method"], "A request does not name the client", CLIENT_INFO_KEY, show(meta)
            )
            yield KEPT if CLIENT_INFO_KEY in meta else breach


@client_rule(
    "client-sends-no-responses",
    MUST,
    "basic/transports/stdio#sending-messages",
    needs="a request",
    since=V2026_07_28,
)
def sends_no_responses(view: ClientView) -> Checks:
    """A client sends no response, even to a server that wrongly sends a request."""
    if _is_modern(view) and any(calls.is_request(one) for call in view.calls for one in call.said):
        sent = [message for message in view.heard if isinstance(message, dict) and "method" not in message]
        yield Breach(None, "The client sends a response", "none", show(sent[0])) if sent else KEPT


def _cancellations(view: ClientView) -> list[Json]:
    cancels = (one for one in view.heard if get(one, "method") == "notifications/cancelled")
    return [get(one, "params", "requestId") for one in cancels]


@client_rule(
    "client-cancels-on-timeout",
    SHOULD,
    {V2024_11_05: "basic/lifecycle#timeouts", V2026_07_28: "basic/patterns/cancellation#timeouts"},
    needs="a request that times out",
    since=V2025_03_26,
)
def cancels_on_timeout(view: ClientView) -> Checks:
    """A request that times out is cancelled. From 2026-07-28 on HTTP, closing its stream does that."""
    setup = view.trace.setup
    if not setup.client_timeout_ms or view.trace.ended or (view.modern and setup.transport == "http"):
        return
    for call in view.scripted:
        if call.op != calls.CONNECT and call.failed and call.requests and not call.said and not call.cut:
            cancelled = any(same(id, call.requests[0]["id"]) for id in _cancellations(view))
            summary = "A request that timed out is not cancelled"
            yield KEPT if cancelled else Breach(call.method, summary, "notifications/cancelled", "nothing")


@client_rule(
    "client-cancels-only-own",
    MUST,
    "basic/utilities/cancellation#behavior-requirements",
    needs="a cancellation",
)
def cancels_only_own(view: ClientView) -> Checks:
    """A client cancels only requests that it sent, and never `initialize`."""
    own = [request["id"] for request in _requests(view) if request["method"] != "initialize"]
    for id in _cancellations(view):
        breach = Breach("notifications/cancelled", "The client cancels what it may not", show(own), show(id))
        yield KEPT if any(same(id, one) for one in own) else breach


@client_rule(
    "client-cursor-opaque", MUST, "server/utilities/pagination#implementation-guidelines", needs="a cursor"
)
def cursor_opaque(view: ClientView) -> Checks:
    """A cursor goes back exactly as it came. From 2026-07-28 that includes the empty one."""
    for call in (call for call in view.scripted if call.method in LISTS):
        given = [get(call.asked, "params", "cursor")]
        given += [get(call.replies(request), 0, "result", "nextCursor") for request in call.requests]
        for cursor, request in zip(given, call.requests, strict=False):
            if isinstance(cursor, str) and (cursor or view.modern):
                sent = get(request, "params", "cursor")
                breach = Breach(call.method, "A cursor is altered or dropped", show(cursor), show(sent))
                yield KEPT if sent == cursor else breach


@client_rule(
    "client-retry-faithful",
    MUST,
    "basic/patterns/mrtr#client-requirements-basic-workflow",
    needs="an input_required result",
    since=V2026_07_28,
)
def retry_faithful(view: ClientView) -> Checks:
    """A retry carries the inputs that were asked for, and `requestState` exactly as given, or not at all."""
    for call in view.scripted if not view.defects else ():
        for request, retry in pairwise(call.requests):
            asked = get(call.replies(request), 0, "result")
            if get(asked, "resultType") != "input_required":
                continue
            state, echoed = get(asked, "requestState"), get(retry, "params", "requestState")
            inputs = get(retry, "params", "inputResponses")
            if not same(state, echoed):
                yield Breach(call.method, "A retry alters requestState", show(state), show(echoed), "state")
            elif missing := [key for key in asked.get("inputRequests", {}) if get(inputs, key) is ABSENT]:
                yield Breach(call.method, "A retry lacks an input", show(missing), show(inputs), "inputs")
            else:
                yield KEPT
