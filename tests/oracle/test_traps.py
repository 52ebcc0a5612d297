"""Behaviour that looks wrong and is lawful, each beside the nearest that is not."""

from dataclasses import replace

import pytest

from hypothesis_mcp.case import Case, Pause
from hypothesis_mcp.case.messages import envelope, initialize, request
from hypothesis_mcp.jsontext import ABSENT, put
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, VERSION_KEY, A, B, C, D, E
from mcp_skew.model.trace import Ended
from mcp_skew.oracle.rules import apply
from mcp_skew.oracle.server_view import Dialogue
from model import tasks
from model.features import text
from model.protocol import INFO, META, failure, notification, success
from model.subscriptions import TAG
from model.transcripts import CAPABILITIES, LISTED, dialogue, profile

SIGNED = {META + "serverInfo": INFO}
HINTS = {"ttlMs": 0, "cacheScope": "public"}
TOOL = {"name": "a", "inputSchema": {"type": "object"}}
SLOW = TOOL | {"execution": {"taskSupport": "optional"}}
ABLE = CAPABILITIES | {"tools": {"listChanged": True}, "tasks": tasks.CAPABILITY}
SERVER = profile(ABLE, [[*LISTED[0], SLOW], *LISTED[1:]])
CHANGED = "notifications/tools/list_changed"


def found(revision, *turns, of=SERVER, **options):
    sightings = apply(dialogue(revision, *turns, of=of, **options)).sightings
    return {(one.cause.rule, str(one.cause.verdict)) for one in sightings if one.cause.verdict.condemns}


def verdicts(*arguments, **options):
    return {verdict for _, verdict in found(*arguments, **options)}


def done(revision, id=1, **members):
    modern = {"resultType": "complete", "_meta": SIGNED} if revision == E else {}
    return success(id, modern | members)


def listing(revision, *tools, id=1, cursor=None, **members):
    sent = request(revision, "tools/list", {"cursor": cursor} if cursor else {}, id)
    return [sent, done(revision, id, tools=list(tools), **(HINTS if revision == E else {}) | members)]


def call(revision, id=1, **params):
    return request(revision, "tools/call", {"name": "a"} | params, id)


def cancel(id):
    return notification("notifications/cancelled", requestId=id)


def listen(**wanted):
    agreed = notification("notifications/subscriptions/acknowledged", _meta={TAG: 1}, notifications=wanted)
    return [request(E, "subscriptions/listen", {"notifications": wanted}), agreed]


def discovery(id=1, **members):
    result = {"supportedVersions": [E], "capabilities": ABLE} | HINTS | members
    return [request(E, "server/discover", id=id), done(E, id, **result)]


@pytest.mark.parametrize("replies", [[success(1, {"tools": []})], [failure(1, -32002)], []])
def test_a_request_before_initialize_may_be_served_refused_or_ignored(replies):
    assert found(D, [envelope("tools/list"), *replies], handshake=False) == set()


def test_a_request_after_initialize_may_not_be_ignored():
    assert found(D, [envelope("tools/list")]) == {("request-answered", "violation")}


@pytest.mark.parametrize("revision", [D, E])
def test_each_exchange_is_of_its_own_era(revision):
    assert found(revision, listing(D, TOOL), listing(E, TOOL, id=2)) == set()


@pytest.mark.parametrize("code", [-32601, -32602, -32600, 7])
def test_any_code_may_refuse_initialize(code):
    turn = [initialize(D), failure(1, code, f"Only {E} is spoken here")]
    assert found(E, turn, handshake=False, of=profile(revisions=[E])) == set()


@pytest.mark.parametrize("reply", [success(1, {"tools": []}), failure(1, -32602), failure(1, -32600)])
def test_a_legacy_version_in_meta_has_no_defined_outcome(reply):
    assert found(E, [put(request(E, "tools/list"), ("params", "_meta", VERSION_KEY), D), reply]) == set()


@pytest.mark.parametrize("replies", [[], [failure(1, -32600)], [success(1, {})]])
def test_a_reused_id_and_a_batch_have_no_defined_reply(replies):
    assert found(D, [envelope("ping"), success(1, {})], [envelope("ping"), *replies]) == set()
    assert found(D, [[envelope("ping")], *replies]) == set()


