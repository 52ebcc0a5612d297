"""A failure, and the finding that it becomes once it has been shrunk and tried on every target."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Final, Literal

from hypothesis_mcp.case import Case
from hypothesis_mcp.spec.methods import METHODS
from mcp_skew.model.engine import Engine
from mcp_skew.model.identity import Basis, Cause, Grade, Verdict
from mcp_skew.model.ownership import Blame, Owner, owner_of
from mcp_skew.model.raised import Evidence, Location
from mcp_skew.model.variant import DEFAULT_MODE

SERVER: Final = "server"
"""The place of a failure that is in no tool, prompt or resource."""
METHOD: Final = "method:"
"""What the `Failure.place` of a crash there begins with."""


@dataclass(frozen=True)
class Failure:
    """One cause, seen at one place in one case."""

    cause: Cause
    method: str | None
    summary: str
    expected: str
    observed: str
    cite: str
    hidden_by: str | None = None
    """Hide this failure if the named rule also fails on this method."""
    is_absence: bool = False
    """True if what is wrong is that something did not happen, which only the full timeout can show."""
    basis: Basis | None = None
    """None for a change, which nothing condemns."""
    where: str | None = None
    """`tool:NAME`, `prompt:NAME` or `resource:URI`, followed by `#` and a JSON pointer if one applies; or SERVER.

    None if the input was unusual in a way that any request could be, so that what it named may not matter.
    """
    aliases: tuple[str, ...] = ()
    """The ids that a released version gave this cause, where they differ from today's."""
    exit_status: int | None = None
    """For a crash, if the target exited. It is negative for a signal."""
    grade: Grade | None = None
    """For a change."""
    at: str = ""
    """For a change, where in an outcome it shows, as a JSON pointer."""
    model_reads: bool = False
    """True for a change of text that a model is given."""
    witness: str = ""
    """For a change of a schema, a value that one side allows and the other does not, as JSON."""
    location: Location | None = None
    """The line of the author's code that failed."""
    evidence: Evidence | None = None
    """For an exception in a handler, how it is known."""
    is_in_sdk: bool = False
    """True for a crash whose traceback shows that none of the author's code was running."""
    internal_error: str = ""
    """The message, if what shows it is an error -32603."""
    inputs: frozenset[int] = field(default=frozenset(), compare=False, repr=False)
    """For a server, the inputs that may have brought it about, each by its position in the trace."""

    @property
    def place(self) -> str | None:
        """As `where`, but crashes of the server as a whole are told apart by the method that brings each about."""
        is_by_method = self.where == SERVER and self.cause.verdict is Verdict.CRASH and self.method in METHODS
        return f"{METHOD}{self.method}" if is_by_method else self.where


Line = tuple[Literal["sent", "got", "then"], str]
"""One line of a wire exchange, shortened for reading."""


@dataclass(frozen=True)
class Group:
    """Targets that did the same."""

    targets: tuple[str, ...]
    outcome: str
    described: str = ""
    """The same in a form that is equal for all targets that behave alike."""


@dataclass(frozen=True)
class Rate:
    """How often a case showed a fault on one target."""

    shown: int = 0
    tries: int = 0

    def __add__(self, other: "Rate") -> "Rate":
        return Rate(self.shown + other.shown, self.tries + other.tries)

    def __str__(self) -> str:
        return f"{self.shown} of {self.tries} tries"

    @property
    def is_mixed(self) -> bool:
        return 0 < self.shown < self.tries


@dataclass(frozen=True)
class Place:
    """How a finding shows in one tool, prompt or resource."""

    failure: Failure
    case: Case
    target: str
    exchange: tuple[Line, ...] = ()
    tools: tuple[str, ...] = ()
    groups: tuple[Group, ...] = ()
    """For a change, what the old target and the new one do there."""


class Status(StrEnum):
    """How a finding of `diff` stands on the new target, against the old one. Every change is new."""

    NEW = "new"
    FIXED = "fixed"
    UNCHANGED = "unchanged"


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
    """By target, how many cases it had been given when it first showed the fault, taking batches in order."""
    tools: tuple[str, ...] = ()
    """The listed tools that `case` calls."""
    replay: str = ""
    """A shell command."""
    latest_deps_on: tuple[str, ...] = ()
    """The targets that were built under --latest-deps, named as in `fails_on`."""
    places: dict[str, Place] = field(default_factory=dict)
    """By `Failure.place`."""
    aliases: tuple[str, ...] = ()
    """Other ids of this cause: those of a released version, and of findings that were merged into this one."""
    merged: tuple[str, ...] = ()
    """The summaries of those findings."""
    rates: dict[str, Rate] = field(default_factory=dict)
    """By target, if the case shows the fault only some of the time."""
    spread: tuple[Place, ...] = ()
    """Cases that show it on the newer of two targets, and not on the older one, which shows it on others."""
    modes: tuple[str, ...] = (DEFAULT_MODE,)
    seen_as: frozenset[Cause] = frozenset()
    """The causes under which the search saw it, before shrinking and merging."""
    status: Status | None = None
    """Set by `diff`."""
    blames: dict[str, Blame] = field(default_factory=dict)
    """By target."""
    engine: Engine | None = None
    """The one whose input showed it first."""
    is_in_corpus: bool = False
    """Set by `fuzz` if the shipped corpus has it, and expects no pass of its targets."""

    @property
    def owner(self) -> Owner:
        return owner_of(self.blames.values())

    @property
    def fixed_in(self) -> tuple[str, ...]:
        """The releases of its SDKs that fix it."""
        return tuple(dict.fromkeys(one.fixed_in for one in self.blames.values() if one.fixed_in))

    @property
    def id(self) -> str:
        return self.failure.cause.id

    @property
    def rule(self) -> str:
        return self.failure.cause.rule

    @property
    def verdict(self) -> Verdict:
        return self.failure.cause.verdict

    @property
    def grade(self) -> Grade | None:
        return self.failure.grade

    @property
    def is_minor(self) -> bool:
        """True for a cosmetic change that no model reads."""
        return self.grade is Grade.COSMETIC and not self.failure.model_reads

    @property
    def order(self) -> tuple[object, ...]:
        """Worst first."""
        return self.verdict.rank, self.grade.rank if self.grade else 0, self.rule, self.id

    @property
    def ids(self) -> tuple[str, ...]:
        return self.id, *self.aliases

    @property
    def where(self) -> tuple[str, ...]:
        """The places as reports and baselines list them: SERVER is named only beside others."""
        return () if self.items == {SERVER} else tuple(sorted(self.items))

    @property
    def items(self) -> set[str]:
        """The `Failure.where` of each place."""
        return {SERVER if place.startswith(METHOD) else place for place in self.places}

    def shown_at(self, where: str) -> "Finding":
        """The finding with the case of one of its places as its example."""
        place = self.places[where]
        failure = replace(place.failure, cause=self.failure.cause)
        example = replace(self, failure=failure, case=place.case, tools=place.tools)
        example = replace(example, groups=place.groups or self.groups)
        return replace(example, exchanges={place.target: place.exchange}, fails_on=(), passes_on=(), rates={})
