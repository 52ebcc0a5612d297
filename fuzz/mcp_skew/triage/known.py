"""Decide whether the shipped corpus already has a finding. No I/O happens here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mcp_skew.model.finding import Finding
from mcp_skew.model.ownership import Owner
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.model.variant import Transport
from mcp_skew.targets import PreparedTarget
from mcp_skew.triage.check import expectation_of


def is_in_corpus(
    finding: Finding, targets: Mapping[str, PreparedTarget], corpus: Sequence[SavedCase]
) -> bool:
    """True if a case has its cause, on either transport, and expects it of each of its targets.

    So a fault that has come back is news, and so is one in another SDK or in a user's own code.
    """
    cause = finding.failure.cause
    # As in `Cause.explains`, a case that needs only one of the input's traits has the same cause.
    alike = (cause, *(replace(cause, traits=frozenset([trait])) for trait in cause.traits))
    ids = {*finding.ids, *(replace(one, transport=transport).id for one in alike for transport in Transport)}
    cases = [one for one in corpus if not ids.isdisjoint((one.id, *one.aliases))]

    def is_expected(target: PreparedTarget) -> bool:
        if target.is_user_server:
            return finding.owner is Owner.SDK
        expected = (expectation_of(one, target) for one in cases)
        return not finding.verdict.condemns or any(one and one[0] == "fails" for one in expected)

    return bool(cases) and all(is_expected(targets[name]) for name in finding.targets)
