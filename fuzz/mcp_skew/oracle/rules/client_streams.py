"""How a client reads HTTP responses and event streams, and how it comes back for one that was lost."""

from collections.abc import Iterator
from typing import NamedTuple

from hypothesis_mcp.case import calls
from hypothesis_mcp.case.client_delivery import Spelling
from hypothesis_mcp.case.headers import LAST_EVENT
from hypothesis_mcp.jsontext import ABSENT, get
from hypothesis_mcp.spec.revisions import LEGACY, V2025_11_25
from mcp_skew.model.trace import (
    ClientReported,
    HttpRequest,
    HttpResponse,
    HttpResponseEnd,
    HungUp,
    Reconnected,
    SseEvent,
)
from mcp_skew.oracle.client_calls import Call, DeadEnd
from mcp_skew.oracle.client_view import ClientView, first_change
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import OLD_HTTP, SENDING
from mcp_skew.oracle.rules.client_common import (
    GIVEN_UP,
    NOT_PLAIN,
    hangs,
    http_rule,
    may_fail_in_any_spelling,
)
from mcp_skew.oracle.rules.common import VALID_SCRIPT, in_words
from mcp_skew.oracle.strengths import MUST, ROBUSTNESS_WARNING, SHOULD
from mcp_skew.oracle.traits import Topic

_RESUMING = OLD_HTTP + "resumability-and-redelivery"
# A timer may fire a little early.
_TIMER_SLACK_MS = 5


@http_rule("client-reads-responses", MUST, SENDING, needs="a response that is written in an unusual way")
@about(Topic.EVENT_STREAM, requires=(VALID_SCRIPT,))
def reads_responses(view: ClientView) -> Checks:
    """A result reaches the caller in each spelling that HTTP and server-sent events allow."""
    for call in (call for call in view.scripted if view.is_respelled(call) and call.op == "tools/call"):
        result = get(call.reply, "result")
        if result is ABSENT or call.was_interrupted or call.hung_up or call.cancelled or call.timeout_ms:
            continue
        if may_fail_in_any_spelling(view, call):
            yield NOT_PLAIN
        elif call.outcome is ABSENT and not hangs(view, call):
            yield Skipped("the client ended")
        elif call.ended_in("result") and not _loses_content(view, call):
            yield PASS
        elif call.cut_off and not call.ended_in("result"):
            yield GIVEN_UP
        else:
            summary = f"The client does not read a response with {in_words(call.spellings)}"
            observed = Absence.NO_REPLY if call.outcome is ABSENT else show(call.outcome)
            yield Breach(call.method, summary, show(result), observed, traits=call.spellings)


def _loses_content(view: ClientView, call: Call) -> bool:
    content = {"content": call.reply["result"]["content"]}
    return bool(first_change(view.schema, view.result_shape(call), content, call.outcome.get("value")))


@http_rule(
    "client-frees-connections", ROBUSTNESS_WARNING, SENDING, needs="a body that is of no use and goes on"
)
def frees_connections(view: ClientView) -> Checks:
    """A client that ends a call without reading its response to the end closes that response."""
    for call in view.scripted:
        if call.dead_end is not DeadEnd.CONTENT_TYPE or Spelling.LEFT_OPEN not in call.spellings:
            continue
        ends = (one for one in call.events if isinstance(one, HttpResponseEnd) and one.stream in call.streams)
        if (end := next(ends, None)) is None:
            continue
        earlier = call.events[: call.events.index(end)]
        if end.how == "broken":
            yield PASS
        elif any(isinstance(one, ClientReported) and one.report is call.outcome for one in earlier):
            summary = "The client leaves open a response that it has no use for"
            yield Breach(call.method, summary, "a closed connection", Absence.STILL_OPEN)
        else:
            yield Skipped("the client waited for the whole body")


class _Return(NamedTuple):
    """A GET with which the client came back, and what it had been told by then."""

    sent_id: str | None
    last_id: str | None
    retry_ms: int | None
    within_ms: int


