"""Reports as a person reads them in a terminal.

Each has the same order: the verdict and the next step, what fails the run, what does not, and what was tested.
A report that is long enough to scroll ends with the verdict and the next step again.
"""

from rich.console import Console

from mcp_skew.model.report import Report
from mcp_skew.report.terminal import diff, interop, replay, run, verdict
from mcp_skew.report.terminal.page import Page


def print_report(console: Console, report: Report, *, verbose: bool) -> None:
    render(report, console.width, verbose=verbose).print(console)


def render(report: Report, width: int, *, verbose: bool) -> Page:
    """Redact `report` first: a secret that a line break has split can no longer be found."""
    if report.pairs is not None:
        summarise, add_body = interop.summary, interop.add_body
    elif report.replays is not None:
        summarise, add_body = replay.summary, replay.add_body
    elif report.sides:
        summarise, add_body = diff.summary, diff.add_body
    else:
        summarise, add_body = run.summary, run.add_body
    page, summary = Page(width), summarise(report)
    verdict.add_verdict(page, report, summary)
    verdict.add_obstacles(page, report)
    add_body(page, report, verbose)
    if page.scrolls:
        page.rule()
        verdict.add_verdict(page, report, summary)
    return page
