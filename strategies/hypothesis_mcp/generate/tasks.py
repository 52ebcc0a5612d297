"""Cases that run a tool as a task, or give one to a tool, on the one revision whose core has tasks.

A task outlives its case, so each case that starts one costs a process. That is why the later ones are long.
"""

from collections.abc import Iterator
from itertools import count
from typing import Final

from hypothesis_mcp.case import Case, Pause, Send, Step
from hypothesis_mcp.case.edits import Edit
from hypothesis_mcp.case.invented import never_issued
from hypothesis_mcp.case.messages import PLAIN_RESULTS, TASK, plain_answer
from hypothesis_mcp.generate.scenes import TASK_ID, UNDER_WAY, Scenes
from hypothesis_mcp.jsontext import Json, encode, get
from hypothesis_mcp.spec.revisions import RELATED_TASK_KEY, V2025_11_25

RUNS_TASKS: Final[Json] = {
    "tasks": {
        "list": {},
        "cancel": {},
        "requests": {"sampling": {"createMessage": {}}, "elicitation": {"create": {}}},
    }
}
"""What a client declares to run its answers as tasks."""

_FIRST_POLL = Pause(60)
_MOST_FOLLOWED = 2
_MOST_TOOLS = 8
_PAGES = 3
_LIFETIMES: tuple[Json, ...] = ({}, {"ttl": 2**53 - 1}, {"ttl": 1}, {"ttl": 0}, {"ttl": -1})


def tasks(s: Scenes) -> Iterator[Case]:
    if s.revision != V2025_11_25:
        return
    for params, method in s.catalog.delegating[:_MOST_TOOLS]:
        yield from _delegated(s, params, method)
    for params in s.calls[:2]:
        yield s.case(s.call(params, 1), s.call(params | {"task": {}}, 2))
    support = {name: get(tool, "execution", "taskSupport") for name, tool in s.catalog.tool_named.items()}
    calls = (*s.catalog.slow, *(s.catalog.least_params("tools/call", name) for name in support))
    able = [params for params in calls if support.get(params["name"]) in ("optional", "required")]
    for params in able[:_MOST_FOLLOWED]:
        for verbs in ("get result get cancel", "cancel get cancel get result", "result result"):
            follow = (s.task(f"tasks/{verb}", id) for id, verb in enumerate(verbs.split(), 2))
            yield s.case(_start(s, params, 1), *follow, s.send("tasks/list", id=9), UNDER_WAY)
    if able:
        yield _one_after_another(s, able[:_MOST_TOOLS])
        yield _side_by_side(s, able[:_MOST_TOOLS])
        yield _odd_requests(s, able[0])
        tagged = {"taskId": "", "_meta": {RELATED_TASK_KEY: {"taskId": never_issued(" task")}}}
        yield s.case(
            _start(s, able[0], 1), s.send("tasks/get", tagged, 2, take=TASK_ID), s.task("tasks/get", 3)
        )


def _delegated(s: Scenes, params: Json, method: str) -> Iterator[Case]:
    """The server asks for a task, or for a list of them, and is never notified of a status."""
    declared = s.capable | RUNS_TASKS
    if method == "tasks/list":
        page = {"result": {"tasks": [TASK], "nextCursor": " é 0 "}}
        yield s.case(s.call(params, answers=(encode(page),)), declaring=declared)
        return
    created = encode({"result": {"task": TASK | {"pollInterval": 10}}})
    # This does for a poll and for the task's result alike, as the server may ask for either next.
    ended = (
        plain_answer("tasks/get")["result"] | plain_answer("tasks/result")["result"] | PLAIN_RESULTS[method]
    )
    yield s.case(s.call(params, answers=(created, *[encode({"result": ended})] * 2)), declaring=declared)
    waiting = s.call(params, answers=(created, b"null"), wait=False)
    yield s.case(waiting, _FIRST_POLL, s.cancel(1), UNDER_WAY, declaring=declared)


def _start(s: Scenes, params: Json, id: int, task: Json = None) -> Send:
    return s.call(
        params | {"task": {"ttl": 60_000} if task is None else task}, id, {"progressToken": f"a{id}"}
    )


def _one_after_another(s: Scenes, able: list[Json]) -> Case:
    """Each tool runs to its end, and may ask the client for something on the way."""
    ids, steps = count(1), list[Step]()
    for params in able:
        steps.append(_start(s, params, next(ids)))
        steps += [s.task(f"tasks/{verb}", next(ids)) for verb in ("result", "get", "result", "get")]
    return s.case(*steps, declaring=s.capable)


def _side_by_side(s: Scenes, able: list[Json]) -> Case:
    """Enough tasks to fill more than a small page, of which the latest has to be listed."""
    ids = count(1)
    starts = [_start(s, params, next(ids)) for params in (able * _MOST_TOOLS)[:_MOST_TOOLS]]
    pages = [s.send("tasks/list", id=next(ids)), *(s.page("tasks/list", next(ids)) for _ in range(_PAGES))]
    return s.case(*starts, *pages, s.task("tasks/get", next(ids)), declaring=s.capable)


def _odd_requests(s: Scenes, params: Json) -> Case:
    """Ids that are nearly right, and extreme lifetimes."""
    ids = count(1)
    steps = [_start(s, params, next(ids))]
    for edit in (Edit.of("truncate", 1), Edit.of("extend", " "), Edit.of("change", 0.5)):
        steps.append(
            s.send("tasks/get", {"taskId": ""}, next(ids), take=TASK_ID, edit=((TASK_ID[0][0], edit),))
        )
    for task in _LIFETIMES:
        steps += [_start(s, params, next(ids), task), s.task("tasks/get", next(ids))]
    return s.case(*steps)
