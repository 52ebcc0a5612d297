"""Play a saved case on a target, and say whether it still shows what it was saved for."""

from dataclasses import dataclass
from typing import Literal

from mcp_skew.model.finding import Failure, Line
from mcp_skew.model.identity import Verdict
from mcp_skew.model.saved_case import Expectation, SavedCase
from mcp_skew.oracle import compare
from mcp_skew.oracle.registry import show
from mcp_skew.runner.case_runner import REPRODUCE_FRACTION, CaseResult, CaseRunner
from mcp_skew.triage.confirm import ATTEMPTS
from mcp_skew.triage.readable import exchange_of


@dataclass(frozen=True)
class Observation:
    state: Literal["fails", "passes", "blocked", "not applicable"]
    """`blocked`: the target crashed, which is not what the case is about, so it could not be judged."""
    detail: str = ""
    """What it did, or why it was not judged. For a `change`, equal for targets that behave alike."""
    failure: Failure | None = None
    exchange: tuple[Line, ...] = ()


def check(runner: CaseRunner, record: SavedCase, expected: Expectation | None = None) -> Observation:
    """A quick play is believed if it agrees with what is expected. A surprise has to repeat, cold."""
    if reason := inapplicable(runner, record):
        return Observation("not applicable", reason)
    played = runner.fresh(record.case, timeout_fraction=REPRODUCE_FRACTION)
    seen = observe(played, record)
    timed = len(record.case.steps) > 1
    if expected in (seen.state, "blocked") or (
        expected is None and not timed and not played.trace.wait_cut_short
    ):
        return seen
    for _ in range(ATTEMPTS if expected or timed else 1):
        again = observe(runner.fresh(record.case, timeout_fraction=1, cold=expected is not None), record)
        # With nothing expected, a failure that depends on timing counts if it shows at all.
        if again.state == (expected or "fails") or (expected is None and not timed):
            return again
    return seen if expected is None and seen.state != "fails" else again


def inapplicable(runner: CaseRunner, record: SavedCase) -> str | None:
    case, subject = record.case, runner.subject
    if case.role != subject.role:
        return f"the case is for a {case.role}"
    if case.role == "client" and not runner.permits(case):
        return "it does not begin with a call, or holds one that a reference client cannot make"
    if case.transport != subject.transport:
        return f"it is not reached over {case.transport}"
    if case.revision not in subject.profile.by_revision:
        return f"it does not speak {case.revision}"
    if missing := [
        name
        for name in record.tools
        if name not in subject.profile.by_revision[case.revision].catalog.tool_named
    ]:
        return f"it has no tool {show(missing[0])}"
    return (
        None
        if runner.permits(case)
        else "it would call a tool that is not marked read-only (see --allow-tool)"
    )


def observe(played: CaseResult, record: SavedCase) -> Observation:
    exchange = exchange_of(played.trace)
    faults = sorted(
        (s for s in played.judgement.failures if s.cause.verdict.condemns), key=lambda s: s.cause.verdict.rank
    )
    # A control, a change or a bare case is about no fault in particular.
    about = record.rule if record.verdict is None or record.verdict.condemns else ""
    # What a dying server manages to say first is a matter of timing.
    if about and faults and faults[0].cause.verdict is Verdict.CRASH and faults[0].cause.rule != about:
        return Observation("blocked", f"it crashed: {faults[0].observed}", faults[0], exchange)
    # By rule, not by id: a bug that has only changed its error code or its traceback is not fixed.
    if found := next((one for one in faults if one.cause.rule == about or not about), None):
        return Observation("fails", f"{found.summary}: {found.observed}", found, exchange)
    outcome = compare.outcome(played.view)
    return Observation("passes", compare.describe(outcome, record.key) if outcome else "", None, exchange)
