import math
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import anyio
import pytest
from rich.console import Console

from harness import campaigns
from harness.campaigns import methods_sent, unruly
from hypothesis_mcp.case import Case, Pause, Send, messages
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.execution.worker import STOP, Worker
from mcp_skew.execution.workers import Progress, local_workers
from mcp_skew.model.report import Origin
from mcp_skew.model.variant import Variant
from mcp_skew.report.terminal import print_report
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search import campaign, startup
from mcp_skew.search.batches import Batch, generate
from mcp_skew.search.lanes import Entry, Lane
from mcp_skew.search.plan import Plan
from mcp_skew.search.rounds import SearchResult, play_round
from mcp_skew.search.screening import ScreeningJob, screen
from mcp_skew.search.startup import start_targets

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def pool():
    with local_workers(1) as workers:
        yield workers


@pytest.fixture
def run(pool):
    return lambda *targets, **settings: campaign.run(campaigns.plan(*targets, **settings), pool)


def only(findings):
    assert len(findings) == 1, [finding.failure for finding in findings]
    return findings[0]


@pytest.mark.parametrize("habit", ["quiet", "slow", "floods-stderr"])
def test_a_lawful_server_gets_no_finding(run, habit):
    report = run(unruly(habit))
    assert (report.findings, report.flaky) == ((), ())
    assert report.targets[0].counts.cases > 500


@pytest.mark.parametrize("habit", ["hangs", "floods", "endless-line"])
def test_a_server_that_stops_answering_is_one_crash(run, habit):
    finding = only(run(unruly(habit), timeout=0.4).findings)
    assert (finding.verdict, finding.standing) == ("crash", "confirmed")
    assert methods_sent(finding) == ["prompts/list"]
    assert "stopped answering" in finding.failure.observed


def test_a_death_after_the_reply_is_blamed_on_that_request_and_not_the_next(run):
    finding = only(run(unruly("dies-after-replying")).findings)
    assert methods_sent(finding) == ["prompts/list"]
    assert finding.methods == ("prompts/list",)
    assert "status 3" in finding.failure.observed


def test_a_death_that_takes_two_requests_is_shrunk_to_those_two(run):
    finding = only(run(unruly("dies-after-both")).findings)
    assert sorted(methods_sent(finding)) == ["prompts/list", "resources/list"]


def test_a_server_that_dies_at_every_turn_is_tested_to_the_end(run):
    dying, quiet = run(unruly("dies-often"), unruly("quiet")).targets
    assert dying.counts.cases + dying.counts.skipped == quiet.counts.cases
    assert "invalid-input-code" in dying.counts.exercised


def test_a_fault_that_the_search_missed_on_one_target_is_not_taken_for_fixed_there(pool):
    twins = [unruly("dies-after-both", name=name) for name in ("searched", "missed")]
    plan, result = Plan((*twins, unruly("quiet")), timeout=1.0), SearchResult()
    starts = start_targets(plan, pool)
    searched = starts[0].variants
    sweep = Batch("2024-11-05", cases=tuple(generate(Batch("2024-11-05"), searched)))
    play_round([sweep], searched, pool, result, lambda: None)
    report = campaign.conclude(plan, starts, result, pool)
    assert only(report.findings).targets == ("searched", "missed")


def test_a_failure_that_does_not_come_back_is_flaky(run, tmp_path):
    report = run(unruly("dies-once", tmp_path))
    assert report.findings == ()
    assert only(report.flaky).verdict == "crash"


def test_a_fault_that_one_cold_start_hides_is_confirmed_on_another_target(run):
    report = run(unruly("garbage-if-forked", name="first"), unruly("garbage", name="second"))
    finding = only(report.findings)
    assert (finding.standing, finding.targets, report.flaky) == ("confirmed", ("first", "second"), ())


class WhenConfirming(Progress):
    """Calls `act` once, when `after` targets have had their turn at confirmation."""

    def __init__(self, after, act):
        self.after, self.acts, self.stage = after, [act], None

    def begin(self, stage, total=None, deadline=None):
        self.stage = stage
        self.reached(0)

    def reached(self, done):
        if (self.stage, done) == ("Confirming", self.after) and self.acts:
            self.acts.pop()()

    update = reached


