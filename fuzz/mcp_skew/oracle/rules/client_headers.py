"""The headers and session ids that a client sends on Streamable HTTP."""

from itertools import islice

from hypothesis_mcp.case import calls, headers
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import ABSENT, Json, get, items
from hypothesis_mcp.spec.revisions import LEGACY, V2025_06_18, VERSION_KEY
from hypothesis_mcp.spec.tasks_extension import TASK_METHODS
from mcp_skew.model.trace import HttpResponse
from mcp_skew.oracle.client_view import ClientView
from mcp_skew.oracle.header_marks import PRIMITIVE, is_unsafe, mark_flaws, marked
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules import clauses
from mcp_skew.oracle.rules.clauses import HTTP, MODERN, since
from mcp_skew.oracle.rules.client_common import TOOL_NOT_KNOWN, http_rule, media_types
from mcp_skew.oracle.rules.common import VALID_SCRIPT
from mcp_skew.oracle.strengths import MUST, SHOULD

_SESSION, _VERSION = headers.SESSION.lower(), headers.VERSION.lower()


@http_rule("client-accepts-both", MUST, clauses.SENDING, needs="a POST")
def accepts_both(view: ClientView) -> Checks:
    """Each POST lists both JSON and event streams in `Accept`."""
    for sent, message in view.posts:
        accept = sent.get("accept", "")
        yield PASS
        if not {headers.JSON, headers.SSE} <= media_types(accept):
            summary = "A POST does not accept both JSON and event streams"
            yield Breach(get(message, "method"), summary, f"{headers.JSON}, {headers.SSE}", show(accept))


@http_rule("client-accepts-stream", MUST, clauses.LISTENING, LEGACY, needs="a GET")
def accepts_stream(view: ClientView) -> Checks:
    """Each GET lists event streams in `Accept`."""
    for accept in (one.headers.get("accept", "") for one in view.http_requests if one.verb == "GET"):
        breach = Breach(None, "A GET does not accept event streams", headers.SSE, show(accept))
        yield PASS if headers.SSE in media_types(accept) else breach


@http_rule("client-echoes-session", MUST, clauses.SESSIONS, LEGACY, needs="a session id")
def echoes_session(view: ClientView) -> Checks:
    """Each HTTP request after `initialize` carries the session id that its response gave."""
    if not any(one.session for one in view.http_requests):
        return
    if any(call.http_errors for call in view.calls if not call.ended_in("connected")):
        yield Skipped("an HTTP error may have ended the session")
        return
    responses = (one for one in view.trace.events if isinstance(one, HttpResponse))
    stray = {value for one in responses for name, value in one.headers if name == _SESSION}
    for verb, sent, message, _, session in view.http_requests:
        if not session:
            continue
        got, summary = sent.get(_SESSION, ABSENT), f"A {verb} lacks the session id"
        if got == session:
            yield PASS
        elif got in stray:
            summary = "The client takes its session id from a response to another request than initialize"
            yield Breach(None, summary, session, show(got), "another response's")
        else:
            yield Breach(get(message, "method"), summary, session, show(got), _key(verb))


def _key(verb: str) -> str:
    """Clients build each kind of request in a different place. The key of a POST is frozen."""
    return "" if verb == "POST" else verb


@http_rule("client-renews-session", MUST, clauses.SESSIONS, LEGACY, needs="a 404")
def renews_session(view: ClientView) -> Checks:
    """After a 404, a client does not go on with the old session id; if it goes on, it initializes anew."""
    for index, call in enumerate(view.calls):
        if 404 in call.http_errors and view.joined and view.joined.session:
            later = (post for one in view.calls[index + 1 :] for post in one.http("POST"))
            stale = any((_SESSION, view.joined.session) in post.headers for post in later)
            summary = "The client keeps using a session that the server has ended"
            yield Breach(call.method, summary, "a new initialize", "the old session id") if stale else PASS


@http_rule("client-deletes-session", SHOULD, clauses.SESSIONS, LEGACY, needs="a session that is closed")
@about(calls.CLOSE, requires=(VALID_SCRIPT,))
def deletes_session(view: ClientView) -> Checks:
    """A client that is closed sends DELETE for its session."""
    has_session = (view.joined and view.joined.session) or any(one.session for one in view.http_requests)
    if (last := view.calls[-1]).op == calls.CLOSE and last.ended_in("closed") and has_session:
        summary = "A closed client leaves its session open"
        # A client may have given its session up before it was closed.
        has_deleted = any(call.http("DELETE") for call in view.calls)
        yield PASS if has_deleted else Breach(None, summary, "DELETE", "nothing")


@http_rule("client-version-header", MUST, clauses.VERSIONS, since(V2025_06_18), needs="a POST")
def version_header(view: ClientView) -> Checks:
    """Each HTTP request after `initialize` names a protocol version, and from 2026-07-28 the one in its body."""
    for verb, sent, message, after_handshake, _ in view.http_requests:
        method, own = get(message, "method"), get(message, "params", "_meta", VERSION_KEY)
        if own is ABSENT and (method in ("initialize", "server/discover") or not after_handshake):
            continue
        got, summary = sent.get(_VERSION, ABSENT), f"A {verb} lacks the right {headers.VERSION}"
        right = got is not ABSENT and own in (ABSENT, got)
        yield PASS if right else Breach(method, summary, view.revision, show(got), _key(verb))


