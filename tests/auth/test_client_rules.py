"""Each rule on a client's authorization catches a planted fault in the real sweep, and spares a look-alike."""

import json
from functools import cache
from itertools import islice

import pytest

from auth.target import runner_of
from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.case.auth_habits import Habit as H
from hypothesis_mcp.case.auth_habits import Setting as S
from hypothesis_mcp.case.auth_steps import Event, Scene, is_playable
from hypothesis_mcp.generate.client_auth import auth_case, auth_cases, sweep_auth
from hypothesis_mcp.spec.revisions import V2025_03_26 as B
from hypothesis_mcp.spec.revisions import V2025_06_18 as C
from hypothesis_mcp.spec.revisions import V2025_11_25 as D
from hypothesis_mcp.spec.revisions import V2026_07_28 as E
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.model.variant import AUTH_MODE
from mcp_skew.oracle.rules import RULES
from mcp_skew.runner.probe import probe
from mcp_skew.search.drawing import draw
from mcp_skew.transport.connection import run_virtual
from mcp_skew.triage.check import check, inapplicable
from mcp_skew.triage.reproduce import reproduce
from mcp_skew.triage.suspects import Example, Suspect

OWN = {
    name.removeprefix("client-")
    for name, rule in RULES.items()
    if (rule.role, rule.mode) == ("client", AUTH_MODE)
}

