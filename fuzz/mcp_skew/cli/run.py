"""Generate cases, play them on each target, and report what is wrong or different."""

import argparse
from pathlib import Path

from hypothesis_mcp.case import ROLES
from hypothesis_mcp.spec import Spec
from mcp_skew.cli import common, judging, output, saving, targeting
from mcp_skew.engines import campaign
from mcp_skew.report.redact import redacted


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
    add("--role", choices=ROLES, default="server", help="which half of an SDK to test (default: server)")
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
    common.add_workers(parser)
    add("--spec", type=Path, metavar="DIR", help="use the schemas in a checkout of the specification")
    judging.configure(parser)
    saving.configure(parser)
    output.configure(parser, verbose="print every finding in full, and what was not verified")


def execute(arguments: argparse.Namespace) -> int:
    spec = Spec(arguments.spec)
    for revision in (*spec.revisions, *arguments.revision):
        spec[revision]  # Fails now, with the cause, and not in a worker.
    chosen = targeting.interpret(arguments, arguments.targets)
    known = judging.prepare(arguments)
    plan = chosen.plan(
        revisions=tuple(arguments.revision),
        seed=arguments.seed,
        cases=arguments.cases,
        seconds=arguments.time,
        spec=spec,
        role=arguments.role,
    )
    with common.working(arguments.workers) as (workers, stage):
        report = redacted(campaign.run(plan, workers, stage), chosen.secrets)
    report = judging.judged(saving.saved(report, arguments), known, arguments)
    output.deliver(report, arguments)
    return judging.status(report)
