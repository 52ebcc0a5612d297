"""What the parts of one walk share."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from mcp_skew.oracle.listings.arms import Arms
from mcp_skew.oracle.listings.differences import Site
from mcp_skew.oracle.listings.limits import Budget
from mcp_skew.oracle.listings.nodes import Node
from mcp_skew.oracle.listings.outlines import Outlines
from mcp_skew.oracle.listings.validation import Validation


@dataclass(frozen=True)
class Context:
    budget: Budget
    arms: Arms
    outlines: Outlines
    validation: Validation
    depth: int = 0
    """How many walks enclose this one."""
    same: dict[tuple[Node, Node], bool] = field(default_factory=dict)
    """Which pairs have the same constraints. Those that the enclosing walks compare are assumed to."""
    pending: deque[Site] = field(default_factory=deque)
    seen: set[Hashable] = field(default_factory=set)

    @classmethod
    def new(cls) -> "Context":
        budget = Budget()
        return cls(budget, Arms(budget), Outlines(budget), Validation(budget))

    def nested(self, old: Node, new: Node) -> "Context":
        """For a walk that only asks whether two nodes differ."""
        self.budget.spend(len(self.same) // 100)
        same = self.same | {(old, new): True}
        return replace(self, depth=self.depth + 1, same=same, pending=deque(), seen=set())

    def is_first(self, *cause: Hashable) -> bool:
        """True only once for a cause. That ends recursion, and reports a shared definition once."""
        is_first = cause not in self.seen
        self.seen.add(cause)
        return is_first
