import json
import shlex

import pytest

from harness.wrapping import unwrapped
from releases.running import skew

pytestmark = pytest.mark.sdk

SCRIPT = 'from mcp.server.fastmcp import FastMCP\nFastMCP("x").run()\n'


def case(folder, message, revision="2024-11-05", **members):
    stored = {"format": 1, "revision": revision, "steps": [{"send": {"jsonrpc": "2.0", **message}}]}
    (folder / "case.json").write_text(json.dumps(stored | members))
    return folder / "case.json"


def test_the_fix_of_a_crash_is_found_whatever_the_file_records(tmp_path):
    file = case(tmp_path, {"id": 1, "method": "tools/call"}, rule="server-survives", fails_on=["mcp==1.9.4"])
    done = skew("bisect", "mcp>=1.9.3,<=1.9.4", "--case", file)
    assert (done.returncode, done.stdout.splitlines()[0]) == (
        0,
        "Fails on 1.9.3: already in 1.9.3, fixed in 1.9.4.",
    )


def test_a_window_between_good_ends(tmp_path):
    done = skew("bisect", "mcp>=1.9.3,<=1.12.1", "--case", case(tmp_path, {"id": "0", "method": "ping"}))
    assert "Fails on 1.9.4 to 1.12.0: introduced in 1.9.4, fixed in 1.12.1." in done.stdout


def test_nothing_judged(tmp_path):
    done = skew("bisect", "mcp==1.9.3", "--case", case(tmp_path, {"id": 1, "method": "ping"}, "2025-11-25"))
    assert done.returncode == 2
    assert "1.9.3: it does not speak 2025-11-25" in done.stdout


def test_the_hint_of_a_diagnosis_leads_to_the_pin(tmp_path):
    (tmp_path / "my server.py").write_text(SCRIPT)
    (tmp_path / "r.txt").write_text("mcp[cli]>=1.2.0\n")
    failed = skew("run", "mcp==2.0.0", "--server", "my server.py", "--requirements", "r.txt", cwd=tmp_path)
    hint = next(line for line in failed.stdout.splitlines() if "mcp-skew bisect" in line)
    done = skew(*shlex.split(hint)[1:], cwd=tmp_path)
    good, *rest, pin = done.stdout.partition("\n\n")[0].splitlines()
    bad = unwrapped("\n".join(rest))
    assert (done.returncode, good, pin) == (0, "last good   1.30.0", "pin         mcp<2")
    assert bad.startswith("first bad 2.0.0")
    assert "No module named 'mcp.server.fastmcp'" in bad


def test_an_intended_difference_is_no_fault():
    done = skew("bisect", "mcp==2.0.0", "--case", "changelog-349b576c")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "It fails on no release that was judged.")
