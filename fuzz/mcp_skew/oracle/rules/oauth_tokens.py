"""Where a client sends its tokens, and where it does not."""

from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import parse_qsl, unquote, urlsplit

from hypothesis_mcp.case import calls
from hypothesis_mcp.case.auth_habits import Habit, Setting
from hypothesis_mcp.case.auth_steps import Event
from hypothesis_mcp.jsontext import ABSENT, get, put, same
from hypothesis_mcp.spec.revisions import V2025_03_26, V2026_07_28
from mcp_skew.model.web import MCP_ORIGIN, Purpose, WebExchange, WebRequest
from mcp_skew.oracle.auth_view import AuthView, given
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.oauth_common import (
    OAUTH,
    ONE_AT_A_TIME,
    PAGE,
    TOKEN_HANDLING,
    TOKEN_USE,
    WITH_RESOURCE_METADATA,
    client_auth_rule,
    request_of,
)
from mcp_skew.oracle.strengths import FIDELITY, IMPLIED_WARNING, MUST
from mcp_skew.protocol.oauth.caller import OWN_HEADER, STAMP

# The first of these follow from the body or from the connection.
_MAY_CHANGE = {"content-length", "connection", "authorization", "traceparent", "tracestate"}


def _issued(view: AuthView, member: str) -> dict[str, WebExchange]:
    return {value: one for one in view.exchanges if (value := given(one, member))}


def _holds(request: WebRequest, secret: str) -> bool:
    texts = (
        unquote(request.url),
        *dict(request.headers).values(),
        *request.params.values(),
        *(request.basic or ()),
    )
    return any(secret in text for text in texts)


@client_auth_rule("client-token-in-header", MUST, TOKEN_USE, needs="an access token")
@about(requires=(ONE_AT_A_TIME,))
def token_in_header(view: AuthView) -> Checks:
    """While its token is good, each request to the server has it as a bearer token, and no URL has it."""
    tokens = _issued(view, "access_token")
    for one in (own for own in view.exchanges if any(token in unquote(own.request.url) for token in tokens)):
        yield Breach(
            None, "The client puts its access token in a URL", "only a header", request_of(one), "URL"
        )
    is_held = False
    for call in view.calls:
        # A client may drop a token that it knows to have expired, and may begin a connection without one.
        is_held &= call.op != calls.CONNECT and not call.after & {*Event}
        for one in call.exchanges:
            request, is_served = one.request, one.response.status not in (401, 403)
            if one.purpose is not Purpose.MCP:
                is_held = given(one, "access_token") is not None and Habit.SHORT_LIVED not in call.scene
            elif is_held and request.credentials("bearer") is None:
                summary = f"The client's {request.method} has no bearer token"
                sent = show(request.header("authorization") or ABSENT)
                yield Breach(None, summary, "Authorization: Bearer", sent, request.method)
            elif request.credentials("bearer"):
                is_held = is_served and request.method != "DELETE" and Habit.SHORT_LIVED not in call.scene
                yield PASS


@client_auth_rule(
    "client-sends-own-token", MUST, TOKEN_HANDLING, WITH_RESOURCE_METADATA, needs="an access token"
)
@about(requires=(ONE_AT_A_TIME,))
def sends_own_token(view: AuthView) -> Checks:
    """A server is sent only an access token, and none of an issuer that the client has left for another."""
    tokens = _issued(view, "access_token")
    for one in view.made(Purpose.MCP):
        if token := one.request.credentials("bearer"):
            latest = [own for own in view.before(one) if given(own, "access_token")][-1:]
            if token not in tokens:
                yield Breach(
                    None, "The client's bearer token is no access token", "the one issued", show(token)
                )
            elif one.request.method == "POST" and latest[0].issuer != tokens[token].issuer:
                summary = "The client sends the token of its former authorization server"
                yield Breach(None, summary, show(given(latest[0], "access_token")), show(token), "former")
            else:
                yield PASS


def _secrets(view: AuthView) -> Iterator[tuple[str, str, str]]:
    """Each with what it is and the issuer that gave it."""
    for name, member in (("refresh token", "refresh_token"), ("client secret", "client_secret")):
        yield from ((value, name, one.issuer) for value, one in _issued(view, member).items())
    for one in view.made(Purpose.AUTHORIZATION):
        query = parse_qsl(urlsplit(one.response.header("location") or "").query)
        yield from ((value, "authorization code", one.issuer) for name, value in query if name == "code")


