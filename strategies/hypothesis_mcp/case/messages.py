"""Build lawful client messages for one revision."""

from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.jsontext import ABSENT, Json, get, put
from hypothesis_mcp.spec.methods import is_notification
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, RELATED_TASK_KEY, VERSION_KEY, is_modern

CLIENT_INFO = {"name": "mcp-skew", "version": "1"}


def envelope(method: str, params: Json = ABSENT, id: Json = 1) -> Json:
    """A message around params, untouched. A notification's method gets no id."""
    id = ABSENT if is_notification(method) else id
    message = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
    return {name: value for name, value in message.items() if value is not ABSENT}


def stamped(revision: str, method: str, params: Json) -> Json:
    """Params that name their revision, where the method has a place for it."""
    if not is_modern(revision):
        return put(params, ("protocolVersion",), revision) if method == "initialize" else params
    if is_notification(method):
        return params
    if get(params, "_meta", CAPABILITIES_KEY) is ABSENT:
        params = put(params, ("_meta", CAPABILITIES_KEY), {})
    return put(params, ("_meta", VERSION_KEY), revision)


def request(revision: str, method: str, params: Json = ABSENT, id: Json = 1) -> Json:
    return envelope(method, stamped(revision, method, params), id)


def harmless(revision: str, id: Json = 1, method: str | None = None) -> Json:
    """A request that changes nothing: by default, the one that every server of the revision has to answer."""
    return request(revision, method or ("server/discover" if is_modern(revision) else "ping"), id=id)


def commitment(revision: str, id: Json = 1) -> Json:
    """What follows `server/discover`, which is only a probe and leaves a server free to choose its era."""
    return request(revision, "tools/list", id=id)


def initialize(version: str, capabilities: Json = None, id: Json = 1) -> Json:
    params = {"protocolVersion": version, "capabilities": capabilities or {}, "clientInfo": CLIENT_INFO}
    return envelope("initialize", params, id)


def single(revision: str, message: Json, label: str = "") -> Case:
    """A case of one message, given as JSON or as bytes. `initialize` is its own handshake."""
    opens = not is_modern(revision) and get(message, "method") == "initialize"
    step = Send(message) if isinstance(message, bytes) else Send.json(message)
    return Case(revision, (step,), handshake=not opens, label=label)


OWN_ID_AS_TEXT = "$ID"
"""As the `id` of a scripted answer, it stands for the id of the server's request, as a string."""
REFUSAL = {"error": {"code": -32601, "message": "Method not found"}}
PLAIN_RESULTS: dict[str, Json] = {
    "roots/list": {"roots": [{"uri": "file:///absent", "name": "a"}]},
    "sampling/createMessage": {"role": "assistant", "content": {"type": "text", "text": "a"}, "model": "a"},
    "elicitation/create": {"action": "decline"},
}
_THEN = "2025-01-02T03:04:05Z"
TASK = {"taskId": "a", "status": "working", "createdAt": _THEN, "lastUpdatedAt": _THEN, "ttl": 60_000}
"""One of 2025-11-25, for whichever side the harness plays."""
_RESULTS = PLAIN_RESULTS | {
    "tasks/get": TASK | {"status": "completed"},
    "tasks/cancel": TASK | {"status": "cancelled"},
    "tasks/list": {"tasks": []},
    "tasks/result": {"_meta": {RELATED_TASK_KEY: {"taskId": TASK["taskId"]}}},
}


def plain_answer(method: str) -> Json:
    """A response to a server's request that is lawful on every revision, less `jsonrpc` and `id`."""
    return {"result": _RESULTS[method]} if method in _RESULTS else REFUSAL
