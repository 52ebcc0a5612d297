"""Play saved cases on targets, and check that each does what its file records."""

import argparse
from dataclasses import replace
from pathlib import Path

from mcp_skew.cli import common, progress, results, targeting
from mcp_skew.model.report import Report
from mcp_skew.report.redact import redacted
from mcp_skew.search.replay import replay
from mcp_skew.store import corpus


def execute(arguments: argparse.Namespace) -> int:
    if arguments.record and not arguments.paths:
        raise common.UsageError("--record needs the files or folders to rewrite")
    chosen = targeting.interpret(arguments, arguments.target)
    found = list(corpus.gather([corpus.locate(text) for text in arguments.paths] or [corpus.shipped()]))
    files = [one for one in found if isinstance(one, corpus.CaseFile)]
    problems = tuple(str(one) for one in found if not isinstance(one, corpus.CaseFile))
    if not files:
        raise common.UsageError("\n".join(problems))
    with progress.working(arguments.workers, secrets=chosen.secrets) as workers:
        report = replay(chosen.plan, files, workers, trusting=not arguments.record)
    paths = [Path(one.path) for one in report.replays or ()]
    report = redacted(
        chosen.with_remarks(replace(report, problems=(*report.problems, *problems))), chosen.secrets
    )
    if arguments.record:
        _record(report, paths, latest_deps=arguments.latest_deps)
    results.deliver(report, arguments)
    return results.status(report)


def _record(report: Report, paths: list[Path], *, latest_deps: bool) -> None:
    """`paths` are the files of the report's replays. Those in the report may have had a secret taken out."""
    replays = list(zip(paths, report.replays or (), strict=True))
    for path in dict.fromkeys(paths):
        before = after = corpus.load(path)
        for one in (one for own, one in replays if own == path):
            origin = report.origins.get(one.target)
            name = origin.text if origin and origin.is_on_sdk else one.target
            has_sdk = origin is None or origin.is_on_sdk
            state = None if one.seen.state == "not applicable" else one.seen.state
            after = after.noting(state, name, latest_deps=latest_deps and has_sdk)
        if after != before:
            corpus.rewrite(path, after)
