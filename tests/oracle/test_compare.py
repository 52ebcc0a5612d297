import pickle

import pytest

from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.oracle import compare
from model.features import text
from model.protocol import failure, success
from model.views import view_of_turns

CALL = envelope("tools/call", {"name": "measure", "arguments": {"text": "a"}})


def differences(sent, *replies, same_items=True):
    outcomes = {
        name: compare.outcome(view_of_turns(V2025_11_25, [sent, one]))
        for name, one in zip("abc", replies, strict=False)
    }
    return list(compare.differences(outcomes, V2025_11_25, same_items=same_items))


def saying(words, **members):
    return success(1, {"content": [text(words)], **members})


def test_targets_are_grouped_by_what_they_did():
    (found,) = differences(CALL, failure(1, -32602, "one"), saying("a"), failure(1, -32602, "another"))
    assert [(g.targets, g.outcome) for g in found.groups] == [
        (("a", "c"), "error -32602"),
        (("b",), "a result"),
    ]
    assert found.failure.cause.verdict == "change"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (saying("a"), saying("a")),
        (saying("a"), saying("a", isError=False, _meta={"a": 1}, structuredContent=None)),
        (saying('{"a":1,"b":2}'), saying('{"b": 2.0, "a": 1}')),
        (saying("one", isError=True), saying("another", isError=True)),
    ],
)
def test_spelling_defaults_and_wording_are_no_difference(one, other):
    assert differences(CALL, one, other) == []


def test_a_difference_is_reported_at_its_outermost_place():
    (found,) = differences(CALL, saying("a"), success(1, {"content": []}))
    assert found.failure.summary == "Results differ at /content/*"


def test_long_values_are_compared_to_their_end():
    (found,) = differences(CALL, saying("a" * 500 + "b"), saying("a" * 500 + "c"))
    assert found.failure.summary == "Results differ at /content/*/text"


def test_a_result_that_is_no_object_is_a_kind_of_its_own():
    (found,) = differences(CALL, saying("a"), success(1, 7))
    assert [group.outcome for group in found.groups] == ["a result", "a result that is not an object"]


def test_lists_are_matched_by_name_and_a_missing_item_counts_only_on_request():
    def listing(*names):
        return success(1, {"tools": [{"name": name} for name in names]})

    sent = envelope("tools/list")
    assert differences(sent, listing("x", "y"), listing("y", "x")) == []
    assert differences(sent, listing("x", "y"), listing("x"), same_items=False) == []
    (found,) = differences(sent, listing("x", "y"), listing("x"))
    assert [group.outcome for group in found.groups] == ['"y" is present', '"y" is absent']


def test_an_input_with_two_faults_is_not_compared():
    sent = envelope("tools/call", {"name": "absent", "arguments": 7})
    assert compare.outcome(view_of_turns(V2025_11_25, [sent, failure(1, -32602)])) is None


def test_what_an_sdk_adds_at_will_is_a_change_only_within_its_family():
    def keys(*replies, **families):
        outcomes = {
            name: compare.outcome(view_of_turns(V2025_11_25, [CALL, one]))
            for name, one in zip("ab", replies, strict=True)
        }
        return [
            one.failure.cause.key
            for one in compare.differences(outcomes, V2025_11_25, same_items=False, families=families)
        ]

    plain, structured = saying("a"), saying("a", structuredContent={"n": 1})
    assert keys(plain, structured, a="one", b="one") == ["tools/call /structuredContent"]
    assert keys(plain, structured, a="one", b="two") == []
    assert keys(saying("a", structuredContent={"n": 2}), structured, a="one", b="two") == [
        "tools/call /structuredContent"
    ]
    assert keys(plain, saying("b"), a="one", b="two") == ["tools/call /content/*/text"]


def test_the_keys_of_input_requests_are_no_difference_and_their_methods_are():
    def asking(key, method):
        return success(1, {"resultType": "input_required", "inputRequests": {key: {"method": method}}})

    assert differences(CALL, asking("one", "roots/list"), asking("other", "roots/list")) == []
    (found,) = differences(CALL, asking("one", "roots/list"), asking("other", "ping"))
    assert found.failure.summary == "Results differ at /inputRequests/*/method"


def test_an_undeclared_argument_is_one_kind_of_input():
    call = envelope("tools/call", {"name": "measure", "arguments": {"text": "a", "extra": 1}})
    (found,) = differences(call, failure(1, -32603, "no"), saying("a"))
    assert found.failure.summary == "Targets differ on a tools/call with an undeclared argument"


def test_only_a_json_rpc_error_gives_its_group_a_code():
    (found,) = differences(CALL, failure(1, -32602), saying("no", isError=True), saying("a"))
    assert [group.error_code for group in found.groups] == ["-32602", None, None]


def test_errors_in_place_of_each_other_are_one_difference_whatever_the_input():
    (found,) = differences(CALL, failure(1, -32602), saying("no", isError=True))
    assert found.failure.cause.key == " | a tool error | error -32602"


def test_a_difference_between_transports_has_its_own_key_and_summary():
    replies = {"stdio": failure(1, -32603), "http": saying("a")}
    outcomes = {
        name: compare.outcome(view_of_turns(V2025_11_25, [CALL, one])) for name, one in replies.items()
    }
    (found,) = compare.differences(outcomes, V2025_11_25, same_items=True, across_transports=True)
    assert found.failure.summary == 'Transports differ on a valid tools/call of "measure"'
    key = 'across transports: a valid tools/call of "measure" | a result | error -32603'
    assert (found.failure.cause.key, found.failure.cause.across_transports) == (key, True)


@pytest.mark.parametrize(("sent", "neutral"), [(CALL, True), (envelope("a/b"), True), (b"{", False)])
def test_an_outcome_survives_pickling_and_says_if_transports_may_differ(sent, neutral):
    outcome = compare.outcome(view_of_turns(V2025_11_25, [sent]))
    assert {pickle.loads(pickle.dumps(outcome))} == {outcome}
    assert outcome.is_transport_neutral is neutral