@pytest.mark.parametrize("code", [-32601, -32602])
def test_of_two_faults_either_may_be_named(code):
    assert found(E, [envelope("absent", {"_meta": {VERSION_KEY: E}}), failure(1, code)]) == set()


@pytest.mark.parametrize("revision", [A, D, E])
def test_an_unreadable_id_may_come_back_null_or_not_at_all(revision):
    for id in (None, ABSENT):
        assert found(revision, [b"{", put(failure(0, -32700), ("id",), id)]) == set()
    assert found(revision, [b"{", failure(0, -32700)]) == {("id-echoed", "violation")}


@pytest.mark.parametrize("id", [9, None])
def test_a_complaint_about_a_broken_answer_is_no_reply_to_the_call(id):
    opening = [
        initialize(D, {"roots": {}}, 0),
        done(D, 0, protocolVersion=D, capabilities=ABLE, serverInfo=INFO),
    ]
    asking = [call(D), envelope("roots/list", id=9)]
    complaint = [{"jsonrpc": "2.0", "id": 9}, failure(id, -32600)]
    turns = (opening, [envelope("notifications/initialized")], asking, complaint)
    assert found(D, *turns, handshake=False) == set()


def test_free_json_may_hold_fractions_and_null_but_a_lifetime_may_not():
    assert found(E, discovery(capabilities={"experimental": {"a": {"b": 0.5, "c": None}}})) == set()
    assert found(E, discovery(ttlMs=0.5)) == {("cache-hints", "violation")}


@pytest.mark.parametrize("revision", [A, E])
def test_optional_is_not_nullable(revision):
    assert found(revision, listing(revision, TOOL, nextCursor=None)) == {("result-shape", "violation")}


@pytest.mark.parametrize("revision", [A, D, E])
def test_objects_are_open(revision):
    assert found(revision, listing(revision, TOOL | {"unheard": 1}, unheard=[None])) == set()


def test_a_loose_union_excuses_nothing():
    assert found(E, [call(E), done(E)]) == {("result-shape", "violation")}
    asking = envelope("ping", id=None)
    assert ("envelope-valid", "violation") in found(D, [envelope("ping"), asking, success(1, {})])


def test_formats_are_annotations_but_base64_is_checked():
    def reading(**contents):
        return [envelope("resources/read", {"uri": "model://readme"}), done(D, contents=[contents])]

    assert found(D, reading(uri="not a URI", blob="+/+/")) == set()
    assert found(D, reading(uri="model://readme", blob="-_-_")) == {("binary-is-base64", "violation")}


def test_a_tools_schema_is_read_in_its_own_dialect():
    def taking(schema, **members):
        return {"name": "a", "inputSchema": {"type": "object", "properties": {"a": schema}} | members}

    pair = {"type": "array", "items": [{"type": "string"}]}
    draft7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
    assert found(C, listing(C, taking(pair))) == set()
    assert found(D, listing(D, taking(pair, **draft7))) == set()
    assert verdicts(D, listing(D, taking(pair))) == {"violation"}
    assert found(E, listing(E, taking(True))) == set()
    assert found(D, listing(D, taking(True))) == {("result-shape", "violation")}


@pytest.mark.parametrize("revision", [A, D, E])
def test_a_reply_may_cross_a_cancellation_or_never_come(revision):
    assert found(revision, [call(revision)], [cancel(1), done(revision, content=[])]) == set()
    assert found(revision, [call(revision)], [cancel(1)]) == set()


def test_cancelling_one_request_excuses_no_other():
    assert verdicts(D, [call(D)], [cancel("1")]) == {"warning"}


@pytest.mark.parametrize("ways", [[0], [1], [0, 1], [1, 0]])
def test_a_server_may_end_a_listen_with_a_result_a_cancellation_or_both(ways):
    endings = [done(E, _meta=SIGNED | {TAG: 1}), put(cancel(1), ("params", "_meta"), {TAG: 1})]
    assert found(E, [*listen(toolsListChanged=True), *(endings[way] for way in ways)]) == set()


def test_progress_and_logs_need_not_come_and_only_legacy_logs_may_come_unasked():
    log = notification("notifications/message", level="info", data="a")
    assert (
        found(E, [call(E, _meta={"progressToken": 1, META + "logLevel": "debug"}), done(E, content=[])])
        == set()
    )
    assert found(D, [call(D), log, done(D, content=[])]) == set()
    assert verdicts(E, [call(E), log, done(E, content=[])]) == {"violation"}


