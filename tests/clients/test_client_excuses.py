"""Scripts that only mutation makes. A sound client is not blamed on one, and a faulty one is on its neighbour."""

from dataclasses import replace

import pytest

from clients import model_client
from clients.target import runner_of
from hypothesis_mcp.case import HangUp, Pause, Send
from hypothesis_mcp.case.calls import ECHO, is_playable
from hypothesis_mcp.case.client_delivery import Spelling
from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.generate.client_steps import call, case, connect, delivered, error, joined, log, reply
from hypothesis_mcp.jsontext import ABSENT, encode, put
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_11_25, V2026_07_28
from mcp_skew.model.trace import HttpResponse
from mcp_skew.oracle.traits import ServerDefect
from mcp_skew.transport.connection import run_virtual

OLD, NEW = V2025_11_25, V2026_07_28
TOOL, PING, CLOSE = call("tools/call"), {"jsonrpc": "2.0", "id": 1, "method": "ping"}, {"op": "close"}
DONE, FAILED = reply({"content": []}), reply({"content": [], "isError": True})
MODERN = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
REDIRECT = {"status": 307, "location": "/mcp/"}
MARKED = {"type": "object", "properties": {"a": {"type": "number", "x-mcp-header": "a"}}}
BAD_TOOL, GOOD_TOOL = {"name": "a", "inputSchema": MARKED}, {"name": "a", "inputSchema": {"type": "object"}}
STRICT_TOOL = GOOD_TOOL | {"outputSchema": {"type": "object", "required": ["a"]}}
ROOTS_CHANGED = {"op": "notifications/roots/list_changed"}
CANCEL = {"op": "cancel", "call": "a"}
LATER = reply({"prompts": [], "cacheScope": 7})


def named(step):
    return step | {"call": "a"}


def play(fault, revision, transport, steps):
    played = replace(case(revision, "", *steps), transport=transport)
    assert is_playable(played)
    return run_virtual(runner_of(fault, transport).play(played))


# The rule and where it applies; a script that must not break it; and a fault with a script that must.
NEIGHBOURS = [
    (
        ("relists-tools", NEW, "http"),
        (TOOL, delivered(error(-32020), **REDIRECT)),
        ("never_relists", (TOOL, error(-32020))),
    ),
    (
        ("answers-requests", OLD, "stdio"),
        (TOOL, DONE, joined(PING), HangUp()),
        ("refuses_ping", (TOOL, PING, DONE)),
    ),
    (
        ("answers-requests", OLD, "http"),
        (named(TOOL), joined(DONE), PING),
        ("refuses_ping", (named(TOOL), PING, DONE)),
    ),
    (
        ("answers-requests", OLD, "http"),
        (TOOL, DONE, delivered(PING, standalone=True)),
        ("serves_only_during_calls", (TOOL, DONE, delivered(PING, standalone=True))),
    ),
    (
        ("answers-requests", OLD, "stdio"),
        (TOOL, PING, PING, DONE),
        ("refuses_ping", (TOOL, PING, PING | {"id": 2}, DONE)),
    ),
    (
        ("sends-arguments", OLD, "stdio"),
        (TOOL, HangUp(), ROOTS_CHANGED),
        ("keeps_notifications", (ROOTS_CHANGED, TOOL, HangUp())),
    ),
    (
        ("drops-bad-tools", NEW, "http"),
        (call("tools/list"), reply({"tools": [BAD_TOOL, GOOD_TOOL]} | MODERN)),
        ("lists_bad_tools", (call("tools/list"), reply({"tools": [BAD_TOOL, GOOD_TOOL]} | MODERN))),
    ),
    (
        ("accepts-result", OLD, "stdio"),
        (
            named(call("tools/list")),
            reply({"tools": [], "nextCursor": "a"}),
            call("ping"),
            error(1, id="$ID:a"),
        ),
        ("refuses_is_error", (named(TOOL), FAILED)),
    ),
    (
        ("ignores-later-members", "2025-03-26", "stdio"),
        (named(call("prompts/list")), CANCEL, LATER),
        ("reads_ahead", (named(call("prompts/list")), LATER)),
    ),
    (
        ("cancels-for-caller", NEW, "http"),
        (named(TOOL), log("a"), delivered(log("b"), status=500), CANCEL),
        ("keeps_quiet", (named(TOOL), log("a"), delivered(log("b"), status=500), CANCEL)),
    ),
]


