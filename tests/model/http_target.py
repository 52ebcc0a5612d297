"""The model's HTTP front as a target of the harness."""

from contextlib import contextmanager
from dataclasses import replace

from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.runner.case_runner import CaseRunner, ProbedTarget
from mcp_skew.runner.probe import probe
from mcp_skew.targets import command
from model.http_front import serving


@contextmanager
def runner_on(front):
    with serving(front) as url:
        prepared = replace(command("model", ["unused"]), argv=(), url=url)
        with CaseRunner(ProbedTarget(prepared, VENDORED, 0.5, transport="http")) as runner:
            probe(runner)
            yield runner
