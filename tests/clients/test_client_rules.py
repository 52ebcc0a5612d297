"""Each client rule catches a planted fault in the real sweep, and leaves a correct client alone."""

import json
from dataclasses import replace
from functools import cache
from itertools import islice, product

import pytest

from clients.target import runner_of
from hypothesis_mcp.case import Case, CaseError, Http, Send
from hypothesis_mcp.case.calls import BASIC, is_playable
from hypothesis_mcp.case.client_delivery import Delivery
from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.generate.client_steps import call, case, error, reply
from hypothesis_mcp.generate.clients import client_cases, is_from_schema, sweep_clients
from hypothesis_mcp.jsontext import ABSENT, put
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_11_25, V2026_07_28
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.model.trace import ClientCalled, ClientReported
from mcp_skew.oracle.rules import RULES
from mcp_skew.runner.probe import probe
from mcp_skew.search.drawing import draw
from mcp_skew.transport.connection import run_virtual
from mcp_skew.triage.check import check
from mcp_skew.triage.reproduce import reproduce
from mcp_skew.triage.suspects import Example, Suspect

# The fault, where to plant it, the label of the sweep's cases that show it, and the rule that it breaks.
PLANTED = [
    ("dies_of_noise", V2025_11_25, "stdio", "noise", "survives"),
    ("waits_for_ever", V2025_11_25, "stdio", "an exit", "notices-exit"),
    ("waits_for_ever", V2025_11_25, "http", "an exit", "notices-broken-stream"),
    ("refuses_is_error", V2025_11_25, "stdio", "results of tools/call", "accepts-result"),
    ("drops_is_error", V2025_11_25, "stdio", "results of tools/call", "keeps-data"),
    ("takes_any_reply", V2025_11_25, "stdio", "stray responses", "matches-replies"),
    ("loses_progress", V2025_11_25, "stdio", "progress with the response", "delivers-progress"),
    ("refuses_ping", V2025_11_25, "http", "ping", "answers-requests"),
    ("drops_batches", V2025_03_26, "stdio", "batches", "accepts-batches"),
    ("takes_any_type", V2026_07_28, "stdio", "result types", "result-type"),
    ("trusts_output", V2025_11_25, "stdio", "structured output", "validates-output"),
    ("takes_any_version", V2025_11_25, "stdio", "failed handshakes", "refuses-version"),
    ("one_code", V2026_07_28, "stdio", "era probes", "falls-back"),
    ("always_falls_back", V2026_07_28, "stdio", "version errors", "stays-modern"),
    ("says_pong", V2025_11_25, "stdio", "ping", "message-valid"),
    ("reuses_ids", V2026_07_28, "stdio", "retries", "ids-unique"),
    ("skips_initialized", V2025_11_25, "stdio", "a whole session", "initializes"),
    ("anonymous", V2026_07_28, "stdio", "errors", "identified"),
    ("always_responds", V2026_07_28, "stdio", "server requests", "sends-no-responses"),
    ("never_cancels", V2025_11_25, "stdio", "silence", "cancels-on-timeout"),
    ("cancels_another", V2026_07_28, "http", "silence", "cancels-only-own"),
    ("trims_cursors", V2025_11_25, "stdio", "cursors", "cursor-opaque"),
    ("drops_state", V2026_07_28, "stdio", "retries", "retry-faithful"),
    ("json_only", V2025_11_25, "http", "JSON replies", "accepts-both"),
    ("forgets_session", V2025_11_25, "http", "JSON replies", "echoes-session"),
    ("ignores_404", V2025_11_25, "http", "HTTP 404", "renews-session"),
    ("never_deletes", V2025_11_25, "http", "a whole session", "deletes-session"),
    ("no_version_header", V2025_11_25, "http", "JSON replies", "version-header"),
    ("mirrors_nothing", V2026_07_28, "http", "mirrored arguments", "mirrors-headers"),
    ("lists_bad_tools", V2026_07_28, "http", "mirrored arguments", "drops-bad-tools"),
    ("allows_marked_numbers", V2026_07_28, "http", "mirrored arguments", "drops-bad-tools"),
    ("allows_repeated_marks", V2026_07_28, "http", "mirrored arguments", "drops-bad-tools"),
    ("deletes_no_session", V2025_11_25, "http", "a whole session", "echoes-session"),
    ("deletes_with_no_version", V2025_11_25, "http", "a whole session", "version-header"),
    ("stalls_on_notifications", V2025_11_25, "stdio", "logs", "survives"),
    ("waits_for_ever", V2025_11_25, "stdio", "an exit with calls in flight", "notices-exit"),
    ("waits_for_ever", V2025_11_25, "http", "a refused resumption", "notices-broken-stream"),
    ("only_reports_malformed", V2025_11_25, "stdio", "malformed responses", "ends-call"),
    ("waits_after_202", V2025_11_25, "http", "no body", "ends-call"),
    ("reads_ahead", V2025_11_25, "stdio", "later members", "ignores-later-members"),
    ("wants_a_type", V2026_07_28, "stdio", "era probes", "result-type-absent"),
    ("takes_replies_in_turn", V2025_11_25, "http", "calls in flight", "matches-replies"),
    ("distrusts_output", V2025_11_25, "stdio", "structured output", "validates-output"),
    ("reads_draft_7", V2025_11_25, "stdio", "dialects", "default-dialect"),
    ("fetches_refs", V2026_07_28, "http", "a network reference", "fetches-no-ref"),
    ("ignores_refs", V2026_07_28, "http", "a network reference", "fetches-no-ref"),
    ("drops_meta", V2025_11_25, "stdio", "operations", "sends-arguments"),
    ("drops_nulls", V2026_07_28, "stdio", "arguments", "sends-arguments"),
    ("keeps_notifications", V2025_11_25, "http", "the caller's notifications", "sends-arguments"),
    ("drops_title", V2025_11_25, "stdio", "a client with a name", "sends-settings"),
    ("deletes_without_headers", V2025_11_25, "http", "a client with a name", "sends-settings"),
    ("skips_middleware", V2026_07_28, "stdio", "middleware", "sends-settings"),
    ("keeps_last_page", V2025_11_25, "stdio", "pages", "keeps-pages"),
    ("stops_at_empty_page", V2026_07_28, "stdio", "pages", "keeps-pages"),
    ("asks_past_the_end", V2025_11_25, "stdio", "pages", "keeps-pages"),
    ("drops_empty_data", V2025_11_25, "stdio", "errors", "keeps-errors"),
    ("drops_total", V2025_11_25, "stdio", "operations", "delivers-progress"),
    ("loses_logs", V2025_11_25, "http", "the standalone stream", "keeps-notifications"),
    ("logs_twice", V2026_07_28, "stdio", "logs", "keeps-notifications"),
    ("drops_logger", V2025_11_25, "stdio", "logs", "keeps-notifications"),
    ("answers_notifications", V2025_11_25, "stdio", "logs", "answers-no-notification"),
    ("hides_limit", V2025_11_25, "stdio", "answers", "keeps-requests"),
    ("hides_limit", V2026_07_28, "stdio", "answers", "keeps-requests"),
    ("drops_reason", V2026_07_28, "stdio", "answers", "sends-answers"),
    ("drops_error_data", V2025_11_25, "stdio", "failing callbacks", "sends-answers"),
    ("hides_failures", V2025_11_25, "stdio", "failing callbacks", "sends-answers"),
    ("cannot_cancel_zero", V2025_11_25, "stdio", "cancelled callbacks", "drops-cancelled"),
    ("serves_everything", V2025_11_25, "stdio", "no callbacks", "declares-features"),
    ("refuses_oddly", V2025_11_25, "stdio", "no callbacks", "refuses-roots"),
    ("takes_any_mode", V2025_11_25, "stdio", "undeclared features", "elicitation-modes"),
    ("wants_a_mode", V2025_11_25, "stdio", "forms", "elicitation-modes"),
    ("takes_tools", V2025_11_25, "stdio", "undeclared features", "refuses-tools"),
    ("never_cancels", V2026_07_28, "http", "a call's own timeout", "cancels-on-timeout"),
    ("keeps_quiet", V2026_07_28, "stdio", "the caller cancels", "cancels-for-caller"),
    ("keeps_quiet", V2026_07_28, "http", "the caller cancels", "cancels-for-caller"),
    ("cancels_initialize", V2025_11_25, "stdio", "a silent handshake", "cancels-only-own"),
    ("cancels_what_is_done", V2025_11_25, "stdio", "the caller cancels", "cancels-only-own"),
    ("hurries", V2025_11_25, "stdio", "instructions", "awaits-handshake"),
    ("has_one_token", V2026_07_28, "stdio", "calls in flight", "tokens-unique"),
    ("leaks_state", V2026_07_28, "stdio", "calls in flight", "retry-faithful"),
    ("invents_a_key", V2026_07_28, "stdio", "operations", "meta-key-format"),
    ("names_no_prefix", V2026_07_28, "stdio", "errors", "meta-key-format"),
    ("gets_json", V2025_11_25, "http", "a whole session", "accepts-stream"),
    ("names_its_own_version", V2025_11_25, "http", "JSON replies", "version-negotiated"),
    ("mirrors_null", V2026_07_28, "http", "mirrored arguments", "mirrors-headers"),
    ("never_relists", V2026_07_28, "http", "a header mismatch", "relists-tools"),
    ("knows_no_cr", V2025_11_25, "http", "spellings", "reads-responses"),
    ("wants_exact_types", V2026_07_28, "http", "content types", "reads-responses"),
    ("never_reconnects", V2025_11_25, "http", "retry", "reconnects"),
    ("resumes_from_first", V2025_11_25, "http", "resumption", "resumes-from-last"),
    ("ignores_retry", V2025_11_25, "http", "retry", "waits-for-retry"),
    ("caches_by_method", V2026_07_28, "stdio", "cache keys", "cache-key"),
    ("caches_retries", V2026_07_28, "stdio", "cache keys", "cache-key"),
    ("caches_for_ever", V2026_07_28, "stdio", "cache lifetimes", "cache-fresh"),
    ("keeps_stale_results", V2026_07_28, "http", "cache invalidation", "cache-fresh"),
    ("never_kills", V2025_11_25, "stdio", "a server that stays on", "closes"),
    ("insists_on_delete", V2025_11_25, "http", "a refused DELETE", "closes"),
    ("writes_into_the_void", V2025_11_25, "stdio", "an exit", "notices-exit"),
    ("takes_any_session", V2025_11_25, "http", "another session id", "echoes-session"),
    ("keeps_own_accept", V2025_11_25, "http", "the caller's media type", "sends-settings"),
    ("abandons_bodies", V2026_07_28, "http", "a body that goes on", "frees-connections"),
    ("broadcasts", V2026_07_28, "stdio", "two subscriptions", "correlates-subscriptions"),
    ("starts_by_waiting", V2025_11_25, "stdio", "tasks that the client runs", "task-lifecycle"),
    ("cancels_tasks_twice", V2025_11_25, "stdio", "tasks that the client runs", "task-cancellation"),
    ("miscodes_unknown_tasks", V2025_11_25, "stdio", "tasks that the client runs", "task-error-code"),
    ("times_tasks_in_words", V2025_11_25, "stdio", "tasks that the client runs", "task-timestamps"),
    ("names_every_task_alike", V2025_11_25, "stdio", "tasks that the client runs", "task-ids-unique"),
    ("lists_one_page", V2025_11_25, "stdio", "tasks that the client runs", "task-listed"),
    ("leaves_progress_untagged", V2025_11_25, "stdio", "tasks that the client runs", "task-messages-tagged"),
    ("tags_a_tasks_state", V2025_11_25, "stdio", "tasks that the client runs", "task-state-untagged"),
    ("obeys_the_related_task", V2025_11_25, "stdio", "tasks that the client runs", "task-id-from-params"),
    ("gives_a_result_once", V2025_11_25, "stdio", "tasks that the client runs", "task-result-final"),
    ("fails_tasks_without_a_word", V2025_11_25, "stdio", "tasks that the client runs", "task-failure-shown"),
    ("answers_tasks_at_once", V2025_11_25, "stdio", "tasks that the client runs", "task-created"),
    ("names_no_ttl", V2025_11_25, "stdio", "tasks that the client runs", "task-created"),
    ("stores_less", V2025_11_25, "stdio", "tasks that the client runs", "task-result"),
    ("repeats_progress", V2025_03_26, "http", "a callback's progress", "progress-valid"),
    ("refuses_tasks", V2025_11_25, "stdio", "unwanted tasks", "task-support"),
    ("always_asks_for_tasks", V2025_11_25, "stdio", "awaited tasks", "task-negotiated"),
    ("never_asks_for_tasks", V2025_11_25, "stdio", "awaited tasks", "task-negotiated"),
    ("awaits_a_status", V2025_11_25, "stdio", "awaited tasks", "task-followed"),
    ("cancels_tasks_by_notification", V2025_11_25, "stdio", "awaited tasks", "task-cancelled-by-request"),
    ("refuses_every_task", V2026_07_28, "stdio", "the tasks extension", "ext-task-accepted"),
    ("drops_ttl", V2026_07_28, "stdio", "the tasks extension", "ext-task-accepted"),
    ("takes_tasks_anywhere", V2026_07_28, "stdio", "the tasks extension", "ext-task-misplaced"),
    ("names_no_task", V2026_07_28, "http", "the tasks extension", "ext-task-header"),
    ("cancels_tasks_by_notification", V2026_07_28, "stdio", "the tasks extension", "ext-task-cancelled"),
    ("polls_eagerly", V2026_07_28, "stdio", "the tasks extension", "ext-task-polling"),
    ("polls_once", V2026_07_28, "http", "the tasks extension", "ext-task-polling"),
    ("takes_uninvited_tasks", V2026_07_28, "stdio", "a task that was not invited", "result-type"),
    ("batches_initialize", V2025_03_26, "stdio", "a whole session", "initialize-alone"),
    ("asks_for_a_draft", V2025_11_25, "stdio", "a whole session", "asks-own-version"),
    ("sets_a_level_regardless", V2025_11_25, "stdio", "few capabilities", "within-negotiated"),
    ("keeps_roots_changes", V2025_11_25, "stdio", "the caller's notifications", "announces-roots"),
    ("invents_a_trace", V2026_07_28, "stdio", "a trace context", "trace-context-valid"),
    (
        "retries_on_any_completion",
        V2025_11_25,
        "stdio",
        "an unknown completion",
        "ignores-unknown-completion",
    ),
    ("previews_pages", V2025_11_25, "http", "a page to open", "fetches-no-url"),
    ("previews_pages", V2026_07_28, "http", "a page to open", "fetches-no-url"),
    ("mirrors_any_integer", V2026_07_28, "http", "huge mirrored integers", "header-integers-safe"),
    ("forgets_its_listens", V2026_07_28, "stdio", "a call after a lost subscription", "listens-again"),
    ("supports_no_mode", V2026_07_28, "stdio", "a named mode", "elicitation-supported"),
    ("reads_any_dialect", V2025_11_25, "stdio", "an unknown dialect", "unknown-dialect"),
    ("serves_everything", V2026_07_28, "stdio", "no callbacks", "declares-features"),
    ("wants_a_mode", V2026_07_28, "stdio", "forms", "elicitation-modes"),
    ("takes_tools", V2026_07_28, "stdio", "undeclared features", "refuses-tools"),
    ("answers_notifications", V2026_07_28, "stdio", "logs", "answers-no-notification"),
    ("roots_on_the_web", V2026_07_28, "stdio", "retries", "message-valid"),
    ("wants_small_letters", V2026_07_28, "http", "header names", "reads-responses"),
    ("trims_cursors", V2025_11_25, "stdio", "tasks", "cursor-opaque"),
    ("sees_inherited_members", V2025_11_25, "stdio", "special names", "validates-output"),
]

