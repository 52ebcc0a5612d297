"""What a command reports."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from hypothesis_mcp.case.tokens import AUTHORIZATION
from mcp_skew.model.access import Loss
from mcp_skew.model.finding import Failure, Finding, Line, Status
from mcp_skew.model.handler_counts import HandlerCounts
from mcp_skew.model.identity import Grade, Verdict
from mcp_skew.model.ownership import Owner, SdkInUse
from mcp_skew.model.pairs import Pair, PairStatus, Performed
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.model.slow_calls import SlowCalls
from mcp_skew.model.variant import AUTH_MODE, DEFAULT_MODE, Role, Transport

# This much of a sweep reaches each kind of case. A run that a budget ends sooner proves too little to pass.
_FAIR_SAMPLE = 100


class Scope(NamedTuple):
    """What decides which clauses bind a target."""

    role: Role
    transport: Transport
    revision: str


@dataclass
class Counts:
    """Of the work done on one target."""

    cases: int = 0
    messages: int = 0
    skipped: int = 0
    """Cases left out because their like kept crashing the target."""
    too_costly: int = 0
    """Cases left out because they need a process of their own, and enough of those had been started."""
    repeats: int = 0
    """Cases left out because they repeat one of another revision, transport or mode."""
    too_slow: int = 0
    """Cases left out because they call a slow handler, and enough time had gone on those."""
    truncated: int = 0
    """Cases whose output passed the harness's limits, so that part of it was not judged."""
    slow_calls: SlowCalls = field(default_factory=SlowCalls)
    handlers: HandlerCounts = field(default_factory=HandlerCounts)
    not_reached: int = 0
    """Cases that there was no time for."""
    starts: int = 0
    seconds: float = 0.0
    exercised: set[str] = field(default_factory=set)
    exercised_in: dict[Scope, set[str]] = field(default_factory=dict)
    """The same rules, for each scope that a case was played in."""
    not_judged: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How often each rule declined to judge something, by the rule's name and the reason."""

    def note_exercised(self, scope: Scope, rules: set[str]) -> None:
        self.exercised |= rules
        self.exercised_in.setdefault(scope, set()).update(rules)

    def add(self, other: "Counts") -> None:
        for name in vars(self).keys() - {"exercised", "exercised_in"}:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.exercised |= other.exercised
        for scope, rules in other.exercised_in.items():
            self.note_exercised(scope, rules)


@dataclass
class Compared:
    """Of the comparison of targets. A case counts once for each pair that played it."""

    cases: int = 0
    one_sided: int = 0
    """Cases of a gate that only one target played, or whose output was cut off on one."""
    repeats: int = 0
    """Cases that a gate left out on one revision and transport, as it played their like on another."""
    varying: set[str] = field(default_factory=set)
    """What was masked, as a target disagreed with itself there."""
    unrepeated: int = 0
    """Cases that differed in the search, and not when they were played again."""
    taste: int = 0
    """Cases that differ across families or transports in what each may do as it likes."""
    passed_over: int = 0
    """Differences that were not played again, as enough like them were."""
    unmatched: int = 0
    """Places where only the new target shows a fault of both, and the old one gave no answer or lacks the item."""
    untried: int = 0
    """Faults of the old target that a gate left out, as it stopped before it had tried them on the new one."""
    not_compared: int = 0
    """Inputs that a fuzzing job has kept, and had no time to play on every target."""

    def __add__(self, other: "Compared") -> "Compared":
        numbers = {name: own + getattr(other, name) for name, own in vars(self).items() if name != "varying"}
        return Compared(varying=self.varying | other.varying, **numbers)


