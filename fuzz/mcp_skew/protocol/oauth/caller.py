"""What the caller of a reference client gives it in a scene. A preset client is known to the first issuer."""

from typing import Final

from hypothesis_mcp.case.auth_habits import Habit, Setting
from hypothesis_mcp.case.auth_steps import Scene
from hypothesis_mcp.jsontext import Json
from mcp_skew.protocol.oauth.layout import METHODS, IssuerLayout, ResourceLayout

PRESET_ID: Final = "preset-client"
DOCUMENT: Final = "https://client.invalid/client.json"
"""The mock takes this client id for known, and fetches nothing."""
OWN_HEADER: Final = ("x-caller", "a")
STAMP: Final = ("x-callers-client", "a")
ODD_CHARACTERS: Final = ":+ %2F&="

_WISHES = {Setting.ASKS_FOR_BASIC: METHODS[0], Setting.ASKS_FOR_POST: METHODS[1]}


def redirect_uri(scene: Scene) -> str:
    """Nothing listens there, and nothing goes there."""
    return "http://localhost:3000" + "/callback" * (Setting.BARE_REDIRECT not in scene)


def preset(scene: Scene) -> Json:
    issuer = ResourceLayout(scene).issuer
    own = {"client_id": PRESET_ID, "issuer": issuer, "token_endpoint_auth_method": "none"}
    if scene.has_any(Setting.PRESET_SECRET, Setting.MACHINE):
        own["client_secret"] = "preset-secret" + ODD_CHARACTERS * (Habit.ODD_SECRETS in scene)
        own["token_endpoint_auth_method"] = IssuerLayout(scene, issuer).methods[0]
    return own


def client_metadata(scene: Scene) -> Json:
    grants = ["client_credentials"] if Setting.MACHINE in scene else ["authorization_code", "refresh_token"]
    own: Json = {"client_name": "reference", "redirect_uris": [redirect_uri(scene)], "grant_types": grants}
    own["response_types"] = ["code"]
    if Setting.ASKS_FOR_NOTHING not in scene:
        own["token_endpoint_auth_method"] = next((v for wish, v in _WISHES.items() if wish in scene), "none")
    return own | ({"scope": "callers"} if Setting.OWN_SCOPE in scene else {})


def configuration(scene: Scene) -> Json:
    """The member `auth` of an order to connect."""
    optional = {
        "preset": scene.is_preset and preset(scene),
        "document": Setting.DOCUMENT in scene and DOCUMENT,
        "headers": Setting.OWN_HEADER in scene and dict([OWN_HEADER]),
        "stamp": Setting.OWN_HTTP_CLIENT in scene and dict([STAMP]),
    }
    return {"metadata": client_metadata(scene)} | {name: value for name, value in optional.items() if value}
