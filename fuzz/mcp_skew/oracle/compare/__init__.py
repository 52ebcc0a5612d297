"""Find where two targets differ, and grade each difference by what a peer would suffer.

Each trace becomes an `Outcome` without a look at any other. Nothing is left out of it for being likely to
vary: `differences` takes several plays of each target, and masks only what it sees vary among them.
Rules never see this form, as they judge the raw trace.
"""

from mcp_skew.oracle.compare.difference import Difference
from mcp_skew.oracle.compare.differences import RULE, STATEMENT, Comparison, Relation, compared
from mcp_skew.oracle.compare.outcome import Fault, Outcome, OutcomeKind
from mcp_skew.oracle.compare.reading import describe, outcome
from mcp_skew.oracle.compare.unsteady import unsteady, varying_places

__all__ = [
    "RULE",
    "STATEMENT",
    "Comparison",
    "Difference",
    "Fault",
    "Outcome",
    "OutcomeKind",
    "Relation",
    "compared",
    "describe",
    "outcome",
    "unsteady",
    "varying_places",
]
