"""Decide whether a server that turns a request away is to be waited for, judged, or given up.

A server behind a URL may have limits, credentials and a gateway in front of it, and none of those
is a fault. A process of our own has none of them, so what it keeps refusing is left to the rules.
"""

from collections import deque
from dataclasses import dataclass
from typing import Final, NoReturn

from hypothesis_mcp.jsontext import encode
from mcp_skew.model.access import Loss, Retries
from mcp_skew.protocol.address import header
from mcp_skew.protocol.back_pressure import MAX_WAIT, Pace, Refusal, Sign
from mcp_skew.protocol.http_client import Session
from mcp_skew.protocol.responses import ResponseReader

MAX_OUTAGE: Final = 10.0
"""The seconds that a server is given to accept connections again, or to stop answering a bare 503."""
BRIEF: Final = 2.0
"""The seconds that a refusal is given where it may well be a fault, or where nothing depends on the answer."""
_MOST_REMEMBERED = 50_000


class NoAccess(Exception):
    def __init__(self, loss: Loss) -> None:
        self.loss = loss


@dataclass(frozen=True)
class Patience:
    seconds: float
    final: bool = False
    """True if access is lost once they are spent. Otherwise the refusal is the request's answer."""


class Access:
    """What a worker knows of one server, over all its sessions."""

    def __init__(self, *, by_url: bool = False) -> None:
        self.by_url = by_url
        self.pace = Pace()
        self.retries = Retries()
        self.loss: Loss | None = None
        self.admitted: set[str] = set()
        """The revisions on which a request of the harness's own has been let in."""
        self.last_inputs: deque[str] = deque(maxlen=2)
        """Two, as a server may die just after it has answered."""
        self.undeleted: list[Session] = []
        """Sessions whose DELETE was refused for now, which would otherwise count against a limit."""
        self.keeps_connections = True
        """False once it has closed a connection that was being reused."""
        self._has_waited = False
        self._news: str | None = None
        self._served: set[int] = set()
        self._always_refused: set[tuple[Sign, str]] = set()

    def patience(self, stream: ResponseReader, refusal: Refusal, *, after_failure: bool) -> Patience:
        """For a refusal by the server. `after_failure` if a request of this case has broken or got a 5xx."""
        own, sign = stream.is_own, refusal.sign
        if not own and (sign, stream.subject) in self._always_refused:
            return Patience(0)
        if sign is Sign.UNAVAILABLE:
            # Waiting would hide a restart behind a gateway, and a tool that failed has already run.
            if not self.by_url or after_failure or stream.may_call_tool:
                return Patience(0)
            return Patience(MAX_OUTAGE if own else BRIEF)
        if not self.by_url:
            return Patience(BRIEF)
        return Patience(MAX_WAIT, final=sign is Sign.THROTTLED or not stream.may_call_tool)

    def note_given_up(self, stream: ResponseReader, refusal: Refusal) -> None:
        """The refusal stands as the request's answer, and others of its kind are not waited for."""
        if stream.is_own:
            return
        self._always_refused.add((refusal.sign, stream.subject))
        self.retries += Retries(given_up=refusal.sign is not Sign.UNAVAILABLE)

    def note_general_refusal(self) -> None:
        """A harmless request was refused too, so the earlier refusals were not about their requests."""
        self._always_refused = {one for one in self._always_refused if one[0] is not Sign.UNAVAILABLE}

    def is_locked_out(self, stream: ResponseReader, revision: str) -> bool:
        """Note a plain request's status. True if it shows that the credentials have stopped working."""
        if len(stream.requests) != 1 or not isinstance(stream.message, dict):
            return False
        request = hash((revision, encode(stream.message | {"id": 0})))
        if stream.status == 200 and len(self._served) < _MOST_REMEMBERED:
            self._served.add(request)
        # RFC 6750, 3.1: the token has expired, or was revoked.
        expired = stream.status == 401 and "invalid_token" in (
            header(stream.headers, "www-authenticate") or ""
        )
        return expired or (stream.status in (401, 403) and request in self._served)

    def note_wait(self, reason: str) -> None:
        self.retries += Retries(refusals=1)
        if not self._has_waited:
            self._has_waited, self._news = True, reason

    def take_news(self) -> str | None:
        """Why the server first had to be waited for. It is given once."""
        news, self._news = self._news, None
        return news

    def take_retries(self) -> Retries:
        """Those since the last call."""
        retries, self.retries = self.retries, Retries()
        return retries

    def lose(
        self, cause: str, *, name_inputs: bool = False, died: bool = False, wants_token: bool = False
    ) -> NoReturn:
        """Nothing more is sent to the server after this."""
        self.loss = Loss(cause, tuple(self.last_inputs) if name_inputs else (), died, wants_token)
        raise NoAccess(self.loss)
