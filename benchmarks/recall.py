"""Run the search, which never reads the corpus, on a bad and a good release of each known bug."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from hypothesis_mcp.case import messages
from hypothesis_mcp.spec.revisions import REVISIONS

Entry = dict[str, Any]

KNOWN = Path(__file__).with_name("known_bugs.toml")


def skew(report: Path, *arguments: str | Path) -> Entry:
    command = [sys.executable, "-m", "mcp_skew", *arguments, "--no-settings", "--report", report]
    report.unlink(missing_ok=True)
    done = subprocess.run(command, capture_output=True, text=True)
    # A bug may keep its release from starting, which is status 2 with a report.
    if done.returncode not in (0, 1) and not report.exists():
        sys.exit(f"{arguments} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return json.loads(report.read_text(encoding="utf-8"))


def setting(bug: Entry) -> tuple[str, str]:
    return bug.get("role", "server"), bug.get("transport", "stdio")


def run_of(bug: Entry) -> tuple[str, ...]:
    """Bugs share a run if this is equal. One with `flags` shares it only with others of its release."""
    return *setting(bug), *((bug["bad"], *bug["flags"]) if "flags" in bug else ())


def outcome(bug: Entry, report: Entry) -> int | str:
    """After how many cases the bug was found, or why it does not count."""

    def is_it(finding: Entry) -> bool:
        text = f"{finding['summary']} | {finding['observed']} | {' '.join(finding['methods'])}"
        text += f" | {' '.join(finding['where'])} | {' '.join(finding['modes'])}"
        return finding["rule"] == bug.get("rule") and bool(re.search(bug.get("shows", ""), text))

    if "diagnosis" in bug:
        stopped = [
            one["name"] for one in report["targets"] if re.search(bug["diagnosis"], one["cause"] or "")
        ]
        return 0 if stopped == [bug["bad"]] else "MISSED"
    findings = [one for one in report["findings"] if is_it(one) and one["confirmed"]]
    if bug.get("may_be_flaky"):
        findings += filter(is_it, report["flaky"])
    if bug.get("rule") == "targets-differ":
        return 0 if findings else "MISSED"
    if any(bug.get("good") in one["targets"] for one in findings):
        return "ON GOOD"
    return min(
        (one["found_after"][bug["bad"]] for one in findings if bug["bad"] in one["targets"]), default="MISSED"
    )


def control(entry: Entry, scratch: Path) -> str:
    meta = json.dumps(messages.stamped(REVISIONS[-1], "ping", {}))
    case = scratch / "control.json"
    case.write_text(json.dumps({"format": 1} | json.loads(entry["case"].replace("META", meta))))
    (played,) = skew(scratch / "report.json", "replay", case, "--target", entry["target"])["replays"]
    return "lawful" if played["status"] == "passes" else f"{played['status'].upper()}: {played['detail']}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="*", default=[0, 1, 2])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the JSON reports there")
    parser.add_argument("--only", default="", metavar="REGEX", help="match 'ROLE TRANSPORT BAD-RELEASE'")
    parser.add_argument("--list", type=Path, default=KNOWN, metavar="FILE", help="the bugs to look for")
    arguments = parser.parse_args()
    listed = tomllib.loads(arguments.list.read_text(encoding="utf-8"))
    controls = listed.get("control", [])
    bugs = [bug for bug in listed["bug"] if re.search(arguments.only, " ".join((*setting(bug), bug["bad"])))]
    found = 0
    with tempfile.TemporaryDirectory() as scratch:
        for number, run in enumerate(dict.fromkeys(map(run_of, bugs))):
            here = [bug for bug in bugs if run_of(bug) == run]
            role, transport = setting(here[0])
            targets = sorted({bug[side] for bug in here for side in ("bad", "good") if side in bug})
            flags = ["run", *targets, "--role", role, "--transport", transport]
            flags += [*here[0].get("flags", ["--mode=all"]), "--seed"]
            folder = arguments.keep or Path(scratch)
            reports = [
                skew(folder / f"{role}-{transport}-{number}-{n}.json", *flags, str(n))
                for n in arguments.seeds
            ]
            print(f"\n{role} on {transport}: cases before the first failure, by seed")
            for bug in here:
                outcomes = [outcome(bug, report) for report in reports]
                found += all(isinstance(one, int) for one in outcomes) and bool(outcomes)
                cells = "".join(f"{one:>8}" for one in outcomes)
                print(f"{cells}  {bug['about']} ({bug['bad'].rpartition('/')[2]})", flush=True)
        print("\ncontrols")
        verdicts = [control(entry, Path(scratch)) for entry in controls]
        for entry, verdict in zip(controls, verdicts, strict=True):
            print(f"{verdict:>8}  {entry['about']}")
    print(f"\n{found} of {len(bugs)} bugs found under every seed")
    print(f"{verdicts.count('lawful')} of {len(verdicts)} controls not condemned")
    return int(found < len(bugs) or any(one != "lawful" for one in verdicts))


if __name__ == "__main__":
    sys.exit(main())
