"""Awkward but lawful servers, each beside the true fault that is nearest to it."""

import pytest

from hypothesis_mcp.case.messages import envelope, initialize, plain_answer, request
from hypothesis_mcp.jsontext import encode
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, LOG_LEVEL_KEY, RELATED_TASK_KEY
from mcp_skew.oracle.rules import apply
from model.protocol import D, E, failure, notification, success
from model.tasks import CAPABILITY, Task
from model.views import CAPABILITIES, LISTED, profile, view_of_turns

TOOLS = [
    {
        "name": "a",
        "inputSchema": {"properties": {"n": {"type": "integer"}}},
        "execution": {"taskSupport": "optional"},
    },
    {"name": "b", "outputSchema": {"required": ["n"]}, "execution": {"taskSupport": "optional"}},
]
SERVER = profile(CAPABILITIES | {"tasks": CAPABILITY, "resources": {"subscribe": True}}, [TOOLS, *LISTED[1:]])
CAPABLE = {"sampling": {"tools": {}}, "elicitation": {"form": {}, "url": {}}, "roots": {}}
DONE = {"content": []}


def found(rule, revision, *turns, **options):
    """The key and verdict of each failure of one rule."""
    failures = apply(view_of_turns(revision, *turns, of=SERVER, **options)).failures
    return [(one.cause.key, one.cause.verdict) for one in failures if one.cause.rule == rule]


def breaks(rule, revision, *turns, **options):
    return bool(found(rule, revision, *turns, **options))


def call(revision, id=1, name="a", **params):
    meta = {CAPABILITIES_KEY: CAPABLE} if revision == E else {}
    return request(
        revision, "tools/call", {"name": name, "_meta": meta | params.pop("meta", {}), **params}, id
    )


def turn(revision, method, params, result, id=1):
    return [request(revision, method, params, id), success(id, result)]


def asks(method, params, id=1, **more):
    asked = {"resultType": "input_required", "inputRequests": {"q": {"method": method, "params": params}}}
    return success(id, asked | more)


@pytest.mark.parametrize(
    ("field", "keys"),
    [
        ({"type": "integer", "x-mcp-header": "A-b_1"}, []),
        ({"type": "object", "properties": {"b": {"type": "boolean", "x-mcp-header": "B"}}}, []),
        ({"type": "object", "default": {"x-mcp-header": ""}, "properties": {"x-mcp-header": {}}}, []),
        ({"type": "string", "x-mcp-header": ""}, [""]),
        ({"type": "string", "x-mcp-header": "A\r\nB"}, [""]),
        ({"type": "array", "items": {"type": "string", "x-mcp-header": "A"}}, [""]),
        ({"type": "number", "x-mcp-header": "A"}, ["type"]),
        ({"type": "string", "x-mcp-header": "FIRST"}, ["repeated"]),
    ],
)
def test_header_marks(field, keys):
    schema = {"properties": {"first": {"type": "string", "x-mcp-header": "First"}, "a": field}}
    listing = turn(E, "tools/list", {}, {"tools": [{"name": "a", "inputSchema": schema}]})
    assert [key for key, _ in found("header-marks-valid", E, listing)] == keys


@pytest.mark.parametrize(
    ("value", "result", "broken"),
    [("1", DONE, False), ("a", DONE | {"isError": True}, False), ("a", DONE, True)],
)
def test_a_tool_may_convert_an_argument(value, result, broken):
    assert (
        breaks("tool-arguments-validated", D, [call(D, arguments={"n": value}), success(1, result)]) == broken
    )


@pytest.mark.parametrize(
    ("uri", "verdicts"),
    [
        ("urn:a:b", []),
        ("x://[::1]/a%20b?c#d", []),
        ("file:///a b", ["warning"]),
        ("memo://é", ["warning"]),
        ("memo://a b", ["violation"]),
        ("readme", ["violation"]),
    ],
)
def test_a_listed_uri(uri, verdicts):
    listing = turn(D, "resources/list", {}, {"resources": [{"uri": uri, "name": "a"}]})
    assert [verdict for _, verdict in found("uri-valid", D, listing)] == verdicts


