"""What the rules about authorization share."""

from functools import partial

from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28
from mcp_skew.model.variant import AUTH_MODE
from mcp_skew.model.web import WebExchange
from mcp_skew.oracle.auth_view import AuthCall, AuthView
from mcp_skew.oracle.registry import Absence, Precondition, Skipped, rule, show
from mcp_skew.oracle.rules.clauses import since
from mcp_skew.oracle.rules.common import in_words

auth_rule = partial(rule, transport="http", mode=AUTH_MODE, per_item=False)
client_auth_rule = partial(auth_rule, role="client")

WITH_RESOURCE_METADATA = since(V2025_06_18)
WITH_SCOPES = since(V2025_11_25)

PAGE = "basic/authorization#"
DISCOVERY = "basic/authorization/authorization-server-discovery#"
REGISTRATION = "basic/authorization/client-registration#"
SECURITY = "basic/authorization/security-considerations#"

OAUTH = PAGE + "overview"
TOKEN_USE = PAGE + "token-requirements"
TOKEN_HANDLING = PAGE + "token-handling"
ERRORS = PAGE + "error-handling"
SCOPES = PAGE + "scope-selection-strategy"
STEP_UP = PAGE + "step-up-authorization-flow"
_LOCATING = "protected-resource-metadata-discovery-requirements"
RESOURCE_METADATA = {
    V2025_06_18: PAGE + "authorization-server-location",
    V2025_11_25: PAGE + _LOCATING,
    V2026_07_28: DISCOVERY + _LOCATING,
}
SERVER_METADATA = {
    V2025_03_26: PAGE + "server-metadata-discovery",
    V2025_11_25: PAGE + "authorization-server-metadata-discovery",
    V2026_07_28: DISCOVERY + "authorization-server-metadata-discovery",
}

ONE_AT_A_TIME = Precondition(lambda view: not view.overlaps, "calls at the same time may each begin a flow")
OLDER_SERVER = Skipped("without resource metadata, a client may take the server for one of 2025-03-26")


def on_security(heading: str) -> dict[str, str]:
    """A heading of the security considerations, which have had a page of their own since 2026-07-28."""
    return {
        V2025_03_26: PAGE + "security-considerations",
        V2025_06_18: PAGE + heading,
        V2026_07_28: SECURITY + heading,
    }


def given_that(traits: frozenset[str]) -> str:
    return f", given {in_words(traits)}" if traits else ""


def outcome_of(view: AuthView, call: AuthCall) -> str | Absence:
    if isinstance(call.outcome, dict):
        return show(call.outcome.get("error", call.outcome))
    return "requests without end" if view.is_looping else str(view.trace.ended or Absence.NO_REPLY)


def request_of(exchange: WebExchange) -> str:
    return f"{exchange.request.method} {exchange.request.address}"
