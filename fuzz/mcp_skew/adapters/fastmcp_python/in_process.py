"""The reference server's fronts, for a fuzzer that runs them on its own event loop."""

import importlib
from typing import Any

import server as ordinary

# isort: split
# Importing `server` has put the other family's folder within reach.
from mcp_python import http_modes


def _server(mode: str) -> Any:
    return importlib.import_module("paged_server").server if mode == "low-level" else ordinary.server


async def serve_stdio(mode: str) -> None:
    serve = _server(mode).run_stdio_async
    await serve(**{"show_banner": False} if http_modes.takes(serve, "show_banner") else {})


def http_app(mode: str) -> Any:
    """A new ASGI app, as an app's lifespan runs only once. None from a release that lacks the mode."""
    return http_modes.fastmcp_app(_server(mode), mode)
