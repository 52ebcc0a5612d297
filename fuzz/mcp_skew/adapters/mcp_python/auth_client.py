"""The reference client with the SDK's OAuth provider. docs/reference/reference-client.md gives its behaviour.

Importing starts nothing, so that it can be forked.
"""

import asyncio
import sys
import warnings
from contextlib import AsyncExitStack
from typing import Any

import anyio
import auth_app
import auth_provider
from client_control import Orders, describe, emit, emit_error, wire
from client_sdk import HAS_CLIENT, HTTP_TRANSPORT, Client, Session, find, parameters
from mcp.client.sse import sse_client

Order = dict[str, Any]
OAUTH: Any = auth_app if auth_app.App else auth_provider


async def connect(stack: AsyncExitStack, order: Order, storage: Any) -> Any:
    options = {
        "auth": OAUTH.provider(order["url"], order["auth"], storage),
        "headers": order["auth"].get("headers"),
    }
    if order["transport"] == "sse":
        transport = sse_client(order["url"], **options)
    elif "auth" in parameters(HTTP_TRANSPORT):
        transport = HTTP_TRANSPORT(order["url"], **options)
    else:
        http = find("mcp.shared._httpx_utils", "create_mcp_http_client")(**options)
        transport = HTTP_TRANSPORT(order["url"], http_client=await stack.enter_async_context(http))
    if HAS_CLIENT:
        return await stack.enter_async_context(Client(transport))
    read, write, *_ = await stack.enter_async_context(transport)
    session = await stack.enter_async_context(Session(read, write))
    await session.initialize()
    return session


async def perform(client: Any, order: Order) -> None:
    def call() -> Any:
        if order["op"] == "tools/list":
            return client.list_tools()
        return (client.call_tool if order["op"] == "tools/call" else client.get_prompt)(
            order["params"]["name"], {}
        )

    results = await asyncio.gather(*(call() for _ in range(order.get("times", 1))), return_exceptions=True)
    if errors := [one for one in results if isinstance(one, BaseException)]:
        emit_error(errors[0])
    else:
        emit("result", value=wire(results[0]))


async def one_connection(orders: Orders, opening: Order, storage: Any) -> Order | None:
    """Follow orders up to the one that ends the connection, which is returned.

    A failure of authorization may come out of the SDK's context manager, and not out of the call that met it.
    """
    order: Order | None = opening
    is_owed_outcome = True
    try:
        async with AsyncExitStack() as stack:
            client = await connect(stack, opening, storage)
            emit("connected", version=None, server={})
            order, is_owed_outcome = opening, False
            while (order := await orders.next()) and order["op"] not in ("connect", "close"):
                is_owed_outcome = True
                await perform(client, order)
                is_owed_outcome = False
            return order
    except Exception as error:
        if is_owed_outcome:
            emit_error(error)
        else:
            emit("stream-error", value=describe(error))
    has_next = order is not opening and (order is None or order["op"] in ("connect", "close"))
    return order if has_next else await orders.next()


async def converse() -> None:
    orders, storage = await Orders.from_stdin(), OAUTH.Storage()
    order = await orders.next()
    while order:
        if order["op"] == "connect":
            storage = OAUTH.Storage() if order["fresh"] else storage
            order = await one_connection(orders, order, storage)
            continue
        if order["op"] == "close":
            emit("closed")
        else:
            emit("error", error="NotConnected: the connection has ended", code=None)
        order = await orders.next()


def main() -> None:
    if not ((auth_app.App or auth_provider.Provider) and HTTP_TRANSPORT):
        sys.exit("unsupported")
    warnings.simplefilter("ignore")
    emit("ready", progress=False, http=True, sse="auth" in parameters(sse_client), features=OAUTH.FEATURES)
    anyio.run(converse)


if __name__ == "__main__":
    main()