@client_auth_rule(
    "client-keeps-secrets",
    MUST,
    {V2025_03_26: OAUTH, V2026_07_28: PAGE + "refresh-tokens"},
    needs="a refresh token",
)
def keeps_secrets(view: AuthView) -> Checks:
    """A refresh token, a client secret and a code go to the authorization server that gave them, and in no URL."""
    for secret, name, issuer in _secrets(view):
        yield PASS
        for one in (own for own in view.exchanges if _holds(own.request, secret)):
            host = urlsplit(one.request.url).netloc
            if secret in unquote(one.request.url):
                yield Breach(
                    None, f"The client puts its {name} in a URL", "a body", request_of(one), f"{name}, URL"
                )
            elif one.issuer != issuer and host != urlsplit(issuer).netloc:
                # A client secret that goes to another issuer has a rule of its own.
                to = (
                    "the MCP server"
                    if one.request.url.startswith(MCP_ORIGIN)
                    else "another authorization server"
                )
                breach = Breach(
                    None, f"The client sends its {name} to {to}", issuer, request_of(one), f"{name}, {to}"
                )
                yield PASS if name == "client secret" and one.issuer else breach


@client_auth_rule("client-retries-alike", IMPLIED_WARNING, TOKEN_USE, needs="a request that is sent again")
@about(requires=(ONE_AT_A_TIME,))
def retries_alike(view: AuthView) -> Checks:
    """A request that is sent again with a token has the URL, the headers and the params that it had before."""
    for call in view.calls:
        requests = (one for one in call.made(Purpose.MCP) if not call.only_asks_for_challenge(one))
        posts = [one for one in requests if calls.is_request(one.request.json)]
        for refused, again in pairwise(posts):
            old, new = refused.request, again.request
            if refused.response.status not in (401, 403) or old.json["method"] != new.json["method"]:
                continue
            before, after = (_compared(one) for one in (old, new))
            if lost := next((name for name in before if not same(before[name], after.get(name))), None):
                summary = f"A request that is sent again with a token loses its {lost}"
                yield Breach(None, summary, show(before[lost]), show(after.get(lost, ABSENT)), lost)
            else:
                yield PASS


def _compared(request: WebRequest) -> dict[str, object]:
    params = get(request.json, "params")
    # A caller that tries again makes a new request, with a new id and so a new progress token.
    params = put(params, ("_meta", "progressToken"), ABSENT) if get(params, "_meta") is not ABSENT else params
    headers = {f"header {name}": value for name, value in request.headers if name not in _MAY_CHANGE}
    return {"URL": request.url, "params": None if params is ABSENT else params} | headers


@client_auth_rule("client-auth-headers", FIDELITY, TOKEN_USE, needs="a header of the caller's")
def keeps_headers(view: AuthView) -> Checks:
    """The caller's own header stays on each request to the MCP server, beside the token."""
    name, value = OWN_HEADER
    for one in view.made(Purpose.MCP) if Setting.OWN_HEADER in view.scene else ():
        summary = f"The caller's header is missing from a {one.request.method}"
        sent = one.request.header(name)
        if sent == value:
            yield PASS
        elif view.call_of(one).only_asks_for_challenge(one):
            yield Skipped("a request that only asks for a challenge need not have the caller's headers")
        else:
            yield Breach(None, summary, value, show(sent or ABSENT), one.request.method)


@client_auth_rule("client-uses-callers-http", FIDELITY, OAUTH, needs="an HTTP client of the caller's")
def uses_callers_http(view: AuthView) -> Checks:
    """Each request goes through the caller's own HTTP client, which may hold its proxy or its certificates."""
    name, value = STAMP
    for one in view.exchanges if Setting.OWN_HTTP_CLIENT in view.scene else ():
        # It is the user's browser that makes an authorization request.
        if one.purpose is not Purpose.AUTHORIZATION:
            summary = f"The client's {one.purpose} bypasses the caller's HTTP client"
            breach = Breach(
                None, summary, f"the header {name}, which that adds", request_of(one), one.purpose
            )
            yield PASS if one.request.header(name) == value else breach