# The rule, the basis of its finding, the fault, and the revision and the scene of the sweep's cases that show it.
PLANTED = [
    ("follows-challenge", "MUST", "ignores_the_pointer", C, [H.METADATA_ELSEWHERE]),
    ("follows-challenge", "MUST", "ignores_the_scope", D, [H.CHALLENGED_SCOPES]),
    ("parses-challenge", "MUST", "wants_quotes", D, [H.BARE_VALUES, H.CHALLENGED_SCOPE]),
    ("parses-challenge", "MUST", "wants_small_letters", C, [H.OTHER_CASE, H.METADATA_ELSEWHERE]),
    ("parses-challenge", "MUST", "searches_challenges", D, [H.LOOK_ALIKES]),
    ("parses-challenge", "implied", "wants_no_spaces", D, [H.SPACED, H.CHALLENGED_SCOPE]),
    ("discovery-order", "MUST", "tries_the_root_first", D, [H.NO_POINTER]),
    ("server-metadata-order", "MUST", "tries_openid_first", D, [H.ISSUER_PATH]),
    ("metadata-version", "SHOULD", "names_no_version", B, []),
    ("checks-resource", "MUST", "takes_any_resource", C, [H.FOREIGN_RESOURCE]),
    ("checks-resource", "MUST", "compares_prefixes", E, [H.PREFIX_RESOURCE]),
    ("checks-issuer", "MUST", "takes_any_issuer", E, [H.OTHER_TENANT]),
    ("requires-pkce", "MUST", "assumes_pkce", D, [H.NO_PKCE]),
    ("checks-iss", "MUST", "ignores_iss", E, [H.MISSING_ISS]),
    ("checks-iss", "MUST", "normalises_iss", E, [H.SLASHED_ISS]),
    ("checks-iss", "MUST", "shows_errors_first", E, [H.DENIED, H.WRONG_ISS]),
    ("checks-state", "SHOULD", "sends_no_state", C, []),
    ("checks-state", "SHOULD", "ignores_state", C, [H.WRONG_STATE]),
    ("finds-resource-metadata", "MUST", "tries_only_the_path", D, [H.NO_POINTER, H.METADATA_AT_ROOT]),
    ("finds-resource-metadata", "MUST", "authorizes_unasked", D, [H.METADATA_ELSEWHERE]),
    ("finds-server-metadata", "MUST", "knows_no_openid", D, [H.OPENID]),
    (
        "finds-server-metadata",
        "implied",
        "goes_on_only_after_404",
        D,
        [H.MISSING_IS_403, H.ISSUER_PATH, H.OPENID_APPENDED],
    ),
    ("authorizes", "MUST", "wants_a_capital", E, [H.LOWER_BEARER]),
    ("authorizes-again", "implied", "authorizes_once", D, [H.NO_REFRESH_TOKEN]),
    ("steps-up", "SHOULD", "never_steps_up", D, [H.STEP_UP]),
    ("steps-up", "SHOULD", "refreshes_for_scopes", D, [H.STEP_UP]),
    ("steps-up", "SHOULD", "forgets_its_scopes", E, [H.STEP_UP, H.CHALLENGED_SCOPE]),
    ("limits-attempts", "SHOULD", "tries_for_ever", D, [H.ENDLESS_STEP_UP]),
    ("limits-attempts", "robustness", "tries_for_ever", C, [H.ENDLESS_401]),
    ("survives-authorization", "robustness", "dies_of_a_page", D, [H.TOKEN_PAGE]),
    ("survives-authorization", "robustness", "hangs_when_it_fails", D, [H.DENIED]),
    ("explains-refusal", "SHOULD", "hides_refusals", E, [H.REGISTRATION_REFUSED]),
    ("uses-stored", "fidelity", "forgets_its_registration", D, [H.NO_SESSION]),
    ("uses-stored", "fidelity", "forgets_its_tokens", D, [H.NO_SESSION]),
    ("uses-stored", "fidelity", "registers_for_no_reason", D, [H.STEP_UP, H.CHALLENGED_SCOPE]),
    ("keeps-refresh-token", "relation", "overwrites_its_refresh_token", D, [H.LASTING_REFRESH_TOKEN]),
    ("caches-per-token", "MUST", "shares_its_cache", E, [H.PRIVATE_LISTS]),
    ("oauth-requests", "MUST", "replaces_the_query", D, [H.ENDPOINT_QUERIES]),
    ("oauth-requests", "MUST", "authenticates_twice", D, [S.ASKS_FOR_BASIC]),
    ("oauth-requests", "MUST", "never_rotates", D, [H.NO_SESSION]),
    ("oauth-requests", "implied", "does_not_encode", D, [H.ODD_SECRETS, S.PRESET_SECRET]),
    ("oauth-requests", "robustness", "has_no_lock", D, []),
    ("uses-pkce", "MUST", "uses_no_pkce", B, []),
    ("uses-pkce", "MUST", "takes_the_first_method", D, [H.PLAIN_FIRST]),
    ("uses-pkce", "MUST", "has_one_verifier", D, [H.NO_REFRESH_TOKEN]),
    ("names-resource", "MUST", "refreshes_without_resource", C, []),
    ("names-resource", "MUST", "names_its_issuer", C, [H.DEEP_PATH]),
    ("names-resource", "SHOULD", "names_the_origin", C, [H.DEEP_PATH]),
    ("chooses-scopes", "SHOULD", "asks_for_every_scope", D, [H.ISSUER_SCOPES]),
    ("redirect-uri", "MUST", "redirects_in_the_clear", D, [S.BARE_REDIRECT]),
    ("application-type", "MUST", "names_no_type", E, [H.NO_PATH]),
    ("application-type", "SHOULD", "says_it_is_on_the_web", E, [H.NO_PATH]),
    ("registers-as-told", "fidelity", "renames_itself", D, [H.NO_PATH]),
    ("registers-as-told", "fidelity", "always_posts", D, [S.ASKS_FOR_BASIC]),
    ("registration-order", "SHOULD", "always_registers", D, [S.PRESET]),
    ("registration-order", "SHOULD", "always_registers", E, [H.DOCUMENTS, S.DOCUMENT]),
    ("id-document", "MUST", "cuts_its_document", D, [H.DOCUMENTS, S.DOCUMENT]),
    ("registers-anew", "MUST", "keeps_its_registration", E, []),
    ("registers-anew", "implied", "keeps_its_registration", D, []),
    ("token-in-header", "MUST", "adds_its_token_to_the_url", D, [H.NO_PATH]),
    ("token-in-header", "MUST", "deletes_without_a_token", D, [H.NO_PATH]),
    ("sends-own-token", "MUST", "bears_its_refresh_token", D, [H.NO_PATH]),
    ("keeps-secrets", "MUST", "refreshes_anywhere", E, []),
    ("retries-alike", "implied", "retries_without_accept", D, [H.NO_PATH]),
    ("uses-callers-http", "fidelity", "discovers_on_its_own", D, [S.OWN_HTTP_CLIENT]),
    ("auth-headers", "fidelity", "deletes_without_headers", D, [S.OWN_HEADER]),
]
# What follows from a fault, beside the rule that it breaks.
ALSO = {
    "keeps_its_registration": {"authorizes-again"},
    "cuts_its_document": {"authorizes", "registration-order"},
    "adds_its_token_to_the_url": {"retries-alike"},
    "bears_its_refresh_token": {"authorizes", "keeps-secrets"},
}
# The rule, and a client that comes close to breaking it. Most have a fault from above, where that is lawful.
LOOK_ALIKES = [
    ("follows-challenge", "ignores_the_pointer", C, [H.METADATA_AT_ROOT]),
    ("follows-challenge", "ignores_the_scope", C, [H.CHALLENGED_SCOPES]),
    ("parses-challenge", "wants_small_letters", D, [H.OTHER_CASE]),
    ("discovery-order", "tries_the_root_first", D, [H.NO_PATH, H.NO_POINTER]),
    ("server-metadata-order", "tries_a_place_of_its_own", D, [H.ISSUER_PATH, H.OPENID_APPENDED]),
    ("server-metadata-order", "tries_openid_first", C, [H.ISSUER_PATH]),
    ("metadata-version", "names_no_version", C, [H.NO_PATH]),
    ("checks-resource", "takes_any_resource", D, [H.ORIGIN_RESOURCE]),
    ("checks-issuer", "forgives_a_slash", E, [H.RESPELLED_ISSUER]),
    ("requires-pkce", "assumes_pkce", C, [H.NO_PKCE]),
    ("requires-pkce", "", D, [H.NO_RESOURCE_METADATA, H.NO_SERVER_METADATA]),
    ("checks-iss", "ignores_iss", D, [H.WRONG_ISS]),
    ("checks-iss", "shows_errors_first", E, [H.DENIED]),
    ("checks-state", "sends_no_state", B, []),
    ("finds-resource-metadata", "tries_only_the_path", C, [H.NO_POINTER, H.METADATA_AT_ROOT]),
    ("finds-server-metadata", "knows_no_openid", C, [H.OPENID]),
    ("authorizes", "", E, [H.ONLY_PLAIN]),
    ("authorizes", "renews_early", E, [H.SHORT_LIVED, H.REFRESH_REFUSED]),
    ("chooses-scopes", "authorizes_unasked", E, [H.CHALLENGED_SCOPE, H.SUPPORTED_SCOPES]),
    ("authorizes", "takes_the_last_server", E, [H.TWO_SERVERS]),
    ("authorizes-again", "", D, [H.REFRESH_500]),
    ("steps-up", "forgets_its_scopes", D, [H.STEP_UP, H.CHALLENGED_SCOPE]),
    ("steps-up", "never_steps_up", D, [H.FORBIDDEN_TOOL]),
    ("limits-attempts", "tries_ten_times", D, [H.ENDLESS_STEP_UP]),
    ("survives-authorization", "", D, [H.TOKEN_PAGE]),
    ("explains-refusal", "gives_only_the_code", E, [H.REGISTRATION_REFUSED]),
    ("uses-stored", "forgets_its_refresh_token", D, []),
    ("uses-stored", "registers_for_new_scopes", D, [H.STEP_UP, H.CHALLENGED_SCOPE]),
    ("retries-alike", "asks_for_a_challenge", E, [H.NO_PATH]),
    ("auth-headers", "asks_for_a_challenge", D, [S.OWN_HEADER]),
    ("keeps-refresh-token", "never_refreshes", D, [H.LASTING_REFRESH_TOKEN]),
    ("caches-per-token", "shares_its_cache", D, [H.PRIVATE_LISTS]),
    ("oauth-requests", "names_its_redirect_once", D, [H.ODD_CODE]),
    ("uses-pkce", "takes_the_first_method", C, [H.PLAIN_FIRST]),
    ("names-resource", "drops_the_query", D, [H.QUERY]),
    ("names-resource", "names_the_origin", D, [H.ORIGIN_RESOURCE]),
    ("chooses-scopes", "goes_offline", E, [H.OFFLINE_ACCESS]),
    ("redirect-uri", "redirects_to_ipv6", D, [S.BARE_REDIRECT]),
    ("application-type", "names_no_type", D, [H.NO_PATH]),
    ("registers-as-told", "adds_members", D, [H.ONLY_POST, S.ASKS_FOR_BASIC]),
    ("registration-order", "always_registers", D, [S.DOCUMENT]),
    ("id-document", "cuts_its_document", D, [S.DOCUMENT]),
    ("registers-anew", "keeps_its_registration", D, [H.TWO_SERVERS]),
    ("token-in-header", "writes_bearer_small", D, [H.ODD_TOKEN]),
    ("sends-own-token", "", E, [H.LATE_GUARD]),
    ("keeps-secrets", "", D, [H.ENDPOINTS_ELSEWHERE]),
    ("keeps-secrets", "", D, [H.OWN_ISSUER]),
    ("retries-alike", "marks_its_retries", D, [H.NO_PATH]),
    ("uses-callers-http", "discovers_on_its_own", D, [S.OWN_HEADER]),
    ("checks-resource", "", D, [H.RESPELLED_RESOURCE]),
    ("auth-headers", "shouts_header_names", D, [S.OWN_HEADER]),
]


