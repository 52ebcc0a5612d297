"""What a client does with a server's messages: it survives, ends each call, and hands on what is valid."""

from functools import reduce
from itertools import dropwhile

from hypothesis_mcp.case import calls
from hypothesis_mcp.case.headers import SESSION
from hypothesis_mcp.jsontext import ABSENT, Json, get, items, put, same, walk
from hypothesis_mcp.spec import tasks_extension
from hypothesis_mcp.spec.revisions import LEGACY, V2024_11_05, V2025_03_26, V2026_07_28
from mcp_skew.model.identity import Verdict
from mcp_skew.model.trace import Ended, HttpResponse
from mcp_skew.model.variant import Role
from mcp_skew.oracle.client_calls import Call
from mcp_skew.oracle.client_view import ClientView, has_initialize, has_surrogate, is_plain
from mcp_skew.oracle.parser_limits import SAFE_SIZE
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Former, Skipped, about, show
from mcp_skew.oracle.rules import clauses
from mcp_skew.oracle.rules.clauses import LIFECYCLE, MODERN, RESPONSES, STDIO, TIMEOUTS
from mcp_skew.oracle.rules.client_common import NOT_PLAIN, hangs
from mcp_skew.oracle.rules.common import VALID_SCRIPT, client_rule, in_words
from mcp_skew.oracle.strengths import (
    CRASH,
    IMPLIED_VIOLATION,
    IMPLIED_WARNING,
    MUST,
    ROBUSTNESS_WARNING,
    SHOULD,
)
from mcp_skew.oracle.traits import ServerDefect, Topic

_EXITS = {V2024_11_05: LIFECYCLE + "shutdown", V2026_07_28: STDIO + "unexpected-termination"}
_HANGS = TIMEOUTS | {V2024_11_05: LIFECYCLE + "error-handling", V2025_03_26: LIFECYCLE + "timeouts"}
_SHUTDOWN = {V2024_11_05: LIFECYCLE + "shutdown", V2026_07_28: STDIO + "shutdown"}
# With no session to end, closing a client is closing the streams of its requests.
_SHUTDOWN_ON_HTTP = _SHUTDOWN | {V2026_07_28: clauses.HTTP + "cancellation"}
_RESULT_TYPE = "basic/index#resulttype"
_ERAS = STDIO + "backward-compatibility"
_DISTURBED = Skipped("the call may have failed for another reason")


@client_rule("client-survives", CRASH, clauses.CLIENT_MESSAGES, needs="a call after the case")
def survives(view: ClientView) -> Checks:
    """Whatever a server that is still there has sent, the client's calls end and its session stays usable."""
    last, ended = view.calls[-1], view.trace.ended
    if any(call.hung_up or 404 in call.http_errors for call in view.calls) or last.op == calls.CLOSE:
        yield Skipped("the session was ended on purpose")
    elif not ended and any(call.http("DELETE") and _names_another_session(view, call) for call in view.calls):
        yield Skipped("a client may end its session once a response has the id of another")
    elif any(hangs(view, call) and _has_odd_response(view, call) for call in view.calls):
        yield Skipped("the call's HTTP response has a rule of its own")
    elif _was_sent_too_much(view) and not any(hangs(view, call) for call in view.calls):
        yield Skipped("a client may limit the size of an event, and HTTP+SSE has only the one stream")
    elif any(hangs(view, call) and call.awaits_task for call in view.calls):
        yield Skipped("a call that waits for a task has a rule of its own")
    elif view.modern and last.op == calls.CONNECT and hangs(view, last) and not last.received:
        yield Skipped("the probe got no reply, and a client may give it a timeout of its own")
    elif ended or (last.asked == calls.BARRIER and last.ended_in("error")):
        # If the server sent nothing wrong, its own requests and notifications are the likely cause.
        methods = (get(message, "method") for call in view.scripted for message in call.received)
        traits = view.defects or frozenset(method for method in methods if isinstance(method, str))
        traits = traits.union(*(call.circumstances for call in view.scripted))
        traits |= {f"the option {name}" for name in view.options}
        formerly = (Former(traits=traits),)
        values = (value for call in view.scripted for _, value in walk(call.received))
        if not view.defects and any(map(has_surrogate, values)):
            traits |= {"a lone surrogate"}
        is_silent = ended and ended.how == "unresponsive"
        observed = Absence.NO_REPLY if is_silent else _fate(ended) if ended else show(last.outcome)
        refusals = {
            f"HTTP {status} on resuming" for call in view.scripted for status in call.resumption_errors
        }
        summary = (
            f"The client hangs or loses its session after {in_words(traits | refusals) or 'a valid reply'}"
        )
        method = (view.scripted or view.calls)[-1].method
        yield Breach(
            method,
            summary,
            "an outcome, and a next call that works",
            observed,
            traits=traits,
            formerly=formerly,
        )
    else:
        yield PASS


