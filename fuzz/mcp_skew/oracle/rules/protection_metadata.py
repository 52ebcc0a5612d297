"""What a protected server tells a client that has no token."""

import re
from urllib.parse import urlsplit

from hypothesis_mcp.case.steps import Destination
from hypothesis_mcp.jsontext import Json, get, items
from hypothesis_mcp.spec.revisions import V2025_03_26
from mcp_skew.model.profile import Protection
from mcp_skew.oracle.http_exchange import LOOK_FOR_METADATA, HttpExchange
from mcp_skew.oracle.protection import Discovery, challenge_in, document_of
from mcp_skew.oracle.registry import PASS, Breach, Checks, Precondition, Skipped, about, show
from mcp_skew.oracle.rules.clauses import MODERN
from mcp_skew.oracle.rules.oauth_common import (
    PAGE,
    RESOURCE_METADATA,
    SCOPES,
    WITH_RESOURCE_METADATA,
    WITH_SCOPES,
    auth_rule,
    on_security,
)
from mcp_skew.oracle.rules.protection import USES_OAUTH
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_WARNING, MUST, SHOULD

_LOOKED = Precondition(
    lambda view: Discovery.of(view).is_complete, "not every place for metadata was looked at"
)
_on_metadata = about(LOOK_FOR_METADATA, requires=(USES_OAUTH, _LOOKED))
_ELSEWHERE = Skipped("the challenge names metadata on another origin, which is not contacted")
_DIVERTED = Skipped("the metadata may be behind a redirect or a gateway's error")
_WELL_KNOWN = (Destination.PATH_METADATA, Destination.ROOT_METADATA)
_LOOPBACK = re.compile(r"http://(([^/]+\.)?localhost|127(\.[0-9]+){3}|\[::1\])(:[0-9]+)?")
_PORTS = {"http": "80", "https": "443"}
_NEEDS = "a protected server"


@auth_rule(
    "auth-follows-specification", SHOULD, PAGE + "protocol-requirements", needs="a server that answers 401"
)
@about(LOOK_FOR_METADATA, requires=(_LOOKED,))
def follows_specification(view: ServerView) -> Checks:
    """A server that asks for credentials says where a token is to be had, as the specification describes."""
    refusal, summary = (
        Discovery.of(view).refusal,
        "The server asks for credentials, but publishes no OAuth metadata",
    )
    if refusal and view.profile.protection is not None:
        breach = Breach(
            None,
            summary,
            "protected resource metadata",
            f"HTTP 401, and the challenge {show(refusal.header('www-authenticate'))}",
        )
        yield PASS if view.profile.protection is Protection.OAUTH else breach


@auth_rule("auth-resource-metadata", MUST, RESOURCE_METADATA, WITH_RESOURCE_METADATA, needs=_NEEDS)
@_on_metadata
def resource_metadata(view: ServerView) -> Checks:
    """Resource metadata is where the challenge says, or at a well-known address, and names an authorization server."""
    found = Discovery.of(view)
    named = found.requests.get(Destination.NAMED_METADATA)
    tried = [named] if named else [found.requests[to] for to in _WELL_KNOWN]
    if "/authorization/checks/metadata" in (view.profile.omitted or ()):
        yield Skipped("the SDK leaves the metadata to the author")
    elif found.named and not named and not found.resource_metadata:
        yield _ELSEWHERE
    elif not found.resource_metadata and any(map(_is_diverted, tried)):
        yield _DIVERTED
    elif found.resource_metadata is None:
        where = "where its challenge says" if named else "at either well-known address"
        yield Breach.of(
            tried[0], f"The server has no resource metadata {where}", "a JSON object, with no token", where
        )
    else:
        servers = get(document_of(found.resource_metadata), "authorization_servers")
        is_list = isinstance(servers, list) and servers and all(map(_is_url, servers))
        summary = "The resource metadata names no authorization server"
        yield PASS if is_list else Breach(None, summary, "a list of URLs", show(servers), "servers")


def _is_diverted(http: HttpExchange) -> bool:
    """Metadata is for those with no token, so a 401 is the server's own fault."""
    return not (http.reached_server or http.status == 401)


def _is_url(value: Json) -> bool:
    return isinstance(value, str) and value.lower().startswith(("https://", "http://"))


