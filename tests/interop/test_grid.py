"""Clients and servers with one planted fault each, through the command."""

import json
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from families.toys import TOY, toy_report, toy_skew
from harness.browser import Tab, chromium
from harness.test_formats import validator
from harness.wrapping import unwrapped

pytestmark = [pytest.mark.live, pytest.mark.xdist_group("interop")]

RELEASES = {
    fault: f"custom:toy@{version}" for version, fault in map(str.split, (TOY / "releases.txt").open())
}
GOOD = RELEASES["none"] = "custom:toy@1.0.0"
FORMATS = ("html", "md", "xml", "sarif")


def cell(report, client, server):
    return next(one for one in report["pairs"] if (one["client"], one["server"]) == (client, server))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("grid")


@pytest.fixture(scope="module")
def grid(folder):
    targets = [name for fault, name in RELEASES.items() if fault != "server-hangs"]
    reports = [word for kind in FORMATS for word in ("--report", f"grid.{kind}")]
    return toy_report(
        folder, "interop", *targets, "--transport", "stdio", "--cases", "2", "--save", "cases", *reports
    )


def test_a_lawful_pair_is_ok_having_done_every_operation(grid):
    pair = cell(grid[1], GOOD, GOOD)
    assert (pair["status"], pair["revision"], pair["failures"]) == ("ok", "2025-06-18", [])
    assert [area for area, status in pair["areas"].items() if status == "ok"] == [
        "handshake", "lists", "tools", "resources", "prompts"
    ]  # fmt: skip
    assert (grid[0].returncode, grid[1]["flaky"]) == (1, [])
    validator("report").validate(grid[1])
    assert {one["verdict"] for one in grid[1]["findings"]} == {"crash", "violation"}


def test_a_pair_with_no_revision_in_common_is_unsupported(grid):
    pair = cell(grid[1], GOOD, RELEASES["server-is-old"])
    assert (pair["status"], pair["revision"]) == ("unsupported", None)
    assert pair["reason"] == "the client does not speak 2024-11-05, which the server offers"


@pytest.mark.parametrize(
    ("fault", "operation", "rule"),
    [
        ("server-exits", "resource:urn:toy:readme", "server-survives"),
        ("server-omits-schema", "tools/list", "result-shape"),
        ("client-rejects-errors", "tool:sulk", "client-accepts-result"),
        ("client-sends-bad-params", "ping", "client-message-valid"),
        ("client-exits", "prompt:hint", "client-survives"),
    ],
)
def test_a_failure_names_its_side_and_replays_on_that_side_alone(grid, folder, fault, operation, rule):
    side, name = fault.partition("-")[0], RELEASES[fault]
    pair = cell(grid[1], *((name, GOOD) if side == "client" else (GOOD, name)))
    assert (pair["status"], pair["at_fault"], pair["failures"][0]["operation"]) == (
        "failed",
        [side],
        operation,
    )
    finding = next(one for one in grid[1]["findings"] if one["id"] in pair["failures"][0]["findings"])
    assert (finding["rule"], finding["role"], finding["targets"]) == (rule, side, [name])
    _, replayed = toy_report(folder, "replay", f"cases/{finding['id']}.json", "--target", name, GOOD)
    assert [one["status"] for one in replayed["replays"]] == ["still fails", "passes"]
    # The other half of the same release is sound.
    assert cell(grid[1], *((GOOD, name) if side == "client" else (name, GOOD)))["status"] == "ok"


def test_the_operations_after_a_lost_side_are_still_performed(grid):
    pair = cell(grid[1], GOOD, RELEASES["server-exits"])
    assert "LookupError: the shelf fell" in pair["failures"][0]["reason"]
    assert pair["performed"] >= cell(grid[1], GOOD, GOOD)["performed"]


def test_a_refusal_that_no_rule_forbids_fails_the_pair_and_keeps_its_case(grid, folder):
    name = RELEASES["client-rejects-urns"]
    (failure,) = cell(grid[1], name, GOOD)["failures"]
    assert (failure["at_fault"], failure["findings"]) == (["client"], [])
    assert failure["reason"] == 'the client rejects the result of resources/read: "a URI needs a host"'
    command = re.search(r"mcp-skew (replay -v (interop-\w+) .*)", grid[0].stdout)
    assert (folder / "cases" / f"{command[2]}.json").exists()
    assert "a URI needs a host" in unwrapped(toy_skew(folder, *command[1].split()).stdout)


