"""Each rule on fidelity fires on a departure, and stays quiet on each answer that an SDK may lawfully choose."""

import json
from dataclasses import replace

import pytest

from hypothesis_mcp.case import Http
from hypothesis_mcp.case.headers import JSON, SESSION, SSE, VERSION
from hypothesis_mcp.case.messages import envelope, initialize
from hypothesis_mcp.jsontext import ABSENT, encode, put
from hypothesis_mcp.spec.revisions import (
    CAPABILITIES_KEY,
    LOG_LEVEL_KEY,
    V2024_11_05,
    V2025_11_25,
    V2026_07_28,
)
from hypothesis_mcp.spec.tasks_extension import DECLARATION
from mcp_skew.model.trace import (
    HttpRequest,
    HttpResponse,
    HttpResponseEnd,
    Message,
    Paused,
    StateAfterEof,
)
from mcp_skew.model.variant import Role, Transport
from reference.exchanges import (
    CAPABLE,
    DATA,
    FEATURES,
    FIDELITY,
    Server,
    all_but,
    call,
    contents,
    error,
    faults,
    judged,
    listing,
    notice,
    passes,
    profile,
    read,
    reply,
    summaries,
    text,
)

ASKED_NAME = Server(envelope("elicitation/create", DATA.tools["ask_user"]["asks"]["answer"]["params"], 0))
ACCEPTED = {"jsonrpc": "2.0", "id": 0, "result": {"action": "accept", "content": {"name": "Ada"}}}
LOGS = [
    notice("message", level=level, data=f"{level} message") for level in ("debug", "info", "warning", "error")
]
AT_INFO = envelope("logging/setLevel", {"level": "info"}, 2), reply({}, 2)
STEPS = [notice("progress", progressToken=0, progress=step, total=2) for step in (1, 2)]
COUNT = call("count", meta={"progressToken": 0}, steps=2)
CHANGES = [notice(f"{kind}/list_changed", _meta=DATA.server["results"]["_meta"]) for kind in FEATURES]
OPENED = {"protocolVersion": V2025_11_25, "capabilities": {}, "serverInfo": DATA.server["serverInfo"]}
COMPLETE = envelope(
    "completion/complete",
    {
        "ref": {"type": "ref/prompt", "name": "review"},
        "argument": {"name": "style", "value": "a"},
        "context": {"arguments": {"line": "b"}},
    },
)
AS_TASK = put(call("errand"), ("params", "task"), {})
TIMES = dict.fromkeys(("createdAt", "lastUpdatedAt"), "2025-11-25T10:30:00Z")
TASK = {"taskId": "a", "status": "working", "ttl": 60_000, "pollInterval": 50} | TIMES
REVIEW = envelope("prompts/get", {"name": "review", "arguments": {"line": "b"}})


def review(**arguments):
    message = {"role": "user", "content": {"type": "text", "text": json.dumps(arguments)}}
    return reply({"description": DATA.prompts["review"]["description"], "messages": [message]})


# For each rule: a trace that keeps it, one that breaks it, what is then said, and how both are set up.
def without_session(status, answer):
    """A ping over HTTP from a client that holds a session id, and leaves it out."""
    usual = (("Accept", f"{JSON}, {SSE}"), ("Content-Type", JSON), (VERSION, V2025_11_25))
    return [
        HttpRequest(1, "POST", usual, Http("POST", ((SESSION, None),))),
        Message(Role.CLIENT, encode(envelope("ping")), envelope("ping"), 1),
        HttpResponse(1, status, (("content-type", JSON),), "a"),
        Message(Role.SERVER, encode(answer), answer, 1),
        HttpResponseEnd(1, "ended", encode(answer)),
    ]


