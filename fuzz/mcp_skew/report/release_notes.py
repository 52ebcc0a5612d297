"""A gate's report as release notes, whatever they are written in: new, fixed, and then changes by grade."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mcp_skew.model.finding import Finding, Status
from mcp_skew.model.identity import Grade
from mcp_skew.model.report import Report
from mcp_skew.model.variant import Transport
from mcp_skew.report.text import few, listed, modes_suffix, plural, span


@dataclass(frozen=True)
class Entry:
    finding: Finding
    old: str
    new: str
    also: tuple[str, ...]
    """The titles of its other places, where they say something else."""
    twins: tuple[Finding, ...] = ()
    """The same over other transports, each with an id of its own."""

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.finding, *self.twins

    @property
    def ids(self) -> str:
        return ", ".join(one.id for one in self.findings)

    @property
    def title(self) -> str:
        return self.finding.failure.summary

    @property
    def label(self) -> str:
        """Its grade, or its verdict with the basis."""
        finding = self.finding
        basis = f" ({finding.failure.basis})" if finding.failure.basis else ""
        return f"{finding.grade or finding.verdict}{basis}{', not confirmed' * (finding.standing == 'unconfirmed')}"

    @property
    def scope(self) -> str:
        alike = self.findings
        transports = " and ".join(one.failure.cause.transport + modes_suffix(one.modes) for one in alike)
        revisions = tuple(sorted({revision for one in alike for revision in one.revisions}))
        return f"{self.finding.failure.cause.role} over {transports}, {span(revisions)}"


@dataclass(frozen=True)
class Section:
    heading: str
    entries: tuple[Entry, ...]


def sections(report: Report) -> list[Section]:
    """Those that are not empty. What a baseline accepts is left out."""
    listed = [one for one in report.findings if not report.accepted(one)]
    faults = [one for one in listed if one.verdict.condemns]
    groups = {
        "New": [one for one in faults if one.status is Status.NEW],
        "Fixed": [one for one in faults if one.status is Status.FIXED],
        **{f"{grade.capitalize()} changes": [one for one in listed if one.grade is grade] for grade in Grade},
    }
    return [Section(name, tuple(_entries(own, report))) for name, own in groups.items() if own]


def _entries(findings: Sequence[Finding], report: Report) -> Iterator[Entry]:
    """Within a verdict, what is in a tool, prompt or resource comes first."""
    alike: dict[object, list[Finding]] = {}
    for one in sorted(findings, key=lambda one: one.failure.cause.transport != Transport.STDIO):
        alike.setdefault((replace(one.failure.cause, transport=""), one.where, one.standing), []).append(one)

    def weight(finding: Finding) -> tuple[object, ...]:
        cause = finding.failure.cause
        return finding.verdict.rank, finding.is_minor, not finding.where, cause.role != "server", cause.key

    for first, *twins in sorted(alike.values(), key=lambda some: weight(some[0])):
        yield replace(_entry(first, report), twins=tuple(twins))


def _entry(finding: Finding, report: Report) -> Entry:
    assert report.sides is not None
    if finding.groups:
        old, new = (group.outcome for group in finding.groups[:2])
    else:
        old, new = (_on(finding, name) for name in report.sides)
    titles = dict.fromkeys(finding.places[where].failure.summary for where in sorted(finding.places))
    return Entry(finding, old, new, tuple(title for title in titles if title != finding.failure.summary))


def _on(finding: Finding, name: str) -> str:
    """What a target does with the case of a rule's finding."""
    if name in finding.targets:
        return finding.failure.observed
    if finding.spread:
        return "it has this fault too, but not on this input"
    if name in finding.unjudged_on or name not in finding.exchanges:
        return "not known: it lacks what the case needs, or fails in another way first"
    said = [text for word, text in finding.exchanges[name] if word != "sent"]
    return said[-1] if said else "no reply, and it goes on serving"


def shared_line(report: Report) -> str:
    """What both targets have is one line."""
    shared = [one for one in report.findings if one.status is Status.UNCHANGED and one.verdict.condemns]
    verdicts = [one.verdict for one in shared]
    counts = ", ".join(plural(verdicts.count(verdict), verdict) for verdict in dict.fromkeys(verdicts))
    return f"Both have {plural(len(shared), 'finding')} ({counts}); `run` shows them." if shared else ""


def coverage_lines(report: Report) -> Iterator[str]:
    """What was compared, and all that was not."""
    if not (compared := report.compared) or not (compared.cases or compared.untried):
        return
    yield f"Compared {plural(compared.cases, 'case')}."
    if compared.varying:
        yield f"Masked, as a target disagrees with itself there: {few(tuple(sorted(compared.varying)), 8)}."
    yield from _unrestarted(report)
    counts = {
        "Cases left out as repeats, or because a mode plays a sample (see --exhaustive)": compared.repeats,
        "Cases that differed once, and not when played again": compared.unrepeated,
        "Cases that only one target played in full": compared.one_sided,
        "Cases that differ in matters of taste, across families or transports": compared.taste,
        "Differences passed over, as enough like them were played again": compared.passed_over,
        "Places of a shared fault where the old target has no answer or item, summed over modes": compared.unmatched,
        "Faults of the old target that were not tried on the new one, summed over modes": compared.untried,
    }
    yield from (f"{what}: {number:,}." for what, number in counts.items() if number)


def coverage_in_brief(report: Report) -> Iterator[str]:
    """The same in a sentence or two."""
    if not (compared := report.compared) or not (compared.cases or compared.untried):
        return
    counts = {
        ("value", " masked as varying"): len(compared.varying),
        ("case", " left out as repeats"): compared.repeats,
        ("case", " that only one target played"): compared.one_sided,
        ("difference", " that did not repeat"): compared.unrepeated,
        ("difference", " of taste"): compared.taste,
        ("difference", " like others"): compared.passed_over,
        ("place", " of a shared fault"): compared.unmatched,
        ("fault", " of the old target"): compared.untried,
    }
    gaps = [plural(number, noun) + which for (noun, which), number in counts.items() if number]
    yield f"Compared {plural(compared.cases, 'case')}." + f" Not compared: {listed(gaps)}." * bool(gaps)
    yield from _unrestarted(report)


def _unrestarted(report: Report) -> Iterator[str]:
    are_urls = all(one.origin and one.origin.kind == "url" for one in report.targets)
    if are_urls and any(one.grade for one in report.findings):
        yield "Neither URL could be restarted, so a value that a server draws once at its start shows as a change."


def verdict_line(report: Report) -> str:
    counts = (
        f"{len(one.entries)} {one.heading.lower().removesuffix(' changes')}" for one in sections(report)
    )
    found = ", ".join(counts) or "nothing new, fixed or changed"
    if report.interrupted:
        return f"Interrupted: {found} so far."
    is_untested = any(target.cause for target in report.targets) or not report.tested_anything
    if is_untested or report.inconclusive or report.problems:
        return f"Not decided: {'not everything was compared' if is_untested else found}."
    return f"{'Failed' if report.failing else 'Passed'}: {found}."
