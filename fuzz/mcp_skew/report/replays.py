"""A replay as a person reads it in a terminal."""

from collections import Counter
from pathlib import Path

from rich.console import Console

from mcp_skew.model.report import Replayed, Report
from mcp_skew.report.terminal import print_problems, print_target, say

_STYLES = {"still fails": "yellow", "passes": "green", "fixed": "green", "not applicable": "dim"}
_DETAIL = 160
# With so few cases, the reader wants to see what happened.
_FEW = 3


def name_of(one: Replayed) -> str:
    return one.record.id or Path(one.path).stem


def why_it_fails(one: Replayed) -> str:
    if one.status == "regressed":
        return f"it passed before. {one.seen.detail}"
    said = "fails" if one.target in one.record.fails_on else "passes"
    return f"{one.path} records that it {said} here, which is not so; correct that with --record"


def print_replays(console: Console, report: Report, *, verbose: bool) -> None:
    replays = report.replays or ()
    for target in report.targets:
        own = [one for one in replays if one.target == target.name]
        if target.cause is not None:
            print_target(console, target, verbose)
            continue
        say(console, (target.name, "bold"))
        for one in own:
            _print_one(console, one, in_full=verbose or one.failed or len(own) <= _FEW)
        counts = ", ".join(
            f"{status}: {number}" for status, number in Counter(one.status for one in own).items()
        )
        say(console, (f"  {counts or 'nothing was played'}", "bold"))
    print_problems(console, report)
    if failures := sum(one.failed for one in replays):
        say(console, (f"{failures} contradict what is recorded.", "bold red"))
    if report.interrupted:
        say(console, "Interrupted.")


def _print_one(console: Console, one: Replayed, in_full: bool) -> None:
    detail = one.seen.detail if in_full or one.status == "not applicable" else one.record.summary
    detail = detail if in_full or len(detail) <= _DETAIL else detail[:_DETAIL] + "..."
    say(
        console,
        (f"  {one.status:<16}", "bold red" if one.failed else _STYLES[one.status]),
        f"{name_of(one)}  {detail}".rstrip(),
    )
    if not in_full:
        return
    if one.failed:
        say(console, (f"    {'why':<6}", "dim"), why_it_fails(one))
    for word, text in one.seen.exchange:
        say(console, (f"    {word:<6}", "dim"), text)
    if cite := (one.seen.failure.cite if one.seen.failure else one.record.cite):
        say(console, (f"    {'spec':<6}", "dim"), cite)