# What else a fault breaks, as a consequence.
ALSO = {
    "takes_replies_in_turn": {"accepts-result", "keeps-data"},
    "wants_a_type": {"survives"},
    "keeps_last_page": {"keeps-data"},
    "asks_past_the_end": {"cursor-opaque"},
    "always_asks_for_tasks": {"within-negotiated"},
    "batches_initialize": {"initializes"},
    "forgets_its_listens": {"notices-exit"},
    "invents_a_trace": {"sends-arguments"},
}
# A correct client gives these rules nothing to look at in those cases.
ONLY_ON_FAULT = {"cancels-only-own", "ends-call"}
# Clients that are lawful in an awkward way, each with the labels of the cases that show it.
AWKWARD = [
    ("gives_one_page", V2026_07_28, "stdio", ("cursors", "pages")),
    ("follows_no_redirect", V2025_11_25, "http", ("redirects",)),
    ("opens_no_stream", V2025_11_25, "http", ("the standalone stream", "a standalone stream that fails")),
    ("caches_nothing", V2026_07_28, "stdio", ("cache keys", "cache lifetimes", "cache invalidation")),
    ("reads_every_body", V2025_11_25, "http", ("a body that goes on",)),
    ("finishes_regardless", V2025_11_25, "stdio", ("cancelled callbacks",)),
    ("listens_again", V2026_07_28, "stdio", ("a call after a lost subscription",)),
    ("never_reconnects", V2025_03_26, "http", ("resumption",)),
]


