"""What a client makes of what a server says: it survives, ends each call, and hands on what is lawful."""

from functools import partial

from hypothesis_mcp.case import calls
from hypothesis_mcp.jsontext import ABSENT, Json, get, items, pointer, same
from hypothesis_mcp.spec.methods import METHODS, declares
from hypothesis_mcp.spec.revisions import (
    LEGACY,
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
)
from mcp_skew.model.identity import Verdict
from mcp_skew.model.trace import ClientReported, Message
from mcp_skew.model.variant import Role
from mcp_skew.oracle.client_view import Call, ClientView, is_plain, known_leaves
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, listed, rule, show

client_rule = partial(rule, role="client")

MESSAGES = {V2024_11_05: "basic/messages#requests", V2025_03_26: "basic/index#messages"}
REQUESTS = {V2024_11_05: "basic/messages#requests", V2025_03_26: "basic/index#requests"}
RESPONSES = {V2024_11_05: "basic/messages#responses", V2025_03_26: "basic/index#responses"}

# An SDK acts on these itself, so its caller need not see them.
_CONSUMED = ("resultType", "ttlMs", "cacheScope")
# A client may lack what these ask for, and say so.
_REFUSABLE = {"tools", "toolChoice", "task", "url", "includeContext", "requestedSchema"}


def _circumstances(view: ClientView) -> frozenset[str]:
    """What may have brought a client down: the faults in what it was told, or else the server's own messages."""
    said = (get(message, "method") for call in view.scripted for message in call.said)
    lawful = {method for method in said if isinstance(method, str)}
    return view.defects or frozenset(lawful)


@client_rule("client-survives", Verdict.CRASH, MESSAGES, needs="a call after the case")
def survives(view: ClientView) -> Checks:
    """Whatever a server that is still there has said, the client's calls end and its session stays usable."""
    last, ended = view.calls[-1], view.trace.ended
    # A lost session is over, and one that never opened has nothing to survive.
    if any(call.cut or 404 in call.statuses for call in view.calls) or last.op == calls.CLOSE:
        return
    if ended or (last.asked == calls.BARRIER and last.failed):
        traits = _circumstances(view)
        culprit = (view.scripted or view.calls)[-1]
        observed = (
            show(last.outcome) if not ended else "no reply" if ended.how == "unresponsive" else str(ended)
        )
        summary = f"The client's session is dead or hangs after {listed(traits, 'a lawful reply')}"
        yield Breach(culprit.method, summary, "an outcome, and a next call that works", observed, "", traits)
    else:
        yield KEPT


def _noticed(view: ClientView, summary: str) -> Checks:
    for call in (call for call in view.calls if call.cut and call.requests):
        # An exception that ends the whole program has reached the caller too.
        ended = view.trace.ended
        hangs = call.outcome is ABSENT and ended and ended.how == "unresponsive"
        yield Breach(call.method, summary, "an error", "no reply") if hangs else KEPT


@client_rule(
    "client-notices-exit",
    Verdict.CRASH,
    {V2024_11_05: "basic/lifecycle#shutdown", V2026_07_28: "basic/transports/stdio#unexpected-termination"},
    needs="a server that exits",
    transport="stdio",
)
def notices_exit(view: ClientView) -> Checks:
    """A call ends in an error when the server exits, though no timeout is set."""
    yield from _noticed(view, "A call hangs when the server exits")


@client_rule(
    "client-notices-broken-stream",
    SHOULD,
    {V2024_11_05: "basic/lifecycle#timeouts", V2026_07_28: "basic/patterns/cancellation#timeouts"},
    needs="a dropped connection",
    since=V2025_03_26,
    transport="http",
)
def notices_broken_stream(view: ClientView) -> Checks:
    """A call whose connection is dropped, with no event id to resume from, is retried or ends in an error."""
    yield from _noticed(view, "A call hangs when its connection is dropped")


@client_rule("client-accepts-result", MUST, RESPONSES, needs="a lawful result")
def accepts_result(view: ClientView) -> Checks:
    """A lawful result reaches the caller as a result. Before 2026-07-28 it has no `resultType`."""
    for call in view.scripted:
        if (result := view.lawful_result(call)) is ABSENT or call.outcome is ABSENT:
            continue
        # Where the session died of something else that was said, that is the finding.
        if any("method" in message for message in call.said) or view.trace.setup.client_timeout_ms:
            continue
        summary = f"A lawful result of {call.method} is refused"
        yield (
            Breach(call.method, summary, show(result), show(call.outcome), call.method)
            if call.failed
            else KEPT
        )


