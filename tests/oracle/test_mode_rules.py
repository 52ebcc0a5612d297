"""Each rule about resuming, routing, several clients and growth catches a planted fault, and spares a lawful front."""

from dataclasses import replace
from functools import cache

import pytest

from hypothesis_mcp.case import Case, Http, Send
from hypothesis_mcp.case.headers import SESSION
from hypothesis_mcp.generate.leaks import sweep_growth
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.generate.sessions import END, sweep_resumption_beside, sweep_sessions
from hypothesis_mcp.generate.streams import FINISHED, over_http, resume, sweep_channels, sweep_resumption
from hypothesis_mcp.spec.revisions import V2025_06_18, V2025_11_25, V2026_07_28
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.transport.connection import run_virtual
from model import mode_faults as faults
from model.http_front import Front
from model.http_target import runner_on
from model.mode_faults import MODE_RULES

SWEEPS = (sweep_channels, sweep_resumption, sweep_resumption_beside, sweep_sessions)

# The front, the sweep that shows its fault, and each rule that it breaks with the key of that.
PLANTED = [
    (faults.ReplaysTheNamedEvent, sweep_resumption, {"http-replay-exact": "repeated"}),
    (faults.SkipsAnEvent, sweep_resumption, {"http-replay-exact": "lost"}),
    (faults.ReplaysOutOfOrder, sweep_resumption, {"http-replay-exact": "reordered"}),
    (faults.ReplaysNothing, sweep_resumption, {"http-replay-exact": "lost"}),
    (faults.ResumesInSilence, sweep_resumption, {"http-replay-exact": "lost"}),
    (faults.ForgetsFinishedStreams, sweep_resumption, {"http-replay-exact": "refused"}),
    (faults.LosesWhatADroppedStreamIsDue, sweep_resumption, {"http-replay-exact": "no response"}),
    (faults.ReplaysOtherStreamsNotifications, sweep_resumption, {"http-replay": ""}),
    (faults.KeysEventsByRequestId, sweep_resumption_beside, {"http-replay": ""}),
    (faults.ResumesAnySessionsStream, sweep_resumption_beside, {"http-clients-apart": "resumed"}),
    (faults.ReportsProgressOnGet, sweep_channels, {"http-own-stream": "progress on GET"}),
    (faults.AsksOnGetIfItCan, sweep_channels, {"http-own-stream": "sampling/createMessage on GET"}),
    (faults.AsksOnlyOnGet, sweep_channels, {"http-asks-unheard": ""}),
    (faults.TellsEveryoneOfProgress, sweep_sessions, {"http-clients-apart": "progress"}),
    (faults.RoutesByIdAlone, sweep_sessions, {"http-clients-apart": "response"}),
    (faults.CancelsInEverySession, sweep_sessions, {"http-clients-unharmed": "unanswered"}),
    (faults.EndsEverySession, sweep_sessions, {"http-clients-unharmed": "session lost"}),
    (faults.HasOneSessionId, sweep_sessions, {"http-session-unique": ""}),
    (faults.LeaksATaskARequest, sweep_growth, {"no-growth": "tasks requests"}),
    (faults.LeaksATaskARefusal, sweep_growth, {"no-growth": "tasks refusals"}),
    (faults.LeaksADescriptorADrop, sweep_growth, {"no-growth": "descriptors drops"}),
    (faults.KeepsEndedSessions, sweep_growth, {"no-growth": "memory sessions"}),
]


@cache
def scenes(revision):
    return Scenes(VENDORED[revision], runner_on(Front()).target.profile.by_revision[revision].catalog)


@cache
def swept(sweep, revision=V2025_11_25):
    return list(sweep(scenes(revision)))


def runner_for(front, revision=V2025_11_25, *, has_event_store=False):
    runner = runner_on(front, generating=False)
    profile = runner.target.profile
    known = profile.by_revision[revision]
    known = replace(known, catalog=replace(known.catalog, asking=scenes(revision).catalog.asking))
    profile = replace(profile, by_revision={revision: known}, has_event_store=has_event_store)
    runner.target = replace(runner.target, profile=profile)
    return runner


def play(runner, case):
    return run_virtual(runner.play_alone(case, timeout_fraction=1))


