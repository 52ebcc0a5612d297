"""One request to the mock of a protected server and its authorization servers, with the response.

The mock's three origins have the names below in place of their ports, so that two plays can be compared.
"""

import base64
from dataclasses import dataclass
from enum import StrEnum
from typing import Final
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from hypothesis_mcp.jsontext import Json, parse

HOSTS: Final = ("mcp.invalid", "auth.invalid", "other.invalid")
MCP_ORIGIN, AUTH_ORIGIN, OTHER_ORIGIN = (f"http://{host}" for host in HOSTS)
FORM: Final = "application/x-www-form-urlencoded"


class Purpose(StrEnum):
    """What a request is for. These go into ids, so never reword them."""

    MCP = "MCP request"
    RESOURCE_METADATA = "request for resource metadata"
    SERVER_METADATA = "request for server metadata"
    REGISTRATION = "registration"
    AUTHORIZATION = "authorization request"
    TOKEN = "token request"
    REFRESH = "refresh request"
    UNKNOWN = "request to an unknown address"


class Objection(StrEnum):
    """A breach of OAuth for which the mock refuses a request. It is the `error_description`, and goes into ids."""

    VERB = "the wrong HTTP method"
    MEDIA_TYPE = "the wrong content type"
    REPEATED = "a repeated parameter"
    LOST_QUERY = "none of the endpoint's own query"
    NO_REDIRECT_URIS = "no redirect URIs"
    RESPONSE_TYPE = "a response type other than code"
    NO_CLIENT_ID = "no client id"
    REDIRECT_URI = "a redirect URI that is not the registered one"
    NO_CHALLENGE = "no code challenge"
    VERIFIER = "a code verifier that does not fit the challenge"
    GRANT_TYPE = "an unknown grant type"
    CODE = "a code that was not issued, or was used before"
    NO_SECRET = "no client secret"
    WRONG_SECRET = "client credentials that do not decode to those issued"
    TWO_METHODS = "two ways of client authentication"
    METHOD = "a way of client authentication that is not offered"
    OLD_REFRESH_TOKEN = "a refresh token that has been replaced"
    WIDER_SCOPE = "a scope that was never granted"


@dataclass(frozen=True, slots=True)
class WebRequest:
    method: str
    url: str
    headers: tuple[tuple[str, str], ...] = ()
    """Names are in lower case."""
    body: bytes = b""

    def header(self, name: str) -> str | None:
        return dict(self.headers).get(name)

    @property
    def address(self) -> str:
        """The URL without its query."""
        return self.url.partition("?")[0]

    @property
    def query(self) -> list[tuple[str, str]]:
        return parse_qsl(urlsplit(self.url).query)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Those of the query of a GET, or else of the body. To OAuth, one with no value is absent."""
        return self.query if self.method == "GET" else parse_qsl(self.body.decode(errors="replace"))

    @property
    def params(self) -> dict[str, str]:
        return dict(self.pairs)

    @property
    def json(self) -> Json:
        return parse(self.body)

    def credentials(self, scheme: str) -> str | None:
        """What follows a scheme, given in lower case, in the `Authorization` header."""
        own, _, value = (self.header("authorization") or "").partition(" ")
        return value.strip() if own.lower() == scheme else None

    @property
    def basic(self) -> tuple[str, str] | None:
        """The client id and secret of HTTP Basic, which OAuth form-encodes first."""
        if (encoded := self.credentials("basic")) is None:
            return None
        try:
            id, _, secret = base64.b64decode(encoded).decode().partition(":")
        except ValueError:
            return "", ""
        return unquote_plus(id), unquote_plus(secret)


@dataclass(frozen=True, slots=True)
class WebResponse:
    status: int
    headers: tuple[tuple[str, str], ...] = ()
    body: bytes = b""

    def header(self, name: str) -> str | None:
        return ", ".join(value for own, value in self.headers if own == name) or None

    @property
    def json(self) -> Json:
        return parse(self.body)


@dataclass(frozen=True, slots=True)
class WebExchange:
    purpose: Purpose
    request: WebRequest
    response: WebResponse
    issuer: str = ""
    """That of the authorization server whose endpoint answered."""
