import io
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from harness.diffs import NEW, OLD, diff
from harness.reports import NAME, finding, report, target
from mcp_skew.model.identity import Verdict
from mcp_skew.model.report import Accepted, Baselined, Observation, Replayed
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.report import junit, markdown
from mcp_skew.report.files import write_report
from mcp_skew.report.reproduction import reproduction
from mcp_skew.report.terminal import print_report
from mcp_skew.store import corpus
from mcp_skew.targets import parse_target, prepare

CORPUS = Path(__file__).parents[2] / "corpus"
HOSTILE = "a|b\n```\n# h <script>x</script> [l](http://x.invalid) ]]> \x00\x1b[2J\ud800\uffff `"


def outcomes(run):
    tests = ElementTree.fromstring(junit.render(run).encode()).iter("testcase")
    return {test.get("name"): [child.tag for child in test] for test in tests}


def test_junit_fails_only_what_fails_the_run():
    known = finding("k", rule="known")
    run = report(
        finding("a", text=HOSTILE),
        known,
        finding("w", Verdict.WARNING, rule="mild"),
        targets=(target(not_verified={"unseen": "needs a tool"}), target("dead", cause=HOSTILE)),
        baseline=Baselined("b.toml", {known.id: Accepted(known.id)}),
    )
    assert outcomes(run) == {
        "id-echoed": ["failure"],
        "known": ["system-out"],
        "mild": ["system-out"],
        "server-survives": [],
        "unseen": ["skipped"],
        "starts": ["error"],
    }
    assert "violation (baselined)" in markdown.render(run)


@pytest.mark.parametrize(
    ("fail_on", "count"), [("never", 0), ("breaking", 3), ("compatible", 4), ("cosmetic", 5)]
)
def test_junit_fails_each_failure_of_a_diff_once_under_the_new_target(fail_on, count):
    run = diff(fail_on=fail_on)
    root = ElementTree.fromstring(junit.render(run).encode())
    failed = [
        (suite.get("name"), test.get("name")) for suite in root for test in suite.findall("testcase[failure]")
    ]
    assert failed == [(NEW, one.id) for one in run.failing]
    assert root.get("failures") == str(count)
    text = {suite.get("name"): "".join(suite.itertext()) for suite in root}
    assert re.findall(r"status +(\w+)", text[OLD]) == ["unchanged", "fixed"]
    assert sorted(re.findall(r"grade +(\w+)", text[NEW])) == ["breaking", "compatible", "cosmetic"]


def test_junit_suits_jenkins():
    root = ElementTree.fromstring(junit.render(report(targets=(target("mcp==2.4.1"),))).encode())
    assert set(root.attrib) == {"name", "tests", "failures", "errors"}
    assert (root[0].get("name"), root[0][0].get("classname")) == ("mcp==2.4.1", "mcp==2_4_1")


def test_replays_are_rendered():
    one = Replayed(
        NAME, "a.json", SavedCase(finding("a").case), Observation("fails", HOSTILE), "regressed", True
    )
    run = report(replays=(one, replace(one, path="b.json", status="not applicable", failed=False)))
    assert outcomes(run) == {"a": ["failure"], "b": ["skipped"]}
    assert "| a | regressed (fails the replay) |" in markdown.render(run)


def test_hostile_text_stays_text_in_markdown():
    def tags(words):
        run = report(finding("a", text=words), targets=(target(words), target(words + "2", cause=words)))
        return re.findall(r"</?\w+", MarkdownIt().enable("table").render(markdown.render(run)))

    assert tags(HOSTILE) == tags("plain")


def test_every_saved_case_gives_valid_python():
    files = [file for file in sorted(CORPUS.glob("*.json")) if corpus.load(file).case.role == "server"]
    assert files
    for file in files:
        for name, source in reproduction(corpus.load(file).case, NAME, None).files.items():
            assert "mcp_skew" not in source
            compile(source, name, "exec")


@pytest.mark.sdk
@pytest.mark.parametrize(
    ("pattern", "release", "fault"),
    [
        ("server-survives-12cb6e34", "mcp==1.2.0", "ValidationError"),
        ("declared-modes-only-*", "mcp==1.30.0", r"(?s)elicitation/create.*chose to decline"),
        ("http-session-gone-*", "mcp==1.22.0", r"(?s)HTTP 202.*> DELETE[^\n]*\n< HTTP 400.*HTTP 200"),
    ],
)
def test_a_reproduction_shows_the_fault(tmp_path, pattern, release, fault):
    run = report(replace(finding("a"), case=corpus.load(next(CORPUS.glob(f"{pattern}.json"))).case))
    blocks = [token.content for token in MarkdownIt().parse(markdown.render(run)) if token.info == "python"]
    for name, source in zip(("server.py", "repro.py"), blocks, strict=True):
        (tmp_path / name).write_text(source)
    python = prepare(parse_target(release)).launch().argv[0]
    argv = [sys.executable, "-S", "repro.py", python, "server.py"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, timeout=90, check=True)
    assert "serverInfo" in done.stdout
    assert re.search(fault, done.stdout + done.stderr)


@pytest.mark.parametrize("replays", [None, ()])
@pytest.mark.parametrize("suffix", [".json", ".md", ".html", ".xml", ".sarif", "terminal"])
def test_every_report_has_a_targets_notes(suffix, replays, tmp_path):
    run = report(targets=(target(notes=("it is built on mcp 2.3.0",)),), replays=replays)
    if suffix == "terminal":
        print_report(Console(file=(output := io.StringIO())), run, verbose=False)
        text = output.getvalue()
    else:
        write_report(run, tmp_path / f"r{suffix}")
        text = (tmp_path / f"r{suffix}").read_text()
    assert "it is built on mcp 2.3.0" in text.replace("\\", "")
