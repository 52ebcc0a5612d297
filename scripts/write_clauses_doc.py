"""Write docs/reference/clauses.md from the ledger."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product

from generated_pages import table, write_or_check

from hypothesis_mcp.spec.clauses import TASKS_EXTENSION, Clause
from hypothesis_mcp.spec.revisions import REVISIONS
from mcp_skew.model.variant import Role
from mcp_skew.oracle.ledger.entries import LEVELS, Entry, Party, entries, extension_groups, groups

TRANSPORTS = {None: "", "stdio": ", on stdio", "http": ", over HTTP", "sse": ", over HTTP+SSE"}
INTRODUCTION = """\
# Clauses

This page lists every clause of the specification that has a keyword, and says whether a [rule](rules.md) checks it.
`scripts/write_clauses_doc.py` writes it from the ledger. The wording is ours, so follow the link for the clause itself.
The clauses are counted by a program, and their statuses and parties are model-labelled.

## Totals

MUST includes MUST NOT, REQUIRED and SHALL. SHOULD includes SHOULD NOT and RECOMMENDED. A clause that binds both sides
is counted for each. "Others" are hosts, authorization servers, proxies and authors.
"""
COUNTING = """\
A report has [the same counts for each target](formats.md#clauses), for the rules that its run exercised.

## What counts as a clause

Each keyword on a revision's pages counts, outside code blocks, and so does each in the comments of its `schema.ts`.
A keyword that only introduces a list, as in "Servers MUST:", counts once for each item. Where a revision states a
clause again, as its changelog and schema often do, the clause is listed and counted once, with a link to each place.

| Status | Meaning |
|---|---|
| Checked | A rule reports a breach of it. *In part* says what the rule leaves out. |
| Not visible | No exchange of messages can show that it is broken, for the reason given. |
| Not yet checked | Messages could show a breach, but no rule looks for one. |

A rule for a clause that binds both sides may hold for only one of them. The rules for clients are named `client-…`.
Prose without a keyword is not listed, though some rules rest on it. Nor is JSON-RPC.
The one extension that is checked, [that for tasks](#the-tasks-extension), has totals of its own. Its clauses are
in no other count, here or in a report.
"""


def totals(counted: Sequence[Entry]) -> Iterator[tuple[str, ...]]:
    revisions = [revision for revision in REVISIONS if any(revision in one.at for one in counted)]
    for revision, role, level in product(revisions, (*Role, None), LEVELS):
        own = [one for one in counted if revision in one.at and one.level is level and binds(one, role)]
        checked = [one for one in own if role and one.rules_for(role, revision)]
        in_part = sum(bool(one.in_part) for one in checked)
        hidden = sum(not one.is_visible_for(role) if role else bool(one.not_visible) for one in own)
        numbers = (len(own), len(checked), in_part, hidden, len(own) - len(checked) - hidden)
        yield revision, role or "others", level, *map(str, numbers)


def binds(entry: Entry, role: Role | None) -> bool:
    return role in entry.binds.roles if role else not entry.binds.roles and entry.binds is not Party.NOBODY


def span(revisions: list[str]) -> str:
    return " to ".join(dict.fromkeys((revisions[0], revisions[-1])))


def links(clauses: Iterable[Clause]) -> Iterator[str]:
    """One for each run of revisions that share a place, to the latest of them."""
    for where, group in groupby(clauses, lambda clause: clause.where):
        run = list(group)
        name = where.replace(TASKS_EXTENSION, "tasks")
        yield f"{span([clause.revision for clause in run])} [{name}]({run[-1].url})"


def status(entry: Entry) -> str:
    if entry.not_visible:
        return f"Not visible. {entry.not_visible}"
    if not entry.rules:
        return f"Not yet checked. {entry.not_yet}".strip()
    parts = [f"Checked by {', '.join(f'`{name}`' for name in entry.rules)}."]
    parts += [f"*In part:* {entry.in_part}"] if entry.in_part else []
    for role in entry.binds.roles:
        if reason := entry.not_visible_for.get(role):
            parts.append(f"Not visible for a {role}. {reason}")
        elif lacking := [revision for revision in entry.at if entry.lacks_rule(role, revision)]:
            on = "" if len(lacking) == len(entry.at) else f" on {', '.join(lacking)}"
            parts.append(f"Not yet checked for a {role}{on}.")
    return " ".join([*parts, entry.not_yet]).strip()


def row(entry: Entry) -> tuple[str, ...]:
    places = [
        *links(entry.at.values()),
        *(f"again {link}" for link in links(one.clause for one in entry.repeats)),
    ]
    party = entry.binds + TRANSPORTS[entry.transport]
    return entry.text, entry.keyword, party, "<br>".join(places), status(entry)


def render() -> str:
    heads = (
        "Revision",
        "Binds",
        "Level",
        "Clauses",
        "Checked",
        "Of those, in part",
        "Not visible",
        "Not yet checked",
    )
    lines = [INTRODUCTION, *table(heads, totals(entries())), COUNTING]
    for title, own, extension in (*sorted(groups(), key=lambda group: group.title), *extension_groups()):
        lines += [f"## {title}", "", *(table(heads, totals(own)) if extension else ())]
        lines += table(("Clause", "Keyword", "Binds", "Where", "Status"), map(row, own))
    return "\n".join(lines)


def main() -> int:
    return write_or_check("reference/clauses.md", render(), __doc__)


if __name__ == "__main__":
    sys.exit(main())