@pytest.mark.parametrize(("given", "broken"), [("a b", False), ("b", True)])
def test_a_uri_that_is_made_from_an_odd_argument_is_excused(given, broken):
    link = {"type": "resource_link", "name": "a", "uri": "memo://a b"}
    assert (
        breaks("uri-valid", D, [call(D, arguments={"text": given}), success(1, {"content": [link]})])
        == broken
    )


def test_data_that_looks_like_a_resource_is_not_judged():
    data = {"uri": "a b", "mimeType": "a", "icons": [{"src": "a"}]}
    for rule in ("uri-valid", "mime-type-valid", "icon-valid"):
        assert not breaks(rule, D, [call(D), success(1, DONE | {"structuredContent": data})])


@pytest.mark.parametrize(
    ("template", "broken"),
    [
        ("m://{+a}{/b*}{?c,d.e:3}{#f}", False),
        ("m://é/{%41}", False),
        ("m://{a:path}", True),
        ("m://{a-b}", True),
    ],
)
def test_a_template(template, broken):
    listing = turn(D, "resources/templates/list", {}, {"resourceTemplates": [{"uriTemplate": template}]})
    assert breaks("uri-template-valid", D, listing) == broken


@pytest.mark.parametrize(
    ("icon", "keys"),
    [
        ({"src": "data:image/svg+xml,<svg a='b c'/>", "sizes": ["ANY", "16X16"]}, []),
        ({"src": "http://127.0.0.1/a.png"}, []),
        ({"src": "icon.png"}, ["src"]),
        ({"src": "https://a.invalid/a.png", "sizes": ["48"]}, ["sizes"]),
    ],
)
def test_the_servers_own_icon(icon, keys):
    hello = [initialize(D), success(1, {"protocolVersion": D, "serverInfo": {"icons": [icon]}})]
    assert [key for key, _ in found("icon-valid", D, hello, handshake=False)] == keys


def test_a_bad_mime_type_breaks_a_must_only_in_a_prompt():
    image = {"type": "image", "data": "", "mimeType": "png"}
    prompt = turn(D, "prompts/get", {"name": "greet"}, {"messages": [{"content": image}]})
    assert found("mime-type-valid", D, prompt) == [("", "violation")]
    assert found("mime-type-valid", D, [call(D), success(1, {"content": [image]})]) == [("", "warning")]


@pytest.mark.parametrize(("sent", "broken"), [({"baggage": "a"}, False), ({}, True)])
def test_trace_context_may_be_echoed(sent, broken):
    reply = success(1, DONE | {"_meta": {"baggage": "a"}})
    assert breaks("trace-context-valid", E, [call(E, meta=sent), reply]) == broken


def log(level):
    return notification("notifications/message", level=level, data="a")


def test_a_call_that_began_before_the_level_was_set_may_log_below_it():
    level = turn(D, "logging/setLevel", {"level": "error"}, {}, 2)
    assert not breaks("log-level-respected", D, [call(D)], [*level, log("info"), success(1, DONE)])
    assert not breaks("log-level-respected", D, level, [call(D), log("critical"), success(1, DONE)])
    assert breaks("log-level-respected", D, level, [call(D), log("warning"), success(1, DONE)])


@pytest.mark.parametrize(("other", "broken"), [("debug", False), ("notice", True)])
def test_a_log_may_belong_to_any_running_request(other, broken):
    first, second = (call(E, id, meta={LOG_LEVEL_KEY: level}) for id, level in ((1, "error"), (2, other)))
    assert breaks("log-level-respected", E, [first], [second, log("info")]) == broken


def retry(id, state, works):
    reply = success(id, DONE) if works else failure(id, -32602)
    return [call(E, id, requestState=state, inputResponses={"q": {"roots": []}}), reply]


@pytest.mark.parametrize(
    ("accepted", "broken"),
    [("YWJjZA", False), ("YWJjZB==", False), ("YWJjZA==AAAA", False), ("", False), ("YWJjZQ==", True)],
)
def test_another_spelling_of_a_state_is_no_alteration(accepted, broken):
    first = [call(E), asks("roots/list", {}, requestState="YWJjZA==")]
    assert (
        breaks("request-state-verified", E, first, retry(2, "YW", False), retry(3, accepted, True)) == broken
    )


