"""What a run could not check, folded so that sixty targets with one reason take one line."""

from collections.abc import Iterator
from dataclasses import dataclass

from mcp_skew.model.report import Report
from mcp_skew.report.html_lineup import Lineup
from mcp_skew.report.replays import name_of


@dataclass(frozen=True)
class Gap:
    subjects: list[str]
    """Rules, saved cases or tools."""
    reason: str
    targets: str


def gaps(report: Report, lineup: Lineup) -> list[Gap]:
    """Those that hold for the most targets come first."""
    targets: dict[tuple[str, str], list[str]] = {}
    for target, subject, reason in _unverified(report):
        targets.setdefault((subject, reason), []).append(target)
    subjects: dict[tuple[str, frozenset[str]], list[str]] = {}
    for (subject, reason), names in targets.items():
        subjects.setdefault((reason, frozenset(names)), []).append(subject)
    everyone = {column.name for column in lineup.started}
    return [
        Gap(own, reason, "all that started" if len(names) > 1 and names == everyone else lineup.name(names))
        for (reason, names), own in sorted(subjects.items(), key=lambda item: (-len(item[0][1]), item[0][0]))
    ]


def _unverified(report: Report) -> Iterator[tuple[str, str, str]]:
    for target in report.targets:
        yield from ((target.name, rule, reason) for rule, reason in target.not_verified.items())
        for tool in target.tools_left_alone:
            yield target.name, tool, "a tool that is not marked read-only (see --allow-tool)"
    for one in report.replays or ():
        if one.status == "not applicable":
            yield one.target, name_of(one), one.seen.detail


def failures(lineup: Lineup) -> list[tuple[str, str]]:
    """The targets that did not start, with each distinct cause."""
    names: dict[str, list[str]] = {}
    for column in lineup.columns:
        if column.target.cause is not None:
            names.setdefault(column.target.cause, []).append(column.name)
    return [(lineup.name(own), cause) for cause, own in names.items()]
