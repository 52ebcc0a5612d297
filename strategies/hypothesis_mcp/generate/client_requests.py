"""A server's requests, and each thing that the client's callback can do about one."""

from collections.abc import Iterator
from functools import reduce
from itertools import cycle

from hypothesis_mcp.case import Case, Pause
from hypothesis_mcp.case.calls import ID, TASK
from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.generate.client_steps import (
    EVERY_TYPE,
    ODD_TEXTS,
    Stage,
    call,
    connect,
    input_required,
    joined,
    reply,
)
from hypothesis_mcp.jsontext import ABSENT, Json, get, put, walk
from hypothesis_mcp.spec.revisions import V2025_06_18, V2025_11_25
from hypothesis_mcp.spec.shapes import properties

ROOTS, SAMPLING, ELICITATION = "roots/list", "sampling/createMessage", "elicitation/create"

_IDS: tuple[Json, ...] = (0, "", "7", 2**53 - 1, -1, "a" * 300, ID)
_FORM: Json = {
    "message": "a",
    "requestedSchema": {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]},
}
_FIELDS = {"b": "number", "c": "integer", "d": "boolean", "e": "string"}
_WIDE_FORM = put(_FORM, ("requestedSchema", "properties"), {"a": {"type": "string"}} | {
    name: {"type": kind} for name, kind in _FIELDS.items()
})  # fmt: skip
QUESTIONS: dict[str, Json] = {
    ROOTS: {},
    SAMPLING: {"messages": [{"role": "user", "content": {"type": "text", "text": "a"}}], "maxTokens": 1},
    ELICITATION: _FORM,
}
"""The least params of each thing that a server can ask."""
_WITH_TOOLS = QUESTIONS[SAMPLING] | {"tools": [{"name": "a", "inputSchema": {"type": "object"}}]}
_BY_URL = {"mode": "url", "message": "a", "url": "https://a.invalid/a"}
_FAILURES: tuple[Json, ...] = (
    {"error": {"code": -1, "message": "é", "data": EVERY_TYPE}},
    {"error": {"code": -32603, "message": "", "data": False}},
    {"raise": "a"},
)
# More than an SDK goes on for.
_ENDLESS_ROUNDS = 12


def asking(stage: Stage, label: str, method: str, params: Json, answer: Json = ABSENT, id: Json = 1) -> Case:
    return stage.case(label, *asks(stage, method, params, answer, id))


def asks(stage: Stage, method: str, params: Json, answer: Json = ABSENT, id: Json = 1) -> tuple[Json, Json]:
    """A call, and the step in which the server asks for something in the way of the revision."""
    made = (
        put(call("tools/call"), ("answers", method), answer) if answer is not ABSENT else call("tools/call")
    )
    if stage.modern:
        return made, reply(input_required(a={"method": method, "params": params}))
    return made, envelope(method, params, id)


def server_requests(stage: Stage) -> Iterator[Case]:
    yield from stage.share(_answers(stage))
    yield from stage.share(_forms(stage), since=V2025_06_18)
    yield from stage.share(_declared(stage), since=V2025_11_25)
    yield from stage.share(_retries(stage) if stage.modern else _ids_and_cancellations(stage))
    if stage.thorough:
        steps = (
            step for method in served(stage) for step in asks(stage, method, QUESTIONS[method], id=method)
        )
        yield stage.case("no callbacks", connect(capabilities={}), *steps)


def served(stage: Stage) -> list[str]:
    return [one for one in QUESTIONS if stage.schema.has(one, "embedded" if stage.modern else "server")]


def _merged(first: Json, second: Json) -> Json:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {name: _merged(first.get(name), value) for name, value in second.items()}
    if isinstance(first, list) and isinstance(second, list) and first and second:
        return [_merged(first[0], second[0])]
    return first or second


def _dated(result: Json) -> Json:
    """The schema lets `lastModified` be any string, but the text wants a time."""
    paths = (path for path, _ in walk(result) if path[-1:] == ("lastModified",))
    return reduce(lambda value, path: put(value, path, TASK["createdAt"]), paths, result)


def _fullest(stage: Stage, method: str) -> list[Json]:
    """For each kind of content, one result that has every member of the schema's variants."""
    shape, groups = stage.schema.result(method), dict[object, list[Json]]()
    variants = [one for one in stage.schema.shapes.variants(shape) if "extra" not in one]
    for variant in (one for one in variants if not isinstance(one.get("content"), list)):
        groups.setdefault(get(variant, "content", "type"), []).append(variant)
    return [reduce(_merged, group) for kind, group in groups.items() if not str(kind).startswith("tool_")]


def _answers(stage: Stage) -> Iterator[Case]:
    for result in _fullest(stage, SAMPLING):
        yield asking(stage, "answers", SAMPLING, QUESTIONS[SAMPLING], {"result": _dated(result)})
    root = put(_fullest(stage, ROOTS)[0], ("roots", 0, "uri"), "file:///a")
    for result in (root, {"roots": []}, {"roots": [{"uri": "file:///b"}, {"uri": "file:///a", "name": ""}]}):
        yield asking(stage, "answers", ROOTS, {}, {"result": result})
    for method, failure in zip(cycle(served(stage)), _FAILURES * 2, strict=False):
        yield asking(stage, "failing callbacks", method, QUESTIONS[method], failure)


