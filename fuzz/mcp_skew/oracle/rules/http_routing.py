"""Before 2026-07-28, what a request sets off travels on that request's stream."""

import math

from hypothesis_mcp.case.headers import LAST_EVENT, SESSION
from hypothesis_mcp.jsontext import ABSENT, Json, get, same
from hypothesis_mcp.spec.methods import METHODS, QUESTIONS, declares
from hypothesis_mcp.spec.revisions import LEGACY
from mcp_skew.model.identity import Token
from mcp_skew.oracle.http_exchange import HttpExchange
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import LISTENING, SENDING
from mcp_skew.oracle.rules.common import http_rule, not_silent
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import ROBUSTNESS_WARNING, SHOULD
from mcp_skew.oracle.traits import Circumstance, Topic


class Misrouted(Token):
    PROGRESS = "progress", "Progress"
    QUESTION = "request", "A request that a call needs"


def may_be_asked_unheard(view: ServerView, before: float = math.inf) -> bool:
    """True if the client can be asked something, and has opened no GET stream for that before the given event."""
    gets = (http for http in view.all_http if http.verb == "GET" and not http.sent(LAST_EVENT))
    listens = any(http.status < 400 and http.at < before for http in gets)
    return not listens and any(declares(view.declared, METHODS[method].capability) for method in QUESTIONS)


def _reported_on(view: ServerView, message: Json) -> list[HttpExchange]:
    token = get(message, "params", "progressToken")
    if message["method"] != "notifications/progress" or token is ABSENT:
        return []
    return [one for one in view.all_http if same(get(one.message, "params", "_meta", "progressToken"), token)]


def _waiting_on(view: ServerView, message: Json) -> list[HttpExchange]:
    """The only call of the case, if its tool is known to ask this, or ends only once the client has answered."""
    calls = [one for one in view.all_http if one.method == "tools/call" and one.is_request]
    # A call that is owed no reply may be served all the same.
    if message["method"] not in QUESTIONS or len(calls) != 1 or len(view.sent("tools/call")) > 1:
        return []
    answers = (x for x in view.exchanges if x.kind == "response" and same(x.id, get(message, "id")))
    answered_at = calls[0].exchanges[0].answered_at
    waited = answered_at is not None and any(calls[0].at < x.at < answered_at for x in answers)
    # A server may ask for the roots of its own accord, and a call may be running by chance.
    named = get(calls[0].message, "params", "name")
    is_known = any(params["name"] == named for params, _ in view.revision_profile.catalog.asking)
    is_ours = view.profile.omitted is not None
    return calls if waited and (message["method"] != "roots/list" or is_known or is_ours) else []


@http_rule("http-own-stream", SHOULD, LISTENING, LEGACY, needs="progress or a request during a call")
@about(Topic.SERVER_MESSAGE)
def own_stream(view: ServerView) -> Checks:
    """A request's progress, and what a call asks of the client, come on its own stream and not on another."""
    for stream in (one for one in view.http if one.is_sse and not one.sent(LAST_EVENT)):
        for message in (one for one in stream.received if "method" in one):
            owners = _reported_on(view, message) or _waiting_on(view, message)
            if len(owners) != 1:
                continue
            (owner,) = owners
            if owner is stream:
                yield PASS
            elif not owner.is_sse or owner.dropped_at is not None:
                yield Skipped("the request has no stream of its own")
            elif get(owner.message, "params", "task") is not ABSENT:
                yield Skipped("a task outlives its request's stream")
            else:
                what = Misrouted.QUESTION if "id" in message else Misrouted.PROGRESS
                is_get = stream.verb == "GET"
                summary = f"{what.label} is sent on {'the GET' if is_get else 'another'} stream, not on its request's"
                key = f"{message['method'] if 'id' in message else what} on {stream.verb}"
                yield Breach(
                    owner.method, summary, "the request's own stream", show(message), key, source=owner
                )


@http_rule(
    "http-asks-unheard", ROBUSTNESS_WARNING, SENDING, LEGACY, needs="a call by a client that can be asked"
)
@about("tools/call")
def asks_unheard(view: ServerView) -> Checks:
    """A call ends, if only with an error, when a client that can be asked has opened no GET stream.

    Such a stream is optional. A server that puts its question there waits for an answer that cannot come.
    """
    # With no session there is no stream to wait for, and `request-answered` judges the call.
    for http in (one for one in view.all_http if one.method == "tools/call" and one.sent(SESSION)):
        if not may_be_asked_unheard(view, before=http.at):
            continue
        for call in (x for x in http.exchanges if x.is_valid and x.traits <= {Circumstance.CONCURRENT}):
            if not view.is_silent(call):
                yield not_silent(view, call)
            else:
                summary = "A call hangs when the client can be asked but has no GET stream"
                expected = "the question on the call's own stream, or a prompt error"
                yield Breach(call.method, summary, expected, Absence.NO_REPLY, source=call)
