"""Write docs/rules.md from the rule book."""

import argparse
import sys
from collections.abc import Iterable
from itertools import groupby, product
from pathlib import Path

from hypothesis_mcp.case import ROLES
from mcp_skew.oracle.rules import RULES, Rule
from mcp_skew.oracle.unchecked import UNCHECKED

PAGE = Path(__file__).resolve().parents[1] / "docs" / "rules.md"
TRANSPORTS = {None: "On both transports", "stdio": "On stdio", "http": "On Streamable HTTP"}
INTRODUCTION = """\
# Rules

`scripts/write_rules_doc.py` writes this page from the rules themselves. `mcp-skew explain RULE` shows one.

A broken MUST is a `violation` and a broken SHOULD a `warning`. A rule holds only on the revisions that it lists,
each run of which links to the clause in its latest. Where a run lacks what a rule needs, the rule is reported as
not verified, never as passed.
"""


def table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> list[str]:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    heads = list(heads)
    return [line(heads), "|" + "---|" * len(heads), *map(line, rows), ""]


def strengths(rule: Rule) -> str:
    """The verdict on each run of revisions that share a verdict and a clause."""
    runs = []
    for (verdict, _), group in groupby(rule.terms, rule.terms.__getitem__):
        revisions = list(group)
        span = " to ".join(dict.fromkeys((revisions[0], revisions[-1])))
        term = rule.on(revisions[-1])
        assert term is not None
        runs.append(f"{verdict}: [{span}]({term[1].url})")
    return "<br>".join(runs)


def render() -> str:
    lines = [INTRODUCTION]
    for role, (transport, title) in product(ROLES, TRANSPORTS.items()):
        rules = [
            rule for _, rule in sorted(RULES.items()) if (rule.role, rule.transport) == (role, transport)
        ]
        title = title if role == "server" else f"Clients, o{title[1:]}"
        if rules:
            rows = ((f"`{rule.name}`", rule.statement, strengths(rule), rule.needs) for rule in rules)
            lines += [f"## {title}", "", *table(("Rule", "Statement", "Verdict and clause", "Needs"), rows)]
    unchecked = ((f"[{one.requirement}]({one.clause.url})", one.reason) for one in UNCHECKED)
    lines += ["## Not checked", "", *table(("Clause", "Why not"), unchecked)]
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if the page is stale")
    parser.add_argument("--out", type=Path, default=PAGE, metavar="FILE", help="default: docs/rules.md")
    args = parser.parse_args()
    page = render().encode()
    try:
        if args.out.is_file() and args.out.read_bytes() == page:
            return 0
        if args.check:
            print(f"{args.out} is stale; run scripts/write_rules_doc.py", file=sys.stderr)
            return 1
        args.out.write_bytes(page)
    except OSError as error:
        parser.error(str(error))
    print(f"wrote {args.out}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
