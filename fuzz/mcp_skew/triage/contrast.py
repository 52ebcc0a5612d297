"""Which subjects are compared with which: targets on one transport, and a target across transports."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from hypothesis_mcp.case import Case
from mcp_skew.oracle import compare
from mcp_skew.runner.case_runner import CaseResult, CaseRunner, ProbedTarget

Outcomes = dict[str, compare.Outcome]
"""By subject name."""


def comparable(played: CaseResult | None) -> compare.Outcome | None:
    return None if played is None or played.condemned else compare.outcome(played.view)


def outcome_on(runner: CaseRunner, case: Case, **options: float) -> compare.Outcome | None:
    adapted = runner.adapted(case)
    return comparable(adapted and runner.shared(adapted, **options))  # type: ignore[arg-type]


def contrast(
    subjects: Sequence[ProbedTarget], outcomes: Mapping[str, compare.Outcome], revision: str
) -> Iterator[compare.Difference]:
    # A reference server lists only what its release can express, so there a missing item is no news.
    same_items = all(subject.prepared.is_user_server or not subject.prepared.family for subject in subjects)
    families = {subject.name: subject.prepared.family for subject in subjects}
    present = [subject for subject in subjects if subject.name in outcomes]
    for transport in sorted({subject.transport for subject in present}):
        alike = {s.name: outcomes[s.name] for s in present if s.transport == transport}
        for one in compare.differences(alike, revision, same_items=same_items, families=families):
            yield _with(one, transport=transport)
    for over_http in (subject for subject in present if subject.transport == "http"):
        if over_http.prepared.name in outcomes and outcomes[over_http.name].is_transport_neutral:
            pair = {name: outcomes[name] for name in (over_http.prepared.name, over_http.name)}
            for one in compare.differences_across_transports(pair, revision):
                yield _with(one, transport="http")


def _with(one: compare.Difference, **changes: str) -> compare.Difference:
    return replace(one, failure=replace(one.failure, cause=replace(one.failure.cause, **changes)))  # type: ignore[arg-type]
