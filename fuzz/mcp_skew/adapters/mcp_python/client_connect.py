"""Connect the reference client, in the configuration that its first order asks for."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
import client_callbacks as callbacks
import client_plugins as plugins
import client_tasks
import mcp
from client_control import wire
from client_sdk import (
    HAS_CLIENT,
    HTTP_TRANSPORT,
    OPTIONS,
    Client,
    Session,
    find,
    model,
    parameters,
    timeout,
)
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client

RELAY = Path(__file__).resolve().parents[1] / "runtime" / "relay.py"
MODERN = "2026-07-28"
_ABOUT_SERVER = ("capabilities", "serverInfo", "instructions")
_GROUP = "mcp.client.session_group"
_HAS = {
    "api=session": hasattr(Session, "discover") and HAS_CLIENT,
    "api=group": find(_GROUP, "ClientSessionParameters") is not None,
    "version=legacy": "mode" in OPTIONS,
    "version=modern": "mode" in OPTIONS,
    **dict.fromkeys(("cache=default", "cache=own store", "cache=failing store"), "cache" in OPTIONS),
    "handshake_timeout": True,
    "capabilities": "sampling_callback" in OPTIONS,
    **dict.fromkeys(("handlers=none", "handlers=raising"), "message_handler" in OPTIONS),
    "info": "client_info" in OPTIONS,
    "headers": HTTP_TRANSPORT is not None,
    "middleware": "middleware" in OPTIONS,
    "extension": "extensions" in OPTIONS and hasattr(mcp, "Method"),
    "keep_open": "keep_open_on_network_error" in OPTIONS,
    "reports_progress": "sampling_callback" in OPTIONS,
    "tasks=run": "experimental_task_handlers" in OPTIONS,
    "read_incoming": hasattr(Session, "incoming_messages"),
}
CONNECT_FEATURES = [name for name, has in _HAS.items() if has]


@dataclass
class Connection:
    client: Any
    """What calls are made on: a `Client`, or a session."""
    told: dict[str, Any]
    """What the SDK tells its caller of the server, as in the result of `initialize`."""
    group: Any = None

    @property
    def session(self) -> Any:
        return getattr(self.client, "session", self.client)

    @property
    def version(self) -> str | None:
        return self.told.get("protocolVersion")

    @property
    def server(self) -> dict[str, Any]:
        return {name: self.told[name] for name in _ABOUT_SERVER if self.told.get(name) is not None}


def _relay(setup: dict[str, Any]) -> StdioServerParameters:
    arguments = ["-I", "-S", str(RELAY), setup["socket"]]
    return StdioServerParameters(command=os.environ["MCP_SKEW_PYTHON"], args=arguments)


async def _transport(stack: AsyncExitStack, setup: dict[str, Any]) -> Any:
    if setup["transport"] == "stdio":
        return stdio_client(_relay(setup))
    headers = setup.get("options", {}).get("headers")
    if setup["transport"] == "sse":
        return sse_client(setup["url"], headers=headers)
    if headers is None:
        return HTTP_TRANSPORT(setup["url"])
    if "headers" in parameters(HTTP_TRANSPORT):
        return HTTP_TRANSPORT(setup["url"], headers=headers)
    http = find("mcp.shared._httpx_utils", "create_mcp_http_client")(headers=headers)
    return HTTP_TRANSPORT(setup["url"], http_client=await stack.enter_async_context(http))


async def _server(stack: AsyncExitStack, setup: dict[str, Any]) -> Any:
    """The first argument of `Client`, in the shortest form that the release takes."""
    if setup["transport"] == "http" and "headers" not in setup.get("options", {}):
        return setup["url"]
    if setup["transport"] == "stdio" and "StdioServerParameters" in str(OPTIONS["server"].annotation):
        return _relay(setup)
    return await _transport(stack, setup)


def _settings(constructor: Any, setup: dict[str, Any]) -> dict[str, Any]:
    options = setup.get("options", {})
    declared = options.get("capabilities", dict.fromkeys(callbacks.FOR_CAPABILITY))
    wanted: dict[str, Any] = {
        **dict(pair for name, pair in callbacks.FOR_CAPABILITY.items() if name in declared),
        **callbacks.handlers(options.get("handlers")),
        # On 2026-07-28 a server may log only to a client that names a level.
        "log_level": "debug",
        "read_timeout_seconds": timeout(setup.get("timeout_ms")),
        "mode": {"legacy": "legacy", "modern": MODERN}.get(options.get("version"), "auto"),
        "keep_open_on_network_error": "keep_open" in options and setup["transport"] == "http",
        **plugins.settings(options),
    }
    for name in ("sampling", "elicitation"):
        if declared.get(name) and f"{name}_capabilities" in parameters(constructor):
            wanted[f"{name}_capabilities"] = model(f"{name.title()}Capability").model_validate(declared[name])
    if "info" in options:
        wanted["client_info"] = model("Implementation").model_validate(options["info"])
    return {name: value for name, value in wanted.items() if name in parameters(constructor)}


def _told(client: Any) -> dict[str, Any]:
    return {
        "protocolVersion": getattr(client, "protocol_version", None),
        "capabilities": wire(getattr(client, "server_capabilities", None)),
        "serverInfo": wire(getattr(client, "server_info", None)),
        "instructions": getattr(client, "instructions", None),
    }


@asynccontextmanager
async def _reading_incoming(session: Any) -> AsyncIterator[None]:
    async with anyio.create_task_group() as group:
        group.start_soon(lambda: callbacks.read_incoming(session, logs="logging_callback" not in OPTIONS))
        yield
        group.cancel_scope.cancel()


async def _in_group(stack: AsyncExitStack, setup: dict[str, Any]) -> Connection:
    # The hook is where a caller would tell several servers apart. With one, the names stay.
    group = find(_GROUP, "ClientSessionGroup")(component_name_hook=lambda name, server: name)
    await stack.enter_async_context(group)
    settings = find(_GROUP, "ClientSessionParameters")
    kind = {"http": "StreamableHttpParameters", "sse": "SseServerParameters"}.get(setup["transport"])
    server = find(_GROUP, kind)(url=setup["url"]) if kind else _relay(setup)
    session = await group.connect_to_server(server, settings(**_settings(settings, setup)))
    stack.push_async_callback(group.disconnect_from_server, session)
    return Connection(session, wire(getattr(session, "initialize_result", None)) or {}, group)


async def connect(stack: AsyncExitStack, setup: dict[str, Any]) -> Connection:
    options = setup.get("options", {})
    callbacks.ANSWERS.reports_progress = "reports_progress" in options
    if options.get("api") == "group":
        return await _in_group(stack, setup)
    if HAS_CLIENT and "api" not in options:
        client = Client(await _server(stack, setup), **_settings(Client, setup))
        return Connection(await stack.enter_async_context(client), _told(client))
    read, write, *_ = await stack.enter_async_context(await _transport(stack, setup))
    settings = _settings(Session, setup)
    if options.get("tasks") == "run":
        settings["experimental_task_handlers"] = await client_tasks.handlers(stack)
    session = await stack.enter_async_context(Session(read, write, **settings))
    if "read_incoming" in options:
        await stack.enter_async_context(_reading_incoming(session))
    if options.get("version") == "modern":
        await session.discover()
        return Connection(session, wire(session.discover_result) | _told(session))
    return Connection(session, wire(await session.initialize()))
