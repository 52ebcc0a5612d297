"""The tasks extension of the variant `tasking`. Its faults are names, as most lie in what it remembers."""

from dataclasses import dataclass, field
from hashlib import sha256

from model.features import Sleep, failed, text
from model.protocol import INVALID_PARAMS, META, MISSING_CAPABILITY, NOT_FOUND, Refusal, need, notification
from model.subscriptions import TAG

NAME = META + "tasks"
METHODS = ("tasks/get", "tasks/update", "tasks/cancel")
ENDED = ("completed", "failed", "cancelled")
WHEN = "2026-07-28T00:00:00Z"
_FORM = {"type": "object", "properties": {"name": {"type": "string"}}}
_WHO = {"method": "elicitation/create", "params": {"message": "Who?", "requestedSchema": _FORM}}
_ROOTS = {"method": "roots/list"}


def haul(call, arguments):
    """It runs only as a task."""
    return Sleep(0.1, {"content": [text("hauled")]})


def stumble(call, arguments):
    return Sleep(0.1, failed("It could not be done"))


def collapse(call, arguments):
    raise Refusal(-31000, "It broke")


def interview(call, arguments):
    """As a task it asks two things, and then a third."""
    return Sleep(0.1, {"content": [text("thanked")]})


def toil(call, arguments):
    """As a task it goes on until it is cancelled."""
    return {"content": [text("paused")]}


TOOLS = (haul, stumble, collapse, interview, toil)


@dataclass
class Task:
    id: str
    tool: str
    outcome: dict
    rounds: list
    """What it has yet to ask."""
    status: str = "working"
    asked: dict = field(default_factory=dict)
    polls: int = 0


def is_declared(client):
    return isinstance(client.get("extensions"), dict) and NAME in client["extensions"]


def _missing():
    return Refusal(
        MISSING_CAPABILITY, "Missing capability", {"requiredCapabilities": {"extensions": {NAME: {}}}}
    )


