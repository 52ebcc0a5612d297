"""The GitHub Action's last step, on a throw-away repository and mostly with a stand-in for mcp-skew."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

pytestmark = pytest.mark.live

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())

# It records its arguments and what each target's tree holds, as the base is removed afterwards.
STAND_IN = """
import json, os, pathlib, shlex, subprocess, sys
words = sys.argv[1:]
def after(flag):
    return [word for before, word in zip(words, words[1:]) if before == flag]
commands = [shlex.split(one) for one in after("--cmd")] or [["cat", f"{one}/version"] for one in words[1:3]]
trees = [subprocess.check_output(command, text=True) for command in commands]
pathlib.Path(os.environ["RECORD"]).write_text(json.dumps({"words": words, "trees": trees, "cwd": os.getcwd()}))
for path in after("--report") if os.environ["REPORT_BYTES"] != "0" else ():
    pathlib.Path(path).write_text("r" * int(os.environ["REPORT_BYTES"]))
sys.exit(int(os.environ["STATUS"]))
"""


def git(folder, *arguments):
    settings = ("-c", "user.name=a", "-c", "user.email=a@example.invalid", "-c", "commit.gpgsign=false")
    return subprocess.check_output(["git", *settings, *arguments], cwd=folder, text=True).strip()


def commit(folder, text, *files):
    for file in files:
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "-qm", text)
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """`main` has moved on since the pull request's base, and `merge` is the trial merge of the two."""
    folder = tmp_path_factory.mktemp("origin")
    git(folder, "init", "-qb", "main")
    base = commit(folder, "base", "version", "my app/version")
    git(folder, "switch", "-qc", "change")
    head = commit(folder, "head", "my app/version", "added/version")
    git(folder, "switch", "-q", "main")
    commit(folder, "later", "version")
    git(folder, "switch", "-qc", "merge")
    git(folder, "merge", "-q", "--no-edit", "change")
    commit_ids = {"github.event.pull_request.base.sha": base, "github.event.pull_request.head.sha": head}
    return folder.as_uri(), commit_ids


@pytest.fixture
def act(origin, tmp_path):
    workspace, home = tmp_path / "work" / "project", tmp_path / "home"
    for file, text in (
        ("bin/mcp-skew", f"#!{sys.executable}\n{STAND_IN}"),
        ("venv/bin/python", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"'),
    ):
        (home / file).parent.mkdir(parents=True)
        (home / file).write_text(text)
        (home / file).chmod(0o755)

    def run(inputs=(), *, branch="change", shallow=True, event=origin[1], status=0, report_bytes=3):
        git(tmp_path, "clone", "-q", *["--depth=1"] * shallow, "--branch", branch, origin[0], workspace)
        given = {name: one.get("default", "") for name, one in ACTION["inputs"].items()} | dict(inputs)
        context = {f"inputs.{name}": value for name, value in given.items()} | event
        context["steps.install.outputs.home"] = home
        step = ACTION["runs"]["steps"][-1]
        env = {name: context.get(text.split()[1], "") for name, text in step["env"].items()}
        env |= {name: tmp_path / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "RECORD")}
        env |= {"GITHUB_WORKSPACE": workspace, "GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": tmp_path}
        env |= {"STATUS": str(status), "REPORT_BYTES": str(report_bytes)}
        command = ["bash", "-e", "-c", step["run"]]
        done = subprocess.run(
            command, cwd=workspace, env=os.environ | env, capture_output=True, text=True, timeout=300
        )
        outputs = dict(line.split("=", 1) for line in env["GITHUB_OUTPUT"].read_text().splitlines())
        assert outputs["status"] == str(done.returncode)
        assert list(workspace.parent.iterdir()) == [workspace]
        assert len(git(workspace, "worktree", "list").splitlines()) == 1
        assert git(workspace, "rev-parse", "--is-shallow-repository") == str(shallow).lower()
        record = json.loads(env["RECORD"].read_text()) if env["RECORD"].exists() else {"words": None}
        summary = env["GITHUB_STEP_SUMMARY"].read_text()
        return SimpleNamespace(
            outputs=outputs, summary=summary, stderr=done.stderr, workspace=workspace, **record
        )

    return run


