"""What passed between the harness and a target while one case was played, in order."""

from dataclasses import dataclass
from typing import Literal

from hypothesis_mcp.case import Case
from hypothesis_mcp.jsontext import Json


@dataclass(frozen=True, slots=True)
class Sent:
    """One line from a case, or an answer to the server. The harness's own handshake and barriers are left out."""

    data: bytes
    message: Json
    """The bytes as JSON, or ABSENT."""
    stream: int | None = None
    """On HTTP, the number of the request that carried it."""


@dataclass(frozen=True, slots=True)
class Received:
    data: bytes
    message: Json
    stream: int | None = None
    """On HTTP, the number of the request whose response carried it."""


@dataclass(frozen=True, slots=True)
class HungUp:
    """The harness closed the server's input, or on HTTP dropped one request's connection."""

    stream: int | None = None


@dataclass(frozen=True, slots=True)
class Left:
    """What became of a server whose input was closed. Whatever it was, it is no crash."""

    exited: bool


@dataclass(frozen=True, slots=True)
class Alive:
    """The target answered a barrier request that followed everything sent so far."""


@dataclass(frozen=True, slots=True)
class Opened:
    """The harness completed the handshake itself, as a barrier needed one."""


@dataclass(frozen=True, slots=True)
class Truncated:
    """Output beyond the harness's limits was dropped here, so nothing can be called missing."""


@dataclass(frozen=True, slots=True)
class Ended:
    """The target is gone, or no longer answers."""

    how: Literal["exited", "unresponsive"]
    status: int | None
    stderr: str

    def __str__(self) -> str:
        if self.how == "unresponsive":
            return "it stopped answering"
        if self.status is None:
            return "it closed its output"
        return (
            f"it exited with status {self.status}" if self.status >= 0 else f"signal {-self.status} killed it"
        )


Event = Sent | Received | HungUp | Left | Alive | Opened | Truncated | Ended


@dataclass(frozen=True, slots=True)
class Transcript:
    case: Case
    events: tuple[Event, ...]
    hurried: bool = False
    """A wait was cut short, here or just before, so a reply may be missing or in the wrong case."""

    @property
    def ended(self) -> Ended | None:
        last = self.events[-1] if self.events else None
        return last if isinstance(last, Ended) else None
