import shlex

import pytest

from mcp_skew.runner.diagnosis import hint, missing_import
from mcp_skew.targets import Script, parse_target, prepare
from mcp_skew.targets.addresses import from_command
from releases.running import run

SCRIPT = """\
from mcp.server.fastmcp import FastMCP

app = FastMCP("example")

@app.tool(annotations={"readOnlyHint": True})
def add(a: int, b: int) -> int:
    return a + b

if __name__ == "__main__":
    app.run()
"""
GONE = "ModuleNotFoundError: No module named 'mcp.server.fastmcp'"


@pytest.fixture
def server(tmp_path):
    (file := tmp_path / "my  server's.py").write_text(SCRIPT)
    return str(file)


@pytest.mark.sdk
def test_a_removed_module_is_one_diagnosis(tmp_path, server):
    status, report = run(tmp_path, "mcp==2.1.0", "--server", server)
    (target,) = report["targets"]
    assert (status, target["status"], target["verified"], report["findings"]) == (2, "did-not-start", [], [])
    first, *_, last = target["cause"].splitlines()
    assert GONE in first
    assert "forkserver" not in target["cause"]
    words = shlex.split(last)
    assert (words[:2], words[3:]) == (["mcp-skew", "bisect"], ["--server", server])


@pytest.mark.sdk
def test_the_same_script_is_tested_where_the_module_exists(tmp_path, server):
    _, report = run(
        tmp_path, "mcp==1.30.0", "--server", server, "--revision", "2025-11-25", "--cases", 0, "--starts", 0
    )
    (target,) = report["targets"]
    assert (target["status"], target["revisions"]) == ("ok", ["2025-11-25"])
    assert "id-echoed" in target["verified"]


@pytest.mark.sdk
def test_a_hint_needs_one_release_that_has_the_module_and_one_that_lacks_it(server):
    own, _ = from_command("python app.py")
    assert hint(GONE, own)[-1].endswith("--server app.py")
    assert hint("ModuleNotFoundError: No module named 'mcp'", own) == []
    assert hint("ModuleNotFoundError: No module named 'mcp.misspelt'", own) == []
    assert hint("ModuleNotFoundError: No module named 'numpy'", own) == []
    assert hint(GONE, prepare(Script(parse_target("mcp==1.30.0"), server))) == []


def test_a_missing_name_and_a_stubs_own_words_are_read():
    assert missing_import("ImportError: cannot import name 'A' from 'mcp.b' (/b.py)") == ("mcp.b", "A")
    assert missing_import("    from mcp.old import A\n    raise ImportError(M)\nImportError: gone") == (
        "mcp.old",
        "",
    )
    assert missing_import("    import mcp.old\nValueError: no") is None
