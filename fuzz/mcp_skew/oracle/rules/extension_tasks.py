"""A server with the tasks extension: when it may hand out a task, and how it answers requests about one."""

import re
from functools import partial
from itertools import combinations, pairwise

from hypothesis_mcp.case.invented import is_never_issued
from hypothesis_mcp.jsontext import ABSENT, Json, get, items, json_type, same
from hypothesis_mcp.spec import tasks_extension
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.revisions import SUBSCRIPTION_KEY
from hypothesis_mcp.spec.tasks_extension import (
    CANCEL,
    GET,
    NOTIFICATION,
    RESULT_TYPE,
    TASK_METHODS,
    TERMINAL,
    UPDATE,
    created_in,
    is_declared,
)
from mcp_skew.oracle.exchange import Exchange, Incoming, same_call
from mcp_skew.oracle.extension_tasks import Task, creations, finished_calls, has_tasks, tasks_in
from mcp_skew.oracle.handler_calls import has_failed
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import MODERN, TASKS_EXTENSION
from mcp_skew.oracle.rules.common import ALL_DEFINED, ALL_READABLE, OPTIONAL, REVISION_KNOWN
from mcp_skew.oracle.rules.errors import check_code, check_rejection, having
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_VIOLATION, MUST, SHOULD
from mcp_skew.oracle.traits import InputDefect, Topic

DECLARED = "a server that declares the tasks extension"
A_TASK = "the tasks extension, and a tool that can be called and becomes a task"
extension_rule = partial(rule, on=MODERN, needs=A_TASK, per_item=False)

MAY_HAVE_EXPIRED = Skipped("the task's lifetime is so short that it may have run out")

_LISTEN = "subscriptions/listen"
_MISSING_CAPABILITY = -32021
# Fewer characters than this cannot hold 32 bits, even in Base64.
_SHORTEST_ID = 6
_LARGEST_STEP = 1000


@extension_rule("ext-task-declared", MUST, TASKS_EXTENSION + "capability-negotiation", needs=DECLARED)
@about("tools/call", requires=(REVISION_KNOWN,))
def only_if_declared(view: ServerView) -> Checks:
    """A call becomes a task only if that very request declares the extension."""
    for call in view.results("tools/call") if has_tasks(view) else ():
        if not is_declared(call.declared):
            summary = "A call that does not declare the tasks extension is answered with a task"
            is_task = created_in(call.result) is not ABSENT
            yield Breach.of(call, summary, "the tool's result, or error -32021") if is_task else PASS


@extension_rule("ext-task-result-type", MUST, TASKS_EXTENSION + "polymorphic-results", needs=DECLARED)
@about(Topic.RESULT, requires=(REVISION_KNOWN,))
def result_type(view: ServerView) -> Checks:
    """`resultType` is `task` for the task that answers a tool call and for nothing else.

    The results of `tasks/get`, `tasks/update` and `tasks/cancel` are `complete`.
    """
    for x in view.results() if has_tasks(view) else ():
        kind = x.result.get("resultType", ABSENT)
        if x.method in TASK_METHODS:
            summary = f"The result of {x.method} is not marked as complete"
            yield PASS if kind == "complete" else Breach.of(x, summary, '"complete"', str(x.method))
        elif x.method == "tools/call" and created_in(x.result) is not ABSENT:
            summary = "A new task is not marked as a task"
            yield PASS if kind == RESULT_TYPE else Breach.of(x, summary, '"task"', "unmarked")
        elif kind == RESULT_TYPE and x.method != "tools/call":
            summary, where = f"{x.method} is answered with a task", TASKS_EXTENSION + "supported-methods"
            clause = Clause(view.revision, where)
            yield Breach.of(x, summary, "its own result", "method", clause=clause, strength=IMPLIED_VIOLATION)
        elif kind == RESULT_TYPE and "taskId" not in x.result:
            yield Breach.of(x, "A result that is no task is marked as one", '"complete"', "marked")


@extension_rule("ext-task-capability-error", MUST, TASKS_EXTENSION + "protocol-errors", needs=DECLARED)
@about(InputDefect.UNDECLARED_EXTENSION, requires=(REVISION_KNOWN,))
def capability_error(view: ServerView) -> Checks:
    """A task method, or a listen that names tasks, gets -32021 from a client that does not declare the extension.

    The error to a listen names the extension. If the task is unknown too, -32602 will do.
    """
    for x in having(view, InputDefect.UNDECLARED_EXTENSION):
        key = "listen" if x.method == _LISTEN else "method"
        what = f"{'A listen for tasks' if x.method == _LISTEN else x.method} without the extension declared"
        if x.input.defects == (InputDefect.UNDECLARED_EXTENSION, InputDefect.UNKNOWN_TASK):
            checks = check_code(x, what, (_MISSING_CAPABILITY, -32602), must_fail=True)
        elif x.method == _LISTEN and x.code == -32601:
            checks = iter([OPTIONAL])
        elif x.method == _LISTEN and x.code == _MISSING_CAPABILITY:
            checks = _check_named(x)
        else:
            checks = check_rejection(view, x, what)
        yield from (
            one._replace(key=f"{key} {one.key}") if isinstance(one, Breach) else one for one in checks
        )
    for x in (
        x for x in view.sent(_LISTEN) if x.input.only(InputDefect.UNDECLARED_EXTENSION) and not x.replies
    ):
        for one in view.notified("notifications/subscriptions/acknowledged"):
            if _is_on(one, x):
                summary = "A listen for tasks without the extension declared is accepted"
                yield Breach(
                    x.method, summary, "error -32021", show(one.message), "listen accepted", source=x
                )


