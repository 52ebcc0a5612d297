"""A client with the tasks extension: what it makes of a task, and how it asks about one."""

from functools import partial

from hypothesis_mcp.case import calls, headers
from hypothesis_mcp.jsontext import ABSENT, get
from hypothesis_mcp.spec.tasks_extension import CANCEL, GET, RESULT_TYPE, TASK, TASK_METHODS, TERMINAL
from mcp_skew.model.variant import Role
from mcp_skew.oracle.client_calls import Call
from mcp_skew.oracle.client_view import ClientView, is_plain
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import MODERN, TASKS_EXTENSION
from mcp_skew.oracle.rules.client_common import NOT_PLAIN, altered, hangs
from mcp_skew.oracle.rules.common import VALID_SCRIPT, client_rule
from mcp_skew.oracle.rules.task_requests import CANCELLED, check_task_cancellations
from mcp_skew.oracle.strengths import FIDELITY, MUST, SHOULD
from mcp_skew.oracle.zero_values import first_loss

_NEGOTIATION = TASKS_EXTENSION + "capability-negotiation"

extension_rule = partial(client_rule, on=MODERN, needs="a client that declares the tasks extension")


def _given_tasks(view: ClientView) -> list[Call]:
    found = (call for call in view.scripted if view.has_tasks_extension and calls.is_response(call.reply))
    return [call for call in found if get(call.reply, "result", "resultType") == RESULT_TYPE]


@extension_rule("client-ext-task-accepted", MUST, _NEGOTIATION)
@about("tools/call", requires=(VALID_SCRIPT,))
def accepted(view: ClientView) -> Checks:
    """A task in answer to a tool call is followed up, or reaches the caller. That it does so unchanged is fidelity."""
    for call in _given_tasks(view):
        task, value = call.reply["result"], get(call.outcome, "value")
        if any(get(one, "method") in TASK_METHODS for one in call.sent):
            yield PASS
        elif not is_plain(view.schema, TASK, task):
            yield NOT_PLAIN
        elif (
            call.circumstances
            or call.hung_up
            or call.timeout_ms
            or len(call.received) > 1
            or view.trace.ended
        ):
            yield Skipped("the call may have failed for another reason")
        elif get(value, "taskId") is ABSENT:
            summary = "A client that declares the tasks extension does not take a task"
            yield Breach(call.method, summary, show(task), show(call.outcome))
        elif path := first_loss(view, TASK, task, value):
            breach = altered(
                call.method, "The caller does not get a task's {} as it was sent", path, task, value
            )
            yield breach._replace(strength=FIDELITY)
        else:
            yield PASS


@extension_rule("client-ext-task-misplaced", MUST, _NEGOTIATION)
def misplaced(view: ClientView) -> Checks:
    """A task in answer to anything but a tool call is not handed on as a result."""
    for call in (call for call in _given_tasks(view) if call.method not in ("tools/call", *TASK_METHODS)):
        summary = "A task in answer to a request that cannot have one is taken for its result"
        yield (
            Breach(call.method, summary, "an error", show(call.outcome)) if call.ended_in("result") else PASS
        )


@extension_rule(
    "client-ext-task-header", MUST, TASKS_EXTENSION + "streamable-http-routing-headers", transport="http"
)
@about(*TASK_METHODS)
def header(view: ClientView) -> Checks:
    """A request about a task has the task's id in `Mcp-Name`, in Base64 where plain text would not do."""
    for sent, message in view.posts if view.has_tasks_extension else ():
        if get(message, "method") in TASK_METHODS and isinstance(id := get(message, "params", "taskId"), str):
            got, summary = sent.get(headers.NAME.lower()), f"{headers.NAME} is not the id of the task"
            is_right = got is not None and headers.decoded(got) == id
            yield (
                PASS
                if is_right
                else Breach(message["method"], summary, headers.encoded(id), show(got or ABSENT))
            )


@extension_rule("client-ext-task-cancelled", MUST, TASKS_EXTENSION + "task-cancellation", repeats=2)
@about(CANCELLED, CANCEL)
def cancelled(view: ClientView) -> Checks:
    """A task is cancelled with `tasks/cancel`, and not with `notifications/cancelled` for the call that began it."""
    return check_task_cancellations(view.trace, Role.CLIENT) if view.has_tasks_extension else iter(())


@extension_rule(
    "client-ext-task-polling", SHOULD, TASKS_EXTENSION + "task-polling", needs="a call that waits for a task"
)
@about(GET, requires=(VALID_SCRIPT,))
def polling(view: ClientView) -> Checks:
    """A client that waits for a task polls until it ends, and no sooner than `pollIntervalMs` says."""
    for call in (call for call in view.scripted if view.has_tasks_extension and call.awaits_task):
        states = [get(call.replies(one), 0, "result") for one in call.sent if get(one, "method") == GET]
        if any(map(calls.asks_for_long_wait, states[:-1])):
            summary = "The client polls a task sooner than it was asked to"
            yield Breach(GET, summary, "no poll within pollIntervalMs", f"{len(states)} polls", "soon")
        elif call.was_told_to_wait_long:
            yield PASS
        elif call.hung_up or call.cancelled or call.ended_in("error"):
            yield Skipped("the wait was cut short")
        elif hangs(view, call) or (
            call.ended_in("result") and get(states, len(states) - 1, "status") not in TERMINAL
        ):
            observed = Absence.NO_REPLY if hangs(view, call) else show(call.outcome)
            yield Breach(
                GET, "The client stops polling a task that has not ended", "another poll", observed, "stops"
            )
        else:
            yield PASS
