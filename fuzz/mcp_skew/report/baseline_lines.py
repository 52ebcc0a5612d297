"""How a run stands against its baseline, as lines with a style for each."""

from collections.abc import Iterator

from mcp_skew.model.report import Report
from mcp_skew.report.text import few, plural


def baseline_lines(report: Report) -> Iterator[tuple[str, str]]:
    """What fails the run comes last."""
    if (standing := report.baseline) is None:
        return
    yield from upkeep_lines(report)
    if failing := report.failing:
        count = plural(len(failing), "new finding")
        bar = "" if report.sides else f" at or above {report.fail_on},"
        yield f"Failed: {count}{bar} not in the baseline:", "bold red"
        for one in failing:
            at = f" at {few(standing.new_places[one.id])}" if one.id in standing.new_places else ""
            yield f"  {one.verdict} {one.id}{at}  {one.failure.summary}  ({few(one.targets)})", "red"
        yield "To accept what is new, run again with --update-baseline.", ""
    for target in report.targets:
        if target.cause is not None:
            yield f"Failed: {target.name} did not start: {target.cause.partition(chr(10))[0]}", "bold red"


def upkeep_lines(report: Report) -> Iterator[tuple[str, str]]:
    """What is said of the file itself: its stale entries, and its totals."""
    if (standing := report.baseline) is None:
        return
    word = "stale" if standing.added is None else "dropped"
    for entry in standing.stale:
        about = "  ".join(filter(None, (entry.id, entry.reason or entry.summary, entry.link)))
        yield f"{word:<9}{about}  (not seen in this run)", "yellow"
    for id, places in standing.stale_places.items():
        yield f"{word:<9}{id} at {few(places)}  (not seen there in this run)", "yellow"
    for id, methods in standing.spread.items():
        yield f"{'spread':<9}{id}  now also on {', '.join(methods)}", "yellow"
    accepted = sum(report.accepted(finding) is not None for finding in report.findings)
    if standing.added is not None:
        changes = f"{len(standing.added)} added, {len(standing.stale)} dropped"
        yield f"Updated {standing.path}: {accepted} accepted, {changes}.", "bold"
    else:
        yield f"Baseline {standing.path}: {accepted} accepted, {len(standing.stale)} stale.", "bold"
    if standing.without_places:
        entries = plural(len(standing.without_places), "id")
        loose = f"It accepts {entries} in any tool, prompt or resource, for want of `where`."
        yield f"{loose} Run with --update-baseline to list the places and tighten it.", "yellow"
