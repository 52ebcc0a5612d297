"""What a server of 2025-11-25 says about a task once it has started: its times, its tags and its result."""

from collections import Counter
from itertools import combinations, pairwise

from hypothesis_mcp.jsontext import ABSENT, Json, get, items, same
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import SUBJECTS
from hypothesis_mcp.spec.revisions import RELATED_TASK_KEY, V2025_11_25
from mcp_skew.oracle.exchange import Exchange, Incoming, same_call
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.common import ALL_DEFINED, ALL_READABLE, REVISION_KNOWN
from mcp_skew.oracle.rules.tasks import PAGE, task_rule
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_WARNING, MUST, SHOULD
from mcp_skew.oracle.syntax import TIMESTAMP
from mcp_skew.oracle.task_history import STARTING, STATUS, created_by, creations, ended_before, reports
from mcp_skew.oracle.traits import Circumstance

_RELATED = PAGE + "associating-task-related-messages"
_STATE_METHODS = ("tasks/get", "tasks/list", "tasks/cancel")
_QUESTIONS = ("elicitation/create", "sampling/createMessage")


@task_rule("task-timestamps", MUST, PAGE + "ttl-and-resource-management", per_item=False)
@about(*STARTING, *_STATE_METHODS, STATUS)
def task_timestamps(view: ServerView) -> Checks:
    """A task's `createdAt` and `lastUpdatedAt` are ISO 8601 timestamps."""
    for report in reports(view):
        for member in ("createdAt", "lastUpdatedAt"):
            if isinstance(text := get(report.task, member), str):
                source, expected = report.source, f"{member} such as 2025-11-25T10:30:00Z"
                breach = Breach(
                    source.method, "A task's time is not in ISO 8601", expected, show(text), source=source
                )
                yield PASS if TIMESTAMP.fullmatch(text) else breach


@task_rule("task-ids-unique", MUST, PAGE + "task-id-requirements", per_item=False)
@about(*STARTING, "tasks/list", requires=(ALL_DEFINED,))
def task_ids_unique(view: ServerView) -> Checks:
    """Two tasks do not have one id. A server may answer two equal calls with the same task."""
    summary, expected = "Two tasks have one id", "a new id for each task"
    for one, other in combinations(creations(view), 2):
        made_together = same(*(get(x.result, "task", "createdAt") for x in (one, other)))
        if created_by(one) != created_by(other):
            yield PASS
        elif ended_before(view, created_by(one), other.at):
            yield Skipped("the first task had ended, and may have been deleted")
        elif _are_equal(one, other) and made_together:
            yield Skipped("two equal calls may share a task")
        else:
            yield Breach.of(other, summary, expected)
    for page in view.results("tasks/list"):
        ids = Counter(
            id for task in items(page.result, "tasks") if isinstance(id := get(task, "taskId"), str)
        )
        if len(ids) < ids.total():
            yield Breach.of(page, summary, expected)


def _are_equal(one: Exchange, other: Exchange) -> bool:
    if one.method == other.method == "tools/call":
        return same_call(one.param(), other.param())
    return same(*(x.param() | {"_meta": None, "task": None} for x in (one, other)))


def _whole_list(view: ServerView, first: Exchange) -> list[Exchange]:
    """The pages of the listing that starts here, or none if it was not read to its end."""
    pages = [first]
    for page in (x for x in view.results("tasks/list") if x.at > first.at):
        if (cursor := pages[-1].result.get("nextCursor")) is not None and page.param("cursor") == cursor:
            pages.append(page)
    return pages if pages[-1].result.get("nextCursor") is None else []


@task_rule(
    "task-listed", MUST, PAGE + "task-listing", needs="a declared tasks.list capability", per_item=False
)
@about("tasks/list", requires=(ALL_DEFINED,))
def task_listed(view: ServerView) -> Checks:
    """A task that `tasks/get` still finds afterwards is on some page of `tasks/list`."""
    for first in (x for x in view.results("tasks/list") if x.is_valid and x.param("cursor") is ABSENT):
        pages = _whole_list(view, first)
        listed = [get(task, "taskId") for page in pages for task in items(page.result, "tasks")]
        for id in (created_by(x) for x in creations(view) if (x.answered_at or 0) < first.at):
            found = (x for x in view.results("tasks/get") if x.param("taskId") == id)
            if not pages:
                yield Skipped("the server's list could not be read to its end")
            elif id in listed:
                yield PASS
            elif any(x.at > (pages[-1].answered_at or 0) for x in found):
                yield Breach.of(
                    pages[-1], "tasks/list leaves out a task that tasks/get finds", f"task {show(id)}"
                )
            else:
                yield Skipped("the task may have been deleted")


def _task_of(view: ServerView, message: Incoming) -> Json:
    """The id of the task that a message of the server can only be about, or ABSENT."""
    started = [x for x in creations(view) if (x.answered_at or 0) < message.at]
    calls = [x for x in view.exchanges if x.method in (*SUBJECTS, *STARTING) and x.at < message.at]
    if message.method == "notifications/progress":
        owners = [x for x in calls if same(x.param("_meta", "progressToken"), message.param("progressToken"))]
    else:
        running = [x for x in started if not ended_before(view, created_by(x), message.at)]
        owners = running + [x for x in calls if x.is_open(message.at)]
    return created_by(owners[0]) if len(owners) == 1 and owners[0] in started else ABSENT