@http_rule("client-version-negotiated", SHOULD, clauses.VERSIONS, since(V2025_06_18, LEGACY), needs="a POST")
def version_negotiated(view: ClientView) -> Checks:
    """The version that a client names after `initialize` is the one that was negotiated."""
    for _, sent, message, after_handshake, _ in view.http_requests:
        if after_handshake and _VERSION in sent and get(message, "method") != "initialize":
            summary = f"{headers.VERSION} is not the negotiated version"
            breach = Breach(get(message, "method"), summary, view.revision, show(sent[_VERSION]))
            yield PASS if sent[_VERSION] == view.revision else breach


@http_rule("client-mirrors-headers", MUST, HTTP + "request-metadata", MODERN, needs="a request")
def mirrors_headers(view: ClientView) -> Checks:
    """`Mcp-Method`, `Mcp-Name` and `Mcp-Param-*` match the body, in Base64 where plain text would not do.

    An argument that is null or absent has no header.
    """
    for sent, message in view.posts:
        if not calls.is_request(message) or get(message, "params", "_meta", VERSION_KEY) is ABSENT:
            continue
        tools, is_known = _tool_behind(view, message)
        if not is_known:
            yield TOOL_NOT_KNOWN
        catalog = Catalog(tools if is_known else [])
        wanted = headers.standard_headers(view.revision, message, catalog)
        if message["method"] in TASK_METHODS:
            wanted = [pair for pair in wanted if pair[0] != headers.NAME]  # The extension has its own rule.
        mirrored = {name for name in sent if name.startswith(headers.PARAM.lower())}
        values = _marked_values(message, catalog)
        # The specification does not say what becomes of an object or an array in a marked argument.
        odd = [name for name, value in values if isinstance(value, dict | list)]
        if catalog.tools and (extra := mirrored - {name.lower() for name in (*dict(wanted), *odd)}):
            summary = "An argument that is null or absent has a header"
            yield Breach(message["method"], summary, "no header", show(min(extra)), "no value")
        for name, value in wanted:
            if name.startswith("Mcp-"):
                got, key = sent.get(name.lower()), headers.PARAM if name.startswith(headers.PARAM) else name
                right = got is not None and headers.decoded(got) == headers.decoded(value)
                summary = f"{name} does not match the body"
                if any(own == name and is_unsafe(one) for own, one in values):
                    yield Skipped("no header may carry so large an integer")
                else:
                    yield (
                        PASS if right else Breach(message["method"], summary, value, show(got or ABSENT), key)
                    )


def _tool_behind(view: ClientView, request: Json) -> tuple[list[Json], bool]:
    """The listed tool whose marks a request has to mirror, if there is one, and whether the client must know it."""
    call = next((one for one in view.scripted if one.op == "tools/call" and request in one.requests), None)
    if call is None or (tool := view.listed(call)) is ABSENT or view.defects or not _may_be_mirrored(tool):
        return [], True
    # A retry may go by a list that the client has read in the meantime.
    is_relisted = call.tool_pages and request != call.requests[0]
    return [tool], not (is_relisted or view.may_not_know_tool(call))


def _marked_values(call: Json, catalog: Catalog) -> list[tuple[str, Json]]:
    """Each header that the tool asks for, with the argument that it mirrors."""
    marks = (mark for tool in catalog.tools for mark in headers.mirrored(get(tool, "inputSchema")))
    return [(name, get(call, "params", "arguments", *path)) for name, path in marks]


@http_rule("client-relists-tools", SHOULD, HTTP + "client-behavior", MODERN, needs="a header mismatch")
@about("tools/call")
def relists_tools(view: ClientView) -> Checks:
    """After -32020 to a call of a tool, a client lists the tools again and retries."""
    for call in view.scripted if "api" not in view.options else ():
        if (
            call.op == "tools/call"
            and calls.is_response(call.reply)
            and get(call.reply, "error", "code") == -32020
            and call.outcome is not ABSENT
        ):
            methods = [get(one, "method") for one in call.sent]
            summary = "A call whose headers were refused is not retried with a fresh list of tools"
            relisted = [tool for one in call.received for tool in items(one, "result", "tools")]
            if "tools/list" in methods and len(call.requests) > 1:
                yield PASS
            elif call.has_unreadable_body:
                yield Skipped("the error came in a body that a client need not read")
            elif relisted and not any(list(marked(get(tool, "inputSchema"))) for tool in relisted):
                yield Skipped("the fresh list asks for no header, so a retry would be the same request")
            else:
                yield Breach(call.op, summary, "tools/list, then tools/call", show(methods))


def _may_be_mirrored(tool: Json) -> bool:
    """False if a client has to drop the tool, or may."""
    schema = get(tool, "inputSchema")
    return not list(mark_flaws(schema)) and all(get(one, "type") in PRIMITIVE for one in marked(schema))


@http_rule("client-drops-bad-tools", MUST, HTTP + "schema-extension", MODERN, needs="a bad x-mcp-header")
@about("tools/list")
def drops_bad_tools(view: ClientView) -> Checks:
    """A tool is left out of the caller's list if an `x-mcp-header` is malformed, misplaced, repeated or on a number."""
    for call in (call for call in view.scripted if call.op == "tools/list" and call.ended_in("result")):
        names = [get(one, "name") for one in items(call.outcome, "value", "tools")]
        tools = items(call.reply, "result", "tools")
        # Of two tools with one name, the sound one may be the one that was kept.
        sound = [get(one, "name") for one in tools if not list(mark_flaws(get(one, "inputSchema")))]
        for tool in tools:
            name = get(tool, "name")
            for flaw in islice(mark_flaws(get(tool, "inputSchema")), 1):
                is_kept = names.count(name) > sound.count(name)
                summary = f"The client lists a tool with an x-mcp-header {flaw.label}"
                yield Breach(call.op, summary, "no tool", show(names), flaw) if is_kept else PASS
