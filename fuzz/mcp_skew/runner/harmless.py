"""The plainest case that a target can be given."""

from hypothesis_mcp.case import Case, Send, calls, messages
from mcp_skew.model.variant import Role
from mcp_skew.runner.target import ProbedTarget


def harmless_case(target: ProbedTarget, revision: str | None = None) -> Case:
    """By default on its newest revision."""
    variant, revision = target.variant, revision or target.profile.revisions[-1]
    barrier = target.profile.by_revision[revision].barrier
    message = calls.BARRIER if variant.role is Role.CLIENT else messages.harmless(revision, method=barrier)
    return Case(revision, (Send.json(message),), transport=variant.transport.value, role=variant.role.value)
