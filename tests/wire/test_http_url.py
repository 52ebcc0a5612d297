"""Reaching a server by its URL: redirects, refusals, secrets and the rate limit."""

import socket
import ssl
import subprocess
from types import SimpleNamespace

import pytest

from hypothesis_mcp.case import Http
from hypothesis_mcp.case.headers import CHUNKED
from hypothesis_mcp.spec.revisions import V2026_07_28
from mcp_skew.model.trace import HttpResponse, Resent
from mcp_skew.model.variant import Role, Transport, Variant
from mcp_skew.targets import TargetError, command
from mcp_skew.targets.errors import NoSuchTransport
from mcp_skew.transport import stdio, streamable_http
from mcp_skew.transport.connect import connector
from wire.scripted import ask, case, events, kinds, play, reaching, serving

pytestmark = pytest.mark.live

LIST = case(ask("tools/list"))


def always(status, **headers):
    return lambda call: call.respond(status, **headers) or "done"


def test_a_chunked_body_arrives_whole_and_has_no_length():
    with serving() as server, reaching(server.url) as link:
        play(link, case(ask("tools/list", {"cursor": "é"}, http=Http(headers=(CHUNKED,)))))
    (call,) = (one for one in server.calls if one.method == "tools/list")
    assert call.message["params"] == {"cursor": "é"}
    assert "content-length" not in call.headers


def test_a_redirect_within_the_origin_is_followed_and_remembered():
    moved = always(307, Location="/mcp/")
    with serving(lambda call: moved(call) if call.target == "/mcp" else None) as server:
        with reaching(server.url) as link:
            statuses = [events(play(link, LIST), HttpResponse)[0].status for _ in range(2)]
        assert statuses == [200, 200]
        assert [call.target for call in server.calls].count("/mcp") == 1


def test_a_redirect_to_another_origin_is_not_followed():
    with serving() as other, serving(always(307, Location=f"{other.url}?key=hush")) as server:
        with reaching(server.url) as link, pytest.raises(TargetError, match="another origin") as raised:
            play(link, LIST)
        assert other.connections == 0
        assert "hush" not in str(raised.value)


def test_a_redirect_loop_ends():
    with (
        serving(always(308, Location="/mcp")) as server,
        reaching(server.url) as link,
        pytest.raises(TargetError, match="loops"),
    ):
        play(link, LIST)


@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_of_the_first_request_asks_for_credentials(status):
    with serving(always(status)) as server, reaching(f"{server.url}?key=hush") as link:
        with pytest.raises(TargetError, match=f"HTTP {status}.*--header") as raised:
            play(link, LIST)
        assert len(server.calls) == 1
    assert "hush" not in str(raised.value)


def test_a_403_that_the_first_step_invites_is_only_recorded():
    step = ask(
        "tools/list", revision=V2026_07_28, http=Http(headers=(("Origin", "http://elsewhere.invalid"),))
    )
    forbid = always(403)
    with (
        serving(lambda call: forbid(call) if "origin" in call.headers else None) as server,
        reaching(server.url) as link,
    ):
        trace = play(link, case(step, revision=V2026_07_28))
    assert (events(trace, HttpResponse)[0].status, trace.ended) == (403, None)


def test_a_closed_port_is_named():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        with reaching(f"http://127.0.0.1:{held.getsockname()[1]}/mcp") as link:
            with pytest.raises(TargetError, match="connection refused"):
                play(link, LIST)
            assert link.access.retries.seconds == 0


def test_tls_needs_a_trusted_certificate(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, timeout=30)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with serving(tls=context) as server:
        with reaching(server.url) as link, pytest.raises(TargetError, match=r"TLS failed.*self.signed"):
            play(link, LIST)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        monkeypatch.setattr(streamable_http, "_tls", ssl.create_default_context)
        with reaching(server.url) as link:
            large = case(ask("tools/list", {"cursor": "a" * 2**23}))
            assert play(link, large).sent_by(Role.SERVER)[0].message["result"] == {}


def test_the_users_headers_are_sent_and_never_recorded():
    with serving() as server, reaching(server.url, headers=(("Authorization", "Bearer hush"),)) as link:
        trace = play(link, LIST)
    assert {call.headers["authorization"] for call in server.calls} == {"Bearer hush"}
    assert "hush" not in repr(trace)


def test_the_rate_limit_spaces_requests(monkeypatch):
    naps = []

    async def nap(seconds):
        naps.append(seconds)

    monkeypatch.setattr(stdio, "monotonic", lambda: 9 + sum(naps))
    monkeypatch.setattr(stdio, "anyio", SimpleNamespace(sleep=nap))
    with serving() as server, reaching(server.url, rate=1 / 60) as link:
        trace = play(link, LIST)
    assert naps == [0] + [60] * (len(server.calls) - 1)
    assert (len(trace.sent_by(Role.SERVER)), trace.ended) == (1, None)


def drops(method, times):
    """Reads that many requests of a method and closes the connection on each."""

    def behave(call):
        seen = sum(one.method == method for one in call.calls)
        return "close" if call.method == method and seen <= times else None

    return behave


@pytest.mark.parametrize("method", ["tools/call", "prompts/get", "resources/subscribe"])
def test_a_request_that_may_have_an_effect_is_never_sent_twice(method):
    with serving(drops(method, 1)) as server, reaching(server.url) as link:
        trace = play(link, case(ask(method, {"name": "a"})))
    assert [call.method for call in server.calls].count(method) == 1
    assert kinds(trace) == "HttpRequest Message HttpResponseEnd Alive"


@pytest.mark.parametrize(("times", "replies"), [(1, 1), (2, 0)])
def test_a_read_is_repeated_once_and_on_the_record_if_a_reused_connection_closes(times, replies, monkeypatch):
    monkeypatch.setattr(streamable_http, "_MAX_IDLE", 60)
    with serving(drops("tools/list", times)) as server, reaching(server.url) as link:
        trace = play(link, LIST)
    assert [call.method for call in server.calls].count("tools/list") == 2
    assert (trace.events[0], link.access.retries.dropped) == (Resent(1, "its connection closed"), 1)
    assert len(trace.sent_by(Role.SERVER)) == replies


@pytest.mark.parametrize("url", ["ftp://127.0.0.1/", "http://", "http://127.0.0.1:port/"])
def test_a_malformed_url_is_refused(url):
    with pytest.raises(TargetError, match="the URL must be"):
        reaching(url)


def test_a_command_cannot_be_served_over_http():
    with pytest.raises(NoSuchTransport, match="over http"):
        connector(command("mine", ["true"]), Variant("mine", transport=Transport.HTTP), 1)
