"""Find out whether a server behind a URL asks for a token, and whether the user's credentials get in."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from hypothesis_mcp.generate.server_auth import discovery, opening
from hypothesis_mcp.spec.revisions import LEGACY, V2025_03_26
from mcp_skew.model.profile import Profile, Protection, RevisionProfile
from mcp_skew.oracle.protection import Discovery
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.runner.asking import add_note
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.negotiation import Negotiation
from mcp_skew.targets.errors import DidNotStart, NoSuchTransport


async def probe_protection(runner: CaseRunner, wanted: Sequence[str]) -> Profile:
    """Raises NoSuchTransport if it serves a client that has no token."""
    case = discovery(LEGACY[-1])
    played = await runner.play_alone(
        replace(case, steps=(*case.steps, opening(case.revision))), timeout_fraction=1
    )
    view = played.view
    assert isinstance(view, ServerView)
    found, first, last = Discovery.of(view), view.all_http[:1], view.all_http[-1:]
    if not first or first[0].succeeded or not (found.refusal or found.resource_metadata):
        raise NoSuchTransport("it asks for no token")
    protection = Protection.OAUTH if found.is_oauth else Protection.OTHER
    if last[0].status not in (401, 403, 404, 405):
        with suppress(DidNotStart):
            return replace(await Negotiation(runner).profile(), protection=protection)
    # It will not say which revisions it speaks, so it is held to the one that asks least of what it has.
    is_old = found.is_oauth and not (found.named or found.resource_metadata)
    revisions = [one for one in wanted if one >= V2025_03_26] or [V2025_03_26 if is_old else LEGACY[-1]]
    add_note(
        runner, f"without credentials it does not say what it speaks, so {' and '.join(revisions)} is assumed"
    )
    return Profile(dict.fromkeys(revisions, RevisionProfile()), protection=protection, is_admitted=False)
