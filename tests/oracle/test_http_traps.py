"""What looks wrong over HTTP and is lawful, each beside the nearest thing that is not."""

from dataclasses import replace

import pytest

from hypothesis_mcp.case import Case, Http, Send
from hypothesis_mcp.case.headers import JSON, SESSION, SSE, VERSION, standard_headers
from hypothesis_mcp.case.messages import harmless, request
from hypothesis_mcp.generate.http import NEVER_ISSUED
from hypothesis_mcp.jsontext import ABSENT, encode
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.trace import (
    Alive,
    HttpRequest,
    HttpResponse,
    HttpResponseEnd,
    HungUp,
    Message,
    Setup,
    SseEvent,
    Trace,
)
from mcp_skew.model.variant import Role, Transport
from mcp_skew.oracle.rules import RULES, apply
from mcp_skew.oracle.server_view import ServerView
from model.protocol import failure, notification, success
from model.views import profile

FOREIGN = ("Origin", "http://elsewhere.invalid")
PONG = success(1, {})
ENDED = HttpResponseEnd(1, "ended", b"")


def asked(revision, message, *departures, verb="POST", stream=1):
    displaced = {name for name, _ in departures}
    usual = standard_headers(revision, message, profile().by_revision[revision].catalog)
    usual += [(SESSION, "s")] if revision < V2026_07_28 else []
    headers = [one for one in usual if one[0] not in displaced] + [one for one in departures if one[1]]
    http = Http(verb, departures) if departures or verb != "POST" else None
    body = [] if message is ABSENT else [Message(Role.CLIENT, encode(message), message, stream)]
    return [HttpRequest(stream, verb, tuple(headers), http), *body]


def answered(status, message=None, session="s"):
    body = [Message(Role.SERVER, encode(message), message, 1)] if message else []
    return [HttpResponse(1, status, (("content-type", JSON),), session), *body, ENDED]


def opened(stream=1):
    return HttpResponse(
        stream, 200, (("content-type", f"{SSE}; charset=utf-8"), ("x-accel-buffering", "no")), "s"
    )


def event(message, stream=1):
    return [SseEvent(stream, None, None, None, True), Message(Role.SERVER, encode(message), message, stream)]


def broken(revision, *events, of=None):
    steps = tuple(Send(one.data) for one in events if isinstance(one, Message) and one.sender is Role.CLIENT)
    trace = Trace(Setup.of(Case(revision, steps, transport="http")), (*events, Alive()))
    failures = apply(ServerView(trace, of or profile(), VENDORED)).failures
    return [one.cause.rule for one in failures if RULES[one.cause.rule].transport == "http"]


@pytest.mark.parametrize(
    "header", [("Accept", None), ("Accept", "text/html"), ("Content-Type", "text/plain")]
)
@pytest.mark.parametrize("status", [200, 400, 406, 415])
def test_accept_and_content_type_faults_have_no_stated_status(header, status):
    assert broken(V2025_11_25, *asked(V2025_11_25, harmless(V2025_11_25), header), *answered(status)) == []


@pytest.mark.parametrize("status", [200, 400, 422])
def test_bad_json_has_no_stated_status(status):
    sent = [*asked(V2025_11_25, ABSENT), Message(Role.CLIENT, b"{", ABSENT, 1)]
    assert broken(V2025_11_25, *sent, *answered(status, failure(None, -32700))) == []


@pytest.mark.parametrize(("code", "rules"), [(-32602, []), (-32603, []), (-32021, ["http-error-status"])])
def test_most_errors_have_no_stated_status(code, rules):
    call = request(V2026_07_28, "tools/call", {"name": "absent"})
    assert broken(V2026_07_28, *asked(V2026_07_28, call), *answered(200, failure(1, code))) == rules


@pytest.mark.parametrize(
    ("verb", "status", "rules"),
    [
        ("GET", 405, []),
        ("DELETE", 405, []),
        ("GET", 409, ["http-get-status"]),
        ("GET", 429, []),
        ("GET", 400, ["http-get-status"]),
    ],
)
def test_get_and_delete_may_be_refused(verb, status, rules):
    assert broken(V2025_03_26, *asked(V2025_03_26, ABSENT, verb=verb), *answered(status)) == rules


@pytest.mark.parametrize(("status", "rules"), [(202, []), (400, []), (204, ["http-notification-status"])])
def test_a_notification_may_be_refused(status, rules):
    notice = notification("notifications/cancelled", requestId=77)
    assert broken(V2026_07_28, *asked(V2026_07_28, notice), *answered(status)) == rules


@pytest.mark.parametrize(("revision", "rules"), [(V2025_06_18, []), (V2025_11_25, ["http-origin"])])
def test_any_status_may_refuse_an_origin_until_403_is_named(revision, rules):
    assert broken(revision, *asked(revision, harmless(revision), FOREIGN), *answered(400)) == rules


@pytest.mark.parametrize(("loopback", "rules"), [(False, []), (True, ["http-origin"])])
def test_a_remote_server_may_welcome_any_origin(loopback, rules):
    events = (*asked(V2025_11_25, harmless(V2025_11_25), FOREIGN), *answered(200, PONG))
    assert broken(V2025_11_25, *events, of=replace(profile(), loopback=loopback)) == rules


@pytest.mark.parametrize(("session", "rules"), [(None, []), ("s", ["http-session-gone"])])
def test_a_stateless_server_may_ignore_a_session_id(session, rules):
    assert (
        broken(
            V2025_03_26,
            *asked(V2025_03_26, harmless(V2025_03_26), (SESSION, NEVER_ISSUED)),
            *answered(200, PONG, session),
        )
        == rules
    )


