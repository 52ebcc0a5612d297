"""Write docs/reference/rules.md from the rules."""

import sys
from itertools import groupby, product

from generated_pages import table, write_or_check

from hypothesis_mcp.case import ROLES
from mcp_skew.model.variant import AUTH_MODE
from mcp_skew.oracle.expectations import EXPECTATIONS, Expectation
from mcp_skew.oracle.rules import RULES, Rule

SECTIONS = {
    (None, None): "On every transport",
    ("stdio", None): "On stdio",
    ("http", None): "On Streamable HTTP",
    ("sse", None): "On HTTP+SSE",
    ("http", AUTH_MODE): "On authorization",
}
"""By transport and mode."""
INTRODUCTION = """\
# Rules

`scripts/write_rules_doc.py` writes this page from the rules themselves. `mcp-skew explain RULE` shows one.
[Clauses](clauses.md) lists all that the specification asks, with what no rule checks.

Each rule has a verdict, and a basis that says on what grounds the behaviour is called wrong.

| Basis | Meaning |
|---|---|
| `MUST` | The clause says MUST or MUST NOT. Breaking it is a `violation`. |
| `SHOULD` | The clause says SHOULD or SHOULD NOT. Breaking it is a `warning`. |
| `JSON-RPC` | JSON-RPC 2.0 asks for it. Only a valid request that gets no response is a `violation`. |
| `implied` | The clause has no keyword, but the protocol does not work as it describes otherwise. |
| `robustness` | No clause covers it, but a peer suffers. The link is to the nearest clause. |
| `fidelity` | What a reference server or client declared, or its peer sent, arrives altered. It is a `warning`. |
| `relation` | One target answers two equivalent inputs differently. It is a `warning`. |
| `handler` | A tool, prompt or resource of [your own server](handlers.md) does not work. It is a `warning`. |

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
deeply nested unions, the finding says only that the result does not fit. A number beyond a double, such as `1e999`,
is read and quoted as the largest double, so a value that is exactly that large can be misjudged against such a bound.
"""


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
    for role, (section, title) in product(ROLES, SECTIONS.items()):
        rules = [
            one for _, one in sorted(RULES.items()) if (one.role, one.transport, one.mode) == (role, *section)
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
    return "\n".join(lines)


def main() -> int:
    return write_or_check("reference/rules.md", render(), __doc__)


if __name__ == "__main__":
    sys.exit(main())
