"""A long fuzzing job, killed half way and resumed, with the resident memory of its processes. Linux only."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_SAMPLES = 5


def megabytes(pid: int) -> int:
    """Of a process and all its descendants."""
    try:
        resident = int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]) // 1024
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    except (OSError, IndexError):
        return 0
    return resident + sum(megabytes(int(child)) for child in children.split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    half = parser.parse_args().minutes * 30
    with tempfile.TemporaryDirectory() as scratch:
        state, report = Path(scratch, "state"), Path(scratch, "report.json")
        job = [sys.executable, "-m", "mcp_skew", "fuzz", "mcp==2.4.1", "--transport=stdio", "--workers=1"]

        def kept() -> set[Path]:
            return set(state.glob("*/*/corpus/*"))

        for killed in (True, False):
            flags = [f"--state={state}", f"--report={report}", f"--time={half * (2 if killed else 1)}"]
            with subprocess.Popen(
                [*job, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as child:
                for sample in range(1, _SAMPLES + 1):
                    time.sleep(half / _SAMPLES)
                    minute = (sample / _SAMPLES + (not killed)) * half / 60
                    print(f"{minute:4.0f} min  {megabytes(child.pid)} MB  {len(kept()):,} inputs", flush=True)
                if killed:
                    child.kill()
                    print("SIGKILL, and the same command again")
        done = json.loads(report.read_text())
    print({name: done["fuzz"][name] for name in ("executions", "edges", "seconds")})
    print(*(f"{one['verdict']} {one['id']}: {one['summary']}" for one in done["findings"]), sep="\n")


if __name__ == "__main__":
    main()
