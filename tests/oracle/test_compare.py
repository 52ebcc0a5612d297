"""What two traces differ in, and the grade of each kind of difference."""

import pickle

import pytest

from hypothesis_mcp.case.messages import envelope, initialize
from hypothesis_mcp.jsontext import encode
from hypothesis_mcp.spec.revisions import V2025_11_25
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model import trace as model
from mcp_skew.model.identity import Grade
from mcp_skew.model.variant import Role, Transport
from mcp_skew.oracle.compare import Relation, compared, describe, outcome
from mcp_skew.oracle.compare.outcome import LONGEST_TEXT
from mcp_skew.oracle.registry import view_of
from model.features import text
from model.protocol import failure, notification, success
from model.views import profile, view_of_turns

BREAKING, COMPATIBLE, COSMETIC = Grade
CALL = envelope("tools/call", {"name": "measure", "arguments": {"text": "a"}})
BAD_CALL = envelope("tools/call", {"name": "measure", "arguments": {}})
PROGRESS = notification("notifications/progress", progressToken=1, progress=1)
LOG = notification("notifications/message", level="info", data="a")
SSE = {"content-type": "text/event-stream"}


def on_stdio(sent, *said, **options):
    return outcome(view_of_turns(V2025_11_25, [sent, *said], **options))


def differences(old, new, relation=Relation.VERSIONS):
    return compared([old], [new], relation).differences


def only(sent, old, new, **options):
    """`old` and `new` are each a message or a list of them."""
    sides = (on_stdio(sent, *(one if isinstance(one, list) else [one]), **options) for one in (old, new))
    (found,) = differences(*sides)
    return found


def saying(words="a", **members):
    return success(1, {"content": [text(words)], **members})


def failing(words):
    return saying(words, isError=True)


def asking(key, method="roots/list", **params):
    request = {"method": method} | ({"params": params} if params else {})
    return success(1, {"resultType": "input_required", "inputRequests": {key: request}})


@pytest.mark.parametrize(
    ("old", "new", "grade", "title"),
    [
        (saying(), failure(1, -32603), BREAKING, "is error -32603 instead of a result"),
        (saying(), failing("no"), BREAKING, "is a tool error instead of a result"),
        (saying(), [], BREAKING, "is no reply instead of a result"),
        (saying(), success(1, 7), BREAKING, "is a result that is not an object instead"),
        (failure(1, -32602), failure(1, -32603), BREAKING, "is error -32603 instead of error -32602"),
        (failure(1, -32603), saying(), COMPATIBLE, "is a result instead of error -32603"),
        ([], failure(1, -32603), COMPATIBLE, "instead of no reply"),
        (saying("a"), saying("b"), BREAKING, 'the tool `measure` has "b" for /content/0/text instead of "a"'),
        (saying(), success(1, {"content": []}), BREAKING, "loses /content/0"),
        (saying(_meta={"a": 1}), saying(), BREAKING, "loses /_meta"),
        (saying(), saying(_meta={"a": 1}), COMPATIBLE, "gains /_meta"),
        (saying(unheardOf=1), saying(unheardOf=2), BREAKING, "has 2 for /unheardOf"),
        (saying(), saying(isError=False), COSMETIC, "gains /isError"),
        (
            saying(structuredContent={"n": None}),
            saying(structuredContent={}),
            BREAKING,
            "loses /structuredContent/n",
        ),
        (saying(structuredContent={}), saying(), BREAKING, "loses /structuredContent"),
        (
            saying(structuredContent={"title": "a"}),
            saying(structuredContent={"title": "b"}),
            BREAKING,
            "/title",
        ),
        (saying('{"a":1,"b":2}'), saying('{"b": 2, "a": 1}'), COSMETIC, "written in another way"),
        (
            saying(),
            b'{"jsonrpc": "2.0","id":1,"result":{"content":[{"type":"text","text":"a"}]}}',
            COSMETIC,
            "written",
        ),
        (saying(), saying() | {"id": "1"}, BREAKING, 'has "1" for /id instead of 1'),
        (failure(1, -32602, "one"), failure(1, -32602, "another"), COSMETIC, "reworded"),
        (failure(1, -32602, "one"), failure(1, -32602, ""), BREAKING, "loses the text of /message"),
        (failing("Bad date"), failing("No such day"), COSMETIC, "words its error in another way"),
        (failing("Tool failed: no such day"), failing("no such day"), COSMETIC, "words its error"),
        (failing("Tool failed: no such day"), failing("Tool failed"), BREAKING, "loses its error message"),
        (failing("Tool failed: no such day"), failing("Internal error"), BREAKING, "loses its error message"),
        ([PROGRESS, saying()], saying(), BREAKING, "no longer sends notifications/progress"),
        ([LOG, LOG, saying()], [LOG, saying()], BREAKING, "sends notifications/message less often"),
        (saying(), [LOG, saying()], COMPATIBLE, "now sends notifications/message"),
        (saying(), [envelope("roots/list", id=0), saying()], BREAKING, "now sends roots/list"),
        ([LOG, saying()], [saying(), LOG], BREAKING, "another order"),
        (
            [LOG, saying()],
            [LOG | {"params": {"level": "debug", "data": "a"}}, saying()],
            BREAKING,
            "/params/level",
        ),
        ([envelope("ping", id=0), saying()], [envelope("ping", id="x"), saying()], COSMETIC, "/id"),
        (saying(), [b"debug", saying()], BREAKING, "writes output that answers nothing"),
        ([b"debug", saying()], saying(), COMPATIBLE, "no longer writes output"),
        (saying(), [saying(), saying()], BREAKING, "writes a second reply"),
        (asking("one"), asking("other"), COSMETIC, "(key)"),
        (asking("one"), asking("one", "ping"), BREAKING, "/inputRequests/0/method"),
    ],
)
def test_each_kind_of_difference_has_its_grade_and_title(old, new, grade, title):
    found = only(CALL, old, new)
    assert found.grade is grade
    assert title in found.title


