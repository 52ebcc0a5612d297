"""Everything that differs between releases of `mcp`, found by looking and never by version number.

This module only chooses between spellings of the SDK's high-level API. It repairs nothing: a fault
of the release must reach the wire, and a feature that the release lacks is reported as absent.
"""

import importlib
import importlib.util
import warnings
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from declared import Part
from declared import takes as takes
from mcp.server.session import ServerSession as ServerSession
from wire_types import protocol_error as protocol_error
from wire_types import typed as typed
from wire_types import types as types

# scripts/check_adapters.py tells mypy the values of this name and HAS_RESOLVERS for each SDK.
HAS_MCPSERVER = importlib.util.find_spec("mcp.server.mcpserver") is not None

if HAS_MCPSERVER:
    from mcp.server import mcpserver as api
    from mcp.server.mcpserver import MCPServer as _Server
    from mcp.server.mcpserver import exceptions
    from mcp.server.mcpserver.exceptions import ToolError as ToolError
    from mcp.server.mcpserver.prompts import base as prompts
    from mcp.server.mcpserver.resources import FileResource as FileResource
    from mcp.server.mcpserver.utilities import func_metadata
else:
    from mcp.server import fastmcp as api
    from mcp.server.fastmcp import FastMCP as _Server
    from mcp.server.fastmcp import exceptions
    from mcp.server.fastmcp.exceptions import ToolError as ToolError
    from mcp.server.fastmcp.prompts import base as prompts
    from mcp.server.fastmcp.resources import FileResource as FileResource
    from mcp.server.fastmcp.utilities import func_metadata

if not TYPE_CHECKING:
    # Early releases inject the context only into a parameter annotated with the bare class.
    Context, Server = api.Context, _Server
elif HAS_MCPSERVER:
    Context = api.Context[Any, Any]
    Server = _Server[Any]
else:
    Context = api.Context[Any, Any, Any]
    Server = _Server[Any]

MEDIA_HELPERS: dict[str, Any] = {"image": api.Image, "audio": getattr(api, "Audio", None)}
UNSTRUCTURED = {"structured_output": False}
ALIASED: Any = {}
"""The configuration of a model whose members have aliases."""

HAS_OUTPUT_SCHEMAS = takes(_Server.tool, "structured_output")
HAS_COMPLETION = hasattr(_Server, "completion")
HAS_ELICITATION = hasattr(api.Context, "elicit")
# The resolvers for sampling and roots came after the one for elicitation.
HAS_RESOLVERS = hasattr(api, "Sample")
HAS_LISTENERS = hasattr(api.Context, "notify_tools_changed")
# Both came with 2026-07-28.
HAS_PARAMETER_HEADERS = hasattr(api.Context, "input_responses")
TAKES_OBJECTS = True
"""True if a handler need not be a function."""
HAS_LIFESPAN = importlib.util.find_spec("mcp.server.lowlevel.helper_types") is not None
NotFound: Any = getattr(exceptions, "ResourceNotFoundError", None)
"""What a template's handler raises for a resource that does not exist."""
# Before 2.0 a form takes only primitive types.
HAS_FORM_CHOICES = HAS_RESOLVERS
HAS_EXTENSIONS = importlib.util.find_spec("mcp.server.extension") is not None and hasattr(
    importlib.import_module("mcp.server.extension"), "ResourceProvider"
)
IN_EXTENSIONS = ("/tools/viewer", "/resources/view", "/resources/provided") * HAS_EXTENSIONS
"""The items that extensions.py declares."""

UriTemplate: Any = None
if importlib.util.find_spec("mcp.shared.uri_template"):
    UriTemplate = importlib.import_module("mcp.shared.uri_template").UriTemplate


def new_server(declared: Part, **more: Any) -> Server:
    """A server that writes as little to stderr as the SDK's options allow."""
    # Logging, sampling and roots are deprecated from 2026-07-28, but every revision still has them.
    warnings.filterwarnings("ignore", message="The (logging|sampling|roots) capability is deprecated")
    options = typed(declared["serverInfo"].options(_Server, *declared.value["serverInfo"]))
    options |= declared.options(_Server, "instructions")
    if takes(_Server, "cache_hints"):
        caching, hint = importlib.import_module("mcp.server.caching"), declared.value["caching"]
        hints = caching.CacheHint(hint["ttlMs"], hint["cacheScope"])
        options["cache_hints"] = dict.fromkeys(caching.CACHEABLE_METHODS, hints)
    else:
        declared.omit("caching")
    if HAS_EXTENSIONS:
        options["extensions"] = importlib.import_module("extensions").declared()
    else:
        declared["capabilities"].omit("extensions")
    return _Server(log_level=declared.value["logLevel"], **options, **more)


def lifespan_context(ctx: Any) -> Any:
    return ctx.request_context.lifespan_context


async def read_resource(ctx: Any, uri: str) -> list[str | bytes]:
    return [one.content for one in await ctx.read_resource(uri)]


def whole_result(result: Part) -> object:
    """What a tool returns to set the members of its result. None from a release that takes only content."""
    return (
        types.CallToolResult.model_validate(result.value)
        if hasattr(func_metadata, "CallToolResult")
        else None
    )


def notifier(notification: Part) -> Callable[[Context], Awaitable[None] | None]:
    """A function that sends a log message or progress from a tool."""
    params = notification["params"]
    if notification.value["method"] == "notifications/progress":
        progress = params.options(api.Context.report_progress, *params.value)
        return lambda ctx: ctx.report_progress(**progress)
    params.omit("_meta")
    level, data, logger = (params.value.get(name) for name in ("level", "data", "logger"))
    if logger is None:
        return lambda ctx: getattr(ctx, level)(data)
    if takes(api.Context.log, "data"):
        return lambda ctx: ctx.log(level, data, logger_name=logger)
    # The context takes only text, and four of the levels.
    send: Any = ServerSession.send_log_message
    if takes(send, "related_request_id"):
        return lambda ctx: send(ctx.session, level, data, logger, related_request_id=ctx.request_id)
    return lambda ctx: send(ctx.session, level, data, logger)


async def announce_lists(server: Server, ctx: Any) -> None:
    # Without listeners, the SDK declares that its lists are not announced.
    if not HAS_LISTENERS:
        return
    await ctx.notify_tools_changed()
    await ctx.notify_prompts_changed()
    await ctx.notify_resources_changed()


async def announce_resource(server: Server, ctx: Any, uri: str) -> None:
    await ctx.notify_resource_updated(uri)


def removers(server: Any) -> dict[str, Callable[[Part], None]]:
    """For each kind of item that the release can remove, a function that does."""
    by_kind = {
        "tools": getattr(server, "remove_tool", None),
        "prompts": getattr(server, "remove_prompt", None),
    }
    return {kind: partial(_remove, one) for kind, one in by_kind.items() if one}


def _remove(by_name: Callable[[str], None], item: Part) -> None:
    by_name(item.name)


def message(content: Any, role: str) -> prompts.Message:
    """One message of a prompt."""
    return prompts.UserMessage(content) if role == "user" else prompts.AssistantMessage(content)


def run_stdio(server: Server) -> None:
    server.run()
