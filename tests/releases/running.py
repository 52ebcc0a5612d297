import json
import subprocess
import sys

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
    """A race need not be won in every run."""
    return [f for f in findings if Circumstance.RACING_CANCEL.label not in f["summary"]]


def on(report, target, **wanted):
    return [
        f for f in report["findings"] if target in f["targets"] and all(f[k] == v for k, v in wanted.items())
    ]
