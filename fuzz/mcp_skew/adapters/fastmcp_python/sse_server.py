"""The reference server on HTTP+SSE, as the release's own `run` serves it. Importing starts nothing."""

from typing import Any

from server import server

# isort: split
# Importing `server` has put the other family's folder within reach.
from mcp_python.http_modes import takes
from mcp_python.listening import Listener


def main() -> None:
    listener, quiet = Listener(), {"show_banner": False} if takes(server.run, "show_banner") else {}
    options: dict[str, Any] = {"host": "127.0.0.1", "port": listener.port, "log_level": "error"} | quiet
    listener.serve_through(lambda: server.run("sse", **options), "/sse")


if __name__ == "__main__":
    main()
