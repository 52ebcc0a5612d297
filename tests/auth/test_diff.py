"""What a gate makes of a client and of a server that change, from the real sweep to its findings."""

from auth import guard, target
from auth.test_client_rules import cases_of
from harness.test_changes import report_of
from hypothesis_mcp.generate.server_auth import sweep_tokens
from hypothesis_mcp.spec.revisions import V2025_11_25
from mcp_skew.model.finding import Status


def news(runner_of, fault, cases):
    report = report_of([runner_of("", name="old"), runner_of(fault, name="new")], *cases)
    return [one for one in report.findings if one.status is Status.NEW]


def test_a_client_that_stops_using_its_stored_refresh_token_is_a_breaking_change():
    found = news(target.runner_of, "forgets_its_refresh_token", cases_of(V2025_11_25, []))
    summaries = [one.failure.summary for one in found if one.grade == "breaking"]
    assert any("after a restart" in one and "no longer makes its refresh request" in one for one in summaries)


def test_a_server_that_stops_checking_expiry_has_a_new_violation_and_no_change_beside_it():
    cases = sweep_tokens(V2025_11_25, is_admitted=True, is_reference=True)
    found = news(guard.runner_of, "ignores_expiry", cases)
    assert {(one.verdict, one.failure.summary) for one in found} == {
        ("violation", "A request with an expired token is served"),
        ("warning", "A request with a token whose expiry is 0 is served"),
    }


def test_a_client_that_only_spells_its_requests_otherwise_changes_nothing():
    assert news(target.runner_of, "shouts_header_names", cases_of(V2025_11_25, [])) == []
