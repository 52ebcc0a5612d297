"""Parse server-sent events as the HTML standard does, in bounded memory.

Unlike a browser, this reports a block that has no data, as its id or retry still counts.
"""

from codecs import BOM_UTF8
from dataclasses import dataclass

from mcp_skew.protocol.framing import MAX_LINE, Lines


@dataclass(frozen=True, slots=True)
class Block:
    """One event's own fields. Data stays in bytes, as rules judge its encoding."""

    data: bytes = b""
    id: str | None = None
    event: str | None = None
    retry: str | None = None


class Blocks:
    def __init__(self, limit: int = MAX_LINE) -> None:
        self._limit = limit
        self._lines = Lines(limit)
        self._first = True
        self._after_cr = False
        self._fields: dict[str, str] = {}
        self._data = bytearray()
        self._overlong = False

    def feed(self, chunk: bytes) -> list[Block | None]:
        """The events that the chunk completes. None stands for one over the limit."""
        if not chunk:
            return []
        text = chunk.removeprefix(b"\n") if self._after_cr else chunk
        self._after_cr = chunk.endswith(b"\r")
        blocks: list[Block | None] = []
        for line in self._lines.feed(text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")):
            if line and self._first:
                line = line.removeprefix(BOM_UTF8)
            self._first = False
            if line is None:
                self._overlong = True
            elif line:
                self._take(line)
            elif self._overlong or self._data or self._fields:
                blocks.append(None if self._overlong else Block(bytes(self._data[:-1]), **self._fields))
                self._fields, self._data, self._overlong = {}, bytearray(), False
        return blocks

    def _take(self, line: bytes) -> None:
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._overlong |= len(self._data) + len(value) > self._limit
            if not self._overlong:
                self._data += value + b"\n"
        elif name in (b"event", b"retry") or (name == b"id" and b"\0" not in value):
            self._fields[name.decode()] = value.decode(errors="replace")
