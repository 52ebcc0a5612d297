"""The jobs that take a lead which timing may decide to the wire, and that give a racy finding its schedule."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from mcp_skew.execution.worker import Worker
from mcp_skew.model.finding import Finding
from mcp_skew.runner.scheduled import scheduled_runner
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.store.fuzz_state import Lead
from mcp_skew.targets import TargetError
from mcp_skew.triage import races, timing


async def settle(worker: Worker, job: tuple[ProbedTarget, Sequence[Lead]]) -> list[tuple[Lead, bool]]:
    """Each lead with the case that shows it best, and with True if it is a race.

    The case has a schedule only if no timing on the wire would do. A lead that shows nowhere again is left out.
    """
    target, leads = job
    runner, settled, racy = worker.runner(target), list[tuple[Lead, bool]](), list[tuple[Lead, bool]]()

    async def work() -> None:
        for lead in leads:
            plain = replace(lead.case, schedule=b"")
            rate = await timing.rate_on_the_wire(runner, plain, lead.failure.cause)
            if rate.shown == rate.tries:
                settled.append((lead._replace(case=plain), False))
            else:
                racy.append((lead, rate.shown > 0))
        with suppress(TargetError):
            await in_process()
        settled.extend(
            (lead._replace(case=replace(lead.case, schedule=b"")), True) for lead, shown in racy if shown
        )

    async def in_process() -> None:
        if not racy:
            return
        async with scheduled_runner(runner.target) as scheduled:
            for lead, shown in list(racy):
                if small := await timing.shrunk_in_process(scheduled, lead.case, lead.failure.cause):
                    timed, rate = await timing.best_timing(runner, small, lead.failure.cause)
                    if rate.shown or not shown:
                        racy.remove((lead, shown))
                        settled.append((lead._replace(case=timed if rate.shown else small), True))

    await worker.until_stopped(work)
    return settled


async def pin(worker: Worker, job: tuple[ProbedTarget, Sequence[Finding]]) -> list[Finding]:
    """The findings, each with its rate on the wire, and with a schedule if that rate is less than always."""
    target, findings = job[0], list(job[1])
    runner = worker.runner(target)

    async def work() -> None:
        for index, finding in enumerate(findings):
            if not finding.rates:
                rate = (await races.measure(runner, finding, races.TRIES[1])).rate
                findings[index] = replace(
                    finding, rates={target.variant.target: rate} if rate.shown < rate.tries else {}
                )
        if racy := [index for index, finding in enumerate(findings) if finding.rates]:
            async with scheduled_runner(runner.target) as scheduled:
                for index in racy:
                    finding = findings[index]
                    exact = await timing.with_schedule(scheduled, finding.case, finding.failure.cause)
                    findings[index] = replace(finding, case=exact or replace(finding.case, schedule=b""))

    with suppress(TargetError):
        await worker.until_stopped(work)
    return findings
