"""Where a server listens, and the manners that every connection to it shares."""

import socket
import ssl
import time
from base64 import b64encode
from collections.abc import Callable
from functools import cached_property
from string import punctuation
from typing import Any
from urllib.parse import SplitResult, quote, unquote_to_bytes, urljoin, urlsplit

from mcp_skew.targets import TargetError

Headers = tuple[tuple[str, str], ...]

_PORTS = {"http": 80, "https": 443}


class Unreachable(Exception):
    """No request can be made. The message is the cause, in one line, with no part of the URL's path."""


class Endpoint:
    def __init__(
        self, url: str, secrets: Headers = (), rate: float | None = None, *, untried: bool = True
    ) -> None:
        try:
            parts = urlsplit(url)
            self._scheme, self._host, self._port = _origin(parts)
        except ValueError:
            raise TargetError("the URL must be http:// or https://, with a valid host and port") from None
        host = f"[{self._host}]" if ":" in self._host else self._host
        self.authority = host if self._port == _PORTS[self._scheme] else f"{host}:{self._port}"
        self.target = _target(parts)
        if parts.username and not any(name.lower() == "authorization" for name, _ in secrets):
            pair = b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}"))
            secrets += (("Authorization", f"Basic {pair.decode()}"),)
        self.secrets = tuple((name, as_header(value)) for name, value in secrets)
        """The user's headers, which go with every request and into no transcript."""
        self.untried = untried
        """No exchange has been made yet, so a failure means that the target was never there."""
        self._interval = 1 / rate if rate else 0.0
        self._next_turn = 0.0
        self._slept = 0.0
        self.carrier: Callable[[], Any] | None = None
        """Makes what stands in for `Sockets`, where the server is not behind one."""

    def clock(self) -> float:
        """Seconds, less those spent on the rate limit: our own delay is not the server's silence."""
        return time.monotonic() - self._slept

    def take_turn(self) -> None:
        if (delay := self._next_turn - time.monotonic()) > 0:
            time.sleep(delay)
            self._slept += delay
        self._next_turn = time.monotonic() + self._interval

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def connect(self, timeout: float) -> socket.socket:
        """A non-blocking socket, past any TLS handshake."""
        try:
            link = socket.create_connection((self._host, self._port), timeout)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._scheme == "https":
                link = self._tls.wrap_socket(link, server_hostname=self._host)
        except OSError as error:
            raise Unreachable(f"{self.authority}: {_cause(error)}") from None
        link.setblocking(False)
        return link

    def within_origin(self, target: str, location: str, host: str | None) -> str | None:
        """The request target that a redirect leads to, or None if it leaves the origin.

        Servers build a Location from the Host that they were sent, which a step may have changed.
        """
        try:
            parts = urlsplit(urljoin(f"{self._scheme}://{self.authority}{target}", location))
            echoed = (parts.scheme, parts.netloc) == (self._scheme, host)
            same = echoed or _origin(parts) == (self._scheme, self._host, self._port)
        except ValueError:
            return None
        return _target(parts) if same else None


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


def _cause(error: OSError) -> str:
    match error:
        case socket.gaierror():
            return f"the name did not resolve ({error.strerror})"
        case ssl.SSLCertVerificationError():
            return f"TLS failed ({error.verify_message})"
        case ssl.SSLError():
            return f"TLS failed ({error.reason or 'the connection closed'})"
        case TimeoutError():
            return "timed out while connecting"
    return (error.strerror or type(error).__name__).lower()
