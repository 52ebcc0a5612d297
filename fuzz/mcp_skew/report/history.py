"""Where each finding stands on each target, and along a package's releases: introduced, fixed, still open."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from mcp_skew.model.finding import Finding
from mcp_skew.model.report import Report, TargetReport
from mcp_skew.targets.ecosystems import parse_release

SHOWS, DOES_NOT, UNKNOWN = "x", ".", "-"


def letter(index: int) -> str:
    """The name of a change's group."""
    return chr(ord("A") + index % 26)


def mark(finding: Finding, target: TargetReport) -> str:
    """SHOWS, DOES_NOT or UNKNOWN; for a change, the letter of the target's group or UNKNOWN."""
    for index, group in enumerate(finding.groups):
        if target.name in group.targets:
            return letter(index)
    if target.name in finding.targets:
        return SHOWS
    if finding.groups or target.name in finding.unjudged_on or finding.rule not in target.counts.exercised:
        return UNKNOWN
    return UNKNOWN if set(finding.revisions).isdisjoint(target.revisions) else DOES_NOT


def lineages(report: Report) -> dict[str, list[tuple[str, TargetReport]]]:
    """By package, the versions that took part and their targets, oldest first."""
    known = [(release, target) for target in report.targets if (release := parse_release(target.name))]
    found: dict[str, list[tuple[str, TargetReport]]] = {}
    for (package, version), target in sorted(known, key=lambda pair: pair[0]):
        found.setdefault(package, []).append((str(version), target))
    return found


@dataclass(frozen=True)
class Stretch:
    """Releases of one package that show a finding, with none between them that does not."""

    package: str
    first: str
    last: str
    last_good: str | None
    next_good: str | None
    """The nearest releases on either side that were judged, if any was."""
    introduced: str | None
    fixed: str | None
    """Set only where no release that was not judged leaves room for doubt."""
    open: bool
    """`last` is the newest release of the run."""
    outcome: str | None = None
    """For a change, what these releases do."""

    def __str__(self) -> str:
        releases = self.first if self.first == self.last else f"{self.first} to {self.last}"
        if self.outcome is not None:
            return f"{self.package} {releases}: {self.outcome}"
        start = f"last good {self.last_good}" if self.last_good else "no earlier release judged"
        start = f"introduced in {self.introduced}" if self.introduced else start
        end = f"fixed by {self.next_good}" if self.next_good else "no later one judged"
        end = "still open" if self.open else f"fixed in {self.fixed}" if self.fixed else end
        return f"{self.package} {releases} ({start}, {end})"


def stretches(finding: Finding, report: Report) -> list[Stretch]:
    """Empty unless the run took in every release of its ranges, as a gap could hide the true boundary."""
    if not report.all_releases:
        return []
    return [one for package, line in lineages(report).items() for one in _along(finding, package, line)]


def _along(finding: Finding, package: str, line: Sequence[tuple[str, TargetReport]]) -> list[Stretch]:
    versions = [version for version, _ in line]
    marks = [mark(finding, target) for _, target in line]
    judged = [index for index, one in enumerate(marks) if one != UNKNOWN]
    runs = [list(alike) for _, alike in groupby(judged, marks.__getitem__)]
    outcomes = {name: group.outcome for group in finding.groups for name in group.targets}
    return [
        Stretch(
            package,
            versions[run[0]],
            versions[run[-1]],
            last_good=versions[before[-1]] if before else None,
            next_good=versions[after[0]] if after else None,
            introduced=versions[run[0]] if run[0] - 1 in before else None,
            fixed=versions[after[0]] if run[-1] + 1 in after else None,
            open=run[-1] == len(line) - 1,
            outcome=outcomes.get(line[run[0]][1].name),
        )
        for before, run, after in zip([[], *runs], runs, [*runs[1:], []], strict=False)
        if marks[run[0]] != DOES_NOT
    ]
