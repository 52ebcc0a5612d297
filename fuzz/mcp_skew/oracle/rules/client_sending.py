"""What a client itself sends, on any transport."""

from itertools import pairwise

from hypothesis_mcp.case import calls
from hypothesis_mcp.jsontext import ABSENT, Json, get, items, json_type, pointer, same
from hypothesis_mcp.spec.methods import LISTS, is_notification
from hypothesis_mcp.spec.revisions import CLIENT_INFO_KEY, VERSION_KEY, A, B, D, E
from mcp_skew.model.trace import Received
from mcp_skew.oracle.client_view import Visit
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, show
from mcp_skew.oracle.rules.client_receiving import MESSAGES, REQUESTS, client_rule


def _is_modern(visit: Visit) -> bool:
    """Whether the session is, which it is not once the client has fallen back."""
    return visit.modern and not any(get(message, "method") == "initialize" for message in visit.heard)


def _requests(visit: Visit) -> list[Json]:
    return [message for message in visit.heard if calls.is_request(message)]


@client_rule("client-message-valid", MUST, MESSAGES, needs="any message")
def message_valid(visit: Visit) -> Checks:
    """All that a client sends is a message of the negotiated revision that fits its schema; roots are files."""
    if visit.modern != _is_modern(visit):
        return
    for event in (event for event in visit.transcript.events if isinstance(event, Received)):
        batch = isinstance(event.message, list) and event.message and visit.revision == B
        for message in event.message if batch else [event.message]:
            if flaw := _flaw(visit, message):
                summary = f"The client sends a message with {flaw}"
                yield Breach(get(message, "method"), summary, "a valid message", show(event.data), flaw)
            else:
                yield KEPT


def _flaw(visit: Visit, message: Json) -> str | None:
    if get(message, "jsonrpc") != "2.0":
        return "no JSON-RPC envelope"
    schema, method = visit.schema, message.get("method")
    if method is None:
        return _response_flaw(visit, message)
    # What comes before the revision is agreed is in the client's own.
    if method == "server/discover" and not visit.modern:
        return None
    if not isinstance(method, str) or not schema.has(method, "client"):
        # The caller may ask for what the revision lacks.
        return None if any(call.op == method for call in visit.calls) else "a method that is not a client's"
    if json_type(get(message, "id")) not in (
        ("absent",) if is_notification(method) else ("string", "integer")
    ):
        return "a bad id"
    flaws = schema.flaws(schema.params(method), message.get("params", {}))
    return f"bad params at {pointer(flaws[0].path) or '/'}" if flaws else None


def _response_flaw(visit: Visit, message: Json) -> str | None:
    if ("result" in message) == ("error" in message):
        return "not exactly one of result and error"
    if "error" in message:
        types = json_type(get(message, "error", "code")), json_type(get(message, "error", "message"))
        return None if types == ("integer", "string") else "a malformed error"
    asked = (one for call in visit.calls for one in call.said if calls.is_request(one))
    request = next((one for one in asked if same(one["id"], get(message, "id"))), None)
    if request is None:
        return "a result that nothing asked for"
    if visit.faults or not _is_plainly_asked(request):
        return None
    result = message["result"]
    if flaws := visit.schema.flaws(visit.schema.result(request["method"]), result):
        return f"a bad result at {pointer(flaws[0].path) or '/'}"
    if request["method"] == "ping" and result.keys() - {"_meta"}:
        return "a result of ping that is not empty"
    files = all(root["uri"].startswith("file://") for root in items(result, "roots"))
    return None if files else "a root that is no file"


def _is_plainly_asked(request: Json) -> bool:
    """A request for a task may be answered with one, which has a shape of its own."""
    return get(request, "params", "task") is ABSENT


@client_rule("client-ids-unique", MUST, REQUESTS, needs="two requests")
def ids_unique(visit: Visit) -> Checks:
    """A client does not reuse a request id in a session, or from 2026-07-28 within one call."""
    for group in [call.heard for call in visit.calls] if visit.modern else [visit.heard]:
        # A probe and the handshake after it may be on different connections.
        ids = [show(m["id"]) for m in group if calls.is_request(m) and m["method"] != "server/discover"]
        renewed = any(get(message, "method") == "initialize" for message in group) and visit.joined
        if len(ids) > 1 and not renewed:
            reused = len(set(ids)) < len(ids)
            yield (
                Breach(None, "The client reuses a request id", "new ids", ", ".join(ids)) if reused else KEPT
            )


