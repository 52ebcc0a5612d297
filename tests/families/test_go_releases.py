"""The Go adapters on real releases: the model finds the SDKs' own departures and no others."""

import json
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import anyio
import jsonschema_rs
import pytest

from families import few_cases
from hypothesis_mcp.case.auth_steps import Event
from hypothesis_mcp.generate.client_steps import call, case, reply
from hypothesis_mcp.generate.clients import sweep_clients
from hypothesis_mcp.generate.server_auth import sweep_tokens
from hypothesis_mcp.jsontext import get
from hypothesis_mcp.spec.revisions import V2025_06_18, V2025_11_25
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.trace import ClientReported, Message
from mcp_skew.model.variant import AUTH_MODE, Role, Transport, Variant
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.probe import probe
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import unprobed
from mcp_skew.targets import parse_target, prepare
from mcp_skew.targets.tracebacks import crash_site
from reference.playing import departures, played

pytestmark = [pytest.mark.sdk, pytest.mark.usefixtures("go"), pytest.mark.xdist_group("go")]

ADAPTER_SCHEMA = Path(__file__).parents[2] / "schemas" / "adapter.schema.json"
SDK, MCP_GO = "go:github.com/modelcontextprotocol/go-sdk", "go:github.com/mark3labs/mcp-go"

# The schema of a []byte is an array of integers, and its JSON is Base64.
BYTES = {
    "tool:octets | inputSchema accepts an invalid value",
    "tool:octets | inputSchema refuses a valid value",
    "tool:octets | outputSchema accepts an invalid value",
}
# A float64 with the tag omitempty.
ZEROS = {f"sampling/createMessage loses /{name}" for name in ("temperature", "modelPreferences/costPriority")}
# The SDK takes _meta among a notification's params, and skips it as it writes them.
META = {
    f"notifications/{name} loses /_meta"
    for name in (
        "progress",
        "resources/updated",
        "tools/list_changed",
        "prompts/list_changed",
        "resources/list_changed",
    )
}
# 1.0 is an integer to the schema, and not to encoding/json.
FRACTIONS = {"fails | a whole float"}
# The template library lets {+path} take the query, and expands é as one byte.
OTHER_DATA = "gives other data than it was meant to"
TEMPLATES = {
    f"resource:memo://library/{{shelf}}/{{+path}}{{?page}} | {OTHER_DATA}",
    f"{OTHER_DATA} | a percent escape",
    f"{OTHER_DATA} | a reserved character",
    f"{OTHER_DATA} | text beyond printable ASCII",
}
NEWEST = {
    f"{SDK}@v1.9.1": BYTES | ZEROS,
    f"{MCP_GO}@v1.10.0": BYTES | ZEROS | META | FRACTIONS | TEMPLATES,
}
# On stdio, notifications are written by a goroutine of their own, so the response may overtake them.
RACES = {
    f"{MCP_GO}@v1.10.0": {
        f"notifications/{name} {verb}"
        for name in ("progress", "message")
        for verb in ("never arrives", "arrives only in part")
    }
}
# Releases that have different build tags.
AT_BREAKS = [
    *(f"{SDK}@{version}" for version in ("v1.2.0", "v1.4.0", "v1.6.1", "v1.7.0")),
    *(f"{MCP_GO}@{version}" for version in ("v0.43.1", "v0.44.0", "v0.58.0", "v1.0.0")),
]
SLOW_AT_BREAKS = [pytest.param(one, marks=pytest.mark.slow) for one in AT_BREAKS]
GUARD_RULES = {
    f"auth-{name}" for name in ("invalid-token", "good-token", "scope", "session-bound", "resource-metadata")
}


def played_on_client(release, cases):
    client = ProbedTarget(Variant(release, Role.CLIENT), prepare(parse_target(release)), VENDORED, 5.0)

    async def play_all():
        return [await runner.play(one, timeout_fraction=1) for one in cases]

    with closing(CaseRunner(client)) as runner:
        return anyio.run(play_all)


@pytest.mark.parametrize("release", NEWEST)
def test_the_newest_release_departs_only_as_listed(release):
    assert departures(played(release)) - RACES.get(release, set()) == NEWEST[release]


@pytest.mark.parametrize("release", NEWEST)
def test_the_newest_client_does_as_it_is_told(release):
    labels = {"a client with a name", "answers", "an exit"}
    cases = [one for one in sweep_clients(V2025_11_25, VENDORED) if one.label in labels]
    results = played_on_client(release, cases)
    assert [failure.summary for one in results for failure in one.judgement.failures] == []
    rules = ("sends-settings", "sends-answers", "notices-exit")
    assert {f"client-{rule}" for rule in rules} <= {
        rule for one in results for rule in one.judgement.exercised
    }
    validator = jsonschema_rs.validator_for(json.loads(ADAPTER_SCHEMA.read_text()))
    reports = [
        event.report for one in results for event in one.trace.events if isinstance(event, ClientReported)
    ]
    assert reports and all(map(validator.is_valid, reports))