def _was_sent_too_much(view: ClientView) -> bool:
    said = view.trace.sent_by(Role.SERVER) if view.trace.setup.transport == "sse" else ()
    return any(len(one.data) > SAFE_SIZE for one in said)


def _has_odd_response(view: ClientView, call: Call) -> bool:
    is_refused = view.trace.setup.transport == "sse" and bool(call.http_errors)
    return bool(call.dead_end) or view.is_respelled(call) or is_refused


def _fate(ended: Ended) -> str:
    """With the site of a panic or an uncaught exception, if the client left one."""
    return f"{ended}; {ended.site}: {ended.exception}" if ended.site else str(ended)


@client_rule(
    "client-closes",
    ROBUSTNESS_WARNING,
    _SHUTDOWN,
    needs="a client that is closed",
    on_http=(ROBUSTNESS_WARNING, _SHUTDOWN_ON_HTTP),
)
@about(calls.CLOSE, requires=(VALID_SCRIPT,))
def closes(view: ClientView) -> Checks:
    """Closing a client ends, and raises nothing, though calls are in flight, DELETE fails or the server stays on."""
    last, ended = view.calls[-1], view.trace.ended
    if last.op == calls.CLOSE and Topic.HUNG_UP not in view.topics:
        summary = f"The client {'hangs' if hangs(view, last) else 'fails'} when it is closed"
        observed = Absence.NO_REPLY if hangs(view, last) else str(ended)
        breach = Breach(None, summary, "it closes", observed, "hangs" if hangs(view, last) else "fails")
        yield PASS if last.ended_in("closed") else breach


def _notices_hang_up(view: ClientView, summary: str) -> Checks:
    for call in (call for call in view.calls if call.hung_up and call.requests):
        # An exception that ends the whole program has reached the caller too.
        traits = call.circumstances
        told = f"{summary}, after {in_words(traits)}" if traits else summary
        breach = Breach(call.method, told, "an error", Absence.NO_REPLY, traits=traits)
        yield breach if hangs(view, call) else PASS


@client_rule("client-notices-exit", CRASH, _EXITS, needs="a server that exits", transport="stdio")
@about(Topic.HUNG_UP)
def notices_exit(view: ClientView) -> Checks:
    """A call ends in an error when the server exits or has exited, though no timeout is set."""
    yield from _notices_hang_up(view, "A call hangs when the server exits")
    for call in list(dropwhile(lambda one: not one.hung_up, view.calls))[1:]:
        if not call.hung_up and call.op != calls.CLOSE:
            breach = Breach(
                call.method, "A call hangs after the server has exited", "an error", Absence.NO_REPLY, "later"
            )
            yield breach if hangs(view, call) else PASS


@client_rule(
    "client-notices-broken-stream",
    ROBUSTNESS_WARNING,
    TIMEOUTS,
    needs="a dropped connection",
    transport="http",
)
@about(Topic.HUNG_UP)
def notices_broken_stream(view: ClientView) -> Checks:
    """A call whose connection is dropped is resumed, is retried or ends in an error."""
    return _notices_hang_up(view, "A call hangs when its connection is dropped")


@client_rule("client-ends-call", ROBUSTNESS_WARNING, _HANGS, needs="a response that cannot be used")
def ends_call(view: ClientView) -> Checks:
    """A call ends once it has had a response that the client cannot use: a server sends no second one."""
    for call in (call for call in view.scripted if call.op != calls.CONNECT and call.streams):
        if call.dead_end:
            summary = f"A call hangs after {call.dead_end.label}"
            breach = Breach(call.method, summary, "an error", Absence.NO_REPLY, call.dead_end)
            yield breach if hangs(view, call) else PASS
        elif (
            view.defects_of[call] == {ServerDefect.MALFORMED_RESPONSE}
            and call.requests
            and call.replies(call.requests[0])[1:]
        ):
            # Only the second response, which the harness sends to go on, can have given it a result.
            errors = view.reports("stream-error")
            summary = "A malformed response reaches only the message handler, and its call goes on waiting"
            waited = errors and call.ended_in("result") and not calls.ends_request(call.reply)
            yield Breach(call.method, summary, "an error", show(errors[0]), "handler") if waited else PASS


def _names_another_session(view: ClientView, call: Call) -> bool:
    own = view.joined and view.joined.session
    responses = (dict(one.headers) for one in call.events if isinstance(one, HttpResponse))
    return bool(own) and any(one.get(SESSION.lower(), own) != own for one in responses)


def _pages_never_end(call: Call) -> bool:
    """True if the last page that the client read leads back to one that it has asked for."""
    cursor = get(call.replies(call.requests[-1]), 0, "result", "nextCursor")
    return cursor is not ABSENT and any(same(get(one, "params", "cursor"), cursor) for one in call.requests)


