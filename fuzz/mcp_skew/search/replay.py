"""Play saved cases on targets, and hold what happens against what each case records."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from hypothesis_mcp.case import Pause
from mcp_skew.execution.worker import Worker
from mcp_skew.execution.workers import Workers
from mcp_skew.model.report import Counts, Observation, Replayed, Report, TargetReport
from mcp_skew.model.saved_case import Expectation, SavedCase
from mcp_skew.model.variant import AUTH_MODE, DEFAULT_MODE, Role, Transport
from mcp_skew.oracle.rules.handlers import NEVER_SUCCEEDS
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.access import with_access
from mcp_skew.search.combined import combined
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import StartResult, start_targets, unreached
from mcp_skew.store.corpus import CaseFile, recent
from mcp_skew.triage.check import check, expectation_of, others_recorded

_Job = tuple[ProbedTarget, list[CaseFile], bool]


def replay(plan: Plan, files: Sequence[CaseFile], workers: Workers, *, trusting: bool = True) -> Report:
    """Without `trusting`, what the cases record is set aside, as when it is about to be rewritten."""
    reports = []
    for role in Role:
        if own := [file for file in files if file.saved.case.role == role]:
            written_for = tuple({file.saved.case.revision for file in own})
            revisions = written_for if role is Role.CLIENT else plan.revisions
            reports.append(_in_role(replace(plan, role=role, revisions=revisions), own, workers, trusting))
    report = reports[0] if len(reports) == 1 else _both(reports[0], reports[1], files, plan.latest_deps)
    return with_access(report, workers)


def _both(servers: Report, clients: Report, files: Sequence[CaseFile], latest_deps: bool) -> Report:
    """A target that has only one of the halves has started, and the other's cases do not apply to it."""
    targets, replays = [], [*(servers.replays or ()), *(clients.replays or ())]
    for halves in zip(servers.targets, clients.targets, strict=False):
        started, counts = [half for half in halves if half.cause is None], Counts()
        targets.append(replace((started or halves)[0], counts=counts))
        for role, half in zip(Role, halves, strict=True):
            counts.add(half.counts)
            if started and half.cause is not None:
                for file in (file for file in files if file.saved.case.role == role):
                    # A half that is recorded to run the case has broken, which must not pass unnoticed.
                    recorded = half.name in (*file.saved.fails_on, *file.saved.passes_on)
                    recorded &= (half.name in file.saved.latest_deps_on) == latest_deps
                    replays.append(_unplayed(half.name, file, half.cause.partition("\n")[0], failed=recorded))
    targets += servers.targets[len(targets) :]
    both = replace(servers, targets=tuple(targets), problems=servers.problems + clients.problems)
    return replace(both, replays=tuple(replays), interrupted=clients.interrupted)


def _in_role(plan: Plan, files: Sequence[CaseFile], workers: Workers, trusting: bool) -> Report:
    by_mode: dict[str, list[CaseFile]] = defaultdict(list)
    for file in files:
        by_mode[file.saved.case.mode].append(file)
    parts = [
        (mode, _in_mode(replace(plan, mode=mode), by_mode[mode], workers, trusting))
        for mode in sorted(by_mode, key=DEFAULT_MODE.__ne__)
    ]
    replays = tuple(one for _, report in parts for one in report.replays or ())
    return replace(combined(parts, plan.seed), replays=replays)


