"""Check a release's own method tables, or the official schemas, against the changelog ledger."""

import argparse

from hypothesis_mcp.spec.schema import Spec
from mcp_skew.cli import common, progress
from mcp_skew.report.terminal.audit import Audited, render, unexplained
from mcp_skew.search.audit import audit_spec, audit_target
from mcp_skew.targets import parse_target


def execute(arguments: argparse.Namespace) -> int:
    targets = [parse_target(text) for text in arguments.targets or ([] if arguments.spec else ["mcp"])]
    specs: list[Audited] = [(str(arguments.spec), audit_spec(Spec(arguments.spec)))] if arguments.spec else []
    releases: list[Audited] = []
    if targets:
        with progress.working(1) as workers:
            releases = [result for _, result in workers.each(audit_target, targets, "Auditing")]
    audited, console = [*specs, *releases], common.console()
    render(audited, console.width, interrupted=len(releases) < len(targets)).print(console)
    if any(isinstance(found, str) for _, found in audited):
        return common.UNUSABLE
    return common.FINDINGS if unexplained(audited) else common.CLEAN