DEFERRED = call("errand", meta={CAPABILITIES_KEY: DECLARATION}, revision=V2026_07_28)
NEW_TASK = {name: TASK[name] for name in ("status", "createdAt", "lastUpdatedAt")}
NEW_TASK |= {"resultType": "task", "taskId": "f3a9c07be2", "ttlMs": 60000, "pollIntervalMs": 50}
PLANTED = {
    "server-as-declared": (
        [initialize(V2025_11_25), reply(OPENED | {"instructions": "Call any tool."})],
        [initialize(V2025_11_25), reply(OPENED)],
        "The server's result loses /instructions",
        {"handshake": False},
    ),
    "listed-as-declared": (
        listing("noted"),
        listing(
            "noted",
            icons=[{"src": "https://icons.invalid/a.png", "mimeType": "image/png", "sizes": ["48x48"]}],
        ),
        "An item of tools/list loses /icons/*/theme",
        {"omitted": all_but("noted")},
    ),
    "schema-as-declared": (
        listing("echo"),
        listing("echo", inputSchema={"type": "object", "properties": {"text": {"type": "string"}}}),
        "The inputSchema of echo accepts an invalid value",
        {"omitted": all_but("echo")},
    ),
    "tool-as-declared": (
        [call("echo", text="[1]"), text("[1]")],
        [call("echo", text="[1]"), text("Not a string.", isError=True)],
        "The tool echo fails on text that reads as JSON",
        {},
    ),
    "prompt-as-declared": (
        [REVIEW, review(line="b", style="any")],
        [REVIEW, review(line="any", style="any")],
        "The prompt review alters the data that its handler takes or gives",
        {},
    ),
    "resource-as-declared": (
        [read("memo://notes/a%20b"), contents("memo://notes/a%20b", "Note: a b", "text/plain")],
        [read("memo://notes/a%20b"), contents("memo://notes/a%20b", "Note: a%20b", "text/plain")],
        "The resource memo://notes/{name} alters the data that its handler takes or gives on a percent-encoded value",
        {},
    ),
    "completion-as-declared": (
        [COMPLETE, reply({"completion": {"values": ["a", "b"], "total": 2}})],
        [COMPLETE, reply({"completion": {"values": ["a"], "total": 2}})],
        "Completion for review alters the data that its handler takes or gives",
        {},
    ),
    "notifications-delivered": (
        [COUNT, *STEPS, text("Counted to 2.")],
        [COUNT, text("Counted to 2.")],
        "notifications/progress that a handler sends never arrives",
        {},
    ),
    "changes-delivered": (
        [call("announce"), text("Announced 4 changes."), Paused(), *CHANGES],
        [call("announce"), text("Announced 4 changes."), Paused(), *CHANGES[1:]],
        "notifications/tools/list_changed that a handler sends never arrives",
        {},
    ),
    "question-as-declared": (
        [call("ask_user"), ASKED_NAME, ACCEPTED, text("The user chose to accept.")],
        [
            call("ask_user"),
            Server(put(ASKED_NAME, ("params", "requestedSchema", "required"), ABSENT)),
            ACCEPTED,
            text("The user chose to accept."),
        ],
        "elicitation/create loses /requestedSchema/required",
        {},
    ),
    "task-as-declared": (
        [AS_TASK, reply({"task": TASK})],
        [AS_TASK, reply({"task": TASK | {"pollInterval": 500}})],
        "A task's state alters /pollInterval",
        {},
    ),
    "ext-task-as-declared": (
        [DEFERRED, reply(NEW_TASK)],
        [DEFERRED, reply(NEW_TASK | {"pollIntervalMs": 500})],
        "A task's state alters /pollIntervalMs",
        {"revision": V2026_07_28, "capabilities": DECLARATION},
    ),
    "ends-with-input": (
        [envelope("ping"), reply({}), StateAfterEof(True)],
        [envelope("ping"), reply({}), StateAfterEof(False)],
        "The reference keeps running after stdin is closed",
        {},
    ),
    "session-enforced": (
        without_session(400, error(code=-32600)),
        without_session(200, reply({})),
        "A request with no session id is served",
        {"transport": Transport.HTTP},
    ),
    "log-level-kept": (
        [envelope("ping"), reply({}), StateAfterEof(True, "DeprecationWarning: old\n")],
        [envelope("ping"), reply({}), StateAfterEof(True, "INFO:sdk:Processing\n")],
        "A record below the author's log level is written to stderr",
        {},
    ),
}


