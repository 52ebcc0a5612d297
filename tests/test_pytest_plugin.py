"""The plugin, in a project of a user's, against the model server."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.live

TESTS = Path(__file__).parent
COMMAND = shlex.join([sys.executable, str(TESTS / "model" / "stdio.py")])
# Rewriting assertions and loading these plugins would take most of each run.
LEAN = ("--assert=plain", "-pno:xdist", "-pno:xdist.looponfail", "-pno:anyio", "-pno:cacheprovider")
BAD_JSON = {"format": 1, "revision": "2025-06-18", "steps": [{"send_text": "{"}]}
PING = BAD_JSON | {"steps": [{"send": {"jsonrpc": "2.0", "id": 1, "method": "ping"}}]}


@pytest.fixture
def project(tmp_path):
    def run(*flags, fault="", tests="", cases=None, cwd=".", **settings):
        if settings:
            lines = [f"skew_{name} = {json.dumps(value)}" for name, value in settings.items()]
            (tmp_path / "pyproject.toml").write_text("\n".join(["[tool.pytest.ini_options]", *lines]))
        (tmp_path / "tests").mkdir(exist_ok=True)
        (tmp_path / "tests" / "test_it.py").write_text(tests)
        for name, case in (cases or {}).items():
            (tmp_path / "corpus").mkdir(exist_ok=True)
            (tmp_path / "corpus" / f"{name}.json").write_text(
                case if isinstance(case, str) else json.dumps(case)
            )
        env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "CI"))}
        path = os.pathsep.join(filter(None, [str(TESTS), env.get("PYTHONPATH")]))
        env |= {"PYTHONPATH": path, "MODEL_FAULT": fault, "COLUMNS": "250"}
        command = [sys.executable, "-m", "pytest", "-q", "-rsx", "--hypothesis-seed=0", *LEAN, *flags]
        done = subprocess.run(
            command, cwd=tmp_path / cwd, env=env, capture_output=True, text=True, timeout=240
        )
        output = done.stdout + done.stderr
        counts = re.findall(r"(\d+) (passed|failed|skipped|xfailed|error)", output.strip().splitlines()[-1])
        return {word: int(number) for number, word in counts}, output

    return run


def test_unasked_it_collects_nothing_and_imports_no_harness(project):
    tests = """
import sys, pytest
@pytest.fixture
def skew(): return 3
def test_light(skew):
    assert skew == 3 and "mcp_skew.pytest_plugin" in sys.modules
    assert not {"hypothesis_mcp", "mcp_skew.targets", "rich"} & set(sys.modules)
"""
    counts, output = project(tests=tests, cases={"ping": PING})
    assert counts == {"passed": 1}, output


def test_a_corpus_is_replayed_against_what_it_records(project):
    cases = {
        "known": BAD_JSON | {"fails_on": [COMMAND]},
        "regressed": BAD_JSON | {"passes_on": [COMMAND]},
        "fixed": PING | {"fails_on": [COMMAND]},
        "elsewhere": PING | {"tools": ["absent"]},
        "damaged": "{",
    }
    counts, output = project(
        fault="dies_on_bad_json", cases=cases, cmd=[COMMAND], corpus=["corpus"], cwd="tests"
    )
    assert counts == {"failed": 2, "passed": 1, "skipped": 1, "xfailed": 1}, output
    for said in (
        "regressed: it passed before",
        "damaged.json, line 1, is not JSON",
        'it has no tool "absent"',
    ):
        assert said in output


def test_a_target_that_does_not_start_is_diagnosed_once_without_its_secret(project, tmp_path):
    (tmp_path / "server.py").write_text("import os\nraise KeyError('no use for ' + os.environ['TOKEN'])")
    counts, output = project(
        cases={"a": PING, "b": PING},
        tests="def test_it(skew): assert False",
        cmd=[f"{shlex.quote(sys.executable)} server.py"],
        env=["TOKEN=swordfish-1234"],
        corpus=["corpus"],
    )
    assert counts == {"failed": 1, "skipped": 2}, output
    assert "no use for" in output and "swordfish" not in output


def test_no_failure_prints_a_ci_command_or_a_part_of_a_secret(project, tmp_path):
    (tmp_path / "dies.py").write_text("""
import os, sys
sys.exit("::error::a\\n##vso[b]\\n" + os.environ["TOKEN"][:7] + "\\n    " + os.environ["TOKEN"][7:])
""")
    tests = """
def test_it(skew):
    said = "##teamcity[c] " + "Lm4Zr7VbQ"
    assert False, said
"""
    commands = [f"{shlex.quote(sys.executable)} dies.py", COMMAND]
    counts, output = project("--showlocals", tests=tests, cmd=commands, env=["TOKEN=8f3K2x9qLm4Zr7VbQ"])
    assert counts == {"failed": 1, "error": 1}, output
    assert "vso[b]" in output and "teamcity[c]" in output
    assert not re.search(r"(?m)^\s*::error|##\w*\[|8f3K2x9|Lm4Zr7Vb", output)


def test_the_documented_test_passes_on_a_sound_server(project):
    tests = re.search(r"```python\n(.*?)```", (TESTS.parent / "docs/how-to/pytest.md").read_text(), re.S)[1]
    tests = tests.replace("deadline=None", "deadline=None, max_examples=30")
    counts, output = project("--skew-cmd", COMMAND, tests=tests)
    assert counts == {"passed": 1}, output


def test_the_fixture_fails_on_a_planted_fault_unless_told_not_to(project):
    tests = """