@cache
def swept(revision):
    return list(sweep_auth(revision, thorough=True))


def cases_of(revision, parts):
    label = auth_case(revision, parts).label
    found = [one for one in swept(revision) if one.label == label]
    assert found, "the sweep has no such scene"
    return found


def judged(fault, cases):
    runner = runner_of(fault)
    return [run_virtual(runner.play(one)).judgement for one in cases]


def broken(judgements):
    return {
        (failure.cause.rule.removeprefix("client-"), failure.basis)
        for one in judgements
        for failure in one.failures
    }


@pytest.mark.parametrize(("rule", "basis", "fault", "revision", "parts"), PLANTED)
def test_a_fault_breaks_its_own_rule(rule, basis, fault, revision, parts):
    found = broken(judged(fault, cases_of(revision, parts)))
    assert {one for one in found if one[0] not in ALSO.get(fault, ())} == {(rule, basis)}


@pytest.mark.parametrize(("rule", "quirk", "revision", "parts"), LOOK_ALIKES)
def test_a_look_alike_is_not_condemned(rule, quirk, revision, parts):
    judgements = judged(quirk, cases_of(revision, parts))
    assert broken(judgements) == set()
    assert all(one.exercised for one in judgements)


def test_every_rule_has_a_fault_and_a_look_alike():
    assert {row[0] for row in PLANTED} == {row[0] for row in LOOK_ALIKES} == OWN


