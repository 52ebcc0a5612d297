"""A client's side of Streamable HTTP: its headers and its sessions."""

from functools import partial

from hypothesis_mcp.case import calls, headers
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import ABSENT, Json, get, items, walk
from hypothesis_mcp.spec.revisions import VERSION_KEY, B, C, D, E
from mcp_skew.model.trace import Requested
from mcp_skew.oracle.client_view import Visit
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, rule, show

http_rule = partial(rule, role="client", transport="http", since=B)

_SESSION, _VERSION = headers.SESSION.lower(), headers.VERSION.lower()
_SESSIONS = "basic/transports#session-management"
_MODERN = "basic/transports/streamable-http"
_OPENING = ("initialize", "server/discover")


@http_rule(
    "client-accepts-both",
    MUST,
    {B: "basic/transports#sending-messages-to-the-server", E: f"{_MODERN}#sending-messages"},
    needs="a POST",
)
def accepts_both(visit: Visit) -> Checks:
    """Each POST lists both JSON and event streams in `Accept`."""
    for sent, message in visit.posts():
        accept = sent.get("accept", "")
        kinds = {kind.partition(";")[0].strip().lower() for kind in accept.split(",")}
        summary, expected = "A POST does not accept both kinds of reply", f"{headers.JSON}, {headers.SSE}"
        breach = Breach(get(message, "method"), summary, expected, show(accept))
        yield KEPT if {headers.JSON, headers.SSE} <= kinds else breach


@http_rule("client-echoes-session", MUST, _SESSIONS, needs="a session id", until=D)
def echoes_session(visit: Visit) -> Checks:
    """Each POST after `initialize` carries the session id."""
    if not visit.joined or not visit.joined.session or any(call.statuses for call in visit.calls):
        return
    for sent, message in visit.posts():
        session, summary = visit.joined.session, "A POST lacks the session id"
        breach = Breach(get(message, "method"), summary, session, show(sent.get(_SESSION, ABSENT)))
        yield KEPT if sent.get(_SESSION) == session else breach


@http_rule("client-renews-session", MUST, _SESSIONS, needs="a 404", until=D)
def renews_session(visit: Visit) -> Checks:
    """After a 404, a client does not go on with the old session id; if it goes on, it initializes anew."""
    for index, call in enumerate(visit.calls):
        if 404 in call.statuses and visit.joined and visit.joined.session:
            later = [e for one in visit.calls[index + 1 :] for e in one.events if isinstance(e, Requested)]
            stale = any(e.method == "POST" and (_SESSION, visit.joined.session) in e.headers for e in later)
            summary = "The client keeps using a session that the server has ended"
            yield Breach(call.method, summary, "a new initialize", "the old session id") if stale else KEPT


@http_rule("client-deletes-session", SHOULD, _SESSIONS, needs="a session that is closed", until=D)
def deletes_session(visit: Visit) -> Checks:
    """A client that is closed sends DELETE for its session."""
    last = visit.calls[-1]
    if last.op == calls.CLOSE and get(last.outcome, "event") == "closed" and not visit.faults:
        deleted = any(isinstance(event, Requested) and event.method == "DELETE" for event in last.events)
        yield (
            KEPT if deleted else Breach(None, "A closed client leaves its session open", "DELETE", "nothing")
        )


@http_rule(
    "client-version-header",
    MUST,
    {B: "basic/transports#protocol-version-header", E: f"{_MODERN}#protocol-version-header"},
    needs="a POST",
    since=C,
)
def version_header(visit: Visit) -> Checks:
    """Each POST after `initialize` names a protocol version, and from 2026-07-28 the one in its body."""
    for sent, message in visit.posts():
        own = get(message, "params", "_meta", VERSION_KEY)
        if own is ABSENT and (get(message, "method") in _OPENING or not visit.joined):
            continue
        fine = _VERSION in sent if own is ABSENT else sent.get(_VERSION) == own
        summary, got = f"A POST lacks the right {headers.VERSION}", show(sent.get(_VERSION, ABSENT))
        yield KEPT if fine else Breach(get(message, "method"), summary, visit.revision, got)


@http_rule("client-mirrors-headers", MUST, f"{_MODERN}#request-metadata", needs="a request", since=E)
def mirrors_headers(visit: Visit) -> Checks:
    """`Mcp-Method`, `Mcp-Name` and `Mcp-Param-*` match the body, in Base64 where plain text would not do."""
    tools = [tool for call in visit.scripted if (tool := visit.listed(call)) is not ABSENT]
    catalog = Catalog([tool for tool in tools[-1:] if not visit.faults and _may_be_mirrored(tool)])
    for sent, message in visit.posts():
        if not calls.is_request(message) or get(message, "params", "_meta", VERSION_KEY) is ABSENT:
            continue
        for name, value in headers.standard_headers(visit.revision, message, catalog):
            if name.startswith("Mcp-"):
                got, kind = sent.get(name.lower()), headers.PARAM if name.startswith(headers.PARAM) else name
                fine = got is not None and headers.decoded(got) == headers.decoded(value)
                summary = f"{name} does not match the body"
                yield KEPT if fine else Breach(message["method"], summary, value, show(got or ABSENT), kind)


def _may_be_mirrored(tool: Json) -> bool:
    """A client is to drop a tool that marks anything but a string, an integer or a boolean."""
    marked = (part for _, part in walk(get(tool, "inputSchema")) if get(part, "x-mcp-header") is not ABSENT)
    return all(get(part, "type") in ("string", "integer", "boolean") for part in marked)


@http_rule("client-drops-bad-tools", MUST, f"{_MODERN}#schema-extension", needs="a bad x-mcp-header", since=E)
def drops_bad_tools(visit: Visit) -> Checks:
    """A tool whose `x-mcp-header` is no header name is left out of the list that the caller gets."""
    for call in (call for call in visit.scripted if call.op == "tools/list"):
        for tool in items(call.reply, "result", "tools"):
            shape = get(tool, "inputSchema")
            marks = sum(path[-1:] == ("x-mcp-header",) and path[0] == "properties" for path, _ in walk(shape))
            if marks > len(list(headers.mirrored(shape))) and get(call.outcome, "event") == "result":
                names = [get(one, "name") for one in items(call.outcome, "value", "tools")]
                breach = Breach(
                    call.op, "A tool with a bad x-mcp-header is listed", "no such tool", show(names)
                )
                yield breach if get(tool, "name") in names else KEPT
