"""Messages a second, counted inside the server: against mcp-fuzzer, against a bare loop, and at scale."""

import argparse
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import anyio
import ceiling
import uv
from side_by_side import plain_server
from spying import SPY, run, serving, watched

from mcp_skew.execution.workers import default_count
from mcp_skew.model.variant import Transport
from mcp_skew.search.plan import DEFAULT_TIMEOUT, Plan
from mcp_skew.targets import parse_target, prepare
from mcp_skew.targets.ecosystems import ecosystem_of
from mcp_skew.targets.ecosystems.compiled import Compiled
from mcp_skew.targets.families import packages

TARGET = "mcp==2.4.1"
PEER = "mcp-fuzzer==0.7.0"


def rate(label: str, log: Path, work: Callable[[], object]) -> float:
    log.write_bytes(b"")
    began = time.monotonic()
    work()
    seconds, messages = time.monotonic() - began, log.read_bytes().count(b"m")
    print(
        f"  {label:<34}{messages:>8,} messages in {seconds:5.1f} s  {messages / seconds:>6,.0f}/s", flush=True
    )
    return messages / seconds


def install_peer(scratch: Path) -> None:
    for step in (["venv", f"--python={sys.executable}", "peer"], ["pip", "install", "--python=peer", PEER]):
        subprocess.run([uv.find_uv_bin(), "--quiet", *step], cwd=scratch, check=True)


def peer(scratch: Path, protocol: str, endpoint: str, runs: int) -> None:
    flags = ["--mode", "protocol", "--no-network", "--seed", "0", "--runs-per-type", str(runs)]
    flags += ["--timeout", str(DEFAULT_TIMEOUT)]  # Ours. Its own is 30 s, which a few inputs wait out.
    command = [scratch / "peer/bin/mcp-fuzzer", *flags, "--protocol", protocol, "--endpoint", endpoint]
    subprocess.run(command, cwd=scratch, env=os.environ | {"HOME": str(scratch)}, capture_output=True)


def against_peer(scratch: Path, cases: int) -> None:
    install_peer(scratch)
    log = scratch / "count"
    command = shlex.join(["env", f"PYTHONPATH={SPY}", f"SPY_COUNT={log}", *plain_server()])
    print("stdio, the same command, from start to report")
    theirs = rate(PEER, log, lambda: peer(scratch, "stdio", command, cases // 60))
    ours = [sys.executable, "-m", "mcp_skew", "run", "--no-settings", "--cmd", command, "--time", "90"]
    ratio = rate("mcp-skew --time 90", log, lambda: subprocess.run(ours, capture_output=True)) / theirs
    print(f"  {ratio:.2f} times as many")


def against_peer_over_http(scratch: Path, cases: int) -> None:
    log = scratch / "count"
    prepared = watched(TARGET, SPY_COUNT=log)
    if not (scratch / "peer").exists():
        install_peer(scratch)
    print("HTTP, the reference server, from start to report")
    with serving(prepared) as url:
        theirs = rate(PEER, log, lambda: peer(scratch, "streamablehttp", url, cases // 2000))
    plan = Plan((prepared,), cases=cases, transports=(Transport.HTTP,))
    print(f"  {rate('mcp-skew', log, lambda: run(plan, default_count())) / theirs:.2f} times as many")


def against_ceiling(scratch: Path, cases: int) -> None:
    for transport in (Transport.STDIO, Transport.HTTP):
        one, many, bare = anyio.run(ceiling.compare, TARGET, transport, cases // 20)
        print(f"{transport}: bare loop {bare:,.0f}/s; one worker playing and judging", end=" ")
        print(f"{one:,.0f}/s ({one / bare:.0%}) on one connection, {many:,.0f}/s ({many / bare:.0%}) on two")


def at_scale(scratch: Path, cases: int) -> None:
    def cost(label: str, *arguments: str) -> tuple[float, int]:
        command = [
            sys.executable,
            "-m",
            "mcp_skew",
            "run",
            "--no-settings",
            "--revision=2025-11-25",
            *arguments,
        ]
        began = time.monotonic()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        usage: resource.struct_rusage = os.wait4(child.pid, 0)[2]
        seconds, megabytes = (
            time.monotonic() - began,
            usage.ru_maxrss // 2 ** (20 if sys.platform == "darwin" else 10),
        )
        print(f"  {label:<16}{seconds:6.1f} s, {megabytes} MB in the largest process", flush=True)
        return seconds, megabytes

    for what, sizes, arguments in (
        ("cases", (cases // 15, cases // 15 * 10), lambda n: (TARGET, "--cases", str(n))),
        ("targets", (1, 10), lambda n: (TARGET,) * n),
    ):
        small, large = (cost(f"{n:,} {what}", *arguments(n)) for n in sizes)
        print(
            f"ten times the {what}: {large[0] / small[0]:.1f} times the time, {large[1] / small[1]:.2f} the memory"
        )


def of_families(scratch: Path, cases: int) -> None:
    def seconds(target: str) -> float:
        prepare(parse_target(target))
        began = time.monotonic()
        subprocess.run(
            [sys.executable, "-m", "mcp_skew", "run", "--no-settings", target], capture_output=True
        )
        return time.monotonic() - began

    print(f"a default run takes {(usual := seconds(TARGET)):.0f} s on {TARGET}")
    for name in packages():
        if isinstance(ecosystem_of(name), Compiled):
            print(f"  {seconds(name) / usual:.1f} times that on {name}", flush=True)


PARTS = {
    "peer": against_peer,
    "peer-http": against_peer_over_http,
    "ceiling": against_ceiling,
    "scale": at_scale,
    "families": of_families,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--cases", type=int, default=30_000, help="scales every part")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.only or PARTS:
            PARTS[part](Path(scratch), arguments.cases)


if __name__ == "__main__":
    main()
