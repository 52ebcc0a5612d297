"""Go's versions, checkouts, build tags and errors, with a stand-in for the toolchain."""

import json
import re
import sys

import pytest

from mcp_skew.targets import TargetError, parse_target, prepare
from mcp_skew.targets.ecosystems import packages_in
from mcp_skew.targets.families import package_named

MODULE = "github.com/modelcontextprotocol/go-sdk"
SDK, MCP_GO = f"go:{MODULE}", "go:github.com/mark3labs/mcp-go"


@pytest.fixture
def fake_go(tmp_path, monkeypatch):
    """Puts on PATH a `go` that prints what it is told for each subcommand, and gives the calls that it has had."""
    calls = tmp_path / "calls.jsonl"

    def install(outputs, status=0):
        (folder := tmp_path / "bin").mkdir()
        (folder / "go").write_text(
            f"#!{sys.executable} -S\nimport json, os, sys\n"
            f"with open({str(calls)!r}, 'a') as log: print(json.dumps([sys.argv[1:], dict(os.environ)]), file=log)\n"
            f"print({outputs!r}.get(sys.argv[1], '')); sys.exit({status})"
        )
        (folder / "go").chmod(0o755)
        monkeypatch.setenv("PATH", str(folder))
        return lambda: [json.loads(line) for line in calls.read_text().splitlines()]

    monkeypatch.setenv("MCP_SKEW_CACHE", str(tmp_path / "cache"))
    return install


@pytest.mark.parametrize(
    ("wanted", "pin"),
    [
        ("v1.9.1", "v1.9.1"),
        ("1.9.1", "v1.9.1"),
        ("v1.7.0-pre.2", "v1.7.0-pre.2"),
        ("v1.9.2-0.20261201120000-0123456789ab", "v1.9.2-0.20261201120000-0123456789ab"),
        (">=v1.4 <2", None),
        ("latest", None),
    ],
)
def test_a_pin_is_spelled_as_go_spells_it(wanted, pin):
    assert parse_target(f"{SDK}@{wanted}").pin == pin


@pytest.mark.parametrize("wanted", ["main", "v1", "none", "v1.9.1 -x", ""])
def test_only_a_version_or_a_range_reaches_go(wanted):
    with pytest.raises(TargetError, match="after the @ comes a version"):
        parse_target(f"{SDK}@{wanted}")


def test_a_pre_release_of_the_minimum_is_too_old():
    with pytest.raises(TargetError, match="too old"):
        parse_target(f"{SDK}@v1.2.0-pre.1")


@pytest.mark.live
def test_a_range_has_the_supported_final_releases_in_order(fake_go):
    fake_go({"list": f"{MODULE} v1.1.0 v1.10.0 v1.2.0 v1.9.0-pre.1 v1.9.0 v2.0.0"})
    target = parse_target(f"{SDK}@<2")
    assert target.ecosystem.versions(target) == ["v1.2.0", "v1.9.0", "v1.10.0"]


@pytest.mark.live
def test_a_build_has_the_tags_that_the_sdks_source_shows(fake_go, tmp_path, monkeypatch):
    (tmp_path / "sdk/mcp").mkdir(parents=True)
    (tmp_path / "sdk/mcp/server.go").write_text("type ServerOptions struct {\n\tSetCacheable func()\n}")
    monkeypatch.setenv("GOFLAGS", "-mod=vendor")
    monkeypatch.setenv("MCPGODEBUG", "anything=1")
    calls = fake_go({"list": json.dumps({"Dir": str(tmp_path / "sdk")})})
    prepared = prepare(parse_target(f"{SDK}@v1.9.1"))
    ((argv, env),) = (one for one in calls() if one[0][0] == "build")
    assert "-tags=cache_hints" in argv and "-mod=vendor" not in env["GOFLAGS"]
    assert "MCPGODEBUG" not in dict(prepared.launch().env)


@pytest.mark.live
def test_a_failed_build_gives_the_toolchains_words(fake_go):
    fake_go({"get": "go: no such version"}, status=1)
    with pytest.raises(TargetError) as raised:
        prepare(parse_target(f"{SDK}@v9.9.9"))
    assert str(raised.value) == f"could not build {SDK}@v9.9.9: go: no such version"


@pytest.mark.parametrize("target", [SDK, f"{SDK}@v1.9.1"])
def test_a_missing_toolchain_is_named(target, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("MCP_SKEW_CACHE", str(tmp_path))
    with pytest.raises(TargetError, match="go is not on PATH; go: targets need Go 1"):
        prepare(parse_target(target))


@pytest.mark.parametrize(
    "text",
    [
        f"module {MODULE}\n",
        f'// module other\r\nmodule "{MODULE}" // The SDK.\r\n',
        f"module (\n\t{MODULE}\n)\n",
    ],
)
def test_a_checkout_is_known_by_its_module(tmp_path, text):
    (tmp_path / "go.mod").write_text(text)
    assert packages_in(tmp_path, shown="it") == (SDK,)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("go 1.25\n", "its go.mod names no module"),
        (f"module example.invalid/app\nrequire {MODULE} v1.9.1\n", "no adapter for the package 'go:example"),
    ],
)
def test_another_module_is_refused(tmp_path, text, message):
    (tmp_path / "go.mod").write_text(text)
    with pytest.raises(TargetError, match=message):
        packages_in(tmp_path, shown="it")


@pytest.mark.parametrize("name", [SDK, MCP_GO])
def test_the_features_are_the_build_tags_of_the_adapter(name):
    """A misspelt tag would leave a file out of every build, with no error."""
    package = package_named(name)
    sources = (file.read_text(encoding="utf-8") for file in package.folder.rglob("*.go"))
    lines = (line for text in sources for line in re.findall(r"^//go:build (.+)$", text, re.MULTILINE))
    tags = {tag for line in lines for tag in re.findall(r"\w+", line)}
    assert tags == {feature.name for feature in package.features}
