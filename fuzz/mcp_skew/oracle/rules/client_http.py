"""A client's side of Streamable HTTP: its headers and its sessions."""

from functools import partial

from hypothesis_mcp.case import calls, headers
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import ABSENT, Json, get, items, walk
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28, VERSION_KEY
from mcp_skew.model.trace import HttpRequest
from mcp_skew.oracle.client_view import ClientView
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, rule, show

http_rule = partial(rule, role="client", transport="http", since=V2025_03_26)

_SESSION, _VERSION = headers.SESSION.lower(), headers.VERSION.lower()
_SESSIONS = "basic/transports#session-management"
_MODERN = "basic/transports/streamable-http"
_OPENING = ("initialize", "server/discover")


@http_rule(
    "client-accepts-both",
    MUST,
    {
        V2025_03_26: "basic/transports#sending-messages-to-the-server",
        V2026_07_28: f"{_MODERN}#sending-messages",
    },
    needs="a POST",
)
def accepts_both(view: ClientView) -> Checks:
    """Each POST lists both JSON and event streams in `Accept`."""
    for sent, message in view.posts():
        accept = sent.get("accept", "")
        kinds = {kind.partition(";")[0].strip().lower() for kind in accept.split(",")}
        summary, expected = "A POST does not accept both kinds of reply", f"{headers.JSON}, {headers.SSE}"
        breach = Breach(get(message, "method"), summary, expected, show(accept))
        yield KEPT if {headers.JSON, headers.SSE} <= kinds else breach


@http_rule("client-echoes-session", MUST, _SESSIONS, needs="a session id", until=V2025_11_25)
def echoes_session(view: ClientView) -> Checks:
    """Each POST after `initialize` carries the session id."""
    if not view.joined or not view.joined.session or any(call.statuses for call in view.calls):
        return
    for sent, message in view.posts():
        session, summary = view.joined.session, "A POST lacks the session id"
        breach = Breach(get(message, "method"), summary, session, show(sent.get(_SESSION, ABSENT)))
        yield KEPT if sent.get(_SESSION) == session else breach


@http_rule("client-renews-session", MUST, _SESSIONS, needs="a 404", until=V2025_11_25)
def renews_session(view: ClientView) -> Checks:
    """After a 404, a client does not go on with the old session id; if it goes on, it initializes anew."""
    for index, call in enumerate(view.calls):
        if 404 in call.statuses and view.joined and view.joined.session:
            later = [e for one in view.calls[index + 1 :] for e in one.events if isinstance(e, HttpRequest)]
            stale = any(e.method == "POST" and (_SESSION, view.joined.session) in e.headers for e in later)
            summary = "The client keeps using a session that the server has ended"
            yield Breach(call.method, summary, "a new initialize", "the old session id") if stale else KEPT


@http_rule("client-deletes-session", SHOULD, _SESSIONS, needs="a session that is closed", until=V2025_11_25)
def deletes_session(view: ClientView) -> Checks:
    """A client that is closed sends DELETE for its session."""
    last = view.calls[-1]
    if last.op == calls.CLOSE and get(last.outcome, "event") == "closed" and not view.defects:
        deleted = any(isinstance(event, HttpRequest) and event.method == "DELETE" for event in last.events)
        yield (
            KEPT if deleted else Breach(None, "A closed client leaves its session open", "DELETE", "nothing")
        )


@http_rule(
    "client-version-header",
    MUST,
    {
        V2025_03_26: "basic/transports#protocol-version-header",
        V2026_07_28: f"{_MODERN}#protocol-version-header",
    },
    needs="a POST",
    since=V2025_06_18,
)
def version_header(view: ClientView) -> Checks:
    """Each POST after `initialize` names a protocol version, and from 2026-07-28 the one in its body."""
    for sent, message in view.posts():
        own = get(message, "params", "_meta", VERSION_KEY)
        if own is ABSENT and (get(message, "method") in _OPENING or not view.joined):
            continue
        fine = _VERSION in sent if own is ABSENT else sent.get(_VERSION) == own
        summary, got = f"A POST lacks the right {headers.VERSION}", show(sent.get(_VERSION, ABSENT))
        yield KEPT if fine else Breach(get(message, "method"), summary, view.revision, got)


@http_rule(
    "client-mirrors-headers", MUST, f"{_MODERN}#request-metadata", needs="a request", since=V2026_07_28
)
def mirrors_headers(view: ClientView) -> Checks:
    """`Mcp-Method`, `Mcp-Name` and `Mcp-Param-*` match the body, in Base64 where plain text would not do."""
    tools = [tool for call in view.scripted if (tool := view.listed(call)) is not ABSENT]
    catalog = Catalog([tool for tool in tools[-1:] if not view.defects and _may_be_mirrored(tool)])
    for sent, message in view.posts():
        if not calls.is_request(message) or get(message, "params", "_meta", VERSION_KEY) is ABSENT:
            continue
        for name, value in headers.standard_headers(view.revision, message, catalog):
            if name.startswith("Mcp-"):
                got, kind = sent.get(name.lower()), headers.PARAM if name.startswith(headers.PARAM) else name
                fine = got is not None and headers.decoded(got) == headers.decoded(value)
                summary = f"{name} does not match the body"
                yield KEPT if fine else Breach(message["method"], summary, value, show(got or ABSENT), kind)


def _may_be_mirrored(tool: Json) -> bool:
    """A client is to drop a tool that marks anything but a string, an integer or a boolean."""
    marked = (part for _, part in walk(get(tool, "inputSchema")) if get(part, "x-mcp-header") is not ABSENT)
    return all(get(part, "type") in ("string", "integer", "boolean") for part in marked)


@http_rule(
    "client-drops-bad-tools",
    MUST,
    f"{_MODERN}#schema-extension",
    needs="a bad x-mcp-header",
    since=V2026_07_28,
)
def drops_bad_tools(view: ClientView) -> Checks:
    """A tool whose `x-mcp-header` is no header name is left out of the list that the caller gets."""
    for call in (call for call in view.scripted if call.op == "tools/list"):
        for tool in items(call.reply, "result", "tools"):
            shape = get(tool, "inputSchema")
            marks = sum(path[-1:] == ("x-mcp-header",) and path[0] == "properties" for path, _ in walk(shape))
            if marks > len(list(headers.mirrored(shape))) and get(call.outcome, "event") == "result":
                names = [get(one, "name") for one in items(call.outcome, "value", "tools")]
                breach = Breach(
                    call.op, "A tool with a bad x-mcp-header is listed", "no such tool", show(names)
                )
                yield breach if get(tool, "name") in names else KEPT
