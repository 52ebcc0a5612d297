"""The tasks of 2025-11-25."""

from hypothesis_mcp.case.invented import is_never_issued
from hypothesis_mcp.jsontext import ABSENT, Json, get, items, same
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import declares
from hypothesis_mcp.spec.revisions import RELATED_TASK_KEY, V2025_11_25
from mcp_skew.oracle.classify import InputDefect
from mcp_skew.oracle.exchange import CONCURRENT, Exchange
from mcp_skew.oracle.registry import KEPT, MUST, Breach, Checks, rule, show
from mcp_skew.oracle.rules.errors import coded, having
from mcp_skew.oracle.server_view import ServerView

_PAGE = "basic/utilities/tasks"
_TERMINAL = ("completed", "failed", "cancelled")
_DECLARED = "a declared tasks capability"


def _states(exchange: Exchange) -> list[Json]:
    """The tasks that a result describes."""
    if exchange.method in ("tasks/get", "tasks/cancel"):
        return [exchange.result] if exchange.result is not ABSENT else []
    return items(exchange.result, "tasks") if exchange.method == "tasks/list" else []


def _ended_before(exchange: Exchange, view: ServerView, id: Json) -> Json:
    """How a task was known to have ended when a request was sent: a status, True if none was named, or None."""
    known = None
    for earlier in view.exchanges:
        if earlier.answered_at is not None and earlier.answered_at < exchange.at:
            for task in _states(earlier):
                if same(get(task, "taskId"), id) and get(task, "status") in _TERMINAL:
                    return task["status"]
            if (
                earlier.method == "tasks/result"
                and earlier.result is not ABSENT
                and same(earlier.input.param("taskId"), id)
            ):
                known = True
    return known


@rule(
    "task-lifecycle",
    MUST,
    f"{_PAGE}#behavior-requirements",
    since=V2025_11_25,
    until=V2025_11_25,
    needs=_DECLARED,
)
def task_lifecycle(view: ServerView) -> Checks:
    """A task starts `working` and never leaves a terminal status; its result waits for that, and names it."""
    for exchange in view.results("tools/call", "tasks/get", "tasks/list", "tasks/result"):
        method, observed = exchange.method, show(exchange.result)
        if not exchange.is_lawful:
            continue
        if (
            method == "tools/call"
            and isinstance(task := get(exchange.result, "task"), dict)
            and "content" not in exchange.result
        ):
            working = task.get("status") == "working"
            yield (
                KEPT
                if working
                else Breach(method, "A task does not start as working", '"working"', observed, "start")
            )
        elif method == "tasks/result":
            named = same(
                get(exchange.result, "_meta", RELATED_TASK_KEY, "taskId"), exchange.input.param("taskId")
            )
            yield (
                KEPT
                if named
                else Breach(method, "A task's result does not name it", RELATED_TASK_KEY, observed, "tag")
            )
        for task in _states(exchange):
            ended, status = _ended_before(exchange, view, get(task, "taskId")), get(task, "status")
            if ended is True and status not in _TERMINAL:
                yield Breach(
                    method, "A task's result came before it ended", "a terminal status", observed, "early"
                )
            elif isinstance(ended, str):
                yield (
                    KEPT
                    if status == ended
                    else Breach(method, "A task leaves a terminal status", show(ended), observed, "final")
                )


@rule(
    "task-cancellation",
    MUST,
    f"{_PAGE}#task-cancellation",
    since=V2025_11_25,
    until=V2025_11_25,
    needs="a declared tasks.cancel capability",
)
def task_cancellation(view: ServerView) -> Checks:
    """`tasks/cancel` answers with the task as `cancelled`, or with -32602 if it had ended."""
    for exchange in view.answered("tasks/cancel"):
        if not exchange.is_lawful:
            continue
        if _ended_before(exchange, view, exchange.input.param("taskId")):
            yield from coded([exchange], "Cancelling a task that has ended", -32602, refuse=True)
        elif exchange.result is not ABSENT:
            summary = "A task is not cancelled by the time of the reply"
            cancelled = get(exchange.result, "status") == "cancelled"
            yield (
                KEPT
                if cancelled
                else Breach(exchange.method, summary, '"cancelled"', show(exchange.result), "status")
            )


@rule(
    "task-error-code", MUST, f"{_PAGE}#protocol-errors", since=V2025_11_25, until=V2025_11_25, needs=_DECLARED
)
def task_error_code(view: ServerView) -> Checks:
    """A task id or a task cursor that does not exist gets -32602."""
    yield from coded(having(view, InputDefect.UNKNOWN_TASK), "An unknown task", -32602)
    for exchange in having(view, InputDefect.UNKNOWN_CURSOR, "tasks/list"):
        yield from coded(
            [exchange],
            "An invalid task cursor",
            -32602,
            refuse=is_never_issued(exchange.input.param("cursor")),
        )


@rule(
    "task-support",
    MUST,
    f"{_PAGE}#tool-level-negotiation",
    since=V2025_11_25,
    until=V2025_11_25,
    needs="a tool that can be called",
)
def task_support(view: ServerView) -> Checks:
    """A tool that requires a task refuses a plain call; a server without tasks ignores a request for one."""
    calls = [
        x
        for x in view.answered("tools/call")
        if x.is_lawful and not x.traits - {CONCURRENT} and not x.cancelled_at
    ]
    with_tasks = declares(view.revision_profile.capabilities, "tasks.requests.tools.call")
    for exchange in calls:
        as_task = exchange.input.param("task") is not ABSENT
        tool = view.revision_profile.catalog.tool_named[exchange.input.param("name")]
        if with_tasks and not as_task and get(tool, "execution", "taskSupport") == "required":
            yield from coded(
                [exchange], "A plain call of a tool that requires a task", -32601, -32600, refuse=True
            )
        elif as_task and not with_tasks and any(_is_served_plainly(x, exchange) for x in calls):
            summary = "A request for a task is not ignored, though tasks are not declared"
            ignored = get(exchange.result, "content") is not ABSENT
            clause = Clause.on(V2025_11_25, f"{_PAGE}#task-support-and-handling")
            observed = show(exchange.reply)
            breach = Breach("tools/call", summary, "the tool's result", observed, "ignored", clause=clause)
            yield KEPT if ignored else breach


def _is_served_plainly(control: Exchange, exchange: Exchange) -> bool:
    alike = all(same(control.input.param(name), exchange.input.param(name)) for name in ("name", "arguments"))
    return alike and control.input.param("task") is ABSENT and get(control.result, "content") is not ABSENT
