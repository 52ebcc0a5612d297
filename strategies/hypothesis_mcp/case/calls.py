"""The vocabulary of a case for a client: calls that it is made to make, and a plain server's replies."""

from typing import Final

from hypothesis_mcp.case import Case, Send, Step
from hypothesis_mcp.jsontext import ABSENT, Json, get, json_type
from hypothesis_mcp.spec.methods import LISTS
from hypothesis_mcp.spec.revisions import is_modern

ID: Final = "$ID"
TOKEN: Final = "$TOKEN"
"""In a server's bytes, these strings stand for the id and progress token of the client's latest request."""
STATUS: Final = "Status"
"""On HTTP, a step with this among its headers is a whole response, not an event on a stream."""

CONNECT: Final = "connect"
CLOSE: Final = "close"
OUTCOMES: Final = ("result", "error", "unsupported", "connected", "closed")
"""The reports with which a reference client ends a call."""
TOOL: Final = "the-tool"
PARAMS: Final[dict[str, Json]] = {
    "ping": {},
    **{method: {} for method in LISTS},
    "tools/call": {"name": TOOL, "arguments": {}},
    "prompts/get": {"name": "the-prompt"},
    "resources/read": {"uri": "file:///the-resource"},
    "completion/complete": {
        "ref": {"type": "ref/prompt", "name": "the-prompt"},
        "argument": {"name": "a", "value": "a"},
    },
}
"""The methods that a reference client can call, each with the least that it needs."""
BARRIER: Final = {"op": "prompts/get", "params": {"name": "barrier"}}
"""The call that shows a session to be alive. Every revision has it, and none lets it be cached."""

_CAPABILITIES: Json = {
    "tools": {"listChanged": True},
    "prompts": {"listChanged": True},
    "resources": {"listChanged": True, "subscribe": True},
    "completions": {},
    "logging": {},
}
_RESULTS: dict[str, Json] = {
    **{method: {member: []} for method, member in LISTS.items()},
    "tools/list": {"tools": [{"name": TOOL, "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": []},
    "prompts/get": {"messages": []},
    "resources/read": {"contents": []},
    "completion/complete": {"completion": {"values": []}},
    "initialize": {"capabilities": _CAPABILITIES, "serverInfo": {"name": "mcp-skew", "version": "1"}},
    "server/discover": {"capabilities": _CAPABILITIES},
}
_CACHEABLE = (*LISTS, "resources/read", "server/discover")


def call_of(step: Step) -> dict[str, Json] | None:
    """The call that a step asks for, if it is not the server's own bytes."""
    message = step.message if isinstance(step, Send) else None
    return message if isinstance(message, dict) and "op" in message else None


def is_playable(case: Case) -> bool:
    """Whether each call is one that an ordinary caller could make, and the first step is a call."""
    calls = [call_of(step) for step in case.steps]
    if not calls or calls[0] is None or not (case.handshake or calls[0]["op"] == CONNECT):
        return False
    return all(_is_callable(call, index, len(calls)) for index, call in enumerate(calls) if call)


def _is_callable(call: dict[str, Json], index: int, count: int) -> bool:
    if call["op"] == CONNECT:
        timeout = call.get("timeout_ms", 100)
        return index == 0 and type(timeout) is int and 100 <= timeout <= 60_000
    if call["op"] == CLOSE:
        return index == count - 1
    if not isinstance(call["op"], str) or call["op"] not in PARAMS:
        return False
    params = call.get("params", {})
    if not _has_all(params, PARAMS[call["op"]]):
        return False
    return isinstance(params.get("cursor", ""), str) and isinstance(params.get("context", {}), dict)


def _has_all(value: Json, least: Json) -> bool:
    if isinstance(least, dict):
        return isinstance(value, dict) and all(_has_all(get(value, key), one) for key, one in least.items())
    # A resource's name has to stay an address, and a reference's type what it is.
    return isinstance(value, str) and value.startswith(least[: least.rfind("/") + 1])


def timeout_of(case: Case) -> int | None:
    """The client's own request timeout in milliseconds. Where there is one, silence stays unbroken."""
    first = call_of(case.steps[0]) if case.steps else None
    return first.get("timeout_ms") if first and first["op"] == CONNECT else None


def wire_method(op: str, revision: str) -> str:
    """The request that a call's scripted replies are for."""
    return op if op != CONNECT else "server/discover" if is_modern(revision) else "initialize"


def plain_result(method: str, revision: str) -> Json:
    result = _RESULTS.get(method, {})
    if method == "initialize":
        return {"protocolVersion": revision} | result
    if not is_modern(revision):
        return result
    hints = {"ttlMs": 0, "cacheScope": "private"} if method in _CACHEABLE else {}
    versions = {"supportedVersions": [revision]} if method == "server/discover" else {}
    return result | versions | hints | {"resultType": "complete"}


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


def status_of(step: Send) -> int | None:
    value = dict(step.http.headers).get(STATUS) if step.http else ABSENT
    return int(value) if isinstance(value, str) and value.isascii() and value.isdigit() else None
