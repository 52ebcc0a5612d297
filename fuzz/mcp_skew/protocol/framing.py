"""Cut a byte stream into lines, in bounded memory."""

from typing import Final

MAX_LINE: Final = 16 * 2**20


class Lines:
    def __init__(self, limit: int = MAX_LINE) -> None:
        self._limit = limit
        self._partial = bytearray()
        self._overlong = False

    def feed(self, chunk: bytes) -> list[bytes | None]:
        """The lines that the chunk completes, without their newline. None stands for one over the limit."""
        *ends, rest = chunk.split(b"\n")
        lines: list[bytes | None] = []
        for end in ends:
            if self._overlong or len(self._partial) + len(end) > self._limit:
                lines.append(None)
            else:
                lines.append(bytes(self._partial) + end if self._partial else end)
            self._partial.clear()
            self._overlong = False
        if len(self._partial) + len(rest) > self._limit:
            self._overlong = True
            self._partial.clear()
        if not self._overlong:
            self._partial += rest
        return lines
