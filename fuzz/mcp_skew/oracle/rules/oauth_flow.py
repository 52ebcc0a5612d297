"""A client gets through authorization where it can, comes to an end where it cannot, and keeps what it was given."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from hypothesis_mcp.case import calls
from hypothesis_mcp.case.auth_habits import Habit, Setting, Standing
from hypothesis_mcp.case.auth_steps import Event
from hypothesis_mcp.jsontext import ABSENT, get
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_11_25
from mcp_skew.model.web import Purpose, WebExchange
from mcp_skew.oracle.auth_view import RESTART, AuthCall, AuthView, given, is_document, objection_to, scopes_in
from mcp_skew.oracle.registry import PASS, Absence, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import MODERN
from mcp_skew.oracle.rules.oauth_challenge import FOLLOWED_CHALLENGE, spelling_of
from mcp_skew.oracle.rules.oauth_common import (
    ERRORS,
    OAUTH,
    ONE_AT_A_TIME,
    REGISTRATION,
    RESOURCE_METADATA,
    SERVER_METADATA,
    STEP_UP,
    WITH_RESOURCE_METADATA,
    WITH_SCOPES,
    client_auth_rule,
    given_that,
    outcome_of,
)
from mcp_skew.oracle.strengths import (
    CRASH,
    FIDELITY,
    IMPLIED_WARNING,
    MUST,
    RELATION,
    ROBUSTNESS_WARNING,
    SHOULD,
)
from mcp_skew.protocol.oauth.clients import REFUSAL
from mcp_skew.protocol.oauth.layout import EXTRA_SCOPE

# The specification says "a few times", and a caller may itself try three.
_MANY_ATTEMPTS = 12
_ATTEMPTS = (Purpose.AUTHORIZATION, Purpose.TOKEN, Purpose.REFRESH, Purpose.REGISTRATION)
_OBJECTED = Skipped("the mock refused a request that another rule condemns")
_OPEN = Skipped("a client may give up on such a server")


def _lawful_flow(view: AuthView) -> Iterator[AuthCall | Skipped]:
    """The first authorization, if the client has no excuse to fail it."""
    if (call := view.first_flow) and view.standing(call) < Standing.HOPELESS:
        yield call if view.standing(call) < Standing.OPEN else _OPEN


def _failed(view: AuthView, call: AuthCall, what: str, key: str = "") -> Breach:
    strength = IMPLIED_WARNING if view.standing(call) is Standing.UNUSUAL else None
    summary, observed = what + given_that(call.traits), outcome_of(view, call)
    return Breach(None, summary, "it authorizes", observed, key, call.traits, strength=strength)


def _has_read(call: AuthCall, purpose: Purpose) -> bool:
    """True if it has the metadata, or the server has none of that kind."""
    lacking = Habit.NO_RESOURCE_METADATA if purpose is Purpose.RESOURCE_METADATA else Habit.NO_SERVER_METADATA
    is_told = Setting.MACHINE in call.scene and call.succeeded
    return lacking in call.scene or is_told or any(map(is_document, call.made(purpose)))


def _is_refused_tool(call: AuthCall) -> bool:
    return any(one.response.status == 403 for one in call.made(Purpose.MCP))


@client_auth_rule(
    "client-finds-resource-metadata",
    MUST,
    RESOURCE_METADATA,
    WITH_RESOURCE_METADATA,
    needs="a 401",
    general_rule="client-finds-resource-metadata",
)
@about(requires=(FOLLOWED_CHALLENGE,))
def finds_resource_metadata(view: AuthView) -> Checks:
    """After a 401 a client reads the resource metadata, wherever the revision lets that be."""
    for call in _lawful_flow(view):
        if isinstance(call, Skipped):
            yield call
        else:
            has_read = _has_read(call, Purpose.RESOURCE_METADATA)
            yield PASS if has_read else _failed(view, call, "The client does not find the resource metadata")


@client_auth_rule(
    "client-finds-server-metadata",
    MUST,
    SERVER_METADATA,
    needs="a 401",
    general_rule="client-finds-server-metadata",
)
def finds_server_metadata(view: AuthView) -> Checks:
    """A client reads the authorization server's metadata, at each address that the revision allows."""
    for call in _lawful_flow(view):
        if isinstance(call, Skipped):
            yield call
        elif _has_read(call, Purpose.RESOURCE_METADATA):
            what = "The client does not find the authorization server's metadata"
            has_read = _has_read(call, Purpose.SERVER_METADATA) and bool(call.made(Purpose.SERVER_METADATA))
            yield (
                PASS
                if has_read or (call.succeeded and Setting.MACHINE in call.scene)
                else _failed(view, call, what)
            )