def test_a_server_may_ignore_its_state():
    first = [call(E), asks("roots/list", {}, requestState="first")]
    assert not breaks("request-state-verified", E, first, retry(2, "fi", True), retry(3, "worst", True))


@pytest.mark.parametrize(("others", "broken"), [("first", False), ("second", True)])
def test_two_tools_may_give_the_same_state(others, broken):
    own = [call(E), asks("roots/list", {}, requestState="first")]
    other = [call(E, 3, "b"), asks("roots/list", {}, 3, requestState=others)]
    assert (
        breaks("request-state-bound", E, own, retry(2, "fi", False), other, retry(4, others, True)) == broken
    )


def test_a_server_may_limit_the_rounds_once_it_has_asked_again():
    first, again = (
        [call(E), asks("roots/list", {})],
        [call(E, 2, inputResponses={}), asks("roots/list", {}, 2)],
    )
    refused = [call(E, 3, inputResponses={}), failure(3, -32602)]
    assert not breaks("input-asked-again", E, first, again, refused)
    assert breaks("input-asked-again", E, first, refused)


@pytest.mark.parametrize(("uri", "broken"), [("file:///a", True), ("https://a.invalid/a", False)])
def test_a_retry_with_extra_input_may_be_refused_for_another_of_its_answers(uri, broken):
    def round_trip(id, given, reply):
        return [call(E, id), asks("roots/list", {}, id)], [call(E, id + 1, inputResponses=given), reply]

    extra = {"q": {"roots": [{"uri": uri}]}, "extra": plain_answer("roots/list")["result"]}
    works = round_trip(1, {"q": {"roots": [{"uri": "file:///a"}]}}, success(2, DONE))
    assert breaks("input-asked-again", E, *works, *round_trip(3, extra, failure(4, -32602))) is broken


def test_two_requests_with_one_key():
    once = encode(asks("roots/list", {}))
    twice = once.replace(b'{"q":', b'{"q":{"method":"roots/list"},"q":')
    assert not breaks("input-required-valid", E, [call(E), once])
    assert found("input-required-valid", E, [call(E), twice]) == [("key", "violation")]


@pytest.mark.parametrize(
    ("answer", "broken"), [({"content": []}, False), ({"role": "user"}, True), (7, True)]
)
def test_a_retry_may_succeed_without_members_that_are_of_no_use(answer, broken):
    first, second = [call(E), asks("sampling/createMessage", {})], call(E, 2, inputResponses={"q": answer})
    assert breaks("input-responses-validated", E, first, [second, success(2, DONE)]) == broken


@pytest.mark.parametrize(
    ("needed", "broken"),
    [({"sampling": {"context": {}}}, False), ({"sampling": {"tools": {}}}, True), ({}, True)],
)
def test_a_missing_capability_has_to_be_missing(needed, broken):
    reply = failure(1, -32021)
    reply["error"]["data"] = {"requiredCapabilities": needed}
    assert breaks("defined-codes-apply", E, [call(E), reply]) == broken


def uses(*ids):
    return {
        "role": "assistant",
        "content": [{"type": "text"}, *({"type": "tool_use", "id": id} for id in ids)],
    }


def results(*ids, more=()):
    return {"role": "user", "content": [*({"type": "tool_result", "toolUseId": id} for id in ids), *more]}


@pytest.mark.parametrize(
    ("messages", "keys"),
    [
        ([uses("a", "b"), results("b", "a"), uses("a"), results("a"), uses()], []),
        ([uses("a", "b"), results("a")], ["no result"]),
        ([uses("a")], ["no result"]),
        ([uses("a"), results(), results("a")], ["no result"]),
        ([uses("a"), results("a", more=[{"type": "text"}])], ["mixed"]),
        ([results("a")], ["no use"]),
    ],
)
def test_tool_uses_and_their_results(messages, keys):
    asked = [call(E), asks("sampling/createMessage", {"messages": messages})]
    assert [key for key, _ in found("sampling-tool-results", E, asked)] == keys


