"""Write a server's message for a client in each of the ways that its transport allows."""

import re
from itertools import pairwise

from hypothesis_mcp.case.client_delivery import Delivery, Spelling

_STRING_OR_COMMA = re.compile(rb'("(?:[^"\\]|\\.)*")|,')
# Within a character, within CRLF, before a line's end and before a field's colon.
_AWKWARD_CUTS = (rb"[\x80-\xbf]", rb"(?<=\r)\n", rb"[\r\n]", rb":")


def line(data: bytes, how: Delivery) -> bytes:
    """For stdio."""
    return data + (b"\r\n" if Spelling.CRLF in how.spellings else b"\n")


def event(data: bytes, how: Delivery) -> bytes:
    """A server-sent event."""
    spellings = how.spellings
    if Spelling.SEVERAL_LINES in spellings:
        data = _STRING_OR_COMMA.sub(lambda match: match[1] or b",\n", data)
    fields = [] if Spelling.NO_TYPE in spellings else [(b"event", b"message")]
    if how.event_id is not None:
        fields.append((b"id", how.event_id.encode()))
    if how.retry_ms is not None:
        fields.append((b"retry", b"%d" % how.retry_ms))
    fields += [(b"data", part) for part in data.split(b"\n")]
    if Spelling.UNKNOWN_FIELD in spellings:
        fields.append((b"unheard-of", b"a"))
    colon = b":" if Spelling.NO_SPACE in spellings else b": "
    lines = [name + colon + value for name, value in fields]
    if Spelling.COMMENTS in spellings:
        lines = [b": data: a", b"", lines[0], b":", *lines[1:]]
    if Spelling.OTHER_EVENT in spellings:
        lines = [b"event: keep-alive", b"data: a", b"", *lines]
    if Spelling.CR in spellings:
        # A parser may wait to see whether LF follows the last CR, so a comment does.
        return b"\r".join([*lines, b"", b":", b""])
    return (b"\r\n" if Spelling.CRLF in spellings else b"\n").join([*lines, b"", b""])


def pieces(data: bytes) -> list[bytes]:
    """The bytes, cut wherever a reader is most likely to take a part for the whole."""
    cuts = {found.start() for pattern in _AWKWARD_CUTS if (found := re.search(pattern, data))}
    return [data[start:end] for start, end in pairwise(sorted({0, *cuts, len(data) - 1, len(data)}))]
