"""Each HTTP rule catches a planted fault, and a correct front is left alone."""

from dataclasses import replace
from functools import cache
from itertools import islice

import pytest
from hypothesis import strategies as st

from hypothesis_mcp.generate.http import header_mutations, sweep_http
from hypothesis_mcp.spec.revisions import B, C, D, E
from mcp_skew.oracle.rules import RULES
from mcp_skew.search.drawing import draw
from model import http_faults as faults
from model.http_front import Front
from model.http_target import benched

HTTP_RULES = {name for name, rule in RULES.items() if (rule.transport, rule.role) == ("http", "server")}

PLANTED = [
    (faults.CallsJsonText, E, "http-reply-type", "violation"),
    (faults.StreamsPlainText, B, "http-only-messages", "violation"),
    (faults.SaysOkToNotifications, B, "http-notification-status", "violation"),
    (faults.HasNoRouteForGet, B, "http-get-status", "violation"),
    (faults.SaysOkToUnknownMethods, E, "http-unknown-method", "violation"),
    (faults.SaysOkToBadRequests, E, "http-error-status", "violation"),
    (faults.TrustsAnyOrigin, B, "http-origin", "violation"),
    (faults.RefusesOriginsWith400, D, "http-origin", "violation"),
    (faults.PutsASpaceInSessionIds, B, "http-session-id", "violation"),
    (faults.CallsNoSessionNotFound, B, "http-session-required", "warning"),
    (faults.CallsUnknownSessionsBad, B, "http-session-gone", "violation"),
    (faults.KeepsDeletedSessions, B, "http-session-gone", "violation"),
    (faults.IgnoresTheVersion, C, "http-version-refused", "violation"),
    (faults.DemandsTheVersion, C, "http-version-assumed", "warning"),
    (faults.IgnoresMirrors, E, "http-header-mismatch", "violation"),
    (faults.DecodesNoBase64, E, "http-header-match", "violation"),
    (faults.EchoesSessionIds, E, "http-no-legacy", "warning"),
    (faults.LeavesStreamsOpen, E, "http-stream-ends", "warning"),
    (faults.ClosesStreamsEarly, C, "http-stream-completes", "warning"),
    (faults.PrimesNothing, D, "http-stream-primed", "warning"),
    (faults.AllowsBuffering, E, "http-stream-unbuffered", "warning"),
    (faults.RespondsOnGet, B, "http-get-no-responses", "violation"),
    (faults.BroadcastsProgress, B, "http-one-stream", "violation"),
    (faults.NumbersEventsByStream, B, "http-event-ids", "violation"),
    (faults.ReplaysEverything, B, "http-replay", "violation"),
    (faults.AnnouncesOnAnyStream, E, "http-stream-related", "violation"),
    (faults.ReportsDroppedCallsElsewhere, E, "http-drop-cancels", "violation"),
]
# The variant, whether it streams, whether it keeps sessions, and the revision to try.
CORRECT = [
    ("dual-era", True, True, B),
    ("dual-era", True, True, D),
    ("dual-era", True, True, E),
    ("legacy-only", False, True, C),
    ("legacy-only", True, False, D),
    ("legacy-only", False, False, B),
    ("modern-only", False, False, E),
]


def swept(bench, revision):
    listed = bench.subject.profile.offers[revision].catalog
    return list(sweep_http(revision, replace(listed, slow=[{"name": "nap", "arguments": {"ms": 150}}])))


def condemning(judgements):
    return [one for judgement in judgements for one in judgement.sightings if one.cause.verdict.condemns]


@cache
def correct(variant, sse, stateful, revision):
    with benched(Front(variant, sse=sse, stateful=stateful)) as bench:
        cases = swept(bench, revision)
        short = [case for case in cases if len(case.steps) == 1]
        cases += islice(draw(st.sampled_from(short).flatmap(header_mutations), revision), 40)
        return [bench.shared(case).judgement for case in cases]


@pytest.mark.parametrize(
    ("fault", "revision", "rule", "verdict"), PLANTED, ids=[p[0].__name__ for p in PLANTED]
)
def test_the_sweep_finds_a_fault_by_its_own_rule(fault, revision, rule, verdict):
    with benched(fault("modern-only" if revision == E else "legacy-only")) as bench:
        for case in sorted(swept(bench, revision), key=lambda case: len(case.steps)):
            causes = [one.cause for one in condemning([bench.shared(case).judgement])]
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
