"""Make the one call of the SDK's API that an order asks for."""

from typing import Any

import client_callbacks as callbacks
import client_plugins as plugins
from client_connect import Connection
from client_control import emit, wire
from client_sdk import (
    HAS_PROGRESS,
    Client,
    Metadata,
    Session,
    Unsupported,
    find,
    invoke,
    listing,
    model,
    parameters,
    reference,
    timeout,
)
from pydantic import TypeAdapter

_LISTINGS = {
    "tools/list": "list_tools",
    "prompts/list": "list_prompts",
    "resources/list": "list_resources",
    "resources/templates/list": "list_resource_templates",
}
# Each takes at most one argument, which is the param with this name.
_SIMPLE = {
    "ping": ("send_ping", None),
    "resources/subscribe": ("subscribe_resource", "uri"),
    "resources/unsubscribe": ("unsubscribe_resource", "uri"),
    "logging/setLevel": ("set_logging_level", "level"),
    "notifications/roots/list_changed": ("send_roots_list_changed", None),
}
# A group of sessions fetches these when it connects.
_GATHERED = ("tools/list", "prompts/list", "resources/list")
_TASKS = ("tasks/get", "tasks/result", "tasks/list", "tasks/cancel")
_HAS = {
    **dict.fromkeys(("call", "cancel", "_meta", "timeout_ms", "notifications/progress", *_SIMPLE), True),
    **dict.fromkeys((*_TASKS, "task", "wait=tasks/get"), hasattr(Session, "experimental")),
    **dict.fromkeys(("inputResponses", "requestState"), "request_state" in parameters(Client.call_tool)),
    **dict.fromkeys((plugins.ECHO, plugins.ECHOED), hasattr(Client, "extension")),
    "subscriptions/listen": hasattr(Client, "listen"),
    "cache": "cache_mode" in parameters(Client.list_tools),
    "answers": "sampling_callback" in parameters(Client),
    "resume_from": Metadata is not None,
}
CALL_FEATURES = [name for name, has in _HAS.items() if has]


async def call(connection: Connection, order: dict[str, Any]) -> Any:
    """What the caller gets, in wire form."""
    op, params = order["op"], order.get("params") or {}
    if op != "tools/call" and ("timeout_ms" in order or "resume_from" in order):
        raise Unsupported
    if op == "subscriptions/listen":
        await _listen(connection.client, order)
        return {}
    if connection.group and op in _GATHERED and not params:
        kind = op.partition("/")[0]
        return {kind: [wire(one) for one in getattr(connection.group, kind).values()]}
    if "wait" in order:
        states = [one async for one in connection.client.experimental.poll_task(params["taskId"])]
        return wire(states[-1])
    if op in _TASKS or "task" in params:
        return wire(await _task(getattr(connection.client, "experimental", None), op, params))
    return wire(await (_call_tool if op == "tools/call" else _plain)(connection, order))


def _plain(connection: Connection, order: dict[str, Any]) -> Any:
    client, op, params = connection.client, order["op"], order.get("params") or {}
    meta, cache_mode = params.get("_meta"), order.get("cache")
    if op in _LISTINGS:
        return listing(
            getattr(client, _LISTINGS[op], None), params.get("cursor"), meta, cache_mode=cache_mode
        )
    if op in _SIMPLE:
        method, name = _SIMPLE[op]
        return invoke(getattr(client, method, None), *([params[name]] if name else []), meta=meta)
    match op:
        case "prompts/get":
            return invoke(client.get_prompt, params["name"], params.get("arguments"), **_common(params))
        case "resources/read":
            return invoke(client.read_resource, params["uri"], cache_mode=cache_mode, **_common(params))
        case "completion/complete":
            context = params["context"].get("arguments") if "context" in params else None
            ref = reference(params["ref"])
            return invoke(client.complete, ref, params["argument"], context_arguments=context, meta=meta)
        case "notifications/progress":
            more = {"total": params.get("total"), "message": params.get("message"), "meta": meta}
            return invoke(
                client.send_progress_notification, params["progressToken"], params["progress"], **more
            )
        case plugins.ECHO | plugins.ECHOED if meta is None and hasattr(client, "extension"):
            return client.extension(plugins.extension())(op, params["text"])
    raise Unsupported


def _common(params: dict[str, Any]) -> dict[str, object]:
    """The arguments of every call that a server may answer by asking for input."""
    inputs = params.get("inputResponses")
    return {
        "meta": params.get("_meta"),
        "request_state": params.get("requestState"),
        "input_responses": inputs and TypeAdapter(model("InputResponses")).validate_python(inputs),
    }


def _name(order: dict[str, Any]) -> dict[str, str]:
    return {"call": order["call"]} if "call" in order else {}


def _call_tool(connection: Connection, order: dict[str, Any]) -> Any:
    params = order["params"]
    if "resume_from" in order:
        return _resume(connection.session, order)
    wants_progress = HAS_PROGRESS and (order.get("progress") or params.get("progress"))
    return invoke(
        (connection.group or connection.client).call_tool,
        params["name"],
        params.get("arguments"),
        progress_callback=callbacks.progress_for(_name(order)) if wants_progress else None,
        read_timeout_seconds=timeout(order.get("timeout_ms")),
        **_common(params),
    )


def _resume(session: Any, order: dict[str, Any]) -> Any:
    async def note(event_id: str) -> None:
        emit("resumable", value=event_id, **_name(order))

    request = model("CallToolRequest").model_validate({"method": order["op"], "params": order["params"]})
    # 1.x wants each request in a wrapper.
    if isinstance(wrapper := model("ClientRequest"), type):
        request = wrapper(request)
    metadata = Metadata(resumption_token=order["resume_from"], on_resumption_token_update=note)
    return invoke(session.send_request, request, model("CallToolResult"), metadata=metadata)


def _task(tasks: Any, op: str, params: dict[str, Any]) -> Any:
    if tasks is None:
        raise Unsupported
    meta = params.get("_meta")
    match op:
        case "tools/call":
            ttl = params["task"].get("ttl")
            return invoke(
                tasks.call_tool_as_task, params["name"], params.get("arguments"), ttl=ttl, meta=meta
            )
        case "tasks/get":
            return invoke(tasks.get_task, params["taskId"], meta=meta)
        case "tasks/result":
            return invoke(tasks.get_task_result, params["taskId"], model("CallToolResult"), meta=meta)
        case "tasks/cancel":
            return invoke(tasks.cancel_task, params["taskId"], meta=meta)
        case "tasks/list":
            return invoke(tasks.list_tasks, params.get("cursor"), meta=meta)
    raise Unsupported


async def _listen(client: Any, order: dict[str, Any]) -> None:
    wanted = order["params"]["notifications"]
    subscription = invoke(
        getattr(client, "listen", None),
        tools_list_changed=wanted.get("toolsListChanged"),
        prompts_list_changed=wanted.get("promptsListChanged"),
        resources_list_changed=wanted.get("resourcesListChanged"),
        resource_subscriptions=wanted.get("resourceSubscriptions"),
        meta=order["params"].get("_meta"),
    )
    as_notification = find("mcp.shared.subscriptions", "event_to_notification")
    async with subscription as events:
        emit("listening", value=wire(events.honored), **_name(order))
        async for event in events:
            notification = as_notification(event, {})
            uri = {"uri": event.uri} if hasattr(event, "uri") else {}
            emit("heard", value={"method": notification.method, **uri}, **_name(order))