def form(field):
    return {
        "message": "a",
        "requestedSchema": {"type": "object", "properties": {"a": field}, "required": ["a"]},
    }


@pytest.mark.parametrize(
    ("field", "keys"),
    [
        ({"type": "string", "oneOf": [{"const": "a", "title": "A"}], "default": "a"}, []),
        (
            {
                "type": "array",
                "items": {"anyOf": [{"const": "a", "title": "A"}]},
                "minItems": 1,
                "default": [],
            },
            [],
        ),
        ({"type": "string", "pattern": "^a$", "minLength": 1, "default": ""}, []),
        ({"type": "string", "$ref": "#/$defs/A"}, ["advanced"]),
        ({"type": "string", "enum": ["a", "b"], "enumNames": ["A"]}, ["choices"]),
        ({"type": "integer", "minimum": 1, "default": 0}, ["default"]),
    ],
)
def test_a_form(field, keys):
    asked = [call(E), asks("elicitation/create", form(field))]
    assert [key for key, _ in found("elicitation-form-usable", E, asked)] == keys


def test_a_nested_form_breaks_the_schema():
    asked = [call(E), asks("elicitation/create", form({"type": "object"}))]
    assert breaks("result-shape", E, asked)
    assert not breaks("elicitation-form-usable", E, asked)


@pytest.mark.parametrize(
    ("said", "broken"), [("No age.", False), ("That is no age.", False), ("Aged old.", True)]
)
def test_a_tool_may_go_on_without_an_invalid_answer(said, broken):
    def answered(id, answer, text):
        first = [call(E, id), asks("elicitation/create", form({"type": "integer"}), id)]
        reply = success(id + 1, {"content": [{"type": "text", "text": text}]})
        return first, [call(E, id + 1, inputResponses={"q": answer}), reply]

    turns = (
        *answered(1, {"action": "decline"}, "No age."),
        *answered(3, {"action": "accept", "content": {"a": 30}}, "Aged 30."),
        *answered(5, {"action": "accept", "content": {"a": "old"}}, said),
    )
    assert breaks("elicitation-answer-validated", E, *turns) == broken


def state(status="working", id="t"):
    return Task(id, {}, status).shown()


def started(id=1, name="a", task="t"):
    return [call(D, id, name, task={}, meta={"progressToken": id}), success(id, {"task": state(id=task)})]


def asked_for(verb, id, result):
    return turn(D, f"tasks/{verb}", {"taskId": "t"}, result, id)


@pytest.mark.parametrize(("second", "broken"), [("a", False), ("b", True)])
def test_equal_calls_may_share_a_task(second, broken):
    assert breaks("task-ids-unique", D, started(), started(2, second)) == broken


def test_a_task_may_be_on_a_later_page_or_gone():
    empty, get = turn(D, "tasks/list", {}, {"tasks": []}, 2), asked_for("get", 4, state())
    first = turn(D, "tasks/list", {}, {"tasks": [], "nextCursor": "next"}, 2)
    second = turn(D, "tasks/list", {"cursor": "next"}, {"tasks": [state()]}, 3)
    assert not breaks("task-listed", D, started(), first, second, get)
    assert not breaks("task-listed", D, started(), first, get)
    assert not breaks("task-listed", D, started(), get, empty)
    assert breaks("task-listed", D, started(), empty, get)


def test_a_result_may_expire():
    done, again = asked_for("get", 2, state("completed")), asked_for("get", 4, state("completed"))
    gone = [request(D, "tasks/result", {"taskId": "t"}, 3), failure(3, -32602)]
    assert not breaks("task-result-final", D, started(), done, gone)
    assert found("task-result-final", D, started(), done, gone, again) == [("error", "violation")]


def test_a_tasks_result_is_held_to_its_call():
    assert not breaks("result-shape", D, started(), asked_for("result", 2, DONE))
    assert breaks("result-shape", D, started(), asked_for("result", 2, {"content": "a"}))
    assert breaks("output-schema", D, started(name="b"), asked_for("result", 2, DONE))


