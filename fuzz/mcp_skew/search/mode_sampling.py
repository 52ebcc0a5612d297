"""Choose the cases that a mode other than the default one plays. No I/O happens here.

A mode changes how replies travel and what outlasts a request, and seldom how one message is read. So modes,
revisions and transports are covered in pairs: a case is played on one revision of its era, and the revisions
take turns. Of the lone messages, only the first of each kind and a few by lot are played at all.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final

from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.jsontext import get
from hypothesis_mcp.spec.methods import SUBJECTS
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.model.variant import Transport
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.batches import Batch

ONE_IN: Final = 25
"""The lot. It goes by the seed, so this many seeds in a row play each lone message of the sweep."""
RANDOM_SHARE: Final = 0.1
"""Of --cases."""

_Place = tuple[Batch, int]


def for_mode(batches: Sequence[Batch], targets: Sequence[ProbedTarget], seed: int) -> list[Batch]:
    """The batches, with most of the sweep left out. `targets` are the variants of one mode."""
    sweep = [batch for batch in batches if batch.size is None]
    alike: dict[object, list[_Place]] = defaultdict(list)
    for batch in sweep:
        for index, case in enumerate(batch.cases):
            alike[_across_revisions(case)].append((batch, index))
    transports = sorted({one.variant.transport for one in targets})
    played: dict[int, set[tuple[Transport, int]]] = defaultdict(set)
    for turn, places in enumerate(_worth_playing(list(alike.values()), seed), seed):
        # Each target has to meet the case, on whichever revision it speaks.
        rotated = [*places[turn % len(places) :], *places[: turn % len(places)]]
        for transport in transports:
            waiting = [one for one in targets if one.variant.transport is transport]
            for batch, index in rotated:
                if any(batch.revision in one.profile.by_revision for one in waiting):
                    played[batch.number].add((transport, index))
                    waiting = [one for one in waiting if batch.revision not in one.profile.by_revision]

    def narrowed(batch: Batch) -> Batch:
        every = {(transport, index) for transport in transports for index in range(len(batch.cases))}
        return replace(batch, left_out=frozenset(every - played[batch.number]))

    return [narrowed(batch) if batch.size is None else batch for batch in batches]


def _worth_playing(groups: Sequence[list[_Place]], seed: int) -> Iterator[list[_Place]]:
    kinds: set[object] = set()
    for number, places in enumerate(groups):
        batch, index = places[0]
        kind = _kind(batch.cases[index])
        if kind is None or kind not in kinds or (number + seed) % ONE_IN == 0:
            yield places
        kinds.add(kind)


def _across_revisions(case: Case) -> object:
    """Equal for cases that differ only in which revision of an era they name."""
    name = case.revision.encode()
    steps = (replace(s, data=s.data.replace(name, b"")) if isinstance(s, Send) else s for s in case.steps)
    return is_modern(case.revision), case.handshake, case.transport, case.capabilities, *steps


def _kind(case: Case) -> object:
    """For a lone message, the respects in which a mode may treat it in a way of its own. None for other cases."""
    if case.transport != Transport.STDIO or len(case.steps) != 1 or not case.sends or case.sends[0].answers:
        return None
    message = case.sends[0].message
    method = get(message, "method")
    if not isinstance(method, str) or case.label:
        return is_modern(case.revision), str(method), "broken"
    subject = get(message, "params", SUBJECTS[method]) if method in SUBJECTS else None
    # What `_meta` asks for can change how the reply travels, and what the client declares whether it is asked.
    asked = tuple(meta) if isinstance(meta := get(message, "params", "_meta"), dict) else ()
    return is_modern(case.revision), method, str(subject), asked, case.capabilities
