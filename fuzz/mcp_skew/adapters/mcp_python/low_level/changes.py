"""Keep what a client subscribes to, and tell it of changes as its era requires."""

import importlib
import importlib.util
from typing import Any

from low_level import reading
from low_level.call import Call, Json

_UPDATED = "notifications/resources/updated"

# The SDK's support for `subscriptions/listen`, which came with 2026-07-28.
listening: Any = importlib.util.find_spec("mcp.server.subscriptions") and importlib.import_module(
    "mcp.server.subscriptions"
)
BUS = listening and listening.InMemorySubscriptionBus()


def subscribe(call: Call, uri: str) -> None:
    reading.find(call, uri)
    call.client.subscriptions.add(uri)


def unsubscribe(call: Call, uri: str) -> None:
    call.client.subscriptions.discard(uri)


async def _publish(method: str, uri: str | None = None) -> None:
    if BUS and uri:
        await BUS.publish(listening.ResourceUpdated(uri))
    elif BUS:
        await BUS.publish(getattr(listening, f"{method.split('/')[1].title()}ListChanged")())


async def announce(call: Call, change: Json) -> None:
    """Send a notification of the data, with all its members."""
    uri = change["params"].get("uri")
    await _publish(change["method"], uri)
    if not call.is_modern and (change["method"] != _UPDATED or uri in call.client.subscriptions):
        await call.notify(change, is_related=False)


async def announce_lists(call: Call) -> None:
    """In both ways, as a handler for both eras would. An SDK drops what the client's era does not allow."""
    for kind in ("tool", "prompt", "resource"):
        await _publish(f"notifications/{kind}s/list_changed")
        await getattr(call.session, f"send_{kind}_list_changed")()
