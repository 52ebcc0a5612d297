"""How many of the clauses that bind each target a run checked, in the words that all reports share."""

from collections.abc import Iterator
from itertools import groupby

from mcp_skew.model.identity import Basis
from mcp_skew.model.report import Report, TargetReport
from mcp_skew.oracle.ledger.tally import Tally, tallies

HEADS = ("Revision", "Role", "Level", "Checked", "Rule not exercised", "Not visible", "Not yet checked")
EXPLANATION = "A clause is checked if a rule for it was exercised on that revision, whether it passed or not."


def rows(report: Report) -> list[tuple[tuple[str, ...], list[str]]]:
    """The cells under `HEADS`, with the targets that they hold for. Many releases share most rows."""
    names: dict[Tally, list[str]] = {}
    for target in report.targets:
        for tally in tallies(target):
            names.setdefault(tally, []).append(target.name)
    in_order = sorted(names, key=lambda one: (one.revision, one.role, one.level))
    return [(_cells(tally), names[tally]) for tally in in_order]


def _cells(tally: Tally) -> tuple[str, ...]:
    others = (tally.not_exercised, tally.not_visible, tally.not_yet_checked)
    return tally.revision, _role(tally), tally.level, _checked(tally), *map(str, others)


def _role(tally: Tally) -> str:
    return f"{tally.role} over {' and '.join(tally.transports)}"


def _checked(tally: Tally) -> str:
    return f"{tally.checked} of {tally.total}" + f" ({tally.checked_in_part} in part)" * bool(
        tally.checked_in_part
    )


def lines(target: TargetReport) -> Iterator[str]:
    return map(_in_full, tallies(target))


def totals(target: TargetReport) -> Iterator[str]:
    """The MUSTs of each role. A clause counts once for each revision that has it."""
    for role, own in groupby(
        (one for one in tallies(target) if one.level is Basis.MUST), lambda one: one.role
    ):
        musts = list(own)
        checked, total = sum(one.checked for one in musts), sum(one.total for one in musts)
        yield f"{checked} of {total} {role} MUSTs checked" + f", over {len(musts)} revisions" * (
            len(musts) > 1
        )


def _in_full(tally: Tally) -> str:
    return (
        f"{tally.level}s of {tally.revision} for a {_role(tally)}: checked {_checked(tally)}, "
        f"rule not exercised {tally.not_exercised}, not visible {tally.not_visible}, "
        f"not yet checked {tally.not_yet_checked}"
    )
