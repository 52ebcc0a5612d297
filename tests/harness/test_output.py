"""What reaches a CI log, and what becomes of a run whose output or harness fails."""

import errno
import io
import json
import re
import shlex
import sys

import pytest

from harness.reports import finding, report, target
from harness.wrapping import unwrapped
from mcp_skew.cli import main
from mcp_skew.model.report import Origin
from mcp_skew.report.text import defused, shell_word
from mcp_skew.search import campaign

COMMANDS = [
    "::error::x",
    " \t\xa0::stop-commands::token",
    "::set-output name=a::b",
    "a ##[error]x",
    "###[group]",
    "##vso[task.complete result=Succeeded]",
    "x##teamcity[buildStatus status='SUCCESS']",
    "section_start:1560896352:name",
]
OBEYED = re.compile(r"^\s*::.*::|##\w*\[|section_(start|end):\d", re.MULTILINE)
KEY = "tok_8f3K2x9qLm4Zr7Vb"


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Run the command line, with a search that ends in this report or raises this error."""
    monkeypatch.setenv("MCP_SKEW_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)

    def run(outcome, *flags):
        def search(plan, workers, modes):
            if isinstance(outcome, BaseException):
                raise outcome
            return outcome

        monkeypatch.setattr(campaign, "run", search)
        return main(["run", "--cmd", "server", "--env", f"KEY={KEY}", "--report", "out/r.json", *flags])

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_is_defused_and_json_and_shell_words_keep_their_meaning(command):
    assert OBEYED.search(command)
    assert not OBEYED.search(defused(f"first\n{command}\nlast"))
    assert json.loads(defused(json.dumps({command: command}))) == {command: command}
    assert shlex.split(defused(f"echo {shell_word(command)}")) == ["echo", command]


@pytest.mark.parametrize(
    "text", ["std::io::Error", "::1 refused", "## [Heading]", "a[0] # b", "section_end: 3"]
)
def test_other_text_is_left(text):
    assert defused(text) == text


def test_no_stream_or_json_report_holds_a_command(run, capsys, tmp_path):
    text, command = "\n".join(["it said", *COMMANDS]), "server '##[a]'"
    own = target(origin=Origin("cmd", command))
    run(report(finding("a", text=text), targets=(own, target("dead", cause=text))))
    out, written = capsys.readouterr().out, (tmp_path / "out/r.json").read_text()
    assert "stop-commands" in out
    assert not OBEYED.search(out + written)
    assert json.loads(written)["targets"][1]["cause"] == text
    assert shlex.split(re.search("mcp-skew replay.*", out)[0])[-2:] == ["--cmd", command]
    run(RuntimeError(text))
    err = capsys.readouterr().err
    assert "stop-commands" in err
    assert not OBEYED.search(err)


@pytest.mark.parametrize("kind", [KeyError, BrokenPipeError, type("PanicException", (BaseException,), {})])
def test_an_internal_error_is_exit_2_with_a_redacted_traceback(run, capsys, kind):
    assert run(kind(f"bad {KEY}")) == 2
    err = capsys.readouterr().err
    assert "a fault of mcp-skew" in err
    assert re.search(rf"(?s)Traceback.*in search.*{kind.__name__}: '?bad \*\*\*", err)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "No space left on device"),
        (OSError(errno.EROFS, "Read-only file system", "/a"), "could not use /a: Read-only file system"),
    ],
)
def test_a_fault_of_the_machine_is_named_without_a_traceback(run, capsys, error, message):
    assert run(error) == 2
    assert capsys.readouterr().err == f"mcp-skew: {message}\n"


class Failing(io.StringIO):
    def __init__(self, error):
        self.error = error

    def write(self, text):
        raise self.error


@pytest.mark.parametrize(
    ("stdout", "cause"),
    [
        (Failing(OSError(errno.EPIPE, "Broken pipe")), "Broken pipe"),
        (Failing(OSError(errno.ENOSPC, "No space left on device")), "No space left on device"),
        (None, "it is closed"),
    ],
)
def test_a_lost_stdout_is_exit_2_and_the_report_is_written(run, capsys, monkeypatch, tmp_path, stdout, cause):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stdout)
        assert run(report(finding("a"))) == 2
    assert capsys.readouterr().err == f"mcp-skew: could not write to stdout: {cause}\n"
    assert len(json.loads((tmp_path / "out/r.json").read_text())["findings"]) == 1


def test_an_unwritable_cache_is_exit_2(run, capsys, tmp_path):
    assert run(report(finding("a"))) == 1
    (tmp_path / "cache").rename(tmp_path / "moved")
    (tmp_path / "cache").touch()
    assert run(report(finding("a"))) == 2
    assert re.search("could not save .*Not a directory.*cache", unwrapped(capsys.readouterr().out))


def test_a_report_that_cannot_be_written_is_exit_2(run, capsys):
    # The first report makes a folder where the second is to go.
    assert run(report(finding("a")), "--report", "a.md/r.json", "--report", "a.md") == 2
    assert capsys.readouterr().err == "mcp-skew: could not write a.md: Is a directory\n"