def test_every_rule_has_a_fault():
    assert PLANTED.keys() == FIDELITY


@pytest.mark.parametrize("rule", PLANTED)
def test_a_rule_tells_a_departure_from_what_was_declared(rule):
    kept, broken, summary, options = PLANTED[rule]
    assert passes(rule, *kept, **options)
    assert [(one.cause.rule, one.summary, one.basis) for one in faults(*broken, **options)] == [
        (rule, summary, "fidelity")
    ]


@pytest.mark.parametrize("rule", PLANTED)
def test_another_server_is_not_held_to_the_reference(rule):
    _, broken, _, options = PLANTED[rule]
    assert FIDELITY.isdisjoint(judged(*broken, **options, of=replace(profile(), omitted=None)).exercised)


def test_a_lost_change_of_a_list_cites_that_list():
    (failure,) = faults(*PLANTED["changes-delivered"][1])
    assert failure.cite.endswith("/2025-11-25/server/tools#list-changed-notification")


def test_the_reference_may_outlive_its_input_while_a_call_runs():
    assert summaries(call("nap", ms=300), StateAfterEof(False)) == []


def test_lists_that_the_author_calls_fixed_stay_so():
    def opening(changes):
        told = {kind: {"listChanged": changes} for kind in DATA.server["fixedLists"]}
        result = {name: DATA.server[name] for name in ("serverInfo", "instructions")}
        return initialize(V2025_11_25), reply(result | {"protocolVersion": V2025_11_25, "capabilities": told})

    known = replace(profile(), omitted=profile().omitted - {"/server/fixedLists"})
    assert passes("server-as-declared", *opening(False), handshake=False, of=known)
    assert len(faults(*opening(True), handshake=False, of=known)) == 3
    assert passes("server-as-declared", *opening(True), handshake=False)


def test_only_what_is_omitted_goes_unverified():
    bare = listing("noted", icons=ABSENT, title=ABSENT)
    omitted = [*all_but("noted"), "/tools/noted/icons"]
    assert summaries(*bare, omitted=omitted) == ["An item of tools/list loses /title"]


def test_a_member_is_owed_only_from_the_revision_that_has_it():
    bare = listing("noted", icons=ABSENT, title=ABSENT, annotations=ABSENT, _meta=ABSENT)
    assert passes("listed-as-declared", *bare, omitted=all_but("noted"), revision=V2024_11_05)
    assert len(faults(*bare, omitted=all_but("noted"))) == 4


def test_an_item_is_missing_only_from_a_list_that_was_read_to_its_end():
    asked, first = listing("echo")
    first, omitted = Server(put(first, ("result", "nextCursor"), "2")), all_but("echo", "add", "nap")
    assert summaries(asked, first, omitted=omitted) == []
    asked_again, last = listing("add", id=2)
    (lost,) = faults(asked, first, asked_again | {"params": {"cursor": "2"}}, last, omitted=omitted)
    assert (lost.summary, lost.where) == ("tools/list lacks an item", "tool:nap")


@pytest.mark.parametrize(
    ("present", "names", "said"),
    [
        (True, ["shelve", "extra"], []),
        (True, ["shelve"], ["tools/list lacks an item"]),
        (False, ["shelve"], []),
        (False, ["shelve", "extra"], ["tools/list keeps an item that was removed"]),
    ],
)
def test_a_list_shows_what_was_added_and_removed(present, names, said):
    omitted = all_but("shelve", "extra")
    assert (
        summaries(call("shelve", 2, present=present), text("Shelved.", 2), *listing(*names), omitted=omitted)
        == said
    )
    assert summaries(*listing(*names), omitted=omitted) == []