@client_rule("client-keeps-data", SHOULD, RESPONSES, needs="a lawful result")
def keeps_data(view: ClientView) -> Checks:
    """Each member of a lawful result that the revision's schema names reaches the caller unchanged."""
    for call in view.scripted:
        result, value = view.lawful_result(call), get(call.outcome, "value")
        if result is ABSENT or value is ABSENT or len(call.replies(call.requests[0])) > 1:
            continue
        shape = view.schema.result(call.method)
        for path in known_leaves(view.schema, shape, result):
            # A client that fetched the next page itself has used the cursor up.
            if not path or path[0] in _CONSUMED or (path == ("nextCursor",) and len(call.requests) > 1):
                continue
            if not same(sent := get(result, *path), got := get(value, *path)):
                place = pointer(tuple("*" if isinstance(key, int) else key for key in path))
                member = next(key for key in reversed(path) if isinstance(key, str))
                summary = f"The caller does not get `{member}` as it was sent"
                yield Breach(call.method, summary, f"{show(sent)} at {place}", show(got), member)
                break
        else:
            yield KEPT


@client_rule("client-matches-replies", MUST, RESPONSES, needs="an error or a stray response")
def matches_replies(view: ClientView) -> Checks:
    """An error response reaches the caller as an error, and on stdio a stray one is not taken."""
    for call in (call for call in view.scripted if call.op != calls.CONNECT and len(call.requests) == 1):
        got = get(call.outcome, "value", "content")
        if calls.is_response(call.reply) and "error" in call.reply:
            wrong = get(call.outcome, "event") == "result"
            summary = "An error response is reported as a result"
            yield Breach(call.method, summary, "an error", show(call.outcome), "error") if wrong else KEPT
        # On HTTP the connection says which request is meant, whatever the id.
        if view.trace.setup.transport == "http":
            continue
        own = [get(one, "result", "content") for one in call.replies(call.requests[0])]
        for stray in (one for one in call.said if calls.is_response(one) and "result" in one):
            if not same(stray["id"], call.requests[0]["id"]) and items(stray, "result", "content"):
                taken = same(got, stray["result"]["content"]) and got not in own
                summary = "A response to another id is taken for the call's own"
                yield Breach(call.method, summary, "its own reply", show(got), "stray") if taken else KEPT


@client_rule(
    "client-delivers-progress", SHOULD, "basic/utilities/progress#progress-flow", needs="a progress callback"
)
def delivers_progress(view: ClientView) -> Checks:
    """Progress that was asked for, and sent before the response, reaches the caller's callback."""
    told = [e.report for e in view.trace.events if isinstance(e, ClientReported)]
    seen = [get(report, "value", "progress") for report in told if get(report, "event") == "progress"]
    for call in view.scripted:
        if view.lawful_result(call) is ABSENT or get(call.outcome, "event") != "result":
            continue
        token = get(call.requests[0], "params", "_meta", "progressToken")
        shape = view.schema.params("notifications/progress")
        for message in call.said[: call.said.index(call.reply)]:
            params = message.get("params")
            if message.get("method") != "notifications/progress" or not same(params["progressToken"], token):
                continue
            if is_plain(view.schema, shape, params):
                lost = not any(same(one, params["progress"]) for one in seen)
                summary = "Progress that came before the response is lost"
                yield Breach(call.method, summary, show(params), "no callback") if lost else KEPT


@client_rule("client-answers-requests", MUST, RESPONSES, needs="a server's request", until=LEGACY[-1])
def answers_requests(view: ClientView) -> Checks:
    """A lawful request gets one response with its id: a result, for ping or a plain use of a declared feature."""
    if view.trace.ended or view.defects or view.calls[-1].failed or not view.joined:
        return
    for request in (one for call in view.scripted for one in call.said if calls.is_request(one)):
        method, params = request["method"], request.get("params", {})
        if not is_plain(view.schema, view.schema.params(method), request) or method not in METHODS:
            continue
        answers = [m for m in view.heard if same(get(m, "id"), request["id"]) and "method" not in m]
        declared = declares(view.joined.capabilities, METHODS[method].capability)
        if len(answers) != 1:
            summary = "A server's request does not get exactly one response"
            yield Breach(method, summary, "one response", show(answers) if answers else "no reply", "count")
        elif "error" in answers[0] and declared and not _REFUSABLE & params.keys():
            yield Breach(method, f"A lawful {method} is refused", "a result", show(answers[0]), method)
        else:
            yield KEPT