def broken(played):
    return {one.cause.rule: one.cause.key for one in played.judgement.failures if one.cause.verdict.condemns}


def first_to_break(fault, sweep):
    runner = runner_for(
        fault("legacy-only", sse=fault is not faults.KeepsEndedSessions), has_event_store=True
    )
    return next(played for case in swept(sweep) if broken(played := play(runner, case)))


@pytest.mark.parametrize(("fault", "sweep", "rules"), PLANTED, ids=[one[0].__name__ for one in PLANTED])
def test_a_fault_breaks_its_own_rule_first(fault, sweep, rules):
    found = broken(first_to_break(fault, sweep))
    assert {rule: key for rule, key in found.items() if rule in MODE_RULES} == rules


def test_the_answer_to_a_clients_own_invalid_input_is_not_taken_for_anothers_response():
    s = scenes(V2025_11_25)
    slow = replace(s.send("tools/call", s.catalog.slow[0]), wait=False)
    played = play(runner_for(Front()), over_http(s, slow, Send.json({"id": 1, "method": 7}, session="b")))
    assert played.view.sessions[1].exchanges[0].replies[0]["id"] == 1
    assert broken(played) == {}


def test_a_client_that_uses_an_id_twice_gets_its_own_two_responses():
    s = scenes(V2026_07_28)
    steps = s.call(s.catalog.logging[0]), s.send("tools/list"), replace(s.send("prompts/list"), session="b")
    played = play(runner_for(Front(), V2026_07_28), over_http(s, *steps))
    assert "http-clients-apart" in played.judgement.exercised - broken(played).keys()


def test_a_stream_of_a_session_that_was_ended_need_not_be_resumed():
    s = scenes(V2025_11_25)
    steps = s.send("tools/call", s.catalog.logging[0]), END, resume(1)
    played = play(runner_for(Front(), has_event_store=True), over_http(s, *steps))
    assert (played.view.all_http[-1].status, broken(played)) == (404, {})


def test_a_resumption_may_be_refused_for_its_session_header():
    s = scenes(V2025_11_25)
    astray = Send(b"", http=Http("GET", (*resume(1).http.headers, (SESSION, "never-issued"))))
    case = over_http(s, s.send("tools/call", s.catalog.logging[0]), astray)
    played = play(runner_for(Front(), has_event_store=True), case)
    assert (played.view.all_http[-1].status, broken(played)) == (404, {})


def test_a_call_with_a_used_id_may_ask_on_its_own_stream():
    s = scenes(V2025_11_25)
    params = next(params for params, _ in s.catalog.asking if params["name"] == "ask_model")
    slow = s.call(s.catalog.slow[0], 2, wait=False)
    steps = s.harmless(1), slow, s.call(params, 1, wait=False), FINISHED
    played = play(runner_for(Front(sse=True)), over_http(s, *steps, declaring=s.capable))
    assert "sampling/createMessage" in {one.method for one in played.view.initiated}
    assert "http-own-stream" not in broken(played)


def test_every_rule_has_a_fault():
    assert {rule for *_, rules in PLANTED for rule in rules} == MODE_RULES


def test_a_hang_for_want_of_a_get_stream_is_only_a_warning():
    failures = first_to_break(faults.AsksOnlyOnGet, sweep_channels).judgement.failures
    assert {(one.cause.rule, one.cause.verdict) for one in failures} == {("http-asks-unheard", "warning")}


def test_that_hang_is_the_same_fault_beside_another_request():
    case = first_to_break(faults.AsksOnlyOnGet, sweep_channels).case
    beside = replace(case, steps=(*case.steps, scenes(V2025_11_25).send("ping", id=9)))
    assert broken(play(runner_for(faults.AsksOnlyOnGet("legacy-only")), beside)).keys() == {
        "http-asks-unheard"
    }


def test_that_hang_is_the_same_fault_before_a_get_that_comes_too_late():
    case = first_to_break(faults.AsksOnlyOnGet, sweep_channels).case
    late = replace(case, steps=(*case.steps, Send(b"", http=Http("GET"))))
    assert broken(play(runner_for(faults.AsksOnlyOnGet("legacy-only")), late)).keys() == {"http-asks-unheard"}


