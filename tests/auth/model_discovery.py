"""How the model OAuth client finds its authorization server."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from auth.model_web import Failed, fetch


@dataclass
class Found:
    resource: dict
    """The resource metadata, which is empty for a server of 2025-03-26."""
    issuer: str
    server: dict


def origin_of(url):
    return "{}://{}".format(*urlsplit(url))


async def discover(host, fault, url, challenge):
    if fault == "gives_up_at_once":
        raise Failed("HTTP 401")
    resource = await _first(host, fault, _resource_places(fault, url, challenge))
    if resource and not _is_own(fault, resource["resource"], url):
        raise Failed("the metadata is for another resource")
    issuer = (
        resource["authorization_servers"][-(fault == "takes_the_last_server")] if resource else origin_of(url)
    )
    server = await _first(host, fault, _server_places(fault, issuer))
    if not (server or resource):
        server = {f"{name}_endpoint": f"{issuer}/{path}" for name, path in _DEFAULTS.items()}
        return Found({}, issuer, server | {"issuer": issuer})
    named = server.get("issuer", "")
    is_respelled = fault == "forgives_a_slash" and named.rstrip("/") == issuer.rstrip("/")
    if not server or not (named == issuer or is_respelled or fault == "takes_any_issuer"):
        raise Failed("no metadata for the issuer")
    if "S256" not in server.get("code_challenge_methods_supported", ()) and fault != "assumes_pkce":
        raise Failed("the authorization server has no PKCE")
    return Found(resource, issuer, server)


_DEFAULTS = {"authorization": "authorize", "token": "token", "registration": "register"}


def _resource_places(fault, url, challenge):
    if "resource_metadata" in challenge and fault != "ignores_the_pointer":
        return [challenge["resource_metadata"]]
    root = f"{origin_of(url)}/.well-known/oauth-protected-resource"
    places = [*dict.fromkeys([root + urlsplit(url).path.removesuffix("/"), root])]
    return {"tries_the_root_first": places[::-1], "tries_only_the_path": places[:1]}.get(fault, places)


def _server_places(fault, issuer):
    origin, path = origin_of(issuer), urlsplit(issuer).path.removesuffix("/")
    places = [
        f"{origin}/.well-known/oauth-authorization-server{path}",
        f"{origin}/.well-known/openid-configuration{path}",
        f"{origin}{path}/.well-known/openid-configuration",
    ]
    others = {
        "tries_openid_first": places[::-1],
        "knows_no_openid": places[:1],
        "tries_a_place_of_its_own": [f"{origin}/.well-known/its-own", *places],
    }
    return [*dict.fromkeys(others.get(fault, places))]


async def _first(host, fault, places):
    headers = {} if fault == "names_no_version" else {"MCP-Protocol-Version": "2025-03-26"}
    for place in places:
        response = await fetch(host, "GET", place, headers, is_stamped=fault != "discovers_on_its_own")
        if response.status == 200 and response.json:
            return response.json
        if response.status != 404 and fault == "goes_on_only_after_404":
            raise Failed(f"HTTP {response.status}")
    return {}


def _is_own(fault, resource, url):
    if fault == "compares_prefixes":
        return url.startswith(resource)
    return resource.rstrip("/") in (url.rstrip("/"), origin_of(url)) or fault == "takes_any_resource"