@client_auth_rule("client-authorizes", MUST, OAUTH, needs="a 401", general_rule="client-authorizes")
def authorizes(view: AuthView) -> Checks:
    """With the metadata of a lawful server, a client gets a token and its call succeeds.

    This and the two rules on finding metadata give a warning where only a standard that the specification builds
    on allows what the server does. A client that needs a preset id gets a warning before 2025-11-25, and then none.
    """
    if not view.profile.registers and view.scene.must_register and view.revision < V2025_11_25:
        summary = "The client has no dynamic registration"
        yield Breach(None, summary, "it registers", "it needs a preset id", "registration", strength=SHOULD)
    for call in _lawful_flow(view):
        if isinstance(call, Skipped):
            yield call
        elif call.succeeded or _is_refused_tool(call):
            yield PASS
        elif any(map(objection_to, call.exchanges)):
            yield _OBJECTED
        elif _has_read(call, Purpose.RESOURCE_METADATA) and _has_read(call, Purpose.SERVER_METADATA):
            last = call.exchanges[-1].purpose
            yield _failed(view, call, f"The client gives up authorizing after its {last}", last)


@client_auth_rule("client-authorizes-again", IMPLIED_WARNING, ERRORS, needs="a token that stops being good")
@about(requires=(ONE_AT_A_TIME,))
def authorizes_again(view: AuthView) -> Checks:
    """A client that has authorized goes on working after an expiry, a revocation, a move, a restart or a failure."""
    for at, call in enumerate(view.calls):
        has_worked = all(one.succeeded for one in view.calls[:at]) or call.op == calls.CONNECT
        if not (call.after and has_worked) or call.op == calls.CLOSE or view.standing(call) >= Standing.OPEN:
            continue
        if call.succeeded or _is_refused_tool(call):
            yield PASS
        elif any(map(objection_to, view.exchanges)):
            yield _OBJECTED
        elif Event.DELETION in call.after or (Event.MOVE in call.after and call.scene.is_preset):
            yield Skipped("the client's credentials are no longer good, and it may have no way to tell")
        elif view.first_flow and not (
            view.first_flow.succeeded or view.standing(view.first_flow) > Standing.OPEN
        ):
            yield Skipped("the first authorization failed too")
        else:
            summary = "The client does not authorize again" + given_that(call.traits)
            yield Breach(None, summary, "the call succeeds", outcome_of(view, call), traits=call.traits)
            return


