"""Everything that differs between releases of the `mcp` client, found by looking and never by version number.

This module only chooses between spellings of the API, and repairs nothing. It leaves the SDK's server alone.
"""

import importlib
import importlib.util
import inspect
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any

import mcp

# For a time the types were only in a package of their own.
if TYPE_CHECKING or importlib.util.find_spec("mcp.types"):
    from mcp import types as types
else:
    import mcp_types as types


class Unsupported(Exception):
    """The release has no such call, or cannot take one of its arguments."""


@cache
def parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(function).parameters)


def find(module: str, *names: str) -> Any:
    """The first of the names that a module has. None if it has none, or if there is no such module."""
    if importlib.util.find_spec(module) is None:
        return None
    members = importlib.import_module(module)
    return next((getattr(members, name) for name in names if hasattr(members, name)), None)


def model(*names: str) -> Any:
    """One of the SDK's types, by each name that it has had."""
    if (found := find(types.__name__, *names)) is None:
        raise Unsupported
    return found


# 2.x puts a `Client`, which probes for the server's era, above the session. Its drafts only wrap the session,
# and cannot say which revision was settled on.
HAS_CLIENT = isinstance(getattr(getattr(mcp, "Client", None), "protocol_version", None), property)
Session: Any = mcp.ClientSession
Client: Any = vars(mcp)["Client"] if HAS_CLIENT else Session
OPTIONS = parameters(Client)
HAS_PROGRESS = "progress_callback" in parameters(Client.call_tool)
HTTP_TRANSPORT = find("mcp.client.streamable_http", "streamable_http_client", "streamablehttp_client")
Metadata = find("mcp.shared.message", "ClientMessageMetadata")


def timeout(ms: float | None) -> float | timedelta | None:
    """A value for the option `read_timeout_seconds`."""
    if ms is None:
        return None
    takes_timedelta = "timedelta" in str(OPTIONS["read_timeout_seconds"].annotation)
    return timedelta(milliseconds=ms) if takes_timedelta else ms / 1000


def invoke(function: Any, *arguments: object, **wanted: object) -> Any:
    """Call a function with those of the keyword arguments that are not None."""
    options = {name: value for name, value in wanted.items() if value is not None}
    if function is None or not options.keys() <= parameters(function).keys():
        raise Unsupported
    return function(*arguments, **options)


def listing(method: Any, cursor: str | None, meta: object, **options: object) -> Any:
    """Call one of the client's `list_` methods."""
    given = {name: value for name, value in (("cursor", cursor), ("meta", meta)) if value is not None}
    if method is None or given.keys() <= parameters(method).keys():
        return invoke(method, **given, **options)
    members = {"_meta" if name == "meta" else name: value for name, value in given.items()}
    return invoke(method, params=model("PaginatedRequestParams").model_validate(members), **options)


def reference(ref: dict[str, Any]) -> object:
    names = ["PromptReference"] if ref["type"] == "ref/prompt" else ["ResourceTemplateReference"]
    return model(*names, "ResourceReference").model_validate(ref)
