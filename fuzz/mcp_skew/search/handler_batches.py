"""Generate the batches that call the handlers of a user's server."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from operator import attrgetter

from hypothesis import strategies as st

from hypothesis_mcp.case import Case
from hypothesis_mcp.catalog import Catalog, merged
from hypothesis_mcp.generate.calls import sweep_calls, sweep_completions, valid_calls
from hypothesis_mcp.generate.sweep import in_turns
from hypothesis_mcp.handlers import Handler
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.execution.worker import Worker
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.batches import Batch
from mcp_skew.search.drawing import draw


def catalog_of(targets: Sequence[ProbedTarget], revision: str) -> Catalog:
    """What the user's servers list, less the tools that none of them may have called."""
    own = sorted((one for one in targets if one.prepared.is_user_server), key=attrgetter("name"))
    known = ((one, one.profile.by_revision.get(revision)) for one in own)
    return merged(one.allowlist.narrowed(profile.catalog) for one, profile in known if profile)


def sweep_batches(targets: Sequence[ProbedTarget], wanted: Sequence[str]) -> list[Batch]:
    """A handler does the same on every revision, so each target's get the whole sweep on only one.

    That is its newest with a handshake, which has structured output and which most clients speak.
    """
    spoken = [
        [r for r in one.profile.revisions if r in wanted or not wanted]
        for one in targets
        if one.prepared.is_user_server
    ]
    thorough = {max(own, key=lambda r: (not is_modern(r), r)) for own in spoken if own}
    revisions = sorted({r for own in spoken for r in own}, key=lambda r: (r not in thorough, r))
    called = (r for r in revisions if catalog_of(targets, r).handler_at)
    return [Batch(r, thorough=r in thorough, for_handlers=True) for r in called]


async def fill(worker: Worker, job: tuple[Batch, Sequence[ProbedTarget]]) -> Batch:
    return replace(job[0], cases=tuple(generate(*job)))


def generate(batch: Batch, targets: Sequence[ProbedTarget]) -> Iterator[Case]:
    revision, catalog = batch.revision, catalog_of(targets, batch.revision)
    handlers = list(catalog.handler_at.values())
    if batch.seed is None:
        groups = [sweep_calls(one, revision, catalog, thorough=batch.thorough) for one in handlers]
        if batch.thorough:
            groups.append(list(sweep_completions(revision, catalog)))
        return in_turns(groups)

    def cases(handler: Handler) -> st.SearchStrategy[Case]:
        return valid_calls(handler, catalog).map(lambda call: call.case(handler, revision))

    # A handler with no argument has had its one call.
    varied = [one for one in handlers if one.schema.keys() - {"type"} and one.schema.get("properties") != {}]
    drawn = draw(st.one_of([cases(one) for one in varied]), *batch.seed, revision) if varied else iter(())
    return iter(dict.fromkeys(islice(drawn, batch.size)))