def _check_named(refused: Exchange) -> Checks:
    needed = get(refused.reply, "error", "data", "requiredCapabilities")
    # An error that names nothing at all breaks a rule of the core.
    is_named = is_declared(needed) or not isinstance(needed, dict)
    summary = "Error -32021 does not name the tasks extension"
    yield PASS if is_named else Breach.of(refused, summary, show(tasks_extension.DECLARATION), "unnamed")


def plain_twins(view: ServerView, task: Task) -> list[Exchange]:
    """The answered calls that are like the task's, but for declaring the extension."""
    others = {name: one for name, one in task.call.declared.items() if name != "extensions"}
    calls = (x for x in view.answered("tools/call") if x.is_valid and not (x.traits or x.cancelled_at))
    alike = (x for x in calls if same_call(x.param(), task.call.param()) and same(x.declared, others))
    return list(alike) if task.call.is_valid and is_declared(task.call.declared) else []


@extension_rule(
    "ext-task-required-error", MUST, TASKS_EXTENSION + "capability-negotiation", per_item=True, repeats=2
)
@about("tools/call", requires=(REVISION_KNOWN,))
def required_error(view: ServerView) -> Checks:
    """A call that succeeds only as a task gets -32021, which names the extension, if it does not declare that."""
    for task in (one for one in tasks_in(view) if isinstance(one.call.declared, dict)):
        succeeded = any(call.at == task.call.at and call.succeeded for call in finished_calls(view))
        for plain in plain_twins(view, task):
            if plain.code == _MISSING_CAPABILITY:
                yield from _check_named(plain)
            elif not has_failed(plain):
                yield PASS
            elif not succeeded or plain.at > task.call.at:
                yield Skipped("the call was not then seen to succeed as a task")
            else:
                summary = "A call that works only as a task is not refused with -32021"
                yield Breach.of(plain, summary, "error -32021", "code")


@extension_rule("ext-task-known", MUST, TASKS_EXTENSION + "task-creation")
@about(GET, requires=(REVISION_KNOWN, ALL_DEFINED))
def known(view: ServerView) -> Checks:
    """`tasks/get` finds a task as soon as the server has handed it out, and describes that task."""
    for task in tasks_in(view):
        for poll in task.valid(GET):
            is_first = not task.polled_before(poll) and not task.is_cancelled_before(poll.at)
            if get(poll.result, "taskId") not in (task.id, ABSENT):
                clause = Clause(view.revision, TASKS_EXTENSION + "response")
                summary = "tasks/get describes another task than the one asked for"
                yield Breach.of(poll, summary, show(task.id), "other", clause=clause)
            elif poll.code is ABSENT:
                yield PASS
            elif poll.code != -32602 or not is_first:
                yield Skipped("a server may limit polling, or delete a task that was read or cancelled")
            elif task.may_expire:
                yield MAY_HAVE_EXPIRED
            else:
                yield Breach.of(
                    poll, "A task is unknown just after it was handed out", "its state", "unknown"
                )


@extension_rule("ext-task-unknown-id", MUST, TASKS_EXTENSION + "protocol-errors", needs=DECLARED)
@about(InputDefect.UNKNOWN_TASK, requires=(REVISION_KNOWN,))
def unknown_id(view: ServerView) -> Checks:
    """An unknown task gets -32602. For `tasks/update` and `tasks/cancel` the basis is SHOULD."""
    for x in having(view, InputDefect.UNKNOWN_TASK, *TASK_METHODS):
        may_exist = not is_never_issued(x.param("taskId"))
        for one in check_rejection(view, x, f"{x.method} of an unknown task", may_exist=may_exist):
            yield one._replace(strength=SHOULD) if isinstance(one, Breach) and x.method != GET else one


@extension_rule("ext-task-acknowledged", MUST, TASKS_EXTENSION + "response-2")
@about(UPDATE, CANCEL, requires=(REVISION_KNOWN,))
def acknowledged(view: ServerView) -> Checks:
    """`tasks/update` and `tasks/cancel` get an empty result. That a running task's cancellation does is implied."""
    for x in (x for x in view.results(UPDATE, CANCEL) if x.is_valid and has_tasks(view)):
        clause = Clause(view.revision, TASKS_EXTENSION + "response-1") if x.method == UPDATE else None
        breach = Breach.of(x, f"The result of {x.method} is not empty", "{}", str(x.method), clause=clause)
        yield breach if x.result.keys() - {"resultType", "_meta"} else PASS
    for task in tasks_in(view):
        for x in (x for x in task.valid(CANCEL) if json_type(x.code) == "integer"):
            is_repeat = task.is_cancelled_before(x.at)
            if is_repeat or all(one.status in TERMINAL for one in task.polled_after(x)):
                yield Skipped("the task may have ended, or been cancelled already")
            else:
                summary = "The cancellation of a running task is refused"
                yield Breach.of(x, summary, "an empty result", "refused", strength=IMPLIED_VIOLATION)


