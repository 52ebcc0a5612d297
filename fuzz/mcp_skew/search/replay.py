"""Play saved cases on targets, and hold what happens against what each case records."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from mcp_skew.execution.worker import Worker
from mcp_skew.execution.workers import Workers
from mcp_skew.model.report import Counts, Observation, Replayed, Report, TargetReport
from mcp_skew.model.saved_case import Expectation, SavedCase
from mcp_skew.model.variant import Role, Transport
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import StartResult, start_targets
from mcp_skew.store.corpus import CaseFile
from mcp_skew.targets import PreparedTarget
from mcp_skew.triage.check import check, expectation


def replay(plan: Plan, cases: Sequence[CaseFile], workers: Workers, *, trusting: bool = True) -> Report:
    """Without `trusting`, what the cases record is set aside, as when it is about to be rewritten."""
    reports = []
    for role in [role for role in Role if any(one.record.case.role == role for one in cases)] or [
        Role.SERVER
    ]:
        own = [saved for saved in cases if saved.record.case.role == role]
        revisions = (
            tuple({saved.record.case.revision for saved in own}) if role == "client" else plan.revisions
        )
        reports.append(_in_role(replace(plan, role=role, revisions=revisions), own, workers, trusting))
    return reports[0] if len(reports) == 1 else _both(reports[0], reports[1], cases)


def _both(servers: Report, clients: Report, cases: Sequence[CaseFile]) -> Report:
    """A target that has only one of the halves has started, and the other's cases do not apply to it."""
    targets, replays = [], [*(servers.replays or ()), *(clients.replays or ())]
    for halves in zip(servers.targets, clients.targets, strict=False):
        started = [half for half in halves if half.cause is None]
        played = Counts(cases=sum(half.counts.cases for half in started))
        targets.append(replace((started or halves)[0], counts=played))
        for role, half in zip(Role, halves, strict=True):
            if started and half.cause is not None:
                seen = Observation("not applicable", half.cause.partition("\n")[0])
                for saved in (saved for saved in cases if saved.record.case.role == role):
                    # A half that is recorded to run the case has broken, which must not pass unnoticed.
                    recorded = half.name in (*saved.record.fails_on, *saved.record.passes_on)
                    replays.append(
                        Replayed(half.name, str(saved.path), saved.record, seen, seen.state, recorded)
                    )
    targets += servers.targets[len(targets) :]
    return replace(servers, targets=tuple(targets), replays=tuple(replays), interrupted=clients.interrupted)


def _in_role(plan: Plan, cases: Sequence[CaseFile], workers: Workers, trusting: bool) -> Report:
    transports = tuple(sorted({Transport(saved.record.case.transport) for saved in cases}, reverse=True))
    starts = start_targets(replace(plan, transports=transports, generating=False), workers)
    # Each share costs a fork server, so a target is split only as far as there are idle workers.
    parts = max(1, workers.count // max(1, sum(len(started.variants) for started in starts)))
    jobs = [
        (target, chunk, trusting) for started in starts for target, chunk in _shares(started, cases, parts)
    ]
    done = {
        (one.target, one.path): one
        for _, results in workers.each(_replay, jobs, "Replaying", home=lambda job: job[0].name)
        for one in results
    }
    replays = []
    for started in (started for started in starts if started.cause is None):
        for saved in cases:
            transport = saved.record.case.transport
            if all(target.variant.transport != transport for target in started.variants):
                seen = Observation("not applicable", f"it is not reached over {transport}")
                replays.append(
                    Replayed(started.name, str(saved.path), saved.record, seen, "not applicable", False)
                )
            elif one := done.get((started.name, str(saved.path))):
                replays.append(one)
    targets = tuple(_summary(started, replays) for started in starts)
    return Report(plan.seed, targets, (), interrupted=workers.stopped, replays=tuple(replays))


def _shares(
    started: StartResult, cases: Sequence[CaseFile], parts: int
) -> Iterator[tuple[ProbedTarget, list[CaseFile]]]:
    for target in started.variants:
        own = [saved for saved in cases if saved.record.case.transport == target.variant.transport]
        parts = 1 if target.single_instance else parts
        yield from ((target, own[part::parts]) for part in range(min(parts, len(own))))


async def _replay(worker: Worker, job: tuple[ProbedTarget, list[CaseFile], bool]) -> list[Replayed]:
    target, cases, trusting = job
    runner, replays = worker.runner(target), []

    async def replay_saved(saved: CaseFile) -> None:
        replays.append(await replay_one(runner, saved, trusting=trusting))

    await worker.until_stopped(partial(runner.each, replay_saved, cases))
    return replays


async def replay_one(runner: CaseRunner, saved: CaseFile, *, trusting: bool = True) -> Replayed:
    prepared = runner.target.prepared
    expected, exact = (trusting and _expectation(saved.record, prepared)) or (None, False)
    if exact and expected == "blocked":
        # Whether it gets a word in before it dies is a race, so playing it would only add noise.
        seen = Observation("not applicable", "the case is recorded to crash this release")
    else:
        seen = await check(runner, saved.record, expected)
    status, failed = _status(seen, expected, exact)
    return Replayed(prepared.name, str(saved.path), saved.record, seen, status, failed)


def _expectation(record: SavedCase, prepared: PreparedTarget) -> tuple[Expectation, bool] | None:
    if prepared.is_user_server or not (sdk := prepared.sdk):
        # What is recorded of the reference server on a release does not hold for a user's script on it.
        return expectation(record, prepared.recorded_name)
    return expectation(record, prepared.name, sdk.package, sdk.version if sdk.is_release else "")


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


def _summary(started: StartResult, replays: list[Replayed]) -> TargetReport:
    played = sum(one.target == started.name and one.seen.state != "not applicable" for one in replays)
    revisions = tuple(
        sorted({revision for target in started.variants for revision in target.profile.by_revision})
    )
    return TargetReport(
        started.name, started.cause, revisions, Counts(cases=played), started.notes, origin=started.origin
    )
