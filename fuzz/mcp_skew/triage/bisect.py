"""Find where behaviour changes along an ordered list of releases. No I/O.

Behaviour is not monotonic, so a binary search between the ends would miss a fault that came and went.
The list is sampled, and each gap whose ends differ is halved until they are neighbours. So every
boundary lies between two releases that were run, and every stretch of STRIDE releases is found.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

STRIDE = 4
_MOST_EXCLUDED = 5

State = str | None
"""What a release does; None if it could not be judged."""
Judge = Callable[[list[str]], Mapping[str, State]]
"""Runs a round of releases. It ends the search by leaving any of them out."""


@dataclass(frozen=True)
class Span:
    """Consecutive releases that behave alike. The first and the last were run."""

    state: State
    releases: tuple[str, ...]
    run: tuple[str, ...]


def search(
    releases: Sequence[str], judge: Judge, *, hints: Iterable[str] = (), everything: bool = False
) -> dict[str, State]:
    """The state of each release that was run. `hints` say only where to look."""
    known: dict[str, State] = {}
    wanted = list(releases) if everything else _sample(releases, {*hints})
    while wanted:
        known |= judge(wanted)
        if any(release not in known for release in wanted):
            break
        wanted = _midpoints(releases, known)
    return known


def _sample(releases: Sequence[str], hints: set[str]) -> list[str]:
    chosen = {index for index, release in enumerate(releases) if release in hints}
    for _, line in groupby(range(len(releases)), lambda index: releases[index].partition(".")[0]):
        indices = list(line)
        chosen |= {indices[0], indices[-1]}
    for low, high in pairwise(sorted(chosen)):
        chosen.update(range(low, high, STRIDE))
    return [releases[index] for index in sorted(chosen)]


def _midpoints(releases: Sequence[str], known: Mapping[str, State]) -> list[str]:
    # "Not judged" is narrowed like any other state, so that it hides as few releases as it can.
    run = [index for index, release in enumerate(releases) if release in known]
    changes = ((low, high) for low, high in pairwise(run) if known[releases[low]] != known[releases[high]])
    return [releases[(low + high) // 2] for low, high in changes if high - low > 1]


def spans(releases: Sequence[str], known: Mapping[str, State]) -> list[Span]:
    """After a whole search they cover every release; after part of one there may be gaps."""
    run = [index for index, release in enumerate(releases) if release in known]
    found = []
    for state, group in groupby(run, lambda index: known[releases[index]]):
        alike = list(group)
        covered = tuple(releases[alike[0] : alike[-1] + 1])
        found.append(Span(state, covered, tuple(releases[index] for index in alike)))
    return found


def pin(found: Sequence[Span], good: str) -> str | None:
    """A specifier that keeps out every bad release and admits the newest good one.

    Empty if none is bad, and None if none is good. One that was not judged is kept out with a bad neighbour.
    """
    groups = [list(group) for _, group in groupby(found, lambda span: span.state == good)]
    if not any(span.state == good for span in found):
        return None
    floor, ceiling = [], []
    excluded: list[str] = []
    for index, group in enumerate(groups):
        if all(span.state in (good, None) for span in group):
            continue
        releases = [release for span in group for release in span.releases]
        if index == len(groups) - 1:
            ceiling = [f"<{_short(releases[0])}"]
        elif index == 0 or len(excluded) + len(releases) > _MOST_EXCLUDED:
            floor, excluded = [f">={_short(groups[index + 1][0].releases[0])}"], []
        else:
            excluded += [f"!={release}" for release in releases]
    return ",".join([*floor, *excluded, *ceiling])


def _short(release: str) -> str:
    while release.endswith(".0"):
        release = release.removesuffix(".0")
    return release
