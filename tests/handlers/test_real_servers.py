"""A user's script and project on real SDKs: what the watcher sees, HTTP, recognition, and a whole run."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import anyio
import pytest

from harness.wrapping import unwrapped
from hypothesis_mcp import Case, Send
from hypothesis_mcp.case.messages import request
from mcp_skew.cli import commands, targeting
from mcp_skew.execution.worker import Worker
from mcp_skew.search.ownership import recognise_on
from mcp_skew.search.startup import start_target
from mcp_skew.targets import parse_target, prepare
from mcp_skew.targets.python.install import python_in

pytestmark = pytest.mark.sdk

SERVERS = Path(__file__).with_name("servers")
FAULTY = {
    "ZeroDivisionError": ("tools/call", {"name": "share", "arguments": {"cost": 1, "people": 0}}),
    "JSONDecodeError": ("tools/call", {"name": "order", "arguments": {"items": ""}}),
    "AttributeError": ("prompts/get", {"name": "greet", "arguments": {"name": "a"}}),
    "KeyError": ("resources/read", {"uri": "price://milk"}),
}
REFUSED = ("tools/call", {"name": "price", "arguments": {"item": "milk"}})


@pytest.fixture(autouse=True)
def _as_a_user_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    shutil.copytree(SERVERS, tmp_path, dirs_exist_ok=True)


def played(flags, *requests, mode="default"):
    """The exceptions that each request shows, as kind, file and line; and the target with its SDK recognised."""
    arguments = commands.parse(["run", *flags, "--allow-tool", "*"])
    plan = replace(targeting.interpret(arguments, arguments.targets).plan, generating=False, mode=mode)

    async def play():
        worker, found = Worker(), []
        try:
            start = await start_target(worker, plan)
            assert start.cause is None, start.cause
            (target,) = start.variants
            revision = target.profile.legacy[-1]
            for method, params in requests:
                case = target.adapted(Case(revision, (Send.json(request(revision, method, params)),)))
                failures = (await worker.runner(target).play(case, careful=True)).judgement.failures
                own = (one for one in failures if one.cause.rule == "handler-exception")
                found += (
                    (one.cause.key, one.location and (one.location.file, one.location.line)) for one in own
                )
            return found, replace(target, sdk=(await recognise_on(worker, target))[0], notes=start.notes)
        finally:
            await worker.close()

    return anyio.run(play)


def marked(file, *kinds):
    """Each kind with the line that a comment marks with it."""
    lines = Path(file).read_text().splitlines()
    return [
        (kind, (file, next(n for n, line in enumerate(lines, 1) if line.endswith(f" {kind}"))))
        for kind in kinds
    ]


@pytest.mark.parametrize(
    "sdk", ["mcp==1.9.4", "mcp==1.30.0", "mcp==2.4.1", "fastmcp==2.14.7", "fastmcp==4.2.12"]
)
def test_the_watcher_gives_each_bug_its_line_and_a_refusal_none(sdk):
    found, target = played([sdk, "--server", "shop.py"], *FAULTY.values(), REFUSED)
    assert found == marked("shop.py", *FAULTY)
    assert (f"{target.sdk.package}=={target.sdk.versions[0]}", target.sdk.dispatches) == (sdk, True)
    assert not target.starts_slowly or target.prepared.launch().fork


@pytest.mark.parametrize(
    ("sdk", "mode"), [("mcp==1.30.0", "stateless"), ("mcp==2.4.1", "json"), ("fastmcp==4.2.12", "default")]
)
def test_a_script_that_asks_for_stdio_is_served_over_http(sdk, mode):
    flags = [sdk, "--server", "shop.py", "--transport", "http"]
    found, target = played(flags, FAULTY["ZeroDivisionError"], REFUSED, mode=mode)
    assert found == marked("shop.py", "ZeroDivisionError")
    assert (target.variant.transport, target.variant.mode) == ("http", mode)


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_completion_on_the_low_level_api(transport):
    asked = {"ref": {"type": "ref/prompt", "name": "trip"}, "argument": {"name": "city", "value": ""}}
    flags = ["mcp==1.30.0", "--server", "low_level.py", "--transport", transport]
    ((kind, place),), target = played(flags, ("completion/complete", asked))
    assert (kind, place) == ("IndexError in a completion", marked("low_level.py", "IndexError")[0][1])
    assert not target.sdk.dispatches


@pytest.mark.parametrize(("sdk", "unlike"), [("mcp==1.30.0", "1.9.4"), ("mcp==2.4.1", "1.30.0")])
def test_a_command_is_recognised_by_its_behaviour(sdk, unlike):
    installed = prepare(parse_target(sdk)).sdk
    found, target = played(["--cmd", f"{python_in(installed.path)} shop.py"], *FAULTY.values())
    assert (target.sdk.package, target.sdk.known_by) == ("mcp", "behaviour")
    assert installed.version in target.sdk.versions and unlike not in target.sdk.versions
    assert [kind for kind, _ in found] == [*FAULTY]


def test_a_list_that_raises_is_a_bug_at_its_line():
    source = Path("low_level.py").read_text()
    listing = "@server.list_tools()\nasync def tools():\n    return missing  # NameError\n\n\n@server."
    Path("low_level.py").write_text(source.replace("@server.", listing, 1))
    ((kind, place),), _ = played(["mcp==1.30.0", "--server", "low_level.py"], ("tools/list", {}))
    assert (kind, place) == ("NameError in tools/list", marked("low_level.py", "NameError")[0][1])


def test_a_package_runs_by_its_console_script_on_an_sdk_that_it_rules_out():
    Path("app/src/shop").mkdir(parents=True)
    source = Path("shop.py").read_text().replace("\nserver.run()", "\ndef main():\n    server.run()")
    Path("app/src/shop/__init__.py").write_text(source)
    Path("app/pyproject.toml").write_text(
        '[project]\nname = "shop"\nversion = "1"\ndependencies = ["mcp>=1.20,<2"]\nscripts = {shop = "shop:main"}\n'
        '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
    )
    found, target = played(["mcp==2.4.1", "--project", "app"], FAULTY["KeyError"])
    assert found == marked("app/src/shop/__init__.py", "KeyError")
    assert "app/pyproject.toml asks for mcp<2,>=1.20, but the target decides: 2.4.1 is used" in target.notes


NODE_SERVER = """\
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";
import assert from "node:assert";

