"""A bisection as lines of text: what each stretch of releases does, then the answer."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from mcp_skew.model.saved_case import SavedCase
from mcp_skew.report.text import plural
from mcp_skew.search.bisect import DOES_NOT_START, FAILS, STARTS, Bisection, is_change
from mcp_skew.triage.bisect import STRIDE, Span, pin


def table(found: Bisection) -> Iterator[str]:
    width = max((len(_range(span.releases)) for span in found.spans), default=0)
    for span in found.spans:
        yield f"{_range(span.releases):{width}}  {'skipped' if span.state is None else span.state}"
        if span.state in (None, FAILS, DOES_NOT_START):
            for detail, alike in groupby(span.run, lambda release: found.results[release].detail):
                yield f"    {', '.join(alike)}: {detail}"
        else:
            yield f"    run: {', '.join(span.run)}"
        if others := [release for release in span.releases if release not in span.run]:
            yield f"    {'not run' if span.state is None else 'inferred'}: {', '.join(others)}"


def answer(found: Bisection, saved: SavedCase | None, package: str) -> Iterator[str]:
    ran = f"Ran {len(found.results)} of {plural(len(found.releases), 'release')}."
    if found.interrupted:
        yield f"Interrupted, so the ranges are unfinished. {ran}"
        return
    caveat = f"A stretch of fewer than {STRIDE} can hide among the rest; --all runs every one."
    yield ran if len(found.results) == len(found.releases) else f"{ran} {caveat}"
    if not _judged(found):
        yield "No release could be judged."
    elif saved is None:
        yield from start(found, package)
    else:
        yield from change(found) if is_change(saved) else fault(found)


def fault(found: Bisection) -> Iterator[str]:
    judged = _judged(found)
    if all(span.state != FAILS for span in judged):
        yield "It fails on no release that was judged."
    for before, span, after in zip([None, *judged], judged, [*judged[1:], None], strict=False):
        if span.state != FAILS:
            continue
        first, last = span.releases[0], span.releases[-1]
        start = f"introduced in {_when(found, before, span)}" if before else f"already in {first}"
        end = f"fixed in {_when(found, span, after)}" if after else f"still open in {last}"
        yield f"Fails on {_range(span.releases)}: {start}, {end}."


def change(found: Bisection) -> Iterator[str]:
    if len(judged := _judged(found)) == 1:
        yield "Every release that was judged behaves alike."
    for before, after in pairwise(judged):
        yield f"Changed in {_when(found, before, after)}: {before.state} -> {after.state}"


def start(found: Bisection, package: str) -> Iterator[str]:
    judged = _judged(found)
    if len(judged) == 1 and judged[0].state == STARTS:
        yield "It starts on every release that was judged, so it needs no pin."
    elif len(judged) == 1:
        yield "It starts on no release that was judged, so no pin helps."
        yield "Widen the range, or give the script what it lacks with --requirements or --env."
    for before, after in pairwise(judged):
        last, first = before.releases[-1], after.releases[0]
        if before.state == STARTS:
            yield f"last good   {last}"
            yield f"first bad   {first}: {found.results[first].detail}"
        else:
            yield f"last bad    {last}: {found.results[last].detail}"
            yield f"first good  {first}"
    if specifier := pin(found.spans, STARTS):
        yield f"pin         {package}{specifier}"


def _judged(found: Bisection) -> list[Span]:
    """Neighbours differ: spans that only skipped releases keep apart are joined."""
    alike = groupby((span for span in found.spans if span.state is not None), lambda span: span.state)
    return [Span(state, tuple(one for span in spans for one in span.releases), ()) for state, spans in alike]


def _when(found: Bisection, before: Span, after: Span) -> str:
    low, high = (found.releases.index(release) for release in (before.releases[-1], after.releases[0]))
    candidates = found.releases[low + 1 : high + 1]
    return candidates[0] if len(candidates) == 1 else f"one of {_range(candidates)}"


def _range(releases: Sequence[str]) -> str:
    return releases[0] if len(releases) == 1 else f"{releases[0]} to {releases[-1]}"
