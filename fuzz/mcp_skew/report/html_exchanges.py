"""Set wire exchanges side by side, with one column for all the targets that did the same."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from mcp_skew.model.finding import Line
from mcp_skew.report.html_matrix import Matrix

MOST_PANES = 9
"""A clock or a random value in the replies gives every target a column of its own."""


@dataclass(frozen=True)
class Standing:
    """How one finding or saved case stands on one target."""

    kind: Literal["shows", "clear", "unknown", "group"]
    words: str
    letter: str = ""
    """For a change, the target's group."""
    alarming: bool = False
    """It fails a replay."""


@dataclass(frozen=True)
class Play:
    target: str
    standing: Standing
    lines: tuple[Line, ...]
    remark: str = ""


@dataclass(frozen=True)
class Pane:
    play: Play
    targets: str
    stands_in: bool
    """The other targets' lines differ from these, in their own version numbers."""


@dataclass(frozen=True)
class Comparison:
    panes: Sequence[Pane]
    common: set[Line]
    """The lines that every pane has."""
    left_out: str
    """The targets beyond `MOST_PANES`."""


def compare(plays: Iterable[Play], matrix: Matrix) -> Comparison:
    versions = {column.name: column.version for column in matrix.columns}
    alike: dict[object, list[Play]] = {}
    for play in plays:
        # Servers state their SDK's version, which alone would set every release apart.
        own = f'"version":"{versions.get(play.target, "")}"'
        lines = tuple((word, text.replace(own, '"version":""')) for word, text in play.lines)
        alike.setdefault((play.standing, play.remark, lines), []).append(play)
    groups = list(alike.values())
    kept = _most_telling(groups)
    panes, rest = [], list[str]()
    for index, group in enumerate(groups):
        first, names = group[0], [play.target for play in group]
        if index in kept:
            panes.append(Pane(first, matrix.name(names), any(play.lines != first.lines for play in group)))
        else:
            rest += names
    common = set.intersection(*(set(pane.play.lines) for pane in panes)) if panes else set()
    return Comparison(panes, common, matrix.name(rest))


def _most_telling(groups: Sequence[Sequence[Play]]) -> list[int]:
    """The indexes of the newest group of each standing and then of the largest others."""
    newest = {group[0].standing: index for index, group in enumerate(groups)}.values()
    ranked = sorted(range(len(groups)), key=lambda index: (index not in newest, -len(groups[index])))
    return ranked[:MOST_PANES]
