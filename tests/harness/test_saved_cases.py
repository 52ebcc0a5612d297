import codecs
import json
import shlex
import sys
from dataclasses import replace

import pytest

from harness.campaigns import SCRIPT
from harness.wrapping import unwrapped
from hypothesis_mcp import Case, Send
from hypothesis_mcp.case.messages import envelope
from mcp_skew.cli import main
from mcp_skew.model.identity import Verdict
from mcp_skew.model.report import Observation
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.search.replay import _status
from mcp_skew.store import corpus
from mcp_skew.textfiles import UnreadableFile
from mcp_skew.triage.check import expectation

CASE = Case("2024-11-05", (Send.json(envelope("prompts/list", {"é": "\u2028"})),))
SAVED = SavedCase(
    CASE,
    "server-survives-00000000",
    "server-survives",
    fails_on=("mcp==1.9.4", "mcp==1.12.0"),
    passes_on=("mcp==1.9.3", "mcp==1.12.1"),
)


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("1.2.0", None),
        ("1.9.3", ("passes", True)),
        ("1.9.4", ("fails", True)),
        ("1.10.0", ("fails", False)),
        ("2.0.0", ("passes", False)),
        ("", ("passes", False)),
    ],
)
def test_an_unrecorded_release_takes_after_the_nearest_earlier_one(version, expected):
    assert expectation(SAVED, "any", "mcp", version) == expected
    assert expectation(SAVED, "any", "fastmcp", version) is None


@pytest.mark.parametrize(
    ("what", "recorded_latest", "replayed_latest", "expected"),
    [
        ("fails", False, True, ("fails", False)),
        ("fails", True, False, ("fails", False)),
        ("fails", True, True, ("fails", True)),
        ("passes", False, True, ("passes", False)),
        ("passes", True, False, None),
        ("passes", True, True, ("passes", True)),
    ],
)
def test_a_record_is_exact_only_for_its_own_kind_of_dependencies(
    what, recorded_latest, replayed_latest, expected
):
    saved = SavedCase(CASE).noting(what, "mcp==1.9.3", latest_deps=recorded_latest)
    assert expectation(saved, "any", "mcp", "1.9.3", latest_deps=replayed_latest) == expected


def test_the_kind_of_dependencies_follows_the_newest_record_of_a_target(tmp_path):
    path = corpus.save(SAVED, tmp_path)
    corpus.save(SAVED.noting("passes", "mcp==1.9.4", latest_deps=True), tmp_path)
    stored = json.loads(path.read_text())
    assert (stored["format"], stored["latest_deps_on"]) == (1, ["mcp==1.9.4"])
    corpus.save(SAVED, tmp_path)
    assert corpus.load(path) == SAVED


@pytest.mark.parametrize(
    ("state", "expected", "exact", "status"),
    [
        ("fails", "fails", True, ("still fails", False)),
        ("fails", None, False, ("still fails", False)),
        ("fails", "passes", False, ("regressed", True)),
        ("blocked", "passes", False, ("regressed", True)),
        ("blocked", "blocked", True, ("not applicable", False)),
        ("passes", "fails", False, ("fixed", False)),
        ("passes", "fails", True, ("fixed", True)),
        ("passes", "passes", True, ("passes", False)),
        ("not applicable", "passes", False, ("not applicable", False)),
        ("not applicable", "fails", True, ("not applicable", True)),
    ],
)
def test_what_fails_a_replay(state, expected, exact, status):
    assert _status(Observation(state), expected, exact) == status


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_case_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = json.dumps(SAVED.to_json(), indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "a.json").write_bytes(codecs.encode(text, encoding))
    assert corpus.load(tmp_path / "a.json") == SAVED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 1,\n"revision"', "line 2, is not JSON"),
        ('{"format": 2}', "format 2 is unknown"),
        ("[" * 5000 + "]" * 5000, "nested deeper"),
        (json.dumps(SAVED.to_json() | {"rule": "absent"}), "rule 'absent' is unknown"),
        (json.dumps(SAVED.to_json() | {"passes_on": ["mcp==1.9.4"]}), "in both"),
        (json.dumps(SAVED.to_json() | {"steps": []}), "no steps"),
    ],
)
def test_a_damaged_case_names_the_file_and_the_cause(tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(UnreadableFile, match=f"a.json.*{cause}"):
        corpus.load(tmp_path / "a.json")


def test_saving_again_loses_nothing(tmp_path):
    path = corpus.save(SAVED, tmp_path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"ticket": 7}))
    corpus.save(SavedCase(CASE, SAVED.id, fails_on=("mcp==1.10.0",)), tmp_path)
    corpus.save(SavedCase(Case("2024-11-05", (Send(b"a"),)), SAVED.id, fails_on=("mcp==2.0.0",)), tmp_path)
    assert corpus.load(path).fails_on == ("mcp==1.9.4", "mcp==1.10.0", "mcp==1.12.0")
    assert (corpus.load(path).case, json.loads(path.read_text())["ticket"]) == (CASE, 7)


