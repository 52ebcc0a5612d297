"""The vocabulary of a case for a client: calls that it is made to make, and a plain server's replies."""

import re
from collections.abc import Iterator
from typing import Final

from hypothesis_mcp.case import Case, Send, Step, messages
from hypothesis_mcp.jsontext import ABSENT, Json, get, json_type
from hypothesis_mcp.spec import tasks_extension
from hypothesis_mcp.spec.methods import LISTS, QUESTIONS
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, SUBSCRIPTION_KEY, V2025_11_25, is_modern

ID: Final = "$ID"
TOKEN: Final = "$TOKEN"
"""In a server's bytes, these strings stand for the id and progress token of the client's latest request.

With a colon and a name after them, they are those of the call that has that name.
"""
TASK_ID: Final = "$TASK"
CURSOR: Final = "$CURSOR"
"""These stand for the latest task id and the latest cursor that the client has given out."""
REF: Final = "$REF"
REF_PATH: Final = "/harness-schema.json"
"""On HTTP the first stands for the URL of a schema on the harness's own listener, which has this path."""

CONNECT: Final = "connect"
CANCEL: Final = "cancel"
CLOSE: Final = "close"
LISTEN: Final = "subscriptions/listen"
OUTCOMES: Final = ("result", "error", "unsupported", "connected", "closed")
"""The reports with which a reference client ends a call."""
TOOL: Final = "the-tool"
RESOURCE: Final = "file:///the-resource"
ECHO: Final = "example/echo"
ECHOED: Final = "notifications/example/echoed"
ECHO_RESULT_TYPE: Final = "echo"
"""The request, the notification and the result type of the extension that a reference client can be given."""
CALLERS_TYPE: Final = "application/x-caller"
"""What the option `accept` adds to that header."""
STAMP: Final = {"stamp": "middleware"}
"""What a reference client's middleware adds to the `_meta` of each request."""

_BASIC_PARAMS: dict[str, Json] = {
    "ping": {},
    **{method: {} for method in LISTS},
    "tools/call": {"name": TOOL, "arguments": {}},
    "prompts/get": {"name": "the-prompt"},
    "resources/read": {"uri": RESOURCE},
    "completion/complete": {
        "ref": {"type": "ref/prompt", "name": "the-prompt"},
        "argument": {"name": "a", "value": "a"},
    },
}
BASIC: Final = tuple(_BASIC_PARAMS)
"""The methods that every reference client can be asked to call."""
PARAMS: Final[dict[str, Json]] = _BASIC_PARAMS | {
    "resources/subscribe": {"uri": RESOURCE},
    "resources/unsubscribe": {"uri": RESOURCE},
    "logging/setLevel": {"level": "info"},
    LISTEN: {"notifications": {}},
    "tasks/get": {"taskId": "a"},
    "tasks/result": {"taskId": "a"},
    "tasks/cancel": {"taskId": "a"},
    "tasks/list": {},
    "tasks/update": {"taskId": "a", "inputResponses": {}},
    "notifications/roots/list_changed": {},
    "notifications/progress": {"progressToken": "a", "progress": 1},
    ECHO: {"text": "a"},
    ECHOED: {"text": "a"},
}
"""All that a reference client may be able to send, each with the least that it needs."""
BARRIER: Final = {"op": "prompts/get", "params": {"name": "barrier"}}
"""The call that shows a session to be alive. Every revision has it, and none lets it be cached."""

_CAPABILITIES: Json = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "completions": {},
    "logging": {},
}
_TASK_CAPABILITY: Json = {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}
TASK: Final = messages.TASK
EXTENSION_TASK: Final = {name: one for name, one in TASK.items() if name != "ttl"} | {"ttlMs": TASK["ttl"]}
LONG_WAIT_MS: Final = 60_000
"""An interval for polling that no case outlasts."""
_RESULTS: dict[str, Json] = {
    **{method: {member: []} for method, member in LISTS.items()},
    "tools/list": {"tools": [{"name": TOOL, "inputSchema": {"type": "object"}}]},
    "prompts/list": {"prompts": [{"name": "the-prompt"}]},
    "resources/list": {"resources": [{"name": "the-resource", "uri": RESOURCE}]},
    "tools/call": {"content": []},
    "prompts/get": {"messages": []},
    "resources/read": {"contents": []},
    "completion/complete": {"completion": {"values": []}},
    "tasks/get": TASK | {"status": "completed"},
    "tasks/cancel": TASK | {"status": "cancelled"},
    "tasks/result": {"content": []},
    "tasks/list": {"tasks": []},
    ECHO: {"text": "a"},
    "initialize": {"capabilities": _CAPABILITIES, "serverInfo": {"name": "mcp-skew", "version": "1"}},
    "server/discover": {"capabilities": _CAPABILITIES},
}
_EXTENSION_RESULTS: dict[str, Json] = {
    tasks_extension.GET: EXTENSION_TASK | {"status": "completed", "result": {"content": []}},
    tasks_extension.CANCEL: {},
}
CACHEABLE: Final = (*LISTS, "resources/read", "server/discover")
# What a call may have beside `op`, `params` and `progress`, and what a `connect` may have in `options`.
_CALL_OPTIONS = {"call": str, "timeout_ms": int, "cache": str, "answers": dict, "resume_from": str}
_CONNECT_OPTIONS: dict[str, tuple[Json, ...] | type] = {
    "api": ("session", "group"),
    "version": ("legacy", "modern"),
    "cache": ("default", "own store", "failing store"),
    "handlers": ("none", "raising"),
    "capabilities": dict,
    "info": dict,
    "headers": dict,
    "accept": (True,),
    "fallback": (True,),
    "middleware": (True,),
    "extension": (True,),
    "keep_open": (True,),
    "read_incoming": (True,),
    "reports_progress": (True,),
    "tasks": ("run", "extension"),
}
# A URI or a template such as real servers list: one with a host, or a URN.
_ADDRESS = re.compile(r"([a-z][a-z0-9+.-]*://[A-Za-z0-9]|urn:[a-z0-9-]+:)[!-~]*")
# Release 0.1.0 did not ask a reference client to pass these on.
_LATER_PARAMS = ("_meta", "task", "inputResponses", "requestState")


