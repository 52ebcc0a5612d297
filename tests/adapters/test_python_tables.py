import json
import subprocess
from pathlib import Path

import pytest

from targets.building import build, python_of

pytestmark = pytest.mark.sdk

TABLES = Path(__file__).parents[2] / "fuzz/mcp_skew/adapters/mcp_python/tables.py"
LEGACY = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
MODERN = "2026-07-28"


def tables(release):
    python = python_of(build(f"mcp=={release}"))
    return json.loads(subprocess.check_output([python, TABLES], timeout=60))


def revisions(rows, **fields):
    return [row["revision"] for row in rows if fields.items() <= row.items()]


def test_a_release_without_tables_gives_empty_lists():
    assert tables("1.30.0") == {"revisions": [], "rows": [], "results": []}


@pytest.mark.parametrize("release", ["2.0.0", "2.4.1"])
def test_rows_carry_their_sender_and_kind(release):
    found = tables(release)
    rows, results = found["rows"], found["results"]
    assert found["revisions"] == [*LEGACY, MODERN]
    assert revisions(rows, method="ping", sender="client", kind="request") == LEGACY
    assert revisions(rows, method="server/discover", sender="client", kind="request") == [MODERN]
    assert revisions(rows, method="roots/list", sender="server", kind="request") == LEGACY
    assert revisions(rows, method="notifications/initialized", sender="client", kind="notification") == LEGACY
    assert revisions(rows, method="notifications/message", sender="server", kind="notification") == [
        *LEGACY,
        MODERN,
    ]
    assert revisions(results, method="tools/call", sender="client") == [*LEGACY, MODERN]
    assert revisions(results, method="roots/list", sender="server") == LEGACY