@cache
def swept(revision):
    return list(sweep_clients(revision, VENDORED, http=True))


def judged(runner, cases):
    judgements = [run_virtual(runner.play(one)).judgement for one in map(runner.target.adapted, cases) if one]
    broken = {failure.cause.rule for one in judgements for failure in one.failures}
    return broken, {name for one in judgements for name in one.exercised}


@pytest.mark.parametrize(("fault", "revision", "transport", "label", "rule"), PLANTED)
def test_a_fault_breaks_its_own_rule_only(fault, revision, transport, label, rule):
    cases = [one for one in swept(revision) if one.label == label]
    runner = runner_of(fault, transport)
    assert judged(runner, cases)[0] == {f"client-{one}" for one in (rule, *ALSO.get(fault, ()))}
    runner = runner_of("", transport)
    broken, exercised = judged(runner, cases)
    assert not broken
    assert f"client-{rule}" in exercised or rule in ONLY_ON_FAULT


@pytest.mark.parametrize(("quirk", "revision", "transport", "labels"), AWKWARD)
def test_an_awkward_client_is_not_condemned(quirk, revision, transport, labels):
    cases = [one for one in swept(revision) if one.label in labels]
    assert {one.label for one in cases} == {*labels}
    broken, exercised = judged(runner_of(quirk, transport), cases)
    assert (broken, bool(exercised)) == (set(), True)


