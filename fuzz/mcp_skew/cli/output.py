"""Where a command's report goes: to the terminal, and to the files asked for."""

import argparse
import re
from dataclasses import replace

from mcp_skew.cli import common
from mcp_skew.model.report import Origin, Report
from mcp_skew.report.files import write_report
from mcp_skew.report.replays import print_replays
from mcp_skew.report.terminal import print_report


def deliver(report: Report, arguments: argparse.Namespace) -> None:
    """A file that cannot be written costs neither the other files nor the terminal its copy."""
    report = replace(report, origins=_origins(report, arguments))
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


def _origins(report: Report, arguments: argparse.Namespace) -> dict[str, Origin]:
    """Targets come in the order of `targeting.interpret`, and are named as typed, less their secrets."""
    flags = vars(arguments)
    commands, urls = len(flags.get("cmd", ())), len(flags.get("url", ()))
    variables = tuple(text.partition("=")[0] for text in flags.get("env", ()))
    headers = tuple(text.partition(":")[0].strip() for text in flags.get("header", ()))
    found = {}
    for index, target in enumerate(reversed(report.targets)):
        typed = re.sub(r" \(\d+\)$", "", target.name)
        if index < urls:
            found[target.name] = Origin("url", typed, needs=headers)
        elif index < urls + commands:
            found[target.name] = Origin("cmd", typed, needs=variables)
        elif flags.get("server"):
            found[target.name] = Origin("script", flags["server"], flags.get("requirements"), variables)
    return found
