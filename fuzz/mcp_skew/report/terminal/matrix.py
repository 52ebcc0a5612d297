"""Findings by their titles, with a mark for each target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mcp_skew.model.finding import Finding
from mcp_skew.model.report import Report, TargetReport
from mcp_skew.report.history import DOES_NOT, SHOWS, UNKNOWN, mark
from mcp_skew.report.terminal.findings import TITLE_MARGIN, label
from mcp_skew.report.terminal.page import Page
from mcp_skew.targets.ecosystems import parse_release

_MEANINGS = {SHOWS: "shows it", DOES_NOT: "does not", UNKNOWN: "not run or not compared"}
# The most of a line that marks may take beside a title.
_SHARE = 0.25


@dataclass(frozen=True)
class Columns:
    """Targets whose marks fit on one line."""

    targets: Sequence[TargetReport]
    widths: Sequence[int]
    head: str

    def marks(self, finding: Finding) -> str:
        cells = zip(self.targets, self.widths, strict=True)
        return "".join(f"{mark(finding, target):<{width}}" for target, width in cells)


class Matrix:
    """The rows may come in several parts, which share their columns and their key."""

    def __init__(self, page: Page, report: Report) -> None:
        self._page, self._targets = page, report.started
        versions = _versions(self._targets)
        self._is_numbered = not versions or sum(len(one) + 1 for one in versions) >= page.width * _SHARE
        self._explained: set[str] = set()
        room = max(page.width - TITLE_MARGIN, TITLE_MARGIN)
        if not self._is_numbered:
            self._blocks = [_headed(self._targets, versions)]
        elif report.all_releases and versions:
            self._is_numbered, starts = False, range(0, len(versions), room)
            self._blocks = [
                _ruled(self._targets[at : at + room], versions[at : at + room], room) for at in starts
            ]
        else:
            numbers = [str(number) for number in range(1, len(self._targets) + 1)]
            each = room // (len(numbers[-1]) + 1)
            starts = range(0, len(numbers), each)
            self._blocks = [_headed(self._targets[at : at + each], numbers[at : at + each]) for at in starts]

    def add_rows(self, findings: Sequence[Finding], remarks: Callable[[Finding], list[str]]) -> None:
        self._add_key(findings)
        page, first = self._page, self._blocks[0]
        if len(self._blocks) == 1 and sum(first.widths) <= page.width * _SHARE:
            page.line(" " * TITLE_MARGIN, (first.head, "bold"))
            for finding in findings:
                page.beside([label(finding), first.marks(finding), " "], finding.failure.summary)
                for remark in remarks(finding):
                    page.prose(remark, "dim", indent=TITLE_MARGIN + sum(first.widths) + 1)
            return
        # There is no room beside a title, so the marks go under it.
        for finding in findings:
            page.beside([label(finding)], finding.failure.summary)
            for remark in remarks(finding):
                page.prose(remark, "dim", indent=TITLE_MARGIN)
            for block in self._blocks:
                page.line(" " * TITLE_MARGIN, (block.head, "dim"))
                page.line(" " * TITLE_MARGIN, block.marks(finding))

    def _add_key(self, findings: Sequence[Finding]) -> None:
        """Each number and each mark is explained once, above the first rows that have it."""
        if self._is_numbered and not self._explained:
            for number, target in enumerate(self._targets, 1):
                self._page.beside([(f"{number:>3}  ", "dim")], target.name)
        marks = {mark(finding, target) for finding in findings for target in self._targets}
        meanings = [f"{one} {meaning}" for one, meaning in _MEANINGS.items() if one in marks]
        meanings += ["targets with the same letter behave alike"] * bool(marks - _MEANINGS.keys())
        if new := [one for one in meanings if one not in self._explained]:
            self._page.prose(f"({'; '.join(new)})", "dim")
        self._explained.update(new)


def _versions(targets: Sequence[TargetReport]) -> list[str]:
    """Empty unless they are releases of one package, which a version alone tells apart."""
    releases = [release for target in targets if (release := parse_release(target.name))]
    is_one_package = len(releases) == len(targets) and len({package for package, _ in releases}) == 1
    return [str(version) for _, version in releases] if is_one_package else []


def _headed(targets: Sequence[TargetReport], heads: Sequence[str]) -> Columns:
    return Columns(targets, [len(head) + 1 for head in heads], " ".join(heads))


def _ruled(targets: Sequence[TargetReport], versions: Sequence[str], room: int) -> Columns:
    """Columns one character wide, headed by a bar and a version wherever one fits."""
    ruler = ""
    for column, version in enumerate(versions):
        if len(ruler) <= column < room - len(version):
            ruler = f"{ruler:<{column}}|{version} "
    return Columns(targets, [1] * len(targets), ruler)
