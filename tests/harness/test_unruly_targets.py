import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from rich.console import Console

from harness.campaigns import methods_sent, run, unruly
from mcp_skew.execution.workers import local_workers
from mcp_skew.report.terminal import print_report
from mcp_skew.search.batches import Batch, search
from mcp_skew.search.campaign import Plan, conclude
from mcp_skew.search.startup import start_targets


def only(findings):
    assert len(findings) == 1, [finding.failure for finding in findings]
    return findings[0]


@pytest.mark.parametrize("habit", ["quiet", "slow", "floods-stderr"])
def test_a_lawful_server_gets_no_finding(habit):
    report = run(unruly(habit))
    assert (report.findings, report.flaky) == ((), ())
    assert report.targets[0].counts.cases > 500


@pytest.mark.parametrize("habit", ["hangs", "floods", "endless-line"])
def test_a_server_that_stops_answering_is_one_crash(habit):
    finding = only(run(unruly(habit), timeout=0.4).findings)
    assert (finding.verdict, finding.standing) == ("crash", "confirmed")
    assert methods_sent(finding) == ["prompts/list"]
    assert "stopped answering" in finding.failure.observed


def test_a_death_after_the_reply_is_blamed_on_that_request_and_not_the_next():
    finding = only(run(unruly("dies-after-replying")).findings)
    assert methods_sent(finding) == ["prompts/list"]
    assert finding.methods == ("prompts/list",)
    assert "status 3" in finding.failure.observed


def test_a_death_that_takes_two_requests_is_shrunk_to_those_two():
    finding = only(run(unruly("dies-after-both")).findings)
    assert sorted(methods_sent(finding)) == ["prompts/list", "resources/list"]


def test_a_server_that_dies_at_every_turn_is_tested_to_the_end():
    dying, quiet = run(unruly("dies-often"), unruly("quiet")).targets
    assert dying.counts.cases + dying.counts.skipped == quiet.counts.cases
    # Broken bytes come last in the sweep.
    assert "invalid-input-code" in dying.counts.exercised


def test_a_fault_that_the_search_missed_on_one_target_is_not_taken_for_fixed_there():
    twins = [replace(unruly("dies-after-both"), name=name) for name in ("searched", "missed")]
    plan, quiet = Plan((*twins, unruly("quiet")), timeout=1.0), lambda name, total: lambda finished: None
    with local_workers(1) as pool:
        starts = start_targets(plan, pool, quiet)
        ((_, searched),) = pool.each(search, [Batch(starts[0].subjects, "2024-11-05")], quiet("", 1))
        report = conclude(plan, starts, searched, pool, quiet)
    assert only(report.findings).targets == ("searched", "missed")


def test_a_failure_that_does_not_come_back_is_flaky(tmp_path):
    report = run(unruly("dies-once", tmp_path))
    assert report.findings == ()
    assert only(report.flaky).verdict == "crash"


def test_a_server_that_ignores_ping_is_not_taken_for_dead():
    report = run(unruly("ignores-ping"), timeout=0.3)
    finding = only([one for one in report.findings if one.verdict in ("crash", "violation")])
    assert (finding.rule, finding.methods) == ("request-answered", ("ping",))


def test_garbage_is_reported_and_stays_text():
    report = run(unruly("garbage"))
    assert only(report.findings).rule == "stdout-only-messages"
    console = Console(record=True, quiet=False, width=200)
    print_report(console, report, verbose=True)
    assert r"\x1b]0;title\x07[bold]\xff" in console.export_text()


def test_a_target_that_does_not_start_is_one_diagnosis_and_the_others_run():
    report = run(unruly("import-error"), unruly("quiet"))
    broken, quiet = report.targets
    assert "No module named 'a_module_that_is_absent'" in broken.cause
    assert (broken.counts.exercised, report.findings) == (set(), ())
    assert quiet.cause is None and quiet.counts.cases > 0


def test_a_real_difference_is_a_change_and_a_random_value_is_not():
    findings = run(unruly("quiet"), unruly("declares-logging")).findings
    change = only([finding for finding in findings if finding.verdict == "change"])
    assert [(g.targets, g.outcome) for g in change.groups] == [
        (("quiet",), "absent"),
        (("declares-logging",), "declared"),
    ]
    assert run(unruly("random"), unruly("random")).findings == ()


def is_running(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(status.strip()) and not status.strip().startswith("Z")


def until(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize("killed", [False, True])
def test_no_child_outlives_the_harness(tmp_path, killed):
    bound = "seconds=60" if killed else "cases=0"
    code = f"from harness.campaigns import *; run(unruly('leaves-children', {str(tmp_path)!r}), {bound})"
    harness = subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[1])
    pids = tmp_path / "pids"
    if killed:
        assert until(lambda: pids.exists() and len(pids.read_text().split()) > 20)
        os.kill(harness.pid, signal.SIGKILL)
    assert harness.wait(120) == (-signal.SIGKILL if killed else 0)
    started = pids.read_text().split()
    assert started
    assert until(lambda: not any(map(is_running, started[-40:])))