const server = new McpServer({ name: "shop", version: "1" });
const text = (value: string) => ({ content: [{ type: "text" as const, text: value }] });
server.tool("first", { words: z.array(z.string()) }, async ({ words }) => {
  return text(words[0].trim()); // TypeError
});
server.tool("price", { item: z.string() }, async ({ item }) => {
  assert(item !== "tea", "ask for something else");
  throw new TypeError(`${item} is not a function`);
});
await server.connect(new StdioServerTransport());
"""


def test_a_typescript_project_is_built_in_a_copy_and_watched(node):
    Path("web").mkdir()
    Path("web/server.ts").write_text(NODE_SERVER)
    manifest = {
        "type": "module",
        "bin": {"shop": "dist/server.js"},
        "scripts": {"build": "tsc --noCheck --sourceMap --module nodenext --outDir dist server.ts"},
        "dependencies": {"@modelcontextprotocol/sdk": "~1.20.0", "zod": "^3"},
        "devDependencies": {"typescript": "5.9.3"},
    }
    Path("web/package.json").write_text(json.dumps(manifest))
    found, target = played(
        ["npm:@modelcontextprotocol/sdk@1.32.3", "--project", "web"],
        ("tools/call", {"name": "first", "arguments": {"words": []}}),
        ("tools/call", {"name": "price", "arguments": {"item": "milk"}}),
        ("tools/call", {"name": "price", "arguments": {"item": "tea"}}),
    )
    assert found == marked("web/server.ts", "TypeError")
    assert (target.sdk.versions, target.sdk.dispatches) == (("1.32.3",), True)
    assert sorted(one.name for one in Path("web").iterdir()) == ["package.json", "server.ts"]


def test_a_run_names_each_bug_once_and_gives_the_rest_to_the_sdk():
    flags = [
        "mcp==1.30.0",
        "--server",
        "shop.py",
        "--allow-tool",
        "*",
        "--revision",
        "2025-11-25",
        "--timeout",
        "1",
    ]
    assert commands.execute(["run", *flags, "--cases", "100", "--owner", "server", "--report", "r.json"]) == 1
    report = json.loads(Path("r.json").read_text())
    assert sorted((one["rule"], *one["where"]) for one in report["findings"] if one["owner"] != "sdk") == [
        ("handler-exception", "prompt:greet"),
        ("handler-exception", "resource:price://{item}"),
        ("handler-exception", "tool:order"),
        ("handler-exception", "tool:share"),
        ("server-survives", "tool:close"),
        ("stdout-only-messages", "tool:receipt"),
    ]
    (unknown_method,) = (one for one in report["findings"] if one["rule"] == "unknown-method-code")
    assert unknown_method["fixed_in"] == ["mcp==2.0.0"]
    never = [one["where"] for one in report["targets"][0]["handlers"] if not one["succeeded"]]
    assert never == ["tool:price", "prompt:greet", "resource:price://{item}"]


BY_HAND = """\
import json, os, sys
TOOL = {"name": "share", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
INFO = {"name": "a", "version": "1"}
RESULTS = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": INFO},
    "tools/list": {"tools": [TOOL]},
    "tools/call": {"isError": True, "content": [{"type": "text", "text": "division by zero"}]},
}
if key := os.environ.get("KEY"):
    sys.exit("bad key " + key)
for line in sys.stdin.buffer:
    try:
        asked = json.loads(line)
        reply = {"id": asked["id"], "result": RESULTS.get(asked["method"], {})}
    except Exception:
        reply = {"id": None, "error": {"code": -32600, "message": "no"}} if b'"id"' in line else None
    if reply:
        print(json.dumps({"jsonrpc": "2.0"} | reply), flush=True)
"""


def test_each_server_of_a_hosts_file_is_tested_and_its_variables_stay_secret(capsys):
    secret = "sk-9f8e7d6c5b4a"
    Path("by_hand.py").write_text(BY_HAND)
    servers = {
        "shop": {"command": sys.executable, "args": ["-S", "${workspaceFolder}/by_hand.py"]},
        "leaky": {"command": sys.executable, "args": ["-S", "by_hand.py"], "env": {"KEY": secret}},
    }
    Path(".vscode").mkdir()
    Path(".vscode/mcp.json").write_text(json.dumps({"servers": servers}))
    flags = ["--mcp-config", ".vscode/mcp.json", "--revision", "2025-11-25", "--timeout", "0.5"]
    assert commands.execute(["run", *flags, "--cases", "0", "--report", "r.json"]) == 2
    written, printed = Path("r.json").read_text(), unwrapped("".join(capsys.readouterr()))
    assert "bad key ***" in printed and secret not in written + printed
    (found,) = (one for one in json.loads(written)["findings"] if one["rule"] == "handler-exception")
    assert (found["targets"], found["owner"]) == (["shop"], "server")
    assert "--mcp-config .vscode/mcp.json --mcp-server shop" in found["replay"]
