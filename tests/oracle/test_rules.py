"""Each rule catches a planted fault and nothing else does; a correct server is left alone."""

from functools import cache
from itertools import chain, islice

import pytest

from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.spec.revisions import (
    LEGACY,
    REVISIONS,
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
)
from mcp_skew.oracle.rules import RULES, apply
from mcp_skew.oracle.rules.fidelity import REFERENCE
from mcp_skew.oracle.rules.handlers import OWN_HANDLER
from mcp_skew.search.batches import Batch, generate
from mcp_skew.transport.connection import run_virtual
from model.form_faults import FAULTS
from model.protocol import notification
from model.stdio import Server
from model.target import probed
from model.views import profile, view_of_turns

# The fault, the revision and variant to plant it in, and the one rule that it breaks.
PLANTED = [
    ("dies_on_bad_json", V2024_11_05, "tools-only", "server-survives", "crash"),
    ("ignores_one_resource", V2024_11_05, "dual-era", "request-answered", "violation"),
    ("ignores_bad_json", V2024_11_05, "tools-only", "invalid-input-answered", "warning"),
    ("refuses_batches", V2025_03_26, "tools-only", "batch-accepted", "violation"),
    ("prints_to_stdout", V2024_11_05, "dual-era", "stdout-only-messages", "violation"),
    ("omits_jsonrpc", V2024_11_05, "dual-era", "envelope-valid", "violation"),
    ("turns_ids_into_numbers", V2024_11_05, "tools-only", "id-echoed", "violation"),
    ("answers_twice", V2025_03_26, "dual-era", "one-reply", "violation"),
    ("answers_notifications", V2024_11_05, "tools-only", "notification-unanswered", "violation"),
    ("sends_batches", V2025_06_18, "dual-era", "no-batches", "violation"),
    ("loses_prompts", V2024_11_05, "dual-era", "method-served", "violation"),
    ("loses_templates", V2024_11_05, "dual-era", "method-served", "warning"),
    ("hides_prompts", V2024_11_05, "dual-era", "feature-declared", "violation"),
    ("announces_undeclared_changes", V2025_06_18, "tools-only", "within-negotiated", "violation"),
    ("miscodes_bad_json", V2024_11_05, "tools-only", "invalid-input-code", "warning"),
    ("miscodes_unknown_methods", V2024_11_05, "dual-era", "unknown-method-code", "warning"),
    ("miscodes_invalid_params", V2024_11_05, "dual-era", "invalid-params-code", "warning"),
    ("miscodes_missing_meta", V2026_07_28, "modern-only", "required-meta", "violation"),
    ("miscodes_missing_resources", V2024_11_05, "dual-era", "resource-not-found", "warning"),
    ("miscodes_unknown_prompts", V2024_11_05, "dual-era", "prompt-error-code", "warning"),
    ("miscodes_completion", V2025_03_26, "dual-era", "completion-error-code", "warning"),
    ("miscodes_cursors", V2024_11_05, "tools-only", "invalid-cursor", "warning"),
    ("accepts_any_log_level", V2024_11_05, "dual-era", "invalid-log-level", "warning"),
    ("uses_a_reserved_code", V2026_07_28, "tools-only", "reserved-codes", "violation"),
    ("agrees_to_any_version", V2025_11_25, "legacy-only", "version-negotiated", "violation"),
    ("offers_its_oldest_version", V2025_11_25, "tools-only", "version-offered-is-latest", "warning"),
    ("names_no_versions", V2026_07_28, "tools-only", "unsupported-version", "violation"),
    ("sends_a_null_description", V2024_11_05, "dual-era", "result-shape", "violation"),
    ("logs_without_a_level", V2024_11_05, "dual-era", "message-shape", "violation"),
    ("always_sends_audio", V2024_11_05, "tools-only", "content-type-negotiated", "warning"),
    ("uses_url_safe_base64", V2024_11_05, "dual-era", "binary-is-base64", "violation"),
    ("says_pong", V2024_11_05, "tools-only", "ping-empty", "violation"),
    ("omits_result_type", V2026_07_28, "tools-only", "result-type", "violation"),
    ("omits_cache_hints", V2026_07_28, "dual-era", "cache-hints", "violation"),
    ("breaks_its_output_schema", V2025_06_18, "tools-only", "output-schema", "violation"),
    ("cancels_the_clients_request", V2024_11_05, "dual-era", "cancels-only-own", "violation"),
    ("repeats_progress", V2024_11_05, "tools-only", "progress-valid", "violation"),
    ("logs_unasked", V2026_07_28, "modern-only", "logs-on-request", "violation"),
    ("asks_for_undeclared_roots", V2025_06_18, "dual-era", "within-negotiated", "violation"),
    ("misspells_meta_keys", V2025_06_18, "dual-era", "meta-key-format", "violation"),
    ("stays_anonymous", V2026_07_28, "modern-only", "server-identified", "warning"),
    ("refuses_initialize_curtly", V2026_07_28, "modern-only", "initialize-refusal-names-versions", "warning"),
    ("fails_to_list_prompts", V2026_07_28, "modern-only", "list-answered", "violation"),
    ("lists_tools_twice", V2026_07_28, "modern-only", "tool-names", "warning"),
    ("lists_an_invalid_schema", V2026_07_28, "modern-only", "tool-schemas-valid", "violation"),
    ("describes_structure_in_prose", V2026_07_28, "modern-only", "structured-as-text", "warning"),
    ("serves_any_tool", V2024_11_05, "tools-only", "unknown-tool-refused", "warning"),
    ("names_no_capabilities", V2026_07_28, "modern-only", "missing-capability-named", "violation"),
    ("miscodes_unknown_tasks", V2025_11_25, "dual-era", "task-error-code", "violation"),
    ("knows_every_task", V2025_11_25, "dual-era", "task-error-code", "violation"),
    ("checks_no_version_on_calls", V2026_07_28, "modern-only", "unsupported-version", "violation"),
    ("ignores_extra_members", V2024_11_05, "tools-only", "unusual-request-answered", "warning"),
    ("fails_on_unknown_tools", V2024_11_05, "tools-only", "no-internal-error", "warning"),
    ("lists_a_dangling_reference", V2024_11_05, "tools-only", "tool-references-resolve", "warning"),
    ("runs_without_a_required_task", V2025_11_25, "dual-era", "task-support", "violation"),
    ("marks_with_a_space", V2026_07_28, "rich", "header-marks-valid", "violation"),
    ("takes_any_region", V2025_11_25, "rich", "tool-arguments-validated", "warning"),
    ("embeds_without_resources", V2025_06_18, "tools-only", "embedded-resources-declared", "warning"),
    ("reads_under_a_bare_name", V2024_11_05, "dual-era", "uri-valid", "warning"),
    ("reads_under_a_bare_name", V2025_11_25, "dual-era", "uri-valid", "violation"),
    ("leaves_a_template_open", V2024_11_05, "dual-era", "uri-template-valid", "warning"),
    ("abbreviates_a_mime_type", V2024_11_05, "tools-only", "mime-type-valid", "warning"),
    ("dates_in_words", V2025_11_25, "rich", "last-modified-valid", "warning"),
    ("points_at_a_local_icon", V2025_11_25, "rich", "icon-valid", "warning"),
    ("shortens_its_traceparent", V2026_07_28, "rich", "trace-context-valid", "violation"),
    ("names_an_extension_plainly", V2026_07_28, "rich", "extension-ids-valid", "violation"),
    ("completes_without_limit", V2024_11_05, "dual-era", "completion-limit", "warning"),
    ("blames_the_version", V2026_07_28, "modern-only", "defined-codes-apply", "violation"),
    ("mirrors_a_huge_integer", V2026_07_28, "rich", "header-integers-safe", "violation"),
    ("lists_no_elicitations", V2025_11_25, "rich", "elicitation-error-valid", "violation"),
]
# Those that only the sweep's conversations can show.
IN_CONVERSATION = [
    ("demands_arguments", V2024_11_05, "tools-only", "equivalent-requests", "warning"),
    ("matches_uris_slowly", V2026_07_28, "modern-only", "time-in-proportion", "warning"),
    ("answers_cancellations", V2024_11_05, "tools-only", "cancelled-unanswered", "warning"),
    ("cancels_ids_that_look_alike", V2024_11_05, "tools-only", "stray-cancel-ignored", "warning"),
    ("asks_too_early", V2024_11_05, "tools-only", "no-early-requests", "warning"),
    ("reuses_its_ids", V2024_11_05, "tools-only", "request-ids-unique", "violation"),
    ("outstays_its_input", V2026_07_28, "modern-only", "exits-on-eof", "warning"),
    ("honours_a_cursor_once", V2026_07_28, "modern-only", "cursor-stable", "warning"),
    ("overlaps_its_pages", V2024_11_05, "tools-only", "pages-partition", "warning"),
    ("trips_over_another_lists_cursor", V2024_11_05, "dual-era", "foreign-cursor", "warning"),
    ("starts_its_pages_again", V2024_11_05, "tools-only", "pages-end", "violation"),
    ("answers_cancellations", V2026_07_28, "modern-only", "cancelled-unanswered", "violation"),
    ("makes_later_pages_private", V2026_07_28, "modern-only", "cache-scope-uniform", "violation"),
    ("shuffles_tools", V2026_07_28, "modern-only", "tool-order-stable", "warning"),
    ("changes_tools_quietly", V2024_11_05, "legacy-only", "list-change-announced", "warning"),
    ("sends_its_question_too", V2026_07_28, "modern-only", "no-server-requests", "violation"),
    ("remembers_capabilities", V2026_07_28, "modern-only", "input-required-valid", "violation"),
    ("refuses_incomplete_retries", V2026_07_28, "modern-only", "input-asked-again", "warning"),
    ("elicits_by_url", V2025_11_25, "dual-era", "declared-modes-only", "violation"),
    ("takes_an_empty_filter_for_all", V2026_07_28, "modern-only", "listen-filter", "violation"),
    ("mistags_notifications", V2026_07_28, "modern-only", "listen-acknowledged", "violation"),
    ("acknowledges_too_much", V2026_07_28, "modern-only", "listen-acknowledges-subset", "warning"),
    ("omits_the_related_task", V2025_11_25, "dual-era", "task-lifecycle", "violation"),
    ("cancels_tasks_later", V2025_11_25, "dual-era", "task-cancellation", "violation"),
    ("elicits_a_relative_url", V2026_07_28, "rich", "elicitation-url-valid", "violation"),
    ("requires_an_absent_field", V2025_11_25, "rich", "elicitation-form-usable", "warning"),
    ("takes_any_size", V2025_11_25, "rich", "elicitation-answer-validated", "warning"),
    ("completes_another_elicitation", V2025_11_25, "rich", "elicitation-complete-known", "violation"),
    ("loses_a_tool_result", V2026_07_28, "rich", "sampling-tool-results", "violation"),
    ("asks_for_all_context", V2025_11_25, "dual-era", "sampling-context-declared", "warning"),
    ("takes_any_answer", V2026_07_28, "modern-only", "input-responses-validated", "warning"),
    ("checks_only_how_a_state_begins", V2026_07_28, "modern-only", "request-state-verified", "warning"),
    ("takes_the_state_of_any_tool", V2026_07_28, "modern-only", "request-state-bound", "warning"),
    ("logs_below_the_level", V2024_11_05, "dual-era", "log-level-respected", "warning"),
    ("logs_below_the_level", V2026_07_28, "modern-only", "log-level-respected", "warning"),
    ("refuses_pings_during_the_handshake", V2024_11_05, "tools-only", "early-ping-answered", "violation"),
    ("keeps_cancelled_listens", V2026_07_28, "modern-only", "listen-ends-on-cancel", "warning"),
    ("never_unsubscribes", V2024_11_05, "dual-era", "updates-subscribed", "warning"),
    ("times_tasks_in_words", V2025_11_25, "dual-era", "task-timestamps", "violation"),
    ("numbers_every_task_alike", V2025_11_25, "dual-era", "task-ids-unique", "violation"),
    ("lists_no_tasks", V2025_11_25, "dual-era", "task-listed", "violation"),
    ("leaves_progress_untagged", V2025_11_25, "rich", "task-messages-tagged", "violation"),
    ("tags_a_tasks_state", V2025_11_25, "dual-era", "task-state-untagged", "warning"),
    ("obeys_the_related_task", V2025_11_25, "dual-era", "task-id-from-params", "violation"),
    ("gives_a_new_result_each_time", V2025_11_25, "dual-era", "task-result-final", "violation"),
    ("fails_tasks_without_a_word", V2025_11_25, "rich", "task-failure-shown", "warning"),
    ("runs_tasks_at_once", V2025_11_25, "dual-era", "task-created", "violation"),
    ("miscodes_forbidden_tasks", V2025_11_25, "dual-era", "task-forbidden-code", "warning"),
    ("waits_for_a_status", V2025_11_25, "delegating", "task-followed", "violation"),
    ("trims_task_cursors", V2025_11_25, "delegating", "task-cursor-opaque", "violation"),
    ("cancels_tasks_by_notification", V2025_11_25, "delegating", "task-cancelled-by-request", "violation"),
    ("asks_under_one_token", V2024_11_05, "tools-only", "progress-tokens-unique", "violation"),
]
# Lawful ways that no correct variant has, each with the rule that it has to exercise and not break.
LOOK_ALIKES = [
    ("asks_for_progress", V2024_11_05, "tools-only", "progress-tokens-unique"),
    ("mirrors_any_int64", V2026_07_28, "rich", "header-integers-safe"),
    *(
        ("", V2025_11_25, "delegating", rule)
        for rule in ("task-followed", "task-cursor-opaque", "task-cancelled-by-request")
    ),
]
NEED_THOROUGH_SWEEP = {"takes_any_region", "cancels_ids_that_look_alike", "turns_ids_into_numbers"}
EVERY = PLANTED + IN_CONVERSATION
# The rules on fidelity hold only for the reference, and have their faults in tests/reference.
# Those on the tasks extension have theirs in test_extension_tasks.py.
ON_STDIO = {
    name: rule
    for name, rule in RULES.items()
    if not name.startswith("ext-task-")
    if rule.transport in (None, "stdio")
    and rule.role == "server"
    and rule.needs not in (REFERENCE, OWN_HANDLER)
}
SPOKEN = {
    "dual-era": REVISIONS,
    "legacy-only": LEGACY,
    "modern-only": (V2026_07_28,),
    "tools-only": REVISIONS,
    "rich": REVISIONS,
}
# Each revision is searched, and each variant, but not every pair.
SEARCHED = {
    "dual-era": (V2025_03_26, V2025_11_25, V2026_07_28),
    "legacy-only": (V2024_11_05,),
    "modern-only": (V2026_07_28,),
    "tools-only": (V2025_06_18,),
    "rich": (V2025_11_25, V2026_07_28),
}