@pytest.mark.parametrize(
    ("fault", "label", "basis", "heading"),
    [
        ("caches_for_ever", "cache lifetimes", "SHOULD", "time-to-live-ttl-field"),
        ("keeps_stale_results", "cache invalidation", "implied", "interaction-with-notifications"),
    ],
)
def test_a_stale_result_is_rated_by_what_made_it_stale(fault, label, basis, heading):
    runner, cases = runner_of(fault, "http"), [one for one in swept(V2026_07_28) if one.label == label]
    plays = (run_virtual(runner.play(one)) for one in map(runner.target.adapted, cases) if one)
    failures = (failure for play in plays for failure in play.judgement.failures)
    assert {(one.basis, one.cite.partition("#")[2]) for one in failures} == {(basis, heading)}


@pytest.mark.parametrize("habit", ["sends_again", "sends_again_unchanged"])
def test_a_request_whose_stream_broke_is_sent_again_under_a_new_id(habit):
    broken = {"client-ids-unique"} if habit.endswith("unchanged") else set()
    cases = [one for one in swept(V2026_07_28) if one.label == "an exit"]
    found, exercised = judged(runner_of(habit, "http"), cases)
    assert (found, "client-ids-unique" in exercised) == (broken, True)


def test_shrinking_keeps_the_tools_that_make_an_answer_lawful():
    (found,) = (one for one in swept(V2025_11_25) if one.label == "declared features")
    runner = runner_of("refuses_arrays")
    (failure,) = run_virtual(runner.play_alone(found)).judgement.failures
    (shrunk,) = run_virtual(reproduce(runner, Suspect.of(Example(failure, found))))
    assert "sampling/createMessage with tools" in shrunk.failure.summary
    assert "tools" in shrunk.case.sends[-1].message["params"]