def test_a_target_that_hides_a_fault_once_still_gets_its_cold_start(tmp_path):
    targets = unruly("garbage-if-forked", name="first"), unruly("garbage-unless-told", tmp_path, "second")
    report = campaigns.run(*targets, progress=WhenConfirming(0, (tmp_path / "behave-once").touch))
    fault = only([one for one in report.findings if not one.grade])
    assert (fault.standing, report.flaky, [*tmp_path.iterdir()]) == ("confirmed", (), [])


def test_a_stop_before_every_target_had_its_cold_start_leaves_a_fault_unconfirmed():
    targets = unruly("garbage-if-forked", name="first"), unruly("garbage", name="second")
    with local_workers(1) as pool:
        pool.progress = WhenConfirming(1, pool.stop)
        report = campaign.run(campaigns.plan(*targets), pool)
    assert (only(report.findings).standing, report.flaky) == ("unconfirmed", ())


def test_a_slow_target_is_not_blamed_for_the_silence_of_another(run):
    findings = run(unruly("refuses-late"), unruly("refuses-never"), timeout=2.0).findings
    # Its parser also refuses some JSON that is right by the grammar, which has a rule of its own.
    assert sorted((one.rule, *one.failure.cause.traits) for one in findings) == [
        ("invalid-input-answered",),
        ("unusual-request-answered", "a huge number"),
        ("unusual-request-answered", "deep nesting"),
    ]
    for finding in findings:
        assert finding.standing == "confirmed"
        assert finding.targets == (*finding.found_after,) == ("refuses-never",)


def test_a_fault_that_every_cold_start_hides_is_flaky(run):
    report = run(*(unruly("garbage-if-forked", name=name) for name in ("first", "second")))
    assert (report.findings, only(report.flaky).targets) == ((), ("first", "second"))


def test_a_fault_that_is_flaky_on_one_target_is_confirmed_on_another_by_its_own_case(run, tmp_path):
    report = run(unruly("garbage-once", tmp_path), unruly("garbage"))
    finding, flaky = only(report.findings), only(report.flaky)
    assert (finding.id, finding.standing, finding.targets) == (flaky.id, "confirmed", ("garbage",))
    assert methods_sent(finding) == ["prompts/list"] and flaky.case != finding.case
    assert "prompts/list" in str(finding.exchanges["garbage"])


def test_a_server_that_ignores_ping_is_not_taken_for_dead(run):
    report = run(unruly("ignores-ping"), timeout=0.3)
    finding = only([one for one in report.findings if one.verdict in ("crash", "violation")])
    assert (finding.rule, finding.methods) == ("request-answered", ("ping",))


class Told(Progress):
    def __init__(self):
        self.lines, self.totals = [], {}

    def begin(self, stage, total=None, deadline=None):
        self.lines.append(stage)
        self.totals[stage] = total

    def say(self, line):
        self.lines.append(line)


@pytest.fixture(scope="module")
def mixed():
    """A run on a server that cannot start and one that writes garbage, and what its user was told."""
    told = Told()
    return campaigns.run(unruly("import-error"), unruly("garbage"), progress=told), told


def test_garbage_is_reported_and_stays_text(mixed):
    report, _ = mixed
    assert only(report.findings).rule == "stdout-only-messages"
    console = Console(record=True, quiet=False, width=200)
    print_report(console, report, verbose=True)
    assert r"\x1b]0;title\x07[bold]\xff" in console.export_text()


def test_a_target_that_does_not_start_is_one_diagnosis_and_the_others_run(mixed):
    report, _ = mixed
    broken, other = report.targets
    assert "No module named 'a_module_that_is_absent'" in broken.cause
    assert (broken.counts.exercised, only(report.findings).targets) == (set(), (other.name,))
    assert other.cause is None and other.counts.cases > 0


