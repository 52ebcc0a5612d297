"""Verdicts, and the records that carry one from a transcript to a report."""

import hashlib
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from hypothesis_mcp.case import Case


class Verdict(StrEnum):
    """Worst first."""

    CRASH = "crash"
    VIOLATION = "violation"
    WARNING = "warning"
    CHANGE = "change"
    INTENDED = "intended"

    @property
    def rank(self) -> int:
        return list(Verdict).index(self)

    @property
    def condemns(self) -> bool:
        return self not in (Verdict.CHANGE, Verdict.INTENDED)


@dataclass(frozen=True)
class Cause:
    """What makes two failures the same one. It holds no target, seed, bytes or message text."""

    rule: str
    verdict: Verdict
    key: str
    traits: frozenset[str] = frozenset()
    """What was unusual about the input. Shrinking drops each trait that turns out not to matter."""
    transport: str = "stdio"
    role: str = "server"

    @property
    def id(self) -> str:
        parts = (self.rule, self.role, self.transport, self.verdict.value, self.key, *sorted(self.traits))
        digest = hashlib.sha256("\n".join(parts).encode(errors="backslashreplace")).hexdigest()
        return f"{self.rule}-{digest[:8]}"

    def explains(self, other: "Cause") -> bool:
        """Whether this is the other failure, with the same input traits or fewer."""
        alike = (self.rule, self.verdict, self.key) == (other.rule, other.verdict, other.key)
        return alike and self.traits <= other.traits


@dataclass(frozen=True)
class Failure:
    """One cause, seen in one case."""

    cause: Cause
    method: str | None
    summary: str
    expected: str
    observed: str
    cite: str
    hidden_by: str | None = None
    """A rule whose finding on the same method would leave this one nothing to add."""


Line = tuple[Literal["sent", "got", "then"], str]
"""One line of a wire exchange, shortened for reading."""


@dataclass(frozen=True)
class Group:
    """Targets that did the same."""

    targets: tuple[str, ...]
    outcome: str


@dataclass(frozen=True)
class Finding:
    failure: Failure
    case: Case
    targets: tuple[str, ...]
    methods: tuple[str, ...]
    revisions: tuple[str, ...]
    count: int
    """How many generated cases showed it, on the target where most did."""
    standing: Literal["confirmed", "flaky", "unconfirmed"] = "confirmed"
    groups: tuple[Group, ...] = ()
    exchanges: dict[str, tuple[Line, ...]] = field(default_factory=dict)
    """The wire exchange of `case`, for the targets that played it."""
    fails_on: tuple[str, ...] = ()
    passes_on: tuple[str, ...] = ()
    """What `case` itself does, by the names that targets have in a saved case."""
    unjudged_on: tuple[str, ...] = ()
    """Targets that `case` says nothing of: they lack its tool, or crashed before they could show it."""
    found_after: dict[str, int] = field(default_factory=dict)
    """By target, how many cases it had been given when it first showed the fault, taking units in their order."""
    tools: tuple[str, ...] = ()
    """The listed tools that `case` calls."""
    replay: str = ""
    """A shell command."""

    @property
    def id(self) -> str:
        return self.failure.cause.id

    @property
    def rule(self) -> str:
        return self.failure.cause.rule

    @property
    def verdict(self) -> Verdict:
        return self.failure.cause.verdict
