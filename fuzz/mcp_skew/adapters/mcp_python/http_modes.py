"""The modes of the HTTP server, as options of the SDK. What a release takes is found by looking.

A reproduction copies `event_store` and `security`, so they use nothing else of the adapter.
"""

import importlib
import importlib.util
import inspect
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any
from uuid import uuid4

MODES = ("stateless", "json", "resumable")
SSE = "sse"
"""In place of a mode, it asks for the app of HTTP+SSE."""
RETRY_MS = 20
# Far more than a case sends. Without a limit, a long run would exhaust the server's memory.
KEPT_EVENTS = 1_000
HOSTS = ["127.0.0.1:*", "localhost:*"]


def takes(function: Callable[..., Any], parameter: str) -> bool:
    return parameter in inspect.signature(function).parameters


def event_store() -> Any:
    """The SDK leaves this to the author. It is told of streams and not of sessions, so one serves them all."""
    sdk = importlib.import_module("mcp.server.streamable_http")

    class InMemory(sdk.EventStore):  # type: ignore[misc, name-defined]
        def __init__(self) -> None:
            self.events: deque[tuple[str, str, Any]] = deque(maxlen=KEPT_EVENTS)

        async def store_event(self, stream_id: str, message: Any) -> str:
            self.events.append((event_id := uuid4().hex, stream_id, message))
            return event_id

        async def replay_events_after(self, last_event_id: str, send_callback: Any) -> str | None:
            stream = next((stream for id, stream, _ in self.events if id == last_event_id), None)
            # More may be stored while one is being sent, so the next is looked up each time.
            while following := self.after(last_event_id):
                last_event_id, message = following
                await send_callback(sdk.EventMessage(message, last_event_id))
            return stream

        def after(self, event_id: str) -> tuple[str, Any] | None:
            """The next event of the same stream. A priming event has no message, and is not replayed."""
            wanted = None
            for id, stream, message in self.events:
                if id == event_id:
                    wanted = stream
                elif stream == wanted and message is not None:
                    return id, message
            return None

    return InMemory()


def security() -> Any:
    """Settings that turn on the SDK's checks of `Host` and `Origin`."""
    settings = importlib.import_module("mcp.server.transport_security").TransportSecuritySettings
    return settings(allowed_hosts=HOSTS, allowed_origins=[f"http://{host}" for host in HOSTS])


def options(mode: str, is_offered: Callable[[str], bool]) -> dict[str, Any] | None:
    """Those that the release has. None if it lacks the one that makes the mode."""
    if mode not in MODES:
        return {}
    switch = {"stateless": "stateless_http", "json": "json_response", "resumable": "event_store"}[mode]
    if not is_offered(switch):
        return None
    wanted: dict[str, Any] = {switch: True}
    if mode == "json":
        wanted |= {"json_cancel_on_disconnect": True}
    if mode == "resumable":
        wanted = {switch: event_store(), "retry_interval": RETRY_MS}
    if is_offered("transport_security"):
        wanted["transport_security"] = security()
    return {name: value for name, value in wanted.items() if is_offered(name)}


def app(server: Any, mode: str, given: dict[str, Any] | None = None) -> Any:
    """The ASGI app of a server of `mcp`. None from a release that lacks the mode.

    `given` are the options that a user's script ran the server with.
    """
    if mode == SSE:
        make_app = getattr(server, "sse_app", None)
        return make_app and make_app(**_taken(make_app, given))
    if not hasattr(server, "streamable_http_app"):
        return None
    if takes(make_app := server.streamable_http_app, "stateless_http"):
        chosen = options(mode, lambda name: takes(make_app, name))
        return None if chosen is None else make_app(**_taken(make_app, given) | chosen)
    # Before 2.0 these are options of the constructor, which only keeps them until the app is made.
    settings = getattr(server, "settings", None)
    chosen = options(mode, lambda name: hasattr(settings, name) or hasattr(server, f"_{name}"))
    if chosen is None:
        return None
    for name, value in chosen.items():
        setattr(*((settings, name) if hasattr(settings, name) else (server, f"_{name}")), value)
    return server.streamable_http_app()


def new_app(server: Any, mode: str, given: dict[str, Any] | None = None) -> Any:
    """As `app`, for a server that may have had one. Before 2.0 it would reuse a manager that runs only once."""
    if hasattr(server, "_session_manager"):
        server._session_manager = None
    return app(server, mode, given)


def _taken(make_app: Callable[..., Any], given: dict[str, Any] | None) -> dict[str, Any]:
    """The address and the transport are the harness's to choose."""
    own = ("host", "port", "transport")
    return {name: value for name, value in (given or {}).items() if takes(make_app, name) and name not in own}


def low_level_app(server: Any, mode: str) -> Any:
    """1.x leaves it to the author to mount its session manager. None from a release without one."""
    if mode == SSE or hasattr(server, "streamable_http_app"):
        return app(server, mode)
    if not importlib.util.find_spec("mcp.server.streamable_http_manager"):
        return None
    from starlette.applications import Starlette
    from starlette.routing import Route

    kind = importlib.import_module("mcp.server.streamable_http_manager").StreamableHTTPSessionManager
    names = {"stateless_http": "stateless", "transport_security": "security_settings"}
    if (chosen := options(mode, lambda name: takes(kind, names.get(name, name)))) is None:
        return None
    guard = {"security_settings": security()} if takes(kind, "security_settings") else {}
    manager = kind(server, **guard | {names.get(name, name): value for name, value in chosen.items()})

    class Endpoint:
        """Starlette takes a function for a handler of requests, and any other callable for an app."""

        async def __call__(self, *asgi: Any) -> None:
            await manager.handle_request(*asgi)

    @asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        async with manager.run():
            yield

    return Starlette(routes=[Route("/mcp", Endpoint())], lifespan=lifespan)


def fastmcp_options(server: Any, make_app: Any, mode: str) -> dict[str, Any] | None:
    """The options of a `fastmcp` app for a mode. None from a release that lacks it."""
    if mode not in MODES or takes(make_app, "stateless_http"):
        return options(mode, lambda name: takes(make_app, name))
    # The first releases keep them in the server's settings.
    settings = getattr(server, "settings", None)
    chosen = options(mode, lambda name: hasattr(settings, name))
    for name, value in (chosen or {}).items():
        setattr(settings, name, value)
    return chosen and {}


def fastmcp_app(server: Any, mode: str, given: dict[str, Any] | None = None) -> Any:
    """As `app`, with the guard that `run` gives a server on loopback."""
    if mode == SSE and hasattr(server, "http_app"):
        guard = {"host_origin_protection": True}
        return server.http_app(transport=SSE, **_taken(server.http_app, guard | (given or {})))
    if mode == SSE:
        return app(server, mode)
    make_app = getattr(server, "http_app", None) or getattr(server, "streamable_http_app", None)
    if make_app is None or (chosen := fastmcp_options(server, make_app, mode)) is None:
        return None
    return make_app(**_taken(make_app, {"host_origin_protection": True} | (given or {})) | chosen)
