"""Each rule catches a planted fault and nothing else does; a correct server is left alone."""

from functools import cache
from itertools import islice

import pytest

from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.spec.revisions import LEGACY, REVISIONS, A, B, C, D, E
from mcp_skew.oracle.rules import RULES, apply
from mcp_skew.runner.tool_probe import observe
from mcp_skew.search.batches import Haul, Unit, generate, search
from model.conversation_faults import FAULTS
from model.protocol import notification
from model.target import probed
from model.transcripts import dialogue, profile

# The fault, the revision and variant to plant it in, and the one rule that it breaks.
PLANTED = [
    ("dies_on_bad_json", A, "tools-only", "server-survives", "crash"),
    ("ignores_one_resource", A, "dual-era", "request-answered", "violation"),
    ("ignores_bad_json", A, "tools-only", "invalid-input-answered", "warning"),
    ("refuses_batches", B, "tools-only", "batch-accepted", "violation"),
    ("prints_to_stdout", A, "dual-era", "stdout-only-messages", "violation"),
    ("omits_jsonrpc", A, "dual-era", "envelope-valid", "violation"),
    ("turns_ids_into_numbers", A, "tools-only", "id-echoed", "violation"),
    ("answers_twice", B, "dual-era", "one-reply", "violation"),
    ("answers_notifications", A, "tools-only", "notification-unanswered", "violation"),
    ("sends_batches", C, "dual-era", "no-batches", "violation"),
    ("loses_templates", A, "dual-era", "method-served", "violation"),
    ("hides_prompts", A, "dual-era", "feature-declared", "violation"),
    ("announces_undeclared_changes", C, "tools-only", "within-negotiated", "violation"),
    ("miscodes_bad_json", A, "tools-only", "invalid-input-code", "warning"),
    ("miscodes_unknown_methods", A, "dual-era", "unknown-method-code", "warning"),
    ("miscodes_invalid_params", A, "dual-era", "invalid-params-code", "warning"),
    ("miscodes_missing_meta", E, "modern-only", "required-meta", "violation"),
    ("miscodes_missing_resources", A, "dual-era", "resource-not-found", "warning"),
    ("miscodes_unknown_prompts", A, "dual-era", "prompt-error-code", "warning"),
    ("miscodes_completion", B, "dual-era", "completion-error-code", "warning"),
    ("miscodes_cursors", A, "tools-only", "invalid-cursor", "warning"),
    ("accepts_any_log_level", A, "dual-era", "invalid-log-level", "warning"),
    ("uses_a_reserved_code", E, "tools-only", "reserved-codes", "violation"),
    ("agrees_to_any_version", D, "legacy-only", "version-negotiated", "violation"),
    ("offers_its_oldest_version", D, "tools-only", "version-offered-is-latest", "warning"),
    ("names_no_versions", E, "tools-only", "unsupported-version", "violation"),
    ("sends_a_null_description", A, "dual-era", "result-shape", "violation"),
    ("logs_without_a_level", A, "dual-era", "message-shape", "violation"),
    ("always_sends_audio", A, "tools-only", "content-type-negotiated", "warning"),
    ("uses_url_safe_base64", A, "dual-era", "binary-is-base64", "violation"),
    ("says_pong", A, "tools-only", "ping-empty", "violation"),
    ("omits_result_type", E, "tools-only", "result-type", "violation"),
    ("omits_cache_hints", E, "dual-era", "cache-hints", "violation"),
    ("breaks_its_output_schema", C, "tools-only", "output-schema", "violation"),
    ("cancels_the_clients_request", A, "dual-era", "cancels-only-own", "violation"),
    ("repeats_progress", A, "tools-only", "progress-valid", "violation"),
    ("logs_unasked", E, "modern-only", "logs-on-request", "violation"),
    ("asks_for_undeclared_roots", C, "dual-era", "within-negotiated", "violation"),
    ("misspells_meta_keys", C, "dual-era", "meta-key-format", "violation"),
    ("stays_anonymous", E, "modern-only", "server-identified", "warning"),
    ("refuses_initialize_curtly", E, "modern-only", "initialize-refusal-names-versions", "warning"),
    ("fails_to_list_prompts", E, "modern-only", "list-answered", "violation"),
    ("lists_tools_twice", E, "modern-only", "tool-names", "warning"),
    ("lists_an_invalid_schema", E, "modern-only", "tool-schemas-valid", "violation"),
    ("describes_structure_in_prose", E, "modern-only", "structured-as-text", "warning"),
    ("serves_any_tool", A, "tools-only", "unknown-tool-refused", "warning"),
    ("names_no_capabilities", E, "modern-only", "missing-capability-named", "violation"),
    ("miscodes_unknown_tasks", D, "dual-era", "task-error-code", "violation"),
    ("runs_without_a_required_task", D, "dual-era", "task-support", "violation"),
]
# Those that only the sweep's conversations can show.
IN_CONVERSATION = [
    ("answers_cancellations", A, "tools-only", "cancelled-unanswered", "warning"),
    ("cancels_ids_that_look_alike", A, "tools-only", "stray-cancel-ignored", "warning"),
    ("asks_too_early", A, "tools-only", "no-early-requests", "warning"),
    ("reuses_its_ids", A, "tools-only", "request-ids-unique", "violation"),
    ("outstays_its_input", E, "modern-only", "exits-on-eof", "warning"),
    ("honours_a_cursor_once", E, "modern-only", "cursor-stable", "warning"),
    ("makes_later_pages_private", E, "modern-only", "cache-scope-uniform", "violation"),
    ("shuffles_tools", E, "modern-only", "tool-order-stable", "warning"),
    ("changes_tools_quietly", A, "legacy-only", "list-change-announced", "warning"),
    ("sends_its_question_too", E, "modern-only", "no-server-requests", "violation"),
    ("remembers_capabilities", E, "modern-only", "input-required-valid", "violation"),
    ("refuses_incomplete_retries", E, "modern-only", "input-asked-again", "warning"),
    ("elicits_by_url", D, "dual-era", "declared-modes-only", "violation"),
    ("takes_an_empty_filter_for_all", E, "modern-only", "listen-filter", "violation"),
    ("mistags_notifications", E, "modern-only", "listen-acknowledged", "violation"),
    ("acknowledges_too_much", E, "modern-only", "listen-acknowledges-subset", "warning"),
    ("omits_the_related_task", D, "dual-era", "task-lifecycle", "violation"),
    ("cancels_tasks_later", D, "dual-era", "task-cancellation", "violation"),
]
EVERY = PLANTED + IN_CONVERSATION
ON_STDIO = {name: rule for name, rule in RULES.items() if rule.transport != "http" and rule.role == "server"}
SPOKEN = {"dual-era": REVISIONS, "legacy-only": LEGACY, "modern-only": (E,), "tools-only": REVISIONS}
# Each revision is searched, and each variant, but not every pair.
SEARCHED = {"dual-era": (B, D, E), "legacy-only": (A,), "modern-only": (E,), "tools-only": (C,)}