def test_every_client_rule_has_a_fault():
    own = {name for name, rule in RULES.items() if rule.role == "client"}
    # These have their faults in tests/auth and tests/sse.
    own -= {name for name, rule in RULES.items() if rule.mode or rule.transport == "sse"}
    assert {f"client-{rule}" for *_, rule in PLANTED} == own


@pytest.mark.parametrize(
    ("revision", "transport"), list(product((V2025_11_25, V2026_07_28), ("stdio", "http")))
)
def test_a_correct_client_is_not_condemned(revision, transport):
    drawn = islice(draw(client_cases(revision, VENDORED), 0), 40)
    # Each revision's results go over one transport, and its scenes over both.
    wants_all = (transport == "http") == (revision == V2026_07_28)
    cases = [*(one for one in swept(revision) if wants_all or not is_from_schema(one)), *drawn]
    assert all(map(is_playable, cases))
    runner = runner_of("", transport)
    assert judged(runner, cases)[0] == set()


def test_the_probe_finds_what_is_spoken():
    runner = runner_of(transport="http")
    assert run_virtual(probe(runner)).profile.revisions == list(VENDORED.revisions[1:])


def test_a_finding_is_shrunk_saved_and_replayed():
    result = {"content": [{"type": "text", "text": "long enough to cut"}], "isError": True}
    found = case(V2025_11_25, "", call("ping"), call("tools/call"), reply(result))
    runner = runner_of("drops_is_error")
    (failure,) = run_virtual(runner.play_alone(found)).judgement.failures
    (shrunk,) = run_virtual(reproduce(runner, Suspect.of(Example(failure, found))))
    saved = SavedCase.from_json(json.loads(SavedCase(shrunk.case, rule=failure.cause.rule).text()))
    assert run_virtual(check(runner, saved)).state == "fails"
    assert (failure.cause.role, saved.case.role) == ("client", "client")
    assert [step.message.get("result") for step in saved.case.steps] == [
        None,
        {"content": [], "isError": True},
    ]
    runner = runner_of()
    assert run_virtual(check(runner, saved, "passes")).state == "passes"
    unplayable = replace(saved, case=case(V2025_11_25, "", {"op": "unheard-of"}))
    assert run_virtual(check(runner, unplayable)).state == "not applicable"


