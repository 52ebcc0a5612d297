"""Declare the reference's tools. One whose result is fixed, or that only raises or asks, needs no code of its own."""

import base64
import json
from collections.abc import Callable
from typing import Any

import asking
import census
import prompts
import questions
import resources
import sdk_compat as sdk
import typed_tools
from declared import OMITTED, PROMPTS, RESOURCES, TOOLS, Part
from sdk_compat import Context, types

Handler = Callable[..., Any]

MAX_STEPS = 5
# A request's own `_meta` has these only for the SDK to read.
_FOR_THE_SDK = ("io.modelcontextprotocol/", "progressToken", "progress_token")
_BLOCKS = {
    "text": "TextContent",
    "image": "ImageContent",
    "audio": "AudioContent",
    "resource_link": "ResourceLink",
    "resource": "EmbeddedResource",
}


async def count(ctx: Context, steps: int = 3) -> str:
    steps = max(0, min(steps, MAX_STEPS))
    for step in range(1, steps + 1):
        await ctx.report_progress(step, steps)
    return f"Counted to {steps}."


def about_request(ctx: Context) -> str:
    meta = ctx.request_context and ctx.request_context.meta
    given = meta if isinstance(meta, dict) else getattr(meta, "model_extra", None) or {}
    return json.dumps({key: value for key, value in given.items() if not key.startswith(_FOR_THE_SDK)})


def _block(block: dict[str, Any]) -> object:
    """The SDK's helper where a block has nothing but its data, and else the block's own type."""
    helper = sdk.MEDIA_HELPERS.get(block["type"])
    if helper and block.keys() == {"type", "data", "mimeType"}:
        return helper(data=base64.b64decode(block["data"]), format=block["mimeType"].partition("/")[2])
    return getattr(types, _BLOCKS[block["type"]]).model_validate(block)


def _returning(tool: Part) -> Handler | None:
    result = tool["result"]
    content = result["content"].value
    if not all(hasattr(types, _BLOCKS[block["type"]]) for block in content):
        return None
    blocks = [_block(block) for block in content]
    if result.value.keys() == {"content"}:
        returned = blocks if len(blocks) > 1 else next(iter(blocks), None)
    elif (returned := sdk.whole_result(result)) is None:
        return None
    return lambda: returned


def _notifying(tool: Part) -> Handler:
    senders = [sdk.notifier(one) for one in tool["notifies"].parts()]

    async def handler(ctx: Context) -> str:
        for send in senders:
            # Early releases log synchronously.
            if (pending := send(ctx)) is not None:
                await pending
        return str(tool.value["result"]["content"][0]["text"])

    return handler


def _announcing(server: sdk.Server, tool: Part) -> Handler:
    for one in tool["announces"].parts():
        one["params"].omit("_meta")

    async def handler(ctx: Context) -> str:
        await sdk.announce_lists(server, ctx)
        await sdk.announce_resource(server, ctx, RESOURCES.value["readme"]["uri"])
        return str(tool.value["result"]["content"][0]["text"])

    return handler


def _raising(error: Callable[[], Exception]) -> Handler:
    def handler() -> str:
        raise error()

    return handler


def _rejecting(tool: Part) -> Handler:
    async def handler(ctx: Context) -> str:
        questions.require(ctx, tool)
        raise sdk.protocol_error(**tool["error"].value)

    return handler


def _shelving(server: sdk.Server) -> Handler:
    shelved = False

    async def shelve(present: bool, ctx: Context) -> str:
        nonlocal shelved
        if present and not shelved:
            _add(server, TOOLS["extra"])
            resources.add(server, RESOURCES["extra"])
            prompts.add(server, PROMPTS["extra"])
        elif shelved and not present:
            sdk.remove(server, "extra", RESOURCES.value["extra"]["uri"])
        shelved = present
        await sdk.announce_lists(server, ctx)
        return "Shelved."

    return shelve


def _handler(server: sdk.Server, tool: Part) -> Handler | None:
    """None for a tool that this release cannot have."""
    handlers: list[Handler] = [*typed_tools.HANDLERS, count, about_request, census.census]
    written = {one.__name__: one for one in handlers}
    match tool.name:
        case "route" if not sdk.HAS_PARAMETER_HEADERS:
            return None
        case "shelve":
            return _shelving(server) if sdk.HAS_REMOVAL else None
        case "omitted":
            return lambda: json.dumps(sorted(OMITTED))
        case name if name in written:
            return written[name]
    if "task" in tool or not questions.can_require(tool):
        return None
    if "asks" in tool:
        return asking.handler(tool)
    if "raises" in tool:
        return _raising(lambda: RuntimeError(tool.value["raises"]))
    if "complains" in tool:
        return _raising(lambda: sdk.ToolError(tool.value["complains"]))
    if "error" in tool:
        return _rejecting(tool)
    if "announces" in tool:
        return _announcing(server, tool) if sdk.HAS_LISTENERS else None
    return _notifying(tool) if "notifies" in tool else _returning(tool)


def _add(server: sdk.Server, tool: Part) -> None:
    if (handler := _handler(server, tool)) is None:
        tool.omit()
        return
    options = sdk.typed(
        tool.options(server.tool, "title", "description", "annotations", "icons", "_meta"), True
    )
    if not sdk.HAS_OUTPUT_SCHEMAS:
        tool.omit("outputSchema")
    elif handler.__name__ == "<lambda>":
        options |= sdk.UNSTRUCTURED
    server.tool(name=tool.name, **options)(handler)


def add_to(server: sdk.Server) -> None:
    for tool in TOOLS.parts():
        if "transient" not in tool:
            _add(server, tool)
    for one in (TOOLS, RESOURCES, PROMPTS):
        if not sdk.HAS_REMOVAL:
            one["extra"].omit()
    if not sdk.REMOVES_RESOURCES:
        RESOURCES["extra"].omit()
