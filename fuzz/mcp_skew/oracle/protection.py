"""Read what a protected server was shown, and what it says of where a token is to be had."""

import re
from dataclasses import dataclass

from hypothesis_mcp.case.steps import Destination
from hypothesis_mcp.case.tokens import AUTHORIZATION, METADATA, UNREGISTERED_REDIRECT
from hypothesis_mcp.case.tokens import Token as Mark
from hypothesis_mcp.jsontext import ABSENT, Json, get, parse
from mcp_skew.model.identity import Token
from mcp_skew.oracle.http_exchange import HttpExchange
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.protocol.well_known import bearer_challenge

_BEARER = re.compile(r"(bearer)( +)([A-Za-z0-9._~+/$-]+=*)", re.IGNORECASE)


class Shown(Token):
    """The credentials of a request."""

    NOTHING = "no token", "no token"
    IN_QUERY = "a token in the query", "a token only in the query"
    OTHER_SCHEME = "another scheme", "credentials of another scheme"
    MALFORMED = "a malformed token", "a malformed token"
    INVALID = "an invalid token", "a made-up token"
    EXPIRED = "an expired token", "an expired token"
    EXPIRED_AT_ZERO = "a token whose expiry is 0", "a token whose expiry is 0"
    FOREIGN = "a token for another host", "a token for another host"
    SIBLING = "a token for another path", "a token for another path"
    NARROW = "a token with too few scopes", "a token with too few scopes"
    OTHER_USERS = "another user's token", "another user's token"
    GOOD = "a good token", "a good token"
    OTHER_CASE = "a scheme in another case", "a good token whose scheme is in another letter case"
    SPACED = "two spaces", "a good token after two spaces"


_MARKED = {
    Mark.EXPIRED: Shown.EXPIRED,
    Mark.EXPIRED_AT_ZERO: Shown.EXPIRED_AT_ZERO,
    Mark.FOREIGN: Shown.FOREIGN,
    Mark.SIBLING: Shown.SIBLING,
    Mark.NARROW: Shown.NARROW,
    Mark.OTHER_USERS: Shown.OTHER_USERS,
}


def shown_by(http: HttpExchange) -> Shown | None:
    """None if the request has the usual credentials, or is no request to the MCP endpoint."""
    override = http.request.override
    values = [
        value
        for name, value in (override.headers if override else ())
        if name.lower() == AUTHORIZATION.lower()
    ]
    if override is None or len(values) != 1 or override.to in METADATA:
        return None
    if (value := values[0]) is None:
        return Shown.IN_QUERY if override.to is Destination.TOKEN_IN_QUERY else Shown.NOTHING
    if (bearer := _BEARER.fullmatch(value)) is None:
        return Shown.MALFORMED if value.lower().startswith("bearer") else Shown.OTHER_SCHEME
    if bearer[3] == Mark.GOOD:
        return Shown.SPACED if bearer[2] != " " else Shown.GOOD if bearer[1] == "Bearer" else Shown.OTHER_CASE
    return next((shown for mark, shown in _MARKED.items() if bearer[3] == mark), Shown.INVALID)


def requests_showing(view: ServerView, *kinds: Shown) -> list[tuple[HttpExchange, Shown]]:
    return [(http, shown) for http in view.all_http if (shown := shown_by(http)) in kinds and shown]


def challenge_in(http: HttpExchange) -> dict[str, str] | None:
    headers = http.response.headers if http.response else ()
    return bearer_challenge(", ".join(value for name, value in headers if name == "www-authenticate"))


def document_of(http: HttpExchange | None) -> Json:
    """The JSON object that a look for metadata found, or ABSENT."""
    if http is None or http.status != 200:
        return ABSENT
    found = http.payloads[0].message if http.payloads else parse(http.closed.body) if http.closed else ABSENT
    return found if isinstance(found, dict) else ABSENT


@dataclass(frozen=True)
class Discovery:
    refusal: HttpExchange | None
    """The first 401 for a request with no token."""
    requests: dict[Destination, HttpExchange]
    """Those for metadata and for the default endpoints."""

    @classmethod
    def of(cls, view: ServerView) -> "Discovery":
        refusals = (http for http, _ in requests_showing(view, Shown.NOTHING) if http.status == 401)
        asked = ((http.request.override.to, http) for http in view.all_http if http.request.override)
        return cls(next(refusals, None), {to: http for to, http in asked if to in METADATA and to})

    @property
    def named(self) -> str | None:
        """The URL of the resource metadata, if the challenge has one."""
        return ((self.refusal and challenge_in(self.refusal)) or {}).get("resource_metadata")

    @property
    def is_complete(self) -> bool:
        """True if every well-known place was looked at, so that what was not found is not there."""
        return self.refusal is not None and all(
            to in self.requests and self.requests[to].status for to in METADATA[1:]
        )

    @property
    def resource_metadata(self) -> HttpExchange | None:
        """The look that a client would end with. A server may answer any unknown path with JSON of its own."""
        places = METADATA[:1] if Destination.NAMED_METADATA in self.requests else METADATA[1:3]
        found = (self.requests.get(to) for to in places)
        members = ("resource", "authorization_servers")
        return next(
            (one for one in found if any(get(document_of(one), name) is not ABSENT for name in members)), None
        )

    @property
    def has_server_metadata(self) -> bool:
        return (
            get(document_of(self.requests.get(Destination.SERVER_METADATA)), "token_endpoint") is not ABSENT
        )

    @property
    def has_default_endpoints(self) -> bool:
        """True if /authorize acts as OAuth's. Many sites redirect any path to a login, so that shows nothing."""
        tried, other = (
            self.requests.get(to) for to in (Destination.DEFAULT_AUTHORIZE, Destination.SERVER_METADATA)
        )
        return bool(tried and other and tried.status == 400 != other.status) or self.redirects_anywhere

    @property
    def redirects_anywhere(self) -> bool:
        """True if it sent the user of an unknown client to that client's redirect URI."""
        tried = self.requests.get(Destination.UNKNOWN_CLIENT)
        return bool(tried and (tried.header("location") or "").startswith(UNREGISTERED_REDIRECT))

    @property
    def is_oauth(self) -> bool:
        """True if the server shows any sign of the specification's authorization, which is optional."""
        return (
            bool(self.named or self.resource_metadata)
            or self.has_server_metadata
            or self.has_default_endpoints
        )