def test_serving_what_is_still_invalid_is_the_loss_of_a_check():
    assert only(BAD_CALL, failure(1, -32602), saying()).grade is BREAKING


def test_an_input_with_two_defects_is_compared():
    found = only(envelope("tools/call", {"name": "absent", "arguments": 7}), failure(1, -32602), saying())
    assert found.traits == {"an unknown tool", "invalid params"}


@pytest.mark.parametrize("uri", ["model://notes/a%20b", "model://notes/a?b=c"])
def test_a_read_with_an_escape_or_a_query_is_compared_as_a_valid_one(uri):
    old, new = (success(1, {"contents": [{"uri": uri, "text": words}]}) for words in "ab")
    found = only(envelope("resources/read", {"uri": uri}), old, new)
    assert (found.grade, found.where) == (BREAKING, "resource:model://notes/{topic}#/contents/*/text")


def test_a_crash_is_one_difference_whatever_was_said_before_it():
    dead = on_stdio(CALL, LOG, end=model.Ended("exited", 1, ""))
    (found,) = differences(on_stdio(CALL, saying()), dead)
    assert (found.grade, differences(dead, on_stdio(CALL, saying()))[0].grade) == (BREAKING, COMPATIBLE)


def test_data_and_the_text_that_repeats_it_are_one_difference():
    old, new = (saying(encode(one).decode(), structuredContent=one) for one in ({"n": 1, "m": 2}, {"n": 1}))
    found = only(CALL, old, new)
    assert (found.key, found.where) == (
        "tools/call /structuredContent lost",
        "tool:measure#/structuredContent/m",
    )
    assert "tools/call /content/*/text" in found.released_keys


@pytest.mark.parametrize("length", [500, LONGEST_TEXT + 1])
def test_long_texts_are_compared_to_their_end(length):
    assert only(CALL, saying("a" * length + "b"), saying("a" * length + "c")).grade is BREAKING


def test_long_texts_are_shown_where_they_differ():
    found = only(CALL, saying("same " * 200 + "old"), saying("same " * 200 + "new"))
    assert (found.old[-4:], found.new[-4:]) == ('old"', 'new"')


def greeting(**members):
    usual = {"protocolVersion": V2025_11_25, "capabilities": {"tools": {}}, "serverInfo": {"version": "1"}}
    return success(1, usual | members)


