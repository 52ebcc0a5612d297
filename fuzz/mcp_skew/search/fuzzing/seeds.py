"""The cases of `run`, as seeds for one variant."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count, islice

from hypothesis_mcp.case import Case
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search import handler_batches
from mcp_skew.search.batches import Batch, generate
from mcp_skew.search.campaign import sweep_batches
from mcp_skew.search.plan import Plan
from mcp_skew.search.selection import selected
from mcp_skew.search.stateful.machine import sides_of
from mcp_skew.search.stateful.server_moves import ServerSide

# So many cases of a revision come in a row: enough to share a session, and soon on every revision.
_IN_A_ROW = 50


@dataclass(frozen=True)
class Sweep:
    whole: list[Case]
    played: list[Case]
    """The sample that `run` plays, in the order in which to play it."""


def sweep_of(target: ProbedTarget) -> Sweep:
    plan = Plan((), role=target.variant.role, mode=target.variant.mode, skips_repeats=True)
    wanted = enumerate(sweep_batches(plan, [target]))
    batches = [replace(one, number=number, cases=tuple(generate(one, [target]))) for number, one in wanted]
    calls = [
        list(handler_batches.generate(one, [target])) for one in handler_batches.sweep_batches([target], ())
    ]
    sampled = (
        [
            case
            for index, case in enumerate(one.cases)
            if (target.variant.transport, index) not in one.left_out
        ]
        for one in selected(batches, [target], plan)
    )
    whole = [case for cases in (*calls, *(one.cases for one in batches)) for case in cases]
    played = (*_in_turn(map(iter, calls)), *_in_turn(map(iter, sampled)))
    return Sweep(list(_adapted(target, whole)), list(_adapted(target, played)))


def drawn_for(target: ProbedTarget, seed: int) -> Iterator[Case]:
    """Without end."""
    revisions = target.profile.revisions
    streams = [generate(Batch(revision, (seed, 0)), [target]) for revision in revisions]
    for batch in handler_batches.sweep_batches([target], ())[:1]:
        batches = (replace(batch, seed=(seed, turn), size=_IN_A_ROW) for turn in count())
        calls = (list(handler_batches.generate(one, [target])) for one in batches)
        streams.append(case for some in iter(calls.__next__, []) for case in some)
    return _adapted(target, _in_turn(streams))


def plain_requests(target: ProbedTarget) -> list[Case]:
    """One valid request for each list and handler of a server, on its latest revision."""
    (side,) = sides_of(target, target.profile.revisions[-1:]).values()
    if not isinstance(side, ServerSide):
        return []
    steps = (side.scenes.send(method, params) for every in side.requests.values() for method, params in every)
    return list(_adapted(target, (side.scenes.case(step) for step in dict.fromkeys(steps))))


def _adapted(target: ProbedTarget, cases: Iterable[Case]) -> Iterator[Case]:
    return filter(None, map(target.adapted, cases))


def _in_turn(lists: Iterable[Iterator[Case]]) -> Iterator[Case]:
    streams = list(lists)
    while taken := [case for stream in streams for case in islice(stream, _IN_A_ROW)]:
        yield from taken