@pytest.mark.parametrize(("where", "lawful", "_"), NEIGHBOURS)
def test_a_sound_client_is_not_blamed(where, lawful, _):
    assert [one.cause.rule for one in play("", *where[1:], lawful).judgement.failures] == []


@pytest.mark.parametrize(("where", "_", "faulty"), NEIGHBOURS)
def test_the_fault_next_to_it_is_still_found(where, _, faulty):
    failures = play(faulty[0], *where[1:], faulty[1]).judgement.failures
    assert f"client-{where[0]}" in {one.cause.rule for one in failures}


def test_an_error_in_the_body_of_a_redirect_is_no_reply():
    plays = [play("", OLD, "http", (TOOL, one)) for one in (delivered(error(1), **REDIRECT), error(1))]
    assert ["error" in one.view.calls[0].reply for one in plays] == [False, True]
    assert [list(one.judgement.failures) for one in plays] == [[], []]


def test_the_plain_reply_to_a_resumed_call_comes_as_an_event_stream():
    played = play("", OLD, "http", (TOOL, delivered(log("a"), event_id="a", retry_ms=10), HangUp()))
    (resumed,) = played.view.calls[0].http("GET")
    (response,) = (
        x for x in played.trace.events if isinstance(x, HttpResponse) and x.stream == resumed.stream
    )
    assert dict(response.headers)["content-type"] == "text/event-stream"
    assert played.view.calls[0].ended_in("result")


def test_a_client_is_not_pinned_to_an_era_that_its_server_lacks():
    pinned = [is_playable(case(revision, "", connect(version="modern"), TOOL)) for revision in (OLD, NEW)]
    assert pinned == [False, True]


def test_a_message_on_several_lines_is_played_only_over_http():
    broken_up = case(OLD, "", TOOL, b'{"jsonrpc":"2.0",\n"id":"$ID","result":{"content":[]}}')
    assert [is_playable(replace(broken_up, transport=one)) for one in ("stdio", "http")] == [False, True]


def test_a_reply_on_the_standalone_stream_is_the_servers_fault():
    views = [play("", OLD, "http", (TOOL, one)).view for one in (delivered(DONE, standalone=True), DONE)]
    assert [(view.defects, len(view.valid_results)) for view in views] == [
        ({ServerDefect.MISPLACED}, 0),
        (set(), 1),
    ]


def test_an_initialize_that_follows_a_redirect_is_no_early_request():
    opening = case(OLD, "", connect(), Pause(30), delivered({}, **REDIRECT), handshake=False)
    played = run_virtual(runner_of("", "http").play(replace(opening, transport="http")))
    assert played.view.calls[0].was_redirected and played.view.calls[0].ended_in("connected")
    assert "client-awaits-handshake" in played.judgement.exercised and not played.judgement.failures


def opened(fault, revision, transport, *steps):
    """The rules that are broken in a case with a handshake of its own."""
    script = replace(case(revision, "", connect(), *steps, handshake=False), transport=transport)
    played = run_virtual(runner_of(fault, transport).play(script))
    return [one.cause.rule for one in played.judgement.failures]


def test_a_client_cannot_finish_its_handshake_with_a_server_that_has_hung_up():
    agreed = reply({"protocolVersion": OLD, "capabilities": {}, "serverInfo": {"name": "a", "version": "a"}})
    endings = (HangUp(), TOOL), (TOOL, DONE)
    found = [opened("skips_initialized", OLD, "stdio", agreed, *steps) for steps in endings]
    assert found == [[], ["client-initializes"]]


@pytest.mark.parametrize(("fault", "rules"), [("", []), ("never_cancels", ["client-cancels-on-timeout"])])
def test_a_client_that_has_fallen_back_cancels_as_the_old_era_does(fault, rules):
    assert opened(fault, NEW, "http", error(-32601), TOOL | {"timeout_ms": 100}) == rules


def test_a_reply_in_the_body_of_a_redirect_leaves_a_resumed_call_to_be_answered():
    steps = TOOL, delivered(log("a"), event_id="a", retry_ms=10), HangUp(), delivered(DONE, **REDIRECT)
    played = play("", OLD, "http", steps)
    assert played.view.calls[0].ended_in("result") and not played.judgement.failures


