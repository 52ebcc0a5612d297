"""A test that fails on a case of `cases()` is shown one of the plainest cases that fail it."""

from random import Random

import pytest
from hypothesis import find, settings

from hypothesis_mcp import Catalog, cases
from hypothesis_mcp.jsontext import ABSENT, get

SCHEMA = {
    "type": "object",
    "properties": {"a": {"type": "integer"}, "b": {"type": "string"}},
    "required": ["a"],
}
CATALOG = Catalog(tools=[{"name": "add", "inputSchema": SCHEMA}])


def least(seed, fails):
    def predicate(case):
        return bool(case.sends) and fails([step.message for step in case.sends])

    options = settings(max_examples=2000, database=None)
    case = find(cases("2025-06-18", catalog=CATALOG), predicate, random=Random(seed), settings=options)
    return [step.message for step in case.sends]


@pytest.mark.parametrize("seed", [0, 1])
def test_a_number_shrinks_to_the_boundary_and_optional_members_go(seed):
    def is_big(messages):
        return type(a := get(messages[0], "params", "arguments", "a")) is int and a > 1000

    (message,) = least(seed, is_big)
    assert (message["id"], message["params"]) == (1, {"name": "add", "arguments": {"a": 1001}})


@pytest.mark.parametrize("seed", [0, 1])
def test_a_mutated_request_keeps_only_the_mutation_that_matters(seed):
    def has_no_name(messages):
        return get(messages[0], "method") == "tools/call" and get(messages[0], "params", "name") is ABSENT

    (message,) = least(seed, has_no_name)
    assert message.keys() <= {"jsonrpc", "id", "method", "params"}
    assert message["id"] == 1 and not message.get("params")


@pytest.mark.parametrize("seed", [0, 1])
def test_a_conversation_shrinks_to_the_steps_that_matter(seed):
    def cancels(messages):
        return len(messages) > 1 and any(get(one, "method") == "notifications/cancelled" for one in messages)

    assert len(least(seed, cancels)) == 2
