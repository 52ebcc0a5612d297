"""Play the reference's own cases on a real release, with no search around them."""

from functools import cache

import anyio

from hypothesis_mcp.case.messages import initialize, request, single
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.generate.sweep import sweep_handlers
from hypothesis_mcp.spec.methods import LISTS
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.model.identity import Basis
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport, Variant
from mcp_skew.reference.cases import sweep_reference
from mcp_skew.reference.declaration import declaration
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.probe import probe
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import unprobed
from mcp_skew.targets import parse_target, prepare


def cases_for(target, revision):
    catalog = target.allowlist.narrowed(target.profile.by_revision[revision].catalog)
    scenes = Scenes(target.spec[revision], catalog)
    yield single(
        revision, request(revision, "server/discover") if is_modern(revision) else initialize(revision)
    )
    for method in LISTS:
        pages = sum(owner == method for owner, _ in catalog.cursors)
        yield scenes.case(scenes.send(method), *(scenes.page(method, id) for id in range(2, pages + 2)))
    yield from sweep_reference(declaration(), scenes)
    yield from (
        case for case in sweep_handlers(revision, catalog, target.spec, thorough=False) if not case.label
    )


@cache
def played(name, mode=DEFAULT_MODE, transport=Transport.STDIO):
    """The results on the latest revision of each era that the release speaks."""
    prepared = prepare(parse_target(name))
    runner = CaseRunner(unprobed(Plan(()), Variant(prepared.name, Role.SERVER, transport, mode), prepared))

    async def play():
        target = await probe(runner)
        latest = {is_modern(revision): revision for revision in target.profile.revisions}
        cases = (target.adapted(case) for revision in latest.values() for case in cases_for(target, revision))
        results = [await runner.play(case, timeout_fraction=1) for case in dict.fromkeys(cases) if case]
        await runner.release()
        return results

    try:
        return anyio.run(play)
    finally:
        runner.close()


def departures(results):
    """Each fault of fidelity, as its place and what its cause says."""
    failures = (one for result in results for one in result.judgement.failures if one.basis is Basis.FIDELITY)
    causes = (one.cause for one in failures)
    return {" | ".join(filter(None, (one.item, one.key, *sorted(one.traits)))) or one.rule for one in causes}