@pytest.mark.parametrize(("second", "rules"), [("a", []), ("b", ["client-accepts-result"])])
def test_a_client_may_give_up_only_on_pages_that_never_end(second, rules):
    pages = (reply({"prompts": [], "nextCursor": cursor}) for cursor in ("a", second))
    played = play("fails_on_third_page", OLD, "stdio", (call("prompts/list"), *pages))
    assert [one.cause.rule for one in played.judgement.failures] == rules


@pytest.mark.parametrize(("is_astray", "rules"), [(True, []), (False, ["client-accepts-result"])])
def test_a_result_may_be_rejected_if_it_names_another_session(is_astray, rules):
    played = play("refuses_is_error", OLD, "http", (TOOL, delivered(FAILED, other_session=is_astray)))
    assert [one.cause.rule for one in played.judgement.failures] == rules


@pytest.mark.parametrize(("ending", "rule"), [((), "client-survives"), ((CLOSE,), "client-deletes-session")])
def test_a_client_may_end_a_session_whose_id_changes_but_not_drop_it(ending, rule):
    steps = TOOL, delivered(DONE, other_session=True), *ending
    plays = (play(fault, OLD, "http", steps) for fault in ("ends_astray_session", "drops_astray_session"))
    assert [[one.cause.rule for one in played.judgement.failures] for played in plays] == [[], [rule]]


@pytest.mark.parametrize(
    ("fault", "rules"), [("retries_only_for_new_marks", []), ("never_relists", ["client-relists-tools"])]
)
def test_a_client_need_not_retry_if_the_fresh_list_asks_for_no_header(fault, rules):
    played = play(fault, NEW, "http", (TOOL, delivered(error(-32020), status=400)))
    assert [one.cause.rule for one in played.judgement.failures] == rules


def test_an_output_schema_may_hold_a_number_that_is_too_large_for_a_float():
    tool = GOOD_TOOL | {"outputSchema": {"type": "object", "properties": {"n": {"maximum": 7}}}}
    listing = Send(encode(reply({"tools": [tool]})).replace(b"7", b"1e999"))
    called = call("tools/call", name="a"), reply({"content": [], "structuredContent": {"n": 1}})
    result = play("", OLD, "stdio", (call("tools/list"), listing, *called))
    assert [one.method for one in result.view.valid_results] == ["tools/list", "tools/call"]
    assert result.judgement.failures == []


def broken(played):
    return [one.cause.rule for one in played.judgement.failures]


def skipped(played):
    return [rule for rule, _ in played.judgement.skips]


def test_a_keyword_of_2020_12_may_stand_beside_a_number_that_is_too_large_for_a_float():
    schema = {"type": "object", "dependentRequired": {"n": ["m"]}, "properties": {"n": {"maximum": 7}}}
    listing = Send(encode(reply({"tools": [GOOD_TOOL | {"outputSchema": schema}]})).replace(b"7", b"1e999"))
    called = call("tools/call", name="a"), reply({"content": [], "structuredContent": {"n": 1}})
    played = play("trusts_output", OLD, "stdio", (call("tools/list"), listing, *called))
    assert broken(played) == ["client-default-dialect"]


@pytest.mark.parametrize(
    ("again", "page", "rules"),
    [
        ({}, [], []),
        ({}, [STRICT_TOOL], ["client-validates-output"]),
        ({"cursor": "b"}, [], ["client-validates-output"]),
    ],
    ids=["withdrawn", "listed again", "on an earlier page"],
)
def test_a_client_may_forget_the_schema_of_a_tool_that_is_no_longer_listed(again, page, rules):
    lists = (
        call("tools/list"),
        reply({"tools": [STRICT_TOOL]}),
        call("tools/list", **again),
        reply({"tools": page}),
    )
    called = call("tools/call", name="a"), reply({"content": [], "structuredContent": {}})
    played = play("trusts_output", OLD, "stdio", (*lists, *called))
    assert broken(played) == rules
    assert ("client-validates-output" in skipped(played)) == (not rules)
    assert broken(play("", OLD, "stdio", (*lists, *called))) == []


def mirroring(name):
    schema = {"type": "object", "properties": {"a": {"type": "string", "x-mcp-header": "a"}}}
    return {"name": name, "inputSchema": schema}


def listing(*names):
    return call("tools/list"), reply({"tools": [*map(mirroring, names)]} | MODERN)


def calling(name):
    return call("tools/call", name=name, arguments={"a": "b"})


