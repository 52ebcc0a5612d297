"""Fold what triage has shown on each target into one finding for each cause. No I/O happens here."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from hypothesis_mcp.case import Case
from hypothesis_mcp.jsontext import get
from mcp_skew.model.finding import METHOD, Finding, Group, Place
from mcp_skew.model.identity import Cause
from mcp_skew.model.variant import DEFAULT_MODE
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.triage.confirm import CrossCheck
from mcp_skew.triage.suspects import Example, Suspect, order

Targets = Mapping[str, ProbedTarget]
Checks = Mapping[str, CrossCheck]
"""Of one finding, by the name of each variant."""


class Evidence(NamedTuple):
    """What a suspect on one variant turned out to be."""

    name: str
    suspect: Suspect
    example: Example


def by_cause(evidence: Iterable[Evidence]) -> Iterator[tuple[Evidence, list[Evidence]]]:
    """For each cause, the best piece and all of them. What was not reproduced is kept apart from what was."""
    proven: dict[Cause, list[Evidence]] = {}
    unproven: dict[Cause, list[Evidence]] = {}
    for piece in evidence:
        kept = proven if piece.example.reproduced else unproven
        kept.setdefault(piece.example.failure.cause, []).append(piece)
    _drop_needless_traits(proven)
    for cause, pieces in unproven.items():
        proven_on = {piece.name for piece in proven.get(cause, ())}
        # Beside a cause that was reproduced, what is left to tell is the places at which it was not.
        pieces[:] = [piece for piece in pieces if piece.name not in proven_on or piece.example.places]
    for cause, pieces in (*proven.items(), *unproven.items()):
        if own := [piece for piece in pieces if piece.example.failure.cause == cause]:
            # The case that fails on the most targets speaks best for all of them.
            shares = Counter(piece.example.case for piece in own)
            ranks = [(len({*e.defects}), -shares[e.case], order(e.case), name) for name, _, e in own]
            yield own[ranks.index(min(ranks))], pieces


def _drop_needless_traits(proven: dict[Cause, list[Evidence]]) -> None:
    """Where one trait is enough to make a target fail, the same failure with more of them is no news."""
    causes = sorted((one for one in proven if one.traits), key=lambda one: (len(one.traits), one.id))
    for index, cause in reversed(list(enumerate(causes))):
        for piece in list(proven[cause]):
            for simpler in causes[:index]:
                if simpler.explains(cause) and any(other.name == piece.name for other in proven[simpler]):
                    proven[cause].remove(piece)
                    proven[simpler].append(piece)
                    break


def finding_of(best: Example, pieces: Sequence[Evidence], targets: Targets) -> Finding:
    """Not yet confirmed."""
    counts: Counter[str] = Counter()
    for name, suspect, _ in pieces:
        counts[name] += suspect.count
    methods = {method for piece in pieces for method in piece.suspect.methods}
    # The best example's place and exchange come first, and so are the ones that are kept.
    ranked = sorted(pieces, key=lambda piece: (piece.example.case != best.case, piece.example.order))
    places: dict[str, Place] = {}
    for name, example in ((piece.name, one) for piece in ranked for one in _at_each_place(piece, best)):
        if (where := example.failure.place) and where not in places:
            tools = tools_called(example.case, [targets[name]])
            places[where] = Place(example.failure, example.case, name, example.exchange, tools)
    methods.update(place.removeprefix(METHOD) for place in places if place.startswith(METHOD))
    aliases = {alias for piece in pieces for alias in piece.example.failure.aliases}
    aliases.update(*(one.suspect.aliases for one in pieces if one.suspect.cause == best.failure.cause))
    return Finding(
        best.failure,
        best.case,
        targets=tuple(name for name in targets if name in counts),
        tools=tools_called(best.case, (targets[name] for name in counts)),
        methods=tuple(sorted(methods | {best.failure.method or ""} - {""})),
        revisions=tuple(sorted({revision for piece in pieces for revision in piece.suspect.revisions})),
        count=max(counts.values()),
        standing="unconfirmed",
        exchanges={name: example.exchange for name, _, example in reversed(ranked) if example.exchange},
        places=places,
        aliases=tuple(sorted(aliases.union(best.failure.aliases) - {best.failure.cause.id})),
        seen_as=frozenset(piece.suspect.cause for piece in pieces),
    )


def _at_each_place(piece: Evidence, best: Example) -> Iterator[Example]:
    example = piece.example
    if example.case == best.case or not example.places:
        yield example
    yield from example.places if example.reproduced or example.places else piece.suspect.places.values()


def tools_called(case: Case, targets: Iterable[ProbedTarget]) -> tuple[str, ...]:
    """The tools that the case calls, of those that any of the targets lists."""
    calls = (step.message for step in case.sends if get(step.message, "method") == "tools/call")
    profiles = (known for target in targets for known in target.profile.by_revision.values())
    listed = {tool for known in profiles for tool in known.catalog.tool_named}
    return tuple(sorted(listed.intersection(str(get(call, "params", "name")) for call in calls)))


def with_checks(finding: Finding, checks: Checks, targets: Targets) -> Finding:
    """Set each target's exchange beside the others, and add the targets on which the search missed the fault."""
    can_spread = finding.verdict.condemns and finding.standing != "flaky"
    showing = {*finding.targets, *(name for name, check in checks.items() if check.shows and can_spread)}

    def recorded(state: str) -> tuple[str, ...]:
        # One play is enough to record only what has been proved otherwise.
        failing = showing if finding.verdict.condemns else set()
        agreed = (name for name in checks if (name in failing) == (state == "fails"))
        names = (targets[name].prepared.recorded_name for name in agreed if checks[name].state == state)
        return tuple(dict.fromkeys(names))

    # A target that is blamed is shown with a play in which it went wrong.
    exchanges = {name: check.exchange for name, check in checks.items()}
    exchanges |= {n: lines for n, lines in finding.exchanges.items() if not (n in checks and checks[n].shows)}
    return replace(
        finding,
        targets=tuple(name for name in targets if name in showing),
        exchanges={name: exchanges[name] for name in targets if name in exchanges},
        fails_on=recorded("fails"),
        passes_on=recorded("passes"),
        latest_deps_on=tuple(
            one.prepared.recorded_name for one in targets.values() if one.prepared.has_latest_deps
        ),
        unjudged_on=tuple(targets[n].variant.target for n in checks if checks[n].state == "not judged"),
    )


