"""Each rule on the tasks extension catches a planted fault, and no task outlives the case that started it."""

import json
from dataclasses import replace
from functools import cache
from itertools import islice

import pytest

from hypothesis_mcp.case import Case
from hypothesis_mcp.generate.extension_tasks import WORK, TaskSteps, drawn_tasks, extension_tasks
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.spec.clauses import TASKS_EXTENSION
from hypothesis_mcp.spec.revisions import V2026_07_28
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.oracle.extensions import unchecked_extensions
from mcp_skew.oracle.rules import RULES
from mcp_skew.runner.probe import probe
from mcp_skew.search.drawing import draw
from mcp_skew.transport.connection import run_virtual
from mcp_skew.triage.reproduce import reproduce
from mcp_skew.triage.suspects import Example, Suspect
from model import extension_tasks as model
from model.http_front import Front
from model.http_target import runner_on
from model.target import ModelLink, probed, runner_over

# The fault, the rule that it breaks, and the basis.
PLANTED = [
    ("remembers_the_extension", "declared", "MUST"),
    ("leaves_tasks_unmarked", "result-type", "MUST"),
    ("marks_polls_as_tasks", "result-type", "MUST"),
    ("serves_anyone", "capability-error", "MUST"),
    ("lets_anyone_listen", "capability-error", "MUST"),
    ("complains_of_the_extension", "required-error", "MUST"),
    ("stores_tasks_late", "known", "MUST"),
    ("miscodes_unknown_ids", "unknown-id", "MUST SHOULD"),
    ("acknowledges_with_the_task", "acknowledged", "MUST"),
    ("refuses_cancellations", "acknowledged", "implied"),
    ("refuses_stray_answers", "ignores-stray-input", "SHOULD"),
    ("takes_stray_answers", "ignores-stray-input", "SHOULD"),
    ("tells_every_listen", "notifications", "MUST"),
    ("logs_on_a_listen", "notifications", "MUST"),
    ("counts_tasks", "ids-unguessable", "MUST"),
    ("names_no_lifetime", "shape", "implied"),
    ("dates_tasks_in_words", "shape", "implied"),
    ("withholds_results", "payload", "MUST"),
    ("cancels_what_has_ended", "final", "implied"),
    ("fails_on_tool_errors", "outcome", "MUST"),
    ("softens_errors", "outcome", "MUST"),
    ("fails_without_a_word", "failure-explained", "SHOULD"),
    ("reuses_a_key", "input-keys", "MUST"),
    ("asks_regardless", "input-declared", "implied"),
]
# A log on a listen is also one that no running request asked for.
ALSO = {"logs_on_a_listen": {"logs-on-request"}}
LAWFUL = [
    "",
    "defers_every_call",
    "expires_at_once",
    "limits_polling",
    "looks_tasks_up_first",
    "refuses_late_cancellations",
    "sends_no_notifications",
    "takes_answers_late",
    "works_on_regardless",
]
OWN_RULES = {name for name in RULES if name.startswith("ext-task-")} - {"ext-task-as-declared"}


@cache
def target():
    return probed(variant="tasking").target


def scenes():
    return Scenes(VENDORED[V2026_07_28], target().profile.by_revision[V2026_07_28].catalog)


def runner_with(fault, links=None):
    def new_link():
        link = ModelLink(variant="tasking")
        link.server.connection.extension.fault = fault
        if links is not None:
            links.append(link)
        return link

    return runner_over(new_link, profile=target().profile)


def played(fault, cases=None):
    runner = runner_with(fault)
    return [run_virtual(runner.play(case)) for case in cases or extension_tasks(scenes())]


def failures(results):
    return [one for result in results for one in result.judgement.failures]


def test_the_probe_finds_the_calls_that_become_tasks():
    assert [params["name"] for params in scenes().catalog.tasking] == [tool.__name__ for tool in model.TOOLS]


@pytest.mark.parametrize(("fault", "rule", "bases"), PLANTED)
def test_a_fault_breaks_its_own_rule_only(fault, rule, bases):
    found = failures(played(fault))
    own = [one for one in found if one.cause.rule not in ALSO.get(fault, ())]
    assert {(one.cause.rule, one.basis) for one in own} == {
        (f"ext-task-{rule}", one) for one in bases.split()
    }
    assert fault == "tells_every_listen" or all(one.cite.startswith(TASKS_EXTENSION) for one in own)


