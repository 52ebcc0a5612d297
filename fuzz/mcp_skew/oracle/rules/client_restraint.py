"""What a client may not do of its own accord: with versions, capabilities, URLs, headers and listens."""

from hypothesis_mcp.case import calls, headers
from hypothesis_mcp.jsontext import ABSENT, get, same
from hypothesis_mcp.spec.methods import METHODS, declares
from hypothesis_mcp.spec.revisions import (
    LEGACY,
    REVISIONS,
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
)
from mcp_skew.model.identity import Verdict
from mcp_skew.model.trace import SchemaFetched
from mcp_skew.oracle.client_view import ClientView
from mcp_skew.oracle.header_marks import is_unsafe
from mcp_skew.oracle.registry import PASS, Breach, Checks, Former, Skipped, about, show
from mcp_skew.oracle.rules.clauses import LIFECYCLE, META, MODERN, since
from mcp_skew.oracle.rules.client_common import STAYED_OPEN, http_rule
from mcp_skew.oracle.rules.common import VALID_SCRIPT, client_rule
from mcp_skew.oracle.rules.negotiation import PRE_RELEASE
from mcp_skew.oracle.strengths import MUST, SHOULD
from mcp_skew.oracle.syntax import TRACE_CONTEXT
from mcp_skew.oracle.traits import Topic

_COMPLETE = "notifications/elicitation/complete"
_ROOTS_CHANGED = "notifications/roots/list_changed"


@client_rule(
    "client-initialize-alone", MUST, LIFECYCLE + "initialization", [V2025_03_26], needs="a handshake"
)
@about(calls.CONNECT)
def initialize_alone(view: ClientView) -> Checks:
    """`initialize` is not sent in a batch."""
    for message in view.sent:
        if get(message, "method") == "initialize":
            yield PASS
        elif isinstance(message, list) and any(get(one, "method") == "initialize" for one in message):
            yield Breach(
                "initialize", "The client sends initialize in a batch", "a lone request", show(message)
            )


@client_rule("client-asks-own-version", MUST, LIFECYCLE + "version-negotiation", LEGACY, needs="a handshake")
@about(calls.CONNECT, requires=(VALID_SCRIPT,))
def asks_own_version(view: ClientView) -> Checks:
    """A client asks for a version that exists, and goes on with a plain server that agrees to it."""
    for call in (call for call in view.calls[:1] if call.op == calls.CONNECT and call.requests):
        if not isinstance(asked := get(call.requests, 0, "params", "protocolVersion"), str):
            continue
        is_agreed = get(call.reply, "result") == calls.plain_result("initialize", asked)
        is_calm = not (
            call.circumstances or call.hung_up or view.options or view.trace.setup.client_timeout_ms
        )
        # A later date may be a revision that this release of the harness has not heard of.
        if asked not in (*REVISIONS, PRE_RELEASE) and not REVISIONS[-1] < asked < "3":
            summary = "The client asks for a version that does not exist"
            yield Breach("initialize", summary, "a version that it speaks", show(asked), "unknown")
        elif is_agreed and is_calm and call.ended_in("error"):
            summary = "The client refuses the version that it asked for"
            yield Breach("initialize", summary, "a connection", show(call.outcome), "refused")
        else:
            yield PASS


def _feature(method: object, revision: str) -> str | None:
    return METHODS[method].gate(revision) if isinstance(method, str) and method in METHODS else None


@client_rule(
    "client-within-negotiated",
    {V2024_11_05: SHOULD, V2025_06_18: MUST},
    LIFECYCLE + "operation",
    LEGACY,
    needs="a server that lacks a capability",
)
@about(calls.CONNECT, requires=(VALID_SCRIPT,))
def within_negotiated(view: ClientView) -> Checks:
    """A client uses no feature that the server has not declared, unless its caller has used that feature."""
    if not isinstance(view.offered, dict) or view.offered == calls.offered_by_default(view.revision):
        return
    chosen = {str(_feature(call.op, view.revision)).partition(".")[0] for call in view.calls}
    for request in view.requests:
        if declares(view.offered, feature := _feature(request["method"], view.revision)):
            yield PASS
        elif str(feature).partition(".")[0] in chosen:
            yield Skipped("the caller chose to use the feature")
        else:
            summary = "The client uses a feature that the server has not declared"
            yield Breach(request["method"], summary, f"no request for {feature}", show(request))


@client_rule(
    "client-announces-roots", MUST, "client/roots#root-list-changes", LEGACY, needs="a change of roots"
)
@about(_ROOTS_CHANGED, requires=(STAYED_OPEN,))
def announces_roots(view: ClientView) -> Checks:
    """A client that declares `roots.listChanged` tells the server when its caller says that the roots have changed."""
    changes = [call for call in view.scripted if call.op == _ROOTS_CHANGED and call.ended_in("result")]
    if changes and declares(view.declared, "roots.listChanged"):
        formerly = (Former("client-sends-arguments", Verdict.WARNING, _ROOTS_CHANGED),)
        summary = "A change of roots is not announced"
        breach = Breach(_ROOTS_CHANGED, summary, _ROOTS_CHANGED, "nothing", formerly=formerly)
        yield PASS if any(get(one, "method") == _ROOTS_CHANGED for one in view.sent) else breach


