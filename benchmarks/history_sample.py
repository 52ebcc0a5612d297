"""List the likely bug fixes in the MCP SDKs' git histories, in an order drawn from a seed."""

import argparse
import random
import re
import subprocess
from itertools import chain, zip_longest

SINCE = "2025-01-20"  # Compared with the committer's date, in the committer's time zone.
FIX = re.compile(r"fix|bug|correct|prevent|handle|preserve|avoid|hang|crash|leak", re.IGNORECASE)
SOURCE = re.compile(r"(packages/.+/)?src/.+\.(py|ts)")
NOT_SHIPPED = re.compile(
    r"(^|/)(tests?|integration-tests|conformance|examples|docs|__(tests|mocks|fixtures)__)/"
    r"|\.(test|examples)\.ts$"
)


def candidates(path: str, commit: str, pattern: str = "") -> list[str]:
    """Return "hash date subject" for each likely fix reachable from the commit, sorted by hash."""
    options = ["--no-merges", "--no-renames", "--name-only", "--format=%x00%H %cs %s"]
    log = subprocess.check_output(["git", "-C", path, "log", *options, commit, "--"], encoding="utf-8")
    found = []
    for entry in log.split("\0")[1:]:
        line, *files = entry.split("\n")
        _, date, subject = line.split(" ", 2)
        shipped = [name for name in files if SOURCE.fullmatch(name) and not NOT_SHIPPED.search(name)]
        wanted = any(re.search(pattern, name, re.IGNORECASE) for name in shipped)
        if date >= SINCE and wanted and FIX.search(subject):
            found.append(line)
    return sorted(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True, metavar="N")
    parser.add_argument("--files", default="", metavar="REGEX", help="keep commits to matching source paths")
    parser.add_argument("repositories", nargs="+", metavar="PATH@COMMIT")
    args = parser.parse_args()
    lists = []
    for repository in args.repositories:
        path, _, commit = repository.rpartition("@")
        if not path or not commit:
            parser.error(f"expected PATH@COMMIT, got {repository!r}")
        lines = candidates(path, commit, args.files)
        random.Random(args.seed).shuffle(lines)
        lists.append(lines)
    for line in chain.from_iterable(zip_longest(*lists)):
        if line is not None:
            print(line)


if __name__ == "__main__":
    main()
