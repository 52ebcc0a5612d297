"""Declare the reference's tools. One whose result is fixed, or that only raises or asks, needs no code of its own."""

import base64
import json
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import asking
import census
import prompts
import questions
import resources
import sdk_compat as sdk
import typed_tools
from declared import FOLDER, OMITTED, PROMPTS, RESOURCES, TEMPLATES, TOOLS, Part
from pydantic import PydanticSchemaGenerationError
from sdk_compat import Context, types

Handler = Callable[..., Any]

MAX_STEPS = 5
# A request's own `_meta` has these only for the SDK to read.
_FOR_THE_SDK = ("io.modelcontextprotocol/", "progressToken", "progress_token")
_POSSIBLE = {
    "route": sdk.HAS_PARAMETER_HEADERS,
    "announce": sdk.HAS_LISTENERS,
    "invoked": sdk.TAKES_OBJECTS,
    "locate": sdk.UriTemplate is not None,
    "reread": sdk.HAS_LIFESPAN,
    "detach": hasattr(Context, "close_sse_stream"),
    "ask_choice": sdk.HAS_FORM_CHOICES,
}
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


def locate(
    template: Literal["post", "cell", "file", "part", "report", "branch", "rows", "search"], value: str
) -> str:
    parsed = sdk.UriTemplate.parse(TEMPLATES.value[template]["uriTemplate"])
    return str(
        parsed.expand({one.name: [value, value] if one.explode else value for one in parsed.variables})
    )


async def reread(ctx: Context) -> str:
    (first,) = await sdk.read_resource(ctx, sdk.lifespan_context(ctx)["uri"])
    return str(first)


def picture() -> Any:
    return sdk.MEDIA_HELPERS["image"](path=FOLDER / "pixel.png")


class Invoked:
    __name__ = "invoked"

    async def __call__(self) -> str:
        return "Invoked."


async def detach(ctx: Context) -> str:
    context: Any = ctx
    await context.close_sse_stream()
    return "Detached."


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


def _transient(items: Part) -> list[Part]:
    return [one for one in items.parts() if "transient" in one]


def _shelving(server: sdk.Server) -> Handler:
    shelved = False

    async def shelve(present: bool, ctx: Context) -> str:
        nonlocal shelved
        for items, add in ((TOOLS, _add), (RESOURCES, resources.add), (PROMPTS, prompts.add)):
            for item in _transient(items) if present != shelved else ():
                if item.pointer not in OMITTED:
                    (partial(add, server) if present else sdk.removers(server)[items.name])(item)
        shelved = present
        await sdk.announce_lists(server, ctx)
        return "Shelved."

    return shelve


def _handler(server: sdk.Server, tool: Part) -> Handler | None:
    """None for a tool that this release cannot have."""
    handlers: list[Handler] = [
        count,
        about_request,
        locate,
        reread,
        picture,
        Invoked(),
        detach,
        census.census,
    ]
    written = {one.__name__: one for one in (*typed_tools.HANDLERS, *handlers)}
    match tool.name:
        case name if not _POSSIBLE.get(name, True):
            return None
        case "shelve":
            return _shelving(server) if "tools" in sdk.removers(server) else None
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
        return _announcing(server, tool)
    return _notifying(tool) if "notifies" in tool else _returning(tool)


def _options(server: sdk.Server, tool: Part) -> dict[str, Any]:
    if not sdk.HAS_OUTPUT_SCHEMAS:
        tool.omit("outputSchema")
    members = tool.options(server.tool, "title", "description", "annotations", "icons", "_meta")
    return sdk.typed(members, of_tool=True)


def _add(server: sdk.Server, tool: Part) -> None:
    if (handler := _handler(server, tool)) is None:
        tool.omit()
        return
    options = _options(server, tool)
    if sdk.HAS_OUTPUT_SCHEMAS and handler.__name__ in ("<lambda>", "picture"):
        options |= sdk.UNSTRUCTURED
    try:
        server.tool(name=tool.name, **options)(handler)
    except PydanticSchemaGenerationError:
        # This is how a release says that it takes only types with a form in JSON.
        tool.omit()


def add_to(server: sdk.Server) -> None:
    for tool in TOOLS.parts():
        if "transient" not in tool and tool.pointer not in sdk.IN_EXTENSIONS:
            _add(server, tool)
    for items in (TOOLS, RESOURCES, PROMPTS):
        for item in _transient(items) if not sdk.removers(server).keys() >= {"tools", items.name} else ():
            item.omit()
    for tool in _transient(TOOLS):
        # So that what they lack is known before they are added.
        _options(server, tool)
