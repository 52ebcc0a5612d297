"""What a server may do with calls that only mutation makes, each beside the call that it must serve."""

import pytest

from hypothesis_mcp.case.messages import request
from hypothesis_mcp.jsontext import encode, put
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, V2026_07_28
from mcp_skew.oracle.reference_questions import UNCLEAR
from reference.exchanges import CAPABLE, DATA, Server, call, error, judged, reply, summaries, text

FILES, ELSEWHERE = ({"roots": {"roots": [{"uri": uri}]}} for uri in ("file:///a", "https://a.invalid/a"))


def modern(method, params, id):
    return put(request(V2026_07_28, method, params, id), ("params", "_meta", CAPABILITIES_KEY), CAPABLE)


def asking(requests, id=1, state="a"):
    return reply({"resultType": "input_required", "inputRequests": requests, "requestState": state}, id)


@pytest.mark.parametrize(
    ("uri", "roots", "is_blamed"),
    [
        ("memo://consult/a", FILES, True),
        ("memo://consult/b", FILES, False),
        ("memo://consult/a", ELSEWHERE, False),
    ],
)
def test_a_retry_may_be_refused_for_another_uri_or_for_a_root_that_is_no_file(uri, roots, is_blamed):
    first = modern("resources/read", {"uri": "memo://consult/a"}, 1)
    retry = modern("resources/read", {"uri": uri, "inputResponses": roots, "requestState": "a"}, 2)
    asked = asking({"roots": {"method": "roots/list"}})
    said = first, asked, retry, error(2)
    assert bool(summaries(*said, revision=V2026_07_28)) is is_blamed
    assert any("retry" in reason for _, reason in judged(*said, revision=V2026_07_28).skips) is not is_blamed


@pytest.mark.parametrize(("model", "is_blamed"), [("small", True), ("another", False)])
def test_a_server_may_keep_the_answer_of_an_earlier_round(model, is_blamed):
    tool = DATA.tools["ask_both"]
    (given,) = tool["answers"]
    key = next(key for key, one in tool["asks"].items() if one["method"] == "sampling/createMessage")
    rounds = [
        {},
        {"inputResponses": {key: given[key] | {"model": model}}, "requestState": "a"},
        {"inputResponses": put(given, (key, "model"), "small"), "requestState": "b"},
    ]
    first, second, third = (
        modern("tools/call", {"name": "ask_both", "arguments": {}} | more, id)
        for id, more in enumerate(rounds, 1)
    )
    said = first, asking(tool["asks"]), second, asking(tool["asks"], 2, "b"), third
    kept = text(put(given, (key, "model"), "another"), 3)
    assert bool(summaries(*said, kept, revision=V2026_07_28)) is is_blamed
    skips = judged(*said, kept, revision=V2026_07_28).skips
    assert (("tool-as-declared", UNCLEAR) in skips) is not is_blamed


def test_a_large_integer_may_be_rounded_where_a_number_is_declared_and_not_where_an_integer_is():
    large = 2**53 + 1
    form = {"agree": False, "rating": large, "tags": [], "colour": "blue", "comment": "a", "scores": {}}
    rounded = judged(call("survey", **form), text(form | {"rating": float(large)}))
    assert any("rounded to a double" in reason for _, reason in rounded.skips)
    assert not any("rounded" in reason for _, reason in judged(call("add", a=large, b=0), text(0)).skips)


@pytest.mark.parametrize(("uri", "is_blamed"), [(b"memo://broken", False), (b"memo://readme", True)])
def test_a_handler_that_raises_on_purpose_may_be_reached_through_bytes_that_are_not_json(uri, is_blamed):
    sent = b'{"jsonrpc":"2.0","id":"\xff","method":"resources/read","params":{"uri":"%b"}}' % uri
    rules = {one.cause.rule for one in judged(sent, error("?", -32603)).failures}
    assert ("no-internal-error" in rules) is is_blamed


@pytest.mark.parametrize(("first", "is_blamed"), [({"roots": None}, False), (FILES["roots"], True)])
def test_a_server_may_keep_to_a_first_answer_that_is_invalid(first, is_blamed):
    question = Server(jsonrpc="2.0", id="q", method="roots/list")
    answers = ({"jsonrpc": "2.0", "id": "q", "result": one} for one in (first, FILES["roots"]))
    said = call("ask_roots"), question, *answers, text("No.", isError=True)
    assert (("tool-as-declared", UNCLEAR) in judged(*said).skips) is not is_blamed
    assert bool(summaries(*said)) is is_blamed


@pytest.mark.parametrize(("action", "is_blamed"), [("no such action", False), ("cancel", True)])
def test_an_answer_is_held_to_the_elicitation_schema_on_a_revision_that_has_none(
    action, is_blamed, monkeypatch
):
    monkeypatch.setitem(CAPABLE, "elicitation", {"form": {}})
    question = Server(jsonrpc="2.0", id="q", **DATA.tools["ask_user"]["asks"]["answer"])
    answer = {"jsonrpc": "2.0", "id": "q", "result": {"action": action}}
    said = call("ask_user"), question, answer, text("No.", isError=True)
    assert bool(summaries(*said, revision="2025-03-26")) is is_blamed


@pytest.mark.parametrize(("number", "is_blamed"), [(b"1e999", False), (b"1e99", True)])
def test_a_number_beyond_a_double_has_no_form_in_a_handlers_json_text(number, is_blamed):
    sent = encode(call("about_request", meta={"a": "?"})).replace(b'"?"', number)
    assert bool(summaries(sent, text('{"a": Infinity}'))) is is_blamed