@pytest.mark.parametrize(
    ("old", "new", "grade"),
    [
        (greeting(), greeting(serverInfo={"version": "2"}), COSMETIC),
        (greeting(), greeting(capabilities={}), BREAKING),
        (greeting(), greeting(capabilities={"tools": {"listChanged": True}}), COMPATIBLE),
        (greeting(), greeting(capabilities={"tools": {"listChanged": False}}), COSMETIC),
        (greeting(), greeting(capabilities={"tools": {}, "experimental": {}}), COSMETIC),
        (greeting(instructions="Use it well."), greeting(instructions="Use it wisely."), COSMETIC),
        (
            greeting(instructions="Use it. Never call it twice in a row."),
            greeting(instructions="Use it."),
            BREAKING,
        ),
        (greeting(instructions="Use it."), greeting(), BREAKING),
        (greeting(), greeting(protocolVersion="2025-06-18", capabilities={}), BREAKING),
    ],
)
def test_the_handshake(old, new, grade):
    found = only(initialize(V2025_11_25), old, new, handshake=False)
    assert (found.grade, found.model_reads) == (grade, "instructions" in old["result"])


def pages(method, member, *items_by_page):
    turns = []
    for number, items in enumerate(items_by_page):
        more = {"nextCursor": str(number + 1)} if number + 1 < len(items_by_page) else {}
        params = {"cursor": str(number)} if number else {}
        turns.append([envelope(method, params, number + 1), success(number + 1, {member: items} | more)])
    return turns


def listing(turns):
    return outcome(view_of_turns(V2025_11_25, *turns))


@pytest.mark.parametrize(("member", "key"), [("tools", "name"), ("prompts", "name"), ("resources", "uri")])
def test_items_are_matched_by_name_across_pages_and_missed_only_in_a_whole_list(member, key):
    x, y, z = ({key: name, "description": name} for name in "xyz")
    old, moved, less = (
        pages(f"{member}/list", member, *p) for p in (([x], [y, z]), ([x, y], [z]), ([x], [z]))
    )
    assert differences(listing(old), listing(moved)) == []
    assert differences(listing(moved[:1]), listing(less[:1])) == []
    (found,) = differences(listing(old), listing(less))
    assert (found.grade, found.where) == (BREAKING, f"{member[:-1]}:y")
    assert found.released_keys == (f"{member}/list /{member}/*",)


def test_a_description_is_shown_when_reworded_and_breaks_when_lost():
    def tools(*items):
        return listing(pages("tools/list", "tools", list(items)))

    described = {"name": "x", "description": "Adds."}
    (reworded,) = differences(tools(described), tools(described | {"description": "Sums."}))
    (lost,) = differences(tools(described), tools({"name": "x"}))
    (order,) = differences(tools(described, {"name": "y"}), tools({"name": "y"}, described))
    assert (reworded.grade, reworded.model_reads, lost.grade, order.grade) == (
        COSMETIC,
        True,
        BREAKING,
        COSMETIC,
    )


def test_a_schema_that_holds_a_random_value_is_masked_there_alone():
    def tools(token, most):
        members = {"t": {"type": "string", "default": token}, "n": {"type": "integer", "maximum": most}}
        return listing(pages("tools/list", "tools", [{"name": "x", "inputSchema": {"properties": members}}]))

    found = compared([tools("a", 9), tools("c", 9)], [tools("b", 5), tools("d", 5)])
    assert [one.where for one in found.differences] == ["tool:x#/inputSchema/properties/n/maximum"]
    assert found.varying == {"tool:x#/inputSchema/properties/t/default"}


def test_the_form_of_an_elicitation_is_compared_by_meaning():
    def form(*required, **more):
        members = {name: {"type": "string"} for name in "ab"}
        schema = {"type": "object", "properties": members, "required": list(required)} | more
        return asking("k", "elicitation/create", requestedSchema=schema)

    assert differences(on_stdio(CALL, form("a", "b")), on_stdio(CALL, form("b", "a"))) == []
    assert only(CALL, form("a"), form("a", "b")).grade is BREAKING


def over_http(*said, status=200, headers=SSE, redirects=(), event=None, priming=False, host="a:1"):
    """Each of `said` is a message, or a pair of a message and the stream that it comes on. Stream 1 is a GET."""
    events = [model.HttpRequest(1, "GET", (), None), model.HttpResponse(1, 200, (*SSE.items(),), None)]
    events += [
        model.HttpRequest(2, "POST", (("Host", host),), None),
        model.Message(Role.CLIENT, encode(CALL), CALL, 2),
    ]
    events.append(model.HttpResponse(2, status, tuple(headers.items()), None, redirects))
    events += [model.SseEvent(2, "0", None, None, False)] * priming
    for message, stream in (one if isinstance(one, tuple) else (one, 2) for one in said):
        if "event-stream" in headers.get("content-type", ""):
            events.append(model.SseEvent(stream, event, "message", None, True))
        events.append(model.Message(Role.SERVER, encode(message), message, stream))
    events += [model.HttpResponseEnd(2, "ended", b""), model.Alive()]
    trace = model.Trace(model.Setup(V2025_11_25, Transport.HTTP), tuple(events))
    return outcome(view_of(trace, profile(), VENDORED))


