"""A bisection of commits as lines of text: each commit that was run, then the commit to blame."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from mcp_skew.model.saved_case import SavedCase
from mcp_skew.report.text import plural
from mcp_skew.search.bisect import DOES_NOT_START, FAILS, PASSES, STARTS, Bisection, Result, is_change

Subjects = Mapping[str, str]
"""By short id."""

_MOST_LISTED = 12
_BECOMES = {
    FAILS: "Introduced in",
    PASSES: "Fixed in",
    DOES_NOT_START: "Stops starting in",
    STARTS: "Starts working in",
}


def table(found: Bisection, subjects: Subjects) -> Iterator[str]:
    run = [commit for commit in found.releases if commit in found.results]
    for commit, following in pairwise([*run, None]):
        assert commit is not None
        result = found.results[commit]
        yield f"{commit}  {subjects[commit]}"
        shows_detail = result.state in (None, FAILS, DOES_NOT_START)
        yield (
            f"    {'skipped' if result.state is None else result.state}" + f": {result.detail}" * shows_detail
        )
        if following and (between := _after(found, commit, following)[:-1]):
            is_inferred = any(
                found.results[low].state == found.results[high].state
                and between[0] in _after(found, low, high)
                for low, high in pairwise(_judged(found))
            )
            fate = "inferred from those on either side" if is_inferred else "not run"
            yield f"... {plural(len(between), 'commit')} {fate}"


def answer(found: Bisection, saved: SavedCase | None, subjects: Subjects) -> Iterator[str]:
    judged = _judged(found)
    skipped = len(found.results) - len(judged)
    ran = f"Tried {len(found.results)} of {plural(len(found.releases), 'commit')}"
    ran += f", and skipped {skipped} of those." if skipped else "."
    if found.interrupted:
        yield f"Interrupted, so the search is unfinished. {ran}"
        return
    caveat = "What came and went among the rest is missed; --all runs every one."
    yield ran if len(found.results) == len(found.releases) else f"{ran} {caveat}"
    state = {commit: found.results[commit].state for commit in judged}
    boundaries = [(low, high) for low, high in pairwise(judged) if state[low] != state[high]]
    compares = saved is not None and is_change(saved)
    if not judged:
        yield "No commit could be judged."
    elif not boundaries:
        verb = "behaves alike" if compares else state[judged[0]]
        yield f"No commit is named: it {verb} on each that was judged, from {judged[0]} to {judged[-1]}."
    for low, high in boundaries:
        before, after = found.results[low], found.results[high]
        verb = "Changed in" if compares else _BECOMES[str(after.state)]
        yield from _blame(verb, _after(found, low, high), subjects)
        if compares:
            yield from (f"    before: {before.state}", f"    after:  {after.state}")
        yield from _moved_dependencies(before, after)


def _judged(found: Bisection) -> list[str]:
    return [one for one in found.releases if one in found.results and found.results[one].state is not None]


def _after(found: Bisection, low: str, high: str) -> tuple[str, ...]:
    """The commits after `low`, up to and including `high`."""
    return found.releases[found.releases.index(low) + 1 : found.releases.index(high) + 1]


def _blame(verb: str, candidates: tuple[str, ...], subjects: Subjects) -> Iterator[str]:
    if len(candidates) == 1:
        yield f"{verb} {candidates[0]}: {subjects[candidates[0]]}"
        return
    span = f"{len(candidates)} commits, {candidates[0]} to {candidates[-1]}"
    yield f"{verb} one of {span}, which the skipped commits leave open:"
    lines = [f"    {commit}  {subjects[commit]}" for commit in candidates]
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED // 2 : -_MOST_LISTED // 2] = [f"    ... {len(lines) - _MOST_LISTED} more"]
    yield from lines


def _moved_dependencies(before: Result, after: Result) -> Iterator[str]:
    """Each commit has the dependencies of its day, so a boundary may be theirs."""
    if before.dependencies != after.dependencies:
        lost, gained = before.dependencies - after.dependencies, after.dependencies - before.dependencies
        old, new = (", ".join(sorted(pins)) or "none" for pins in (lost, gained))
        yield f"    Its dependencies changed too, which may be the cause: {old} -> {new}"
