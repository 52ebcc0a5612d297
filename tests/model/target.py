"""The model as a target of the harness."""

import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.execution.workers import runner_for
from mcp_skew.runner.case_runner import ProbedTarget
from mcp_skew.runner.probe import probe
from mcp_skew.targets import command

HERE = Path(__file__).parent


def prepared(fault="", variant="dual-era"):
    env = (("MODEL_FAULT", fault), ("MODEL_VARIANT", variant), ("PYTHONPATH", str(HERE.parent)))
    name = f"{variant} {fault}".strip()
    return replace(command(name, [sys.executable, str(HERE / "stdio.py")]), env=env, forkable=True)


@contextmanager
def probed(fault="", variant="dual-era", timeout=2.0):
    """A subject that is ready for `search` in this process. Its processes end with the block."""
    runner = runner_for(ProbedTarget(prepared(fault, variant), VENDORED, timeout))
    try:
        yield probe(runner)
    finally:
        runner.close()