def test_no_script_holds_an_expression_and_every_input_is_passed_on():
    steps = ACTION["runs"]["steps"]
    assert not any("${{" in step.get("run", "") for step in steps)
    assert set(re.findall(r"inputs\.([\w-]+)", str(steps[-1]["env"]))) == set(ACTION["inputs"])


@pytest.mark.parametrize(("shallow", "status"), [(True, 1), (False, 0)])
def test_two_checkouts_are_compared_and_the_reports_handed_on(act, shallow, status):
    inputs = {"path": "my app", "baseline": "skew.toml", "args": "--allow-tool 'a $HOME'\n--budget 9"}
    done = act(inputs, shallow=shallow, status=status)
    assert done.trees == ["base", "head"]
    assert done.words[0] == "diff"
    assert Path(done.words[1]).parents[1] == done.workspace.parent
    assert done.words[2] == done.cwd == str(done.workspace / "my app")
    assert done.words[3:7] == ["--fail-on", "breaking", "--baseline", "skew.toml"]
    assert done.words[-4:] == ["--allow-tool", "a $HOME", "--budget", "9"]
    assert done.outputs.keys() == ACTION["outputs"].keys()
    assert (done.outputs["status"], done.summary) == (str(status), "rrr")
    assert done.outputs["sarif"].endswith(".sarif")
    assert done.outputs["sarif"] in done.words


def test_a_command_runs_in_each_tree_after_its_setup(act):
    done = act({"path": "my app", "setup": "cp version built\nprintf ! >> built", "cmd": "cat built"})
    assert done.trees == ["base!", "head!"]


def test_the_real_gate_fails_a_pull_request_that_narrows_a_tool(act, tmp_path):
    (tmp_path / "home/bin/mcp-skew").write_text(
        f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m mcp_skew "$@"'
    )
    server = shlex.join([sys.executable, "-S", str(ROOT / "tests/harness/versions.py")])
    inputs = {"path": "my app", "setup": "sed s/head/narrow/ version > built"}
    inputs["cmd"] = shlex.join(["sh", "-c", f"exec {server} $(cat built)"])
    done = act(inputs | {"args": "--cases 0 --starts 2 --timeout 1"})
    assert done.outputs["status"] == "1"
    assert "lowers the maximum" in done.summary
    results = json.loads(Path(done.outputs["sarif"]).read_text())["runs"][0]["results"]
    titles = [one["message"]["text"].splitlines()[0] for one in results if one["baselineState"] == "new"]
    # The lost member has one result for its schema and one for the call.
    assert len({*titles}) == len(titles) == 5


def test_a_trial_merge_is_compared_with_what_it_was_merged_into(act):
    assert act(branch="merge").trees == ["later", "later"]


def test_a_named_base_is_fetched(act):
    assert act({"base": "main"}, event={}).trees == ["later", "base"]


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"base": "f" * 40}, "could not be fetched"),
        ({"base": "--dry-run"}, "could not be fetched"),
        ({"base": "0" * 40}, "has no base commit"),
        ({"path": "added"}, "has no folder 'added'"),
        ({"path": ".."}, "not a folder of the workspace"),
        ({"path": "a\n::error::##[b]"}, "not a folder of the workspace"),
        ({"setup": "false | cat\ntrue"}, "status 1 in the base"),
        ({"args": "'"}, "cannot be split"),
    ],
)
def test_what_cannot_be_compared_ends_with_status_2_and_the_cause(act, inputs, cause):
    done = act(inputs)
    assert (done.outputs, done.words) == ({"status": "2"}, None)
    assert cause in done.summary
    assert cause in done.stderr
    assert not re.search(r"(?m)^::|##\[", done.stderr)


def test_an_event_without_a_base_asks_for_one(act):
    assert "name one with the input `base`" in act(event={}).summary


@pytest.mark.parametrize(("size", "words"), [(0, "wrote no report"), (2**20 + 1, "too long")])
def test_the_summary_says_why_it_has_no_report(act, size, words):
    done = act(status=2, report_bytes=size)
    assert words in done.summary
    assert ("markdown" in done.outputs) == bool(size)
