"""The gate on real releases."""

import json

import pytest

from mcp_skew.cli import main

pytestmark = pytest.mark.sdk

SCRIPT = """\
try:
    from mcp.server.mcpserver import MCPServer as Server
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server

server = Server("weather")


@server.tool()
def forecast(city: str) -> str:
    raise ValueError("No such city; try its English name")


server.run()
"""


def gate(tmp_path, *arguments):
    path = tmp_path / "report.json"
    status = main(["diff", *arguments, "--cases", "0", "--no-settings", "--report", str(path)])
    return status, json.loads(path.read_text())


def test_an_upgrade_that_hides_a_tools_errors_from_the_model_is_breaking(tmp_path):
    (script := tmp_path / "server.py").write_text(SCRIPT)
    own = ["--server", str(script), "--allow-tool", "forecast", "--revision", "2025-06-18", "--starts", "0"]
    status, report = gate(tmp_path, "mcp==1.30.0", "mcp==2.4.1", *own)
    (lost,) = (one for one in report["findings"] if "loses its error message" in one["summary"])
    assert (status, lost["grade"], lost["where"]) == (1, "breaking", ["tool:forecast#/content/*/text"])
    assert ["No such city" in group["outcome"] for group in lost["groups"]] == [True, False]


def test_a_release_against_itself_has_nothing_new_in_any_role_or_transport(tmp_path):
    only = ["--revision", "2025-03-26", "--mode", "default", "--mode", "resumable"]
    status, report = gate(tmp_path, "mcp==2.4.1", "mcp==2.4.1", *only, "--fail-on", "cosmetic")
    assert (status, {one["status"] for one in report["findings"]}) == (0, {"unchanged"})
    assert "header mcp-session-id" in report["compared"]["varying"]
