"""Ranges of revisions, and the places in the specification that several modules of rules cite."""

from hypothesis_mcp.spec import clauses
from hypothesis_mcp.spec.clauses import JSON_RPC, Clause
from hypothesis_mcp.spec.methods import METHODS
from hypothesis_mcp.spec.revisions import REVISIONS, V2024_11_05, V2025_03_26, V2026_07_28, is_modern
from mcp_skew.oracle.strengths import JSON_RPC_VIOLATION, MUST


def since(first: str, among: tuple[str, ...] = REVISIONS) -> tuple[str, ...]:
    return tuple(revision for revision in among if revision >= first)


def on_page_of(method: str, revision: str, heading: str) -> Clause:
    """A heading on the page that describes a method. The pages of the features have the same headings."""
    return Clause.on(revision, f"{METHODS[method].page.partition('#')[0]}#{heading}")


MODERN = tuple(filter(is_modern, REVISIONS))
MAIN_LISTS = ("tools/list", "prompts/list", "resources/list")

JSON_RPC_RESPONSE = JSON_RPC + "#response_object"
JSON_RPC_ERROR = JSON_RPC + "#error_object"
TASKS_EXTENSION = clauses.TASKS_EXTENSION + "#"

MESSAGES = {V2024_11_05: "basic/messages#responses", V2025_03_26: "basic/index#messages"}
REQUESTS = {V2024_11_05: "basic/messages#requests", V2025_03_26: "basic/index#requests"}
RESPONSES = {V2024_11_05: "basic/messages#responses", V2025_03_26: "basic/index#responses"}
# Only from 2025-03-26 does MCP itself say that a notification is not answered.
NO_RESPONSE = {V2024_11_05: JSON_RPC + "#notification", V2025_03_26: "basic/index#notifications"}
NO_RESPONSE_STRENGTH = {V2024_11_05: JSON_RPC_VIOLATION, V2025_03_26: MUST}
CLIENT_MESSAGES = REQUESTS | {V2025_03_26: "basic/index#messages"}
TIMEOUTS = {
    V2024_11_05: "basic/lifecycle#error-handling",
    V2025_03_26: "basic/lifecycle#timeouts",
    V2026_07_28: "basic/patterns/cancellation#timeouts",
}
CANCELLATION = "basic/utilities/cancellation#behavior-requirements"
PAGINATION = "server/utilities/pagination#implementation-guidelines"
SCHEMA = "basic/index#schema"
PER_REQUEST_VERSION = "basic/versioning#protocol-version-negotiation"
META = "basic/index#meta"
LIFECYCLE = "basic/lifecycle#"
STDIO = "basic/transports/stdio#"
OUTPUT_SCHEMA = "server/tools#output-schema"

HTTP = "basic/transports/streamable-http#"
OLD_HTTP = "basic/transports#"
OLD_TRANSPORT = OLD_HTTP + "http-with-sse"
# On that page, the clauses of HTTP+SSE stand under this heading.
OLD_TRANSPORT_DETAILS = OLD_HTTP + "security-warning"
SENDING = {V2025_03_26: OLD_HTTP + "sending-messages-to-the-server", V2026_07_28: HTTP + "sending-messages"}
LISTENING = OLD_HTTP + "listening-for-messages-from-the-server"
SESSIONS = OLD_HTTP + "session-management"
VERSIONS = {V2025_03_26: OLD_HTTP + "protocol-version-header", V2026_07_28: HTTP + "protocol-version-header"}
