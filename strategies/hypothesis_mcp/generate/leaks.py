"""Equal rounds of work over HTTP, with a census of the reference server's process between them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Final

from hypothesis_mcp.case import Case, HangUp, Http, Pause, Step
from hypothesis_mcp.case.headers import JSON, SESSION
from hypothesis_mcp.generate.scenes import FILTERS, Scenes
from hypothesis_mcp.generate.sessions import END, by
from hypothesis_mcp.generate.streams import FINISHED, LISTEN, over_http

CENSUS: Final = "census"
"""The tool that counts tasks, descriptors and memory."""
ROUNDS: Final = 3
_REPEATS = 8
_WARM_UP = 4
# Between the ids of one repeat.
_APART = 100
# A server tidies up after it has replied.
_TIDIED = Pause(20)

_Work = Callable[[int], Sequence[Step]]
"""The steps of one repeat, given a number that is unique in the case."""


def sweep_growth(s: Scenes) -> Iterator[Case]:
    for work in _kinds_of_work(s):
        yield over_http(s, *_rounds(s, work))


def _kinds_of_work(s: Scenes) -> Iterator[_Work]:
    """A census is dear, so each kind has all its variations in one case."""

    def requests(n: int) -> list[Step]:
        calls = [s.call(params, n, {"progressToken": n}) for params in (s.catalog.logging or s.calls)[:1]]
        return [*calls, s.send("absent/absent", id=n + _APART), s.cancel(n + 2 * _APART)]

    def refusals(n: int) -> list[Step]:
        flaws: list[tuple[str, str | None]] = [
            ("Content-Type", f"not {JSON}"),
            *([] if s.modern else [(SESSION, None)]),
        ]
        return [replace(s.harmless(n + i * _APART), http=Http(headers=(one,))) for i, one in enumerate(flaws)]

    def drops(n: int) -> list[Step]:
        begun = [s.call(params, n, wait=False) for params in s.catalog.slow[:1]]
        listening = s.listen(FILTERS, n + _APART) if s.modern else LISTEN
        return [step for one in (*begun, listening) for step in (one, Pause(3), HangUp())]

    def sessions(n: int) -> list[Step]:
        return [*(by(f"s{n}", step) for step in (LISTEN, s.harmless(n), END)), HangUp()]

    yield from (requests, refusals, drops, *([] if s.modern else [sessions]))


def _rounds(s: Scenes, work: _Work) -> Iterator[Step]:
    numbers = count(101)
    for repeats in (_WARM_UP, *[_REPEATS] * ROUNDS):
        for _ in range(repeats):
            yield from work(next(numbers))
        yield from (_TIDIED, s.call({"name": CENSUS}, next(numbers)))
    yield from (FINISHED, s.call({"name": CENSUS}, next(numbers)))
