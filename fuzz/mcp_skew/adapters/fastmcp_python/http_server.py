"""The reference server on the release's own Streamable HTTP stack. The first argument, if any, is the mode.

The first line of output is the endpoint's URL, or `unsupported` from a release with no such stack or mode.
As with server.py, importing starts nothing.
"""

import importlib
import sys
from functools import partial

import server as ordinary

# isort: split
# Importing `server` has put the other family's folder within reach.
from mcp_python import http_modes
from mcp_python.listening import Listener

MODE = "".join(sys.argv[1:2])
server = importlib.import_module("paged_server").server if MODE == "low-level" else ordinary.server


def main() -> None:
    make_app = getattr(server, "http_app", None) or getattr(server, "streamable_http_app", None)
    if make_app is None or (options := http_modes.fastmcp_options(server, make_app, MODE)) is None:
        print("unsupported", flush=True)
        return
    listener = Listener()
    if http_modes.takes(make_app, "host_origin_protection") and not options:
        # `run` guards a loopback server by default, which the bare app does not.
        run = partial(server.run, "http", show_banner=False, host="127.0.0.1", port=listener.port)
        listener.serve_through(partial(run, log_level="error"), "/mcp/")
    else:
        # `run` takes no event store, so a mode asks the app for the guard.
        listener.serve(http_modes.fastmcp_app(server, MODE), "/mcp/")


if __name__ == "__main__":
    main()
