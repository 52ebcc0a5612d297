"""Each rule catches a planted fault and nothing else does; a correct server is left alone."""

from functools import cache

import pytest

from hypothesis_mcp.messages import envelope
from hypothesis_mcp.revisions import LEGACY, REVISIONS, A, B, C, D, E
from mcp_skew.engines.search import Haul, Unit, search
from mcp_skew.oracle.rules import RULES, apply
from model.faults import FAULTS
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
]
SPOKEN = {"dual-era": REVISIONS, "legacy-only": LEGACY, "modern-only": (E,), "tools-only": REVISIONS}


def sightings(haul):
    return [suspect.examples[0].sighting for suspect in haul.suspects.values()]


def condemning(haul):
    return [one for one in sightings(haul) if one.cause.verdict.condemns]


@cache
def correct(variant):
    haul = Haul()
    with probed(variant=variant) as subject:
        assert tuple(subject.profile.revisions) == SPOKEN[variant]
        for revision in SPOKEN[variant]:
            haul.absorb(search(Unit((subject,), revision)))
            haul.absorb(search(Unit((subject,), revision, seed=(0, 0), cases=100)))
    return haul


@pytest.mark.parametrize(
    ("fault", "revision", "variant", "rule", "verdict"), PLANTED, ids=[p[0] for p in PLANTED]
)
def test_a_fault_breaks_its_own_rule_only(fault, revision, variant, rule, verdict):
    with probed(fault, variant, timeout=1.0) as subject:
        found = condemning(search(Unit((subject,), revision)))
    assert {(one.cause.rule, one.cause.verdict) for one in found} == {(rule, verdict)}, found


def test_every_rule_that_condemns_has_a_fault():
    able = {name for name, rule in RULES.items() if any(level.condemns for level, _ in rule.terms.values())}
    assert {rule for *_, rule, _ in PLANTED} == able
    assert RULES.keys() - able == {"changelog"}
    assert {fault for fault, *_ in PLANTED} == FAULTS.keys()


@pytest.mark.parametrize("variant", SPOKEN)
def test_a_correct_server_is_not_condemned(variant):
    assert condemning(correct(variant)) == []


def test_a_method_that_the_changelog_removed_is_intended():
    (ping,) = (one for one in correct("dual-era").suspects.values() if "ping" in one.methods)
    assert (ping.cause.rule, ping.cause.verdict, ping.revisions) == ("changelog", "intended", {E})
    assert ping.examples[0].sighting.cite.endswith("2026-07-28/changelog#major-changes")


def test_correct_servers_exercise_every_rule():
    tallies = [tally for variant in SPOKEN for tally in correct(variant).tallies.values()]
    assert set().union(*(tally.exercised for tally in tallies)) == RULES.keys()


@pytest.mark.parametrize(("capabilities", "broken"), [({"logging": {}}, []), ({}, ["feature-declared"])])
def test_a_log_message_needs_the_logging_capability(capabilities, broken):
    turn = [envelope("ping"), notification("notifications/message", level="info", data="a")]
    judgement = apply(
        dialogue(D, [*turn, {"jsonrpc": "2.0", "id": 1, "result": {}}], of=profile(capabilities))
    )
    assert [one.cause.rule for one in judgement.sightings] == broken