def test_every_rule_has_a_fault_and_is_exercised_by_a_correct_server():
    assert {f"ext-task-{rule}" for _, rule, _ in PLANTED} == OWN_RULES
    assert {name for result in played("") for name in result.judgement.exercised} >= OWN_RULES


@pytest.mark.parametrize("quirk", LAWFUL)
def test_a_lawful_server_is_not_condemned(quirk):
    drawn = islice(draw(drawn_tasks(scenes()), 0), 10)
    assert failures(played(quirk, [*extension_tasks(scenes()), *drawn])) == []


def test_a_method_of_a_declared_extension_is_owed_and_not_excused_by_the_changelog():
    served = {(one.cause.rule, one.cite) for one in failures(played("lacks_updates"))}
    assert ("method-served", f"{TASKS_EXTENSION}#capability-negotiation") in served
    assert "changelog" not in dict(served)


def test_a_server_without_the_extension_is_only_offered_it():
    runner = probed(variant="modern-only")
    catalog = runner.target.profile.by_revision[V2026_07_28].catalog
    results = [
        run_virtual(runner.play(one)) for one in extension_tasks(Scenes(VENDORED[V2026_07_28], catalog))
    ]
    assert {x.method for result in results for x in result.view.exchanges} == {"tools/call"}
    assert failures(results) == []
    assert OWN_RULES.isdisjoint(name for result in results for name in result.judgement.exercised)


def test_a_finding_is_shrunk_and_its_case_can_be_stored():
    result = next(one for one in played("reuses_a_key") if one.judgement.failures)
    example = Example(result.judgement.failures[0], result.case)
    (shrunk,) = run_virtual(reproduce(runner_with("reuses_a_key"), Suspect.of(example)))
    stored = Case.from_json(json.loads(json.dumps(shrunk.case.to_json())))
    assert len(stored.steps) < len(result.case.steps)
    assert [one.cause for one in failures(played("reuses_a_key", [stored]))] == [example.failure.cause]


def endless_task():
    steps = TaskSteps(s := scenes())
    return s.case(steps.call({"name": "toil", "arguments": {}}), WORK)


def statuses(connection):
    return [task.status for task in connection.extension.known.values()]


def test_a_task_that_a_case_leaves_running_is_cancelled_on_stdio():
    links = []
    result = run_virtual(runner_with("", links).play(endless_task()))
    assert statuses(links[0].server.connection) == ["cancelled"]
    assert [x.method for x in result.view.exchanges] == ["tools/call"]


def test_the_probe_leaves_no_task_running():
    links = []
    run_virtual(probe(runner_with("", links)))
    assert {status for link in links for status in statuses(link.server.connection)} == {"cancelled"}


def test_over_http_no_task_is_left_running_and_each_request_names_its_task():
    runner = runner_on(front := Front("tasking"))
    cases = map(runner.target.adapted, [endless_task(), *extension_tasks(scenes())])
    assert failures([run_virtual(runner.play(case)) for case in cases]) == []
    assert len(front.tasks) > len(model.TOOLS)
    assert {task.status for task in front.tasks.values()} <= set(model.ENDED)


def test_a_task_that_a_case_only_asks_about_is_left_alone():
    links = []
    runner = runner_with("", links)
    run_virtual(runner.play((s := scenes()).case(s.harmless())))
    task = model.Task("someone else's", "toil", {}, [])
    links[0].server.connection.extension.known[task.id] = task
    result = run_virtual(runner.play(s.case(TaskSteps(s).send("tasks/get", {"taskId": task.id}))))
    assert (result.view.exchanges[0].result["status"], task.status) == ("working", "working")


def test_other_extensions_are_named_as_not_checked():
    declared = {"extensions": {model.NAME: {}, "com.example/rich": {}, "invalid.example/plain": {}}}
    users = Profile({V2026_07_28: RevisionProfile(declared)})
    assert unchecked_extensions([users]) == ["com.example/rich", "invalid.example/plain"]
    assert unchecked_extensions([replace(users, omitted=frozenset())]) == ["com.example/rich"]
