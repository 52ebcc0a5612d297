"""Read a client's trace as turns: one for each call, and one for all that it sent and told its caller."""

from collections import Counter
from collections.abc import Collection

from hypothesis_mcp.case import calls
from hypothesis_mcp.case.headers import LAST_EVENT
from hypothesis_mcp.jsontext import ABSENT, Json, finite, get, put
from mcp_skew.model.trace import ClientReported, HttpRequest, HttpResponse, Message
from mcp_skew.model.variant import Role
from mcp_skew.oracle.client_calls import Call
from mcp_skew.oracle.client_view import ClientView
from mcp_skew.oracle.compare.drafts import Draft, header_values, spelling
from mcp_skew.oracle.compare.outcome import CONNECTION, InputClass, OutcomeKind, Part, ValidInput, labelled

_KINDS = {"error": OutcomeKind.RAISED, "unsupported": OutcomeKind.UNSUPPORTED}
_BARRIER = "the next call"


def client_turns(view: ClientView) -> list[Draft]:
    turns, seen = [], Counter[str]()
    for call in view.calls:
        is_barrier = call.asked == calls.BARRIER
        turn = _of_call(
            call, _input_class(call.method, view.defects if is_barrier else view.defects_of[call])
        )
        seen[word := _BARRIER if is_barrier else call.op] += 1
        turn.name = f"{word} {seen[word]}"
        turns.append(turn)
    method = view.scripted[-1].method if view.scripted else calls.CONNECT
    connection = Draft(method, _input_class(method, view.defects), OutcomeKind.OPEN, name=CONNECTION)
    if view.trace.ended or not view.began:
        connection.kind = OutcomeKind.ENDED if view.trace.ended else OutcomeKind.NOT_CONNECTED
    else:
        # These go on in the background, so it is chance which call is under way when they come.
        connection.parts = {Part.MESSAGES: _messages(view), Part.CALLBACKS: _callbacks(view)}
        connection.parts[Part.SPELLING] = spelling(view.trace.sent_by(Role.CLIENT))
    return [connection, *turns]


def _input_class(method: str, defects: Collection[str]) -> InputClass:
    return InputClass.unusual(labelled(*defects)) if defects else InputClass.valid(ValidInput.REPLY, method)


def _of_call(call: Call, input: InputClass) -> Draft:
    turn, outcome = Draft(call.method, input, OutcomeKind.NO_RETURN), finite(call.outcome)
    if outcome is ABSENT:
        return turn
    turn.kind = _KINDS.get(outcome["event"], OutcomeKind.RESULT)
    if turn.kind is OutcomeKind.RAISED:
        name, _, message = (text := str(outcome.get("error"))).partition(": ")
        said = {"type": name, "message": message} if name.isidentifier() else {"message": text}
        turn.parts[Part.ERROR] = put(said | {"code": outcome.get("code")}, ("data",), get(outcome, "data"))
    elif turn.kind is OutcomeKind.RESULT:
        turn.parts[Part.RESULT] = outcome.get("value", put(outcome, ("event",), ABSENT))
    return turn


def _callbacks(view: ClientView) -> dict[str, list[Json]]:
    found: dict[str, list[Json]] = {}
    for call in view.calls:
        for event in call.events:
            if (
                isinstance(event, ClientReported)
                and isinstance(event.report, dict)
                and event.report is not call.outcome
            ):
                # Calls in flight together take turns by chance, so each has its own list.
                kind = " of ".join(str(event.report[key]) for key in ("event", "call") if key in event.report)
                found.setdefault(kind, []).append(finite(event.report.get("value")))
    return found


def _messages(view: ClientView) -> dict[str, list[Json]]:
    """By method, each with its headers. A request with no body goes by its verb."""
    sessions = {one.session for one in view.trace.events if isinstance(one, HttpResponse)}
    sessions |= {view.joined.session} if view.joined else set()
    found: dict[str, list[Json]] = {}
    heads: dict[int | None, Json] = {}
    for event in view.trace.events:
        if isinstance(event, HttpRequest):
            # The harness makes up the session's id and the port, so only whether they are sent can differ.
            headers = {
                name: "the server's" if name == "host" or value in sessions else value
                for name, value in header_values(event.headers).items()
            }
            heads[event.stream] = {"headers": headers}
            # The stream that a client opens after its handshake belongs to that, if that came before the case.
            is_opening = view.joined and event.method == "GET" and LAST_EVENT.lower() not in headers
            if event.method != "POST" and not is_opening:
                found.setdefault(event.method, []).append(heads[event.stream])
        elif isinstance(event, Message) and event.sender is Role.CLIENT:
            method, body = get(event.message, "method"), finite(event.message)
            if not isinstance(body, dict):
                body = {"text": event.data.decode(errors="backslashreplace")}
            word = method if isinstance(method, str) else "response"
            found.setdefault(word, []).append(body | heads.get(event.stream, {}))
    return found
