"""Write a tool: with the adapter's own handler where it has one, and otherwise from the data."""

from hypothesis_mcp.jsontext import Json, get
from mcp_skew.reference.declaration import declaration
from mcp_skew.report.minimal import asking, prompts
from mcp_skew.report.minimal.code import (
    CannotWrite,
    Code,
    accepted,
    block,
    call,
    literal,
    only_if,
    raising,
    typed,
)
from mcp_skew.report.minimal.declaring import LISTING, check_members, check_not_in_extension, decorator
from mcp_skew.report.minimal.definitions import Piece, function, quotes, singles_out
from mcp_skew.report.minimal.usage import Usage

_WRITTEN_IN = ("typed_tools", "tools", "census")
_BEHAVIOURS = ("result", "raises", "complains", "error", "notifies", "announces", "asks", "concludes")
_BLOCKS = {
    "text": "TextContent",
    "image": "ImageContent",
    "audio": "AudioContent",
    "resource_link": "ResourceLink",
    "resource": "EmbeddedResource",
}
_LATER_BLOCKS = ("audio", "resource_link")
_URL_REQUIRED = -32042
_HAS_LISTENERS = 'hasattr(Context, "notify_tools_changed")'
# For the tools that the adapter's `_POSSIBLE` confines to some releases.
_POSSIBLE = {
    "route": 'hasattr(Context, "input_responses")',
    "announce": _HAS_LISTENERS,
    "detach": 'hasattr(Context, "close_sse_stream")',
    "ask_choice": 'hasattr(api, "Sample")',
}
_ANNOUNCE_LISTS = [f"await ctx.notify_{kind}_changed()" for kind in ("tools", "prompts", "resources")]


def piece(name: str, tool: Json, usage: Usage) -> Piece:
    """Each tool is declared only on the releases where the adapter declares it."""
    if "task" in tool:  # Only the low-level server has tasks.
        return Piece("")
    check_not_in_extension("tools", name)
    if name not in _POSSIBLE and quotes("tools", "_POSSIBLE", name):
        raise CannotWrite(f"only some releases have {name}")
    needs = [_POSSIBLE[name]] if name in _POSSIBLE else []
    head = decorator("tool", tool, LISTING if "tools/list" in usage.words else ())
    for module in _WRITTEN_IN:
        if source := function(module, name):
            return Piece(only_if(needs, f"{head}\n{source}"), module)
    if name == "shelve":
        return Piece(_shelve(head, tool, usage), "typed_tools")
    return Piece(only_if(needs or _conditions(tool), _from_data(name, tool, head, usage)))


def _conditions(tool: Json) -> list[str]:
    requires, result = tool.get("requires", {}), tool.get("result", {"content": []})
    kinds = {one["type"] for one in result["content"]}
    found = [f'hasattr(types, "{_BLOCKS[kind]}")' for kind in _LATER_BLOCKS if kind in kinds]
    if "since" in requires:
        found.append(f'types.LATEST_PROTOCOL_VERSION >= "{requires["since"]}"')
    elif "elicitation" in requires.get("capabilities", {}):
        found.append('hasattr(Context, "elicit")')
    return found + ['hasattr(func_metadata, "CallToolResult")'] * (result.keys() != {"content"})


def _from_data(name: str, tool: Json, head: str, usage: Usage) -> str:
    check_members(name, tool, *_BEHAVIOURS, "requires", "answers", "transient")
    if singles_out("tools", name):
        raise CannotWrite(f"the adapter has code of its own for {name}")
    plain, with_context = f"{head}\ndef {name}() -> str", f"{head}\nasync def {name}(ctx: Context) -> str"
    match tool:
        case {"asks": _}:
            return asking.tool(name, tool, head, usage)
        case {"raises": message}:
            return block(plain, raising(message))
        case {"complains": message}:
            return block(plain, f"raise {call('ToolError', message)}")
        case {"error": error}:
            return block(with_context, *asking.checks(name, tool, usage), f"raise {_error(error)}")
        case {"announces": _}:
            updated = call("await ctx.notify_resource_updated", declaration().resources["readme"]["uri"])
            return block(with_context, *_ANNOUNCE_LISTS, updated, _return_text(tool))
        case {"notifies": notifications}:
            return block(with_context, *map(_notify, notifications), _return_text(tool))
        case {"result": result}:
            return block(f"{head}\ndef {name}()", f"return {_returned(result)}")
    raise CannotWrite(f"the data does not say what {name} does")


def _return_text(tool: Json) -> str:
    return f"return {literal(get(tool, 'result', 'content', 0, 'text'))}"


def _error(error: Json) -> Code:
    if error["code"] != _URL_REQUIRED:
        return call("protocol_error", **error)
    pages = [typed("ElicitRequestURLParams", one) for one in error["data"]["elicitations"]]
    return call("exceptions.UrlElicitationRequiredError", pages, error["message"])


def _notify(notification: Json) -> str:
    match notification["method"], notification["params"]:
        case "notifications/progress", {"progress": progress, **rest}:
            later = {str(name): value for name, value in rest.items() if name != "_meta"}
            return call("await ctx.report_progress", progress, *accepted("ctx.report_progress", later))
        case "notifications/message", {"level": level, "data": data, "logger": logger}:
            return call("await log", Code("ctx"), level, data, logger)
        case "notifications/message", {"level": level, "data": data}:
            return call("await sent", call(f"ctx.{level}", data))
    raise CannotWrite(f"a tool sends {notification['method']}")


def _returned(result: Json) -> str:
    if result.keys() != {"content"}:
        return typed("CallToolResult", result)
    blocks = [_block(one) for one in result["content"]]
    return literal(blocks if len(blocks) > 1 else next(iter(blocks), None))


def _block(content: Json) -> Code:
    """The SDK's helper where a block has nothing but its data, and else the block's own type."""
    if (kind := content["type"]) not in _BLOCKS:
        raise CannotWrite(f"a tool returns {kind}")
    own_type = typed(_BLOCKS[kind], content)
    if content.keys() != {"type", "data", "mimeType"}:
        return own_type
    data, subtype = call("base64.b64decode", content["data"]), content["mimeType"].partition("/")[2]
    helper = call(f"api.{kind.title()}", data=data, format=subtype)
    return Code(f'{helper} if hasattr(api, "Audio") else {own_type}') if kind == "audio" else helper


def _shelve(head: str, tool: Json, usage: Usage) -> str:
    """It adds and removes the transient tools and prompts in use. No release can remove a resource."""
    adding, removing = [], []
    for kind, write in (("tool", piece), ("prompt", prompts.piece)):
        is_removable = [f'hasattr(server, "remove_{kind}")'] * (kind != "tool")
        for name, item in usage.items(declaration(), f"{kind}s/list").items():
            if "transient" in item:
                adding.append(only_if(is_removable, write(name, item, usage).code))
                removing.append(only_if(is_removable, call(f"server.remove_{kind}", name)))
    handler = block(
        f"{head}\nasync def shelve(present: bool, ctx: Context) -> str",
        "global shelved",
        block("if present and not shelved", *adding or ["pass"]),
        block("elif shelved and not present", *removing or ["pass"]),
        "shelved = present",
        block(f"if {_HAS_LISTENERS}", *_ANNOUNCE_LISTS),
        _return_text(tool),
    )
    return only_if(['hasattr(server, "remove_tool")'], f"shelved = False\n\n{handler}")
