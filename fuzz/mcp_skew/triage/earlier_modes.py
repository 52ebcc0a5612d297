"""Spare a mode the triage of what an earlier mode has confirmed. No I/O happens here.

A cause is taken over only if this mode shows it on the same targets, and at no other place. Anything else
may be a second fault with the same symptom, or may change its status in a gate, and is triaged afresh.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from mcp_skew.model.finding import Finding
from mcp_skew.model.identity import Cause
from mcp_skew.triage.contrast import Pair
from mcp_skew.triage.fold import Targets
from mcp_skew.triage.suspects import Suspect

T = TypeVar("T")


class EarlierModes:
    def __init__(self, findings: Iterable[Finding], targets: Targets) -> None:
        """The findings name targets, as a report does. `targets` are the variants of this mode."""
        self._findings = [one for one in findings if one.standing == "confirmed"]
        self._targets = targets
        self._shown: dict[str, Finding] = {}

    @property
    def shown_again(self) -> list[Finding]:
        """Those that this mode has shown so far, naming its variants."""
        return list(self._shown.values())

    def news(self, suspects: Sequence[tuple[str, Suspect]]) -> list[tuple[str, Suspect]]:
        """The suspects that are left to triage."""
        by_finding: dict[int, list[tuple[str, Suspect]]] = defaultdict(list)
        for name, suspect in suspects:
            if (index := next(self._explaining(suspect), None)) is not None:
                by_finding[index].append((name, suspect))
        known: set[tuple[str, Cause]] = set()
        for index, own in by_finding.items():
            finding = self._on_variants(self._findings[index])
            if {name for name, _ in own} == {*finding.targets}:
                known.update((name, suspect.cause) for name, suspect in own)
                revisions = {revision for _, suspect in own for revision in suspect.revisions}
                self._shown[finding.id] = replace(finding, revisions=tuple(sorted(revisions)))
        return [(name, suspect) for name, suspect in suspects if (name, suspect.cause) not in known]

    def has_change(self, pair: Pair, cause: Cause, where: str | None) -> bool:
        """True if the difference has been proved on these two targets."""
        sides = {self._targets[name].variant.target for name in (pair.old, pair.new)}
        for one in self._findings:
            proved = cause in one.seen_as and (where is None or where in one.places)
            if proved and sides <= {*one.targets} and not cause.across_transports:
                self._shown[one.id] = self._on_variants(one)
                return True
        return False

    def _explaining(self, suspect: Suspect) -> Iterator[int]:
        for index, one in enumerate(self._findings):
            cause = one.failure.cause
            # As in one mode: where a trait is enough for a failure, the same failure with more is no news.
            is_wider = (
                cause.traits and cause.transport == suspect.cause.transport and cause.explains(suspect.cause)
            )
            if (suspect.cause in one.seen_as or is_wider) and suspect.places.keys() <= one.places.keys():
                yield index

    def _on_variants(self, finding: Finding) -> Finding:
        transport = finding.failure.cause.transport
        variants = {
            one.variant.target: name
            for name, one in self._targets.items()
            if one.variant.transport == transport
        }

        def names(targets: Iterable[str]) -> tuple[str, ...]:
            return tuple(variants[one] for one in targets if one in variants)

        def renamed(by_target: Mapping[str, T]) -> dict[str, T]:
            return {variants[one]: value for one, value in by_target.items() if one in variants}

        groups = (replace(one, targets=names(one.targets)) for one in finding.groups)
        return replace(
            finding,
            targets=names(finding.targets),
            groups=tuple(one for one in groups if one.targets),
            exchanges=renamed(finding.exchanges),
            rates=renamed(finding.rates),
            found_after={},
            places={},
            spread=(),
        )