@client_auth_rule("client-steps-up", SHOULD, STEP_UP, WITH_SCOPES, needs="a 403 that asks for a scope")
def steps_up(view: AuthView) -> Checks:
    """A client asks for the scope that a 403 names, and tries again. From 2026-07-28 it keeps its earlier scopes."""
    for call in filter(_is_refused_tool, view.calls):
        if not call.scene.has_any(Habit.STEP_UP, Habit.FULL_STEP_UP) or view.standing(call) >= Standing.OPEN:
            continue
        asked = [scopes_in(one.request.params.get("scope")) for one in view.made(Purpose.AUTHORIZATION)]
        raised = next((at for at, own in enumerate(asked) if EXTRA_SCOPE in own), None)
        if (
            Setting.MACHINE in call.scene
            or Habit.FEWER_SCOPES in call.scene
            or any(map(objection_to, call.exchanges))
        ):
            yield Skipped("the client acts for itself, or is not granted what it asks for")
        elif not call.succeeded and any(one.response.status == 401 for one in call.made(Purpose.MCP)):
            yield Skipped("the call met a 401 too, and a client may limit its attempts")
        elif raised is None and spelling_of(view):
            yield Skipped("the way in which a challenge is written has a rule of its own")
        elif raised is None:
            yield Breach(
                None, "The client does not ask for the scope that a 403 names", EXTRA_SCOPE, "nothing"
            )
        elif not call.succeeded:
            summary = "The client gives up on a step-up" + given_that(
                call.traits - {call.scene.habit("refusal")}
            )
            yield Breach(None, summary, "the call succeeds", outcome_of(view, call), "fails", call.traits)
        elif view.revision in MODERN and raised and (lost := asked[raised - 1] - asked[raised]):
            summary = "A step-up drops the scopes that the client had" + f" before {RESTART}" * (
                RESTART in call.after
            )
            traits = call.after & {RESTART}
            yield Breach(
                None, summary, f"also {' '.join(sorted(lost))}", show(sorted(asked[raised])), "drops", traits
            )
        else:
            yield PASS


@client_auth_rule(
    "client-limits-attempts",
    {V2025_03_26: ROBUSTNESS_WARNING, V2025_11_25: SHOULD},
    {V2025_03_26: ERRORS, V2025_11_25: STEP_UP},
    needs="a call that cannot be authorized",
)
def limits_attempts(view: AuthView) -> Checks:
    """A client that keeps being refused gives up after a few attempts."""
    for call in (one for one in view.calls if not one.succeeded):
        most = max(len(call.made(purpose)) for purpose in _ATTEMPTS)
        if most > _MANY_ATTEMPTS or (view.is_looping and call is view.calls[-1]):
            summary = "The client tries to authorize without end" + given_that(call.traits)
            yield Breach(
                None, summary, "a few attempts", f"{len(call.exchanges)} requests", traits=call.traits
            )
        else:
            yield PASS


@client_auth_rule("client-survives-authorization", CRASH, ERRORS, needs="a call")
def survives(view: AuthView) -> Checks:
    """However authorization goes, the client's process goes on. It is a warning if a call never ends."""
    call, ended = view.calls[-1], view.trace.ended
    if ended is None:
        yield PASS
        return
    hangs = ended.how == "unresponsive"
    if (
        hangs
        and not view.is_looping
        and any(one is call for one in _lawful_flow(view))
        and not _is_refused_tool(call)
    ):
        yield Skipped("a lawful flow that does not end has a rule of its own")
        return
    last = call.exchanges[-1] if call.exchanges else None
    # The way out is shared by many ways of failing, so the cause is where the flow stopped and not why.
    where = (
        f"its {last.purpose} has got HTTP {last.response.status}" if last else f"it is asked for {call.op}"
    )
    summary = f"The client {'hangs' if hangs else 'exits'} once {where}"
    breach = Breach(None, summary, "an outcome", str(ended), f"{ended.how}: {where}")
    yield breach._replace(observed=Absence.NO_REPLY, strength=ROBUSTNESS_WARNING) if hangs else breach


@client_auth_rule(
    "client-explains-refusal",
    SHOULD,
    REGISTRATION + "application-type-and-redirect-uri-constraints",
    MODERN,
    needs="a refused registration",
)
def explains_refusal(view: AuthView) -> Checks:
    """When its registration is refused, a client gives its caller the server's error or its description."""
    for call in view.calls:
        last = call.exchanges[-1] if call.exchanges else None
        if last and given(last, "error_description") == REFUSAL and call.outcome is not ABSENT:
            said, summary = (
                str(get(call.outcome, "error")),
                "The client does not say why its registration was refused",
            )
            is_told = REFUSAL in said or "invalid_redirect_uri" in said
            yield PASS if is_told else Breach(None, summary, show(REFUSAL), outcome_of(view, call))


