"""What every player has in common.

A player is a generator that does no I/O. It queues actions, and yields the seconds that it is willing
to wait. A driver carries out the actions, hands it what arrived, moves its clock on and resumes it.
Its clock counts only time that the target had to answer in, so slowness under load is not silence.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from typing import Final, TypeVar

from hypothesis_mcp.case import Case, Pause
from hypothesis_mcp.jsontext import ABSENT, Json, get
from mcp_skew.model.trace import Ended, Event, Paused, Setup, Trace
from mcp_skew.protocol.actions import Action, Input
from mcp_skew.protocol.script import Script
from mcp_skew.protocol.waiting import WaitPolicy

T = TypeVar("T")
Steps = Generator[float, None, T]

UNRESPONSIVE: Final = Ended("unresponsive", None, "")
"""How a player ends a trace when it gets no answer. The transport then says what became of the target."""

_NO_TIME = 1e-4


class Player(ABC):
    """Plays cases on one connection, one after another."""

    late_replies: int | None = None
    """How many replies came after their wait was given up. None where such a reply cannot be seen."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.actions: list[Action] = []
        self.now = 0.0
        self.reusable = True
        self.events: list[Event] = []
        """Those of the case being played."""
        self.own_messages: list[Json] = []
        """What the harness has sent of its own accord since the handshake, until the driver takes it."""
        self._output_ended = False
        self._wait_cut_short = False
        """True if the case being played has given up a wait before the timeout."""

    @abstractmethod
    def accepts(self, case: Case) -> bool:
        """True if the case would fare here as it would on a connection of its own."""

    def can_play(self, case: Case) -> bool:
        """False if the target has said that it lacks something that the case needs."""
        return True

    @abstractmethod
    def play(self, script: Script, waits: WaitPolicy) -> Steps[Trace]: ...

    @abstractmethod
    def receive(self, input: Input) -> None: ...

    def leave(self) -> Steps[None]:
        """End the connection politely, where the protocol has a way to."""
        yield from ()

    def _note_own(self, message: Json) -> None:
        """A failure may depend on a barrier, or on what tidied up after an earlier case."""
        if get(message, "method") not in (ABSENT, "initialize", "notifications/initialized"):
            self.own_messages.append(message)

    def _until(self, done: Callable[[], object], seconds: float) -> Steps[bool]:
        """Wait until `done` is true. False if the time runs out first, or the target's output ends."""
        deadline = self.now + seconds
        while not done():
            if self._output_ended or deadline - self.now < _NO_TIME:
                return False
            yield deadline - self.now
        return True

    def _expect(self, done: Callable[[], object], seconds: float, waits: WaitPolicy) -> Steps[bool]:
        """Wait for something that the target may owe, noting if it was not given the whole timeout."""
        came = yield from self._until(done, seconds)
        self._wait_cut_short |= not came and seconds < waits.timeout
        return came

    def _listen(self, seconds: float) -> Steps[bool]:
        return self._until(lambda: False, seconds)

    def _stand_by(self, seconds: float) -> Steps[None]:
        """Wait, with the clock stopped: it is not the target that is taking this time."""
        began = self.now
        yield from Player._until(self, lambda: False, seconds)
        self.now = began

    def _pause(self, step: Pause) -> Steps[bool]:
        self.events.append(Paused())
        return self._listen(step.ms / 1000)
