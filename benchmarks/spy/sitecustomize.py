"""Watch a Python reference server from inside, when this folder is on its PYTHONPATH.

$SPY_COUNT names a file that gains a byte for each message that arrives, and $SPY_LINES one that gains each
line of the SDK when it is first run. Both are written at once, as servers are ended with SIGKILL.
$SPY_MAP names a file with a byte for each line of the SDK, which is set whenever that line is run. Beside it,
with `.json` added, is the offset of each source file.
"""

import json
import mmap
import os
import re
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

# The harness's barriers and handshakes, whose ids start at two billion, and anyone's end of a handshake.
_UNCOUNTED = re.compile(r'"id":20000\d{5},|"notifications/initialized"')


def _opened(variable: str) -> int:
    return os.open(os.environ[variable], os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def count_messages(log: int) -> None:
    import anyio
    import uvicorn

    def note(text: str) -> None:
        if text.strip():
            os.write(log, b"b" if _UNCOUNTED.search(text, 0, 80) else b"m")

    readline, configure = anyio.AsyncFile.readline, uvicorn.Config.__init__

    async def counted_readline(self: Any) -> str:
        note(line := await readline(self))
        return line

    def counted_configure(self: Any, app: Callable[..., Any], **options: Any) -> None:
        async def counted_app(scope: Any, receive: Any, send: Any) -> None:
            first = True

            async def counted_receive() -> Any:
                nonlocal first
                event = await receive()
                if first and event["type"] == "http.request":
                    first = False
                    note(event["body"][:80].decode(errors="replace"))
                return event

            await app(scope, counted_receive, send)

        configure(self, counted_app, **options)

    anyio.AsyncFile.readline, uvicorn.Config.__init__ = counted_readline, counted_configure


def trace_lines(log: int) -> None:
    seen: set[tuple[str, int]] = set()

    def line(frame: FrameType, event: str, argument: object) -> Any:
        if (place := (frame.f_code.co_filename, frame.f_lineno)) not in seen:
            seen.add(place)
            os.write(log, f"{place[0].rpartition('site-packages/')[2]}:{place[1]}\n".encode())
        return line

    def call(frame: FrameType, event: str, argument: object) -> Any:
        return line if "site-packages/mcp/" in frame.f_code.co_filename else None

    sys.settrace(call)
    threading.settrace(call)


def map_lines(path: str) -> None:
    with open(path, "r+b") as file, open(f"{path}.json") as index:
        lines, offsets = mmap.mmap(file.fileno(), 0), json.load(index)

    def tracer(offset: int) -> Callable[..., Any]:
        def line(frame: FrameType, event: str, argument: object) -> Any:
            if event == "line":
                lines[offset + frame.f_lineno] = 1
            return line

        return line

    tracers = {name: tracer(offset) for name, offset in offsets.items()}

    def call(frame: FrameType, event: str, argument: object) -> Any:
        return tracers.get(frame.f_code.co_filename)

    sys.settrace(call)
    threading.settrace(call)


if "SPY_MAP" in os.environ:
    map_lines(os.environ["SPY_MAP"])
if "SPY_COUNT" in os.environ:
    count_messages(_opened("SPY_COUNT"))
if "SPY_LINES" in os.environ:
    trace_lines(_opened("SPY_LINES"))
