import json
import shlex
import sys
from dataclasses import replace

import pytest

from harness.campaigns import SCRIPT
from harness.reports import finding, report, target
from harness.wrapping import unwrapped
from mcp_skew.cli import main
from mcp_skew.model.identity import Verdict
from mcp_skew.report import as_json
from mcp_skew.report.baseline_lines import baseline_lines
from mcp_skew.store import baseline
from mcp_skew.textfiles import UnreadableFile

A, B, C = sorted(map(finding, "abc"), key=lambda one: one.id)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.toml"


def update(path, run):
    baseline.update(baseline.load(path, missing_ok=True), run)
    return baseline.load(path)


def test_only_new_findings_fail_and_the_last_lines_name_them(path):
    run = baseline.applied(update(path, report(A, B)), report(replace(A, methods=("ping", "tools/list")), C))
    assert run.failing == (C,)
    stored = json.loads(as_json.render(run))
    assert [one["baselined"] for one in stored["findings"]] == [True, False]
    expected = {"path": str(path), "stale": [B.id], "spread": {A.id: ["tools/list"]}}
    assert stored["baseline"] == expected | {"new_places": {}, "stale_places": {}}
    assert C.id in list(baseline_lines(run))[-2][0]


def test_updating_keeps_what_the_user_wrote(path):
    path.write_text(
        f"# top\nformat = 1\n\n# about a\n[findings.{A.id}]\n\n"
        f'# about b\n[findings.{B.id}]\nreason = "upstream"  # beside\nlink = "l"\nmethods = ["x"]\n'
    )
    known = update(path, report(B, C))
    assert list(known.entries) == [B.id, C.id]
    entry = known.entries[B.id]
    assert (entry.reason, entry.link, entry.methods) == ("upstream", "l", ("x", "ping"))
    assert known.text.startswith(f"# top\nformat = 2\n\n# about b\n[findings.{B.id}]\n")
    assert "# beside" in known.text
    assert update(path, report(B, C)).text == known.text


@pytest.mark.parametrize(
    "body", ["findings = {{ {} = {{}} }}", "[findings]\n{} = {{}}", 'findings.{}.link = "l"']
)
@pytest.mark.parametrize("kept", [(), (A,)])
def test_updating_other_spellings_of_a_table(path, body, kept):
    path.write_text("format = 1\n" + body.format(A.id))
    assert set(update(path, report(*kept, B)).entries) == {one.id for one in (*kept, B)}


def test_updating_fills_in_an_entry_of_dotted_keys(path):
    path.write_text(f'format = 1\n[findings]\n{A.id}.link = "l"\n{A.id}.reason = "r"\n')
    assert update(path, report(A)).entries[A.id].methods == A.methods


@pytest.mark.parametrize(
    ("entry", "run"),
    [
        (finding("h", transport="http"), report()),
        (finding("c", Verdict.CHANGE), report()),
        (A, report(targets=(target(revisions=("2024-11-05",)),))),
        (A, report(targets=(target(exercised=()),))),
        (A, report(targets=(target(exercised=("id-echoed", "http-origin")),))),
        (A, report(targets=(target(), target("other", cause="died")))),
        (A, report(flaky=(A,))),
        (A, report(B, interrupted=True)),
        (A, report(budget_exhausted=True)),
    ],
)
def test_an_entry_out_of_reach_is_neither_stale_nor_dropped(path, entry, run):
    known = update(path, report(entry))
    assert baseline.applied(known, run).baseline.stale == ()
    assert update(path, run) == known


def test_updating_after_the_budget_ran_out_keeps_old_entries_and_adds_nothing_unconfirmed(path):
    known = update(path, report(A))
    unconfirmed = (replace(one, standing="unconfirmed") for one in (A, B))
    run = baseline.update(known, report(*unconfirmed, C, budget_exhausted=True))
    assert list(baseline.load(path).entries) == [A.id, C.id]
    assert (run.baseline.added, set(run.baseline.accepted)) == ((C.id,), {A.id, C.id})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(path, encoding):
    known = update(path, report(finding("a", text='é "\x1b\n')))
    path.write_bytes(known.text.replace("\n", "\r\n").encode(encoding))
    assert baseline.load(path) == known


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 3", "format 3 is unknown"),
        ("", "format = 2"),
        (f"format = 2\n[findings.{A.id}]\nwhere = ['echo']", "'echo' in where .* is not tool:NAME"),
        ("format = 1\n<<<<<<< HEAD", "line 2"),
        ("format = 1\n[findings.oops]", "finding's id"),
        (f"format = 1\n[findings.{A.id}]\nreason = 1", "must be a string"),
    ],
)
def test_a_damaged_file_is_named(path, text, cause):
    path.write_text(text)
    with pytest.raises(UnreadableFile, match=f"baseline.toml.*{cause}"):
        baseline.load(path)


@pytest.mark.live
def test_from_the_command_line(path, capsys, monkeypatch):
    monkeypatch.setenv("HABIT", "quiet")
    server = shlex.join([sys.executable, "-S", SCRIPT])
    argv = ["run", "--cmd", server, "--revision", "2024-11-05", "--cases", "0", "--workers", "1"]
    argv += ["--baseline", str(path)]
    assert main(argv) == 2
    assert "create it with --update-baseline" in unwrapped(capsys.readouterr().err)
    path.write_text(f"format = 1\n[findings.{A.id}]\n")
    assert main([*argv, "--update-baseline"]) == 0
    assert "0 added, 1 dropped" in unwrapped(capsys.readouterr().out)
    assert baseline.load(path).entries == {}


@pytest.mark.parametrize("kept", [(), (A,), (B,), (C,), (A, C)])
def test_a_dropped_entry_takes_only_its_own_comments(path, kept):
    tables = (
        f'# above {one.id}\n[findings."{one.id}"]\n# in {one.id}\nreason = """\n[findings.{A.id}]\n"""\n'
        f"# below {one.id}\n\n# apart {index}\n\n"
        for index, one in enumerate((A, B, C))
    )
    path.write_text("# top\nformat = 1\n\n" + "".join(tables))
    known = update(path, report(*kept))
    assert list(known.entries) == [one.id for one in kept]
    expected = ["# top"]
    for index, one in enumerate((A, B, C)):
        expected += [f"# {where} {one.id}" for where in ("above", "in", "below") if one in kept]
        expected.append(f"# apart {index}")
    assert [line for line in known.text.splitlines() if line.startswith("#")] == expected
