"""Hand the handlers to a `Server` of 2.x, as parameters of its constructor."""

import importlib
from collections.abc import Awaitable, Callable
from typing import Any

from declared import SERVER, takes
from wire_types import types

from low_level import calling, changes, plugins, reading
from low_level.base import Server, marked, new_server
from low_level.call import Call, Json
from low_level.lists import PROMPT_LIST, RESOURCE_LIST, TEMPLATE_LIST, TOOL_LIST, Listing

Handler = Callable[[Any, Any], Awaitable[Any]]


def _result(kind: Any, members: Json) -> Any:
    if "inputRequests" in members:
        kind = vars(types)["InputRequiredResult"]
    return kind.model_validate(members if plugins.MARKS_RESULTS else marked(members))


def _lister(listing: Listing, kind: Any) -> Handler:
    async def on_list(ctx: Any, params: Any) -> Any:
        return _result(kind, listing.page(Call(ctx), params.cursor if params else None))

    return on_list


async def on_call_tool(ctx: Any, params: Any) -> Any:
    tool = calling.find(call := Call(ctx), params.name)
    result = await calling.call_tool(call, tool, params.arguments or {}, params)
    return getattr(types, "CallToolResult" if "content" in result else "InputRequiredResult").model_validate(
        result
    )


async def on_read_resource(ctx: Any, params: Any) -> Any:
    return _result(types.ReadResourceResult, reading.read(Call(ctx), params.uri, params))


async def on_get_prompt(ctx: Any, params: Any) -> Any:
    return _result(
        types.GetPromptResult, await reading.get_prompt(Call(ctx), params.name, params.arguments, params)
    )


async def on_completion(ctx: Any, params: Any) -> Any:
    return _result(
        types.CompleteResult, await reading.complete(Call(ctx), params.ref, params.argument, params.context)
    )


async def on_subscribe_resource(ctx: Any, params: Any) -> types.EmptyResult:
    changes.subscribe(Call(ctx), params.uri)
    return types.EmptyResult()


async def on_unsubscribe_resource(ctx: Any, params: Any) -> types.EmptyResult:
    changes.unsubscribe(Call(ctx), params.uri)
    return types.EmptyResult()


async def on_set_logging_level(ctx: Any, params: Any) -> types.EmptyResult:
    Call(ctx).client.level = params.level
    return types.EmptyResult()


def _noting(text: str) -> Handler:
    """A handler of a client's notification, which tells a client that has asked for logs."""

    async def on_notification(ctx: Any, params: Any) -> None:
        if not (call := Call(ctx)).is_modern and call.client.level:
            await call.log({"level": "debug", "data": text})

    return on_notification


def build() -> Any:
    handlers = (on_call_tool, on_read_resource, on_get_prompt, on_completion)
    settings = (on_subscribe_resource, on_unsubscribe_resource, on_set_logging_level)
    options: Json = {one.__name__: one for one in (*handlers, *settings)} | {
        "on_list_tools": _lister(TOOL_LIST, types.ListToolsResult),
        "on_list_prompts": _lister(PROMPT_LIST, types.ListPromptsResult),
        "on_list_resources": _lister(RESOURCE_LIST, types.ListResourcesResult),
        "on_list_resource_templates": _lister(TEMPLATE_LIST, types.ListResourceTemplatesResult),
        "on_roots_list_changed": _noting("The roots have changed."),
        "on_progress": _noting("The client is making progress."),
    }
    if changes.BUS:
        options["on_subscriptions_listen"] = changes.listening.ListenHandler(changes.BUS)
    if takes(Server, "cache_hints"):
        caching, hint = importlib.import_module("mcp.server.caching"), SERVER.value["caching"]
        hints = caching.CacheHint(hint["ttlMs"], hint["cacheScope"])
        options["cache_hints"] = dict.fromkeys(caching.CACHEABLE_METHODS, hints)
    else:
        SERVER.omit("caching")
    plugins.add_to(server := new_server(**options))
    return server


def http_app(server: Any) -> Any:
    return server.streamable_http_app()
