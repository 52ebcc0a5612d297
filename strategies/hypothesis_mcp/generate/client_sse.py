"""What a server can do over HTTP+SSE: open its stream, name its endpoint, take a POST and spell an event."""

from collections.abc import Iterator
from dataclasses import replace

from hypothesis_mcp.case import Case, HangUp
from hypothesis_mcp.case.calls import CLOSE
from hypothesis_mcp.case.client_delivery import SseHabit
from hypothesis_mcp.generate.client_steps import Stage, call, connect, delivered, log, reply
from hypothesis_mcp.generate.client_streams import spelled_events

_TOOL = call("tools/call")
# Each is more than an SDK may be willing to take.
_LONG_TEXTS = (2**16 + 1, 2**20 + 1)


def sweep_sse_clients(stage: Stage) -> Iterator[Case]:
    if not stage.modern and stage.thorough:
        yield from (replace(one, transport="sse") for one in (*_openings(stage), *_in_a_session(stage)))


def _openings(stage: Stage) -> Iterator[Case]:
    for habit in SseHabit:
        yield stage.case("openings", delivered(connect(), habit=habit), _TOOL, {"op": CLOSE}, handshake=False)
    yield stage.case("openings", connect(headers={"X-Caller": "a"}), _TOOL, handshake=False)
    for status in (400, 404, 405):
        yield stage.case("fallback", delivered(connect(fallback=True), status=status), _TOOL, handshake=False)


def _in_a_session(stage: Stage) -> Iterator[Case]:
    yield from spelled_events(stage)
    for status in (400, 404, 500):
        yield stage.case("a refused POST", delivered(_TOOL, status=status))
    yield stage.case("a stream that ends", _TOOL, log("a"), HangUp())
    for length in _LONG_TEXTS:
        yield stage.case("a long event", _TOOL, reply(stage.text("a" * length)))
