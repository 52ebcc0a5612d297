"""What was tested and what was not. Without -v each gap is a count, and none is left unsaid."""

import re
from collections.abc import Sequence
from itertools import groupby

from rich.cells import cell_len

from mcp_skew.model.report import Report, TargetReport
from mcp_skew.report import clause_counts, handler_table
from mcp_skew.report.details import budget_line
from mcp_skew.report.fuzzing import fuzz_lines
from mcp_skew.report.ownership import gate_lines, sdk_note
from mcp_skew.report.release_notes import coverage_in_brief, coverage_lines
from mcp_skew.report.terminal.page import Page, escaped
from mcp_skew.report.text import plural, span

# The notes that `_left_out` sums up. A run has one for each reason in each mode.
_COUNTED_NOTE = re.compile(r"(in the mode \S+: )?[\d,]+ more (cases were left out|were not reached)")


def add_coverage(page: Page, report: Report, verbose: bool) -> None:
    if report.reached:
        page.heading("What was tested")
    if report.all_releases and not verbose:
        played = plural(sum(target.counts.cases for target in report.started), "case")
        page.prose(f"{played} on {plural(len(report.started), 'release')}; -v says what each verified.")
    else:
        for target in report.reached:
            add_target(page, target, verbose)
    for line in fuzz_lines(report):
        page.prose(line)
    for one in report.fuzz.background if report.fuzz else ():
        page.prose(f"A background task raised {one['exception']}  ({one['case']})", "yellow")
    for line in coverage_lines(report) if verbose else coverage_in_brief(report):
        page.prose(line)
    if report.budget_exhausted:
        page.prose(budget_line(report), "yellow")
    for note in (*report.notes, *gate_lines(report)):
        page.message(note)
    if not report.all_releases:
        for target, rows in handler_table.tables(report):
            _add_handlers(page, target, rows)


def add_target(page: Page, target: TargetReport, verbose: bool) -> None:
    counts = target.counts
    page.prose(
        f"{target.name}: {plural(counts.cases, 'case')} on {span(target.revisions) or 'no revision'}", "bold"
    )
    lines = [f"{plural(len(counts.exercised), 'rule')} verified, {len(target.not_verified)} not"]
    if verbose:
        lines += [*clause_counts.lines(target), *target.notes]
        lines += [f"not verified: {name} {reason}" for name, reason in target.not_verified.items()]
        lines += [
            f"not judged: {name}, {plural(times, 'time')}: {reason}"
            for (name, reason), times in sorted(counts.not_judged.items())
        ]
    else:
        lines = ["; ".join([*lines, *clause_counts.totals(target)])]
        left_out = _left_out(target)
        lines += [left_out, *(one for one in target.notes if not (left_out and _COUNTED_NOTE.match(one)))]
    for line in filter(None, lines):
        page.message(f"- {line}", indent=2)


def _left_out(target: TargetReport) -> str:
    counts = target.counts
    reasons = {
        "for lack of time": counts.not_reached,
        "of a kind that kept crashing it": counts.skipped,
        "that call a slow handler (--call-timeout)": counts.too_slow,
        "that need a process of their own (--starts)": counts.too_costly,
        "as repeats (--exhaustive)": counts.repeats,
    }
    parts = [f"{number:,} {reason}" for reason, number in reasons.items() if number]
    return f"cases left out: {', '.join(parts)}" if parts else ""


def _add_handlers(page: Page, target: TargetReport, rows: Sequence[handler_table.Row]) -> None:
    page.heading(f"Handlers of {target.name}")
    page.prose(sdk_note(target), "dim", indent=2)
    name_head, *heads, _ = handler_table.HEADS
    room = page.width - 2 - sum(len(head) + 2 for head in heads)
    lengths = (cell_len(escaped(row.where)) for row in rows)
    width = max([len(name_head), *(length for length in lengths if length <= room)])

    def add_row(name: str, numbers: Sequence[str], style: str = "") -> None:
        name = escaped(name)
        if cell_len(name) > width:
            page.prose(name, indent=2)
            name = ""
        cells = "".join(f"{cell:>{len(head) + 2}}" for cell, head in zip(numbers, heads, strict=True))
        page.line((f"  {name}{' ' * (width - cell_len(name))}{cells}", style))

    add_row(name_head, heads, "dim")
    for (why, advice), alike in groupby(rows, key=lambda row: (row.why, row.advice)):
        for row in (own := list(alike)):
            add_row(row.where, row.cells[1:-1])
        page.prose(f"each of these {len(own)}: {why}" if why and own[1:] else why, "yellow", indent=6)
        page.prose(advice, "yellow", indent=6)
    page.prose(handler_table.untested_line(list(rows)), "yellow", indent=2)


def add_footer(page: Page, report: Report, verbose: bool) -> None:
    if report.started:
        more = "" if verbose else " For everything in full, add -v or `--report report.html`."
        page.gap()
        page.prose(f"Seed {report.seed}.{more}", "dim")
