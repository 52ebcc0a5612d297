"""The jobs that take a lead which timing may decide to the wire, and that give a racy finding its schedule."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from hypothesis_mcp.case import Case
from mcp_skew.execution.worker import Worker
from mcp_skew.model.finding import Finding
from mcp_skew.model.variant import DEFAULT_MODE
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.scheduled import ScheduledRunner, scheduled_runner
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.store.fuzz_state import Lead
from mcp_skew.targets import TargetError
from mcp_skew.triage import races, timing
from mcp_skew.triage.readable import exchange_of


class Settled(NamedTuple):
    lead: Lead
    """With the case that shows it best on the wire."""
    is_race: bool = False
    exact: Case | None = None
    """For a race, a case that shows it every time under its schedule."""


async def settle(worker: Worker, job: tuple[ProbedTarget, Sequence[Lead]]) -> list[Settled]:
    """A lead that shows again neither on the wire nor in process is left out."""
    runner, settled, racy = worker.runner(job[0]), dict[int, Settled](), dict[int, Lead]()

    async def work() -> None:
        for index, lead in enumerate(job[1]):
            plain = lead.without_schedule()
            rate = await timing.rate_on_the_wire(runner, plain.case, lead.failure.cause)
            if rate.shown:
                settled[index] = Settled(plain, is_race=rate.is_mixed)
            if rate.shown < rate.tries:
                racy[index] = lead
            else:
                untried.discard(index)
        if racy:
            async with scheduled_runner(runner.target) as scheduled:
                for index, lead in racy.items():
                    if better := await _from_process(runner, scheduled, lead, settled.get(index)):
                        settled[index] = better
                    untried.discard(index)

    untried = set(range(len(job[1])))
    with suppress(TargetError):
        await worker.until_stopped(work)
    # What a failure or a stop has cut short goes on as an ordinary lead.
    left = {index: Settled(job[1][index].without_schedule()) for index in untried}
    return list((left | settled).values())


async def _from_process(
    runner: CaseRunner, scheduled: ScheduledRunner, lead: Lead, known: Settled | None
) -> Settled | None:
    """`known` is set if the lead's own case has shown it on the wire."""
    if (exact := await timing.shrunk_in_process(scheduled, lead.case, lead.failure.cause)) is None:
        return None
    timed, rate = await timing.best_timing(runner, exact, lead.failure.cause)
    return Settled(known.lead if known and not rate.shown else lead._replace(case=timed), True, exact)


async def pin(
    worker: Worker, job: tuple[ProbedTarget, Sequence[tuple[Finding, Case | None]]]
) -> list[Finding]:
    """The findings, each with its rate on the wire, and with a schedule if that rate is less than always.

    Each comes with a case that is known to show it under a schedule, if there is one.
    """
    runner, findings = worker.runner(job[0]), [finding for finding, _ in job[1]]

    async def work() -> None:
        for index, finding in enumerate(findings):
            findings[index] = finding if finding.rates else await _measured(runner, finding)
        if racy := [index for index, finding in enumerate(findings) if finding.rates]:
            async with scheduled_runner(runner.target) as scheduled:
                for index in racy:
                    findings[index] = await _scheduled(runner, scheduled, findings[index], job[1][index][1])

    with suppress(TargetError):
        await worker.until_stopped(work)
    return findings


async def _measured(runner: CaseRunner, finding: Finding) -> Finding:
    rate = (await races.measure(runner, finding, races.TRIES[1])).rate
    return replace(finding, rates={runner.target.variant.target: rate} if rate.shown < rate.tries else {})


async def _scheduled(
    runner: CaseRunner, scheduled: ScheduledRunner, finding: Finding, exact: Case | None
) -> Finding:
    """A confirmed finding keeps its steps, as those are what was proved."""
    case = replace(finding.case, schedule=exact.schedule if exact else b"")
    if found := await timing.with_schedule(scheduled, case, finding.failure.cause):
        return replace(finding, case=found)
    if exact is None or finding.standing != "flaky":
        return finding
    played, cause = await scheduled.play(exact), finding.failure.cause
    # The title and the exchange were those of the longer case.
    failure = replace(played.showing(cause) or finding.failure, cause=cause)
    variant = replace(runner.target.variant, mode=DEFAULT_MODE)
    name = str(variant) if str(variant) in finding.exchanges else variant.target
    exchanges = {name: exchange_of(played.trace, failure)}
    shorter = replace(finding, case=replace(exact, mode=case.mode), failure=failure, exchanges=exchanges)
    return await _measured(runner, shorter)
