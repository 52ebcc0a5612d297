"""The TypeScript reference server's answers, read by drivers that share no code with the wire layer."""

import http.client
import json
import subprocess
import threading
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest

from mcp_skew.model.variant import Transport
from mcp_skew.targets.node.programs import run_npm
from mcp_skew.targets.node.projects import start_project
from targets.building import build

pytestmark = [pytest.mark.sdk, pytest.mark.usefixtures("node")]

OLDEST, V1, V2 = "sdk@1.4.1", "sdk@1.32.3", "server@2.6.0"
CAPABILITIES = {"sampling": {}, "elicitation": {}}
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": CAPABILITIES,
    "clientInfo": {"name": "t", "version": "0"},
}
MODERN = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": CAPABILITIES,
}
SAMPLED = {"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hi"}}


@contextmanager
def started(release, transport=Transport.STDIO, environment=None):
    ready = build(f"npm:@modelcontextprotocol/{release}").launch(transport=transport)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        ready.argv, cwd=environment or ready.cwd, env=dict(ready.env), text=True, **pipes
    ) as process:
        limit = threading.Timer(60, process.kill)
        limit.start()
        try:
            yield process
        finally:
            limit.cancel()
            process.kill()


def send(process, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)


def result(process, method, **params):
    send(process, id="mine", method=method, params=params)
    for message in map(json.loads, process.stdout):
        if "method" not in message:
            return message["result"]
        if message["method"] == "sampling/createMessage":
            send(process, id=message["id"], result=SAMPLED)
    pytest.fail(f"the server ended before it answered {method}")


@pytest.mark.parametrize("release", [OLDEST, V1, V2])
def test_the_documented_values(release):
    with started(release) as server:

        def call(name, **arguments):
            return result(server, "tools/call", name=name, arguments=arguments)

        def said(name, **arguments):
            return call(name, **arguments)["content"][0]["text"]

        hello = result(server, "initialize", **HELLO)
        send(server, method="notifications/initialized")
        assert hello["serverInfo"] == {"name": "reference", "version": "1.0.0"}
        tools = {tool["name"] for tool in result(server, "tools/list")["tools"]}
        assert len(tools) == {OLDEST: 12, V1: 16, V2: 18}[release]
        assert ("chatty" in tools) == ("logging" in hello["capabilities"])
        assert said("add", a=2**53 - 1, b=2) == str(2**53 + 1)
        assert json.loads(said("stock", count=None)) == {"item": "widget"}
        survey = json.loads(said("survey", agree=True, rating=1.5, tags=[], scores={"b": 1, "a": 2}))
        assert (survey["colour"], survey["comment"]) == ("red", None)
        assert survey["scores"] == [{"name": "a", "points": 2}, {"name": "b", "points": 1}]
        assert (said("nap", ms=301), said("count", steps=9)) == ("Slept 0 ms.", "Counted to 5.")
        assert said("ask_model") == "The model sent text."
        assert call("fail")["isError"] and call("ask_roots")["isError"]
        assert result(server, "resources/read", uri="memo://notes/a")["contents"][0]["text"] == "Note: a"
        greeting = result(server, "prompts/get", name="greet", arguments={"who": "Ada"})
        assert greeting["messages"][0]["content"]["text"] == "Greet Ada in a friendly tone."
        ref, typed = {"type": "ref/prompt", "name": "greet"}, {"name": "tone", "value": "f"}
        completion = result(server, "completion/complete", ref=ref, argument=typed)["completion"]
        assert completion["values"] == ["formal", "friendly"]


def test_the_modern_era_asks_through_a_result():
    with started(V2) as server:
        asked = result(server, "tools/call", name="ask_model", _meta=MODERN)
        answers = dict.fromkeys(asked["inputRequests"], SAMPLED)
        done = result(server, "tools/call", name="ask_model", _meta=MODERN, inputResponses=answers)
        assert done["content"] == [{"type": "text", "text": "The model sent text."}]


def exchange(url, verb, headers, method="initialize", params=HELLO):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with closing(http.client.HTTPConnection("127.0.0.1", urlsplit(url).port, timeout=30)) as connection:
        connection.request(verb, "/mcp", body if verb == "POST" else None, usual | headers)
        return connection.getresponse()


@pytest.mark.parametrize("release", [V1, V2])
def test_http_refuses_a_foreign_origin_only(release):
    with started(release, Transport.HTTP) as server:
        url = server.stdout.readline().strip()
        assert exchange(url, "POST", {}).status == 200
        assert exchange(url, "POST", {"Origin": "http://other.invalid"}).status == 403


def test_an_ended_session_is_not_found():
    with started(V1, Transport.HTTP) as server:
        url = server.stdout.readline().strip()
        session = {"Mcp-Session-Id": exchange(url, "POST", {}).headers["Mcp-Session-Id"]}
        assert exchange(url, "POST", {}, "ping", {}).status == 400
        assert exchange(url, "POST", session, "ping", {}).status == 200
        assert exchange(url, "DELETE", session).status == 200
        assert exchange(url, "POST", session, "ping", {}).status == 404


def test_a_release_without_http_says_so():
    with started(OLDEST, Transport.HTTP) as server:
        assert server.stdout.readline() == "unsupported\n"


def test_a_draft_of_2_0_serves_the_handshake_era(tmp_path):
    """A pre-release stands in for the commits of its time. It is too old to be a target by itself."""
    start_project(tmp_path)
    draft = [f"@modelcontextprotocol/{name}@2.0.0-alpha.2" for name in ("server", "node")]
    companions = ["zod@4", "@cfworker/json-schema@4"]
    run_npm("install", "--ignore-scripts", "--no-audit", *draft, *companions, doing="install", cwd=tmp_path)
    with started(V2, environment=tmp_path) as server:
        result(server, "initialize", **HELLO)
        send(server, method="notifications/initialized")
        asked = result(server, "tools/call", name="ask_model")
        assert asked["content"][0]["text"] == "The model sent text."
        greeting = result(server, "prompts/get", name="greet", arguments={"who": "Ada"})
        assert greeting["messages"][0]["content"]["text"] == "Greet Ada in a friendly tone."
    with started(V2, Transport.HTTP, tmp_path) as server:
        assert "Mcp-Session-Id" in exchange(server.stdout.readline().strip(), "POST", {}).headers
