"""Tools, prompts, resources and completion: what the model offers, whichever era asks."""

import base64
import json
from dataclasses import dataclass, field

from model.protocol import INVALID_PARAMS, LEVELS, NO_RESOURCE, B, C, E, Refusal, is_id, need, notification

PAGE_SIZE = 3
# Its standard Base64 differs from the URL-safe kind.
BINARY = base64.b64encode(b"\xfb\xff\xfe").decode()
NOTES = "model://notes/"
RESOURCES = {"model://readme": {"text": "Read me."}, "model://logo": {"blob": BINARY}}
PROMPT = {"name": "greet", "arguments": [{"name": "name", "required": True}, {"name": "tone"}]}


@dataclass
class Call:
    """One request being served, and the notifications that go ahead of its reply."""

    revision: str
    params: dict
    log_level: str | None
    notices: list = field(default_factory=list)


def text(words):
    return {"type": "text", "text": words}


def echo(call, arguments):
    return {"content": [text(need(arguments, "text", str))]}


def measure(call, arguments):
    measured = {"length": len(need(arguments, "text", str))}
    structured = {"structuredContent": measured} if call.revision >= C else {}
    return {"content": [text(json.dumps(measured))]} | structured


def log(call, arguments):
    if call.log_level in LEVELS[: LEVELS.index("info") + 1]:
        call.notices.append(notification("notifications/message", level="info", data="working"))
    return {"content": [text("logged")]}


def progress(call, arguments):
    if is_id(token := call.params.get("_meta", {}).get("progressToken")):
        for step in (1, 2):
            call.notices.append(
                notification("notifications/progress", progressToken=token, progress=step, total=2)
            )
    return {"content": [text("done")]}


def media(call, arguments):
    content = [
        {"type": "image", "data": BINARY, "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "model://logo", "blob": BINARY}},
    ]
    if call.revision >= B:
        content.append({"type": "audio", "data": BINARY, "mimeType": "audio/wav"})
    if call.revision >= C:
        content.append({"type": "resource_link", "uri": "model://readme", "name": "readme"})
    return {"content": content}


TOOLS = {tool.__name__: tool for tool in (echo, measure, log, progress, media)}


def _object(**types):
    members = {name: {"type": kind} for name, kind in types.items()}
    return {"type": "object", "properties": members, "required": list(members)}


def _page(call, member, entries):
    starts = {f"from-{start}": start for start in range(PAGE_SIZE, len(entries), PAGE_SIZE)}
    cursor = need(call.params, "cursor", str, None)
    if cursor is not None and cursor not in starts:
        raise Refusal(INVALID_PARAMS, "Invalid cursor")
    start = starts.get(cursor, 0)
    end = start + PAGE_SIZE
    return {member: entries[start:end]} | ({"nextCursor": f"from-{end}"} if end < len(entries) else {})


def list_tools(call):
    tools = []
    for name, tool in TOOLS.items():
        entry = {
            "name": name,
            "inputSchema": _object(text="string") if tool in (echo, measure) else _object(),
        }
        if call.revision >= B:
            entry["annotations"] = {"readOnlyHint": True}
        if call.revision >= C and tool is measure:
            entry["outputSchema"] = _object(length="integer")
        tools.append(entry)
    return _page(call, "tools", tools)


def call_tool(call):
    name, arguments = need(call.params, "name", str), need(call.params, "arguments", dict, {})
    if name not in TOOLS:
        raise Refusal(INVALID_PARAMS, "Unknown tool")
    try:
        return TOOLS[name](call, arguments)
    except Refusal as refusal:
        return {"content": [text(refusal.error["message"])], "isError": True}


def get_prompt(call):
    if need(call.params, "name", str) != PROMPT["name"]:
        raise Refusal(INVALID_PARAMS, "Unknown prompt")
    name = need(need(call.params, "arguments", dict), "name", str)
    return {"messages": [{"role": "user", "content": text(f"Greet {name}.")}]}


def read_resource(call):
    uri = need(call.params, "uri", str)
    body = {"text": uri.removeprefix(NOTES)} if uri.startswith(NOTES) else RESOURCES.get(uri)
    if body is None:
        raise Refusal(INVALID_PARAMS if call.revision >= E else NO_RESOURCE, "Resource not found")
    return {"contents": [{"uri": uri} | body]}


def complete(call):
    ref, argument = need(call.params, "ref", dict), need(call.params, "argument", dict)
    need(argument, "name", str)
    start = need(argument, "value", str)
    known = (("ref/prompt", "name", PROMPT["name"]), ("ref/resource", "uri", NOTES + "{topic}"))
    if not any(ref.get("type") == kind and ref.get(member) == value for kind, member, value in known):
        raise Refusal(INVALID_PARAMS, "Unknown reference")
    return {"completion": {"values": [word for word in ("ada", "alan", "grace") if word.startswith(start)]}}


def list_prompts(call):
    return _page(call, "prompts", [PROMPT])


def list_resources(call):
    return _page(call, "resources", [{"uri": uri, "name": uri.rpartition("/")[2]} for uri in RESOURCES])


def list_templates(call):
    return _page(call, "resourceTemplates", [{"uriTemplate": NOTES + "{topic}", "name": "note"}])


# Each method's capability and handler.
FEATURES = {
    "tools/list": ("tools", list_tools),
    "tools/call": ("tools", call_tool),
    "prompts/list": ("prompts", list_prompts),
    "prompts/get": ("prompts", get_prompt),
    "resources/list": ("resources", list_resources),
    "resources/templates/list": ("resources", list_templates),
    "resources/read": ("resources", read_resource),
    "completion/complete": ("completions", complete),
}
