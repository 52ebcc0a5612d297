"""Generate cases, play them on each target, and report what is wrong or different."""

import argparse
from pathlib import Path

from hypothesis_mcp.spec import Spec
from mcp_skew.cli import common, targeting
from mcp_skew.engines import campaign
from mcp_skew.engines.workers import default_count
from mcp_skew.finding import Verdict
from mcp_skew.report.files import RENDERERS, write_report
from mcp_skew.report.redact import redacted
from mcp_skew.report.terminal import print_report

FAIL_ON = ("crash", "violation", "warning", "change", "never")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "targets",
        nargs="*",
        metavar="TARGET",
        help="mcp (the default), mcp==1.9.3, 'mcp<2', a checkout, or git+URL@ref",
    )
    add("--revision", action="append", default=[], metavar="R", help="test only this revision (repeatable)")
    targeting.configure(parser)
    add("--role", choices=["server"], default="server")
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same cases (default: 0)")
    bound = parser.add_mutually_exclusive_group().add_argument
    bound(
        "--cases",
        type=common.at_least(0),
        default=campaign.DEFAULT_CASES,
        metavar="N",
        help="random cases after the sweep, over all revisions (default: %(default)s)",
    )
    bound("--time", type=common.seconds, metavar="SECONDS", help="search at random for this long instead")
    add(
        "--workers",
        type=common.at_least(1),
        default=default_count(),
        metavar="N",
        help="processes (default here: %(default)s)",
    )
    add("--spec", type=Path, metavar="DIR", help="use the schemas in a checkout of the specification")
    add(
        "--fail-on",
        choices=FAIL_ON,
        default="violation",
        help="exit 1 at this verdict or worse (default: violation)",
    )
    add(
        "--report",
        type=common.report_path,
        action="append",
        default=[],
        metavar="FILE",
        help=f"write a report: {', '.join(RENDERERS)} (repeatable)",
    )
    add("-v", "--verbose", action="store_true", help="print every finding in full, and what was not verified")


def execute(arguments: argparse.Namespace) -> int:
    spec = Spec(arguments.spec)
    for revision in (*spec.revisions, *arguments.revision):
        spec[revision]  # Fails now, with the cause, and not in a worker.
    chosen = targeting.interpret(arguments, arguments.targets)
    plan = campaign.Plan(
        chosen.targets,
        revisions=tuple(arguments.revision),
        seed=arguments.seed,
        cases=arguments.cases,
        seconds=arguments.time,
        spec=spec,
        timeout=chosen.timeout,
        transports=chosen.transports,
        allowed_tools=chosen.allowed_tools,
        latest_deps=chosen.latest_deps,
    )
    with common.working(arguments.workers) as (workers, stage):
        report = redacted(campaign.run(plan, workers, stage), chosen.secrets)
    unwritten = []
    for path in arguments.report:
        try:
            write_report(report, path)
        except OSError as error:
            unwritten.append(f"could not write {path}: {error.strerror}")
    print_report(common.console(), report, verbose=arguments.verbose)
    if unwritten:
        raise common.UsageError("\n".join(unwritten))
    return status(report, arguments.fail_on)


def status(report: campaign.Report, fail_on: str) -> int:
    if report.interrupted:
        return common.INTERRUPTED
    # A run that tested nothing must not look clean.
    if any(target.cause for target in report.targets) or not any(
        target.revisions for target in report.targets
    ):
        return common.UNUSABLE
    failing = fail_on != "never" and any(one.verdict.rank <= Verdict(fail_on).rank for one in report.findings)
    return common.FINDINGS if failing else common.CLEAN
