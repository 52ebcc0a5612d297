"""What `audit` prints: a verdict for each release or specification, and then what it rests on."""

from collections.abc import Sequence
from itertools import groupby

from mcp_skew.report.terminal.page import Page
from mcp_skew.report.text import shell_word
from mcp_skew.search.audit import Discrepancy

Audited = tuple[str, list[Discrepancy] | str | None]
"""A name with its discrepancies, or why it could not be audited, or None if it has no tables."""


def unexplained(audited: Sequence[Audited]) -> list[Discrepancy]:
    return [one for _, found in audited if isinstance(found, list) for one in found if not one.explained]


def render(audited: Sequence[Audited], width: int, *, interrupted: bool) -> Page:
    page = Page(width)
    _add_verdicts(page, audited, interrupted)
    for is_explained in (False, True):
        for name, found in audited:
            if isinstance(found, list) and (own := [one for one in found if one.explained == is_explained]):
                page.heading(f"{'Explained' if is_explained else 'Unexplained'}, in {name} ({len(own)})")
                _add_discrepancies(page, own)
    if page.scrolls:
        page.rule()
        _add_verdicts(page, audited, interrupted)
    return page


def _add_verdicts(page: Page, audited: Sequence[Audited], interrupted: bool) -> None:
    if interrupted:
        page.prose("Interrupted.", "bold yellow")
    for name, found in audited:
        if isinstance(found, str):
            page.message(f"{name}: {found}", "red")
        elif found is None:
            page.prose(f"{name}: not verified, as it has no method tables; use run", "bold yellow")
        elif count := len(unexplained([(name, found)])):
            page.prose(f"{name}: {count} unexplained", "bold red")
        else:
            page.prose(f"{name}: agrees with the ledger", "bold green")
    if open_ones := unexplained(audited):
        page.beside([("Next: ", "bold")], "check each unexplained method against its history, as in:")
        page.pasteable(f"mcp-skew explain {shell_word(open_ones[0].method)}")


def _add_discrepancies(page: Page, found: Sequence[Discrepancy]) -> None:
    for (revision, method), group in groupby(found, key=lambda one: (one.revision, one.method)):
        page.beside([f"  {revision}  "], method, "bold")
        own = list(group)
        for one in own:
            page.prose(one.detail, "dim" if one.explained else "red", indent=4)
        page.pasteable(*dict.fromkeys(one.cite for one in own), indent=4)
