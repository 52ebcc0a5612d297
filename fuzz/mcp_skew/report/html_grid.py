"""Lay out the grid of findings by target, with one bar for each run of columns that are alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil
from typing import Literal

from mcp_skew.report.html_entries import Entry
from mcp_skew.report.html_exchanges import Standing
from mcp_skew.report.html_matrix import Column, Matrix

# Up to this many columns have room for a name across the top, and for words in each cell.
_ROOMY = 6
# As many upright headings as fit beside the summaries in a window of 1280 pixels.
_HEADINGS = 68
# A cell's words need about this share of the columns' width for each character.
_CHARACTER = 0.0078
# The least of a long outcome that is worth showing in a bar.
_OPENING = 12


@dataclass(frozen=True)
class Heading:
    column: Column
    labelled: bool
    patch: bool
    """It follows a release of the same minor version, and is set fainter to break up the row of digits."""


@dataclass(frozen=True)
class Cell:
    span: int
    standing: Standing
    targets: str
    caption: str
    age: Literal["open", "past", ""]
    """For a dated bar, whether it runs to the newest release."""


@dataclass(frozen=True)
class Grid:
    dense: bool
    packages: Sequence[tuple[str, int]]
    """Each with the number of its columns."""
    headings: Sequence[Heading]
    sections: dict[str, list[tuple[Entry, list[Cell]]]]


def grid(entries: Sequence[Entry], matrix: Matrix) -> Grid:
    columns = matrix.columns
    dense = len(columns) > _ROOMY
    packages = [(name, len(list(own))) for name, own in groupby(columns, lambda one: one.package)]
    sections: dict[str, list[tuple[Entry, list[Cell]]]] = {}
    for entry in entries:
        sections.setdefault(entry.section, []).append((entry, list(_cells(entry, matrix, dense))))
    return Grid(dense, packages, _headings(columns), sections)


def _headings(columns: Sequence[Column]) -> list[Heading]:
    minors = groupby(columns, lambda one: (one.package or one.name, one.version.split(".")[:2]))
    patches = [(column, place > 0) for _, own in minors for place, column in enumerate(own)]
    step = ceil(len(columns) / _HEADINGS)
    # Counted from the right, so that the newest release is always named.
    labelled = range(len(columns) - 1, -1, -step) if columns else ()
    return [Heading(column, index in labelled, patch) for index, (column, patch) in enumerate(patches)]


def _cells(entry: Entry, matrix: Matrix, dense: bool) -> Iterator[Cell]:
    def bar(column: Column) -> tuple[str, Standing]:
        return (column.package if dense else "") or column.name, entry.standings[column.name]

    for (_, standing), alike in groupby(matrix.columns, bar):
        run = list(alike)
        room = len(run) / len(matrix.columns) / _CHARACTER
        fitting = (text for text in _captions(entry, run[0], standing) if len(text) + 2 <= room)
        dated = dense and bool(entry.history) and standing.kind == "shows" and bool(run[-1].package)
        newest = {(one.package, one.last) for one in entry.history if one.open}
        targets = matrix.name([column.name for column in run])
        caption = next(fitting, "") if dense else standing.words
        is_open = (run[-1].package, run[-1].version) in newest
        yield Cell(len(run), standing, targets, caption, "" if not dated else "open" if is_open else "past")


def _captions(entry: Entry, first: Column, standing: Standing) -> Iterator[str]:
    """What a bar that begins at this column may say, longest first."""
    for stretch in (one for one in entry.history if one.package == first.package):
        if stretch.introduced == first.version:
            yield from (f"from {first.version}", first.version)
        if stretch.fixed == first.version:
            word = "gone" if entry.verdict == "intended" else "fixed"
            yield from (f"{word} in {first.version}", first.version)
    if standing.kind == "group":
        yield from (standing.words, *(standing.words[: _OPENING * n] + "…" for n in (4, 2, 1)))
