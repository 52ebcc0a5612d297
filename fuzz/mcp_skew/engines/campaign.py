"""A whole run: prepare and probe the targets, search, and verify."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from hypothesis_mcp.revisions import LEGACY, is_modern
from hypothesis_mcp.spec import Spec
from mcp_skew.engines.search import Haul, Tally, Unit, search
from mcp_skew.engines.verify import Stage, verify
from mcp_skew.engines.workers import Workers, bench_for
from mcp_skew.finding import Finding
from mcp_skew.oracle.rules import RULES
from mcp_skew.targets import Prepared, Target, TargetError, prepare
from mcp_skew.triage.bench import Subject
from mcp_skew.triage.probe import probe

DEFAULT_CASES = 1_000
DEFAULT_TIMEOUT = 2.0
# The most cases in one unit of the random search.
_SHARD = 2_000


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


@dataclass(frozen=True)
class Report:
    seed: int
    targets: tuple[TargetReport, ...]
    findings: tuple[Finding, ...]
    flaky: tuple[Finding, ...] = ()
    interrupted: bool = False


def run(plan: Plan, workers: Workers, stage: Stage) -> Report:
    entrants = enter(plan, workers, stage)
    subjects = [entrant for entrant in entrants if isinstance(entrant, Subject)]
    haul = Haul()
    for _, found in workers.each(search, _units(plan, subjects), stage("Searching", None)):
        haul.absorb(found)
    findings = verify(haul.suspects, subjects, workers, stage)
    return Report(
        plan.seed,
        tuple(_summary(one, plan, haul) if isinstance(one, Subject) else one for one in entrants),
        tuple(finding for finding in findings if finding.standing != "flaky"),
        tuple(finding for finding in findings if finding.standing == "flaky"),
        workers.stopped,
    )


def _enter(job: tuple[int, Plan]) -> Subject | TargetReport:
    index, plan = job
    target = plan.targets[index]
    name = target.name if isinstance(target, Prepared) else target.text
    try:
        prepared = target if isinstance(target, Prepared) else prepare(target, latest_deps=plan.latest_deps)
        name = prepared.name
        return probe(bench_for(Subject(prepared, plan.spec, plan.timeout or DEFAULT_TIMEOUT)))
    except TargetError as error:
        return TargetReport(name, cause=str(error))


def enter(plan: Plan, workers: Workers, stage: Stage) -> list[Subject | TargetReport]:
    """Each target, ready and probed, or the reason why it is not. A repeated name gets a number."""
    jobs = [(index, plan) for index in range(len(plan.targets))]
    done = {job[0]: entrant for job, entrant in workers.each(_enter, jobs, stage("Starting", len(jobs)))}
    entrants: dict[str, Subject | TargetReport] = {}
    for _, entrant in sorted(done.items()):
        names = (entrant.name if number == 1 else f"{entrant.name} ({number})" for number in count(1))
        name = next(name for name in names if name not in entrants)
        if isinstance(entrant, Subject):
            entrants[name] = replace(entrant, prepared=replace(entrant.prepared, name=name))
        else:
            entrants[name] = replace(entrant, name=name)
    return list(entrants.values())


def _tested(subject: Subject, plan: Plan) -> tuple[str, ...]:
    return tuple(r for r in subject.profile.revisions if r in plan.revisions or not plan.revisions)


def _units(plan: Plan, subjects: Sequence[Subject]) -> Iterator[Unit]:
    revisions = sorted({revision for subject in subjects for revision in _tested(subject, plan)})
    speakers = {r: tuple(subject for subject in subjects if r in subject.profile.offers) for r in revisions}
    # Each target meets every boundary value once in each era that it is tested in.
    anchors = {
        min(filter(era, tested), default="")
        for era in (is_modern, LEGACY.__contains__)
        for tested in (_tested(subject, plan) for subject in subjects)
    }
    for revision in revisions:
        yield Unit(speakers[revision], revision, thorough=revision in anchors)
    if plan.seconds is None:
        for index, revision in enumerate(revisions):
            share = (plan.cases + index) // len(revisions)
            for shard, start in enumerate(range(0, share, _SHARD)):
                yield Unit(speakers[revision], revision, (plan.seed, shard), min(_SHARD, share - start))
        return
    deadline = time.time() + plan.seconds
    # Short shards, so that every revision has its turn however little time there is.
    length = max(100, min(_SHARD, int(plan.seconds * 10)))
    for shard in count() if revisions else ():
        for revision in revisions:
            if time.time() >= deadline:
                return
            yield Unit(speakers[revision], revision, (plan.seed, shard), length, deadline)


def _summary(subject: Subject, plan: Plan, haul: Haul) -> TargetReport:
    tally, revisions = haul.tallies.get(subject.name, Tally()), _tested(subject, plan)
    notes = list(subject.prepared.notes)
    if tally.skipped:
        notes.append(f"{tally.skipped:,} more were left out, being like inputs that kept bringing it down")
    if not revisions:
        notes.append(f"nothing was tested: it speaks only {', '.join(subject.profile.revisions)}")
    reasons = {
        name: f"needs {rule.needs}"
        if any(map(rule.on, revisions))
        else f"holds only on {', '.join(rule.terms)}"
        for name, rule in RULES.items()
        if name not in tally.exercised and any(level.condemns for level, _ in rule.terms.values())
    }
    return TargetReport(subject.name, None, revisions, tally, tuple(notes), reasons)