def call_of(step: Step) -> dict[str, Json] | None:
    """The call that a step asks for, if it is not the server's own bytes."""
    message = step.message if isinstance(step, Send) else None
    return message if isinstance(message, dict) and "op" in message else None


def is_playable(case: Case) -> bool:
    """Whether each call is one that an ordinary caller could make, and the first step is a call."""
    calls = [call_of(step) for step in case.steps]
    if not calls or calls[0] is None or not (case.handshake or calls[0]["op"] == CONNECT):
        return False
    if case.transport == "stdio" and any(
        b"\n" in one.data.strip() and one.message is not ABSENT for one in case.sends
    ):
        return False  # It would be taken for one message, and reach the client as several lines.
    if get(calls[0], "options", "accept" if case.transport == "sse" else "fallback") is not ABSENT:
        return False  # Each is about one of the HTTP transports alone.
    if get(calls[0], "options", "version") == "modern" and not is_modern(case.revision):
        return False  # Such a client would skip the handshake that its server needs.
    if get(calls[0], "options", "tasks") == ("run" if is_modern(case.revision) else "extension"):
        return False  # Each kind of task belongs to one era.
    return all(_is_callable(call, index, len(calls)) for index, call in enumerate(calls) if call)


def _is_callable(call: dict[str, Json], index: int, count: int) -> bool:
    if not _is_timeout(call.get("timeout_ms", 100)):
        return False
    if call["op"] == CONNECT:
        options = call.get("options", {})
        return index == 0 and isinstance(options, dict) and all(map(_is_option, options, options.values()))
    if call["op"] == CLOSE:
        return index == count - 1
    if call["op"] == CANCEL:
        return index > 0 and isinstance(call.get("call"), str)
    if not isinstance(call["op"], str) or call["op"] not in PARAMS:
        return False
    params = call.get("params", {})
    least = PARAMS[call["op"]]
    if call["op"] == "completion/complete" and get(params, "ref", "type") == "ref/resource":
        least = least | {"ref": {"uri": RESOURCE}}
    if not _has_all(params, least):
        return False
    if any(type(call[name]) is not kind for name, kind in _CALL_OPTIONS.items() if name in call):
        return False
    if "wait" in call and (call["wait"] is not True or call["op"] not in ("tools/call", "tasks/get")):
        return False
    if call.get("cache", "use") not in ("use", "refresh", "bypass"):
        return False
    if not all(method in QUESTIONS and _is_answer(one) for method, one in call.get("answers", {}).items()):
        return False
    objects = (params.get(name, {}) for name in ("context", "_meta", "task"))
    return isinstance(params.get("cursor", ""), str) and all(isinstance(one, dict) for one in objects)


def _is_timeout(ms: Json) -> bool:
    return type(ms) is int and 100 <= ms <= 60_000


def _is_option(name: str, value: Json) -> bool:
    allowed = _CONNECT_OPTIONS.get(name, ())
    if name == "info":
        return _has_all(value, {"name": "", "version": ""})
    if name == "headers":
        return isinstance(value, dict) and all(isinstance(one, str) for one in value.values())
    if name == "capabilities":
        return isinstance(value, dict) and all(isinstance(one, dict) for one in value.values())
    return isinstance(allowed, tuple) and any(value == one and type(value) is type(one) for one in allowed)


def _is_answer(answer: Json) -> bool:
    match answer:
        case {"result": dict()} | {"error": {"code": int(), "message": str()}} | {"raise": str()}:
            return True
    return isinstance(answer, dict) and answer.keys() == {"hold"}


def _has_all(value: Json, least: Json) -> bool:
    if isinstance(least, dict):
        return isinstance(value, dict) and all(_has_all(get(value, key), one) for key, one in least.items())
    if not isinstance(least, str):
        return type(value) in (int, float)
    # A resource's name has to stay an address, and a reference's type what it is.
    if least == RESOURCE and isinstance(value, str) and _ADDRESS.fullmatch(value):
        return True
    return isinstance(value, str) and value.startswith(least[: least.rfind("/") + 1])


