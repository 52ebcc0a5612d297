"""What looks wrong over HTTP and is lawful, each beside the nearest thing that is not."""

from dataclasses import replace

import pytest

from hypothesis_mcp.case import Case, Http, Send
from hypothesis_mcp.case.headers import JSON, SESSION, SSE, VERSION, standard_headers
from hypothesis_mcp.case.messages import harmless, request
from hypothesis_mcp.generate.http import NEVER_ISSUED
from hypothesis_mcp.jsontext import ABSENT, encode
from hypothesis_mcp.spec.revisions import B, C, D, E
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.trace import (
    Alive,
    Closed,
    HungUp,
    Received,
    Requested,
    Responded,
    Sent,
    SseEvent,
    Transcript,
)
from mcp_skew.oracle.rules import RULES, apply
from mcp_skew.oracle.server_view import Dialogue
from model.protocol import failure, notification, success
from model.transcripts import profile

FOREIGN = ("Origin", "http://elsewhere.invalid")
PONG = success(1, {})
ENDED = Closed(1, "ended", b"")


def asked(revision, message, *departures, verb="POST", stream=1):
    displaced = {name for name, _ in departures}
    usual = standard_headers(revision, message, profile().offers[revision].catalog)
    usual += [(SESSION, "s")] if revision < E else []
    headers = [one for one in usual if one[0] not in displaced] + [one for one in departures if one[1]]
    http = Http(verb, departures) if departures or verb != "POST" else None
    body = [] if message is ABSENT else [Sent(encode(message), message, stream)]
    return [Requested(stream, verb, tuple(headers), http), *body]


def answered(status, message=None, session="s"):
    body = [Received(encode(message), message, 1)] if message else []
    return [Responded(1, status, (("content-type", JSON),), session), *body, ENDED]


def opened(stream=1):
    return Responded(
        stream, 200, (("content-type", f"{SSE}; charset=utf-8"), ("x-accel-buffering", "no")), "s"
    )


def event(message, stream=1):
    return [SseEvent(stream, None, None, None, True), Received(encode(message), message, stream)]


def broken(revision, *events, of=None):
    steps = tuple(Send(one.data) for one in events if isinstance(one, Sent))
    transcript = Transcript(Case(revision, steps, transport="http"), (*events, Alive()))
    sightings = apply(Dialogue(transcript, of or profile(), VENDORED)).sightings
    return [one.cause.rule for one in sightings if RULES[one.cause.rule].transport == "http"]


@pytest.mark.parametrize(
    "header", [("Accept", None), ("Accept", "text/html"), ("Content-Type", "text/plain")]
)
@pytest.mark.parametrize("status", [200, 400, 406, 415])
def test_accept_and_content_type_faults_have_no_stated_status(header, status):
    assert broken(D, *asked(D, harmless(D), header), *answered(status)) == []


@pytest.mark.parametrize("status", [200, 400, 422])
def test_bad_json_has_no_stated_status(status):
    sent = [*asked(D, ABSENT), Sent(b"{", ABSENT, 1)]
    assert broken(D, *sent, *answered(status, failure(None, -32700))) == []


@pytest.mark.parametrize(("code", "rules"), [(-32602, []), (-32603, []), (-32021, ["http-error-status"])])
def test_most_errors_have_no_stated_status(code, rules):
    call = request(E, "tools/call", {"name": "absent"})
    assert broken(E, *asked(E, call), *answered(200, failure(1, code))) == rules


@pytest.mark.parametrize(
    ("verb", "status", "rules"),
    [
        ("GET", 405, []),
        ("DELETE", 405, []),
        ("GET", 409, []),
        ("GET", 429, []),
        ("GET", 400, ["http-get-status"]),
    ],
)
def test_get_and_delete_may_be_refused(verb, status, rules):
    assert broken(B, *asked(B, ABSENT, verb=verb), *answered(status)) == rules


@pytest.mark.parametrize(("status", "rules"), [(202, []), (400, []), (204, ["http-notification-status"])])
def test_a_notification_may_be_refused(status, rules):
    notice = notification("notifications/cancelled", requestId=77)
    assert broken(E, *asked(E, notice), *answered(status)) == rules


@pytest.mark.parametrize(("revision", "rules"), [(C, []), (D, ["http-origin"])])
def test_any_status_may_refuse_an_origin_until_403_is_named(revision, rules):
    assert broken(revision, *asked(revision, harmless(revision), FOREIGN), *answered(400)) == rules