@pytest.mark.parametrize(
    "answer",
    [text("3"), text("3", structuredContent={"result": 3}), text("3.0", structuredContent=3, isError=False)],
)
def test_an_sdk_chooses_how_to_wrap_a_value(answer):
    assert passes("tool-as-declared", call("add", a=1, b=2), answer)


@pytest.mark.parametrize(
    "answer", [text("4"), text("3", structuredContent={"result": "3"}), reply({"content": []})]
)
def test_the_value_is_judged_in_text_and_in_structured_content(answer):
    assert summaries(call("add", a=1, b=2), answer) == [
        "The tool add alters the data that its handler takes or gives"
    ]


def test_one_kind_of_value_is_one_cause_in_every_tool_and_a_plain_failure_is_the_tools_own():
    def cause(asked):
        return faults(asked, error())[0].cause

    assert cause(call("echo", text="[1]")) == cause(call("limits", schema="null"))
    assert (
        len({cause(call("echo", text="a")).id, cause(call("stock")).id, cause(call("echo", text="1")).id})
        == 3
    )
    assert cause(call("echo", text="a")).is_shrunk_from(cause(call("echo", text="1")))
    assert not cause(call("echo", text="a")).explains(cause(call("echo", text="1")))


@pytest.mark.parametrize(
    ("excused", "neighbour"),
    [
        (call("echo", text="a", other=1), call("echo", text="a")),
        (
            call("booking", day="a", starts="a", ticket="a"),
            call("booking", **DATA.tools["booking"]["examples"][0]),
        ),
        (call("octets", data="YQ"), call("octets", data="YQ==")),
        (call("ask_link"), call("nothing")),
        (read("memo://notes/..%2Fa"), read("memo://notes/b%2Fa")),
        (read("memo://notes/".ljust(2049, "a")), read("memo://notes/".ljust(2048, "a"))),
        (read("memo://notes/"), read("memo://table/rows?start=&count=a")),
        (read("memo://files/a#b"), read("memo://files/a/b")),
        (read("memo://plane/point;x=a"), read("memo://table/rows?start=a")),
        (put(COMPLETE, ("params", "argument", "name"), "other"), COMPLETE),
    ],
)
def test_a_refusal_is_excused_only_where_an_sdk_has_a_reason(excused, neighbour):
    judgement = judged(excused, error())
    assert faults(excused, error()) == []
    assert any(rule in FIDELITY for rule, _ in judgement.skips)
    assert len(faults(neighbour, error())) == 1


def test_a_value_that_may_be_refused_must_still_not_be_altered():
    uri = "memo://notes/..%2Fa"
    assert len(faults(read(uri), contents(uri, "Note: a", "text/plain"))) == 1


def test_large_numbers_are_judged_only_where_the_language_has_them():
    rounded = call("add", a=2**53 + 1, b=0), text(str(2**53))
    assert summaries(*rounded) == [
        "The tool add alters the data that its handler takes or gives on an integer beyond 2^53"
    ]
    assert summaries(*rounded, omitted=["/server/numbers/integer"]) == []


def test_an_integer_that_is_written_like_a_float_is_one_cause_in_any_tool():
    (first,), (second,) = (faults(one, error()) for one in (call("add", a=1.0, b=0), call("nap", ms=2.0)))
    assert (first.cause.id, first.summary) == (
        second.cause.id,
        "The tool add fails on a whole number that is written like 1.0",
    )


def test_a_number_beyond_a_double_may_be_refused_by_the_parser_and_not_be_turned_into_null():
    sent = encode(call("series", numbers=[7])).replace(b"7", b"1e999")
    assert summaries(sent, error(code=-32700)) == []
    assert summaries(sent, text("None is no number.", isError=True)) == [
        "The tool series fails on a number beyond a double"
    ]