@client_rule("client-trace-context-valid", MUST, META, MODERN, needs="a request with a trace context")
def trace_context_valid(view: ClientView) -> Checks:
    """`traceparent`, `tracestate` and `baggage` in a client's `_meta` have their W3C formats."""
    for message in (one for one in view.sent if isinstance(get(one, "params", "_meta"), dict)):
        for key in TRACE_CONTEXT.keys() & (meta := message["params"]["_meta"]).keys():
            if isinstance(value := meta[key], str) and TRACE_CONTEXT[key].fullmatch(value):
                yield PASS
            elif any(same(get(call.asked, "params", "_meta", key), value) for call in view.calls):
                yield Skipped("the caller gave the value")
            else:
                summary = f"The {key} in a _meta is malformed"
                yield Breach(get(message, "method"), summary, "the W3C format", show(value), key)


@client_rule(
    "client-ignores-unknown-completion",
    MUST,
    "client/elicitation#completion-notifications-for-url-mode-elicitation",
    [V2025_11_25],
    needs="a notice of completion",
)
@about(_COMPLETE, requires=(VALID_SCRIPT, STAYED_OPEN))
def ignores_unknown_completion(view: ClientView) -> Checks:
    """Word that an elicitation of which the client never heard is complete makes it neither retry nor fail a call."""
    heard = [one for call in view.calls for one in call.received]
    others = show([one for one in heard if get(one, "method") != _COMPLETE])
    for call in (call for call in view.scripted if call.op == "tools/call" and call.requests):
        ids = [
            get(one, "params", "elicitationId") for one in call.received if get(one, "method") == _COMPLETE
        ]
        if (
            not ids
            or len(call.received) > len(ids) + len(call.requests)
            or call.circumstances
            or call.timeout_ms
        ):
            continue
        if any(show(id) in others for id in ids) or others.endswith("bytes)"):
            yield Skipped("the client may know of the elicitation")
        elif len(call.requests) > 1:
            summary = "The client retries a call when an unknown elicitation completes"
            yield Breach(_COMPLETE, summary, "one request", show(call.requests[1]), "retries")
        elif call.ended_in("error") and get(call.reply, "result") == calls.plain_result(
            call.op, view.revision
        ):
            summary = "A call fails when an unknown elicitation completes"
            yield Breach(_COMPLETE, summary, "a result", show(call.outcome), "fails")
        else:
            yield PASS


@http_rule(
    "client-fetches-no-url",
    MUST,
    "client/elicitation#safe-url-handling",
    since(V2025_11_25),
    needs="an elicitation by URL",
)
@about(Topic.SERVER_REQUEST, Topic.INPUT_REQUIRED)
def fetches_no_url(view: ClientView) -> Checks:
    """A client does not fetch the URL of an elicitation. The reference client's user never opens one."""
    asked = (get(one, "value", "params", "url") for one in view.reports("asked"))
    is_in_a_schema = any(calls.REF_PATH in str(get(call.reply, "result", "tools")) for call in view.calls)
    if any(str(url).endswith(calls.REF_PATH) for url in asked) and not is_in_a_schema:
        has_fetched = any(isinstance(event, SchemaFetched) for event in view.trace.events)
        summary = "The client fetches the URL of an elicitation"
        yield Breach("elicitation/create", summary, "no request", "a request") if has_fetched else PASS


@http_rule(
    "client-header-integers-safe", MUST, "server/tools#x-mcp-header", MODERN, needs="a mirrored integer"
)
@about("tools/list", requires=(VALID_SCRIPT,))
def header_integers_safe(view: ClientView) -> Checks:
    """No integer beyond 2^53 - 1 is mirrored in a header. A client may refuse the call, or leave the header out."""
    for call in (call for call in view.scripted if call.op == "tools/call"):
        for name, path in headers.mirrored(get(view.listed(call), "inputSchema")):
            if type(value := get(call.asked, "params", "arguments", *path)) is int:
                sent = [
                    text for post in call.http("POST") for key, text in post.headers if key == name.lower()
                ]
                summary = "The client mirrors an integer beyond 2^53 - 1 in a header"
                is_wrong = is_unsafe(value) and sent
                yield Breach(call.op, summary, "no such header", f"{name}: {sent[0]}") if is_wrong else PASS


@client_rule(
    "client-listens-again",
    MUST,
    "basic/patterns/subscriptions#graceful-closure",
    MODERN,
    needs="a server that exits during a listen",
    transport="stdio",
)
@about(Topic.HUNG_UP)
def listens_again(view: ClientView) -> Checks:
    """A client that reconnects to a server opens each listen again, or tells its caller that the listen ended."""
    for at, listen in enumerate(view.calls):
        if listen.op != calls.LISTEN or not (listen.dropped and listen.requests):
            continue
        later = view.calls[at + 1 :]
        served = [call for call in later if call.requests and call.ended_in("result") and not call.dropped]
        resent = [
            one for call in (listen, *later) for one in call.sent if get(one, "method") == calls.LISTEN
        ][1:]
        if listen.outcome is not ABSENT or resent:
            yield PASS
        elif served:
            summary = "The client reconnects, and keeps a listen that the new server never got"
            yield Breach(calls.LISTEN, summary, "the listen again, or an end to it", "nothing")
