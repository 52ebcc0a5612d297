"""What every report begins with: the verdict, what was not tested, and the next step."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from mcp_skew.model.finding import Finding
from mcp_skew.model.identity import Verdict
from mcp_skew.model.ownership import Owner
from mcp_skew.model.report import Report, TargetReport
from mcp_skew.model.variant import AUTH_MODE
from mcp_skew.oracle.rules import RULES
from mcp_skew.report import handler_table
from mcp_skew.report.details import more_budget
from mcp_skew.report.outcome import Outcome, outcome_of
from mcp_skew.report.ownership import has_own_server
from mcp_skew.report.terminal.page import Page
from mcp_skew.report.text import listed, plural

_STYLES = {
    Outcome.PASSED: "bold green",
    Outcome.FAILED: "bold red",
    Outcome.UNDECIDED: "bold yellow",
    Outcome.INTERRUPTED: "bold yellow",
}
_NOUNS = {Verdict.INTENDED: "intended change"}
_NAMES = 70


class Effect(Enum):
    """What a finding does to the run, as a heading. Reports list findings in this order."""

    FAILS = "Fails the run"
    DOUBTFUL = "Would fail the run if confirmed"
    NONE = "Does not fail the run"

    @property
    def style(self) -> str:
        return "red" if self is Effect.FAILS else ""


def effects(report: Report) -> dict[str, Effect]:
    """By the id of each finding."""
    failing = {one.id: Effect.FAILS for one in report.failing}
    return {
        one.id: Effect.DOUBTFUL if report.would_fail(one) else Effect.NONE for one in report.findings
    } | failing


@dataclass(frozen=True)
class Step:
    """What to do next."""

    text: str
    replay: str = ""
    """The command that repeats the first failure."""


@dataclass(frozen=True)
class Summary:
    """What a command found, and what follows from that if nothing kept it from deciding."""

    found: str
    step: Step
    remarks: tuple[str, ...] = ()


def add_verdict(page: Page, report: Report, summary: Summary) -> None:
    outcome, step = outcome_of(report), summary.step
    so_far = f"So far: {summary.found}." if report.tested_anything or report.findings else ""
    if outcome is Outcome.INTERRUPTED:
        headline, step = f"Interrupted. {so_far}", Step("run it again to its end, for a verdict.")
    elif outcome is Outcome.UNDECIDED:
        reason, step = _obstacle(report)
        headline = f"Not decided: {reason}. {so_far or 'Nothing was tested.'}"
    else:
        headline = f"{outcome}: {summary.found}."
    page.prose(headline, _STYLES[outcome])
    page.prose(" ".join(filter(None, summary.remarks)))
    if gaps := list(_gaps(report)):
        page.prose(f"Not fully tested: {'; '.join(gaps)}.")
    page.beside([("Next: ", "bold")], step.text)
    if step.replay:
        page.prose("To replay the first failure:")
        page.pasteable(step.replay)


def add_obstacles(page: Page, report: Report) -> None:
    """The targets that did not start and the other problems, in full."""
    for target in report.targets:
        if target.cause is not None:
            first, _, rest = target.cause.partition("\n")
            page.gap()
            page.prose(
                first if target.wants_token and target.revisions else f"{target.name} did not start: {first}",
                "red",
            )
            if rest:
                page.message(rest, indent=2)
    for problem in report.problems:
        page.gap()
        page.message(problem, "red")


def _obstacle(report: Report) -> tuple[str, Step]:
    """What kept the run from deciding, and the way round it."""
    if dead := [target for target in report.targets if target.cause is not None]:
        if all(target.wants_token and target.revisions for target in dead):
            step = "give it credentials with --header, or add `--mode auth` for a verdict on its guard alone."
            return f"{named(dead)} asks for credentials, so only its guard was tested", Step(step)
        step = "raise --budget." if report.budget_exhausted else "fix the cause that is given, and run again."
        return f"{named(dead)} did not start", Step(step)
    if report.loss:
        return "access to the server was lost", Step("restore access to the server, and run again.")
    if report.problems:
        count = plural(len(report.problems), "problem")
        return f"{count} kept the run from completing", Step("fix that, and run again.")
    if report.inconclusive:
        return "the budget ran out too soon", Step(f"{more_budget(report)}.")
    if report.replays is not None:
        return "no case applies to any target", Step("name a target that has what the cases need.")
    if report.pairs is not None:
        return "no client could talk to a server", Step("name a client and a server that suit each other.")
    if report.fuzz:
        return "no input was played", Step("raise --time.")
    return "no target was reached as asked", Step("check --revision, --transport, --role and --mode.")


def _gaps(report: Report) -> Iterator[str]:
    """What a green verdict does not cover, as counts. The end of the report has the detail."""
    if report.replays is not None:
        if report.tested_anything and (
            skipped := sum(one.status == "not applicable" for one in report.replays)
        ):
            yield f"{plural(skipped, 'case')} did not apply"
        return
    if report.pairs is not None:
        if unsupported := sum(bool(one.unsupported) for one in report.pairs):
            yield f"{plural(unsupported, 'pair')} unsupported"
        if left_out := sum(bool(own.left_out) for one in report.pairs for own in one.operations):
            yield f"{plural(left_out, 'operation')} left out"
        return
    rows = [row for _, own in handler_table.tables(report) for row in own]
    if untested := {row.where for row in rows if not row.succeeded}:
        yield f"{len(untested)} of {plural(len({row.where for row in rows}), 'handler')} never succeeded"
    if any(one.has_untested_guard for one in report.started):
        yield "authorization, which needs `run --mode auth`"
    if why := next(filter(None, (one.why_no_guard_test for one in report.started)), None):
        yield f"authorization ({why})"
    rules = {rule for target in report.started for rule in target.not_verified}
    if {mode for target in report.started for _, mode in target.tested_in} == {AUTH_MODE}:
        yield "all that is not authorization"
        rules = {name for name in rules if name in RULES and RULES[name].mode == AUTH_MODE}
    if rules:
        yield f"{plural(len(rules), 'rule')} not verified" + " on some target" * (len(report.started) > 1)
    if unplayed := sum(target.counts.not_reached for target in report.targets):
        yield f"{plural(unplayed, 'case')} not reached"


def fix_step(finding: Finding, report: Report) -> Step:
    """For the first of the findings that fail a run."""
    if has_own_server(report) and all(one.owner is Owner.SDK for one in report.failing):
        upgrade = "upgrade the SDK where a fix is named, or " * any(one.fixed_in for one in report.failing)
        return Step(f"{upgrade}add --owner server, so that only faults in your own code fail the run.")
    flags = "--update-baseline" if report.baseline else "--baseline FILE --update-baseline"
    which = "it" if len(report.failing) == 1 else "them"
    return Step(f"fix {which}, or accept {which} with `{flags}`.", finding.replay)


def counted(findings: Iterable[Finding]) -> str:
    """Such as "1 crash and 2 violations", worst first."""
    counts = Counter(one.verdict for one in findings)
    return listed([plural(counts[one], _NOUNS.get(one, one)) for one in Verdict if counts[one]])


def named(targets: Sequence[TargetReport]) -> str:
    """As a number, if their names would take over the sentence."""
    text = listed(
        ["your server on " * bool(one.origin and one.origin.is_on_sdk) + one.name for one in targets]
    )
    return text if len(targets) == 1 or len(text) <= _NAMES else plural(len(targets), "target")


def standing_remarks(report: Report) -> Iterator[str]:
    """The findings that are bad enough to fail the run, or may be, and do not."""
    if accepted := sum(report.accepted(one) is not None for one in report.findings):
        yield f"The baseline accepts {plural(accepted, 'finding')}."
    if unconfirmed := sum(one.standing == "unconfirmed" for one in report.findings):
        yield f"There was no time to confirm {plural(unconfirmed, 'finding')}."
    if report.flaky:
        yield f"{plural(len(report.flaky), 'failure')} did not show again."
