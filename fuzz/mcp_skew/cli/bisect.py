"""Find the releases or the commit that introduced or fixed a finding, or where a script stops starting."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

from mcp_skew.cli import common, progress, targeting
from mcp_skew.cli.common import UsageError
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.report import bisection, commit_bisection
from mcp_skew.report.redact import Redactor
from mcp_skew.report.terminal.bisect import render
from mcp_skew.search.bisect import Bisection, bisect, bisect_commits
from mcp_skew.store import corpus
from mcp_skew.targets import sdk_requirement
from mcp_skew.targets.ecosystems.base import Release
from mcp_skew.targets.history import read_history
from mcp_skew.targets.naming import parse_target
from mcp_skew.targets.provision import reachable_releases

Traced = tuple[Bisection, list[str], list[str]]
"""A bisection, the lines of its answer, and the lines that say how that was found."""


def execute(arguments: argparse.Namespace) -> int:
    if arguments.case is None and not targeting.is_on_sdk(arguments):
        raise UsageError(
            "bisect needs --case (a finding to trace), or --server or --project (a server to start)"
        )
    if not targeting.is_on_sdk(arguments) and (arguments.env or arguments.allow_tool):
        raise UsageError("--env and --allow-tool need --server or --project")
    file = None if arguments.case is None else corpus.read(corpus.locate(arguments.case))
    saved = file.saved if file else None
    for note in file.notes if file else ():
        common.say(f"note: {arguments.case}: {note}")
    trace = _in_releases if arguments.commits is None else _in_commits
    found, answer, details = trace(arguments, saved)
    redactor, console = Redactor(targeting.secrets(arguments)), common.console()
    answer, details = ([redactor.text(line) for line in lines] for lines in (answer, details))
    render(answer, details, console.width).print(console)
    if found.interrupted:
        return common.INTERRUPTED
    return common.CLEAN if any(span.state is not None for span in found.spans) else common.UNUSABLE


def _in_releases(arguments: argparse.Namespace, saved: SavedCase | None) -> Traced:
    wanted = _range(arguments)
    if arguments.range is None and arguments.server is None:
        arguments.requirements = None  # It has given the range, and there is no script to install for.
    targeting.interpret(arguments, [wanted.text])  # Wrong usage is reported before the index is asked.
    releases, notes = reachable_releases(wanted, latest_deps=arguments.latest_deps)
    if not releases:
        raise UsageError(f"no supported release matches {wanted.text}")
    chosen = targeting.interpret(arguments, [wanted.pinned(release) for release in releases])
    with progress.working(arguments.workers, secrets=chosen.secrets) as workers:
        found = bisect(chosen.plan, releases, saved, workers, everything=arguments.all)
    lines = _heading(arguments, saved, wanted.text, notes)
    effort, *answer = bisection.answer(found, saved, wanted.package)
    return found, answer or [effort], [*lines, *bisection.table(found), *["", effort] * bool(answer)]


def _in_commits(arguments: argparse.Namespace, saved: SavedCase | None) -> Traced:
    if arguments.range is None:
        example = "bisect ./python-sdk --commits v1.25.0..v2.0.0"
        raise UsageError(f"--commits needs a REPOSITORY, which is a path or a git+URL, as in `{example}`")
    history = read_history(arguments.range, arguments.commits)
    subjects = {change.short_id: change.subject for change in history.changes}
    chosen = targeting.interpret(arguments, [change.target for change in history.changes])
    with progress.working(arguments.workers, secrets=chosen.secrets) as workers:
        found = bisect_commits(chosen.plan, list(subjects), saved, workers, everything=arguments.all)
    lines = _heading(arguments, saved, f"{history.shown}, commits {arguments.commits}", history.notes)
    effort, *answer = commit_bisection.answer(found, saved, subjects)
    lines += commit_bisection.table(found, subjects)
    return found, answer or [effort], [*lines, *["", effort] * bool(answer)]


def _heading(
    arguments: argparse.Namespace, saved: SavedCase | None, searched: str, notes: Sequence[str]
) -> list[str]:
    about = (arguments.server or arguments.project) if saved is None else saved.id or arguments.case
    return [f"{about} on {searched}", *(f"note: {note}" for note in notes), ""]


def _range(arguments: argparse.Namespace) -> Release:
    from_file = arguments.range is None and arguments.requirements is not None
    text = sdk_requirement(arguments.requirements) if from_file else arguments.range
    if from_file and text is None:
        raise UsageError(f"{arguments.requirements} asks for no known SDK; give a RANGE, such as 'mcp>=1.9'")
    target = parse_target("mcp" if text is None else text)
    if not isinstance(target, Release):
        advice = "for a repository, add --commits OLD..NEW"
        raise UsageError(f"{target.text} is not a range of releases, such as 'mcp>=1.9,<2'; {advice}")
    # The file's extras are installed with the file, so each release's own environment can be shared.
    return replace(target, extras=()) if from_file else target
