"""The Rust adapter on real releases: the model finds the SDK's own departures and no others."""

import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from families import few_cases
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport
from mcp_skew.targets import as_client, parse_target, prepare, releases
from reference.playing import departures, played

pytestmark = [pytest.mark.sdk, pytest.mark.usefixtures("cargo"), pytest.mark.xdist_group("cargo")]

VERSION = "3.17.1"
NEWEST = f"cargo:rmcp@{VERSION}"


def rules_broken(results):
    return {one.cause.rule for result in results for one in result.judgement.failures}


def is_served(results):
    return "tool-as-declared" in {rule for result in results for rule in result.judgement.exercised}


@contextmanager
def running(command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command.argv, env=dict(command.env), **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def reports_of(name, mode, options, *orders):
    """What the release's client reports, as it follows these orders against the release's server."""
    prepared = prepare(parse_target(name))
    with running(prepared.launch(Role.SERVER, Transport.HTTP, mode)) as server:
        setup = {"transport": "http", "url": server.stdout.readline().strip(), "options": options}
        with running(as_client(prepared)) as client:
            output, _ = client.communicate("".join(f"{json.dumps(one)}\n" for one in (setup, *orders)), 120)
    return [json.loads(line) for line in output.splitlines()]


def texts_in(reports):
    return [one["value"]["content"][0]["text"] for one in reports if one["event"] == "result"]


def call(name, **arguments):
    return {"op": "tools/call", "params": {"name": name, "arguments": arguments}}


def test_the_newest_release_departs_only_as_listed():
    assert is_served(played(NEWEST))
    # 1.0 is an integer to the schema, and not to serde.
    assert departures(played(NEWEST)) == {"fails | a whole float"}
    assert rules_broken(played(NEWEST)) == {
        "server-identified",
        "tool-as-declared",
        "unusual-request-answered",
    }


def test_the_registry_lists_the_supported_releases():
    listed = releases("cargo:rmcp")
    assert listed[0] == "1.0.0" and VERSION in listed


@pytest.mark.parametrize("mode", [DEFAULT_MODE, "stateless", "json", "resumable", "low-level"])
@pytest.mark.parametrize(("era", "revision"), [("legacy", "2025-11-25"), ("modern", "2026-07-28")])
def test_the_client_and_the_server_understand_each_other(mode, era, revision):
    reports = reports_of(NEWEST, mode, {"version": era}, call("echo", text="é"), call("ask_roots"))
    # With no session, the server does not know that a client of the handshake era has roots.
    is_forgotten = era == "legacy" and mode in ("stateless", "json")
    assert texts_in(reports) == [
        "é",
        "The client lacks what this tool needs." if is_forgotten else "Roots: 1.",
    ]
    assert (reports[1]["version"], reports[-1]) == (revision, {"event": "closed"})


def test_the_client_authorizes():
    few_cases.check_oauth_client(NEWEST)
    few_cases.check_further_grants(NEWEST)


@pytest.mark.slow
def test_the_first_release_that_answers_a_challenge_authorizes():
    few_cases.check_further_grants("cargo:rmcp@3.0.0")


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.0.0", "1.6.0", "2.0.0", "3.1.0"])
def test_a_release_at_a_break_has_both_roles(version):
    reports = reports_of(f"cargo:rmcp@{version}", DEFAULT_MODE, {}, call("echo", text="é"), call("ask_roots"))
    assert texts_in(reports) == ["é", "Roots: 1."]


@pytest.mark.slow
def test_the_macros_are_of_the_sdks_own_release():
    assert "cache-hints" in rules_broken(played("cargo:rmcp@3.1.0"))
    assert "cache-hints" not in rules_broken(played("cargo:rmcp@3.1.1"))


@pytest.mark.slow
def test_a_checkout_is_built_from_its_own_source(tmp_path):
    adapter = prepare(parse_target(NEWEST)).sdk.path / "adapter"
    metadata = json.loads(subprocess.check_output(["cargo", "metadata", "--format-version=1"], cwd=adapter))
    for crate in (one for one in metadata["packages"] if one["name"] in ("rmcp", "rmcp-macros")):
        shutil.copytree(crate["manifest_path"].removesuffix("Cargo.toml"), tmp_path / crate["name"])
    (tmp_path / "Cargo.toml").write_text('[workspace]\nmembers = ["rmcp", "rmcp-macros"]')
    router = tmp_path / "rmcp/src/handler/server/router/tool.rs"
    router.write_text(router.read_text().replace("tool not found", "edited"))
    reports = reports_of(str(tmp_path), DEFAULT_MODE, {}, call("absent"))
    assert "edited" in reports[2]["error"]
    assert not (tmp_path / "target").exists()