def test_failed_starts_and_findings_are_told_once_and_before_the_run_ends(mixed):
    report, told = mixed
    (failed,) = [line for line in told.lines if line.startswith("import-error did not start: ")]
    (seen,) = [line for line in told.lines if line.startswith("Seen on garbage, to be confirmed: violation")]
    order = [told.lines.index(line) for line in (failed, "Searching", seen, "Confirming")]
    assert order == sorted(order)
    assert told.totals["Searching"] == pytest.approx(report.targets[1].counts.cases, rel=0.05)


def test_a_server_that_allows_one_running_copy_is_tested_and_not_blamed_for_it(tmp_path):
    report = campaigns.run(unruly("one-copy", tmp_path), workers=2, cases=20)
    (target,) = report.targets
    assert target.revisions == ("2024-11-05", "2025-11-25")
    assert "so one ran at a time" in target.notes[0]
    finding = only(report.findings)
    assert (finding.rule, finding.standing, report.flaky) == ("stdout-only-messages", "confirmed", ())


def test_a_server_that_takes_its_lock_after_the_handshake_is_not_blamed_for_it(tmp_path):
    report = campaigns.run(unruly("locks-late", tmp_path), workers=2, starts=2)
    assert report.targets[0].notes[0] == "two copies of it cannot run at once, so one ran at a time"
    assert (report.findings, report.flaky) == ((), ())


def test_two_servers_that_want_one_pid_file_take_turns_and_leave_none(tmp_path):
    twins = [
        replace(unruly("pid-file", tmp_path, name), origin=Origin("cmd", name)) for name in ("old", "new")
    ]
    report = campaigns.run(*twins, workers=2, starts=2)
    assert [one.notes[0] for one in report.started] == [
        "two copies of it cannot run at once, so one ran at a time"
    ] * 2
    assert (report.findings, report.flaky, [*tmp_path.iterdir()]) == ((), (), [])


def test_a_real_difference_is_a_change_and_a_random_value_is_not(run):
    findings = run(unruly("quiet"), unruly("declares-logging")).findings
    change = only([finding for finding in findings if finding.verdict == "change"])
    assert [(g.targets, g.outcome) for g in change.groups] == [
        (("quiet",), "absent"),
        (("declares-logging",), "{}"),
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


def test_a_cancelled_play_ends_its_process_so_that_the_next_copy_can_start(tmp_path):
    async def cancel_then_play():
        runner = CaseRunner(ProbedTarget(Variant("a"), unruly("one-copy", tmp_path), VENDORED, 1.0))
        ping = Case("2025-11-25", (Send.json(messages.harmless("2025-11-25")),))
        try:
            await runner.play(ping)
            with anyio.move_on_after(0.1) as scope:
                await runner.play(replace(ping, steps=(Pause(5000),)))
            return scope.cancelled_caught, (await runner.play(ping)).trace.ended
        finally:
            runner.close()

    assert anyio.run(cancel_then_play) == (True, None)


def test_a_failure_is_announced_while_the_next_case_is_still_waiting():
    worker = Worker(announce=lambda key, line: worker.shared.__setitem__(STOP, 1))
    garbled = messages.single("2025-11-25", messages.request("2025-11-25", "prompts/list"))
    lane = Lane(
        "2025-11-25", [Entry((0, 0), garbled), Entry((0, 1), replace(garbled, steps=(Pause(60_000),)))]
    )

    async def screened():
        try:
            (target,) = (await startup.start_target(worker, campaigns.plan(unruly("garbage")))).variants
            return await screen(worker, ScreeningJob(target, [lane], 0, False, math.inf))
        finally:
            await worker.close()

    counts = anyio.run(screened).counts
    assert (counts.cases, counts.not_reached) == (1, 1)


def test_a_stop_ends_the_probe_of_a_server_that_never_answers():
    worker = Worker(deadline=0)

    async def probe():
        try:
            return await startup._start(worker, (0, campaigns.plan(unruly("mute"))))
        finally:
            await worker.close()

    assert anyio.run(probe) is None
