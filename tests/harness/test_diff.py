"""`mcp-skew diff` as a user runs it, on real processes of a server that has clocks and random values."""

import json
import shlex
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from harness.diffs import change, diff, fault
from harness.test_formats import validator
from harness.wrapping import unwrapped
from mcp_skew.cli import main
from mcp_skew.model.finding import Group, Status
from mcp_skew.model.identity import Grade, Verdict
from mcp_skew.report import diff_markdown, release_notes

SERVER = str(Path(__file__).with_name("versions.py"))
QUICK = ["--cases", "0", "--starts", "2", "--timeout", "1", "--workers", "2", "--no-settings"]


def cmd(version):
    return ["--cmd", shlex.join([sys.executable, "-S", SERVER, version])]


@contextmanager
def url(version):
    with subprocess.Popen(
        [sys.executable, SERVER, version, "http"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield ["--url", server.stdout.readline().strip()]
        finally:
            server.kill()


@pytest.fixture
def gate(tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_SKEW_CACHE", str(tmp_path / "cache"))

    def run(*arguments):
        status = main(["diff", *arguments, *QUICK, "--report", str(tmp_path / "report.json")])
        report = json.loads((tmp_path / "report.json").read_text())
        return status, report, [one for one in report["findings"] if one["status"] != "unchanged"]

    return run


@pytest.mark.live
def test_a_narrowed_release_is_named_proved_replayed_and_accepted(gate, tmp_path, capsys):
    baseline = ["--baseline", str(tmp_path / "accepted.toml")]
    status, report, news = gate(*cmd("first"), *cmd("narrow"), "--report", str(tmp_path / "notes.md"))
    validator("report").validate(report)
    assert ["tool:status#/outputSchema/properties/load", "tool:status#/structuredContent/load"] in (
        one["where"] for one in news
    )
    by_tool = {one["where"][0].partition("#")[0]: one for one in news}
    assert (status, len(news), {one["grade"] for one in news}) == (1, 4, {"breaking"})
    assert by_tool.keys() == {"tool:paint", "tool:page", "tool:store", "tool:status"}
    # A witness is played where the tool may be called, and `store` would have ended the server.
    sent = {name: one["case"]["steps"][0]["send"] for name, one in by_tool.items()}
    assert sent["tool:paint"]["params"]["arguments"] == {"colour": "blue"}
    assert (sent["tool:store"]["method"], by_tool["tool:store"]["witness"]) == ("tools/list", '{"key":"a"}')
    assert "Failed: 4 breaking" in (tmp_path / "notes.md").read_text()
    capsys.readouterr()
    assert main([*shlex.split(by_tool["tool:paint"]["replay"])[1:], "--no-settings"]) == 0
    replayed = unwrapped(capsys.readouterr().out)
    assert "a tool error" in replayed
    assert "the targets differ there" in replayed
    assert gate(*cmd("first"), *cmd("narrow"), *baseline, "--update-baseline")[0] == 0
    assert (tmp_path / "accepted.toml").read_text().count("[findings.") == 4


@pytest.mark.live
def test_a_respelled_schema_and_what_varies_are_no_change(gate):
    status, report, news = gate(*cmd("first"), *cmd("respelled"), "--fail-on", "cosmetic")
    assert (status, news) == (0, [])
    assert "tool:status#/structuredContent/load" in report["compared"]["varying"]


@pytest.mark.live
def test_the_target_that_is_typed_first_is_the_old_one_and_a_command_meets_a_url(gate):
    with url("first") as old:
        status, report, news = gate(*old, *cmd("grown"))
    changes = [(one["grade"], one["where"]) for one in news if one["verdict"] == "change"]
    assert (report["old"], changes) == (old[1], [("compatible", ["tool:more"])])
    assert status == 0


@pytest.mark.live
def test_two_urls_differ_in_a_redirect_and_in_what_each_drew_at_its_start(gate, capsys):
    with url("first") as old, url("moved") as new:
        status, _, news = gate(*old, *new)
    of_no_tool = [one["groups"][1]["outcome"] for one in news if not one["where"]]
    assert (status, of_no_tool, len(news)) == (1, ['["307 to /mcp/"]'], 3)
    assert "Neither URL could be restarted" in capsys.readouterr().out


@pytest.mark.live
def test_a_url_does_not_differ_from_itself(gate):
    with url("first") as one:
        status, _, news = gate(*one, *one, "--fail-on", "cosmetic")
    assert (status, news) == (0, [])


@pytest.mark.live
def test_a_target_that_does_not_start_is_not_green(gate, capsys):
    status, report, _ = gate(*cmd("first"), "--cmd", shlex.join([sys.executable, "-c", "pass"]))
    assert (status, [one["status"] for one in report["targets"]]) == (2, ["ok", "did-not-start"])
    assert "Not decided" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "was given 0"),
        (["mcp"], "was given 1"),
        (["mcp", "mcp", "--cmd", "a"], "was given 3"),
        (["mcp", "--cmd", "a", "--server", SERVER], "the two SDKs"),
        (["--cmd", "a", "--cmd", "b", "--role", "client"], "is for two SDKs"),
        (["mcp", "mcp", "--mode", "absent"], "no mode 'absent'"),
    ],
)
def test_wrong_usage_names_its_cause(arguments, cause, capsys):
    assert main(["diff", "--no-settings", *arguments]) == 2
    assert cause in unwrapped(capsys.readouterr().err)


@pytest.mark.parametrize(
    ("fail_on", "grades", "faults"),
    [("breaking", 1, 2), ("compatible", 2, 2), ("cosmetic", 3, 2), ("never", 0, 0)],
)
def test_what_fails_the_gate(fail_on, grades, faults):
    failing = diff(fail_on=fail_on).failing
    assert {one.grade for one in failing if one.grade} == {*[*Grade][:grades]}
    assert [one.status for one in failing if not one.grade] == [Status.NEW] * faults


def test_the_notes_go_from_new_to_cosmetic_and_give_one_entry_for_both_transports():
    report = diff(fault(Status.NEW), fault(Status.NEW, transport="http"), *diff().findings[:5])
    sections = release_notes.sections(report)
    assert [one.heading.split()[0] for one in sections] == [
        "New",
        "Fixed",
        "Breaking",
        "Compatible",
        "Cosmetic",
    ]
    assert [len(one.twins) for one in sections[0].entries] == [1]
    assert release_notes.shared_line(report).startswith("Both have 1 finding")


def test_the_markdown_fits_a_comment_keeps_what_fails_and_holds_no_markup_of_a_target():
    hostile = "é | <img src=x> @all [a](b) `"

    def numbered(one, number):
        cause = replace(one.failure.cause, key=str(number))
        groups = tuple(Group(group.targets, hostile * 40) for group in one.groups)
        return replace(one, failure=replace(one.failure, cause=cause, summary=hostile + "`"), groups=groups)

    fixed = (numbered(fault(Status.FIXED, Verdict.WARNING), number) for number in range(500))
    text = diff_markdown.render(diff(*fixed, last := numbered(change(Grade.BREAKING), 0)))
    assert len(text.encode()) <= diff_markdown.MOST_BYTES
    assert last.id in text
    assert "more did not fit" in text
    assert "#### é \\| \\<img src=x\\> \\@all \\[a\\](b) \n" in text
    parts = (part.replace("\\|", "").splitlines() for part in text.split("<summary>Clauses checked"))
    entries, clauses = ({line.count("|") for line in part if line.startswith("|")} for part in parts)
    assert (entries, clauses) == ({3}, {9})