@task_rule("task-messages-tagged", MUST, _RELATED, needs="a task that reports progress or asks the client")
@about("notifications/progress", *_QUESTIONS, requires=(REVISION_KNOWN, ALL_READABLE))
def task_messages_tagged(view: ServerView) -> Checks:
    """A task's progress, and its requests for sampling or elicitation, name it in their `_meta`."""
    for message in view.initiated if creations(view) else ():
        if message.method not in ("notifications/progress", *_QUESTIONS):
            continue
        if (id := _task_of(view, message)) is ABSENT:
            yield Skipped("the message may not belong to a task")
        elif message.param("_meta", RELATED_TASK_KEY, "taskId") == id:
            yield PASS
        else:
            kind = "request" if "id" in message.message else "progress"
            yield Breach.of(message, f"A task's {kind} does not name the task", RELATED_TASK_KEY, kind)


@task_rule("task-state-untagged", SHOULD, _RELATED, per_item=False)
@about(*_STATE_METHODS, STATUS)
def task_state_untagged(view: ServerView) -> Checks:
    """A message that gives a task's state does not name the task in its `_meta` as well."""
    found: list[tuple[Exchange | Incoming, Json]] = [(x, x.result) for x in view.results(*_STATE_METHODS)]
    for source, body in found + [(one, one.param()) for one in view.notified(STATUS)]:
        if get(body, "_meta", RELATED_TASK_KEY) is ABSENT:
            yield PASS
        elif any(x.param("_meta", RELATED_TASK_KEY) is not ABSENT for x in view.exchanges):
            yield Skipped("the server may be echoing the client's own tag")
        else:
            clause = Clause(V2025_11_25, PAGE + "task-notifications") if source.method == STATUS else None
            summary = "A task's state is tagged with the task that it already names"
            yield Breach.of(source, summary, f"no {RELATED_TASK_KEY}", clause=clause)


@task_rule("task-id-from-params", MUST, _RELATED, per_item=False)
@about("tasks/get", "tasks/cancel", "tasks/result")
def task_id_from_params(view: ServerView) -> Checks:
    """`taskId` alone says which task a request is for, whatever task its `_meta` names."""
    for x in (x for x in view.sent("tasks/get") if x.is_valid and not x.traits - {Circumstance.CONCURRENT}):
        if x.param("_meta", RELATED_TASK_KEY) is not ABSENT and view.is_silent(x):
            summary = "No reply to a tasks/get whose _meta names a task"
            yield Breach(x.method, summary, "the task's state", Absence.NO_REPLY, "silent", source=x)
    for x in (x for x in view.answered("tasks/get", "tasks/cancel", "tasks/result") if x.is_valid):
        id, tag = x.param("taskId"), x.param("_meta", RELATED_TASK_KEY, "taskId")
        later = (one for one in view.results("tasks/get") if one.at > x.at and one.param("taskId") == id)
        if x.method != "tasks/result" and get(x.result, "taskId") not in (id, ABSENT):
            yield Breach.of(x, "A reply describes another task than the one asked for", show(id), "other")
        elif tag in (id, ABSENT):
            continue
        elif x.method == "tasks/get" and x.code is not ABSENT and any(later):
            yield Breach.of(
                x, "A request fails because its _meta names another task", f"task {show(id)}", "refused"
            )
        else:
            yield PASS


def _outcome(reply: Json) -> Json:
    """A reply without what may differ between two readings of one result."""
    result = get(reply, "result")
    return {**result, "_meta": None} if isinstance(result, dict) else get(reply, "error", "code")


@task_rule("task-result-final", MUST, PAGE + "result-retrieval")
@about("tasks/result", requires=(ALL_DEFINED,))
def task_result_final(view: ServerView) -> Checks:
    """`tasks/result` gives the same each time, and a result for a task that completed, while the task exists."""
    readings = [x for x in view.answered("tasks/result") if x.is_valid and not (x.cancelled_at or x.refused)]
    ids = Counter(map(created_by, creations(view)))
    for id in (id for id, times in ids.items() if times == 1):
        own = [report for report in reports(view) if report.id == id]
        # An error may only mean that the task has been deleted, unless it is seen again.
        last_seen = max(one.source.at for one in own if isinstance(one.source, Exchange))
        certain = [x for x in readings if x.param("taskId") == id and (x.code is ABSENT or x.at < last_seen)]
        for x in certain:
            yield PASS
            if x.code is not ABSENT and any(report.status == "completed" for report in own):
                yield Breach.of(
                    x, "tasks/result fails for a task that completed", "the call's result", "error"
                )
        for one, again in pairwise(certain):
            if not same(_outcome(one.reply), _outcome(again.reply)):
                yield Breach.of(
                    again, "A task's result changes between two readings", show(one.reply), "changed"
                )


@task_rule("task-failure-shown", SHOULD, PAGE + "task-execution-errors", needs="a task that fails")
@about("tasks/get")
def task_failure_shown(view: ServerView) -> Checks:
    """A failed task has a `statusMessage`. One whose tool result has `isError` is `failed`; that basis is implied."""
    errors = [x.param("taskId") for x in view.results("tasks/result") if x.result.get("isError") is True]
    for x in (x for x in view.results("tasks/get") if x.is_valid):
        if x.result.get("status") == "failed":
            told = x.result.get("statusMessage")
            yield (
                PASS if told else Breach.of(x, "A failed task does not say why", "a statusMessage", "message")
            )
        elif x.result.get("status") == "completed" and x.param("taskId") in errors:
            summary = "A task whose tool reported an error counts as completed"
            yield Breach.of(x, summary, '"failed"', "status", strength=IMPLIED_WARNING)
