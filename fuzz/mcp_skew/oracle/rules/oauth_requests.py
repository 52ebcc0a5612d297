"""What a client puts in its requests to an authorization server."""

from urllib.parse import urlsplit

from hypothesis_mcp.case.auth_habits import Habit, Setting, Standing
from hypothesis_mcp.jsontext import ABSENT, get, items, same
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28
from mcp_skew.model.web import MCP_ORIGIN, Objection, Purpose, WebExchange
from mcp_skew.oracle.auth_view import AuthView, challenge_of, given, objection_to, scopes_in
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import MODERN
from mcp_skew.oracle.rules.oauth_challenge import FOLLOWED_CHALLENGE
from mcp_skew.oracle.rules.oauth_common import (
    OAUTH,
    OLDER_SERVER,
    ONE_AT_A_TIME,
    PAGE,
    REGISTRATION,
    SCOPES,
    WITH_RESOURCE_METADATA,
    WITH_SCOPES,
    client_auth_rule,
    on_security,
    request_of,
)
from mcp_skew.oracle.strengths import FIDELITY, IMPLIED_WARNING, MUST, ROBUSTNESS_WARNING, SHOULD
from mcp_skew.protocol.oauth import caller
from mcp_skew.protocol.oauth.layout import METHODS, ResourceLayout

_PKCE = on_security("authorization-code-protection") | {V2025_03_26: PAGE + "implementation-requirements"}
_REGISTERING = {
    V2025_03_26: PAGE + "dynamic-client-registration",
    V2026_07_28: REGISTRATION + "dynamic-client-registration",
}
_WAYS = {
    V2025_11_25: PAGE + "client-registration-approaches",
    V2026_07_28: REGISTRATION + "client-id-metadata-documents",
}
_OF_PKCE = (Objection.NO_CHALLENGE, Objection.VERIFIER)
_FOR_TOKENS = (Purpose.TOKEN, Purpose.REFRESH)
_LOCAL = ("localhost", "127.0.0.1", "::1")


def _objected(exchange: WebExchange, objection: Objection) -> Breach:
    summary = f"The client's {exchange.purpose} has {objection}"
    sent = show(exchange.request.body or exchange.request.url.encode())
    return Breach(None, summary, "a request that OAuth allows", sent, f"{exchange.purpose}: {objection}")


@client_auth_rule("client-oauth-requests", MUST, OAUTH, needs="a request to the authorization server")
def oauth_requests(view: AuthView) -> Checks:
    """Each request to the authorization server is one that OAuth 2.1 allows, with the registered redirect URI.

    Calls at the same time that each spend one refresh token give a warning, as do credentials in HTTP Basic that
    are not form-encoded, which many servers expect.
    """
    for one in view.made(Purpose.REGISTRATION, Purpose.AUTHORIZATION, *_FOR_TOKENS):
        if (objection := objection_to(one)) is None or objection in _OF_PKCE:
            yield PASS
        elif view.overlaps and objection is Objection.OLD_REFRESH_TOKEN:
            summary = "Calls at the same time each spend the one refresh token"
            yield Breach(
                None, summary, "one refresh", request_of(one), "overlap", strength=ROBUSTNESS_WARNING
            )
        elif view.overlaps:
            yield Skipped(ONE_AT_A_TIME.reason)
        elif objection is Objection.WRONG_SECRET and one.request.basic and Habit.ODD_SECRETS in view.scene:
            summary = "The client does not form-encode its secret for HTTP Basic"
            yield Breach(
                None,
                summary,
                "RFC 6749, 2.3.1",
                show(one.request.basic),
                "encoding",
                strength=IMPLIED_WARNING,
            )
        else:
            yield _objected(one, objection)


@client_auth_rule("client-uses-pkce", MUST, _PKCE, needs="an authorization request")
@about(requires=(ONE_AT_A_TIME,))
def uses_pkce(view: AuthView) -> Checks:
    """Each authorization request has a new code challenge, which its verifier fits. From 2025-11-25 it is S256."""
    for one in view.made(Purpose.AUTHORIZATION, Purpose.TOKEN):
        params = one.request.params
        challenge, method = params.get("code_challenge"), params.get("code_challenge_method", "plain")
        offered = items(
            view.document_before(one, Purpose.SERVER_METADATA), "code_challenge_methods_supported"
        )
        if (objection := objection_to(one)) in _OF_PKCE:
            assert objection is not None
            yield _objected(one, objection)
        elif challenge and method != "S256" and view.revision >= V2025_11_25 and "S256" in offered:
            yield Breach(None, "The client's code challenge is not S256", "S256", show(method), "method")
        elif challenge and any(
            own.request.params.get("code_challenge") == challenge for own in view.before(one)
        ):
            yield Breach(
                None, "The client uses one code challenge twice", "a new one", show(challenge), "reused"
            )
        else:
            yield PASS


