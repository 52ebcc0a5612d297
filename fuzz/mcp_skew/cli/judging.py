"""What makes a search fail: --fail-on, and the baseline of accepted findings."""

import argparse
from dataclasses import replace

from mcp_skew.cli import common, output, saving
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


def finish(report: Report, known: baseline.Baseline | None, arguments: argparse.Namespace) -> int:
    """Save, judge and show a search's findings. Redact `report` first, as its text goes into files."""
    report = _judged(saving.save_findings(report, arguments), known, arguments)
    output.deliver(report, arguments)
    return status(report)


def _judged(report: Report, known: baseline.Baseline | None, arguments: argparse.Namespace) -> Report:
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
    if report.problems or any(target.cause for target in report.targets) or not report.tested_anything:
        return common.UNUSABLE
    return common.UNUSABLE if report.inconclusive else common.FINDINGS if report.failing else common.CLEAN
