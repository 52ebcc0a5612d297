"""Everything that differs between releases of `fastmcp`, found by looking and never by version number.

This module only chooses between spellings of the high-level API, and repairs nothing.
"""

import importlib
import os
import warnings
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from declared import SERVER, Part
from declared import takes as takes

# Settings are read at import.
_LEVEL = SERVER.value["logLevel"]
os.environ.update(FASTMCP_CHECK_FOR_UPDATES="off", FASTMCP_LOG_LEVEL=_LEVEL, FASTMCP_SERVER_LOG_LEVEL=_LEVEL)

from fastmcp import Context as Context  # noqa: E402
from fastmcp import FastMCP, tools  # noqa: E402
from fastmcp.exceptions import ToolError as ToolError  # noqa: E402
from fastmcp.resources import FileResource as FileResource  # noqa: E402
from fastmcp.utilities import types as helpers  # noqa: E402
from mcp.server.session import ServerSession as ServerSession  # noqa: E402
from wire_types import protocol_error as protocol_error  # noqa: E402
from wire_types import typed as typed  # noqa: E402
from wire_types import types as types  # noqa: E402

if TYPE_CHECKING:
    Server = FastMCP[Any]
else:
    Server = FastMCP

MEDIA_HELPERS: dict[str, Any] = {"image": helpers.Image, "audio": getattr(helpers, "Audio", None)}
UNSTRUCTURED = {"output_schema": None}
# It leaves it to each model whether a result has the aliases.
ALIASED: Any = {"serialize_by_alias": True}

HAS_OUTPUT_SCHEMAS = takes(FastMCP.tool, "output_schema")
HAS_COMPLETION = hasattr(FastMCP, "completion")
HAS_ELICITATION = hasattr(Context, "elicit")
HAS_LISTENERS = hasattr(FastMCP, "notify_tools_changed")
HAS_LIFESPAN = hasattr(Context, "lifespan_context")
HAS_FORM_CHOICES = TAKES_OBJECTS = False
IN_EXTENSIONS = ()
UriTemplate: Any = None
NotFound: Any = None
# Both came with 2026-07-28.
HAS_PARAMETER_HEADERS = hasattr(Context, "input_responses")


def new_server(declared: Part, **more: Any) -> Server:
    # Logging, sampling and roots are deprecated from 2026-07-28, but every revision still has them.
    warnings.filterwarnings("ignore", message="The (logging|sampling|roots) capability is deprecated")
    options = typed(declared["serverInfo"].options(FastMCP, *declared.value["serverInfo"]))
    # Its lifetime for a cached result is in whole seconds, and its log level leaves out the logs of `mcp`.
    declared.omit("caching", "logLevel")
    declared["capabilities"].omit("extensions")
    return FastMCP(**options, **declared.options(FastMCP, "instructions"), **more)


def lifespan_context(ctx: Context) -> Any:
    return ctx.lifespan_context


async def read_resource(ctx: Context, uri: str) -> list[str | bytes]:
    read: Any = await ctx.read_resource(uri)
    return [one.content for one in getattr(read, "contents", read)]


def whole_result(result: Part) -> object:
    """What a tool returns to set the members of its result. None from a release that cannot set one of them."""
    kind = getattr(tools, "ToolResult", None) or getattr(getattr(tools, "tool", None), "ToolResult", None)
    if kind is None or ("isError" in result and not takes(kind, "is_error")):
        return None
    content = types.CallToolResult.model_validate(result.value).content
    return kind(**result.options(kind, *result.value) | {"content": content})


def notifier(notification: Part) -> Callable[[Context], Awaitable[None]]:
    """A function that sends a log message or progress from a tool."""
    params = notification["params"]
    if notification.value["method"] == "notifications/progress":
        progress = params.options(Context.report_progress, *params.value)
        return lambda ctx: ctx.report_progress(**progress)
    params.omit("_meta")
    level, data, logger = (params.value.get(name) for name in ("level", "data", "logger"))
    # The context takes only text. Since it took `extra`, it sends an object that holds the text.
    if takes(Context.log, "extra") or not isinstance(data, str):
        params.omit("data")
    if logger is None:
        return lambda ctx: getattr(ctx, level)(data)
    return lambda ctx: ctx.log(message=str(data), level=level, logger_name=logger)


async def announce_lists(server: Server, ctx: Any) -> None:
    if HAS_LISTENERS:
        await server.notify_tools_changed()
        await server.notify_prompts_changed()
        await server.notify_resources_changed()
    # Those reach only a client that listens. Before `send_notification`, the SDK announced a change itself.
    if (
        hasattr(ctx, "send_notification")
        and getattr(ctx.request_context, "protocol_version", "") < "2026-07-28"
    ):
        # Until it had listeners, it declared only that its tools may change.
        for kind in ("Tool", "Prompt", "Resource") if HAS_LISTENERS else ("Tool",):
            await ctx.send_notification(vars(types)[f"{kind}ListChangedNotification"]())


async def announce_resource(server: Server, ctx: Context, uri: str) -> None:
    await server.notify_resource_updated(uri)


def removers(server: Any) -> dict[str, Callable[[Part], None]]:
    """For each kind of item that the release can remove, a function that does."""
    owner = getattr(server, "local_provider", server)
    by_kind: dict[str, Callable[[Part], None]] = {
        "tools": lambda item: owner.remove_tool(item.name),
        "prompts": lambda item: owner.remove_prompt(item.name),
        "resources": lambda item: owner.remove_resource(item.value["uri"]),
    }
    return {kind: one for kind, one in by_kind.items() if hasattr(owner, f"remove_{kind[:-1]}")}


def message(content: object, role: str) -> Any:
    """One message of a prompt."""
    prompts = importlib.import_module("fastmcp.prompts")
    maker = getattr(prompts, "Message", None) or importlib.import_module("fastmcp.prompts.base").Message
    return maker(content=content, role=role)


def run_stdio(server: Server) -> None:
    options: dict[str, Any] = {"show_banner": False} if takes(server.run, "show_banner") else {}
    server.run(**options)
