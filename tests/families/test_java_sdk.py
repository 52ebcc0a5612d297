"""The Java adapter on real releases: the model finds the SDK's own departures and no others."""

import os
import subprocess

import anyio
import pytest

from families import few_cases
from hypothesis_mcp.case.messages import envelope, initialize, single
from hypothesis_mcp.generate.client_steps import call, case, log, reply
from hypothesis_mcp.spec.revisions import V2025_11_25, V2026_07_28
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport, Variant
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.probe import probe
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import unprobed
from mcp_skew.targets import parse_target, prepare
from mcp_skew.targets.errors import NoSuchTransport
from reference.playing import departures, played

pytestmark = [pytest.mark.sdk, pytest.mark.usefixtures("maven"), pytest.mark.xdist_group("java")]

SDK = "maven:io.modelcontextprotocol.sdk:mcp"
NEWEST = f"{SDK}@2.2.0"

# The SDK's matcher of templates decodes nothing.
ESCAPES = "gives other data than it was meant to | a percent escape"
# The validator takes the infinity that 1e999 is read as for no number.
OVERFLOW = "fails | an overflowing number"
# `listRoots` joins the pages into a new result.
ROOTS = "the client's answer to roots/list loses /_meta"


def play(release, role, transport, mode, one):
    prepared = prepare(parse_target(release))
    runner = CaseRunner(unprobed(Plan(()), Variant(prepared.name, role, transport, mode), prepared))

    async def played_alone():
        target = await probe(runner)
        result = await runner.play(target.adapted(one), timeout_fraction=1)
        await runner.release()
        return result

    try:
        return anyio.run(played_alone)
    finally:
        runner.close()


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (DEFAULT_MODE, {ESCAPES, OVERFLOW, ROOTS}),
        pytest.param("modern", {ESCAPES, OVERFLOW}, marks=pytest.mark.slow),
    ],
)
def test_the_newest_release_departs_only_as_listed(mode, expected):
    assert departures(played(NEWEST, mode)) == expected


@pytest.mark.parametrize(
    ("mode", "revision"),
    [(DEFAULT_MODE, V2025_11_25), pytest.param("modern", V2026_07_28, marks=pytest.mark.slow)],
)
def test_each_client_gives_its_caller_a_result(mode, revision):
    content = [{"type": "text", "text": "é", "annotations": {"audience": ["user"]}}]
    done = reply({"content": content, "resultType": "complete"})
    result = play(
        NEWEST, Role.CLIENT, Transport.STDIO, mode, case(revision, "", call("tools/call"), log("a"), done)
    )
    assert "client-keeps-data" in result.judgement.exercised
    assert not result.judgement.failures


@pytest.mark.parametrize("release", [NEWEST, pytest.param(f"{SDK}@1.0.1", marks=pytest.mark.slow)])
def test_both_roles_work_over_sse(release):
    # The SDK writes to the stream with no lock, so the reply now and then collides with the barrier's.
    few_cases.check_sse_server(release, attempts=4)
    few_cases.check_sse_client(release)


def test_the_jvm_accepts_the_archive_of_classes(tmp_path):
    command = prepare(parse_target(NEWEST)).launch()
    java, options, *rest = command.argv
    loaded = tmp_path / "loaded.txt"
    argv = [java, options, f"-Xlog:class+load:file={loaded}", *rest]
    done = subprocess.run(argv, input=b"", capture_output=True, env=dict(command.env), cwd=command.cwd)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert "io.modelcontextprotocol.server.McpAsyncServer source: shared objects file" in loaded.read_text()


@pytest.mark.slow
def test_a_checkout_is_built_from_its_own_source(tmp_path):
    if not (repository := os.environ.get("MCP_SKEW_JAVA_CLONE")):
        pytest.skip("MCP_SKEW_JAVA_CLONE must name a clone of the SDK, as its releases come without sources")
    tree = tmp_path / "sdk"
    subprocess.run(["git", "clone", "--quiet", "--branch=v2.0.1", repository, tree], check=True)
    source = tree / "mcp-core/src/main/java/io/modelcontextprotocol/server/McpAsyncServer.java"
    source.write_text(source.read_text().replace("= features.instructions();", '= "Edited.";'))
    result = play(
        str(tree), Role.SERVER, Transport.STDIO, DEFAULT_MODE, single(V2025_11_25, initialize(V2025_11_25))
    )
    assert departures([result]) == {"the server's result alters /instructions"}


@pytest.mark.slow
@pytest.mark.parametrize("role", Role)
def test_an_older_release_lacks_the_modern_mode(role):
    with pytest.raises(NoSuchTransport, match="it has no mode modern"):
        play(f"{SDK}@2.0.1", role, Transport.STDIO, "modern", None)


@pytest.mark.slow
def test_the_stateless_server_departs_only_as_listed():
    assert departures(played(NEWEST, "stateless", Transport.HTTP)) == {ESCAPES, OVERFLOW}


@pytest.mark.slow
@pytest.mark.parametrize(("version", "has_nulls"), [("1.0.1", True), ("1.1.4", True), ("2.0.0", False)])
def test_an_older_release_completes_with_or_without_nulls(version, has_nulls):
    params = {"ref": {"type": "ref/prompt", "name": "greet"}, "argument": {"name": "who", "value": "z"}}
    asked = single("2024-11-05", envelope("completion/complete", params, 1))
    result = play(f"{SDK}@{version}", Role.SERVER, Transport.STDIO, DEFAULT_MODE, asked)
    assert "completion-as-declared" in result.judgement.exercised
    # One for `total`, and one for `hasMore`.
    nulls = ["A result has null for an absent member"] * 2 if has_nulls else []
    assert [one.summary for one in result.judgement.failures] == nulls
