"""Generate cases in batches. Each is generated once, and then played on every target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from operator import attrgetter

from hypothesis.strategies import SearchStrategy, just

from hypothesis_mcp.case import Case
from hypothesis_mcp.catalog import merged
from hypothesis_mcp.generate.clients import client_cases, sweep_clients
from hypothesis_mcp.generate.http import header_mutations, sweep_http, to_http
from hypothesis_mcp.generate.strategies import families
from hypothesis_mcp.generate.sweep import by_breadth, in_turns, sweep
from mcp_skew.execution.worker import Worker
from mcp_skew.model.variant import Role, Transport
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.drawing import draw


@dataclass(frozen=True)
class Batch:
    """Its cases depend on no other batch, so results merge alike however batches are spread."""

    revision: str
    seed: tuple[int, int] | None = None
    """The run's seed and this batch's turn on its revision. None for the sweep."""
    size: int | None = None
    thorough: bool = True
    number: int = 0
    """Its place in the run."""
    cases: tuple[Case, ...] = ()


def generate(batch: Batch, targets: Sequence[ProbedTarget]) -> Iterator[Case]:
    """Cases for stdio, which other transports adapt; and if a target is on HTTP, cases for HTTP alone."""
    revision, spec = batch.revision, targets[0].spec
    # By name, so that the order of targets on the command line changes no case.
    speakers = sorted((one for one in targets if revision in one.profile.by_revision), key=attrgetter("name"))
    http = any(one.variant.transport is Transport.HTTP for one in speakers)
    if targets[0].variant.role is Role.CLIENT:
        if batch.seed is None:
            return by_breadth(sweep_clients(revision, spec, thorough=batch.thorough, http=http))
        return islice(draw(client_cases(revision, spec), *batch.seed, revision), batch.size)
    catalog = merged(one.allowlist.narrowed(one.profile.by_revision[revision].catalog) for one in speakers)
    if batch.seed is None:
        swept = sweep(revision, catalog=catalog, spec=spec, thorough=batch.thorough)
        return in_turns([swept, by_breadth(sweep_http(revision, catalog))]) if http else swept
    strategy = families(revision, catalog, spec)
    drawn = draw(strategy.flatmap(_with_bad_headers) if http else strategy, *batch.seed, revision)
    return islice(chain.from_iterable(drawn), batch.size)


async def fill(worker: Worker, job: tuple[Batch, Sequence[ProbedTarget]]) -> Batch:
    return replace(job[0], cases=tuple(generate(*job)))


def _with_bad_headers(family: list[Case]) -> SearchStrategy[list[Case]]:
    case = to_http(family[0])
    return just(family) if case is None else header_mutations(case).map(lambda one: [*family, one])
