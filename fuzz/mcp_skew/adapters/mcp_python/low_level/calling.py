"""Call the tools. Those whose point is a typed signature are left to the high-level API."""

import json
from typing import Any

import census
import questions
import typed_tools
from declared import OMITTED, TOOLS, Part
from pydantic import ValidationError
from wire_types import protocol_error, types

from low_level import asks, changes
from low_level.call import Call, Json, ToolFailure, invalid
from low_level.lists import TOOL_LIST, kept

MAX_STEPS = 5
_FOR_THE_SDK = ("io.modelcontextprotocol/", "progressToken")
_COMPUTED = ("echo", "nap", "route", "count", "about_request", "census", "omitted")
_BEHAVIOURS = ("result", "raises", "complains", "error", "asks")
_SINCE = {"audio": "2025-03-26", "resource_link": "2025-06-18"}
_TYPES = {"string": str, "integer": int, "boolean": bool}


def _has_types_for(tool: Part) -> bool:
    try:
        types.CallToolResult.model_validate(tool.value.get("result", {"content": []}))
    except ValidationError:
        return False
    return True


def omit_unserved() -> None:
    for tool in TOOLS.parts():
        is_plain = tool.name in _COMPUTED or any(one in tool for one in _BEHAVIOURS)
        if not (is_plain and questions.can_require(tool) and _has_types_for(tool)):
            tool.omit()


def find(call: Call, name: str) -> Part:
    if (tool := TOOL_LIST.named(call, name)) is None:
        raise invalid("Unknown tool.")
    return tool


def _checked(tool: Part, arguments: Json) -> Json:
    """The arguments that the schema names, with their defaults. Each is a string, an integer or a boolean."""
    schema, given = tool.value.get("inputSchema", {}), {}
    for name, own in schema.get("properties", {}).items():
        value = arguments.get(name, own.get("default"))
        given[name] = int(value) if isinstance(value, float) and value.is_integer() else value
        if type(given[name]) is not _TYPES[own["type"]]:
            raise ToolFailure(f"The argument {name} must be of type {own['type']}.")
    return given


async def _count(call: Call, steps: int) -> str:
    steps = max(0, min(steps, MAX_STEPS))
    for step in range(1, steps + 1):
        await call.progress({"progress": step, "total": steps})
    return f"Counted to {steps}."


async def _computed(call: Call, name: str, given: Json) -> str:
    match name:
        case "echo":
            return typed_tools.echo(**given)
        case "nap":
            return await typed_tools.nap(**given)
        case "route":
            return typed_tools.route(**given)
        case "count":
            return await _count(call, **given)
        case "census":
            return await census.census()
        case "about_request":
            return json.dumps(
                {key: one for key, one in call.meta.items() if not key.startswith(_FOR_THE_SDK)}
            )
    return json.dumps(sorted(OMITTED))


def _revision(call: Any) -> str:
    return questions.revision(call) or types.LATEST_PROTOCOL_VERSION


async def _run(call: Call, tool: Part, arguments: Json, params: Any) -> str | Json:
    given, data = _checked(tool, arguments), tool.value
    if tool.name in _COMPUTED:
        return await _computed(call, tool.name, given)
    if "asks" in tool:
        return await asks.ask(call, tool, params)
    if "raises" in tool:
        raise RuntimeError(data["raises"])
    if "complains" in tool:
        raise ToolFailure(data["complains"])
    if "error" in tool:
        asks.require(call, tool)
        raise protocol_error(**data["error"])
    if any(_revision(call) < _SINCE.get(block["type"], "") for block in data["result"]["content"]):
        raise ToolFailure("The revision lacks a type of content that this tool returns.")
    if tool.name == "shelve":
        call.shelf.has_extras = given["present"]
        await changes.announce_lists(call)
    for one in data.get("notifies", ()):
        await (call.log if one["method"] == "notifications/message" else call.progress)(one["params"])
    for change in data.get("announces", ()):
        await changes.announce(call, change)
    return kept(tool["result"])


def _said(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}]}


async def call_tool(call: Call, tool: Part, arguments: Json, params: Any = None) -> Json:
    """`params` are the request's, for the answers that a retry has from 2026-07-28."""
    try:
        result = await _run(call, tool, arguments, params)
    except ToolFailure as failure:
        return _said(str(failure)) | {"isError": True}
    return _said(result) if isinstance(result, str) else result
