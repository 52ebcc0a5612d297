import sys
from dataclasses import replace
from pathlib import Path

from mcp_skew.execution.workers import local_workers
from mcp_skew.search import campaign
from mcp_skew.targets import command

SCRIPT = str(Path(__file__).with_name("unruly.py"))


def unruly(habit, scratch=""):
    env = (("HABIT", habit), ("SCRATCH", str(scratch)), ("PATH", "/usr/bin:/bin"))
    return replace(command(habit, [sys.executable, SCRIPT]), env=env, forkable=True)


def run(*targets, workers=1, **settings):
    plan = campaign.Plan(targets, **{"cases": 0, "timeout": 1.0} | settings)
    with local_workers(workers) as pool:
        return campaign.run(plan, pool, lambda name, total: lambda finished: None)


def methods_sent(finding):
    return [step.message["method"] for step in finding.case.steps]