@pytest.mark.parametrize(
    ("name", "answer", "verb"),
    [
        ("fail", text("Masked.", isError=True), None),
        ("fail", error(code=-32603), None),
        ("fail", text("This tool always fails."), "succeeds though its handler raises"),
        ("complain", text("Error: The shelf is empty.", isError=True), None),
        ("complain", text("Masked.", isError=True), "loses the message that its handler raises"),
        ("reject", error(**DATA.tools["reject"]["error"]), None),
        ("reject", text("The ticket has expired.", isError=True), None),
        (
            "reject",
            error(code=4001, message="The ticket has expired."),
            "alters the error that its handler raises",
        ),
        ("refuse", text("The door is locked.", isError=True), None),
        ("refuse", error(), "fails"),
    ],
)
def test_what_a_handler_raises_reaches_the_client(name, answer, verb):
    assert summaries(call(name), answer) == ([f"The tool {name} {verb}"] if verb else [])


def test_an_internal_error_is_excused_only_where_the_handler_raises():
    def rules(uri):
        return {one.cause.rule for one in judged(read(uri), error(code=-32603)).failures}

    assert rules("memo://broken") == set()
    assert rules("memo://readme") == {"no-internal-error", "resource-as-declared"}


def test_logs_are_owed_from_the_level_that_this_trace_set():
    done = text("Logged 4 messages.")
    assert passes("notifications-delivered", *AT_INFO, call("chatty"), *LOGS[1:], done)
    assert summaries(*AT_INFO, call("chatty"), *LOGS[2:], done) == [
        "notifications/message that a handler sends arrives only in part"
    ]
    # An earlier case on the connection may have set any level.
    assert summaries(call("chatty"), done) == []
    assert len(faults(AT_INFO[0], error(2, -32601), call("chatty"), done)) == 1
    modern = call("chatty", meta={LOG_LEVEL_KEY: "error"}, revision=V2026_07_28)
    assert passes("notifications-delivered", modern, LOGS[3], done, revision=V2026_07_28)


def test_the_clients_answers_reach_the_handler_in_a_retry():
    tool = DATA.tools["ask_both"]
    (given,) = tool["answers"]
    first = put(call("ask_both", revision=V2026_07_28), ("params", "_meta", CAPABILITIES_KEY), CAPABLE)
    asked = reply({"resultType": "input_required", "inputRequests": tool["asks"], "requestState": "a"})
    retry = first | {"id": 2, "params": first["params"] | {"inputResponses": given, "requestState": "a"}}

    def said(answer):
        return summaries(first, asked, retry, answer, revision=V2026_07_28)

    assert said(text(given, 2)) == []
    lossy = put(given, ("sample", "stopReason"), ABSENT)
    assert said(text(lossy, 2)) == ["The client's answer to sampling/createMessage loses /stopReason"]
    assert said(Server(asked, id=2)) == ["The tool ask_both asks again for what it was given"]

    def with_extra(answer, ending):
        extra = put(retry, ("params", "inputResponses", "extra"), answer)
        return summaries(first, asked, extra, ending, revision=V2026_07_28)

    odd, refusal = {"roots": [{"uri": "a"}]}, error(2, -32602)
    assert with_extra(odd, refusal) == []
    assert with_extra(odd, text(lossy, 2)) == said(text(lossy, 2))
    for plain in ({"roots": [{"uri": "file:///a"}]}, {"action": "accept", "content": {"z": "a"}}):
        assert with_extra(plain, refusal) == ["The tool ask_both fails"]


def test_a_listed_schema_may_spell_out_an_encoding_as_a_pattern():
    def octets(pattern):
        data = {"type": "string", "pattern": pattern}
        schema = put(DATA.tools["octets"]["inputSchema"], ("properties", "data"), data)
        return summaries(*listing("octets", inputSchema=schema), omitted=all_but("octets"))

    assert octets("^([A-Za-z0-9+/=]{4})*$") == []
    assert octets("^-$") == ["The inputSchema of octets refuses a valid value"]
