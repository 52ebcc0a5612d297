"""The variant `delegating`: tools that ask a client of 2025-11-25 for a task, or for its list of tasks."""

from dataclasses import dataclass

from model.features import Ask, ask_model, failed, text
from model.protocol import notification


@dataclass
class Delegation(Ask):
    """Each answer may lead to another request."""

    fault: str = ""
    task: str | None = None

    def allowed(self, declared):
        return "tasks" in declared and "sampling" in declared

    def then(self, method, params, task=None):
        return Delegation("tasks", method, params, "", self.fault, task)

    def result(self, answer):
        answer = answer if isinstance(answer, dict) else {}
        if self.method == "tasks/list":
            if not isinstance(cursor := answer.get("nextCursor"), str):
                return {"content": [text("listed")]}
            return self.then(self.method, {"cursor": cursor.strip() if self.fault == "trims" else cursor})
        if self.method == "tasks/result":
            return {"content": [text("answered")]}
        if not isinstance(answer.get("task"), dict) or not isinstance(
            id := answer["task"].get("taskId"), str
        ):
            return failed("The client started no task")
        return None if self.fault == "waits" else self.then("tasks/result", {"taskId": id}, id)

    def withdrawal(self, last_id):
        """What is sent if the call is cancelled while this is unanswered."""
        if self.task and self.fault == "notifies":
            return [notification("notifications/cancelled", requestId=last_id - 1)]
        cancel = {
            "jsonrpc": "2.0",
            "id": f"end {last_id}",
            "method": "tasks/cancel",
            "params": {"taskId": self.task},
        }
        return [cancel] if self.task else [notification("notifications/cancelled", requestId=last_id)]


def delegate(call, arguments):
    params = ask_model(call, arguments).params | {"task": {"ttl": 1000}}
    return Delegation("tasks", "sampling/createMessage", params, "", call.connection.delegation_fault)


def review(call, arguments):
    return Delegation("tasks", "tasks/list", {}, "", call.connection.delegation_fault)


TOOLS = (delegate, review)