def one_flaky_for_each_cause(findings: Sequence[Finding]) -> list[Finding]:
    """A cause can be flaky on one target for never showing again, and on another for showing too rarely."""
    flaky: dict[str, Finding] = {}
    for one in (one for one in findings if one.standing == "flaky"):
        first = flaky.setdefault(one.id, one)
        names, exchanges = tuple(dict.fromkeys(first.targets + one.targets)), first.exchanges | one.exchanges
        exchanges |= {name: lines for name, lines in first.exchanges.items() if name in first.targets}
        flaky[one.id] = replace(first, targets=names, exchanges=exchanges)
    return [*(one for one in findings if one.standing != "flaky"), *flaky.values()]


def by_target(finding: Finding, targets: Targets) -> Finding:
    """Name targets where triage named variants. The finding says which transport and mode are meant."""
    across, mode = finding.failure.cause.across_transports, targets[finding.targets[0]].variant.mode

    def names(variants: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(targets[name].variant.target for name in variants))

    def group(one: Group) -> Group:
        over = f" over {targets[one.targets[0]].variant.transport}" if across else ""
        return replace(one, targets=names(one.targets), outcome=one.outcome + over)

    def place(one: Place) -> Place:
        groups = tuple(map(group, one.groups))
        return replace(one, case=replace(one.case, mode=mode), target=names([one.target])[0], groups=groups)

    def exchange(name: str) -> str:
        return str(replace(targets[name].variant, mode=DEFAULT_MODE)) if across else names([name])[0]

    return replace(
        finding,
        case=replace(finding.case, mode=mode),
        modes=(mode,),
        targets=names(finding.targets),
        groups=tuple(map(group, finding.groups)),
        exchanges={exchange(name): lines for name, lines in finding.exchanges.items()},
        found_after={names([name])[0]: cases for name, cases in finding.found_after.items()},
        places={where: place(one) for where, one in finding.places.items()},
        spread=tuple(map(place, finding.spread)),
        rates={names([name])[0]: rate for name, rate in finding.rates.items()},
    )
