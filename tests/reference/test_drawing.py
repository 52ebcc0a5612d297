"""The random search gives each tool of the reference values that reach its handler."""

from dataclasses import replace
from itertools import islice

import anyio
import pytest

from hypothesis_mcp import requests
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import encode, get
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport, Variant
from mcp_skew.oracle.embedded import fit
from mcp_skew.reference.arguments import has_canonical_formats
from mcp_skew.reference.catalog import with_declared_arguments
from mcp_skew.reference.declaration import declaration
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.probe import probe
from mcp_skew.search.batches import Batch, generate
from mcp_skew.search.drawing import draw
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import unprobed
from mcp_skew.targets import parse_target, prepare

REVISION = "2025-11-25"
TOOLS = {
    name: one for name, one in declaration().tools.items() if "inputSchema" in one and "reserved" not in one
}


def calls(name, count):
    """They are drawn for a listing that says nothing of the arguments."""
    catalog = with_declared_arguments(Catalog([{"name": name, "inputSchema": {}}]), declaration())
    return list(islice(draw(requests("tools/call", REVISION, catalog=catalog), name), count))


@pytest.mark.parametrize("name", TOOLS)
def test_draws_are_valid_varied_and_mostly_of_a_kind_that_the_model_judges(name):
    schema, drawn = TOOLS[name]["inputSchema"], [one.params["arguments"] for one in calls(name, 49)]
    assert not any(fit(schema, one).flaws for one in drawn)
    assert sum(has_canonical_formats(schema, one) for one in drawn) > len(drawn) / 2
    assert len(set(map(encode, drawn))) >= 8
    examples = TOOLS[name].get("examples", [])
    assert not examples or any(one in drawn for one in examples)


@pytest.mark.sdk
def test_most_draws_reach_the_handler_and_the_search_draws_them():
    prepared = prepare(parse_target("mcp==2.4.1"))
    variant = Variant(prepared.name, Role.SERVER, Transport.STDIO, DEFAULT_MODE)
    runner = CaseRunner(unprobed(Plan(()), variant, prepared))

    async def succeeds(call):
        plain = {member: call.params[member] for member in ("name", "arguments")}
        played = await runner.play(replace(call, params=plain).case(), timeout_fraction=1)
        result = get(played.trace.sent_by(Role.SERVER)[-1].message, "result")
        return isinstance(result, dict) and not result.get("isError")

    async def play():
        target = await probe(runner)
        lasting = [name for name, tool in TOOLS.items() if "transient" not in tool]
        reached = {name: sum([await succeeds(call) for call in calls(name, 20)]) for name in lasting}
        await runner.release()
        return target, reached

    try:
        target, reached = anyio.run(play)
    finally:
        runner.close()
    assert {name: count for name, count in reached.items() if count < 16} == {}
    # No listing has the examples. With one tool listed, a short search calls it often.
    own = target.profile.by_revision[REVISION]
    narrowed = {REVISION: replace(own, catalog=Catalog([own.catalog.tool_named["booking"]]))}
    target = replace(target, profile=replace(target.profile, by_revision=narrowed))
    searched = generate(Batch(REVISION, seed=(0, 0), size=3000), [target])
    sent = [get(step.message, "params", "arguments") for case in searched for step in case.sends]
    assert TOOLS["booking"]["examples"][0] in sent
