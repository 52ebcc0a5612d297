"""Everything that differs between releases of `mcp`, found by looking and never by version number.

This module only chooses between spellings of the SDK's high-level API. It repairs nothing: a fault
of the release must reach the wire, and a feature that the release lacks is reported as absent.
"""

import base64
import importlib.util
import inspect
import warnings
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

# For a time the types were only in a package of their own.
if TYPE_CHECKING or importlib.util.find_spec("mcp.types"):
    from mcp import types as types
else:
    import mcp_types as types

# scripts/check_adapters.py tells mypy the values of this name and HAS_RESOLVERS for each SDK.
HAS_MCPSERVER = importlib.util.find_spec("mcp.server.mcpserver") is not None

if HAS_MCPSERVER:
    from mcp.server import mcpserver as api
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.prompts import base as prompts
else:
    from mcp.server import fastmcp as api
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.prompts import base as prompts

if not TYPE_CHECKING:
    # Early releases inject the context only into a parameter annotated with the bare class.
    Context = api.Context
elif HAS_MCPSERVER:
    Context = api.Context[Any, Any]
else:
    Context = api.Context[Any, Any, Any]

Image = api.Image
Message = prompts.Message

HAS_AUDIO = hasattr(types, "AudioContent")
HAS_RESOURCE_LINK = hasattr(types, "ResourceLink")
HAS_COMPLETION = hasattr(Server, "completion")
HAS_ELICITATION = hasattr(api.Context, "elicit")
# The resolvers for sampling and roots came after the one for elicitation.
HAS_RESOLVERS = hasattr(api, "Sample")
HAS_LISTENERS = hasattr(api.Context, "notify_tools_changed")
# Both came with 2026-07-28.
HAS_PARAMETER_HEADERS = hasattr(api.Context, "input_responses")

Handler = TypeVar("Handler", bound=Callable[..., Any])


def _takes(function: Callable[..., Any], parameter: str) -> bool:
    return parameter in inspect.signature(function).parameters


def new_server(name: str, version: str) -> Server:
    """A server that writes as little to stderr as the SDK's options allow."""
    options: dict[str, Any] = {"version": version} if _takes(Server.__init__, "version") else {}
    # Logging is deprecated from 2026-07-28, but every revision still has it.
    warnings.filterwarnings("ignore", message="The logging capability is deprecated")
    return Server(name, log_level="CRITICAL", **options)


def read_only_tool(server: Server, *, content: bool = False) -> Callable[[Handler], Handler]:
    """The SDK's tool decorator. A `content` tool returns content blocks, so it has no output schema."""
    options: dict[str, Any] = {}
    if _takes(server.tool, "annotations"):
        options["annotations"] = types.ToolAnnotations.model_validate({"readOnlyHint": True})
    if content and _takes(server.tool, "structured_output"):
        options["structured_output"] = False

    def register(handler: Handler) -> Handler:
        server.tool(**options)(handler)
        return handler

    return register


async def log(method: Callable[[str], Awaitable[None] | None], message: str) -> None:
    """Call one of the context's logging methods, which early releases define as synchronous."""
    pending = method(message)
    if pending is not None:
        await pending


def related(ctx: Context) -> dict[str, Any]:
    """The option that puts a sampling request on the stream of the call that needs it, if there is one."""
    known = _takes(ctx.session.create_message, "related_request_id")
    return {"related_request_id": ctx.request_id} if known else {}


def audio(data: bytes, subtype: str) -> object:
    """A tool's return value for a sound: the SDK's helper, or the content block in releases without one."""
    if hasattr(api, "Audio"):
        return api.Audio(data=data, format=subtype)
    block = {"type": "audio", "data": base64.b64encode(data).decode(), "mimeType": f"audio/{subtype}"}
    return types.AudioContent.model_validate(block)


def notifier(server: Server, ctx: Context) -> Any:
    """What has the `notify_` methods."""
    return ctx


def message(content: Any, role: str) -> Message:
    """One message of a prompt."""
    return prompts.UserMessage(content) if role == "user" else prompts.AssistantMessage(content)


def run_stdio(server: Server) -> None:
    server.run()
