"""How a client looks for metadata, and what it must not go on with."""

from urllib.parse import parse_qsl, urlsplit

from hypothesis_mcp.case.auth_habits import Habit, Setting, Standing
from hypothesis_mcp.case.headers import VERSION
from hypothesis_mcp.jsontext import ABSENT, get
from hypothesis_mcp.spec.revisions import V2025_03_26
from mcp_skew.model.web import Purpose, WebExchange
from mcp_skew.oracle.auth_view import AuthView, is_document
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped
from mcp_skew.oracle.rules.clauses import MODERN
from mcp_skew.oracle.rules.oauth_common import (
    OLDER_SERVER,
    PAGE,
    RESOURCE_METADATA,
    SERVER_METADATA,
    WITH_RESOURCE_METADATA,
    WITH_SCOPES,
    client_auth_rule,
    given_that,
    on_security,
    outcome_of,
    request_of,
)
from mcp_skew.oracle.strengths import MUST, SHOULD
from mcp_skew.protocol.oauth.issuer import DENIAL
from mcp_skew.protocol.oauth.layout import ResourceLayout
from mcp_skew.protocol.well_known import resource_metadata_urls, server_metadata_urls

_USES = (Purpose.REGISTRATION, Purpose.AUTHORIZATION, Purpose.TOKEN)


def _out_of_order(tried: list[WebExchange], due: list[str]) -> tuple[str, str] | None:
    """The first address that is due and the one that came in its place. A query or a last slash may be left off."""

    def plain(url: str) -> str:
        return url.partition("?")[0].removesuffix("/")

    known = [*map(plain, due)]
    seen = dict.fromkeys(address for one in tried if (address := plain(one.request.url)) in known)
    return next(
        ((own, got) for own, got in zip(dict.fromkeys(known), seen, strict=False) if own != got), None
    )


@client_auth_rule("client-discovery-order", MUST, RESOURCE_METADATA, WITH_SCOPES, needs="a 401")
def discovery_order(view: AuthView) -> Checks:
    """Where a challenge names no resource metadata, a client tries the path's well-known address first."""
    call = view.first_flow
    if call and Habit.NO_POINTER in call.scene and (tried := call.made(Purpose.RESOURCE_METADATA)):
        wrong = _out_of_order(tried, resource_metadata_urls(ResourceLayout(call.scene).url))
        traits = frozenset(filter(None, [call.scene.habit("path")]))
        summary = f"The client tries the root's resource metadata before the path's{given_that(traits)}"
        yield Breach(None, summary, *wrong, traits=traits) if wrong else PASS


@client_auth_rule("client-server-metadata-order", MUST, SERVER_METADATA, WITH_SCOPES, needs="a 401")
def server_metadata_order(view: AuthView) -> Checks:
    """A client tries the addresses of an authorization server's metadata in the order laid down."""
    call = view.first_flow
    if (
        call
        and Habit.NO_RESOURCE_METADATA not in call.scene
        and (tried := call.made(Purpose.SERVER_METADATA))
    ):
        wrong = _out_of_order(tried, server_metadata_urls(ResourceLayout(call.scene).issuer))
        traits = frozenset(filter(None, [call.scene.habit("issuer")]))
        summary = f"The client tries the server metadata in the wrong order{given_that(traits)}"
        yield Breach(None, summary, *wrong, traits=traits) if wrong else PASS


@client_auth_rule(
    "client-metadata-version",
    SHOULD,
    PAGE + "server-metadata-discovery-headers",
    [V2025_03_26],
    needs="a 401",
)
def metadata_version(view: AuthView) -> Checks:
    """A request for the authorization server's metadata has `MCP-Protocol-Version`."""
    for one in view.made(Purpose.SERVER_METADATA)[:1]:
        summary = f"The request for server metadata has no {VERSION}"
        yield (
            PASS
            if one.request.header(VERSION.lower())
            else Breach(None, summary, "the header", request_of(one))
        )


@client_auth_rule(
    "client-checks-resource", MUST, RESOURCE_METADATA, WITH_RESOURCE_METADATA, needs="foreign metadata"
)
def checks_resource(view: AuthView) -> Checks:
    """A client does not use resource metadata that describes another resource (RFC 9728, section 3.3)."""
    habit, call = view.scene.habit("resource"), view.first_flow
    if (
        call
        and habit
        and habit.standing is Standing.HOPELESS
        and any(map(is_document, call.made(Purpose.RESOURCE_METADATA)))
    ):
        used = [
            one
            for one in call.made(*_USES)
            if Habit.OWN_ISSUER not in call.scene or _names_its_resource(one, view)
        ]
        if used and Setting.MACHINE in call.scene and not any(_names_its_resource(one, view) for one in used):
            yield Skipped("the client was told its issuer")
        else:
            yield (
                Breach(None, f"The client uses {habit}", "it stops", request_of(used[0]), habit)
                if used
                else PASS
            )


