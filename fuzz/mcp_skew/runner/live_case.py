"""A case that is played while it is being made up, so that each step can depend on what came back."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from hypothesis_mcp.case import Case, Step
from mcp_skew.model.trace import Event, Trace
from mcp_skew.protocol.script import Script
from mcp_skew.protocol.waiting import WaitPolicy
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.handlers import calls_in
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.transport.connection import Connection


class LiveCase:
    """`CaseRunner.begin_live` makes one. It holds its connection until `end`."""

    def __init__(
        self,
        target: ProbedTarget,
        connection: Connection,
        close: Callable[[], Awaitable[None]],
        is_refused: Callable[[Trace], bool],
    ) -> None:
        """`is_refused` recognises the answer of a rate limit."""
        self._target, self._connection, self._close = target, connection, close
        self._is_refused = is_refused
        self._trace: Trace | None = None

    async def begin(self, opening: Case, waits: WaitPolicy) -> None:
        self._script = Script(opening, is_open=True)
        self._connection.begin(self._script, waits)
        await self._go_on()

    @property
    def case(self) -> Case:
        """The steps so far."""
        return self._script.case

    @property
    def events(self) -> Sequence[Event]:
        return self._connection.player.events if self._trace is None else self._trace.events

    @property
    def is_over(self) -> bool:
        """True once the target has gone, or a step has ended the connection."""
        return self._trace is not None

    async def play(self, step: Step) -> bool:
        """False if the step was left out: it is unsafe, the target cannot take it, or the case is over."""
        longer = replace(self.case, steps=(*self.case.steps, step))
        if self.is_over or not (self._target.permits(longer) and self._connection.player.can_play(longer)):
            return False
        self._script.add(step)
        await self._go_on()
        return True

    async def end(self) -> CaseResult:
        self._script.is_open = False
        if self._trace is None:
            await self._go_on()
        assert self._trace is not None
        trace, target = self._trace, self._target
        if target.call_timeout is not None and calls_in(target, self.case):
            # The waits were set before it was known that a user's handler would be called.
            trace = replace(trace, wait_cut_short=True, call_timeout=target.call_timeout)
        trace = replace(trace, throttled=True) if self._is_refused(trace) else trace
        return CaseResult(self.case, trace, target, used_up_connection=True)

    async def _go_on(self) -> None:
        goes_on = False
        try:
            self._trace = await self._connection.go_on()
            goes_on = self._trace is None
        finally:
            if not goes_on:
                await self._close()
