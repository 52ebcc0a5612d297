"""Sessions against scripted servers: what is sent, what is recorded, and what counts as dead."""

import json

import pytest

from hypothesis_mcp.case import HangUp, Http, Send, messages
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_11_25, V2026_07_28
from mcp_skew.model.trace import (
    Alive,
    Ended,
    HttpRequest,
    HttpResponse,
    HttpResponseEnd,
    HungUp,
    SseEvent,
    Truncated,
)
from mcp_skew.model.variant import Role
from mcp_skew.protocol.http_client import MAX_ANSWERS
from mcp_skew.protocol.responses import MAX_EVENTS
from wire.scripted import SSE_HEAD, InMemory, ask, bodiless, case, events, kinds, play, reaching, run, serving

LIST = ask("tools/list")
UNRESPONSIVE = Ended("unresponsive", None, "")


def on_list(action, then="close"):
    def behave(call):
        if call.method == "tools/list":
            action(call)
            return then
        return None

    return behave


SILENT = on_list(lambda call: None, "done")


def outcome(behave, *steps, revision=V2025_11_25, handshake=True, **options):
    server = InMemory(behave)
    return play(server, case(*steps, revision=revision, handshake=handshake), **options), server.calls


def lawful(call):
    return None


@pytest.mark.parametrize(("revision", "version"), [(V2025_03_26, None), (V2025_11_25, V2025_11_25)])
def test_the_handshake_is_made_outside_the_trace_and_its_session_is_deleted(revision, version):
    trace, calls = outcome(lawful, LIST, revision=revision)
    assert kinds(trace) == "HttpRequest Message HttpResponse Message HttpResponseEnd"
    assert events(trace, HttpResponse)[0].session == "s1"
    seen = [
        (call.method or call.verb, *map(call.headers.get, ["mcp-session-id", "mcp-protocol-version"]))
        for call in calls
    ]
    later = ["notifications/initialized", "tools/list", "DELETE"]
    assert seen == [("initialize", None, None), *((name, "s1", version) for name in later)]


def test_a_modern_case_needs_no_handshake():
    _, calls = outcome(lawful, ask("tools/list", revision=V2026_07_28), revision=V2026_07_28)
    assert calls[0].headers["mcp-method"] == "tools/list"
    assert {call.method for call in calls} <= {"tools/list", "server/discover"}


def test_each_initialize_of_a_case_starts_a_session_that_is_adopted():
    hello, ready = (
        Send.json(messages.initialize(V2025_11_25)),
        Send.json(messages.envelope("notifications/initialized")),
    )
    trace, calls = outcome(lawful, hello, ready, LIST, hello, ready, LIST, handshake=False)
    given = [dict(event.headers).get("mcp-session-id") for event in events(trace, HttpResponse)]
    sent = [dict(event.headers).get("Mcp-Session-Id") for event in events(trace, HttpRequest)]
    assert given[0] != given[3]
    assert sent == [None, given[0], given[0], None, given[3], given[3]]
    assert {given[0], given[3]} <= {call.headers["mcp-session-id"] for call in calls if call.verb == "DELETE"}


def test_a_step_displaces_removes_and_fills_headers():
    departure = (("accept", None), ("MCP-SESSION-ID", "$SESSION!"), ("X-Odd", "\0\xff"))
    skipped = bodiless("GET", ("Last-Event-ID", "$LAST_EVENT"))
    trace, calls = outcome(lawful, skipped, ask("tools/list", http=Http(headers=departure)))
    (headers,) = [call.headers for call in calls if call.method == "tools/list"]
    assert (headers.get("accept"), headers["mcp-session-id"], headers["x-odd"]) == (None, "s1!", "\0\xff")
    assert [event.override for event in events(trace, HttpRequest)] == [Http(headers=departure)]


@pytest.mark.live
@pytest.mark.parametrize("closes", [False, True])
def test_cases_share_a_session_whether_or_not_the_connection_lasts(closes):
    behave = on_list(lambda call: call.lawfully(), "close" if closes else "done")
    with serving(behave) as server, reaching(server.url) as connector:
        traces = run(connector, [case(ask("tools/list", id=id)) for id in range(1, 21)])
        assert [trace.sent_by(Role.SERVER)[0].message["id"] for trace in traces] == list(range(1, 21))
        assert (server.connections >= 20) == closes


def test_a_session_takes_no_id_twice():
    server = InMemory(lawful)
    play(server, case(LIST))
    player = server.opened[0].player
    assert (player.accepts(case(LIST)), player.accepts(case(ask("tools/list", id=2)))) == (False, True)


def test_a_servers_request_is_answered_on_a_stream_of_its_own():
    def asks(call):
        call.write(SSE_HEAD + b'id: e1\ndata: {"jsonrpc":"2.0","id":"q","method":"roots/list"}\n\n')
        call.write(b"data: " + call.result({}) + b"\n\n")

    step = ask("tools/list", answers=(b'{"result":{"roots":[]}}',))
    trace, calls = outcome(on_list(asks), step, bodiless("GET", ("Last-Event-ID", "$LAST_EVENT")))
    answer = trace.sent_by(Role.CLIENT)[1]
    assert (answer.stream, answer.message) == (2, {"jsonrpc": "2.0", "id": "q", "result": {"roots": []}})
    assert answer.message in [call.message for call in calls]
    assert [call.headers["last-event-id"] for call in calls if call.verb == "GET"] == ["e1"]