@pytest.mark.parametrize(
    ("names", "rules"),
    [("a", []), ("ab", ["client-mirrors-headers"]), ("ba", ["client-mirrors-headers"])],
)
def test_a_withdrawn_tool_excuses_the_headers_of_its_own_call_alone(names, rules):
    steps = *listing("a", "b"), *listing("b"), *map(calling, names)
    played = play("mirrors_nothing", NEW, "http", steps)
    assert (broken(played), skipped(played).count("client-mirrors-headers")) == (rules, 1)


def test_a_client_need_not_know_a_tool_whose_list_is_on_its_way():
    asked, listed = listing("a")
    steps = named(asked), calling("a"), reply({"content": []} | MODERN), listed | {"id": "$ID:a"}
    assert broken(play("", NEW, "http", steps)) == []
    assert broken(play("mirrors_nothing", NEW, "http", (*steps, calling("a")))) == ["client-mirrors-headers"]


def test_a_client_may_go_by_either_of_two_tools_with_one_name():
    first = reply({"tools": [mirroring("a")], "nextCursor": "x"} | MODERN)
    steps = call("tools/list"), first, reply({"tools": [GOOD_TOOL]} | MODERN), calling("a")
    assert broken(play("", NEW, "http", steps)) == []


@pytest.mark.parametrize(("value", "rules"), [({"x": 1}, []), (None, ["client-mirrors-headers"])])
def test_a_header_may_hold_an_object_but_not_null(value, rules):
    steps = *listing("a"), call("tools/call", name="a", arguments={"a": value})
    assert broken(play("mirrors_null", NEW, "http", steps)) == rules


def test_a_tool_is_withdrawn_by_a_list_that_the_client_reads_unasked():
    steps = *listing("a"), calling("a"), error(-32020), calling("a")
    played = play("", NEW, "http", steps)
    assert (broken(played), skipped(played).count("client-mirrors-headers")) == ([], 2)
    assert broken(play("mirrors_nothing", NEW, "http", steps)) == ["client-mirrors-headers"]


@pytest.mark.parametrize(("tool", "rules"), [(STRICT_TOOL, []), (GOOD_TOOL, ["client-accepts-result"])])
def test_a_client_may_apply_a_schema_that_it_read_in_a_listing_that_is_not_quite_json(tool, rules):
    listing = Send(encode(reply({"tools": [tool], "extra": 7})).replace(b"7", b"NaN"))
    steps = call("tools/list"), listing, call("tools/call", name="a"), FAILED
    played = play("refuses_is_error", OLD, "stdio", steps)
    assert [one.outcome["event"] for one in played.view.scripted] == ["result", "error"]
    assert broken(played) == rules


@pytest.mark.parametrize(("result", "rules"), [({}, []), ({"text": "a"}, ["client-accepts-result"])])
def test_a_result_of_the_extensions_method_needs_its_text(result, rules, monkeypatch):
    monkeypatch.setattr(model_client, "FEATURES", [*model_client.FEATURES, ECHO])
    steps = call(ECHO), reply(result | {"isError": True})
    assert broken(play("refuses_is_error", OLD, "stdio", steps)) == rules


@pytest.mark.parametrize(
    ("transport", "rule"), [("http", "client-reads-responses"), ("sse", "client-reads-events")]
)
def test_a_spelling_is_not_blamed_for_what_the_result_holds(transport, rule):
    def rules(fault, spelling, **members):
        steps = TOOL, delivered(reply({"content": []} | members), spellings=frozenset({spelling}))
        return broken(play(fault, V2025_03_26, transport, steps))

    later = {"isError": True, "structuredContent": []}
    # With both there is no telling which is the cause, and each is found alone.
    assert rules("refuses_is_error", Spelling.COMMENTS, **later) == []
    assert "client-ignores-later-members" not in rules("knows_no_cr", Spelling.CR, **later)
    steps = TOOL, reply({"content": []} | later)
    assert broken(play("refuses_is_error", V2025_03_26, transport, steps)) == ["client-ignores-later-members"]
    assert rules("knows_no_cr", Spelling.CR) == [rule]


@pytest.mark.parametrize("status", [None, 400])
@pytest.mark.parametrize(("kind", "rules"), [("text/html", []), (None, ["client-relists-tools"])])
def test_a_header_mismatch_asks_for_a_retry_only_in_a_body_that_is_read(status, kind, rules):
    steps = TOOL, delivered(error(-32020), status=status, content_type=kind)
    assert broken(play("never_relists", NEW, "http", steps)) == rules


