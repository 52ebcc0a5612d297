"""What a job tells the process of a lane, and what that process tells it."""

from dataclasses import dataclass, field
from typing import Any, Final, Protocol

from mcp_skew.model.engine import Engine
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.store.fuzz_state import Lane

SPARE_COUNTERS_LINE: Final = b"\n#outcomes %d\n"
"""On standard error: how many of the counters in libFuzzer's next figure stand for outcomes, and so are no edges."""

ACCESS_LOST: Final = 75
"""The exit status of a process whose server can no longer be tested. No input is to blame."""


class Hiding(Protocol):
    """Takes a user's secrets out of what is about to be stored."""

    def text(self, text: str) -> str: ...

    def walk(self, value: Any) -> Any: ...


class NoSecrets:
    def text(self, text: str) -> str:
        return text

    def walk(self, value: Any) -> Any:
        return value


@dataclass(frozen=True)
class Order:
    target: ProbedTarget
    lane: Lane
    engines: frozenset[Engine]
    peers: tuple[Lane, ...] = ()
    """Those of the same variant on other versions of the target."""
    tools_with_effects: frozenset[str] = frozenset()
    """Of every server on which this lane's inputs may be played."""
    seed: int = 0
    hiding: Hiding = field(default_factory=NoSecrets, repr=False)
