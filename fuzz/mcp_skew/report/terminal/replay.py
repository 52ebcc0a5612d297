"""What `replay` prints."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mcp_skew.model.report import Replayed, Report
from mcp_skew.report.terminal.page import LABEL_WIDTH, Page
from mcp_skew.report.terminal.verdict import Step, Summary, named
from mcp_skew.report.text import clipped, plural

# In the order in which they are printed.
_STYLES = {
    "regressed": "bold red",
    "fixed": "green",
    "still fails": "yellow",
    "passes": "green",
    "not applicable": "dim",
}
_MARGIN = max(map(len, _STYLES)) + 2
_DETAIL = 160
# With so few cases, the reader wants to see what happened.
_FEW = 3


def summary(report: Report) -> Summary:
    replays = report.replays or ()
    targets = named(report.started)
    remarks = (
        f"{plural(len(replays), 'result')} ({_counts(replays)})." * bool(replays),
        *_comparisons(replays),
    )
    statuses = {one.status for one in replays}
    if failed := [one for one in replays if one.failed]:
        names = named(
            [target for target in report.targets if any(one.target == target.name for one in failed)]
        )
        found = f"{plural(len(failed), 'case')} went against the record on {names}"
        if "regressed" in statuses:
            return Summary(
                found, Step("fix what regressed. If it is meant, run again with --record."), remarks
            )
        return Summary(found, Step("correct the files, by running again with --record."), remarks)
    if "still fails" in statuses:
        # The verdict is green though a fault shows, so the first line has to say both.
        known = sum(one.status == "still fails" for one in replays)
        found = f"nothing regressed on {targets}, but {plural(known, 'known fault')} showed again"
        return Summary(found, Step('fix what "still fails", and replay it until it is "fixed".'), remarks)
    step = (
        "keep the fix: replay the saved file with --record."
        if "fixed" in statuses
        else "nothing is required."
    )
    return Summary(f"nothing regressed on {targets}", Step(step), remarks)


def _counts(replays: Sequence[Replayed]) -> str:
    counts = Counter(one.status for one in replays)
    return ", ".join(f"{status}: {counts[status]}" for status in _STYLES if counts[status])


def _comparisons(replays: Sequence[Replayed]) -> Iterator[str]:
    """A change breaks no rule on any one target, so what counts is whether the targets agree."""
    seen: dict[str, list[str]] = {}
    for one in replays:
        if one.saved.at and one.seen.state == "passes":
            seen.setdefault(one.name, []).append(one.seen.detail)
    for name, details in seen.items():
        if len(details) > 1 and len(seen) <= _FEW:
            yield f"{name} is a change, and the targets {'differ' if len({*details}) > 1 else 'agree'} there."


def add_body(page: Page, report: Report, verbose: bool) -> None:
    replays = sorted(report.replays or (), key=lambda one: (not one.failed, list(_STYLES).index(one.status)))
    failed = {one.target for one in replays if one.failed}
    for target in sorted(report.started, key=lambda one: one.name not in failed):
        own = [one for one in replays if one.target == target.name]
        page.heading(target.name)
        unlisted = []
        for one in own:
            if verbose or one.failed or len(own) <= _FEW:
                _add_in_full(page, one)
            elif one.notes or one.status in ("fixed", "still fails"):
                _add_in_brief(page, one)
            else:
                unlisted.append(one)
        _add_counts(page, unlisted)
        for note in (*target.notes, *["nothing was played"] * (not own)):
            page.message(f"- {note}", "dim")
    for note in report.notes:
        page.message(note)


def _add_counts(page: Page, unlisted: Sequence[Replayed]) -> None:
    """Those that pass are one line, and those that do not apply are one for each reason."""
    reasons = Counter((one.status, one.seen.detail * (one.status == "not applicable")) for one in unlisted)
    for (status, reason), number in reasons.items():
        text = ": ".join(filter(None, (plural(number, "case"), clipped(reason, _DETAIL))))
        page.beside([(f"{status:<{_MARGIN}}", _STYLES[status])], text)


def _add_in_brief(page: Page, one: Replayed) -> None:
    _add_title(page, one, clipped(one.saved.summary, _DETAIL))


def _add_in_full(page: Page, one: Replayed) -> None:
    is_titled_by_case = one.status == "fixed" and one.saved.summary
    _add_title(page, one, one.saved.summary if is_titled_by_case else one.seen.detail or one.saved.summary)
    page.field("why", one.why_it_fails * one.failed, indent=_MARGIN - LABEL_WIDTH)
    for word, text in one.evidence:
        if word == "spec":
            page.pasteable(text)
        else:
            page.field(word, text, indent=_MARGIN - LABEL_WIDTH)
    page.gap()


def _add_title(page: Page, one: Replayed, title: str) -> None:
    style = "bold red" if one.failed else _STYLES[one.status]
    page.beside([(f"{one.status:<{_MARGIN}}", style)], title or one.name)
    page.prose(one.name if title else "", "dim", indent=_MARGIN)
    for note in one.notes:
        page.prose(f"note: {note}", "yellow", indent=_MARGIN)
