import json
import math
import shlex
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from queue import Queue

import pytest
from rich.console import Console

from harness.campaigns import SCRIPT
from harness.reports import finding, report, target
from harness.wrapping import unwrapped
from mcp_skew.cli import main, results
from mcp_skew.execution import workers
from mcp_skew.model.identity import Verdict
from mcp_skew.model.report import Accepted, Baselined
from mcp_skew.report import as_json, html, junit, markdown
from mcp_skew.report.terminal import print_report
from mcp_skew.search import mode_runs

CONFIRMED = finding("a")
UNCONFIRMED = replace(finding("b"), standing="unconfirmed")
MILD = replace(finding("c", Verdict.WARNING), standing="unconfirmed")


def cut_short(*findings, cases=100, **more):
    played = target()
    played.counts.cases, played.counts.not_reached = cases, 1200
    return report(*findings, targets=(played,), budget_exhausted=True, **more)


def terminal(run, verbose=True):
    console = Console(record=True, width=200)
    print_report(console, run, verbose=verbose)
    return console.export_text()


@pytest.mark.parametrize(
    ("run", "status"),
    [
        (cut_short(), 0),
        (cut_short(MILD), 0),
        (cut_short(UNCONFIRMED, fail_on="crash"), 0),
        (cut_short(UNCONFIRMED, baseline=Baselined("b", {UNCONFIRMED.id: Accepted(UNCONFIRMED.id)})), 0),
        (cut_short(CONFIRMED, UNCONFIRMED), 1),
        (cut_short(UNCONFIRMED), 2),
        (cut_short(MILD, fail_on="warning"), 2),
        (cut_short(cases=99), 2),
    ],
)
def test_only_a_confirmed_finding_fails_and_an_open_question_does_not_pass(run, status):
    assert results.status(run) == status
    xml = junit.render(run)
    assert ("<failure " in xml, "<error " in xml) == (status == 1, status == 2)


@pytest.mark.parametrize("render", [terminal, html.render, markdown.render, junit.render])
def test_each_report_says_what_was_not_reached(render):
    text = render(cut_short(UNCONFIRMED))
    assert "The budget ran out: 1,200 cases not reached, 1 finding not confirmed." in text
    assert "interrupted" not in text and "Nothing was left out" not in text
    assert "budget" not in render(report(CONFIRMED))


def test_what_a_rule_did_not_judge_is_counted_in_reports():
    targets = (target(), target("other"))
    for times, one in enumerate(targets, 2):
        one.counts.not_judged["id-echoed", "the id was reused"] = times
    run = report(targets=targets)
    stored = json.loads(as_json.render(run))["targets"][0]
    assert stored["not_judged"] == {"id-echoed": {"the id was reused": 2}}
    assert "not judged: id-echoed, 3 times: the id was reused" in terminal(run)
    assert "not judged" not in terminal(run, verbose=False)
    assert "<td>5 times: the id was reused</td><td>mcp==1.9.3, other</td>" in html.render(run)


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        *(("--budget", value) for value in ("0", "-1", "nan", "inf", "1m")),
        ("--starts", "-1"),
        ("--starts", "1.5"),
    ],
)
def test_a_bad_value_is_refused(capsys, flag, value):
    with pytest.raises(SystemExit, match="2"):
        main(["run", flag, value])
    assert f"argument {flag}: {value!r} is not a" in unwrapped(capsys.readouterr().err)


@pytest.fixture
def run_on(tmp_path, monkeypatch):
    def run(habit, *flags):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("MCP_SKEW_CACHE", str(tmp_path / "cache"))
        server = ["--cmd", shlex.join([sys.executable, "-S", SCRIPT]), "--env", f"HABIT={habit}"]
        status = main(["run", *server, "--workers", "1", "--report", "r.json", *flags])
        return status, json.loads((tmp_path / "r.json").read_text())

    return run


@pytest.mark.live
def test_a_budget_stops_a_long_search_and_leaves_the_baseline_alone(run_on, tmp_path, monkeypatch):
    # On a busy machine the budget could end in the probe, which is the next test's subject.
    def start_targets(plan, workers, start=mode_runs.start_targets):
        return start(replace(plan, deadline=math.inf), workers)

    monkeypatch.setattr(mode_runs, "start_targets", start_targets)
    (tmp_path / "b.toml").write_text(f"format = 1\n[findings.{CONFIRMED.id}]\n")
    status, stored = run_on("quiet", "--cases", "10000000", "--budget", "10", "--baseline", "b.toml")
    (played,) = stored["targets"]
    assert (stored["budget_exhausted"], stored["interrupted"], stored["baseline"]["stale"]) == (
        True,
        False,
        [],
    )
    assert played["not_reached"] > 9_000_000
    assert status == (0 if played["cases"] >= 100 else 2)


@pytest.mark.live
def test_a_budget_that_ends_before_the_first_reply_is_no_clean_run(run_on):
    status, stored = run_on("mute", "--budget", "0.5")
    assert (status, stored["budget_exhausted"]) == (2, True)
    assert "--budget ran out" in stored["targets"][0]["cause"]


@pytest.mark.live
def test_starts_limits_the_sweep_and_an_ample_budget_is_not_exhausted(run_on):
    status, stored = run_on("quiet", "--cases", "0", "--starts", "0", "--budget", "600")
    (played,) = stored["targets"]
    assert (status, stored["budget_exhausted"], played["not_reached"]) == (0, False, 0)
    assert played["skipped"] > 20 and "(--starts gives the sweep more)" in played["notes"][0]


@pytest.mark.live
@pytest.mark.parametrize(("share", "kept"), [(1000, ["late"]), (0, [])])
def test_a_job_may_run_over_by_a_share_of_its_time(monkeypatch, share, kept):
    monkeypatch.setattr(workers, "_OVERTIME", 0)
    monkeypatch.setattr(workers, "_OVERTIME_SHARE", share)
    with ThreadPoolExecutor(1) as executor:
        pool = workers.Workers([executor], [0, 0], Queue())
        monkeypatch.setattr(workers, "run_job", lambda *_: time.sleep(2) or ("late", [], None))
        assert [result for _, result in pool.each(None, ["job"], "", deadline=time.monotonic() + 0.5)] == kept


def test_no_job_is_lost_when_a_cluster_shrinks_as_they_are_handed_out(monkeypatch):
    def jobs():
        yield "first"
        pool.executors = pool.executors[:1]
        yield from ("second", "third")

    monkeypatch.setattr(workers, "run_job", lambda _, job, __: (job, [], None))
    with ThreadPoolExecutor(1) as executor:
        pool = workers.Workers([executor] * 3, [0, 0], Queue())
        assert {result for _, result in pool.each(None, jobs(), "")} == {"first", "second", "third"}
