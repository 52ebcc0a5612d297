"""The state machine, on the models in memory."""

from functools import cache

import pytest

from hypothesis_mcp.case import Case, HangUp, calls
from hypothesis_mcp.jsontext import ABSENT, get
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.model.trace import Message
from mcp_skew.transport.connection import run_virtual
from model.clause_faults import FAULTS
from model.target import probed
from search.models import LAWFUL, broken, conversations


@cache
def explored(name):
    runner = LAWFUL[name]()
    return runner, conversations(runner, batches=4)


@pytest.mark.parametrize("name", LAWFUL)
def test_a_lawful_target_is_left_alone(name):
    _, played = explored(name)
    assert len(played) > 100
    assert broken(played) == set()


@pytest.mark.parametrize("name", ["a server on stdio", "a server on HTTP", "a client on stdio"])
def test_a_conversation_is_an_ordinary_case_that_plays_the_same_again(name):
    runner, played = explored(name)
    for live in played[::8]:
        stored = SavedCase.from_json(SavedCase(live.case).to_json()).case
        assert isinstance(stored, Case)
        assert stored == live.case
        again = run_virtual(runner.play_alone(stored))
        assert outline(again) == outline(live)


def outline(played):
    """The kinds of message, as ids and tokens are numbered anew. A barrier is a ping that a player may add."""
    said = (one.message for one in played.trace.events if isinstance(one, Message))
    return sorted(str(get(one, "method")) for one in said if get(one, "method") is not ABSENT)


def test_moves_follow_from_what_came_back():
    _, played = explored("a server on HTTP")
    sends = [step for one in played for step in one.case.sends]
    taken = {target for step in sends for target, _ in step.take}
    assert {"/params/cursor", "/params/requestState"} <= taken
    assert {"notifications/cancelled", "subscriptions/listen"} <= {
        get(step.message, "method") for step in sends
    }
    assert {"GET", "DELETE"} <= {step.http.method for step in sends if step.http}
    assert any(step.session for step in sends)
    assert any(HangUp() in one.case.steps for one in played)
    assert any(get(step.message, "result") is not ABSENT for step in sends), "no question was answered"


def test_a_client_is_given_calls_in_flight_questions_and_cancellations():
    _, played = explored("a client on stdio")
    steps = [step for one in played for step in one.case.sends]
    asked = [call for step in steps if (call := calls.call_of(step))]
    assert {calls.CANCEL, calls.LISTEN} <= {call["op"] for call in asked}
    assert any(calls.is_request(step.message) for step in steps)
    assert all(calls.is_playable(one.case) for one in played)


@pytest.mark.parametrize(
    ("fault", "rule"),
    [
        ("answers_cancellations", "cancelled-unanswered"),
        ("reuses_its_ids", "request-ids-unique"),
        ("logs_below_the_level", "log-level-respected"),
    ],
)
def test_a_fault_that_takes_a_conversation_is_found(fault, rule):
    assert fault in FAULTS
    assert rule in broken(conversations(probed(fault), batches=4))


def test_a_seed_fixes_the_conversations():
    first, again, other = ([one.case for one in conversations(probed(), 1, seed)] for seed in (1, 1, 2))
    assert first == again != other


def test_steering_goes_on_from_states_that_it_has_reached():
    """One batch makes at most ten moves in a conversation, and later ones begin where earlier ones ended."""
    _, played = explored("a server on stdio")
    first = [one.case.steps for one in played[:40]]
    prefixes = {steps[:length] for steps in first for length in range(3, len(steps) + 1)}
    later = [one.case.steps for one in played[40:]]
    assert sum(any(steps[:length] in prefixes for length in range(3, len(steps))) for steps in later) >= 10