@pytest.mark.parametrize(
    ("old", "new", "grade", "title"),
    [
        (
            {},
            {"status": 201, "headers": SSE | {"a": "b"}},
            BREAKING,
            "201 for the HTTP status instead of 200",
        ),
        ({"headers": SSE | {"cache-control": "no-cache"}}, {}, BREAKING, "loses the header cache-control"),
        ({}, {"headers": SSE | {"cache-control": "no-cache"}}, COMPATIBLE, "gains the header cache-control"),
        ({"headers": SSE | {"server": "a"}}, {"headers": SSE | {"server": "b"}}, COSMETIC, "header server"),
        ({}, {"headers": {"content-type": "text/event-stream; charset=utf-8"}}, COMPATIBLE, "content-type"),
        ({}, {"headers": {"content-type": "application/json", "a": "b"}}, BREAKING, "content-type"),
        ({}, {"redirects": ("307 to /mcp/",)}, BREAKING, "gains a redirect"),
        ({"redirects": ("307 to /mcp/",)}, {}, COMPATIBLE, "loses a redirect"),
        ({"event": "1"}, {}, BREAKING, "loses the id of its event"),
        ({"event": "1"}, {"event": "x-1"}, COSMETIC, "the id of its event"),
        ({"priming": True}, {}, BREAKING, "loses an event with no data"),
    ],
)
def test_statuses_headers_redirects_and_framing(old, new, grade, title):
    (found,) = differences(over_http(saying(), **old), over_http(saying(), **new))
    assert found.grade is grade
    assert title in found.title


def test_a_notification_on_another_stream_is_one_difference():
    (found,) = differences(over_http(PROGRESS, saying()), over_http((PROGRESS, 1), saying()))
    assert found.grade is BREAKING
    assert "on the stream of GET 1 instead of tools/call 1" in found.title


def test_a_command_and_a_url_differ_in_a_lost_member_though_two_transports_of_one_server_may():
    sides = on_stdio(CALL, saying(structuredContent={"a": 1})), over_http(saying())
    assert [one.is_taste for one in differences(*sides, Relation.TRANSPORTS)] == [True]
    assert [one.is_taste for one in differences(*sides, Relation.MOVED)] == [False]


def test_json_in_the_message_of_an_error_is_wording():
    old, new = (failure(1, -32603) | {"error": {"code": -32603, "message": m}} for m in ('[{"a":1}]', "[{}]"))
    assert only(CALL, old, new).grade is COSMETIC


def test_a_result_for_what_is_not_json_has_the_cause_that_it_has_for_the_valid_request():
    damaged = encode(CALL).replace(b'"a"', b'"\xed"')
    assert only(damaged, saying("a"), saying("b")).key == only(CALL, saying("a"), saying("b")).key


def test_a_server_on_this_machine_may_call_itself_localhost():
    links = (({"link": f"http://localhost:{port}/x"}, f"127.0.0.1:{port}") for port in (1, 2))
    assert differences(*(over_http(saying(), headers=SSE | link, host=host) for link, host in links)) == []


def test_a_server_may_name_its_own_address():
    old, new = (over_http(saying(), headers=SSE | {"link": f"http://{h}/x"}, host=h) for h in ("a:1", "b:2"))
    assert differences(old, new) == []


def test_across_transports_only_the_replies_are_compared():
    assert differences(on_stdio(CALL, LOG, saying()), over_http(saying()), Relation.TRANSPORTS) == []
    assert len(differences(on_stdio(CALL, saying("b")), over_http(saying()), Relation.TRANSPORTS)) == 1


@pytest.mark.parametrize(
    ("new", "is_taste"),
    [
        (saying(structuredContent={"n": 1}), True),
        (saying(_meta={"a": 1}), True),
        (saying("b"), False),
        (failing("a"), False),
        ([PROGRESS, saying()], False),
    ],
)
def test_what_an_sdk_adds_at_will_is_a_matter_of_taste(new, is_taste):
    assert only(CALL, saying(), new).is_taste is is_taste


