import json
import subprocess
import sys

from hypothesis_mcp.jsontext import ABSENT, get
from mcp_skew.oracle.traits import Circumstance

COMMAND = [sys.executable, "-m", "mcp_skew"]


def skew(*arguments, cwd=None, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600, cwd=cwd, **options
    )


def run(folder, *arguments):
    """The exit status and the JSON report of one run."""
    done = skew("run", *arguments, "--report", folder / "report.json")
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, json.loads((folder / "report.json").read_text())


def repeatable(findings):
    """A cancellation races the reply, so what differs after one need not be seen in every run."""

    def is_race(finding):
        steps = finding["case"]["steps"]
        # A request that waits for an answer from the client is held open, so its cancellation races nothing.
        racing = [
            get(one, "send", "id") for one in steps if one.get("wait") is False and "answers" not in one
        ]
        cancelled = (get(one, "send", "params", "requestId") for one in steps)
        is_raced = any(id is not ABSENT and id in racing for id in cancelled)
        is_change = finding["verdict"] == "change"
        return Circumstance.RACING_CANCEL.label in finding["summary"] or (is_change and is_raced)

    return [one for one in findings if not is_race(one)]


def on(report, target, **wanted):
    return [
        f for f in report["findings"] if target in f["targets"] and all(f[k] == v for k, v in wanted.items())
    ]
