"""A resumed stream goes on from the event that the client names."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hypothesis_mcp.case.headers import LAST_EVENT
from hypothesis_mcp.jsontext import Json, same
from hypothesis_mcp.spec.revisions import LEGACY
from mcp_skew.model.identity import Token
from mcp_skew.model.trace import Alive
from mcp_skew.oracle.http_exchange import HttpExchange
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Former, Skipped, about, show
from mcp_skew.oracle.rules.clauses import OLD_HTTP
from mcp_skew.oracle.rules.common import INCOMPLETE, http_rule
from mcp_skew.oracle.rules.http_routing import may_be_asked_unheard
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import FIDELITY, IMPLIED_WARNING, MUST

_RESUMING = OLD_HTTP + "resumability-and-redelivery"
_NEEDS = "a stream that can be resumed"
_OPTIONAL = Skipped("a server need not replay anything")
_ANOTHERS = "A resumed stream replays another stream's message"


class Replay(Token):
    LOST = "lost", "loses a message"
    REPEATED = "repeated", "repeats a message"
    REORDERED = "reordered", "changes the order of its messages"
    NO_RESPONSE = "no response", "never carries the response"
    REFUSED = "refused", "is refused"


class _Resumption(NamedTuple):
    stream: HttpExchange
    origin: HttpExchange
    before: list[Json]
    after: list[Json]
    """What the origin carried up to the event that was named, and after it."""
    due: int
    """How many of the latter had come before the client resumed. A later one has been delivered, and once is enough."""


def _messages(http: HttpExchange) -> list[tuple[str | None, Json]]:
    """Each with the id of its own event."""
    ids = [event.id for event in http.events if event.has_data]
    return [(id, payload.message) for id, payload in zip(ids, http.payloads, strict=False)]


def _resumptions(view: ServerView) -> Iterator[_Resumption]:
    live = [http for http in view.http if http.is_sse and not http.sent(LAST_EVENT)]
    # A server may keep the head of its response until it has an event to send.
    heard = (http for http in view.all_http if http.reached_server or not http.status)
    for stream in (http for http in heard if http.verb == "GET" and http.sent(LAST_EVENT)):
        named = [
            (origin, at)
            for origin in live
            for at, event in enumerate(origin.events, 1)
            if [event.id] == stream.sent(LAST_EVENT)
        ]
        if len(named) == 1:
            ((origin, at),) = named
            count = sum(event.has_data for event in origin.events[:at])
            carried = [message for _, message in _messages(origin)]
            earlier = {id(event) for event in view.trace.events[: stream.at]}
            due = sum(id(payload) in earlier for payload in origin.payloads[count:])
            yield _Resumption(stream, origin, carried[:count], carried[count:], due)


def _count(message: Json, among: Sequence[Json]) -> int:
    return sum(same(message, one) for one in among)


def _foreign(view: ServerView, resumption: _Resumption) -> Iterator[Json]:
    """What is replayed though it belongs to another stream, or to another session's."""
    own_ids = [event.id for event in resumption.origin.events]
    others = [
        http
        for session in view.sessions
        for http in session.http
        if http.is_sse and http is not resumption.origin and not http.sent(LAST_EVENT)
    ]
    theirs = [event for http in others for event in _messages(http)]
    for id, message in _messages(resumption.stream):
        # Two sessions may use the same event ids, and two streams may carry equal messages.
        is_another_event = id not in (None, *own_ids) and any(id == i and same(message, m) for i, m in theirs)
        is_response = isinstance(message, dict) and "method" not in message and "id" in message
        asked = [http for http in (*others, resumption.origin) if is_response and http.is_request]
        owners = [http for http in asked if same(http.message["id"], message["id"])]
        if is_another_event or (owners and resumption.origin not in owners):
            yield message


@http_rule("http-replay", MUST, _RESUMING, LEGACY, needs=_NEEDS)
@about("GET")
def replay(view: ServerView) -> Checks:
    """A resumed stream replays no message of another stream, in its own session or in any other."""
    for resumption in (one for one in _resumptions(view) if one.stream.is_sse):
        yield PASS
        for message in _foreign(view, resumption):
            is_second_reply = any(_count(message, x.replies) for x in view.exchanges)
            formerly = (Former(), Former("one-reply", key="twice")) if is_second_reply else ()
            expected = "only the messages of the stream that it resumes"
            yield Breach(None, _ANOTHERS, expected, show(message), formerly=formerly)


