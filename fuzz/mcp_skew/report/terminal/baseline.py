"""What a baseline accepted, and what in it needs attention."""

from mcp_skew.model.report import Report
from mcp_skew.report.baseline_lines import upkeep_lines
from mcp_skew.report.terminal.findings import TITLE_MARGIN
from mcp_skew.report.terminal.page import Page


def add_baseline(page: Page, report: Report, verbose: bool) -> None:
    if report.baseline is None:
        return
    page.heading("Baseline")
    for line, style in upkeep_lines(report):
        page.message(line, style)
    for finding in report.findings if verbose else ():
        if entry := report.accepted(finding):
            page.beside([(f"{'accepted':<{TITLE_MARGIN}}", "dim")], finding.failure.summary)
            page.prose("; ".join(filter(None, (finding.id, entry.reason))), "dim", indent=TITLE_MARGIN)
            page.pasteable(entry.link, indent=TITLE_MARGIN)
