"""Where an HTTP server listens, and what its refusals and redirects mean."""

from collections.abc import Iterable, Sequence
from string import punctuation
from urllib.parse import SplitResult, quote, urljoin, urlsplit

from mcp_skew.model.trace import Headers

_PORTS = {"http": 80, "https": 443}


class Address:
    def __init__(self, url: str, secrets: Headers = ()) -> None:
        """Raises ValueError unless the URL is http:// or https://, with a valid host and port."""
        parts = urlsplit(url)
        self.scheme, self.host, self.port = _origin(parts)
        host = f"[{self.host}]" if ":" in self.host else self.host
        self.authority = host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}"
        self.target = _target(parts)
        """The path and query. A redirect of a correct request moves it."""
        self.redirects: tuple[str, ...] = ()
        """Those that have moved it."""
        self.secrets = tuple((name, as_header(value)) for name, value in secrets)
        """The user's headers, which go with every request and into no trace."""
        self.tokens: dict[str, str] = {}
        """For a reference server in the mode `auth`, the tokens that were made up for it."""

    def url_at(self, target: str | None = None) -> str:
        """By default the server's own. It has no query, as that may hold a secret."""
        return f"{self.scheme}://{self.authority}{(target or self.target).partition('?')[0]}"

    def with_secrets(
        self, usual: Iterable[tuple[str, str]], changed: Sequence[tuple[str, str | None]]
    ) -> tuple[Headers, Headers]:
        """The headers of a request, and those of them that may be shown. `changed` are those of `Http.headers`."""
        displaced = {name.lower() for name, _ in changed}
        secrets = [pair for pair in self.secrets if pair[0].lower() not in displaced]
        displaced |= {name.lower() for name, _ in secrets}
        kept = [pair for pair in usual if pair[0].lower() not in displaced]
        added = [(name, value) for name, value in changed if value is not None]
        # Secrets go before a step's headers, whose bytes could push what follows into an echoed body.
        return (*kept, *secrets, *added), (*kept, *added)

    def refusal(self, status: int, headers: Headers) -> str | None:
        """Why a correct request did not reach the MCP server itself, if this response says that it did not."""
        where, location = f"{self.authority} answered HTTP {status}", header(headers, "location")
        if status in (401, 403, 407):
            return f"{where}; give it valid credentials with --header 'Authorization: ...'"
        if status == 429:
            return f"{where}, and went on doing so"
        if not 300 <= status < 400 or location is None:
            return None
        if self.within_origin(self.target, location, None) is None:
            return f"{where}, a redirect to another origin, which is not followed; give that as --url"
        return f"{where}, a redirect that loops or would lose the request's body"

    def within_origin(self, target: str, location: str, host: str | None) -> str | None:
        """The request target that a redirect leads to, or None if it leaves the origin.

        Servers build a Location from the Host that they were sent, which a step may have changed.
        """
        try:
            parts = urlsplit(urljoin(f"{self.scheme}://{self.authority}{target}", location))
            echoed = (parts.scheme, parts.netloc) == (self.scheme, host)
            same = echoed or _origin(parts) == (self.scheme, self.host, self.port)
        except ValueError:
            return None
        return _target(parts) if same else None


def header(headers: Headers, name: str) -> str | None:
    return next((value for key, value in headers if key.lower() == name.lower()), None)


def as_header(text: str) -> str:
    """Text in UTF-8, with one character for each byte."""
    return text.encode(errors="surrogateescape").decode("latin-1")


def _origin(parts: SplitResult) -> tuple[str, str, int]:
    if parts.scheme not in _PORTS or not parts.hostname:
        raise ValueError
    port = _PORTS[parts.scheme] if parts.port is None else parts.port
    return parts.scheme, parts.hostname.encode("idna").decode(), port


def _target(parts: SplitResult) -> str:
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return quote(target, safe=punctuation, errors="surrogateescape")
