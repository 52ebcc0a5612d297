"""How long to wait for a target, and how sure to be."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from hypothesis_mcp.case import Send

# An interpreter and its imports may take this long, however short the timeout for a reply.
START_TIMEOUT: Final = 20.0


@dataclass(frozen=True)
class WaitPolicy:
    timeout: float
    careful: bool
    """End with a barrier and a short quiet, so that all that the case causes is in its transcript."""
    timeout_fraction: Callable[[Send], float]
    """The share of the timeout that a step's reply is given once a barrier has overtaken it."""
    expects_hang: Callable[[Send], bool]
    """Where true, the barrier is given up on early."""
    linger: float = 0.0
    """How long a case waits at its end for the requests that no step waited for."""
