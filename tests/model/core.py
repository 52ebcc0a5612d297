"""One connection's protocol state: a message in, messages out through `send`. No I/O happens here."""

import json
from dataclasses import dataclass

from model import delegating, extension_tasks, extras, tasks
from model import protocol as p
from model.features import FEATURES, TASK_SUPPORT, Ask, Call, Sleep, failed
from model.protocol import INFO, META, Refusal, failure, is_id, need, success
from model.subscriptions import LISTS, Subscriptions


@dataclass(frozen=True)
class Options:
    legacy: bool = True
    modern: bool = True
    features: tuple = ("tools", "prompts", "resources", "completions", "logging")
    announces: bool = True
    tasks: bool = True
    page_size: int = 3
    extra_tools: tuple = ()
    tasks_extension: bool = False


VARIANTS = {
    "dual-era": Options(),
    "legacy-only": Options(modern=False, page_size=50),
    "modern-only": Options(legacy=False),
    "tools-only": Options(features=("tools",), announces=False, tasks=False),
    "rich": Options(page_size=50, extra_tools=extras.TOOLS),
    "delegating": Options(modern=False, page_size=50, extra_tools=delegating.TOOLS),
    "tasking": Options(legacy=False, page_size=50, extra_tools=extension_tasks.TOOLS, tasks_extension=True),
}


def _no_constant(name):
    raise ValueError(f"{name} is not JSON")


def read(data):
    """The bytes as JSON, or themselves where they are not."""
    try:
        return json.loads(data.decode(), parse_constant=_no_constant)
    except (ValueError, RecursionError):
        return data