def test_a_correct_client_passes_every_rule():
    cases = [*sweep_auth(B, thorough=False), *swept(E), *islice(draw(auth_cases(D), 0), 40)]
    assert all(map(is_playable, cases))
    judgements = judged("", cases)
    assert broken(judgements) == set()
    assert {name for one in judgements for name in one.exercised} == {f"client-{name}" for name in OWN}


def test_a_client_that_cannot_authorize_is_still_found_to_speak_each_revision():
    assert run_virtual(probe(runner_of("uses_no_pkce"))).profile.revisions == [B, C, D, E]


def test_a_finding_is_shrunk_to_the_habit_and_the_steps_that_it_needs_and_replays():
    call, expiry = {"op": "tools/call"}, {"event": Event.EXPIRY}
    parts = [H.DEEP_PATH, H.OPENID, H.LASTING_REFRESH_TOKEN, S.OWN_HEADER]
    case = auth_case(D, parts, (call, {"op": "prompts/get"}, expiry, call, expiry, call, {"op": "close"}))
    runner = runner_of("overwrites_its_refresh_token")
    (failure,) = run_virtual(runner.play_alone(case)).judgement.failures
    (shrunk,) = run_virtual(reproduce(runner, Suspect.of(Example(failure, case))))
    opening, *story = (step.message for step in shrunk.case.steps)
    assert (Scene.of(opening), story) == (Scene(frozenset([H.LASTING_REFRESH_TOKEN])), [expiry, call] * 2)
    saved = SavedCase.from_json(json.loads(SavedCase(shrunk.case, rule=failure.cause.rule).text()))
    assert run_virtual(check(runner, saved)).state == "fails"
    assert run_virtual(check(runner_of(), saved, "passes")).state == "passes"


