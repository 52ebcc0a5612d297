"""The Kotlin adapter on real releases: the model finds no departure that is the adapter's."""

import json
import os
import subprocess

import pytest

from families import few_cases
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport
from mcp_skew.targets import parse_target, prepare
from reference.playing import departures, played

pytestmark = [pytest.mark.sdk, pytest.mark.usefixtures("maven"), pytest.mark.xdist_group("kotlin")]

SDK = "maven:io.modelcontextprotocol:kotlin-sdk-jvm"
NEWEST = f"{SDK}@0.16.0"
# A checkout of the SDK, which no registry serves.
CHECKOUT = os.environ.get("MCP_SKEW_KOTLIN_CHECKOUT")


def exercised(results):
    return {rule for result in results for rule in result.judgement.exercised}


def started(role, **pipes):
    command = prepare(parse_target(NEWEST)).launch(role, Transport.HTTP)
    return subprocess.Popen(command.argv, env=dict(command.env), stdout=subprocess.PIPE, text=True, **pipes)


def test_the_newest_release_loses_and_alters_nothing():
    results = played(NEWEST)
    assert {"tool-as-declared", "question-as-declared", "changes-delivered"} <= exercised(results)
    assert departures(results) == set()


def test_the_client_reports_what_the_server_gave():
    with started(Role.SERVER) as server:
        try:
            orders = [
                {"transport": "http", "url": server.stdout.readline().strip(), "timeout_ms": None},
                {"op": "tools/call", "params": {"name": "add", "arguments": {"a": 2, "b": 3}}},
                {"op": "prompts/get", "params": {"name": "greet"}},
                {"op": "ping", "params": {"_meta": {"a": 1}}},
            ]
            client = started(Role.CLIENT, stdin=subprocess.PIPE)
            output, _ = client.communicate("".join(json.dumps(one) + "\n" for one in orders))
        finally:
            server.kill()
    reports = {one["event"]: one for one in map(json.loads, output.splitlines())}
    assert reports["connected"]["server"]["instructions"] == "Call any tool."
    assert reports["result"]["value"] == {"content": [{"type": "text", "text": "5"}]}
    assert reports["error"]["code"] == -32602
    assert {"unsupported", "closed"} <= reports.keys()


@pytest.mark.parametrize("release", [NEWEST, pytest.param(f"{SDK}@0.11.0", marks=pytest.mark.slow)])
def test_both_roles_work_over_sse(release):
    few_cases.check_sse_server(release)
    few_cases.check_sse_client(release)


@pytest.mark.slow
@pytest.mark.parametrize("mode", [DEFAULT_MODE, "stateless", "resumable", "low-level"])
def test_each_mode_serves_the_reference_over_http(mode):
    results = played(NEWEST, mode, Transport.HTTP)
    assert "tool-as-declared" in exercised(results)
    assert departures(results) == set()


@pytest.mark.slow
@pytest.mark.parametrize("version", ["0.11.0", "0.13.0", "0.14.0"])
def test_an_older_release_serves_the_reference_over_http(version):
    assert "tool-as-declared" in exercised(played(f"{SDK}@{version}", DEFAULT_MODE, Transport.HTTP))


@pytest.mark.slow
@pytest.mark.skipif(not CHECKOUT, reason="set MCP_SKEW_KOTLIN_CHECKOUT to a checkout of the Kotlin SDK")
def test_a_checkout_serves_the_reference():
    assert "tool-as-declared" in exercised(played(CHECKOUT))
