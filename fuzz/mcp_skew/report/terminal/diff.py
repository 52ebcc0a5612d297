"""What `diff` prints: its release notes, with what fails the run first."""

from collections.abc import Iterator
from itertools import product

from mcp_skew.model.report import Report
from mcp_skew.report import release_notes
from mcp_skew.report.details import places_of, rates_of
from mcp_skew.report.release_notes import Entry, Section
from mcp_skew.report.terminal import findings
from mcp_skew.report.terminal.baseline import add_baseline
from mcp_skew.report.terminal.coverage import add_coverage, add_footer
from mcp_skew.report.terminal.page import Page
from mcp_skew.report.terminal.verdict import Effect, Step, Summary, effects, fix_step, standing_remarks
from mcp_skew.report.text import clipped, few, listed, plural
from mcp_skew.triage.readable import steps_of

_NOUNS = {"New": "new fault", "Fixed": "fixed fault"}
# These are in full even where --fail-on or --owner lets them pass.
_SERIOUS = ("New", "Breaking changes")
# More entries in full than this fill a screen, so their titles are listed first.
_FEW = 2
_BRIEF = 70


def _sections(report: Report) -> Iterator[tuple[Effect, Section]]:
    """Those of the release notes, split by what their entries do to the run."""
    effect_of = effects(report)
    sections = sorted(release_notes.sections(report), key=lambda one: one.heading not in _SERIOUS)

    def worst(entry: Entry) -> Effect:
        return min((effect_of[one.id] for one in entry.findings), key=list(Effect).index)

    for effect, section in product(Effect, sections):
        if own := tuple(one for one in section.entries if worst(one) is effect):
            yield effect, Section(section.heading, own)


def _counted(section: Section) -> str:
    noun = _NOUNS.get(section.heading) or section.heading.lower().removesuffix("s")
    return plural(len(section.entries), noun)


def summary(report: Report) -> Summary:
    assert report.sides is not None
    parts = list(_sections(report))
    worst = parts[0][0] if parts else Effect.NONE
    serious = [section for effect, section in parts if effect is worst is not Effect.NONE]
    others = [section for _, section in parts[len(serious) :]]
    sides = f"from {report.sides[0]} to {report.sides[1]}"
    remarks = (
        f"Not failing the run: {listed([*map(_counted, others)])}." * bool(others),
        *standing_remarks(report),
        release_notes.shared_line(report),
    )
    if serious:
        found = f"{listed([*map(_counted, serious)])} {sides}" + ", not confirmed" * (
            worst is Effect.DOUBTFUL
        )
        return Summary(found, fix_step(serious[0].entries[0].finding, report), remarks)
    if others:
        step = Step("check that what changed is what you meant to change.")
        return Summary(f"no difference {sides} fails the run", step, remarks)
    is_same = not any(map(report.accepted, report.findings))
    found = f"nothing new, fixed or changed {sides}" + ", beyond the baseline" * (not is_same)
    return Summary(found, Step("nothing is required."), remarks)


def add_body(page: Page, report: Report, verbose: bool) -> None:
    for effect, section in _sections(report):
        page.heading(f"{effect.value}: {_counted(section)}", effect.style)
        is_serious = effect is not Effect.NONE or section.heading in _SERIOUS
        _add_entries(page, section, report, in_full=verbose or is_serious)
    findings.add_flaky(page, report)
    add_baseline(page, report, verbose)
    add_coverage(page, report, verbose)
    add_footer(page, report, verbose)


def _add_entries(page: Page, section: Section, report: Report, *, in_full: bool) -> None:
    for entry in section.entries:
        if not in_full:
            _add_in_brief(page, entry)
        elif len(section.entries) > _FEW:
            findings.add_in_brief(page, entry.finding)
    for entry in section.entries if in_full else ():
        _add_in_full(page, entry, report)


def _add_in_full(page: Page, entry: Entry, report: Report) -> None:
    finding, failure = entry.finding, entry.finding.failure
    page.gap()
    page.beside([findings.label(finding)], entry.title, "bold")
    page.field("id", entry.ids + f" ({failure.basis})" * bool(failure.basis))
    page.field("code", str(failure.location or ""))
    page.field("sent", *findings.at_most(steps_of(finding.case)))
    page.field("old", entry.old)
    page.field("new", entry.new)
    page.field("witness", failure.witness)
    page.field("expected", "" if finding.groups else failure.expected)
    page.field("also", *findings.at_most([*entry.also, *finding.merged]))
    page.field("where", "" if entry.also else few(tuple(places_of(finding, report)), 10))
    page.field("race", *rates_of(finding))
    page.field("seen in", entry.scope + "; not confirmed" * (finding.standing == "unconfirmed"))
    page.pasteable("" if finding.groups else failure.cite, finding.replay)


def _add_in_brief(page: Page, entry: Entry) -> None:
    finding = entry.finding
    is_said = not finding.groups or entry.old in entry.title or entry.new in entry.title
    sides = "" if is_said else f"{clipped(entry.old, _BRIEF)} -> {clipped(entry.new, _BRIEF)}"
    unconfirmed = "; not confirmed" * (finding.standing == "unconfirmed")
    findings.add_in_brief(page, finding, sides, f"{entry.ids}; {entry.scope}{unconfirmed}")
