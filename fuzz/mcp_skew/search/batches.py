"""Generate cases in batches. Each is generated once, and then played on every target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from operator import attrgetter

from hypothesis.strategies import SearchStrategy, just, one_of

from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.case.messages import request
from hypothesis_mcp.catalog import Catalog, merged
from hypothesis_mcp.generate.client_auth import auth_cases
from hypothesis_mcp.generate.client_sse import sweep_sse_clients
from hypothesis_mcp.generate.client_steps import Stage
from hypothesis_mcp.generate.clients import client_cases, sweep_clients
from hypothesis_mcp.generate.hosts import sweep_hosts
from hypothesis_mcp.generate.http import header_mutations, sweep_http, to_http
from hypothesis_mcp.generate.leaks import CENSUS, sweep_growth
from hypothesis_mcp.generate.pages import sweep_pages
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.generate.sessions import sweep_resumption_beside, sweep_sessions
from hypothesis_mcp.generate.sse import sweep_sse
from hypothesis_mcp.generate.strategies import families
from hypothesis_mcp.generate.streams import sweep_channels, sweep_resumption
from hypothesis_mcp.generate.sweep import by_breadth, in_turns, sweep, sweep_handlers
from hypothesis_mcp.spec.methods import LISTS
from mcp_skew.execution.worker import Worker
from mcp_skew.model.engine import Engine, Sighting
from mcp_skew.model.identity import Grade
from mcp_skew.model.variant import AUTH_MODE, Role, Transport
from mcp_skew.oracle.listings import listing_changes
from mcp_skew.reference.cases import sweep_reference
from mcp_skew.reference.catalog import with_declared_arguments
from mcp_skew.reference.declaration import declaration
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search import auth_batches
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
    left_out: frozenset[tuple[Transport, int]] = frozenset()
    """Transports, each with the index of a case that is not to be played on it."""
    for_handlers: bool = False
    """True if its cases are calls of a user's handlers, which `handler_batches.py` generates."""
    sightings: tuple[Sighting, ...] = ()
    """One for each case, if a fuzzing job made them."""

    def sighting(self, index: int) -> Sighting:
        if self.sightings:
            return self.sightings[index]
        return Sighting((self.number, index), Engine.SWEEP if self.seed is None else Engine.HYPOTHESIS)


def generate(batch: Batch, targets: Sequence[ProbedTarget]) -> Iterator[Case]:
    """Cases for stdio, which other transports adapt; and if a target is on HTTP, cases for HTTP alone."""
    revision, spec = batch.revision, targets[0].spec
    # By name, so that the order of targets on the command line changes no case.
    speakers = sorted((one for one in targets if revision in one.profile.by_revision), key=attrgetter("name"))
    if targets[0].variant.mode == AUTH_MODE:
        return _about_authorization(batch, speakers)
    http = any(one.variant.transport is Transport.HTTP for one in speakers)
    sse = any(one.variant.transport is Transport.SSE for one in speakers)
    if targets[0].variant.role is Role.CLIENT:
        if batch.seed is None:
            own = sweep_sse_clients(Stage(spec, revision, batch.thorough)) if sse else ()
            return by_breadth(chain(sweep_clients(revision, spec, thorough=batch.thorough, http=http), own))
        return islice(draw(client_cases(revision, spec), *batch.seed, revision), batch.size)
    catalogs = [one.allowlist.narrowed(one.profile.by_revision[revision].catalog) for one in speakers]
    catalog, *others = merged(catalogs), *_other_definitions(catalogs)
    if batch.seed is None:
        groups = [sweep(revision, catalog=catalog, spec=spec, thorough=batch.thorough)]
        groups += (sweep_handlers(revision, one, spec, thorough=batch.thorough) for one in others)
        groups += [by_breadth(sweep_http(revision, catalog, spec))] if http else []
        groups += [sweep_sse(Scenes(spec[revision], catalog))] if sse and batch.thorough else []
        if any(one.profile.omitted is not None for one in speakers):
            groups += [sweep_reference(declaration(), Scenes(spec[revision], catalog))]
        groups += _opened_by_modes(Scenes(spec[revision], catalog), speakers, thorough=batch.thorough)
        return iter(dict.fromkeys(chain(_whole_lists(revision, catalogs), in_turns(groups))))
    if all(one.profile.omitted is not None for one in speakers):
        catalog = with_declared_arguments(catalog, declaration())
    strategy = families(revision, catalog, spec)
    if others:
        strategy = one_of(strategy, *(families(revision, merged([one, catalog]), spec) for one in others))
    drawn = draw(strategy.flatmap(_with_bad_headers) if http else strategy, *batch.seed, revision)
    return islice(chain.from_iterable(drawn), batch.size)