@client_rule("client-initializes", MUST, "basic/lifecycle#initialization", needs="a handshake", until=D)
def initializes(visit: Visit) -> Checks:
    """`initialize` comes first, alone, and `notifications/initialized` follows its result."""
    if visit.joined or get(visit.calls[0].outcome, "event") != "connected" or len(visit.calls) < 2:
        return
    methods = [m for one in visit.heard if (m := get(one, "method")) not in ("server/discover", "ping")]
    if methods[:1] == ["initialize"] and ("notifications/initialized" in methods or visit.transcript.ended):
        yield KEPT
    else:
        expected, observed = "initialize, then notifications/initialized", ", ".join(map(str, methods))
        yield Breach("initialize", "The client's handshake is out of order or incomplete", expected, observed)


@client_rule("client-identified", SHOULD, "basic/index#meta", needs="any request", since=E)
def identified(visit: Visit) -> Checks:
    """Each request names the client in its `_meta`."""
    for request in _requests(visit):
        if get(meta := get(request, "params", "_meta"), VERSION_KEY) is not ABSENT:
            breach = Breach(
                request["method"], "A request does not name the client", CLIENT_INFO_KEY, show(meta)
            )
            yield KEPT if CLIENT_INFO_KEY in meta else breach


@client_rule(
    "client-sends-no-responses", MUST, "basic/transports/stdio#sending-messages", needs="a request", since=E
)
def sends_no_responses(visit: Visit) -> Checks:
    """A client sends no response, even to a server that wrongly sends a request."""
    if _is_modern(visit) and any(calls.is_request(one) for call in visit.calls for one in call.said):
        sent = [message for message in visit.heard if isinstance(message, dict) and "method" not in message]
        yield Breach(None, "The client sends a response", "none", show(sent[0])) if sent else KEPT


def _cancellations(visit: Visit) -> list[Json]:
    cancels = (one for one in visit.heard if get(one, "method") == "notifications/cancelled")
    return [get(one, "params", "requestId") for one in cancels]


@client_rule(
    "client-cancels-on-timeout",
    SHOULD,
    {A: "basic/lifecycle#timeouts", E: "basic/patterns/cancellation#timeouts"},
    needs="a request that times out",
    since=B,
)
def cancels_on_timeout(visit: Visit) -> Checks:
    """A request that times out is cancelled. From 2026-07-28 on HTTP, closing its stream does that."""
    case = visit.transcript.case
    if not calls.timeout_of(case) or visit.transcript.ended or (visit.modern and case.transport == "http"):
        return
    for call in visit.scripted:
        if call.op != calls.CONNECT and call.failed and call.requests and not call.said and not call.cut:
            cancelled = any(same(id, call.requests[0]["id"]) for id in _cancellations(visit))
            summary = "A request that timed out is not cancelled"
            yield KEPT if cancelled else Breach(call.method, summary, "notifications/cancelled", "nothing")


@client_rule(
    "client-cancels-only-own",
    MUST,
    "basic/utilities/cancellation#behavior-requirements",
    needs="a cancellation",
)
def cancels_only_own(visit: Visit) -> Checks:
    """A client cancels only requests that it sent, and never `initialize`."""
    own = [request["id"] for request in _requests(visit) if request["method"] != "initialize"]
    for id in _cancellations(visit):
        breach = Breach("notifications/cancelled", "The client cancels what it may not", show(own), show(id))
        yield KEPT if any(same(id, one) for one in own) else breach


@client_rule(
    "client-cursor-opaque", MUST, "server/utilities/pagination#implementation-guidelines", needs="a cursor"
)
def cursor_opaque(visit: Visit) -> Checks:
    """A cursor goes back exactly as it came. From 2026-07-28 that includes the empty one."""
    for call in (call for call in visit.scripted if call.method in LISTS):
        given = [get(call.asked, "params", "cursor")]
        given += [get(call.replies(request), 0, "result", "nextCursor") for request in call.requests]
        for cursor, request in zip(given, call.requests, strict=False):
            if isinstance(cursor, str) and (cursor or visit.modern):
                sent = get(request, "params", "cursor")
                breach = Breach(call.method, "A cursor is altered or dropped", show(cursor), show(sent))
                yield KEPT if sent == cursor else breach


@client_rule(
    "client-retry-faithful",
    MUST,
    "basic/patterns/mrtr#client-requirements-basic-workflow",
    needs="an input_required result",
    since=E,
)
def retry_faithful(visit: Visit) -> Checks:
    """A retry carries the inputs that were asked for, and `requestState` exactly as given, or not at all."""
    for call in visit.scripted if not visit.faults else ():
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
