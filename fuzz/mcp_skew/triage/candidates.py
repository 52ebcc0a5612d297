"""The cases on which two targets seemed to differ, in bounded memory. No I/O happens here.

One play of each cannot tell a difference from a clock, so nothing is judged yet. A few cases are kept for each
cause, place and context, which keeps a difference that is in every case from crowding out one that is in few.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from hypothesis_mcp.case import Case
from hypothesis_mcp.spec.methods import METHODS
from mcp_skew.model.identity import Cause
from mcp_skew.model.report import Compared
from mcp_skew.oracle.compare import Comparison, Difference, Relation
from mcp_skew.triage.contrast import Pair
from mcp_skew.triage.suspects import MOST_PLACES, order

MOST_CONTEXTS: Final = 24
"""For one cause at one place."""
_CASES = 2


class Candidate(NamedTuple):
    order: tuple[object, ...]
    pair: Pair
    case: Case
    difference: Difference | None
    """None if all that differs is what the rules condemn."""
    comparison: Comparison


@dataclass
class Extent:
    """How widely one cause showed in the search."""

    count: int = 0
    methods: set[str] = field(default_factory=set)
    revisions: set[str] = field(default_factory=set)


def listed(pair: Pair, comparison: Comparison) -> list[Difference]:
    """Across families and transports, what is a matter of taste is only counted."""
    is_strict = pair.relation is Relation.VERSIONS
    return [one for one in comparison.differences if is_strict or not (one.is_taste or one.relisted)]


class Candidates:
    def __init__(self) -> None:
        self.tally = Compared()
        self.extent: dict[Cause, Extent] = {}
        self._kept: dict[tuple[object, str | None], dict[object, list[Candidate]]] = {}
        self._places = Counter[object]()

    def __iter__(self) -> Iterator[Candidate]:
        return (one for contexts in self._kept.values() for kept in contexts.values() for one in kept)

    def add(self, pair: Pair, case: Case, comparison: Comparison) -> None:
        self.tally.cases += 1
        differences = listed(pair, comparison)
        self.tally.taste += len(differences) < len(comparison.differences)
        if not (differences or comparison.gained):
            return
        rank = order(case)
        faults = frozenset((cause.rule, cause.key) for cause, _ in comparison.gained | comparison.lost)
        for cause, one in {pair.cause(*one.cause): one for one in differences}.items():
            extent = self.extent.setdefault(cause, Extent())
            extent.count += 1
            extent.revisions.add(case.revision)
            extent.methods.update([one.method] if one.method in METHODS else [])
        for one in differences:
            # A refusal may follow from a method that is missing, so each method has its own say.
            context = (
                one.context,
                faults,
                one.relisted,
                one.method if one.kinds and one.method in METHODS else None,
            )
            self._keep(
                pair.cause(*one.cause),
                one.where,
                context,
                Candidate((len(one.traits), *rank), pair, case, one, comparison),
            )
        for cause, where in comparison.gained:
            self._keep(cause, where, None, Candidate((0, *rank), pair, case, None, comparison))

    def _keep(self, cause: Cause, where: str | None, context: object, candidate: Candidate) -> None:
        is_new_place = (cause, where) not in self._kept
        if is_new_place and self._places[cause] >= MOST_PLACES:
            self.tally.passed_over += 1
            return
        self._places[cause] += is_new_place
        contexts = self._kept.setdefault((cause, where), {})
        if context not in contexts and len(contexts) >= MOST_CONTEXTS:
            self.tally.passed_over += 1
            return
        kept = contexts.setdefault(context, [])
        if all(one.case != candidate.case for one in kept):
            kept[:] = sorted([*kept, candidate], key=lambda one: one.order)[:_CASES]
