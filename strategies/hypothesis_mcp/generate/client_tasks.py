"""Tasks, for a client: those that it runs for a server, those that it waits for, and those of the extension.

A client that is configured uses up a process, so each such case makes many calls.
"""

from collections.abc import Iterator
from itertools import count

from hypothesis_mcp.case import Case, Pause
from hypothesis_mcp.case.calls import (
    CANCEL,
    CURSOR,
    EXTENSION_TASK,
    LONG_WAIT_MS,
    TASK,
    TASK_ID,
    offered_by_default,
)
from hypothesis_mcp.case.invented import never_issued
from hypothesis_mcp.case.messages import PLAIN_RESULTS, envelope
from hypothesis_mcp.generate.client_requests import ELICITATION, QUESTIONS, SAMPLING
from hypothesis_mcp.generate.client_steps import ODD_TEXTS, Stage, call, connect, error, reply
from hypothesis_mcp.jsontext import ABSENT, Json, put
from hypothesis_mcp.spec.revisions import RELATED_TASK_KEY, V2025_11_25
from hypothesis_mcp.spec.tasks_extension import GET, RESULT_TYPE, UPDATE

_TOOL = call("tools/call")
_RUNS = connect(tasks="run", reports_progress=True)
# More than fit on a page of the SDKs' own stores.
_MANY_TASKS = 11
# Longer than the interval at which an SDK polls when it is told none.
_OWN_INTERVAL = Pause(1200)


def tasks(stage: Stage) -> Iterator[Case]:
    if stage.modern:
        yield from _of_extension(stage)
        return
    asked = envelope(SAMPLING, QUESTIONS[SAMPLING] | {"_meta": {"progressToken": 0}})
    reporting = stage.case("a callback's progress", connect(reports_progress=True), _TOOL, asked, Pause(20))
    yield from stage.share([reporting])
    if stage.revision == V2025_11_25:
        yield from _run(stage)
        yield from _awaited(stage)


class _Requests:
    """A server's requests in one case, each with the next id. Those about a task are about the latest one."""

    def __init__(self) -> None:
        self._ids = count(1)

    def send(self, method: str, params: Json) -> Json:
        return envelope(method, params, id=next(self._ids))

    def start(self, method: str = SAMPLING, **more: Json) -> Json:
        return self.send(method, QUESTIONS[method] | {"task": {"ttl": 60_000}} | more)

    def about(self, verbs: str, **more: Json) -> list[Json]:
        return [self.send(f"tasks/{verb}", {"taskId": TASK_ID} | more) for verb in verbs.split()]


def _run(stage: Stage) -> Iterator[Case]:
    for method in (SAMPLING, ELICITATION):
        r = _Requests()
        yield stage.case("unwanted tasks", _TOOL, r.send(method, QUESTIONS[method]), r.start(method))

    said = {"role": "assistant", "content": {"type": "text", "text": "é"}, "model": "", "stopReason": "a"}
    filled = {"action": "accept", "content": {"a": "0"}}
    r, told = _Requests(), _TOOL | {"answers": {SAMPLING: {"result": said}, ELICITATION: {"result": filled}}}
    first = r.start(_meta={"progressToken": "a"}), *r.about("get result get result cancel get")
    second = r.start(ELICITATION), *r.about("result get")
    yield stage.case(
        "tasks that the client runs", _RUNS, told, *first, *second, r.send(SAMPLING, QUESTIONS[SAMPLING])
    )

    r = _Requests()
    cancelled = r.start(), *r.about("cancel get cancel"), Pause(150), *r.about("get result")
    yield stage.case("tasks that the client runs", _RUNS, _TOOL, *cancelled)

    r, failing = _Requests(), _TOOL | {"answers": {SAMPLING: {"raise": "a"}}}
    unknown = r.about("get result cancel", taskId=never_issued(" task"))
    elsewhere = r.about("get", _meta={RELATED_TASK_KEY: {"taskId": never_issued(" task")}})
    odd = *unknown, r.send("tasks/list", {"cursor": never_issued(" page")}), *elsewhere, *r.about("get")
    yield stage.case("tasks that the client runs", _RUNS, failing, r.start(), *r.about("result get"), *odd)

    r = _Requests()
    starts = [r.start(maxTokens=number + 1) for number in range(_MANY_TASKS)]
    pages = r.send("tasks/list", {}), r.send("tasks/list", {"cursor": CURSOR})
    yield stage.case("tasks that the client runs", _RUNS, _TOOL, *starts, *pages, *r.about("get"))


