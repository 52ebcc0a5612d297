"""The SDK's `OAuthApp`, set up as the `auth` member of an order asks. It replaces the provider where both exist."""

from typing import Any

from auth_browser import visit
from client_sdk import find

_MODULE = "mcp.client.oauth"
App = find(_MODULE, "OAuthApp")
Storage = find(_MODULE, "InMemoryOAuthStore")
FEATURES = ["state", "errors", "document", "client_credentials"]


async def _ask_user(auth: Any, challenge: Any) -> None:
    request = await auth.start_authorization(challenge)
    await auth.finish_authorization(await visit(request.url))


def provider(url: str, auth: dict[str, Any], storage: Any) -> Any:
    metadata = dict(auth["metadata"])
    (redirect,), scope = metadata.pop("redirect_uris"), metadata.pop("scope", None)
    # The order names the redirect URI, so it cannot have the part that the SDK would vary by issuer.
    settings = {"redirect_uri": redirect, "allow_fixed_redirect_uri": True, "scopes": scope and scope.split()}
    if "preset" in auth:
        settings["client"] = find(_MODULE, "RegisteredClient")(**auth["preset"])
    if "client_credentials" in metadata["grant_types"]:
        settings |= {"grant": find(_MODULE, "client_credentials"), "scopes": settings["scopes"] or []}
    app = App(
        metadata.pop("client_name"),
        store=storage,
        authorization_handler=_ask_user,
        client_metadata_url=auth.get("document"),
        server_settings={url: find(_MODULE, "ServerSettings")(registration_params=metadata, **settings)},
    )
    return app.auth(url, user_id="user")
