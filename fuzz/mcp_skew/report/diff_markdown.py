"""A gate's release notes as Markdown that fits a pull-request comment."""

from collections.abc import Iterator
from typing import Final

from mcp_skew.model.finding import Status
from mcp_skew.model.report import Report
from mcp_skew.report import handler_table, release_notes
from mcp_skew.report.baseline_lines import baseline_lines
from mcp_skew.report.details import budget_line
from mcp_skew.report.markdown import block, clause_table, code, reproduce, text
from mcp_skew.report.ownership import gate_lines
from mcp_skew.report.release_notes import Entry
from mcp_skew.report.text import clipped, plural
from mcp_skew.triage.readable import steps_of

MOST_BYTES: Final = 60_000
"""GitHub takes 65,536 characters in a comment. The rest is left for whatever posts it."""
_FOR_THE_REST = 10_000
_MOST_LINES = 10
_LINE = 300


def render(report: Report) -> str:
    """Entries take the room in their order, and reproductions what they leave."""
    head, foot = _joined(_head(report)), _joined(_foot(report))
    room = MOST_BYTES - _size(head) - _size(foot) - _LINE
    sections, bodies = release_notes.sections(report), dict[int, str]()
    entries = [entry for section in sections for entry in section.entries]
    # What fails the gate is never crowded out by what does not.
    entries.sort(key=lambda one: one.finding not in report.failing)
    for entry in entries:
        if _size(body := _entry(entry)) > room - _LINE * len(sections):
            break
        bodies[id(entry)], room = body, room - _size(body)
    for entry in entries if len(bodies) == len(entries) else ():
        if _size(script := _reproduction(entry, report)) <= room - _LINE * len(sections):
            bodies[id(entry)], room = bodies[id(entry)] + script, room - _size(script)
    parts = [head]
    for section in sections:
        own = [bodies[id(one)] for one in section.entries if id(one) in bodies]
        parts += [f"### {section.heading} ({len(section.entries)})", *own]
        if left_out := len(section.entries) - len(own):
            parts.append(f"{left_out:,} more did not fit here. The other reports have them all.")
    return _joined(iter([*parts, foot])) + "\n"


def _size(part: str) -> int:
    return len(part.encode()) + 2 if part else 0


def _joined(parts: Iterator[str]) -> str:
    return "\n\n".join(filter(None, parts))


def _head(report: Report) -> Iterator[str]:
    assert report.sides is not None
    yield f"## mcp-skew: {text(release_notes.verdict_line(report))}"
    yield f"Old: {code(clipped(report.sides[0], _LINE))}. New: {code(clipped(report.sides[1], _LINE))}."
    for target in report.targets:
        if target.cause is not None:
            yield f"{code(clipped(target.name, _LINE))} did not start:\n\n{block(clipped(target.cause, 10 * _LINE))}"


def _entry(entry: Entry) -> str:
    finding = entry.finding
    # A pipe ends a cell even inside a code span.
    old, new = (code(clipped(side, _LINE)).replace("|", "\\|") for side in (entry.old, entry.new))
    facts = [
        *(f"Also: {_title(title)}" for title in entry.also[:_MOST_LINES]),
        *[f"And {len(entry.also) - _MOST_LINES:,} more places."] * (len(entry.also) > _MOST_LINES),
        *(f"Sent: {code(line)}" for line in steps_of(finding.case)[:_MOST_LINES]),
        *[f"Witness: {code(finding.failure.witness)}"] * bool(finding.failure.witness),
        *[f"Expected: {text(finding.failure.expected)} (<{finding.failure.cite}>)"] * (not finding.groups),
        *[f"Replay: {code(finding.replay)}"] * bool(finding.replay),
    ]
    about = f"{text(entry.label)}; {text(entry.scope)}; {code(entry.ids)}"
    table = f"| Old | New |\n|---|---|\n| {old} | {new} |"
    return "\n\n".join(
        [f"#### {_title(entry.title)}", about, table, "\n".join(f"- {fact}" for fact in facts)]
    )


def _title(title: str) -> str:
    """A name between backticks is shown as code, and all else as text."""
    pieces = clipped(title, _LINE).split("`")
    if len(pieces) % 2 == 0:
        return text(clipped(title, _LINE))
    return "".join(code(piece) if index % 2 else text(piece) for index, piece in enumerate(pieces))


def _reproduction(entry: Entry, report: Report) -> str:
    finding = entry.finding
    if finding not in report.failing or finding.failure.cause.role != "server" or not report.sides:
        return ""
    assert finding.status is Status.NEW
    parts = [*reproduce(finding.case, finding.failure, report.sides[1], report)][1:]
    return (
        "\n\n<details><summary>Reproduction</summary>\n\n" + _joined(iter(parts)) + "\n\n</details>"
        if parts
        else ""
    )


def _foot(report: Report) -> Iterator[str]:
    yield "### What was compared"
    lines = [
        release_notes.shared_line(report).replace("`", ""),
        *release_notes.coverage_lines(report),
        *report.notes,
    ]
    lines += [budget_line(report)] * report.budget_exhausted
    lines += [f"Flaky, and so not judged: {plural(len(report.flaky), 'finding')}."] * bool(report.flaky)
    lines += (
        f"Accepted: {one.id} {entry.reason or one.failure.summary}"
        for one in report.findings
        if (entry := report.accepted(one))
    )
    lines += (f"{target.name}: {note}" for target in report.targets for note in target.notes)
    lines += [*gate_lines(report), *report.problems, *(line for line, _ in baseline_lines(report))]
    lines += (f"{target.name}: {row}" for target, rows in handler_table.tables(report) for row in rows)
    kept, room = [], _FOR_THE_REST
    for line in (f"- {text(clipped(line, 2 * _LINE))}" for line in lines if line):
        if (room := room - _size(line)) < 0:
            kept.append("- More did not fit here.")
            break
        kept.append(line)
    yield "\n".join(kept)
    yield _clauses(report)


def _clauses(report: Report) -> str:
    """A target's name may be of any length, so its side stands for it."""
    assert report.sides is not None
    sides = dict(zip(report.sides, ("old", "new"), strict=True))
    table = clause_table(report, lambda names: " and ".join(sides[name] for name in names))
    return table and f"<details><summary>Clauses checked</summary>\n\n{table}\n\n</details>"