def judged(runner, cases):
    return [run_virtual(runner.play(case)).judgement for case in cases]


def condemning(judgements):
    return [one for judgement in judgements for one in judgement.failures if one.cause.verdict.condemns]


@cache
def correct(variant):
    runner, cases = probed(variant=variant), []
    assert tuple(runner.target.profile.revisions) == SPOKEN[variant]
    for revision in SEARCHED[variant]:
        cases += swept(variant, revision, revision == V2026_07_28)
        cases += generate(Batch(revision, seed=(0, 0), size=49), [runner.target])
    return judged(runner, cases)


@cache
def target(variant):
    return probed(variant=variant).target


@cache
def swept(variant, revision, thorough):
    return list(generate(Batch(revision, thorough=thorough), [target(variant)]))


def output(fault, variant, case):
    """What the model says to a case's first step. That is far cheaper to learn than what the rules say."""
    written = []
    server = Server(fault, variant, written.append, None)
    if case.handshake and case.revision in LEGACY:
        server.connection.revision = case.revision
    try:
        server.feed(case.sends[0].data + b"\n" if case.sends else b"")
    except RuntimeError:
        return None
    return written


correct_output = cache(output)


@pytest.mark.parametrize("planted", EVERY, ids=lambda planted: planted[0])
def test_a_fault_breaks_its_own_rule_only(planted):
    fault, revision, variant, rule, verdict = planted
    runner, found = probed(fault, variant, generating=False), []
    cases = swept(variant, revision, revision == V2026_07_28 or fault in NEED_THOROUGH_SWEEP)
    if planted in IN_CONVERSATION:
        cases = (case for case in cases if len(case.steps) > 1 or case.capabilities != b"{}")
    else:
        # Cases that the fault changes come first, to save playing hundreds that it does not.
        bent = (case for case in cases if output(fault, variant, case) != correct_output("", variant, case))
        cases = chain(islice(bent, 2), cases)
    # The real sweep, a little at a time, up to the stretch in which the rule first breaks.
    stretch = 5 if planted in IN_CONVERSATION else 20
    while rule not in {one.cause.rule for one in found} and (some := list(islice(cases, stretch))):
        found += condemning(judged(runner, some))
    assert {(one.cause.rule, one.cause.verdict) for one in found} == {(rule, verdict)}, found


