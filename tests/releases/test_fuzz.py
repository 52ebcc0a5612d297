import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import anyio
import pytest

from hypothesis_mcp.case.messages import request, single
from hypothesis_mcp.jsontext import get
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.model.trace import Alive, Message
from mcp_skew.model.variant import Role, Transport, Variant
from mcp_skew.runner.scheduled import scheduled_runner
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import unprobed
from mcp_skew.store import corpus
from mcp_skew.store.fuzz_state import State
from mcp_skew.targets import TargetError, parse_target, prepare
from mcp_skew.targets.cache import frozen_in
from mcp_skew.targets.naming import Script
from mcp_skew.targets.python.fuzzing import for_fuzzing
from mcp_skew.targets.python.install import site_packages_in
from mcp_skew.targets.python.scripts import pinned_dependencies
from mcp_skew.textfiles import UnreadableFile
from releases.running import COMMAND, skew
from targets.building import build, pins_of

ROOT = Path(__file__).parents[2]
BAD_PARAMS_CRASH = "server-survives-1bbf1fb2"
ONE_LANE = ("--transport=stdio", "--role=server", "--mode=default", "--workers=1")
FAULTS = """\
        kept = [b"a" * 2**26 for _ in range(32 * (name == "hoard"))]
        while kept:
            __import__("time").sleep(0.1)
        while name == "spin":
            pass
"""
BUILD_SYSTEM = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'


def fuzzer(text):
    """The command of a Python that has the release and atheris."""
    try:
        return for_fuzzing(prepare(parse_target(text)), Role.SERVER).python
    except TargetError as error:
        if "atheris has no wheel" in str(error) and not os.environ.get("CI"):
            pytest.skip(str(error))
        raise


def until(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.2)
    return False


def killed_once(job, condition):
    with subprocess.Popen([*COMMAND, *map(str, job), "--time", "600"], stderr=subprocess.DEVNULL) as child:
        try:
            assert until(condition)
        finally:
            child.send_signal(signal.SIGKILL)


def proved(folder, job, condition):
    """The report of a job that has fuzzed until its leads meet the condition, however long that takes."""
    job = [*job, "--state", folder / "state"]
    killed_once(job, lambda: condition([path.read_text() for path in folder.glob("state/*/*/leads/[!.]*")]))
    done = skew(*job, "--time", "1", "--report", folder / "r.json")
    report = json.loads((folder / "r.json").read_text())
    assert report["problems"] == [], done.stderr
    return report


@pytest.mark.sdk
def test_a_hang_and_an_exception_are_found_behind_a_users_own_words(tmp_path):
    fuzzer("mcp==2.4.1")
    server = shutil.copy(Path(__file__).with_name("hidden_faults.py"), tmp_path)
    job = ["fuzz", "mcp==2.4.1", "--server", server, "--timeout=2", "--call-timeout=2", "--workers=1"]
    rules = {"spin-for-ever": "request-answered", "tag:legacy-index": "handler-exception"}
    report = proved(
        tmp_path,
        [*job, "--engine=atheris"],
        lambda leads: all(any(word in one and rules[word] in one for one in leads) for word in rules),
    )
    found = {
        (word, one["rule"], one["owner"], one["engine"], one["known"], len(one["case"]["steps"]))
        for one in report["findings"]
        for word in rules
        if word in json.dumps(one["case"])
    }
    assert found >= {(word, rule, "server", "atheris", None, 1) for word, rule in rules.items()}


def with_planted_faults(tree):
    """A checkout of a release in which the name of a prompt can set off a hang or a blow-up."""
    sdk = prepare(parse_target("mcp==1.30.0")).sdk
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(site_packages_in(sdk.path) / "mcp", tree / "src/mcp", ignore=ignored)
    file, line = package / "server/fastmcp/prompts/manager.py", '"""Get prompt by name."""\n'
    assert line in file.read_text()
    file.write_text(file.read_text().replace(line, line + FAULTS))
    project = f'[project]\nname = "mcp"\nversion = "1.30.0"\ndependencies = {json.dumps(pinned_dependencies(sdk))}\n'
    (tree / "pyproject.toml").write_text(project + BUILD_SYSTEM)
    return str(tree)


