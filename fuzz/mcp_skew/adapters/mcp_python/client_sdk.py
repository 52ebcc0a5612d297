"""Everything that differs between releases of the `mcp` client, found by looking and never by version number.

This module only chooses between spellings of the API, and repairs nothing. It leaves the SDK's server alone.
"""

import importlib
import importlib.util
import inspect
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import mcp

# For a time the types were only in a package of their own.
if TYPE_CHECKING or importlib.util.find_spec("mcp.types"):
    from mcp import types as types
else:
    import mcp_types as types


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(function).parameters)


def _http_transport() -> Any:
    if importlib.util.find_spec("mcp.client.streamable_http") is None:
        return None
    module = importlib.import_module("mcp.client.streamable_http")
    return getattr(module, "streamable_http_client", None) or module.streamablehttp_client


# 2.x puts a `Client`, which probes for the server's era, above the session. Its drafts only wrap the session,
# and cannot say which revision was settled on.
HAS_CLIENT = isinstance(getattr(getattr(mcp, "Client", None), "protocol_version", None), property)
Client: Any = vars(mcp)["Client"] if HAS_CLIENT else mcp.ClientSession
OPTIONS = _parameters(Client)
HAS_PROGRESS = "progress_callback" in _parameters(Client.call_tool)
HTTP_TRANSPORT = _http_transport()


def timeout(ms: float) -> float | timedelta:
    """A value for the option `read_timeout_seconds`."""
    takes_timedelta = "timedelta" in str(OPTIONS["read_timeout_seconds"].annotation)
    return timedelta(milliseconds=ms) if takes_timedelta else ms / 1000


def listing(method: Any, cursor: str | None) -> Awaitable[Any] | None:
    """Call one of the client's `list_` methods. None if there is none, or if it cannot take the cursor."""
    if method is None:
        return None
    options: dict[str, object]
    if cursor is None:
        options = {}
    elif "cursor" in _parameters(method):
        options = {"cursor": cursor}
    elif "params" in _parameters(method):
        options = {"params": types.PaginatedRequestParams(cursor=cursor)}
    else:
        return None
    pending: Awaitable[Any] = method(**options)
    return pending


def completion(method: Any, params: dict[str, Any]) -> Awaitable[Any] | None:
    """Call the client's `complete`. None if it cannot take the context."""
    options = {"context_arguments": params["context"].get("arguments")} if "context" in params else {}
    if not options.keys() <= _parameters(method).keys():
        return None
    pending: Awaitable[Any] = method(_reference(params["ref"]), params["argument"], **options)
    return pending


def _reference(ref: dict[str, Any]) -> object:
    if ref["type"] == "ref/prompt":
        return types.PromptReference.model_validate(ref)
    model = getattr(types, "ResourceTemplateReference", None) or vars(types)["ResourceReference"]
    return model.model_validate(ref)
