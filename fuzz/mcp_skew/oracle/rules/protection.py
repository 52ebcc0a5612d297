"""What a protected server does with a request that has no token, or a bad one."""

from collections.abc import Collection, Mapping

from hypothesis_mcp.case.headers import SESSION, VERSION
from hypothesis_mcp.spec.revisions import LEGACY, V2025_03_26, V2025_06_18, V2025_11_25
from mcp_skew.model.profile import Protection
from mcp_skew.oracle.http_exchange import CREDENTIALS, GATEWAY_STATUSES, HttpExchange
from mcp_skew.oracle.protection import Shown, challenge_in, requests_showing
from mcp_skew.oracle.registry import PASS, Breach, Checks, Precondition, Skipped, about, show
from mcp_skew.oracle.rules.clauses import SESSIONS
from mcp_skew.oracle.rules.oauth_common import (
    ERRORS,
    PAGE,
    RESOURCE_METADATA,
    TOKEN_HANDLING,
    TOKEN_USE,
    WITH_RESOURCE_METADATA,
    WITH_SCOPES,
    auth_rule,
)
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_WARNING, MUST, ROBUSTNESS_WARNING, SHOULD

USES_OAUTH = Precondition(
    lambda view: view.profile.protection is Protection.OAUTH,
    "the server does not use the specification's authorization",
)
_on_tokens = about(CREDENTIALS, requires=(USES_OAUTH,))
_LEFT_TO_AUTHOR = Skipped("the SDK leaves this check to the author")
_NOT_ABOUT_TOKENS = {307, 308, 404, 405, *GATEWAY_STATUSES} - {401}
_REFERENCE = "a reference server"


def _is_served(http: HttpExchange) -> bool:
    """A server may refuse in a JSON-RPC error under status 200, which is the wrong status but gives nothing away."""
    return http.succeeded and not any("error" in one for one in http.replies)


def _refused(
    view: ServerView, http: HttpExchange, shown: Shown, statuses: Collection[int]
) -> Breach | Skipped | None:
    """Check that a request got one of the statuses that have to refuse it."""
    expected = " or ".join(f"HTTP {one}" for one in statuses)
    if http.status in statuses:
        # Only a reference server is sent a token in the query that it would take in a header.
        is_made_up = shown is Shown.IN_QUERY and view.profile.omitted is None
        return Skipped("the token in the query was made up") if is_made_up else PASS
    if _is_served(http):
        traits = frozenset([http.verb] * (http.verb != "POST") + ["a session"] * bool(http.sent(SESSION)))
        which = f"A {'request' if http.verb == 'POST' else http.verb}" + " in a session" * (
            "a session" in traits
        )
        return Breach.of(http, f"{which} with {shown.label} is served", expected, shown, traits=traits)
    if not http.status or http.status in _NOT_ABOUT_TOKENS or http.verb != "POST":
        return Skipped("the request may have been refused before its token was looked at")
    if http.status == 400 and http.sent(VERSION) and not view.profile.is_admitted:
        return Skipped("the server may not speak the revision that was assumed")
    if http.status == 400 and not view.profile.takes_posts:
        return Skipped("the server may refuse every POST to its stream, whatever the token")
    summary = f"A request with {shown.label} gets HTTP {http.status}"
    return Breach.of(http, summary, expected, f"{shown}: {http.status}")


def _refusals(view: ServerView, statuses: Mapping[Shown, Collection[int]]) -> Checks:
    """Check each request that shows one of these. Only the first breach with each is reported."""
    breached = set()
    for http, shown in requests_showing(view, *statuses):
        if shown in breached:
            continue
        found = _refused(view, http, shown, statuses[shown])
        if isinstance(found, Breach):
            breached.add(shown)
            found = found._replace(strength=IMPLIED_WARNING) if shown is Shown.EXPIRED_AT_ZERO else found
        yield found


def _omits(view: ServerView, check: str) -> bool:
    return f"/authorization/checks/{check}" in (view.profile.omitted or ())


@auth_rule("auth-token-required", MUST, ERRORS, needs="a protected server")
@_on_tokens
def token_required(view: ServerView) -> Checks:
    """A request with no bearer token gets 401, in a session too. From 2025-06-18 a token in the query is ignored."""
    in_query = {Shown.IN_QUERY: (400, 401)} if view.revision > V2025_03_26 else {}
    return _refusals(view, {Shown.NOTHING: (401,), Shown.OTHER_SCHEME: (400, 401), **in_query})


