"""Count the clauses that bind a target, by what a run did about each."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from mcp_skew.model.identity import Basis
from mcp_skew.model.report import TargetReport
from mcp_skew.model.variant import Role, Transport
from mcp_skew.oracle.ledger.entries import LEVELS, Entry, entries
from mcp_skew.oracle.rules import RULES

Exercised = Mapping[Transport, set[str]]
"""For one role and revision: each transport that was tested, with the rules that were exercised over it."""


class Tally(NamedTuple):
    """The clauses of one level that bind a role on one revision."""

    role: Role
    revision: str
    transports: tuple[Transport, ...]
    level: Basis
    checked: int = 0
    checked_in_part: int = 0
    """Of those that were checked."""
    not_exercised: int = 0
    not_visible: int = 0
    not_yet_checked: int = 0

    @property
    def total(self) -> int:
        return self.checked + self.not_exercised + self.not_visible + self.not_yet_checked


def tally(role: Role, revision: str, level: Basis, exercised: Exercised) -> Tally:
    counts: Counter[str] = Counter()
    for entry in entries():
        if entry.level is level and entry.applies(role, revision, exercised):
            counts[status := _status(entry, role, revision, exercised)] += 1
            counts["checked_in_part"] += status == "checked" and bool(entry.in_part)
    return Tally(role, revision, tuple(one for one in Transport if one in exercised), level, **counts)


def _status(entry: Entry, role: Role, revision: str, exercised: Exercised) -> str:
    """The name of the field of `Tally` that counts it."""
    if not entry.is_visible_for(role):
        return "not_visible"
    if not (names := {rule.name for rule in entry.rules_for(role, revision)}):
        return "not_yet_checked"
    # A rule that ran only on stdio says nothing about a clause of HTTP, and the other way round.
    relevant = (rules for transport, rules in exercised.items() if entry.transport in (None, transport))
    needed = {name for name in entry.only_with if RULES[name].role == role}
    return "checked" if any(names & rules and needed <= rules for rules in relevant) else "not_exercised"


def tallies(target: TargetReport) -> list[Tally]:
    """For each role and revision that it played a case in. A revision that is not out yet has no ledger."""
    tested: dict[tuple[Role, str], dict[Transport, set[str]]] = {}
    for scope, rules in target.counts.exercised_in.items():
        # A handshake can agree on a revision that the run was not asked to test.
        if scope.revision in target.revisions:
            tested.setdefault((scope.role, scope.revision), {})[scope.transport] = rules
    keys = [key for role in Role for key in sorted(tested) if key[0] is role]
    found = (tally(*key, level, tested[key]) for key in keys for level in LEVELS)
    return [one for one in found if one.total]
