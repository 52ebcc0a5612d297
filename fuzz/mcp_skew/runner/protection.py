"""Find out whether a server behind a URL asks for a token, and whether the user's credentials get in."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from hypothesis_mcp.case.tokens import AUTHORIZATION
from hypothesis_mcp.generate.server_auth import discovery, opening
from hypothesis_mcp.spec.revisions import LEGACY, V2025_03_26
from mcp_skew.model.profile import Profile, Protection, RevisionProfile
from mcp_skew.oracle.protection import Discovery
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.runner.asking import add_note
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.negotiation import Negotiation
from mcp_skew.targets.errors import DidNotStart, NoSuchTransport
from mcp_skew.targets.launch import Url

_OTHER_CREDENTIALS = ", though it may take your other headers or the URL's query for credentials"


async def probe_protection(runner: CaseRunner, server: Url, wanted: Sequence[str]) -> Profile:
    """Raises NoSuchTransport if it serves a client that has no token, and DidNotStart if it refuses the user's."""
    given = {name.lower() for name, _ in server.headers}
    case = discovery(LEGACY[-1])
    played = await runner.play_alone(
        replace(case, steps=(*case.steps, opening(case.revision))), timeout_fraction=1
    )
    view = played.view
    assert isinstance(view, ServerView)
    found, first, last = Discovery.of(view), view.all_http[:1], view.all_http[-1:]
    if not first or first[0].succeeded or not (found.refusal or found.resource_metadata):
        has_others = given - {AUTHORIZATION.lower()} or urlsplit(server.url).query
        raise NoSuchTransport("it asks for no token" + _OTHER_CREDENTIALS * bool(has_others))
    if last[0].status in (401, 403) and AUTHORIZATION.lower() in given:
        raise DidNotStart(
            f"It gave HTTP {last[0].status} for the credentials in your Authorization header. "
            "Give valid ones, or leave the header out to check only what needs none"
        )
    protection = Protection.OAUTH if found.is_oauth else Protection.OTHER
    if last[0].status in (404, 405):
        add_note(
            runner, "it takes no POST here, as over HTTP+SSE, and its endpoint for messages is not tested"
        )
    elif last[0].status not in (401, 403):
        with suppress(DidNotStart):
            return replace(await Negotiation(runner).profile(), protection=protection)
    # It will not say which revisions it speaks, so it is held to the one that asks least of what it has.
    is_old = found.is_oauth and not (found.named or found.resource_metadata)
    revisions = [one for one in wanted if one >= V2025_03_26] or [V2025_03_26 if is_old else LEGACY[-1]]
    add_note(
        runner, f"with no session it does not say what it speaks, so {' and '.join(revisions)} is assumed"
    )
    return Profile(dict.fromkeys(revisions, RevisionProfile()), protection=protection, is_admitted=False)
