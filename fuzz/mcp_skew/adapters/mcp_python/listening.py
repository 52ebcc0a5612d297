"""Serve on a free port of 127.0.0.1 until killed. The first line of output is the endpoint's URL."""

import socket
from collections.abc import Callable
from typing import Any


class Listener:
    def __init__(self) -> None:
        # asyncio turns Nagle's algorithm off only where the protocol is named, as when uvicorn binds.
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        self._socket.bind(("127.0.0.1", 0))
        self.port: int = self._socket.getsockname()[1]
        self.origin = f"http://127.0.0.1:{self.port}"

    def serve(self, app: Any, path: str) -> None:
        # The first releases do not depend on it.
        import uvicorn

        self._server_class(path)(uvicorn.Config(app, log_level="error", access_log=False)).run()

    def serve_through(self, run: Callable[[], object], path: str) -> None:
        """`run` is the SDK's own way to serve, which then gets this socket in place of one of its own."""
        import uvicorn

        uvicorn.Server = self._server_class(path)  # type: ignore[misc]
        run()

    def _server_class(self, path: str) -> Any:
        import uvicorn

        listener, origin = self._socket, self.origin

        class Announcing(uvicorn.Server):
            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                await super().startup([listener])
                if self.started:
                    # Some releases of fastmcp end the default path with a slash, and redirect to it.
                    own = getattr(getattr(self.config.app, "state", None), "path", path)
                    print(f"{origin}{own}", flush=True)

        return Announcing
