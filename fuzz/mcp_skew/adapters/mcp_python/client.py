"""The reference client on the official Python SDK; docs/reference-client.md gives its behaviour.

It catches an exception only where an ordinary caller would: around connecting, and around one call.
Importing starts nothing, so that it can be forked.
"""

import os
import warnings
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import anyio
import client_callbacks as callbacks
from client_control import Orders, emit, emit_error, wire
from client_sdk import HAS_CLIENT, HAS_PROGRESS, HTTP_TRANSPORT, OPTIONS, Client, completion, listing, timeout
from mcp.client.stdio import StdioServerParameters, stdio_client

RELAY = Path(__file__).resolve().parents[1] / "runtime" / "relay.py"
ABOUT_SERVER = ("capabilities", "serverInfo", "instructions")
LISTINGS = {
    "tools/list": "list_tools",
    "prompts/list": "list_prompts",
    "resources/list": "list_resources",
    "resources/templates/list": "list_resource_templates",
}


def _transport(setup: dict[str, Any]) -> Any:
    if setup["transport"] == "http":
        return HTTP_TRANSPORT(setup["url"])
    arguments = ["-I", "-S", str(RELAY), setup["socket"]]
    return stdio_client(StdioServerParameters(command=os.environ["MCP_SKEW_PYTHON"], args=arguments))


def _options(setup: dict[str, Any]) -> dict[str, Any]:
    # On 2026-07-28 a server may log only to a client that names a level.
    wanted: dict[str, Any] = {**callbacks.CALLBACKS, "cache": None, "log_level": "debug"}
    if (ms := setup.get("timeout_ms")) is not None:
        wanted["read_timeout_seconds"] = timeout(ms)
    return {name: value for name, value in wanted.items() if name in OPTIONS}


@asynccontextmanager
async def _draining(session: Any) -> AsyncIterator[None]:
    async with anyio.create_task_group() as group:
        group.start_soon(lambda: callbacks.drain(session, logs="logging_callback" not in OPTIONS))
        yield
        group.cancel_scope.cancel()


async def connect(stack: AsyncExitStack, setup: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The SDK's client, and what it tells its caller of the server, as in the result of `initialize`."""
    if HAS_CLIENT:
        client = await stack.enter_async_context(Client(_transport(setup), **_options(setup)))
        return client, {
            "protocolVersion": client.protocol_version,
            "capabilities": wire(getattr(client, "server_capabilities", None)),
            "serverInfo": wire(getattr(client, "server_info", None)),
            "instructions": getattr(client, "instructions", None),
        }
    read, write, *_ = await stack.enter_async_context(_transport(setup))
    session = await stack.enter_async_context(Client(read, write, **_options(setup)))
    if hasattr(session, "incoming_messages"):
        await stack.enter_async_context(_draining(session))
    return session, wire(await session.initialize())


def call(client: Any, order: dict[str, Any]) -> Any:
    """The one high-level call that an order asks for, to be awaited; None if the release has no such call."""
    params = order.get("params") or {}
    match order["op"]:
        case "ping":
            return client.send_ping()
        case "tools/call":
            wanted = HAS_PROGRESS and (order.get("progress") or params.get("progress"))
            options = {"progress_callback": callbacks.progress} if wanted else {}
            return client.call_tool(params["name"], params.get("arguments"), **options)
        case "prompts/get":
            return client.get_prompt(params["name"], params.get("arguments"))
        case "resources/read":
            return client.read_resource(params["uri"])
        case "completion/complete":
            return completion(client.complete, params)
        case op if op in LISTINGS:
            return listing(getattr(client, LISTINGS[op], None), params.get("cursor"))
    return None


async def perform(client: Any, order: dict[str, Any]) -> None:
    try:
        pending = call(client, order)
        if pending is None:
            emit("unsupported")
            return
        result = await pending
    except Exception as error:
        emit_error(error)
    else:
        emit("result", value=wire(result))


async def converse() -> None:
    orders = Orders()
    await orders.open()
    if (setup := await orders.next()) is None:
        return
    if setup["transport"] == "http" and HTTP_TRANSPORT is None:
        emit("error", error="this release has no Streamable HTTP client", code=None)
        return
    async with AsyncExitStack() as stack:
        try:
            client, told = await connect(stack, setup)
        except Exception as error:
            emit_error(error)
            return
        server = {name: told[name] for name in ABOUT_SERVER if told.get(name) is not None}
        emit("connected", version=told.get("protocolVersion"), server=server)
        while (order := await orders.next()) is not None and order["op"] != "close":
            await perform(client, order)
    emit("closed")


def main() -> None:
    """Follow orders until told to close."""
    # Ping and logging are deprecated from 2026-07-28, but earlier revisions have them.
    warnings.simplefilter("ignore")
    emit("ready", progress=HAS_PROGRESS, http=HTTP_TRANSPORT is not None)
    anyio.run(converse)


if __name__ == "__main__":
    main()