def test_the_shipped_corpus_reads_and_each_fault_has_a_release_that_shows_it():
    files = list(corpus.gather([corpus.shipped()]))
    assert len(files) > 30
    for file in files:
        assert file.path.stem == file.saved.id
        assert bool(file.saved.fails_on) == file.saved.verdict.condemns, file.path


@pytest.mark.live
def test_a_printed_command_replays_and_a_fix_passes_and_its_loss_fails(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MCP_SKEW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HABIT", "garbage")
    server = ["--cmd", shlex.join([sys.executable, "-S", SCRIPT]), "--timeout", "1", "--workers", "1"]
    assert main(["run", *server, "--cases", "0", "--save", "my cases"]) == 1
    (line,) = {line for line in capsys.readouterr().out.splitlines() if line.startswith("  mcp-skew replay")}
    command = shlex.split(line)[1:]
    for where in (command[1], command[1].split("/")[-1].removesuffix(".json")):
        assert main([command[0], where, *command[2:]]) == 0
        assert "(still fails: 1)" in capsys.readouterr().out

    monkeypatch.setenv("HABIT", "quiet")
    assert main(command) == 0
    assert "(fixed: 1)" in capsys.readouterr().out
    assert main([*command, "--record"]) == 0

    monkeypatch.setenv("HABIT", "garbage")
    assert main(command) == 1
    (tmp_path / "my cases" / "damaged.json").write_text("{")
    capsys.readouterr()
    assert main(["replay", "my cases", *server]) == 2
    out = unwrapped(capsys.readouterr().out)
    assert "regressed: 1" in out and "damaged.json, line 1, is not JSON" in out


def test_a_suspected_case_displaces_only_another_suspected_one(tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_SKEW_CACHE", str(tmp_path))
    first, second = (SavedCase(Case("2024-11-05", (Send(data),)), SAVED.id) for data in (b"1", b"2"))
    kept = []
    for saved in (first, second, SAVED, first):
        corpus.remember(saved, is_confirmed=saved is SAVED)
        kept.append(corpus.load(corpus.locate(SAVED.id)).case)
    assert kept == [first.case, second.case, CASE, CASE]


@pytest.mark.live
@pytest.mark.parametrize("fails_on", [(), ("mcp==1.9.4",)])
def test_the_pass_of_a_case_that_never_failed_alone_is_no_proof(tmp_path, monkeypatch, capsys, fails_on):
    monkeypatch.setenv("MCP_SKEW_CACHE", str(tmp_path))
    monkeypatch.setenv("HABIT", "quiet")
    corpus.save(replace(SAVED, verdict=Verdict.CRASH, fails_on=fails_on, passes_on=()), corpus.recent())
    server = ["--cmd", shlex.join([sys.executable, "-S", SCRIPT]), "--timeout", "1", "--workers", "1"]
    assert main(["replay", SAVED.id, *server]) == 0
    assert ("never confirmed" in unwrapped(capsys.readouterr().out)) == (not fails_on)


def test_comments_are_read_past_and_never_lost(tmp_path):
    saved = SavedCase(Case("2024-11-05", (Send.json(["memo://a", "/* b */,]"]),)))
    text = "// why\n" + saved.text().replace("\n}", ", /* a\nb */\n}")
    (path := tmp_path / "a.json").write_text(text)
    assert corpus.load(path) == saved
    with pytest.raises(UnreadableFile, match="has comments"):
        corpus.rewrite(path, saved)
    assert path.read_text() == text


def case_text(value):
    return '{"format": 1, "revision": "2024-11-05", "steps": [{"send": ' + value + "},]}"


@pytest.mark.parametrize(
    "value", [r'"\ud800"', r'"\udc00\ud83d\ude00"', '{"a": 1, "b": 2, "a": 3}', "9" * 400, "-0.0", "1e-999"]
)
def test_a_value_reads_as_in_plain_json_and_survives_rewriting(tmp_path, value):
    (path := tmp_path / "a.json").write_text(case_text(value))
    corpus.rewrite(path, corpus.load(path))
    assert corpus.load(path).case.steps == (Send.json(json.loads(value)),)


def test_a_comment_may_hold_anything(tmp_path):
    (path := tmp_path / "a.json").write_text(case_text(f'1 // {"[" * 300} " /* \\ é \u2028 \x0c\n'), "utf-8")
    assert corpus.load(path).case.steps == (Send(b"1"),)


@pytest.mark.parametrize(
    ("value", "cause"),
    [("NaN", "use send_text"), ("[" * 300 + "]" * 300, "nested deeper"), ("9" * 5000, "digits")],
    ids=["nan", "deep", "long"],
)
def test_a_value_beyond_json_is_named(tmp_path, value, cause):
    (path := tmp_path / "a.json").write_text(case_text(value))
    with pytest.raises(UnreadableFile, match=f"a.json.*{cause}"):
        corpus.load(path)


@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
def test_a_wrong_encoding_is_named_with_its_line(tmp_path, start):
    (path := tmp_path / "a.json").write_bytes(start + b"{\n\n\xe9")
    with pytest.raises(UnreadableFile, match="line 3, is not UTF-8;"):
        corpus.load(path)