@pytest.mark.parametrize(("requested", "rules"), [("\ud800", []), ("a", ["client-stays-modern"])])
def test_a_client_may_fall_back_after_a_version_error_that_it_need_not_be_able_to_read(requested, rules):
    refusal = put(error(-32022), ("error", "data"), {"supported": [NEW], "requested": requested})
    assert opened("always_falls_back", NEW, "stdio", refusal) == rules


@pytest.mark.parametrize(("junk", "rules"), [((Send(b"}"),), []), ((), ["client-result-type-absent"])])
def test_a_result_with_no_type_is_not_blamed_beside_what_is_no_message(junk, rules):
    found = opened("wants_a_type", NEW, "stdio", error(-32601), call("prompts/list"), *junk)
    assert found == ["client-survives", *rules]


EMPTY_DATA = put(error(1), ("error", "data"), {})


def test_a_call_that_is_closed_may_end_in_another_error_than_the_servers():
    steps = named(TOOL), joined(EMPTY_DATA), CLOSE
    played = play("abandons_calls", OLD, "stdio", steps)
    assert (broken(played), played.view.calls[0].outcome["code"]) == ([], -32000)
    assert broken(play("drops_empty_data", OLD, "stdio", steps)) == ["client-keeps-errors"]


@pytest.mark.parametrize(("first", "rules"), [(joined(FAILED), []), (FAILED, ["client-accepts-result"])])
def test_a_close_excuses_no_call_that_had_ended(first, rules):
    assert broken(play("refuses_is_error", OLD, "stdio", (named(TOOL), first, CLOSE))) == rules


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_call_that_is_closed_is_not_blamed_for_a_spelling(transport):
    steps = named(TOOL), joined(delivered(DONE, spellings=frozenset({Spelling.COMMENTS}))), CLOSE
    played = play("abandons_calls", V2025_03_26, transport, steps)
    assert (broken(played), played.view.calls[0].outcome["event"]) == ([], "error")


def test_a_list_that_is_sent_again_after_an_error_is_no_page_after_the_last():
    played = play("", NEW, "stdio", (call("tools/list"), error(-32020)))
    assert (broken(played), len(played.view.calls[0].requests) > 1) == ([], True)


@pytest.mark.parametrize(
    "how",
    [
        {"content_type": "Application/JSON; a=b"},
        {"content_type": "application/json", "status": 0},
        {"content_type": "text/event-stream", "status": 200},
    ],
)
def test_a_reply_is_never_labelled_with_the_other_framing(how):
    steps = TOOL, delivered(EMPTY_DATA, **how)
    assert broken(play("", OLD, "http", steps)) == []
    assert broken(play("drops_empty_data", OLD, "http", steps)) == ["client-keeps-errors"]


@pytest.mark.parametrize(("timeout", "rules"), [({"timeout_ms": 100}, []), ({}, ["client-reads-events"])])
def test_a_call_that_may_time_out_is_not_blamed_for_a_spelling(timeout, rules):
    steps = TOOL | timeout, delivered(DONE, spellings=frozenset({Spelling.CR}))
    played = play("knows_no_cr", V2025_03_26, "sse", steps)
    assert [rule for rule in broken(played) if rule == "client-reads-events"] == rules
    assert ("client-reads-events" in skipped(played)) == (not rules)


@pytest.mark.parametrize(("drop", "rules"), [((HangUp(),), []), ((), ["client-cancels-for-caller"])])
def test_a_stream_that_the_server_has_dropped_need_not_be_closed(drop, rules):
    progress = envelope("notifications/progress", {"progressToken": "$TOKEN:a", "progress": 1}, ABSENT)
    first = named(call("tools/call", progress=True))
    steps = first, call("prompts/list"), reply({"prompts": []} | MODERN), progress, *drop, CANCEL
    assert broken(play("keeps_quiet", NEW, "http", steps)) == rules


def test_dropping_another_calls_stream_excuses_no_cancellation():
    steps = named(TOOL), call("prompts/list"), HangUp(), CANCEL
    assert broken(play("keeps_quiet", NEW, "http", steps)) == ["client-cancels-for-caller"]
    assert broken(play("", NEW, "http", steps)) == []


def test_an_answer_that_no_step_waits_for_may_come_after_the_last_call():
    asking = joined(envelope("roots/list", {}, 1))
    played = play("answers_slowly", OLD, "sse", (TOOL, joined(DONE), asking))
    assert (broken(played), len(played.view.answers(asking.message))) == ([], 1)
