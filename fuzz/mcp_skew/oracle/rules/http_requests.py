"""Say how each HTTP request departs from a correct one, from its bytes alone, for the HTTP rules.

A status is judged only where a request has at most one thing wrong with it: with several, none has priority.
"""

import base64
import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Final

from hypothesis_mcp.case.headers import NAME, PARAM, SESSION, decoded, is_wrapped, standard_headers
from hypothesis_mcp.jsontext import get, same
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.oracle.classify import InputDefect
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.registry import show
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.streams import Stream, streams

LEGACY_PAGE: Final = "basic/transports#"
MODERN_PAGE: Final = "basic/transports/streamable-http#"

# These come from whatever stands before the server, and say nothing of the request.
_NOT_ADMITTED = {401, 407, 408, 413, 414, 429, 431, 502, 503, 504}
_LONGEST_VALUE = 4096


class How(StrEnum):
    MISSING = "missing"
    WRONG = "wrong"
    MALFORMED = "malformed"
    ADDED = "added"
    ENDED = "ended"
    UNCLEAR = "unclear"
    """Repeated, empty, very long, or right to a lenient reader: any answer will do."""


@dataclass(frozen=True, eq=False)
class HttpExchange:
    """A stream that the server responded to, with what was wrong with its request."""

    stream: Stream
    exchanges: list[Exchange]
    departures: dict[str, How]
    """By header name, in lower case. Another spelling of the right value is no departure."""

    @property
    def defects(self) -> set[InputDefect]:
        """Those of the body."""
        return {defect for one in self.exchanges for defect in one.input.defects} - {InputDefect.HTTP}

    @property
    def is_request(self) -> bool:
        """Whether it posts one well-formed request, at a moment when the answer is defined."""
        kinds = [one.input.kind for one in self.exchanges if not one.batched]
        return self.stream.verb == "POST" and kinds == ["request"] and self.defects.isdisjoint(_UNDEFINED)

    @property
    def is_lawful(self) -> bool:
        """Whether nothing but its headers could be held against it."""
        if self.stream.verb in ("GET", "DELETE"):
            return not any(one.data for one in self.exchanges)
        return self.is_request and not self.defects

    def only(self, name: str) -> How | None:
        """What is wrong with a header, if nothing else is."""
        return self.departures.get(name.lower()) if self.is_lawful and len(self.departures) == 1 else None

    def __str__(self) -> str:
        stream = self.stream
        body = stream.payloads[-1].data if stream.payloads else stream.closed and stream.closed.body
        return f"HTTP {stream.status}" + (f" {show(body)}" if body else "")


_UNDEFINED = {
    InputDefect.MIXED_ERA,
    InputDefect.EARLY,
    InputDefect.REPEATED_HANDSHAKE,
    InputDefect.REUSED_ID,
    InputDefect.WRONG_KIND,
    InputDefect.BAD_META,
}


# Every HTTP rule asks for the same dialogue in turn.
@lru_cache(maxsize=1)
def http_exchanges(view: ServerView) -> list[HttpExchange]:
    every = streams(view.trace)
    return [
        HttpExchange(one, [x for x in view.exchanges if x.at == one.sent_at], _departures(one, every, view))
        for one in every
        if one.status >= 200 and one.status // 100 != 3 and one.status not in _NOT_ADMITTED
    ]


def is_cancelled(stream: Stream, view: ServerView) -> bool:
    """Whether the client gave up on a request, or on its whole session."""
    return stream.dropped_at is not None or any(
        other.verb == "DELETE"
        or (
            other.method == "notifications/cancelled"
            and same(get(other.message, "params", "requestId"), get(stream.message, "id"))
        )
        for other in streams(view.trace)
    )


def _departures(stream: Stream, every: list[Stream], view: ServerView) -> dict[str, How]:
    revision = view.revision if stream.method != "initialize" else view.trace.setup.revision
    usual = {
        name.lower(): value
        for name, value in standard_headers(revision, stream.message, view.revision_profile.catalog)
    }
    held = stream.response and stream.response.session
    if held and stream.method != "initialize" and not is_modern(revision):
        usual[SESSION.lower()] = held
    found = {}
    for name in {
        name.lower() for name, _ in (stream.request.override.headers if stream.request.override else ())
    }:
        if how := _compare(name, stream.sent(name), usual.get(name)):
            found[name] = how
    for earlier in every:
        over = earlier.verb == "DELETE" and earlier.succeeded and (earlier.responded_at or 0) < stream.at
        if over and stream.sent(SESSION) and earlier.sent(SESSION) == stream.sent(SESSION):
            # 202 only promises that it will end, and a server with no sessions may agree to anything.
            ended = earlier.status != 202 and earlier.response and earlier.sent(SESSION) == [held]
            found[SESSION.lower()] = How.ENDED if ended else How.UNCLEAR
    return found


def _compare(name: str, sent: list[str], usual: str | None) -> How | None:
    if not sent:
        return None if usual is None else How.MISSING
    value = sent[0]
    if len(sent) > 1 or len(value) > _LONGEST_VALUE or (not value and usual != ""):
        return How.UNCLEAR
    if value == usual:
        return None
    if not re.fullmatch(r"[\t -~]*", value):
        return How.UNCLEAR if usual is None else How.MALFORMED
    if usual is None:
        return None if re.fullmatch(r"x-[a-z-]*id", name) else How.ADDED
    if name != NAME.lower() and not name.startswith(PARAM.lower()):
        return How.WRONG
    meant = decoded(usual)
    if decoded(value) == meant:
        return None
    return How.UNCLEAR if _leniently(value) == _leniently(usual) else How.WRONG


def _leniently(value: str) -> str | float:
    """A value as a reader takes it who mends Base64 and compares numbers as numbers."""
    try:
        if is_wrapped(value):
            value = base64.b64decode(value.split("?", 2)[2] + "==").decode()
        return float(value)
    except ValueError:
        return value
