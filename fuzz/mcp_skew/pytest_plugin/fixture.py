"""What the `skew` fixture gives a test.

A case is screened on a shared connection. Each cause is then proved once, as `run` proves it, so it
has the id that `run` prints and costs little when Hypothesis meets it again.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn

import hypothesis
import pytest
from hypothesis import strategies as st

from hypothesis_mcp import Case, Catalog, Request, cases
from hypothesis_mcp.case import DEFAULT_MODE, ROLES, TRANSPORTS
from hypothesis_mcp.generate.calls import valid_calls
from mcp_skew.model.finding import Failure, Finding, Line, Place
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.ownership import Owner
from mcp_skew.model.saved_case import SavedCase
from mcp_skew.oracle.rules import RULES
from mcp_skew.pytest_plugin.targets import PytestTarget
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.runner.timeouts import REPRODUCE_FRACTION
from mcp_skew.search.ownership import recognise_on, shipped_cases
from mcp_skew.search.stateful.machine import Conversation, Driver, machine_for
from mcp_skew.store.acceptance import accepts
from mcp_skew.triage.check import THROTTLED, inapplicable
from mcp_skew.triage.confirm import play_cold
from mcp_skew.triage.fold import tools_called
from mcp_skew.triage.owners import with_owner
from mcp_skew.triage.readable import exchange_of
from mcp_skew.triage.reproduce import reproduce
from mcp_skew.triage.suspects import Example, Suspect

_FAIL_ON = tuple(verdict.value for verdict in Verdict if verdict.condemns)

Matters = Callable[[Finding], bool]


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
    location: str = ""
    """The line of the author's code that failed, if that is known."""

    def __str__(self) -> str:
        rows = [*self.exchange, ("expected", self.expected), ("observed", self.observed)]
        rows += [*[("code", self.location)] * bool(self.location), ("spec", self.cite)]
        title = f"{self.verdict} {self.id} @ {self.case.revision}: {self.summary}"
        return "\n".join([title, *(f"  {word:<10}{text}" for word, text in rows)])


