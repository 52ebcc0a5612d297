"""A server checks the origin, session, version and mirrored headers of a request."""

import re

from hypothesis_mcp.case.headers import LAST_EVENT, METHOD, NAME, PARAM, SESSION, VERSION, is_wrapped
from hypothesis_mcp.jsontext import ABSENT, get, walk
from hypothesis_mcp.spec.revisions import LEGACY, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28
from mcp_skew.model.identity import Token, Verdict
from mcp_skew.oracle.http_exchange import HeaderDefect, HttpExchange, is_foreign_origin
from mcp_skew.oracle.registry import PASS, Breach, Checks, Former, Skipped, about, show
from mcp_skew.oracle.rules.clauses import HTTP, MODERN, OLD_HTTP, SESSIONS, VERSIONS, since
from mcp_skew.oracle.rules.common import LOCAL, REACHED_SERVER, has_right_headers, http_rule
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_VIOLATION, IMPLIED_WARNING, MUST, SHOULD
from mcp_skew.oracle.traits import InputDefect, Topic

_ORIGINS = {V2025_03_26: OLD_HTTP + "security-warning", V2026_07_28: HTTP + "security--endpoint"}
_VALIDATION = HTTP + "server-validation"
_EARLIER = HTTP + "earlier-streamable-http-revisions"
_VERSIONED = since(V2025_06_18, LEGACY)

# A server may support a draft, or a revision newer than any that we know.
_PLAUSIBLE_VERSION = re.compile(r"202[4-9]-[0-9]{2}-[0-9]{2}|.*draft.*", re.IGNORECASE)
_UUID = re.compile(r"[0-9a-f-]{32,36}")
_BAD_VALUE = (HeaderDefect.WRONG, HeaderDefect.MALFORMED)
# Release 0.1.0 reported a false mismatch on these as the wrong code for the defect.
_AS_WRONG_CODE = {
    InputDefect.UNKNOWN_PROMPT: Former("prompt-error-code", Verdict.WARNING, "-32020"),
    InputDefect.MISSING_ARGUMENT: Former("prompt-error-code", Verdict.WARNING, "-32020"),
    InputDefect.UNKNOWN_RESOURCE: Former("resource-not-found", Verdict.VIOLATION, "-32020"),
    InputDefect.UNKNOWN_CURSOR: Former("invalid-cursor", Verdict.WARNING, "-32020"),
}
_UNCLEAR = Skipped("the header is open to interpretation, or something else is wrong too")
_OTHER_VERB = Skipped("the server may reject the HTTP method before it reads the headers")


class Answer(Token):
    """What a server did with a request whose headers are wrong."""

    ACCEPTED = "is accepted", "is accepted"
    STATUS = "gets HTTP {}", "gets HTTP {}"
    MISSING_ACCEPTED = "A missing {} header is accepted", "A missing {} header is accepted"
    MISMATCH_ACCEPTED = "A mismatched {} header is accepted", "A mismatched {} header is accepted"
    MISMATCH_STATUS = "A header mismatch gets HTTP {}", "A header mismatch gets HTTP {}"
    MISMATCH_CODE = "A bad {} header is refused without error -32020", "A bad {} header does not get -32020"


def _rejected(http: HttpExchange, what: str, status: int, expected: str = "") -> Breach | None:
    """Check that a request got the status that has to reject it."""
    if http.status == status:
        return PASS
    answer = Answer.ACCEPTED if http.succeeded else Answer.STATUS
    summary = f"{what} {answer.label.format(http.status)}"
    return Breach.of(http, summary, expected or f"HTTP {status}", answer.format(http.status))


def _unclear(view: ServerView, name: str) -> Checks:
    """A skip for each request with this header wrong, whose status may have another cause."""
    wrong = (http for http in view.http if name.lower() in http.bad_headers)
    return (_UNCLEAR for http in wrong if http.only(name) in (None, HeaderDefect.UNCLEAR))