@dataclass(frozen=True)
class Origin:
    """What a target that is not a reference server was started from. It holds no secret."""

    kind: Literal["script", "project", "cmd", "url"]
    text: str
    requirements: str | None = None
    needs: tuple[str, ...] = ()
    """The names of its variables or headers."""
    entry: str | None = None
    """What starts a project, if the user said."""
    config: tuple[str, str] | None = None
    """The host's file that a command or a URL is from, and the server's name in it."""

    @property
    def is_on_sdk(self) -> bool:
        """True if it runs on an SDK that the harness installed."""
        return self.kind in ("script", "project")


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
    origin: Origin | None = None
    tested_in: tuple[tuple[str, str], ...] = ()
    """The transport and the mode of each variant that was searched."""
    handlers: tuple[str, ...] = ()
    """Each tool, prompt, resource and template that it lists, as a place."""
    sdk: SdkInUse | None = None
    """What a user's server was recognised to be built on."""
    family: str = ""
    """That of the SDK, for a reference server or client."""
    wants_token: bool = False
    """It did not start because it answered 401."""

    @property
    def was_given_token(self) -> bool:
        needs = self.origin.needs if self.origin and self.origin.kind == "url" else ()
        return AUTHORIZATION.lower() in map(str.lower, needs)

    @property
    def why_no_guard_test(self) -> str | None:
        """For a URL with a token, why the mode `auth` came to nothing though it was asked for."""
        return self.not_verified.get(f"mode {AUTH_MODE}") if self.was_given_token else None

    @property
    def has_untested_guard(self) -> bool:
        """True for a URL that was searched with a token, in a run that did not ask for the mode `auth`."""
        modes = {mode for _, mode in self.tested_in}
        return self.was_given_token and bool(modes) and AUTH_MODE not in modes and not self.why_no_guard_test


@dataclass(frozen=True)
class Observation:
    state: Literal["fails", "passes", "blocked", "not applicable"]
    """`blocked`: the target crashed, which is not what the case is about, so it could not be judged."""
    detail: str = ""
    """What it did, or why it was not judged. For a `change`, equal for targets that behave alike."""
    failure: Failure | None = None
    exchange: tuple[Line, ...] = ()


@dataclass(frozen=True)
class Replayed:
    """One saved case on one target."""

    target: str
    path: str
    saved: SavedCase
    seen: Observation
    status: str
    """One of: still fails, passes, fixed, regressed, not applicable."""
    failed: bool
    """It regressed, or contradicts what is recorded of this very release."""
    notes: tuple[str, ...] = ()
    """What its file's owner should know: a mistyped key, or a record that is of other targets."""

    @property
    def name(self) -> str:
        return self.saved.id or Path(self.path).stem

    @property
    def evidence(self) -> list[tuple[str, str]]:
        """The exchange, and then the clause if there is one."""
        cite = self.seen.failure.cite if self.seen.failure else self.saved.cite
        return [*self.seen.exchange, ("spec", cite)] if cite else [*self.seen.exchange]

    @property
    def why_it_fails(self) -> str:
        if self.status == "regressed":
            return f"it passed before. {self.seen.detail}"
        said = "fails" if self.target in self.saved.fails_on else "passes"
        return f"{self.path} records that it {said} here, which is not so; correct that with --record"


@dataclass(frozen=True)
class Accepted:
    """An entry of a baseline. `store/acceptance.py` decides what it accepts."""

    id: str
    summary: str = ""
    verdict: str = ""
    transport: str = "stdio"
    role: str = "server"
    revisions: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    reason: str = ""
    link: str = ""
    where: tuple[str, ...] | None = None
    """None accepts the id at every place, as all entries of format 1 do."""
    exit_status: int | None = None
    modes: tuple[str, ...] = (DEFAULT_MODE,)
    """Where it was seen. It is accepted in every mode, and is stale only if one of these was tested."""


@dataclass(frozen=True)
class Baselined:
    """How a run stands against a baseline."""

    path: str
    accepted: dict[str, Accepted]
    """By the id of each finding. The entry may be under one of its aliases."""
    stale: tuple[Accepted, ...] = ()
    """Entries that the run could have seen, and did not."""
    spread: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By id, the methods that the entry does not list."""
    added: tuple[str, ...] | None = None
    """Set if the file was updated, which also dropped what was stale."""
    new_places: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By id, the places that keep a listed finding from being accepted."""
    stale_places: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By an entry's id, the places at which the run could have seen it, and did not."""
    without_places: tuple[str, ...] = ()
    """The entries that accept their id at every place."""


@dataclass(frozen=True)
class LaneFigures:
    """Of one variant of one target in a `fuzz` job."""

    target: str
    role: str
    transport: str
    mode: str
    executions: int
    edges: int | None
    """None if it was not instrumented."""
    corpus: int