class Skew:
    def __init__(self, target: PytestTarget, variant: ProbedTarget | None = None) -> None:
        self._target = target
        self._variant = variant or target.variant("stdio", generating=True)
        self._proved: dict[Cause, ConfirmedFailure] = {}
        # Hypothesis plays a failing example again, and calls the test flaky unless it fails alike.
        self._failed: dict[Case, dict[Cause, Failure]] = {}
        self._examples: dict[Cause, Example] = {}
        """The shrunk example of each cause that has been proved."""
        self._strategies: dict[str, st.SearchStrategy[Case]] = {}
        self.name = target.name
        self.revisions = tuple(self._variant.profile.revisions)

    def __repr__(self) -> str:
        return f"<skew on {self.name}>"

    def catalog(self, revision: str | None = None) -> Catalog:
        """What the target lists on a revision, by default its newest, less the tools that are left alone."""
        listed = self._variant.profile.by_revision[self._spoken(revision)[-1]].catalog
        catalog: Catalog = self._target.redactor.walk(self._variant.allowlist.narrowed(listed))
        return catalog

    def cases(self, revision: str | None = None) -> st.SearchStrategy[Case]:
        """Lawful and broken cases that reach the target's handlers, by default on all its revisions."""
        spoken = self._spoken(revision)
        for one in spoken:
            if one not in self._strategies:
                self._strategies[one] = cases(one, catalog=self.catalog(one))
        return st.one_of([self._strategies[one] for one in spoken])

    def calls(self, name: str, revision: str | None = None) -> st.SearchStrategy[Case]:
        """Valid calls of one tool; or of `prompt:NAME` or `resource:URI`. By default on the newest revision."""
        revision, catalog = self._spoken(revision)[-1], self.catalog(revision)
        if name in self._variant.allowlist.left_alone:
            raise ValueError(f"{name!r} is not marked read-only; permit it with skew_allow_tool")
        if not (handler := catalog.handler_at.get(f"tool:{name}") or catalog.handler_at.get(name)):
            raise ValueError(
                self._target.safe(f"{self.name} has no {name!r}; it has {', '.join(catalog.handler_at)}")
            )
        if (key := f"{revision} {handler.where}") not in self._strategies:
            self._strategies[key] = valid_calls(handler, catalog).map(
                lambda call: call.case(handler, revision)
            )
        return self._strategies[key]

    def play(self, case: Case | Request) -> list[ConfirmedFailure]:
        """The confirmed crashes, violations and warnings, worst first."""
        return self._failures(case, lambda finding: finding.verdict.condemns)

    def check(
        self,
        case: Case | Request,
        *,
        fail_on: str = "violation",
        ignore: Iterable[str] = (),
        owner: str | None = None,
    ) -> None:
        """Fail at this verdict or worse, but for what the baseline accepts and the rules and ids in `ignore`.

        With an `owner`, only that one's findings count.
        """
        __tracebackhide__ = True
        self._fail_on(self._failures(case, self._matters(fail_on, ignore, owner)))

    def machine(
        self,
        revision: str | None = None,
        *,
        fail_on: str = "violation",
        ignore: Iterable[str] = (),
        owner: str | None = None,
        role: str = "server",
        transport: str = "stdio",
        mode: str = DEFAULT_MODE,
    ) -> type[Conversation]:
        """A state machine that talks to the target, and fails as `check` would on the conversation.

        The last three choose what to talk to, where the target is an SDK.
        """
        for name, value, known in (("role", role, ROLES), ("transport", transport, TRANSPORTS)):
            if value not in known:
                raise ValueError(f"{name} must be {' or '.join(known)}, not {value!r}")
        own = Skew(self._target, self._target.variant(transport, generating=True, role=role, mode=mode))
        matters, call = own._matters(fail_on, ignore, owner), self._target.call

        class Checking(Driver):
            def ended(self, played: CaseResult) -> None:
                __tracebackhide__ = True
                hypothesis.note(own._target.safe(repr(replace(played.case, mode=mode))))
                # One that a rate limit refused is played again, which waits for the limit to lift.
                served = None if played.trace.throttled else played
                own._fail_on(own._failures(played.case, matters, served) if played.case.sends else [])

        runner = self._target.worker.runner(own._variant)
        return machine_for(Checking(runner, call, own._spoken(revision)))

    def _fail_on(self, failures: list[ConfirmedFailure]) -> None:
        __tracebackhide__ = True
        if failures:
            raise AssertionError(self._target.safe("\n".join([f"on {self.name}", *map(str, failures)])))

    def _matters(self, fail_on: str, ignore: Iterable[str], owner: str | None) -> Matters:
        if fail_on not in _FAIL_ON:
            raise ValueError(f"fail_on must be one of {', '.join(_FAIL_ON)}, not {fail_on!r}")
        if owner not in (None, *Owner):
            raise ValueError(f"owner must be one of {', '.join(Owner)}, not {owner!r}")
        ignored = {ignore} if isinstance(ignore, str) else set(ignore)
        if unknown := [name for name in ignored if RULES.keys().isdisjoint((name, name.rpartition("-")[0]))]:
            raise ValueError(f"ignore takes rules and findings' ids, and {min(unknown)!r} is neither")
        targets = [self._recognised] if owner else []

        def matters(finding: Finding) -> bool:
            if finding.verdict.rank > Verdict(fail_on).rank or not ignored.isdisjoint(
                (finding.rule, *finding.ids)
            ):
                return False
            is_owners = not owner or with_owner(finding, targets, shipped_cases()).owner == owner
            return is_owners and not accepts(self._target.accepted, finding)

        return matters

    @cached_property
    def _recognised(self) -> ProbedTarget:
        if not self._variant.prepared.is_user_server:
            return self._variant
        sdk, _ = self._target.call(lambda: recognise_on(self._target.worker, self._variant))
        return replace(self._variant, sdk=sdk)

    def _spoken(self, revision: str | None) -> tuple[str, ...]:
        if revision is not None and revision not in self.revisions:
            pytest.skip(f"{self.name} does not speak {revision}")
        return self.revisions if revision is None else (revision,)

    def _failures(
        self, given: Case | Request, matters: Matters, played: CaseResult | None = None
    ) -> list[ConfirmedFailure]:
        """`played` is what became of the case, if it has been played already."""
        if not isinstance(given, Case | Request):
            raise TypeError(f"expected a Case or a Request, not {type(given).__name__}")
        case = given.case() if isinstance(given, Request) else given
        case = self._variant.adapted(case) or case
        if reason := inapplicable(self._variant, SavedCase(case)):
            self._not_played(reason)
        found = self._target.call(lambda: self._causes(case, matters, played))
        if found is None:
            self._not_played(THROTTLED)
        seen = self._failed.get(case, {}) | found
        causes = [cause for cause, failure in seen.items() if matters(self._proved_as(cause, failure))]
        if causes:
            self._failed[case] = seen
        return [self._proved[cause] for cause in sorted(causes, key=lambda c: (c.verdict.rank, c.id))]

    def _finding(self, failure: Failure, case: Case) -> Finding:
        """As baselines and owners know a failure."""
        name, tools = self._variant.variant.target, tools_called(case, [self._variant])
        places = {failure.place: Place(failure, case, name)} if failure.place else {}
        return Finding(failure, case, (name,), (), (), 1, tools=tools, places=places, aliases=failure.aliases)

    def _proved_as(self, cause: Cause, seen: Failure) -> Finding:
        """The proved cause, at the place where a case has now shown it."""
        example = self._examples[cause]
        return self._finding(replace(example.failure, where=seen.where), example.case)

    def _not_played(self, reason: str) -> NoReturn:
        """Such a case must not count as one that passed."""
        if hypothesis.currently_in_test_context():
            hypothesis.reject()
        pytest.skip(f"{self.name}: {reason}")

    async def _causes(
        self, case: Case, matters: Matters, played: CaseResult | None
    ) -> dict[Cause, Failure] | None:
        """Each with the failure that showed it. None if the server's limit kept the case from being tested."""
        runner = self._target.worker.runner(self._variant)
        played, causes = played or await runner.play(case, careful=True), dict[Cause, Failure]()
        if played.trace.throttled and not played.trace.ended:
            return None
        broken = {failure.cause.rule for failure in played.judgement.failures}
        for failure in played.judgement.failures:
            if not matters(self._finding(failure, case)) or failure.hidden_by in broken:
                continue
            if not (known := [cause for cause in self._proved if cause.explains(failure.cause)]):
                causes |= dict.fromkeys(await self._prove(runner, Example.of(failure, played)), failure)
            # The cause is real, but a silence or a death on a shared connection may be another case's.
            elif not (played.trace.wait_cut_short or played.trace.ended) or (
                any(matters(self._proved_as(cause, failure)) for cause in known)
                and (await runner.play_alone(case, timeout_fraction=REPRODUCE_FRACTION)).showing(
                    failure.cause
                )
            ):
                causes |= dict.fromkeys(known, failure)
        return causes

    async def _prove(self, runner: CaseRunner, seen: Example) -> list[Cause]:
        await runner.release()
        proved = []
        for example in await reproduce(runner, Suspect.of(seen)):
            one, cause = example.failure, example.failure.cause
            if example.reproduced and (played := await play_cold(runner, example.case, one)).showing(cause):
                texts = (one.summary, one.expected, one.observed, one.cite)
                shown = example.case, exchange_of(played.trace, one), str(one.location or "")
                failure = ConfirmedFailure(cause.id, cause.rule, cause.verdict, *texts, *shown)
                self._proved.setdefault(cause, self._target.redactor.walk(failure))
                self._examples.setdefault(cause, example)
                proved.append(cause)
        return proved