@pytest.mark.parametrize(("status", "keys"), [("input_required", []), ("cancelled", ["task ended"])])
def test_progress_stops_with_its_task(status, keys):
    progress = notification("notifications/progress", progressToken=1, progress=1)
    turns = started(), [*asked_for("get", 2, state(status)), progress]
    assert [key for key, _ in found("progress-valid", D, *turns)] == keys


@pytest.mark.parametrize(("other_id", "keys"), [(1, []), (2, ["late"])])
def test_progress_may_follow_a_response_that_may_be_another_requests(other_id, keys):
    progress = notification("notifications/progress", progressToken=1, progress=1)
    turns = (
        [call(D, _meta={"progressToken": 1})],
        [request(D, "ping", {}, other_id), failure(1, -32602), progress],
    )
    assert [key for key, _ in found("progress-valid", D, *turns)] == keys


def test_progress_is_late_once_both_requests_with_an_id_are_answered():
    progress = notification("notifications/progress", progressToken=1, progress=1)
    replies = success(1, {}), success(1, {"content": []})
    turns = [call(D, _meta={"progressToken": 1})], [request(D, "ping", {}, 1), *replies, progress]
    assert [key for key, _ in found("progress-valid", D, *turns)] == ["late"]


def test_a_question_needs_a_tag_only_if_it_must_be_the_tasks():
    question = envelope("sampling/createMessage", {}, "q")
    tagged = envelope("sampling/createMessage", {"_meta": {RELATED_TASK_KEY: {"taskId": "t"}}}, "q")
    assert not breaks("task-messages-tagged", D, [*started(), tagged])
    assert not breaks("task-messages-tagged", D, started(), [call(D, 2), question])
    assert found("task-messages-tagged", D, [*started(), question]) == [("request", "violation")]


@pytest.mark.parametrize(
    ("meta", "rule"), [({}, "request-answered"), ({RELATED_TASK_KEY: {"taskId": "u"}}, "task-id-from-params")]
)
def test_a_silence_is_put_down_to_a_tag_only_if_there_is_one(meta, rule):
    view = view_of_turns(
        D, started(), [request(D, "tasks/get", {"taskId": "t", "_meta": meta}, 2)], of=SERVER
    )
    assert [one.cause.rule for one in apply(view).failures] == [rule]


def test_a_task_whose_tool_failed_is_not_completed():
    turns = (
        started(),
        asked_for("result", 2, DONE | {"isError": True}),
        asked_for("get", 3, state("completed")),
    )
    assert found("task-failure-shown", D, *turns) == [("status", "warning")]


def test_an_early_ping():
    hello, refused = (
        [initialize(D), success(1, {"protocolVersion": D})],
        [envelope("ping", id=2), failure(2, -32602)],
    )
    assert found("early-ping-answered", D, refused, handshake=False) == [("refused", "warning")]
    assert found("early-ping-answered", D, hello, refused, handshake=False) == [("refused", "violation")]
    assert found("early-ping-answered", D, hello, refused[:1], handshake=False) == [("silent", "violation")]
    assert not breaks(
        "early-ping-answered", D, [envelope("tools/list"), failure(1, -32600)], refused, handshake=False
    )


def updated(uri, **more):
    return notification("notifications/resources/updated", uri=uri, **more)


@pytest.mark.parametrize(
    ("named", "broken"), [("model://", False), ("model://readme", False), ("absent://a", True)]
)
def test_an_update_may_be_for_a_part_of_a_resource(named, broken):
    listen = request(E, "subscriptions/listen", {"notifications": {"resourceSubscriptions": [named]}})
    update = updated("model://logo", _meta={"io.modelcontextprotocol/subscriptionId": 1})
    assert breaks("updates-subscribed", E, [listen, update]) == broken


def test_an_update_may_have_been_on_its_way():
    stop, update = (
        turn(D, "resources/unsubscribe", {"uri": "model://readme"}, {}, 2),
        updated("model://readme"),
    )
    assert not breaks("updates-subscribed", D, [call(D), success(1, DONE)], [*stop, update])
    assert breaks("updates-subscribed", D, stop, [call(D), update, success(1, DONE)])
