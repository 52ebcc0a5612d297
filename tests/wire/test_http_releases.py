"""The reference server on real releases' own HTTP stacks."""

from contextlib import closing

import pytest

from hypothesis_mcp.case import HangUp, Http
from hypothesis_mcp.spec.revisions import V2025_03_26, V2025_11_25, V2026_07_28
from mcp_skew.model.trace import Alive, HttpResponse, HungUp
from mcp_skew.model.variant import Role, Transport, Variant
from mcp_skew.targets import parse_target, prepare
from mcp_skew.targets.errors import NoSuchTransport
from mcp_skew.transport.connect import connector
from wire.scripted import ask, bodiless, case, events, kinds, play, run

pytestmark = pytest.mark.sdk


def release(version):
    prepared = prepare(parse_target(f"mcp=={version}"))
    return closing(connector(prepared, Variant(prepared.name, transport=Transport.HTTP), 5.0))


def call(tool, id=1, revision=V2025_11_25, wait=True, **arguments):
    return ask("tools/call", {"name": tool, "arguments": arguments}, id, revision, wait=wait)


def texts(trace):
    return [event.message["result"]["content"][0]["text"] for event in trace.sent_by(Role.SERVER)]


@pytest.mark.parametrize(
    ("version", "revision"),
    [("1.9.4", V2025_03_26), ("1.30.0", V2025_11_25), ("2.4.1", V2025_11_25), ("2.4.1", V2026_07_28)],
)
def test_a_release_serves_shared_and_concurrent_requests(version, revision):
    with release(version) as link:
        cases = [case(call("echo", id, revision, text=f"t{id}"), revision=revision) for id in range(1, 6)]
        assert list(map(texts, run(link, cases, alone=False))) == [[f"t{id}"] for id in range(1, 6)]
        slow, quick = call("nap", 1, revision, wait=False, ms=300), call("echo", 2, revision, text="quick")
        trace = play(link, case(slow, quick, revision=revision), alone=False, careful=True, linger=5)
        assert sorted(texts(trace)) == ["Slept 300 ms.", "quick"]
        assert trace.events[-1] == Alive()
        assert link.starts == 1


def test_a_session_is_listened_to_dropped_and_deleted():
    with release("1.30.0") as link:
        trace = play(link, case(bodiless("GET"), HangUp(), bodiless("DELETE"), ask("ping")))
    assert [event.status for event in events(trace, HttpResponse)] == [200, 200, 404]
    assert events(trace, HungUp) == [HungUp(1)]
    assert trace.events[-1] == Alive()


@pytest.mark.parametrize(("version", "status"), [("1.22.0", 200), ("1.23.0", 403)])
def test_default_settings_decide_what_becomes_of_a_foreign_origin(version, status):
    step = ask("ping", http=Http(headers=(("Origin", "http://elsewhere.invalid"),)))
    with release(version) as link:
        assert [event.status for event in events(play(link, case(step)), HttpResponse)] == [status]


def test_a_server_that_one_case_breaks_is_replaced():
    with release("1.9.3") as link:
        broken = play(link, case(ask("no/such"), revision=V2025_03_26), alone=False, timeout=1, careful=True)
        assert broken.ended, kinds(broken)
        assert "ValidationError" in broken.ended.stderr
        assert texts(play(link, case(call("echo", text="a"), revision=V2025_03_26), alone=False)) == ["a"]


def test_a_release_without_the_transport_says_so():
    with release("1.7.1") as link, pytest.raises(NoSuchTransport, match="has no Streamable HTTP"):
        play(link, case(ask("ping")))
