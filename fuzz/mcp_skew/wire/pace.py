"""How long to wait for a target, and how sure to be."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from hypothesis_mcp.case import Send

# An interpreter and its imports may take this long, however short the timeout for a reply.
START_TIMEOUT: Final = 20.0


def _never(step: Send) -> bool:
    return False


@dataclass(frozen=True)
class Pace:
    timeout: float
    careful: bool = True
    """End with a barrier and a short quiet, so that all that the case causes is in its transcript."""
    expects_silence: Callable[[Send], bool] = _never
    """Where true, a reply is given only a short grace once a barrier has overtaken it."""
    expects_hang: Callable[[Send], bool] = _never
    """Where true, the barrier too is given up on early."""
