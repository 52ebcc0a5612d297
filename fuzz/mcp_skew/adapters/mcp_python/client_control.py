"""The reference client's control channel: JSON lines on its own stdin and stdout."""

import asyncio
import json
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

# An order holds generated arguments, which can be far longer than a stream's default limit.
MAX_LINE = 2**28


def _print(line: bytes) -> None:
    print(line.decode(), end="", flush=True)


REPORT: ContextVar[Callable[[bytes], None]] = ContextVar("report", default=_print)
"""Where each line goes. A fuzzer has several clients in one process."""


def emit(event: str, **members: object) -> None:
    line = json.dumps({"event": event, **members})
    if "Infinity" in line or "NaN" in line:
        # JSON has no such numbers, and a line with one could not be read.
        line = json.dumps(json.loads(line, parse_constant=lambda _: None))
    REPORT.get()(line.encode() + b"\n")


def wire(model: Any) -> Any:
    """One of the SDK's models as its caller got it, under the wire's names and without defaults."""
    if model is None:
        return None
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)


def describe(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(map(describe, error.exceptions))
    return f"{type(error).__name__}: {error}"


def emit_error(error: BaseException, **members: object) -> None:
    cause = error
    while isinstance(cause, BaseExceptionGroup) and len(cause.exceptions) == 1:
        cause = cause.exceptions[0]
    sent = getattr(cause, "error", None)
    data = {} if (value := getattr(sent, "data", None)) is None else {"data": value}
    emit("error", error=describe(error), code=getattr(sent, "code", None), **data, **members)


class Orders:
    """Read on the event loop: a thread blocked on stdin would keep a failed client alive."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader = reader

    @classmethod
    async def from_stdin(cls) -> "Orders":
        protocol = asyncio.StreamReaderProtocol(reader := asyncio.StreamReader(MAX_LINE))
        await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
        return cls(reader)

    async def next(self) -> dict[str, Any] | None:
        """None at the end of input."""
        line = await self._reader.readline()
        return json.loads(line) if line else None
