"""A server checks the origin, session, version and mirrored headers of a request."""

import re
from dataclasses import replace

from hypothesis_mcp.case.headers import LAST_EVENT, METHOD, NAME, PARAM, SESSION, VERSION, is_wrapped
from hypothesis_mcp.jsontext import ABSENT
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, rule, show
from mcp_skew.oracle.rules.http_requests import LEGACY_PAGE, MODERN_PAGE, How, HttpExchange, http_exchanges
from mcp_skew.oracle.server_view import ServerView

SESSIONS = LEGACY_PAGE + "session-management"
VERSIONS = LEGACY_PAGE + "protocol-version-header"

_FOREIGN = re.compile(r"https?://[a-z0-9.-]+\.invalid(:[0-9]+)?")
# A server may support a draft, or a revision newer than any that we know.
_PLAUSIBLE_VERSION = re.compile(r"202[4-9]-[0-9]{2}-[0-9]{2}|.*draft.*", re.IGNORECASE)
_VISIBLE = re.compile(r"[!-~]+")


def _refused(http: HttpExchange, what: str, status: int) -> Breach | None:
    """Hold a request to the status that has to refuse it."""
    if http.stream.status == status:
        return KEPT
    outcome = "is accepted" if http.stream.succeeded else f"gets HTTP {http.stream.status}"
    return Breach(http.stream.method, f"{what} {outcome}", f"HTTP {status}", str(http), outcome)


def _is_offered(http: HttpExchange) -> bool:
    """Whether the verb is one that the server takes. If not, it need not look at the headers."""
    return http.stream.verb == "POST" or http.stream.status != 405


@rule(
    "http-origin",
    MUST,
    {V2025_03_26: LEGACY_PAGE + "security-warning", V2026_07_28: MODERN_PAGE + "security--endpoint"},
    since=V2025_03_26,
    needs="a server on this machine, as only there is a foreign origin known to be invalid",
    transport="http",
)
def origin(view: ServerView) -> Checks:
    """A local server refuses a request from a foreign origin: from 2025-11-25, with 403."""
    for http in http_exchanges(view) if view.profile.loopback else ():
        stream = http.stream
        if http.only("Origin") is How.ADDED and _FOREIGN.fullmatch(stream.sent("Origin")[0]):
            # Another verb may be refused for what it is, before anything looks at its origin.
            if stream.succeeded or (view.revision >= V2025_11_25 and stream.verb == "POST"):
                breach = _refused(http, "A request from a foreign origin", 403)
                yield (
                    breach
                    if view.revision >= V2025_11_25
                    else breach and replace(breach, expected="a refusal")
                )
            elif stream.verb == "POST":
                yield KEPT


@rule(
    "http-session-id",
    MUST,
    SESSIONS,
    since=V2025_03_26,
    until=V2025_11_25,
    needs="a server with sessions",
    transport="http",
)
def session_id(view: ServerView) -> Checks:
    """A session id holds only visible ASCII characters."""
    for http in http_exchanges(view):
        id = http.stream.header(SESSION)
        if id and http.stream.method == "initialize" and not http.departures:
            summary = "A session id has characters that are not visible ASCII"
            breach = Breach("initialize", summary, "only 0x21 to 0x7E", show(id))
            yield KEPT if _VISIBLE.fullmatch(id) else breach


@rule(
    "http-session-required",
    SHOULD,
    SESSIONS,
    since=V2025_03_26,
    until=V2025_11_25,
    needs="a server that requires a session id",
    transport="http",
)
def session_required(view: ServerView) -> Checks:
    """A server that refuses a request for having no session id does so with 400."""
    for http in http_exchanges(view):
        if http.only(SESSION) is How.MISSING and http.stream.verb == "POST" and not http.stream.succeeded:
            yield _refused(http, "A request without a session id", 400)


@rule(
    "http-session-gone",
    MUST,
    SESSIONS,
    since=V2025_03_26,
    until=V2025_11_25,
    needs="a server with sessions",
    transport="http",
)
def session_gone(view: ServerView) -> Checks:
    """An ended session gets 404. So does an unknown one, as a restart makes every session unknown."""
    for http in http_exchanges(view):
        stream, how = http.stream, http.only(SESSION)
        if not _is_offered(http) or (stream.verb == "DELETE" and stream.succeeded):
            continue  # Deleting twice may succeed twice.
        if how is How.ENDED or (
            how is How.WRONG
            and stream.status != 403
            and re.fullmatch(r"[0-9a-f-]{32,36}", stream.sent(SESSION)[0])
        ):
            yield _refused(http, "A session that the server does not have", 404)


