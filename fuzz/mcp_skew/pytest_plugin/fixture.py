"""What the `skew` fixture gives a test.

A case is screened on a shared connection. Each cause is then proved once, as `run` proves it, so it
has the id that `run` prints and costs little when Hypothesis meets it again.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NoReturn

import hypothesis
import pytest
from hypothesis import strategies as st

from hypothesis_mcp import Case, Catalog, Request, cases
from mcp_skew.execution.workers import bench_for
from mcp_skew.model.finding import Cause, Line, Verdict
from mcp_skew.model.saved_case import Record
from mcp_skew.oracle.rules import RULES
from mcp_skew.pytest_plugin.targets import Contender
from mcp_skew.runner.case_runner import GLANCE, Bench, Trial
from mcp_skew.triage.check import inapplicable
from mcp_skew.triage.confirm import Proof, holds_cold, prove
from mcp_skew.triage.readable import exchange_of
from mcp_skew.triage.suspects import Example, Suspect

_FAIL_ON = tuple(verdict.value for verdict in Verdict if verdict.condemns)


@dataclass(frozen=True)
class Failure:
    id: str
    rule: str
    verdict: Verdict
    summary: str
    expected: str
    observed: str
    cite: str
    case: Case = field(repr=False)
    """The smallest case known to show it."""
    exchange: tuple[Line, ...] = field(repr=False)

    def __str__(self) -> str:
        rows = [*self.exchange, ("expected", self.expected), ("observed", self.observed), ("spec", self.cite)]
        title = f"{self.verdict} {self.id} @ {self.case.revision}: {self.summary}"
        return "\n".join([title, *(f"  {word:<10}{text}" for word, text in rows)])


class Skew:
    def __init__(self, contender: Contender) -> None:
        self._contender = contender
        self._subject = contender.subject("stdio", generating=True)
        self._proved: dict[Cause, Failure] = {}
        # Hypothesis plays a failing example again, and calls the test flaky unless it fails alike.
        self._failed: dict[Case, set[Cause]] = {}
        self._strategies: dict[str, st.SearchStrategy[Case]] = {}
        self._benches: dict[str, Bench] = {}
        self.name = contender.name
        self.revisions = tuple(self._subject.profile.revisions)

    def __repr__(self) -> str:
        return f"<skew on {self.name}>"

    def catalog(self, revision: str | None = None) -> Catalog:
        """What the target lists on a revision, by default its newest, less the tools that are left alone."""
        offer = self._subject.profile.offers[self._spoken(revision)[-1]]
        catalog: Catalog = self._contender.redactor.walk(self._subject.gate.narrowed(offer.catalog))
        return catalog

    def cases(self, revision: str | None = None) -> st.SearchStrategy[Case]:
        """Lawful and broken cases that reach the target's handlers, by default on all its revisions."""
        spoken = self._spoken(revision)
        for one in spoken:
            if one not in self._strategies:
                self._strategies[one] = cases(one, catalog=self.catalog(one))
        return st.one_of([self._strategies[one] for one in spoken])

    def play(self, case: Case | Request) -> list[Failure]:
        """The confirmed crashes, violations and warnings, worst first."""
        return self._failures(case, lambda cause: cause.verdict.condemns)

    def check(self, case: Case | Request, *, fail_on: str = "violation", ignore: Iterable[str] = ()) -> None:
        """Fail at this verdict or worse, but for the rules and the ids in `ignore`."""
        __tracebackhide__ = True
        if fail_on not in _FAIL_ON:
            raise ValueError(f"fail_on must be one of {', '.join(_FAIL_ON)}, not {fail_on!r}")
        ignored = {ignore} if isinstance(ignore, str) else set(ignore)
        if unknown := [name for name in ignored if RULES.keys().isdisjoint((name, name.rpartition("-")[0]))]:
            raise ValueError(f"ignore takes rules and findings' ids, and {min(unknown)!r} is neither")

        def matters(cause: Cause) -> bool:
            return cause.verdict.rank <= Verdict(fail_on).rank and ignored.isdisjoint((cause.rule, cause.id))

        if failures := self._failures(case, matters):
            raise AssertionError(self._contender.safe("\n".join([f"on {self.name}", *map(str, failures)])))

    def _close(self) -> None:
        for bench in self._benches.values():
            bench.close()

    def _bench(self, case: Case) -> Bench:
        """Where a new connection costs a cold start, each revision keeps its own, as draws hop among them."""
        common = bench_for(self._subject)
        if common.forks or self._subject.prepared.url or not case.handshake or case.capabilities != b"{}":
            return common
        if case.revision not in self._benches:
            self._benches[case.revision] = Bench(self._subject)
        return self._benches[case.revision]

    def _spoken(self, revision: str | None) -> tuple[str, ...]:
        if revision is not None and revision not in self.revisions:
            pytest.skip(f"{self.name} does not speak {revision}")
        return self.revisions if revision is None else (revision,)

    def _failures(self, given: Case | Request, matters: Callable[[Cause], bool]) -> list[Failure]:
        if not isinstance(given, Case | Request):
            raise TypeError(f"expected a Case or a Request, not {type(given).__name__}")
        case = given.case() if isinstance(given, Request) else given
        bench = self._bench(case)
        case = bench.adapted(case) or case
        if reason := inapplicable(bench, Record(case)):
            _pass_over(f"{self.name}: {reason}")
        causes = set(filter(matters, self._failed.get(case, ())))
        trial = bench.shared(case, careful=True)
        history, sightings = bench.history, trial.judgement.sightings
        broken = {sighting.cause.rule for sighting in sightings}
        for sighting in sightings:
            if matters(sighting.cause) and sighting.echo_of not in broken:
                hurried = trial.transcript.hurried and not trial.transcript.ended
                example = Example(sighting, case, history, hurried, faults=len(trial.faults))
                causes.update(self._confirmed(bench, example, trial, matters))
        if causes:
            self._failed.setdefault(case, set()).update(causes)
        return [self._proved[cause] for cause in sorted(causes, key=lambda c: (c.verdict.rank, c.id))]

    def _confirmed(
        self, bench: Bench, example: Example, trial: Trial, matters: Callable[[Cause], bool]
    ) -> list[Cause]:
        seen = example.sighting.cause
        if known := [cause for cause in self._proved if cause.explains(seen)]:
            wanted = list(filter(matters, known))
            # The cause is real, but a silence or a death on a shared connection may be another case's.
            doubtful = trial.transcript.hurried or trial.transcript.ended
            if wanted and doubtful and not bench.fresh(example.case, patience=GLANCE).showing(seen):
                return []
            return wanted
        proofs = prove(bench, Suspect.of(example), lambda: False)
        held = [proof for proof in proofs if proof.reproduced and holds_cold(bench, proof)]
        for proof in held:
            self._proved.setdefault(proof.sighting.cause, self._described(bench, proof))
        return [proof.sighting.cause for proof in held if matters(proof.sighting.cause)]

    def _described(self, bench: Bench, proof: Proof) -> Failure:
        one = proof.sighting
        exchange = exchange_of(bench.fresh(proof.case).transcript)
        texts = (one.summary, one.expected, one.observed, one.cite)
        failure = Failure(one.cause.id, one.cause.rule, one.cause.verdict, *texts, proof.case, exchange)
        hidden: Failure = self._contender.redactor.walk(failure)
        return hidden


def _pass_over(reason: str) -> NoReturn:
    """A case that was not played must not count as one that passed."""
    if hypothesis.currently_in_test_context():
        hypothesis.reject()
    pytest.skip(reason)
