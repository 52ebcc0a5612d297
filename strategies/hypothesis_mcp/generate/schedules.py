"""Make, mutate and simplify a case's `schedule`. Each of its bytes has three fields, in which zero changes nothing."""

from collections.abc import Iterator
from random import Random
from typing import Final

DELAY_BITS: Final = 0b0001_1111
"""How many more rounds of the event loop a read, a write or a call on a thread takes."""
ORDER_BITS: Final = 0b0110_0000
"""Which of the tasks that are ready runs first."""
TIME_BIT: Final = 0b1000_0000
"""Set if the next timer fires though tasks are ready."""

MAX_CHOICES: Final = 24


def _choice(random: Random) -> int:
    delay = random.randint(0, random.choice((0, 3, 12, DELAY_BITS)))
    order = random.getrandbits(8) & ORDER_BITS if random.random() < 0.2 else 0
    return delay | order | TIME_BIT * (random.random() < 0.1)


def mutated(schedule: bytes, random: Random) -> bytes:
    """A new schedule, or this one with one choice changed. It is never empty."""
    if not schedule or random.random() < 0.4:
        return bytes(_choice(random) for _ in range(random.randint(1, MAX_CHOICES // 2)))
    at = random.randrange(len(schedule))
    return (schedule[:at] + bytes([_choice(random)]) + schedule[at + random.randint(0, 1) :])[:MAX_CHOICES]


def simpler(schedule: bytes) -> Iterator[bytes]:
    """Those that choose less, the plainest first. A single zero is asyncio's own order."""
    candidates = [bytes(1)]
    candidates += (bytes(one & ~field for one in schedule) for field in (ORDER_BITS, TIME_BIT, DELAY_BITS))
    candidates += (schedule[:length] for length in range(1, len(schedule)))
    candidates += (schedule[:at] + bytes(1) + schedule[at + 1 :] for at in range(len(schedule)))
    return (one for one in dict.fromkeys(candidates) if one != schedule)
