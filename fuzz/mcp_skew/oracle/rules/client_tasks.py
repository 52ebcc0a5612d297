"""A client and the tasks of 2025-11-25: those that it runs for a server, and those that it asks for."""

from functools import partial

from hypothesis_mcp.case import calls
from hypothesis_mcp.jsontext import ABSENT, Json, get, same
from hypothesis_mcp.spec.methods import declares
from hypothesis_mcp.spec.revisions import LEGACY, V2025_11_25
from mcp_skew.model.variant import Role
from mcp_skew.oracle.client_view import ClientView, is_plain
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.lone_blocks import as_listed
from mcp_skew.oracle.mirror import as_server
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Rule, Skipped, about, show
from mcp_skew.oracle.rules import conversations, task_results, tasks
from mcp_skew.oracle.rules.clauses import CANCELLATION
from mcp_skew.oracle.rules.client_common import NOT_PLAIN, STAYED_OPEN, TOOL_NOT_KNOWN, hangs
from mcp_skew.oracle.rules.common import VALID_SCRIPT, client_rule
from mcp_skew.oracle.rules.shapes import check_shape
from mcp_skew.oracle.rules.task_requests import CANCELLED, check_task_cancellations
from mcp_skew.oracle.rules.tasks import PAGE
from mcp_skew.oracle.strengths import MUST
from mcp_skew.oracle.task_history import ASKED_AS_TASKS, created_by, creations
from mcp_skew.oracle.traits import Topic
from mcp_skew.oracle.zero_values import first_loss

_RUNS_TASKS = "a client that runs its answers as tasks"
_OPEN_AND_VALID = (VALID_SCRIPT, STAYED_OPEN)

task_rule = partial(client_rule, level=MUST, on=[V2025_11_25], needs=_RUNS_TASKS)


def _for_client_too(rule: Rule, needs: str = _RUNS_TASKS) -> None:
    """Register a server's rule again, for what a client does when the roles are the other way round."""

    def check(view: ClientView) -> Checks:
        mirror = as_server(view)
        if rule.check.topics.isdisjoint(mirror.topics):
            return
        if unmet := next((one for one in rule.check.requires if not one.holds(mirror)), None):
            yield Skipped(unmet.reason)
        elif mirror.replies_ambiguous:
            yield Skipped("replies cannot be matched to inputs")
        else:
            yield from rule.check.run(mirror)

    check.__doc__ = f"As `{rule.name}`, for the requests that a client serves. {rule.statement}"
    terms = {revision: term for revision, term in rule.terms.items() if revision in LEGACY}
    levels, cites = {r: one.strength for r, one in terms.items()}, {r: one.where for r, one in terms.items()}
    register = client_rule(f"client-{rule.name}", levels, cites, terms, needs=needs)
    register(about(Topic.SERVER_REQUEST, requires=(VALID_SCRIPT,))(check))


for _rule in (
    *(tasks.task_lifecycle, tasks.task_cancellation, tasks.task_error_code),
    *(task_results.task_timestamps, task_results.task_ids_unique, task_results.task_listed),
    *(task_results.task_messages_tagged, task_results.task_state_untagged, task_results.task_id_from_params),
    *(task_results.task_result_final, task_results.task_failure_shown),
):
    _for_client_too(_rule)
_for_client_too(conversations.progress_valid, "a callback that reports progress")


def _requests_for_tasks(view: ClientView, *, declared: bool) -> list[Exchange]:
    """The server's valid ones, of the kinds that the client has declared tasks for, or of the others."""
    asked = (
        x for x in as_server(view).answered(*ASKED_AS_TASKS) if x.is_valid and x.param("task") is not ABSENT
    )
    return [x for x in asked if declares(view.declared, ASKED_AS_TASKS[str(x.method)]) == declared]


def _bare(request: Exchange) -> Json:
    return [request.method, {name: one for name, one in request.param().items() if name != "task"}]


@task_rule("client-task-support", cites=PAGE + "task-support-and-handling", needs="a request for a task")
@about(*ASKED_AS_TASKS, requires=_OPEN_AND_VALID)
def task_support(view: ClientView) -> Checks:
    """A client that declares no tasks for a kind of request serves it as usual, and ignores `task`."""
    plain = [x for x in as_server(view).results(*ASKED_AS_TASKS) if x.param("task") is ABSENT]
    is_told = any("answers" in call.asked for call in view.calls)
    for x in _requests_for_tasks(view, declared=False):
        if created_by(x) is not ABSENT:
            yield Breach.of(
                x, "The client starts a task, though it has not declared tasks", "its answer", "task"
            )
        elif x.code is ABSENT:
            yield PASS
        elif is_told or not any(same(_bare(x), _bare(one)) for one in plain):
            yield Skipped("the same request without a task was not seen to succeed")
        else:
            summary = "A request for a task is refused and not served as usual, though tasks are not declared"
            yield Breach.of(x, summary, "the callback's answer", "refused")


