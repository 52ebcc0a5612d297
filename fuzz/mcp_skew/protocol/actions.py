"""What a player asks its transport to do, and what the transport tells it."""

from dataclasses import dataclass

from mcp_skew.model.trace import Headers


@dataclass(frozen=True, slots=True)
class Write:
    """To the target's standard input."""

    data: bytes


@dataclass(frozen=True, slots=True)
class CloseInput:
    pass


@dataclass(frozen=True, slots=True)
class RawRequest:
    """An HTTP request, which is written as given, whatever its bytes."""

    method: str
    headers: Headers
    body: bytes
    plain: bool
    """True if a correct client could have made it, so its connection is fit to use again."""
    target: str | None = None
    """The path and query, if they are not those of the server's address."""


@dataclass(frozen=True, slots=True)
class StartRequest:
    key: int
    request: RawRequest
    may_reuse_connection: bool = False


@dataclass(frozen=True, slots=True)
class DropRequest:
    key: int


@dataclass(frozen=True, slots=True)
class WriteToPeer:
    """To a connection that a client under test has made."""

    key: int
    data: bytes


@dataclass(frozen=True, slots=True)
class ClosePeer:
    key: int


@dataclass(frozen=True, slots=True)
class IgnorePeer:
    """Stop reading from a connection whose input has ended, but keep it open."""

    key: int


Action = Write | CloseInput | StartRequest | DropRequest | WriteToPeer | ClosePeer | IgnorePeer


@dataclass(frozen=True, slots=True)
class Output:
    """From the target's standard output. Empty at its end."""

    data: bytes


@dataclass(frozen=True, slots=True)
class ResponseHead:
    key: int
    status: int
    headers: Headers
    received_at: float = 0.0
    """In seconds since the epoch."""
    redirects: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ResponseData:
    key: int
    data: bytes


@dataclass(frozen=True, slots=True)
class ResponseEnd:
    key: int
    complete: bool


@dataclass(frozen=True, slots=True)
class ConnectFailed:
    key: int
    cause: str


@dataclass(frozen=True, slots=True)
class ReusedConnectionClosed:
    """Before any byte of a response. The server may have closed it as idle, or may have read the request."""

    key: int


@dataclass(frozen=True, slots=True)
class PeerData:
    """From a connection that a client under test has made. Empty at its end."""

    key: int
    data: bytes
    at: float = 0.0
    """When it was read, in seconds on a clock that, unlike a player's, never stops."""


@dataclass(frozen=True, slots=True)
class StillBusy:
    """Nothing came during a wait, but the target was computing."""


HttpInput = ResponseHead | ResponseData | ResponseEnd | ConnectFailed | ReusedConnectionClosed
Input = Output | HttpInput | PeerData | StillBusy
