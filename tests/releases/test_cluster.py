"""Runs on a real Dask cluster on 127.0.0.1, whose workers each have a cache of their own."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from releases.running import COMMAND, repeatable, run, skew
from releases.test_fuzz import fuzzer

distributed = __import__("distributed") if os.environ.get("CI") else pytest.importorskip("distributed")
pytestmark = [pytest.mark.sdk, pytest.mark.xdist_group("cluster")]

SEARCH = ("mcp==1.30.0", "mcp==2.4.1", "--revision", "2025-03-26", "--cases", "20", "--starts", "0")
WORKER = """
import asyncio, sys
from distributed import Worker

async def serve():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    async with Worker(sys.argv[1], name=sys.argv[2], nthreads=2, **local) as it:
        await it.finished()

asyncio.run(serve())
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client, and by name each worker's process and cache."""
    with ExitStack() as stack:
        local = distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        client, workers = stack.enter_context(distributed.Client(stack.enter_context(local))), {}
        for name in ("first", "second"):
            cache = tmp_path_factory.mktemp(name)
            command = [sys.executable, "-c", WORKER, local.scheduler_address, name]
            process = stack.enter_context(
                subprocess.Popen(command, env=os.environ | {"MCP_SKEW_CACHE": str(cache)})
            )
            stack.callback(process.kill)
            workers[name] = process, cache
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def busy(client):
    for _ in range(600):
        if addresses := [address for address, jobs in client.processing().items() if jobs]:
            return client.scheduler_info()["workers"][addresses[0]]["name"]
        time.sleep(0.1)
    pytest.fail("no worker took a job")


def test_a_worker_killed_mid_run_changes_no_finding(cluster, tmp_path):
    client, workers = cluster
    command = [*COMMAND, "run", *SEARCH, "--scheduler", client.scheduler.address, "--report", "r.json"]
    home = os.environ | {"MCP_SKEW_CACHE": str(tmp_path / "cache")}
    with subprocess.Popen(
        command, cwd=tmp_path, env=home, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        assert any(line.startswith(b"Searching") for line in child.stderr)
        time.sleep(1)
        workers.pop(busy(client))[0].send_signal(signal.SIGKILL)
        _, errors = child.communicate(timeout=600)
    assert child.returncode == 1, errors
    spread, (_, local) = json.loads((tmp_path / "r.json").read_text()), run(tmp_path, *SEARCH)

    def found(report):
        return [(one["id"], one["targets"], one["confirmed"]) for one in repeatable(report["findings"])]

    def reached(report):
        # Cases are skipped after a crash, and one crash here is a race.
        return [one["cases"] + one["skipped"] for one in report["targets"]]

    assert found(spread) == found(local) != []
    # Under load the probe can keep a second slow call, which adds about ten cases.
    assert reached(spread) == pytest.approx(reached(local), rel=0.05)
    ((_, cache),) = workers.values()
    assert len(list(cache.glob("envs/mcp-*/complete.json"))) == 2
    assert not (tmp_path / "cache/envs").exists()


def test_fuzz_shards_bring_their_corpus_and_findings_home(cluster, tmp_path):
    fuzzer("mcp==1.9.3")
    job = ["fuzz", "mcp==1.9.3", "--transport=stdio", "--role=server", "--mode=default"]
    job += [
        "--state",
        tmp_path / "state",
        "--scheduler",
        cluster[0].scheduler.address,
        "--report",
        tmp_path / "r.json",
    ]
    # On a busy machine, a short job may not get as far as a crash.
    for seconds in (10, 30, 90):
        if (done := skew(*job, "--time", seconds)).returncode == 1:
            break
    report = json.loads((tmp_path / "r.json").read_text())
    assert (done.returncode, report["problems"]) == (1, [])
    assert report["fuzz"]["executions"] > 0 and report["fuzz"]["edges"] > 0
    assert report["fuzz"]["corpus"] == len(list(tmp_path.glob("state/*/stdio/corpus/*"))) > 0
    assert list(tmp_path.glob("state/findings/*.json"))


def test_a_scheduler_that_is_not_there_is_exit_2():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        done = skew("run", "mcp==2.4.1", "--scheduler", address)
    assert (done.returncode, f"no Dask scheduler answers at {address}" in done.stderr) == (2, True)
