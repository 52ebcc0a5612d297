"""Find the tasks of the extension that a case has left running, so that its player can cancel them.

The players do this, and not the generators, as a case that was shrunk or edited may have lost its cancellation.
"""

from collections.abc import Iterable

from hypothesis_mcp.case.messages import request
from hypothesis_mcp.jsontext import ABSENT, Json, get
from hypothesis_mcp.spec import tasks_extension
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.model.trace import Event, Message
from mcp_skew.model.variant import Role


def open_tasks(revision: str, events: Iterable[Event]) -> list[str]:
    """The ids of those that it started and did not see end. One that it only asked about is someone else's."""
    polls: list[Json] = []
    started: dict[str, None] = {}
    ended: set[str] = set()
    for event in (one for one in events if isinstance(one, Message)) if is_modern(revision) else ():
        id, result = get(event.message, "id"), get(event.message, "result")
        if event.sender is Role.CLIENT:
            polls += [id] * (get(event.message, "method") in tasks_extension.TASK_METHODS)
        elif (task := tasks_extension.created_in(result)) is not ABSENT:
            started |= {} if id in polls else {task: None}
            ended |= {task} if result.get("status") in tasks_extension.TERMINAL else set()
    return [task for task in started if task not in ended]


def cancellation(revision: str, task: str, id: int) -> Json:
    return request(revision, tasks_extension.CANCEL, tasks_extension.declaring({"taskId": task}), id)
