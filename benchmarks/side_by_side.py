"""Time whole runs of this tree and of an earlier commit, in turn, and compare their starts and findings."""

import argparse
import compileall
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import uv

from mcp_skew.targets import parse_target, prepare, releases
from mcp_skew.targets.python.install import python_in

ROOT = Path(__file__).absolute().parent.parent
RELEASED = "503a9d8"
HISTORY = "mcp>=1.2"
RUNS = {
    "plain": [],
    "typescript": ["npm:@modelcontextprotocol/server@2.6.0"],
    "three": ["mcp==1.9.3", "mcp==1.30.0", "mcp==2.4.1"],
    "history": ["--all-releases", HISTORY],
}
DEFAULT_RUNS = ("plain", "typescript", "three")

Found = dict[tuple[str, str], set[str]]
"""Maps a confirmed finding's (id, target) to all the ids of that finding, aliases included."""


def plain_server() -> list[str]:
    sdk = prepare(parse_target("mcp==2.4.1")).sdk
    assert sdk is not None
    return [str(python_in(sdk.path)), str(ROOT / "benchmarks/servers/plain.py")]


def install(commit: str, scratch: Path) -> Path:
    """The interpreter of an environment that has that commit installed."""
    source, python = scratch / "source", scratch / "venv/bin/python"
    for step in (
        ["git", "clone", "--quiet", ROOT, source],
        ["git", "-C", source, "checkout", "--quiet", commit],
        [uv.find_uv_bin(), "--quiet", "venv", f"--python={sys.executable}", scratch / "venv"],
        [uv.find_uv_bin(), "--quiet", "pip", "install", f"--python={python}", "--compile-bytecode", source],
    ):
        subprocess.run(step, check=True)
    return python


def measure(python: Path | str, name: str, scratch: Path) -> tuple[float, int, Found]:
    """Seconds; starts, if the target is a command; and what it found."""
    starts, report = scratch / "starts", scratch / "report.json"
    starts.write_bytes(b"")
    report.unlink(missing_ok=True)
    counted = ["sh", "-c", 'printf s >> "$0"; exec "$@"', str(starts), *plain_server()]
    targets = RUNS[name] or ["--cmd", shlex.join(counted)]
    began = time.monotonic()
    command = [python, "-m", "mcp_skew", "run", "--no-settings", "--report", report, *targets]
    subprocess.run(command, cwd=scratch, capture_output=True)
    seconds, findings = time.monotonic() - began, json.loads(report.read_bytes())["findings"]
    found = {
        (one["id"], target): {one["id"], *one.get("aliases", ())}
        for one in findings
        if one["confirmed"]
        for target in one["targets"]
    }
    return seconds, starts.stat().st_size, found


def only_in(own: Found, other: Found) -> set[tuple[str, str]]:
    """Each (id, target) in `own` that `other` lacks, by its id and by every alias."""
    known = {(id, target) for (_, target), ids in other.items() for id in ids}
    return {key for key, ids in own.items() if not any((id, key[1]) in known for id in ids)}


def time_gate(earlier: Path, checkout: Path, scratch: Path) -> None:
    """The default `diff` on two copies of a checkout, against the earlier commit's run on three releases."""
    copies = [str(shutil.copytree(checkout, scratch / name)) for name in ("old", "new")]
    for text in (*RUNS["three"], *copies):
        prepare(parse_target(text))
    before = measure(earlier, "three", scratch)[0]
    began = time.monotonic()
    command = [sys.executable, "-m", "mcp_skew", "diff", "--no-settings", *copies]
    subprocess.run(command, cwd=scratch, capture_output=True, check=True)
    seconds, run = time.monotonic() - began, (before + measure(earlier, "three", scratch)[0]) / 2
    print(f"gate: {seconds:.1f} s, {seconds / run:.2f} times the {run:.1f} s of three releases")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default=RELEASED, metavar="COMMIT")
    parser.add_argument("--only", choices=RUNS, action="append")
    parser.add_argument(
        "--gate", type=Path, metavar="CHECKOUT", help="time diff on this checkout of mcp instead"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        earlier = install(arguments.against, scratch)
        # The earlier one has been compiled, which this one may not be.
        for package in ("fuzz", "strategies"):
            compileall.compile_dir(ROOT / package, quiet=1)
        if arguments.gate:
            time_gate(earlier, arguments.gate, scratch)
            return
        for name in arguments.only or DEFAULT_RUNS:
            # Both share a cache of environments, which is filled before either is timed.
            for text in [f"mcp=={one}" for one in releases(HISTORY)] if name == "history" else RUNS[name]:
                prepare(parse_target(text))
            (old, old_starts, before), (new, new_starts, after) = (
                measure(python, name, scratch) for python in (earlier, sys.executable)
            )
            starts = f"; {old_starts} starts, now {new_starts}" if old_starts else ""
            print(f"{name}: {old:.1f} s, now {new:.1f} s, {old / new:.2f} times as fast{starts}", flush=True)
            for label, pairs in (("lost", only_in(before, after)), ("gained", only_in(after, before))):
                for id in sorted({id for id, _ in pairs}):
                    print(f"  {label} {id} on {', '.join(sorted(t for one, t in pairs if one == id))}")


if __name__ == "__main__":
    main()
