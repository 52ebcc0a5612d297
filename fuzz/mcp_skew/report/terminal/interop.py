"""What `interop` prints: the grids, why each pair failed, and the warnings in brief."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from mcp_skew.model.finding import Finding
from mcp_skew.model.identity import Verdict
from mcp_skew.model.pairs import Pair, PairStatus
from mcp_skew.model.report import Report
from mcp_skew.model.variant import Role
from mcp_skew.report import pair_grid
from mcp_skew.report.terminal import findings
from mcp_skew.report.terminal.baseline import add_baseline
from mcp_skew.report.terminal.coverage import add_footer, add_target
from mcp_skew.report.terminal.page import Page, escaped
from mcp_skew.report.terminal.verdict import Step, Summary, counted, standing_remarks
from mcp_skew.report.text import clipped, few, listed, plural

_STYLES = {PairStatus.OK: "green", PairStatus.FAILED: "bold red", PairStatus.UNSUPPORTED: "dim"}
_WORDS = {PairStatus.OK: "ok", PairStatus.FAILED: "FAIL", PairStatus.UNSUPPORTED: "n/a"}
_CELL = len("FAIL 25-11  ")
_LEAST_LABEL = 28
_TITLE = 160
_LEGEND = (
    "(Rows are clients, and columns servers. ok 25-11 works on the revision of 2025-11; n/a is unsupported.)"
)


def _troubles(report: Report, *, failing: bool) -> list[pair_grid.Trouble]:
    """A baseline or --fail-on can let a pair that failed pass."""
    failed = {
        (side, pair.name_of(side), pair.transport, what)
        for pair in report.failing_pairs
        for operation in filter(report.fails_on, pair.failed)
        for side, _, what in pair_grid.reasons(operation, report)
    }
    troubles = pair_grid.troubles(report)
    return [one for one in troubles if ((one.side, one.target, one.transport, one.what) in failed) == failing]


def _spared(report: Report) -> list[Finding]:
    return [one for one in report.findings if not (report.would_fail(one) or report.accepted(one))]


def summary(report: Report) -> Summary:
    pairs = report.pairs or ()
    failed = sum(one.status is PairStatus.FAILED for one in pairs)
    number, verb = (
        (failed, "did not work") if failed else (sum(one.status is PairStatus.OK for one in pairs), "worked")
    )
    found = f"{number} of {plural(len(pairs), 'pair')} of a client and a server {verb}"
    warnings = [one for one in _spared(report) if one.verdict is Verdict.WARNING]
    remarks = (f"Not failing the run: {counted(warnings)}." * bool(warnings), *standing_remarks(report))
    if troubles := _troubles(report, failing=True):
        first = troubles[0]
        step = Step(f"fix the side at fault, starting with the {first.side} {first.target}.", first.replay)
    elif report.failing:
        found += f", but there {'is' if len(report.failing) == 1 else 'are'} {counted(report.failing)}"
        step = Step("fix what --fail-on counts.", report.failing[0].replay)
    else:
        step = Step("nothing is required.")
    return Summary(found, step, remarks)


def add_body(page: Page, report: Report, verbose: bool) -> None:
    _add_grids(page, report)
    _add_troubles(page, "Fails the run", _troubles(report, failing=True), verbose)
    _add_other_failing(page, report)
    _add_troubles(page, "Fails a pair, but not the run", _troubles(report, failing=False), verbose)
    _add_findings(page, report, verbose)
    add_baseline(page, report, verbose)
    _add_coverage(page, report, verbose)
    add_footer(page, report, verbose)


def _add_troubles(page: Page, heading: str, troubles: Sequence[pair_grid.Trouble], verbose: bool) -> None:
    """What a target does on several transports is one entry."""
    alike: dict[tuple[Role, str, str], list[pair_grid.Trouble]] = {}
    for one in troubles:
        alike.setdefault((one.side, one.target, one.what), []).append(one)
    if alike:
        page.heading(f"{heading} ({len(alike)})")
    for (side, target, what), own in alike.items():
        page.gap()
        title = what if verbose else clipped(what, _TITLE)
        page.beside([(f"{'FAIL':<{findings.TITLE_MARGIN}}", "bold red")], title, "bold")
        transports = listed([pair_grid.TRANSPORT_NAMES[one.transport] for one in own])
        page.field("id", ", ".join(dict.fromkeys(one.finding for one in own if one.finding)))
        page.field("at fault", f"the {side} {target}, over {transports}")
        page.field("with", few(tuple(dict.fromkeys(peer for one in own for peer in one.peers)), 4))
        page.field("in", few(tuple(dict.fromkeys(title for one in own for title in one.operations))))
        page.pasteable(*dict.fromkeys(one.replay for one in own))


def _add_other_failing(page: Page, report: Report) -> None:
    """Such as warnings under --fail-on warning."""
    explained = {one.finding for one in pair_grid.troubles(report)}
    if others := [one for one in report.failing if one.id not in explained]:
        page.heading(f"Fails the run, but no pair ({len(others)})", "red")
    for one in others:
        findings.add_in_brief(page, one, f"{one.id}; on {few(one.targets)}")


def _add_grids(page: Page, report: Report) -> None:
    if not (grids := list(pair_grid.grids(report))):
        return
    servers = list(dict.fromkeys(name for grid in grids for name in grid.servers))
    heads = {name: escaped(name) for name in servers}
    page.heading("Clients against servers")
    page.prose(_LEGEND, "dim")
    if sum(max(cell_len(head) + 2, _CELL) for head in heads.values()) > page.width - _LEAST_LABEL:
        heads = {name: f"server {number}" for number, name in enumerate(servers, 1)}
        for name, head in heads.items():
            page.field(head, name, indent=0)
    for grid in grids:
        _add_grid(page, grid, [heads[name] for name in grid.servers])


def _add_grid(page: Page, grid: pair_grid.Grid, heads: Sequence[str]) -> None:
    """Columns that do not fit go into a further block."""
    widths = [max(cell_len(head) + 2, _CELL) for head in heads]
    room = max(page.width - sum(widths), _LEAST_LABEL)
    labels = {name: _end_of(escaped(name), room - 2) for name in grid.rows}
    left = max(map(cell_len, (grid.title, *labels.values()))) + 2
    each = len(heads) if left + sum(widths) <= page.width else max((page.width - left) // max(widths), 1)
    for start in range(0, len(heads), each):
        block = range(len(heads))[start : start + each]
        page.gap()
        titles = "".join(set_cell_size(heads[at], widths[at]) for at in block)
        page.line((f"{grid.title:<{left}}{titles}", "bold"))
        for name, pairs in grid.rows.items():
            page.line(set_cell_size(labels[name], left), *(_cell(pairs[at], widths[at]) for at in block))


def _end_of(name: str, most: int) -> str:
    """The package and the version tell targets apart, and come last."""
    return name if len(name) <= most else "…" + name[1 - most :]


def _cell(pair: Pair | None, width: int) -> tuple[str, str]:
    if pair is None:
        return f"{'not run':<{width}}", "dim"
    text = f"{_WORDS[pair.status]} {(pair.revision or '')[2:7]}"
    return f"{text:<{width}}", _STYLES[pair.status]


def _add_findings(page: Page, report: Report, verbose: bool) -> None:
    if verbose:
        if report.findings:
            page.heading(f"Every finding ({len(report.findings)})")
        for finding in report.findings:
            findings.add_in_full(page, finding, report)
        findings.add_flaky(page, report)
        return
    spared = _spared(report)
    if brief := [one for one in spared if one.verdict is Verdict.WARNING or one.standing == "unconfirmed"]:
        page.heading(f"Does not fail the run ({len(brief)})")
    for one in brief:
        unconfirmed = "; not confirmed" * (one.standing == "unconfirmed")
        remark = f"{one.id}; the {one.failure.cause.role} of {few(one.targets)}{unconfirmed}"
        findings.add_in_brief(page, one, remark)


def _add_coverage(page: Page, report: Report, verbose: bool) -> None:
    # Between two SDKs, what is left out is what one of them lacks.
    pairs = (one for one in report.pairs or () if verbose or one.server in report.origins)
    lines = (*pair_grid.unsupported(report), *pair_grid.not_performed(pairs), *report.notes)
    targets = [one for one in report.started if verbose or one.origin]
    if lines or targets:
        page.heading("What was tested")
    for target in targets:
        add_target(page, target, verbose)
    for line in lines:
        page.message(line)
