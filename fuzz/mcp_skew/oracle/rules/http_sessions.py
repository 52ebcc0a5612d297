"""Clients of one server do not see or harm each other. A case names a session for each client."""

from collections.abc import Iterator
from itertools import permutations

from hypothesis_mcp.case.headers import LAST_EVENT, SESSION
from hypothesis_mcp.jsontext import ABSENT, Json, get, same
from hypothesis_mcp.spec.revisions import LEGACY, V2025_03_26, V2026_07_28
from mcp_skew.model.identity import Token
from mcp_skew.oracle.exchange import Exchange, same_call
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import HTTP, SESSIONS
from mcp_skew.oracle.rules.common import http_rule, not_silent
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_VIOLATION, ROBUSTNESS_WARNING, SHOULD
from mcp_skew.oracle.traits import Topic

_APART = {V2025_03_26: SESSIONS, V2026_07_28: HTTP + "receiving-messages"}
# A server may ask for the roots of its own accord.
_FOR_A_CALL = ("sampling/createMessage", "elicitation/create")
_NEEDS = "two clients at once"


class Leaked(Token):
    RESPONSE = "response", "the response to another client's request"
    PROGRESS = "progress", "the progress of another client's request"
    REQUEST = "request", "a request that is meant for another client"


class Harm(Token):
    UNANSWERED = "unanswered", "is never answered"
    SESSION_LOST = "session lost", "finds its session gone"
    FAILED = "failed", "fails"


def _id_of(session: ServerView) -> str | None:
    return next((http.response.session for http in session.http if http.response), None)


def _requests(session: ServerView, id: Json) -> list[Exchange]:
    return [x for x in session.exchanges if x.kind == "request" and same(x.id, id)]


def _tokens(session: ServerView, token: Json) -> list[Exchange]:
    return [
        x for x in session.exchanges if token is not ABSENT and same(x.param("_meta", "progressToken"), token)
    ]


def _may_answer_invalid_input(reply: Json, own: ServerView) -> bool:
    invalid = (x for x in own.exchanges if x.kind == "invalid")
    return any(x.input.message is ABSENT or same(x.id, get(reply, "id")) for x in invalid)


def _is_others_response(reply: Json, own: ServerView, other: ServerView) -> bool:
    mine, theirs = _requests(own, get(reply, "id")), _requests(other, get(reply, "id"))
    if not (mine and theirs):
        return bool(theirs)
    # With one id on both sides, only the content tells: a call's result has `content`, and no other result does.
    result = get(reply, "result")
    if not isinstance(result, dict) or result.keys() <= {"_meta", "resultType"}:
        return False

    def fits(request: Exchange) -> bool:
        return (request.method == "tools/call") == ("content" in result)

    # The result of a task is a call's.
    is_about_a_task = any(x.param("task") is not ABSENT or x.method == "tasks/result" for x in mine)
    is_complete = result.get("resultType", "complete") == "complete"
    return is_complete and not is_about_a_task and any(map(fits, theirs)) and not any(map(fits, mine))


def _leaks(own: ServerView, other: ServerView) -> Iterator[tuple[Leaked, Json]]:
    is_bystander = other.sent("tools/call") and not any(x.kind == "request" for x in own.exchanges)
    for http in own.http:
        # What a session replays of its own streams is for `http-replay` to judge.
        if any([event.id] == http.sent(LAST_EVENT) for one in own.http for event in one.events):
            continue
        for message in http.received:
            token = get(message, "params", "progressToken")
            if "method" not in message:
                if _is_others_response(message, own, other):
                    yield Leaked.RESPONSE, message
            elif message["method"] == "notifications/progress":
                if _tokens(other, token) and not _tokens(own, token):
                    yield Leaked.PROGRESS, message
            elif message["method"] in _FOR_A_CALL and is_bystander:
                yield Leaked.REQUEST, message


@http_rule("http-clients-apart", IMPLIED_VIOLATION, _APART, needs=_NEEDS)
@about(Topic.SESSIONS)
def clients_apart(view: ServerView) -> Checks:
    """No client gets the response, progress or question of another's request, though ids and tokens are alike."""
    for own, other in permutations(view.sessions, 2):
        yield PASS
        for what, message in _leaks(own, other):
            if what is Leaked.RESPONSE and _may_answer_invalid_input(message, own):
                yield Skipped("the response may be to an invalid input of the client's own")
                continue
            by_resuming = any(http.sent(LAST_EVENT) and message in http.received for http in own.http)
            summary = f"A client gets {what.label}" + " by naming that client's event" * by_resuming
            yield Breach(
                None, summary, "only its own messages", show(message), "resumed" if by_resuming else what
            )


@http_rule("http-clients-unharmed", ROBUSTNESS_WARNING, _APART, needs=_NEEDS)
@about(Topic.SESSIONS)
def clients_unharmed(view: ServerView) -> Checks:
    """A request is served though another client uses its id, cancels that id, hangs up or ends its own session."""
    for own in view.sessions[1:]:
        if view.sent("notifications/cancelled") and _id_of(own) is None:
            yield Skipped("with no sessions, a server cannot tell whose request is cancelled")
            continue
        if any(http.verb == "DELETE" for http in own.all_http):
            continue
        for request in (
            x for x in own.exchanges if x.is_valid and not x.cancelled_at and _never_fails(x, own)
        ):
            if own.is_silent(request):
                yield _harmed(request, Harm.UNANSWERED, Absence.NO_REPLY)
            elif request.status == 404 and _id_of(own):
                yield _harmed(request, Harm.SESSION_LOST, "HTTP 404")
            elif request.refused and request.status != 500:
                yield Skipped("the server may limit its clients")
            elif request.code is not ABSENT or request.refused:
                yield _harmed(request, Harm.FAILED, show(request.reply))
            else:
                yield not_silent(own, request)


def _never_fails(request: Exchange, view: ServerView) -> bool:
    """True for a request that the probe has seen served."""
    if request.method == "tools/call":
        is_plain = request.param("task") is ABSENT
        return is_plain and any(same_call(request.param(), one) for one in view.revision_profile.catalog.slow)
    return request.method in view.revision_profile.listed and request.param("cursor") is ABSENT


def _harmed(request: Exchange, harm: Harm, observed: str) -> Breach:
    summary = f"A request {harm.label} because of what another client does"
    return Breach(request.method, summary, "its result", observed, harm, source=request)


@http_rule("http-session-unique", SHOULD, SESSIONS, LEGACY, needs="two sessions at once")
@about(Topic.SESSIONS)
def session_unique(view: ServerView) -> Checks:
    """Each session gets an id of its own."""
    ids = [id for id in map(_id_of, view.sessions) if id is not None]
    if len(ids) > 1:
        expected = f"a new {SESSION}"
        yield (
            PASS if len({*ids}) == len(ids) else Breach(None, "Two sessions get one id", expected, show(ids))
        )