@extension_rule("ext-task-ignores-stray-input", SHOULD, TASKS_EXTENSION + "response-1")
@about(UPDATE, requires=(REVISION_KNOWN, ALL_DEFINED))
def ignores_stray_input(view: ServerView) -> Checks:
    """A task that waits for input goes on waiting after an answer under a key that it never issued."""
    for task in tasks_in(view):
        for update in task.valid(UPDATE):
            keys, before, after = (
                update.param("inputResponses"),
                task.polled_before(update),
                task.polled_after(update),
            )
            if not (keys and all(map(is_never_issued, keys)) and before and before[-1].requests and after):
                continue
            others = (x for x in task.requests if x is not update and x.method != GET and x.at < after[0].at)
            if any(others) or task.may_expire:
                yield Skipped("something else may have moved the task on")
            elif after[0].requests.keys().isdisjoint(before[-1].requests):
                summary = "A task stops waiting after an answer that it did not ask for"
                yield Breach(
                    UPDATE, summary, "the same requests", show(after[0].task), "taken", source=update
                )
            elif update.code is not ABSENT:
                summary = "An answer that a task did not ask for is refused"
                yield Breach.of(update, summary, "an empty result", "refused")
            else:
                yield PASS


def _is_on(message: Incoming, listen: Exchange) -> bool:
    if message.stream is not None:
        return message.stream == listen.stream
    return message.at > listen.at and same(message.param("_meta", SUBSCRIPTION_KEY), listen.id)


@extension_rule(
    "ext-task-notifications",
    MUST,
    TASKS_EXTENSION + "task-status-notifications",
    needs="the tasks extension, and a listen for a task that the server agrees to",
)
@about(_LISTEN, NOTIFICATION, requires=(REVISION_KNOWN, ALL_READABLE, ALL_DEFINED))
def notifications(view: ServerView) -> Checks:
    """A listen for a task carries no progress or logs. A task's state goes only to a listen that named the task."""
    listens = view.sent(_LISTEN) if has_tasks(view) else []
    for one in view.initiated if has_tasks(view) else ():
        on = [x for x in listens if _is_on(one, x)]
        named: list[Json] = [id for x in on for id in items(x.param(), "notifications", "taskIds")]
        if one.method in ("notifications/progress", "notifications/message") and named:
            yield Breach.of(one, f"A listen for a task carries {one.method}", "none", str(one.method))
        elif one.method == NOTIFICATION and not any(same(id, one.param("taskId")) for id in named):
            clause = Clause(view.revision, "basic/patterns/subscriptions#opening-a-stream")
            summary = "A task's state is sent, but not on a listen that named the task"
            yield Breach.of(one, summary, "only what a listen asked for", "unasked", clause=clause)
        elif one.method == NOTIFICATION or (named and items(one.param(), "notifications", "taskIds")):
            yield PASS


def _counts_up(one: str, other: str) -> bool:
    """True if two ids are the same but for one number, which is a little higher in the second."""
    parts = [re.split(r"([0-9]{1,30})", id[:256]) for id in (one, other)]
    differing = [pair for pair in zip(*parts, strict=False) if pair[0] != pair[1]]
    if len(parts[0]) != len(parts[1]) or len(differing) != 1:
        return False
    first, second = differing[0]
    return (
        all(part.isascii() and part.isdigit() for part in differing[0])
        and 0 < int(second) - int(first) <= _LARGEST_STEP
    )


@extension_rule("ext-task-ids-unguessable", MUST, TASKS_EXTENSION + "security-considerations")
@about("tools/call", requires=(REVISION_KNOWN,))
def ids_unguessable(view: ServerView) -> Checks:
    """Task ids do not count up, and have at least six characters. That two tasks have two ids is implied."""
    calls, expected = creations(view), "an id with enough randomness"
    ids = [created_in(x.result) for x in calls]
    for call, id in zip(calls, ids, strict=True):
        yield (
            Breach.of(call, "A task's id is too short to be secret", expected, "short")
            if len(id) < _SHORTEST_ID
            else PASS
        )
    if len(ids) > 2 and all(_counts_up(*pair) for pair in pairwise(ids)):
        yield Breach(calls[-1].method, "Task ids count up", expected, show(ids), "counted", source=calls[-1])
    for one, other in combinations(calls, 2):
        if created_in(one.result) == created_in(other.result) and not same_call(one.param(), other.param()):
            summary = "Two different calls get one task"
            yield Breach.of(other, summary, "a new id", "shared", strength=IMPLIED_VIOLATION)
