"""The mode `low-level` on HTTP+SSE: the author mounts the transport, here below a path and with a relative endpoint.

Importing starts nothing.
"""

from typing import Any

import http_modes
from listening import Listener
from low_level_server import server
from mcp.server.sse import SseServerTransport
from starlette.applications import Starlette
from starlette.routing import Mount, Route

PREFIX = "/api"


def main() -> None:
    is_guarded = http_modes.takes(SseServerTransport, "security_settings")
    guard = {"security_settings": http_modes.security()} if is_guarded else {}
    transport = SseServerTransport("messages/", **guard)

    class Stream:
        """Starlette takes a function for a handler of requests, and any other callable for an app."""

        async def __call__(self, *asgi: Any) -> None:
            async with transport.connect_sse(*asgi) as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())

    routes = [Route("/sse", Stream(), methods=["GET"]), Mount("/messages/", transport.handle_post_message)]
    Listener().serve(Starlette(routes=[Mount(PREFIX, routes=routes)]), f"{PREFIX}/sse")


if __name__ == "__main__":
    main()
