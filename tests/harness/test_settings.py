from pathlib import Path

import pytest

from harness.wrapping import unwrapped
from mcp_skew.cli import main, parse

OWN = 'targets = ["mcp==1.9.3"]\nserver = "s.py"\nrequirements = "r.txt"\nenv = ["A=b"]\nallow-tool = "*"\n'


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda text, encoding="utf-8": (tmp_path / "pyproject.toml").write_text(
        f"[tool.mcp-skew]  # é\n{text}", encoding, newline="\r\n"
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_flags_win(project, encoding):
    project('seed = 3\ntime = 9\nrevision = 2025-06-18\nfail-on = "crash"\nreport = ["a.md"]', encoding)
    got = parse(["run"])
    assert (got.seed, got.time, got.revision, got.fail_on) == (3, 9, ["2025-06-18"], "crash")
    got = parse(["run", "--seed", "0", "--cases", "500", "--report", "b.xml"])
    assert (got.seed, got.time, got.report) == (0, None, [Path("b.xml")])
    assert parse(["replay"]).report == [Path("a.md")]
    assert parse(["run", "--no-settings"]).seed == 0


def test_a_named_target_replaces_the_configured_ones(project):
    project(OWN)
    assert (parse(["replay"]).target, parse(["replay"]).server) == (["mcp==1.9.3"], "s.py")
    got = parse(["replay", "id", "--target", "mcp"])
    assert (got.target, got.server, got.requirements, got.env, got.allow_tool) == (
        ["mcp"],
        None,
        None,
        [],
        [],
    )
    got = parse(["run", "--server", "./s.py"])
    assert (got.targets, got.requirements, got.env, got.allow_tool) == ([], "r.txt", ["A=b"], ["*"])
    got = parse(["run", "--server", "other.py"])
    assert (got.requirements, got.env, got.allow_tool) == (None, [], [])


def test_paths_are_relative_to_the_file(project, monkeypatch):
    project('baseline = "b.toml"\ncmd = "python s.py -v"\ntargets = ["./sdk", "mcp"]')
    Path("s.py").touch()
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    got = parse(["run"])
    assert (got.baseline, got.cmd) == (Path("../b.toml"), ["python ./../s.py -v"])
    assert got.targets == ["./../sdk", "mcp"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('fail_on = "crash"', "did you mean fail-on?"),
        ('fail-on = "all"', "must be one of"),
        ('seed = "1"', "seed in [tool.mcp-skew]: must be a number"),
        ("cases = -1", "whole number"),
        ("cases = 1\ntime = 1", "only one of"),
        ("update-baseline = true", "only on the command line"),
        ("seed = ?", "line 2"),
    ],
)
def test_a_wrong_setting_is_named(project, capsys, text, cause):
    project(text)
    assert main(["run"]) == 2
    error = unwrapped(capsys.readouterr().err)
    assert "pyproject.toml" in error
    assert cause in error


def test_budget_is_a_flag_and_a_setting_of_run(project):
    assert parse(["run"]).budget is None
    project("budget = 60\ncases = 5")
    assert (parse(["run"]).budget, parse(["run"]).cases) == (60, 5)
    assert parse(["run", "--budget", "1.5", "--time", "1"]).budget == 1.5
    assert not hasattr(parse(["replay"]), "budget")


def test_permission_to_call_tools_is_for_the_configured_server_of_a_hosts_file(project):
    project('mcp-config = "mcp.json"\nmcp-server = "scratch"\nallow-tool = "*"\n')
    assert parse(["run", "--mcp-server", "scratch"]).allow_tool == ["*"]
    assert parse(["run", "--mcp-server", "real"]).allow_tool == []
    assert parse(["run", "--mcp-config", "mcp.json", "--mcp-server", "real"]).allow_tool == []
