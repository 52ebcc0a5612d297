"""Say of each finding of a gate whether it is new, fixed or unchanged. No I/O happens here."""

from collections.abc import Sequence
from dataclasses import replace

from mcp_skew.model.finding import Finding, Status


def with_status(finding: Finding, old: str, new: str, others: Sequence[Finding]) -> Finding:
    """`others` are the run's findings, the flaky ones included."""
    if finding.groups:
        return replace(finding, status=Status.NEW)
    showing = {*finding.targets, *_may_also_show(finding, others)}
    if showing == {old, new}:
        return _at_its_spread(finding, new) if finding.spread else replace(finding, status=Status.UNCHANGED)
    return replace(finding, status=Status.NEW if new in showing else Status.FIXED)


def _may_also_show(finding: Finding, others: Sequence[Finding]) -> set[str]:
    """The targets that chance could have spared a race, and those that have the finding on their own transport."""
    names = {name for name in finding.rates if name in finding.unjudged_on}
    is_race = finding.standing == "flaky" or any(rate.is_mixed for rate in finding.rates.values())
    cause = finding.failure.cause
    for other in others:
        is_twin = other.id == finding.id and is_race
        is_elsewhere = replace(other.failure.cause, transport=cause.transport) == cause != other.failure.cause
        # A target that has this transport has been tried on the finding's own case.
        names |= {
            name for name in other.targets if is_twin or (is_elsewhere and name not in finding.exchanges)
        }
    return names


def _at_its_spread(finding: Finding, new: str) -> Finding:
    """What is new of a finding that both targets have: the inputs on which only the new one shows it."""
    first, places = finding.spread[0], {one.failure.place: one for one in finding.spread if one.failure.place}
    return replace(
        finding,
        failure=replace(first.failure, cause=finding.failure.cause),
        case=first.case,
        targets=(new,),
        methods=tuple(sorted({one.failure.method or "" for one in finding.spread} - {""})),
        exchanges={new: first.exchange},
        places=places,
        tools=(),
        fails_on=(),
        passes_on=(),
        rates={},
        count=len(finding.spread),
        status=Status.NEW,
    )
