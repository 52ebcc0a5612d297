"""Run a campaign on a reference server that spy/sitecustomize.py watches."""

from dataclasses import replace
from pathlib import Path

from mcp_skew.execution.workers import local_workers
from mcp_skew.search import campaign
from mcp_skew.targets import PreparedTarget, parse_target, prepare


def watched(target: str, **logs: Path) -> PreparedTarget:
    prepared = prepare(parse_target(target))
    spy = {"PYTHONPATH": Path(__file__).absolute().with_name("spy"), **logs}
    return replace(prepared, env=(*(prepared.env or ()), *((name, str(path)) for name, path in spy.items())))


def run(plan: campaign.Plan, workers: int) -> campaign.Report:
    with local_workers(workers) as pool:
        return campaign.run(plan, pool, lambda name, total: lambda finished: None)
