"""What can be shown to a protected server: no token, a bad one, and a look for its metadata."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from hypothesis_mcp.case import Case, Http, Send, messages
from hypothesis_mcp.case.steps import Destination
from hypothesis_mcp.case.tokens import AUTHORIZATION, METADATA, Token
from hypothesis_mcp.spec.revisions import V2025_03_26, is_modern

_FOR_ANY_SERVER = (
    None,
    *(f"Bearer {one}" for one in (Token.JUNK, Token.FORGED)),
    *("Bearer", "Bearer \xe9", "Bearer a.b.c", "Bearer a b", "Basic YTph"),
)
_BAD = (Token.EXPIRED, Token.EXPIRED_AT_ZERO, Token.FOREIGN, Token.SIBLING, Token.NARROW)
_FOR_THE_REFERENCE = (
    *(f"Bearer {one}" for one in _BAD),
    *(f"{scheme}{Token.GOOD}" for scheme in ("bearer ", "BEARER ", "Bearer  ", "Basic ", "")),
)


def showing(step: Send, credentials: str | None, to: Destination | None = None) -> Send:
    method = step.http.method if step.http else "POST"
    return replace(step, http=Http(method, ((AUTHORIZATION, credentials),), to))


def _bare(verb: str) -> Send:
    return Send(b"", http=Http(verb))


def opening(revision: str) -> Send:
    return Send.json(messages.harmless(revision) if is_modern(revision) else messages.initialize(revision))


def discovery(revision: str) -> Case:
    """All that a client with no token can learn. The GET is for a server that has only HTTP+SSE."""
    looks = (
        Send(b"", http=Http("GET", ((AUTHORIZATION, None), ("Accept", "application/json")), to))
        for to in METADATA
    )
    steps = (showing(opening(revision), None), showing(_bare("GET"), None), *looks)
    return Case(revision, steps, False, "metadata", transport="http")


def sweep_tokens(revision: str, *, is_admitted: bool, is_reference: bool) -> Iterator[Case]:
    """`is_admitted` if the harness has credentials that open a session."""
    if revision < V2025_03_26:
        return
    yield discovery(revision)

    def case(*steps: Send, handshake: bool) -> Case:
        return Case(revision, steps, handshake, "tokens", transport="http")

    first, listing = opening(revision), Send.json(messages.request(revision, "tools/list"))
    for credentials in (*_FOR_ANY_SERVER, *(_FOR_THE_REFERENCE if is_reference else ())):
        yield case(showing(first, credentials), handshake=False)
    yield case(showing(_bare("GET"), f"Bearer {Token.JUNK}"), handshake=False)
    yield case(showing(first, None, Destination.TOKEN_IN_QUERY), handshake=False)
    if is_admitted and not is_modern(revision):
        # A session that a good token has opened must not vouch for the requests that follow.
        later = [None, f"Bearer {Token.JUNK}"]
        later += [f"Bearer {one}" for one in (Token.EXPIRED, Token.NARROW)] * is_reference
        for verb, credentials in product(("GET", "DELETE"), later):
            # The plainest comes first, so that a gap is reported only if the rest of the guard holds.
            yield case(
                *(showing(step, credentials) for step in (first, listing, _bare(verb))), handshake=True
            )
        for step in (listing, _bare("GET"), _bare("DELETE")) if is_reference else ():
            yield case(showing(step, f"Bearer {Token.OTHER_USERS}"), handshake=True)
