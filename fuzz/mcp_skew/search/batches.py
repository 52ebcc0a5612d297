"""One unit of search: generate cases once, play them on every target, and keep what looks wrong."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice

from hypothesis.strategies import SearchStrategy, just

from hypothesis_mcp.case import Case
from hypothesis_mcp.catalog import merged
from hypothesis_mcp.generate.clients import client_cases, sweep_clients
from hypothesis_mcp.generate.http import carried, header_mutations, sweep_http
from hypothesis_mcp.generate.strategies import families
from hypothesis_mcp.generate.sweep import sweep
from mcp_skew.execution.workers import bench_for, stopped
from mcp_skew.runner.case_runner import Subject, Trial
from mcp_skew.search.drawing import draw
from mcp_skew.search.screening import Screening, Tally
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
        outcomes: list[Outcomes] = [{} for _ in chunk] if len(unit.subjects) > 1 else []
        for subject in unit.subjects:
            if _is_over(unit):
                break
            tally, note = (
                haul.tallies.setdefault(subject.name, Tally()),
                partial(_note, outcomes, subject.name),
            )
            Screening(bench_for(subject), unit.number, tally, haul.suspects, note).play(
                chunk, lambda: _is_over(unit)
            )
        for case, found in zip(chunk, outcomes, strict=False):
            for one in contrast(unit.subjects, found, unit.revision) if len(found) > 1 else ():
                cause = one.sighting.cause
                played = case if cause.transport == case.transport or is_across(cause.key) else carried(case)
                haul.suspects.add("", Suspect.of(Example(one.sighting, played or case, groups=one.groups)))
    return haul


def _is_over(unit: Unit) -> bool:
    return stopped() or (unit.deadline is not None and time.time() > unit.deadline)


def _note(outcomes: list[Outcomes], name: str, index: int, trial: Trial) -> None:
    if outcomes and (outcome := comparable(trial)):
        outcomes[index][name] = outcome
