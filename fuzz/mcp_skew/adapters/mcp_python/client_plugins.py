"""What a caller can plug into the 2.x client: a cache's store, middleware and an extension."""

from functools import cache
from typing import Any, Literal

import mcp
from client_control import emit, wire
from client_sdk import find, types
from pydantic import BaseModel

ECHO, ECHOED = "example/echo", "notifications/example/echoed"
_STAMP = {"stamp": "middleware"}


class Text(BaseModel):
    text: str


class FailingStore:
    """A store that can neither read nor write, and whose first deletion fails too."""

    has_deleted = False

    async def get(self, *arguments: object) -> None:
        raise ConnectionError("the store is down")

    set = clear = get

    async def delete(self, key: object) -> None:
        had_deleted, self.has_deleted = self.has_deleted, True
        if not had_deleted:
            await self.get()


def _cache(kind: str | None) -> dict[str, object]:
    if kind is None or kind == "default":
        return {} if kind else {"cache": None}
    # The SDK's own store is made small, so that entries are pushed out.
    own = find("mcp.client", "InMemoryResponseCacheStore")
    store = own(max_entries=2) if kind == "own store" else FailingStore()
    config = find("mcp.client", "CacheConfig")
    return {"cache": config(store=store, partition="caller", target_id="server")}


async def _stamp(message: Any, call_next: Any) -> Any:
    return await call_next(message.with_meta(_STAMP))


@cache
def _methods() -> dict[str, Any]:
    method = vars(mcp)["Method"]
    return {ECHO: method(ECHO, Text, Text, name_param="text"), ECHOED: method(ECHOED, Text, None)}


@cache
def extension() -> Any:
    """The class of an extension with one request, one notification and one type of result."""
    base: Any = find("mcp.client", "ClientExtension")
    result: Any = types.Result

    class Echo(result):  # type: ignore[misc]
        result_type: Literal["echo"]
        text: str

    async def resolve(echo: Echo, context: object) -> object:
        return types.CallToolResult.model_validate({"content": [{"type": "text", "text": echo.text}]})

    async def echoed(params: Text) -> None:
        emit("notified", value={"method": ECHOED, "params": wire(params)})

    class Extension(base):  # type: ignore[misc]
        identifier = "invalid.example/echo"

        def claims(self) -> list[object]:
            return [find("mcp.client", "ResultClaim")(result_type="echo", model=Echo, resolve=resolve)]

        def notifications(self) -> list[object]:
            return [_methods()[ECHOED].client_binding(echoed)]

        def bind(self, client: Any) -> Any:
            async def send(method: str, text: str) -> object:
                action = client.request if method == ECHO else client.notify
                return await action(_methods()[method], Text(text=text))

            return send

    return Extension


def _extensions(options: dict[str, Any]) -> dict[str, object]:
    echo = extension()()
    if "api" not in options:
        return {"extensions": [echo, find("mcp.client", "advertise")("invalid.example/plain", {"a": 1})]}
    # A bare session takes an extension in parts, and leaves its results to the caller.
    parts = {"extensions": {echo.identifier: {}}, "result_claims": {echo.identifier: echo.claims()}}
    return {**parts, "notification_bindings": echo.notifications()}


def settings(options: dict[str, Any]) -> dict[str, object]:
    """The arguments of `Client` that the options ask for."""
    found = _cache(options.get("cache"))
    if "middleware" in options:
        stamp_incoming = find("mcp.client", "NotificationFilter")(lambda message: message.with_meta(_STAMP))
        found["middleware"] = [_stamp, stamp_incoming]
    if "extension" in options:
        found |= _extensions(options)
    return found
