"""A server's HTTP app, called as ASGI behind the interface of a client's sockets."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any

from mcp_skew.inprocess.loop import Loop
from mcp_skew.transport.endpoint import Endpoint
from mcp_skew.transport.streamable_http import RawRequest, Reader, header

Message = dict[str, Any]
# What an HTTP server refuses in a header before any app sees it.
_NOT_HTTP = frozenset("\x00\n\r\x0b\x0c")


class App(Endpoint):
    """An app within its lifespan. The address is only what its requests claim; nothing listens there."""

    def __init__(self, loop: Loop, app: Callable[..., Any]) -> None:
        super().__init__("http://127.0.0.1:8000/mcp", untried=False)
        self.loop, self.app = loop, app
        self.carrier = lambda: Calls(self)
        self.fit = True
        self.tasks: set[asyncio.Task[None]] = set()
        events = asyncio.Queue[Message]()
        events.put_nowait({"type": "lifespan.startup"})
        self._lifespan = loop.create_task(
            app({"type": "lifespan", "state": {}}, events.get, asyncio.Queue().put)
        )
        loop.step(lambda: True, 1)

    def clock(self) -> float:
        return self.loop.time()

    def close(self) -> None:
        self.loop.end(*self.tasks, self._lifespan)


class Calls:
    def __init__(self, app: App) -> None:
        self.timeout = 1.0
        self._app = app
        self._open: dict[Reader, tuple[RawRequest, asyncio.Event]] = {}
        self._heard: deque[tuple[Reader, asyncio.Event, Message]] = deque()

    def start(self, request: RawRequest, reader: Reader) -> None:
        gone = asyncio.Event()
        self._open[reader] = (request, gone)
        task = self._app.loop.create_task(self._call(request, reader, gone))
        self._app.tasks.add(task)
        task.add_done_callback(self._app.tasks.discard)

    async def _call(self, request: RawRequest, reader: Reader, gone: asyncio.Event) -> None:
        unread = [{"type": "http.request", "body": request.body, "more_body": False}]
        started = False

        async def receive() -> Message:
            if unread:
                return unread.pop()
            await gone.wait()
            return {"type": "http.disconnect"}

        async def send(message: Message) -> None:
            nonlocal started
            started = True
            self._heard.append((reader, gone, message))

        lawful = all(_NOT_HTTP.isdisjoint(name + value) for name, value in request.headers)
        try:
            if lawful:
                await self._app.app(self._scope(request), receive, send)
        except Exception as error:
            # As an HTTP server would: log it, and answer 500 if nothing has been sent.
            if not gone.is_set():
                self._app.loop.note(error)
        if not started:
            await send({"type": "http.response.start", "status": 500 if lawful else 400})
            await send({"type": "http.response.body"})
        await send({"type": "broken"})

    def _scope(self, request: RawRequest) -> Message:
        return {
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.3"},
            "http_version": "1.1",
            "method": request.method,
            "scheme": "http",
            "path": self._app.target,
            "raw_path": self._app.target.encode(),
            "query_string": b"",
            "root_path": "",
            "headers": [
                (n.lower().encode("latin-1"), v.strip(" \t").encode("latin-1")) for n, v in request.headers
            ],
            "client": ("127.0.0.1", 1),
            "server": ("127.0.0.1", 8000),
            "state": {},
        }

    def drop(self, reader: Reader) -> None:
        if call := self._open.pop(reader, None):
            call[1].set()

    def close(self) -> None:
        for reader in list(self._open):
            self.drop(reader)

    def poll(self, timeout: float) -> None:
        if not self._app.loop.step(lambda: bool(self._heard), timeout):
            self._app.fit = False
        while self._heard:
            reader, gone, message = self._heard.popleft()
            if not gone.is_set():
                self._tell(reader, message)

    def _tell(self, reader: Reader, message: Message) -> None:
        request = self._open[reader][0]
        if message["type"] == "http.response.start":
            headers = tuple(
                (n.decode("latin-1").lower(), v.decode("latin-1")) for n, v in message.get("headers", ())
            )
            self._app.fit &= message["status"] < 500
            # Early releases mount the app under a trailing slash.
            if (
                message["status"] == 307
                and header(headers, "location")
                and not self._app.target.endswith("/")
            ):
                self._app.target += "/"
                self.drop(reader)
                self.start(request, reader)
            else:
                reader.head(message["status"], headers)
            return
        if message.get("body") and request.method != "HEAD":
            reader.data(message["body"])
        if not message.get("more_body"):
            self.drop(reader)
            reader.end(complete=message["type"] != "broken")
