"""Choose the cases of the mode `auth`. No I/O happens here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hypothesis_mcp.case import Case
from hypothesis_mcp.catalog import merged
from hypothesis_mcp.generate.client_auth import sweep_auth, sweep_auth_over_sse
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.generate.server_auth import sweep_tokens
from hypothesis_mcp.generate.two_users import sweep_two_users
from mcp_skew.model.variant import Transport
from mcp_skew.runner.target import ProbedTarget


def thorough_revisions(spoken: Sequence[Sequence[str]]) -> set[str]:
    """A client authorizes before it knows the server's revision, so one flow serves them all.

    That flow is held to the newest revision that the client speaks, and compared on the newest that all do.
    """
    each = [{*own} for own in spoken if own]
    return {max(own) for own in (*each, set.intersection(*each) if each else ()) if own}


def for_clients(revision: str, targets: Sequence[ProbedTarget], *, thorough: bool) -> Iterator[Case]:
    transports = {one.variant.transport for one in targets}
    if Transport.HTTP in transports:
        yield from sweep_auth(revision, thorough=thorough)
    if Transport.SSE in transports and thorough:
        yield from (replace(one, transport=Transport.SSE.value) for one in sweep_auth_over_sse(revision))


def for_servers(revision: str, targets: Sequence[ProbedTarget]) -> Iterator[Case]:
    references = [one for one in targets if one.prepared.is_reference]
    is_admitted = all(one.profile.is_admitted for one in targets)
    yield from sweep_tokens(revision, is_admitted=is_admitted, is_reference=bool(references))
    if references:
        catalog = merged([one.profile.by_revision[revision].catalog for one in references])
        yield from sweep_two_users(Scenes(references[0].spec[revision], catalog))