@pytest.mark.parametrize(
    ("fault", "rule", "kept"),
    [
        ("reads_ahead", "client-ignores-later-members", "cacheScope"),
        ("refuses_is_error", "client-accepts-result", "isError"),
    ],
)
def test_a_later_member_is_blamed_only_if_the_rejection_needs_it(fault, rule, kept):
    result = {"prompts": [], "cacheScope": "a", "isError": True}
    found = case(V2025_11_25, "", call("prompts/list"), reply(result))
    runner = runner_of(fault)
    (failure,) = run_virtual(runner.play_alone(found)).judgement.failures
    (shrunk,) = run_virtual(reproduce(runner, Suspect.of(Example(failure, found))))
    assert (failure.cause.rule, shrunk.failure.cause.rule) == ("client-ignores-later-members", rule)
    assert {*shrunk.case.steps[-1].message["result"]} == {"prompts", kept}


def test_another_calls_rejection_does_not_replace_that_of_a_later_member():
    later = call("prompts/list"), reply({"prompts": [], "cacheScope": "a"})
    found = case(V2025_11_25, "", *later, call("resources/list"), reply({"resources": [], "isError": True}))
    runner = runner_of("reads_ahead_and_refuses_is_error")
    failures = run_virtual(runner.play_alone(found)).judgement.failures
    shrunk = [run_virtual(reproduce(runner, Suspect.of(Example(one, found))))[0].failure for one in failures]
    assert {(one.cause.rule, one.method) for one in shrunk} == {
        ("client-ignores-later-members", "prompts/list"),
        ("client-accepts-result", "resources/list"),
    }