@pytest.mark.parametrize(("quirk", "revision", "variant", "rule"), LOOK_ALIKES)
def test_a_lawful_look_alike_exercises_a_rule_and_does_not_break_it(quirk, revision, variant, rule):
    runner = probed(quirk, variant, generating=False)
    cases = (case for case in swept(variant, revision, revision == V2026_07_28) if case.handshake)
    judgements = (run_virtual(runner.play(case)).judgement for case in cases)
    assert condemning([next(one for one in judgements if rule in one.exercised)]) == []


def test_every_rule_that_condemns_has_a_fault():
    able = {name for name, rule in ON_STDIO.items() if rule.condemns}
    assert {rule for *_, rule, _ in EVERY} == able
    assert ON_STDIO.keys() - able == {"changelog"}
    assert {fault for fault, *_ in (*EVERY, *LOOK_ALIKES) if fault} == FAULTS.keys()


@pytest.mark.parametrize("variant", SPOKEN)
def test_a_correct_server_is_not_condemned(variant):
    assert condemning(correct(variant)) == []


def test_a_method_that_the_changelog_removed_is_intended():
    pings = [one for judgement in correct("dual-era") for one in judgement.failures if one.method == "ping"]
    ((cause, cite),) = {(one.cause, one.cite) for one in pings}
    assert (cause.rule, cause.verdict) == ("changelog", "intended")
    assert cite.endswith("2026-07-28/changelog#major-changes")


def test_correct_servers_exercise_every_rule():
    exercised = {name for variant in SPOKEN for one in correct(variant) for name in one.exercised}
    assert exercised | {rule for *_, rule in LOOK_ALIKES} == ON_STDIO.keys()


@pytest.mark.parametrize(("capabilities", "broken"), [({"logging": {}}, []), ({}, ["feature-declared"])])
def test_a_log_message_needs_the_logging_capability(capabilities, broken):
    turn = [envelope("ping"), notification("notifications/message", level="info", data="a")]
    judgement = apply(
        view_of_turns(
            V2025_11_25, [*turn, {"jsonrpc": "2.0", "id": 1, "result": {}}], of=profile(capabilities)
        )
    )
    assert [one.cause.rule for one in judgement.failures] == broken
