"""The oracle reaches a verdict whatever is sent, received or listed."""

from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hypothesis_mcp.case.messages import envelope, initialize
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.generate.sweep import sweep
from hypothesis_mcp.jsontext import ABSENT, encode, put, walk
from hypothesis_mcp.spec.revisions import REVISIONS, V2025_11_25
from mcp_skew.model.trace import Ended
from mcp_skew.oracle import compare, rules
from model.core import Connection
from model.protocol import success
from model.views import CAPABILITIES, LISTED, profile, view_of_turns

# Written out as 1e999, which is JSON and is read as infinity.
HUGE = "a number too large for a float"
AWKWARD = [None, True, 1.5, 2**70, 10**400, HUGE, "", "\ud800", [], [[]], {}, {"\ud800": 1}, ["\ud800", HUGE]]
JUNK = st.sampled_from(AWKWARD) | st.recursive(
    st.sampled_from(AWKWARD) | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["id", "method", "result", "error", "type", "name", "$ref"]), inner)
    ),
    max_leaves=4,
)


def wire(value):
    return value if isinstance(value, bytes) else encode(value).replace(encode(HUGE), b"1e999")


@cache
def served(revision):
    """By method, inputs from the sweep with the model's answers."""
    turns = {}
    for case in sweep(revision, catalog=Catalog(*LISTED)):
        step, answers = case.steps[0], []
        if isinstance(step.message, dict) and len(step.data) < 400:
            connection = Connection(answers.append)
            connection.revision = revision if case.handshake else None
            connection.receive(step.message)
            if any("error" not in one for one in answers):
                turns.setdefault(step.message["method"], []).append([step.message, *answers])
    return list(turns.values())


def spoiled(draw, value):
    path = draw(st.sampled_from([path for path, _ in walk(value)]))
    return put(value, path, draw(JUNK | st.just(ABSENT) if path else JUNK))


def judge(one):
    """Everything that the oracle makes of a trace. It must agree with itself."""
    assert all(seen.cause.rule in rules.RULES and seen.cause.id for seen in rules.apply(one).failures)
    if outcome := compare.outcome(one):
        assert compare.compared([outcome], [outcome]) == compare.Comparison()
        bare = replace(outcome, turns=tuple(replace(turn, parts=()) for turn in outcome.turns))
        for old, new in ((outcome, bare), (bare, outcome)):
            for found in compare.compared([old], [new]).differences:
                assert (
                    found.title
                    and compare.describe(old, "", found.at)
                    and compare.describe(new, found.key, found.at)
                )


@settings(max_examples=300)
@given(st.data())
def test_nothing_makes_the_oracle_raise(data):
    draw = data.draw
    revision = draw(st.sampled_from(REVISIONS))
    turns = []
    for _ in range(draw(st.sampled_from([1, 1, 1, 2, 3]))):
        turn = draw(st.sampled_from(draw(st.sampled_from(served(revision)))))
        for _ in range(draw(st.integers(0, 2))):
            index = draw(st.integers(0, len(turn) - 1))
            new = draw(st.binary(max_size=8)) if draw(st.integers(0, 9)) == 9 else spoiled(draw, turn[index])
            turn = put(turn, (index,), new)
        turns.append([wire(said) for said in turn])
    capabilities = spoiled(draw, CAPABILITIES) if draw(st.booleans()) else CAPABILITIES
    listed = [[spoiled(draw, item) if draw(st.booleans()) else item for item in one] for one in LISTED]
    end = draw(st.sampled_from([None, None, None, Ended("exited", 1, "Error: \ud800")]))
    handshake = draw(st.sampled_from([True, True, False]))
    judge(view_of_turns(revision, *turns, handshake=handshake, of=profile(capabilities, listed), end=end))


@pytest.mark.parametrize("revision", [REVISIONS[0], REVISIONS[-1]])
def test_each_member_of_each_answer_may_be_anything(revision):
    for sent, *answers in (turns[0] for turns in served(revision)):
        for path, _ in list(walk(answers))[1:]:
            for junk in AWKWARD:
                judge(view_of_turns(revision, [sent, *map(wire, put(answers, path, junk))]))


@pytest.mark.parametrize("member", ["inputSchema", "outputSchema"])
def test_a_tools_schemas_may_be_anything(member):
    call = envelope("tools/call", {"name": "measure", "arguments": {"text": "a"}})
    for keyword in ("type", "$ref", "$schema", "required", "properties", "pattern", "enum", "multipleOf"):
        for junk in (*AWKWARD, "#", "("):
            listed = put(LISTED, (0, 0, member), {keyword: junk})
            for content in ({"length": 1}, *AWKWARD):
                reply = wire(success(1, {"content": [], "structuredContent": content}))
                judge(view_of_turns(V2025_11_25, [call, reply], of=profile(listed=listed)))


def test_a_handshake_may_be_answered_with_any_version():
    for junk in (*AWKWARD, *REVISIONS):
        judge(
            view_of_turns(
                V2025_11_25,
                [initialize(V2025_11_25), wire(success(1, {"protocolVersion": junk}))],
                handshake=False,
            )
        )


def test_a_number_too_large_for_a_float_is_still_a_number():
    content = [{"type": "text", "text": '{"length": 1e999}'}]
    reply = wire(success(1, {"content": content, "structuredContent": {"length": HUGE}}))
    listed = put(LISTED, (0, 0, "outputSchema"), {"properties": {"length": {"type": "number"}}})
    call = envelope("tools/call", {"name": "measure", "arguments": {"text": "a"}})
    judgement = rules.apply(view_of_turns(V2025_11_25, [call, reply], of=profile(listed=listed)))
    assert "output-schema" in judgement.exercised
    assert judgement.failures == []
