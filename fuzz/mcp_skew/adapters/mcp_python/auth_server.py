"""The reference server behind the release's own bearer middleware. Importing starts nothing.

The first line of output is the endpoint's URL, or `unsupported` from a release with no such middleware.
"""

import importlib
from typing import Any

import http_modes
from declared import takes
from listening import Listener
from mcp.server import lowlevel
from sdk_compat import Server
from tokens import AUTHORIZATION, claims_of

# Only one of the two servers is imported, as each notes what it omits.
if hasattr(lowlevel.Server, "experimental"):
    import low_level_server

    def build(**options: object) -> Any:
        """Only the low-level server has tasks, and only the high-level one mounts the middleware around it."""
        high_level: Any = Server
        front = high_level("reference", **options)
        front._mcp_server = low_level_server.server
        return front

else:
    from server import build


class Verifier:
    async def verify_token(self, token: str) -> Any:
        if (claims := claims_of(token)) is None:
            return None
        # A release ignores the members that it does not know.
        return importlib.import_module("mcp.server.auth.provider").AccessToken(
            token=token,
            client_id=claims["client_id"],
            subject=claims["sub"],
            scopes=claims["scope"].split(),
            expires_at=claims["exp"],
            resource=claims["aud"],
        )

    # At first a server was its own authorization server, and the middleware asked that under this name.
    load_access_token = verify_token


def options(url: str, origin: str) -> dict[str, Any]:
    settings = importlib.import_module("mcp.server.auth.settings").AuthSettings
    if "validate_token_resource" not in settings.model_fields:
        AUTHORIZATION["checks"].omit("audience")
    wanted = {"required_scopes": [AUTHORIZATION.value["scope"]], "validate_token_resource": True}
    if not takes(Server, "token_verifier"):
        return {"auth": settings(issuer_url=origin, **wanted), "auth_server_provider": Verifier()}
    auth = settings(issuer_url=AUTHORIZATION.value["issuer"], resource_server_url=url, **wanted)
    return {"auth": auth, "token_verifier": Verifier()}


def main() -> None:
    listener, has_middleware = (
        Listener(),
        takes(Server, "token_verifier") or takes(Server, "auth_server_provider"),
    )
    server = has_middleware and build(**options(f"{listener.origin}/mcp", listener.origin))
    if server and (app := http_modes.app(server, "auth")):
        listener.serve(app, "/mcp")
    else:
        print("unsupported", flush=True)


if __name__ == "__main__":
    main()
