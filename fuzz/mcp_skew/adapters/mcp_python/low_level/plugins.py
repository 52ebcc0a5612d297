"""The middleware and extensions of 2.x, each doing a part of the reference's work where the release has it."""

import importlib
import importlib.util
from typing import Any

import mcp.server
from declared import SERVER, TOOLS
from wire_types import types

from low_level import changes

# What it holds differs between releases.
api: Any = mcp.server
MARKS_RESULTS = hasattr(api, "MethodMiddleware")
"""True if middleware sets the `_meta` of results, and not each handler."""

_ANNOUNCED = TOOLS["announce"]["announces"]
((_EXTENSION, _SETTINGS),) = SERVER.value["capabilities"]["extensions"].items()
(_METHOD,) = SERVER.value["methods"]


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


class EchoParams(types.RequestParams):
    text: str


class EchoResult(types.Result):
    text: str


async def _echo(ctx: Any, params: EchoParams) -> EchoResult:
    return EchoResult(text=params.text)


def _extension() -> Any:
    class Plain(api.Extension):  # type: ignore[misc]
        identifier = _EXTENSION

        def settings(self) -> Any:
            return _SETTINGS

        def methods(self) -> list[Any]:
            return [vars(mcp)["Method"](_METHOD, EchoParams, EchoResult).server_binding(_echo)]

        def middleware_layers(self) -> list[Any]:
            return [api.OutgoingMiddleware(_mark_change)]

    return Plain()


def _add_by_hand(server: Any) -> None:
    """What the extension does, as far as a release without those can."""
    server.add_request_handler(_METHOD, EchoParams, _echo)
    if hasattr(server, "extensions"):
        server.extensions[_EXTENSION] = _SETTINGS
    else:
        SERVER["capabilities"].omit("extensions")
    for change in _ANNOUNCED.parts() if changes.BUS else ():
        change["params"].omit("_meta")


def add_to(server: Any) -> None:
    if hasattr(api, "apply_extensions") and hasattr(api, "OutgoingMiddleware") and hasattr(mcp, "Method"):
        api.apply_extensions(server, [_extension()])
    else:
        _add_by_hand(server)
    if MARKS_RESULTS:
        server.middleware.append(_marking())
    if importlib.util.find_spec("mcp.server.request_state"):
        sealing = importlib.import_module("mcp.server.request_state")
        security = sealing.RequestStateSecurity.ephemeral()
        server.middleware.append(sealing.RequestStateBoundary(security, default_audience=server.name))
