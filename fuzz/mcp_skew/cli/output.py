"""Where a command's report goes: to the terminal, and to the files asked for."""

import argparse

from mcp_skew.cli import common
from mcp_skew.model.report import Report
from mcp_skew.report.files import write_report
from mcp_skew.report.replays import print_replays
from mcp_skew.report.terminal import print_report


def deliver(report: Report, arguments: argparse.Namespace) -> None:
    """A file that cannot be written costs neither the other files nor the terminal its copy."""
    unwritten = []
    for path in arguments.report:
        try:
            write_report(report, path)
        except OSError as error:
            unwritten.append(f"could not write {path}: {error.strerror}")
    show = print_report if report.replays is None else print_replays
    show(common.console(), report, verbose=arguments.verbose)
    if unwritten:
        raise common.UsageError("\n".join(unwritten))
