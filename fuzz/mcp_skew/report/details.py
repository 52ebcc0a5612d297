"""What the reports say of a finding and of a run, as plain text."""

from mcp_skew.model.finding import Finding, Group
from mcp_skew.model.ownership import Owner
from mcp_skew.model.report import Report
from mcp_skew.model.variant import DEFAULT_MODE
from mcp_skew.report.ownership import has_own_server, owner_text
from mcp_skew.report.text import plural
from mcp_skew.triage.readable import steps_of


def details(finding: Finding, report: Report) -> list[tuple[str, str]]:
    """Labelled lines, which follow the finding's summary."""
    failure, entry = finding.failure, report.accepted(finding)
    fields = [
        ("status", finding.status or ""),
        ("grade", finding.grade or ""),
        ("baselined", f"{entry.reason} {entry.link}".strip() or "yes" if entry else ""),
        *(("sent", line) for line in steps_of(finding.case)),
        *(
            (side_of(one, report) or "got", f"{one.outcome}  ({', '.join(one.targets)})")
            for one in finding.groups
        ),
        ("expected", failure.expected),
        ("got", "" if finding.groups else failure.observed),
        *(("where", place) for place in places_of(finding, report)),
        ("code", str(failure.location or "")),
        ("evidence", failure.evidence.label if failure.evidence else ""),
        ("owner", owner_text(finding, report)),
        ("modes", modes_of(finding)),
        *(("race", rate) for rate in rates_of(finding)),
        ("basis", failure.basis or ""),
        ("spec", failure.cite),
        ("replay", finding.replay),
    ]
    return [(name, text) for name, text in fields if text]


def side_of(group: Group, report: Report) -> str:
    """`old` or `new` for a group that is one side of a diff, and otherwise empty."""
    sides = zip(("old", "new"), report.sides or (), strict=False)
    return next((word for word, name in sides if group.targets == (name,)), "")


def modes_of(finding: Finding) -> str:
    """Empty if the default mode is the only one."""
    return "" if finding.modes == (DEFAULT_MODE,) else ", ".join(finding.modes)


def places_of(finding: Finding, report: Report) -> list[str]:
    """Those that a baseline does not accept come first, and are marked."""
    new = report.baseline.new_places.get(finding.id, ()) if report.baseline else ()
    return [*(f"{place} (new)" for place in new), *(place for place in finding.where if place not in new)]


def rates_of(finding: Finding) -> tuple[str, ...]:
    return tuple(f"{rate} on {name}" for name, rate in finding.rates.items())


def why_unconfirmed(report: Report) -> str:
    return "the run was interrupted" if report.interrupted else "the budget ran out"


def budget_line(report: Report) -> str:
    unplayed = plural(sum(target.counts.not_reached for target in report.targets), "case")
    unconfirmed = plural(sum(finding.standing == "unconfirmed" for finding in report.findings), "finding")
    line = f"The budget ran out: {unplayed} not reached, {unconfirmed} not confirmed."
    if not report.inconclusive:
        return line
    return f"{line} That decides nothing, so the exit status is 2: {more_budget(report)}."


def more_budget(report: Report) -> str:
    """What to do about a budget that decided nothing."""
    doubtful = {one.owner for one in report.findings if report.would_fail(one)}
    return "raise --budget" + ", or add --owner server" * (has_own_server(report) and doubtful == {Owner.SDK})


def troubles_of(report: Report) -> list[str]:
    """What kept the run from completing, other than a target that did not start."""
    troubles = [*report.problems, *["the run was interrupted"] * report.interrupted]
    return troubles + [budget_line(report)] * report.inconclusive
