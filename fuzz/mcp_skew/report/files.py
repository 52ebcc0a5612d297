"""Write reports to files, in the format that each one's extension names."""

from collections.abc import Callable
from pathlib import Path

from mcp_skew.model.report import Report
from mcp_skew.report import as_json, diff_markdown, html, junit, markdown, sarif
from mcp_skew.report.text import defused
from mcp_skew.textfiles import write_atomically

RENDERERS: dict[str, Callable[[Report], str]] = {
    ".json": lambda report: defused(as_json.render(report)),  # It is often printed in a CI log.
    ".xml": junit.render,
    ".md": lambda report: (diff_markdown if report.sides else markdown).render(report),
    ".html": html.render,
    ".sarif": lambda report: defused(sarif.render(report)),
}


def write_report(report: Report, path: Path) -> None:
    write_atomically(path, RENDERERS[path.suffix.lower()](report))
