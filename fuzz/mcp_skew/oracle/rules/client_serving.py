"""How a client serves a server's requests: what its callbacks get, and what becomes of their answers."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from hypothesis_mcp.case import calls
from hypothesis_mcp.jsontext import ABSENT, Json, get, put, same
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import METHODS, QUESTIONS, declares
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, LEGACY, V2025_11_25, V2026_07_28
from mcp_skew.model.variant import Role
from mcp_skew.oracle.client_calls import Call
from mcp_skew.oracle.client_view import ClientView, is_plain
from mcp_skew.oracle.lone_blocks import as_listed
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules import clauses
from mcp_skew.oracle.rules.client_common import NOT_PLAIN, STAYED_OPEN, altered
from mcp_skew.oracle.rules.common import VALID_SCRIPT, client_rule
from mcp_skew.oracle.strengths import FIDELITY, IMPLIED_VIOLATION, JSON_RPC_VIOLATION, MUST, SHOULD
from mcp_skew.oracle.traits import Topic
from mcp_skew.oracle.zero_values import first_loss, kept

_ROOTS, _SAMPLING, _ELICITATION = QUESTIONS
# A client may lack what these ask for, and say so.
_REFUSABLE = {"tools", "toolChoice", "task", "url", "includeContext", "requestedSchema"}
_OPEN_AND_VALID = (VALID_SCRIPT, STAYED_OPEN)


class _Asked(NamedTuple):
    """A request of the server's, sent as a message or inside an `input_required` result."""

    call: Call
    method: str
    params: Json
    answers: list[Json]
    """Each as a response."""
    is_cancelled: bool = False
    may_be_told_otherwise: bool = False
    """True if a later call, which tells the callback something else, began before the answer went out."""
    declared: Json = ABSENT
    """From 2026-07-28, the capabilities in the retry, or in the request if there was no retry."""

    @property
    def has_tools(self) -> bool:
        return self.method == _SAMPLING and any(
            get(self.params, one) is not ABSENT for one in ("tools", "toolChoice")
        )

    @property
    def kind(self) -> str:
        """Each kind of request has answers of its own shape, and so causes of its own."""
        is_by_url = get(self.params, "mode") == "url"
        return self.method + (" with tools" if self.has_tools else " by URL" if is_by_url else "")

    @property
    def told(self) -> Json:
        """What the callback was told to do. It is empty for the usual answer."""
        return self.call.asked.get("answers", {}).get(self.method, {})


def _asked(view: ClientView) -> Iterator[_Asked]:
    notices = (one for call in view.scripted for one in call.received)
    cancels = (one for one in notices if get(one, "method") == "notifications/cancelled")
    cancelled = [get(one, "params", "requestId") for one in cancels]
    for call in view.scripted:
        for request in filter(calls.is_request, call.received) if not view.modern else ():
            is_cancelled = any(same(id, request["id"]) for id in cancelled)
            params = request.get("params", {})
            answers, method = view.answers(request), request["method"]
            yield _Asked(
                call, method, params, answers, is_cancelled, _is_overtaken(view, call, method, answers)
            )
        for request, retry in pairwise([*call.requests, ABSENT]) if view.modern else ():
            inputs = get(call.replies(request), 0, "result", "inputRequests")
            is_asking = get(call.replies(request), 0, "result", "resultType") == "input_required"
            declared = get(request if retry is ABSENT else retry, "params", "_meta", CAPABILITIES_KEY)
            for key, one in inputs.items() if is_asking and isinstance(inputs, dict) else ():
                result = get(retry, "params", "inputResponses", key)
                answers = [] if result is ABSENT else [{"result": result}]
                yield _Asked(call, one["method"], one.get("params", {}), answers, declared=declared)