@pytest.mark.sdk
def test_a_hang_and_a_blow_up_in_an_sdk_are_confirmed_crashes_and_the_lane_goes_on(tmp_path):
    fuzzer("mcp==1.30.0")
    tree, state = with_planted_faults(tmp_path / "sdk"), State(tmp_path / "state")
    state.open()
    lane = state.lane(tree, Variant(tree))
    for name in (b"spin", b"hoard"):
        lane.add_input(b'\x00{"jsonrpc":"2.0","id":1,"method":"prompts/get","params":{"name":"%b"}}' % name)
    report = proved(
        tmp_path,
        ["fuzz", tree, *ONE_LANE, "--engine=atheris"],
        lambda leads: (
            lane.killers() and any("stopped answering" in one for one in leads) and len([*lane.inputs()]) > 9
        ),
    )
    crashes = {
        (one["case"]["steps"][-1]["send"]["params"].get("name"), one["observed"], one["confirmed"])
        for one in report["findings"]
        if one["verdict"] == "crash"
    }
    assert crashes >= {("spin", "it stopped answering", True), ("hoard", "its memory passed the limit", True)}
    assert any("ran out of memory" in note for note in report["targets"][0]["notes"])


@pytest.mark.sdk
def test_a_race_is_found_without_the_sweep_and_replays_under_its_schedule(tmp_path):
    fuzzer("mcp==1.30.0")
    job = ["fuzz", "mcp==1.30.0", *ONE_LANE, "--engine=stateful", "--engine=atheris"]
    report = proved(tmp_path, job, lambda leads: any('"server-survives"' in lead for lead in leads))
    crashes = [one for one in (*report["findings"], *report["flaky"]) if one["verdict"] == "crash"]
    assert crashes and "sweep" not in report["fuzz"]["engines"]
    for one in crashes:
        assert "notifications/cancelled" in json.dumps(one["case"]["steps"])
        assert bool(one["rates"]) == ("schedule" in one["case"])
        done = skew("replay", tmp_path / "state/findings" / f"{one['id']}.json", "--target=mcp==1.30.0")
        assert "still fails: " in done.stdout


@pytest.mark.sdk
def test_a_client_is_fuzzed_in_process(tmp_path):
    fuzzer("mcp==2.4.1")
    job = ["fuzz", "mcp==2.4.1", "--role=client", "--transport=http", "--workers=1", "--engine=atheris"]
    case = {
        "format": 1,
        "revision": "2025-11-25",
        "role": "client",
        "transport": "http",
        "steps": [{"send": {"op": "ping"}}, {"send": {"jsonrpc": "2.0", "id": "$ID", "result": {}}}],
    }
    state = State(tmp_path / "state")
    state.open()
    lane = state.lane("mcp==2.4.1", Variant("mcp==2.4.1", Role.CLIENT, Transport.HTTP))
    lane.add_input(json.dumps(case).encode())
    report = proved(tmp_path, job, lambda _: len(list(lane.corpus.iterdir())) > 20)
    ((role, edges),) = ((one["role"], one["edges"]) for one in report["fuzz"]["lanes"])
    assert (role, edges is None) == ("client", False), "it fell back on outcomes"


def calls_in_process(target, transport, *calls, **limits):
    """What came of each (tool, arguments), on a connection of its own."""
    plan = Plan((), allowed_tools=tuple(name for name, _ in calls), **limits)
    unknown = unprobed(plan, Variant(target.text, transport=transport), prepare(target))
    messages = [
        request("2025-11-25", "tools/call", {"name": name, "arguments": given}) for name, given in calls
    ]

    async def play():
        async with scheduled_runner(
            replace(unknown, profile=Profile({"2025-11-25": RevisionProfile()}))
        ) as runner:
            cases = (replace(single("2025-11-25", one), transport=transport.value) for one in messages)
            return [await runner.play(case) for case in cases]

    return anyio.run(play)


@pytest.mark.sdk
def test_a_references_handler_that_its_sdk_would_give_a_thread_runs_on_the_loop():
    fuzzer(release := "fastmcp==4.2.12")
    plays = calls_in_process(parse_target(release), Transport.STDIO, *[("echo", {"text": "a"})] * 5)
    # Virtual time would not wait for its thread, so a barrier would overtake its reply.
    assert {tuple(type(event) for event in one.trace.events) for one in plays} == {(Message, Message, Alive)}


@pytest.mark.sdk
@pytest.mark.parametrize("transport", Transport)
def test_a_users_handlers_get_real_threads_and_their_call_timeout(transport):
    fuzzer("mcp==2.4.1")
    server = Script(parse_target("mcp==2.4.1"), str(Path(__file__).with_name("threaded_server.py")))
    tools = ["own_loop", "calls_back", "blocks_on_the_loop", "own_pool", "computes"]
    plays = calls_in_process(server, transport, *((name, {}) for name in tools))
    assert [get(one.view.exchanges[0].result, "content", 0, "text") for one in plays] == tools


@pytest.mark.sdk
def test_a_thread_that_spins_ends_the_process_that_it_would_slow_down():
    fuzzer("mcp==2.4.1")
    server = Script(parse_target("mcp==2.4.1"), str(Path(__file__).with_name("threaded_server.py")))
    spun, served = calls_in_process(
        server, Transport.STDIO, ("spins", {}), ("own_loop", {}), timeout=2, call_timeout=2
    )
    assert spun.trace.events == () and served.view.exchanges[0].succeeded


