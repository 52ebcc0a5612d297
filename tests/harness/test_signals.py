"""A signal ends a command. Whatever it waits for here would take ten minutes."""

import fcntl
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

import pytest

from harness import campaigns
from harness.reports import finding, report
from mcp_skew.cli import main, results
from mcp_skew.cli import run as run_command
from mcp_skew.execution.workers import local_workers
from mcp_skew.search import campaign
from mcp_skew.targets import Launcher, command, forking
from mcp_skew.targets.launcher import can_fork
from mcp_skew.targets.process import ColdProcess

BOUND = 120
# It ignores its input and SIGTERM, and holds a lock that is free once it and its child have gone.
BLOCKED = """\
import fcntl, os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
lock = open({folder!r} + "/lock", "w")
fcntl.flock(lock, fcntl.LOCK_SH)
os.fork()
open({folder!r} + "/blocked", "w")
time.sleep(600)
"""


def eventually(condition):
    deadline = time.monotonic() + BOUND
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_free(path):
    with path.open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@pytest.fixture
def blocked(tmp_path):
    path = tmp_path / "bin" / "git"
    path.parent.mkdir()
    path.write_text(f"#!{sys.executable}\n" + BLOCKED.format(folder=str(tmp_path)))
    path.chmod(0o700)
    return path


@contextmanager
def running(tmp_path, *arguments):
    env = os.environ | {"MCP_SKEW_CACHE": str(tmp_path / "cache")}
    env["PATH"] = f"{tmp_path / 'bin'}:{env['PATH']}"
    argv = [sys.executable, "-m", "mcp_skew", *map(str, arguments), "--workers=1", "--report=r.json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, cwd=tmp_path, env=env, start_new_session=True, **pipes) as child:
        try:
            yield child
        finally:
            child.kill()


def interrupted_report(child, tmp_path):
    out, err = child.communicate(timeout=BOUND)
    assert child.returncode == 130
    assert "Interrupted." in out
    assert "Traceback" not in err and "Warning" not in err
    written = json.loads((tmp_path / "r.json").read_text())
    assert written["interrupted"]
    return written


@pytest.mark.live
def test_two_signals_to_the_group_end_a_run_whose_server_never_starts(tmp_path, blocked):
    with running(tmp_path, "run", "--cmd", blocked, "--timeout", 600) as child:
        eventually((tmp_path / "blocked").exists)
        os.killpg(child.pid, signal.SIGHUP)
        os.killpg(child.pid, signal.SIGINT)
        interrupted_report(child, tmp_path)
    eventually(lambda: is_free(tmp_path / "lock"))


@pytest.mark.live
def test_a_signal_ends_an_installer_and_its_children(tmp_path, blocked):
    with running(tmp_path, "replay", "--target", f"git+file://{tmp_path}") as child:
        eventually((tmp_path / "blocked").exists)
        child.terminate()
        assert interrupted_report(child, tmp_path)["targets"] == []
    eventually(lambda: is_free(tmp_path / "lock"))


@pytest.mark.live
def test_a_signal_keeps_what_the_search_has_seen(tmp_path):
    server = shlex.join(["env", "HABIT=garbage", sys.executable, campaigns.SCRIPT])
    with running(tmp_path, "run", "--cmd", server, "--time", 600) as child:
        assert any(line.startswith("Seen on") for line in child.stderr)
        child.send_signal(signal.SIGINT)
        findings = interrupted_report(child, tmp_path)["findings"]
    assert {one["confirmed"] for one in findings} == {False}


@pytest.mark.live
def test_a_stop_ends_the_wait_for_a_fork_server(tmp_path, blocked, monkeypatch):
    monkeypatch.setattr(forking, "_IMPORT_SECONDS", 600)
    launch = command("blocked", [sys.executable, str(blocked.rename(tmp_path / "s.py"))], fork=True).launch()
    with Launcher(launch, hurried=(tmp_path / "blocked").exists) as launcher:
        assert isinstance(launcher.start(), ColdProcess)
        assert launcher.forks is can_fork(launch)
    eventually(lambda: is_free(tmp_path / "lock"))


@pytest.mark.live
def test_a_signal_during_the_imports_still_gives_a_report(tmp_path):
    # The working folder comes first on the path, so this is imported in place of the library.
    (tmp_path / "platformdirs.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\n")
    with running(tmp_path, "run", "--cmd", "absent") as child:
        assert interrupted_report(child, tmp_path)["targets"] == []


@pytest.mark.live
def test_a_worker_outlives_a_signal_as_it_starts_and_says_how_it_died():
    with local_workers(1) as workers:
        (executor,) = workers.executors
        pid = executor.submit(os.getpid)
        os.kill(executor._process.pid, signal.SIGINT)
        with pytest.raises(ValueError, match="In a worker process"):
            executor.submit(int, "x").result()
        with pytest.raises(BrokenExecutor, match="killed by signal 9"):
            executor.submit(os.kill, pid.result(), signal.SIGKILL).result()


@pytest.fixture
def here(monkeypatch, tmp_path):
    monkeypatch.setenv("MCP_SKEW_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_signal_while_releases_are_listed_gives_an_empty_report(here, monkeypatch):
    def list_releases(*args, **kwargs):
        signal.raise_signal(signal.SIGTERM)
        pytest.fail("the signal did not end the wait")

    monkeypatch.setattr(run_command, "reachable_releases", list_releases)
    assert main(["run", "--all-releases", "--report=r.json"]) == 130
    assert json.loads((here / "r.json").read_text())["interrupted"]


def test_a_signal_while_reports_are_written_loses_none_of_them(here, monkeypatch):
    def write_report(report, path, write=results.write_report):
        signal.raise_signal(signal.SIGINT)
        write(report, path)

    monkeypatch.setattr(campaign, "run", lambda plan, workers, modes: report(finding("a")))
    monkeypatch.setattr(results, "write_report", write_report)
    before = signal.getsignal(signal.SIGINT)
    assert main(["run", "--report=a.json", "--report=b.json"]) == 130
    for name in ("a.json", "b.json"):
        written = json.loads((here / name).read_text())
        assert (written["interrupted"], len(written["findings"])) == (True, 1)
    assert signal.getsignal(signal.SIGINT) is before
