"""The names and codes that the model's parts share."""

A, B, C, D, E = "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"
LEGACY = (A, B, C, D)
META = "io.modelcontextprotocol/"
INFO = {"name": "model", "version": "1"}
LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")

PARSE_ERROR, INVALID_REQUEST, NOT_FOUND, INVALID_PARAMS = -32700, -32600, -32601, -32602
NO_RESOURCE, MISSING_CAPABILITY, UNSUPPORTED_VERSION = -32002, -32021, -32022


class Refusal(Exception):
    def __init__(self, code, message, data=None):
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})


def need(params, name, kind, *default):
    """A member of the given type. It is optional if a default is given."""
    if default and name not in params:
        return default[0]
    if not isinstance(params.get(name), kind):
        raise Refusal(INVALID_PARAMS, f"{name} must be a {kind.__name__}")
    return params[name]


def is_id(value):
    return type(value) in (str, int)


def success(id, result):
    return {"jsonrpc": "2.0", "id": id, "result": result}


def failure(id, code, message="Refused"):
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}


def notification(method, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params}
