"""The ways in which one target can be tested."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Final

from hypothesis_mcp.case import DEFAULT_MODE as DEFAULT_MODE


class Role(StrEnum):
    SERVER = "server"
    CLIENT = "client"


class Transport(StrEnum):
    STDIO = "stdio"
    HTTP = "http"


RESUMABLE_MODE: Final = "resumable"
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
