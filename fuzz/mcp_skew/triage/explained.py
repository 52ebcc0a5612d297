"""Decide which differences only repeat a finding of a rule, or another difference. No I/O happens here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from hypothesis_mcp.spec.methods import LISTS
from mcp_skew.model.finding import SERVER, Finding
from mcp_skew.model.identity import Cause, Grade, Verdict
from mcp_skew.oracle.compare import Comparison, Difference, Fault, OutcomeKind
from mcp_skew.oracle.compare.deltas import INSIDE
from mcp_skew.oracle.wording import words
from mcp_skew.triage.candidates import listed
from mcp_skew.triage.contrast import Pair


@dataclass(frozen=True)
class KnownFaults:
    """The confirmed findings of the rules, as far as they bear on one pair."""

    pair: Pair
    shown_on: tuple[tuple[Cause, frozenset[str]], ...]
    reports_spread: bool
    """True if a fault that the new target shows on more inputs is reported as that, and so explains a difference."""
    undeclared: frozenset[str] = frozenset()
    """The items that the old target's reference leaves out."""

    @classmethod
    def of(
        cls, pair: Pair, findings: Iterable[Finding], *, reports_spread: bool, undeclared: frozenset[str]
    ) -> "KnownFaults":
        sides = {pair.old, pair.new}
        confirmed = (one for one in findings if one.standing == "confirmed" and one.verdict.condemns)
        shown = ((one.failure.cause, frozenset(sides.intersection(one.targets))) for one in confirmed)
        return cls(pair, tuple(shown), reports_spread, undeclared)

    def shared(self, cause: Cause) -> Cause | None:
        """The finding of both targets that a failure belongs to, unless a finding of one alone fits it as well."""
        fitting = self._fitting(cause)
        return fitting[0][0] if fitting and all(len(names) == 2 for _, names in fitting) else None

    def spread(self, comparison: Comparison) -> list[Fault]:
        """The faults of both targets that only the new one shows on this input, though the old one could have."""
        return [one for one in self._only_on_new(comparison) if self._has_counterpart(one, comparison)]

    def without_counterpart(self, comparison: Comparison) -> list[Fault]:
        """Those that the old one could not have shown here, as it gave no answer or lacks the item."""
        return [one for one in self._only_on_new(comparison) if not self._has_counterpart(one, comparison)]

    def _only_on_new(self, comparison: Comparison) -> Iterator[Fault]:
        for cause, where in comparison.gained if self.reports_spread else ():
            # A fault of the server as a whole has no place on a target that lacks the item that the input names.
            is_on_both = any(c == cause and {at, where} <= {None, SERVER} for c, at in comparison.lost)
            if self.shared(cause) and not is_on_both:
                yield cause, where

    def _has_counterpart(self, fault: Fault, comparison: Comparison) -> bool:
        """A crash needs none, as the old target survived the same input."""
        cause, where = fault
        is_undeclared = (where or "").partition("#")[0] in self.undeclared
        return cause.verdict is Verdict.CRASH or not (is_undeclared or fault in comparison.unanswered)

    def unexplained(self, comparison: Comparison) -> list[Difference]:
        """A difference that mends a fault on this input, though not on all, is compatible."""
        found = []
        for one in listed(self.pair, comparison):
            gained, lost = (
                [c for c, at in side if _concerns(one, c, at)]
                for side in (comparison.gained, comparison.lost)
            )
            # A valid call that now fails is no fix, whatever was wrong with its result.
            if one.kinds and not one.traits and one.kinds[0] == OutcomeKind.RESULT:
                lost = []
            if self._is_only_on(self.pair.new, gained) or self._is_only_on(self.pair.old, lost):
                continue
            if any(cause in gained for cause, _ in self.spread(comparison)):
                continue
            if (
                (mended := next(filter(self.shared, lost), None))
                and one.grade is Grade.BREAKING
                and not gained
            ):
                one = replace(
                    one, grade=Grade.COMPATIBLE, title=f"{one.title}, which mends {mended.rule} there"
                )
            found.append(one)
        return found

    def _is_only_on(self, name: str, causes: Iterable[Cause]) -> bool:
        return any(names == {name} for cause in causes for _, names in self._fitting(cause))

    def _fitting(self, cause: Cause) -> list[tuple[Cause, frozenset[str]]]:
        own = [
            pair
            for pair in self.shown_on
            if pair[1] and (pair[0].rule, pair[0].transport) == (cause.rule, cause.transport)
        ]
        exact = [pair for pair in own if pair[0].explains(cause)]
        # Shrinking may have given a crash another key, and merging may have joined it to another.
        return exact or [pair for pair in own if pair[0].key == cause.key or cause.verdict is Verdict.CRASH]


def _concerns(difference: Difference, cause: Cause, where: str | None) -> bool:
    """A fault accounts for a whole answer or an error, but for a member only if it names that member."""
    if difference.member is None:
        return difference.method not in LISTS or difference.where is None
    # The name of a rule says nothing of an author's own members, and that of a tool nothing of any.
    is_data = "/structuredContent/" in difference.at or INSIDE in difference.at
    named = f"{'' if is_data else cause.rule} {cause.key} {(where or '').partition('#')[2]}"
    return bool(difference.member) and {*words(difference.member.lower())} <= {*words(named.lower())}


def repeats(one: Difference, other: Difference) -> bool:
    """True if `one` says nothing that `other` does not."""
    if one.relisted and other.method in LISTS:
        return other.item == one.relisted and other.grade.rank <= one.grade.rank
    if not (one.kinds and other.kinds) or one.cause == other.cause:
        return False
    if other.traits:
        return one.kinds == other.kinds and other.traits < one.traits
    # A target that refuses a valid request of this method in these very words refuses the unusual ones as well.
    refusals = {text for text in (other.old, other.new) if ": " in text}
    return bool(one.traits) and one.method == other.method and not refusals.isdisjoint((one.old, one.new))


def first_repeated(one: Difference, others: Sequence[Difference]) -> Difference | None:
    return next((other for other in others if repeats(one, other)), None)