def _forms(stage: Stage) -> Iterator[Case]:
    contents: tuple[Json, ...] = (
        {"a": "é"},
        {"a": "", "b": 0, "c": 0, "d": False, "e": "0"},
        {"a": "1", "c": -7},
    )
    for content in contents:
        yield asking(
            stage, "forms", ELICITATION, _WIDE_FORM, {"result": {"action": "accept", "content": content}}
        )
    for action in ("decline", "cancel"):
        yield asking(stage, "forms", ELICITATION, _FORM, {"result": {"action": action, "_meta": {"a": 0}}})
    yield asking(stage, "failing callbacks", ELICITATION, _FORM, _FAILURES[0])


def by_url(stage: Stage) -> Json:
    """The least params of an elicitation by URL."""
    named = properties(stage.schema.shapes.arm_for(stage.schema.params(ELICITATION), _BY_URL))
    return _BY_URL | ({"elicitationId": "a"} if "elicitationId" in named else {})


def _declared(stage: Stage) -> Iterator[Case]:
    """What a client may be asked only if it has declared it, with and without that."""
    use = {"type": "tool_use", "id": "a", "name": "a", "input": EVERY_TYPE}
    used = {"role": "assistant", "model": "a", "stopReason": "toolUse", "content": [use, use | {"id": "b"}]}
    choices = {"type": "array", "items": {"type": "string", "enum": ["a", "b"]}}
    several = put(_FORM, ("requestedSchema", "properties", "a"), choices)
    yield asking(
        stage, "forms", ELICITATION, several, {"result": {"action": "accept", "content": {"a": ["b"]}}}
    )
    yield asking(stage, "undeclared features", SAMPLING, _WITH_TOOLS)
    yield asking(
        stage, "undeclared features", SAMPLING, QUESTIONS[SAMPLING] | {"toolChoice": {"mode": "none"}}
    )
    yield asking(stage, "a named mode", ELICITATION, _FORM | {"mode": "form"})
    steps = (
        *asks(stage, SAMPLING, _WITH_TOOLS, {"result": used}, id=1),
        *asks(stage, ELICITATION, by_url(stage), {"result": {"action": "accept"}}, id=2),
        *asks(stage, ELICITATION, _FORM, id=3),
    )
    declared: Json = {"sampling": {"tools": {}}, "elicitation": {"url": {}}}
    yield stage.case("declared features", connect(capabilities=declared), *steps)
    forms_only = connect(capabilities={"elicitation": {"form": {}}})
    yield stage.case("undeclared features", forms_only, *asks(stage, ELICITATION, by_url(stage)))


def _ids_and_cancellations(stage: Stage) -> Iterator[Case]:
    tool, methods = call("tools/call"), cycle(served(stage))
    for id in _IDS:
        yield stage.case("ping", tool, envelope("ping", id=id))
        yield asking(stage, "request ids", method := next(methods), QUESTIONS[method], id=id)
    for id, is_under_way in zip((0, "", "7", 1), cycle((True, False))):
        held, request = asks(stage, method := next(methods), QUESTIONS[method], {"hold": True}, id)
        cancel = envelope("notifications/cancelled", {"requestId": id, "reason": "a"})
        yield stage.case("cancelled callbacks", held, joined(request), *[Pause(20)] * is_under_way, cancel)
    crossing = envelope(ROOTS, id=1), envelope("notifications/cancelled", {"requestId": 1})
    yield stage.case("a cancellation after the answer", tool, *crossing, envelope("ping", id=2))
    overlapping = (joined(envelope(method, QUESTIONS[method], method)) for method in served(stage))
    yield stage.case(
        "overlapping requests", tool, *overlapping, envelope(ROOTS, id=0), envelope("ping", id=1)
    )


def _retries(stage: Stage) -> Iterator[Case]:
    tool, done = call("tools/call"), reply(stage.text("done"))
    roots = input_required(a={"method": ROOTS})
    for method in ("tools/call", "prompts/get", "resources/read"):
        yield stage.case("retries", call(method, progress=True, _meta={"a": 0}), reply(roots))
        yield stage.case("retries", call(method), reply(roots))
    for state in ODD_TEXTS:
        yield stage.case("retries", tool, reply(roots | {"requestState": state}), reply(roots), done)
    yield stage.case("retries", tool, reply({"resultType": "input_required", "requestState": "a"}))
    inputs = {
        key: {"method": one, "params": QUESTIONS[one]}
        for key, one in zip(("", "0", "é"), QUESTIONS, strict=True)
    }
    yield stage.case("retries", tool, reply(input_required(**inputs)))
    yield stage.case("endless retries", tool, *[reply(roots)] * _ENDLESS_ROUNDS)
