"""A repository made from a release's source, in which a few commits do harm."""

import json
import re
import shutil

import pytest

from harness.wrapping import unwrapped
from mcp_skew.targets.python.install import site_packages_in
from mcp_skew.targets.python.scripts import pinned_dependencies
from releases.running import skew
from targets.building import build
from targets.repositories import commit_files, snapshot

pytestmark = pytest.mark.sdk

PROJECT = """
build-system = {{requires = ["hatchling"], build-backend = "hatchling.build"}}
project = {{name = "mcp", version = "1.30.0", dependencies = {}}}
"""
INIT, PROMPTS = "src/mcp/__init__.py", "src/mcp/server/fastmcp/prompts/manager.py"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The tree, and the short id of each commit by its subject."""
    tree, sdk = tmp_path_factory.mktemp("sdk"), build("mcp==1.30.0").sdk
    source = site_packages_in(sdk.path) / "mcp"
    shutil.copytree(source, tree / "src/mcp", ignore=shutil.ignore_patterns("__pycache__"))
    project = PROJECT.format(json.dumps(pinned_dependencies(sdk)))
    init, prompts = (tree / INIT).read_text(), (tree / PROMPTS).read_text()
    steps = {
        "Begin": {"pyproject.toml": project},
        "Break the import": {INIT: "import absent_module"},
        "Mend the import": {INIT: init},
        "Exit on a prompt": {
            PROMPTS: prompts + "\nPromptManager.get_prompt = lambda *_: __import__('os')._exit(9)"
        },
        "Break the build": {"pyproject.toml": "["},
        "Fail to list prompts": {
            "pyproject.toml": project,
            PROMPTS: prompts + "\nPromptManager.list_prompts = lambda _: 1 / 0",
        },
    }
    return tree, {subject: commit_files(tree, subject, files) for subject, files in steps.items()}


def bisect(location, commits, *more):
    done = skew("bisect", location, "--commits", commits, *more)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def case(folder, method, params, **members):
    steps = [{"send": {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}}]
    (folder / "case.json").write_text(
        json.dumps({"format": 1, "revision": "2025-11-25", "steps": steps} | members)
    )
    return folder / "case.json"


def test_a_fault_is_traced_past_a_commit_that_does_not_start(repository, tmp_path):
    tree, ids = repository
    before = snapshot(tree)
    file = case(tmp_path, "prompts/get", {"name": "plain"}, rule="server-survives")
    done = bisect(tree, "main~5..main~2", "--case", file)
    assert done.stdout.splitlines()[0] == f"Introduced in {ids['Exit on a prompt']}: Exit on a prompt"
    assert f"Skipped {ids['Break the import']}: it did not start" in done.stderr
    assert "No module named 'absent_module'" in unwrapped(done.stdout)
    assert snapshot(tree) == before


def test_a_change_behind_a_commit_that_does_not_build_is_left_to_a_range(repository, tmp_path):
    tree, ids = repository
    file = case(tmp_path, "prompts/list", {}, rule="targets-differ", verdict="change")
    done = bisect(f"git+{tree.as_uri()}", "main~2..main", "--case", file)
    # The lines that go on with a wrapped one do not begin with a commit or a label.
    first, second, before, after = re.findall(r"(?m)^    (?:\w+  |before:|after:).*", done.stdout)[:4]
    assert done.stdout.startswith(
        f"Changed in one of 2 commits, {ids['Break the build']} to {ids['Fail to list prompts']}"
    )
    assert first.endswith("Break the build")
    assert second.endswith("Fail to list prompts")
    assert ("error" in before, "error" in after) == (False, True)
    assert "skipped: could not read" in done.stdout


def test_a_script_is_traced_to_the_commit_that_stops_it(repository, tmp_path):
    tree, ids = repository
    (tmp_path / "server.py").write_text('from mcp.server.fastmcp import FastMCP\nFastMCP("x").run()\n')
    done = bisect(tree, "main~5..main~3", "--server", tmp_path / "server.py", "--all")
    assert done.stdout.splitlines()[:2] == [
        f"Stops starting in {ids['Break the import']}: Break the import",
        f"Starts working in {ids['Mend the import']}: Mend the import",
    ]
