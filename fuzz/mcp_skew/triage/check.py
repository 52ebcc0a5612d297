"""Play a saved case on a target, and say whether it still shows what it was saved for."""

from dataclasses import dataclass
from typing import Literal

from mcp_skew.model.finding import Line, Sighting, Verdict
from mcp_skew.model.saved_case import Expectation, Record
from mcp_skew.oracle import compare
from mcp_skew.oracle.registry import show
from mcp_skew.runner.case_runner import GLANCE, Bench, Trial
from mcp_skew.triage.confirm import ATTEMPTS
from mcp_skew.triage.readable import exchange_of


@dataclass(frozen=True)
class Observation:
    state: Literal["fails", "passes", "blocked", "not applicable"]
    """`blocked`: the target crashed, which is not what the case is about, so it could not be judged."""
    detail: str = ""
    """What it did, or why it was not judged. For a `change`, equal for targets that behave alike."""
    sighting: Sighting | None = None
    exchange: tuple[Line, ...] = ()


def check(bench: Bench, record: Record, expected: Expectation | None = None) -> Observation:
    """A quick play is believed if it agrees with what is expected. A surprise has to repeat, cold."""
    if reason := inapplicable(bench, record):
        return Observation("not applicable", reason)
    trial = bench.fresh(record.case, patience=GLANCE)
    seen = observe(trial, record)
    timed = len(record.case.steps) > 1
    if expected in (seen.state, "blocked") or (
        expected is None and not timed and not trial.transcript.hurried
    ):
        return seen
    for _ in range(ATTEMPTS if expected or timed else 1):
        again = observe(bench.fresh(record.case, patience=1, cold=expected is not None), record)
        # With nothing expected, a failure that depends on timing counts if it shows at all.
        if again.state == (expected or "fails") or (expected is None and not timed):
            return again
    return seen if expected is None and seen.state != "fails" else again


def inapplicable(bench: Bench, record: Record) -> str | None:
    case, subject = record.case, bench.subject
    if case.role != subject.role:
        return f"the case is for a {case.role}"
    if case.role == "client" and not bench.permits(case):
        return "it does not begin with a call, or holds one that a reference client cannot make"
    if case.transport != subject.transport:
        return f"it is not reached over {case.transport}"
    if case.revision not in subject.profile.offers:
        return f"it does not speak {case.revision}"
    if missing := [
        name for name in record.tools if name not in subject.profile.offers[case.revision].catalog.tool_named
    ]:
        return f"it has no tool {show(missing[0])}"
    return (
        None
        if bench.permits(case)
        else "it would call a tool that is not marked read-only (see --allow-tool)"
    )


def observe(trial: Trial, record: Record) -> Observation:
    exchange = exchange_of(trial.transcript)
    faults = sorted(
        (s for s in trial.judgement.sightings if s.cause.verdict.condemns), key=lambda s: s.cause.verdict.rank
    )
    # A control, a change or a bare case is about no fault in particular.
    about = record.rule if record.verdict is None or record.verdict.condemns else ""
    # What a dying server manages to say first is a matter of timing.
    if about and faults and faults[0].cause.verdict is Verdict.CRASH and faults[0].cause.rule != about:
        return Observation("blocked", f"it crashed: {faults[0].observed}", faults[0], exchange)
    # By rule, not by id: a bug that has only changed its error code or its traceback is not fixed.
    if found := next((one for one in faults if one.cause.rule == about or not about), None):
        return Observation("fails", f"{found.summary}: {found.observed}", found, exchange)
    outcome = compare.outcome(trial.dialogue)
    return Observation("passes", compare.describe(outcome, record.key) if outcome else "", None, exchange)