@client_rule(
    "client-accepts-batches",
    MUST,
    "basic/index#batching",
    needs="a batch",
    since=V2025_03_26,
    until=V2025_03_26,
)
def accepts_batches(view: ClientView) -> Checks:
    """A response that comes in a batch is taken."""
    for call in (call for call in view.scripted if call.method == "tools/call" and call.requests):
        first = get(call.said, 0, 0)
        if calls.is_response(first) and same(first["id"], call.requests[0]["id"]):
            result, got = first.get("result"), get(call.outcome, "value", "content")
            if view.schema.flaws(view.schema.result(call.method), result) or not result["content"]:
                continue
            summary = "A response in a batch is not taken"
            taken = len(items(got)) == len(result["content"])
            yield KEPT if taken else Breach(call.method, summary, show(result), show(call.outcome))


@client_rule(
    "client-result-type", MUST, "basic/index#resulttype", needs="an unknown resultType", since=V2026_07_28
)
def result_type(view: ClientView) -> Checks:
    """A result whose `resultType` is unknown is not handed on as a result."""
    for call in view.scripted:
        kind = get(call.reply, "result", "resultType")
        if isinstance(kind, str) and kind not in ("complete", "input_required", "task"):
            taken = get(call.outcome, "event") == "result"
            summary = "A result of an unknown type is taken as complete"
            yield Breach(call.method, summary, "an error", show(call.outcome)) if taken else KEPT


@client_rule(
    "client-validates-output",
    SHOULD,
    "server/tools#output-schema",
    needs="an output schema",
    since=V2025_06_18,
)
def validates_output(view: ClientView) -> Checks:
    """Structured content that breaks the listed output schema ends in an error."""
    for call in view.scripted:
        shape, result = view.output_schema(call), get(call.reply, "result")
        content = get(result, "structuredContent")
        if not isinstance(shape, dict) or content is ABSENT or result.get("isError") or view.defects:
            continue
        if _breaks(view, shape, content):
            taken = get(call.outcome, "event") == "result"
            summary = "Structured content that breaks the output schema is handed on"
            yield Breach(call.method, summary, "an error", show(call.outcome)) if taken else KEPT


def _breaks(view: ClientView, shape: Json, content: Json) -> bool:
    if not is_plain(view.schema, {}, {"outputSchema": shape}):
        return False
    return bool(view.schema.flaws(shape, content))


def _opening(view: ClientView) -> tuple[Call, bool] | None:
    """A scripted connect, and whether it sent `initialize`."""
    call = view.calls[0]
    if call.op != calls.CONNECT or not call.requests:
        return None
    return call, any(get(message, "method") == "initialize" for message in call.heard)


@client_rule(
    "client-refuses-version",
    SHOULD,
    "basic/lifecycle#version-negotiation",
    needs="a handshake",
    until=V2025_11_25,
)
def refuses_version(view: ClientView) -> Checks:
    """A client does not go on with a server that answers `initialize` with a version that never existed."""
    if opening := _opening(view):
        version = get(opening[0].reply, "result", "protocolVersion")
        if isinstance(version, str) and version < V2024_11_05:
            went_on = get(opening[0].outcome, "event") == "connected"
            summary = "The client connects on an unknown version"
            yield Breach("initialize", summary, "an error", show(opening[0].outcome)) if went_on else KEPT


_ERAS = "basic/transports/stdio#backward-compatibility"


@client_rule("client-falls-back", MUST, _ERAS, needs="a dual-era client", since=V2026_07_28)
def falls_back(view: ClientView) -> Checks:
    """A dual-era client falls back to `initialize` on any error to its probe but a modern one."""
    if (opening := _opening(view)) and view.profile.legacy:
        call, initialized = opening
        code = get(call.reply, "error", "code")
        bare = call.statuses == [400] and not any(
            isinstance(e, Message) and e.sender is Role.SERVER and e.data for e in call.events
        )
        if bare or (calls.is_response(call.reply) and type(code) is int and not -32099 <= code <= -32020):
            summary = "A dual-era client does not fall back on a legacy server's error"
            yield KEPT if initialized else Breach(call.method, summary, "initialize", show(call.outcome))


@client_rule("client-stays-modern", SHOULD, _ERAS, needs="a version error", since=V2026_07_28)
def stays_modern(view: ClientView) -> Checks:
    """After -32022 that lists only modern versions, a client retries or reports it, and sends no `initialize`."""
    if (opening := _opening(view)) and get(error := get(opening[0].reply, "error"), "code") == -32022:
        supported = items(error, "data", "supported")
        if supported and all(
            isinstance(one, str) and one >= V2026_07_28 and one[0] == "2" for one in supported
        ):
            if not isinstance(get(error, "data", "requested"), str) or view.defects:
                return
            summary = "The client falls back to initialize after a modern version error"
            yield (
                Breach("server/discover", summary, "a retry or an error", "initialize")
                if opening[1]
                else KEPT
            )
