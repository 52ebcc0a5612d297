"""Which subjects are compared with which: targets on one transport, and a target across transports."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from hypothesis_mcp.case import Case
from mcp_skew.oracle import compare
from mcp_skew.oracle.classify import Fault
from mcp_skew.runner.case_runner import Bench, Subject, Trial

Outcomes = dict[str, compare.Outcome]
"""By subject name."""

# How input that is no request is refused is each transport's own affair.
_FRAMING = {
    Fault.NOT_JSON,
    Fault.DOUBTFUL,
    Fault.BAD_ENVELOPE,
    Fault.BAD_ID,
    Fault.BATCH,
    Fault.AMBIGUOUS,
    Fault.EARLY,
}
_ACROSS = "across transports: "


def comparable(trial: Trial | None) -> compare.Outcome | None:
    return None if trial is None or trial.condemned else compare.outcome(trial.dialogue)


def outcome_on(bench: Bench, case: Case, **options: float) -> compare.Outcome | None:
    adapted = bench.adapted(case)
    return comparable(adapted and bench.shared(adapted, **options))  # type: ignore[arg-type]


def is_across(difference_key: str) -> bool:
    return difference_key.startswith(_ACROSS)


def contrast(
    subjects: Sequence[Subject], outcomes: Mapping[str, compare.Outcome], revision: str
) -> Iterator[compare.Difference]:
    # A reference server lists only what its release can express, so there a missing item is no news.
    same_items = all(subject.prepared.users or not subject.prepared.family for subject in subjects)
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
                summary = one.sighting.summary.replace("Targets differ", "Transports differ").replace(
                    "Results differ", "Transports differ"
                )
                one = replace(one, sighting=replace(one.sighting, summary=summary))
                yield _with(one, transport="http", key=_ACROSS + one.sighting.cause.key)


def _with(one: compare.Difference, **changes: str) -> compare.Difference:
    return replace(one, sighting=replace(one.sighting, cause=replace(one.sighting.cause, **changes)))  # type: ignore[arg-type]
