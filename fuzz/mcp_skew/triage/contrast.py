"""Which variants are compared with which. No I/O happens here."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from hypothesis_mcp.case import Case
from mcp_skew.model.identity import Cause, Grade, Verdict
from mcp_skew.model.variant import Transport
from mcp_skew.oracle.compare import RULE, Relation
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.targets.ecosystems import parse_release


class Pair(NamedTuple):
    """Two variants, by name."""

    old: str
    new: str
    relation: Relation
    transport: Transport
    """The new one's."""
    role: str = "server"

    def cause(self, key: str, grade: Grade = Grade.BREAKING) -> Cause:
        """A milder change has an id of its own, so that accepting it accepts no worse one."""
        across = self.relation.crosses_transports
        key = "across transports: " * across + key + f" ({grade})" * (grade is not Grade.BREAKING)
        return Cause(RULE, Verdict.CHANGE, key, frozenset(), self.transport, self.role, across)

    def as_played(self, case: Case, new: ProbedTarget) -> Case:
        return case if self.relation.crosses_transports else new.adapted(case) or case


def lineage(target: ProbedTarget) -> str:
    """Equal for versions of one SDK. A user's servers are all taken for versions of one."""
    sdk = target.prepared.sdk
    return sdk.family if sdk and target.prepared.is_reference else ""


def oldest_first(targets: Sequence[ProbedTarget]) -> list[ProbedTarget]:
    """By lineage, releases by their version, and then all others as they were given."""

    def age(target: ProbedTarget) -> tuple[str, bool, Any]:
        release = parse_release(target.variant.target) if target.prepared.sdk else None
        return lineage(target), release is None, release[1] if release else 0

    return sorted(targets, key=age)


def pairs(targets: Sequence[ProbedTarget], *, with_itself: bool = True) -> Iterator[Pair]:
    """Each target and the next on one transport. `targets` come oldest first.

    With `with_itself`, a target on stdio is also compared with itself on each other transport.
    """
    role = targets[0].variant.role.value if targets else ""

    def transport_of(target: ProbedTarget) -> Transport:
        return target.variant.transport

    for transport, alike in groupby(sorted(targets, key=transport_of), transport_of):
        for old, new in pairwise(alike):
            relation = Relation.VERSIONS if lineage(old) == lineage(new) else Relation.FAMILIES
            yield Pair(old.name, new.name, relation, transport, role)
    on_stdio = {one.variant.target: one.name for one in targets if one.is_stdio_server and with_itself}
    for one in targets:
        if on_stdio.get(one.variant.target, one.name) != one.name:
            yield Pair(on_stdio[one.variant.target], one.name, Relation.TRANSPORTS, transport_of(one), role)


class Contrast:
    """The pairs of a run. A target that did not play a case is passed over, so that its neighbours meet."""

    def __init__(self, targets: Sequence[ProbedTarget], *, is_gate: bool = False) -> None:
        """A gate's targets are the old and the new one as given, and nothing else is compared."""
        self.is_gate, self._ordered = is_gate, list(targets) if is_gate else oldest_first(targets)
        self._pairs: dict[frozenset[str], list[Pair]] = {}

    def among(self, names: frozenset[str]) -> list[Pair]:
        if names not in self._pairs:
            present = [one for one in self._ordered if one.name in names]
            self._pairs[names] = list(pairs(present, with_itself=not self.is_gate))
            if self._share_no_transport() and len(present) == 2:
                old, new = present
                pair = Pair(old.name, new.name, Relation.MOVED, new.variant.transport, new.variant.role.value)
                self._pairs[names] = [pair]
        return self._pairs[names]

    @property
    def all(self) -> list[Pair]:
        return self.among(frozenset(one.name for one in self._ordered))

    def _share_no_transport(self) -> bool:
        """True for a gate between a command and a URL."""
        variants = [one.variant for one in self._ordered]
        is_two = len({one.target for one in variants}) == len({one.transport for one in variants}) == 2
        return self.is_gate and len(variants) == 2 and is_two
