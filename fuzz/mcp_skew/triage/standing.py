"""Decide whether a reproduced fault is confirmed, and on which variants. No I/O happens here.

Variants that share a cause need not share a case, and a race can hide on one what another does every
time. So a variant is cleared, or a fault called flaky, only after a cold start with the variant's own case.
"""

from collections import defaultdict
from dataclasses import replace

from hypothesis_mcp.case import Case
from mcp_skew.model.finding import Finding
from mcp_skew.triage import fold
from mcp_skew.triage.confirm import CrossCheck
from mcp_skew.triage.suspects import Example


class Fault:
    def __init__(self, best: Example, pieces: list[fold.Evidence], targets: fold.Targets) -> None:
        self._best, self._pieces, self._targets = best, pieces, targets
        alike = [one for one in pieces if one.example.failure.cause == best.failure.cause]
        self._examples: dict[str, Example] = {}
        """For each variant that has shown the fault, the case that it showed it with."""
        for one in sorted(alike, key=lambda one: (one.example.case != best.case, one.example.order)):
            self._examples.setdefault(one.name, one.example)
        waited = {one.name for one in pieces for seen in one.suspect.examples if not seen.wait_cut_short}
        self._maybe_slow = self._examples.keys() - waited if best.failure.is_absence else set()
        """The variants that have been silent only under a shortened timeout."""
        self._checks: dict[Case, dict[str, CrossCheck]] = defaultdict(dict)

    def note(self, name: str, case: Case, check: CrossCheck) -> None:
        self._checks[case][name] = check
        if check.shows:
            self._maybe_slow.discard(name)
            if name not in self._examples and self._best.failure.cause.verdict.condemns:
                # The search missed it on this variant.
                self._examples[name] = next(one for one in self._examples.values() if one.case == case)

    def cold_starts_needed(self) -> dict[str, Finding]:
        """The variants that are still in doubt, each with its own case."""
        doubted = (self._maybe_slow if self._proof() else self._examples.keys()) - self._hidden()
        return {name: self._finding(self._examples[name]) for name in doubted}

    def comparisons_needed(self) -> dict[str, Finding]:
        """If another case than the best has proved the fault, the variants that have yet to play that one."""
        if (proof := self._proof()) is None or proof.case == self._best.case:
            return {}
        return dict.fromkeys(self._targets.keys() - self._checks[proof.case].keys(), self._finding(proof))

    def finding(self) -> Finding | None:
        """None if it was only slowness, on every variant."""
        proof, hidden = self._proof(), self._hidden()
        # A confirmed finding neither blames nor clears a variant that there was no time to wait for.
        unsettled = self._maybe_slow - hidden if proof else set()
        if not (listed := self._examples.keys() - (self._maybe_slow & hidden) - unsettled):
            return None
        example = proof or self._best
        done = self._checks[example.case]
        checks = {name: done[name] for name in self._targets if name in done and name not in unsettled}
        finding = fold.with_checks(self._finding(example, listed), checks, self._targets)
        unjudged = (self._targets[name].variant.target for name in sorted(unsettled))
        return replace(
            finding,
            standing="confirmed" if proof else "flaky" if listed <= hidden else "unconfirmed",
            unjudged_on=(*finding.unjudged_on, *unjudged),
        )

    def _proof(self) -> Example | None:
        """The best example whose case has shown the fault on a cold start."""
        for example in (self._best, *self._examples.values()):
            checks = self._checks[example.case]
            if any(one.cold and one.shows for name, one in checks.items() if name in self._examples):
                return example
        return None

    def _hidden(self) -> set[str]:
        """The variants whose own case did not show the fault on a cold start."""
        own = {name: self._checks[example.case].get(name) for name, example in self._examples.items()}
        return {name for name, check in own.items() if check and check.cold and not check.shows}

    def _finding(self, example: Example, listed: set[str] | None = None) -> Finding:
        names = listed or self._examples.keys()
        pieces = [one for one in self._pieces if one.name in names] or self._pieces
        finding = fold.finding_of(example, [(one.name, one.suspect) for one in pieces], self._targets)
        return replace(finding, targets=tuple(name for name in self._targets if name in names))