import pytest
from hypothesis import given, settings
from hypothesis_mcp import Request, requests
LIST = Request("prompts/list", "2025-06-18", {})

@settings(deadline=None)
@given(requests("prompts/list", "2025-06-18"))
def test_drawn(skew, drawn):
    skew.check(drawn)

def test_excused(skew):
    (failure,) = skew.play(LIST)
    assert (failure.rule, failure.verdict) == ("method-served", "violation")
    skew.check(LIST, ignore=[failure.id])
    skew.check(LIST, ignore=[failure.rule])
    skew.check(LIST, fail_on="crash")
    with pytest.raises(AssertionError, match=failure.id):
        skew.check(LIST, ignore=["server-survives"])
    with pytest.raises(ValueError, match="neither"):
        skew.check(LIST, ignore=["method-servd"])
    assert skew.play(Request("ping", "2025-06-18", {})) == []
"""
    counts, output = project(fault="loses_prompts", tests=tests, cmd=[COMMAND])
    assert counts == {"failed": 1, "passed": 1}, output
    assert "violation method-served-" in output and "-32601" in output and "Flaky" not in output


def test_the_documented_machine_passes_on_a_sound_server_and_shrinks_a_fault(project):
    manual = (TESTS.parent / "docs/how-to/pytest.md").read_text()
    (tests,) = (one for one in re.findall(r"```python\n(.*?)```", manual, re.S) if "skew.machine" in one)
    counts, output = project(tests=tests.replace("max_examples=50", "max_examples=8"), cmd=[COMMAND])
    assert counts == {"passed": 1}, output
    counts, output = project(fault="omits_jsonrpc", tests=tests, cmd=[COMMAND])
    assert counts == {"failed": 1}, output
    assert "violation envelope-valid-" in output and "Flaky" not in output
    assert (
        len(re.findall(r"^E +state\.(call|follow_up|interrupt|connect|wait|tools_can)", output, re.M)) <= 2
    ), output


def test_the_fixture_reads_the_baseline(project, tmp_path):
    tests = """
from hypothesis_mcp import Request
def test_list(skew):
    skew.check(Request("prompts/list", "2025-06-18", {}))
"""
    counts, output = project(fault="loses_prompts", tests=tests, cmd=[COMMAND])
    assert counts == {"failed": 1}, output
    id = re.search(r"method-served-\w{8}", output)[0]
    (tmp_path / "skew.toml").write_text(f'format = 1\n[findings.{id}]\nreason = "known"\n')
    counts, output = project(fault="loses_prompts", tests=tests, cmd=[COMMAND], baseline="skew.toml")
    assert counts == {"passed": 1}, output


@pytest.mark.sdk
def test_calls_of_one_tool_find_its_bug_and_name_the_line(project, tmp_path):
    shutil.copy(TESTS / "handlers" / "servers" / "shop.py", tmp_path)
    tests = """
import pytest
from hypothesis import given, settings, strategies as st

@pytest.mark.parametrize(("tool", "owner"), [("share", "server"), ("share", "sdk"), ("price", "server")])
@settings(deadline=None, max_examples=40)
@given(st.data())
def test_tool(skew, tool, owner, data):
    skew.check(data.draw(skew.calls(tool)), fail_on="warning", owner=owner, ignore=["structured-as-text"])

def test_misspelt(skew):
    with pytest.raises(ValueError, match="has no 'shar'; it has .*tool:share"):
        skew.calls("shar")
"""
    counts, output = project(tests=tests, target=["mcp==1.30.0"], server="shop.py", allow_tool=["*"])
    assert counts == {"failed": 1, "passed": 3}, output
    assert re.search(r"raises ZeroDivisionError(?s:.*)code +shop.py:\d+ in share", output), output


def test_a_tool_that_is_not_read_only_is_called_only_when_allowed(project, tmp_path):
    (tmp_path / "server.py").write_text("""
import json, sys
RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}},
    "tools/list": {"tools": [{"name": "erase", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": []},
    "ping": {},
}
for asked in map(json.loads, sys.stdin):
    if asked["method"] == "tools/call" and asked["params"].get("name") == "erase":
        open("erased", "w")
    if "id" in asked:
        result = RESULTS.get(asked["method"])
        reply = {"error": {"code": -32601, "message": "no"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"]} | reply), flush=True)
""")  # noqa: E501
    tests = """
from hypothesis_mcp import Request
def test_call(skew):
    skew.check(Request("tools/call", "2025-06-18", {"name": "erase"}))
    assert list(skew.catalog().tool_named) == ["erase"]
"""
    counts, output = project(tests=tests, cmd=[f"{shlex.quote(sys.executable)} server.py"], cwd="tests")
    assert counts == {"skipped": 1} and "not marked read-only" in output, output
    assert not (tmp_path / "erased").exists()
    counts, output = project("--skew-allow-tool", "erase", tests=tests, cwd="tests")
    assert counts == {"passed": 1}, output
    assert (tmp_path / "erased").exists()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ((), "the skew fixture needs a target"),
        (("--skew-corpus", "shipped"), "a corpus needs a target"),
        (("--skew-corpus", "absent"), "is not a folder"),
        (
            ("--skew-corpus", "shipped", "--skew-cmd", COMMAND, "--skew-timeout", "0"),
            "not a number of seconds",
        ),
    ],
)
def test_wrong_settings_are_named(project, flags, said):
    counts, output = project(*flags, tests="def test_it(skew): pass")
    assert said in output and "passed" not in counts
