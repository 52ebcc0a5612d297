"""Choose the cases that a mode other than the default one plays. No I/O happens here.

A mode changes how replies travel and what outlasts a request, and seldom how one message is read. So modes,
revisions and transports are covered in pairs: a case is played on one revision of its era, and the revisions
take turns. Of the lone messages, only the first of each kind and a few by lot are played at all. The same goes
for conversations over HTTP, where each takes a session of its own.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final

from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.case.headers import LAST_EVENT, SESSION
from hypothesis_mcp.catalog import Catalog, merged
from hypothesis_mcp.jsontext import ABSENT, get
from hypothesis_mcp.spec.methods import METHODS, SUBJECTS
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, LOG_LEVEL_KEY, is_modern
from mcp_skew.model.variant import RESUMABLE_MODE, Transport, Variant
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.batches import Batch

ONE_IN: Final = 25
"""The lot. It goes by the seed, so this many seeds in a row play each lone message of the sweep."""
RANDOM_SHARE: Final = 0.1
"""Of --cases."""

# The modern revisions have neither sessions nor resumption, so these modes need only be shown to serve them.
_OF_THE_LEGACY_ERA = ("stateless", RESUMABLE_MODE)
_HEADERS_OF_MODES = {name.lower() for name in ("Accept", "Host", "Origin", SESSION, LAST_EVENT)}
_ASKED_BY_META = ("progressToken", LOG_LEVEL_KEY, CAPABILITIES_KEY)

_Place = tuple[Batch, int]


def for_mode(batches: Sequence[Batch], targets: Sequence[ProbedTarget], seed: int) -> list[Batch]:
    """The batches, with most of the sweep left out. `targets` are the variants of one mode."""
    sweep = [batch for batch in batches if batch.size is None]
    alike: dict[object, list[_Place]] = defaultdict(list)
    for batch in sweep:
        for index, case in enumerate(batch.cases):
            alike[_across_revisions(case)].append((batch, index))
    transports = sorted({one.variant.transport for one in targets})
    catalog = merged(known.catalog for one in targets for known in one.profile.by_revision.values())
    played: dict[int, set[tuple[Transport, int]]] = defaultdict(set)
    for transport in transports:
        variant = next(one.variant for one in targets if one.variant.transport is transport)
        for turn, places in enumerate(_worth_playing(list(alike.values()), variant, catalog, seed), seed):
            rotated = [*places[turn % len(places) :], *places[: turn % len(places)]]
            rotated.sort(key=lambda place: -len(place[0].cases[place[1]].capabilities))
            # Each target has to meet the case, on whichever revision it speaks.
            waiting = [one for one in targets if one.variant.transport is transport]
            for batch, index in rotated:
                if any(batch.revision in one.profile.by_revision for one in waiting):
                    played[batch.number].add((transport, index))
                    waiting = [one for one in waiting if batch.revision not in one.profile.by_revision]

    def narrowed(batch: Batch) -> Batch:
        every = {(transport, index) for transport in transports for index in range(len(batch.cases))}
        return replace(batch, left_out=frozenset(every - played[batch.number]))

    return [narrowed(batch) if batch.size is None else batch for batch in batches]


def _worth_playing(
    groups: Sequence[list[_Place]], variant: Variant, catalog: Catalog, seed: int
) -> Iterator[list[_Place]]:
    kinds: set[object] = set()
    for number, places in enumerate(groups):
        batch, index = places[0]
        case = batch.cases[index]
        is_lone = len(case.steps) == 1 and not any(step.answers for step in case.sends)
        is_plain = is_lone and case.transport == Transport.STDIO and not case.label
        kind: object
        if is_modern(case.revision) and variant.mode in _OF_THE_LEGACY_ERA and not is_plain:
            kind = None
        elif is_lone or variant.transport is not Transport.STDIO:
            steps = (
                _kind(step, case, catalog) if isinstance(step, Send) else type(step) for step in case.steps
            )
            kind = (is_modern(case.revision), case.handshake, case.capabilities != b"{}", *steps)
        else:
            kind = number
        if kind not in kinds or (number + seed) % ONE_IN == 0:
            yield places
        kinds.add(kind)


def _across_revisions(case: Case) -> object:
    """Equal for cases that differ only in which revision of an era they name, and in what it lets them declare."""
    name, declared = case.revision.encode(), case.capabilities.replace(b',"elicitation":{}', b"")
    steps = (replace(s, data=s.data.replace(name, b"")) if isinstance(s, Send) else s for s in case.steps)
    return is_modern(case.revision), case.handshake, case.transport, declared, *steps


def _kind(step: Send, case: Case, catalog: Catalog) -> object:
    """The respects in which a mode may treat a step in a way of its own."""
    method = str(get(step.message, "method"))
    if step.http:
        # Of the other headers it matters only that they are checked in this mode too.
        own = ((name.lower(), value) for name, value in step.http.headers)
        headers = ((name, value if name in _HEADERS_OF_MODES else value is None) for name, value in own)
        return step.http.method, step.session, *headers
    if method not in METHODS or (case.label and len(case.steps) == 1):
        return method if method in METHODS else case.label.partition(" at ")[0], "broken"
    named = str(get(step.message, "params", SUBJECTS[method])) if method in SUBJECTS else ""
    is_listed = named in catalog.tool_named or named in catalog.prompt_named or named in catalog.uris
    # What `_meta` asks for can change how the reply travels, and what the client declares whether it is asked.
    meta = get(step.message, "params", "_meta")
    asked = [key for key in _ASKED_BY_META if get(meta, key) not in (ABSENT, {})]
    item = named if is_listed else catalog.template_of(named)
    # A server that files its streams by id may lose one whose id is 0 or empty.
    how = step.wait, step.session, step.edit, bool(step.answers), bool(get(step.message, "id"))
    return method, item, case.transport, how, *asked