@client_auth_rule(
    "client-names-resource",
    MUST,
    PAGE + "resource-parameter-implementation",
    WITH_RESOURCE_METADATA,
    needs="a 401",
)
def names_resource(view: AuthView) -> Checks:
    """Authorization and token requests have `resource`, and it is the server's URI or the one in its metadata.

    It is a warning if that is only less exact, or differs by a last slash.
    """
    for one in view.made(Purpose.AUTHORIZATION, *_FOR_TOKENS):
        scene, sent = view.call_of(one).scene, one.request.params.get("resource")
        layout = ResourceLayout(scene)
        right = {layout.url, layout.url.partition("?")[0], layout.metadata([])["resource"]}
        # The specification prefers the form without a last slash.
        right |= {own.removesuffix("/") for own in right}
        if Habit.NO_RESOURCE_METADATA in scene:
            yield OLDER_SERVER
        elif sent is None:
            is_known = view.document_before(one, Purpose.RESOURCE_METADATA) is not ABSENT
            breach = Breach(
                None, f"The client's {one.purpose} has no `resource`", layout.url, "nothing", one.purpose
            )
            yield breach if is_known else OLDER_SERVER
        elif sent in right:
            yield PASS
        elif sent.removesuffix("/") in (*right, MCP_ORIGIN):
            how = "has a slash added" if sent.removesuffix("/") in right else "is only the origin"
            yield Breach(None, f"The client's `resource` {how}", layout.url, show(sent), how, strength=SHOULD)
        else:
            yield Breach(
                None, "The client's `resource` is not the server's URI", layout.url, show(sent), "another"
            )


@client_auth_rule("client-chooses-scopes", SHOULD, SCOPES, WITH_SCOPES, needs="a 401")
@about(requires=(FOLLOWED_CHALLENGE,))
def chooses_scopes(view: AuthView) -> Checks:
    """A client asks for just the scopes of the challenge, or else those of the resource metadata, or else none.

    It may add `offline_access` if the authorization server lists that.
    """
    if (call := view.first_flow) is None or view.standing(call) >= Standing.OPEN:
        return
    challenge = challenge_of(call.refusal) if call.refusal else {}
    for one in call.made(Purpose.AUTHORIZATION)[:1]:
        supported = items(view.document_before(one, Purpose.RESOURCE_METADATA), "scopes_supported")
        due = scopes_in(challenge.get("scope")) or {*supported}
        asked = scopes_in(one.request.params.get("scope"))
        own = asked - ({"offline_access"} if Habit.OFFLINE_ACCESS in call.scene else set())
        if Setting.OWN_SCOPE in call.scene:
            yield Skipped("the caller has chosen the scope")
        elif own != due:
            how = (
                "more scopes than it needs"
                if due <= own
                else "other scopes than those of the resource metadata"
            )
            expected, observed = (" ".join(sorted(scopes)) or "no scope" for scopes in (due, asked))
            yield Breach(None, f"The client asks for {how}", expected, observed, how)
        else:
            yield PASS


@client_auth_rule("client-redirect-uri", MUST, on_security("communication-security"), needs="a registration")
def redirect_uri(view: AuthView) -> Checks:
    """Each redirect URI is on localhost or uses HTTPS."""
    for one in view.made(Purpose.REGISTRATION, Purpose.AUTHORIZATION):
        for uri in [
            *items(one.request.json, "redirect_uris"),
            *filter(None, [one.request.params.get("redirect_uri")]),
        ]:
            parts, summary = urlsplit(str(uri)), "A redirect URI is neither on localhost nor HTTPS"
            is_safe = parts.scheme == "https" or parts.hostname in _LOCAL
            yield PASS if is_safe else Breach(None, summary, "localhost or HTTPS", show(uri))


@client_auth_rule(
    "client-application-type",
    MUST,
    REGISTRATION + "application-type-and-redirect-uri-constraints",
    MODERN,
    needs="a registration",
)
def application_type(view: AuthView) -> Checks:
    """A registration has `application_type`. It is a warning if that is not `native` for a redirect to localhost."""
    for one in view.made(Purpose.REGISTRATION):
        if (kind := get(one.request.json, "application_type")) is ABSENT:
            yield Breach(None, "The registration has no `application_type`", '"native"', "nothing")
        else:
            summary = "A client on localhost does not register as native"
            yield (
                PASS
                if kind == "native"
                else Breach(None, summary, '"native"', show(kind), "kind", strength=SHOULD)
            )


