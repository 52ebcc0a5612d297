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
from mcp_skew.execution.workers import runner_for
from mcp_skew.model.finding import Line
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.oracle.rules import RULES
from mcp_skew.pytest_plugin.targets import PytestTarget
from mcp_skew.runner.case_runner import REPRODUCE_FRACTION, CaseResult, CaseRunner
from mcp_skew.triage.check import inapplicable
from mcp_skew.triage.confirm import Proof, holds_cold, prove
from mcp_skew.triage.readable import exchange_of
from mcp_skew.triage.suspects import Example, Suspect

_FAIL_ON = tuple(verdict.value for verdict in Verdict if verdict.condemns)


@dataclass(frozen=True)
class ConfirmedFailure:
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
    def __init__(self, target: PytestTarget) -> None:
        self._target = target
        self._subject = target.subject("stdio", generating=True)
        self._proved: dict[Cause, ConfirmedFailure] = {}
        # Hypothesis plays a failing example again, and calls the test flaky unless it fails alike.
        self._failed: dict[Case, set[Cause]] = {}
        self._strategies: dict[str, st.SearchStrategy[Case]] = {}
        self._runners: dict[str, CaseRunner] = {}
        self.name = target.name
        self.revisions = tuple(self._subject.profile.revisions)

    def __repr__(self) -> str:
        return f"<skew on {self.name}>"

    def catalog(self, revision: str | None = None) -> Catalog:
        """What the target lists on a revision, by default its newest, less the tools that are left alone."""
        revision_profile = self._subject.profile.by_revision[self._spoken(revision)[-1]]
        catalog: Catalog = self._target.redactor.walk(
            self._subject.allowlist.narrowed(revision_profile.catalog)
        )
        return catalog

    def cases(self, revision: str | None = None) -> st.SearchStrategy[Case]:
        """Lawful and broken cases that reach the target's handlers, by default on all its revisions."""
        spoken = self._spoken(revision)
        for one in spoken:
            if one not in self._strategies:
                self._strategies[one] = cases(one, catalog=self.catalog(one))
        return st.one_of([self._strategies[one] for one in spoken])

    def play(self, case: Case | Request) -> list[ConfirmedFailure]:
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
            raise AssertionError(self._target.safe("\n".join([f"on {self.name}", *map(str, failures)])))

    def _close(self) -> None:
        for runner in self._runners.values():
            runner.close()

    def _runner(self, case: Case) -> CaseRunner:
        """Where a new connection costs a cold start, each revision keeps its own, as draws hop among them."""
        common = runner_for(self._subject)
        if common.forks or self._subject.prepared.url or not case.handshake or case.capabilities != b"{}":
            return common
        if case.revision not in self._runners:
            self._runners[case.revision] = CaseRunner(self._subject)
        return self._runners[case.revision]

    def _spoken(self, revision: str | None) -> tuple[str, ...]:
        if revision is not None and revision not in self.revisions:
            pytest.skip(f"{self.name} does not speak {revision}")
        return self.revisions if revision is None else (revision,)

    def _failures(self, given: Case | Request, matters: Callable[[Cause], bool]) -> list[ConfirmedFailure]:
        if not isinstance(given, Case | Request):
            raise TypeError(f"expected a Case or a Request, not {type(given).__name__}")
        case = given.case() if isinstance(given, Request) else given
        runner = self._runner(case)
        case = runner.adapted(case) or case
        if reason := inapplicable(runner, SavedCase(case)):
            _pass_over(f"{self.name}: {reason}")
        causes = set(filter(matters, self._failed.get(case, ())))
        played = runner.shared(case, careful=True)
        history, failures = runner.history, played.judgement.failures
        broken = {failure.cause.rule for failure in failures}
        for failure in failures:
            if matters(failure.cause) and failure.hidden_by not in broken:
                wait_cut_short = played.trace.wait_cut_short and not played.trace.ended
                example = Example(failure, case, history, wait_cut_short, defects=len(played.defects))
                causes.update(self._confirmed(runner, example, played, matters))
        if causes:
            self._failed.setdefault(case, set()).update(causes)
        return [self._proved[cause] for cause in sorted(causes, key=lambda c: (c.verdict.rank, c.id))]

    def _confirmed(
        self, runner: CaseRunner, example: Example, played: CaseResult, matters: Callable[[Cause], bool]
    ) -> list[Cause]:
        seen = example.failure.cause
        if known := [cause for cause in self._proved if cause.explains(seen)]:
            wanted = list(filter(matters, known))
            # The cause is real, but a silence or a death on a shared connection may be another case's.
            doubtful = played.trace.wait_cut_short or played.trace.ended
            if (
                wanted
                and doubtful
                and not runner.fresh(example.case, timeout_fraction=REPRODUCE_FRACTION).showing(seen)
            ):
                return []
            return wanted
        proofs = prove(runner, Suspect.of(example), lambda: False)
        held = [proof for proof in proofs if proof.reproduced and holds_cold(runner, proof)]
        for proof in held:
            self._proved.setdefault(proof.failure.cause, self._described(runner, proof))
        return [proof.failure.cause for proof in held if matters(proof.failure.cause)]

    def _described(self, runner: CaseRunner, proof: Proof) -> ConfirmedFailure:
        one = proof.failure
        exchange = exchange_of(runner.fresh(proof.case).trace)
        texts = (one.summary, one.expected, one.observed, one.cite)
        failure = ConfirmedFailure(
            one.cause.id, one.cause.rule, one.cause.verdict, *texts, proof.case, exchange
        )
        hidden: ConfirmedFailure = self._target.redactor.walk(failure)
        return hidden


def _pass_over(reason: str) -> NoReturn:
    """A case that was not played must not count as one that passed."""
    if hypothesis.currently_in_test_context():
        hypothesis.reject()
    pytest.skip(reason)