def test_every_format_has_the_failures(grid, folder):
    failed = sum(one["status"] == "failed" for one in grid[1]["pairs"])
    suite = ElementTree.parse(folder / "grid.xml").find("testsuite[@name='pairs']")
    assert (int(suite.get("tests")), int(suite.get("failures"))) == (len(grid[1]["pairs"]), failed)
    assert (folder / "grid.md").read_text().count("| failed 2025-06-18") == failed
    rules = {one["ruleId"] for one in json.loads((folder / "grid.sarif").read_text())["runs"][0]["results"]}
    assert {"interop", "server-survives", "client-accepts-result"} <= rules
    assert grid[0].stdout.count("FAIL 25-06") == failed


def test_a_cells_exchange_is_one_click_away(grid, folder):
    with chromium() as browser:
        page = (tab := Tab(browser)).open(folder / "grid.html")
        assert page.locator(".pairs td.failed").count() == sum(
            one["status"] == "failed" for one in grid[1]["pairs"]
        )
        assert page.locator(".meeting:visible").count() == 0
        page.locator(".pairs .area.failed").first.click()
        shown = page.locator(".meeting:visible")
        assert shown.count() == 1
        assert '"method": "resources/read"' in shown.locator("details[open]").first.inner_text()
    assert tab.mishaps == []


def test_a_silent_server_is_at_fault_and_never_passes(tmp_path):
    name = RELEASES["server-hangs"]
    _, report = toy_report(
        tmp_path, "interop", name, "--transport", "stdio", "--timeout", "0.4", "--cases", "0"
    )
    (failure,) = report["pairs"][0]["failures"]
    assert (failure["operation"], failure["at_fault"]) == ("prompt:hint", ["server"])
    assert [id.rpartition("-")[0] for id in failure["findings"]] == ["request-answered"]


def test_only_what_is_not_accepted_fails_the_command(tmp_path):
    arguments = ("interop", RELEASES["client-exits"], "--transport", "stdio", "--cases", "0")
    assert toy_skew(tmp_path, *arguments, "--baseline", "known.toml", "--update-baseline").returncode == 0
    assert "client-survives" in (tmp_path / "known.toml").read_text()
    unexplained = ("interop", RELEASES["client-rejects-urns"], *arguments[2:])
    assert toy_skew(tmp_path, *unexplained, "--baseline", "known.toml").returncode == 1
    assert toy_skew(tmp_path, *unexplained, "--fail-on", "never").returncode == 0


def test_a_users_servers_take_part_under_the_safety_rules(tmp_path):
    shutil.copy(TOY / "server.py", tmp_path)
    (tmp_path / "fault.txt").write_text("none")
    log, argv = {"TOY_LOG": str(tmp_path / "log")}, [sys.executable, str(tmp_path / "server.py")]
    with subprocess.Popen([*argv, "http"], stdout=subprocess.PIPE, text=True, env=os.environ | log) as server:
        try:
            own = ("--cmd", " ".join(argv), "--url", server.stdout.readline().strip())
            secret = ("--header", "Authorization: Bearer made-up-token")
            done, report = toy_report(
                tmp_path, "interop", GOOD, *own, *secret, "--clients-only", "--report", "a.html", **log
            )
        finally:
            server.kill()
    assert [(one["client"], one["transport"], one["status"]) for one in report["pairs"]] == [
        (GOOD, "stdio", "ok"),
        (GOOD, "http", "ok"),
    ], done.stdout
    assert set((tmp_path / "log").read_text().splitlines()) >= {"say", "sulk", "Bearer made-up-token"}
    assert {"erase", "None"}.isdisjoint((tmp_path / "log").read_text().splitlines())
    assert (
        "made-up-token"
        not in done.stdout + done.stderr + json.dumps(report) + (tmp_path / "a.html").read_text()
    )


def test_a_target_that_cannot_be_built_is_one_line_and_the_others_still_meet(tmp_path):
    (tools := tmp_path / "bin").mkdir()
    for name in ("ln", "grep", "cut"):
        (tools / name).symlink_to(shutil.which(name))
    targets = (
        "cargo:rmcp@1.0.0",
        "go:github.com/mark3labs/mcp-go",
        "maven:io.modelcontextprotocol.sdk:mcp",
        GOOD,
    )
    done, report = toy_report(tmp_path, "interop", *targets, "--cases", "0", PATH=str(tools))
    causes = {one["name"]: one["cause"] for one in report["targets"]}
    for name, program in zip(targets, ("cargo", "go", "mvn"), strict=False):
        assert f": {program} is not on PATH; " in causes[name] and "\n" not in causes[name]
    assert (done.returncode, [one["status"] for one in report["pairs"]]) == (2, ["ok", "ok"])