def _is_disturbed(view: ClientView, call: Call) -> bool:
    def is_harmless(message: Json) -> bool:
        if (method := message.get("method")) not in ("notifications/message", "notifications/progress"):
            return method is None
        return is_plain(view.schema, view.schema.params(method), message["params"])

    may_time_out = view.trace.setup.client_timeout_ms or call.timeout_ms
    # Another call's bad luck may take the whole session with it.
    is_shaken = call.name is not ABSENT and (view.defects or Topic.HUNG_UP in view.topics)
    has_failed_page = any("error" in reply for later in call.requests[1:] for reply in call.replies(later))
    if (
        may_time_out
        or call.cancelled
        or call.cut_off
        or is_shaken
        or has_failed_page
        or call.outcome is ABSENT
    ):
        return True
    return not all(map(is_harmless, call.received))


@client_rule("client-accepts-result", IMPLIED_VIOLATION, RESPONSES, needs="a valid result")
def accepts_result(view: ClientView) -> Checks:
    """A valid result reaches the caller as a result. Before 2026-07-28 it has no `resultType`."""
    for call, plain in view.valid_results.items():
        if not plain:
            yield NOT_PLAIN
        elif _is_disturbed(view, call):
            yield _DISTURBED
        elif call.ended_in("error") and view.later_members(call):
            yield Skipped("a member of a later revision has a rule of its own")
        elif call.ended_in("error") and _names_another_session(view, call):
            yield Skipped("a client may distrust a response that has the id of another session")
        elif call.ended_in("error") and _pages_never_end(call):
            yield Skipped("a client that follows cursors may give up on one that it has already sent")
        elif call.ended_in("error"):
            summary = f"The client rejects a valid result of {call.method}"
            yield Breach(call.method, summary, show(call.reply["result"]), show(call.outcome), call.method)
        else:
            yield PASS


@client_rule(
    "client-ignores-later-members",
    IMPLIED_WARNING,
    RESPONSES,
    LEGACY,
    needs="a member of a later revision",
    general_rule=accepts_result.name,
)
def ignores_later_members(view: ClientView) -> Checks:
    """A result is accepted whatever it holds in a member that only a later revision defines."""
    for call in view.scripted:
        if view.defects_of[call] or call.op == calls.CONNECT or not (paths := view.later_members(call)):
            continue
        rest = reduce(lambda value, path: put(value, path, ABSENT), paths, call.reply["result"])
        if call.method == "ping" or not is_plain(view.schema, view.result_shape(call), rest):
            yield NOT_PLAIN
        elif _is_disturbed(view, call) or view.output_schema(call) is not ABSENT:
            yield _DISTURBED
        elif call.ended_in("error") and view.is_respelled(call):
            yield Skipped("the way in which the reply was written may be why it was not read")
        elif call.ended_in("error"):
            # An SDK reads the objects inside a result with one set of models, so they share a cause.
            own = sorted(str(path[0]) for path in paths if len(path) == 1)
            nested = ["a nested member"] * any(path[1:] for path in paths)
            member = " or ".join([*(f"`{name}`" for name in own), *nested])
            summary = f"The client rejects a result for {member} that only a later revision defines"
            traits = frozenset([*own, *nested])
            yield Breach(call.method, summary, show(call.reply["result"]), show(call.outcome), traits=traits)
        else:
            yield PASS


@client_rule("client-matches-replies", IMPLIED_VIOLATION, RESPONSES, needs="an error or a stray response")
def matches_replies(view: ClientView) -> Checks:
    """An error response reaches the caller as an error, and no call takes a response that is not its own."""
    for call in (call for call in view.scripted if call.op != calls.CONNECT and len(call.requests) == 1):
        if get(call.reply, "error") is not ABSENT and calls.is_response(call.reply):
            wrong, summary = call.ended_in("result"), "An error response is reported as a result"
            yield Breach(call.method, summary, "an error", show(call.outcome), "error") if wrong else PASS
        # On HTTP the connection says which request is meant, whatever the id.
        strays = call.received if view.trace.setup.transport != "http" else []
        together = (one for one in view.scripted if one in call.beside or call in one.beside)
        for stray in (*strays, *(one.reply for one in together)):
            content = items(stray, "result", "content")
            if content and not same(get(stray, "id"), call.requests[0]["id"]) and calls.is_response(stray):
                got = get(call.outcome, "value", "content")
                own = [get(one, "result", "content") for one in call.replies(call.requests[0])]
                taken = same(got, content) and got not in own
                summary = "A call returns the response to another id"
                yield Breach(call.method, summary, "its own reply", show(got), "stray") if taken else PASS


