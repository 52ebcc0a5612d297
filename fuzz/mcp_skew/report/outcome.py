"""How a command ended. The exit status and the terminal's verdict both come from here, so they agree."""

from enum import StrEnum

from mcp_skew.model.identity import Verdict
from mcp_skew.model.report import Report


class Outcome(StrEnum):
    PASSED = "Passed"
    FAILED = "Failed"
    UNDECIDED = "Not decided"
    INTERRUPTED = "Interrupted"


def outcome_of(report: Report) -> Outcome:
    if report.loss:
        # A death that leaves nothing to confirm it on is a death all the same.
        crashed = report.loss.died and any(one.verdict is Verdict.CRASH for one in report.failing)
        return Outcome.FAILED if crashed else Outcome.UNDECIDED
    if report.interrupted:
        return Outcome.INTERRUPTED
    # A run that tested nothing must not look clean.
    if report.problems or any(target.cause for target in report.targets) or not report.tested_anything:
        return Outcome.UNDECIDED
    if report.inconclusive:
        return Outcome.UNDECIDED
    has_failed = report.failing or report.failing_pairs or any(one.failed for one in report.replays or ())
    return Outcome.FAILED if has_failed else Outcome.PASSED
