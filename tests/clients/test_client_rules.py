"""Each client rule catches a planted fault in the real sweep, and leaves a correct client alone."""

import json
import sys
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import pytest

from hypothesis_mcp.case import Case, CaseError
from hypothesis_mcp.case.calls import is_playable
from hypothesis_mcp.generate.client_scenes import call, case, reply
from hypothesis_mcp.generate.clients import client_cases, sweep_clients
from hypothesis_mcp.spec.revisions import B, D, E
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.profile import Offer, Profile
from mcp_skew.model.saved_case import Record
from mcp_skew.oracle.rules import RULES
from mcp_skew.runner.case_runner import Subject
from mcp_skew.runner.clients import ClientBench, probe_client
from mcp_skew.search.drawing import draw
from mcp_skew.targets import command
from mcp_skew.triage.check import check
from mcp_skew.triage.confirm import prove
from mcp_skew.triage.suspects import Example, Suspect

SCRIPT = str(Path(__file__).with_name("model_client.py"))

# The fault, where to plant it, the label of the sweep's cases that show it, and the rule that it breaks.
PLANTED = [
    ("dies_of_noise", D, "stdio", "noise", "survives"),
    ("waits_for_ever", D, "stdio", "an exit", "notices-exit"),
    ("waits_for_ever", D, "http", "an exit", "notices-broken-stream"),
    ("refuses_is_error", D, "stdio", "results of tools/call", "accepts-result"),
    ("drops_is_error", D, "stdio", "results of tools/call", "keeps-data"),
    ("takes_any_reply", D, "stdio", "stray responses", "matches-replies"),
    ("loses_progress", D, "stdio", "progress with the response", "delivers-progress"),
    ("refuses_ping", D, "http", "ping", "answers-requests"),
    ("drops_batches", B, "stdio", "batches", "accepts-batches"),
    ("takes_any_type", E, "stdio", "result types", "result-type"),
    ("trusts_output", D, "stdio", "structured output", "validates-output"),
    ("takes_any_version", D, "stdio", "failed handshakes", "refuses-version"),
    ("one_code", E, "stdio", "era probes", "falls-back"),
    ("always_falls_back", E, "stdio", "version errors", "stays-modern"),
    ("says_pong", D, "stdio", "ping", "message-valid"),
    ("reuses_ids", E, "stdio", "retries", "ids-unique"),
    ("skips_initialized", D, "stdio", "a whole session", "initializes"),
    ("anonymous", E, "stdio", "errors", "identified"),
    ("always_responds", E, "stdio", "server requests", "sends-no-responses"),
    ("never_cancels", D, "stdio", "silence", "cancels-on-timeout"),
    ("cancels_another", E, "http", "silence", "cancels-only-own"),
    ("trims_cursors", D, "stdio", "cursors", "cursor-opaque"),
    ("drops_state", E, "stdio", "retries", "retry-faithful"),
    ("json_only", D, "http", "JSON replies", "accepts-both"),
    ("forgets_session", D, "http", "JSON replies", "echoes-session"),
    ("ignores_404", D, "http", "HTTP 404", "renews-session"),
    ("never_deletes", D, "http", "a whole session", "deletes-session"),
    ("no_version_header", D, "http", "JSON replies", "version-header"),
    ("mirrors_nothing", E, "http", "mirrored arguments", "mirrors-headers"),
    ("lists_bad_tools", E, "http", "mirrored arguments", "drops-bad-tools"),
]


def bench_of(fault="", transport="stdio"):
    prepared = replace(command("model", [sys.executable, SCRIPT]), env=(("FAULT", fault),), forkable=True)
    profile = Profile(dict.fromkeys((B, D, E), Offer()))
    return ClientBench(Subject(prepared, VENDORED, 3.0, profile, transport, role="client"))


@cache
def swept(revision):
    return list(sweep_clients(revision, VENDORED, http=True))


def judged(bench, cases):
    judgements = [bench.shared(one).judgement for one in map(bench.adapted, cases) if one]
    broken = {sighting.cause.rule for one in judgements for sighting in one.sightings}
    return broken, {name for one in judgements for name in one.exercised}


@pytest.mark.parametrize(("fault", "revision", "transport", "label", "rule"), PLANTED)
def test_a_fault_breaks_its_own_rule_only(fault, revision, transport, label, rule):
    cases = [one for one in swept(revision) if one.label == label]
    with bench_of(fault, transport) as bench:
        # Taking a stray reply also leaves the real one for the next call, which then fails.
        also = {"client-survives"} if fault == "takes_any_reply" else set()
        assert judged(bench, cases)[0] == {f"client-{rule}"} | also
    with bench_of("", transport) as bench:
        broken, exercised = judged(bench, cases)
    assert not broken
    assert f"client-{rule}" in exercised or fault == "cancels_another"


def test_every_client_rule_has_a_fault():
    own = {name for name, rule in RULES.items() if rule.role == "client"}
    assert {f"client-{rule}" for *_, rule in PLANTED} == own


@pytest.mark.parametrize(("revision", "transport"), [(D, "stdio"), (E, "http")])
def test_a_correct_client_is_not_condemned(revision, transport):
    drawn = islice(draw(client_cases(revision, VENDORED), 0), 40)
    cases = [*sweep_clients(revision, VENDORED, thorough=False, http=True), *drawn]
    assert all(map(is_playable, cases))
    with bench_of("", transport) as bench:
        assert judged(bench, cases)[0] == set()


def test_the_probe_finds_what_is_spoken():
    with bench_of(transport="http") as bench:
        assert probe_client(bench).profile.revisions == list(VENDORED.revisions[1:])


def test_a_finding_is_shrunk_saved_and_replayed():
    result = {"content": [{"type": "text", "text": "long enough to cut"}], "isError": True}
    found = case(D, "", call("ping"), call("tools/call"), reply(result))
    with bench_of("drops_is_error") as bench:
        (sighting,) = bench.fresh(found).judgement.sightings
        (proof,) = prove(bench, Suspect.of(Example(sighting, found)), lambda: False)
        record = Record.from_json(json.loads(Record(proof.case, rule=sighting.cause.rule).text()))
        assert check(bench, record).state == "fails"
    assert (sighting.cause.role, record.case.role) == ("client", "client")
    assert [step.message.get("result") for step in record.case.steps] == [
        None,
        {"content": [], "isError": True},
    ]
    with bench_of() as bench:
        assert check(bench, record, "passes").state == "passes"
        unplayable = replace(record, case=case(D, "", {"op": "unheard-of"}))
        assert check(bench, unplayable).state == "not applicable"


def test_the_role_is_stored_only_for_a_client():
    assert "role" not in Case(D, ()).to_json()
    with pytest.raises(CaseError, match='"role" must be server or client'):
        Case.from_json({"format": 1, "revision": D, "steps": [], "role": "proxy"})


@pytest.mark.parametrize(("result", "lawful"), [({}, True), ({"extra": "a"}, False)])
def test_only_an_empty_result_of_ping_has_to_be_accepted(result, lawful):
    with bench_of() as bench:
        exercised = judged(bench, [case(D, "", call("ping"), reply(result))])[1]
    assert ("client-accepts-result" in exercised) == lawful


def test_an_argument_of_no_primitive_type_need_not_be_mirrored():
    (case,) = [one for one in swept(E) if one.label == "mirrored arguments"][:1]
    untyped = tuple(replace(step, data=step.data.replace(b'"type":"string",', b"")) for step in case.steps)
    assert untyped != case.steps
    with bench_of("mirrors_nothing", "http") as bench:
        assert judged(bench, [replace(case, steps=untyped)])[0] == set()
