"""How the model client serves a server's requests."""

from clients.model_tasks import Running

ROOTS, SAMPLING, ELICITATION = "roots/list", "sampling/createMessage", "elicitation/create"
USUAL = {
    ROOTS: {"roots": [{"uri": "file:///a"}]},
    SAMPLING: {"role": "assistant", "content": {"type": "text", "text": "a"}, "model": "a"},
    ELICITATION: {"action": "decline"},
}


def _refusal(code):
    return {"error": {"code": code, "message": "no"}}


class Serving:
    def __init__(self, client):
        self.client, self.host, self.fault = client, client.host, client.fault
        self.told, self.cancelled = {}, []
        self.running = Running(self) if client.options.get("tasks") == "run" else None

    def refusal(self, method, params):
        declared, fault = self.client.capabilities, self.fault
        feature = declared.get(method.partition("/")[0])
        if method not in USUAL or (feature is None and fault != "serves_everything"):
            return _refusal(-32600 if fault == "refuses_oddly" else -32601)
        if not isinstance(params, dict):
            return _refusal(-32602)
        modes = {*(feature or ["form"])}
        mode = params.get("mode", "unknown" if fault == "wants_a_mode" else "form")
        if (method, fault) == (ELICITATION, "supports_no_mode") and "mode" in params:
            return _refusal(-32602)
        if "task" in params and fault == "refuses_tasks":
            return _refusal(-32600)
        if method == ELICITATION and str(mode) not in modes and fault != "takes_any_mode":
            return _refusal(-32602)
        has_tools = params.keys() & {"tools", "toolChoice"}
        return _refusal(-32602) if has_tools and "tools" not in modes and fault != "takes_tools" else None

    async def answer(self, method, params, id=None):
        """A response less its id, or None if none is due."""
        if method == "ping" and self.fault != "refuses_ping":
            return {"result": {"pong": 1} if self.fault == "says_pong" else {}}
        if self.running and method.startswith("tasks/"):
            return await self.running.serve(method, params)
        if refusal := self.refusal(method, params):
            return refusal
        if self.running and "task" in params and self.fault != "answers_tasks_at_once":
            return self.running.start(method, params)
        return await self.call_back(method, params, id, {})

    async def report_progress(self, params, tag):
        token = (
            params.get("_meta", {}).get("progressToken")
            if "reports_progress" in self.client.options
            else None
        )
        for progress in () if token is None else (1, 1 if self.fault == "repeats_progress" else 2):
            told = {"progressToken": token, "progress": progress}
            await self.client.send(method="notifications/progress", params=told | tag)

    async def call_back(self, method, params, id, tag):
        await self.report_progress(params, tag)
        if self.fault == "previews_pages" and "url" in params:
            await self.client.transport.exchange("GET", {}, "/" + params["url"].rpartition("/")[2])
        seen = {
            name: one for name, one in params.items() if (name, self.fault) != ("maxTokens", "hides_limit")
        }
        self.host.report("asked", value={"method": method, "params": seen})
        if self.fault == "answers_slowly":
            await self.host.sleep(0.02)
        answers = self.told
        told = answers.get(method, {})
        if "hold" in told and not await self.hold(answers, id):
            return None
        if "raise" in told:
            return {"result": USUAL[method]} if self.fault == "hides_failures" else _refusal(-32603)
        if "error" in told:
            return {"error": told["error"] | ({"data": None} if self.fault == "drops_error_data" else {})}
        result = told.get("result", USUAL[method])
        if (method, self.fault) == (ROOTS, "roots_on_the_web"):
            result = {"roots": [{"uri": "https://a.invalid/"}]}
        if self.fault == "refuses_arrays" and isinstance(result.get("content"), list):
            return _refusal(-32602)
        return {
            "result": {k: v for k, v in result.items() if (k, self.fault) != ("stopReason", "drops_reason")}
        }

    async def hold(self, answers, id):
        def is_cancelled():
            # One fault takes an id of 0 or "" for no id at all.
            return id in self.cancelled and bool(id or self.fault != "cannot_cancel_zero")

        if self.fault == "finishes_regardless":
            self.host.report("held", value="time")
            return True
        await self.host.until(lambda: is_cancelled() or self.told is not answers, 0.25)
        ended_by = "next call" if self.told is not answers else "time"
        self.host.report("held", value="cancelled" if is_cancelled() else ended_by)
        return not is_cancelled()
