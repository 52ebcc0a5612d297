"""How the model client runs its answers as tasks of 2025-11-25."""

from dataclasses import dataclass

CAPABILITY = {
    "list": {},
    "cancel": {},
    "requests": {"sampling": {"createMessage": {}}, "elicitation": {"create": {}}},
}
RELATED = "io.modelcontextprotocol/related-task"
_PAGE = 10


@dataclass
class Task:
    id: str
    created: str
    status: str = "working"
    outcome: dict | None = None


def _refusal(code=-32602):
    return {"error": {"code": code, "message": "no"}}


class Running:
    def __init__(self, serving):
        self.serving, self.host, self.fault = serving, serving.host, serving.fault
        self.known = []

    def shown(self, task):
        when = "now" if self.fault == "times_tasks_in_words" else task.created
        says_why = task.status == "failed" and self.fault != "fails_tasks_without_a_word"
        shown = {
            "taskId": task.id,
            "status": task.status,
            "createdAt": when,
            "lastUpdatedAt": when,
            "ttl": None,
        }
        return shown | ({"statusMessage": "no"} if says_why else {})

    def start(self, method, params):
        number = len(self.known)
        id = "one" if self.fault == "names_every_task_alike" else f"task {number}"
        self.known.append(task := Task(id, f"2025-11-25T00:00:{number:02}Z"))
        self.host.spawn(self.work(task, method, params))
        shown = self.shown(task) | ({"status": "input_required"} if self.fault == "starts_by_waiting" else {})
        return {
            "result": {"task": {k: v for k, v in shown.items() if (k, self.fault) != ("ttl", "names_no_ttl")}}
        }

    async def work(self, task, method, params):
        await self.host.sleep(0.1)
        tag = {} if self.fault == "leaves_progress_untagged" else {"_meta": {RELATED: {"taskId": task.id}}}
        if task.status == "working":
            outcome = await self.serving.call_back(method, params, None, tag)
            task.outcome, task.status = outcome, "failed" if "error" in outcome else "completed"

    async def serve(self, method, params):
        if method == "tasks/list":
            return self.page(params.get("cursor"))
        tagged = params.get("_meta", {}).get(RELATED, {}) if self.fault == "obeys_the_related_task" else {}
        id = (params | tagged).get("taskId")
        if (task := next((one for one in reversed(self.known) if one.id == id), None)) is None:
            return _refusal(-32600 if self.fault == "miscodes_unknown_tasks" else -32602)
        if method == "tasks/result":
            return await self.result(task)
        if method == "tasks/cancel":
            if task.status != "working" and self.fault != "cancels_tasks_twice":
                return _refusal()
            task.status = "cancelled" if task.status == "working" else task.status
        tag = {"_meta": {RELATED: {"taskId": task.id}}} if self.fault == "tags_a_tasks_state" else {}
        return {"result": self.shown(task) | tag}

    def page(self, cursor):
        if cursor not in (None, "more"):
            return _refusal()
        tasks = [self.shown(one) for one in (self.known[_PAGE:] if cursor else self.known[:_PAGE])]
        has_more = not cursor and len(self.known) > _PAGE and self.fault != "lists_one_page"
        return {"result": {"tasks": tasks} | ({"nextCursor": "more"} if has_more else {})}

    async def result(self, task):
        await self.host.until(lambda: task.status != "working")
        if "result" not in (outcome := task.outcome or _refusal()):
            return outcome
        if self.fault == "gives_a_result_once":
            task.outcome = None
        result = {
            k: v for k, v in outcome["result"].items() if (k, self.fault) != ("stopReason", "stores_less")
        }
        return {"result": result | {"_meta": {RELATED: {"taskId": task.id}}}}
