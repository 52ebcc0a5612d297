"""The tasks extension, which from 2026-07-28 takes the place of the core's tasks.

Its methods exist only for a peer that declares it, so they are not in the table of methods. The shapes below
are written from its text. They leave out `resultType`, which has MUSTs of its own.
"""

from functools import lru_cache
from typing import Final

from hypothesis_mcp.jsontext import ABSENT, Json, get, items, put
from hypothesis_mcp.spec.methods import Sender
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY
from hypothesis_mcp.spec.schema import RevisionSchema
from hypothesis_mcp.spec.shapes import Schema

NAME: Final = "io.modelcontextprotocol/tasks"
DECLARATION: Final[Json] = {"extensions": {NAME: {}}}
"""What it adds to the capabilities of either side."""
GET, UPDATE, CANCEL = TASK_METHODS = ("tasks/get", "tasks/update", "tasks/cancel")
NOTIFICATION: Final = "notifications/tasks"
RESULT_TYPE: Final = "task"
TERMINAL: Final = ("completed", "failed", "cancelled")
"""The core's tasks end in the same ways."""
PAYLOADS: Final = {"input_required": "inputRequests", "completed": "result", "failed": "error"}
"""The member that each of these statuses comes with."""

_TEXT: Schema = {"type": "string"}
TASK: Final[Schema] = {
    "type": "object",
    "properties": {
        "taskId": _TEXT,
        "status": {"type": "string", "enum": ["working", "input_required", *TERMINAL]},
        "statusMessage": _TEXT,
        "createdAt": _TEXT,
        "lastUpdatedAt": _TEXT,
        "ttlMs": {"type": ["integer", "null"]},
        "pollIntervalMs": {"type": "integer"},
    },
    "required": ["taskId", "status", "createdAt", "lastUpdatedAt", "ttlMs"],
}


def _params(**members: Schema) -> Schema:
    named = {"_meta": {"$ref": "#/$defs/RequestMetaObject"}, "taskId": _TEXT} | members
    return {"type": "object", "properties": named, "required": list(named)}


_PARAMS = {
    GET: _params(),
    UPDATE: _params(inputResponses={"$ref": "#/$defs/InputResponses"}),
    CANCEL: _params(),
}


def _detailed(tool_result: Schema) -> Schema:
    """A task with what its status comes with. The text's own examples give a tool's result no `resultType` there."""
    inner = tool_result | {"required": [name for name in tool_result["required"] if name != "resultType"]}
    payloads = {
        "inputRequests": {"$ref": "#/$defs/InputRequests"},
        "result": inner,
        "error": {"$ref": "#/$defs/Error"},
    }
    needed = [
        {"if": {"properties": {"status": {"const": status}}}, "then": {"required": [name]}}
        for status, name in PAYLOADS.items()
    ]
    return TASK | {
        "properties": TASK["properties"] | payloads,
        "dependentSchemas": {"status": {"allOf": needed}},
    }


class _WithTasks(RevisionSchema):
    def __init__(self, revision: str, defs: dict[str, Schema]) -> None:
        super().__init__(revision, defs)
        self._results = {GET: _detailed(defs["CallToolResult"]), CANCEL: defs["Result"]}

    def has(self, method: str, sender: Sender) -> bool:
        return sender == "client" if method in TASK_METHODS else super().has(method, sender)

    def params(self, method: str) -> Schema:
        return _PARAMS.get(method) or super().params(method)

    def needs_params(self, method: str) -> bool:
        return method in TASK_METHODS or super().needs_params(method)

    def result(self, method: str) -> Schema:
        return self._results.get(method) or super().result(method)

    def is_from_extension(self, method: Json) -> bool:
        return method in TASK_METHODS


@lru_cache(maxsize=8)
def with_tasks(schema: RevisionSchema) -> RevisionSchema:
    """A modern revision's schema, with the extension's methods."""
    return _WithTasks(schema.revision, schema.defs)


def extensions_in(capabilities: Json) -> set[str]:
    declared = get(capabilities, "extensions")
    return set(declared) if isinstance(declared, dict) else set()


def is_declared(capabilities: Json) -> bool:
    return NAME in extensions_in(capabilities)


def declaring(params: Json) -> Json:
    """A request's params, with the extension among the client's capabilities."""
    return put(params, ("_meta", CAPABILITIES_KEY, "extensions", NAME), {})


def is_needed_by(method: Json, params: Json) -> bool:
    """True for a request that only a client with the extension may make."""
    listens = method == "subscriptions/listen" and bool(items(params, "notifications", "taskIds"))
    return listens or method in TASK_METHODS


def created_in(result: Json) -> Json:
    """The id of the task that a result hands out, or ABSENT. A wrong `resultType` does not undo a task."""
    id = get(result, "taskId")
    is_marked = get(result, "resultType") == RESULT_TYPE
    is_alike = get(result, "content") is ABSENT and isinstance(get(result, "status"), str)
    return id if isinstance(id, str) and (is_marked or is_alike) else ABSENT
