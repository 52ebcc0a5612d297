"""What a trace shows of the tasks of 2025-11-25 that a server runs, or a client that is read as one."""

from typing import NamedTuple

from hypothesis_mcp.jsontext import ABSENT, Json, get, items, same
from hypothesis_mcp.spec.revisions import V2025_11_25
from hypothesis_mcp.spec.tasks_extension import TERMINAL
from mcp_skew.oracle.exchange import Exchange, Incoming
from mcp_skew.oracle.server_view import ServerView

STATUS = "notifications/tasks/status"
ASKED_AS_TASKS = {
    "sampling/createMessage": "tasks.requests.sampling.createMessage",
    "elicitation/create": "tasks.requests.elicitation.create",
}
"""What a client may run as a task, each with the capability for that."""
STARTING = ("tools/call", *ASKED_AS_TASKS)


class Report(NamedTuple):
    """The state of a task, as one message gives it."""

    task: Json
    source: Exchange | Incoming
    at: int

    @property
    def id(self) -> Json:
        return get(self.task, "taskId")

    @property
    def status(self) -> Json:
        return get(self.task, "status")


def created_by(call: Exchange) -> Json:
    """The id of the task that a request started, or ABSENT."""
    started = call.method in STARTING and call.param("task") is not ABSENT
    return get(call.result, "task", "taskId") if started else ABSENT


def creations(view: ServerView) -> list[Exchange]:
    calls = view.results(*STARTING) if view.revision == V2025_11_25 else ()
    return [x for x in calls if isinstance(created_by(x), str)]


def call_behind(view: ServerView, exchange: Exchange) -> Exchange:
    """For `tasks/result`, the tool call that started the task, if just one did. Otherwise the request itself."""
    if exchange.method != "tasks/result":
        return exchange
    calls = [x for x in creations(view) if created_by(x) == exchange.param("taskId")]
    return calls[0] if len(calls) == 1 else exchange


def states(exchange: Exchange) -> list[Json]:
    """The tasks that the result of a task method describes."""
    if exchange.method in ("tasks/get", "tasks/cancel"):
        return [exchange.result] if exchange.result is not ABSENT else []
    return items(exchange.result, "tasks") if exchange.method == "tasks/list" else []


def reports(view: ServerView) -> list[Report]:
    """In the order in which they came."""
    found = [Report(x.result["task"], x, x.answered_at or 0) for x in creations(view)]
    found += [Report(task, x, x.answered_at or 0) for x in view.results() for task in states(x)]
    found += [Report(one.param(), one, one.at) for one in view.notified(STATUS)]
    return sorted(found, key=lambda report: report.at)


def ended_before(view: ServerView, id: Json, at: int) -> Json:
    """How a task was known to have ended before an event: a status, True if none was named, or None."""
    for report in reports(view):
        if report.at < at and same(report.id, id) and report.status in TERMINAL:
            return report.status
    results = (x for x in view.sent("tasks/result") if x.result is not ABSENT and (x.answered_at or 0) < at)
    return any(same(x.param("taskId"), id) for x in results) or None
