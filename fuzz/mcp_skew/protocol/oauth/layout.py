"""Where everything is in a scene, and what its metadata and challenges say."""

from dataclasses import dataclass
from typing import Final
from urllib.parse import urlsplit

from hypothesis_mcp.case.auth_habits import Habit
from hypothesis_mcp.case.auth_steps import Scene
from hypothesis_mcp.jsontext import Json
from mcp_skew.model.web import AUTH_ORIGIN, MCP_ORIGIN, OTHER_ORIGIN, Purpose
from mcp_skew.protocol.well_known import resource_metadata_urls, server_metadata_urls

EXTRA_SCOPE: Final = "tools:write"
"""What a tool that needs a step-up asks for."""
METHODS: Final = ("client_secret_basic", "client_secret_post", "none")
FOREIGN_ORIGIN: Final = "http://elsewhere.invalid"

_Table = dict[Habit | None, str]
_PATHS: _Table = {
    Habit.NO_PATH: "",
    Habit.ROOT_PATH: "/",
    Habit.DEEP_PATH: "/a/B/mcp",
    Habit.SLASHED_PATH: "/mcp/",
    Habit.QUERY: "/mcp?tenant=a",
}
_ISSUERS: _Table = {
    Habit.ISSUER_PATH: f"{AUTH_ORIGIN}/tenant",
    Habit.ISSUER_DEEP_PATH: f"{AUTH_ORIGIN}/realms/A",
    Habit.ISSUER_SLASH: f"{AUTH_ORIGIN}/",
    Habit.ISSUER_SLASHED_PATH: f"{AUTH_ORIGIN}/tenant/",
    Habit.OWN_ISSUER: MCP_ORIGIN,
}
_RESOURCES: _Table = {
    Habit.ORIGIN_RESOURCE: MCP_ORIGIN,
    Habit.FOREIGN_RESOURCE: f"{FOREIGN_ORIGIN}/mcp",
    Habit.SIBLING_RESOURCE: f"{MCP_ORIGIN}/other",
    Habit.PREFIX_RESOURCE: f"{MCP_ORIGIN}/mc",
}
_CHALLENGED: _Table = {Habit.CHALLENGED_SCOPE: "read", Habit.CHALLENGED_SCOPES: "read files:list"}
_ENDPOINTS = {Purpose.AUTHORIZATION: "authorize", Purpose.TOKEN: "token", Purpose.REGISTRATION: "register"}
_ADVERTISED_ISS = (Habit.ISS, Habit.MISSING_ISS, Habit.WRONG_ISS, Habit.SLASHED_ISS, Habit.UPPER_ISS)


def with_other_slash(url: str) -> str:
    return url.removesuffix("/") if url.endswith("/") else f"{url}/"


@dataclass(frozen=True)
class ResourceLayout:
    scene: Scene

    @property
    def url(self) -> str:
        return MCP_ORIGIN + _PATHS.get(self.scene.habit("path"), "/mcp")

    @property
    def issuer(self) -> str:
        """That of the first authorization server. The second is always OTHER_ORIGIN."""
        is_own = Habit.NO_RESOURCE_METADATA in self.scene
        return MCP_ORIGIN if is_own else _ISSUERS.get(self.scene.habit("issuer"), AUTH_ORIGIN)

    @property
    def metadata_url(self) -> str | None:
        match self.scene.habit("resource metadata"):
            case Habit.NO_RESOURCE_METADATA:
                return None
            case Habit.METADATA_ELSEWHERE:
                return f"{MCP_ORIGIN}/about/resource.json?of=mcp"
            case Habit.METADATA_AT_ROOT:
                return resource_metadata_urls(self.url)[-1]
        return resource_metadata_urls(self.url)[0]

    @property
    def challenged_scope(self) -> str:
        return _CHALLENGED.get(self.scene.habit("challenged scopes"), "")

    def metadata(self, issuers: list[str]) -> Json:
        scene = self.scene
        # RFC 9728, 3.3: it is the URL that got the challenge, or else the one that the address was made from.
        is_guessed = Habit.METADATA_AT_ROOT in scene and scene.has_any(Habit.NO_POINTER, Habit.NO_CHALLENGE)
        own = MCP_ORIGIN if is_guessed else self.url
        own = with_other_slash(own) if Habit.RESPELLED_RESOURCE in scene else own
        document: Json = {"resource": _RESOURCES.get(scene.habit("resource"), own)}
        document["authorization_servers"] = issuers
        if habit := scene.habit("supported scopes"):
            document["scopes_supported"] = ["basic", "read"] if habit is Habit.SUPPORTED_SCOPES else []
        if Habit.RICH_METADATA in scene:
            document |= {
                "bearer_methods_supported": ["header", "body"],
                "resource_name": "é",
                "x-more": {"a": [1]},
            }
        if Habit.NULL_METADATA in scene:
            document = (
                dict.fromkeys(("resource_name", "resource_documentation", "scopes_supported")) | document
            )
        return document

    def challenges(self, error: str, scope: str) -> list[str]:
        """The values of `WWW-Authenticate`."""
        habit = self.scene.habit("challenge")
        pointer = self.metadata_url if habit is not Habit.NO_POINTER else None
        named = {"error": error, "scope": scope, "resource_metadata": pointer}
        params = [(name, f'"{value}"') for name, value in named.items() if value] or [("realm", '"mcp"')]
        scheme, equals = "Bearer", " = " if habit is Habit.SPACED else "="
        if habit is Habit.BARE_VALUES:
            params = [(name, v.strip('"') if v.strip('"').isidentifier() else v) for name, v in params]
        elif habit is Habit.OTHER_CASE:
            scheme, params = "bearer", [(name.upper(), value) for name, value in params]
        elif habit is Habit.LOOK_ALIKES:
            decoy = f'"{MCP_ORIGIN}/.well-known/oauth-protected-resource/decoy"'
            params[:0] = [
                ("realm", '"a, scope=decoy"'),
                ("x_scope", '"decoy"'),
                ("x_resource_metadata", decoy),
            ]
        own = f"{scheme} {', '.join(name + equals + value for name, value in params)}"
        others: dict[Habit | None, list[str]] = {
            Habit.NO_CHALLENGE: [],
            Habit.BASIC_FIRST: [f'Basic realm="a", {own}'],
            Habit.TWO_HEADERS: ['Basic realm="a"', own],
        }
        return others.get(habit, [own])


