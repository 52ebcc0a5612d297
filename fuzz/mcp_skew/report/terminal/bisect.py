"""What `bisect` prints: the answer, and then what was run to find it."""

from collections.abc import Sequence

from mcp_skew.report.terminal.page import Page
from mcp_skew.report.text import inert


def render(answer: Sequence[str], details: Sequence[str], width: int) -> Page:
    page = Page(width)

    def add(lines: Sequence[str], style: str = "") -> None:
        for line in lines:
            page.message(inert(line), style)  # A line break in it is a target's, and stays an escape.

    add(answer, "bold")
    page.gap()
    add(details)
    if page.scrolls:
        page.rule()
        add(answer, "bold")
    return page
