"""What a run is asked to do, and what it reports."""

from dataclasses import dataclass, field
from typing import Literal

from hypothesis_mcp.spec.schema import Spec
from mcp_skew.model.finding import Finding
from mcp_skew.model.identity import Verdict
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.search.screening import Counts
from mcp_skew.targets import PreparedTarget, Target
from mcp_skew.triage.check import Observation

DEFAULT_CASES = 1_000
DEFAULT_TIMEOUT = 2.0
# A user's handlers do real work.
USERS_TIMEOUT = 5.0


@dataclass(frozen=True)
class Plan:
    targets: tuple[Target | PreparedTarget, ...]
    revisions: tuple[str, ...] = ()
    """Empty for all that a target speaks."""
    seed: int = 0
    cases: int = DEFAULT_CASES
    seconds: float | None = None
    """Bounds the random search in place of `cases`."""
    spec: Spec = field(default_factory=Spec)
    timeout: float | None = None
    """None for the default of each kind of target."""
    transports: tuple[str, ...] = ("stdio",)
    allowed_tools: tuple[str, ...] = ()
    latest_deps: bool = False
    role: str = "server"
    generating: bool = True
    """False where cases are only replayed, so the probe need not learn what a generator would."""


@dataclass(frozen=True)
class TargetReport:
    name: str
    cause: str | None = None
    """Why it did not start."""
    revisions: tuple[str, ...] = ()
    counts: Counts = field(default_factory=Counts)
    notes: tuple[str, ...] = ()
    not_verified: dict[str, str] = field(default_factory=dict)
    """Each rule that was not exercised, with the reason."""
    tools_left_alone: tuple[str, ...] = ()


@dataclass(frozen=True)
class Replayed:
    """One saved case on one target."""

    target: str
    path: str
    record: SavedCase
    seen: Observation
    status: str
    """One of: still fails, passes, fixed, regressed, not applicable."""
    failed: bool
    """It regressed, or contradicts what is recorded of this very release."""


@dataclass(frozen=True)
class Accepted:
    """An entry of a baseline. Only the id decides what it accepts."""

    id: str
    summary: str = ""
    verdict: str = ""
    transport: str = "stdio"
    role: str = "server"
    revisions: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    reason: str = ""
    link: str = ""


@dataclass(frozen=True)
class Baselined:
    """How a run stands against a baseline."""

    path: str
    accepted: dict[str, Accepted]
    stale: tuple[Accepted, ...] = ()
    """Entries that the run could have seen, and did not."""
    spread: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By id, the methods that the entry does not list."""
    added: tuple[str, ...] | None = None
    """Set if the file was updated, which also dropped the stale entries."""


@dataclass(frozen=True)
class Origin:
    """What a target that is not a reference server was started from. It holds no secret."""

    kind: Literal["script", "cmd", "url"]
    text: str
    requirements: str | None = None
    needs: tuple[str, ...] = ()
    """The names of its variables or headers."""


@dataclass(frozen=True)
class Fuzzing:
    """The figures of one `fuzz` job."""

    executions: int
    edges: int
    """Summed over targets and transports."""
    seconds: float
    corpus: int
    leads: int
    seconds_since_new_edge: float
    background: tuple[dict[str, str], ...]
    """What background tasks raised: each `exception`, with the file of its `case`."""

    def __str__(self) -> str:
        rate = self.executions / self.seconds if self.seconds else 0
        return (
            f"{self.executions:,} executions ({rate:,.0f}/s), {self.edges:,} edges, {self.corpus:,} inputs kept, "
            f"{self.leads} suspected findings, last new edge {self.seconds_since_new_edge:.0f} s ago"
        )


@dataclass(frozen=True)
class Report:
    seed: int
    targets: tuple[TargetReport, ...]
    findings: tuple[Finding, ...]
    flaky: tuple[Finding, ...] = ()
    interrupted: bool = False
    replays: tuple[Replayed, ...] | None = None
    """Set by `replay`, which has no findings."""
    fuzz: Fuzzing | None = None
    problems: tuple[str, ...] = ()
    """Files that could not be read or written."""
    fail_on: str = "violation"
    baseline: Baselined | None = None
    origins: dict[str, Origin] = field(default_factory=dict)
    """By the target's name."""
    all_releases: bool = False
    """The targets are every release of their ranges, so findings can be dated."""

    def accepted(self, finding: Finding) -> Accepted | None:
        return self.baseline.accepted.get(finding.id) if self.baseline else None

    @property
    def failing(self) -> tuple[Finding, ...]:
        """The findings that fail the run."""
        worst = -1 if self.fail_on == "never" else Verdict(self.fail_on).rank
        return tuple(one for one in self.findings if one.verdict.rank <= worst and not self.accepted(one))
