"""Lay out the grid of methods by revision: who may send what, the changelog's word on it, and our findings."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

from hypothesis_mcp.spec import changelog
from hypothesis_mcp.spec.methods import METHODS, Method
from hypothesis_mcp.spec.revisions import REVISIONS
from mcp_skew.report.html_entries import Entry

_SENDERS = {"client": "client", "server": "server", "embedded": "inside a result"}


@dataclass(frozen=True)
class Cell:
    senders: str
    changes: Sequence[tuple[changelog.Entry, str]]
    """Each with a caveat, if the item does not name the method."""
    entries: Sequence[Entry]


@dataclass(frozen=True)
class Table:
    revisions: Sequence[str]
    eventful: str
    """The revision whose changelog needs the most room."""
    rows: dict[str, list[Cell]]
    others: Sequence[Sequence[Entry]]
    """By revision, what concerns no method that any revision has."""


def table(entries: Sequence[Entry]) -> Table:
    # `--spec` can bring a revision that the method table does not know.
    revisions = sorted({*REVISIONS, *(revision for entry in entries for revision in entry.revisions)})
    on = {revision: [entry for entry in entries if revision in entry.revisions] for revision in revisions}
    rows = {name: [_cell(method, r, on[r]) for r in revisions] for name, method in METHODS.items()}
    others = [[entry for entry in on[r] if METHODS.keys().isdisjoint(entry.methods)] for r in revisions]
    eventful = mode(one.item.revision for one in changelog.LEDGER)
    return Table(revisions, eventful, rows, others)


def _cell(method: Method, revision: str, entries: Sequence[Entry]) -> Cell:
    senders = method.senders(revision)
    words = "either side" if len(senders) == 2 else _SENDERS[senders[0]] if senders else "absent"
    history = (one for one in changelog.history(method.name) if one.item.revision == revision)
    changes = [(one, changelog.COVERAGE[one.coverage]) for one in history]
    return Cell(words, changes, [entry for entry in entries if method.name in entry.methods])
