"""The middleware and extensions of 2.x, each doing a part of the reference's work where the release has it."""

import importlib
import importlib.util
from typing import Any

import mcp.server
from declared import SERVER, TOOLS

from low_level import changes
from low_level.call import Json

# What it holds differs between releases.
api: Any = mcp.server
MARKS_RESULTS = hasattr(api, "MethodMiddleware")
"""True if middleware sets the `_meta` of results, and not each handler."""

_ANNOUNCED = TOOLS["announce"]["announces"]


def _marking() -> Any:
    async def mark(self: object, ctx: Any, params: Any, call_next: Any) -> Any:
        result = await call_next(ctx, params)
        result.meta = (result.meta or {}) | SERVER.value["results"]["_meta"]
        return result

    class Marking(api.MethodMiddleware):  # type: ignore[misc]
        on_list_tools = on_list_prompts = on_list_resources = on_list_resource_templates = mark
        on_get_prompt = on_read_resource = on_completion = mark

    return Marking()


async def _mark_change(message: Any, call_next: Any) -> Any:
    """An event of the bus has no `_meta`, so a listen's notification gets it on the way out."""
    for change in _ANNOUNCED.value if message.context.method == "subscriptions/listen" else ():
        if change["method"] == message.method:
            message = message.with_meta(change["params"]["_meta"])
    return await call_next(message)


def _extension(name: str, declared: Json) -> Any:
    class Plain(api.Extension):  # type: ignore[misc]
        identifier = name

        def settings(self) -> Json:
            return declared

    return Plain()


def add_to(server: Any) -> None:
    extensions = SERVER.value["capabilities"]["extensions"]
    if hasattr(api, "apply_extensions"):
        api.apply_extensions(server, [_extension(*one) for one in extensions.items()])
    elif hasattr(server, "extensions"):
        server.extensions.update(extensions)
    else:
        SERVER["capabilities"].omit("extensions")
    if MARKS_RESULTS:
        server.middleware.append(_marking())
    if hasattr(api, "OutgoingMiddleware"):
        server.middleware.append(api.OutgoingMiddleware(_mark_change))
    elif changes.BUS:
        for change in _ANNOUNCED.parts():
            change["params"].omit("_meta")
    if importlib.util.find_spec("mcp.server.request_state"):
        sealing = importlib.import_module("mcp.server.request_state")
        security = sealing.RequestStateSecurity.ephemeral()
        server.middleware.append(sealing.RequestStateBoundary(security, default_audience=server.name))
