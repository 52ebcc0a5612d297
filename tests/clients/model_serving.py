"""How the model client serves a server's requests."""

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

    def refusal(self, method, params):
        declared, fault = self.client.capabilities, self.fault
        feature = declared.get(method.partition("/")[0])
        if method not in USUAL or (feature is None and fault != "serves_everything"):
            return _refusal(-32600 if fault == "refuses_oddly" else -32601)
        if not isinstance(params, dict):
            return _refusal(-32602)
        modes = {*(feature or ["form"])}
        mode = params.get("mode", "unknown" if fault == "wants_a_mode" else "form")
        if method == ELICITATION and str(mode) not in modes and fault != "takes_any_mode":
            return _refusal(-32602)
        has_tools = params.keys() & {"tools", "toolChoice"}
        return _refusal(-32602) if has_tools and "tools" not in modes and fault != "takes_tools" else None

    async def answer(self, method, params, id=None):
        """A response less its id, or None if none is due."""
        if method == "ping" and self.fault != "refuses_ping":
            return {"result": {"pong": 1} if self.fault == "says_pong" else {}}
        if refusal := self.refusal(method, params):
            return refusal
        seen = {
            name: one for name, one in params.items() if (name, self.fault) != ("maxTokens", "hides_limit")
        }
        self.host.report("asked", value={"method": method, "params": seen})
        answers = self.told
        told = answers.get(method, {})
        if "hold" in told and not await self.hold(answers, id):
            return None
        if "raise" in told:
            return {"result": USUAL[method]} if self.fault == "hides_failures" else _refusal(-32603)
        if "error" in told:
            return {"error": told["error"] | ({"data": None} if self.fault == "drops_error_data" else {})}
        result = told.get("result", USUAL[method])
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
