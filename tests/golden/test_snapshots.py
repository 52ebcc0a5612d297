"""What a user reads stays as it is, unless a change means it. Set UPDATE_SNAPSHOTS=1 to accept a change."""

import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

import hypothesis_mcp
from harness.diffs import diff
from harness.ledgers import use_small_ledger
from harness.reports import NAME, finding, report, target
from mcp_skew.cli import main
from mcp_skew.model.finding import Group, Place, Rate
from mcp_skew.model.identity import Basis, Verdict
from mcp_skew.model.report import Accepted, Baselined, Observation, Replayed
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.report.files import RENDERERS
from mcp_skew.report.terminal import render

OTHER = "mcp==2.4.1"


@pytest.fixture(autouse=True)
def small_ledger(monkeypatch):
    use_small_ledger(monkeypatch)


def matches(name, text):
    path = Path(__file__).with_name("snapshots") / name
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


def search_report():
    crash = finding("a", Verdict.CRASH, text="The server exits", rule="server-survives")
    violation = replace(finding("b", text="An id is changed"), count=3, replay="mcp-skew replay b")
    place = Place(violation.failure, violation.case, NAME)
    violation = replace(
        violation,
        failure=replace(violation.failure, basis=Basis.MUST),
        places={"tool:a": place, "tool:b#/n": place},
        aliases=("id-echoed-11111111",),
        rates={NAME: Rate(12, 20), OTHER: Rate(0, 20)},
    )
    crash = replace(
        crash, failure=replace(crash.failure, basis=Basis.ROBUSTNESS), merged=("It exits on more",)
    )
    warning = finding("c", Verdict.WARNING, ("tools/list",), "http", "A cursor is accepted", "invalid-cursor")
    change = replace(
        finding("d", Verdict.CHANGE, text="Targets differ", rule="targets-differ"),
        targets=(NAME, OTHER),
        groups=(Group((NAME,), "error 0"), Group((OTHER,), "a result")),
    )
    targets = (
        target(notes=("a note",), not_verified={"ping-empty": "needs ping"}),
        target(OTHER),
        target("mcp==1.2.0", revisions=(), exercised=(), cause="it exited with status 1"),
    )
    accepted = {crash.id: Accepted(crash.id, reason="Fixed upstream")}
    baseline = Baselined("skew.toml", accepted, (Accepted("id-echoed-00000000", "Gone"),))
    baseline = replace(
        baseline,
        new_places={violation.id: ("tool:b#/n",)},
        stale_places={crash.id: ("tool:c",)},
        without_places=("id-echoed-00000000",),
    )
    flaky = (replace(finding("e", text="Seen once"), standing="flaky"),)
    return report(crash, violation, warning, change, targets=targets, flaky=flaky, baseline=baseline)


def replay_report():
    saved = SavedCase.of(finding("b", text="An id is changed"))
    seen = Observation("fails", "An id is changed: 7", exchange=(("sent", "ping"), ("got", "7")))
    replays = (
        Replayed(NAME, "a.json", saved, seen, "regressed", True),
        Replayed(NAME, "b.json", saved, Observation("passes"), "fixed", False, ("a remark on the file",)),
    )
    return report(replays=replays, targets=(target(exercised=()),))


def printed(shown, verbose=False):
    return str(render(shown, 80, verbose=verbose))


@pytest.mark.parametrize("command", ["", "run", "diff", "replay", "bisect", "fuzz", "explain", "audit"])
def test_help(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "110")
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    # The number of workers depends on the machine.
    matches(f"help-{command or 'top'}.txt", re.sub(r"here: \d+", "here: N", capsys.readouterr().out))


@pytest.mark.parametrize("verbose", [False, True])
def test_terminal(verbose):
    matches(f"run{'-verbose' * verbose}.txt", printed(search_report(), verbose))


def test_terminal_of_a_diff():
    matches("diff.txt", printed(diff()))


def test_terminal_of_a_replay():
    matches("replay.txt", printed(replay_report()))


@pytest.mark.parametrize("suffix", RENDERERS)
@pytest.mark.parametrize(
    ("name", "build"), [("run", search_report), ("replay", replay_report), ("diff", diff)]
)
def test_report_file(name, build, suffix):
    # The style sheet and the script are tested in a browser.
    text = re.sub(r"(?s)<(style|script)>.*?</\1>|sha256-[\w+/=]+", "", RENDERERS[suffix](build()))
    matches(name + suffix, text)


def test_public_names():
    matches("hypothesis_mcp.txt", "\n".join(hypothesis_mcp.__all__) + "\n")