@pytest.mark.live
def test_a_server_in_any_language_is_fuzzed_by_its_outcomes_and_its_secret_is_not_stored(tmp_path):
    model = shlex.join([sys.executable, str(ROOT / "tests/model/stdio.py")])
    variables = [
        "--env=MODEL_FAULT=says_pong",
        f"--env=PYTHONPATH={ROOT / 'tests'}",
        "--env=TOKEN=8f3K2x9qLm4Zr7VbQ",
    ]
    job = ["fuzz", "--cmd", model, *variables, "--workers=1", "--engine=outcomes"]
    report = proved(tmp_path, job, lambda leads: any('"ping-empty"' in lead for lead in leads))
    assert ("ping-empty", "outcomes") in {(one["rule"], one["engine"]) for one in report["findings"]}
    assert [one["edges"] for one in report["fuzz"]["lanes"]] == [None]
    assert not any(b"8f3K2x9" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.sdk
def test_the_tools_leave_the_dated_dependencies_alone():
    own = set(pins_of(build("mcp==1.9.3")))
    added = set(frozen_in(Path(fuzzer("mcp==1.9.3").argv[0]).parents[2]).read_text().split())
    assert own < added
    assert any(pin.startswith("atheris==") for pin in added - own)


@pytest.mark.sdk
def test_a_killed_job_resumes_with_its_crash_and_can_be_minimised(tmp_path):
    fuzzer("mcp==1.9.3")
    job = ["fuzz", "mcp==1.9.3", *ONE_LANE, "--state", str(tmp_path / "state")]
    # This release has several crashes, whose leads are written moments apart.
    killed_once(job, lambda: list(tmp_path.glob(f"state/*/stdio/leads/{BAD_PARAMS_CRASH}.json")))
    assert list(tmp_path.glob("state/*/stdio/corpus/*"))

    done = skew(*job, "--time", "1", "--report", tmp_path / "r.json")
    report = json.loads((tmp_path / "r.json").read_text())
    crashes = [
        f for f in report["findings"] if f["verdict"] == "crash" and "ValidationError" in f["observed"]
    ]
    assert (done.returncode, [(f["confirmed"], len(f["case"]["steps"])) for f in crashes]) == (1, [(True, 1)])
    assert report["fuzz"].keys() >= {"executions", "edges", "seconds"}
    assert corpus.load(tmp_path / "state/findings" / f"{crashes[0]['id']}.json").fails_on == ("mcp==1.9.3",)

    (folder,) = tmp_path.glob("state/*/stdio/corpus")
    kept = len(list(folder.iterdir()))
    for number in range(20):
        (folder / f"padding{number}").write_bytes(
            b'\x00{"jsonrpc":"2.0","id":1,"method":"ping"}' + b" " * number
        )
    assert skew(*job, "--minimise").returncode == 0
    assert 0 < len(list(folder.iterdir())) < kept + 10


@pytest.mark.sdk
def test_the_plain_script_raises_on_a_crash_over_http_only_where_there_is_one(tmp_path):
    (tmp_path / "input").write_bytes(b'\x00{"jsonrpc":"2.0","id":1,"method":"tools/call"}')
    outcomes = []
    for release in ("mcp==1.9.3", "mcp==1.9.4"):
        one = fuzzer(release)
        command = [one.argv[0], ROOT / "fuzz/fuzz_http.py", "input"]
        done = subprocess.run(
            command, cwd=tmp_path, env=dict(one.env), capture_output=True, text=True, timeout=300
        )
        outcomes.append((done.returncode != 0, "server-survives" in done.stdout + done.stderr))
    assert outcomes == [(True, True), (False, False)]


@pytest.mark.sdk
def test_our_own_parsers_survive_a_short_job(tmp_path):
    one = fuzzer("mcp==1.9.3")
    seeds = shutil.copytree(corpus.shipped(), tmp_path / "seeds")
    command = [one.argv[0], ROOT / "fuzz/fuzz_parsers.py", seeds, "-runs=1000", "-seed=1"]
    done = subprocess.run(
        command,
        cwd=tmp_path,
        env=dict(one.env),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
    )
    assert (done.returncode, "Done 1000 runs" in done.stderr) == (0, True), done.stdout[-2000:]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("state.json", '{"format": 2}', "has format 2"),
        ("state.json", "{", "is damaged"),
        ("notes.txt", "", "holds other files"),
    ],
)
def test_a_state_that_is_not_ours_is_left_alone(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(UnreadableFile, match=cause):
        State(tmp_path).open()
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]
