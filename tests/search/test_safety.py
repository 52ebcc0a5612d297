"""A mutation reaches a user's server only if it is as harmless as a generated case."""

from dataclasses import replace

import pytest

from hypothesis_mcp.case import Case, Http, Send
from hypothesis_mcp.case.messages import request
from hypothesis_mcp.catalog import Catalog
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.model.report import Origin
from mcp_skew.search.fuzzing.safety import Guard, tools_with_effects
from model.target import probed

REVISION = "2025-11-25"
TOOLS = [
    {"name": "read", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}},
    {"name": "erase", "inputSchema": {"type": "object"}},
]
NOTHING = Case(REVISION, ())


def call(name, value, id=1):
    return Send.json(request(REVISION, "tools/call", {"name": name, "arguments": {"a": value}}) | {"id": id})


def allows(step, *, users=True):
    target = probed(generating=False).target
    profile = Profile({REVISION: RevisionProfile(catalog=Catalog(TOOLS))})
    target = replace(
        target,
        profile=profile,
        prepared=replace(target.prepared, origin=Origin("cmd", "a") if users else None),
    )
    generated = [Case(REVISION, (call("erase", "made up"), call("read", "listed.example.org")))]
    return Guard(target, generated, tools_with_effects([target])).allows(Case(REVISION, (step,)), NOTHING)


HARMLESS = [
    call("read", "anything"),
    call("read", "https://a.invalid/b"),
    call("read", "listed.example.org", id=2),
    call("erase", "made up", id="another"),
]
UNSAFE = [
    call("read", "https://a.invalie/b"),
    call("read", "10.1.2.3"),
    call("erase", "made uq"),
    call(" Erase", "made up"),
    Send(call("erase", "made up").data[:-1]),
    replace(call("read", "a"), newline=False),
    replace(call("read", "a"), http=Http("POST", (("Mcp-Param-Url", "https://a.invalie/"),))),
    replace(call("erase", "made up"), answers=(b'{"result":{"action":"accept"}}',)),
    replace(call("read", "a"), http=Http("POST", (("Host", "a"),))),
]


@pytest.mark.parametrize("step", HARMLESS)
def test_a_harmless_mutation_is_played(step):
    assert allows(step)


@pytest.mark.parametrize("step", UNSAFE)
def test_a_new_host_or_a_new_argument_of_a_tool_with_effects_is_kept_from_a_users_server(step):
    assert not allows(step)
    assert allows(step, users=False)
