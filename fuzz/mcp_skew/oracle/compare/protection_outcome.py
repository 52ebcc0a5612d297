"""Read a case about a server's guard as turns. What lies behind the guard is compared in the other modes."""

from collections import Counter

from hypothesis_mcp.jsontext import ABSENT
from mcp_skew.oracle.compare.drafts import Draft
from mcp_skew.oracle.compare.outcome import CONNECTION, InputClass, OutcomeKind, Part
from mcp_skew.oracle.http_exchange import HttpExchange
from mcp_skew.oracle.protection import Shown, challenge_in, document_of, shown_by
from mcp_skew.oracle.server_view import ServerView

_LAWFUL = (None, Shown.GOOD, Shown.OTHER_CASE, Shown.SPACED)


def protection_turns(view: ServerView) -> list[Draft]:
    turns, seen = [], Counter[str]()
    for http in view.all_http:
        turns.append(turn := _turn(http))
        seen[word := turn.input.tokens[0]] += 1
        turn.name, turn.at = f"{word} {seen[word]}", http.at
    kind = OutcomeKind.ENDED if view.trace.ended else OutcomeKind.OPEN
    return [Draft(None, turns[-1].input, kind, name=CONNECTION), *turns]


def _turn(http: HttpExchange) -> Draft:
    shown, to = shown_by(http), http.request.override.to if http.request.override else None
    if http.looks_for_metadata:
        input = InputClass((str(to),), f"a request for {to}", is_valid=True)
    else:
        label = f"a request with {shown.label if shown else 'the usual credentials'}"
        input = InputClass((str(shown or Shown.GOOD),), label, is_valid=shown in _LAWFUL)
    if http.succeeded:
        document = document_of(http) if http.looks_for_metadata else ABSENT
        return Draft(
            None, input, OutcomeKind.ACCEPTED, parts={} if document is ABSENT else {Part.RESULT: document}
        )
    if not http.status:
        return Draft(None, input, OutcomeKind.NO_REPLY)
    challenge = {
        name: value for name, value in (challenge_in(http) or {}).items() if name != "error_description"
    }
    return Draft(
        None, input, OutcomeKind.HTTP_ERROR, str(http.status), parts={Part.HTTP: {"challenge": challenge}}
    )
