"""Prove the differences of one pair of targets: repeat them, pick and shrink a case for each, and repeat that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from time import monotonic

from hypothesis_mcp.case import Case, messages
from hypothesis_mcp.jsontext import pointer
from mcp_skew.model.finding import Line, Place
from mcp_skew.model.identity import Cause, Grade
from mcp_skew.oracle.compare import Comparison, Difference, compared, describe
from mcp_skew.oracle.compare.titles import outcome_of
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.triage.contrast import Pair
from mcp_skew.triage.explained import KnownFaults, first_repeated
from mcp_skew.triage.readable import exchange_of
from mcp_skew.triage.repeats import BRIEF, THOROUGH, Effort, Repeats
from mcp_skew.triage.shrink import shrink
from mcp_skew.triage.suspects import order

_CALLS = {"tool": "tools/call", "prompt": "prompts/get"}
# For each cause and place, in case the best proves to be noise.
_CASES = 2
# Bytes that are read at a glance.
_SHORT = 300


@dataclass(frozen=True)
class Change:
    """A difference, with the case that shows it."""

    pair: Pair
    case: Case
    difference: Difference
    exchanges: tuple[tuple[Line, ...], tuple[Line, ...]] = ((), ())
    described: tuple[str, str] = ("", "")
    """What each side has there, to tell which of them a third target is like."""
    same_as: tuple[Difference, ...] = ()
    """Differences on other inputs that have this cause."""
    is_shrunk: bool = False

    @property
    def order(self) -> tuple[object, ...]:
        """Best first."""
        return not self.is_shrunk, len(self.difference.traits), order(self.case), self.difference.where or ""


@dataclass
class Proven:
    changes: list[Change] = field(default_factory=list)
    spread: list[tuple[Cause, Place]] = field(default_factory=list)
    """For findings that both targets have, cases on which only the new one shows them."""
    varying: set[str] = field(default_factory=set)
    unrepeated: int = 0
    """The cases that differed in the search, and not when they were played again."""


async def prove(
    old: CaseRunner,
    new: CaseRunner,
    known: KnownFaults,
    cases: Sequence[Case],
    shrink_until: float,
    effort: Effort = THOROUGH,
) -> Proven:
    pair, repeats = known.pair, Repeats(old, new, known.pair.relation)

    def is_of_interest(comparison: Comparison) -> bool:
        return bool(known.unexplained(comparison) or known.spread(comparison))

    def changes_in(some: Iterable[Case]) -> list[Change]:
        found = (Change(pair, c, one) for c in some for one in known.unexplained(repeats.comparisons[c]))
        return sorted(found, key=lambda one: one.order)

    # A few plays of every case weed out most of the noise, and leave a few cases for each cause and place.
    differing = await repeats.play(cases, effort.first_look, is_of_interest)
    chosen = _best(_without_repeats(changes_in(differing)), _CASES)
    # The best case of each cause is shrunk. Then it, and the best of each other place, gets the full proof.
    leaders = [one for one in _best(chosen, 1, by_place=False) if one.difference.grade is not Grade.COSMETIC]
    leaders = [one for one in leaders if effort is not BRIEF or not _is_plain(one)]
    shrunk = await _shrink_all(repeats, known, leaders, shrink_until)
    firsts = [one.case for one in _best(chosen, 1) if one not in leaders]
    spreading = _spreading(known, repeats, differing).values()
    sure = await repeats.play([*shrunk, *firsts, *spreading], effort.proof, is_of_interest)
    found = [_with_origins(one, shrunk) for one in changes_in(sure)]
    # Shrinking can end at noise, and so can the choice of a case.
    shown = {(one.cause, one.where) for change in found for one in (change.difference, *change.same_as)}
    others = (one.case for one in chosen if (one.difference.cause, one.difference.where) not in shown)
    found += changes_in(await repeats.play(others, effort.proof, is_of_interest))
    varying = {key for comparison in repeats.comparisons.values() for key in comparison.varying}
    vanished = {case for case in cases if not repeats.comparisons.get(case, Comparison()).varying} - {
        *differing
    }
    proven = Proven(varying=varying, unrepeated=len(vanished))
    # What is left is reported once for each cause and place.
    for change in _best(_without_repeats(sorted(found, key=lambda one: one.order)), 1):
        proven.changes.append(
            await _with_witness(repeats, _with_plays(change, repeats.plainest_plays(change.case)))
        )
    for (cause, where), case in _spreading(known, repeats, sure).items():
        played = repeats.plainest_plays(case)[1]
        failure = next(one for one in played.judgement.failures if (one.cause, one.where) == (cause, where))
        place = Place(failure, played.case, pair.new, exchange_of(played.trace, failure))
        proven.spread.append((known.shared(cause) or cause, place))
    return proven


def _is_plain(change: Change) -> bool:
    """True if shrinking could only shorten the case, and not change its cause."""
    steps, difference = change.case.sends, change.difference
    return (
        len(change.case.steps) == 1
        and len(steps[0].data) < _SHORT
        and not (difference.traits or difference.kinds)
    )


async def _shrink_all(
    repeats: Repeats, known: KnownFaults, changes: list[Change], until: float
) -> dict[Case, list[Difference]]:
    """Each case that came of it, with the differences that were shrunk to that."""
    shrunk: dict[Case, list[Difference]] = {}

    async def shrink_one(change: Change) -> None:
        is_worth_it = monotonic() < until and repeats.is_cheap(change.case)
        case = await _shrunk(repeats, known, change) if is_worth_it else change.case
        shrunk.setdefault(case, []).append(change.difference)

    await repeats.each(shrink_one, changes)
    return shrunk


def _best(changes: Iterable[Change], most: int, *, by_place: bool = True) -> list[Change]:
    """The first few of each cause, and of each of its places. A call that ends in another way always has its own."""
    kept: dict[object, list[Change]] = {}
    for change in changes:
        one = change.difference
        kept.setdefault((one.cause, one.where if by_place or one.kinds else None), []).append(change)
    return [change for alike in kept.values() for change in alike[:most]]


def _without_repeats(changes: Sequence[Change]) -> list[Change]:
    """Drop each change that says nothing new, and note it in the `same_as` of the one that says it."""
    distinct = [
        *{
            (one.difference.cause, one.difference.where, one.difference.method): one.difference
            for one in changes
        }.values()
    ]
    repeated = {id(change): first_repeated(change.difference, distinct) for change in changes}
    kept = []
    for change in (one for one in changes if repeated[id(one)] is None):
        own = (one for one in changes if (to := repeated[id(one)]) and to.cause == change.difference.cause)
        kept.append(replace(change, same_as=(*change.same_as, *(one.difference for one in own))))
    lost = {one.cause for change in kept for one in change.same_as if change.is_shrunk}
    return [
        change
        for change in kept
        if change.is_shrunk or change.difference.cause not in lost or not change.difference.kinds
    ]


def _spreading(
    known: KnownFaults, repeats: Repeats, cases: Iterable[Case]
) -> dict[tuple[Cause, str | None], Case]:
    """The best case for each shared fault and place at which only the new target shows it."""
    ranked = sorted(cases, key=order, reverse=True)
    return {fault: case for case in ranked for fault in known.spread(repeats.comparisons[case])}


def _is_like(found: Difference, wanted: Difference) -> bool:
    """True for the same difference, or for it on an input that is less unusual."""
    if (found.cause, found.where) == (wanted.cause, wanted.where):
        return True
    if not found.kinds or (found.kinds, found.method) != (wanted.kinds, wanted.method) or found.relisted:
        return False
    return (
        found.traits < wanted.traits
        if found.traits
        else bool(found.where and not (wanted.traits or wanted.where))
    )


async def _shrunk(repeats: Repeats, known: KnownFaults, change: Change) -> Case:
    wanted = change.difference

    async def differs(case: Case) -> bool:
        nonlocal wanted
        played = await repeats.once(case) if repeats.is_cheap(case) else None
        if not (played and (old := played[0].outcome) and (new := played[1].outcome)):
            return False
        found = known.unexplained(compared([old], [new], known.pair.relation))
        like = next((one for one in found if _is_like(one, wanted) and one.relisted == wanted.relisted), None)
        wanted = like or wanted
        return like is not None

    return await shrink(change.case, differs)


def _with_origins(change: Change, shrunk: dict[Case, list[Difference]]) -> Change:
    origins = [one for one in shrunk.get(change.case, ()) if _is_like(change.difference, one)]
    others = tuple(one for one in origins if one.cause != change.difference.cause)
    return replace(change, same_as=others, is_shrunk=bool(origins))


def _with_plays(change: Change, plays: tuple[CaseResult, CaseResult]) -> Change:
    at = change.difference.at
    old, new = (describe(one.outcome, "", at) if one.outcome else "" for one in plays)
    return replace(
        change, exchanges=(exchange_of(plays[0].trace), exchange_of(plays[1].trace)), described=(old, new)
    )


async def _with_witness(repeats: Repeats, change: Change) -> Change:
    """If both targets may be called with a schema's witness, what they do. A refusal becomes the change's case."""
    one, revision = change.difference, change.case.revision
    if not (one.is_witness_playable and one.item):
        return change
    kind, _, name = one.item.partition(":")
    case = messages.single(
        revision, messages.request(revision, _CALLS[kind], {"name": name, "arguments": one.witness})
    )
    plays = await repeats.once(case)
    if not (plays and (old := plays[0].outcome) and (new := plays[1].outcome)):
        return change
    before, after = old.turns[-1], new.turns[-1]
    said = (
        f"{text}; the witness gets {outcome_of(turn)}" for text, turn in ((one.old, before), (one.new, after))
    )
    one = replace(one, old=next(said), new=next(said))
    if before.token == after.token:
        return replace(change, difference=one)
    return _with_plays(replace(change, case=case, difference=replace(one, at=pointer((before.name,)))), plays)
