"""One finding, in full or in brief. Its title comes first, and its id below that."""

from mcp_skew.model.finding import Finding, Status
from mcp_skew.model.identity import Verdict
from mcp_skew.model.report import Report
from mcp_skew.model.variant import Transport
from mcp_skew.report.details import places_of, rates_of, why_unconfirmed
from mcp_skew.report.fuzzing import SCHEDULED
from mcp_skew.report.history import DOES_NOT, UNKNOWN, letter, mark, stretches
from mcp_skew.report.ownership import fix_text, owner_text
from mcp_skew.report.terminal.page import LABEL_WIDTH, Page, Part
from mcp_skew.report.text import clipped, few, modes_suffix, plural, span
from mcp_skew.triage.readable import steps_of

TITLE_MARGIN = LABEL_WIDTH + 2
"""Where a title starts, in line with the values of its fields."""

_STYLES = {
    Verdict.CRASH: "bold red",
    Verdict.VIOLATION: "red",
    Verdict.WARNING: "yellow",
    Verdict.CHANGE: "cyan",
    Verdict.INTENDED: "green",
}
_MOST_LISTED = 10
_OUTCOME = 50


def label(finding: Finding) -> Part:
    """Its verdict, or for a change its grade."""
    style = "green" if finding.status is Status.FIXED else _STYLES[finding.verdict]
    return f"{finding.grade or finding.verdict:<{TITLE_MARGIN}}", style


def at_most(values: list[str]) -> list[str]:
    more = len(values) - _MOST_LISTED
    return values if more <= 0 else [*values[:_MOST_LISTED], f"and {more} more"]


def add_in_full(page: Page, finding: Finding, report: Report) -> None:
    failure = finding.failure
    page.gap()
    page.beside([label(finding)], failure.summary, "bold")
    page.field("id", finding.id + f" ({failure.basis})" * bool(failure.basis))
    page.field("aliases", ", ".join(finding.aliases))
    page.field("code", str(failure.location or ""))
    page.field("sent", *steps_of(finding.case))
    if not finding.groups:
        page.field("expected", failure.expected)
        page.field("got", failure.observed)
        page.field("also", *finding.merged)
    _add_targets(page, finding, report)
    page.field("witness", failure.witness)
    page.field("where", *at_most(places_of(finding, report)))
    page.field("evidence", failure.evidence.label if failure.evidence else "")
    page.field("owner", owner_text(finding, report) if finding.fixed_in else "")
    page.field("race", *rates_of(finding), SCHEDULED * bool(finding.case.schedule))
    page.field("seen in", _scope(finding))
    page.field("found by", (finding.engine or "") if report.fuzz else "")
    if finding.standing == "unconfirmed":
        page.prose(f"Not confirmed: {why_unconfirmed(report)}.", "yellow", indent=2)
    page.pasteable(failure.cite, finding.replay)


def _add_targets(page: Page, finding: Finding, report: Report) -> None:
    condemns = finding.verdict.condemns
    name = "got" if finding.groups else "fails" if condemns else "seen on"
    if dated := stretches(finding, report):
        page.field(name, *map(str, dated))
    elif finding.groups:
        page.field(name, *(f"{group.outcome}  ({', '.join(group.targets)})" for group in finding.groups))
    elif len(report.targets) > 1:
        marks = {target.name: mark(finding, target) for target in report.started}
        page.field(name, ", ".join(finding.targets))
        page.field("passes", ", ".join(one for one in marks if marks[one] == DOES_NOT and condemns))
        unknown = (one for one in marks if marks[one] == UNKNOWN and one not in finding.rates)
        page.field("not run", ", ".join(unknown))


def _scope(finding: Finding) -> str:
    methods = f" of {few(finding.methods)}" * bool(finding.methods)
    revisions = f" on {span(finding.revisions)}" * bool(finding.revisions)
    return plural(finding.count, "case") + methods + revisions + _variant(finding)


def _variant(finding: Finding) -> str:
    """Empty for stdio in the default mode."""
    transport = finding.failure.cause.transport
    return f" over {transport.upper()}" * (transport != Transport.STDIO) + modes_suffix(finding.modes)


def remarks(finding: Finding, report: Report) -> list[str]:
    """What goes under the title of a finding that is not printed in full."""
    places, dated = tuple(places_of(finding, report)), stretches(finding, report)
    facts = (
        finding.id + _variant(finding),
        "not confirmed" * (finding.standing == "unconfirmed"),
        f"at {few(places, 2)}" * bool(places),
        f"shown in {few(rates_of(finding))}" * bool(finding.rates),
        SCHEDULED * bool(finding.case.schedule),
        f"found by {finding.engine}" * bool(report.fuzz and finding.engine),
        # A finding that is dated says as much on its next line.
        fix_text(finding) * (not dated),
    )
    return ["; ".join(filter(None, facts)), *(map(str, dated) if dated else _outcomes(finding))]


def _outcomes(finding: Finding) -> list[str]:
    """What each letter of a change stands for, unless its title says so."""
    groups = finding.groups
    if len(groups) == 2 and any(one.outcome in finding.failure.summary for one in groups):
        return []
    return [f"{letter(index)}: {clipped(one.outcome, _OUTCOME)}" for index, one in enumerate(groups)]


def add_in_brief(page: Page, finding: Finding, *remarks: str) -> None:
    page.beside([label(finding)], finding.failure.summary)
    for remark in remarks:
        page.prose(remark, "dim", indent=TITLE_MARGIN)


def add_flaky(page: Page, report: Report) -> None:
    if report.flaky:
        page.heading(f"Flaky, so they do not fail the run ({len(report.flaky)})")
    for one in report.flaky:
        again = "" if one.rates else ", but not again"
        seen = f"{one.failure.observed}, on {few(one.targets)}{again}"
        add_in_brief(page, one, *remarks(one, report), seen)
