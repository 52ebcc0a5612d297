"""What `run` and `fuzz` print."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from mcp_skew.model.finding import Finding
from mcp_skew.model.identity import Verdict
from mcp_skew.model.ownership import Owner
from mcp_skew.model.report import Report
from mcp_skew.report import handler_table
from mcp_skew.report.outliers import outliers
from mcp_skew.report.ownership import CLEAR, has_own_server, is_own_server_clear
from mcp_skew.report.terminal import findings
from mcp_skew.report.terminal.baseline import add_baseline
from mcp_skew.report.terminal.coverage import add_coverage, add_footer
from mcp_skew.report.terminal.matrix import Matrix
from mcp_skew.report.terminal.page import Page
from mcp_skew.report.terminal.verdict import (
    Effect,
    Step,
    Summary,
    counted,
    effects,
    fix_step,
    named,
    standing_remarks,
)
from mcp_skew.report.text import plural

_OWNERS = {
    Owner.SERVER: "in your server",
    Owner.UNKNOWN: "in your server or its SDK",
    Owner.SDK: "in the SDK",
}
# More findings in full than this fill a screen, so their titles are listed first.
_FEW = 2
# Of each grade. Two major versions differ in dozens of ways, and `diff` is the command for those.
_MOST_CHANGES = 5


@dataclass(frozen=True)
class Section:
    effect: Effect
    owner: Owner | None
    """None where there are only SDKs, which own everything."""
    is_in_corpus: bool
    findings: tuple[Finding, ...]

    @property
    def heading(self) -> str:
        kinds = (
            _OWNERS[self.owner] if self.owner else "",
            "already in the shipped corpus" * self.is_in_corpus,
        )
        return f"{', '.join(filter(None, (self.effect.value, *kinds)))} ({len(self.findings)})"

    def deserves_space(self, finding: Finding) -> bool:
        if self.is_in_corpus or self.owner is Owner.SDK:
            return False
        if self.owner is Owner.SERVER and finding.verdict.condemns:
            return True
        return self.effect is not Effect.NONE or finding.verdict.rank <= Verdict.VIOLATION.rank


def sections(report: Report) -> Iterator[Section]:
    """What fails the run comes first, and within that the user's own code. What is accepted is left out."""
    effect_of, by_owner = effects(report), has_own_server(report)
    alike: dict[tuple[Effect, Owner | None, bool], list[Finding]] = {}
    for one in (one for one in report.findings if not report.accepted(one)):
        alike.setdefault((effect_of[one.id], one.owner if by_owner else None, one.is_in_corpus), []).append(
            one
        )
    for key in product(Effect, (None, *_OWNERS), (False, True)):
        if key in alike:
            yield Section(*key, tuple(alike[key]))


def summary(report: Report) -> Summary:
    parts = list(sections(report))
    worst = parts[0].effect if parts else Effect.NONE
    listed = [one for part in parts for one in part.findings]
    serious = [one for part in parts if part.effect is worst is not Effect.NONE for one in part.findings]
    others = listed[len(serious) :]
    yours = [one for one in listed if one.owner is Owner.SERVER and one.verdict.condemns]
    remarks = (
        f"Not failing the run: {counted(others)}." * bool(others),
        f"In your own code: {len(yours)} of {plural(len(listed), 'finding')}." * bool(yours),
        CLEAR * is_own_server_clear(report),
        *standing_remarks(report),
    )
    if serious:
        targets = [target for target in report.targets if any(target.name in one.targets for one in serious)]
        found = f"{counted(serious)} in {named(targets)}" + ", not confirmed" * (worst is Effect.DOUBTFUL)
        return Summary(found, fix_step(serious[0], report), remarks)
    cases = plural(sum(target.counts.cases for target in report.reached), "case")
    found = "no finding fails the run" if report.findings else "no findings"
    return Summary(
        f"{found}, in {cases} on {named(report.reached)}", _step_after_passing(report, others), remarks
    )


def _step_after_passing(report: Report, others: Sequence[Finding]) -> Step:
    warnings = [one for one in others if one.verdict is Verdict.WARNING and one.owner in report.owners]
    if has_own_server(report):
        warnings = [one for one in warnings if one.owner is not Owner.SDK]
    if warnings and report.fail_on == Verdict.VIOLATION:
        more = ", and raise --budget to test the rest" * report.budget_exhausted
        return Step(f"read the {counted(warnings)}{more}. To fail on warnings too, add `--fail-on warning`.")
    if any(handler_table.untested_line(rows) for _, rows in handler_table.tables(report)):
        return Step("get every handler tested. The table of handlers says what each one needs.")
    if report.budget_exhausted:
        return Step("raise --budget, to test what there was no time for.")
    if any(one.has_untested_guard for one in report.started):
        return Step("run it again with `--mode auth`, to test what it does without a good token.")
    if report.baseline and report.baseline.stale and report.baseline.added is None:
        return Step("drop what is stale from the baseline, with --update-baseline.")
    return Step("nothing is required.")


def add_body(page: Page, report: Report, verbose: bool) -> None:
    matrix = Matrix(page, report) if len(report.started) > 1 else None
    for section in sections(report):
        _add_section(page, section, report, matrix, verbose)
    findings.add_flaky(page, report)
    _add_outliers(page, report)
    if report.findings and not verbose:
        _add_replay_hint(page, report)
    add_baseline(page, report, verbose)
    add_coverage(page, report, verbose)
    add_footer(page, report, verbose)


def _add_section(page: Page, section: Section, report: Report, matrix: Matrix | None, verbose: bool) -> None:
    is_whole = verbose or section.effect is not Effect.NONE
    listed, unlisted = (section.findings, Counter[str]()) if is_whole else _shortened(section)
    in_full = [one for one in listed if verbose or section.deserves_space(one)]
    rows = listed if matrix or len(in_full) > _FEW else [one for one in listed if one not in in_full]

    def remarks(finding: Finding) -> list[str]:
        return [] if finding in in_full else findings.remarks(finding, report)

    page.heading(section.heading, section.effect.style)
    if matrix and rows:
        matrix.add_rows(rows, remarks)
    else:
        for finding in rows:
            findings.add_in_brief(page, finding, *remarks(finding))
    if unlisted:
        counts = ", ".join(f"{number:,} {grade}" for grade, number in unlisted.items())
        page.prose(f"More changes, which -v lists: {counts}.", "dim")
    for finding in in_full:
        findings.add_in_full(page, finding, report)


def _shortened(section: Section) -> tuple[tuple[Finding, ...], Counter[str]]:
    """Every fault and the first changes of each grade, and then how many changes that leaves out."""
    listed, seen, unlisted = [], Counter[str](), Counter[str]()
    for finding in section.findings:
        seen[finding.grade or ""] += 1
        if finding.grade and (finding.is_minor or seen[finding.grade] > _MOST_CHANGES):
            unlisted[finding.grade] += 1
        else:
            listed.append(finding)
    return tuple(listed), unlisted


def _add_replay_hint(page: Page, report: Report) -> None:
    """One command stands for those of all the findings that are in brief."""
    brief = (one for part in sections(report) for one in part.findings if not part.deserves_space(one))
    if example := next((one.replay for one in brief if one.replay), ""):
        page.gap()
        page.prose("To see the messages of a finding, replay its id on a target that shows it:", "dim")
        page.pasteable(example)


def _add_outliers(page: Page, report: Report) -> None:
    for names, own in outliers(report).items():
        page.heading(f"Where {', '.join(names)} stands alone")
        for one in own:
            remark = f"{one.finding.id}; it alone {one.how}, against {one.others} other SDKs"
            findings.add_in_brief(page, one.finding, remark)