class Extension:
    def __init__(self, connection):
        self.connection, self.known, self.fault = connection, {}, ""
        self._was_declared = False

    def call(self, handler, call, client):
        """The result of a tool call: a task, or the tool's own."""
        name = call.params.get("name")
        self._was_declared |= is_declared(client)
        may_defer = is_declared(client) or (self._was_declared and self.fault == "remembers_the_extension")
        if name == "haul" and not may_defer:
            if self.fault == "complains_of_the_extension":
                return failed("Use a task")
            raise _missing()
        is_always = self.fault == "defers_every_call" and name == "echo"
        if not may_defer or not (is_always or any(tool.__name__ == name for tool in TOOLS)):
            return handler(call)
        task = self._start(name, self._outcome(handler, call), client)
        return self._shown(task) | {
            "resultType": "complete" if self.fault == "leaves_tasks_unmarked" else "task"
        }

    def _outcome(self, handler, call):
        try:
            work = handler(call)
        except Refusal as refusal:
            return (
                {"result": failed("It broke")} if self.fault == "softens_errors" else {"error": refusal.error}
            )
        result = work.result if isinstance(work, Sleep) else work
        if result.get("isError") and self.fault == "fails_on_tool_errors":
            return {"error": {"code": -32603, "message": "The tool failed"}}
        return {"result": result}

    def _start(self, tool, outcome, client):
        number = len(self.known) + 1
        id = f"task-{number}" if self.fault == "counts_tasks" else sha256(b"%d" % number).hexdigest()[:24]
        can_answer = {"roots", "elicitation"} <= client.keys() or self.fault == "asks_regardless"
        last = "who" if self.fault == "reuses_a_key" else "again"
        rounds = (
            [{"who": _WHO, "where": _ROOTS}, {last: _ROOTS}] if tool == "interview" and can_answer else []
        )
        self.known[id] = task = Task(id, tool, outcome, rounds)
        self._work(task)
        return task

    def _work(self, task):
        def go_on():
            if task.status == "working" and task.rounds:
                task.asked = dict(task.rounds.pop(0))
                self._move(task, "input_required")
            elif task.status == "working" and task.tool != "toil":
                self._move(task, "failed" if "error" in task.outcome else "completed")

        self._later(0.1, go_on)

    def _later(self, seconds, action):
        return self.connection.later(seconds, action) if self.connection.later else action()

    def _move(self, task, status):
        task.status = status
        for id, agreed in self.connection.subscriptions.listens.items():
            if task.id in agreed.get("taskIds", ()) or self.fault == "tells_every_listen":
                told = [notification("notifications/tasks", _meta={TAG: id}, **self._detailed(task))]
                if self.fault == "logs_on_a_listen":
                    told.append(
                        notification("notifications/message", _meta={TAG: id}, level="info", data="a")
                    )
                self.connection.answer(None, told)

    def _shown(self, task):
        when = "today" if self.fault == "dates_tasks_in_words" else WHEN
        lifetime = {"ttlMs": 1 if self.fault == "expires_at_once" else None}
        shown = {"taskId": task.id, "status": task.status, "createdAt": when, "lastUpdatedAt": when}
        return shown | ({} if self.fault == "names_no_lifetime" else lifetime)

    def _detailed(self, task):
        shown = self._shown(task)
        if task.status == "input_required":
            return shown | {"inputRequests": dict(task.asked)}
        if task.status == "failed" and self.fault != "fails_without_a_word":
            shown["statusMessage"] = "It broke"
        is_bare = task.status not in ENDED[:2] or (task.status, self.fault) == (
            "completed",
            "withholds_results",
        )
        return shown if is_bare else shown | task.outcome

    def listen(self, acknowledgment, id, params, client):
        ids = params["notifications"].get("taskIds")
        if ids and isinstance(ids, list):
            if not is_declared(client) and self.fault != "lets_anyone_listen":
                del self.connection.subscriptions.listens[id]
                raise _missing()
            if self.fault != "sends_no_notifications":
                known = [one for one in ids if isinstance(one, str) and one in self.known]
                acknowledgment["params"]["notifications"]["taskIds"] = known
        return acknowledgment

    def serve(self, method, params, client):
        if self.fault == "lacks_updates" and method == "tasks/update":
            raise Refusal(NOT_FOUND, "Method not found")
        task = self.known.get(need(params, "taskId", str))
        looks_first = task is None and self.fault == "looks_tasks_up_first"
        if not is_declared(client) and not looks_first and self.fault != "serves_anyone":
            raise _missing()
        if task is None:
            raise Refusal(-31001 if self.fault == "miscodes_unknown_ids" else INVALID_PARAMS, "Unknown task")
        if method == "tasks/get":
            return self._get(task)
        if method == "tasks/update":
            self._update(task, need(params, "inputResponses", dict))
        else:
            self._cancel(task)
        return self._shown(task) if self.fault == "acknowledges_with_the_task" else {}

    def _get(self, task):
        task.polls += 1
        if self.fault == "expires_at_once" or (self.fault, task.polls) == ("stores_tasks_late", 1):
            raise Refusal(INVALID_PARAMS, "Unknown task")
        if self.fault == "limits_polling" and task.polls % 2:
            raise Refusal(-31002, "Not so fast")
        return self._detailed(task) | ({"resultType": "task"} if self.fault == "marks_polls_as_tasks" else {})

    def _update(self, task, answers):
        if task.status != "input_required":
            return None
        stray = answers.keys() - task.asked.keys()
        if stray and self.fault == "refuses_stray_answers":
            raise Refusal(INVALID_PARAMS, "Unknown key")

        def take():
            takes_all = stray and self.fault == "takes_stray_answers"
            task.asked = {key: one for key, one in task.asked.items() if key not in answers and not takes_all}
            if not task.asked and task.status == "input_required":
                self._move(task, "working")
                self._work(task)

        return self._later(0.5, take) if self.fault == "takes_answers_late" else take()

    def _cancel(self, task):
        has_ended = task.status in ENDED
        if self.fault == ("refuses_late_cancellations" if has_ended else "refuses_cancellations"):
            raise Refusal(INVALID_PARAMS, "It cannot be cancelled")
        if self.fault == "cancels_what_has_ended" or not (has_ended or self.fault == "works_on_regardless"):
            self._move(task, "cancelled")
