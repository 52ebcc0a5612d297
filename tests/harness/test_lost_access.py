"""What the user sees when a server throttles, locks the harness out, or dies."""

import json
import shlex
import subprocess
import sys
import threading

import pytest

from harness import campaigns
from harness.wrapping import unwrapped
from mcp_skew.cli import main, results
from mcp_skew.execution.workers import Progress
from mcp_skew.targets.addresses import from_url
from wire.scripted import serving

pytestmark = pytest.mark.live

ONE_REVISION = ("--revision", "2025-11-25", "--cases", "0", "--no-settings")
PING = {"format": 1, "revision": "2025-11-25", "transport": "http"}


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_SKEW_CACHE", str(tmp_path / "cache"))


def lawful(call):
    """On one revision, with nothing to offer."""
    if call.method != "initialize" or "id" not in call.message:
        return None
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "a", "version": "1"}}
    call.respond(200, call.result(hello), Content_Type="application/json")
    return "done"


def expiring_at(is_last):
    """The token works until a request of which `is_last` is true."""
    return lambda call: call.respond(401) or "done" if any(map(is_last, call.calls)) else lawful(call)


def write_pings(folder, *ids):
    for number, id in enumerate(ids):
        steps = [{"send": {"jsonrpc": "2.0", "id": id, "method": "ping"}}]
        (folder / f"{number}.json").write_text(json.dumps(PING | {"steps": steps}))


def outcome(tmp_path, capsys, *argv):
    status = main([*argv, "--report", str(tmp_path / "report.json")])
    printed = capsys.readouterr()
    return status, json.loads((tmp_path / "report.json").read_text()), unwrapped(printed.out + printed.err)


def test_a_run_ends_with_one_diagnosis_and_what_it_had_done(tmp_path, capsys):
    expiring = expiring_at(lambda call: call.verb == "GET")

    def behave(call):
        return call.respond(429, Retry_After=0) or "done" if len(call.calls) == 1 else expiring(call)

    with serving(behave) as server:
        status, report, printed = outcome(tmp_path, capsys, "run", "--url", server.url, *ONE_REVISION)
    assert (status, printed.count("HTTP 401"), len(report["problems"])) == (2, 1, 1)
    assert "crash" not in [finding["verdict"] for finding in report["findings"]]
    assert report["targets"][0]["cases"] > 0
    assert "refusals that were waited out: 1 (0.2 s)" in printed


def test_a_fuzzing_job_stops_with_one_diagnosis(tmp_path, capsys):
    state = tmp_path / "state"

    def behave(call):
        is_fuzzing = any(state.glob("*/*/corpus/*"))
        return call.respond(401) or "done" if is_fuzzing else lawful(call)

    with serving(behave) as server:
        flags = "--state", str(state), "--time", "120", "--workers", "1", "--no-settings"
        status, report, _ = outcome(tmp_path, capsys, "fuzz", "--url", server.url, *flags)
    assert (status, ["HTTP 401" in problem for problem in report["problems"]]) == (2, [True])
    assert report["fuzz"]["seconds"] < 120
    assert "crash" not in [finding["verdict"] for finding in report["findings"]]


def test_a_replay_keeps_the_results_from_before_the_loss(tmp_path, capsys):
    (cases := tmp_path / "cases").mkdir()
    write_pings(cases, "first", "expires", "never")
    with serving(expiring_at(lambda call: call.message.get("id") == "expires")) as server:
        argv = ("replay", str(cases), "--url", server.url, "--workers", "1", "--no-settings")
        status, report, printed = outcome(tmp_path, capsys, *argv)
        assert "never" not in [call.message.get("id") for call in server.calls]
    assert (status, printed.count("HTTP 401")) == (2, 1)
    assert [one["status"] for one in report["replays"]] == ["passes"]


def test_a_stdio_server_that_limits_its_rate_is_waited_for(tmp_path, capsys):
    (script := tmp_path / "limited.py").write_text("""
import json, pathlib, sys
hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "a", "version": "1"}}
answers = {"initialize": {"result": hello}, "ping": {"result": {}}}
refused = pathlib.Path(__file__).with_name("refused")
for request in (one for one in map(json.loads, sys.stdin) if "id" in one):
    answer = answers.get(request["method"], {"error": {"code": -32601, "message": "no"}})
    if request["id"] == "limited" and not refused.exists():
        refused.touch()
        answer = {"error": {"code": -32000, "message": "Rate limit exceeded"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
""")
    steps = [{"send": {"jsonrpc": "2.0", "id": "limited", "method": "ping"}}]
    (case := tmp_path / "ping.json").write_text(json.dumps(PING | {"transport": "stdio", "steps": steps}))
    argv = ("replay", str(case), "--cmd", shlex.join([sys.executable, str(script)]), "--no-settings")
    status, report, printed = outcome(tmp_path, capsys, *argv, "--workers", "1")
    assert (status, [one["status"] for one in report["replays"]]) == (0, ["passes"])
    assert "refusals that were waited out: 1 (0.2 s)" in printed


def test_a_server_that_dies_gives_one_crash_on_the_input_that_killed_it(tmp_path, capsys):
    dying = threading.Lock()

    def behave(call):
        if call.verb == "GET" and dying.acquire(blocking=False):
            server.shutdown()
            server.server_close()
        return "close" if dying.locked() else lawful(call)

    with serving(behave) as server:
        status, report, _ = outcome(tmp_path, capsys, "run", "--url", server.url, *ONE_REVISION)
    (crash,) = (finding for finding in report["findings"] if finding["verdict"] == "crash")
    assert (status, crash["case"]["steps"][0]["http"]["method"]) == (1, "GET")
    assert "connection refused" in report["problems"][0]
    assert "GET" in report["problems"][0].partition("Sent last:")[2]


def test_pytest_stops_with_the_diagnosis_and_writes_its_report(tmp_path):
    (tmp_path / "test_it.py").write_text("""
from hypothesis import given, strategies as st
from hypothesis_mcp.case import Case, Send, messages

@given(st.integers())
def test_it(skew, number):
    skew.check(Case("2025-11-25", (Send.json(messages.harmless("2025-11-25", "expires")),)))
""")
    with serving(expiring_at(lambda call: call.message.get("id") == "expires")) as server:
        command = [sys.executable, "-m", "pytest", "-q", "--skew-url", server.url, "--junit-xml=out.xml"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=240)
    assert (done.returncode, unwrapped(done.stdout + done.stderr).count("HTTP 401")) == (2, 1), done.stdout
    assert (tmp_path / "out.xml").exists()


def test_a_loss_in_triage_leaves_the_findings_unconfirmed():
    class Expiring(Progress):
        def begin(self, stage, *limits):
            if stage == "Shrinking":
                server.behave = lambda call: call.respond(401) or "done"

    with serving(lawful) as server:
        report = campaigns.run(from_url(server.url)[0], progress=Expiring(), revisions=("2025-11-25",))
    assert {finding.standing for finding in report.findings} == {"unconfirmed"}
    assert (results.status(report), len(report.problems), report.budget_exhausted) == (2, 1, False)
    assert "HTTP 401" in report.problems[0]
