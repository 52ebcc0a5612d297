"""The mode `low-level` on `mcp`. As with server.py, importing builds the server and starts nothing."""

from typing import Any

import anyio
from declared import takes
from low_level import calling, constructor, decorators, reading, tasks
from low_level.base import Server
from mcp.server.stdio import stdio_server

_api = constructor if takes(Server, "on_call_tool") else decorators

calling.omit_unserved()
reading.omit_unserved()
server = _api.build()
tasks.enable(server)


def http_app() -> Any:
    """None from a release with no Streamable HTTP."""
    return _api.http_app(server)


async def serve() -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def main() -> None:
    """Serve stdio until it closes."""
    anyio.run(serve)


if __name__ == "__main__":
    main()
