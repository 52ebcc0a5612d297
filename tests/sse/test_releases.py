"""HTTP+SSE on real releases, and on a user's server behind a URL."""

import json
import subprocess
from contextlib import closing

import anyio
import pytest

from hypothesis_mcp.case import Case, Send, messages
from hypothesis_mcp.generate.client_sse import sweep_sse_clients
from hypothesis_mcp.generate.client_steps import Stage
from hypothesis_mcp.spec.revisions import V2024_11_05
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.cli import main
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport, Variant
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.probe import probe
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import unprobed
from mcp_skew.targets import parse_target, prepare
from mcp_skew.targets.errors import DidNotStart

pytestmark = pytest.mark.sdk

NPM = "npm:@modelcontextprotocol/"
ECHO = messages.request(V2024_11_05, "tools/call", {"name": "echo", "arguments": {"text": "é"}})


def runner_of(target, role, mode):
    variant = Variant(target, role, Transport.SSE, mode)
    return closing(CaseRunner(unprobed(Plan((), timeout=20), variant, prepare(parse_target(target)))))


def play(target, role, case, mode=DEFAULT_MODE):
    with runner_of(target, role, mode) as runner:
        return anyio.run(runner.play_alone, case)


def test_a_living_process_that_names_a_missing_endpoint_is_diagnosed_by_that():
    cause = "^it names the endpoint /apimessages/, where a POST gets HTTP 404$"
    with (
        runner_of("mcp==1.10.1", Role.SERVER, "low-level") as runner,
        pytest.raises(DidNotStart, match=cause),
    ):
        anyio.run(probe, runner)


@pytest.mark.parametrize(
    ("target", "mode"),
    [
        *((one, DEFAULT_MODE) for one in ("mcp==1.2.0", "mcp==2.4.1", "fastmcp==4.2.12", f"{NPM}sdk@1.32.3")),
        *((one, "low-level") for one in ("mcp==1.30.0", "mcp==2.4.1", f"{NPM}server@2.6.0")),
    ],
)
def test_a_reference_server_answers_on_its_stream(target, mode):
    played = play(target, Role.SERVER, Case(V2024_11_05, (Send.json(ECHO),), transport="sse"), mode)
    assert played.view.results("tools/call")[0].result["content"][0]["text"] == "é"


@pytest.mark.parametrize(
    ("target", "words", "rule"),
    [
        ("mcp==2.4.1", "a relative endpoint", "client-posts-to-endpoint"),
        (f"{NPM}sdk@1.32.3", "a redirect of the GET", "client-opens-stream"),
        (f"{NPM}client@2.6.0", "'fallback': True", "client-falls-back-to-sse"),
    ],
)
def test_a_reference_client_finds_the_endpoint(target, words, rule):
    case = next(
        one for one in sweep_sse_clients(Stage(VENDORED, V2024_11_05, True)) if words in str(one.to_json())
    )
    judgement = play(target, Role.CLIENT, case).judgement
    assert (judgement.failures, rule in judgement.exercised) == ([], True)


def test_a_url_is_recognised_as_http_sse_without_being_told(tmp_path):
    command = prepare(parse_target("mcp==2.4.1")).launch(Role.SERVER, Transport.SSE)
    stored = {"format": 1, "revision": V2024_11_05, "transport": "sse", "steps": [{"send": ECHO}]}
    (file := tmp_path / "case.json").write_text(json.dumps(stored))
    report = tmp_path / "report.json"
    with subprocess.Popen(command.argv, env=dict(command.env), stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            status = main(["replay", str(file), "--url", url, "--no-settings", f"--report={report}"])
        finally:
            server.kill()
    assert (status, [one["status"] for one in json.loads(report.read_text())["replays"]]) == (0, ["passes"])