@http_rule("http-origin", MUST, _ORIGINS, needs="a server on this machine, where a foreign origin is invalid")
@about("origin", requires=(LOCAL, REACHED_SERVER))
def origin(view: ServerView) -> Checks:
    """A local server rejects a request from a foreign origin: from 2025-11-25, with 403."""
    yield from _unclear(view, "Origin")
    strict = view.revision >= V2025_11_25
    for http in view.http:
        if http.only("Origin") is HeaderDefect.ADDED and is_foreign_origin(http.sent("Origin")[0]):
            if http.succeeded or (strict and http.verb == "POST"):
                yield _rejected(http, "A request from a foreign origin", 403, "" if strict else "an error")
            else:
                yield PASS if http.verb == "POST" else _OTHER_VERB


@http_rule("http-session-id", MUST, SESSIONS, LEGACY, needs="a server with sessions")
@about("initialize")
def session_id(view: ServerView) -> Checks:
    """A session id holds only visible ASCII characters."""
    for http in view.http:
        if (id := http.header(SESSION)) and http.method == "initialize" and not http.bad_headers:
            summary = "A session id has characters that are not visible ASCII"
            visible = re.fullmatch(r"[!-~]+", id)
            yield PASS if visible else Breach("initialize", summary, "only 0x21 to 0x7E", show(id))


@http_rule("http-session-required", SHOULD, SESSIONS, LEGACY, needs="a server that requires a session id")
@about(SESSION.lower(), requires=(REACHED_SERVER,))
def session_required(view: ServerView) -> Checks:
    """A server that rejects a request for having no session id does so with 400."""
    yield from _unclear(view, SESSION)
    for http in view.http:
        if http.only(SESSION) is HeaderDefect.MISSING and not http.succeeded:
            yield _rejected(http, "A POST with no session id", 400) if http.verb == "POST" else _OTHER_VERB


@http_rule(
    "http-session-gone",
    MUST,
    SESSIONS,
    LEGACY,
    needs="a server with sessions",
    former_verdict=Verdict.VIOLATION,
)
@about(SESSION.lower(), requires=(REACHED_SERVER,))
def session_gone(view: ServerView) -> Checks:
    """An ended session gets 404.

    For an id that was never issued another status is a warning: a restart makes every session unknown, and clients
    start anew only on 404, but a server that signs its ids can tell a forgery from an ended session.
    """
    yield from _unclear(view, SESSION)
    for http in (one for one in view.http if one.only(SESSION) in (HeaderDefect.ENDED, HeaderDefect.WRONG)):
        well_formed = http.status != 403 and _UUID.fullmatch(http.sent(SESSION)[0])
        if http.verb != "POST" and http.status == 405:
            yield _OTHER_VERB
        elif http.verb == "DELETE" and http.succeeded:
            yield Skipped("deleting a session twice may succeed twice")
        elif http.only(SESSION) is HeaderDefect.ENDED:
            yield _rejected(http, "A request for an ended session", 404)
        elif well_formed:
            breach = _rejected(http, "A request for an unknown session", 404)
            yield breach and breach._replace(strength=IMPLIED_WARNING)
        else:
            yield Skipped("the server may reject the session id as malformed or forged")


@http_rule("http-version-refused", MUST, VERSIONS, _VERSIONED, needs="a bad version header")
@about(VERSION.lower(), requires=(REACHED_SERVER,))
def version_refused(view: ServerView) -> Checks:
    """After the handshake, an invalid or unsupported `MCP-Protocol-Version` gets 400."""
    yield from _unclear(view, VERSION)
    for http in (one for one in view.http if one.only(VERSION) in _BAD_VALUE):
        version = http.sent(VERSION)[0]
        if version in view.profile.proposed or _PLAUSIBLE_VERSION.match(version):
            yield Skipped("the server may support that version")
        else:
            yield _rejected(http, "A bad version header", 400) if http.verb == "POST" else _OTHER_VERB


@http_rule("http-version-assumed", SHOULD, VERSIONS, _VERSIONED, needs="a server that also speaks 2025-03-26")
@about(VERSION.lower(), requires=(REACHED_SERVER,))
def version_assumed(view: ServerView) -> Checks:
    """A request without `MCP-Protocol-Version` is served, under its session's version or as 2025-03-26."""
    for http in view.http if V2025_03_26 in view.profile.by_revision else ():
        if http.only(VERSION) is HeaderDefect.MISSING and http.method == "ping":
            summary = "A request without a version header is rejected"
            yield PASS if http.succeeded else Breach.of(http, summary, "a result")