@pytest.mark.parametrize("release", [*NEWEST, *SLOW_AT_BREAKS])
def test_both_roles_work_over_sse(release):
    few_cases.check_sse_server(release)
    few_cases.check_sse_client(release)


def test_mcp_go_falls_back_to_sse():
    few_cases.check_fallback(f"{MCP_GO}@v1.10.0")


def test_the_guard_refuses_each_bad_token_and_leaves_the_audience_to_the_author():
    prepared = prepare(parse_target(f"{SDK}@v1.9.1"))
    variant = Variant(prepared.name, Role.SERVER, Transport.HTTP, AUTH_MODE)

    async def play_all():
        await probe(runner)
        cases = sweep_tokens(V2025_11_25, is_admitted=True, is_reference=True)
        results = [await runner.play(one, timeout_fraction=1) for one in cases]
        await runner.release()
        return results

    with closing(CaseRunner(unprobed(Plan(()), variant, prepared))) as runner:
        results = anyio.run(play_all)
    assert few_cases.broken(*results) == set()
    assert few_cases.exercised(*results) >= GUARD_RULES
    assert "/authorization/checks/audience" in runner.target.profile.omitted


@pytest.mark.parametrize(
    ("release", "transport"),
    [
        (f"{SDK}@v1.9.1", Transport.HTTP),
        *((f"{MCP_GO}@v1.10.0", one) for one in (Transport.HTTP, Transport.SSE)),
    ],
)
def test_the_client_authorizes(release, transport):
    few_cases.check_oauth_client(release, transport)


def test_the_official_client_has_further_grants():
    few_cases.check_further_grants(f"{SDK}@v1.9.1")


def test_mcp_go_registers_anew_when_its_stored_issuer_is_gone():
    story = ({"event": Event.MOVE}, {"op": "connect"}, {"op": "tools/call"})
    assert "client-registers-anew" in few_cases.exercised(
        few_cases.authorize(f"{MCP_GO}@v1.10.0", story=story)
    )


@pytest.mark.slow
def test_a_call_that_hangs_is_not_ended_by_the_runtime():
    """Go ends a program whose every goroutine is blocked, which would pass for a call that has ended."""
    cases = [one for one in sweep_clients(V2025_06_18, VENDORED) if one.label == "an exit"][:1]
    (result,) = played_on_client(f"{MCP_GO}@v0.43.2", cases)
    assert [failure.cause.rule for failure in result.judgement.failures] == ["client-notices-exit"]


@pytest.mark.slow
def test_a_panic_has_its_site_in_the_sdk():
    cases = [case(V2025_11_25, "", call("tools/list"), reply({"tools": [None]}))]
    (result,) = played_on_client(f"{SDK}@v1.7.0", cases)
    assert crash_site(result.trace.ended.stderr) == "runtime error in streamable_headers.go"


@pytest.mark.slow
@pytest.mark.parametrize("release", AT_BREAKS)
def test_an_older_release_lists_what_it_has_not_omitted(release):
    judgements = [result.judgement for result in played(release)]
    assert {"server-as-declared", "tool-as-declared"} <= {
        rule for one in judgements for rule in one.exercised
    }
    faults = [fault.summary for one in judgements for fault in one.failures]
    assert [summary for summary in faults if "lacks an item" in summary] == []


@pytest.mark.slow
def test_the_oldest_release_asks_a_client_that_can_be_asked():
    events = (event for result in played(f"{SDK}@v1.2.0") for event in result.trace.events)
    assert "elicitation/create" in [get(one.message, "method") for one in events if isinstance(one, Message)]


@pytest.mark.slow
def test_a_checkout_is_built_from_its_own_source(tmp_path):
    release = prepare(parse_target(f"{SDK}@v1.9.1"))
    listing = ["go", "list", "-m", "-json", SDK.removeprefix("go:")]
    module = json.loads(subprocess.check_output(listing, cwd=release.sdk.path / "adapter"))
    tree = shutil.copytree(module["Dir"], tmp_path / "sdk", copy_function=shutil.copyfile)
    # The toolchain's own copy is read-only.
    for folder in (tree, *filter(lambda one: one.is_dir(), tree.rglob("*"))):
        folder.chmod(0o755)
    protocol = tree / "mcp/protocol.go"
    protocol.write_text(protocol.read_text().replace('"temperature,omitempty"', '"temperature"'))
    assert departures(played(str(tree))) == NEWEST[f"{SDK}@v1.9.1"] - {
        "sampling/createMessage loses /temperature"
    }