def _returns(view: ClientView) -> Iterator[_Return]:
    ids: dict[int, str | None] = {}
    retries: dict[int, int | None] = {}
    sent: dict[int, str | None] = {}
    redirected: set[int] = set()
    for event in view.trace.events:
        if isinstance(event, SseEvent):
            ids[event.stream] = event.id or ids.get(event.stream)
            retries[event.stream] = int(event.retry) if event.retry else retries.get(event.stream)
        elif isinstance(event, HttpRequest):
            sent[event.stream] = dict(event.headers).get(LAST_EVENT.lower())
        elif isinstance(event, HttpResponse) and 300 <= event.status < 400:
            redirected.add(event.stream)
        elif isinstance(event, Reconnected):
            ids[event.stream], retries[event.stream] = ids.get(event.lost), retries.get(event.lost)
            retry_ms = None if event.lost in redirected else retries[event.stream]
            yield _Return(sent[event.stream], ids[event.stream], retry_ms, event.within_ms)


def _may_have_missed_events(view: ClientView) -> bool:
    """A chunked body that breaks off is an error, which may overtake events that the client has not yet read."""
    chunked = (call for call in view.scripted if Spelling.CHUNKED in call.spellings)
    return not all(
        any(calls.is_request(one) and view.answers(one) for one in call.received) for call in chunked
    )


@http_rule("client-reconnects", SHOULD, SENDING, [V2025_11_25], needs="a stream that the server interrupts")
@about(Topic.EVENT_STREAM, requires=(VALID_SCRIPT,))
def reconnects(view: ClientView) -> Checks:
    """A client comes back for a call's stream if the server closes it after an event with an id."""
    returned = {one.lost for one in view.trace.events if isinstance(one, Reconnected)}
    for call in (call for call in view.scripted if call.was_interrupted):
        lost = next(
            one.stream for one in call.events if isinstance(one, HungUp) and one.stream in call.streams
        )
        if lost in returned:
            yield PASS
        elif call.reply is not ABSENT or call.cancelled or call.timeout_ms or _may_have_missed_events(view):
            yield Skipped("the client may have had no reason to come back")
        else:
            summary = "The client does not come back for a stream that the server has interrupted"
            yield Breach(call.method, summary, f"a GET with {LAST_EVENT}", Absence.NO_REPLY)


@http_rule("client-resumes-from-last", SHOULD, _RESUMING, LEGACY, needs="a stream that is resumed")
@about(Topic.EVENT_STREAM, requires=(VALID_SCRIPT,))
def resumes_from_last(view: ClientView) -> Checks:
    """A client that comes back for a stream names the last event that it got, or the one that its caller gives."""
    for one in (one for one in _returns(view) if one.last_id is not None):
        if _may_have_missed_events(view):
            yield Skipped("the client may not have read the last event")
        else:
            summary = f"{LAST_EVENT} is not the id of the last event"
            breach = Breach(None, summary, show(one.last_id), show(one.sent_id or ABSENT))
            yield PASS if one.sent_id == one.last_id else breach
    for call in (call for call in view.scripted if "resume_from" in call.asked and call.http("GET")):
        sent = [dict(one.headers).get(LAST_EVENT.lower()) for one in call.http("GET")]
        wanted, summary = call.asked["resume_from"], f"{LAST_EVENT} is not the one that the caller gave"
        yield PASS if wanted in sent else Breach(None, summary, show(wanted), show(sent), "caller's")


@http_rule("client-waits-for-retry", MUST, SENDING, [V2025_11_25], needs="a stream with a retry field")
@about(Topic.EVENT_STREAM, requires=(VALID_SCRIPT,))
def waits_for_retry(view: ClientView) -> Checks:
    """A client waits for as long as a stream's `retry` field says before it comes back."""
    for one in _returns(view):
        if one.retry_ms and not _may_have_missed_events(view):
            summary = "The client comes back sooner than the retry field allows"
            breach = Breach(None, summary, f"a wait of {one.retry_ms} ms", "a shorter one")
            yield breach if one.within_ms + _TIMER_SLACK_MS < one.retry_ms else PASS