@pytest.mark.parametrize(("revision", "replies"), [(V2025_11_25, 1), (V2025_03_26, 0)])
def test_a_primed_stream_is_resumed_where_the_revision_allows_an_early_close(revision, replies):
    def behave(call):
        if call.headers.get("last-event-id") == "e1":
            call.write(SSE_HEAD + b'id: e2\ndata: {"jsonrpc":"2.0","id":1,"result":{}}\n\n')
            return "close"
        return on_list(lambda call: call.write(SSE_HEAD + b"id: e1\nretry: 10\ndata:\n\n"))(call)

    trace, _ = outcome(behave, LIST, revision=revision, careful=True, linger=1)
    assert events(trace, SseEvent)[0] == SseEvent(1, "e1", None, "10", False)
    assert [event.stream for event in trace.sent_by(Role.SERVER)] == [1] * replies
    assert events(trace, HttpResponseEnd) == [HttpResponseEnd(1, "ended", b"")]


@pytest.mark.parametrize("retry", [b"0", b"9" * 400])
def test_resumption_is_bounded_and_proves_no_silence(retry):
    def behave(call):
        if call.method == "tools/list" or call.verb == "GET":
            call.write(SSE_HEAD + b"id: e\nretry: " + retry + b"\n\n")
            return "close"
        return None

    trace, _ = outcome(behave, LIST, timeout=0.5)
    assert events(trace, Truncated) == [Truncated()]


def test_a_stream_left_open_after_its_response_has_no_end():
    def stays(call):
        call.write(SSE_HEAD + b"data: " + call.result({}) + b"\n\n")

    trace, _ = outcome(on_list(stays, "done"), LIST, careful=True)
    assert kinds(trace) == "HttpRequest Message HttpResponse SseEvent Message Alive"


@pytest.mark.parametrize(("timeout_fraction", "wait_cut_short"), [(1, False), (0, True)])
def test_silence_is_followed_by_a_barrier(timeout_fraction, wait_cut_short):
    trace, _ = outcome(SILENT, LIST, timeout=0.6, timeout_fraction=timeout_fraction)
    assert (kinds(trace), trace.wait_cut_short) == ("HttpRequest Message Alive", wait_cut_short)


@pytest.mark.parametrize(("delay", "replies"), [(4.9, 1), (5.2, 0)])
def test_a_slow_reply_within_the_timeout_is_not_silence(delay, replies):
    server = InMemory(on_list(lambda call: server.clock.later(delay, call.lawfully), "done"))
    trace = play(server, case(LIST), timeout=5)
    assert (len(trace.sent_by(Role.SERVER)), trace.wait_cut_short, trace.ended) == (replies, False, None)


def test_hanging_up_drops_the_latest_open_request_and_a_cancelled_one_is_not_awaited():
    first, second = (ask("tools/list", id=id, wait=False) for id in (1, 2))
    cancel = Send.json(messages.envelope("notifications/cancelled", {"requestId": 1}))
    trace, _ = outcome(SILENT, first, second, HangUp(), cancel, linger=1)
    assert events(trace, HungUp) == [HungUp(2)]
    assert not trace.wait_cut_short


@pytest.mark.live
@pytest.mark.parametrize(
    ("response", "closed"),
    [
        (b"\0garbage\r\n\r\n", HttpResponseEnd(1, "broken", b"")),
        (b"", HttpResponseEnd(1, "broken", b"")),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{}", HttpResponseEnd(1, "broken", b"{}")),
        (b"HTTP/1.1 500 Oops\r\n\r\n" + b"a" * 5000, HttpResponseEnd(1, "ended", b"a" * 1024)),
        (SSE_HEAD, HttpResponseEnd(1, "ended", b"")),
    ],
    ids=["garbage", "nothing", "cut short", "text", "empty stream"],
)
def test_a_response_with_no_message_is_closed_and_then_the_server_is_checked(response, closed):
    with serving(on_list(lambda call: call.write(response))) as server, reaching(server.url) as connector:
        trace = play(connector, case(LIST))
    assert (events(trace, HttpResponseEnd), trace.sent_by(Role.SERVER)) == ([closed], [])
    assert trace.events[-1] == Alive()


@pytest.mark.parametrize(
    ("head", "chunk"),
    [
        (SSE_HEAD, b"data: {}\n\n" * 1000),
        (SSE_HEAD, b"a" * 2**20),
        (b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n", b"a" * 2**20),
        (SSE_HEAD, b"data: %s\n\n" % json.dumps(messages.envelope("ping")).encode() * 100),
    ],
    ids=["events", "one line", "body", "requests"],
)
def test_a_flood_is_truncated(head, chunk):
    def floods(call):
        call.write(head)
        for _ in range(64):
            call.write(chunk)

    trace, _ = outcome(on_list(floods), LIST)
    assert Truncated() in trace.events
    assert len(trace.events) < 1.1 * MAX_EVENTS
    assert len(trace.sent_by(Role.CLIENT)) <= 1 + MAX_ANSWERS


@pytest.mark.parametrize(
    ("first", "status", "last"),
    [
        (LIST, 404, Alive()),
        (LIST, 500, UNRESPONSIVE),
        (LIST, None, UNRESPONSIVE),
        (bodiless("DELETE"), 500, Alive()),
    ],
)
def test_a_dead_session_is_lawful_only_if_it_says_404_or_was_deleted(first, status, last):
    def behave(call):
        if call.method != "ping":
            return None
        if status:
            call.respond(status)
        return "done"

    trace, _ = outcome(behave, first, careful=True, timeout=0.5)
    assert trace.events[-1] == last
