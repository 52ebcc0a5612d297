"""The reference server on `fastmcp`: the official SDK's script, with this folder's `asking` and `sdk_compat`."""

import sys
from pathlib import Path

# Behind this folder, whose modules take the place of those of the same name.
ADAPTERS = Path(__file__).resolve().parents[1]
sys.path[1:1] = [str(ADAPTERS / "mcp_python"), str(ADAPTERS)]

from mcp_python.server import build as build  # noqa: E402
from mcp_python.server import main  # noqa: E402
from mcp_python.server import server as server  # noqa: E402

if __name__ == "__main__":
    main()
