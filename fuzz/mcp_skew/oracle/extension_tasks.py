"""What a trace shows of the tasks that a server runs under the tasks extension."""

from copy import copy
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from hypothesis_mcp.jsontext import ABSENT, Json, get
from hypothesis_mcp.spec.tasks_extension import CANCEL, GET, NOTIFICATION, TERMINAL, created_in
from mcp_skew.oracle.exchange import Exchange, Incoming
from mcp_skew.oracle.server_view import ServerView

# A trace has no times. No case lasts this long, so a task with such a lifetime has not expired during one.
_AMPLE_TTL_MS = 30_000


class State(NamedTuple):
    """A task, as `tasks/get` or a notification describes it."""

    task: Json
    source: Exchange | Incoming
    at: int

    @property
    def status(self) -> Json:
        return get(self.task, "status")

    @property
    def requests(self) -> dict[str, Json]:
        """Those that it is waiting for answers to."""
        found = get(self.task, "inputRequests") if self.status == "input_required" else ABSENT
        return found if isinstance(found, dict) else {}


@dataclass(eq=False)
class Task:
    id: str
    call: Exchange
    requests: list[Exchange] = field(default_factory=list)
    """The answered ones that name it, valid or not."""
    states: list[State] = field(default_factory=list)
    """In the order in which they came."""

    def valid(self, method: str) -> list[Exchange]:
        return [x for x in self.requests if x.method == method and x.is_valid]

    @property
    def polled(self) -> list[State]:
        """The states that `tasks/get` gave. A notification may be older than a reply that came before it."""
        return [one for one in self.states if isinstance(one.source, Exchange)]

    def polled_after(self, request: Exchange) -> list[State]:
        return [one for one in self.polled if one.source.at > (request.answered_at or 0)]

    def polled_before(self, request: Exchange) -> list[State]:
        return [one for one in self.polled if one.at < request.at]

    @property
    def end(self) -> State | None:
        return next((one for one in self.polled if one.status in TERMINAL), None)

    def is_cancelled_before(self, at: int) -> bool:
        return any(x.method == CANCEL and x.at < at for x in self.requests)

    @property
    def may_expire(self) -> bool:
        lifetimes = (get(one, "ttlMs") for one in (self.call.result, *(state.task for state in self.states)))
        return any(type(one) in (int, float) and one < _AMPLE_TTL_MS for one in lifetimes)


def has_tasks(view: ServerView) -> bool:
    """True if the server declares the extension, on a revision that has extensions."""
    return view.schema.is_from_extension(GET)


def states_in(view: ServerView) -> list[State]:
    """Those of every task, whoever started it."""
    if not has_tasks(view):
        return []
    found = [State(x.result, x, x.answered_at or 0) for x in view.results(GET) if x.is_valid]
    found += [State(one.param(), one, one.at) for one in view.notified(NOTIFICATION)]
    return sorted(found, key=lambda state: state.at)


def creations(view: ServerView) -> list[Exchange]:
    calls = view.results("tools/call") if has_tasks(view) else ()
    return [x for x in calls if created_in(x.result) is not ABSENT]


@lru_cache(maxsize=1)
def tasks_in(view: ServerView) -> list[Task]:
    """Those that the case started. An id that was given twice is left out, as it may stand for either."""
    calls, found = creations(view), []
    ids = [created_in(x.result) for x in calls]
    for id, call in ((id, call) for id, call in zip(ids, calls, strict=True) if ids.count(id) == 1):
        requests = [x for x in view.answered() if x.param("taskId") == id and x.at > call.at]
        own = (one for one in states_in(view) if one.source.param("taskId") == id == get(one.task, "taskId"))
        found.append(Task(id, call, requests, list(own)))
    return found


def finished_calls(view: ServerView) -> list[Exchange]:
    """Each call whose task completed, as it would read if it had got that result at once."""
    found = []
    for task in tasks_in(view) if has_tasks(view) else ():
        if (end := task.end) and end.status == "completed" and isinstance(get(end.task, "result"), dict):
            found.append(call := copy(task.call))
            call.result = end.task["result"]
    return found
