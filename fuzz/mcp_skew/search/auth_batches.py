"""Choose the cases of the mode `auth`. No I/O happens here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hypothesis_mcp.case import Case
from hypothesis_mcp.generate.client_auth import sweep_auth, sweep_auth_over_sse
from hypothesis_mcp.generate.server_auth import sweep_tokens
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
    return sweep_tokens(
        revision,
        is_admitted=all(one.profile.is_admitted for one in targets),
        is_reference=any(one.prepared.is_reference for one in targets),
    )
