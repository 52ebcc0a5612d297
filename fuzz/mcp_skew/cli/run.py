"""Generate cases, play them on each target, and report what is wrong or different."""

import argparse
import math
from dataclasses import replace
from time import monotonic

from hypothesis_mcp.spec.schema import Spec
from mcp_skew.cli import common, modes, progress, results, targeting
from mcp_skew.model.variant import DEFAULT_MODE, Role
from mcp_skew.report.redact import redacted
from mcp_skew.search import campaign
from mcp_skew.search.plan import Plan
from mcp_skew.targets.naming import parse_range
from mcp_skew.targets.provision import reachable_releases


def execute(arguments: argparse.Namespace) -> int:
    chosen = targeting.interpret(arguments, arguments.targets)
    plan = replace(searching(chosen.plan, arguments), role=Role(arguments.role))
    modes.check(arguments.mode, plan, [plan.role])
    if arguments.all_releases:
        plan = replace(plan, targets=targeting.interpret(arguments, _every_release(arguments)).plan.targets)
    known = results.load_baseline(arguments)
    with progress.working(arguments.workers, arguments.scheduler, chosen.secrets) as workers:
        report = campaign.run(plan, workers, arguments.mode or [DEFAULT_MODE])
    report = redacted(chosen.with_remarks(report), chosen.secrets)
    return results.finish(replace(report, all_releases=arguments.all_releases), known, arguments)


def searching(plan: Plan, arguments: argparse.Namespace) -> Plan:
    """The plan with the flags that shape a search. Its budget starts now."""
    deadline, spec = monotonic() + (arguments.budget or math.inf), Spec(arguments.spec)
    for revision in (*spec.revisions, *arguments.revision):
        spec[revision]  # Fails now, with the cause, and not in a worker.
    return replace(
        plan,
        revisions=tuple(arguments.revision),
        seed=arguments.seed,
        cases=arguments.cases,
        seconds=arguments.time,
        spec=spec,
        starts=arguments.starts,
        deadline=deadline,
        any_transport=not arguments.transport,
        skips_repeats=not arguments.exhaustive,
    )


def _every_release(arguments: argparse.Namespace) -> list[str]:
    if arguments.cmd or arguments.url or arguments.mcp_config:
        raise common.UsageError("--all-releases takes ranges of an SDK; --cmd and --url have no releases")
    pins: dict[str, None] = {}
    for text in arguments.targets or ["mcp"]:
        wanted = parse_range(text)
        if any(pin.startswith(wanted.pinned("")) for pin in pins):
            # Findings would be dated across the gap between the two.
            raise common.UsageError(f"--all-releases takes one range of {wanted.package}, not two")
        versions, notes = reachable_releases(wanted, latest_deps=arguments.latest_deps)
        if not versions:
            raise common.UsageError(f"no supported release matches {wanted.text}")
        for note in notes:
            common.say(f"note: {note}", stderr=True)
        pins |= dict.fromkeys(map(wanted.pinned, versions))
    return list(pins)
