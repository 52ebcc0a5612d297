"""Decide which kind of sampling a plan gets, if any. No I/O happens here."""

from collections.abc import Sequence
from dataclasses import replace

from mcp_skew.model.variant import AUTH_MODE, DEFAULT_MODE, Role
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.batches import Batch
from mcp_skew.search.mode_sampling import RANDOM_SHARE, for_mode
from mcp_skew.search.plan import Plan
from mcp_skew.search.sampling import sampled


def with_share_of_random_search(plan: Plan) -> Plan:
    """The plan, with less of a random search if its mode is sampled."""
    if not plan.skips_repeats or plan.mode == DEFAULT_MODE:
        return plan
    seconds = plan.seconds and plan.seconds * RANDOM_SHARE
    return replace(plan, cases=int(plan.cases * RANDOM_SHARE), seconds=seconds)


def selected(batches: list[Batch], targets: Sequence[ProbedTarget], plan: Plan) -> list[Batch]:
    """The batches, each saying which of its cases to leave out."""
    if not plan.skips_repeats:
        return batches
    if plan.mode == AUTH_MODE:
        return batches
    if plan.mode != DEFAULT_MODE:
        return for_mode(batches, targets, plan.seed)
    # A client's sweep has few repeats. A user's handlers have had a round of their own, on every revision.
    has_repeats = plan.role is Role.SERVER and all(one.prepared.sdk or one.prepared.origin for one in targets)
    return (
        sampled(batches, targets, plan.seed, is_gate=plan.is_gate) if plan.is_gate or has_repeats else batches
    )