def test_a_server_need_not_require_its_session_id():
    assert (
        broken(V2025_03_26, *asked(V2025_03_26, harmless(V2025_03_26), (SESSION, None)), *answered(200, PONG))
        == []
    )


def test_no_fault_has_priority_among_several():
    assert (
        broken(
            V2025_11_25,
            *asked(V2025_11_25, harmless(V2025_11_25), FOREIGN, (SESSION, NEVER_ISSUED)),
            *answered(400),
        )
        == []
    )


@pytest.mark.parametrize(
    ("version", "rules"), [(V2025_03_26, []), ("2024-10-07", []), ("latest", ["http-version-refused"])]
)
def test_a_version_header_need_not_be_the_negotiated_one(version, rules):
    assert (
        broken(
            V2025_11_25, *asked(V2025_11_25, harmless(V2025_11_25), (VERSION, version)), *answered(200, PONG)
        )
        == rules
    )


@pytest.mark.parametrize(
    ("revisions", "rules"), [((V2025_03_26, V2026_07_28), []), ((V2026_07_28,), ["http-header-mismatch"])]
)
def test_a_server_of_both_eras_may_take_no_version_header_for_an_old_client(revisions, rules):
    events = (
        *asked(V2026_07_28, harmless(V2026_07_28), (VERSION, None)),
        *answered(400, failure(None, -32600)),
    )
    assert broken(V2026_07_28, *events, of=profile(revisions=revisions)) == rules


@pytest.mark.parametrize(("retry", "rules"), [("500", []), (None, ["http-stream-completes"])])
def test_a_primed_stream_may_be_closed_for_polling(retry, rules):
    assert (
        broken(
            V2025_11_25,
            *asked(V2025_11_25, harmless(V2025_11_25)),
            opened(),
            SseEvent(1, "a", None, retry, False),
            ENDED,
        )
        == rules
    )


def test_an_event_of_another_type_is_not_a_message():
    heartbeat = (SseEvent(1, None, "heartbeat", None, True), Message(Role.SERVER, b"tick", ABSENT, 1))
    assert (
        broken(
            V2025_06_18, *asked(V2025_06_18, harmless(V2025_06_18)), opened(), *heartbeat, *event(PONG), ENDED
        )
        == []
    )


@pytest.mark.parametrize(("revision", "rules"), [(V2025_06_18, []), (V2026_07_28, ["http-drop-cancels"])])
def test_dropping_a_connection_cancels_only_in_the_modern_era(revision, rules):
    call = request(revision, "tools/call", {"name": "measure", "_meta": {"progressToken": "t"}})
    late = notification("notifications/progress", progressToken="t", progress=1)
    second = (*asked(revision, harmless(revision, 2), stream=2), opened(2), *event(late, 2))
    assert broken(revision, *asked(revision, call), opened(), HungUp(1), *second) == rules


@pytest.mark.parametrize(("verb", "silent"), [("DELETE", False), ("GET", True)])
def test_a_request_that_was_running_when_its_session_was_deleted_is_owed_nothing(verb, silent):
    events = (
        *asked(V2025_06_18, harmless(V2025_06_18)),
        opened(),
        *asked(V2025_06_18, ABSENT, verb=verb, stream=2),
        ENDED,
        Alive(),
    )
    one = ServerView(Trace(Setup.of(Case(V2025_06_18, (), transport="http")), events), profile(), VENDORED)
    assert one.is_silent(one.exchanges[0]) == silent


def test_a_refusal_that_names_no_request_says_nothing_of_its_params():
    def rules(id):
        events = (
            *asked(V2025_11_25, request(V2025_11_25, "prompts/get")),
            *answered(400, failure(id, -32700, "no")),
        )
        case = Case(V2025_11_25, (Send(events[1].data),), transport="http")
        judgement = apply(ServerView(Trace(Setup.of(case), (*events, Alive())), profile(), VENDORED))
        return [one.cause.rule for one in judgement.failures]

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
    events = (
        *asked(V2026_07_28, request(V2026_07_28, method, params)),
        *answered(400, failure(1, -32020, "no"), None),
    )
    case = Case(V2026_07_28, (Send(events[1].data),), transport="http")
    judgement = apply(
        ServerView(Trace(Setup.of(case), (*events, Alive())), profile(revisions=(V2026_07_28,)), VENDORED)
    )
    assert [one.cause.rule for one in judgement.failures if one.cause.rule.endswith("-code")] == broken


@pytest.mark.parametrize(
    ("header", "rules"), [("X-Request-ID", ["http-session-required"]), ("X-Forwarded-Host", [])]
)
def test_only_a_correlation_header_is_no_second_defect(header, rules):
    sent = asked(V2025_11_25, harmless(V2025_11_25, 1), (SESSION, None), (header, "a"))
    assert broken(V2025_11_25, *sent, *answered(404)) == rules


@pytest.mark.parametrize(("session", "is_broken"), [("s", True), (None, False)])
def test_only_a_session_can_remember_a_log_level(session, is_broken):
    def sent(method, params, id):
        http, body = asked(V2025_11_25, request(V2025_11_25, method, params, id), stream=id)
        kept = tuple(one for one in http.headers if session or one[0] != SESSION)
        return [replace(http, headers=kept), body, replace(opened(id), session=session)]

    log = notification("notifications/message", level="debug", data="a")
    events = [*sent("logging/setLevel", {"level": "error"}, 1), *event(PONG), ENDED]
    events += [*sent("ping", {}, 2), *event(log, 2), *event(success(2, {}), 2)]
    trace = Trace(Setup(V2025_11_25, Transport.HTTP), (*events, Alive()))
    judgement = apply(ServerView(trace, profile(), VENDORED))
    assert ("log-level-respected" in {one.cause.rule for one in judgement.failures}) == is_broken
    assert ("log-level-respected" in dict(judgement.skips)) != is_broken
