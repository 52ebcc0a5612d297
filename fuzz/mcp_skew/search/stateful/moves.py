"""What the moves of a conversation have in common, whichever role is tested."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import Enum, auto
from itertools import cycle
from typing import Final, NamedTuple, Protocol, TypeVar

from hypothesis import strategies as st

from hypothesis_mcp.case import Case, Step
from mcp_skew.model.trace import Event

T = TypeVar("T")

CHOICES: Final = st.binary(min_size=10, max_size=10)
"""What Hypothesis draws for a move. It is the same whatever came back, so a racy target cannot make it flaky."""


class Choices:
    """Turns a draw into choices among whatever is possible now. Zeros, to which it shrinks, pick the first of each."""

    def __init__(self, drawn: bytes) -> None:
        self._drawn = cycle(drawn)

    def pick(self, options: Sequence[T]) -> T:
        return options[next(self._drawn) % len(options)]

    def pick_early(self, options: Sequence[T]) -> T:
        """One of the first quarter in half of all draws."""
        return options[int(len(options) * (next(self._drawn) / 256) ** 2)]

    def one_in(self, times: int) -> bool:
        return next(self._drawn) % times == times - 1


class Kind(Enum):
    """Each is a rule of the machine."""

    CALL = auto()
    FOLLOW = auto()
    """Use something that the peer has given: a cursor, a task, a question, a request."""
    INTERRUPT = auto()
    CONNECT = auto()
    """Handshakes, sessions, subscriptions and streams."""
    WAIT = auto()


class Move(NamedTuple):
    kind: Kind
    name: str
    steps: Callable[[Choices], Sequence[Step]]


class Position(Protocol):
    """Where a conversation stands."""

    @property
    def state(self) -> Hashable:
        """Equal for positions that are alike, whatever their ids and values."""

    def moves(self) -> Iterator[Move]:
        """Those that can be made now."""


class Side(Protocol):
    """The part that the harness plays on one revision and transport."""

    def opening(self, choices: Choices) -> Case: ...

    def position(self, case: Case, events: Sequence[Event]) -> Position: ...
