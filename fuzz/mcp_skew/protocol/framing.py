"""Cut a byte stream into lines, in bounded memory."""

from typing import Final

MAX_LINE: Final = 16 * 2**20


class Lines:
    def __init__(self, limit: int = MAX_LINE) -> None:
        self._limit = limit
        self._partial: bytearray | None = bytearray()
        """None once the line is over the limit."""

    def feed(self, chunk: bytes) -> list[bytes | None]:
        """The lines that the chunk completes, without their newline. None stands for one over the limit."""
        *ends, rest = chunk.split(b"\n")
        lines: list[bytes | None] = []
        for end in ends:
            self._extend(end)
            lines.append(None if self._partial is None else bytes(self._partial))
            self._partial = bytearray()
        self._extend(rest)
        return lines

    def _extend(self, data: bytes) -> None:
        if self._partial is None or len(self._partial) + len(data) > self._limit:
            self._partial = None
        else:
            self._partial += data
