"""A command that tested nothing, or could not use a record, does not look like a pass."""

import json
import shlex
import sys
from dataclasses import replace

import pytest

from harness.campaigns import SCRIPT
from harness.reports import finding, report
from harness.wrapping import unwrapped
from hypothesis_mcp.case import messages
from mcp_skew.cli import main, results
from mcp_skew.model.report import Fuzzing
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.store import corpus

LIST = messages.single("2024-11-05", messages.request("2024-11-05", "prompts/list"))


@pytest.fixture
def replay(tmp_path, monkeypatch, capsys):
    """Replays one file on a server that writes garbage for LIST. Gives the status, the output and the JUnit report."""
    monkeypatch.setenv("HABIT", "garbage")

    def run(case, **members):
        (tmp_path / "case.json").write_text(json.dumps(case.to_json() | members))
        argv = ["replay", str(tmp_path / "case.json"), "--workers", "1", "--report", str(tmp_path / "r.xml")]
        status = main([*argv, "--cmd", shlex.join([sys.executable, "-S", SCRIPT])])
        return status, unwrapped(capsys.readouterr().out), (tmp_path / "r.xml").read_text()

    return run


@pytest.mark.live
def test_a_replay_with_nothing_applicable_exits_2(replay):
    status, output, junit = replay(replace(LIST, revision="2025-06-18"))
    assert status == 2
    assert "Nothing was tested" in output and "nothing was tested" in junit


@pytest.mark.live
@pytest.mark.parametrize(
    ("key", "status", "word"), [("passes_on", 1, "regressed"), ("fails_on", 0, "still fails")]
)
def test_a_record_of_a_command_in_other_words_is_named_and_its_pass_still_holds(replay, key, status, word):
    seen, output, _ = replay(LIST, **{key: ["python3 ./server.py"]})
    assert (seen, f"({word}: 1)" in output) == (status, True)
    assert "the record names python3 ./server.py and not this target" in output


@pytest.mark.live
def test_a_record_of_releases_says_nothing_of_a_command_and_a_mistyped_key_is_named(replay):
    status, output, _ = replay(LIST, passes_on=["mcp==2.4.1"], pases_on=["x"])
    assert (status, "the record names" in output) == (0, False)
    assert 'the key "pases_on" is ignored; did you mean "passes_on"?' in output


@pytest.mark.parametrize(
    ("key", "meant"),
    [("passes-on", "passes_on"), ("failsOn", "fails_on"), ("Rule", "rule"), ("trasnport", "transport")]
    + [(key, None) for key in ("note", "comment", "$schema", "issue", "traits", "method", "is_absence")],
)
def test_only_a_key_that_is_nearly_a_known_one_is_remarked_on(tmp_path, key, meant):
    (tmp_path / "case.json").write_text(json.dumps(LIST.to_json() | {key: "x"}))
    notes = corpus.read(tmp_path / "case.json").notes
    assert notes == ((f'the key "{key}" is ignored; did you mean "{meant}"?',) if meant else ())


@pytest.mark.parametrize(("executions", "found", "status"), [(0, (), 2), (1, (), 0), (0, (finding("a"),), 1)])
def test_a_fuzzing_job_with_no_execution_does_not_pass(executions, found, status):
    assert results.status(report(*found, fuzz=Fuzzing(executions, 0, 1.0, 0, 0, 0.0, ()))) == status


def test_an_alias_finds_the_case_of_its_finding(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "recent", lambda: tmp_path)
    old = finding("old", rule="request-answered")
    path = corpus.save(SavedCase.of(replace(finding("new"), aliases=(old.id,))), tmp_path)
    assert corpus.locate(old.id) == path


@pytest.mark.live
def test_a_record_is_written_though_a_secret_is_part_of_its_path(tmp_path):
    path = tmp_path / "k7Qx92LmPz41.json"
    path.write_text(json.dumps(LIST.to_json()))
    command = shlex.join([sys.executable, "-S", SCRIPT])
    secrets = ["--env", "HABIT=quiet", "--env", f"KEY={path.stem}"]
    assert main(["replay", str(path), "--record", "--workers", "1", "--cmd", command, *secrets]) == 0
    assert corpus.load(path).passes_on == (command,)
