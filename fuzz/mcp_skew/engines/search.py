"""One unit of search: generate cases once, play them on every target, and keep what looks wrong."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from hypothesis.strategies import SearchStrategy, just

from hypothesis_mcp.case import Case
from hypothesis_mcp.catalog import merged
from hypothesis_mcp.for_clients import client_cases, sweep_clients
from hypothesis_mcp.over_http import carried, header_mutations, sweep_http
from hypothesis_mcp.strategies import families
from hypothesis_mcp.systematic import sweep
from mcp_skew.engines.drawing import draw
from mcp_skew.engines.restarts import Restarts
from mcp_skew.engines.workers import bench_for, count_played, stopped
from mcp_skew.transcript import Sent
from mcp_skew.triage.bench import Bench, Subject, Trial
from mcp_skew.triage.contrast import Outcomes, comparable, contrast, is_across
from mcp_skew.triage.suspects import Example, Suspect, Suspects

# Outcomes are held for this many cases at a time.
_CHUNK = 2_500
_CHUNK_AGAINST_THE_CLOCK = 200


@dataclass(frozen=True)
class Unit:
    """Needs nothing from any other unit, so results merge alike however units are spread."""

    subjects: tuple[Subject, ...]
    revision: str
    seed: tuple[int, int] | None = None
    """The run's seed and this shard's number; None for the sweep."""
    cases: int | None = None
    deadline: float | None = None
    thorough: bool = True
    given: tuple[Case, ...] | None = None
    """Cases to play in place of generated ones."""
    number: int = 0
    """Its place in the campaign."""


@dataclass
class Tally:
    cases: int = 0
    messages: int = 0
    skipped: int = 0
    """Cases left out because their like kept bringing the target down."""
    seconds: float = 0.0
    exercised: set[str] = field(default_factory=set)
    by_unit: Counter[int] = field(default_factory=Counter)

    def position(self, place: tuple[int, int]) -> int:
        """Of a case in a unit, had the units been played one after another."""
        return sum(cases for unit, cases in self.by_unit.items() if unit < place[0]) + place[1]

    def absorb(self, other: "Tally") -> None:
        self.cases += other.cases
        self.messages += other.messages
        self.skipped += other.skipped
        self.seconds += other.seconds
        self.exercised |= other.exercised
        self.by_unit += other.by_unit


@dataclass
class Haul:
    suspects: Suspects = field(default_factory=Suspects)
    tallies: dict[str, Tally] = field(default_factory=dict)

    def absorb(self, other: "Haul") -> None:
        self.suspects.absorb(other.suspects)
        for name, tally in other.tallies.items():
            self.tallies.setdefault(name, Tally()).absorb(tally)


def generate(unit: Unit) -> Iterator[Case]:
    """Cases for stdio, which HTTP subjects adapt, and where there are such subjects, cases for HTTP alone."""
    if unit.given is not None:
        return iter(unit.given)
    spec = unit.subjects[0].spec
    if unit.subjects[0].role == "client":
        return _for_clients(unit)
    # By name, so that the order of targets on the command line changes no case.
    subjects = sorted(unit.subjects, key=lambda subject: subject.name)
    catalog = merged(s.gate.narrowed(s.profile.offers[unit.revision].catalog) for s in subjects)
    over_http = any(subject.transport == "http" for subject in subjects)
    if unit.seed is None:
        swept = sweep(unit.revision, catalog=catalog, spec=spec, thorough=unit.thorough)
        return chain(swept, sweep_http(unit.revision, catalog) if over_http else ())
    strategy = families(unit.revision, catalog, spec)
    drawn = draw(strategy.flatmap(_with_bad_headers) if over_http else strategy, *unit.seed, unit.revision)
    return islice(chain.from_iterable(drawn), unit.cases)


def _for_clients(unit: Unit) -> Iterator[Case]:
    spec, http = unit.subjects[0].spec, any(subject.transport == "http" for subject in unit.subjects)
    if unit.seed is None:
        return sweep_clients(unit.revision, spec, thorough=unit.thorough, http=http)
    return islice(draw(client_cases(unit.revision, spec), *unit.seed, unit.revision), unit.cases)


def _with_bad_headers(family: list[Case]) -> SearchStrategy[list[Case]]:
    case = carried(family[0])
    return just(family) if case is None else header_mutations(case).map(lambda one: [*family, one])


def search(unit: Unit) -> Haul:
    haul = Haul()
    cases = generate(unit)
    length = _CHUNK if unit.deadline is None else _CHUNK_AGAINST_THE_CLOCK
    while not _is_over(unit) and (chunk := list(islice(cases, length))):
        # Cases that can share a connection go together.
        chunk.sort(key=lambda case: (not case.handshake, case.capabilities))
        outcomes: list[Outcomes] = [{} for _ in chunk]
        for subject in unit.subjects:
            for found, trial in zip(outcomes, _play(bench_for(subject), chunk, unit, haul), strict=False):
                if len(unit.subjects) > 1 and (outcome := comparable(trial)):
                    found[subject.name] = outcome
        for case, found in zip(chunk, outcomes, strict=True):
            for one in contrast(unit.subjects, found, unit.revision) if len(found) > 1 else ():
                cause = one.sighting.cause
                played = case if cause.transport == case.transport or is_across(cause.key) else carried(case)
                haul.suspects.add("", Suspect.of(Example(one.sighting, played or case, groups=one.groups)))
    return haul


def _is_over(unit: Unit) -> bool:
    return stopped() or (unit.deadline is not None and time.time() > unit.deadline)


def _play(bench: Bench, cases: list[Case], unit: Unit, haul: Haul) -> Iterator[Trial | None]:
    tally = haul.tallies.setdefault(bench.subject.name, Tally())
    restarts = Restarts(bench)
    bench.hang_up()
    for case in map(bench.adapted, cases):
        if _is_over(unit):
            return
        if case is None or not bench.permits(case):
            yield None
            continue
        if restarts.spare(case):
            tally.skipped += 1
            yield None
            continue
        began = time.monotonic()
        tally.by_unit[unit.number] += 1
        trial = _screen(bench, case, haul.suspects, (unit.number, tally.by_unit[unit.number]))
        restarts.note(case, trial)
        tally.cases += 1
        tally.messages += sum(isinstance(event, Sent) for event in trial.transcript.events)
        tally.seconds += time.monotonic() - began
        tally.exercised |= trial.judgement.exercised
        count_played(1)
        yield trial


def _screen(bench: Bench, case: Case, suspects: Suspects, place: tuple[int, int]) -> Trial:
    def file(trial: Trial, case: Case, history: tuple[Case, ...], innocent: bool = False) -> None:
        hurried = trial.transcript.hurried and not trial.transcript.ended
        for sighting in trial.judgement.sightings:
            sighting = replace(sighting, method=None) if innocent else sighting
            example = Example(sighting, case, history, hurried, faults=len(trial.faults))
            suspects.add(bench.subject.name, Suspect.of(example, place))

    trial = bench.shared(case)
    if trial.transcript.ended and (history := bench.history) and not _is_known_killer(trial, bench, suspects):
        # The server may have been dying already, in which case this input has not been tested yet.
        died, trial = trial, bench.shared(case, careful=True)
        if not trial.transcript.ended:
            before = bench.fresh(history[-1])
            if before.transcript.ended:
                file(before, history[-1], ())
            else:
                file(died, case, history, innocent=True)
    if trial.judgement.sightings:
        file(trial, case, bench.history)
    return trial


def _is_known_killer(trial: Trial, bench: Bench, suspects: Suspects) -> bool:
    """Whether this input's method and faults have brought the target down in the same way before."""
    known = (suspects.get((bench.subject.name, sighting.cause)) for sighting in trial.judgement.sightings)
    if bench.subject.role == "client":
        # A client's session is shown to be alive after every case, so a death is this case's own.
        return True
    method = trial.dialogue.exchanges[-1].method if trial.dialogue.exchanges else None
    return bool(trial.faults) and any(suspect and method in suspect.methods for suspect in known)