def sightings(haul):
    return [suspect.examples[0].sighting for suspect in haul.suspects.values()]


def condemning(haul):
    return [one for one in sightings(haul) if one.cause.verdict.condemns]


@cache
def correct(variant):
    haul = Haul()
    with probed(variant=variant) as subject:
        assert tuple(subject.profile.revisions) == SPOKEN[variant]
        for revision in SEARCHED[variant]:
            haul.absorb(search(Unit((subject,), revision, thorough=revision == E)))
            haul.absorb(search(Unit((subject,), revision, seed=(0, 0), cases=60)))
    return haul


@pytest.mark.parametrize("planted", EVERY, ids=lambda planted: planted[0])
def test_a_fault_breaks_its_own_rule_only(planted, monkeypatch):
    fault, revision, variant, rule, verdict = planted
    haul = Haul()

    def observe_if_needed(bench, probing, slow, generating):
        needed = planted in IN_CONVERSATION and probing == revision
        listed = bench.subject.profile.offers[probing].catalog
        return observe(bench, probing, None, generating) if needed else listed

    monkeypatch.setattr("mcp_skew.runner.probe.observe", observe_if_needed)
    with probed(fault, variant, timeout=1.0) as subject:
        unit = Unit((subject,), revision)
        cases = generate(unit)
        if planted in IN_CONVERSATION:
            cases = (case for case in cases if len(case.steps) > 1 or case.capabilities != b"{}")
        # The real sweep, a little at a time, up to the stretch in which the rule first breaks.
        stretch = 5 if planted in IN_CONVERSATION else 100
        while rule not in {one.cause.rule for one in condemning(haul)} and (
            some := list(islice(cases, stretch))
        ):
            monkeypatch.setattr("mcp_skew.search.batches.generate", lambda _, some=some: iter(some))
            haul.absorb(search(unit))
    found = condemning(haul)
    assert {(one.cause.rule, one.cause.verdict) for one in found} == {(rule, verdict)}, found


def test_every_rule_that_condemns_has_a_fault():
    able = {
        name for name, rule in ON_STDIO.items() if any(level.condemns for level, _ in rule.terms.values())
    }
    assert {rule for *_, rule, _ in EVERY} == able
    assert ON_STDIO.keys() - able == {"changelog"}
    assert {fault for fault, *_ in EVERY} == FAULTS.keys()


@pytest.mark.parametrize("variant", SPOKEN)
def test_a_correct_server_is_not_condemned(variant):
    assert condemning(correct(variant)) == []


def test_a_method_that_the_changelog_removed_is_intended():
    (ping,) = (one for one in correct("dual-era").suspects.values() if "ping" in one.methods)
    assert (ping.cause.rule, ping.cause.verdict, ping.revisions) == ("changelog", "intended", {E})
    assert ping.examples[0].sighting.cite.endswith("2026-07-28/changelog#major-changes")


def test_correct_servers_exercise_every_rule():
    tallies = [tally for variant in SPOKEN for tally in correct(variant).tallies.values()]
    assert set().union(*(tally.exercised for tally in tallies)) == ON_STDIO.keys()


@pytest.mark.parametrize(("capabilities", "broken"), [({"logging": {}}, []), ({}, ["feature-declared"])])
def test_a_log_message_needs_the_logging_capability(capabilities, broken):
    turn = [envelope("ping"), notification("notifications/message", level="info", data="a")]
    judgement = apply(
        dialogue(D, [*turn, {"jsonrpc": "2.0", "id": 1, "result": {}}], of=profile(capabilities))
    )
    assert [one.cause.rule for one in judgement.sightings] == broken
