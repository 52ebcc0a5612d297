"""What a handler of the reference says of its task, and what the task returns, reaches the client."""

from collections.abc import Iterator

from hypothesis_mcp.case.messages import PLAIN_RESULTS
from hypothesis_mcp.jsontext import ABSENT, Json, get
from hypothesis_mcp.spec.revisions import V2025_11_25
from hypothesis_mcp.spec.tasks_extension import TASK, UPDATE
from mcp_skew.oracle.departures import departures
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.extension_tasks import Task, tasks_in
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import MODERN, TASKS_EXTENSION
from mcp_skew.oracle.rules.fidelity import fidelity_rule, member_breaches, on_reference, or_pass, shown
from mcp_skew.oracle.rules.tasks import PAGE
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.task_history import Report, created_by, creations, reports
from mcp_skew.reference.answers import JsonText
from mcp_skew.reference.cases import FILLED_FORM
from mcp_skew.reference.declaration import Declaration

_IN_EXTENSION = {"ttl": "ttlMs", "pollInterval": "pollIntervalMs"}


def _states(view: ServerView, call: Exchange, tool: Json, own: list[Report]) -> Iterator[Breach]:
    """The handler sets `statusMessage` once the task is created, and it holds while the task is working."""
    for report in own:
        has_message = report.source is not call and report.status == "working"
        owed = {name: one for name, one in tool["task"].items() if name != "statusMessage" or has_message}
        found = departures(view.schema.shapes, view.schema.defs["Task"], owed, report.task)
        yield from member_breaches(found, "a task's state", report.source, f"tool:{call.param('name')}")


def _outcome(view: ServerView, call: Exchange, tool: Json, reading: Exchange, own: list[Report]) -> Checks:
    """`reading` is a `tasks/result`."""
    place, result = f"tool:{call.param('name')}", reading.result
    if any(x.param("taskId") == created_by(call) for x in view.sent("tasks/cancel")):
        yield Skipped("the client cancelled the task")
    elif "raises" in tool:
        summary, fails = (
            "A task succeeds though its handler raises",
            result is ABSENT or get(result, "isError") is True,
        )
        breach = Breach(
            reading.method, summary, "an error", show(reading.reply), "succeeds", source=reading, item=place
        )
        yield PASS if fails else breach
    elif "result" in tool and result is not ABSENT:
        found = departures(view.schema.shapes, view.schema.result("tools/call"), tool["result"], result)
        yield from or_pass(member_breaches(found, "a task's result", reading, place))
    elif "result" in tool and any(
        isinstance(one.source, Exchange) and one.source.at > reading.at for one in own
    ):
        summary = "A task fails though its handler returns"
        yield Breach(
            reading.method,
            summary,
            show(tool["result"]),
            show(reading.reply),
            "fails",
            source=reading,
            item=place,
        )
    elif "result" in tool:
        yield Skipped("the task may have been deleted")


@fidelity_rule(
    "task-as-declared",
    cites=PAGE + "result-retrieval",
    on=[V2025_11_25],
    defers_to=("result-shape", "task-result-final"),
)
@about("tools/call", "tasks/get", "tasks/list", "tasks/result")
@on_reference
def task_as_declared(view: ServerView, declared: Declaration) -> Checks:
    """A task has the lifetime, interval and message that its handler gave it, and the result that it returned."""
    for call in (x for x in creations(view) if x.is_valid):
        tool, id = declared.tools.get(call.param("name"), {}), created_by(call)
        if "task" not in tool:
            continue
        own = [report for report in reports(view) if report.id == id]
        yield from or_pass(_states(view, call, tool, own))
        for reading in view.answered("tasks/result"):
            if (
                reading.is_valid
                and reading.param("taskId") == id
                and not (reading.cancelled_at or reading.refused)
            ):
                yield from _outcome(view, call, tool, reading, own)


def _owed_by_extension(tool: Json, state: Json, *, is_new: bool) -> Json:
    """The data has the names that the members had in the core."""
    owed = {_IN_EXTENSION.get(name, name): value for name, value in tool["task"].items()}
    has_message = not is_new and get(state, "status") == "working"
    return {name: value for name, value in owed.items() if name != "statusMessage" or has_message}


def _asked_by(view: ServerView, task: Task, tool: Json, place: str) -> Iterator[Breach]:
    """An SDK may give the questions keys of its own."""
    asks = {one["method"]: one for one in tool.get("asks", {}).values()}
    for state in task.states:
        for request in (one for one in state.requests.values() if get(one, "method") in list(asks)):
            shape, owed = view.schema.params(request["method"]), asks[request["method"]]["params"]
            found = departures(view.schema.shapes, shape, owed, get(request, "params"))
            yield from member_breaches(found, "a task's request", state.source, place)


def _owed_result(task: Task, tool: Json) -> Json:
    """ABSENT where it is not known. A tool that asks repeats its answers, if they are ones that it must take."""
    if "asks" not in tool:
        return tool.get("result", ABSENT)
    updates = [x for x in task.requests if x.method == UPDATE and x.param("inputResponses") != {}]
    asked = {key for state in task.states for key in state.requests}
    given = [one for x in updates for key in asked if (one := x.param("inputResponses", key)) is not ABSENT]
    if (
        len(tool["asks"]) != 1
        or not given
        or given[0] not in (PLAIN_RESULTS["elicitation/create"], FILLED_FORM)
    ):
        return ABSENT
    if not all(x.is_valid and x.code is ABSENT for x in updates) or any(one != given[0] for one in given):
        return ABSENT
    return {"content": [{"type": "text", "text": JsonText((dict.fromkeys(tool["asks"], given[0]),))}]}


def _end_of(view: ServerView, task: Task, tool: Json, place: str) -> Checks:
    if (end := task.end) is None or task.is_cancelled_before(end.at):
        yield Skipped("the task was not seen to end, or the client cancelled it")
    elif "raises" in tool:
        fails = end.status == "failed" or get(end.task, "result", "isError") is True
        breach = Breach.of(
            end.source, "A task succeeds though its handler raises", "an error", "succeeds", item=place
        )
        yield PASS if fails else breach
    elif (owed := _owed_result(task, tool)) is ABSENT:
        yield Skipped("the client's answer is one that a server may refuse or rewrite")
    elif end.status != "completed":
        summary = "A task does not complete though its handler returns"
        yield Breach.of(end.source, summary, shown(owed), "fails", item=place)
    else:
        found = departures(
            view.schema.shapes, view.schema.result("tools/call"), owed, get(end.task, "result")
        )
        yield from or_pass(member_breaches(found, "a task's result", end.source, place))


@fidelity_rule(
    "ext-task-as-declared",
    cites=TASKS_EXTENSION + "task-execution-errors",
    on=MODERN,
    defers_to=("ext-task-shape", "ext-task-payload", "ext-task-outcome"),
)
@about("tools/call")
@on_reference
def extension_task_as_declared(view: ServerView, declared: Declaration) -> Checks:
    """A task of the extension has the lifetime, interval, message, requests and result that its handler gave it."""
    for task in (one for one in tasks_in(view) if one.call.is_valid):
        tool, place = declared.tools.get(name := task.call.param("name"), {}), f"tool:{name}"
        if "task" not in tool:
            continue
        for state, source in (
            (task.call.result, task.call),
            *((one.task, one.source) for one in task.states),
        ):
            owed = _owed_by_extension(tool, state, is_new=source is task.call)
            found = departures(view.schema.shapes, TASK, owed, state)
            yield from or_pass(member_breaches(found, "a task's state", source, place))
        yield from _asked_by(view, task, tool, place)
        yield from _end_of(view, task, tool, place)
