import pytest

from hypothesis_mcp import Case, Catalog, Send, sweep
from hypothesis_mcp.case.messages import envelope
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.runner.allowlist import ToolAllowlist

REVISION = "2025-06-18"
CATALOG = Catalog(
    tools=[{"name": "look", "annotations": {"readOnlyHint": True}}, {"name": "wipe"}, {"name": "7"}]
)


def allowlist(*allowed, listed=("tools/list",)):
    return ToolAllowlist(
        Profile({REVISION: RevisionProfile({"tools": {}}, CATALOG, frozenset(listed))}), allowed
    )


def call(name):
    return Send.json(envelope("tools/call", {"name": name}))


def permits(one, *steps):
    return one.permits(Case(REVISION, steps))


WIPE = call("wipe").data


@pytest.mark.parametrize(
    "steps",
    [
        [call("wipe")],
        [call(" Wipe ")],
        [call(["wipe"])],
        [call(7)],
        [Send.json([call("look").message, call("wipe").message])],
        [Send(call("look").data + b"\n" + WIPE)],
        [Send(WIPE[:40], newline=False), Send(WIPE[40:])],
        [Send(WIPE + b"}")],
        [Send(WIPE.replace(b"wipe", b"\\u0077ipe") + b"}")],
        [Send(WIPE.replace(b'"wipe"', b'"wipe","name":"look"'))],
        [Send(WIPE.decode().encode("utf-16"))],
        [Send(call("look").data, take=(("/params/name", "/result/tools/1/name"),))],
    ],
)
def test_no_spelling_reaches_a_tool_with_effects(steps):
    assert not permits(allowlist(), *steps)
    assert permits(allowlist("*"), *steps)


def test_read_only_allowed_and_unknown_tools_are_called():
    assert permits(allowlist(), call("look"), call("absent"))
    assert permits(allowlist("wipe"), call("wipe"))
    assert (allowlist().left_alone, allowlist("wipe").left_alone, allowlist("*").left_alone) == (
        ("7", "wipe"),
        ("7",),
        (),
    )


def test_an_unknown_name_is_not_risked_when_the_list_is_incomplete():
    assert not permits(allowlist(listed=()), call("absent"))


def test_the_sweep_is_aimed_only_at_permitted_tools():
    sent = b"".join(
        step.data for case in sweep(REVISION, catalog=allowlist().narrowed(CATALOG)) for step in case.sends
    )
    assert b'"look"' in sent and b"wipe" not in sent
