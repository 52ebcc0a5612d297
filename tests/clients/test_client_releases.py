"""The sweep finds the known faults of real clients, and not on the releases that fixed them."""

import json
from contextlib import closing
from functools import partial
from pathlib import Path

import anyio
import jsonschema_rs
import pytest

from hypothesis_mcp.generate.clients import sweep_clients
from hypothesis_mcp.spec.revisions import V2024_11_05, V2026_07_28
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.trace import ClientCalled, ClientReported
from mcp_skew.model.variant import Role, Variant
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.targets import parse_target, prepare

pytestmark = pytest.mark.sdk

ADAPTER_SCHEMA = Path(__file__).parents[2] / "schemas" / "adapter.schema.json"
NPM = "npm:@modelcontextprotocol/client"


@pytest.mark.parametrize(
    ("target", "label", "broken"),
    [
        ("mcp==1.9.1", "an exit", ["client-notices-exit"]),
        ("mcp==1.9.2", "an exit", []),
        ("mcp==1.5.0", "many logs", ["client-survives"]),
        ("mcp==1.9.2", "many logs", []),
        (f"{NPM}@2.0.0", "a silent handshake", ["client-cancels-only-own"]),
        (f"{NPM}@2.6.0", "a silent handshake", []),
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


@pytest.mark.parametrize("target", ["mcp==2.4.1", f"{NPM}@2.6.0"])
def test_the_newest_clients_take_each_kind_of_order_as_the_schema_has_it(target):
    labels = {"two subscriptions", "cache invalidation", "a client with a name", "calls in flight", "answers"}
    cases = [one for one in sweep_clients(V2026_07_28, VENDORED) if one.label in labels]
    client = ProbedTarget(Variant(target, Role.CLIENT), prepare(parse_target(target)), VENDORED, 2.0)

    async def play_all():
        return [await runner.play(one, timeout_fraction=1) for one in cases]

    with closing(CaseRunner(client)) as runner:
        played = anyio.run(play_all)
    assert [failure.summary for one in played for failure in one.judgement.failures] == []
    rules = ("cache-fresh", "sends-settings", "tokens-unique", "cancels-for-caller", "sends-answers")
    assert {f"client-{rule}" for rule in rules} <= {
        name for one in played for name in one.judgement.exercised
    }
    validator = jsonschema_rs.validator_for(json.loads(ADAPTER_SCHEMA.read_text()))
    events = [event for one in played for event in one.trace.events]
    lines = [one.report for one in events if isinstance(one, ClientReported)]
    lines += [one.call for one in events if isinstance(one, ClientCalled) and one.call["op"] != "connect"]
    assert [line for line in lines if not validator.is_valid(line)] == []
