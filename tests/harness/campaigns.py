import sys
from pathlib import Path

from mcp_skew.execution.workers import local_workers
from mcp_skew.search import campaign
from mcp_skew.search.plan import Plan
from mcp_skew.targets.prepared import command

SCRIPT = str(Path(__file__).with_name("unruly.py"))


def unruly(habit, scratch="", name=None):
    env = (("HABIT", habit), ("SCRATCH", str(scratch)), ("PATH", "/usr/bin:/bin"))
    return command(name or habit, [sys.executable, SCRIPT], env, fork=True)


def plan(*targets, **settings):
    return Plan(targets, **{"cases": 0, "timeout": 1.0} | settings)


def run(*targets, workers=1, progress=None, **settings):
    with local_workers(workers) as pool:
        pool.progress = progress or pool.progress
        return campaign.run(plan(*targets, **settings), pool)


def methods_sent(finding):
    return [step.message["method"] for step in finding.case.steps]
