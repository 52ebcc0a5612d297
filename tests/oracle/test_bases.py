"""A failure says on what grounds it is one, and keeps the id that release 0.1.0 gave it as an alias."""

from dataclasses import replace

import pytest

from hypothesis_mcp.case.messages import request
from hypothesis_mcp.spec.revisions import V2024_11_05, V2025_03_26, V2025_11_25, V2026_07_28
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.oracle.registry import Former
from mcp_skew.oracle.rules import RULES, apply
from model.views import view_of_turns

SITE = "https://modelcontextprotocol.io/specification"


def refused(revision, method, params, code):
    reply = {"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": "no"}}
    (failure,) = apply(view_of_turns(revision, [request(revision, method, params), reply])).failures
    return failure


@pytest.mark.parametrize(
    ("revision", "method", "params", "verdict", "basis", "cite"),
    [
        (V2025_11_25, "ping", {}, "violation", "MUST", "basic/utilities/ping#behavior-requirements"),
        (V2025_11_25, "prompts/list", {}, "violation", "implied", "server/prompts#listing-prompts"),
        (V2026_07_28, "prompts/list", {}, "violation", "MUST", "server/prompts#capabilities"),
        (V2026_07_28, "server/discover", {}, "violation", "MUST", "basic/versioning#protocol-version-"),
        (V2025_11_25, "resources/templates/list", {}, "warning", "implied", "server/resources#resource-"),
        (V2025_11_25, "logging/setLevel", {"level": "info"}, "warning", "implied", "server/utilities/log"),
    ],
)
def test_a_method_that_is_not_served_is_rated_by_its_own_clause(
    revision, method, params, verdict, basis, cite
):
    failure = refused(revision, method, params, -32601)
    assert (failure.cause.rule, failure.cause.verdict, failure.basis) == ("method-served", verdict, basis)
    assert failure.cite.startswith(f"{SITE}/{revision}/{cite}")
    assert bool(failure.aliases) == (verdict == "warning")


def test_a_failure_with_a_new_verdict_has_its_released_id_as_an_alias():
    assert refused(V2025_11_25, "resources/templates/list", {}, -32601).aliases == ("method-served-45ab42ad",)


def test_a_former_cause_differs_only_in_the_parts_that_it_names():
    cause = Cause("new", Verdict.WARNING, "key", frozenset("a"), "http")
    assert Former().id_of(cause) == cause.id
    assert Former(rule="old", key="").id_of(cause) == replace(cause, rule="old", key="").id


def test_a_code_that_only_json_rpc_names_cites_json_rpc():
    failure = refused(V2025_11_25, "absent/method", {}, -32602)
    assert (failure.basis, failure.cite) == ("JSON-RPC", "https://www.jsonrpc.org/specification#error_object")


@pytest.mark.parametrize(
    ("revision", "basis", "cite"),
    [
        (V2024_11_05, "JSON-RPC", "https://www.jsonrpc.org/specification#notification"),
        (V2025_03_26, "MUST", f"{SITE}/{V2025_03_26}/basic#notifications"),
    ],
)
@pytest.mark.parametrize("rule", ["notification-unanswered", "client-answers-no-notification"])
def test_only_json_rpc_forbids_answering_a_notification_on_the_first_revision(rule, revision, basis, cite):
    term = RULES[rule].on(revision)
    assert (term.strength, term.clause(revision).url) == (("violation", basis), cite)


def test_a_failing_list_cites_its_own_page():
    assert refused(V2026_07_28, "resources/list", {}, -32603).cite.endswith("server/resources#capabilities")


def test_no_clause_of_stdio_is_cited_over_http():
    over_http = [rule for rule in RULES.values() if rule.transport != "stdio"]
    assert [r.name for r in over_http for one in r.terms if "stdio" in r.on(one, "http").where] == []


def test_falling_back_is_a_must_only_on_stdio():
    terms = [RULES["client-falls-back"].on(V2026_07_28, transport) for transport in ("stdio", "http")]
    assert [term.strength for term in terms] == [("violation", "MUST"), ("warning", "SHOULD")]
