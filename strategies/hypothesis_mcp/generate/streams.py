"""Uses of event streams before 2026-07-28: resuming them at each event, and calls with or without a GET stream."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from hypothesis_mcp.case import Case, HangUp, Http, Pause, Send, Step
from hypothesis_mcp.case.headers import LAST_EVENT
from hypothesis_mcp.generate.scenes import MOST_SLOW, UNDER_WAY, Scenes
from hypothesis_mcp.jsontext import Json
from hypothesis_mcp.spec.revisions import V2025_11_25

LISTEN = Send(b"", http=Http("GET"))
FINISHED = Pause(200)
"""Long enough for a slow call to have finished."""
_MOST_EVENTS = 8


def over_http(s: Scenes, *steps: Step, declaring: Json = None) -> Case:
    return replace(s.case(*steps, declaring=declaring), transport="http")


def resume(event: int, *, wait: bool = True) -> Send:
    """A GET that names the case's event with this number. It is skipped if there is none."""
    return Send(b"", wait=wait, http=Http("GET", ((LAST_EVENT, f"$EVENT_{event}"),)))


def reporting(s: Scenes, params: Json, id: Json = 1, token: Json = "t", **options: object) -> Send:
    """A call that asks for progress."""
    return s.call(params, id, {"progressToken": token}, **options)


def every_call(s: Scenes) -> list[Json]:
    return [s.catalog.least_params("tools/call", name) for name in s.catalog.handlers("tools/call")]


def sweep_channels(s: Scenes) -> Iterator[Case]:
    """Each tool, for a client that can be asked and that listens or does not. The probe cannot tell which ask."""
    for params, listening in product(() if s.modern else every_call(s), ((), (LISTEN,))):
        yield over_http(s, *listening, reporting(s, params), declaring=s.capable)


def sweep_resumption(s: Scenes) -> Iterator[Case]:
    """The kind of stream, by the event to resume at, by what else the session has done."""
    if s.modern:
        return
    at_each = [step for event in range(1, _MOST_EVENTS + 1) for step in (resume(event), HangUp())]
    for params in every_call(s):
        yield over_http(s, reporting(s, params), *at_each, declaring=s.capable)
    for params in s.catalog.logging[:1]:
        yield over_http(s, reporting(s, params), reporting(s, params, 2, "u"), s.harmless(3), *at_each)
    for params in (*s.catalog.announcing[:1], *s.catalog.logging[:1]):
        # The second call writes to a GET stream that has been dropped.
        heard = (LISTEN, s.call(params), UNDER_WAY, HangUp())
        yield over_http(s, *heard, *at_each)
        yield over_http(s, *heard, UNDER_WAY, s.call(params, 2), *at_each)
    # Only a priming event lets a client resume a stream that has carried nothing yet.
    if s.revision >= V2025_11_25:
        yield from _dropped(s)


def _dropped(s: Scenes) -> Iterator[Case]:
    for params in s.catalog.slow[:MOST_SLOW]:
        first, second = ((reporting(s, params, id, id, wait=False), UNDER_WAY, HangUp()) for id in (1, 2))
        for meanwhile, delay in product(((), (s.harmless(3),), second), (UNDER_WAY, FINISHED)):
            yield over_http(s, *first, *meanwhile, delay, resume(1))
        yield over_http(s, *first, *second, UNDER_WAY, resume(2), resume(1))
        yield over_http(s, *first, resume(1, wait=False), Pause(10), HangUp(), FINISHED, resume(1))
    for params, _ in s.catalog.asking[:3]:
        # The question is ignored at first, and answered once it is replayed.
        asked = s.call(params, wait=False, answers=(b"null",))
        yield over_http(s, asked, UNDER_WAY, HangUp(), UNDER_WAY, LISTEN, resume(1), declaring=s.capable)
