"""A server of 2025-11-25 that asks its client for a task: how it follows, lists and cancels such tasks."""

from functools import partial

from hypothesis_mcp.jsontext import ABSENT, Json, get, same
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.model.trace import Message, Trace
from mcp_skew.model.variant import Role
from mcp_skew.oracle.exchange import Incoming
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import CANCELLATION
from mcp_skew.oracle.rules.common import ALL_DEFINED, REVISION_KNOWN
from mcp_skew.oracle.rules.tasks import PAGE
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import MUST
from mcp_skew.oracle.traits import Topic

CANCELLED = "notifications/cancelled"

requestor_rule = partial(rule, level=MUST, on=[V2025_11_25], per_item=False)


def check_task_cancellations(trace: Trace, requestor: Role) -> Checks:
    """For either role, and for the tasks of the extension too. Other rules blame an id that is no request's."""
    became_tasks: list[Json] = []
    for event in (one for one in trace.events if isinstance(one, Message)):
        method, result = get(event.message, "method"), get(event.message, "result")
        if event.sender is not requestor:
            has_task = get(result, "task", "taskId") is not ABSENT or get(result, "resultType") == "task"
            became_tasks += [get(event.message, "id")] * has_task
        elif method == "tasks/cancel":
            yield PASS
        elif method != CANCELLED:
            continue
        elif (named := get(event.message, "params", "requestId")) is ABSENT:
            yield Breach(
                method, "A cancellation names no request", "a requestId", show(event.message), "no id"
            )
        elif any(same(id, named) for id in became_tasks):
            yield Breach(method, f"A task is cancelled with {CANCELLED}", "tasks/cancel", show(event.message))
        else:
            yield PASS


@requestor_rule(
    "task-cancelled-by-request", cites=CANCELLATION, needs="a cancellation from the server", repeats=2
)
@about(CANCELLED, "tasks/cancel", requires=(REVISION_KNOWN,))
def cancelled_by_request(view: ServerView) -> Checks:
    """A server cancels a client's task with `tasks/cancel`. Its `notifications/cancelled` names a plain request."""
    return check_task_cancellations(view.trace, Role.SERVER)


def _answer(view: ServerView, request: Incoming) -> Json:
    answers = (
        x for x in view.exchanges if x.kind == "response" and x.at > request.at and not x.input.defects
    )
    return next(
        (get(x.input.message, "result") for x in answers if same(x.id, get(request.message, "id"))), ABSENT
    )


@requestor_rule(
    "task-followed", cites=PAGE + "task-status-notification", needs="a tool that asks the client for a task"
)
@about(Topic.SERVER_REQUEST, requires=(REVISION_KNOWN, ALL_DEFINED))
def followed(view: ServerView) -> Checks:
    """A call that is given a client's task does not wait for a notification of its status, which need never come."""
    for request in (one for one in view.initiated if one.param("task") is not ABSENT):
        if (id := get(_answer(view, request), "task", "taskId")) is ABSENT:
            continue
        calls = [x for x in view.sent("tools/call") if x.is_open(request.at)]
        if any(one.param("taskId") == id for one in view.initiated) or all(x.replies for x in calls):
            yield PASS
        elif len(calls) == 1 and view.is_silent(calls[0]):
            summary = "A call waits for a client's task, and never asks about it"
            yield Breach(
                "tools/call", summary, "tasks/get or tasks/result", Absence.NO_REPLY, source=calls[0]
            )
        else:
            yield Skipped("the call was cut short, or another may be the one that waits")


@requestor_rule(
    "task-cursor-opaque", cites=PAGE + "task-listing", needs="a tool that lists the client's tasks"
)
@about("tasks/list", requires=(REVISION_KNOWN, ALL_DEFINED))
def cursor_opaque(view: ServerView) -> Checks:
    """A server that pages through its client's tasks sends each cursor back exactly as it came."""
    given: list[Json] = []
    for request in view.notified("tasks/list"):
        if (cursor := request.param("cursor")) not in (ABSENT, None) and given:
            breach = Breach.of(request, "A cursor of the client's tasks is altered", show(given[-1]))
            yield PASS if cursor in given else breach
        given += filter(lambda one: isinstance(one, str), [get(_answer(view, request), "nextCursor")])
