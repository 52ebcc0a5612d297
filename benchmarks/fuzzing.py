"""Coverage guidance against blind generation and plain byte mutation, in equal CPU time, over stdio."""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

from mcp_skew.targets import parse_target, prepare
from mcp_skew.targets.python.fuzzing import for_fuzzing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mcp==2.4.1")
    parser.add_argument("--seconds", default="60", help="CPU seconds for each mode and seed")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    target = parse_target(arguments.target)
    fuzzer = for_fuzzing(target, prepare(target))
    print("seed  mode    edges  against guided  executions a CPU second")
    for seed in range(1, arguments.seeds + 1):
        guided = 0
        for mode in ("guided", "blind", "bytes"):
            command = [
                fuzzer.argv[0],
                Path(__file__).absolute().with_name("fuzz_lane.py"),
                mode,
                str(seed),
                arguments.seconds,
            ]
            with tempfile.TemporaryDirectory() as scratch:
                done = subprocess.run(
                    command,
                    capture_output=True,
                    text=True,
                    errors="replace",
                    env=dict(fuzzer.env or ()),
                    cwd=scratch,
                    check=True,
                )
            executions, spent = map(float, done.stdout.split()[-2:])
            if not (counts := re.findall(r"cov: (\d+)", done.stderr)):
                parser.error(
                    f"--seconds {arguments.seconds} ended the {mode} mode before its seeds were played"
                )
            edges = max(map(int, counts))
            guided = guided or edges
            print(f"{seed:<6}{mode:<8}{edges:<7}{edges / guided:<16.2f}{executions / spent:.0f}", flush=True)


if __name__ == "__main__":
    main()
