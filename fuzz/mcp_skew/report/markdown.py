"""The Markdown report: a summary, then each finding as a bug report that can be filed as it stands."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from hypothesis_mcp.case import Case
from mcp_skew.model.finding import Failure, Finding, Line
from mcp_skew.model.identity import Grade, Verdict
from mcp_skew.model.ownership import Owner
from mcp_skew.model.report import Report
from mcp_skew.report import clause_counts, handler_table, pair_grid
from mcp_skew.report.baseline_lines import baseline_lines
from mcp_skew.report.details import budget_line, places_of, rates_of
from mcp_skew.report.fuzzing import fuzz_lines
from mcp_skew.report.history import mark, stretches
from mcp_skew.report.outliers import outliers
from mcp_skew.report.ownership import CLEAR, fix_text, gate_lines, is_own_server_clear, owner_text, sdk_note
from mcp_skew.report.release_notes import coverage_lines
from mcp_skew.report.reproduction import reproduction
from mcp_skew.report.text import inert, modes_suffix


def render(report: Report) -> str:
    body = _run(report) if report.replays is None else _replay(report)
    title, *head = _head(report)
    return "\n\n".join(filter(None, (title, *_pairs(report), *head, *body))) + "\n"


def text(words: str) -> str:
    """Words that no renderer takes for markup."""
    return re.sub(r"[\\`*_\[\]<>|&~#$!@]|:(?=//)|(?<=www)\.", r"\\\g<0>", inert(words))


def code(words: str) -> str:
    """For a target's own words: in a code span, GitHub makes no mention or link of them either."""
    ticks = _ticks(words, 1)
    return f"{ticks} {inert(words)} {ticks}" if words.strip() else ""


def block(content: str, language: str = "text") -> str:
    fence, content = _ticks(content, 3), inert(content.rstrip("\n"), keep="\n")
    return f"{fence}{language}\n{content}\n{fence}"


def _ticks(content: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", content))])


def _link(address: str) -> str:
    return f"<{address}>" if re.fullmatch(r"https?://[\w./#?=%:+-]+", address, re.ASCII) else code(address)


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(map(text, row)) + " |" for row in (head, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(head), *lines[1:]])


def _facts(*facts: tuple[str, str]) -> str:
    return "\n".join(f"- **{name}:** {value}" for name, value in facts if value)


def _head(report: Report) -> Iterator[str]:
    yield "# mcp-skew report"
    if report.interrupted:
        yield "**Interrupted**, so this is incomplete."
    if report.replays is None and is_own_server_clear(report):
        yield f"**{CLEAR}**"
    if report.fuzz:
        yield " ".join(fuzz_lines(report))
    if report.budget_exhausted:
        yield budget_line(report)
    rows = (
        (one.name, "did not start" if one.cause else "ok", ", ".join(one.revisions), f"{one.counts.cases:,}")
        for one in report.targets
    )
    yield _table(("Target", "Status", "Revisions", "Cases"), rows)
    for target in report.targets:
        if target.cause is not None:
            yield f"{code(target.name)} did not start:\n\n{block(target.cause)}"
        yield "\n".join(f"- {code(target.name)}: {text(note)}" for note in target.notes)
        if target.not_verified:
            yield f"Not verified on {code(target.name)}: {text(', '.join(target.not_verified))}."
    yield from _handler_tables(report)
    yield clause_table(report, ", ".join)
    if report.problems:
        yield block("\n".join(report.problems))


def _pairs(report: Report) -> Iterator[str]:
    if report.pairs is None:
        return
    yield f"{pair_grid.totals(report)} Each row is a client, and each column a server."
    for grid in pair_grid.grids(report):
        rows = ((client, *map(pair_grid.cell_text, pairs)) for client, pairs in grid.rows.items())
        yield _table((grid.title, *grid.servers), rows)
    for trouble in pair_grid.troubles(report):
        yield f"**Failed.** {code(trouble.headline)}"
        yield _facts(*((name.capitalize(), code(value)) for name, value in trouble.facts))
    yield "\n".join(f"- {text(line)}" for line in pair_grid.unsupported(report))


def _handler_tables(report: Report) -> Iterator[str]:
    for target, rows in handler_table.tables(report):
        yield f"Handlers of {code(target.name)}: {text(sdk_note(target))}."
        yield _table(handler_table.HEADS, (row.cells for row in rows))


def clause_table(report: Report, named: Callable[[list[str]], str]) -> str:
    """`named` words the targets that share a row."""
    rows = [(*cells, named(names)) for cells, names in clause_counts.rows(report)]
    return f"{clause_counts.EXPLANATION}\n\n{_table((*clause_counts.HEADS, 'Targets'), rows)}" if rows else ""


