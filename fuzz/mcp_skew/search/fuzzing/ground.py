"""What differs between fuzzing a target in this process and fuzzing real processes."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial
from random import Random
from typing import TypeVar

from hypothesis_mcp.case import Case
from mcp_skew.model.engine import Engine
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.case_runner import CaseRunner

T = TypeVar("T")


class Ground(ABC):
    mutation: Engine
    """The engine that mutation is here."""
    follows_schedules = False
    timeout_fraction = 0.0
    """The share of the timeout that even a reply which is not expected gets."""

    @abstractmethod
    def runner(self, case: Case | None = None) -> CaseRunner:
        """The one for a case; or, with none, for connections that nothing else uses."""

    @abstractmethod
    def wait(self, work: Callable[[], Awaitable[T]], /) -> T:
        """Run a coroutine of a runner to its end."""

    @abstractmethod
    def edit_bytes(self, data: bytes) -> bytes: ...

    def play(self, case: Case) -> CaseResult:
        return self.wait(partial(self.runner(case).play, case, timeout_fraction=self.timeout_fraction))

    def play_alone(self, case: Case) -> CaseResult:
        return self.wait(partial(self.runner().play_alone, case, timeout_fraction=self.timeout_fraction))

    def take_raised(self) -> list[str]:
        """The tracebacks of what background tasks have raised since the last call, where those can be seen."""
        return []

    def suggestion(self, parent: Case, random: Random) -> Case | None:
        """A child that the target's own code suggests, if there is one to try now."""
        return None
