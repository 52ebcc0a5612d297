"""Write docs/rules.md from the rules."""

import argparse
import sys
from collections.abc import Iterable
from itertools import groupby, product
from pathlib import Path

from hypothesis_mcp.case import ROLES
from mcp_skew.oracle.expectations import EXPECTATIONS, Expectation
from mcp_skew.oracle.rules import RULES, Rule
from mcp_skew.oracle.unchecked import NO_RULE_YET, UNCHECKED

PAGE = Path(__file__).resolve().parents[1] / "docs" / "rules.md"
TRANSPORTS = {None: "On both transports", "stdio": "On stdio", "http": "On Streamable HTTP"}
INTRODUCTION = """\
# Rules

`scripts/write_rules_doc.py` writes this page from the rules themselves. `mcp-skew explain RULE` shows one.

Each rule has a verdict, and a basis that says on what grounds the behaviour is called wrong.

| Basis | Meaning |
|---|---|
| `MUST` | The clause says MUST or MUST NOT. Breaking it is a `violation`. |
| `SHOULD` | The clause says SHOULD or SHOULD NOT. Breaking it is a `warning`. |
| `JSON-RPC` | JSON-RPC 2.0 asks for it. Only a valid request that gets no response is a `violation`. |
| `implied` | The clause has no keyword, but the protocol does not work as it describes otherwise. |
| `robustness` | No clause covers it, but a peer suffers. The link is to the nearest clause. |
| `fidelity` | What the reference server or client declared, or what its peer sent, does not arrive unchanged. It is a `warning`. |
| `relation` | One target answers two equivalent inputs differently. It is a `warning`. |

A finding may have another basis and a closer clause than its rule's row. Where its verdict may differ too, the
statement says so.

A rule holds only on the revisions that it lists, each run of which links to the clause in its latest. Where a run
lacks what a rule needs, the rule is reported as not verified, never as passed. Where a rule applies but cannot
judge, for example because a request has two defects, it counts a skip with its reason.
"""
DEFECTS = """\
## Acceptable outcomes of defective input

Each input to a server is classified from its bytes. Error codes and success are judged only for an input with
exactly one defect, and only by the rules above.

| Column | Meaning |
|---|---|
| Reply | `owed`: no reply breaks a MUST. `optional`: a reply is judged if one comes. `unspecified`: anything goes. |
| Error codes | The codes that an error may have, the best first. |
| Success | Whether a result is acceptable. `if it may exist`: unless the method, name, cursor or URI cannot exist. |
| Unreadable | The server may reject the message without reading its id. |
| Reported as | Crashes and missing replies on defects that one layer of a server handles are one finding. |
| Transports | Whether one server's outcomes on stdio and on HTTP are compared. |
"""
SCHEMAS = """\
## Schemas of tools

A tool's schema is applied offline, with formats and content types as annotations, and with patterns read as JavaScript
reads them. A part that cannot be applied is left out, and the rest still holds. Such a part is a reference that leads
to nothing or out of the schema, or a pattern that the validator cannot read. A result that fits the rest counts as a
skip of `output-schema`, and a note on the target names the tool. Where listing the errors would take too long, as with
deeply nested unions, the finding says only that the result does not fit.
"""
NOT_CHECKED = """\
## Not checked

This list is not complete. A clause that is neither in a rule above nor here is not checked either. Most of those
are on the pages for tasks, elicitation, sampling, roots and caching, and many say what a host does for its user,
which cannot be seen on the wire. No extension is checked, and from 2026-07-28 tasks are one.
"""


def table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> list[str]:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    heads = list(heads)
    return [line(heads), "|" + "---|" * len(heads), *map(line, rows), ""]


def strengths(rule: Rule) -> str:
    """The verdict and basis on each run of revisions that share those and a clause."""
    runs = []
    for prefix, terms in (("", rule.terms), ("over HTTP, ", rule.http_terms)):
        for term, group in groupby(terms, terms.__getitem__):
            revisions = list(group)
            span = " to ".join(dict.fromkeys((revisions[0], revisions[-1])))
            runs.append(f"{prefix}{term.strength}: [{span}]({term.clause(revisions[-1]).url})")
    return "<br>".join(runs)


def outcomes(row: Expectation) -> tuple[str, ...]:
    codes = ", ".join(map(str, row.codes)) or "any"
    if row.modern_codes:
        codes += f"; from 2026-07-28 {', '.join(map(str, row.modern_codes))}"
    return (
        row.reply,
        codes,
        row.success,
        "may be" if row.may_be_unreadable else "",
        row.layer.label if row.layer else "",
        "may differ" if row.transports_may_differ else "compared",
    )


def render() -> str:
    lines = [INTRODUCTION]
    for role, (transport, title) in product(ROLES, TRANSPORTS.items()):
        rules = [
            rule for _, rule in sorted(RULES.items()) if (rule.role, rule.transport) == (role, transport)
        ]
        title = title if role == "server" else f"Clients, o{title[1:]}"
        if rules:
            rows = ((f"`{rule.name}`", rule.statement, strengths(rule), rule.needs) for rule in rules)
            lines += [
                f"## {title}",
                "",
                *table(("Rule", "Statement", "Verdict, basis and clause", "Needs"), rows),
            ]
    heads = ("Defect", "Reply", "Error codes", "Success", "Unreadable", "Reported as", "Transports")
    lines += [DEFECTS, *table(heads, ((one.label, *outcomes(row)) for one, row in EXPECTATIONS.items()))]
    lines += [SCHEMAS]
    unchecked = ((f"[{one.requirement}]({one.clause.url})", one.reason) for one in UNCHECKED)
    lines += [
        NOT_CHECKED,
        *table(("Clause", "Why not"), unchecked),
        "These could be checked, but have no rule:",
        "",
    ]
    lines += [*(f"- [{requirement}]({clause.url})" for requirement, clause in NO_RULE_YET.items()), ""]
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
