"""What a run is asked to do, and what it reports."""

from dataclasses import dataclass, field

from hypothesis_mcp.spec import Spec
from mcp_skew.engines.search import Tally
from mcp_skew.finding import Finding
from mcp_skew.record import Record
from mcp_skew.targets import Prepared, Target
from mcp_skew.triage.check import Observation

DEFAULT_CASES = 500
DEFAULT_TIMEOUT = 2.0
# A user's handlers do real work.
USERS_TIMEOUT = 5.0


@dataclass(frozen=True)
class Plan:
    targets: tuple[Target | Prepared, ...]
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
    generating: bool = True
    """False where cases are only replayed, so the probe need not learn what a generator would."""


@dataclass(frozen=True)
class TargetReport:
    name: str
    cause: str | None = None
    """Why it did not start."""
    revisions: tuple[str, ...] = ()
    tally: Tally = field(default_factory=Tally)
    notes: tuple[str, ...] = ()
    not_verified: dict[str, str] = field(default_factory=dict)
    """Each rule that was not exercised, with the reason."""
    tools_left_alone: tuple[str, ...] = ()


@dataclass(frozen=True)
class Replayed:
    """One saved case on one target."""

    target: str
    path: str
    record: Record
    seen: Observation
    status: str
    """One of: still fails, passes, fixed, regressed, not applicable."""
    failed: bool
    """It regressed, or contradicts what is recorded of this very release."""


@dataclass(frozen=True)
class Report:
    seed: int
    targets: tuple[TargetReport, ...]
    findings: tuple[Finding, ...]
    flaky: tuple[Finding, ...] = ()
    interrupted: bool = False
    replays: tuple[Replayed, ...] | None = None
    """Set by `replay`, which has no findings."""
    problems: tuple[str, ...] = ()
    """Files that could not be read or written."""
