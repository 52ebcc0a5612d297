"""What can be said to a server over HTTP+SSE: other cases carried over, and a sweep of its own."""

from collections.abc import Iterator
from dataclasses import replace

from hypothesis_mcp.case import Case, HangUp, Http, Pause, Send, Step
from hypothesis_mcp.case.headers import CHUNKED, JSON, LAST_EVENT
from hypothesis_mcp.case.steps import Destination
from hypothesis_mcp.generate.header_values import ORIGINS, VALUES
from hypothesis_mcp.generate.scenes import MOST_SLOW, Scenes
from hypothesis_mcp.jsontext import ABSENT, encode, put
from hypothesis_mcp.spec.revisions import is_modern

# Each holds a connection, and the server may be one that others use.
_MANY_STREAMS = 12
# Bodies are commonly limited to 4 MiB.
_BEYOND_BODY_LIMITS = 5 * 2**20
_UNDER_WAY = Pause(30)
_STREAM = Send(b"", http=Http("GET"))


def to_sse(case: Case) -> Case | None:
    """A case that was made for stdio, as one for HTTP+SSE. None unless each of its steps is one whole message."""
    is_whole = all(one.newline and (one.message is not ABSENT or b"\n" not in one.data) for one in case.sends)
    return replace(case, transport="sse") if is_whole and not is_modern(case.revision) else None


def sweep_sse(s: Scenes) -> Iterator[Case]:
    if not s.modern:
        for label, steps in (*_streams(s), *_posts(s)):
            yield Case(s.revision, steps, label=label, transport="sse")


def _streams(s: Scenes) -> Iterator[tuple[str, tuple[Step, ...]]]:
    yield "a second stream", (_STREAM, s.harmless())
    yield "a second stream that is closed", (_STREAM, HangUp(), s.harmless())
    yield "many streams", (*[_STREAM] * _MANY_STREAMS, s.harmless())
    yield "many streams that are closed", (*(_STREAM, HangUp()) * _MANY_STREAMS, s.harmless())
    yield "a closed stream", (s.harmless(), HangUp())
    for params in s.catalog.slow[:MOST_SLOW]:
        yield "a stream closed during a call", (s.call(params, wait=False), _UNDER_WAY, HangUp())
    for params in s.catalog.announcing[:1]:
        yield "a change with a closed stream", (_STREAM, HangUp(), s.call(params))
    odd = [("Origin", one) for one in ORIGINS] + [("Accept", None), ("Accept", "*/*"), (LAST_EVENT, "absent")]
    for header in odd:
        yield "odd headers", (Send(b"", http=Http("GET", (header,))),)


def _posts(s: Scenes) -> Iterator[tuple[str, tuple[Step, ...]]]:
    plain, then = s.harmless(), s.harmless(2)
    for to in (Destination.NO_SESSION, Destination.UNKNOWN_SESSION):
        yield "no session, or an unknown one", (replace(plain, http=Http(to=to)), then)
    late = replace(plain, http=Http(to=Destination.CLOSED_SESSION))
    yield "a closed session", (_STREAM, HangUp(), late, then)
    odd = [("Origin", one) for one in ORIGINS] + [("Content-Type", one) for one in VALUES["Content-Type"]]
    for header in (*odd, ("Content-Type", f"{JSON}; charset=utf-8"), CHUNKED):
        yield "odd headers", (replace(plain, http=Http(headers=(header,))),)
    for verb in ("PUT", "DELETE", "OPTIONS"):
        yield "another HTTP method", (Send(b"", http=Http(verb)), then)
    large = put(plain.message, ("params", "_meta", "extra"), "a" * _BEYOND_BODY_LIMITS)
    yield "a body too large", (Send(encode(large), http=Http()), then)
