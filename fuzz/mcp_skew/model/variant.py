"""The ways in which one target can be tested."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Final

from hypothesis_mcp.case import DEFAULT_MODE as DEFAULT_MODE
from hypothesis_mcp.spec.revisions import V2024_11_05, is_modern


class Role(StrEnum):
    SERVER = "server"
    CLIENT = "client"


class Transport(StrEnum):
    STDIO = "stdio"
    HTTP = "http"
    """Streamable HTTP."""
    SSE = "sse"
    """HTTP+SSE, the transport of 2024-11-05."""

    def carries(self, revision: str) -> bool:
        """SDKs negotiate any revision of the handshake era over HTTP+SSE, and none that is later."""
        if self is Transport.SSE:
            return not is_modern(revision)
        return self is Transport.STDIO or revision != V2024_11_05


CURRENT_TRANSPORTS: Final = (Transport.STDIO, Transport.HTTP)
"""Those that are not deprecated. Only over these do two SDKs meet, or does one run in process."""
RESUMABLE_MODE: Final = "resumable"
AUTH_MODE: Final = "auth"
ALL_MODES: Final = "all"
"""For --mode: each that the target and the transport have."""


@dataclass(frozen=True, order=True)
class Variant:
    """One target in one role, over one transport and in one mode. Cases are played on variants."""

    target: str
    role: Role = Role.SERVER
    transport: Transport = Transport.STDIO
    mode: str = DEFAULT_MODE
    """A configuration of the reference server or client, which the family's `family.toml` declares."""

    def __str__(self) -> str:
        transport = "" if self.transport is Transport.STDIO else f" over {self.transport}"
        return self.target + transport + ("" if self.mode == DEFAULT_MODE else f" ({self.mode})")
