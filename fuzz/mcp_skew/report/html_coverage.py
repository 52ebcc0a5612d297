"""What a run could not check, folded so that sixty targets with one reason take one line."""

from collections.abc import Iterator

from mcp_skew.model.report import Report
from mcp_skew.report import clause_counts
from mcp_skew.report.html_matrix import Matrix


def gaps(report: Report, matrix: Matrix) -> list[tuple[list[str], str, str]]:
    """Rules, saved cases or tools, why they were left out, and on which targets. The widest come first."""
    targets: dict[tuple[str, str], list[str]] = {}
    for target, what, reason in _unverified(report):
        targets.setdefault((what, reason), []).append(target)
    alike: dict[tuple[str, frozenset[str]], list[str]] = {}
    for (what, reason), names in targets.items():
        alike.setdefault((reason, frozenset(names)), []).append(what)
    everyone = {column.name for column in matrix.started}
    return [
        (own, reason, "all that started" if len(names) > 1 and names == everyone else matrix.name(names))
        for (reason, names), own in sorted(alike.items(), key=lambda item: (-len(item[0][1]), item[0][0]))
    ]


def _unverified(report: Report) -> Iterator[tuple[str, str, str]]:
    for target in report.targets:
        yield from ((target.name, rule, reason) for rule, reason in target.not_verified.items())
        for tool in target.tools_left_alone:
            yield target.name, tool, "a tool that is not marked read-only (see --allow-tool)"
    for one in report.replays or ():
        if one.status == "not applicable":
            yield one.target, one.name, one.seen.detail


def skips(report: Report, matrix: Matrix) -> list[tuple[str, str, int, str]]:
    """Each rule and its reason for not judging, how often in all, and on which targets."""
    times: dict[tuple[str, str], dict[str, int]] = {}
    for target in report.targets:
        for skip, number in target.counts.not_judged.items():
            times.setdefault(skip, {})[target.name] = number
    return [(*skip, sum(own.values()), matrix.name(own)) for skip, own in sorted(times.items())]


def clauses(report: Report, matrix: Matrix) -> list[tuple[str, ...]]:
    """The counts of clauses, each followed by the targets that it holds for."""
    return [(*cells, matrix.name(names)) for cells, names in clause_counts.rows(report)]


def failures(matrix: Matrix) -> list[tuple[str, str]]:
    """The targets that did not start, with each distinct cause."""
    names: dict[str, list[str]] = {}
    for column in matrix.columns:
        if column.target.cause is not None:
            names.setdefault(column.target.cause, []).append(column.name)
    return [(matrix.name(own), cause) for cause, own in names.items()]
