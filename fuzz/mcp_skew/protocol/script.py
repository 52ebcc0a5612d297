"""The steps that a player plays: those of a whole case, or of one that is made up while it is played."""

import math
from collections.abc import Generator
from dataclasses import replace
from typing import Final

from hypothesis_mcp.case import Case, Step

NEEDS_STEP: Final = math.inf
"""What a player yields, in place of a time to wait, when an open script has run out."""


class Script:
    def __init__(self, case: Case, *, is_open: bool = False) -> None:
        self.case = case
        self.is_open = is_open
        """True while more steps may be added."""
        self._taken = 0

    def add(self, step: Step) -> None:
        self.case = replace(self.case, steps=(*self.case.steps, step))

    @property
    def has_begun(self) -> bool:
        """True once the first step has been taken, which is after any handshake."""
        return self._taken > 0

    @property
    def is_done(self) -> bool:
        """True once the last step has been taken."""
        return not self.is_open and self._taken == len(self.case.steps)

    def take(self) -> Generator[float, None, Step | None]:
        """The next step, or None after the last."""
        while self.is_open and self._taken == len(self.case.steps):
            yield NEEDS_STEP
        if self.is_done:
            return None
        self._taken += 1
        return self.case.steps[self._taken - 1]
