"""One target on the bench: play a case on it and judge what happened."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import monotonic
from typing import Self

from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.generate.http import to_http
from hypothesis_mcp.spec.schema import Spec
from mcp_skew.model.finding import Failure
from mcp_skew.model.identity import Cause
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.model.trace import Setup, Trace
from mcp_skew.oracle import rules
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.server_view import ServerView, inputs_of
from mcp_skew.protocol.waiting import WaitPolicy
from mcp_skew.runner.allowlist import ToolAllowlist
from mcp_skew.targets import PreparedTarget
from mcp_skew.targets.recipes import Recipe
from mcp_skew.transport.connect import Connector, Session, connector

# The ids that generators give when the id is beside the point.
_ORDINARY_ID = re.compile(rb'("jsonrpc":"2\.0","id":|^\{(?:"\w*":[^,]*,)?"id":)()([1-9])(?=,)')
_ID_OR_TWIN = re.compile(rb'("jsonrpc":"2\.0","id":|"requestId":)("?)([1-9][0-9]?)\2(?=[,}])')
_FIRST_SHARED_ID = 100_000

# Shares of the timeout: for a call that has had its answer, and for those running when a case ends.
_BRIEF = 0.02
_LINGER = 0.125

REPRODUCE_FRACTION = 0.1
"""The share of the timeout that is enough to reproduce a silence, short of confirming it."""


@dataclass(frozen=True)
class ProbedTarget:
    """All that it takes to put a target on a bench, in any process."""

    prepared: PreparedTarget
    spec: Spec
    timeout: float
    profile: Profile = field(default_factory=lambda: Profile({}))
    transport: str = "stdio"
    allowed_tools: tuple[str, ...] = ()
    role: str = "server"
    recipe: Recipe | None = None
    """None where there is no environment to build."""

    @property
    def name(self) -> str:
        """Tells the subjects of one run apart, as a target may take part over both transports."""
        return self.prepared.name + ("" if self.transport == "stdio" else f" over {self.transport}")

    @cached_property
    def allowlist(self) -> ToolAllowlist:
        return ToolAllowlist(self.profile, self.allowed_tools if self.prepared.is_user_server else ("*",))


@dataclass(frozen=True)
class CaseResult:
    view: ServerView
    judgement: rules.Judgement

    @property
    def trace(self) -> Trace:
        return self.view.trace

    @property
    def condemned(self) -> bool:
        return any(failure.cause.verdict.condemns for failure in self.judgement.failures)

    @property
    def defects(self) -> list[str]:
        """What is wrong with the input."""
        return self.view.defects

    def showing(self, cause: Cause) -> Failure | None:
        """The sighting of this cause, or of the same failure with fewer traits."""
        return next((one for one in self.judgement.failures if one.cause.explains(cause)), None)


class CaseRunner:
    def __init__(self, subject: ProbedTarget, through: Connector | None = None) -> None:
        self.subject = subject
        self.clock: Callable[[], float] = getattr(through, "clock", monotonic)
        self._connector = through or connector(subject.prepared, subject.transport)
        self._shared: Session | None = None
        # Kinds of input that have had the full timeout once, in vain, and need not have it again.
        self._ignored: set[frozenset[str]] = set()
        self._hung_on: set[frozenset[str]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._shared = None
        self._connector.close()

    @property
    def forks(self) -> bool:
        """Whether a fresh process is anything less than a cold one."""
        return self._connector.forks

    @property
    def history(self) -> tuple[Case, ...]:
        """What the shared connection was sent before its last case."""
        return self.recall()()

    def recall(self) -> Callable[[], tuple[Case, ...]]:
        """The history as it stands now, for later. Most cases never need the copy."""
        played = self._shared.history if self._shared else []
        length = max(0, len(played) - 1)
        return lambda: tuple(played[:length])

    def hang_up(self) -> None:
        """Drop the shared connection, so that the next case starts a new one."""
        if self._shared:
            self._shared.close()
            self._shared = None

    def shared(
        self, case: Case, *, careful: bool = False, timeout_fraction: float = 0, cold: bool = False
    ) -> CaseResult:
        """Play on a connection that earlier cases have used, where the case allows. Fast, but only a lead."""
        return self.judge(
            self.play_shared(case, careful=careful, timeout_fraction=timeout_fraction, cold=cold)
        )

    def play_shared(
        self, case: Case, *, careful: bool = False, timeout_fraction: float = 0, cold: bool = False
    ) -> Trace:
        if not self.permits(case):
            return Trace(Setup.of(case), ())
        waits = self._waits(case, careful, timeout_fraction)
        if self._shared:
            numbered = _renumbered(case, _FIRST_SHARED_ID + 100 * len(self._shared.history))
            if self._shared.accepts(numbered):
                return self._shared.play(numbered, waits)
        self.hang_up()
        self._shared = self._connect(case, cold, alone=False)
        return self._shared.play(case, waits)

    def fresh(self, case: Case, *, timeout_fraction: float = 0, cold: bool = False) -> CaseResult:
        """Play on a process of its own. Even a reply that is not expected gets `timeout_fraction` of the timeout."""
        if not self.permits(case):
            return self.judge(Trace(Setup.of(case), ()))
        session = self._connect(case, cold, alone=True)
        try:
            return self.judge(session.play(case, self._waits(case, True, timeout_fraction)))
        finally:
            session.close()

    def adapted(self, case: Case) -> Case | None:
        """The case for this bench's transport, if it makes sense there."""
        if case.transport == self.subject.transport:
            return case
        return to_http(case) if case.transport == "stdio" else None

    def permits(self, case: Case) -> bool:
        """Whether the case is safe to play. One that is not is never sent, and its trial is empty."""
        return not self.subject.prepared.is_user_server or self.subject.allowlist.permits(case)

    def _connect(self, case: Case, cold: bool, alone: bool) -> Session:
        revision_profile = self.subject.profile.by_revision.get(case.revision) or RevisionProfile()
        return self._connector.open(case, revision_profile, cold=cold, alone=alone)

    def kind(self, case: Case) -> object:
        """What a case has in common with others that would bring the target down alike, if known here."""
        return None

    def inputs(self, step: Send, case: Case) -> list[Exchange]:
        return inputs_of(step, Setup.of(case), self.subject.profile, self.subject.spec)

    def _waits(self, case: Case, careful: bool, timeout_fraction: float) -> WaitPolicy:
        def share(step: Send) -> float:
            inputs = self.inputs(step, case)
            if step.answers:
                # After an unlawful answer the server may rightly wait for a better one.
                return max(timeout_fraction, _BRIEF)
            if any(not x.batched and x.is_owed_reply and not _among(x, self._ignored) for x in inputs):
                return 1
            return (
                timeout_fraction
                if any(x.is_defined for x in inputs)
                else min(timeout_fraction, REPRODUCE_FRACTION)
            )

        def expects_hang(step: Send) -> bool:
            return (
                timeout_fraction < 1
                and bool(self._hung_on)
                and any(_among(x, self._hung_on) for x in self.inputs(step, case))
            )

        return WaitPolicy(
            self.subject.timeout,
            careful,
            share,
            expects_hang,
            self.subject.timeout * max(timeout_fraction, _LINGER),
        )

    def judge(self, trace: Trace) -> CaseResult:
        view = ServerView(trace, self.subject.profile, self.subject.spec)
        for exchange in view.exchanges:
            if (
                exchange.is_owed_reply
                and not exchange.circumstances
                and not trace.wait_cut_short
                and view.is_silent(exchange)
            ):
                self._ignored.add(_kind(exchange))
        if trace.ended and len(view.exchanges) == 1:
            self._hung_on.add(_kind(view.exchanges[-1]))
        return CaseResult(view, rules.apply(view) if trace.events else rules.Judgement([], set()))


def _kind(exchange: Exchange) -> frozenset[str]:
    return exchange.traits_by_layer or frozenset([str(exchange.method)])


def _among(exchange: Exchange, kinds: set[frozenset[str]]) -> bool:
    described = exchange.traits_by_layer | {str(exchange.method)}
    return any(kind <= described for kind in kinds)


def _renumbered(case: Case, base: int) -> Case:
    """The case with ids that the connection has not seen, as a legacy session forbids reuse."""

    def shifted(match: re.Match[bytes]) -> bytes:
        return b"%b%b%d%b" % (match[1], match[2], base + int(match[3]), match[2])

    # A lone string id is there to be tested, where one in a conversation is the twin of a number.
    pattern = _ORDINARY_ID if len(case.steps) == 1 else _ID_OR_TWIN
    steps = (replace(s, data=pattern.sub(shifted, s.data)) if isinstance(s, Send) else s for s in case.steps)
    return replace(case, steps=tuple(steps))