@client_auth_rule("client-registers-as-told", FIDELITY, _REGISTERING, needs="a registration")
def registers_as_told(view: AuthView) -> Checks:
    """A registration has the caller's name, redirect URIs and grant types, and its way to authenticate is then used."""
    for one in view.made(Purpose.REGISTRATION):
        told = caller.client_metadata(view.scene)
        for name in (
            "client_name",
            "grant_types",
            *["redirect_uris"] * (Setting.BARE_REDIRECT not in view.scene),
        ):
            sent, summary = (
                get(one.request.json, name),
                f"The registration does not have the caller's `{name}`",
            )
            yield (
                PASS if same(sent, told[name]) else Breach(None, summary, show(told[name]), show(sent), name)
            )
        if (method := given(one, "token_endpoint_auth_method")) in METHODS[:2]:
            own = (use for use in view.made(*_FOR_TOKENS) if _client_of(use) == given(one, "client_id"))
            for use in (use for use in own if not objection_to(use)):
                used, summary = (
                    METHODS[use.request.basic is None],
                    "The client does not authenticate as it was registered",
                )
                yield PASS if used == method else Breach(None, summary, str(method), used, "authentication")


def _client_of(exchange: WebExchange) -> str | None:
    return (exchange.request.basic or [exchange.request.params.get("client_id")])[0]


@client_auth_rule(
    "client-registration-order", SHOULD, _WAYS, WITH_SCOPES, needs="a client with an id of its own"
)
def registration_order(view: AuthView) -> Checks:
    """A client uses preset credentials first, then a client id document if that is advertised, and else registers."""
    if (call := view.first_flow) and (call.scene.is_preset or Setting.DOCUMENT in call.scene):
        due = (
            caller.PRESET_ID
            if call.scene.is_preset
            else None
            if call.scene.must_register
            else caller.DOCUMENT
        )
        way = {caller.PRESET_ID: "its preset id", caller.DOCUMENT: "its client id document"}
        first = call.made(Purpose.REGISTRATION, Purpose.AUTHORIZATION, Purpose.TOKEN)[:1]
        for one in (own for own in first if not objection_to(own)):
            expected, used = (way.get(id or "", "a registration") for id in (due, _client_of(one)))
            summary = f"The client uses {used} where it should use {expected}"
            yield (
                PASS
                if used == expected
                else Breach(None, summary, expected, request_of(one), f"{used}, {expected}")
            )


@client_auth_rule(
    "client-id-document",
    MUST,
    {
        V2025_11_25: PAGE + "implementation-requirements",
        V2026_07_28: REGISTRATION + "implementation-requirements",
    },
    WITH_SCOPES,
    needs="a client with a client id document",
)
def id_document(view: AuthView) -> Checks:
    """A client id that is a URL is that of the caller's document, which has the scheme `https` and a path."""
    for one in view.made(Purpose.AUTHORIZATION, *_FOR_TOKENS):
        if "://" in (id := _client_of(one) or ""):
            summary = "The client id is not the URL of the client's document"
            yield PASS if id == caller.DOCUMENT else Breach(None, summary, caller.DOCUMENT, show(id))


@client_auth_rule(
    "client-registers-anew",
    {V2025_06_18: IMPLIED_WARNING, V2026_07_28: MUST},
    {
        V2025_06_18: PAGE + "authorization-server-location",
        V2026_07_28: REGISTRATION + "authorization-server-binding",
    },
    WITH_RESOURCE_METADATA,
    needs="a move to another authorization server",
)
def registers_anew(view: AuthView) -> Checks:
    """A client id that one authorization server gave is not used with another."""
    issuers = {given(one, "client_id"): one.issuer for one in view.made(Purpose.REGISTRATION)}
    uses = [one for one in view.made(Purpose.AUTHORIZATION, *_FOR_TOKENS) if _client_of(one) in issuers]
    for one in uses if len({own.issuer for own in view.exchanges} - {""}) > 1 else ():
        summary = "The client uses its registration with another authorization server"
        yield (
            PASS
            if issuers[_client_of(one)] == one.issuer
            else Breach(None, summary, "a new one", request_of(one))
        )