def _in_mode(plan: Plan, files: Sequence[CaseFile], workers: Workers, trusting: bool) -> Report:
    transports = tuple(sorted({Transport(file.saved.case.transport) for file in files}, reverse=True))
    # Only the probe's own calls can tell that a handler never succeeds.
    generating = any(file.saved.rule == NEVER_SUCCEEDS for file in files)
    results = start_targets(replace(plan, transports=transports, generating=generating), workers)
    # Each share costs a fork server, so a target is split only as far as there are idle workers.
    parts = max(1, workers.count // max(1, sum(len(started.variants) for started in results)))
    jobs = [job for started in results for job in _jobs(started, files, parts, trusting)]
    done: dict[tuple[str, str], Replayed] = {}
    replays, starts = [], Counter[str]()
    for job, (played, number) in workers.each(_replay, jobs, "Replaying", home=lambda job: job[0].name):
        done |= {(one.target, one.path): one for one in played}
        starts[job[0].variant.target] += number
    for started in (started for started in results if started.cause is None):
        for file in files:
            transport = file.saved.case.transport
            if all(target.variant.transport != transport for target in started.variants):
                mode = DEFAULT_MODE if started.origin and plan.mode != AUTH_MODE else plan.mode
                replays.append(_unplayed(started.name, file, unreached(transport, mode)))
            elif one := done.get((started.name, str(file.path))):
                replays.append(one)
    targets = tuple(_summary(started, replays, starts[started.name]) for started in results)
    return Report(plan.seed, targets, (), interrupted=workers.stopped, replays=tuple(replays))


def _jobs(started: StartResult, files: Sequence[CaseFile], parts: int, trusting: bool) -> Iterator[_Job]:
    for target in started.variants:
        own = [file for file in files if file.saved.case.transport == target.variant.transport]
        shares = 1 if target.takes_one_worker else parts
        yield from ((target, own[part::shares], trusting) for part in range(min(shares, len(own))))


async def _replay(worker: Worker, job: _Job) -> tuple[list[Replayed], int]:
    """The results, and how many processes were started for them."""
    target, files, trusting = job
    runner, replays = worker.runner(target), []
    before = runner.connector.starts

    async def replay_file(file: CaseFile) -> None:
        replays.append(await replay_one(runner, file, trusting=trusting))

    # Other cases in flight could stretch a pause, so those that have one take turns at the end.
    timed = [file for file in files if any(isinstance(step, Pause) for step in file.saved.case.steps)]
    for some in ([file for file in files if file not in timed], *([file] for file in timed)):
        await worker.until_stopped(partial(runner.each, replay_file, some))
    return replays, runner.connector.starts - before


async def replay_one(runner: CaseRunner, file: CaseFile, *, trusting: bool = True) -> Replayed:
    prepared = runner.target.prepared
    expected, exact = (trusting and expectation_of(file.saved, prepared)) or (None, False)
    notes = file.notes
    others = others_recorded(file.saved)
    if trusting and expected is None and others and prepared.recorded_name not in others:
        # Most likely one of them is this server, started in other words. A pass that is recorded must hold.
        expected = "passes" if {*others} & {*file.saved.passes_on} else None
        outcome = "it is held to their pass" if expected else "nothing is expected of it"
        notes += (
            f"the record names {', '.join(others)} and not this target, so {outcome}; --record adds it",
        )
    if exact and expected == "blocked":
        # Whether it gets a word in before it dies is a race, so playing it would only add noise.
        return _unplayed(prepared.name, file, "the case is recorded to crash this release")
    seen = await check(runner, file.saved, expected)
    if seen.state == "passes" and file.path.parent == recent() and _is_only_suspected(file.saved):
        notes += ("its finding was never confirmed, so this pass does not show that the fault is gone",)
    return Replayed(prepared.name, str(file.path), file.saved, seen, *_status(seen, expected, exact), notes)


def _is_only_suspected(saved: SavedCase) -> bool:
    return saved.verdict is not None and saved.verdict.condemns and not saved.fails_on


def _unplayed(target: str, file: CaseFile, reason: str, *, failed: bool = False) -> Replayed:
    seen = Observation("not applicable", reason)
    return Replayed(target, str(file.path), file.saved, seen, seen.state, failed, file.notes)


def _status(seen: Observation, expected: Expectation | None, exact: bool) -> tuple[str, bool]:
    """What to say, and whether it fails the replay."""
    match seen.state, expected:
        case ("fails" | "blocked", "passes"):
            return "regressed", True
        case ("fails", _):
            return "still fails", False
        case ("passes", "fails"):
            return "fixed", exact
        case ("passes", _):
            return "passes", False
    return "not applicable", exact and expected != "blocked"


def _summary(started: StartResult, replays: list[Replayed], starts: int) -> TargetReport:
    played = sum(one.target == started.name and one.seen.state != "not applicable" for one in replays)
    counts = Counts(cases=played, starts=started.starts + starts)
    revisions = tuple(sorted({one for target in started.variants for one in target.profile.by_revision}))
    return TargetReport(started.name, started.cause, revisions, counts, started.notes, origin=started.origin)