def _is_overtaken(view: ClientView, call: Call, method: str, answers: list[Json]) -> bool:
    later = view.calls[view.calls.index(call) :]
    last = max(
        (at for at, one in enumerate(later) if any(sent is own for sent in one.sent for own in answers)),
        default=len(later),
    )
    return any(
        get(one.asked, "answers", method) != get(call.asked, "answers", method) for one in later[: last + 1]
    )


def _may_go_unread(view: ClientView, call: Call, request: Json) -> bool:
    is_late = view.trace.setup.transport == "http" and not any(one is request for one in call.before_reply)
    # Only the messages of the standalone stream name their stream. That one is read for as long as it is open.
    is_on_standalone_stream = any(
        one.message is request and one.stream is not None for one in view.trace.sent_by(Role.SERVER)
    )
    return (is_late and not is_on_standalone_stream) or (
        view.calls[-1].op == calls.CLOSE and call in view.calls[-2:]
    )


def _seen(view: ClientView, method: str) -> list[Json]:
    """The params that the method's callback was given."""
    reports = (get(one, "value") for one in view.reports("asked"))
    return [get(one, "params") for one in reports if get(one, "method") == method]


def _declares(view: ClientView, capability: str | None, asked: _Asked) -> bool:
    return declares(asked.declared if view.modern else view.declared, capability)


def _outcomes(view: ClientView) -> list[_Asked]:
    """Those that were answered. From 2026-07-28 a client refuses by failing the call, which counts as an error."""
    found = []
    for one in _asked(view):
        if view.modern and not one.answers and one.call.ended_in("error"):
            found.append(one._replace(answers=[{"error": one.call.outcome}]))
        elif one.answers:
            found.append(one)
    return found


@client_rule(
    "client-answers-requests",
    JSON_RPC_VIOLATION,
    clauses.JSON_RPC_RESPONSE,
    LEGACY,
    needs="a server's request",
)
@about(Topic.SERVER_REQUEST, requires=(VALID_SCRIPT,))
def answers_requests(view: ClientView) -> Checks:
    """A valid request gets one response with its id: a result, for ping or a plain use of a declared feature."""
    if (
        view.trace.ended
        or view.calls[-1].ended_in("error")
        or not view.joined
        or any(call.dropped for call in view.calls)
    ):
        yield Skipped("the session was not open throughout")
        return
    requests = (one for call in view.scripted for one in call.received if calls.is_request(one))
    for request, asked in zip(requests, _asked(view), strict=True):
        method, answers = asked.method, asked.answers
        if not (
            method in METHODS
            and is_plain(view.schema, {}, request)
            and view.is_plain_params(method, asked.params)
        ):
            yield NOT_PLAIN
            continue
        if method == "tasks/result" and not answers:
            yield Skipped("the task may still be running")
            continue
        if asked.is_cancelled or "hold" in asked.told or asked.may_be_told_otherwise:
            yield Skipped("the request was cancelled, or its callback may have been told to hold or fail")
            continue
        is_due = _declares(view, METHODS[method].capability, asked) and _REFUSABLE.isdisjoint(asked.params)
        # Whether such a request is rightly refused depends on the task, which has rules of its own.
        is_due &= not method.startswith("tasks/")
        observed = show(answers if len(answers) > 1 else answers[0]) if answers else Absence.NO_REPLY
        if not answers and _may_go_unread(view, asked.call, request):
            yield Skipped("the client was closed, or had its reply and could stop reading the stream")
        elif len(answers) != 1:
            summary = "A server's request does not get exactly one response"
            yield Breach(method, summary, "one response", observed, "count")
        elif "error" in answers[0] and is_due and not asked.told:
            summary = f"The client rejects a valid {method}"
            clause = Clause.on(view.revision, METHODS[method].page)
            strength = MUST if method == "ping" else IMPLIED_VIOLATION
            yield Breach(method, summary, "a result", observed, method, clause=clause, strength=strength)
        else:
            yield PASS