@dataclass(frozen=True)
class Fuzzing:
    """The figures of one `fuzz` job."""

    executions: int
    edges: int
    """Summed over the lanes."""
    seconds: float
    corpus: int
    leads: int
    seconds_since_new_edge: float
    background: tuple[dict[str, str], ...]
    """What background tasks raised: each `exception`, with the file of its `case`."""
    engines: dict[str, int] = field(default_factory=dict)
    """The executions of each."""
    lanes: tuple[LaneFigures, ...] = ()

    def __str__(self) -> str:
        rate = self.executions / self.seconds if self.seconds else 0
        edges = f", {self.edges:,} edges (the last {self.seconds_since_new_edge:.0f} s ago)" * bool(
            self.edges
        )
        kept = f"{self.corpus:,} inputs kept, {self.leads} suspected findings"
        return f"{self.executions:,} executions ({rate:,.0f}/s){edges}, {kept}"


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
    owners: tuple[Owner, ...] = tuple(Owner)
    """Those whose findings can fail the run."""
    baseline: Baselined | None = None
    budget_exhausted: bool = False
    """True if --budget ended the run before it had played or confirmed all that it meant to."""
    all_releases: bool = False
    """The targets are every release of their ranges, so findings can be dated."""
    loss: Loss | None = None
    """Set if it was the loss of a server, and no signal, that interrupted the run. `problems` has it too."""
    notes: tuple[str, ...] = ()
    """For the terminal: what was asked for and not done, though nothing went wrong."""
    compared: Compared | None = None
    """Set if there was anything to compare."""
    sides: tuple[str, str] | None = None
    """Set by `diff`: the names of the old target and of the new one. `fail_on` is then a grade, or "never"."""
    pairs: tuple[Pair, ...] | None = None
    """Set by `interop`."""

    @property
    def started(self) -> list[TargetReport]:
        return [target for target in self.targets if target.cause is None]

    @property
    def reached(self) -> list[TargetReport]:
        """Those that started, and any server that refused to let the harness in but had its guard tested."""
        return [target for target in self.targets if target.cause is None or target.revisions]

    @property
    def tested_anything(self) -> bool:
        if self.replays is not None:
            return any(one.status != "not applicable" for one in self.replays)
        if self.pairs is not None:
            return any(one.status is not PairStatus.UNSUPPORTED for one in self.pairs)
        # A job that was resumed can fail on what it found before, even if it had no time to run anything new.
        if self.fuzz is not None and not self.fuzz.executions and not self.failing:
            return False
        return any(target.revisions for target in self.targets)

    @property
    def origins(self) -> dict[str, Origin]:
        return {target.name: target.origin for target in self.targets if target.origin}

    def accepted(self, finding: Finding) -> Accepted | None:
        return self.baseline.accepted.get(finding.id) if self.baseline else None

    def known_by(self, finding: Finding) -> Literal["baseline", "corpus"] | None:
        return "baseline" if self.accepted(finding) else "corpus" if finding.is_in_corpus else None

    def would_fail(self, finding: Finding) -> bool:
        return finding.owner in self.owners and self.is_bad_enough(finding)

    def is_bad_enough(self, finding: Finding) -> bool:
        """True if it would fail the run whoever owns it."""
        if self.fail_on == "never" or self.accepted(finding):
            return False
        if self.sides is None:
            return finding.verdict.rank <= Verdict(self.fail_on).rank and finding.grade is not Grade.COSMETIC
        if finding.grade is not None:
            return finding.grade.rank <= Grade(self.fail_on).rank
        return finding.status is Status.NEW and finding.verdict.condemns

    @property
    def failing(self) -> tuple[Finding, ...]:
        """The findings that fail the run. One that the budget left unconfirmed may be false, so it does not."""
        sure = (one for one in self.findings if one.standing == "confirmed" or not self.budget_exhausted)
        return tuple(filter(self.would_fail, sure))

    def fails_on(self, operation: Performed) -> bool:
        """True if an operation of a pair fails the run. One that broke down counts as a violation at least."""
        own = [one for one in self.findings if one.id in operation.ids]
        if any(map(self.would_fail, own)):
            return True
        if (broken := operation.breakdown) is None or self.fail_on in ("crash", "never"):
            return False
        return not any(self.accepted(one) for one in own if one.id in broken.findings)

    @property
    def failing_pairs(self) -> list[Pair]:
        return [pair for pair in self.pairs or () if any(map(self.fails_on, pair.operations))]

    @property
    def inconclusive(self) -> bool:
        """True if the budget ran out with a target barely begun, or before a would-be failure was confirmed."""
        unplayed = any(one.revisions and one.counts.cases < _FAIR_SAMPLE for one in self.targets)
        doubtful = any(map(self.would_fail, self.findings))
        return self.budget_exhausted and not self.failing and (unplayed or doubtful)
