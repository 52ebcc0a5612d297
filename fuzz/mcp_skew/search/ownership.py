"""Recognise the SDK under each of a user's servers, as a job for the workers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from time import monotonic

from mcp_skew.execution.worker import Worker
from mcp_skew.execution.workers import Workers
from mcp_skew.model.ownership import SdkInUse
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.rounds import SearchResult
from mcp_skew.store import corpus
from mcp_skew.triage.recognition import recognise

# Of the time that is left.
_SHARE = 0.4


@cache
def shipped_cases() -> tuple[SavedCase, ...]:
    return tuple(one.saved for one in corpus.gather([corpus.shipped()]) if isinstance(one, corpus.CaseFile))


def with_sdks(
    targets: Sequence[ProbedTarget], result: SearchResult, workers: Workers, deadline: float
) -> list[ProbedTarget]:
    """It follows the search, so that a death on one of these requests has already been met as a finding."""
    askable = (one for one in reversed(targets) if one.prepared.is_user_server and one.profile.is_admitted)
    firsts = {one.variant.target: one for one in askable}
    until, found = monotonic() + (deadline - monotonic()) * _SHARE, {}
    jobs = workers.each(
        recognise_on, [*firsts.values()], "Recognising", home=lambda one: one.name, deadline=until
    )
    for target, (sdk, starts) in jobs if firsts else ():
        found[target.variant.target] = sdk
        result.counts[target.name].starts += starts
    return [
        replace(one, sdk=found[one.variant.target]) if one.variant.target in found else one for one in targets
    ]


async def recognise_on(worker: Worker, target: ProbedTarget) -> tuple[SdkInUse | None, int]:
    """The SDK, and how many processes were started."""
    runner = worker.runner(target)
    before = runner.connector.starts
    sdk = None

    async def narrow() -> None:
        nonlocal sdk
        async for answer in recognise(runner, shipped_cases()):
            sdk = answer

    await worker.until_stopped(narrow)
    return sdk, runner.connector.starts - before
