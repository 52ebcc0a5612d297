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
from hypothesis_mcp.generate.http import header_mutations, sweep_http, to_http
from hypothesis_mcp.generate.strategies import families
from hypothesis_mcp.generate.sweep import sweep
from mcp_skew.execution.workers import runner_for, stopped
from mcp_skew.runner.case_runner import CaseResult, ProbedTarget
from mcp_skew.search.drawing import draw
from mcp_skew.search.screening import Counts, Screening
from mcp_skew.triage.contrast import Outcomes, comparable, contrast
from mcp_skew.triage.suspects import Example, Suspect, Suspects

# Outcomes are held for this many cases at a time.
_CHUNK = 2_500
_CHUNK_AGAINST_THE_CLOCK = 200


@dataclass(frozen=True)
class Batch:
    """Needs nothing from any other unit, so results merge alike however units are spread."""

    subjects: tuple[ProbedTarget, ...]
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
class SearchResult:
    suspects: Suspects = field(default_factory=Suspects)
    counts_by_name: dict[str, Counts] = field(default_factory=dict)

    def absorb(self, other: "SearchResult") -> None:
        self.suspects.absorb(other.suspects)
        for name, counts in other.counts_by_name.items():
            self.counts_by_name.setdefault(name, Counts()).absorb(counts)


def generate(unit: Batch) -> Iterator[Case]:
    """Cases for stdio, which HTTP subjects adapt, and where there are such subjects, cases for HTTP alone."""
    if unit.given is not None:
        return iter(unit.given)
    spec = unit.subjects[0].spec
    if unit.subjects[0].role == "client":
        return _for_clients(unit)
    # By name, so that the order of targets on the command line changes no case.
    subjects = sorted(unit.subjects, key=lambda subject: subject.name)
    catalog = merged(s.allowlist.narrowed(s.profile.by_revision[unit.revision].catalog) for s in subjects)
    over_http = any(subject.transport == "http" for subject in subjects)
    if unit.seed is None:
        swept = sweep(unit.revision, catalog=catalog, spec=spec, thorough=unit.thorough)
        return chain(swept, sweep_http(unit.revision, catalog) if over_http else ())
    strategy = families(unit.revision, catalog, spec)
    drawn = draw(strategy.flatmap(_with_bad_headers) if over_http else strategy, *unit.seed, unit.revision)
    return islice(chain.from_iterable(drawn), unit.cases)


def _for_clients(unit: Batch) -> Iterator[Case]:
    spec, http = unit.subjects[0].spec, any(subject.transport == "http" for subject in unit.subjects)
    if unit.seed is None:
        return sweep_clients(unit.revision, spec, thorough=unit.thorough, http=http)
    return islice(draw(client_cases(unit.revision, spec), *unit.seed, unit.revision), unit.cases)


def _with_bad_headers(family: list[Case]) -> SearchStrategy[list[Case]]:
    case = to_http(family[0])
    return just(family) if case is None else header_mutations(case).map(lambda one: [*family, one])


def search(unit: Batch) -> SearchResult:
    searched = SearchResult()
    cases = generate(unit)
    length = _CHUNK if unit.deadline is None else _CHUNK_AGAINST_THE_CLOCK
    while not _is_over(unit) and (chunk := list(islice(cases, length))):
        # Cases that can share a connection go together.
        chunk.sort(key=lambda case: (not case.handshake, case.capabilities))
        outcomes: list[Outcomes] = [{} for _ in chunk] if len(unit.subjects) > 1 else []
        for subject in unit.subjects:
            if _is_over(unit):
                break
            counts, note = (
                searched.counts_by_name.setdefault(subject.name, Counts()),
                partial(_note, outcomes, subject.name),
            )
            Screening(runner_for(subject), unit.number, counts, searched.suspects, note).play(
                chunk, lambda: _is_over(unit)
            )
        for case, found in zip(chunk, outcomes, strict=False):
            for one in contrast(unit.subjects, found, unit.revision) if len(found) > 1 else ():
                cause = one.failure.cause
                played = (
                    case if cause.transport == case.transport or cause.across_transports else to_http(case)
                )
                searched.suspects.add("", Suspect.of(Example(one.failure, played or case, groups=one.groups)))
    return searched


def _is_over(unit: Batch) -> bool:
    return stopped() or (unit.deadline is not None and time.time() > unit.deadline)


def _note(outcomes: list[Outcomes], name: str, index: int, played: CaseResult) -> None:
    if outcomes and (outcome := comparable(played)):
        outcomes[index][name] = outcome
