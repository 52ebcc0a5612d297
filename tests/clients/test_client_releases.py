"""The sweep finds the known faults of real clients, and not on the releases that fixed them."""

from contextlib import closing
from functools import partial

import anyio
import pytest

from hypothesis_mcp.generate.clients import sweep_clients
from hypothesis_mcp.spec.revisions import V2024_11_05
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.variant import Role, Variant
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.targets import parse_target, prepare

pytestmark = pytest.mark.sdk

NPM = "npm:@modelcontextprotocol/client"


@pytest.mark.parametrize(
    ("target", "label", "broken"),
    [
        ("mcp==1.9.1", "an exit", ["client-notices-exit"]),
        ("mcp==1.9.2", "an exit", []),
        (f"{NPM}@2.5.0", "progress with the response", ["client-delivers-progress"]),
        (f"{NPM}@2.6.0", "progress with the response", []),
    ],
)
def test_a_known_fault_ends_with_its_fix(target, label, broken):
    (case,) = (one for one in sweep_clients(V2024_11_05, VENDORED) if one.label == label)
    client = ProbedTarget(Variant(target, Role.CLIENT), prepare(parse_target(target)), VENDORED, 2.0)
    with closing(CaseRunner(client)) as runner:
        judgement = anyio.run(partial(runner.play_alone, case, timeout_fraction=1)).judgement
    assert judgement.exercised
    assert [failure.cause.rule for failure in judgement.failures] == broken
