"""Tools that use the rarer parts of the protocol. Only the variant `rich` has them, and only from 2025-11-25."""

from dataclasses import dataclass

from model.features import BINARY, Ask, Sleep, failed, text
from model.protocol import INVALID_PARAMS, D, Refusal, is_id, need, notification

LINK = {"mode": "url", "message": "Sign in.", "url": "https://form.invalid/a", "elicitationId": "link"}
ICON = {"src": f"data:image/png;base64,{BINARY}", "sizes": ["48x48", "any"]}
TRACEPARENT = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01"


def listed(**members):
    """Members of the tool's entry in `tools/list`."""

    def mark(tool):
        tool.listed = members
        return tool

    return mark


@listed(
    icons=[ICON],
    inputSchema={
        "type": "object",
        "properties": {"region": {"type": "string", "enum": ["north", "south"], "x-mcp-header": "Region"}},
        "required": ["region"],
    },
)
def route(call, arguments):
    if need(arguments, "region", str) not in ("north", "south"):
        raise Refusal(INVALID_PARAMS, "Unknown region")
    block = text("routed") | {"annotations": {"lastModified": "2025-01-12T15:00:58Z"}}
    return {"content": [block], "_meta": {"traceparent": TRACEPARENT}}


@dataclass
class AskForPart(Ask):
    """Needs a member of the capability, and not only the capability."""

    part: str = ""

    def allowed(self, declared):
        settings = declared.get(self.capability)
        return isinstance(settings, dict) and self.part in settings

    def required(self):
        return {self.capability: {self.part: {}}}


class AskForLink(AskForPart):
    def notices(self):
        return [notification("notifications/elicitation/complete", elicitationId=LINK["elicitationId"])]


class AskForSize(Ask):
    def result(self, answer):
        if not isinstance(answer, dict) or answer.get("action") != "accept":
            return super().result(answer)
        content = answer.get("content")
        size = content.get("size") if isinstance(content, dict) else None
        return {"content": [text(f"Size {size}.")]} if size in ("small", "large") else failed("No such size")


def ask_link(call, arguments):
    params = {name: value for name, value in LINK.items() if name != "elicitationId" or call.revision == D}
    return AskForLink("elicitation", "elicitation/create", params, "action", "url")


def ask_size(call, arguments):
    size = {"type": "string", "enum": ["small", "large"], "default": "small"}
    form = {"type": "object", "properties": {"size": size}, "required": ["size"]}
    return AskForSize(
        "elicitation", "elicitation/create", {"message": "Size?", "requestedSchema": form}, "action"
    )


def ask_with_tools(call, arguments):
    messages = [
        {"role": "user", "content": text("What time is it?")},
        {"role": "assistant", "content": {"type": "tool_use", "id": "use", "name": "clock", "input": {}}},
        {"role": "user", "content": [{"type": "tool_result", "toolUseId": "use", "content": []}]},
    ]
    params = {
        "messages": messages,
        "maxTokens": 8,
        "tools": [{"name": "clock", "inputSchema": {"type": "object"}}],
    }
    return AskForPart("sampling", "sampling/createMessage", params, "content", "tools")


def locked(call, arguments):
    if call.revision == D:
        raise Refusal(-32042, "Sign in first", {"elicitations": [LINK]})
    return failed("Sign in first")


def doomed(call, arguments):
    """As a task, it reports progress and then fails."""
    token = call.params.get("_meta", {}).get("progressToken")
    notices = [notification("notifications/progress", progressToken=token, progress=1)] * is_id(token)
    return Sleep(0.02, failed("It could not be done"), notices)


TOOLS = (route, ask_link, ask_size, ask_with_tools, locked, doomed)
