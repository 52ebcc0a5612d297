"""What the scripts that write a page of docs/ share."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"


def table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> list[str]:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    heads = list(heads)
    return [line(heads), "|" + "---|" * len(heads), *map(line, rows), ""]


def write_or_check(name: str, text: str, description: str | None) -> int:
    """The command line of a script that writes docs/NAME. Returns its exit status."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if the page is stale")
    parser.add_argument("--out", type=Path, default=DOCS / name, metavar="FILE", help=f"default: docs/{name}")
    args = parser.parse_args()
    page = text.encode()
    try:
        if args.out.is_file() and args.out.read_bytes() == page:
            return 0
        if args.check:
            print(f"{args.out} is stale; run scripts/{parser.prog}", file=sys.stderr)
            return 1
        args.out.write_bytes(page)
    except OSError as error:
        parser.error(str(error))
    print(f"wrote {args.out}")
    return 0