def _names_its_resource(exchange: WebExchange, view: AuthView) -> bool:
    """True if a request names the resource of the metadata, which shows that the client has used that."""
    return bool(
        exchange.request.params.get("resource") == ResourceLayout(view.scene).metadata([])["resource"]
    )


@client_auth_rule("client-checks-issuer", MUST, SERVER_METADATA, needs="metadata for another issuer")
def checks_issuer(view: AuthView) -> Checks:
    """A client does not use server metadata that names another issuer (RFC 8414, section 3.3)."""
    call = view.first_flow
    is_wrong = view.scene.has_any(Habit.FOREIGN_ISSUER, Habit.OTHER_TENANT)
    if call and is_wrong and any(map(is_document, call.made(Purpose.SERVER_METADATA))):
        used, summary = call.made(*_USES), "The client uses server metadata that names another issuer"
        yield Breach(None, summary, "it stops", request_of(used[0])) if used else PASS


@client_auth_rule(
    "client-requires-pkce",
    MUST,
    on_security("authorization-code-protection"),
    WITH_SCOPES,
    needs="a server with no PKCE",
)
def requires_pkce(view: AuthView) -> Checks:
    """A client sends no user to an authorization server whose metadata lists no challenge methods."""
    call = view.first_flow
    if (
        call
        and call.scene.has_any(Habit.NO_PKCE, Habit.NO_SERVER_METADATA)
        and Setting.MACHINE not in call.scene
    ):
        sent, lacks = call.made(Purpose.AUTHORIZATION), call.scene.habit("pkce") or Habit.NO_SERVER_METADATA
        if Habit.NO_RESOURCE_METADATA in call.scene:
            yield OLDER_SERVER
        elif sent or call.made(Purpose.SERVER_METADATA):
            summary = f"The client goes on with an authorization server that has {lacks}"
            yield Breach(None, summary, "it stops", request_of(sent[0]), lacks) if sent else PASS


def _answer_to(exchange: WebExchange) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(exchange.response.header("location") or "").query))


def _redemption(view: AuthView, answer: dict[str, str]) -> WebExchange | None:
    return next(
        (one for one in view.exchanges if one.request.params.get("code") == answer.get("code", ABSENT)), None
    )


@client_auth_rule(
    "client-checks-iss", MUST, PAGE + "authorization-response-validation", MODERN, needs="a wrong `iss`"
)
def checks_iss(view: AuthView) -> Checks:
    """A client redeems no code, and shows no error, that came with a wrong `iss` or without an advertised one."""
    for one in view.made(Purpose.AUTHORIZATION):
        answer, call = _answer_to(one), view.call_of(one)
        metadata = view.document_before(one, Purpose.SERVER_METADATA)
        is_due = "iss" in answer or get(metadata, "authorization_response_iss_parameter_supported") is True
        if not answer or not is_due or answer.get("iss") == get(metadata, "issuer") or metadata is ABSENT:
            continue
        habit = call.scene.habit("iss") or "a wrong iss"
        if redeemed := _redemption(view, answer):
            yield Breach(
                None,
                f"The client redeems a code that came with {habit}",
                "it stops",
                request_of(redeemed),
                habit,
            )
        elif DENIAL in str(call.outcome):
            summary = "The client shows an error that came from another issuer"
            yield Breach(None, summary, "only that the issuer is wrong", outcome_of(view, call), "error")
        else:
            yield PASS


@client_auth_rule(
    "client-checks-state", SHOULD, on_security("open-redirection"), WITH_RESOURCE_METADATA, needs="a 401"
)
def checks_state(view: AuthView) -> Checks:
    """A client sends `state`, and redeems no code that came back with another or with none."""
    for one in view.made(Purpose.AUTHORIZATION):
        state, answer = one.request.params.get("state"), _answer_to(one)
        if state is None:
            yield Breach(
                None, "The authorization request has no `state`", "a state", request_of(one), "not sent"
            )
        elif answer.get("state") != state and (redeemed := _redemption(view, answer)):
            habit = Habit.WRONG_STATE if "state" in answer else Habit.NO_STATE
            yield Breach(
                None,
                f"The client redeems a code that came with {habit}",
                "it stops",
                request_of(redeemed),
                habit,
            )
        else:
            yield PASS