@pytest.mark.parametrize(
    ("opening", "later", "reason"),
    [
        ({"server": ["a deep path"]}, {"op": "close"}, '"server" has the unknown phrase "a deep path"'),
        ({"auth": "none"}, {"op": "close"}, '"auth" is not a list'),
        ({"server": [H.NO_PATH, H.QUERY]}, {"op": "close"}, f'both "{H.NO_PATH}" and "{H.QUERY}"'),
        ({"server": [H.NO_SERVER_METADATA, H.NO_PKCE]}, {"op": "close"}, "takes away"),
        ({"servers": []}, {"op": "close"}, "step 1 is not"),
        ({}, {"op": "tool/call"}, "step 2 is not"),
        ({}, {"op": "serve", "server": [7]}, "the unknown phrase 7"),
    ],
)
def test_a_mistake_in_a_written_case_is_named(opening, later, reason):
    steps = (Send.json({"op": "connect", "auth": []} | opening), Send.json(later))
    case = Case(D, steps, False, transport="http", role="client")
    assert reason in inapplicable(runner_of().target, SavedCase(case))


def test_a_client_that_can_never_authorize_has_one_finding_whatever_the_server_or_the_revision():
    runner, ids = runner_of("hangs_with_its_token"), set()
    for case in (auth_case(B, []), auth_case(D, []), auth_case(D, [H.QUERY, H.ONLY_POST])):
        (failure,) = run_virtual(runner.play_alone(case)).judgement.failures
        (shrunk,) = run_virtual(reproduce(runner, Suspect.of(Example(failure, case))))
        ids.add((shrunk.failure.cause.id, shrunk.failure.basis))
    assert [basis for _, basis in ids] == ["MUST"]


def probed(fault):
    runner = runner_of(fault)
    run_virtual(probe(runner))
    return runner


@pytest.mark.parametrize(("revision", "expected"), [(C, {("authorizes", "SHOULD")}), (D, set()), (E, set())])
def test_dynamic_registration_is_asked_for_only_as_strongly_as_the_revision_does(revision, expected):
    runner = probed("never_registers")
    cases = [auth_case(revision, parts) for parts in ([], [H.ISSUER_PATH], [H.STEP_UP], [S.PRESET])]
    judgements = [run_virtual(runner.play(one)).judgement for one in cases]
    assert broken(judgements) == expected
    assert ["client-uses-pkce" in one.exercised for one in judgements] == [False, False, False, True]
    assert "does not register itself" in runner.target.notes[0]


def test_a_client_that_fails_with_a_preset_id_too_is_not_excused_and_passes_nothing_that_it_did_not_reach():
    runner = probed("gives_up_at_once")
    usual, lacking = (run_virtual(runner.play(auth_case(D, one))).judgement for one in ([], [H.NO_PKCE]))
    assert broken([usual]) == {("finds-resource-metadata", "MUST")}
    assert {"client-follows-challenge", "client-requires-pkce"}.isdisjoint(
        [*usual.exercised, *lacking.exercised]
    )
