"""When a client cancels a request, and when it must not."""

from hypothesis_mcp.case import calls
from hypothesis_mcp.jsontext import Json, get, same
from hypothesis_mcp.spec.revisions import V2024_11_05, V2025_03_26, V2026_07_28
from mcp_skew.model.trace import HttpResponseEnd
from mcp_skew.oracle.client_calls import Call
from mcp_skew.oracle.client_view import ClientView
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules import clauses
from mcp_skew.oracle.rules.clauses import TIMEOUTS, since
from mcp_skew.oracle.rules.common import client_rule
from mcp_skew.oracle.strengths import FIDELITY, MUST, SHOULD

_CANCELLED = "notifications/cancelled"
_FLOW = "basic/utilities/cancellation#cancellation-flow"
_BY_TRANSPORT = {
    V2024_11_05: _FLOW,
    V2026_07_28: "basic/patterns/cancellation#transport-specific-cancellation",
}


def _cancelled_ids(view: ClientView) -> list[Json]:
    return [get(one, "params", "requestId") for one in view.sent if get(one, "method") == _CANCELLED]


def _closes_streams(view: ClientView) -> bool:
    return view.modern and not view.fell_back and view.trace.setup.transport == "http"


def _is_cancelled(view: ClientView, call: Call) -> bool:
    if _closes_streams(view):
        return any(
            isinstance(one, HttpResponseEnd) and one.stream in call.streams for one in view.trace.events
        )
    return any(same(id, call.requests[0]["id"]) for id in _cancelled_ids(view))


@client_rule("client-cancels-on-timeout", SHOULD, TIMEOUTS, since(V2025_03_26), needs="a timeout")
def cancels_on_timeout(view: ClientView) -> Checks:
    """A request that times out is cancelled. From 2026-07-28 on HTTP, closing its stream does that."""
    for call in (call for call in view.scripted if call.op != calls.CONNECT and call.requests):
        # Traces of release 0.1.0, which had only the client's own timeout, do not show a stream being closed.
        if not (call.timeout_ms or (view.trace.setup.client_timeout_ms and not _closes_streams(view))):
            continue
        if view.trace.ended:
            yield Skipped("the client ended before it could be seen to cancel")
        elif call.ended_in("error") and not call.received and not call.hung_up:
            summary = "A request that timed out is not cancelled"
            yield PASS if _is_cancelled(view, call) else Breach(call.method, summary, _CANCELLED, "nothing")


@client_rule(
    "client-cancels-for-caller",
    {V2024_11_05: FIDELITY, V2026_07_28: MUST},
    _BY_TRANSPORT,
    needs="a caller that cancels",
    on_http=(FIDELITY, _BY_TRANSPORT),
)
def cancels_for_caller(view: ClientView) -> Checks:
    """When the caller cancels a call the server is told: from 2026-07-28 on HTTP, by closing the call's stream."""
    for call in (call for call in view.scripted if call.cancelled and call.requests):
        if view.trace.ended or call.hung_up or not call.ended_in("error") or call.was_answered_first:
            yield Skipped("the call may have ended before the caller cancelled it")
        elif _is_cancelled(view, call):
            yield PASS
        else:
            summary = "The server is not told that the caller has cancelled a call"
            expected = "a closed stream" if _closes_streams(view) else _CANCELLED
            yield Breach(call.method, summary, expected, Absence.NO_REPLY)


@client_rule("client-cancels-only-own", MUST, clauses.CANCELLATION, needs="a cancellation")
@about(_CANCELLED)
def cancels_only_own(view: ClientView) -> Checks:
    """A client cancels only requests that it sent and still waits for, and never `initialize`."""
    own = [request["id"] for request in view.requests if request["method"] != "initialize"]
    done = [
        call.requests[0]["id"]
        for call in view.scripted
        if call.cancelled_late and call.ended_in("result") and call.requests
    ]
    for id in _cancelled_ids(view):
        if not any(same(id, one) for one in own):
            is_opening = any(same(id, request["id"]) for request in view.requests)
            summary = f"The client cancels {'initialize' if is_opening else 'a request that it did not send'}"
            yield Breach(_CANCELLED, summary, show(own), show(id))
        elif any(same(id, one) for one in done):
            summary = "The client cancels a request whose result its caller already has"
            yield Breach(_CANCELLED, summary, "no cancellation", show(id), "finished")
        else:
            yield PASS