def features_of(case: Case) -> Iterator[str]:
    """What a reference client must list in its `ready` line before it is given this case."""
    for call in filter(None, map(call_of, case.steps)):
        if call["op"] == CONNECT:
            if "timeout_ms" in call and not case.handshake:
                yield "handshake_timeout"
            for name, value in call.get("options", {}).items():
                yield f"{name}={value}" if isinstance(value, str) else name
            continue
        with_option = tasks_extension.TASK_METHODS if options_of(case).get("tasks") == "extension" else ()
        if call["op"] not in (*BASIC, CLOSE, *with_option):
            yield call["op"]
        yield from (name for name in _CALL_OPTIONS if name in call)
        own = PARAMS.get(call["op"], {})
        yield from (name for name in _LATER_PARAMS if name in call.get("params", {}) and name not in own)
        yield from [f"wait={call['op']}"] * ("wait" in call)


def _connect_of(case: Case) -> Json:
    first = call_of(case.steps[0]) if case.steps else None
    return first if first and first["op"] == CONNECT else {}


def timeout_of(case: Case) -> int | None:
    """The client's own request timeout in milliseconds. Where there is one, silence stays unbroken."""
    timeout: int | None = _connect_of(case).get("timeout_ms")
    return timeout


def options_of(case: Case) -> dict[str, Json]:
    """How the client is to be configured."""
    options: dict[str, Json] = _connect_of(case).get("options", {})
    return options


def wire_method(op: str, revision: str) -> str:
    """The request that a call's scripted replies are for."""
    return op if op != CONNECT else "server/discover" if is_modern(revision) else "initialize"


def plain_result(method: str, revision: str) -> Json:
    result = (_RESULTS | _EXTENSION_RESULTS if is_modern(revision) else _RESULTS).get(method, {})
    if method == "initialize":
        tasks = {"tasks": _TASK_CAPABILITY} if revision == V2025_11_25 else {}
        return {"protocolVersion": revision} | result | {"capabilities": _CAPABILITIES | tasks}
    if not is_modern(revision):
        return result
    hints = {"ttlMs": 0, "cacheScope": "private"} if method in CACHEABLE else {}
    versions = {"supportedVersions": [revision]} if method == "server/discover" else {}
    return result | versions | hints | {"resultType": "complete"}


def offered_by_default(revision: str) -> Json:
    """The capabilities of a plain server."""
    return plain_result(wire_method(CONNECT, revision), revision)["capabilities"]


def asks_for_long_wait(task: Json) -> bool:
    """True for the state of a task that is not to be polled again for longer than any case lasts."""
    intervals = (get(task, name) for name in ("pollInterval", "pollIntervalMs"))
    return any(type(one) is int and one >= LONG_WAIT_MS // 2 for one in intervals)


def plain_reply(request: Json, revision: str) -> Json:
    """What a plain server answers to a request of a method that it knows."""
    method = request["method"]
    result = plain_result(method, revision)
    if method in LISTS and get(request, "params", "cursor") is not ABSENT:
        result = result | {LISTS[method]: []}
    elif method == LISTEN:
        result = result | {"_meta": {SUBSCRIPTION_KEY: request["id"]}}
    elif get(request, "params", "task") is not ABSENT:
        result = {"task": TASK}
    elif method == "server/discover" and is_modern(revision):
        # A plain server has the tasks extension for a client that has.
        is_wanted = tasks_extension.is_declared(get(request, "params", "_meta", CAPABILITIES_KEY))
        result = result | {"capabilities": _CAPABILITIES | (tasks_extension.DECLARATION if is_wanted else {})}
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def is_request(message: Json) -> bool:
    return isinstance(get(message, "method"), str) and "id" in message


def is_response(message: Json) -> bool:
    """Whether its envelope is so sound that any client can tell which request it ends."""
    if get(message, "jsonrpc") != "2.0" or json_type(get(message, "id")) not in ("string", "integer"):
        return False
    if message.keys() == {"jsonrpc", "id", "result"}:
        # Some SDKs count `_meta` and `resultType` as part of the envelope.
        if not isinstance(result := message["result"], dict):
            return False
        return result.get("_meta", {}) == {} and isinstance(result.get("resultType", ""), str)
    code, text = get(message, "error", "code"), get(message, "error", "message")
    return len(message) == 3 and type(code) is int and abs(code) < 2**53 and isinstance(text, str)


def ends_request(message: Json) -> bool:
    """Like `is_response`, but it allows a `_meta` whose keys no SDK looks into, or that ends a listen."""
    meta = get(message, "result", "_meta")
    if isinstance(meta, dict) and all(
        key == SUBSCRIPTION_KEY or (key.isalpha() and key.islower()) for key in meta
    ):
        return is_response(message | {"result": message["result"] | {"_meta": {}}})
    return is_response(message)
