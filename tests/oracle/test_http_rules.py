"""Each HTTP rule catches a planted fault, and a correct front is left alone."""

from dataclasses import replace
from functools import cache
from itertools import islice

import pytest
from hypothesis import strategies as st

from hypothesis_mcp.generate.http import header_mutations, sweep_http
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28
from mcp_skew.oracle.rules import RULES
from mcp_skew.oracle.rules.fidelity import REFERENCE
from mcp_skew.search.drawing import draw
from mcp_skew.transport.connection import run_virtual
from model import http_faults as faults
from model.http_front import Front
from model.http_target import runner_on
from model.mode_faults import MODE_RULES

HTTP_RULES = {name for name, rule in RULES.items() if (rule.transport, rule.role) == ("http", "server")}
HTTP_RULES -= {name for name, rule in RULES.items() if rule.needs == REFERENCE or rule.mode}
# The others need sweeps of their own, and have their faults in test_mode_rules.py.
HTTP_RULES -= MODE_RULES - {"http-replay"}

PLANTED = [
    (faults.CallsJsonText, V2026_07_28, "http-reply-type", "violation"),
    (faults.StreamsPlainText, V2025_03_26, "http-only-messages", "violation"),
    (faults.SaysOkToNotifications, V2025_03_26, "http-notification-status", "violation"),
    (faults.HasNoRouteForGet, V2025_03_26, "http-get-status", "violation"),
    (faults.SaysOkToUnknownMethods, V2026_07_28, "http-unknown-method", "violation"),
    (faults.SaysOkToBadRequests, V2026_07_28, "http-error-status", "violation"),
    (faults.TrustsAnyOrigin, V2025_03_26, "http-origin", "violation"),
    (faults.RefusesOriginsWith400, V2025_11_25, "http-origin", "violation"),
    (faults.PutsASpaceInSessionIds, V2025_03_26, "http-session-id", "violation"),
    (faults.CallsNoSessionNotFound, V2025_03_26, "http-session-required", "warning"),
    (faults.CallsUnknownSessionsBad, V2025_03_26, "http-session-gone", "warning"),
    (faults.KeepsDeletedSessions, V2025_03_26, "http-session-gone", "violation"),
    (faults.IgnoresTheVersion, V2025_06_18, "http-version-refused", "violation"),
    (faults.DemandsTheVersion, V2025_06_18, "http-version-assumed", "warning"),
    (faults.IgnoresMirrors, V2026_07_28, "http-header-mismatch", "violation"),
    (faults.DecodesNoBase64, V2026_07_28, "http-header-match", "violation"),
    (faults.EchoesSessionIds, V2026_07_28, "http-no-legacy", "warning"),
    (faults.LeavesStreamsOpen, V2026_07_28, "http-stream-ends", "warning"),
    (faults.ClosesStreamsEarly, V2025_06_18, "http-stream-completes", "warning"),
    (faults.PrimesNothing, V2025_11_25, "http-stream-primed", "warning"),
    (faults.AllowsBuffering, V2026_07_28, "http-stream-unbuffered", "warning"),
    (faults.RespondsOnGet, V2025_03_26, "http-get-no-responses", "violation"),
    (faults.BroadcastsProgress, V2025_03_26, "http-one-stream", "violation"),
    (faults.NumbersEventsByStream, V2025_03_26, "http-event-ids", "violation"),
    (faults.ReplaysEverything, V2025_03_26, "http-replay", "violation"),
    (faults.AnnouncesOnAnyStream, V2026_07_28, "http-stream-related", "violation"),
    (faults.ReportsDroppedCallsElsewhere, V2026_07_28, "http-drop-cancels", "violation"),
]
# The variant, whether it streams, whether it keeps sessions, and the revision to try.
CORRECT = [
    ("dual-era", True, True, V2025_03_26),
    ("dual-era", True, True, V2025_11_25),
    ("dual-era", True, True, V2026_07_28),
    ("legacy-only", False, True, V2025_06_18),
    ("legacy-only", True, False, V2025_11_25),
    ("legacy-only", False, False, V2025_03_26),
    ("modern-only", False, False, V2026_07_28),
]


@cache
def swept(revision):
    """Every variant of the front lists the same things."""
    listed = runner_on(Front(), generating=False).target.profile.by_revision[revision].catalog
    return list(sweep_http(revision, replace(listed, slow=[{"name": "nap", "arguments": {"ms": 150}}])))


@cache
def mutated(revision):
    short = [case for case in swept(revision) if len(case.steps) == 1]
    return list(islice(draw(st.sampled_from(short).flatmap(header_mutations), revision), 40))


def condemning(judgements):
    return [one for judgement in judgements for one in judgement.failures if one.cause.verdict.condemns]


@cache
def correct(variant, sse, stateful, revision):
    runner = runner_on(Front(variant, sse=sse, stateful=stateful), generating=False)
    return [run_virtual(runner.play(case)).judgement for case in swept(revision) + mutated(revision)]


@pytest.mark.parametrize(
    ("fault", "revision", "rule", "verdict"), PLANTED, ids=[p[0].__name__ for p in PLANTED]
)
def test_the_sweep_finds_a_fault_by_its_own_rule(fault, revision, rule, verdict):
    runner = runner_on(fault("modern-only" if revision == V2026_07_28 else "legacy-only"), generating=False)
    for case in sorted(swept(revision), key=lambda case: len(case.steps)):
        causes = [one.cause for one in condemning([run_virtual(runner.play(case)).judgement])]
        if found := {(cause.rule, cause.verdict) for cause in causes if cause.rule in HTTP_RULES}:
            break
    assert found == {(rule, verdict)}


def test_every_http_rule_has_a_fault():
    assert {rule for _, _, rule, _ in PLANTED} == HTTP_RULES
    assert {fault for fault, *_ in PLANTED} == {
        front for front in Front.__subclasses__() if front.__module__ == faults.__name__
    }


@pytest.mark.parametrize("setting", CORRECT, ids=str)
def test_a_correct_front_is_not_condemned(setting):
    assert set(condemning(correct(*setting))) == set()


def test_correct_fronts_exercise_every_http_rule():
    assert {name for setting in CORRECT for one in correct(*setting) for name in one.exercised} >= HTTP_RULES