def test_the_role_is_stored_only_for_a_client():
    assert "role" not in Case(V2025_11_25, ()).to_json()
    with pytest.raises(CaseError, match='"role" must be server or client'):
        Case.from_json({"format": 1, "revision": V2025_11_25, "steps": [], "role": "proxy"})


@pytest.mark.parametrize(("result", "lawful"), [({}, True), ({"extra": "a"}, False)])
def test_only_an_empty_result_of_ping_has_to_be_accepted(result, lawful):
    runner = runner_of()
    exercised = judged(runner, [case(V2025_11_25, "", call("ping"), reply(result))])[1]
    assert ("client-accepts-result" in exercised) == lawful


def test_an_argument_of_no_primitive_type_need_not_be_mirrored():
    (case,) = [one for one in swept(V2026_07_28) if one.label == "mirrored arguments"][:1]
    untyped = tuple(replace(step, data=step.data.replace(b'"type":"string",', b"")) for step in case.steps)
    assert untyped != case.steps
    runner = runner_of("mirrors_nothing", "http")
    assert judged(runner, [replace(case, steps=untyped)])[0] == set()


def test_an_adapter_that_lists_no_features_gets_only_the_orders_of_release_0_1_0():
    runner = runner_of("lists_no_features")
    cases = [one for one in swept(V2026_07_28) if not is_from_schema(one) and one.transport == "stdio"]
    played = [run_virtual(runner.play(one)) for one in cases]
    orders = [one.call for each in played for one in each.trace.events if isinstance(one, ClientCalled)]
    assert {order["op"] for order in orders} <= {*BASIC, "connect", "close"}
    assert {name for order in orders for name in order} == {"op", "params", "progress"}
    assert not any(one.judgement.failures for one in played)
    exercised = {name for one in played for name in one.judgement.exercised}
    assert "client-keeps-errors" in exercised
    assert exercised.isdisjoint({"client-cache-key", "client-cancels-for-caller", "client-sends-answers"})


def test_a_case_that_an_adapter_cannot_play_uses_up_no_process():
    runner = runner_of("lists_no_features")
    for one in (one for one in swept(V2026_07_28) if one.label.startswith("cache")):
        assert run_virtual(runner.play(one)).trace.events == ()
    assert len(runner.connector.opened) == 1


def test_a_missing_resource_may_change_its_code_and_no_other_error_may():
    def broken(data):
        played = run_virtual(
            runner_of().play(case(V2025_11_25, "", call("resources/read"), error(-32002, data)))
        )
        events = (
            ClientReported(one.report | {"code": -32602}) if isinstance(one, ClientReported) else one
            for one in played.trace.events
        )
        judgement = replace(played, trace=replace(played.trace, events=tuple(events))).judgement
        return [failure.cause.rule for failure in judgement.failures]

    assert (broken({"uri": "file:///a"}), broken({"a": 1})) == ([], ["client-keeps-errors"])


def test_a_redirect_never_leaves_the_listener():
    for location in ("//a.invalid/", "http://a.invalid/", "/\\a.invalid"):
        assert Delivery.of(Send(b"", http=Http(headers=(("Location", location),)))).location is None


@pytest.mark.parametrize(("dropped", "broken"), [("unheardOf", []), ("title", ["client-keeps-requests"])])
def test_a_field_of_a_form_may_lose_only_what_the_schema_does_not_name(dropped, broken):
    field = {"type": "string", "title": "a", "unheardOf": 1}
    form = {"message": "a", "requestedSchema": {"type": "object", "properties": {"a": field}}}
    asked = case(V2025_11_25, "", call("tools/call"), envelope("elicitation/create", form))
    played = run_virtual(runner_of().play(asked))
    path = ("value", "params", "requestedSchema", "properties", "a", dropped)
    events = (
        ClientReported(put(one.report, path, ABSENT))
        if isinstance(one, ClientReported) and one.report["event"] == "asked"
        else one
        for one in played.trace.events
    )
    judgement = replace(played, trace=replace(played.trace, events=tuple(events))).judgement
    assert [failure.cause.rule for failure in judgement.failures] == broken