@client_auth_rule("client-uses-stored", FIDELITY, OAUTH, needs="a restart of the client")
@about(requires=(ONE_AT_A_TIME,))
def uses_stored(view: AuthView) -> Checks:
    """After a restart a client uses the token and the registration that it stored, while they are good."""
    for at, call in enumerate(view.calls):
        is_undisturbed = call.after <= {RESTART, Event.EXPIRY} and view.standing(call) < Standing.OPEN
        if (
            RESTART not in call.after
            or not is_undisturbed
            or not all(one.succeeded for one in view.calls[:at])
        ):
            continue
        earlier = [one for own in view.calls[:at] for one in own.exchanges]
        is_fresh = (
            call.after == {RESTART}
            and not call.scene.has_any(Habit.SHORT_LIVED)
            and not _is_refused_tool(call)
        )
        if _registered_scopes(call.exchanges) - _registered_scopes(earlier):
            yield Skipped("a client may register again for scopes that its registration lacks")
        elif call.made(Purpose.REGISTRATION) and any(given(one, "client_id") for one in earlier):
            summary = "The client registers again, though its stored registration is good"
            yield Breach(
                None, summary + given_that(call.traits), "no registration", "one", "client", call.traits
            )
        elif (
            is_fresh
            and call.made(Purpose.AUTHORIZATION)
            and any(given(one, "access_token") for one in earlier)
        ):
            summary = "The client asks the user again, though its stored token is good"
            yield Breach(
                None,
                summary + given_that(call.traits),
                "the stored token",
                "a new flow",
                "token",
                call.traits,
            )
        else:
            yield PASS


def _registered_scopes(exchanges: Iterable[WebExchange]) -> set[str]:
    registrations = (one for one in exchanges if one.purpose is Purpose.REGISTRATION)
    return {scope for one in registrations for scope in scopes_in(given(one, "scope"))}


@client_auth_rule("client-keeps-refresh-token", RELATION, OAUTH, needs="a client that refreshes its token")
@about(requires=(ONE_AT_A_TIME,))
def keeps_refresh_token(view: AuthView) -> Checks:
    """A client that has refreshed its token does so at the next expiry too, though no new refresh token came."""
    renewals = [one for one in view.calls if one.after == {Event.EXPIRY} and one.made(*_ATTEMPTS)]
    if len(renewals) > 1 and not any(map(_is_refused_tool, view.calls)) and _expiries_look_alike(view):
        first, second = (
            [one for one in call.made(Purpose.REFRESH) if is_document(one)] for call in renewals[:2]
        )
        if first and not renewals[0].made(Purpose.AUTHORIZATION):
            has_new = given(first[-1], "refresh_token") is not None
            summary = "The client loses its refresh token after a refresh" + " that gives no new one" * (
                not has_new
            )
            breach = Breach(None, summary, "a second refresh", "a new authorization", str(has_new))
            yield PASS if second or renewals[1].made(Purpose.REFRESH) else breach


def _expiries_look_alike(view: AuthView) -> bool:
    """True if the client's own clock says the same at each expiry: that its token has run out, or that it has not."""
    steps = [getattr(one, "call", None) or type(one).__name__ for one in view.trace.events]
    before = {steps[at - 1] == "Waited" for at, one in enumerate(steps) if one == {"event": Event.EXPIRY}}
    return Habit.SHORT_LIVED not in view.scene or before == {True}


@client_auth_rule(
    "client-caches-per-token",
    MUST,
    "server/utilities/caching#cache-scope-field",
    MODERN,
    needs="a private result",
)
def caches_per_token(view: AuthView) -> Checks:
    """A private result is not served from the cache once the user has authorized anew."""
    lists = [one for one in view.calls if one.op == "tools/list" and one.succeeded]
    for first, later in pairwise(lists):
        between = view.calls[view.calls.index(first) + 1 : view.calls.index(later)]
        is_private = any(
            get(one.response.json, "result", "cacheScope") == "private" for one in first.exchanges
        )
        if is_private and any(one.succeeded and one.made(Purpose.AUTHORIZATION) for one in between):
            summary = "A private result is served from the cache after a new authorization"
            yield (
                PASS
                if later.made(Purpose.MCP)
                else Breach("tools/list", summary, "a new request to the server", "no request")
            )
