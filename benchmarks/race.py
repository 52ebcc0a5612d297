"""Find a release's race from an empty state, without the sweep and so without its scripted race, and replay it."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

COMMAND = (sys.executable, "-m", "mcp_skew")
REPLAYS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mcp==1.30.0")
    parser.add_argument("--seconds", default="60")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--engine", action="append", help="default: stateful and atheris")
    arguments = parser.parse_args()
    engines = [f"--engine={name}" for name in arguments.engine or ("stateful", "atheris")]
    with tempfile.TemporaryDirectory() as scratch:
        state, report = Path(scratch, "state"), Path(scratch, "report.json")
        flags = [
            "--transport=stdio",
            "--role=server",
            "--mode=default",
            "--workers=1",
            f"--seed={arguments.seed}",
        ]
        files = [f"--state={state}", f"--report={report}"]
        subprocess.run(
            [*COMMAND, "fuzz", arguments.target, f"--time={arguments.seconds}", *engines, *flags, *files],
            capture_output=True,
            check=False,
        )
        done = json.loads(report.read_text())
        crashes = [one for one in (*done["findings"], *done["flaky"]) if one["verdict"] == "crash"]
        print(f"{len(crashes)} crashes in {done['fuzz']['executions']:,} executions")
        for one in crashes:
            print(f"{one['id']}: {one['summary']}; {one['observed']}")
            print(
                f"  found by {one['engine']}, confirmed: {one['confirmed']}, on the wire: {one['rates'] or 'always'}"
            )
            print(
                *(f"  {json.dumps(step)}" for step in one["case"]["steps"]),
                f"  schedule {one['case'].get('schedule')}",
                sep="\n",
            )
            Path(scratch, "case.json").write_text(json.dumps(one["case"]))
            details = []
            for _ in range(REPLAYS):
                replay = [
                    "replay",
                    f"{scratch}/case.json",
                    "--target",
                    arguments.target,
                    f"--report={report}",
                    "--workers=1",
                ]
                subprocess.run([*COMMAND, *replay], capture_output=True, check=False)
                (replayed,) = json.loads(report.read_text())["replays"]
                details += [replayed["detail"]] * (replayed["status"] == "still fails")
            exact = sum("under its schedule" in detail for detail in details)
            print(
                f"  it replays {len(details)} times of {REPLAYS}, {exact} of them in one play under its schedule",
                flush=True,
            )


if __name__ == "__main__":
    main()