@http_rule("http-replay-exact", IMPLIED_WARNING, _RESUMING, LEGACY, needs=_NEEDS)
@about("GET")
def replay_exact(view: ServerView) -> Checks:
    """A replay has each message that followed the named event, once and in order, and in the end the response.

    A server may replay nothing. For a reference server that was given an event store, that is a fault of fidelity.
    """
    resumptions = list(_resumptions(view))
    for one in resumptions:
        if view.truncated or view.trace.ended:
            yield INCOMPLETE
        elif one.stream.status == 404 and any(
            x.verb == "DELETE" and x.at < one.stream.at for x in view.all_http
        ):
            yield Skipped("the session had been ended")
        elif one.stream.status >= 400 and (
            one.stream.bad_headers.keys() - {LAST_EVENT.lower()} or not one.stream.has_valid_body
        ):
            yield Skipped("the request may be refused for another header, or for its body")
        elif one.stream.status == 409:
            yield Skipped("the server may not yet have seen that the stream was dropped")
        elif any(True for _ in _foreign(view, one)):
            yield Skipped("a message of another stream has a rule of its own")
        else:
            is_last = all(
                other.origin is not one.origin for other in resumptions[resumptions.index(one) + 1 :]
            )
            breach = _inexact(view, one) or (_no_response(view, one, resumptions) if is_last else None)
            if breach is None or one.stream.payloads:
                yield breach
            else:
                yield breach._replace(strength=FIDELITY) if view.profile.has_event_store else _OPTIONAL


def _breach(how: Replay, expected: str, observed: str) -> Breach:
    return Breach(None, f"A resumed stream {how.label}", expected, observed, how)


def _inexact(view: ServerView, resumption: _Resumption) -> Breach | None:
    stream, origin, before, after, due = resumption
    if stream.status and not stream.is_sse:
        return _breach(Replay.REFUSED, "an event stream", f"HTTP {stream.status}") if after else None
    carried = _messages(stream)
    got, ids = [message for _, message in carried], [id for id, _ in carried if id]
    passed = {id for id, _ in _messages(origin)[: len(before)]}
    for id, message in carried:
        # On a stream that has not ended, a new notification may look like an old one.
        is_surplus = origin.replies and _count(message, got) > _count(message, after)
        if (id and (id in passed or ids.count(id) > 1)) or (is_surplus and _count(message, before + after)):
            return _breach(Replay.REPEATED, "only what followed the event, each once", show(message))
    if all(map(same, got, after)):
        is_short = len(got) < due and _was_waited_for(view, stream)
        return _breach(Replay.LOST, show(after[len(got)]), Absence.NO_REPLY) if is_short else None
    if lost := [message for message in after[:due] if _count(message, got) < _count(message, after[:due])]:
        return _breach(Replay.LOST, show(lost[0]), show(got))
    return None if all(map(same, got, after[:due])) else _breach(Replay.REORDERED, show(after), show(got))


def _no_response(view: ServerView, last: _Resumption, resumptions: Sequence[_Resumption]) -> Breach | None:
    origin = last.origin
    answered = origin.replies or any(one.stream.replies for one in resumptions if one.origin is origin)
    given_up = view.sent("notifications/cancelled") or any(http.verb == "DELETE" for http in view.all_http)
    if not origin.is_request or origin.dropped_at is None or answered or given_up:
        return None
    if view.unanswered or may_be_asked_unheard(view):
        return None
    if last.stream.status and not last.stream.is_sse:
        return _breach(Replay.REFUSED, "an event stream", f"HTTP {last.stream.status}")
    is_missing = _was_waited_for(view, last.stream)
    return _breach(Replay.NO_RESPONSE, "the response", Absence.NO_REPLY) if is_missing else None


def _was_waited_for(view: ServerView, stream: HttpExchange) -> bool:
    """True if the stream ended, or a barrier was answered while it was open."""
    return stream.closed is not None or Alive() in view.trace.events[stream.at : stream.dropped_at]
