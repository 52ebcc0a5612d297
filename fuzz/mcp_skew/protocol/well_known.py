"""Where OAuth's metadata is looked for, and how a challenge is read."""

import re
from urllib.parse import urlsplit

_TOKEN = r"[\w!#$%&'*+.^`|~-]+"
# A parameter, or else a word that stands alone. Some servers leave a URL unquoted.
_PART = re.compile(rf'({_TOKEN})\s*=\s*("(?:[^"\\]|\\.)*"|[^\s,]*)|({_TOKEN})')


def resource_metadata_urls(resource: str) -> list[str]:
    """In the order in which a client tries them: that of the path (RFC 9728, 3.1), and that of the root."""
    parts = urlsplit(resource)
    root = f"{parts.scheme}://{parts.netloc}/.well-known/oauth-protected-resource"
    own = ("" if parts.path == "/" else parts.path) + f"?{parts.query}" * bool(parts.query)
    return [root + own, root] if own else [root]


def server_metadata_urls(issuer: str) -> list[str]:
    """In the order in which a client tries them: OAuth's, and then those of OpenID Connect."""
    parts = urlsplit(issuer)
    origin, path = f"{parts.scheme}://{parts.netloc}", parts.path.removesuffix("/")
    inserted = [
        f"{origin}/.well-known/{name}{path}"
        for name in ("oauth-authorization-server", "openid-configuration")
    ]
    return [*inserted, f"{origin}{path}/.well-known/openid-configuration"] if path else inserted


def bearer_challenge(header: str | None) -> dict[str, str] | None:
    """The parameters of the Bearer challenge in `WWW-Authenticate`, by names in lower case. None if it has none."""
    challenges: dict[str, dict[str, str]] = {}
    current: dict[str, str] = {}
    for name, value, scheme in _PART.findall(header or ""):
        if scheme:
            current = challenges.setdefault(scheme.lower(), {})
        else:
            current.setdefault(
                name.lower(), re.sub(r"\\(.)", r"\1", value[1:-1]) if value[:1] == '"' else value
            )
    return challenges.get("bearer")
