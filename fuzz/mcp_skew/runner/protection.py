"""Find out whether a server behind a URL asks for a token, and whether the user's credentials get in."""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from hypothesis_mcp.case import Case, Http, Send
from hypothesis_mcp.case.tokens import AUTHORIZATION, Token
from hypothesis_mcp.generate.server_auth import discovery, opening, showing
from hypothesis_mcp.spec.revisions import LEGACY, V2025_03_26
from mcp_skew.model.profile import Profile, Protection, RevisionProfile
from mcp_skew.oracle.protection import Discovery, Shown, requests_showing
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.runner.asking import add_note
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.negotiation import Negotiation
from mcp_skew.targets.errors import DidNotStart, NoSuchTransport
from mcp_skew.targets.launch import Url

_OTHER_CREDENTIALS = ", though it may take your other headers or the URL's query for credentials"
_REFUSALS = (401, 403)
_NO_POSTS = (404, 405)


async def probe_protection(runner: CaseRunner, server: Url, wanted: Sequence[str]) -> Profile:
    """Raises NoSuchTransport if it serves a client that has no token, and DidNotStart if it refuses the user's."""
    if wanted and max(wanted) < V2025_03_26:
        raise NoSuchTransport(
            f"{max(wanted)} has no authorization, so leave out --revision to test its guard"
        )
    given = {name.lower() for name, _ in server.headers}
    has_token, case = AUTHORIZATION.lower() in given, discovery(LEGACY[-1])
    view = await _played(runner, replace(case, steps=(*case.steps, opening(case.revision))))
    found, first, last = Discovery.of(view), view.all_http[:1], view.all_http[-1:]
    if not first or first[0].succeeded or not (found.refusal or found.resource_metadata):
        is_open = any(one.succeeded for one, _ in requests_showing(view, Shown.NOTHING))
        if first and first[0].status and not is_open:
            raise NoSuchTransport(
                f"it gives HTTP {first[0].status} there, and not the 401 that asks for a token"
            )
        has_others = given - {AUTHORIZATION.lower()} or urlsplit(server.url).query
        raise NoSuchTransport("it asks for no token" + _OTHER_CREDENTIALS * bool(has_others))
    if has_token and view.trace.ended:
        # The harness checks with the user's token that the server is alive, so the last request may be ours.
        raise DidNotStart(
            "It asks for a token, and once it was sent yours, it gave a server error or no answer"
        )
    protection = Protection.OAUTH if found.is_oauth else Protection.OTHER
    status, why_no_session = last[0].status, "which needs a token in --header"
    if has_token and status not in (*_REFUSALS, *_NO_POSTS):
        try:
            return replace(await Negotiation(runner).profile(), protection=protection)
        except DidNotStart as error:
            why_no_session = f"as none could be opened: {str(error).splitlines()[0]}"
    # A server of HTTP+SSE may answer any POST with 400, whatever its token, and guard only a GET.
    has_stream = False
    if has_token and status in (400, *_NO_POSTS):
        last = (await _played(runner, replace(case, steps=(Send(b"", http=Http("GET")),)))).all_http
        has_stream = any(one.is_sse for one in last)
    elif status == 400 and found.refusal:
        made_up = showing(opening(case.revision), f"Bearer {Token.JUNK}")
        tried = (await _played(runner, replace(case, steps=(made_up,)))).all_http
        has_stream = all(one.status == 400 for one in tried)
    if has_token and (refusal := next((one.status for one in last if one.status in _REFUSALS), None)):
        raise DidNotStart(
            f"It gave HTTP {refusal} for the credentials in your Authorization header. "
            "Give valid ones, or leave the header out to check only what needs none"
        )
    if takes_posts := not (status in _NO_POSTS or (status == 400 and has_stream)):
        add_note(runner, f"its guard was not tested within a session, {why_no_session}")
    else:
        advice = "" if has_token else " (a token in --header would show whether that is so)"
        add_note(
            runner,
            f"it seems to take no POST here, as over HTTP+SSE{advice}, so only the guard on a GET is tested",
        )
    # It will not say which revisions it speaks, so it is held to the one that asks least of what it has.
    is_old = found.is_oauth and not (found.named or found.resource_metadata)
    revisions = [one for one in wanted if one >= V2025_03_26] or [V2025_03_26 if is_old else LEGACY[-1]]
    add_note(
        runner, f"with no session it does not say what it speaks, so {' and '.join(revisions)} is assumed"
    )
    assumed = dict.fromkeys(revisions, RevisionProfile())
    return Profile(assumed, protection=protection, is_admitted=False, takes_posts=takes_posts)


async def _played(runner: CaseRunner, case: Case) -> ServerView:
    view = (await runner.play_alone(case, timeout_fraction=1)).view
    assert isinstance(view, ServerView)
    return view
