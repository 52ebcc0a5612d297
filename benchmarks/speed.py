"""Messages a second, counted at one reference server: against mcp-fuzzer, against a bare loop, and at scale."""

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

import ceiling
import uv
from mcp_skew.transport.http_server import Host, over_http
from spying import run, watched

from mcp_skew.execution.workers import default_count
from mcp_skew.model.report import DEFAULT_TIMEOUT, Plan
from mcp_skew.targets import Launcher, PreparedTarget

TARGET = "mcp==2.4.1"
PEER = "mcp-fuzzer==0.7.0"
TRANSPORTS = ("stdio", "http")


def rate(label: str, log: Path, work: Callable[[], object]) -> float:
    log.write_bytes(b"")
    began = time.monotonic()
    work()
    seconds, messages = time.monotonic() - began, log.read_bytes().count(b"m")
    print(
        f"  {label:<34}{messages:>8,} messages in {seconds:5.1f} s  {messages / seconds:>6,.0f}/s", flush=True
    )
    return messages / seconds


def peer(prepared: PreparedTarget, transport: str, scratch: Path, runs: int) -> None:
    flags = ["--mode", "protocol", "--no-network", "--seed", "0", "--runs-per-type", str(runs)]
    flags += ["--timeout", str(DEFAULT_TIMEOUT)]  # Ours. Its own is 30 s, which a few inputs wait out.
    with Launcher(over_http(prepared)) as launcher:
        host = Host(launcher.start(cold=True), prepared.name) if transport == "http" else None
        if host:
            assert host.endpoint is not None
            flags += [
                "--protocol",
                "streamablehttp",
                "--endpoint",
                f"http://{host.endpoint.authority}{host.endpoint.target}",
            ]
        else:
            command = ["env", *(f"{name}={value}" for name, value in prepared.env or ()), *prepared.argv]
            flags += ["--protocol", "stdio", "--endpoint", shlex.join(command)]
        env = os.environ | {"HOME": str(scratch)}
        quiet = subprocess.DEVNULL
        command = [str(scratch / "peer/bin/mcp-fuzzer"), *flags]
        with subprocess.Popen(command, cwd=scratch, env=env, stdout=quiet, stderr=quiet) as child:
            while host and child.poll() is None:
                host.forget()  # A server whose log is not read would block.
                time.sleep(0.02)


def against_peer(scratch: Path, cases: int) -> None:
    for step in (["venv", f"--python={sys.executable}", "peer"], ["pip", "install", "--python=peer", PEER]):
        subprocess.run([uv.find_uv_bin(), "--quiet", *step], cwd=scratch, check=True)
    log = scratch / "count"
    prepared = watched(TARGET, SPY_COUNT=log)
    for transport, runs in zip(TRANSPORTS, (cases // 60, cases // 2000), strict=True):
        print(f"{transport}, from start to report")
        theirs = rate(PEER, log, lambda: peer(prepared, transport, scratch, runs))  # noqa: B023
        plan = Plan((prepared,), cases=cases, transports=(transport,))
        for workers in (default_count(), 1):
            ours = rate(f"mcp-skew, --workers {workers}", log, lambda: run(plan, workers))  # noqa: B023
            print(f"  {'':<34}{ours / theirs:.2f} times as many")


def against_ceiling(scratch: Path, cases: int) -> None:
    for transport in TRANSPORTS:
        played, bare = ceiling.compare(TARGET, transport, cases // 20)
        print(
            f"{transport}: playing and judging {played:,.0f}/s, bare loop {bare:,.0f}/s, {played / bare:.0%}"
        )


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


PARTS = {"peer": against_peer, "ceiling": against_ceiling, "scale": at_scale}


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
