"""The made-up tokens that a case can show to a server. In the value of a header, each stands for its token."""

from enum import StrEnum
from typing import Final

from hypothesis_mcp.case import Case, Http
from hypothesis_mcp.case.steps import Destination

AUTHORIZATION: Final = "Authorization"
OTHER_USER: Final = "another user's"
"""A session of this name is opened and used with the other user's token."""
METADATA: Final = (
    Destination.NAMED_METADATA,
    Destination.PATH_METADATA,
    Destination.ROOT_METADATA,
    Destination.SERVER_METADATA,
    Destination.DEFAULT_AUTHORIZE,
    Destination.UNKNOWN_CLIENT,
)
UNREGISTERED_REDIRECT: Final = "https://elsewhere.invalid/callback"
"""The redirect URI of that client."""


class Token(StrEnum):
    JUNK = "$JUNK_TOKEN"
    FORGED = "$FORGED_TOKEN"
    """No server takes these two. The rest are signed for a reference server, and are never sent to another."""
    GOOD = "$GOOD_TOKEN"
    EXPIRED = "$EXPIRED_TOKEN"
    EXPIRED_AT_ZERO = "$ZERO_EXPIRY_TOKEN"
    FOREIGN = "$FOREIGN_TOKEN"
    SIBLING = "$SIBLING_TOKEN"
    """For another path on the server's own origin."""
    NARROW = "$NARROW_TOKEN"
    OTHER_USERS = "$OTHER_USERS_TOKEN"


def is_about_tokens(http: Http | None) -> bool:
    """True for a request that has other credentials than the usual ones, or none."""
    return http is not None and any(name.lower() == AUTHORIZATION.lower() for name, _ in http.headers)


def tests_tokens(case: Case) -> bool:
    steps = case.sends if case.role == "server" else ()
    return any(is_about_tokens(step.http) or step.session == OTHER_USER for step in steps)


def needs_no_credentials(case: Case) -> bool:
    return not case.handshake and all(is_about_tokens(step.http) for step in case.sends)
