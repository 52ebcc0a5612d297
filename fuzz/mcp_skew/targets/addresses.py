"""Name a server by its command or its URL. A name is safe to show; what it hides is returned beside it."""

import base64
import ipaddress
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Final
from urllib.parse import quote, unquote, unquote_plus, unquote_to_bytes, urlsplit

from mcp_skew.model.report import Origin
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport
from mcp_skew.targets.errors import TargetError
from mcp_skew.targets.launch import Url
from mcp_skew.targets.prepared import HTTP_SERVER, PROTECTED_SERVER, Launches, PreparedTarget, command

REMOTE_RATE: Final = 10.0
HIDDEN: Final = "***"
Pairs = Sequence[tuple[str, str]]

_USERINFO = re.compile(r"(?<=://)([^/\s]*)@")
_QUERY = re.compile(r"(?<=[?&])([^=&#]*=)?([^&#]+)")
_SECRET_FLAG = re.compile(r"--?[\w-]*(?:token|secret|password|passwd|key)", re.IGNORECASE)
_SHELL_WORDS = {"|", "||", "&&", "&", ";", "<", ">", ">>", "2>", "2>&1", "2>/dev/null"}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# A fixed value would contradict the request that it is sent with.
_FRAMING = ("content-length", "transfer-encoding", "mcp-session-id", "mcp-protocol-version")


def from_command(text: str, env: Pairs = (), rate: float | None = None) -> tuple[PreparedTarget, list[str]]:
    try:
        argv = shlex.split(text)
    except ValueError as error:
        raise TargetError(f"--cmd cannot be split into words: {str(error).lower()}") from None
    if not argv:
        raise TargetError("--cmd is empty")
    if re.match(r"https?://", argv[0]):
        raise TargetError("--cmd takes a command; for an address use --url")
    if assignment := re.match(r"(\w+)=", argv[0]):
        raise TargetError(f"--cmd runs no shell; set {assignment[1]} with --env")
    if operator := next((word for word in shlex.split(text, posix=False) if word in _SHELL_WORDS), None):
        raise TargetError(f"--cmd runs no shell, so {operator} would be an argument; quote it, or use sh -c")
    secrets: list[str] = []
    shown = [_word(word, before, secrets) for before, word in zip(["", *argv], argv, strict=False)]
    name = text.strip() if shown == argv else shlex.join(shown)
    variables = tuple((dict(os.environ) | dict(env)).items()) if env else None
    origin = Origin("cmd", name, needs=tuple(dict(env)))
    return replace(command(name, argv, variables), origin=origin, rate=rate), secrets


def from_url(text: str, headers: Pairs = (), rate: float | None = None) -> tuple[PreparedTarget, list[str]]:
    try:
        parts = urlsplit(text.strip())
        parts.port  # noqa: B018 - raises on a bad port, which is often half of a password.
        host = parts.netloc.rpartition("@")[2].encode("idna").decode()
    except ValueError:
        raise TargetError("--url is malformed; percent-encode any credentials in it") from None
    if parts.scheme not in ("http", "https") or not parts.hostname or not re.fullmatch(r"[!-~]+", host):
        raise TargetError("--url must look like http://HOST:PORT/PATH or https://HOST/PATH")
    rest = parts.path + (f"?{parts.query}" if parts.query else "")
    url = f"{parts.scheme}://{host}" + quote(os.fsencode(rest), safe="%/?&=:@!$'()*+,;[]")
    secrets: list[str] = []
    given = tuple(name for name, _ in headers)
    if parts.username or parts.password:
        if any(name.lower() == "authorization" for name, _ in headers):
            raise TargetError("--url holds credentials and --header sets Authorization; give only one")
        user, password = parts.username or "", parts.password or ""
        token = base64.b64encode(unquote_to_bytes(os.fsencode(f"{user}:{password}"))).decode()
        headers = [*headers, ("Authorization", f"Basic {token}")]
        secrets += [token, unquote(password or user)]
    if rate is None and not is_loopback(parts.hostname):
        rate = REMOTE_RATE
    origin = Origin("url", _public(url, secrets), needs=given)
    launches: Launches = dict.fromkeys((HTTP_SERVER, PROTECTED_SERVER), Url(url, tuple(headers)))
    return PreparedTarget(origin.text, launches, origin=origin, rate=rate), secrets


def over_sse(prepared: PreparedTarget) -> PreparedTarget:
    """The same URL, taken for that of an HTTP+SSE stream."""
    url = prepared.launches[HTTP_SERVER]
    return replace(
        prepared, launches={(Role.SERVER, Transport.SSE, DEFAULT_MODE): url, PROTECTED_SERVER: url}
    )


def header(text: str) -> tuple[str, str]:
    name, colon, value = (part.strip() for part in text.partition(":"))
    if not colon or not _HEADER_NAME.fullmatch(name):
        raise TargetError("--header takes 'Name: value', in quotes")
    if not re.fullmatch(r"[\t -~]*", value):
        raise TargetError(f"the value of --header {name} must be printable ASCII, on one line")
    if name.lower() in _FRAMING:
        raise TargetError(f"--header cannot set {name}, which each request sets for itself")
    return name, value


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.removesuffix(".") == "localhost"


def _public(url: str, secrets: list[str]) -> str:
    for userinfo in _USERINFO.findall(url):
        secrets.append(unquote(userinfo.partition(":")[2] or userinfo))
    address, mark, query = _USERINFO.sub("", url).partition("?")
    for _, value in _QUERY.findall(mark + query):
        secrets += [value, unquote_plus(value)]
    return address + _QUERY.sub(rf"\1{HIDDEN}", mark + query)


def _word(word: str, before: str, secrets: list[str]) -> str:
    flag, equals, value = word.partition("=")
    if equals and _SECRET_FLAG.fullmatch(flag):
        secrets.append(value)
        return f"{flag}={HIDDEN}"
    if _SECRET_FLAG.fullmatch(before) and not word.startswith("--"):
        secrets.append(word)
        return HIDDEN
    return _public(word, secrets) if "://" in word else word
