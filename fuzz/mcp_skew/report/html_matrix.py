"""The targets of a report in the order of the grid's columns, and short ways to name several of them."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby

from mcp_skew.model.report import Report, TargetReport
from mcp_skew.report.history import lineages


@dataclass(frozen=True)
class Column:
    target: TargetReport
    package: str = ""
    """Empty, like `version`, for a target that is no release."""
    version: str = ""

    @property
    def name(self) -> str:
        return self.target.name


class Matrix:
    """Each package's releases, oldest first, then the other targets as they were given.

    The old target of a diff comes first, even if it is the later release.
    """

    def __init__(self, report: Report) -> None:
        self.columns: list[Column] = []
        for package, line in lineages(report).items():
            self.columns += [Column(target, package, version) for version, target in line]
        releases = {column.name for column in self.columns}
        self.columns += [Column(target) for target in report.targets if target.name not in releases]
        if sides := report.sides:
            self.columns.sort(key=lambda column: column.name != sides[0])
        self.started = [column for column in self.columns if column.target.cause is None]
        self.gapless = report.all_releases

    def name(self, names: Collection[str]) -> str:
        """Releases make a range only if the run left none out, as a range speaks for all within it."""
        parts, named = [], ""
        for (package, chosen), alike in groupby(self.columns, lambda one: (one.package, one.name in names)):
            run = list(alike)
            if chosen and package and self.gapless:
                versions = [one.version for one in run]
                text = f"{versions[0]} to {versions[-1]}" if len(run) > 2 else ", ".join(versions)
                parts.append(text if package == named else f"{package} {text}")
                named = package
            elif chosen:
                parts += [one.name for one in run]
        known = {column.name for column in self.columns}
        return ", ".join([*parts, *(name for name in names if name not in known)])


def shortened(text: str, most: int) -> str:
    """Cut in the middle, as commands and paths tend to differ at their ends."""
    head = most // 3
    return text if len(text) <= most else f"{text[:head]}…{text[head + 1 - most :]}"