class Connection:
    def __init__(self, send, options=VARIANTS["dual-era"], fault=None, later=None):
        """A fault takes what was received and the right answers, and returns what to send in their place.

        `later(seconds, action)` lets slow calls overlap. Without it they take no time.
        """
        self.send = send
        self.options = options
        self.fault = fault
        self.later = later
        self.revision = None
        self.initialized = False
        self.client = {}
        self.log_level = "info"
        self.has_extra = False
        self.exit_delay = 0
        """Seconds from the end of a stdio server's input to its exit."""
        self.processor_seconds = 0.0
        """What it claims to have spent, as no time passes here."""
        self.sleeping = []
        self.questions = {}
        """By the id of our request: the call that waits for it, and what it asked."""
        self.asked = 0
        self.delegation_fault = ""
        self.tasks = tasks.Tasks(self.answer)
        self.extension = extension_tasks.Extension(self) if options.tasks_extension else None
        announced = [name for name in LISTS if options.announces and name in options.features]
        self.subscriptions = Subscriptions(announced)

    def receive(self, message):
        """Take what `read` returned."""
        self.answer(message, self._batch(message) if isinstance(message, list) else self._answers(message))

    def answer(self, message, answers):
        for answer in self.fault(message, answers) if self.fault else answers:
            self.send(answer)

    def close(self):
        """The client has no more to say."""
        self.answer(None, self.subscriptions.close())

    def cancel(self, id):
        self.sleeping = [asked for asked in self.sleeping if asked["id"] != id]
        for ours, (asked, ask) in self.questions.items():
            if asked["id"] == id and isinstance(ask, delegating.Delegation):
                self.answer(None, ask.withdrawal(ours))
        self.questions = {ours: pair for ours, pair in self.questions.items() if pair[0]["id"] != id}
        self.subscriptions.listens.pop(id, None)
        self.tasks.forget(id)

    def _batch(self, messages):
        if self.revision != p.B or not messages:
            return [failure(None, p.INVALID_REQUEST)]
        answers = [answer for message in messages for answer in self._answers(message, at_once=True)]
        replies = [answer for answer in answers if "method" not in answer]
        return [answer for answer in answers if "method" in answer] + ([replies] if replies else [])

    def _answers(self, message, at_once=False):
        if not isinstance(message, dict):
            return [failure(None, p.PARSE_ERROR if isinstance(message, bytes) else p.INVALID_REQUEST)]
        id, method, params = message.get("id"), message.get("method"), message.get("params", {})
        if "method" not in message and message.keys() & {"result", "error"}:
            if is_id(id) and id in self.questions:
                asked, ask = self.questions.pop(id)
                if isinstance(result := ask.result(message.get("result")), Ask):
                    self.answer(asked, [self._ask(asked, result)])
                elif result is not None:
                    self.answer(asked, [*ask.notices(), success(asked["id"], result)])
            return []
        if isinstance(method, str) and "id" not in message:
            self.initialized |= method == "notifications/initialized" and self.revision is not None
            named = params.get("requestId") if isinstance(params, dict) else None
            if method == "notifications/cancelled" and is_id(named):
                self.cancel(named)
            return []
        framed = message.get("jsonrpc") == "2.0" and isinstance(method, str) and isinstance(params, dict)
        if not (framed and is_id(id)):
            return [failure(id if is_id(id) else None, p.INVALID_REQUEST)]
        try:
            meta = need(params, "_meta", dict, {})
            modern = self.options.modern and (META + "protocolVersion" in meta or not self.options.legacy)
            return (
                self._modern(message, params, meta, at_once)
                if modern
                else self._legacy(message, params, at_once)
            )
        except Refusal as refusal:
            return [{"jsonrpc": "2.0", "id": id, "error": refusal.error}]

    def _legacy(self, asked, params, at_once):
        method = asked["method"]
        logs, has_tasks = "logging" in self.options.features, self.options.tasks and self.revision == p.D
        call = Call(self.revision, params, self.log_level if logs else None, self)
        if method == "ping":
            result = {}
        elif method == "initialize":
            result = self._initialize(params)
        elif method == "logging/setLevel" and logs:
            self.log_level, result = _level(params.get("level")), {}
        elif method in tasks.METHODS and has_tasks:
            return self.tasks.serve(asked)
        elif (
            method in ("resources/subscribe", "resources/unsubscribe")
            and "resources" in self.subscriptions.lists
        ):
            uris = self.subscriptions.uris
            (uris.add if method == "resources/subscribe" else uris.discard)(need(params, "uri", str))
            result = {}
        else:
            handler = self._handler(method)
            if self.revision is None:
                raise Refusal(p.INVALID_REQUEST, "Not initialized")
            result = handler(call)
            if method == "tools/call" and has_tasks:
                result = self._as_task(params, result)
        if isinstance(result, Ask):
            if self.initialized and not at_once and result.allowed(self.client):
                return [self._ask(asked, result)]
            result = failed("The client cannot be asked")
        return call.notices + self._in_time(asked, result, {}, at_once)

    def _ask(self, asked, ask):
        self.asked += 1
        self.questions[self.asked] = (asked, ask)
        return {"jsonrpc": "2.0", "id": self.asked, "method": ask.method, "params": ask.params}

    def _as_task(self, params, result):
        support = TASK_SUPPORT.get(params["name"])
        if need(params, "task", dict, None) is None:
            if support == "required":
                raise Refusal(p.NOT_FOUND, "This tool runs only as a task")
            return result
        if support is None:
            raise Refusal(p.NOT_FOUND, "This tool does not run as a task")
        work = result if isinstance(result, Sleep) else Sleep(0, result)
        task = self.tasks.create(work.result)
        created = {"task": task.shown()}
        if self.later and work.notices:
            self.later(work.seconds / 2, lambda: self.tasks.notify(task, work.notices))
        if self.later and work.seconds:
            self.later(work.seconds, lambda: self.tasks.end(task))
        else:
            self.tasks.end(task)
        return created

    def _in_time(self, asked, result, members, at_once):
        work = result if isinstance(result, Sleep) else Sleep(0, result)
        meta = members.get("_meta", {}) | work.result.get("_meta", {})
        reply = success(asked["id"], members | work.result | ({"_meta": meta} if meta else {}))
        if at_once or not (self.later and work.seconds):
            return [reply]

        def wake():
            if any(one is asked for one in self.sleeping):
                self.sleeping = [one for one in self.sleeping if one is not asked]
                self.answer(asked, [reply])

        self.sleeping.append(asked)
        self.later(work.seconds, wake)
        return []

    def _initialize(self, params):
        asked = need(params, "protocolVersion", str)
        client = need(params, "capabilities", dict)
        need(params, "clientInfo", dict)
        if self.revision:
            raise Refusal(p.INVALID_REQUEST, "Already initialized")
        self.revision, self.client = asked if asked in p.LEGACY else p.LEGACY[-1], client
        capabilities = self._capabilities()
        if self.options.tasks and self.revision == p.D:
            capabilities["tasks"] = tasks.CAPABILITY
        return {"protocolVersion": self.revision, "capabilities": capabilities, "serverInfo": INFO}

    def _modern(self, asked, params, meta, at_once):
        method, version = asked["method"], meta.get(META + "protocolVersion")
        if method == "initialize":
            raise Refusal(p.NOT_FOUND, f"There is no handshake on {p.E}")
        if isinstance(version, str) and version != p.E:
            raise Refusal(p.UNSUPPORTED_VERSION, "Unsupported", {"requested": version, "supported": [p.E]})
        in_core = method in ("server/discover", "subscriptions/listen")
        in_extension = self.extension and method in extension_tasks.METHODS
        handler = self._discover if in_core or in_extension else self._handler(method)
        need(meta, META + "protocolVersion", str)
        client = need(meta, META + "clientCapabilities", dict)
        level = _level(meta[META + "logLevel"]) if META + "logLevel" in meta else None
        if method == "subscriptions/listen":
            agreed = self.subscriptions.listen(asked["id"], params)
            return [self.extension.listen(agreed, asked["id"], params, client) if self.extension else agreed]
        call = Call(p.E, params, level if "logging" in self.options.features else None, self)
        if in_extension:
            result = self.extension.serve(method, params, client)
        elif self.extension and method == "tools/call":
            result = self.extension.call(handler, call, client)
        else:
            result = handler(call)
        members = {"resultType": "complete", "_meta": {META + "serverInfo": INFO}}
        if method.endswith(("/list", "/read", "/discover")):
            members |= {"ttlMs": 0, "cacheScope": "public"}
        if isinstance(result, Ask):
            result = _round_trip(result, params, client)
        return call.notices + self._in_time(asked, result, members, at_once)

    def _discover(self, call):
        name = extension_tasks.NAME if self.extension else "com.example/rich"
        extensions = {"extensions": {name: {}}} if self.options.extra_tools else {}
        return {"supportedVersions": [p.E], "capabilities": self._capabilities() | extensions}

    def _capabilities(self):
        declared = {feature: {} for feature in self.options.features}
        for name in self.subscriptions.lists:
            declared[name] = {"listChanged": True} | ({"subscribe": True} if name == "resources" else {})
        return declared

    def _handler(self, method):
        feature, handler = FEATURES.get(method, (None, None))
        if feature not in self.options.features:
            raise Refusal(p.NOT_FOUND, "Method not found")
        return handler


def _round_trip(ask, params, client):
    if not ask.allowed(client):
        raise Refusal(p.MISSING_CAPABILITY, "Missing capability", {"requiredCapabilities": ask.required()})
    state = f"asked by {params['name']}"
    if need(params, "requestState", str, state) != state:
        raise Refusal(p.INVALID_PARAMS, "Unknown request state")
    answers = need(params, "inputResponses", dict, {})
    if "question" in answers:
        return ask.result(answers["question"])
    question = {"method": ask.method, "params": ask.params}
    return {"resultType": "input_required", "inputRequests": {"question": question}, "requestState": state}


def _level(level):
    if level not in p.LEVELS:
        raise Refusal(p.INVALID_PARAMS, "Unknown log level")
    return level