@auth_rule("auth-invalid-token", MUST, TOKEN_HANDLING, needs="a protected server")
@_on_tokens
def invalid_token(view: ServerView) -> Checks:
    """A token that is made up or has expired gets 401, and a malformed one gets 400 or 401.

    It is a warning if the token's expiry is 0, which an SDK may take for none.
    """
    invalid = dict.fromkeys((Shown.INVALID, Shown.EXPIRED, Shown.EXPIRED_AT_ZERO), (401,))
    return _refusals(view, {**invalid, Shown.MALFORMED: (400, 401)})


@auth_rule("auth-audience", MUST, TOKEN_HANDLING, WITH_RESOURCE_METADATA, needs=_REFERENCE)
@_on_tokens
def audience(view: ServerView) -> Checks:
    """A token that was issued for another resource is refused."""
    for http, shown in requests_showing(view, Shown.FOREIGN, Shown.SIBLING):
        yield _LEFT_TO_AUTHOR if _omits(view, "audience") else _refused(view, http, shown, (401, 403))


@auth_rule("auth-scope", MUST, ERRORS, needs=_REFERENCE)
@_on_tokens
def scope(view: ServerView) -> Checks:
    """A token that lacks a required scope gets 403."""
    return _refusals(view, {Shown.NARROW: (403,)})


@auth_rule(
    "auth-scope-challenge", SHOULD, PAGE + "runtime-insufficient-scope-errors", WITH_SCOPES, needs=_REFERENCE
)
@_on_tokens
def scope_challenge(view: ServerView) -> Checks:
    """That 403 has a challenge with `insufficient_scope`, the scopes that are needed and the resource metadata."""
    for http, _ in requests_showing(view, Shown.NARROW):
        challenge = challenge_in(http) or {}
        has = {"error": challenge.get("error") == "insufficient_scope"}
        has |= {name: name in challenge for name in ("scope", "resource_metadata")}
        for name in has if http.status == 403 else ():
            summary = f"The challenge of a 403 has no `{'insufficient_scope' if name == 'error' else name}`"
            yield (
                PASS
                if has[name]
                else Breach(None, summary, name, show(http.header("www-authenticate")), name)
            )


@auth_rule("auth-good-token", IMPLIED_WARNING, TOKEN_USE, needs=_REFERENCE)
@_on_tokens
def good_token(view: ServerView) -> Checks:
    """A good token is taken whatever the letter case of its scheme."""
    for http, shown in requests_showing(view, Shown.OTHER_CASE):
        breach = Breach.of(http, f"A request with {shown.label} is refused", "it is served", shown)
        if http.status in (400, 401, 403, 500):
            yield breach
        else:
            yield (
                PASS
                if http.succeeded
                else Skipped("the request was neither served nor refused for its token")
            )


@auth_rule(
    "auth-challenge",
    MUST,
    {V2025_03_26: TOKEN_HANDLING, V2025_06_18: RESOURCE_METADATA[V2025_06_18], V2025_11_25: TOKEN_HANDLING},
    needs="a protected server",
)
@_on_tokens
def challenge(view: ServerView) -> Checks:
    """A 401 has a Bearer challenge in `WWW-Authenticate`. On 2025-06-18 that has to name the resource metadata."""
    for http, _ in requests_showing(view, Shown.NOTHING, Shown.INVALID, Shown.EXPIRED):
        found, observed = challenge_in(http), show(http.header("www-authenticate"))
        if http.status != 401:
            continue
        if found is None:
            yield Breach(None, "A 401 has no Bearer challenge", "WWW-Authenticate: Bearer", observed, "none")
        elif view.revision == V2025_06_18 and "resource_metadata" not in found:
            yield Breach(
                None, "A 401 does not name the resource metadata", "resource_metadata", observed, "metadata"
            )
        else:
            yield PASS


@auth_rule("auth-session-bound", ROBUSTNESS_WARNING, SESSIONS, LEGACY, needs=f"{_REFERENCE} with sessions")
@_on_tokens
def session_bound(view: ServerView) -> Checks:
    """A session that one user opened is not served, listened to or ended under another user's token."""
    for http, _ in requests_showing(view, Shown.OTHER_USERS):
        if http.sent(SESSION):
            summary = "One user's session is served under another user's token"
            breach = Breach.of(http, summary, "HTTP 403 or 404")
            yield _LEFT_TO_AUTHOR if _omits(view, "sessions") else breach if _is_served(http) else PASS
