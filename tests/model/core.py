"""One connection's protocol state: a message in, messages out through `send`. No I/O happens here."""

import json
from dataclasses import dataclass

from model import protocol as p
from model.features import FEATURES, Call
from model.protocol import META, Refusal, failure, is_id, need, notification, success

INFO = {"name": "model", "version": "1"}


@dataclass(frozen=True)
class Options:
    legacy: bool = True
    modern: bool = True
    features: tuple = ("tools", "prompts", "resources", "completions", "logging")


VARIANTS = {
    "dual-era": Options(),
    "legacy-only": Options(modern=False),
    "modern-only": Options(legacy=False),
    "tools-only": Options(features=("tools",)),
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
    def __init__(self, send, options=VARIANTS["dual-era"], fault=None):
        """A fault takes what was received and the right answers, and returns what to send in their place."""
        self.send = send
        self.options = options
        self.fault = fault
        self.revision = None
        self.log_level = "info"

    def receive(self, message):
        """Take what `read` returned."""
        answers = self._batch(message) if isinstance(message, list) else self._answers(message)
        for answer in self.fault(message, answers) if self.fault else answers:
            self.send(answer)

    def _batch(self, messages):
        if self.revision != p.B or not messages:
            return [failure(None, p.INVALID_REQUEST)]
        answers = [answer for message in messages for answer in self._answers(message)]
        replies = [answer for answer in answers if "method" not in answer]
        return [answer for answer in answers if "method" in answer] + ([replies] if replies else [])

    def _answers(self, message):
        if not isinstance(message, dict):
            return [failure(None, p.PARSE_ERROR if isinstance(message, bytes) else p.INVALID_REQUEST)]
        if "method" not in message and message.keys() & {"result", "error"}:
            return []
        id, method, params = message.get("id"), message.get("method"), message.get("params", {})
        if isinstance(method, str) and "id" not in message:
            return []
        framed = message.get("jsonrpc") == "2.0" and isinstance(method, str) and isinstance(params, dict)
        if not (framed and is_id(id)):
            return [failure(id if is_id(id) else None, p.INVALID_REQUEST)]
        try:
            meta = need(params, "_meta", dict, {})
            modern = self.options.modern and (META + "protocolVersion" in meta or not self.options.legacy)
            return self._modern(id, method, params, meta) if modern else self._legacy(id, method, params)
        except Refusal as refusal:
            return [{"jsonrpc": "2.0", "id": id, "error": refusal.error}]

    def _legacy(self, id, method, params):
        call = Call(self.revision, params, self.log_level if "logging" in self.options.features else None)
        if method == "ping":
            result = {}
        elif method == "initialize":
            result = self._initialize(params)
        elif method == "logging/setLevel" and "logging" in self.options.features:
            self.log_level, result = _level(params.get("level")), {}
        else:
            handler = self._handler(method)
            if self.revision is None:
                raise Refusal(p.INVALID_REQUEST, "Not initialized")
            result = handler(call)
        return [*call.notices, success(id, result)]

    def _initialize(self, params):
        asked = need(params, "protocolVersion", str)
        need(params, "capabilities", dict)
        need(params, "clientInfo", dict)
        if self.revision:
            raise Refusal(p.INVALID_REQUEST, "Already initialized")
        self.revision = asked if asked in p.LEGACY else p.LEGACY[-1]
        return {"protocolVersion": self.revision, "capabilities": self._capabilities(), "serverInfo": INFO}

    def _modern(self, id, method, params, meta):
        version = meta.get(META + "protocolVersion")
        if method == "initialize":
            raise Refusal(p.NOT_FOUND, f"There is no handshake on {p.E}")
        if isinstance(version, str) and version != p.E:
            raise Refusal(p.UNSUPPORTED_VERSION, "Unsupported", {"requested": version, "supported": [p.E]})
        in_core = method in ("server/discover", "subscriptions/listen")
        handler = self._discover if in_core else self._handler(method)
        need(meta, META + "protocolVersion", str)
        need(meta, META + "clientCapabilities", dict)
        level = _level(meta[META + "logLevel"]) if META + "logLevel" in meta else None
        if method == "subscriptions/listen":
            # Nothing here ever changes, so none of the filter is taken up.
            need(params, "notifications", dict)
            tag = {META + "subscriptionId": id}
            return [notification("notifications/subscriptions/acknowledged", _meta=tag, notifications={})]
        call = Call(p.E, params, level if "logging" in self.options.features else None)
        result = handler(call) | {"resultType": "complete", "_meta": {META + "serverInfo": INFO}}
        if method.endswith(("/list", "/read", "/discover")):
            result |= {"ttlMs": 0, "cacheScope": "public"}
        return [*call.notices, success(id, result)]

    def _discover(self, call):
        return {"supportedVersions": [p.E], "capabilities": self._capabilities()}

    def _capabilities(self):
        return {feature: {} for feature in self.options.features}

    def _handler(self, method):
        feature, handler = FEATURES.get(method, (None, None))
        if feature not in self.options.features:
            raise Refusal(p.NOT_FOUND, "Method not found")
        return handler


def _level(level):
    if level not in p.LEVELS:
        raise Refusal(p.INVALID_PARAMS, "Unknown log level")
    return level
