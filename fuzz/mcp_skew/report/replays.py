"""A replay as a person reads it in a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Console

from mcp_skew.model.report import Replayed, Report
from mcp_skew.report.terminal import print_problems, print_target, say
from mcp_skew.report.text import clipped

_STYLES = {"still fails": "yellow", "passes": "green", "fixed": "green", "not applicable": "dim"}
_DETAIL = 160
# With so few cases, the reader wants to see what happened.
_FEW = 3


def print_replays(console: Console, report: Report, *, verbose: bool) -> None:
    replays = report.replays or ()
    for target in report.targets:
        own = [one for one in replays if one.target == target.name]
        if target.cause is not None:
            print_target(console, target, verbose)
            continue
        say(console, (target.name, "bold"))
        for note in target.notes:
            say(console, f"  {note}")
        for one in own:
            _print_one(console, one, in_full=verbose or one.failed or len(own) <= _FEW)
        statuses = Counter(one.status for one in own)
        counts = ", ".join(f"{status}: {number}" for status, number in statuses.items())
        say(console, (f"  {counts or 'nothing was played'}", "bold"))
    for line in _comparisons(replays):
        say(console, (line, "bold"))
    print_problems(console, report)
    if failures := sum(one.failed for one in replays):
        say(console, (f"{failures} contradict what is recorded.", "bold red"))
    if report.interrupted:
        say(console, "Interrupted.")
    elif report.started and not report.tested_anything:
        say(console, ("Nothing was tested, as no case applies to any target.", "bold red"))


def _comparisons(replays: Sequence[Replayed]) -> Iterator[str]:
    """A change breaks no rule on any one target, so what counts is whether the targets agree."""
    seen: dict[str, list[str]] = {}
    for one in replays:
        if one.saved.at and one.seen.state == "passes":
            seen.setdefault(one.name, []).append(one.seen.detail)
    for name, details in seen.items():
        if len(details) > 1 and len(seen) <= _FEW:
            yield f"{name} is a change, and the targets {'differ' if len({*details}) > 1 else 'agree'} there."


def _print_one(console: Console, one: Replayed, in_full: bool) -> None:
    detail = one.seen.detail if in_full or one.status == "not applicable" else one.saved.summary
    detail = detail if in_full else clipped(detail, _DETAIL)
    style = "bold red" if one.failed else _STYLES[one.status]
    say(console, (f"  {one.status:<16}", style), f"{one.name}  {detail}".rstrip())
    for note in one.notes:
        say(console, ("    note  ", "yellow"), note)
    if in_full:
        why = [("why", one.why_it_fails)] if one.failed else []
        for word, text in why + one.evidence:
            say(console, (f"    {word:<6}", "dim"), text)
