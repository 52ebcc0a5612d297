"""What a client owes on HTTP+SSE. The rules about messages hold there as they do on stdio."""

from collections.abc import Iterator
from functools import partial

from hypothesis_mcp.case import calls
from hypothesis_mcp.case.client_delivery import Spelling, SseHabit
from hypothesis_mcp.jsontext import ABSENT
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.model.trace import EndpointNamed, HttpRequest
from mcp_skew.oracle.client_calls import Call
from mcp_skew.oracle.client_view import ClientView
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import OLD_HTTP, OLD_TRANSPORT, OLD_TRANSPORT_DETAILS
from mcp_skew.oracle.rules.client_common import GIVEN_UP, NOT_PLAIN, hangs, may_fail_in_any_spelling
from mcp_skew.oracle.rules.common import VALID_SCRIPT, client_rule, in_words
from mcp_skew.oracle.strengths import IMPLIED_VIOLATION, IMPLIED_WARNING, MUST, ROBUSTNESS_WARNING
from mcp_skew.oracle.traits import Topic

sse_rule = partial(client_rule, transport="sse")

_FALLBACK = Clause(V2025_11_25, OLD_HTTP + "backwards-compatibility")


def _habit(view: ClientView) -> SseHabit | None:
    return next((one for one in SseHabit if one in view.calls[0].spellings), None)


def _posts(view: ClientView) -> Iterator[tuple[str, str]]:
    """For each POST after an `endpoint` event: where it was due, and where it went."""
    endpoint = None
    for event in view.trace.events:
        if isinstance(event, EndpointNamed):
            endpoint = event.uri
        elif endpoint and isinstance(event, HttpRequest) and event.method == "POST":
            yield endpoint, event.target


def _observed(view: ClientView, call: Call) -> str | Absence:
    """How a call ended, or what became of the client if it never did."""
    if hangs(view, call):
        return Absence.NO_REPLY
    return str(view.trace.ended) if call.outcome is ABSENT and view.trace.ended else show(call.outcome)


def _first_failure(view: ClientView) -> tuple[Call, str | Absence] | None:
    """The first call that got no reply of the case's own, and still did not succeed."""
    for call in view.calls:
        if call.op != calls.CLOSE and not (call.ended_in("connected") or call.ended_in("result")):
            return call, _observed(view, call)
    return None


@sse_rule("client-posts-to-endpoint", MUST, OLD_TRANSPORT_DETAILS, needs="a stream that names an endpoint")
@about(calls.CONNECT)
def posts_to_endpoint(view: ClientView) -> Checks:
    """Every message is posted to the URI of the `endpoint` event, resolved against the stream's own address."""
    habit = _habit(view)
    summary = "The client posts elsewhere than the endpoint" + (f", given {habit}" if habit else "")
    for due, target in _posts(view):
        breach = Breach(None, summary, show(due), show(target), traits=frozenset([habit] if habit else []))
        yield PASS if target == due else breach


@sse_rule("client-opens-stream", IMPLIED_VIOLATION, OLD_TRANSPORT_DETAILS, needs="an unusual opening")
@about(calls.CONNECT, requires=(VALID_SCRIPT,))
def opens_stream(view: ClientView) -> Checks:
    """A client connects and works, however a lawful server opens its stream and accepts a POST.

    It is a warning where the specification leaves the point open: a redirect, or a status other than 202.
    """
    if (habit := _habit(view)) and not habit.is_fatal:
        if any(due != target for due, target in _posts(view)):
            yield Skipped("a POST that goes elsewhere has a rule of its own")
        elif failure := _first_failure(view):
            summary = f"The client fails with a server that has {habit}"
            strength = IMPLIED_WARNING if habit.is_unspecified else None
            yield Breach(failure[0].method, summary, "success", failure[1], habit, strength=strength)
        else:
            yield PASS


@sse_rule("client-falls-back-to-sse", IMPLIED_VIOLATION, OLD_TRANSPORT, needs="a client that can fall back")
@about(calls.CONNECT, requires=(VALID_SCRIPT,))
def falls_back(view: ClientView) -> Checks:
    """A client that is to work with both HTTP transports opens a stream once its POST has got 400, 404 or 405."""
    if view.options.get("fallback") and not _habit(view):
        status = "".join(map(str, view.calls[0].http_errors[:1]))
        failure, summary = (
            _first_failure(view),
            f"The client does not fall back to HTTP+SSE after HTTP {status}",
        )
        yield (
            Breach(None, summary, "a GET, and success", failure[1], status, clause=_FALLBACK)
            if failure
            else PASS
        )


@sse_rule("client-notices-failure", ROBUSTNESS_WARNING, OLD_TRANSPORT, needs="a stream or a POST that fails")
def notices_failure(view: ClientView) -> Checks:
    """A call ends in an error, though no timeout is set, once its stream has failed or its POST has been refused."""
    habit = _habit(view)
    for call in view.scripted:
        if call.op == calls.CONNECT and habit and habit.is_fatal:
            summary, key = f"Connecting hangs after {habit}", str(habit)
        elif call.hung_up and call.requests:
            summary, key = "A call hangs when the event stream ends", "the end of the stream"
        elif call.http_errors and call.op != calls.CONNECT:
            summary, key = "A call hangs when its POST is refused", "a refused POST"
        else:
            continue
        yield Breach(call.method, summary, "an error", Absence.NO_REPLY, key) if hangs(view, call) else PASS


@sse_rule(
    "client-reads-events",
    IMPLIED_VIOLATION,
    OLD_TRANSPORT_DETAILS,
    needs="an event that is spelled unusually",
)
@about(Topic.EVENT_STREAM, requires=(VALID_SCRIPT,))
def reads_events(view: ClientView) -> Checks:
    """A reply is read in each way that the standard for server-sent events lets it be written."""
    for call in view.scripted:
        spellings = call.spellings & {*Spelling}
        if spellings and not call.hung_up and isinstance(call.reply, dict) and "result" in call.reply:
            summary = f"The client misses a reply that has {in_words(spellings)}"
            breach = Breach(call.method, summary, "a result", _observed(view, call), traits=spellings)
            if call.ended_in("result"):
                yield PASS
            elif call.cancelled or call.cut_off or call.timeout_ms:
                yield GIVEN_UP
            elif call.outcome is ABSENT and not hangs(view, call):
                yield Skipped("the client ended")
            else:
                yield NOT_PLAIN if may_fail_in_any_spelling(view, call) else breach
