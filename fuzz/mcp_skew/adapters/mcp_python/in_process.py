"""The reference server's fronts and the reference client, for a fuzzer that runs them on its own event loop.

Each imports what it needs when it is called. Only one server may be imported, as each notes what it omits.
"""

import asyncio
from collections.abc import Callable
from importlib import import_module
from typing import Any

import http_modes

LOW_LEVEL = "low-level"


async def serve_stdio(mode: str) -> None:
    if mode == LOW_LEVEL:
        await import_module("low_level_server").serve()
    else:
        await import_module("server").server.run_stdio_async()


def http_app(mode: str) -> Any:
    """A new ASGI app, as an app's lifespan runs only once. None from a release that lacks the mode."""
    if mode == LOW_LEVEL:
        return import_module("low_level_server").http_app()
    return http_modes.new_app(import_module("server").server, mode)


async def run_client(orders: asyncio.StreamReader, report: Callable[[bytes], None]) -> None:
    client, control = import_module("client"), import_module("client_control")
    control.REPORT.set(report)
    client.say_ready()
    await client.converse(control.Orders(orders))
