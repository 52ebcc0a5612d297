"""The reference server on `fastmcp`: the official SDK's script, with this folder's `asking` and `sdk_compat`."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from mcp_python.server import main
from mcp_python.server import server as server

if __name__ == "__main__":
    main()