def _about_authorization(batch: Batch, targets: Sequence[ProbedTarget]) -> Iterator[Case]:
    """What lies behind the guard is the same as in the default mode, so only the guard is tested."""
    if targets[0].variant.role is Role.SERVER:
        return auth_batches.for_servers(batch.revision, targets)
    if batch.seed is None:
        return auth_batches.for_clients(batch.revision, targets, thorough=batch.thorough)
    return islice(draw(auth_cases(batch.revision), *batch.seed, batch.revision), batch.size)


def _opened_by_modes(
    s: Scenes, targets: Sequence[ProbedTarget], *, thorough: bool
) -> Iterator[Iterator[Case]]:
    """The cases that need pages, sessions, an event store or a census, where a target may have those."""
    yield sweep_pages(s)
    if not (http := [one for one in targets if one.variant.transport is Transport.HTTP]):
        return
    yield from (sweep_channels(s), sweep_sessions(s))
    if any(one.profile.has_event_store or not one.prepared.is_reference for one in http):
        yield from (sweep_resumption(s), sweep_resumption_beside(s))
    if all(one.prepared.is_reference for one in http):
        yield sweep_hosts(s)
    catalogs = (one.profile.by_revision[s.revision].catalog for one in http if one.prepared.is_reference)
    if thorough and any(CENSUS in catalog.tool_named for catalog in catalogs):
        yield sweep_growth(s)


def _other_definitions(catalogs: Sequence[Catalog]) -> Iterator[Catalog]:
    """For each later catalog, its tools and prompts that take other arguments than they did in the one before."""
    for before, own in pairwise(catalogs):
        changes = [
            *listing_changes("tool", before.tool_named, own.tool_named, complete=False),
            *listing_changes("prompt", before.prompt_named, own.prompt_named, complete=False),
        ]
        inputs = (one for one in changes if one.path[:1] in (("inputSchema",), ("arguments",)))
        items = {one.item for one in inputs if one.grade is not Grade.COSMETIC}
        tools = [tool for name, tool in own.tool_named.items() if f"tool:{name}" in items]
        prompts = [prompt for name, prompt in own.prompt_named.items() if f"prompt:{name}" in items]
        if tools or prompts:
            yield Catalog(tools, prompts)


def _whole_lists(revision: str, catalogs: Sequence[Catalog]) -> Iterator[Case]:
    """Where targets are compared, a case that reads every page of each list that has several."""
    for method in LISTS if catalogs[1:] else ():
        if cursors := max(sum(own == method for own, _ in catalog.cursors) for catalog in catalogs):
            first, *later = (Send.json(request(revision, method, id=n + 1)) for n in range(cursors + 1))
            take = (("/params/cursor", "/result/nextCursor"),)
            yield Case(revision, (first, *(replace(step, take=take) for step in later)))


async def fill(worker: Worker, job: tuple[Batch, Sequence[ProbedTarget]]) -> Batch:
    return replace(job[0], cases=tuple(generate(*job)))


def _with_bad_headers(family: list[Case]) -> SearchStrategy[list[Case]]:
    case = to_http(family[0])
    return just(family) if case is None else header_mutations(case).map(lambda one: [*family, one])