@client_rule(
    "client-answers-no-notification",
    clauses.NO_RESPONSE_STRENGTH,
    clauses.NO_RESPONSE,
    needs="a notification",
)
@about(Topic.SERVER_MESSAGE, requires=(VALID_SCRIPT,))
def answers_no_notification(view: ClientView) -> Checks:
    """A client sends no error in answer to a notification."""
    for call in view.scripted:
        told = [one["method"] for one in call.received if "method" in one and "id" not in one]
        errors = [one for one in call.sent if get(one, "error") is not ABSENT and one.get("id") is None]
        if told:
            summary = "The client answers a notification"
            yield Breach(told[0], summary, "no response", show(errors[0])) if errors else PASS


@client_rule("client-keeps-requests", FIDELITY, clauses.REQUESTS, needs="a callback that is called")
@about(Topic.SERVER_REQUEST, Topic.INPUT_REQUIRED, requires=_OPEN_AND_VALID)
def keeps_requests(view: ClientView) -> Checks:
    """Each member of a server's request that the schema names reaches the callback unchanged."""
    every = [one for one in _asked(view) if one.method in (_SAMPLING, _ELICITATION)]
    for asked in every:
        shape, seen = view.schema.params(asked.method), _seen(view, asked.method)
        if len(seen) < sum(one.method == asked.method for one in every):
            continue
        seen = [as_listed(asked.params, one) for one in seen]
        changes = [first_loss(view, shape, asked.params, one) for one in seen]
        if not is_plain(view.schema, shape, asked.params):
            yield NOT_PLAIN
        elif None in changes or not changes[0]:
            yield kept(view, shape, asked.params, *seen)
        else:
            summary = "The callback does not get {} as it was sent"
            yield altered(asked.method, summary, changes[0], asked.params, seen[0])


@client_rule("client-sends-answers", FIDELITY, clauses.RESPONSES, needs="a callback that is told its answer")
@about(Topic.SERVER_REQUEST, Topic.INPUT_REQUIRED, requires=_OPEN_AND_VALID)
def sends_answers(view: ClientView) -> Checks:
    """A callback's result or error goes out unchanged, and one that raises gives an error."""
    for asked in _asked(view):
        method, told, shape = asked.method, asked.told, view.schema.result(asked.method)
        if len(asked.answers) != 1 or asked.is_cancelled or not _seen(view, method):
            continue
        if get(asked.params, "task") is not ABSENT and declares(view.declared, "tasks"):
            continue  # The answer goes out as the task's result.
        if asked.may_be_told_otherwise:
            yield Skipped("a later call may have told the callback something else")
            continue
        answer, summary = asked.answers[0], "A callback's {} does not go out as it was given"
        if "raise" in told or "error" in told:
            if "error" not in answer:
                yield Breach(method, "A callback's failure goes out as a result", "an error", show(answer))
            elif changed := _changed_error(told.get("error", {}), answer["error"]):
                yield altered(method, summary, ("error", changed), told, answer)
            else:
                yield PASS
        elif "result" not in told:
            continue
        elif view.schema.flaws(shape, told["result"]) or not is_plain(view.schema, shape, told["result"]):
            yield NOT_PLAIN
        elif "error" in answer:
            summary = f"A callback's valid answer to {asked.kind} goes out as an error"
            yield Breach(method, summary, show(told["result"]), show(answer), asked.kind)
        else:
            given, sent = told["result"], as_listed(told["result"], answer.get("result"))
            if defaults := _filled_in(asked.params, given, sent):
                yield Skipped("a client may fill in a form's defaults")
                given = put(given, ("content",), defaults | given.get("content", {}))
            path = first_loss(view, shape, given, sent)
            yield altered(method, summary, path, given, sent) if path else kept(view, shape, given, sent)


def _filled_in(params: Json, given: Json, sent: Json) -> dict[str, Json]:
    """The fields of a form that the callback left out, and that went out with their default."""
    content = get(sent, "content")
    return {
        name: value
        for name, value in (content.items() if isinstance(content, dict) else ())
        if get(given, "content", name) is ABSENT
        and same(value, get(params, "requestedSchema", "properties", name, "default"))
    }


