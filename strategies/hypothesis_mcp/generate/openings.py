"""A connection's opening and what intrudes on it, as a space: which message, and at which moments.

Each case takes a process of its own, so the sweep has only a few points. Hypothesis draws from all of them.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from enum import Enum, auto

from hypothesis import strategies as st

from hypothesis_mcp.case import Case, Send, Step, messages
from hypothesis_mcp.generate.scenes import UNDER_WAY, Scenes
from hypothesis_mcp.spec.revisions import LEGACY, V2026_07_28


class Intruder(Enum):
    PAUSE = auto()
    HARMLESS = auto()
    REQUEST = auto()
    OTHER_ERA = auto()
    INITIALIZED = auto()
    NOTIFICATION = auto()
    CANCEL = auto()
    """Of the opening request."""
    MALFORMED = auto()
    INVALID_OPENING = auto()


class Moment(Enum):
    """Relative to the opening request: `initialize`, or the first in the modern era."""

    BEFORE = auto()
    INSTEAD = auto()
    TOGETHER = auto()
    BETWEEN = auto()
    """After its reply, and before the message that completes the opening."""
    AFTER = auto()


_ON_EVERY_REVISION = (
    *((one, {Moment.BEFORE}) for one in (Intruder.OTHER_ERA, Intruder.MALFORMED, Intruder.NOTIFICATION)),
    (Intruder.OTHER_ERA, {Moment.AFTER}),
)
# A notification names no version, and must not make a server choose the older era.
_MODERN = ((Intruder.CANCEL, {Moment.BETWEEN}),)
_LEGACY = (
    (Intruder.PAUSE, {Moment.BETWEEN}),
    (Intruder.HARMLESS, {Moment.TOGETHER, Moment.BETWEEN}),
    (Intruder.REQUEST, {Moment.BEFORE}),
    (Intruder.REQUEST, {Moment.BETWEEN}),
    (Intruder.INITIALIZED, {Moment.INSTEAD}),
    (Intruder.CANCEL, {Moment.TOGETHER}),
)


def _handshake(s: Scenes, revision: str, id: int) -> list[Send]:
    hello, done = messages.initialize(revision, s.capable, id), messages.envelope("notifications/initialized")
    return [Send.json(hello), Send.json(done)]


def _intrusion(s: Scenes, intruder: Intruder, id: int) -> list[Step]:
    """It may use this id and the next."""
    match intruder:
        case Intruder.PAUSE:
            return [UNDER_WAY]
        case Intruder.HARMLESS:
            return [s.harmless(id)]
        case Intruder.REQUEST:
            return [s.send("tools/list", id=id)]
        case Intruder.OTHER_ERA if s.modern:
            return [*_handshake(s, LEGACY[-1], id), Send.json(messages.envelope("tools/list", id=id + 1))]
        case Intruder.OTHER_ERA:
            return [Send.json(messages.request(V2026_07_28, "tools/list", id=id))]
        case Intruder.INITIALIZED:
            return [s.send("notifications/initialized")]
        case Intruder.NOTIFICATION:
            return [s.send("notifications/roots/list_changed")]
        case Intruder.CANCEL:
            return [s.cancel(1), UNDER_WAY]
        case Intruder.MALFORMED:
            return [Send(b"{")]
        case Intruder.INVALID_OPENING:
            return [Send.json(messages.envelope("server/discover" if s.modern else "initialize", {}, id))]


def _case(s: Scenes, intruder: Intruder, moments: Collection[Moment]) -> Case:
    at = {one: _intrusion(s, intruder, 2 + 2 * one.value) if one in moments else [] for one in Moment}
    last = s.send("tools/list", id=3)
    if not s.modern:
        first, *completion = _handshake(s, s.revision, 1)
    elif at[Moment.TOGETHER] or at[Moment.BETWEEN]:
        # Only `server/discover` leaves the era open, and asking it again shows whether that still holds.
        first, completion, last = s.harmless(1), [], s.harmless(3)
    else:
        first, completion = s.send("tools/list"), []
    started = (
        [replace(first, wait=False), *at[Moment.TOGETHER], UNDER_WAY] if at[Moment.TOGETHER] else [first]
    )
    opening = at[Moment.INSTEAD] or [*started, *at[Moment.BETWEEN], *completion]
    return s.case(*at[Moment.BEFORE], *opening, *at[Moment.AFTER], last, handshake=False)


def swept_openings(s: Scenes) -> Iterator[Case]:
    return (_case(s, *point) for point in (*_ON_EVERY_REVISION, *(_MODERN if s.modern else _LEGACY)))


def drawn_openings(s: Scenes) -> st.SearchStrategy[Case]:
    moments = st.lists(st.sampled_from(Moment), min_size=1, max_size=2)
    return st.builds(_case, st.just(s), st.sampled_from(Intruder), moments)
