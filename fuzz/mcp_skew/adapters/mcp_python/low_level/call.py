"""One request as a handler sees it, and what is remembered of its client."""

import weakref
from dataclasses import dataclass, field
from typing import Any, get_args

import questions
from declared import takes
from pydantic import TypeAdapter
from wire_types import protocol_error, types

Json = dict[str, Any]

INVALID_PARAMS = -32602
_LEVELS = get_args(types.LoggingLevel)
_LEVEL_KEY = "io.modelcontextprotocol/logLevel"
_NOTIFICATION: TypeAdapter[Any] = TypeAdapter(types.ServerNotification)


class ToolFailure(Exception):
    """The tool's result is an error with this text."""


def invalid(message: str) -> Exception:
    return protocol_error(INVALID_PARAMS, message)


@dataclass
class Shelf:
    """What the server's lifespan holds."""

    has_extras: bool = False


@dataclass
class Client:
    """What a client of the handshake era has asked for."""

    level: str | None = None
    subscriptions: set[str] = field(default_factory=set)


_CLIENTS: dict[int, Client] = {}
# For a release with no lifespan.
_SHELF = Shelf()


@dataclass(frozen=True)
class Call:
    request_context: Any
    task: Any = None
    """The context of the task that does the work, if one does."""

    @property
    def session(self) -> Any:
        return self.request_context.session

    @property
    def shelf(self) -> Shelf:
        return getattr(self.request_context, "lifespan_context", _SHELF)

    @property
    def is_modern(self) -> bool:
        return str(getattr(self.request_context, "protocol_version", "")) >= questions.MODERN

    @property
    def meta(self) -> Json:
        """The request's `_meta`."""
        meta = self.request_context.meta or {}
        given = meta if isinstance(meta, dict) else meta.model_dump(exclude_unset=True)
        return {"progressToken" if key == "progress_token" else key: value for key, value in given.items()}

    @property
    def client(self) -> Client:
        """From 2.0 a session lasts for one request, so the params of the handshake stand for the connection."""
        handshake = self.session.client_params
        if (key := id(handshake)) not in _CLIENTS:
            _CLIENTS[key] = Client()
            if handshake is not None:
                weakref.finalize(handshake, _CLIENTS.pop, key)
        return _CLIENTS[key]

    def related(self, method: Any) -> Json:
        """The option of a session's method that sends its message on this request's stream."""
        has_option = takes(method, "related_request_id")
        return {"related_request_id": self.request_context.request_id} if has_option else {}

    async def notify(self, notification: Json, *, is_related: bool = True) -> None:
        send = self.session.send_notification
        await send(_NOTIFICATION.validate_python(notification), **(self.related(send) if is_related else {}))

    async def log(self, params: Json) -> None:
        least = self.meta.get(_LEVEL_KEY) if self.is_modern else self.client.level or _LEVELS[0]
        is_wanted = least in _LEVELS and _LEVELS.index(params["level"]) >= _LEVELS.index(least)
        if "_meta" in params:
            if is_wanted:
                await self.notify({"method": "notifications/message", "params": params})
        # From 2026-07-28 the session's own method holds back what the request did not ask for.
        elif is_wanted or self.is_modern:
            await self.session.send_log_message(**params, **self.related(self.session.send_log_message))

    async def progress(self, params: Json) -> None:
        if "_meta" not in params and hasattr(self.session, "report_progress"):
            await self.session.report_progress(**params)
        elif (token := self.meta.get("progressToken")) is not None:
            await self.notify(
                {"method": "notifications/progress", "params": params | {"progressToken": token}}
            )