def _changed_error(told: Json, sent: Json) -> str | None:
    # An SDK's own class of error may say more in its message than it was given.
    if told and told["message"] in str(get(sent, "message")):
        sent = put(sent, ("message",), told["message"])
    names = (name for name in ("code", "message", "data") if told.get(name) is not None)
    return next((name for name in names if not same(told[name], get(sent, name))), None)


@client_rule("client-drops-cancelled", SHOULD, clauses.CANCELLATION, LEGACY, needs="a cancelled request")
@about("notifications/cancelled", requires=_OPEN_AND_VALID)
def drops_cancelled(view: ClientView) -> Checks:
    """A request that the server cancels while its callback is still running gets no response."""
    held = [get(one, "value") for one in view.reports("held")]
    holding = [one for one in _asked(view) if "hold" in one.told]
    for asked in (one for one in holding if one.is_cancelled):
        # A callback that began only after the next call had been made was not told to hold.
        if asked.answers and (len(held) < len(holding) or "time" in held):
            yield Skipped("the callback may have finished before the cancellation was read")
        else:
            summary = "The client responds to a request that the server has cancelled"
            yield (
                Breach(asked.method, summary, "no response", show(asked.answers[0]))
                if asked.answers
                else PASS
            )


@client_rule("client-declares-features", MUST, "client/roots#capabilities", needs="a missing feature")
@about(*QUESTIONS, Topic.INPUT_REQUIRED, requires=_OPEN_AND_VALID)
def declares_features(view: ClientView) -> Checks:
    """A client serves roots, sampling and elicitation only if it has declared them, from 2026-07-28 in the retry."""
    for asked in _undeclared(view):
        summary = f"The client serves {asked.method} without declaring it"
        clause = clauses.on_page_of(asked.method, view.revision, "capabilities")
        breach = Breach(
            asked.method, summary, "an error", show(asked.answers[0]), asked.method, clause=clause
        )
        yield breach if "result" in asked.answers[0] else PASS


@client_rule("client-refuses-roots", SHOULD, "client/roots#error-handling", LEGACY, needs="no roots")
@about(_ROOTS, requires=_OPEN_AND_VALID)
def refuses_roots(view: ClientView) -> Checks:
    """A client without roots refuses `roots/list` with -32601."""
    for answer in (one.answers[0] for one in _undeclared(view) if one.method == _ROOTS):
        if "error" in answer:
            breach = Breach(_ROOTS, "A client without roots does not answer -32601", "-32601", show(answer))
            yield PASS if get(answer, "error", "code") == -32601 else breach


def _undeclared(view: ClientView) -> list[_Asked]:
    served = (one for one in _outcomes(view) if one.method in QUESTIONS)
    return [one for one in served if not _declares(view, METHODS[one.method].capability, one)]


def _modes(view: ClientView, asked: _Asked) -> dict[str, bool]:
    has_url = _declares(view, "elicitation.url", asked)
    return {"url": has_url, "form": _declares(view, "elicitation.form", asked) or not has_url}


