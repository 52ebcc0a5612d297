"""What the bytes of a case's `schedule` mean. Saved cases depend on this, so it must not change.

Each byte has three fields, and each field is read in a cycle of its own. Zero is what asyncio would do by itself.
"""

from itertools import cycle

from hypothesis_mcp.generate.schedules import DELAY_BITS, ORDER_BITS, TIME_BIT

# How far one case may move the clock ahead of its tasks, in seconds. It is well within every timeout.
_MOST_SKIPPED = 0.5


class Schedule:
    def __init__(self, choices: bytes) -> None:
        self._delays, self._orders, self._times = (cycle(choices) for _ in range(3))
        self._skipped = 0.0

    def delay(self) -> int:
        """How many rounds of the loop a read, a write or a call on a thread takes, beyond the least."""
        return next(self._delays) & DELAY_BITS

    def first_of(self, tasks: int) -> int:
        """Which of the tasks that are ready in one round runs first."""
        return ((next(self._orders) & ORDER_BITS) >> DELAY_BITS.bit_length()) % tasks

    def skips_to_timer(self, seconds: float) -> bool:
        """Whether a timer that is this far off fires now, though tasks are ready to run."""
        if self._skipped + seconds > _MOST_SKIPPED or not next(self._times) & TIME_BIT:
            return False
        self._skipped += seconds
        return True
