"""Print this release's own method tables as one JSON object, to be audited against ours.

The tables are reported as they stand. A release without `mcp_types.methods` has none, which gives
empty lists; one whose module is broken or has another shape fails, rather than passing for empty.
"""

import importlib
import importlib.util
import json
from typing import Any

MESSAGE_TABLES = {
    "CLIENT_REQUESTS": ("client", "request"),
    "CLIENT_NOTIFICATIONS": ("client", "notification"),
    "SERVER_REQUESTS": ("server", "request"),
    "SERVER_NOTIFICATIONS": ("server", "notification"),
}
# The SDK names these for who answers; the value is who asked.
RESULT_TABLES = {"SERVER_RESULTS": "client", "CLIENT_RESULTS": "server"}


def describe() -> dict[str, list[Any]]:
    if not (importlib.util.find_spec("mcp_types") and importlib.util.find_spec("mcp_types.methods")):
        return {"revisions": [], "rows": [], "results": []}
    methods = importlib.import_module("mcp_types.methods")
    return {
        "revisions": sorted(importlib.import_module("mcp_types.version").KNOWN_PROTOCOL_VERSIONS),
        "rows": [
            {"method": method, "revision": revision, "sender": sender, "kind": kind}
            for table, (sender, kind) in MESSAGE_TABLES.items()
            for method, revision in sorted(getattr(methods, table))
        ],
        "results": [
            {"method": method, "revision": revision, "sender": sender}
            for table, sender in RESULT_TABLES.items()
            for method, revision in sorted(getattr(methods, table))
        ],
    }


if __name__ == "__main__":
    print(json.dumps(describe()))