@client_rule(
    "client-elicitation-modes",
    MUST,
    {
        V2025_11_25: "client/elicitation#error-handling",
        V2026_07_28: "client/elicitation#elicitation-requests",
    },
    clauses.since(V2025_11_25),
    needs="an elicitation",
)
@about(_ELICITATION, Topic.INPUT_REQUIRED, requires=_OPEN_AND_VALID)
def elicitation_modes(view: ClientView) -> Checks:
    """An elicitation with no mode is a form. On 2025-11-25, a mode that the client has not declared gets -32602."""
    for asked in (one for one in _outcomes(view) if one.method == _ELICITATION):
        answer, mode, modes = asked.answers[0], asked.params.get("mode", "form"), _modes(view, asked)
        if not _declares(view, "elicitation", asked) or "task" in asked.params or asked.is_cancelled:
            continue
        if view.modern and not (modes.get(mode) and _is_only_question(view, asked)):
            continue
        if not modes.get(mode):
            summary = "A mode of elicitation that was not declared does not get -32602"
            is_refused = get(answer, "error", "code") == -32602
            yield PASS if is_refused else Breach(_ELICITATION, summary, "-32602", show(answer))
        elif "mode" not in asked.params and is_plain(view.schema, {}, {"inputSchema": _form(asked)}):
            clause = Clause.on(view.revision, "client/elicitation#elicitation-requests")
            summary = "An elicitation with no mode is not taken as a form"
            breach = Breach(_ELICITATION, summary, "the callback", show(answer), "no mode", clause=clause)
            yield PASS if _seen(view, _ELICITATION) or not _is_bare(asked) else breach


def _is_only_question(view: ClientView, asked: _Asked) -> bool:
    """From 2026-07-28 a call may fail over any of its questions, or for having had too many rounds."""
    is_calm = not (asked.call.circumstances or asked.call.timeout_ms or "api" in view.options)
    return not view.modern or (is_calm and sum(one.call is asked.call for one in _asked(view)) == 1)


@client_rule(
    "client-elicitation-supported",
    MUST,
    "client/elicitation#capabilities",
    clauses.since(V2025_11_25),
    needs="an elicitation in each mode that the client declares",
)
@about(_ELICITATION, Topic.INPUT_REQUIRED, requires=_OPEN_AND_VALID)
def elicitation_supported(view: ClientView) -> Checks:
    """A client that declares elicitation gives its callback a plain request in at least one of its modes."""
    every = (
        one for one in _outcomes(view) if one.method == _ELICITATION and _declares(view, "elicitation", one)
    )
    tried = [one for one in every if _is_plainest(view, one) and _is_only_question(view, one)]
    if tried and _seen(view, _ELICITATION):
        yield PASS
    elif tried:
        untried = {mode for mode, has in _modes(view, tried[0]).items() if has} - {
            one.params["mode"] for one in tried
        }
        summary = "The client declares elicitation, and refuses it in each of its modes"
        breach = Breach(_ELICITATION, summary, "the callback", show(tried[0].answers[0]))
        yield Skipped("the client may support a mode that was not tried") if untried else breach


def _is_plainest(view: ClientView, asked: _Asked) -> bool:
    """True if it names its mode, and has only what that mode needs."""
    needed = {"message", "mode", "requestedSchema", "url", "elicitationId"}
    is_simple = _form(asked) is ABSENT or is_plain(view.schema, {}, {"inputSchema": _form(asked)})
    is_bare = "mode" in asked.params and asked.params.keys() <= needed and not asked.is_cancelled
    return is_bare and is_simple and view.is_plain_params(_ELICITATION, asked.params)


def _form(asked: _Asked) -> Json:
    return get(asked.params, "requestedSchema")


def _is_bare(asked: _Asked) -> bool:
    return bool(asked.params.keys() == {"message", "requestedSchema"})


@client_rule(
    "client-refuses-tools",
    MUST,
    "client/sampling#tools-in-sampling",
    clauses.since(V2025_11_25),
    needs="sampling with tools",
)
@about(_SAMPLING, Topic.INPUT_REQUIRED, requires=_OPEN_AND_VALID)
def refuses_tools(view: ClientView) -> Checks:
    """Sampling with `tools` or `toolChoice` gets an error from a client that has not declared `sampling.tools`."""
    for asked in (one for one in _outcomes(view) if one.method == _SAMPLING):
        if asked.has_tools and not _declares(view, "sampling.tools", asked):
            summary = "The client samples with tools, which it has not declared"
            breach = Breach(_SAMPLING, summary, "an error", show(asked.answers[0]))
            yield breach if "result" in asked.answers[0] else PASS
