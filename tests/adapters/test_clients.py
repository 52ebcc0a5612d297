"""The reference clients and their relay, against a server of a few lines and the reference server."""

import json
import os
import select
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack

import pytest

from mcp_skew.targets import Launcher, TargetError, as_client
from mcp_skew.targets.addresses import from_command
from mcp_skew.targets.families import ADAPTERS
from mcp_skew.targets.prepared import HTTP_SERVER
from targets.building import build

NPM = "npm:@modelcontextprotocol/"
CAPABILITIES = {"tools": {}, "resources": {}, "logging": {}}
RESULTS = {
    "initialize": {
        "protocolVersion": "2024-11-05",
        "capabilities": CAPABILITIES,
        "serverInfo": {"name": "t", "version": "0"},
    },
    "tools/list": {"tools": [{"name": "t", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "é"}]},
}
LOG = {"level": "info", "data": "hi"}
UPDATE = {"method": "notifications/resources/updated", "params": {"uri": "memo://a/b"}}


@pytest.fixture
def listener():
    # Not tmp_path, which can be too long for a socket's address.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as one:
        one.bind(f"{folder}/s")
        one.listen()
        one.settimeout(60)
        yield one


def answer(request):
    """Pings go unanswered, and a tool call sends two notifications first."""
    if "id" not in request or request["method"] == "ping":
        return
    if request["method"] == "tools/call":
        yield {"method": "notifications/message", "params": LOG}
        yield UPDATE
    if request["method"] in RESULTS:
        yield {"id": request["id"], "result": RESULTS[request["method"]]}
    else:
        yield {"id": request["id"], "error": {"code": -32601, "message": "No.", "data": [1]}}


def converse(target, orders, listener=None):
    """Every event up to the client's exit."""
    with ExitStack() as stack:
        process = stack.enter_context(Launcher(as_client(build(target)))).start()
        os.write(
            process.stdin, "".join(json.dumps(one) + "\n" for one in [*orders, {"op": "close"}]).encode()
        )
        output, peers = b"", {}
        for _ in range(200):
            sources = [process.stdout, *peers, *filter(None, [listener])]
            source = select.select(sources, [], [], 60)[0][0]
            if source is listener:
                peers[stack.enter_context(listener.accept()[0])] = b""
            elif source == process.stdout:
                if not (chunk := os.read(source, 2**16)):
                    break
                output += chunk
            elif chunk := source.recv(2**16):
                *lines, peers[source] = (peers[source] + chunk).split(b"\n")
                for reply in (reply for line in lines for reply in answer(json.loads(line))):
                    source.sendall(json.dumps({"jsonrpc": "2.0", **reply}).encode() + b"\n")
            else:
                del peers[source]
                source.close()
        assert process.wait(60) == 0
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.sdk
@pytest.mark.parametrize("target", ["mcp==1.2.0", "mcp==1.30.0", f"{NPM}sdk@1.4.1", f"{NPM}client@2.6.0"])
def test_a_caller_sees_results_errors_and_logs_on_stdio(target, listener):
    # The first releases give notifications only to a caller that reads them from the session.
    options = {"read_incoming": True} if target == "mcp==1.2.0" else {}
    orders = [
        {"transport": "stdio", "socket": listener.getsockname(), "timeout_ms": None, "options": options},
        {"op": "tools/call", "params": {"name": "t", "arguments": {}}},
        {"op": "resources/read", "params": {"uri": "memo://absent"}},
        {"op": "unheard-of"},
    ]
    events = converse(target, orders, listener)
    assert {"event": "log", "value": LOG} in events
    assert [one["value"] for one in events if one["event"] == "notified"] == [UPDATE]
    outcomes = (one for one in events if one["event"] not in ("log", "notified"))
    ready, connected, result, error, unsupported, closed = outcomes
    assert ready["http"] == (target not in ("mcp==1.2.0", f"{NPM}sdk@1.4.1"))
    assert connected["version"] == (None if target == f"{NPM}sdk@1.4.1" else "2024-11-05")
    assert result == {"event": "result", "value": RESULTS["tools/call"]}
    assert (error["event"], error["code"], error["data"]) == ("error", -32601, [1])
    assert (unsupported, closed) == ({"event": "unsupported"}, {"event": "closed"})


