"""Occasions on which a client could do something of its own accord that it must not."""

from collections.abc import Iterator

from hypothesis_mcp.case import Case, HangUp, Pause
from hypothesis_mcp.case.calls import REF
from hypothesis_mcp.case.invented import never_issued
from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.generate.client_operations import listen
from hypothesis_mcp.generate.client_requests import ELICITATION, asks, by_url
from hypothesis_mcp.generate.client_steps import Stage, call, connect, error, reply
from hypothesis_mcp.jsontext import Json
from hypothesis_mcp.spec.revisions import V2025_11_25

_TOOL = call("tools/call")
_TRACE: Json = {
    "traceparent": "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01",
    "tracestate": "a=b,c=d",
    "baggage": "a=b%20c;d,e=f",
}


def restraint(stage: Stage) -> Iterator[Case]:
    if stage.modern:
        yield stage.case("a trace context", call("tools/call", _meta=_TRACE))
        lost = *listen("a", {"toolsListChanged": True}), HangUp(), call("prompts/get")
        yield from stage.share([stage.case("a call after a lost subscription", *lost)])
        return
    opened = reply(stage.plain("initialize") | {"capabilities": {"tools": {}}})
    sparse = (connect(), connect(api="group"))
    yield from stage.share(
        stage.case("few capabilities", one, opened, _TOOL, handshake=False) for one in sparse
    )
    if stage.revision == V2025_11_25:
        done = envelope("notifications/elicitation/complete", {"elicitationId": never_issued()})
        refusal = error(-32042, {"elicitations": [by_url(stage)]})
        yield stage.case("an unknown completion", _TOOL, done, done)
        yield stage.case("an unknown completion", _TOOL, done, refusal)


def on_http(stage: Stage) -> Iterator[Case]:
    if stage.revision >= V2025_11_25:
        # The page is on the harness's own listener. The pause is for a fetch that the answer does not wait for.
        asked = asks(stage, ELICITATION, by_url(stage) | {"url": REF})
        able = connect(capabilities={"elicitation": {"url": {}}})
        yield stage.case("a page to open", able, *asked, Pause(50))
    if stage.modern:
        marked = {"type": "object", "properties": {"a": {"type": "integer", "x-mcp-header": "A"}}}
        made = (call("tools/call", arguments={"a": number}) for number in (1 - 2**53, 2**53, -(2**53)))
        yield stage.case("huge mirrored integers", *stage.listing(inputSchema=marked), *made)
