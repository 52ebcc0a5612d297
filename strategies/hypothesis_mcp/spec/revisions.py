"""The protocol's revisions. Their names are dates, so they compare as strings."""

from typing import Final

A: Final = "2024-11-05"
B: Final = "2025-03-26"
C: Final = "2025-06-18"
D: Final = "2025-11-25"
E: Final = "2026-07-28"

REVISIONS: Final = (A, B, C, D, E)
LEGACY: Final = (A, B, C, D)

VERSION_KEY: Final = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY: Final = "io.modelcontextprotocol/clientCapabilities"
CLIENT_INFO_KEY: Final = "io.modelcontextprotocol/clientInfo"
SERVER_INFO_KEY: Final = "io.modelcontextprotocol/serverInfo"
LOG_LEVEL_KEY: Final = "io.modelcontextprotocol/logLevel"
SUBSCRIPTION_KEY: Final = "io.modelcontextprotocol/subscriptionId"
RELATED_TASK_KEY: Final = "io.modelcontextprotocol/related-task"


def is_modern(revision: str) -> bool:
    """Whether requests carry their version in `_meta`, where legacy ones follow a handshake."""
    return revision >= E
