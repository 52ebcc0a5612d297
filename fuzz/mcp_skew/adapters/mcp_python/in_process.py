"""The reference server's two fronts, for a fuzzer that runs them on its own event loop."""

from typing import Any

import server as reference


async def serve_stdio() -> None:
    await reference.server.run_stdio_async()


def http_app() -> Any:
    """A new ASGI app; None from a release with no Streamable HTTP. An app's lifespan runs only once."""
    fresh = reference.build()
    return fresh.streamable_http_app() if hasattr(fresh, "streamable_http_app") else None
