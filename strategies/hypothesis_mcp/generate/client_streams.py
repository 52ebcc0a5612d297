"""What a server can do on HTTP: spell a response, end it, redirect it, and interrupt a stream."""

from collections.abc import Iterator
from itertools import cycle

from hypothesis_mcp.case import Case, HangUp, Send
from hypothesis_mcp.case.calls import CLOSE
from hypothesis_mcp.case.client_delivery import Spelling
from hypothesis_mcp.case.headers import JSON, SSE
from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.generate.client_steps import (
    Stage,
    call,
    connect,
    delivered,
    error,
    log,
    pairwise_rows,
    reply,
)
from hypothesis_mcp.jsontext import Json
from hypothesis_mcp.spec.revisions import V2025_11_25

_TOOL = call("tools/call")
_AWKWARD_TEXT = "é\U0001f600, b"
_LINE_ENDINGS = (None, Spelling.CRLF, Spelling.CR)
_FIELDS = (
    Spelling.COMMENTS,
    Spelling.SEVERAL_LINES,
    Spelling.NO_TYPE,
    Spelling.NO_SPACE,
    Spelling.UNKNOWN_FIELD,
    Spelling.OTHER_EVENT,
)
_FRAMINGS = (None, Spelling.SPLIT, Spelling.CHUNKED)
_QUICK_RETRY_MS = 10
# Longer than an SDK waits of its own accord.
_SLOW_RETRY_MS = 1200
# Each is more than an SDK may be willing to take.
_HUGE, _ENDLESS_REDIRECTS = "a" * (2**20 + 1), 21
_EVENT_IDS = ("0", "a b:c", "9" * 30, "a" * 300)


def streams(stage: Stage) -> Iterator[Case]:
    yield from stage.share(_spellings(stage))
    yield from stage.share(_whole_responses(stage))
    if stage.modern:
        yield stage.case("era probes", connect(), delivered(b"", status=400), handshake=False)
        yield stage.case("HTTP 404", _TOOL, delivered(b"", status=404))
        return
    yield from stage.share([stage.case("HTTP 404", _TOOL, delivered(b"", status=404))])
    # Each of these uses up a process. An SDK has one way to resume, which the last revision says most about.
    if stage.thorough or stage.revision == V2025_11_25:
        stateless = delivered(connect(), stateless=True)
        yield stage.case("no session", stateless, _TOOL, {"op": CLOSE}, handshake=False)
        for status in (200, None):
            astray = delivered(reply(stage.text("a")), status=status, other_session=True)
            yield stage.case("another session id", _TOOL, astray, _TOOL, {"op": CLOSE})
        for status in (405, 500):
            yield stage.case("a refused DELETE", _TOOL, delivered({"op": CLOSE}, status=status))
        yield from _standalone(stage)
        yield from _resumptions(stage)


def spelled_events(stage: Stage) -> Iterator[Case]:
    done = reply(stage.text(_AWKWARD_TEXT))
    for row in pairwise_rows(_FIELDS, _LINE_ENDINGS, _FRAMINGS):
        how = frozenset(filter(None, row))
        yield stage.case(
            "spellings", _TOOL, delivered(log("a"), spellings=how), delivered(done, spellings=how)
        )


def _spellings(stage: Stage) -> Iterator[Case]:
    done = reply(stage.text(_AWKWARD_TEXT))
    yield from spelled_events(stage)
    for whole in ({Spelling.BOM}, {Spelling.BOM, Spelling.NO_TYPE}, {Spelling.LEFT_OPEN}):
        yield stage.case("spellings", _TOOL, delivered(done, spellings=frozenset(whole)))
    for kind, status in ((JSON, 200), (SSE, None)):
        shouted = delivered(done, status=status, spellings=frozenset([Spelling.CAPITALS]))
        yield stage.case("header names", _TOOL, shouted)
        for spelled in (f"{kind}; charset=utf-8", f'{kind};charset="UTF-8"', kind.title()):
            yield stage.case("content types", _TOOL, delivered(done, status=status, content_type=spelled))


