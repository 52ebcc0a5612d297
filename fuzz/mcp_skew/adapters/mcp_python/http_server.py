"""The reference server on the release's own Streamable HTTP stack. The first argument, if any, is the mode.

The first line of output is the endpoint's URL, or `unsupported` from a release with no such stack or mode.
As with server.py, importing starts nothing.
"""

import socket
import sys
from typing import Any

import http_modes

MODE = "".join(sys.argv[1:2])
# Only one of the two is imported, as each notes what it omits.
if MODE == "low-level":
    from low_level_server import http_app
else:
    from server import server

    def http_app() -> Any:
        return http_modes.app(server, MODE)


def main() -> None:
    """Serve on a free port of 127.0.0.1 until killed."""
    if (app := http_app()) is None:
        print("unsupported", flush=True)
        return
    # The first releases do not depend on it.
    import uvicorn

    class Announcing(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)

    config = uvicorn.Config(app, log_level="error", access_log=False)
    # asyncio turns Nagle's algorithm off only where the protocol is named, as when uvicorn binds.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    Announcing(config).run([listener])


if __name__ == "__main__":
    main()
