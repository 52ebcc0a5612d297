"""The tasks of one 2025-11-25 connection."""

from dataclasses import dataclass, field

from model.protocol import INVALID_PARAMS, META, Refusal, failure, need, success

CAPABILITY = {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}
METHODS = ("tasks/get", "tasks/result", "tasks/list", "tasks/cancel")
WHEN = "2025-11-25T00:00:00Z"


@dataclass
class Task:
    id: str
    result: dict
    status: str = "working"
    waiting: list = field(default_factory=list)
    """The `tasks/result` requests to answer when it ends."""

    def shown(self):
        times = {"createdAt": WHEN, "lastUpdatedAt": WHEN, "ttl": None, "pollInterval": 10}
        why = {"statusMessage": "The tool failed"} if self.status == "failed" else {}
        return {"taskId": self.id, "status": self.status} | why | times

    def outcome(self, id):
        if self.status == "cancelled":
            return failure(id, -32000, "The task was cancelled")
        return success(id, self.result | {"_meta": {META + "related-task": {"taskId": self.id}}})


class Tasks:
    def __init__(self, answer):
        self.answer = answer
        self.known = {}

    def create(self, result):
        task = Task(f"task-{len(self.known) + 1}", result)
        self.known[task.id] = task
        return task

    def end(self, task, status=None):
        if task.status == "working":
            task.status = status or ("failed" if task.result.get("isError") else "completed")
            for asked in task.waiting:
                self.answer(asked, [task.outcome(asked["id"])])

    def notify(self, task, notices):
        tag = {"_meta": {META + "related-task": {"taskId": task.id}}}
        if task.status == "working":
            self.answer(None, [one | {"params": one["params"] | tag} for one in notices])

    def forget(self, id):
        """Leave a cancelled `tasks/result` request unanswered."""
        for task in self.known.values():
            task.waiting = [asked for asked in task.waiting if asked["id"] != id]

    def serve(self, asked):
        id, method, params = asked["id"], asked["method"], asked.get("params", {})
        if method == "tasks/list":
            if "cursor" in params:
                raise Refusal(INVALID_PARAMS, "Invalid task cursor")
            return [success(id, {"tasks": [task.shown() for task in self.known.values()]})]
        task = self.known.get(need(params, "taskId", str))
        if task is None:
            raise Refusal(INVALID_PARAMS, "Unknown task")
        if method == "tasks/result":
            if task.status != "working":
                return [task.outcome(id)]
            task.waiting.append(asked)
            return []
        if method == "tasks/cancel":
            if task.status != "working":
                raise Refusal(INVALID_PARAMS, "The task has ended")
            self.end(task, "cancelled")
        return [success(id, task.shown())]
