"""Several clients of one HTTP server at once, with the same ids and progress tokens.

The usual session does what could disturb, and the named ones are there to be disturbed.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from hypothesis_mcp.case import Case, HangUp, Http, Send, Step
from hypothesis_mcp.generate.scenes import MOST_SLOW, UNDER_WAY, Scenes
from hypothesis_mcp.generate.streams import FINISHED, LISTEN, every_call, over_http, reporting, resume
from hypothesis_mcp.jsontext import Json

END = Send(b"", http=Http("DELETE"))
_CROWD = "bcdef"
_IDS: tuple[Json, ...] = (1, 0, "a")
# Calls that one listener overhears in a case.
_CALLS_AT_A_TIME = 12


def by(name: str, step: Send) -> Send:
    return replace(step, session=name)


def sweep_sessions(s: Scenes) -> Iterator[Case]:
    for params in s.catalog.slow[:MOST_SLOW]:
        yield from _in_mid_call(s, params)
    if not s.modern:
        yield over_http(s, by("b", s.send("tools/list")), END, by("b", s.send("tools/list", id=2)))
        yield from _overheard(s)
    for params in (*s.catalog.logging[:1], *(params for params, _ in s.catalog.asking[:3])):
        # The server's own requests have the same ids too.
        call = reporting(s, params, wait=False)
        yield over_http(s, by("b", s.harmless(2)), by("b", call), call, UNDER_WAY, declaring=s.capable)


def _in_mid_call(s: Scenes, params: Json) -> Iterator[Case]:
    for id in _IDS:
        slow, quick = reporting(s, params, id, wait=False), s.send("tools/list", id=id)
        yield over_http(s, by("b", slow), UNDER_WAY, quick)
        yield over_http(s, by("b", s.harmless(2)), slow, UNDER_WAY, by("b", quick))
    slow = reporting(s, params, wait=False)
    acts: list[tuple[Step, ...]] = [(slow,), (slow, UNDER_WAY, HangUp())]
    if not s.modern:
        acts += [(*before, act) for before, act in product(((), (slow, UNDER_WAY)), (s.cancel(1), END))]
    for act in acts:
        yield over_http(s, by("b", slow), UNDER_WAY, *act, by("b", s.send("tools/list", id=2)))
    yield over_http(s, *(by(name, slow) for name in _CROWD), s.send("tools/list"), FINISHED)


def _overheard(s: Scenes) -> Iterator[Case]:
    asking = [params for params, _ in s.catalog.asking]
    calls = every_call(s)
    for start in range(0, len(calls), _CALLS_AT_A_TIME):
        some = [one for one in calls[start : start + _CALLS_AT_A_TIME] if one not in asking]
        steps = (reporting(s, params, id, f"t{id}") for id, params in enumerate(some, 1))
        yield over_http(s, by("b", LISTEN), *steps, UNDER_WAY)
    for params in asking[:3]:
        yield over_http(s, LISTEN, by("b", LISTEN), s.call(params), UNDER_WAY, declaring=s.capable)


def sweep_resumption_beside(s: Scenes) -> Iterator[Case]:
    """Resuming where another session has used the same request id, and from another session."""
    if s.modern:
        return
    for first, event in product((s.harmless(), *(s.call(one) for one in s.catalog.logging[:1])), (1, 2)):
        yield over_http(s, first, by("b", s.send("tools/list")), resume(event), UNDER_WAY)
        yield over_http(s, first, by("b", resume(event)), UNDER_WAY)
