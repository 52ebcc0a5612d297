"""Serve a user's Python server over HTTP, whichever transport its own code asks its SDK for.

As with a reference server, the first line of output is the endpoint's URL, or `unsupported`.
"""

import asyncio
import contextlib
import os
import socket
import threading
from collections.abc import AsyncIterator, Callable
from typing import Any

# What a script gets in place of the streams of stdio.
STREAM = object()
# The coroutines with which an SDK's server begins to serve.
ENTRANCES = ("run_async", "run_stdio_async", "run_sse_async", "run_http_async", "run_streamable_http_async")


class Front:
    def __init__(self, mode: str, modes: Any) -> None:
        """`modes` is the module `http_modes`."""
        self.mode, self.modes = mode, modes
        self.patches: dict[str, Callable[[Any], None]] = {
            "mcp.server.fastmcp.server": lambda module: self.divert(module.FastMCP, modes.app),
            "mcp.server.mcpserver.server": lambda module: self.divert(module.MCPServer, modes.app),
            "fastmcp.server.server": lambda module: self.divert(module.FastMCP, modes.fastmcp_app),
            "mcp.server.lowlevel.server": lambda module: self.divert_low_level(module.Server),
            "mcp.server.stdio": lambda module: setattr(module, "stdio_server", no_stdio),
        }

    def around(self, run: Callable[[], object]) -> None:
        """Run the user's code with no input, and with what it prints kept apart from the URL."""
        self.input, self.output = os.dup(0), os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        try:
            run()
        except SystemExit as stop:
            if stop.code:
                raise
        self.announce("unsupported")

    def announce(self, line: str) -> None:
        with contextlib.suppress(OSError):
            os.write(self.output, f"{line}\n".encode())

    def divert(self, kind: Any, make_app: Callable[..., Any]) -> None:
        async def serve(server: Any, *arguments: Any, **options: Any) -> None:
            await self.serve(make_app(server, self.mode, options))

        for name in ENTRANCES:
            if hasattr(kind, name):
                setattr(kind, name, serve)

    def divert_low_level(self, kind: Any) -> None:
        run = kind.run

        async def serve(server: Any, *arguments: Any, **options: Any) -> None:
            given = [*arguments, *options.values()]
            if not any(one is STREAM for one in given):
                await run(server, *arguments, **options)  # One HTTP session.
                return
            for own in (one for one in given if hasattr(one, "server_name")):
                server.create_initialization_options = lambda *_, own=own, **__: own
            await self.serve(self.modes.low_level_app(server, self.mode))

        kind.run = serve

    async def serve(self, app: Any) -> None:
        """Until the harness closes the input."""
        if app is None:
            return
        import uvicorn

        # asyncio turns Nagle's algorithm off only where the protocol is named, as when uvicorn binds.
        listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        listener.bind(("127.0.0.1", 0))
        config = uvicorn.Config(app, log_level="error", access_log=False, timeout_graceful_shutdown=0)
        server = uvicorn.Server(config)
        serving = asyncio.ensure_future(server.serve([listener]))
        while not (server.started or serving.done()):
            await asyncio.sleep(0.002)
        if not server.started:
            raise SystemExit(1)  # uvicorn has logged why.
        path = stream_path_of(app) if self.mode == self.modes.SSE else path_of(app)
        self.announce(f"http://127.0.0.1:{listener.getsockname()[1]}{path}")

        def stop_at_end_of_input() -> None:
            os.read(self.input, 1)
            server.should_exit = True

        threading.Thread(target=stop_at_end_of_input, daemon=True).start()
        await serving


@contextlib.asynccontextmanager
async def no_stdio(*arguments: Any, **options: Any) -> AsyncIterator[tuple[object, object]]:
    yield STREAM, STREAM


def path_of(app: Any) -> str:
    """The endpoint's route is the one that is an app, where the author's own are functions."""
    for route in app.routes:
        if not hasattr(getattr(route, "endpoint", None), "__name__") and ".well-known" not in route.path:
            return str(route.path) + "/" * (not hasattr(route, "endpoint"))
    return "/mcp"


def stream_path_of(app: Any) -> str:
    """The route of the event stream comes just before the mount that takes the POSTs."""
    mount = next(at for at, route in enumerate(app.routes) if not hasattr(route, "endpoint"))
    return str(app.routes[mount - 1].path)
