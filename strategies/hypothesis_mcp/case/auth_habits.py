"""The ways in which a protected server and its authorization server can depart from the usual pair.

The usual server is at /mcp, and names its metadata in each challenge. Its authorization server has an origin of
its own, publishes RFC 8414 metadata, registers any client, and rotates refresh tokens.

A habit's phrase is stored in cases and goes into ids, so never reword one.
"""

from enum import IntEnum, StrEnum
from typing import Self

from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_11_25


class Standing(IntEnum):
    """What is expected of a client that meets a habit. Of several, the highest holds."""

    LAWFUL = 0
    """It has to get through."""
    UNUSUAL = 1
    """It ought to get through, but only a standard that the specification builds on says so."""
    OPEN = 2
    """It may go on or stop."""
    HOPELESS = 3
    """It cannot get through, or must not."""


_LAWFUL, _UNUSUAL, _OPEN, _HOPELESS = Standing


class Habit(StrEnum):
    """Each member is `NAME = phrase, group, standing`. A server has at most one habit of each group."""

    group: str
    standing: Standing
    since: str
    """The first revision on which it has that standing. Before that it is open."""

    def __new__(
        cls, phrase: str, group: str = "", standing: Standing = _LAWFUL, since: str = V2025_03_26
    ) -> Self:
        member = str.__new__(cls, phrase)
        member._value_, member.group, member.standing, member.since = phrase, group, standing, since
        return member

    NO_PATH = "a URL with no path", "path"
    ROOT_PATH = "a URL whose path is a slash", "path"
    DEEP_PATH = "a URL with a deep path", "path"
    SLASHED_PATH = "a URL that ends in a slash", "path"
    QUERY = "a URL with a query", "path", _UNUSUAL

    UNGUARDED = "no need of a token", "guard"
    LATE_GUARD = "a guard on tool calls alone", "guard"
    OPEN_STREAM = "a stream for GET", "session"
    NO_SESSION = "no sessions", "session"
    PRIVATE_LISTS = "lists that may be cached in private", "caching"

    NO_POINTER = "a challenge that names no metadata", "challenge", _LAWFUL, V2025_11_25
    NO_CHALLENGE = "a 401 with no challenge", "challenge", _OPEN
    BARE_VALUES = "a challenge with unquoted values", "challenge"
    OTHER_CASE = "a challenge in another letter case", "challenge"
    SPACED = "a challenge with spaces around its equals signs", "challenge", _UNUSUAL
    BASIC_FIRST = "another scheme's challenge first", "challenge"
    TWO_HEADERS = "two WWW-Authenticate headers", "challenge"
    LOOK_ALIKES = "a challenge with look-alike parameters", "challenge"

    METADATA_AT_ROOT = "resource metadata at the root", "resource metadata"
    METADATA_ELSEWHERE = "resource metadata at no well-known address", "resource metadata"
    METADATA_REDIRECTED = "resource metadata behind a redirect", "resource metadata", _OPEN
    NO_RESOURCE_METADATA = "no resource metadata", "resource metadata"
    MISSING_IS_401 = "status 401 for an unknown address", "missing", _UNUSUAL
    MISSING_IS_403 = "status 403 for an unknown address", "missing", _UNUSUAL
    MISSING_IS_405 = "status 405 for an unknown address", "missing", _UNUSUAL
    MISSING_IS_500 = "status 500 for an unknown address", "missing", _OPEN
    MISSING_IS_PAGE = "a web page for an unknown address", "missing", _OPEN
    ORIGIN_RESOURCE = "metadata whose resource is the origin", "resource", _OPEN
    RESPELLED_RESOURCE = "metadata whose resource differs by a slash", "resource", _OPEN
    FOREIGN_RESOURCE = "metadata for a resource on another host", "resource", _HOPELESS
    SIBLING_RESOURCE = "metadata for a resource with another path", "resource", _HOPELESS
    PREFIX_RESOURCE = "metadata for a resource whose name is cut short", "resource", _HOPELESS
    TWO_SERVERS = "two authorization servers", "servers"
    RICH_METADATA = "metadata with further members and values", "metadata members"
    LEAN_METADATA = "metadata with few optional members", "metadata members", _UNUSUAL
    NULL_METADATA = "metadata with null members", "metadata members", _OPEN

    CHALLENGED_SCOPE = "a scope in its challenge", "challenged scopes"
    CHALLENGED_SCOPES = "two scopes in its challenge", "challenged scopes"
    SUPPORTED_SCOPES = "scopes in its resource metadata", "supported scopes"
    NO_SUPPORTED_SCOPES = "an empty list of scopes", "supported scopes", _OPEN
    ISSUER_SCOPES = "scopes in its server metadata", "issuer scopes"
    OFFLINE_ACCESS = "the scope offline_access", "issuer scopes"
    STEP_UP = "a tool that asks for one more scope", "refusal"
    FULL_STEP_UP = "a tool that asks for the old scopes and one more", "refusal"
    ENDLESS_STEP_UP = "a tool that never has enough scope", "refusal"
    FORBIDDEN_TOOL = "a tool that gets a plain 403", "refusal"
    ENDLESS_401 = "a 401 for every token", "refusal", _HOPELESS

    ISSUER_PATH = "an issuer with a path", "issuer"
    ISSUER_DEEP_PATH = "an issuer with a deep path", "issuer"
    ISSUER_SLASH = "an issuer whose path is a slash", "issuer"
    ISSUER_SLASHED_PATH = "an issuer whose path ends in a slash", "issuer"
    OWN_ISSUER = "an issuer on its own origin", "issuer"
    OPENID = "OpenID metadata", "server metadata", _LAWFUL, V2025_11_25
    OPENID_APPENDED = "OpenID metadata below the issuer's path", "server metadata", _LAWFUL, V2025_11_25
    NO_SERVER_METADATA = "no server metadata", "server metadata"
    FOREIGN_ISSUER = "server metadata for another host", "named issuer", _HOPELESS
    OTHER_TENANT = "server metadata for another path", "named issuer", _HOPELESS
    RESPELLED_ISSUER = "server metadata whose issuer differs by a slash", "named issuer", _OPEN
    PLAIN_FIRST = "the challenge method plain before S256", "pkce"
    ONLY_PLAIN = "only the challenge method plain", "pkce", _OPEN
    NO_PKCE = "no challenge methods", "pkce", _HOPELESS, V2025_11_25
    ENDPOINT_QUERIES = "endpoints with a query", "endpoints"
    ENDPOINTS_ELSEWHERE = "endpoints on another origin", "endpoints"

    DOCUMENTS = "support for client id documents", "documents"
    NO_REGISTRATION = "no registration endpoint", "registration"
    RICH_REGISTRATION = "a registration with further members and values", "registration", _UNUSUAL
    NO_REFRESH_GRANT = "a registration without the refresh grant", "registration", _UNUSUAL
    LEAN_REGISTRATION = "a registration with only the credentials", "registration", _OPEN
    BLANK_REGISTRATION = "a registration with empty members", "registration", _OPEN
    NULL_REGISTRATION = "a registration with null members", "registration", _OPEN
    REGISTRATION_200 = "status 200 for a registration", "registration", _OPEN
    REGISTRATION_REFUSED = "a refusal of the redirect URI", "registration"
    REGISTRATION_500 = "status 500 for a registration", "registration"
    ONLY_BASIC = "only client_secret_basic", "client authentication", _UNUSUAL
    ONLY_POST = "only client_secret_post", "client authentication", _UNUSUAL
    ODD_SECRETS = "reserved characters in client secrets", "secrets", _UNUSUAL

    ISS = "an advertised iss", "iss"
    UNADVERTISED_ISS = "an iss that is not advertised", "iss"
    MISSING_ISS = "no iss, though it is advertised", "iss", _HOPELESS
    WRONG_ISS = "a wrong iss", "iss", _HOPELESS
    WRONG_UNADVERTISED_ISS = "a wrong iss that is not advertised", "iss", _HOPELESS
    SLASHED_ISS = "an iss that differs by a slash", "iss", _HOPELESS
    UPPER_ISS = "an iss that differs in letter case", "iss", _HOPELESS
    WRONG_STATE = "a wrong state", "state", _HOPELESS
    NO_STATE = "no state", "state", _HOPELESS
    DENIED = "a user who refuses", "consent", _HOPELESS
    ODD_CODE = "reserved characters in its codes", "consent"

    LOWER_BEARER = "the token type bearer in lower case", "token"
    RICH_TOKEN = "a token response with further members", "token"
    LEAN_TOKEN = "a token response with no optional member", "token"
    ODD_TOKEN = "long tokens with punctuation", "token"
    FEWER_SCOPES = "a grant of fewer scopes", "token", _UNUSUAL
    MORE_SCOPES = "a grant of more scopes", "token", _UNUSUAL
    TEXT_EXPIRY = "expires_in as text", "token", _OPEN
    NULL_TOKEN = "a token response with null members", "token", _OPEN
    TOKEN_REFUSED = "a refusal of every code", "token", _HOPELESS
    TOKEN_ERROR_200 = "a token error with status 200", "token", _HOPELESS
    TOKEN_500 = "status 500 for a token request", "token", _HOPELESS
    TOKEN_PAGE = "a web page for a token request", "token", _HOPELESS
    SHORT_LIVED = "tokens that last a second", "lifetime"
    NO_REFRESH_TOKEN = "no refresh tokens", "refresh"
    LASTING_REFRESH_TOKEN = "a refresh that gives no new refresh token", "refresh"
    REFRESH_REFUSED = "a refusal of every refresh", "refresh"
    REFRESH_500 = "status 500 for a refresh", "refresh", _OPEN


class Setting(StrEnum):
    """How the caller sets its client up. Each member is `NAME = phrase, group`, as for a habit."""

    group: str

    def __new__(cls, phrase: str, group: str = "") -> Self:
        member = str.__new__(cls, phrase)
        member._value_, member.group = phrase, group
        return member

    PRESET = "a preset client id", "credentials"
    PRESET_SECRET = "a preset client id and secret", "credentials"
    MACHINE = "the client credentials grant", "credentials"
    DOCUMENT = "a client id document", "document"
    ASKS_FOR_BASIC = "a wish for client_secret_basic", "authentication"
    ASKS_FOR_POST = "a wish for client_secret_post", "authentication"
    ASKS_FOR_NOTHING = "no wish for a way to authenticate", "authentication"
    OWN_SCOPE = "a scope of the caller's", "scope"
    OWN_HEADER = "a header of the caller's", "headers"
    OWN_HTTP_CLIENT = "an HTTP client of the caller's", "headers"
    BARE_REDIRECT = "a redirect URI with no path", "redirect"
