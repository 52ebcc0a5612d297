"""The clients that an authorization server knows: how they are registered, and how they prove who they are."""

from collections.abc import Callable
from dataclasses import dataclass

from hypothesis_mcp.case.auth_habits import Habit
from hypothesis_mcp.case.headers import JSON
from hypothesis_mcp.jsontext import Json, get, items
from mcp_skew.model.web import Objection, WebRequest, WebResponse
from mcp_skew.protocol.oauth import caller
from mcp_skew.protocol.oauth.layout import METHODS, IssuerLayout
from mcp_skew.protocol.oauth.responses import FAILURE, Refused, as_json

REFUSAL = "this redirect URI is not allowed here"
_BASIC, _POST, _NONE = METHODS
_OPTIONAL_URIS = ("client_uri", "logo_uri", "tos_uri", "policy_uri")


@dataclass(frozen=True)
class Client:
    id: str
    redirect_uris: tuple[str, ...]
    secret: str | None = None

    def has_redirect(self, uri: str) -> bool:
        """A URL library adds the slash to a URI with no path, and to RFC 3986 that is the same URI."""
        return any(uri == own or (own.count("/") == 2 and uri == f"{own}/") for own in self.redirect_uris)


class Clients:
    def __init__(self, new_name: Callable[[str], str], *, knows_preset: bool) -> None:
        self._new_name, self._knows_preset = new_name, knows_preset
        self.registered: dict[str, Client] = {}

    def find(self, id: str | None, layout: IssuerLayout) -> Client:
        scene, uris = layout.scene, (caller.redirect_uri(layout.scene),)
        if id is None:
            raise Refused("invalid_request", Objection.NO_CLIENT_ID)
        if id == caller.PRESET_ID and self._knows_preset:
            return Client(id, uris, caller.preset(scene).get("client_secret"))
        if id == caller.DOCUMENT and Habit.DOCUMENTS in scene:
            return Client(id, uris)
        if id not in self.registered:
            raise Refused("invalid_client", "this client is not known here")
        return self.registered[id]

    def authenticate(self, request: WebRequest, layout: IssuerLayout) -> Client:
        basic, posted = request.basic, request.params.get("client_secret")
        id, secret = basic or (request.params.get("client_id"), posted)
        client = self.find(id, layout)
        if basic and posted:
            raise Refused("invalid_request", Objection.TWO_METHODS)
        if client.secret is None:
            return client
        if not secret:
            raise Refused("invalid_client", Objection.NO_SECRET)
        if (_BASIC if basic else _POST) not in layout.methods:
            raise Refused("invalid_client", Objection.METHOD)
        if secret != client.secret:
            raise Refused("invalid_client", Objection.WRONG_SECRET)
        return client

    def register(self, request: WebRequest, layout: IssuerLayout) -> WebResponse:
        asked, habit = request.json, layout.scene.habit("registration")
        if not (isinstance(asked, dict) and (request.header("content-type") or "").startswith(JSON)):
            raise Refused("invalid_client_metadata", Objection.MEDIA_TYPE)
        if not (uris := tuple(one for one in items(asked, "redirect_uris") if isinstance(one, str))):
            raise Refused("invalid_redirect_uri", Objection.NO_REDIRECT_URIS)
        if habit is Habit.REGISTRATION_REFUSED:
            raise Refused("invalid_redirect_uri", REFUSAL)
        if habit is Habit.REGISTRATION_500:
            return FAILURE
        # RFC 7591 makes Basic the default, and lets a server replace what was asked for.
        wish = get(asked, "token_endpoint_auth_method")
        method = wish if wish in layout.methods else layout.methods[0]
        odd = caller.ODD_CHARACTERS * (Habit.ODD_SECRETS in layout.scene)
        client = Client(
            self._new_name("client"), uris, None if method == _NONE else self._new_name("secret") + odd
        )
        self.registered[client.id] = client
        given: Json = {"client_id": client.id, "token_endpoint_auth_method": method}
        given |= {"client_secret": client.secret, "client_secret_expires_at": 0} if client.secret else {}
        return as_json(_registration(asked, habit) | given, 200 if habit is Habit.REGISTRATION_200 else 201)


def _registration(asked: Json, habit: Habit | None) -> Json:
    """The metadata that the server says it has registered."""
    match habit:
        case Habit.LEAN_REGISTRATION:
            return {}
        case Habit.BLANK_REGISTRATION | Habit.NULL_REGISTRATION:
            return dict.fromkeys(_OPTIONAL_URIS, "" if habit is Habit.BLANK_REGISTRATION else None) | asked
        case Habit.NO_REFRESH_GRANT:
            return asked | {"grant_types": ["authorization_code"]}
        case Habit.RICH_REGISTRATION:
            grants = [*items(asked, "grant_types"), "urn:ietf:params:oauth:grant-type:device_code"]
            more = {
                "client_id_issued_at": 1_700_000_000,
                "response_types": ["code", "none"],
                "x-more": {"a": [1]},
            }
            return asked | more | {"grant_types": grants}
    return asked
