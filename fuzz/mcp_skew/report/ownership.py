"""Whose a finding is, in words."""

from collections.abc import Iterator
from typing import Final

from mcp_skew.model.finding import Finding
from mcp_skew.model.ownership import Owner, Recognition
from mcp_skew.model.report import Report, TargetReport
from mcp_skew.report.text import plural

CLEAR: Final = "No fault was found in your own code. The faults are all the SDK's."

_KNOWN_BY = {
    Recognition.INSTALLED: "your server runs on {}",
    Recognition.EXECUTABLE: "its executable is built on {}",
    Recognition.BEHAVIOUR: "it behaves like a server on {}",
}


def has_own_server(report: Report) -> bool:
    return any(target.origin for target in report.started)


def is_own_server_clear(report: Report) -> bool:
    """True if a search that was not cut off early found faults, and all of them are the SDK's."""
    is_whole = report.tested_anything and not (report.interrupted or report.inconclusive or report.problems)
    owners = {one.owner for one in report.findings if one.verdict.condemns}
    return (
        has_own_server(report)
        and is_whole
        and len(report.started) == len(report.targets)
        and owners == {Owner.SDK}
    )


def owner_text(finding: Finding, report: Report) -> str:
    """Empty where there are only SDKs, which own everything."""
    if not has_own_server(report):
        return ""
    return "; ".join(filter(None, (finding.owner.value, fix_text(finding))))


def fix_text(finding: Finding) -> str:
    return f"fixed in {', '.join(finding.fixed_in)}" if finding.fixed_in else ""


def sdk_note(target: TargetReport) -> str:
    """Empty for a reference server."""
    if target.sdk:
        return _KNOWN_BY[target.sdk.known_by].format(target.sdk)
    return "no SDK was recognised under it, so faults of the protocol have no owner" * bool(target.origin)


def gate_lines(report: Report) -> Iterator[str]:
    """What --owner has kept from failing the run."""
    for owner in (one for one in Owner if one not in report.owners):
        if spared := [one for one in report.findings if one.owner is owner and report.is_bad_enough(one)]:
            yield f"Not counted, because of --owner: {plural(len(spared), 'finding')} whose owner is {owner}."
