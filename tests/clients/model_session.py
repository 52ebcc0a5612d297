"""The model client's session: requests, their replies, and whatever else the server sends."""

import json
from dataclasses import dataclass

from clients.model_serving import Serving
from clients.model_sse import Sse
from clients.model_tasks import CAPABILITY
from clients.model_transport import MODERN, RECONNECTING, Http, Stdio

LEGACY = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
META = "io.modelcontextprotocol/"
_USUAL_CAPABILITIES = {"roots": {"listChanged": True}, "sampling": {}, "elicitation": {}}


class Failed(Exception):
    """Its argument is the server's error, if there was one."""


@dataclass
class Request:
    id: int
    token: object
    order: dict
    socket: object = None
    reply: dict | None = None
    is_over: bool = False


def _member(value, *path):
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


class Session:
    is_closed = False

    def __init__(self, host, fault, settings):
        self.host, self.fault, self.options = host, fault, settings.get("options", {})
        self.version, self.id, self.pending, self.tools, self.cache = MODERN, 0, {}, {}, None
        self.timeout_ms, self.serving, self.cancelled, self.done = (
            settings["timeout_ms"],
            Serving(self),
            [],
            {},
        )
        self.capabilities = dict(self.options.get("capabilities", _USUAL_CAPABILITIES))
        added = {"run": {"tasks": CAPABILITY}, "extension": {"extensions": {META + "tasks": {}}}}
        self.capabilities |= added.get(self.options.get("tasks"), {})
        if fault == "keeps_notifications":
            self.capabilities["roots"] = {}
        self.offered, self.latest = {}, None
        self.info = self.options.get("info", {"name": "model", "version": "1"})
        if fault == "drops_title":
            self.info = {name: self.info[name] for name in ("name", "version")}
        self.transport = {"stdio": Stdio, "http": Http, "sse": Sse}[settings["transport"]](self)

    async def send(self, request=None, **members):
        await self.transport.send({"jsonrpc": "2.0", **members}, request)

    def stamped(self, params, token):
        meta = {} if self.fault == "drops_meta" else dict(params.get("_meta", {}))
        meta |= {} if token is None else {"progressToken": token}
        meta |= (
            {"stamp": "middleware"}
            if "middleware" in self.options and self.fault != "skips_middleware"
            else {}
        )
        meta |= {"traceparent": "00-1"} if self.fault == "invents_a_trace" else {}
        meta |= {"a b": 1} if self.fault == "invents_a_key" else {}
        if self.version == MODERN:
            extensions = {"extensions": {"echo": {}}} if self.fault == "names_no_prefix" else {}
            meta |= {
                META + "protocolVersion": MODERN,
                META + "clientCapabilities": self.capabilities | extensions,
            }
            meta |= {} if self.fault == "anonymous" else {META + "clientInfo": self.info}
        return params | {"_meta": meta}

    async def request(self, method, params, order=None):
        order = order or {}
        self.id += self.fault != "reuses_ids"
        token = ("p" if self.fault == "has_one_token" else f"p{self.id}") if order.get("progress") else None
        request = Request(self.id, token, order)
        self.pending[key := "earlier" if "resume_from" in order else self.id] = request
        self.latest = method, params
        if getattr(self.transport.socket, "closed", False) and self.fault in RECONNECTING:
            await self.transport.reconnect()
        if getattr(self.transport.socket, "closed", False):
            request.is_over = self.fault != "writes_into_the_void"
        elif "resume_from" in order:
            self.host.spawn(self.transport.resume(order["resume_from"], request))
        else:
            await self.send(request, id=request.id, method=method, params=self.stamped(params, token))
        timeout_ms = order.get("timeout_ms") or self.timeout_ms
        await self.host.until(
            lambda: request.is_over or order in self.cancelled, timeout_ms and timeout_ms / 1000
        )
        if self.fault == "abandons_calls":
            await self.host.sleep(0.002)
            if self.is_closed:
                raise Failed({"code": -32000, "message": "Connection closed"})
        self.pending.pop(key, None)
        self.done[order.get("call")] = request
        if not request.is_over:
            request.is_over = True
            await self.cancel(method, request)
        if not isinstance(result := _member(request.reply, "result"), dict):
            raise Failed(_member(request.reply, "error"))
        return result

    async def cancel(self, method, request):
        is_silent = self.fault == ("keeps_quiet" if request.order in self.cancelled else "never_cancels")
        if is_silent or (method == "initialize" and self.fault != "cancels_initialize"):
            return
        if request.socket and self.version == MODERN and self.fault != "cancels_another":
            request.socket.close()
        else:
            id = "another" if self.fault == "cancels_another" else request.id
            await self.send(method="notifications/cancelled", params={"requestId": id})

    def lose(self, request):
        if self.fault in RECONNECTING and request.order.get("op") == "subscriptions/listen":
            return
        request.is_over |= self.fault != "waits_for_ever"

    def receive(self, text):
        try:
            message = json.loads(text)
        except ValueError:
            if self.fault == "dies_of_noise":
                raise
            return
        for one in message if isinstance(message, list) and self.fault != "drops_batches" else [message]:
            if isinstance(one, dict) and "method" not in one:
                self.take_reply(one)
            elif isinstance(one, dict) and isinstance(one["method"], str):
                self.host.spawn(self.serve(one)) if "id" in one else self.note(
                    one["method"], one.get("params")
                )

    def take_reply(self, reply):
        waiting = [one for key, one in self.pending.items() if not one.is_over and key == reply.get("id")]
        if self.fault == "takes_any_reply" or (
            self.fault == "takes_replies_in_turn" and len(self.pending) > 1
        ):
            waiting = [one for one in self.pending.values() if not one.is_over]
        if self.fault == "only_reports_malformed" and not isinstance(reply.get("result", {}), dict):
            self.host.report("stream-error", value="malformed")
        elif waiting:
            waiting[0].reply, waiting[0].is_over = reply, True

    def note(self, method, params):
        if self.cache:
            self.cache.note(method)
        if self.fault == "stalls_on_notifications":
            self.receive = lambda text: None
        elif self.fault == "answers_notifications":
            self.host.spawn(self.send(id=None, error={"code": -32600, "message": "no"}))
        if (method, self.fault) == ("notifications/elicitation/complete", "retries_on_any_completion"):
            self.id += 1
            self.host.spawn(self.send(id=self.id, method=self.latest[0], params=self.latest[1]))
        if method == "notifications/progress":
            self.note_progress(params)
        elif method == "notifications/cancelled":
            self.serving.cancelled.append(_member(params, "requestId"))
        elif method == "notifications/message":
            seen = params | {"logger": None} if self.fault == "drops_logger" else params
            for _ in range({"loses_logs": 0, "logs_twice": 2}.get(self.fault, 1)):
                self.host.report("log", value=seen)
        elif self.fault != "loses_changes" or "acknowledged" in method:
            self.host.report("notified", value={"method": method, "params": params})
            self.note_subscribed(method, params)

    def note_progress(self, params):
        for request in self.pending.values() if self.fault != "loses_progress" else ():
            if request.token is not None and request.token == _member(params, "progressToken"):
                seen = params | {"total": None} if self.fault == "drops_total" else params
                self.host.report("progress", value=seen, **name_of(request.order))

    def note_subscribed(self, method, params):
        for request in (
            one for one in self.pending.values() if one.order.get("op") == "subscriptions/listen"
        ):
            if request.id == _member(params, "_meta", META + "subscriptionId") or self.fault == "broadcasts":
                uri = {"uri": params["uri"]} if "uri" in params else {}
                self.host.report("heard", value={"method": method} | uri, **name_of(request.order))

    async def serve(self, message):
        if self.fault == "serves_only_during_calls" and all(one.is_over for one in self.pending.values()):
            return
        if self.version != MODERN or self.fault == "always_responds":
            response = await self.serving.answer(message["method"], message.get("params", {}), message["id"])
            if response:
                await self.send(id=message["id"], **response)

    async def connect(self):
        if self.options.get("version") == "legacy":
            return await self.initialize()
        try:
            await self.request("server/discover", {})
        except Failed as failure:
            code = _member(failure.args[0], "code")
            if (code == -32022 and self.fault != "always_falls_back") or (code, self.fault) == (
                -32602,
                "one_code",
            ):
                raise
            await self.initialize()

    async def initialize(self):
        self.version, self.transport.session = LEGACY[-1], None
        params = {"protocolVersion": self.version, "capabilities": self.capabilities, "clientInfo": self.info}
        if self.fault == "hurries":
            self.host.spawn(self.hurry())
        if self.fault == "batches_initialize":
            await self.transport.send(
                [{"jsonrpc": "2.0", "id": "first", "method": "initialize", "params": params}]
            )
        params |= {"protocolVersion": "2025-01-01"} if self.fault == "asks_for_a_draft" else {}
        result = await self.request("initialize", params)
        self.version, self.offered = result.get("protocolVersion"), result.get("capabilities")
        if self.version not in LEGACY and self.fault != "takes_any_version":
            raise Failed(None)
        if self.fault != "skips_initialized":
            await self.send(method="notifications/initialized")
        self.transport.listen()
        if self.fault == "sets_a_level_regardless":
            await self.request("logging/setLevel", {"level": "debug"})

    async def hurry(self):
        await self.send(id="early", method="prompts/list")


def name_of(order):
    return {"call": order["call"]} if "call" in order else {}
