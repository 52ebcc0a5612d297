"""Read a client's trace as turns: one for each call, with what it sent and what it gave its caller."""

from collections import Counter

from hypothesis_mcp.case import calls
from hypothesis_mcp.jsontext import ABSENT, Json, get
from mcp_skew.model.trace import ClientReported, HttpRequest, HttpResponse, Message
from mcp_skew.model.variant import Role
from mcp_skew.oracle.client_view import Call, ClientView
from mcp_skew.oracle.compare.drafts import Draft, header_values, spelling
from mcp_skew.oracle.compare.outcome import CONNECTION, InputClass, OutcomeKind, Part, ValidInput, labelled
from mcp_skew.oracle.pairing import finite

_KINDS = {"error": OutcomeKind.RAISED, "unsupported": OutcomeKind.UNSUPPORTED}
_BARRIER = "the next call"


def client_turns(view: ClientView) -> list[Draft]:
    sessions = {one.session for one in view.trace.events if isinstance(one, HttpResponse)}
    sessions |= {view.joined.session} if view.joined else set()
    turns, seen = [], Counter[str]()
    for call in view.calls:
        is_barrier = call.asked == calls.BARRIER
        defects = view.defects if is_barrier else view.defects_of[call]
        turn = _of_call(call, _input_class(call.method, labelled(*defects)), sessions)
        seen[word := _BARRIER if is_barrier else call.op] += 1
        turn.name = f"{word} {seen[word]}"
        turns.append(turn)
    method = view.scripted[-1].method if view.scripted else calls.CONNECT
    connection = Draft(
        method, _input_class(method, labelled(*view.defects)), OutcomeKind.OPEN, name=CONNECTION
    )
    if view.trace.ended or not view.began:
        connection.kind = OutcomeKind.ENDED if view.trace.ended else OutcomeKind.NOT_CONNECTED
    else:
        connection.parts[Part.SPELLING] = spelling(view.trace.sent_by(Role.CLIENT))
    return [connection, *turns]


def _input_class(method: str, defects: dict[str, str]) -> InputClass:
    return InputClass.unusual(defects) if defects else InputClass.valid(ValidInput.REPLY, method)


def _of_call(call: Call, input: InputClass, sessions: set[str | None]) -> Draft:
    turn, outcome = Draft(call.method, input, OutcomeKind.NO_RETURN), finite(call.outcome)
    if outcome is not ABSENT:
        turn.kind = _KINDS.get(outcome["event"], OutcomeKind.RESULT)
    if turn.kind is OutcomeKind.RAISED:
        name, colon, message = str(outcome.get("error")).partition(": ")
        said = (
            {"type": name, "message": message}
            if colon and name.isidentifier()
            else {"message": name + colon + message}
        )
        turn.parts[Part.ERROR] = said | {"code": outcome.get("code")}
    elif turn.kind is OutcomeKind.RESULT:
        turn.parts[Part.RESULT] = outcome.get("value", {k: v for k, v in outcome.items() if k != "event"})
    callbacks: dict[str, list[Json]] = {}
    heads: dict[int | None, Json] = {}
    messages: dict[str, list[Json]] = {}
    for event in call.events:
        if isinstance(event, ClientReported) and event.report is not call.outcome:
            value = get(event.report, "value")
            callbacks.setdefault(str(get(event.report, "event")), []).append(
                None if value is ABSENT else finite(value)
            )
        elif isinstance(event, HttpRequest):
            # The harness makes up the session's id and the port, so only which id is sent back can differ.
            headers = {
                k: "the server's" if v in sessions else v for k, v in header_values(event.headers).items()
            }
            heads[event.stream] = {"headers": headers | ({"host": "given"} if "host" in headers else {})}
            if event.method != "POST":
                messages.setdefault(event.method, []).append(heads[event.stream])
        elif isinstance(event, Message) and event.sender is Role.CLIENT:
            method, body = get(event.message, "method"), finite(event.message)
            body = body if isinstance(body, dict) else {"text": event.data.decode(errors="backslashreplace")}
            word = method if isinstance(method, str) else "response"
            messages.setdefault(word, []).append(body | heads.get(event.stream, {}))
    turn.parts |= {Part.MESSAGES: messages, Part.CALLBACKS: callbacks}
    return turn
