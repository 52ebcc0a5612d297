"""Traces that were recorded from real processes keep the ids that they were given, if only as aliases.

The recordings never change. The snapshot `rejudged.txt` lists each verdict that has changed since.
"""

import pytest

from golden import traces
from golden.test_snapshots import matches
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.trace import Ended, Setup, Trace
from mcp_skew.oracle.rules import RULES, apply, view_of
from mcp_skew.store import corpus
from mcp_skew.transport.connection import ending_in

FILES = sorted(traces.FOLDER.glob("*.jsonl"))
RECORDINGS = [(path.stem, one) for path in FILES for one in traces.load(path)]


def judged(recording):
    trace = Trace(
        Setup.of(recording.case), recording.events, call_timeout=recording.stored.get("call_timeout")
    )
    return apply(
        view_of(ending_in(trace, trace.ended) if trace.ended else trace, recording.profile, VENDORED)
    )


def test_every_recorded_id_is_still_an_id_or_an_alias():
    lost = []
    for file, one in RECORDINGS:
        known = {id for failure in judged(one).failures for id in (failure.cause.id, *failure.aliases)}
        lost += [(file, one.name, id) for id, _ in one.stored["failures"] if id not in known]
    assert lost == []


def differences(recording):
    judgement, stored = judged(recording), dict(recording.stored["failures"])
    for failure in judgement.failures:
        if stored.get(failure.cause.id) != failure.cause.verdict:
            was = [f"{id} ({stored[id]})" for id in failure.aliases if id in stored]
            yield f"{', '.join(was) or 'nothing'} is now {failure.cause.id} ({failure.cause.verdict})"
    for rule in set(recording.stored["exercised"]) - judgement.exercised:
        yield f"{rule} is no longer exercised"


def test_verdicts_differ_from_the_recorded_ones_only_as_listed():
    lines = {f"{file}:{one.name}: {line}\n" for file, one in RECORDINGS for line in differences(one)}
    matches("rejudged.txt", "".join(sorted(lines)))


def test_every_rule_has_a_trace_that_breaks_it():
    assert {failure.cause.rule for _, one in RECORDINGS for failure in judged(one).failures} == RULES.keys()


def test_every_case_of_the_corpus_has_a_trace_that_gives_its_id():
    failures = [failure for _, one in RECORDINGS for failure in judged(one).failures]
    ids = {id for failure in failures for id in (failure.cause.id, *failure.aliases)}
    assert {path.stem for path in corpus.shipped().glob("*.json")} <= ids


def test_every_failure_that_condemns_has_a_basis_that_fits_its_verdict():
    failures = [failure for _, one in RECORDINGS for failure in judged(one).failures]
    assert all((one.basis is not None) == one.cause.verdict.condemns for one in failures)
    assert {one.cause.verdict for one in failures if one.basis == "MUST"} <= {"crash", "violation"}
    assert {one.cause.verdict for one in failures if one.basis == "SHOULD"} == {"warning"}


@pytest.mark.parametrize(
    ("ended", "observed"),
    [(Ended("exited", 1, ""), "it exited with status 1"), (Ended("unresponsive", None, ""), "no reply")],
)
def test_a_target_that_ends_at_any_point_can_be_judged(ended, observed):
    seen = set()
    for _, one in RECORDINGS:
        events = [event for event in one.events if not isinstance(event, Ended)]
        for kept in range(len(events), -1, -max(1, len(events) // 8)):
            view = view_of(Trace(Setup.of(one.case), (*events[:kept], ended)), one.profile, VENDORED)
            seen |= {(failure.cause.rule, failure.observed) for failure in apply(view).failures}
    assert ("client-opens-stream", observed) in seen
