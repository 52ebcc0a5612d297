"""What makes a search fail: --fail-on, and the baseline of accepted findings."""

import argparse
from dataclasses import replace

from mcp_skew.cli import common
from mcp_skew.model.report import Report
from mcp_skew.store import baseline
from mcp_skew.textfiles import UnreadableFile


def prepare(arguments: argparse.Namespace) -> baseline.Baseline | None:
    """Load the baseline. This comes before the run, so that a bad file is reported at once."""
    if arguments.baseline is None:
        if arguments.update_baseline:
            raise common.UsageError("--update-baseline needs --baseline FILE")
        return None
    if arguments.update_baseline and not common.is_writable(arguments.baseline):
        raise common.UsageError(f"the baseline {arguments.baseline} cannot be written as a file")
    return baseline.load(arguments.baseline, missing_ok=arguments.update_baseline)


def judged(report: Report, known: baseline.Baseline | None, arguments: argparse.Namespace) -> Report:
    """Apply --fail-on and the baseline. Redact `report` first, as its summaries go into the file."""
    report, role = replace(report, fail_on=arguments.fail_on), getattr(arguments, "role", "server")
    if known is None:
        return report
    if arguments.update_baseline:
        try:
            return baseline.update(known, report, role)
        except (OSError, UnreadableFile) as error:
            report = replace(report, problems=(*report.problems, f"could not update {known.path}: {error}"))
    return baseline.applied(known, report, role)


def status(report: Report) -> int:
    if report.interrupted:
        return common.INTERRUPTED
    # A run that tested nothing must not look clean.
    if (
        report.problems
        or any(target.cause for target in report.targets)
        or not any(target.revisions for target in report.targets)
    ):
        return common.UNUSABLE
    if report.failing:
        return common.FINDINGS
    # The budget ran out before anything was played, or before what would fail the run was confirmed.
    unplayed = report.budget_exhausted and any(
        one.revisions and not one.counts.cases for one in report.targets
    )
    return common.UNUSABLE if unplayed or any(map(report.would_fail, report.findings)) else common.CLEAN
