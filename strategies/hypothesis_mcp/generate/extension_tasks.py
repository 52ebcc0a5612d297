"""Cases for a server that declares the tasks extension.

A case cannot wait for a task to end, so it polls between fixed pauses and the rules judge whatever it saw.
A step that answers a task's requests is skipped if the task has asked for nothing.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any, Final

from hypothesis import strategies as st

from hypothesis_mcp.case import Case, Pause, Send, Step
from hypothesis_mcp.case.edits import Edit
from hypothesis_mcp.case.invented import never_issued
from hypothesis_mcp.case.messages import PLAIN_RESULTS
from hypothesis_mcp.generate.scenes import FILTERS, Scenes
from hypothesis_mcp.jsontext import Json
from hypothesis_mcp.spec import tasks_extension
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, LOG_LEVEL_KEY
from hypothesis_mcp.spec.tasks_extension import CANCEL, DECLARATION, GET, TASK_METHODS, UPDATE

WORK: Final = Pause(300)
"""Long enough for a short task to end, or to ask for something."""

_MOST_TOOLS = 6
_ID, _RESPONSES = "/params/taskId", "/params/inputResponses"
_GIVEN_ID = "/result/taskId"
_TAKE_ID = ((_ID, _GIVEN_ID),)
_ALL = 100
_STRAY = {never_issued(" key"): PLAIN_RESULTS["elicitation/create"]}
_BROKEN_RESULTS: tuple[Json, ...] = ({}, None, {"action": 7, "roots": 7, "content": 7})


class TaskSteps:
    """The steps of one case, each with the next id. Those about a task are about the latest one."""

    def __init__(self, s: Scenes) -> None:
        self._s, self._ids = s, count(1)

    def send(self, method: str, params: Json, *, declares: bool = True, **options: Any) -> Send:
        meta = params.get("_meta", {}) | {
            CAPABILITIES_KEY: self._s.capable | (DECLARATION if declares else {})
        }
        return self._s.send(method, params | {"_meta": meta}, next(self._ids), **options)

    def call(self, params: Json, *, declares: bool = True) -> Send:
        return self.send("tools/call", params, declares=declares)

    def about(self, method: str, *, declares: bool = True, edit: Edit | None = None, **more: Json) -> Send:
        params: Json = {"taskId": ""} | ({"inputResponses": {}} if method == UPDATE else {}) | more
        edits = ((_ID, edit),) if edit else ()
        return self.send(method, params, declares=declares, take=_TAKE_ID, edit=edits)

    def get(self) -> Send:
        return self.about(GET)

    def answer(self, results: Json = PLAIN_RESULTS, most: int = _ALL) -> Send:
        """`results` are by method."""
        take = ((_ID, _GIVEN_ID), (_RESPONSES, "/result/inputRequests"))
        edit = ((_RESPONSES, Edit.of("respond", results, most)),)
        return self.send(UPDATE, {"taskId": "", "inputResponses": {}}, take=take, edit=edit)

    def listen(self, *, declares: bool = True) -> Send:
        params, take = {"notifications": {"taskIds": [""]}}, (("/params/notifications/taskIds/0", _GIVEN_ID),)
        return self.send("subscriptions/listen", params, declares=declares, take=take)


def extension_tasks(s: Scenes) -> Iterator[Case]:
    if not s.modern:
        return
    yield from _one_sided(s)
    if tasks_extension.NAME not in s.catalog.extensions:
        return
    yield from _without_a_task(s)
    tasking = s.catalog.tasking[:_MOST_TOOLS]
    for params in tasking:
        yield from (s.case(*steps(TaskSteps(s), params)) for steps in (_followed, _watched, _compared))
    for steps in (_cancelled_at_once, _undeclared, _several, _nearly_right) if tasking else ():
        yield s.case(*steps(TaskSteps(s), tasking[0]))
    for params in tasking:
        t = TaskSteps(s)
        start = t.call(params), WORK, t.get()
        broken = (t.answer(dict.fromkeys(PLAIN_RESULTS, result)) for result in _BROKEN_RESULTS)
        yield s.case(*start, *broken, t.get())
        # This client can answer nothing.
        yield s.case(
            s.call(params, 9), WORK, s.send(GET, {"taskId": ""}, take=_TAKE_ID), declaring=DECLARATION
        )


def _one_sided(s: Scenes) -> Iterator[Case]:
    """A client has an extension that no server has, and on most servers a second one."""
    unknown: Json = {"extensions": {f"invalid.example/{never_issued()}": {}}}
    for params in s.calls[:1]:
        yield s.case(s.call(params), declaring=unknown)
        yield s.case(s.call(params), declaring=DECLARATION)


def _without_a_task(s: Scenes) -> Iterator[Case]:
    unknown = never_issued(" task")
    for method in TASK_METHODS:
        params: Json = {"taskId": unknown} | ({"inputResponses": {}} if method == UPDATE else {})
        yield from (s.case(TaskSteps(s).send(method, params, declares=one)) for one in (True, False))
        broken: tuple[Json, ...] = ({}, params | {"taskId": 7}, params | {"taskId": None})
        yield from (s.case(TaskSteps(s).send(method, one)) for one in broken)
    listen = {"notifications": {"taskIds": [unknown]}}
    for declares in (True, False):
        yield s.case(TaskSteps(s).send("subscriptions/listen", listen, declares=declares))
    # Only a tool call may become a task.
    t = TaskSteps(s)
    prompts = (
        t.send("prompts/get", s.catalog.least_params("prompts/get", one)) for one in s.catalog.prompt_named
    )
    reads = (t.send("resources/read", {"uri": uri}) for uri in s.catalog.uris)
    firsts = (next(prompts, None), next(reads, None))
    yield s.case(*filter(None, firsts), t.send("server/discover", {}))


def _followed(t: TaskSteps, params: Json) -> Iterator[Step]:
    """The task runs to its end. It gets an answer that it did not ask for, then one that it did, then the rest."""
    yield from (t.call(params), t.get(), WORK, t.get(), t.about(UPDATE, inputResponses=_STRAY), t.get())
    yield from (t.answer(most=1), WORK, t.get(), t.answer(), WORK, t.get(), t.about(CANCEL), t.get())


def _watched(t: TaskSteps, params: Json) -> Iterator[Step]:
    """The call asks for progress and logs, which a task does not have. One listen names the task, and one does not."""
    yield t.send("subscriptions/listen", {"notifications": {FILTERS[0]: True}})
    yield t.call(params | {"_meta": {"progressToken": "a", LOG_LEVEL_KEY: "debug"}})
    yield from (t.listen(), WORK, t.get(), t.about(CANCEL), t.get(), t.answer(), WORK, t.get())


def _compared(t: TaskSteps, params: Json) -> Iterator[Step]:
    """The same call before and after, from a client that does not declare the extension."""
    yield from (t.call(params, declares=False), t.call(params), WORK, t.get(), t.call(params, declares=False))


def _cancelled_at_once(t: TaskSteps, params: Json) -> Iterator[Step]:
    yield from (t.call(params), t.about(CANCEL), t.get(), WORK, t.get(), t.about(CANCEL), t.get())


def _undeclared(t: TaskSteps, params: Json) -> Iterator[Step]:
    yield t.call(params)
    yield from (t.about(method, declares=False) for method in TASK_METHODS)
    yield from (t.listen(declares=False), t.get())


def _several(t: TaskSteps, params: Json) -> Iterator[Step]:
    yield from (t.call(params), t.call(params), t.call(params), t.get())


def _nearly_right(t: TaskSteps, params: Json) -> Iterator[Step]:
    """These only read, as an id that is one character off could be another client's."""
    yield t.call(params)
    for edit in (Edit.of("truncate", 1), Edit.of("extend", " "), Edit.of("extend", "é")):
        yield t.about(GET, edit=edit)
    yield from (t.about(UPDATE, inputResponses=7), t.about(UPDATE, inputResponses={"a": 7}), t.get())


def drawn_tasks(s: Scenes) -> st.SearchStrategy[Case]:
    """A task, and any moves about it in any order. The catalog has to have a call that becomes one."""

    @st.composite
    def session(draw: st.DrawFn) -> Case:
        t, calls = TaskSteps(s), st.sampled_from(s.catalog.tasking)
        steps: list[Step] = [t.call(draw(calls))]
        moves = st.sampled_from([*TASK_METHODS, GET, "answer", "listen", "wait", "call"])
        for move in draw(st.lists(moves, min_size=1, max_size=6)):
            declares = draw(st.sampled_from([True, True, True, False]))
            match move:
                case "wait":
                    steps += [WORK, t.get()]
                case "answer":
                    steps.append(t.answer(most=draw(st.sampled_from([1, _ALL]))))
                case "listen":
                    steps.append(t.listen(declares=declares))
                case "call":
                    steps.append(t.call(draw(calls), declares=declares))
                case _:
                    steps.append(t.about(move, declares=declares))
        return s.case(*steps, t.get())

    return session()