def test_a_task_may_be_seen_only_once_it_has_ended_and_vanish_when_cancelled():
    def state(status):
        return tasks.Task("t", {}, status).shown()

    def about(method, id):
        return envelope(method, {"taskId": "t"}, id)

    created = [call(D, task={}), done(D, task=state("working"))]
    completed = [about("tasks/get", 2), success(2, state("completed"))]
    cancelled = [about("tasks/cancel", 2), success(2, state("cancelled"))]
    assert found(D, created, completed) == set()
    assert found(D, created, cancelled, [about("tasks/get", 3), failure(3, -32602)]) == set()
    revived = [about("tasks/get", 3), success(3, state("working"))]
    assert verdicts(D, created, completed, revived) == {"violation"}


def test_the_modern_core_has_no_tasks():
    assert found(E, [request(E, "tasks/get", {"taskId": "t"}), failure(1, -32601)]) == set()


@pytest.mark.parametrize("revision", [D, E])
def test_pages_may_overlap_and_lists_may_change(revision):
    first = listing(revision, TOOL, nextCursor="b")
    assert found(revision, first, listing(revision, TOOL, id=2, cursor="b")) == set()
    unannounced = profile(CAPABILITIES)
    assert found(revision, listing(revision, TOOL), listing(revision, id=2), of=unannounced) == set()


def test_an_error_result_is_not_bound_by_the_output_schema():
    sent = call(D, name="measure", arguments={"text": "a"})
    assert found(D, [sent, done(D, content=[text("a")], isError=True)]) == set()
    assert found(D, [sent, done(D, content=[text("a")])]) == {("output-schema", "violation")}


def test_a_read_needs_cache_hints_though_an_example_has_none():
    turn = [
        request(E, "resources/read", {"uri": "model://readme"}),
        done(E, contents=[{"uri": "a:", "text": ""}]),
    ]
    assert found(E, turn) == {("cache-hints", "violation")}


def test_a_request_with_no_version_gets_no_default():
    sent, only = envelope("tools/list", {"_meta": {CAPABILITIES_KEY: {}}}), profile(revisions=[E])
    assert found(E, [sent, failure(1, -32602)], of=only) == set()
    assert found(E, [sent, listing(E)[1]], of=only) == {("required-meta", "violation")}


def test_discovery_may_change_within_its_lifetime():
    assert found(E, discovery(ttlMs=60_000), discovery(2, ttlMs=60_000, instructions="New.")) == set()


def test_a_result_that_does_not_name_the_server_is_only_a_warning():
    assert verdicts(E, discovery(_meta={})) == {"warning"}


def test_an_old_client_may_see_new_fields_but_not_new_content_types():
    assert found(A, listing(A, TOOL | {"title": "A", "icons": []}, **HINTS)) == set()
    link = {"type": "resource_link", "uri": "model://readme", "name": "a"}
    assert found(B, [call(B), done(B, content=[link])]) == {("content-type-negotiated", "warning")}


def test_accepting_a_bad_cursor_is_only_a_warning():
    assert found(E, listing(E, cursor="not a cursor at all")) == {("invalid-cursor", "warning")}


def test_a_modern_request_need_not_name_the_client():
    sent, served = listing(E, TOOL)
    assert META + "clientInfo" not in sent["params"]["_meta"]
    assert found(E, [sent, served]) == set()
    assert verdicts(E, [sent, failure(1, -32602)]) == {"violation"}


def test_an_empty_filter_asks_for_nothing():
    changed = notification(CHANGED, _meta={TAG: 1})
    assert found(E, [*listen(toolsListChanged=True), changed]) == set()
    assert verdicts(E, [*listen(), changed]) == {"violation"}


def test_a_cancelled_listen_needs_no_result():
    assert found(E, listen(toolsListChanged=True), [cancel(1)]) == set()


@pytest.mark.parametrize(("handshake", "condemned"), [(False, False), (True, True)])
def test_an_opening_that_names_no_version_may_select_the_older_era(handshake, condemned):
    bare = [{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 9}}]
    refused = [request(E, "server/discover", {}, 1), failure(1, -32601)]
    assert (("method-served", "violation") in found(E, bare, refused, handshake=handshake)) == condemned


