"""Sort a target's cases into lanes, and decide how many processes each lane may use up. No I/O happens here.

The cases of a lane are played in order, and lanes are played at once. So which cases are left out
depends on no timing, and a lane that waits or starts processes holds up no other.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from hypothesis_mcp.case import Case
from hypothesis_mcp.case.auth_steps import is_auth_case
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.handlers import KINDS
from hypothesis_mcp.jsontext import get
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.protocol.reuse import may_leave_call_running, needs_own_process
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.batches import Batch

# How many processes the sweep may use up on a user's server: the first pair whose start it exceeds, in seconds.
_SWEEP_STARTS: Final = ((5.0, 8), (0.4, 21), (0.0, 64))
# Where starts are slow, the random search may use up one for this many cases: on a reference server, and a user's.
_CASES_PER_START = {False: 200, True: 2_000}
# A client's authorization waits for tokens to expire, and one fault can make it hang in every case.
_FLOW_LANES = 6

Place = tuple[int, int]
"""The number of a batch, and the index of a case in it."""


class Entry(NamedTuple):
    place: Place
    case: Case
    twins: tuple[Case, ...] = ()
    """The same case on later revisions of its era, which are played only if this one fails."""


@dataclass
class Lane:
    revision: str
    entries: list[Entry] = field(default_factory=list)
    spare_processes: float = math.inf
    """How many its cases may use up. One that the target's death uses up is not counted."""
    handler: str | None = None
    """Set if its cases are all calls of this one of a user's handlers."""


def uses_up_process(target: ProbedTarget, case: Case) -> bool:
    # What may leave a call running is often a race, which is worth trying on each revision where that is cheap.
    costly = needs_own_process(case) or (target.starts_slowly and may_leave_call_running(case))
    return target.is_stdio_server and costly and case not in target.openings


def lanes_for(target: ProbedTarget, batches: Sequence[Batch], sweep_starts: int | None = None) -> list[Lane]:
    if any(batch.for_handlers for batch in batches):
        return _handler_lanes(target, batches)
    shared: dict[object, Lane] = {}
    own: dict[bool, dict[object, Lane]] = {True: {}, False: {}}
    firsts: dict[object, tuple[Lane, int]] = {}
    for batch in (one for one in batches if one.revision in target.profile.by_revision):
        is_sweep = batch.seed is None and batch.size is None
        for index, case in enumerate(batch.cases):
            if (target.variant.transport, index) in batch.left_out:
                continue
            entry, is_long = Entry((batch.number, index), case), len(case.steps) > 1
            if not uses_up_process(target, case):
                # Each lane in flight holds a process, so where starts are slow there are as few as can be.
                split = () if target.starts_slowly else (batch.number, is_long or not case.handshake)
                turn = index % _FLOW_LANES if is_auth_case(case) else 0
                key = (batch.revision, case.capabilities, *split, turn)
                shared.setdefault(key, Lane(batch.revision)).entries.append(entry)
                continue
            if is_sweep and (first := firsts.get(same := _across_revisions(case))):
                lane, at = first
                if lane.entries[at].case.revision != case.revision:
                    lane.entries[at] = lane.entries[at]._replace(twins=(*lane.entries[at].twins, case))
                    continue
            era = is_modern(batch.revision) if is_sweep else batch.revision
            kind = (era, case.handshake, is_long, bool(case.label))
            lane = own[is_sweep].setdefault(kind, Lane(batch.revision))
            lane.entries.append(entry)
            if is_sweep:
                firsts.setdefault(same, (lane, len(lane.entries) - 1))
    drawn = sum(len(batch.cases) for batch in batches if batch.seed)
    if target.starts_slowly and target.is_stdio_server:
        is_users = target.prepared.is_user_server
        spare = drawn // _CASES_PER_START[is_users]
        _share_out(spare if drawn else math.inf, list(own[False].values()))
        # These need a new process only for an id that has been used, which is worth one start in the sweep.
        for lane in shared.values():
            lane.spare_processes = int(any(one.seed is None for one in batches)) if is_users else math.inf
        if sweep_starts is None and is_users:
            sweep_starts = next(starts for seconds, starts in _SWEEP_STARTS if target.start_seconds > seconds)
    _share_out(math.inf if sweep_starts is None else sweep_starts, list(own[True].values()))
    return [*shared.values(), *own[True].values(), *own[False].values()]


def _handler_lanes(target: ProbedTarget, batches: Sequence[Batch]) -> list[Lane]:
    """One for each handler, with the sweep before the random calls. A reference server has none of them."""
    lanes: dict[str, Lane] = {}
    for batch in batches if target.prepared.is_user_server else ():
        if known := target.profile.by_revision.get(batch.revision):
            for index, case in enumerate(batch.cases):
                handler = _handler_of(case, known.catalog)
                lane = lanes.setdefault(handler, Lane(batch.revision, handler=handler))
                lane.entries.append(Entry((batch.number, index), case))
    return list(lanes.values())


def _handler_of(case: Case, catalog: Catalog) -> str:
    """That of its last step, or else that step's method."""
    message = case.sends[-1].message
    method, uri = get(message, "method"), get(message, "params", "uri")
    if method not in KINDS:
        return str(method)
    if method == "resources/read":
        return f"resource:{uri if uri in catalog.uris else catalog.template_of(uri) or uri}"
    return f"{KINDS[method]}:{get(message, 'params', 'name')}"


def _across_revisions(case: Case) -> object:
    """Equal for cases that differ only in which revision of an era they are for, or break the same constraint."""
    name, said = case.revision.encode(), []
    for step in case.sends:
        # What a client declares grows with the revisions, and is beside the point of a longer opening.
        is_beside = len(case.steps) > 1 and get(step.message, "method") == "initialize"
        said.append(b"initialize" if is_beside else b"".join((step.data, *step.answers)).replace(name, b""))
    label = "" if case.handshake else case.label
    return is_modern(case.revision), case.handshake, label or (len(case.steps), *said)


def _share_out(processes: float, lanes: list[Lane]) -> None:
    """Equally, but what a short lane has no use for goes to the longer ones."""
    for index, lane in enumerate(sorted(lanes, key=lambda lane: len(lane.entries))):
        if processes != math.inf:
            lane.spare_processes = min(len(lane.entries), processes // (len(lanes) - index))
            processes -= lane.spare_processes
