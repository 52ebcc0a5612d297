"""Which subjects are compared with which: targets on one transport, and a target across transports."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from hypothesis_mcp.case import Case
from mcp_skew.oracle import compare
from mcp_skew.oracle.classify import InputDefect
from mcp_skew.runner.case_runner import CaseResult, CaseRunner, ProbedTarget

Outcomes = dict[str, compare.Outcome]
"""By subject name."""

# How input that is no request is refused is each transport's own affair.
_FRAMING = {
    InputDefect.NOT_JSON,
    InputDefect.DOUBTFUL,
    InputDefect.BAD_ENVELOPE,
    InputDefect.BAD_ID,
    InputDefect.BATCH,
    InputDefect.AMBIGUOUS,
    InputDefect.EARLY,
}
_ACROSS = "across transports: "


def comparable(played: CaseResult | None) -> compare.Outcome | None:
    return None if played is None or played.condemned else compare.outcome(played.view)


def outcome_on(runner: CaseRunner, case: Case, **options: float) -> compare.Outcome | None:
    adapted = runner.adapted(case)
    return comparable(adapted and runner.shared(adapted, **options))  # type: ignore[arg-type]


def is_across(difference_key: str) -> bool:
    return difference_key.startswith(_ACROSS)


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
        if over_http.prepared.name in outcomes and outcomes[over_http.name].input not in _FRAMING:
            pair = {name: outcomes[name] for name in (over_http.prepared.name, over_http.name)}
            for one in compare.differences(pair, revision, same_items=True):
                summary = one.failure.summary.replace("Targets differ", "Transports differ").replace(
                    "Results differ", "Transports differ"
                )
                one = replace(one, failure=replace(one.failure, summary=summary))
                yield _with(one, transport="http", key=_ACROSS + one.failure.cause.key)


def _with(one: compare.Difference, **changes: str) -> compare.Difference:
    return replace(one, failure=replace(one.failure, cause=replace(one.failure.cause, **changes)))  # type: ignore[arg-type]
