"""Find where behaviour changes along a line of commits, by halving. No I/O.

Each commit costs a build, so nothing is sampled: the commits between two that behave alike are taken to do
so too. A commit that cannot be judged settles nothing, so others are tried in the same gap.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from mcp_skew.triage.bisect import Judge, State

MOST_SKIPS = 8
"""After this many in one gap they are taken for a broken stretch, of which only the edges are still sought."""


def halve(commits: Sequence[str], judge: Judge) -> dict[str, State]:
    """The state of each commit that was run."""
    known: dict[str, State] = {}
    wanted = [commits[0], commits[-1]]
    while wanted:
        known |= judge(wanted)
        if any(commit not in known for commit in wanted):
            break
        states = {index: known[commit] for index, commit in enumerate(commits) if commit in known}
        chosen = (_next_in(low, high, states) for low, high in _open_gaps(states))
        wanted = [commits[index] for index in chosen if index is not None]
    return known


def _open_gaps(states: Mapping[int, State]) -> list[tuple[int, int]]:
    """Those with a boundary. While none is known, it may lie beside an end that could not be judged."""
    judged = [index for index, state in states.items() if state is not None]
    if boundaries := [(low, high) for low, high in pairwise(judged) if states[low] != states[high]]:
        return boundaries
    return [(0, judged[0]), (judged[-1], max(states))] if judged else [(0, max(states))]


def _next_in(low: int, high: int, states: Mapping[int, State]) -> int | None:
    """The middle of the longest stretch that has not been run."""
    run = [index for index in states if low <= index <= high]
    stretches = [(first, last) for first, last in pairwise(run) if last - first > 1]
    if sum(states[index] is None for index in run) >= MOST_SKIPS:
        stretches = [(first, last) for first, last in stretches if states[first] != states[last]]
    if not stretches:
        return None
    return sum(max(stretches, key=lambda stretch: stretch[1] - stretch[0])) // 2
