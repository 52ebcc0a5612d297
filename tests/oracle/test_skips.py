"""A rule that declines to judge says so, and one with nothing to look at does not."""

import pytest

from golden.test_traces import RECORDINGS
from hypothesis_mcp.case.messages import envelope, initialize, request
from hypothesis_mcp.spec.revisions import V2025_11_25, V2026_07_28
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.trace import Ended, Setup, Trace
from mcp_skew.oracle import registry
from mcp_skew.oracle.auth_view import is_auth_trace
from mcp_skew.oracle.rules import RULES, apply, view_of
from model.protocol import failure, success
from model.views import view_of_turns

PING = envelope("ping")


def reasons(rule, *turns, revision=V2025_11_25, **options):
    return [
        reason for name, reason in apply(view_of_turns(revision, *turns, **options)).skips if name == rule
    ]


def test_a_plain_exchange_has_no_skips():
    assert apply(view_of_turns(V2025_11_25, [PING, success(1, {})])).skips == []


def test_an_unmet_precondition_counts_only_where_the_rule_had_something_to_look_at():
    mixed = request(V2026_07_28, "ping")
    assert reasons("result-shape", [mixed, success(1, {})]) == ["the revision in force is uncertain"]
    assert reasons("result-shape", [mixed, failure(1, -32600)]) == []


def test_ambiguous_replies_skip_every_rule_but_survival():
    judgement = apply(view_of_turns(V2025_11_25, [b'{"id":1'], [PING, success(1, {})]))
    assert judgement.exercised == {"server-survives"}
    assert ("ping-empty", "replies cannot be matched to inputs") in judgement.skips
    assert "tool-names" not in dict(judgement.skips)


@pytest.mark.parametrize(
    ("rule", "turn", "options", "reason"),
    [
        ("request-answered", [initialize(V2025_11_25)], {}, "the specification does not require a reply"),
        (
            "request-answered",
            [PING],
            {"end": Ended("exited", 1, "")},
            "the server was not shown to be alive afterwards",
        ),
        (
            "invalid-cursor",
            [envelope("tools/list", {"cursor": "a"}), success(1, {"tools": []})],
            {},
            "the server may have what it does not list",
        ),
        (
            "prompt-error-code",
            [envelope("prompts/get", {"name": "absent", "arguments": 7}), failure(1, -32603)],
            {},
            "the request has several defects, and none has priority",
        ),
    ],
)
def test_an_excuse_is_counted_and_leaves_the_rule_unexercised(rule, turn, options, reason):
    assert reasons(rule, turn, **options) == [reason]
    assert rule not in apply(view_of_turns(V2025_11_25, turn, **options)).exercised


def test_topics_hide_nothing_that_a_rule_would_judge():
    for _, one in RECORDINGS:
        view = view_of(Trace(Setup.of(one.case), one.events), one.profile, VENDORED)
        setup, selected = view.trace.setup, apply(view).exercised
        if view.replies_ambiguous or not selected:
            continue
        topics = frozenset(topic for rule in RULES.values() for topic in rule.check.topics)
        for rule, *_ in registry._select(
            view.revision, setup.transport, setup.role, topics, is_auth_trace(view.trace)
        ):
            # These rules pass on whatever they are run on, so their topic is their only test of relevance.
            if rule.name in ("no-early-requests", "exits-on-eof", "client-sends-no-responses"):
                continue
            if all(precondition.holds(view) for precondition in rule.check.requires):
                judged = any(not isinstance(found, registry.Skipped) for found in rule.check.run(view))
                assert judged == (rule.name in selected), (one.name, rule.name)