def client(report, params=None, callbacks=()):
    request, reply = envelope("tools/call", {"name": "a"} | (params or {})), saying()
    events = [model.ClientConnected({}, None), model.ClientCalled({"op": "tools/call"})]
    events += [
        model.Message(Role.CLIENT, encode(request), request),
        model.Message(Role.SERVER, encode(reply), reply),
    ]
    events += map(model.ClientReported, (*callbacks, report))
    return outcome(
        view_of(model.Trace(model.Setup(V2025_11_25, role=Role.CLIENT), (*events,)), profile(), VENDORED)
    )


def given(**value):
    return {"event": "result", "value": value}


def raised(error, code=None):
    return {"event": "error", "error": error, "code": code}


@pytest.mark.parametrize(
    ("old", "new", "grade", "key"),
    [
        (
            client(given(content=[])),
            client(raised("Bad: no")),
            BREAKING,
            "a valid reply to tools/call | a result | an exception",
        ),
        (client(given(title="a")), client(given(title="b")), BREAKING, "member title"),
        (client(given(content=[{"zq": None}])), client(given(content=[{}])), BREAKING, "an unknown member"),
        (client(raised("One: no")), client(raised("Other: no")), BREAKING, "an exception /type"),
        (client(raised("One: no", 1)), client(raised("One: no", 2)), BREAKING, "an exception /code"),
        (client(raised("One: no")), client(raised("One: never")), COSMETIC, "an exception /message"),
        (
            client(given(), {"arguments": {"a": 1}}),
            client(given()),
            BREAKING,
            "messages tools/call /params/arguments",
        ),
        (
            client(given(), callbacks=[{"event": "log", "value": 1}]),
            client(given()),
            BREAKING,
            "callbacks log",
        ),
    ],
)
def test_what_a_client_sends_and_hands_to_its_caller(old, new, grade, key):
    assert [(one.grade, one.key) for one in differences(old, new)] == [(grade, key)]


def test_the_keys_of_release_0_1_0_are_kept():
    undeclared = envelope("tools/call", {"name": "measure", "arguments": {"text": "a", "extra": 1}})
    assert only(CALL, failure(1, -32602), failing("no")).key == " | a tool error | error -32602"
    assert (
        only(CALL, saying(), failing("no")).key == 'a valid tools/call of "measure" | a result | a tool error'
    )
    assert only(undeclared, saying(), failure(1, 1)).key.startswith(
        "a tools/call with an undeclared argument |"
    )
    assert only(CALL, saying("a"), saying("b")).key == "tools/call /content/*/text"


def test_a_saved_change_describes_each_target_at_its_place():
    old, new = on_stdio(CALL, saying("a")), on_stdio(CALL, saying("b"))
    (found,) = differences(old, new)
    assert [describe(one, "", found.at) for one in (old, new)] == [f'/content/0/text is "{c}"' for c in "ab"]
    assert describe(on_stdio(CALL, failure(1, 7)), "", found.at) == "error 7"
    assert describe(old, "tools/call /content/*/text") == '/content/*/text is "a"'


def test_an_outcome_survives_pickling():
    one = on_stdio(CALL, LOG, saying())
    assert {pickle.loads(pickle.dumps(one))} == {one}


def test_a_page_for_a_cursor_that_is_ignored_repeats_no_item():
    def twice(*names):
        (first,) = pages("tools/list", "tools", [{"name": name} for name in names])
        asked = first[0] | {"id": 2, "params": {"cursor": "unknown"}}
        return listing([first, (asked, first[1] | {"id": 2})])

    assert [one.where for one in differences(twice("x", "y"), twice("w", "x", "y"))] == ["tool:w"]
    assert [one.where for one in differences(twice("x"), twice("x", "x"))] == ["tool:(item 2)"]


def test_a_step_that_one_side_left_out_does_not_set_other_requests_side_by_side():
    def played(*answers):
        turns = ([CALL | {"id": id}, success(id, {"content": [text(words)]})] for id, words in answers)
        return outcome(view_of_turns(V2025_11_25, *turns))

    whole = played((1, "a"), (2, "b"), (3, "c"))
    assert differences(whole, played((1, "a"), (3, "c"))) == []
    (earlier,) = differences(whole, played((1, "z"), (3, "c")))
    assert '"z"' in earlier.title
