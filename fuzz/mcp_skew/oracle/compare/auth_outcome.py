"""Read the trace of a client's authorization as turns: one for each call, and one for all its requests."""

import re
from collections import Counter

from hypothesis_mcp.case.auth_habits import Standing
from hypothesis_mcp.jsontext import ABSENT, Json
from mcp_skew.model.web import Purpose, WebExchange
from mcp_skew.oracle.auth_view import AuthCall, AuthView
from mcp_skew.oracle.compare.drafts import Draft, header_values
from mcp_skew.oracle.compare.outcome import CONNECTION, InputClass, OutcomeKind, Part

_AUTHORIZING = "authorizing"
_DRAWN = ("state", "code_challenge", "code_verifier", "nonce")
# The mock numbers what it issues, so one more flow would renumber all that follows.
_ISSUED = re.compile(r"\b(access|refresh|code|client|secret|session)-[0-9]+-x")


def auth_turns(view: AuthView) -> list[Draft]:
    turns, seen = [], Counter[str]()
    for call in view.calls:
        seen[call.op] += 1
        kind = OutcomeKind.RESULT if call.succeeded else OutcomeKind.RAISED
        kind = OutcomeKind.NO_RETURN if call.outcome is ABSENT else kind
        turns.append(Draft(None, _input_class(view, call), kind, name=f"{call.op} {seen[call.op]}"))
    connection = Draft(None, turns[-1].input, OutcomeKind.OPEN, name=CONNECTION)
    if view.trace.ended:
        connection.kind = OutcomeKind.ENDED
    elif not view.overlaps:
        connection.parts[Part.FLOW] = _requests(view)
    return [connection, *turns]


def _input_class(view: AuthView, call: AuthCall) -> InputClass:
    tokens, label = (_AUTHORIZING, *sorted(map(str, call.traits))), _AUTHORIZING
    for word, parts in (("with", call.departures), ("after", call.after)):
        label += f" {word} {' and '.join(sorted(parts))}" * bool(parts)
    return InputClass(tokens, label, view.standing(call) < Standing.HOPELESS, has_traits=True)


def _requests(view: AuthView) -> dict[str, list[Json]]:
    """By purpose. What the client says to the MCP server itself is compared in the other modes."""
    found: dict[str, list[Json]] = {}
    for one in (own for own in view.exchanges if own.purpose is not Purpose.MCP):
        found.setdefault(one.purpose.value, []).append(_request(one))
    return found


def _request(exchange: WebExchange) -> Json:
    request = exchange.request
    params = {
        name: "drawn" if name in _DRAWN else _ISSUED.sub(r"\1", v) for name, v in request.params.items()
    }
    if "scope" in params:
        params["scope"] = " ".join(sorted(params["scope"].split()))
    found: Json = {
        "url": request.address,
        "params": request.json if isinstance(request.json, dict) else params,
    }
    # It is the adapter's own browser that makes an authorization request.
    if exchange.purpose is not Purpose.AUTHORIZATION:
        found["headers"] = header_values(request.headers)
        if credentials := request.header("authorization"):
            found["headers"]["authorization"] = credentials.partition(" ")[0]
    return found
