import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from mcp_skew.store import corpus
from mcp_skew.store.fuzz_state import State
from mcp_skew.targets import TargetError, parse_target, prepare
from mcp_skew.targets.cache import frozen_in
from mcp_skew.targets.python.fuzzing import for_fuzzing
from mcp_skew.textfiles import UnreadableFile
from releases.running import COMMAND, skew
from targets.building import build, pins_of

ROOT = Path(__file__).parents[2]
BAD_PARAMS_CRASH = "server-survives-1bbf1fb2"


def fuzzer(text):
    target = parse_target(text)
    try:
        return for_fuzzing(target, prepare(target))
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


@pytest.mark.sdk
def test_the_tools_leave_the_dated_dependencies_alone():
    own = set(pins_of(build("mcp==1.9.3")))
    added = set(frozen_in(Path(fuzzer("mcp==1.9.3").argv[0]).parents[2]).read_text().split())
    assert own < added
    assert any(pin.startswith("atheris==") for pin in added - own)


@pytest.mark.sdk
def test_a_killed_job_resumes_with_its_crash_and_can_be_minimised(tmp_path):
    fuzzer("mcp==1.9.3")
    job = ["fuzz", "mcp==1.9.3", "--transport", "stdio", "--workers", "1", "--state", str(tmp_path / "state")]
    with subprocess.Popen([*COMMAND, *job, "--time", "600"], stderr=subprocess.DEVNULL) as child:
        try:
            # This release has several crashes, whose leads are written moments apart.
            assert until(lambda: list(tmp_path.glob(f"state/*/stdio/leads/{BAD_PARAMS_CRASH}.json")))
        finally:
            child.send_signal(signal.SIGKILL)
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
