"""The reference server behind the release's own verifier of JSON Web Tokens. Importing starts nothing.

The first line of output is the endpoint's URL, or `unsupported` from a release with no resource server.
"""

import importlib
import importlib.util

from server import build

# isort: split
# Importing `server` has put the other family's folder within reach.
import tasks
from mcp_python import http_modes
from mcp_python.listening import Listener
from mcp_python.tokens import AUTHORIZATION


def main() -> None:
    name = "fastmcp.server.auth"
    sdk = importlib.import_module(name) if importlib.util.find_spec(name) else None
    if sdk is None or not hasattr(sdk, "RemoteAuthProvider"):
        print("unsupported", flush=True)
        return
    listener, data = Listener(), AUTHORIZATION.value
    url = f"{listener.origin}/mcp"
    verifier = sdk.JWTVerifier(
        public_key=data["key"],
        algorithm="HS256",
        issuer=data["issuer"],
        audience=url,
        required_scopes=[data["scope"]],
    )
    takes_base = http_modes.takes(sdk.RemoteAuthProvider, "base_url")
    place = {"base_url": listener.origin} if takes_base else {"resource_server_url": url}
    server = build(auth=sdk.RemoteAuthProvider(verifier, [data["issuer"]], **place))
    if tasks.IS_INSTALLED:
        tasks.add_to(server)
    listener.serve(http_modes.fastmcp_app(server, "auth", {"path": "/mcp"}), "/mcp")


if __name__ == "__main__":
    main()
