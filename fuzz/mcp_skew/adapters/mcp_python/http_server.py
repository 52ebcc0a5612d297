"""The reference server on the release's own Streamable HTTP stack. The first argument, if any, is the mode.

The first line of output is the endpoint's URL, or `unsupported` from a release with no such stack or mode.
As with server.py, importing starts nothing.
"""

import sys
from typing import Any

import http_modes
from listening import Listener

MODE = "".join(sys.argv[1:2])
# Only one of the two is imported, as each notes what it omits.
if MODE == "low-level":
    from low_level_server import http_app
else:
    from server import server

    def http_app() -> Any:
        return http_modes.app(server, MODE)


def main() -> None:
    if (app := http_app()) is None:
        print("unsupported", flush=True)
    else:
        Listener().serve(app, "/mcp")


if __name__ == "__main__":
    main()
