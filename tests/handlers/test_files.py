"""The files that a user brings: examples, and a host's list of servers."""

import json
from pathlib import Path

import pytest

from hypothesis_mcp.handlers import Call
from mcp_skew.cli import commands, examples, targeting
from mcp_skew.cli.common import UsageError
from mcp_skew.model.variant import Transport
from mcp_skew.targets import TargetError, host_config


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_examples_are_tables_or_arrays_of_them_for_any_handler():
    Path("e.toml").write_text(
        '[a]\nday = 2026-01-02\n[[b]]\n[[b]]\nn = [1]\n["prompt:c"]\nx = "y"\n["resource:memo://{id}"]\nid = 7\n'
    )
    assert examples.read("e.toml") == (
        Call("tool:a", {"day": "2026-01-02"}),
        Call("tool:b", {}),
        Call("tool:b", {"n": [1]}),
        Call("prompt:c", {"x": "y"}),
        Call("resource:memo://{id}", {"id": 7}),
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[a", "not valid TOML"),
        ("", "holds no examples"),
        ('key = "a"', "key must be a table of arguments"),
        ("[a]\nn = nan", "nan or inf"),
        ("[a]\nn = " + "[" * 40 + "]" * 40, "deeper than 32"),
        ("[[a]]\n" * 1001, "limit of 1,000"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_examples_name_the_cause(text, cause):
    Path("e.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        examples.read("e.toml")


@pytest.mark.parametrize("setting", ['examples = "e.toml"', "[tool.mcp-skew.examples.a]\nn = 1"])
def test_the_settings_name_a_file_of_examples_or_hold_them(setting):
    Path("e.toml").write_text("[a]\nn = 1")
    Path("pyproject.toml").write_text(f'[tool.mcp-skew]\ncmd = "serve"\nowner = "server"\n{setting}')
    assert targeting.interpret(commands.parse(["run"]), []).plan.examples == (Call("tool:a", {"n": 1}),)
    on_an_sdk = commands.parse(["run", "mcp"])
    assert (on_an_sdk.examples, on_an_sdk.owner) == (None, [])


VS_CODE = """{
  // A comment, and a comma at the end.
  "inputs": [{"id": "api-key", "type": "promptString"}, {"id": "region", "default": "north-west"}],
  "servers": {
    "local": {
      "type": "stdio", "command": "node", "args": ["${workspaceFolder}/a b.js", 7], "cwd": "build",
      "envFile": "${workspaceFolder}/.env", "env": {"KEY": "${input:api-key}", "REGION": "${input:region}"},
    },
    "remote": {"type": "http", "url": "http://127.0.0.1:9/mcp", "headers": {"Authorization": "Bearer ${env:TOKEN}"}},
  },
}"""


def test_vs_codes_file_with_its_variables(monkeypatch):
    monkeypatch.setenv("TOKEN", "token-from-here")
    Path(".vscode").mkdir()
    Path(".vscode/mcp.json").write_text(VS_CODE)
    Path(".env").write_text('export PASSWORD="from a file"\n')
    found = host_config.read(".vscode/mcp.json", [], (("api-key", "typed-key"),))
    local, remote = found.servers[0].launch(), found.servers[1].launch(transport=Transport.HTTP)
    assert [one.name for one in found.servers] == ["local", "remote"]
    assert (local.argv, local.cwd) == (("node", f"{Path.cwd()}/a b.js", "7"), Path.cwd() / "build")
    assert {"KEY": "typed-key", "REGION": "north-west", "PASSWORD": "from a file"}.items() <= dict(
        local.env
    ).items()
    assert remote.headers == (("Authorization", "Bearer token-from-here"),)
    assert {"typed-key", "from a file", "token-from-here"} <= {*found.secrets}


def config(**servers):
    Path(".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return ".mcp.json"


def test_a_server_that_cannot_be_tested_is_a_problem_and_the_others_remain():
    file = config(
        plain={"command": "uvx serve --port ${SKEW_UNSET:-8}"},
        off={"command": "a", "disabled": True},
        old={"type": "sse", "url": "http://127.0.0.1:9/sse"},
        unset={"command": "a", "env": {"KEY": "${SKEW_UNSET}", "OTHER": "hush-hush"}},
        empty={},
        odd={"command": "a", "args": "b"},
    )
    found = host_config.read(file, [])
    plain, old = found.servers
    assert plain.launch().argv == ("uvx", "serve", "--port", "8")
    assert old.launch(transport="sse").url == "http://127.0.0.1:9/sse"
    assert found.notes == ["off is not tested, as .mcp.json turns it off"]
    causes = ["--env SKEW_UNSET=VALUE", 'neither "command" nor "url"', '"args" must be an array']
    assert [cause in problem for cause, problem in zip(causes, found.problems, strict=True)] == [True] * 3
    assert [one.name for one in host_config.read(file, ["off"]).servers] == ["off"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"mcpServers": {"a": }', "line 1, is not JSON"),
        ("[]", "lists no server"),
        ('{"servers": {"a": {}}}', "no server 'b'; it has a"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_names_the_cause(text, cause):
    Path("mcp.json").write_text(text)
    with pytest.raises(TargetError, match=cause):
        host_config.read("mcp.json", ["b"])
