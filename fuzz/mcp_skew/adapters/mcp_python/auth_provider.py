"""The SDK's OAuth provider, set up as the `auth` member of an order asks. What a release takes is found by looking."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from auth_browser import visit
from client_sdk import find, parameters

Provider = find("mcp.client.auth", "OAuthClientProvider")
_EXTENSIONS = "mcp.client.auth.extensions"
_HAS_EXTENSIONS = Provider and hasattr(find("mcp.client", "auth"), "__path__")
_Machine: Any = _HAS_EXTENSIONS and find(
    f"{_EXTENSIONS}.client_credentials", "ClientCredentialsOAuthProvider"
)
_HAS = {
    "state": True,
    "document": Provider and "client_metadata_url" in parameters(Provider),
    "client_credentials": _Machine,
}
FEATURES = [name for name, has in _HAS.items() if has]


@dataclass
class Storage:
    """It outlives a connection, as a file would."""

    tokens: Any = None
    client: Any = None

    async def get_tokens(self) -> Any:
        return self.tokens and self.tokens.model_copy(deep=True)

    async def set_tokens(self, tokens: Any) -> None:
        self.tokens = tokens and tokens.model_copy(deep=True)

    async def get_client_info(self) -> Any:
        return self.client and self.client.model_copy(deep=True)

    async def set_client_info(self, client: Any) -> None:
        self.client = client and client.model_copy(deep=True)


class Browser:
    _location = ""

    async def visit(self, url: str) -> None:
        self._location = await visit(url)

    async def callback(self) -> Any:
        got = dict(parse_qsl(urlsplit(self._location).query))
        if "code" not in got:
            raise PermissionError("the user came back with no code")
        result = find("mcp.shared.auth", "AuthorizationCodeResult")
        return result.model_validate(got) if result else (got["code"], got.get("state"))


def provider(url: str, auth: dict[str, Any], storage: Storage) -> Any:
    preset, metadata = auth.get("preset"), auth["metadata"]
    if "client_credentials" in metadata["grant_types"]:
        scope = metadata.get("scope")
        wanted = auth["preset"] | {"scope": scope, "scopes": scope}
        return _Machine(url, storage, **{k: v for k, v in wanted.items() if k in parameters(_Machine)})
    if preset and storage.client is None:
        storage.client = find("mcp.shared.auth", "OAuthClientInformationFull").model_validate(
            metadata | preset
        )
    browser, document = Browser(), {"client_metadata_url": auth["document"]} if "document" in auth else {}
    own = find("mcp.shared.auth", "OAuthClientMetadata").model_validate(metadata)
    return Provider(url, own, storage, browser.visit, browser.callback, **document)
