import json
import re
from dataclasses import replace

import pytest
from rich.console import Console

from harness import reports
from mcp_skew.model.finding import Group
from mcp_skew.model.identity import Verdict
from mcp_skew.model.report import TargetReport
from mcp_skew.report import as_json
from mcp_skew.report.history import stretches
from mcp_skew.report.terminal import print_report


def history(marks):
    """Releases 1.8.0 on: x shows the finding, . does not, b crashed first, ! did not start."""
    names = [f"mcp==1.{8 + number}.0" for number in range(len(marks))]

    def marked(wanted):
        return tuple(name for name, mark in zip(names, marks, strict=True) if mark in wanted)

    finding = replace(reports.finding("k"), targets=marked("x"), unjudged_on=marked("b"))
    targets = [TargetReport(n, "no") if n in marked("!") else reports.target(n) for n in names]
    return finding, reports.report(finding, targets=tuple(targets), all_releases=True)


@pytest.mark.parametrize(
    ("marks", "told"),
    [
        (".xx.", ["1.9.0 to 1.10.0 (introduced in 1.9.0, fixed in 1.11.0)"]),
        ("xx", ["1.8.0 to 1.9.0 (no earlier release judged, still open)"]),
        (
            "x.x",
            [
                "1.8.0 (no earlier release judged, fixed in 1.9.0)",
                "1.10.0 (introduced in 1.10.0, still open)",
            ],
        ),
        ("bx!x", ["1.9.0 to 1.11.0 (no earlier release judged, still open)"]),
        (".bx!", ["1.10.0 (last good 1.8.0, no later one judged)"]),
        ("x!.", ["1.8.0 (no earlier release judged, fixed by 1.10.0)"]),
    ],
)
def test_a_boundary_is_claimed_only_between_judged_neighbours(marks, told):
    assert [str(one) for one in stretches(*history(marks))] == [f"mcp {text}" for text in told]


def test_a_run_of_chosen_releases_dates_nothing():
    finding, report = history(".x.")
    assert stretches(finding, replace(report, all_releases=False)) == []


def test_a_change_is_told_as_what_each_stretch_does():
    _, report = history("...")
    a, b, c = (target.name for target in report.targets)
    groups = (Group((a, c), "a result"), Group((b,), "no reply"))
    change = replace(reports.finding("k", Verdict.CHANGE), targets=(a, b, c), groups=groups)
    assert [str(one) for one in stretches(change, report)] == [
        "mcp 1.8.0: a result",
        "mcp 1.9.0: no reply",
        "mcp 1.10.0: a result",
    ]


def test_the_terminal_and_json_reports_carry_the_ranges():
    _, report = history(".xx.")
    console = Console(record=True, width=200)
    print_report(console, report, verbose=False)
    text = console.export_text()
    assert "fails     mcp 1.9.0 to 1.10.0 (introduced in 1.9.0, fixed in 1.11.0)" in text
    assert re.search(r"violation +\. +x +x +\. ", text)
    (stretch,) = json.loads(as_json.render(report))["findings"][0]["history"]
    assert stretch == {
        "package": "mcp",
        "first": "1.9.0",
        "last": "1.10.0",
        "last_good": "1.8.0",
        "next_good": "1.11.0",
        "introduced": "1.9.0",
        "fixed": "1.11.0",
        "open": False,
        "outcome": None,
    }
