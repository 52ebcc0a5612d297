"""Tools, prompts, resources and completion: what the model offers, whichever era asks."""

import base64
import json
from dataclasses import dataclass, field
from typing import ClassVar

from model.protocol import (
    INVALID_PARAMS,
    LEVELS,
    NO_RESOURCE,
    A,
    B,
    C,
    D,
    E,
    Refusal,
    is_id,
    need,
    notification,
)

MAX_NAP_MS = 300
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
    connection: object
    notices: list = field(default_factory=list)


@dataclass
class Sleep:
    """A tool's result that is not to be sent yet."""

    seconds: float
    result: dict
    notices: list = field(default_factory=list)
    """What it sends meanwhile, if it runs as a task."""


@dataclass
class Ask:
    """What a tool needs from the client, and the member that an answer must have."""

    capability: str
    method: str
    params: dict
    member: str
    _KINDS: ClassVar = {"content": dict | list, "action": str, "roots": list}

    def allowed(self, declared):
        settings = declared.get(self.capability)
        if not isinstance(settings, dict):
            return False
        return self.capability != "elicitation" or "form" in settings or "url" not in settings

    def required(self):
        return {self.capability: {"form": {}} if self.capability == "elicitation" else {}}

    def notices(self):
        """What goes ahead of the result in the legacy era."""
        return []

    def result(self, answer):
        if isinstance(answer, dict) and isinstance(answer.get(self.member), self._KINDS[self.member]):
            return {"content": [text("answered")]}
        return failed("The client did not answer")


def text(words):
    return {"type": "text", "text": words}


def failed(words):
    return {"content": [text(words)], "isError": True}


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
    content = [{"type": "image", "data": BINARY, "mimeType": "image/png"}]
    if "resources" in call.connection.options.features:
        content.append({"type": "resource", "resource": {"uri": "model://logo", "blob": BINARY}})
    if call.revision >= B:
        content.append({"type": "audio", "data": BINARY, "mimeType": "audio/wav"})
    if call.revision >= C:
        content.append({"type": "resource_link", "uri": "model://readme", "name": "readme"})
    return {"content": content}


def nap(call, arguments):
    ms = arguments.get("ms", 0)
    if type(ms) not in (int, float) or ms % 1:
        raise Refusal(INVALID_PARAMS, "ms must be an integer")
    return Sleep(ms / 1000 if 0 <= ms <= MAX_NAP_MS else 0, {"content": [text("rested")]})


def job(call, arguments):
    return Sleep(0.02, {"content": [text("worked")]})


def ask_model(call, arguments):
    params = {"messages": [{"role": "user", "content": text("Hello.")}], "maxTokens": 8}
    return Ask("sampling", "sampling/createMessage", params, "content")


def ask_user(call, arguments):
    params = {"message": "Who are you?", "requestedSchema": _object(name="string")}
    return Ask("elicitation", "elicitation/create", params, "action")


def ask_roots(call, arguments):
    return Ask("roots", "roots/list", {}, "roots")


def announce(call, arguments):
    subscriptions = call.connection.subscriptions
    tell = subscriptions.for_listeners if call.revision >= E else subscriptions.for_session
    call.notices += tell("model://readme")
    return {"content": [text("announced")]}


def toggle(call, arguments):
    call.connection.has_extra = not call.connection.has_extra
    call.notices.append(notification("notifications/tools/list_changed"))
    return {"content": [text("toggled")]}


def extra(call, arguments):
    return {"content": [text("extra")]}


TASK_SUPPORT = {"nap": "optional", "job": "required", "doomed": "optional"}


def offered(call):
    """The tools by name. On 2026-07-28 they may not depend on the connection."""
    connection, revision = call.connection, call.revision or A
    tools = [echo, measure, log, progress, media, nap, ask_model, ask_roots]
    tools += [ask_user] * (revision >= C) + [job] * (revision == D and connection.options.tasks)
    if connection.options.announces:
        tools += [announce] + ([toggle] + [extra] * connection.has_extra) * (revision < E)
    tools += connection.options.extra_tools * (revision >= D)
    return {tool.__name__: tool for tool in tools}


def _object(**types):
    members = {name: {"type": kind} for name, kind in types.items()}
    return {"type": "object", "properties": members, "required": list(members)}


def _page(call, member, entries):
    size = call.connection.options.page_size
    # One past the end too, so that a cursor outlives the tool that comes and goes.
    starts = {f"from-{start}": start for start in range(size, len(entries) + 1, size)}
    cursor = need(call.params, "cursor", str, None)
    if cursor is not None and cursor not in starts:
        raise Refusal(INVALID_PARAMS, "Invalid cursor")
    start = starts.get(cursor, 0)
    end = start + size
    return {member: entries[start:end]} | ({"nextCursor": f"from-{end}"} if end < len(entries) else {})


def list_tools(call):
    tools = []
    for name, tool in offered(call).items():
        entry = {
            "name": name,
            "inputSchema": _object(text="string") if tool in (echo, measure) else _object(),
        }
        if tool is nap:
            entry["inputSchema"] = _object(ms="integer") | {"required": []}
        if call.revision == D and call.connection.options.tasks and name in TASK_SUPPORT:
            entry["execution"] = {"taskSupport": TASK_SUPPORT[name]}
        if call.revision >= B:
            entry["annotations"] = {"readOnlyHint": True}
        if call.revision >= C and tool is measure:
            entry["outputSchema"] = _object(length="integer")
        tools.append(entry | getattr(tool, "listed", {}))
    return _page(call, "tools", tools)


def call_tool(call):
    name, arguments = need(call.params, "name", str), need(call.params, "arguments", dict, {})
    if name not in (tools := offered(call)):
        raise Refusal(INVALID_PARAMS, "Unknown tool")
    try:
        return tools[name](call, arguments)
    except Refusal as refusal:
        if refusal.error["code"] != INVALID_PARAMS:
            raise
        return failed(refusal.error["message"])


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
