"""Each rule for clients on HTTP+SSE catches a planted fault in the real sweep, and spares a look-alike."""

import pytest

from clients.target import runner_of
from hypothesis_mcp.case.client_delivery import SseHabit
from hypothesis_mcp.generate.client_sse import sweep_sse_clients
from hypothesis_mcp.generate.client_steps import Stage
from hypothesis_mcp.generate.clients import is_from_schema, sweep_clients
from hypothesis_mcp.spec.revisions import V2025_11_25
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.oracle.rules import RULES
from mcp_skew.transport.connection import run_virtual

OWN = {name for name, rule in RULES.items() if (rule.role, rule.transport) == ("client", "sse")}
OWN |= {"client-sends-settings"}
SWEPT = list(sweep_sse_clients(Stage(VENDORED, V2025_11_25, True)))

# The fault, the rule that it breaks and how badly, and words of each finding's summary.
PLANTED = [
    ("drops_the_query", "posts-to-endpoint", "violation", "posts elsewhere"),
    ("decodes_the_endpoint", "posts-to-endpoint", "violation", "an endpoint with escapes"),
    ("resolves_against_the_root", "posts-to-endpoint", "violation", "endpoint"),
    ("takes_any_event_for_endpoint", "posts-to-endpoint", "violation", "another event before"),
    ("wants_exact_types", "opens-stream", "violation", "a charset"),
    ("wants_202", "opens-stream", "warning", "for a POST"),
    ("follows_no_redirect", "opens-stream", "warning", "a redirect"),
    ("falls_back_only_after_405", "falls-back-to-sse", "violation", "after HTTP 40"),
    ("awaits_an_endpoint", "notices-failure", "warning", "Connecting hangs"),
    ("waits_for_ever", "notices-failure", "warning", "A call hangs"),
    ("ignores_refusals", "notices-failure", "warning", "its POST is refused"),
    ("knows_no_cr", "reads-events", "violation", "misses a reply"),
    ("opens_without_headers", "sends-settings", "warning", "A GET lacks"),
]
# The rule, a client that comes close to breaking it, and the habit or the label of the case in which it does.
LOOK_ALIKES = [
    ("posts-to-endpoint", "resolves_against_the_root", SseHabit.ABSOLUTE_ENDPOINT),
    ("posts-to-endpoint", "", SseHabit.FOREIGN_ENDPOINT),
    ("opens-stream", "", SseHabit.WEB_PAGE),
    ("falls-back-to-sse", "falls_back_only_after_405", "openings"),
    ("notices-failure", "fails_late", "a refused POST"),
    ("reads-events", "knows_no_cr", SseHabit.TERSE_ENDPOINT),
    ("sends-settings", "shouts", "openings"),
]


def judged(fault, cases):
    runner = runner_of(fault, "sse")
    return [
        run_virtual(runner.play_alone(one, timeout_fraction=1)).judgement
        for one in map(runner.target.adapted, cases)
        if one
    ]


def failures(judgements):
    return [failure for one in judgements for failure in one.failures]


@pytest.mark.parametrize(("fault", "rule", "verdict", "words"), PLANTED)
def test_a_fault_breaks_its_own_rule_only(fault, rule, verdict, words):
    found = failures(judged(fault, SWEPT))
    assert {(one.cause.rule, one.cause.verdict) for one in found} == {(f"client-{rule}", verdict)}
    assert all(words in one.summary for one in found)


@pytest.mark.parametrize(("rule", "quirk", "where"), LOOK_ALIKES)
def test_a_look_alike_is_not_condemned(rule, quirk, where):
    cases = [one for one in SWEPT if one.label == where or where in str(one.to_json())]
    judgements = judged(quirk, cases)
    assert (failures(judgements), any(one.exercised for one in judgements)) == ([], True)


def test_every_rule_has_a_fault_and_a_look_alike():
    assert {f"client-{row[1]}" for row in PLANTED} == {f"client-{row[0]}" for row in LOOK_ALIKES} == OWN


def test_a_correct_client_passes_these_rules_and_those_of_stdio():
    shared = (one for one in sweep_clients(V2025_11_25, VENDORED, http=False) if not is_from_schema(one))
    judgements = judged("", [*SWEPT, *shared])
    assert failures(judgements) == []
    assert {name for one in judgements for name in one.exercised} >= {*OWN, "client-matches-replies"}