@pytest.mark.sdk
@pytest.mark.parametrize("draft", ["mcp==2.0.0a1", "mcp==2.0.0b1"])
def test_a_draft_of_2_0_takes_a_timeout_and_a_cursor(draft, listener):
    setup = {"transport": "stdio", "socket": listener.getsockname(), "timeout_ms": 60_000}
    _, connected, listed, _ = converse(
        draft, [setup, {"op": "tools/list", "params": {"cursor": "a"}}], listener
    )
    assert (connected["version"], listed["value"]["tools"]) == ("2024-11-05", RESULTS["tools/list"]["tools"])


@pytest.mark.sdk
def test_silence_ends_in_the_sdks_own_timeout(listener):
    setup = {"transport": "stdio", "socket": listener.getsockname(), "timeout_ms": 4000}
    errors = [one for one in converse("mcp==1.30.0", [setup, {"op": "ping"}], listener) if "error" in one]
    assert [one["code"] for one in errors] == [408]


@pytest.fixture(scope="module")
def url():
    with Launcher(build("mcp==2.4.1").launch(*HTTP_SERVER)) as launcher:
        process = launcher.start()
        assert select.select([process.stdout], [], [], 60)[0]
        yield os.read(process.stdout, 200).decode().strip()


@pytest.mark.sdk
@pytest.mark.xdist_group("http-clients")
@pytest.mark.parametrize(
    ("target", "version"),
    [
        ("mcp==1.30.0", "2025-11-25"),
        ("mcp==2.4.1", "2026-07-28"),
        (f"{NPM}sdk@1.32.3", "2025-11-25"),
        (f"{NPM}client@2.6.0", "2026-07-28"),
    ],
)
def test_callbacks_answer_over_http(target, version, url):
    calls = [{"op": "tools/call", "params": {"name": name}} for name in ("chatty", "ask_model", "ask_user")]
    calls.append(
        {"op": "tools/call", "params": {"name": "count", "arguments": {"steps": 1}}, "progress": True}
    )
    events = converse(target, [{"transport": "http", "url": url, "timeout_ms": None}, *calls])

    def values(event):
        return [one["value"] for one in events if one["event"] == event]

    assert (events[1]["event"], events[1]["version"]) == ("connected", version)
    assert events[1]["server"]["serverInfo"]["name"] == "reference"
    assert "tools" in events[1]["server"]["capabilities"]
    texts = [result["content"][0]["text"] for result in values("result")]
    assert texts == [
        "Logged 4 messages.",
        "The model sent text.",
        "The user chose to decline.",
        "Counted to 1.",
    ]
    assert [asked["method"] for asked in values("asked")] == ["sampling/createMessage", "elicitation/create"]
    assert [log["level"] for log in values("log")] == ["debug", "info", "warning", "error"]
    assert values("progress") == [{"progress": 1, "total": 1}]


@pytest.fixture
def relay(listener):
    argv = [sys.executable, "-I", "-S", ADAPTERS / "runtime" / "relay.py", listener.getsockname()]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            with listener.accept()[0] as peer:
                peer.settimeout(60)
                yield process, peer
        finally:
            process.kill()


@pytest.mark.live
def test_the_relay_still_delivers_after_its_input_ends(relay):
    process, peer = relay
    process.stdin.write(b"\xff\n")
    process.stdin.close()
    assert (peer.recv(9), peer.recv(9)) == (b"\xff\n", b"")
    peer.sendall(b"late" * 30_000)
    peer.close()
    assert (process.stdout.read(), process.wait(60)) == (b"late" * 30_000, 0)


@pytest.mark.live
def test_the_relay_ends_with_the_socket_though_nobody_reads_it(relay):
    process, peer = relay
    peer.sendall(bytes(100_000))
    peer.close()
    assert process.wait(60) == 0


def test_a_users_server_has_no_client():
    with pytest.raises(TargetError, match="mine is a server"):
        as_client(from_command("mine")[0])


@pytest.mark.sdk
@pytest.mark.parametrize("target", ["fastmcp==2.0.0", f"{NPM}server@2.6.0"])
def test_only_an_sdk_with_a_client_has_the_role(target):
    with pytest.raises(TargetError, match="has no client; test it with --role server"):
        as_client(build(target))


@pytest.mark.sdk
def test_a_client_gets_no_proxy(monkeypatch):
    monkeypatch.setenv("ftp_proxy", "http://127.0.0.1:1")
    env = dict(as_client(build("mcp==1.2.0")).env)
    assert {name: env[name] for name in env if name.lower().endswith("_proxy")} == {"NO_PROXY": "*"}
    assert env["MCP_SKEW_PYTHON"] == sys.executable