@client_rule("client-accepts-batches", MUST, "basic/index#batching", [V2025_03_26], needs="a batch")
def accepts_batches(view: ClientView) -> Checks:
    """A response that comes in a batch is accepted."""
    for call in (call for call in view.scripted if call.method == "tools/call" and call.requests):
        first = get(call.received, 0, 0)
        if calls.is_response(first) and same(first["id"], call.requests[0]["id"]):
            result, got = first.get("result"), get(call.outcome, "value", "content")
            if not view.schema.flaws(view.schema.result(call.method), result) and result["content"]:
                taken, summary = len(items(got)) == len(result["content"]), "A response in a batch is lost"
                yield PASS if taken else Breach(call.method, summary, show(result), show(call.outcome))


@client_rule("client-result-type", MUST, _RESULT_TYPE, MODERN, needs="an unknown resultType")
def result_type(view: ClientView) -> Checks:
    """A result whose `resultType` is unknown is not handed on as a result."""
    for call in view.scripted:
        kind = get(call.reply, "result", "resultType")
        is_known = kind in ("complete", "input_required") or view.is_claimed(get(call.reply, "result"))
        is_known |= kind == tasks_extension.RESULT_TYPE and tasks_extension.is_declared(view.declared)
        if isinstance(kind, str) and not is_known:
            taken, summary = call.ended_in("result"), "A result of an unknown type is taken as complete"
            yield Breach(call.method, summary, "an error", show(call.outcome)) if taken else PASS


@client_rule("client-result-type-absent", MUST, _RESULT_TYPE, MODERN, needs="a server of an earlier revision")
@about("initialize")
def result_type_absent(view: ClientView) -> Checks:
    """A client that has fallen back takes a result with no `resultType` as complete.

    A server that says it speaks 2026-07-28 must send the member, so there either outcome is accepted.
    """
    for call in view.scripted[1:] if view.fell_back else ():
        if get(call.reply, "result") == calls.plain_result(call.method, LEGACY[-1]) and not view.trace.ended:
            refused, summary = call.ended_in("error"), "A result with no resultType is rejected"
            if refused and view.defects_of[call]:
                yield Skipped("the server also sent something that a client may refuse")
            else:
                yield Breach(call.method, summary, "a result", show(call.outcome)) if refused else PASS


def _connects(view: ClientView) -> list[Call]:
    """The call that opens the connection, if the case scripts it."""
    return [call for call in view.calls[:1] if call.op == calls.CONNECT and call.requests]


@client_rule("client-refuses-version", SHOULD, LIFECYCLE + "version-negotiation", LEGACY, needs="a handshake")
@about(calls.CONNECT)
def refuses_version(view: ClientView) -> Checks:
    """A client does not go on with a server that answers `initialize` with a version that never existed."""
    for call in _connects(view):
        version = get(call.reply, "result", "protocolVersion")
        if isinstance(version, str) and version < V2024_11_05:
            went_on, summary = call.ended_in("connected"), "The client connects on an unknown version"
            yield Breach("initialize", summary, "an error", show(call.outcome)) if went_on else PASS


@client_rule(
    "client-falls-back",
    MUST,
    _ERAS,
    MODERN,
    needs="a dual-era client",
    on_http=(SHOULD, clauses.HTTP + "backward-compatibility"),
    former_verdict=Verdict.VIOLATION,
)
@about(calls.CONNECT)
def falls_back(view: ClientView) -> Checks:
    """A dual-era client falls back to `initialize` on any error to its probe but a modern one."""
    for call in _connects(view) if view.profile.legacy and not view.options else ():
        code = get(call.reply, "error", "code")
        bare = call.http_errors == [400] and not call.received
        if call.hung_up:
            yield Skipped("the server went away before the client could fall back")
        elif bare or (calls.is_response(call.reply) and type(code) is int and not -32099 <= code <= -32020):
            summary = "A dual-era client does not fall back on a legacy server's error"
            fell_back = has_initialize(call.sent)
            yield PASS if fell_back else Breach(call.method, summary, "initialize", show(call.outcome))


@client_rule("client-stays-modern", SHOULD, clauses.PER_REQUEST_VERSION, MODERN, needs="a version error")
@about(calls.CONNECT, requires=(VALID_SCRIPT,))
def stays_modern(view: ClientView) -> Checks:
    """After -32022 that lists only modern versions, a client retries or reports it, and sends no `initialize`."""
    for call in (call for call in _connects(view) if get(call.reply, "error", "code") == -32022):
        data = get(call.reply, "error", "data")
        modern = [isinstance(one, str) and V2026_07_28 <= one < "3" for one in items(data, "supported")]
        if modern and all(modern) and isinstance(get(data, "requested"), str):
            summary = "The client falls back to initialize after a modern version error"
            breach = Breach("server/discover", summary, "a retry or an error", "initialize")
            if has_initialize(call.sent):
                yield breach if is_plain(view.schema, {}, call.reply["error"]) else NOT_PLAIN
            else:
                yield PASS
