"""A server's HTTP app, called as ASGI behind the same link as a real server's sockets."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from mcp_skew.inprocess.loop import START_SECONDS, Loop
from mcp_skew.model.trace import Ended
from mcp_skew.protocol.actions import (
    Action,
    DropRequest,
    Input,
    RawRequest,
    ResponseData,
    ResponseEnd,
    ResponseHead,
    StartRequest,
)
from mcp_skew.protocol.address import Address, header

AsgiEvent = dict[str, Any]
# What an HTTP server refuses in a header before any app sees it.
_NOT_HTTP = frozenset("\x00\n\r\x0b\x0c")


class App:
    """An app within its lifespan. The address is only what its requests claim; nothing listens there."""

    def __init__(self, loop: Loop, app: Callable[..., Any]) -> None:
        self.address = Address("http://127.0.0.1:8000/mcp")
        self.loop, self.app = loop, app
        self.fit, self.is_closed = True, False
        self.tasks: set[asyncio.Task[None]] = set()
        events = asyncio.Queue[AsgiEvent]()
        events.put_nowait({"type": "lifespan.startup"})
        scope = {"type": "lifespan", "state": {}}
        self._lifespan = loop.create_task(app(scope, events.get, (said := asyncio.Queue[Any]()).put))
        loop.step(lambda: not said.empty() or self._lifespan.done(), START_SECONDS)

    def close(self) -> None:
        self.is_closed = True
        self.loop.end(*self.tasks, self._lifespan)


class AsgiLink:
    def __init__(self, app: App) -> None:
        self._app = app
        self._open: dict[int, tuple[RawRequest, asyncio.Event]] = {}
        self._heard: deque[tuple[int, asyncio.Event, AsgiEvent]] = deque()

    async def send(self, action: Action) -> None:
        if isinstance(action, StartRequest) and not self._app.is_closed:
            self._start(action.request, action.key)
        elif isinstance(action, DropRequest):
            self._drop(action.key)

    def _start(self, request: RawRequest, key: int) -> None:
        gone = asyncio.Event()
        self._open[key] = (request, gone)
        task = self._app.loop.create_task(self._call(request, key, gone))
        self._app.tasks.add(task)
        task.add_done_callback(self._app.tasks.discard)

    async def _call(self, request: RawRequest, key: int, gone: asyncio.Event) -> None:
        unread = [{"type": "http.request", "body": request.body, "more_body": False}]
        loop, started = self._app.loop, False

        async def receive() -> AsgiEvent:
            if not unread:
                await gone.wait()
            await loop.delay()
            return unread.pop() if unread else {"type": "http.disconnect"}

        async def send(message: AsgiEvent) -> None:
            nonlocal started
            started = True
            self._heard.append((key, gone, message))
            await loop.delay()

        lawful = all(_NOT_HTTP.isdisjoint(name + value) for name, value in request.headers)
        try:
            if lawful:
                await self._app.app(self._scope(request), receive, send)
        except Exception as error:
            # As an HTTP server would: log it, and answer 500 if nothing has been sent.
            if not gone.is_set():
                loop.note(error)
        if not started:
            await send({"type": "http.response.start", "status": 500 if lawful else 400})
            await send({"type": "http.response.body"})
        await send({"type": "broken"})

    def _scope(self, request: RawRequest) -> AsgiEvent:
        return {
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.3"},
            "http_version": "1.1",
            "method": request.method,
            "scheme": "http",
            "path": self._app.address.target,
            "raw_path": self._app.address.target.encode(),
            "query_string": b"",
            "root_path": "",
            "headers": [
                (n.lower().encode("latin-1"), v.strip(" \t").encode("latin-1")) for n, v in request.headers
            ],
            "client": ("127.0.0.1", 1),
            "server": ("127.0.0.1", 8000),
            "state": {},
        }

    def _drop(self, key: int) -> None:
        if call := self._open.pop(key, None):
            call[1].set()

    async def ending(self, seen: Ended) -> Ended:
        return seen

    async def close(self) -> None:
        for key in list(self._open):
            self._drop(key)

    async def receive(self, seconds: float) -> tuple[list[Input], float]:
        began, inputs = self._app.loop.waited, list[Input]()
        self._app.fit &= self._app.loop.step(lambda: bool(self._heard), seconds)
        while self._heard:
            key, gone, message = self._heard.popleft()
            inputs += () if gone.is_set() else self._inputs(key, message)
        # An app that hangs takes no virtual time, and must still run out of it.
        return inputs, self._app.loop.waited - began if self._app.fit or inputs else seconds

    def _inputs(self, key: int, message: AsgiEvent) -> Iterator[Input]:
        request = self._open[key][0]
        if message["type"] == "http.response.start":
            given = message.get("headers", ())
            headers = tuple(
                (name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in given
            )
            self._app.fit &= message["status"] < 500
            # Early releases mount the app under a trailing slash.
            if (
                message["status"] == 307
                and header(headers, "location")
                and not self._app.address.target.endswith("/")
            ):
                self._app.address.target += "/"
                self._drop(key)
                self._start(request, key)
            else:
                yield ResponseHead(key, int(message["status"]), headers)
            return
        if message.get("body") and request.method != "HEAD":
            yield ResponseData(key, message["body"])
        if not message.get("more_body"):
            self._drop(key)
            yield ResponseEnd(key, complete=message["type"] != "broken")