def test_after_a_probe_only_a_lawful_message_binds_a_server_to_the_modern_era():
    discovered = done(E, supportedVersions=[E], capabilities=ABLE, **HINTS)
    probe, lost = [request(E, "server/discover"), discovered], [request(E, "server/discover", id=3)]
    lost.append(failure(3, -32601, "not found"))
    cancel = [envelope("notifications/cancelled", {"requestId": 1})]
    versionless = [envelope("tools/list", id=2), success(2, {"tools": []})]
    assert found(E, probe, cancel, lost, handshake=False) == {("method-served", "violation")}
    assert found(E, probe, versionless, lost, handshake=False) == set()


def test_a_broken_meta_excuses_silence_whatever_else_is_wrong():
    foreign = put(request(E, "tools/list"), ("params", "_meta", VERSION_KEY), "1999-01-01")
    assert found(E, [foreign]) == {("request-answered", "violation")}
    assert found(E, [put(foreign, ("params", "_meta", "progressToken"), 0.5)]) == set()


def test_a_death_by_cancellation_is_one_cause_however_the_request_was_named_or_engaged():
    def cause(id, *heard):
        call = [envelope("tools/call", {"name": "a"}, id), *heard]
        turns = (call, [envelope("notifications/cancelled", {"requestId": 7})])
        played = dialogue(B, *turns, of=SERVER, end=Ended("unresponsive", None, ""))
        return next(one.cause for one in apply(played).sightings if one.cause.rule == "server-survives")

    assert cause(7) == cause("7") == cause(7, envelope("ping", id=0)) != cause(8)


@pytest.mark.parametrize(
    "broken",
    [
        b'{"jsonrpc":"2.0","id":2,"method":"\xff"}',
        b'{"":NaN,"id":"2","method":"a"}',
        b'{"jsonrpc":"2.0","id":1,"method":"a","params":null}',
    ],
)
def test_a_reply_that_may_be_for_a_broken_input_is_blamed_on_no_other(broken):
    turns = [broken], [request(B, "ping"), failure(1, -32601, "not found")]
    assert found(B, *turns) == set()
    assert found(B, *turns, end=Ended("exited", 1, "")) == {("server-survives", "crash")}
    assert ("method-served", "violation") in found(B, [b"{"], turns[1])


def test_an_ignored_batch_is_not_taken_for_a_crossed_id():
    turns = [request(B, "ping", id="1"), success("1", {})], [[request(B, "ping", id=1)]]
    assert found(B, *turns) == {("batch-accepted", "violation")}


def test_a_death_that_needs_a_race_is_another_cause_than_one_that_does_not():
    turns = (
        [envelope("tools/call", {"name": "a"}, 7)],
        [envelope("notifications/cancelled", {"requestId": 7})],
    )
    racing = dialogue(B, *turns, of=SERVER, end=Ended("unresponsive", None, ""))
    call, cancel = racing.transcript.case.steps
    unhurried = replace(racing.transcript, case=Case(B, (call, Pause(25), cancel)))
    (race,), (plain,) = (apply(one).sightings for one in (racing, Dialogue(unhurried, SERVER, racing.spec)))
    assert race.cause.id != plain.cause.id
    assert plain.cause.explains(race.cause)


def test_a_null_id_is_owed_an_error_unless_the_method_is_a_notifications():
    def silent(method):
        return found(B, [{"jsonrpc": "2.0", "id": None, "method": method}])

    assert (silent("ping"), silent("notifications/initialized")) == (
        {("invalid-input-answered", "warning")},
        set(),
    )


def test_a_bare_value_that_a_parser_may_refuse_may_get_a_parse_error():
    refusal = failure(None, -32700, "no")
    assert found(D, [b'"\\udc00"', refusal]) == found(D, [b"{", refusal])
    assert ("invalid-input-code", "warning") in found(D, [b'"a"', refusal])


def test_results_are_not_judged_where_a_changed_id_may_have_swapped_them():
    first, second = [request(B, "ping")], [request(B, "tools/list", id="1"), success(1, {"tools": []})]
    assert found(B, first, [*second, success(1, {})]) == {("id-echoed", "violation")}