def _mirrored(name: str) -> str | None:
    """The mirrored header that a name in lower case stands for."""
    if name.startswith(PARAM.lower()):
        return f"{PARAM}*"
    return next((known for known in (VERSION, METHOD, NAME) if known.lower() == name), None)


@http_rule("http-header-mismatch", MUST, _VALIDATION, MODERN, needs="a request with headers unlike its body")
@about(Topic.BAD_HEADER, requires=(REACHED_SERVER,))
def header_mismatch(view: ServerView) -> Checks:
    """A mirrored header that is missing, malformed or unlike the body gets 400 with error -32020."""
    has_headerless_clients = any(one < V2025_06_18 for one in (*view.profile.legacy, *view.profile.proposed))
    for http, name in ((one, name) for one in view.http if one.is_request for name in one.bad_headers):
        header, defect = _mirrored(name), http.only(name)
        if header is None:
            continue
        # A wrong version is unsupported too, and bad bytes may stop at the HTTP parser.
        unparsed = defect is HeaderDefect.MALFORMED and http.code is ABSENT
        right_code = http.code == -32020 or unparsed or (header == VERSION and http.code == -32022)
        if defect not in (HeaderDefect.MISSING, *_BAD_VALUE):
            yield _UNCLEAR
        elif header == VERSION and defect is HeaderDefect.MISSING and has_headerless_clients:
            yield Skipped(
                "a server with a revision before 2025-06-18 may take a missing version header for 2025-03-26"
            )
        elif http.status == 400 and right_code:
            yield PASS
        else:
            answer = Answer.MISMATCH_STATUS if right_code else Answer.MISMATCH_CODE
            if http.succeeded and http.code is ABSENT:
                answer = Answer.MISMATCH_ACCEPTED if defect in _BAD_VALUE else Answer.MISSING_ACCEPTED
            value = http.status if answer is Answer.MISMATCH_STATUS else header
            yield Breach.of(http, answer.label.format(value), "HTTP 400, error -32020", answer.format(value))


@http_rule("http-header-match", MUST, _VALIDATION, MODERN, needs="a request over HTTP on 2026-07-28")
@about(Topic.REQUEST, requires=(REACHED_SERVER,))
def header_match(view: ServerView) -> Checks:
    """Headers that match the body pass, in any case of their names, and in Base64 where allowed."""
    for http in filter(has_right_headers, view.http):
        if _mirrors_large_integer(http):
            yield Skipped("an integer in a header may not be beyond 2^53")
            continue
        yield PASS
        if http.code == -32020:
            wrapped = any(is_wrapped(value) for _, value in http.request.headers)
            summary = f"Matching headers{' in Base64' if wrapped else ''} are rejected as a mismatch"
            key, strength = ("base64", MUST) if wrapped else ("", IMPLIED_VIOLATION)
            formerly = tuple(_AS_WRONG_CODE[one] for one in http.defects if one in _AS_WRONG_CODE)
            yield Breach.of(http, summary, "no error -32020", key, strength=strength, formerly=formerly)


def _mirrors_large_integer(http: HttpExchange) -> bool:
    arguments = walk(get(http.message, "params", "arguments"))
    large = {str(one) for _, one in arguments if type(one) is int and abs(one) >= 2**53}
    return any(name.startswith(PARAM) and value in large for name, value in http.request.headers)


@http_rule("http-no-legacy", SHOULD, _EARLIER, MODERN, needs="a server with no revision before 2026-07-28")
def no_legacy(view: ServerView) -> Checks:
    """A server of the modern era alone answers GET and DELETE with 405, and ignores session and event ids."""
    for http in view.http if not (view.profile.proposed or view.profile.legacy) else ():
        if http.verb in ("GET", "DELETE") and http.has_valid_body and not http.bad_headers:
            yield _rejected(http, "A GET or DELETE", 405)
        if (id := http.header(SESSION)) is not None:
            yield Breach(http.method, "A response has a session id", "none", show(id), "session id")
        for name in (SESSION, LAST_EVENT) if http.method == "server/discover" else ():
            if http.only(name) is HeaderDefect.ADDED:
                yield PASS if http.succeeded else Breach.of(http, f"{name} is not ignored", "a result", name)
