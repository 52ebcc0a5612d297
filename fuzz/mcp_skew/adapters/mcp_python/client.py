"""The reference client on the official Python SDK; docs/reference/reference-client.md gives its behaviour.

It catches an exception only where an ordinary caller would: around connecting, and around one call.
Importing starts nothing, so that it can be forked.
"""

import warnings
from contextlib import AsyncExitStack
from typing import Any

import anyio
import client_callbacks as callbacks
from client_calls import CALL_FEATURES, call
from client_connect import CONNECT_FEATURES, Connection, connect
from client_control import Orders, emit, emit_error
from client_sdk import HAS_PROGRESS, HTTP_TRANSPORT, Unsupported


async def perform(connection: Connection, order: dict[str, Any]) -> None:
    name = {"call": order["call"]} if "call" in order else {}
    try:
        callbacks.ANSWERS.set(order.get("answers", {}))
        value = await call(connection, order)
    except Unsupported:
        emit("unsupported", **name)
    except Exception as error:
        emit_error(error, **name)
    else:
        emit("result", value=value, **name)


async def perform_aside(connection: Connection, order: dict[str, Any], scope: anyio.CancelScope) -> None:
    with scope:
        await perform(connection, order)
        return
    emit("error", error="Cancelled: by the caller", code=None, call=order["call"])


async def follow(orders: Orders, connection: Connection) -> None:
    scopes: dict[str, anyio.CancelScope] = {}
    async with anyio.create_task_group() as group:
        while (order := await orders.next()) is not None and order["op"] != "close":
            if order["op"] == "cancel":
                scopes[order["call"]].cancel()
                continue
            if "call" in order:
                scopes[order["call"]] = anyio.CancelScope()
                group.start_soon(perform_aside, connection, order, scopes[order["call"]])
            else:
                await perform(connection, order)
        for scope in scopes.values():
            scope.cancel()


async def converse(orders: Orders) -> None:
    if (setup := await orders.next()) is None:
        return
    if setup["transport"] == "http" and HTTP_TRANSPORT is None:
        emit("error", error="this release has no Streamable HTTP client", code=None)
        return
    async with AsyncExitStack() as stack:
        try:
            connection = await connect(stack, setup)
        except Exception as error:
            emit_error(error)
            return
        emit("connected", version=connection.version, server=connection.server)
        await follow(orders, connection)
    emit("closed")


def say_ready() -> None:
    features = [*CALL_FEATURES, *CONNECT_FEATURES]
    emit("ready", progress=HAS_PROGRESS, http=HTTP_TRANSPORT is not None, features=features)


async def converse_on_stdin() -> None:
    await converse(await Orders.from_stdin())


def main() -> None:
    """Follow orders until told to close."""
    # Ping and logging are deprecated from 2026-07-28, but earlier revisions have them.
    warnings.simplefilter("ignore")
    say_ready()
    anyio.run(converse_on_stdin)


if __name__ == "__main__":
    main()