@dataclass(frozen=True)
class IssuerLayout:
    scene: Scene
    issuer: str

    def endpoint(self, purpose: Purpose) -> str:
        scene, name = self.scene, _ENDPOINTS[purpose]
        if Habit.NO_SERVER_METADATA in scene:
            return f"http://{urlsplit(self.issuer).netloc}/{name}"
        is_elsewhere = Habit.ENDPOINTS_ELSEWHERE in scene and self.issuer != OTHER_ORIGIN
        base = f"{OTHER_ORIGIN}/first" if is_elsewhere else self.issuer.removesuffix("/")
        return f"{base}/oauth/{name}" + "?tenant=a" * (Habit.ENDPOINT_QUERIES in scene)

    def purpose_at(self, address: str) -> Purpose | None:
        served = (one for one in _ENDPOINTS if one is not Purpose.REGISTRATION or self.registers)
        return next((one for one in served if self.endpoint(one).partition("?")[0] == address), None)

    @property
    def registers(self) -> bool:
        return Habit.NO_REGISTRATION not in self.scene

    @property
    def metadata_url(self) -> str | None:
        urls = server_metadata_urls(self.issuer)
        at: dict[Habit | None, str] = {None: urls[0], Habit.OPENID: urls[1], Habit.OPENID_APPENDED: urls[-1]}
        return at.get(self.scene.habit("server metadata"))

    @property
    def methods(self) -> tuple[str, ...]:
        """The ways in which a client may authenticate."""
        only: dict[Habit | None, tuple[str, ...]] = {
            Habit.ONLY_BASIC: METHODS[:1],
            Habit.ONLY_POST: METHODS[1:2],
        }
        return only.get(self.scene.habit("client authentication"), METHODS)

    def metadata(self) -> Json:
        scene = self.scene
        named: _Table = {
            Habit.FOREIGN_ISSUER: FOREIGN_ORIGIN,
            Habit.OTHER_TENANT: f"{self.issuer.removesuffix('/')}/other",
            Habit.RESPELLED_ISSUER: with_other_slash(self.issuer),
        }
        pkce: dict[Habit | None, list[str]] = {None: ["S256"], Habit.PLAIN_FIRST: ["plain", "S256"]}
        scopes: dict[Habit | None, list[str]] = {Habit.ISSUER_SCOPES: ["admin", "basic", "read"]}
        document: Json = {
            "issuer": named.get(scene.habit("named issuer"), self.issuer),
            "authorization_endpoint": self.endpoint(Purpose.AUTHORIZATION),
            "token_endpoint": self.endpoint(Purpose.TOKEN),
            "registration_endpoint": self.registers and self.endpoint(Purpose.REGISTRATION),
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials"],
            "token_endpoint_auth_methods_supported": [*self.methods],
            "code_challenge_methods_supported": (pkce | {Habit.ONLY_PLAIN: ["plain"]}).get(
                scene.habit("pkce")
            ),
            "scopes_supported": (scopes | {Habit.OFFLINE_ACCESS: ["offline_access"]}).get(
                scene.habit("issuer scopes")
            ),
            "client_id_metadata_document_supported": Habit.DOCUMENTS in scene,
            "authorization_response_iss_parameter_supported": scene.has_any(*_ADVERTISED_ISS),
        }
        document = {name: value for name, value in document.items() if value}
        if scene.has_any(Habit.OPENID, Habit.OPENID_APPENDED):
            document |= {
                "jwks_uri": f"{self.issuer.removesuffix('/')}/keys",
                "subject_types_supported": ["public"],
            }
            document["id_token_signing_alg_values_supported"] = ["RS256"]
        return _with_members_of(scene, document)


def _with_members_of(scene: Scene, document: Json) -> Json:
    match scene.habit("metadata members"):
        case Habit.LEAN_METADATA:
            del document["grant_types_supported"]
        case Habit.NULL_METADATA:
            return (
                dict.fromkeys(("revocation_endpoint", "service_documentation", "scopes_supported")) | document
            )
        case Habit.RICH_METADATA:
            document["response_types_supported"] += ["code id_token", "none"]
            document["grant_types_supported"] += ["urn:ietf:params:oauth:grant-type:device_code"]
            document["token_endpoint_auth_methods_supported"] += ["private_key_jwt", "tls_client_auth"]
            document["token_endpoint_auth_signing_alg_values_supported"] = ["ES256"]
            document["response_modes_supported"] = ["query", "fragment", "form_post", "query.jwt"]
            document["x-more"] = {"a": [1]}
    return document