@pytest.mark.parametrize(("loopback", "rules"), [(False, []), (True, ["http-origin"])])
def test_a_remote_server_may_welcome_any_origin(loopback, rules):
    events = (*asked(D, harmless(D), FOREIGN), *answered(200, PONG))
    assert broken(D, *events, of=replace(profile(), loopback=loopback)) == rules


@pytest.mark.parametrize(("session", "rules"), [(None, []), ("s", ["http-session-gone"])])
def test_a_stateless_server_may_ignore_a_session_id(session, rules):
    assert broken(B, *asked(B, harmless(B), (SESSION, NEVER_ISSUED)), *answered(200, PONG, session)) == rules


def test_a_server_need_not_require_its_session_id():
    assert broken(B, *asked(B, harmless(B), (SESSION, None)), *answered(200, PONG)) == []


def test_no_fault_has_priority_among_several():
    assert broken(D, *asked(D, harmless(D), FOREIGN, (SESSION, NEVER_ISSUED)), *answered(400)) == []


@pytest.mark.parametrize(
    ("version", "rules"), [(B, []), ("2024-10-07", []), ("latest", ["http-version-refused"])]
)
def test_a_version_header_need_not_be_the_negotiated_one(version, rules):
    assert broken(D, *asked(D, harmless(D), (VERSION, version)), *answered(200, PONG)) == rules


@pytest.mark.parametrize(("revisions", "rules"), [((B, E), []), ((E,), ["http-header-mismatch"])])
def test_a_server_of_both_eras_may_take_no_version_header_for_an_old_client(revisions, rules):
    events = (*asked(E, harmless(E), (VERSION, None)), *answered(400, failure(None, -32600)))
    assert broken(E, *events, of=profile(revisions=revisions)) == rules


@pytest.mark.parametrize(("retry", "rules"), [("500", []), (None, ["http-stream-completes"])])
def test_a_primed_stream_may_be_closed_for_polling(retry, rules):
    assert broken(D, *asked(D, harmless(D)), opened(), SseEvent(1, "a", None, retry, False), ENDED) == rules


def test_an_event_of_another_type_is_not_a_message():
    heartbeat = (SseEvent(1, None, "heartbeat", None, True), Received(b"tick", ABSENT, 1))
    assert broken(C, *asked(C, harmless(C)), opened(), *heartbeat, *event(PONG), ENDED) == []


@pytest.mark.parametrize(("revision", "rules"), [(C, []), (E, ["http-drop-cancels"])])
def test_dropping_a_connection_cancels_only_in_the_modern_era(revision, rules):
    call = request(revision, "tools/call", {"name": "measure", "_meta": {"progressToken": "t"}})
    late = notification("notifications/progress", progressToken="t", progress=1)
    second = (*asked(revision, harmless(revision, 2), stream=2), opened(2), *event(late, 2))
    assert broken(revision, *asked(revision, call), opened(), HungUp(1), *second) == rules


@pytest.mark.parametrize(("verb", "silent"), [("DELETE", False), ("GET", True)])
def test_a_request_that_was_running_when_its_session_was_deleted_is_owed_nothing(verb, silent):
    events = (*asked(C, harmless(C)), opened(), *asked(C, ABSENT, verb=verb, stream=2), ENDED, Alive())
    one = Dialogue(Transcript(Case(C, (), transport="http"), events), profile(), VENDORED)
    assert one.is_silent(one.exchanges[0]) == silent


def test_a_refusal_that_names_no_request_says_nothing_of_its_params():
    def rules(id):
        events = (*asked(D, request(D, "prompts/get")), *answered(400, failure(id, -32700, "no")))
        case = Case(D, (Send(events[1].data),), transport="http")
        judgement = apply(Dialogue(Transcript(case, (*events, Alive())), profile(), VENDORED))
        return [one.cause.rule for one in judgement.sightings]

    assert (rules(None), rules(1)) == ([], ["invalid-params-code"])


@pytest.mark.parametrize(
    ("method", "params", "broken"),
    [
        ("tools/call", {"name": 1}, []),
        ("tasks/get", {"taskId": "a"}, []),
        ("no/such", {}, ["unknown-method-code"]),
    ],
)
def test_a_request_whose_name_has_no_header_may_be_refused_for_that(method, params, broken):
    events = (*asked(E, request(E, method, params)), *answered(400, failure(1, -32020, "no"), None))
    case = Case(E, (Send(events[1].data),), transport="http")
    judgement = apply(Dialogue(Transcript(case, (*events, Alive())), profile(revisions=(E,)), VENDORED))
    assert [one.cause.rule for one in judgement.sightings if one.cause.rule.endswith("-code")] == broken