def test_that_hang_is_the_same_fault_after_a_get_that_was_refused():
    case = first_to_break(faults.AsksOnlyOnGet, sweep_channels).case
    refused = replace(case, steps=(Send(b"", http=Http("GET", ((SESSION, None),))), *case.steps))
    played = play(runner_for(faults.AsksOnlyOnGet("legacy-only")), refused)
    assert broken(played).keys() == {"http-asks-unheard"}


def test_nor_is_that_hang_blamed_on_resuming():
    runner = runner_for(faults.AsksOnlyOnGet("legacy-only"), has_event_store=True)
    case = next(case for case in swept(sweep_resumption) if b"ask_roots" in case.sends[0].data)
    played = play(runner, case)
    assert "http-replay-exact" in played.judgement.exercised - broken(played).keys()


def test_with_no_sessions_that_hang_is_an_unanswered_request():
    runner = runner_for(faults.AsksWithoutASession("legacy-only", stateful=False))
    case = next(case for case in swept(sweep_channels) if b"ask_roots" in case.sends[0].data)
    assert broken(play(runner, case)) == {"request-answered": ""}


@pytest.mark.parametrize(
    ("options", "revision"),
    [
        ({}, V2025_11_25),
        ({}, V2025_06_18),
        ({}, V2026_07_28),
        ({"sse": False}, V2025_11_25),
        ({"stateful": False}, V2025_11_25),
    ],
    ids=str,
)
def test_a_correct_front_is_not_condemned(options, revision):
    runner = runner_for(Front(**options), revision, has_event_store=not options)
    plays = [play(runner, case) for sweep in SWEEPS for case in swept(sweep, revision)]
    assert [found for found in map(broken, plays) if found] == []
    if (options, revision) == ({}, V2025_11_25):
        assert {name for one in plays for name in one.judgement.exercised} >= MODE_RULES - {"no-growth"}


@pytest.mark.parametrize(
    ("front", "sweep"),
    [
        (faults.ReplaysNothing, sweep_resumption),
        (faults.ForgetsFinishedStreams, sweep_resumption),
        (faults.ResumesInSilence, sweep_resumption),
        (faults.RenumbersWhatItReplays, sweep_resumption),
        (faults.AnnouncesOnGet, sweep_channels),
        (faults.AnnouncesOnGet, sweep_resumption),
        (faults.TakesTwoSessions, sweep_sessions),
    ],
)
def test_an_awkward_front_is_not_condemned(front, sweep):
    runner = runner_for(front("legacy-only"))
    assert [found for case in swept(sweep) if (found := broken(play(runner, case)))] == []


@pytest.mark.parametrize(
    ("front", "sse"),
    [
        (faults.Counting, False),
        (faults.WarmsUp, False),
        (faults.TidiesLate, False),
        (faults.StoresItsEvents, True),
    ],
)
def test_warming_up_tidying_late_and_storing_events_are_no_growth(front, sse):
    server = front("legacy-only", sse=sse)
    runner, server.requests = runner_for(server), 0
    for case in swept(sweep_growth)[:2]:
        played = play(runner, case)
        assert "no-growth" in played.judgement.exercised - broken(played).keys()


def test_unequal_rounds_are_not_judged():
    case = swept(sweep_growth)[0]
    runner = runner_for(faults.LeaksATaskARequest("legacy-only"))
    played = play(runner, replace(case, steps=case.steps[:20] + case.steps[21:]))
    assert "no-growth" in dict(played.judgement.skips).keys() - played.judgement.exercised


def test_two_responses_that_only_a_changed_id_makes_equal_are_not_one_message_on_two_streams():
    class NumbersIds(Front):
        def deliver(self, session, channel, message):
            super().deliver(session, channel, message | {"id": 7} if message.get("id") == "7" else message)

    s = scenes(V2025_11_25)
    played = play(runner_for(NumbersIds()), over_http(s, s.harmless("7"), s.harmless(7)))
    assert broken(played).keys() == {"id-echoed"}
    assert "http-one-stream" in dict(played.judgement.skips)


def test_a_named_session_is_stored_with_its_step():
    case = next(case for case in swept(sweep_sessions) if case.sends[0].session)
    assert case.to_json()["steps"][0]["session"] == "b"
    assert Case.from_json(case.to_json()) == case
