"""A long fuzzing job, with the resident memory of its processes each minute. Linux only. Other flags go to `fuzz`."""

import argparse
import json
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path


def megabytes(pid: int) -> list[tuple[int, bool]]:
    """Of a process and each of its descendants, with True for one that fuzzes."""
    try:
        resident = int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]) // 1024
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
        command = Path(f"/proc/{pid}/cmdline").read_text()
    except (OSError, IndexError):
        return []
    fuzzes = "inprocess.target" in command or "fuzzing.real" in command
    return [(resident, fuzzes), *(one for child in children.split() for one in megabytes(int(child)))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the state, the report and the output")
    parser.add_argument("--minutes", type=float, default=60)
    arguments, others = parser.parse_known_args()
    folder, report = arguments.folder, arguments.folder / "report.json"
    folder.mkdir(exist_ok=True)
    flags = [f"--state={folder / 'state'}", f"--report={report}", f"--time={arguments.minutes * 60}"]
    with (folder / "output.txt").open("w") as output:
        job = subprocess.Popen(
            [sys.executable, "-m", "mcp_skew", "fuzz", *others, *flags], stdout=output, stderr=output
        )
        print("minute  MB: the command  its fuzzers  all")
        for minute in count(1):
            with suppress(subprocess.TimeoutExpired):
                job.wait(60)
                break
            own, *_ = every = megabytes(job.pid) or [(0, False)]
            fuzzers = sum(size for size, fuzzes in every if fuzzes)
            print(f"{minute:<8}{own[0]:<17}{fuzzers:<13}{sum(size for size, _ in every)}", flush=True)
    done = json.loads(report.read_text())
    print(
        {name: done["fuzz"][name] for name in ("executions", "edges", "seconds", "engines")},
        *done["problems"],
    )
    for kind in ("findings", "flaky"):
        for one in (one for one in done[kind] if not one["known"] and one["verdict"] != "change"):
            standing = "flaky" if kind == "flaky" else "confirmed" if one["confirmed"] else "unconfirmed"
            print(f"{standing}: {one['verdict']} {one['id']}, found by {one['engine']}: {one['summary']}")


if __name__ == "__main__":
    main()
