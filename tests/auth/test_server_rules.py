"""Each rule on a protected server catches a planted fault in the real sweep, and spares a look-alike."""

from functools import cache

import pytest

from auth.guard import runner_of
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.generate.server_auth import sweep_tokens
from hypothesis_mcp.generate.two_users import sweep_two_users
from hypothesis_mcp.spec.revisions import V2025_03_26 as B
from hypothesis_mcp.spec.revisions import V2025_06_18 as C
from hypothesis_mcp.spec.revisions import V2025_11_25 as D
from hypothesis_mcp.spec.revisions import V2026_07_28 as E
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.variant import AUTH_MODE
from mcp_skew.oracle.rules import RULES
from mcp_skew.transport.connection import run_virtual

OWN = {
    name.removeprefix("auth-")
    for name, rule in RULES.items()
    if (rule.role, rule.mode) == ("server", AUTH_MODE)
}
# Only a server behind a URL can have authorization of another kind. test_url.py has both servers for that rule.
OWN -= {"follows-specification"}

# The rule, the basis of its finding, the fault, and a revision that condemns it.
PLANTED = [
    ("token-required", "MUST", "reads_the_query", C),
    ("token-required", "MUST", "trusts_sessions", D),
    ("token-required", "MUST", "guards_no_delete", D),
    ("token-required", "MUST", "answers_403", E),
    ("invalid-token", "MUST", "ignores_expiry", E),
    ("invalid-token", "MUST", "ignores_signatures", B),
    ("invalid-token", "implied", "takes_0_for_no_expiry", E),
    ("audience", "MUST", "ignores_audience", C),
    ("audience", "MUST", "compares_prefixes", E),
    ("scope", "MUST", "ignores_scopes", E),
    ("scope", "MUST", "calls_narrow_invalid", B),
    ("scope-challenge", "SHOULD", "names_no_needed_scope", D),
    ("good-token", "implied", "wants_a_capital", E),
    ("challenge", "MUST", "has_no_challenge", B),
    ("challenge", "MUST", "names_no_metadata", C),
    ("session-bound", "robustness", "shares_sessions", D),
    ("resource-metadata", "MUST", "publishes_nothing", C),
    ("resource-metadata", "MUST", "guards_its_metadata", E),
    ("resource-metadata", "MUST", "names_no_issuer", E),
    ("resource-identifier", "MUST", "names_another_resource", E),
    ("resource-identifier", "implied", "names_its_origin", E),
    ("server-metadata", "SHOULD", "has_only_default_endpoints", B),
    ("redirect-uri", "MUST", "redirects_anywhere", B),
    ("task-bound", "MUST", "shares_tasks", D),
    ("task-bound", "MUST", "shares_tasks", E),
    ("task-bound", "MUST", "lets_anyone_cancel", E),
    ("elicitation-bound", "MUST", "takes_anyones_answer", D),
    ("names-scopes", "SHOULD", "names_no_scope", D),
    ("names-scopes", "SHOULD", "wants_offline_access", E),
    ("https", "MUST", "names_a_plain_issuer", E),
]
# A gap in the guard lets every bad token through.
ALSO = {
    "trusts_sessions": {"invalid-token", "scope", "session-bound"},
    "guards_no_delete": {"invalid-token", "scope", "session-bound"},
    "answers_403": {"invalid-token"},
    # The model does not ask what the reference asks.
    "takes_anyones_answer": {"question-as-declared"},
}
# The rule, and a server that comes close to breaking it. Some have a fault from above, where that is lawful.
LOOK_ALIKES = [
    ("token-required", "reads_the_query", B),
    ("invalid-token", "answers_400_to_nonsense", E),
    ("audience", "forbids_foreign_tokens", C),
    ("audience", "ignores_audience", B),
    ("scope", "", D),
    ("scope-challenge", "names_no_needed_scope", C),
    ("scope-challenge", "spells_oddly", E),
    ("good-token", "wants_one_space", E),
    ("challenge", "spells_oddly", C),
    ("session-bound", "forbids_other_users", D),
    ("resource-metadata", "publishes_elsewhere", E),
    ("resource-identifier", "publishes_at_the_root", E),
    ("resource-identifier", "adds_a_slash", E),
    ("server-metadata", "has_only_server_metadata", B),
    ("names-scopes", "wants_offline_access", D),
    ("redirect-uri", "redirects_to_its_login", B),
    ("task-bound", "", D),
    ("task-bound", "acknowledges_any_cancellation", E),
    ("elicitation-bound", "", D),
    ("https", "names_a_local_issuer", E),
]


@cache
def two_users(revision):
    catalog = runner_of(generating=True).target.profile.by_revision[revision].catalog
    return list(sweep_two_users(Scenes(VENDORED[revision], catalog)))


def judged(fault, revision, omitted=()):
    runner = runner_of(fault, omitted)
    cases = [*sweep_tokens(revision, is_admitted=True, is_reference=True), *two_users(revision)]
    return [run_virtual(runner.play(one)).judgement for one in cases]


def broken(judgements):
    failures = (failure for one in judgements for failure in one.failures)
    return {(one.cause.rule.removeprefix("auth-"), one.basis) for one in failures}


@pytest.mark.parametrize(("rule", "basis", "fault", "revision"), PLANTED)
def test_a_fault_breaks_its_own_rule(rule, basis, fault, revision):
    found = {one for one in broken(judged(fault, revision)) if one[0] not in ALSO.get(fault, ())}
    # A server that ignores expiry takes an expiry of 0 too.
    assert found == {(rule, basis), *[(rule, "implied")] * (fault == "ignores_expiry")}


@pytest.mark.parametrize(("rule", "quirk", "revision"), LOOK_ALIKES)
def test_a_look_alike_is_not_condemned(rule, quirk, revision):
    judgements = judged(quirk, revision)
    assert broken(judgements) == set()
    is_checked = any(f"auth-{rule}" in one.exercised for one in judgements)
    assert is_checked == bool(RULES[f"auth-{rule}"].on(revision))


def test_every_rule_has_a_fault_and_a_look_alike():
    assert {row[0] for row in PLANTED} == {row[0] for row in LOOK_ALIKES} == OWN


@pytest.mark.parametrize(
    ("check", "excused", "neighbour", "rule"),
    [
        ("audience", "ignores_audience", "ignores_expiry", "invalid-token"),
        ("sessions", "shares_sessions", "trusts_sessions", "token-required"),
        ("metadata", "publishes_nothing", "has_no_challenge", "challenge"),
    ],
)
def test_a_check_that_an_sdk_leaves_to_the_author_excuses_nothing_else(check, excused, neighbour, rule):
    judgements = judged(excused, D, [check])
    assert (broken(judgements), any(one.skips for one in judgements)) == (set(), True)
    assert (rule, "MUST") in broken(judged(neighbour, D, [check]))


@pytest.mark.parametrize(
    ("fault", "summary"),
    [
        ("ignores_expiry", "A request with an expired token is served"),
        ("trusts_sessions", "A request in a session with an expired token is served"),
        ("guards_no_delete", "A DELETE in a session with an expired token is served"),
    ],
)
def test_a_token_that_gets_through_is_reported_once_at_the_widest_gap(fault, summary):
    summaries = {failure.summary for one in judged(fault, D) for failure in one.failures}
    assert {one for one in summaries if "an expired token" in one} == {summary}
