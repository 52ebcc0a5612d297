"""Each rule for servers on HTTP+SSE catches a planted fault in the real sweep, and spares a look-alike."""

from dataclasses import replace
from functools import cache

import pytest

from hypothesis_mcp.case import Case, Http, Send
from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.generate.sse import sweep_sse, to_sse
from hypothesis_mcp.generate.sweep import sweep
from hypothesis_mcp.spec.revisions import LEGACY, V2024_11_05
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.oracle.rules import RULES
from mcp_skew.targets.errors import DidNotStart
from mcp_skew.transport.connection import run_virtual
from sse.front import runner_of

OWN = {name for name, rule in RULES.items() if (rule.role, rule.transport) == ("server", "sse")}

# The fault, the rule that it breaks and how badly, and words of a finding's summary.
PLANTED = [
    ("serves_one_client", "sse-endpoint", "violation", "A second client gets no"),
    ("has_one_endpoint", "sse-endpoint", "violation", "the same endpoint"),
    ("trusts_any_get", "sse-origin", "violation", "A stream is opened"),
    ("trusts_any_post", "sse-origin", "violation", "A POST is accepted"),
    ("broadcasts", "sse-own-stream", "violation", "another client's stream"),
    ("calls_errors_errors", "sse-message-events", "violation", "a type that clients do not read"),
    ("pings_in_messages", "sse-message-events", "violation", "holds no message"),
    ("refuses_text_ids", "sse-post-taken", "violation", "HTTP 400"),
    ("trips_on_unknown_sessions", "sse-no-server-error", "warning", "without its query"),
    ("trips_on_bad_json", "sse-no-server-error", "warning", "HTTP 500"),
]
LOOK_ALIKES = [
    ("limits_its_streams", "sse-endpoint"),
    ("names_its_origin", "sse-endpoint"),
    ("drops_foreign_posts", "sse-origin"),
    ("broadcasts_changes", "sse-own-stream"),
    ("pings", "sse-message-events"),
    ("names_no_type", "sse-message-events"),
    ("says_ok", "sse-post-taken"),
    ("", "sse-no-server-error"),
]


@cache
def swept():
    """The cases that only HTTP+SSE has, and those that it takes over from stdio."""
    listed = runner_of().target.profile.by_revision[V2024_11_05].catalog
    own = sweep_sse(
        Scenes(VENDORED[V2024_11_05], replace(listed, slow=[{"name": "nap", "arguments": {"ms": 150}}]))
    )
    return list(own), [*filter(None, map(to_sse, sweep(V2024_11_05, catalog=listed, thorough=False)))]


def judgements(fault, cases):
    runner = runner_of(fault)
    return (run_virtual(runner.play(case)).judgement for case in cases)


def condemning(judgement):
    return [one for one in judgement.failures if one.cause.verdict.condemns]


@pytest.mark.parametrize(("fault", "rule", "verdict", "words"), PLANTED)
def test_the_sweep_finds_a_fault_by_its_own_rule(fault, rule, verdict, words):
    own, shared = swept()
    found = next(filter(None, map(condemning, judgements(fault, [*own, *shared]))))
    assert {(one.cause.rule, one.cause.verdict) for one in found} == {(rule, verdict)}
    assert words in found[0].summary


@pytest.mark.parametrize(("quirk", "rule"), LOOK_ALIKES)
def test_a_look_alike_is_not_condemned(quirk, rule):
    own, shared = swept()
    played = list(judgements(quirk, [*own, *(shared if quirk == "" else shared[:20])]))
    assert [one for judgement in played for one in condemning(judgement)] == []
    assert any(rule in one.exercised for one in played)


def test_every_rule_has_a_fault_and_a_look_alike():
    assert {row[1] for row in PLANTED} == {row[1] for row in LOOK_ALIKES} == OWN


def test_the_probe_finds_each_revision_of_the_handshake():
    assert runner_of().target.profile.revisions == list(LEGACY)


def test_an_endpoint_that_does_not_exist_is_one_diagnosis():
    with pytest.raises(DidNotStart, match=r"^it names the endpoint /messages, where a POST gets HTTP 404$"):
        runner_of("names_a_dead_endpoint")


def test_a_limit_on_the_size_of_a_body_is_counted_as_a_skip():
    long = Send.json({"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"_meta": {"a": "a" * 40_000}}})
    (judgement,) = judgements("limits_its_bodies", [Case(V2024_11_05, (long,), transport="sse")])
    assert (condemning(judgement), "sse-post-taken" in str(judgement.skips)) == ([], True)


def test_the_reply_to_a_post_with_its_own_headers_is_waited_for():
    nap = envelope("tools/call", {"name": "nap", "arguments": {"ms": 150}})
    step = replace(Send.json(nap), http=Http("POST"))
    (judgement,) = judgements("", [Case(V2024_11_05, (step,), transport="sse")])
    assert (condemning(judgement), "request-answered" in judgement.exercised) == ([], True)
