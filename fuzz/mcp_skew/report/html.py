"""The HTML report: one file that loads nothing, and is complete without its script.

Every value reaches the page through `_shown` and Jinja's autoescaping. Should markup get past both, the
content security policy admits only the style sheet and the script whose hashes it names.
"""

import base64
import hashlib
import re
from collections import Counter
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mcp_skew.model.report import Report
from mcp_skew.report import (
    clause_counts,
    handler_table,
    html_coverage,
    html_entries,
    html_grid,
    html_methods,
    html_pairs,
)
from mcp_skew.report.baseline_lines import baseline_lines
from mcp_skew.report.details import budget_line, why_unconfirmed
from mcp_skew.report.fuzzing import fuzz_lines
from mcp_skew.report.html_matrix import Matrix, shortened
from mcp_skew.report.outliers import outliers
from mcp_skew.report.ownership import sdk_note
from mcp_skew.report.text import few, inert, plural, span

# No user name, as `https://good.example@bad.example` misleads; nothing that a browser would repair.
_WEB_ADDRESS = re.compile(r"https?://[\w.:-]+(?:[/?#][\w.~:/?#@!$&()*+,;=%-]*)?", re.ASCII)


def render(report: Report) -> str:
    matrix = Matrix(report)
    entries = html_entries.entries(report, matrix)
    style, script = _asset("report.css"), _asset("report.js")
    template = _environment().get_template("report.html")
    return template.render(
        report=report,
        matrix=matrix,
        entries=entries,
        noun="finding" if report.replays is None else "case",
        counts=Counter(entry.section for entry in entries),
        grid=html_grid.grid(entries, matrix),
        pairs=None if report.pairs is None else html_pairs.context(report),
        outliers=outliers(report),
        anchors={entry.id: entry.anchor for entry in reversed(entries)},
        methods=html_methods.table(entries),
        handlers=[(target.name, sdk_note(target), rows) for target, rows in handler_table.tables(report)],
        handler_heads=handler_table.HEADS,
        gaps=html_coverage.gaps(report, matrix),
        skips=html_coverage.skips(report, matrix),
        clauses=html_coverage.clauses(report, matrix),
        clause_heads=clause_counts.HEADS,
        clause_explanation=clause_counts.EXPLANATION,
        budget=budget_line(report),
        fuzz_lines=list(fuzz_lines(report)),
        why_unconfirmed=why_unconfirmed(report),
        failures=html_coverage.failures(matrix),
        baseline=[line for line, _ in baseline_lines(report)],
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'",
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mcp_skew.report"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(few=few, span=span, plural=plural, shortened=shortened)
    environment.tests.update(web_address=_WEB_ADDRESS.fullmatch)
    return environment


def _shown(value: object) -> str:
    """Escaping leaves controls, bidirectional overrides and lone surrogates as they are."""
    return value if isinstance(value, Markup) else inert(str(value))


def _asset(name: str) -> str:
    return (files("mcp_skew.report") / "templates" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
