"""How a step of a case for a client delivers the server's bytes. It is stored as the step's `http` member."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Final

from hypothesis_mcp.case import Http, Send
from hypothesis_mcp.case.headers import JSON, SSE, media_type_of

SSE_PATH: Final = "/a/sse"
"""Where a client opens its stream over HTTP+SSE. It has a folder, so that a relative endpoint has one too."""


class Spelling(StrEnum):
    """A lawful way to write a message other than the usual one. These go into ids, so never reword them."""

    CRLF = "CRLF line endings"
    CR = "CR line endings"
    COMMENTS = "comments"
    SEVERAL_LINES = "data on several lines"
    NO_TYPE = "no event type"
    NO_SPACE = "no space after a colon"
    UNKNOWN_FIELD = "an unknown field"
    OTHER_EVENT = "an event of another type"
    BOM = "a byte order mark"
    SPLIT = "split writes"
    CHUNKED = "chunked encoding"
    LEFT_OPEN = "a stream that stays open"
    CAPITALS = "header names in capitals"


class SseHabit(StrEnum):
    """How a server departs from the usual over HTTP+SSE. These go into ids, so never reword them."""

    RELATIVE_ENDPOINT = "a relative endpoint"
    QUERY_ENDPOINT = "an endpoint that is only a query"
    ABSOLUTE_ENDPOINT = "an absolute endpoint"
    PATH_ENDPOINT = "an endpoint with no query"
    ESCAPED_ENDPOINT = "an endpoint with escapes"
    TERSE_ENDPOINT = "an endpoint event with its data first"
    COMMENT_FIRST = "a comment before the endpoint"
    OTHER_EVENT_FIRST = "another event before the endpoint"
    RETRY_FIRST = "a retry field before the endpoint"
    CHARSET = "a charset in its content type"
    UNCHUNKED = "a stream that is not chunked"
    REPLIES_FIRST = "replies that overtake the response to their POST"
    EMPTY_EVENTS = "events with empty data"
    REDIRECTED = "a redirect of the GET"
    ACCEPTS_WITH_200 = "status 200 for a POST"
    ACCEPTS_WITH_204 = "status 204 for a POST"
    FOREIGN_ENDPOINT = "an endpoint on another origin"
    NO_ENDPOINT = "a stream that ends with no endpoint"
    NOT_FOUND = "HTTP 404 for the GET"
    UNAUTHORIZED = "HTTP 401 for the GET"
    SERVER_ERROR = "HTTP 500 for the GET"
    WEB_PAGE = "a web page in place of the stream"

    @property
    def is_fatal(self) -> bool:
        """True if no client can connect."""
        refusals = (SseHabit.NOT_FOUND, SseHabit.UNAUTHORIZED, SseHabit.SERVER_ERROR, SseHabit.WEB_PAGE)
        return self in (SseHabit.FOREIGN_ENDPOINT, SseHabit.NO_ENDPOINT, *refusals)

    @property
    def is_unspecified(self) -> bool:
        """True if the specification neither has it nor rules it out."""
        return self in (
            SseHabit.EMPTY_EVENTS,
            SseHabit.REDIRECTED,
            SseHabit.ACCEPTS_WITH_200,
            SseHabit.ACCEPTS_WITH_204,
        )


@dataclass(frozen=True)
class Delivery:
    standalone: bool = False
    """True if it goes on the stream that the client opened with GET."""
    status: int | None = None
    """If there is one, the step is a whole HTTP response, and not an event on a stream.

    Over HTTP+SSE only a call has one, and it is what that call's POST gets.
    """
    content_type: str | None = None
    location: str | None = None
    """Always a path, so that a redirect never leaves the harness's own listener."""
    event_id: str | None = None
    retry_ms: int | None = None
    spellings: frozenset[Spelling] = frozenset()
    stateless: bool = False
    """On a `connect` step, true if the server gives no session id."""
    other_session: bool = False
    """True if the response bears a session id other than the one that `initialize` gave."""
    habit: SseHabit | None = None
    """On a `connect` step over HTTP+SSE."""

    @classmethod
    def of(cls, step: Send) -> "Delivery":
        """A header whose value makes no sense is ignored."""
        http = step.http or Http()

        def header(name: str, pattern: str) -> str | None:
            value = dict(http.headers).get(name)
            return value if value is not None and re.fullmatch(pattern, value) else None

        status, retry = header("Status", "[0-9]{1,9}"), header("Retry", "[0-9]{1,4}")
        code, content_type = int(status) if status else None, header("Content-Type", "[ -~]+")
        # No client can read events that are labelled as JSON, or JSON that is labelled as events.
        wrong_type = JSON if not code else SSE if step.data and code == 200 else None
        return cls(
            standalone=http.method == "GET",
            status=code,
            content_type=None if media_type_of(content_type) == wrong_type else content_type,
            location=header("Location", "(/[a-z]+)+/?"),
            event_id=header("Event-Id", "[!-~]([ -~]*[!-~])?"),
            retry_ms=int(retry) if retry else None,
            spellings=frozenset(one for one in Spelling if ("Spelling", one) in http.headers),
            stateless=header("Session", "none") is not None,
            other_session=header("Session", "other") is not None,
            habit=next((one for one in SseHabit if ("Habit", one) in http.headers), None),
        )

    def as_http(self) -> Http | None:
        values = {"Status": self.status, "Content-Type": self.content_type, "Location": self.location}
        values |= {"Event-Id": self.event_id, "Retry": self.retry_ms, "Habit": self.habit}
        values |= {"Session": "none" if self.stateless else "other" if self.other_session else None}
        headers = [(name, str(value)) for name, value in values.items() if value is not None]
        headers += [("Spelling", str(one)) for one in sorted(self.spellings)]
        return Http("GET" if self.standalone else "POST", tuple(headers)) if self != Delivery() else None