@task_rule("client-task-created", cites=PAGE + "result-retrieval")
@about(*ASKED_AS_TASKS, requires=(VALID_SCRIPT,))
def task_created(view: ClientView) -> Checks:
    """A request for a task that the client has declared gets an error or a task, which fits the schema."""
    for x in (x for x in _requests_for_tasks(view, declared=True) if isinstance(x.result, dict)):
        if "task" in x.result:
            yield from check_shape(view.schema, view.schema.defs["CreateTaskResult"], x.result, x, "result")
        else:
            yield Breach.of(x, "A request for a task gets its answer at once", "a task", "at once")


def _told(view: ClientView, method: str) -> Json:
    """What the callback was told to do, or ABSENT if that changed during the case."""
    told = [
        call.asked.get("answers", {}).get(method, {}) for call in view.scripted if call.op != calls.CONNECT
    ]
    return told[0] if told and all(same(one, told[0]) for one in told) else ABSENT


@task_rule("client-task-result", cites=PAGE + "result-retrieval")
@about("tasks/result", requires=_OPEN_AND_VALID)
def task_result(view: ClientView) -> Checks:
    """`tasks/result` gives the answer of the task's callback unchanged, and an error if the callback failed."""
    mirror = as_server(view)
    cancelled = [x.param("taskId") for x in mirror.sent("tasks/cancel") if x.code is ABSENT]
    for reading in (x for x in mirror.results("tasks/result") if x.is_valid):
        starts = [x for x in creations(mirror) if created_by(x) == reading.param("taskId")]
        if len(starts) != 1 or reading.param("taskId") in cancelled:
            continue
        told, shape = _told(view, method := str(starts[0].method)), view.schema.result(method)
        if told is ABSENT:
            yield Skipped("a later call may have told the callback something else")
        elif "raise" in told or "error" in told:
            yield Breach.of(reading, "A task whose callback failed has a result", "an error", "failed")
        elif "result" not in told:
            yield from check_shape(view.schema, shape, reading.result, reading, "result")
        elif view.schema.flaws(shape, told["result"]) or not is_plain(view.schema, shape, told["result"]):
            yield NOT_PLAIN
        else:
            is_changed = first_loss(view, shape, told["result"], as_listed(told["result"], reading.result))
            summary = "A task's result is not the answer that its callback gave"
            yield Breach.of(reading, summary, show(told["result"]), "changed") if is_changed else PASS


@task_rule("client-task-negotiated", cites=PAGE + "tool-level-negotiation", needs="a call of a listed tool")
@about("tools/call", requires=(VALID_SCRIPT,))
def task_negotiated(view: ClientView) -> Checks:
    """Where the SDK decides, a tool is called as a task if it requires one, and not unless tool and server allow it."""
    has_tasks = declares(view.offered, "tasks.requests.tools.call")
    for call in (call for call in view.scripted if call.op == "tools/call" and call.requests):
        if (tool := view.listed(call)) is ABSENT or len(call.requests) > 1:
            continue
        support, request = get(tool, "execution", "taskSupport"), call.requests[0]
        is_task = get(request, "params", "task") is not ABSENT
        is_allowed = has_tasks and support in ("optional", "required")
        if is_allowed if is_task else not (has_tasks and support == "required"):
            yield PASS
        elif view.may_not_know_tool(call):
            yield TOOL_NOT_KNOWN
        elif "task" in call.asked["params"] or not (is_task or "wait" in call.asked):
            yield Skipped("the caller chose whether the call is a task")
        elif is_task:
            what = "the tool does not support tasks" if has_tasks else "the server has not declared tasks"
            key = "tool" if has_tasks else "server"
            yield Breach(
                call.op, f"A tool is called as a task, though {what}", "a plain call", show(request), key
            )
        else:
            summary = "A tool that requires a task is called without one"
            yield Breach(call.op, summary, "a task", show(request), "required")


@task_rule(
    "client-task-followed", cites=PAGE + "task-status-notification", needs="a call that waits for a task"
)
@about("tools/call", "tasks/get", requires=(VALID_SCRIPT,))
def task_followed(view: ClientView) -> Checks:
    """A client that waits for a task does not wait for a notification of its status, which need never come."""
    for call in (call for call in view.scripted if call.awaits_task and not (call.hung_up or call.cancelled)):
        if not hangs(view, call):
            yield PASS
        elif call.was_told_to_wait_long:
            yield Skipped("the server asked for a longer pause than the case lasts")
        else:
            summary = "The client waits for a task, and stops asking about it"
            yield Breach(call.method, summary, "tasks/get or tasks/result", Absence.NO_REPLY)


@task_rule("client-task-cancelled-by-request", cites=CANCELLATION, needs="a cancellation", repeats=2)
@about(CANCELLED, "tasks/cancel")
def task_cancelled_by_request(view: ClientView) -> Checks:
    """A client cancels a task with `tasks/cancel`. Its `notifications/cancelled` names a plain request."""
    return check_task_cancellations(view.trace, Role.CLIENT)