def _run(report: Report) -> Iterator[str]:
    started = report.started
    counts = ", ".join(f"{n} {verdict}" for verdict, n in Counter(f.verdict for f in report.findings).items())
    if started:
        yield f"Findings: {counts or 'none'}. Seed {report.seed}."
    yield " ".join(map(text, (*coverage_lines(report), *gate_lines(report))))
    if report.baseline:
        yield block("\n".join(inert(line) for line, _ in baseline_lines(report)))
    if report.findings:
        rows = []
        for one in report.findings:
            verdict = one.verdict + " (baselined)" * bool(report.accepted(one))
            rows.append((one.id, verdict, *(mark(one, target) for target in started)))
        yield _table(("Finding", "Verdict", *(target.name for target in started)), rows)
        yield "`x` shows it, `.` does not, `-` was not run; targets with the same letter did the same."
    if alone := [one for own in outliers(report).values() for one in own]:
        yield "## Where one SDK stands alone"
        yield "\n".join(
            f"- {code(one.finding.id)} {text(f'{one.finding.failure.summary}: {one}')}" for one in alone
        )
    yield "\n".join(f"- Flaky: {code(one.id)} {text(one.failure.summary)}" for one in report.flaky)
    # An SDK's fault gets a whole bug report unless --owner says that it is of no concern.
    brief = [one for one in report.findings if one.owner is Owner.SDK and Owner.SDK not in report.owners]
    whole = (one for one in report.findings if one not in brief)
    for finding in sorted(
        whole, key=lambda one: (report.accepted(one) is not None, [*Owner].index(one.owner))
    ):
        yield from _finding(finding, report)
    if brief:
        yield "## In the SDK"
        lines = ((one.id, "; ".join(filter(None, (one.failure.summary, fix_text(one))))) for one in brief)
        yield "\n".join(f"- {code(id)} {text(line)}" for id, line in lines)


def _finding(finding: Finding, report: Report) -> Iterator[str]:
    failure, entry = finding.failure, report.accepted(finding)
    passing = [one.name for one in report.targets if mark(finding, one) == "." and finding.verdict.condemns]
    yield f"## {text(failure.summary)}"
    yield _facts(
        ("Finding", f"{code(finding.id)} ({finding.verdict}, {finding.standing})"),
        ("Basis", failure.basis or ""),
        ("Grade", failure.grade or ""),
        ("Aliases", ", ".join(map(code, finding.aliases))),
        ("Where", ", ".join(map(code, places_of(finding, report)))),
        ("Code", code(str(failure.location or ""))),
        ("Evidence", failure.evidence.label if failure.evidence else ""),
        ("Owner", text(owner_text(finding, report))),
        ("Baselined", f"yes. {text(entry.reason)} {_link(entry.link)}".strip() if entry else ""),
        ("Affected" if finding.verdict.condemns else "Seen on", ", ".join(map(code, finding.targets))),
        ("History", "; ".join(code(str(one)) for one in stretches(finding, report))),
        ("Not affected", ", ".join(map(code, passing))),
        ("Race", "; ".join(map(code, rates_of(finding)))),
        ("Found by", finding.engine if report.fuzz and finding.engine else ""),
        ("Known", "It is in the shipped corpus already." * finding.is_in_corpus),
        (
            "Protocol",
            text(
                f"{', '.join(finding.revisions)}, over {failure.cause.transport}{modes_suffix(finding.modes)}"
            ),
        ),
        ("Methods", ", ".join(map(code, finding.methods))),
        ("Expected", text(failure.expected)),
        ("Observed", "" if finding.groups else code(failure.observed)),
        *(("Observed", f"{code(g.outcome)} on {', '.join(map(code, g.targets))}") for g in finding.groups),
        ("Witness", code(failure.witness)),
        ("Same cause", "; ".join(map(text, finding.merged))),
        ("Specification", _link(failure.cite)),
    )
    shown = [name for name in finding.targets if name in finding.exchanges] or finding.targets
    # The shrunk case need not fail on every target that shows the cause.
    name = ([one for one in shown if one in finding.fails_on] or shown)[-1]
    yield from _exchange(name, finding.exchanges.get(name, ()))
    # What is intended or cosmetic is no bug to report.
    if (
        finding.verdict is not Verdict.INTENDED
        and finding.grade is not Grade.COSMETIC
        and failure.cause.role == "server"
    ):
        yield from reproduce(finding.case, failure, name, report)
    if finding.replay:
        yield f"With mcp-skew: {code(finding.replay)}"


def _exchange(name: str, lines: Sequence[Line]) -> Iterator[str]:
    if lines:
        yield f"On {code(name)}:"
        yield block("\n".join(f"{word:<6}{inert(line)}" for word, line in lines))


def reproduce(case: Case, failure: Failure | None, name: str, report: Report) -> Iterator[str]:
    if not (made := reproduction(case, name, report.origins.get(name), failure)):
        return
    yield "### Reproduction"
    for file, content in made.files.items():
        yield f"`{file}`:\n\n{block(content, 'python')}"
    yield block(made.command, "sh") if made.command else ""
    yield text(made.note)


def _replay(report: Report) -> Iterator[str]:
    replays = report.replays or ()
    names = [target.name for target in report.started]
    cells = {(one.path, one.target): one.status + " (fails the replay)" * one.failed for one in replays}
    cases = {one.path: one.name for one in replays}
    yield f"Results that contradict what is recorded: {sum(one.failed for one in replays)}."
    rows = ((case, *(cells.get((path, name), "not run") for name in names)) for path, case in cases.items())
    yield _table(("Case", *names), rows)
    yield "\n".join(
        dict.fromkeys(f"- {code(one.name)}: {code(note)}" for one in replays for note in one.notes)
    )
    if report.started and not report.tested_anything:
        yield "**Nothing was tested**, as no case applies to any target."
    for one in (one for one in replays if one.failed):
        yield f"## {text(one.saved.summary or one.name)}"
        yield _facts(
            ("Case", f"{code(one.name)} ({one.status} on {code(one.target)})"),
            ("Why it fails", code(one.why_it_fails)),
            ("Expected", text(one.saved.expected)),
            ("Specification", _link(one.saved.cite)),
        )
        yield from _exchange(one.target, one.seen.exchange)
        if one.status == "regressed":
            yield from reproduce(one.saved.case, one.seen.failure, one.target, report)