def _whole_responses(stage: Stage) -> Iterator[Case]:
    done = reply(stage.text("done"))
    yield stage.case("JSON replies", _TOOL, delivered(done, status=200))
    yield stage.case("JSON replies", _TOOL, delivered(error(-32603, {"a": 0}), status=200))
    yield stage.case("HTTP 500", _TOOL, delivered(b"", status=500))
    yield stage.case("HTTP 400", _TOOL, delivered(error(-32602), status=400))
    yield stage.case("redirects", _TOOL, delivered(b"", status=307, location="/mcp/"), done)
    if not stage.thorough:
        return
    yield stage.case("HTTP 400", _TOOL, delivered(b"{", status=400))
    yield stage.case(
        "redirects", _TOOL, *(delivered(b"", status=308, location=to) for to in ("/a", "/b")), done
    )
    # It would turn the POST into a GET.
    yield stage.case("a redirect to GET", _TOOL, delivered(b"", status=303, location="/a"))
    yield stage.case("no body", _TOOL, delivered(b"", status=202))
    yield stage.case("a web page", _TOOL, delivered(b"<p>", status=200, content_type="text/html"))
    page = delivered(b"<p>", status=200, content_type="text/html", spellings=frozenset({Spelling.LEFT_OPEN}))
    yield stage.case("a body that goes on", _TOOL, page)
    yield stage.case("JSON that is no reply", _TOOL, delivered(b"{", status=200))
    yield stage.case("a stream with no reply", _TOOL, log("a"), HangUp())
    yield stage.case("a huge event", _TOOL, reply(stage.text(_HUGE)))


def _aside(message: Json, **how: Json) -> Send:
    return delivered(message, standalone=True, **how)


def _standalone(stage: Stage) -> Iterator[Case]:
    said = (
        log("a"),
        envelope("notifications/tools/list_changed"),
        envelope("notifications/resources/updated", {"uri": "file:///a"}),
        envelope("roots/list", id=0),
    )
    last = _aside(envelope("ping", id="a"), event_id="1", retry_ms=_QUICK_RETRY_MS)
    again = _aside(envelope("ping", id="b"), event_id="2"), HangUp(), _aside(envelope("ping", id="c"))
    yield stage.case("the standalone stream", _TOOL, *map(_aside, said), last, HangUp(), *again)
    refusals = [_aside(b"", status=503)] * 2
    yield stage.case("a standalone stream that fails", _TOOL, last, _aside(b"{"), HangUp(), *refusals)


def _resumptions(stage: Stage) -> Iterator[Case]:
    # Before 2025-11-25 an event has to have data.
    openers = ("priming", "log", "request") if stage.revision >= V2025_11_25 else ("log", "request")
    ids, steps = cycle(_EVENT_IDS), list[Json]()
    for turn, (opener, interruptions) in enumerate(pairwise_rows(openers, (1, 2))):
        steps.append(_TOOL)
        for again in range(interruptions):
            id = next(ids) + f"{turn}{again}" * bool(turn or again)
            said = {"priming": b"", "log": log(id), "request": envelope("ping", id=id)}[opener]
            # A chunked body that breaks off is an error, where any other only ends.
            how = frozenset([Spelling.CHUNKED] * (opener == "request"))
            steps += [delivered(said, event_id=id, retry_ms=_QUICK_RETRY_MS, spellings=how), HangUp()]
        steps.append(delivered(reply(stage.text(str(turn))), event_id=f"end{turn}"))
    yield stage.case("resumption", *steps)
    first = delivered(log("a"), event_id="a", retry_ms=_QUICK_RETRY_MS), HangUp()
    done = reply(stage.text("done"))
    yield stage.case("a resumption that ends in an error", _TOOL, *first, error(-32603))
    refusals = [delivered(b"", status=503)] * 3
    yield stage.case("a refused resumption", _TOOL, *first, refusals[0], done, _TOOL, *first, *refusals)
    yield stage.case(
        "the caller resumes", _TOOL | {"resume_from": "a"}, delivered(log("a"), event_id="b"), done
    )
    if stage.revision == V2025_11_25:
        yield from _hopeless_resumptions(stage)
        yield stage.case(
            "retry", _TOOL, delivered(b"", event_id="a", retry_ms=_SLOW_RETRY_MS), HangUp(), done
        )
        primed = delivered(b"", event_id="b")
        yield stage.case("the caller resumes", _TOOL | {"resume_from": "a"}, primed, done)
        yield stage.case("priming", _TOOL, delivered(b"", event_id="a"), done)


def _hopeless_resumptions(stage: Stage) -> Iterator[Case]:
    first = delivered(log("a"), event_id="a", retry_ms=_QUICK_RETRY_MS), HangUp()
    huge, resumed = reply(stage.text(_HUGE)), _TOOL | {"resume_from": "a"}
    yield stage.case("a huge event", _TOOL, *first, delivered(b"{}", status=200), huge, resumed, huge)
    loop = [delivered(b"", status=307, location="/mcp/")] * _ENDLESS_REDIRECTS
    yield stage.case("a loop of redirects", resumed, *loop)
    aside = _aside(envelope("ping", id="a"), event_id="1", retry_ms=_QUICK_RETRY_MS)
    loop = [_aside(b"", status=307, location="/mcp/")] * _ENDLESS_REDIRECTS
    yield stage.case("a loop of redirects", _TOOL, aside, HangUp(), *loop)