def _parts(url: str) -> tuple[str, str]:
    """The origin, as compared, and the path."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "", ""
    return (
        f"{parts.scheme}://{parts.netloc.lower().removesuffix(':' + _PORTS.get(parts.scheme, ''))}",
        parts.path,
    )


@auth_rule("auth-resource-identifier", MUST, RESOURCE_METADATA, WITH_RESOURCE_METADATA, needs=_NEEDS)
@_on_metadata
def resource_identifier(view: ServerView) -> Checks:
    """The metadata's `resource` is the server's own URL (RFC 9728, section 3.3).

    It is a warning if that is only a part of the URL, which many clients accept. The root's may name the origin.
    """
    found = Discovery.of(view)
    if (look := found.resource_metadata) is None or found.refusal is None:
        return
    resource, url = get(document_of(look), "resource"), found.refusal.request.target
    (origin, path), (own_origin, own_path) = (
        _parts(resource if isinstance(resource, str) else ""),
        _parts(url),
    )
    breach = Breach(None, "The resource metadata is for another resource", show(url), show(resource))
    is_above = (own_path.removesuffix("/") + "/").startswith(path.removesuffix("/") + "/")
    if not _is_url(resource) or "#" in resource:
        yield breach._replace(summary="The resource metadata has no valid `resource`", key="invalid")
    elif origin != own_origin and view.profile.loopback and view.profile.omitted is None:
        yield Skipped("a server on this machine may be set up for the address that it has in public")
    elif origin != own_origin or not is_above:
        yield breach
    elif path.removesuffix("/") == own_path.removesuffix("/") or (
        not path.strip("/") and _is_at_root(look.request.target)
    ):
        yield PASS
    else:
        summary = "The resource metadata names only a part of the server's URL"
        yield breach._replace(summary=summary, key="part", strength=IMPLIED_WARNING)


def _is_at_root(url: str) -> bool:
    return _parts(url)[1] == "/.well-known/oauth-protected-resource"


@auth_rule("auth-server-metadata", MUST, PAGE + "server-metadata-discovery", [V2025_03_26], needs=_NEEDS)
@_on_metadata
def server_metadata(view: ServerView) -> Checks:
    """A server has authorization server metadata at its root, or else the default endpoints, which is a warning."""
    found = Discovery.of(view)
    if found.has_server_metadata:
        yield PASS
    elif found.named or found.resource_metadata:
        yield Skipped("the server has the metadata of a later revision")
    elif "/authorization/checks/metadata" in (view.profile.omitted or ()):
        yield Skipped("the SDK leaves the metadata to the author")
    elif _is_diverted(found.requests[Destination.SERVER_METADATA]):
        yield _DIVERTED
    else:
        look, has_defaults = found.requests[Destination.SERVER_METADATA], found.has_default_endpoints
        summary = "The server has no authorization server metadata" + " and no default endpoints" * (
            not has_defaults
        )
        yield Breach.of(look, summary, "RFC 8414 metadata", strength=SHOULD if has_defaults else None)


@auth_rule(
    "auth-redirect-uri", MUST, PAGE + "security-considerations", [V2025_03_26], needs="the default endpoints"
)
@_on_metadata
def redirect_uri(view: ServerView) -> Checks:
    """A server that authorizes users itself sends none to a redirect URI that no client has registered."""
    found = Discovery.of(view)
    look = found.requests[Destination.UNKNOWN_CLIENT]
    if found.redirects_anywhere:
        summary = "The authorization endpoint redirects to a URI that is not registered"
        yield Breach(None, summary, "an error that is shown to the user", show(look.header("location")))
    elif look.status in (302, 303, 400):
        yield PASS


@auth_rule("auth-names-scopes", SHOULD, SCOPES, WITH_SCOPES, needs="a server that has scopes")
@_on_metadata
def names_scopes(view: ServerView) -> Checks:
    """A server that has scopes names them in its 401. From 2026-07-28 `offline_access` is not among them."""
    found = Discovery.of(view)
    assert found.refusal is not None
    challenged = (challenge_in(found.refusal) or {}).get("scope", "").split()
    supported = items(document_of(found.resource_metadata), "scopes_supported")
    if view.revision in MODERN and "offline_access" in (*challenged, *supported):
        yield Breach(
            None,
            "The server asks for the scope offline_access",
            "its own scopes",
            show([*challenged, *supported]),
            "offline",
        )
    elif supported or view.profile.omitted is not None:
        observed = show(found.refusal.header("www-authenticate"))
        yield (
            PASS
            if challenged
            else Breach(None, "The challenge of a 401 names no scope", "a `scope`", observed)
        )


@auth_rule("auth-https", MUST, on_security("communication-security"), needs=_NEEDS)
@_on_metadata
def uses_https(view: ServerView) -> Checks:
    """Each authorization server or endpoint that a server names uses HTTPS, unless it is on the same machine."""
    found = Discovery.of(view)
    own = document_of(found.requests[Destination.SERVER_METADATA])
    named = items(document_of(found.resource_metadata), "authorization_servers")
    named = [*named, *(get(own, f"{name}_endpoint") for name in ("authorization", "token", "registration"))]
    for url in filter(_is_url, named):
        is_safe = url.lower().startswith("https://") or _LOOPBACK.fullmatch(_parts(url)[0])
        yield (
            PASS
            if is_safe
            else Breach(None, "The server names an authorization server with no TLS", "https://", show(url))
        )
