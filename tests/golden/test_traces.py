"""Traces that were recorded from real processes get the verdicts and ids that release 0.1.0 gave them."""

import pytest

from golden import traces
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.trace import Setup, Trace
from mcp_skew.oracle.rules import RULES, apply, view_of
from mcp_skew.store import corpus
from mcp_skew.transport.connection import ending_in

FILES = sorted(traces.FOLDER.glob("*.jsonl"))
RECORDINGS = [(path.stem, one) for path in FILES for one in traces.load(path)]


def judged(recording):
    trace = Trace(Setup.of(recording.case), recording.events)
    return apply(
        view_of(ending_in(trace, trace.ended) if trace.ended else trace, recording.profile, VENDORED)
    )


@pytest.mark.parametrize(
    "recording", [pytest.param(one, id=f"{file}:{one.name}") for file, one in RECORDINGS]
)
def test_a_trace_keeps_its_verdicts_and_ids(recording):
    judgement = judged(recording)
    failures = sorted([one.cause.id, one.cause.verdict] for one in judgement.failures)
    assert failures == recording.stored["failures"]
    assert sorted(judgement.exercised) == recording.stored["exercised"]


def test_every_rule_has_a_trace_that_breaks_it():
    broken = {id.rpartition("-")[0] for _, one in RECORDINGS for id, _ in one.stored["failures"]}
    assert broken == RULES.keys()


def test_every_case_of_the_corpus_has_a_trace():
    assert {path.stem for path in corpus.shipped().glob("*.json")} <= {one.name for _, one in RECORDINGS}
