"""A client does what the challenge of a 401 says, however that is written."""

from typing import NamedTuple

from hypothesis_mcp.case.auth_habits import Habit, Setting, Standing
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.model.web import Purpose
from mcp_skew.oracle.auth_view import AuthView, challenge_of, is_document, scopes_in
from mcp_skew.oracle.registry import PASS, Breach, Checks, Precondition, show
from mcp_skew.oracle.rules.oauth_common import (
    RESOURCE_METADATA,
    SCOPES,
    WITH_RESOURCE_METADATA,
    client_auth_rule,
)
from mcp_skew.oracle.strengths import IMPLIED_WARNING, MUST

_SCOPES = "the scopes"


class Miss(NamedTuple):
    what: str
    expected: str
    observed: str


def _asking_for(scopes: set[str]) -> str:
    return "an authorization request with " + (
        f"the scope {show(' '.join(sorted(scopes)))}" if scopes else "no scope"
    )


def _miss(view: AuthView) -> Miss | None:
    """The first thing in the first challenge that the client passed over."""
    if (call := view.first_flow) is None or view.standing(call) >= Standing.OPEN:
        return None
    if (refusal := call.refusal) is None:
        return None
    challenge, earlier = challenge_of(refusal), view.before(refusal)
    # Before this revision a challenge has no scope, and a client may find the same metadata in another way.
    is_binding = view.revision >= V2025_11_25
    looks = call.made(Purpose.RESOURCE_METADATA)
    named = challenge.get("resource_metadata") if looks and looks[0] not in earlier else None
    if named and looks[0].request.url != named and (is_binding or not any(map(is_document, looks))):
        return Miss("the metadata", named, looks[0].request.url)
    for one in (
        call.made(Purpose.AUTHORIZATION)[:1] if is_binding and Setting.OWN_SCOPE not in call.scene else ()
    ):
        asked, due = scopes_in(one.request.params.get("scope")), scopes_in(challenge.get("scope"))
        if not due <= asked or any("decoy" in scope for scope in asked):
            return Miss(_SCOPES, _asking_for(due), _asking_for(asked))
    return None


FOLLOWED_CHALLENGE = Precondition(lambda view: not _miss(view), "the client missed a part of the challenge")


def _acts_on_challenge(view: AuthView) -> bool:
    call = view.first_flow
    return bool(call and call.refusal and call.made(Purpose.RESOURCE_METADATA, Purpose.AUTHORIZATION))


def spelling_of(view: AuthView) -> Habit | None:
    habit = view.scene.habit("challenge")
    return None if habit in (Habit.NO_POINTER, Habit.NO_CHALLENGE) else habit


@client_auth_rule("client-follows-challenge", MUST, RESOURCE_METADATA, WITH_RESOURCE_METADATA, needs="a 401")
def follows_challenge(view: AuthView) -> Checks:
    """A client reads the resource metadata that a challenge names. From 2025-11-25 it asks for its scopes too."""
    if _acts_on_challenge(view) and not spelling_of(view):
        if miss := _miss(view):
            summary = f"The client passes over {miss.what} that a challenge names"
            clause = Clause.on(view.revision, SCOPES) if miss.what == _SCOPES else None
            yield Breach(None, summary, miss.expected, miss.observed, miss.what, clause=clause)
        else:
            yield PASS


@client_auth_rule(
    "client-parses-challenge",
    MUST,
    RESOURCE_METADATA,
    WITH_RESOURCE_METADATA,
    needs="a challenge that is written unusually",
    general_rule=follows_challenge.name,
)
def parses_challenge(view: AuthView) -> Checks:
    """It does so in each way that HTTP lets a challenge be written. Spaces around an equals sign give a warning."""
    if _acts_on_challenge(view) and (habit := spelling_of(view)):
        if miss := _miss(view):
            strength = IMPLIED_WARNING if habit.standing is Standing.UNUSUAL else None
            yield Breach(
                None, f"The client misreads {habit}", miss.expected, miss.observed, habit, strength=strength
            )
        else:
            yield PASS
