"""What the readers of a server's trace and of a client's have in common."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hypothesis_mcp.jsontext import ABSENT, Json, encode
from mcp_skew.model.trace import Headers, Message
from mcp_skew.oracle.compare.outcome import InputClass, OutcomeKind, Part


@dataclass
class Draft:
    """A turn while it is being read."""

    method: str | None
    input: InputClass
    kind: OutcomeKind = OutcomeKind.NO_REPLY
    code: str | None = None
    item: str | None = None
    name: str = ""
    parts: dict[Part, Json] = field(default_factory=dict)
    at: int | None = None
    """For a server, the position of its input in the trace."""
    request_id: bytes = b""


def header_values(headers: Headers) -> dict[str, str]:
    """In a fixed order. A length follows from the body, which is compared itself."""
    found: dict[str, list[str]] = {}
    for name, value in sorted(headers, key=lambda pair: pair[0].lower()):
        found.setdefault(name.lower(), []).append("given" if name.lower() == "content-length" else value)
    return {name: ", ".join(values) for name, values in found.items()}


def spelling(lines: Iterable[Message]) -> list[str]:
    """The ways of writing JSON that the target's messages show, other than the shortest."""
    found = set()
    for line in (line for line in lines if line.message is not ABSENT):
        if isinstance(line.message, list):
            found.add("an array of messages")
        if line.data != encode(line.message):
            found.add("white space or escapes")
    return sorted(found)
