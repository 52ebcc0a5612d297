"""Everything that differs between releases of `fastmcp`, found by looking and never by version number.

This module only chooses between spellings of the high-level API, and repairs nothing.
"""

import importlib
import importlib.util
import inspect
import os
import warnings
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

# Settings are read at import.
os.environ.update(
    FASTMCP_CHECK_FOR_UPDATES="off", FASTMCP_LOG_LEVEL="CRITICAL", FASTMCP_SERVER_LOG_LEVEL="CRITICAL"
)

from fastmcp import Context as Context
from fastmcp import FastMCP
from fastmcp.utilities import types as helpers

# For a time the types of `mcp` were only in a package of their own.
if TYPE_CHECKING or importlib.util.find_spec("mcp.types"):
    from mcp import types as types
else:
    import mcp_types as types

Image = helpers.Image
Message = Any
Handler = TypeVar("Handler", bound=Callable[..., Any])

HAS_AUDIO = hasattr(helpers, "Audio")
HAS_RESOURCE_LINK = hasattr(types, "ResourceLink")
HAS_COMPLETION = hasattr(FastMCP, "completion")
HAS_ELICITATION = hasattr(Context, "elicit")
HAS_LISTENERS = hasattr(FastMCP, "notify_tools_changed")
# Both came with 2026-07-28.
HAS_INPUT_REQUIRED = HAS_PARAMETER_HEADERS = hasattr(Context, "input_responses")


def takes(function: Callable[..., Any], parameter: str) -> bool:
    return parameter in inspect.signature(function).parameters


def new_server(name: str, version: str) -> "FastMCP[Any]":
    options: dict[str, Any] = {"version": version} if takes(FastMCP.__init__, "version") else {}
    # Logging, sampling and roots are deprecated from 2026-07-28, but every revision still has them.
    warnings.filterwarnings("ignore", message="The (logging|sampling|roots) capability is deprecated")
    return FastMCP(name, **options)


def read_only_tool(server: "FastMCP[Any]", *, content: bool = False) -> Callable[[Handler], Handler]:
    """The SDK's tool decorator. A `content` tool returns content blocks, so it has no output schema."""
    options: dict[str, Any] = {}
    if takes(server.tool, "annotations"):
        options["annotations"] = {"readOnlyHint": True}
    if content and takes(server.tool, "output_schema"):
        options["output_schema"] = None

    def register(handler: Handler) -> Handler:
        server.tool(**options)(handler)
        return handler

    return register


async def log(method: Callable[[str], Awaitable[None]], message: str) -> None:
    await method(message)


def audio(data: bytes, subtype: str) -> object:
    return helpers.Audio(data=data, format=subtype)


def notifier(server: "FastMCP[Any]", ctx: Context) -> "FastMCP[Any]":
    """What has the `notify_` methods."""
    return server


def message(content: object, role: str) -> Message:
    """One message of a prompt."""
    prompts = importlib.import_module("fastmcp.prompts")
    maker = getattr(prompts, "Message", None) or importlib.import_module("fastmcp.prompts.base").Message
    return maker(content=content, role=role)


def run_stdio(server: "FastMCP[Any]") -> None:
    options: dict[str, Any] = {"show_banner": False} if takes(server.run, "show_banner") else {}
    server.run(**options)