def _waiting(made: Json) -> Json:
    return made | {"wait": True}


def _awaited(stage: Stage) -> Iterator[Case]:
    """No notification of a status ever comes."""
    working = TASK | {"pollInterval": 10}
    yield stage.case("awaited tasks", _waiting(call("tasks/get")), reply(working), reply(working))
    steps: list[Json] = []
    for support in ("required", "optional", "forbidden"):
        steps += [*stage.listing(execution={"taskSupport": support}), _waiting(_TOOL)]
    yield stage.case("awaited tasks", *steps)
    required = stage.listing(execution={"taskSupport": "required"})
    yield stage.case("awaited tasks", *required, _TOOL, *stage.listing(), _TOOL)
    named = _waiting(_TOOL) | {"call": "a"}
    cancel = {"op": CANCEL, "call": "a"}
    slow = reply({"task": TASK | {"pollInterval": LONG_WAIT_MS}})
    yield stage.case("awaited tasks", *required, named, slow, Pause(20), cancel, call("tasks/cancel"))
    untasked = put(offered_by_default(stage.revision), ("tasks",), ABSENT)
    opened = reply(stage.plain("initialize") | {"capabilities": untasked})
    yield stage.case("awaited tasks", connect(), opened, *required, _waiting(_TOOL), handshake=False)


def _of_extension(stage: Stage) -> Iterator[Case]:
    label, able = "the tasks extension", connect(tasks="extension")
    new = EXTENSION_TASK | {"resultType": RESULT_TYPE}

    def state(status: str, **more: Json) -> Json:
        return reply(EXTENSION_TASK | {"resultType": "complete", "status": status} | more)

    yield stage.case("a task that was not invited", _TOOL, reply(new), call("prompts/get"), reply(new))
    seeds: tuple[Json, ...] = (
        {},
        {"statusMessage": "é", "ttlMs": None, "pollIntervalMs": 0},
        {"status": "input_required"},
        {"status": "completed"},
    )
    answered = [step for seed in seeds for step in (_TOOL, reply(new | seed))]
    yield stage.case(label, able, *answered, _TOOL, reply(stage.text("a")), _TOOL, error(-32021))

    form = {"method": ELICITATION, "params": QUESTIONS[ELICITATION]}
    states = (
        state("working", statusMessage=""),
        state("input_required", inputRequests={"": form, "é": {"method": "roots/list"}}),
        state("completed", result={"content": [{"type": "text", "text": "a"}], "isError": True}),
        state("completed", result=stage.text("a"), ttlMs=None),
        state("failed", error={"code": -32603, "message": "", "data": 0}),
        state("cancelled"),
    )
    polls = [step for one in states for step in (call(GET), one)]
    answer = call(UPDATE, inputResponses={"é": PLAIN_RESULTS[ELICITATION]})
    ends = answer, call("tasks/cancel"), call(GET), error(-32602)
    yield stage.case(label, able, *polls, *ends, *(call(GET, taskId=id) for id in ODD_TEXTS[1:]))

    others = ("prompts/get", "resources/read", "tools/list")
    wrong: list[Json] = []
    for method in others:
        # The second has what the method's own result needs, too.
        wrong += [call(method), reply(new), call(method), reply(stage.plain(method) | new)]
    yield stage.case(label, able, *wrong)

    broken = (put(new, ("taskId",), ABSENT), new | {"status": "unheard-of"}, new | {"ttlMs": "a"})
    bare = (call(GET), state("completed"), call(GET), state("failed"), call(GET), state("input_required"))
    yield stage.case("broken tasks", able, *(step for one in broken for step in (_TOOL, reply(one))), *bare)

    soon, late = state("working", pollIntervalMs=10), state("working", pollIntervalMs=LONG_WAIT_MS)
    cancel = {"op": CANCEL, "call": "a"}
    patient = _waiting(call(GET)) | {"call": "a"}, late, _OWN_INTERVAL, cancel
    yield stage.case(label, able, _waiting(call(GET)), soon, soon, *patient)
    yield stage.case(
        label, able, _TOOL, reply(new), call("tasks/cancel"), _TOOL | {"call": "a"}, reply(new), cancel
    )

    without = reply(stage.plain("server/discover"))
    yield stage.case(
        "a server without the extension", able, without, _TOOL, call("prompts/get"), handshake=False
    )
