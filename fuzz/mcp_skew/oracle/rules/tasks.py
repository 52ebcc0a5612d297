"""How the tasks of 2025-11-25 start, end and are cancelled."""

from collections.abc import Iterator
from functools import partial

from hypothesis_mcp.case.invented import is_never_issued
from hypothesis_mcp.jsontext import ABSENT, get, same
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import declares
from hypothesis_mcp.spec.revisions import RELATED_TASK_KEY, V2025_11_25
from hypothesis_mcp.spec.tasks_extension import TERMINAL
from mcp_skew.oracle.exchange import Exchange, same_call
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, rule, show
from mcp_skew.oracle.rules.common import REVISION_KNOWN, UNUSUAL
from mcp_skew.oracle.rules.errors import check_code, check_rejection, having
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import MUST, SHOULD
from mcp_skew.oracle.task_history import STARTING, ended_before, states
from mcp_skew.oracle.traits import Circumstance, InputDefect

task_rule = partial(rule, on=[V2025_11_25], needs="a declared tasks capability")

PAGE = "basic/utilities/tasks#"
_DESCRIBE_TASKS = (*STARTING, "tasks/get", "tasks/list", "tasks/result")


@task_rule("task-lifecycle", MUST, PAGE + "behavior-requirements")
@about(*_DESCRIBE_TASKS)
def task_lifecycle(view: ServerView) -> Checks:
    """A task starts `working` and never leaves a terminal status; its result waits for that, and names it."""
    for exchange in (x for x in view.results(*_DESCRIBE_TASKS) if x.is_valid):
        method, result = exchange.method, exchange.result
        if method in STARTING and isinstance(result.get("task"), dict) and "content" not in result:
            working, summary = result["task"].get("status") == "working", "A task does not start as working"
            yield PASS if working else Breach(method, summary, '"working"', show(result), "start")
        elif method == "tasks/result":
            named = same(get(result, "_meta", RELATED_TASK_KEY, "taskId"), exchange.param("taskId"))
            summary = "A task's result does not name the task"
            yield PASS if named else Breach(method, summary, RELATED_TASK_KEY, show(result), "tag")
        for task in states(exchange):
            ended, status = ended_before(view, get(task, "taskId"), exchange.at), get(task, "status")
            if ended is True and status not in TERMINAL:
                summary = "A task's result is returned before the task ends"
                yield Breach(method, summary, "a terminal status", show(result), "early")
            elif isinstance(ended, str):
                summary = "A task leaves a terminal status"
                yield PASS if status == ended else Breach(method, summary, show(ended), show(result), "final")


@task_rule("task-cancellation", MUST, PAGE + "task-cancellation", needs="a declared tasks.cancel capability")
@about("tasks/cancel")
def task_cancellation(view: ServerView) -> Checks:
    """`tasks/cancel` answers with the task as `cancelled`, or with -32602 if it had ended."""
    for cancel in (x for x in view.answered("tasks/cancel") if x.is_valid):
        if cancel.status == 404:
            yield Skipped("the session has ended")
        elif ended_before(view, cancel.param("taskId"), cancel.at):
            yield from check_code(cancel, "Cancelling a task that has ended", (-32602,), must_fail=True)
        elif get(cancel.result, "status") == "cancelled":
            yield PASS
        elif cancel.result is not ABSENT:
            summary = "A task is not cancelled by the time of the reply"
            yield Breach(cancel.method, summary, '"cancelled"', show(cancel.result), "status")


@task_rule("task-error-code", MUST, PAGE + "protocol-errors")
@about(InputDefect.UNKNOWN_TASK, "tasks/list", requires=(REVISION_KNOWN,))
def task_error_code(view: ServerView) -> Checks:
    """A task id or a task cursor that does not exist gets -32602."""
    for exchange in having(view, InputDefect.UNKNOWN_TASK):
        may_exist = not is_never_issued(exchange.param("taskId"))
        yield from check_rejection(view, exchange, "An unknown task", may_exist=may_exist)
    for exchange in having(view, InputDefect.UNKNOWN_CURSOR, "tasks/list"):
        may_exist = not is_never_issued(exchange.param("cursor"))
        yield from check_rejection(view, exchange, "An invalid task cursor", may_exist=may_exist)


@task_rule("task-support", MUST, PAGE + "tool-level-negotiation", needs="a tool that can be called")
@about("tools/call")
def task_support(view: ServerView) -> Checks:
    """A tool that requires a task rejects a plain call; a server without tasks ignores a request for one."""
    valid = [x for x in view.answered("tools/call") if x.is_valid]
    with_tasks = declares(view.capabilities, "tasks.requests.tools.call")
    for call in valid:
        as_task = call.param("task") is not ABSENT
        tool = view.revision_profile.catalog.tool_named[call.param("name")]
        lacks_task = with_tasks and not as_task and get(tool, "execution", "taskSupport") == "required"
        if not lacks_task and (with_tasks or not as_task):
            continue
        if not _is_ordinary(call):
            yield UNUSUAL
        elif lacks_task:
            what = "A plain call of a tool that requires a task"
            yield from check_code(call, what, (-32601, -32600), must_fail=True)
        elif not any(_is_control_for(call, x) for x in valid):
            yield Skipped("the same call without a task was not seen to succeed")
        elif get(call.result, "content") is ABSENT:
            summary = "A request for a task is not ignored, though tasks are not declared"
            clause = Clause.on(V2025_11_25, PAGE + "task-support-and-handling")
            yield Breach.of(call, summary, "the tool's result", "ignored", clause=clause)
        else:
            yield PASS


def _requests_for_tasks(view: ServerView) -> Iterator[tuple[Exchange, bool]]:
    """Each call that asks a server with tasks for one, and whether its tool supports that."""
    if declares(view.capabilities, "tasks.requests.tools.call"):
        for call in (x for x in view.answered("tools/call") if x.is_valid and x.param("task") is not ABSENT):
            tool = view.revision_profile.catalog.tool_named[call.param("name")]
            yield call, get(tool, "execution", "taskSupport") in ("optional", "required")


@task_rule("task-created", MUST, PAGE + "result-retrieval", needs="a tool that can run as a task")
@about("tools/call")
def task_created(view: ServerView) -> Checks:
    """A call that asks for a task, of a tool that supports one, gets a task or fails. It does not just run."""
    for call in (call for call, is_able in _requests_for_tasks(view) if is_able):
        summary = "A call that asks for a task gets the tool's result at once"
        yield Breach.of(call, summary, "a task") if call.succeeded else PASS


@task_rule(
    "task-forbidden-code", SHOULD, PAGE + "tool-level-negotiation", needs="a tool that cannot be a task"
)
@about("tools/call")
def task_forbidden_code(view: ServerView) -> Checks:
    """On a server with tasks, a call that asks for one gets -32601 if its tool does not support that."""
    for call in (call for call, is_able in _requests_for_tasks(view) if not is_able):
        if not _is_ordinary(call) or call.refused:
            yield UNUSUAL
        elif call.code == -32601:
            yield PASS
        else:
            summary = (
                "A request for a task is not rejected with -32601, though the tool does not support tasks"
            )
            yield Breach.of(call, summary, "error -32601")


def _is_ordinary(call: Exchange) -> bool:
    return call.traits <= {Circumstance.CONCURRENT} and not call.cancelled_at


def _is_control_for(call: Exchange, other: Exchange) -> bool:
    alike = _is_ordinary(other) and same_call(other.param(), call.param())
    return alike and other.param("task") is ABSENT and get(other.result, "content") is not ABSENT