@rule(
    "http-version-refused",
    MUST,
    VERSIONS,
    since=V2025_06_18,
    until=V2025_11_25,
    needs="a bad version header",
    transport="http",
)
def version_refused(view: ServerView) -> Checks:
    """After the handshake, an invalid or unsupported `MCP-Protocol-Version` gets 400."""
    for http in http_exchanges(view):
        if http.only(VERSION) in (How.WRONG, How.MALFORMED) and http.stream.verb == "POST":
            version = http.stream.sent(VERSION)[0]
            if version not in view.profile.proposed and not _PLAUSIBLE_VERSION.match(version):
                yield _refused(http, "An unsupported version header", 400)


@rule(
    "http-version-assumed",
    SHOULD,
    VERSIONS,
    since=V2025_06_18,
    until=V2025_11_25,
    needs="a server that also speaks 2025-03-26",
    transport="http",
)
def version_assumed(view: ServerView) -> Checks:
    """A request without `MCP-Protocol-Version` is served, under its session's version or as 2025-03-26."""
    for http in http_exchanges(view) if V2025_03_26 in view.profile.by_revision else ():
        if http.only(VERSION) is How.MISSING and http.stream.method == "ping":
            breach = Breach("ping", "A request without a version header is refused", "a result", str(http))
            yield KEPT if http.stream.succeeded else breach


def _family(name: str) -> str | None:
    """The mirrored header that a name in lower case stands for."""
    if name.startswith(PARAM.lower()):
        return f"{PARAM}*"
    return next((known for known in (VERSION, METHOD, NAME) if known.lower() == name), None)


@rule(
    "http-header-mismatch",
    MUST,
    MODERN_PAGE + "server-validation",
    since=V2026_07_28,
    needs="a 2026-07-28 request whose headers do not match its body",
    transport="http",
)
def header_mismatch(view: ServerView) -> Checks:
    """A mirrored header that is missing, malformed or unlike the body gets 400 with error -32020."""
    for http in http_exchanges(view):
        stream, name = http.stream, next(iter(http.departures), "")
        family, how = _family(name), http.only(name)
        if not (family and http.is_request and how in (How.MISSING, How.WRONG, How.MALFORMED)):
            continue
        # A server of both eras may choose between them by this header, and a missing one means 2025-03-26.
        if family == VERSION and view.profile.legacy and how is How.MISSING:
            continue
        # A wrong version is unsupported too, and bad bytes may stop at the HTTP parser.
        codes = [
            -32020,
            *([-32022] if family == VERSION else []),
            *([ABSENT] if how is How.MALFORMED else []),
        ]
        if stream.status == 400 and stream.code in codes:
            yield KEPT
            continue
        if stream.succeeded and stream.code is ABSENT:
            what = f"{'A missing' if how is How.MISSING else 'A mismatched'} {family} header is accepted"
        elif stream.code in codes:
            what = f"A header mismatch gets HTTP {stream.status}"
        else:
            what = f"A bad {family} header is refused without error -32020"
        yield Breach(stream.method, what, "HTTP 400 with error -32020", str(http), what)


@rule(
    "http-header-match",
    MUST,
    MODERN_PAGE + "server-validation",
    since=V2026_07_28,
    needs="a request over HTTP on 2026-07-28",
    transport="http",
)
def header_match(view: ServerView) -> Checks:
    """Headers that match the body pass, in any case of their names, and in Base64 where allowed."""
    for http in http_exchanges(view):
        if http.is_request and http.is_lawful and not http.departures:
            stream = http.stream
            wrapping = any(is_wrapped(value) for _, value in stream.request.headers)
            summary = f"Matching headers{' in Base64' if wrapping else ''} are called a mismatch"
            breach = Breach(
                stream.method, summary, "no error -32020", str(http), "base64" if wrapping else ""
            )
            yield breach if stream.code == -32020 else KEPT


@rule(
    "http-no-legacy",
    SHOULD,
    MODERN_PAGE + "earlier-streamable-http-revisions",
    since=V2026_07_28,
    needs="a server that speaks no revision before 2026-07-28",
    transport="http",
)
def no_legacy(view: ServerView) -> Checks:
    """A server of the modern era alone answers GET and DELETE with 405, and ignores session and event ids."""
    if view.profile.legacy or view.profile.proposed:
        return
    for http in http_exchanges(view):
        stream = http.stream
        if stream.verb in ("GET", "DELETE") and http.is_lawful and not http.departures:
            yield _refused(http, "A GET or DELETE", 405)
        if (id := stream.header(SESSION)) is not None:
            yield Breach(stream.method, "A response has a session id", "none", show(id), "session id")
        for name in (SESSION, LAST_EVENT):
            if http.only(name) is How.ADDED and stream.method == "server/discover":
                breach = Breach(stream.method, f"{name} is not ignored", "a result", str(http), name)
                yield KEPT if stream.succeeded else breach
