"""A case that has been played, and how it is judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hypothesis_mcp.case import Case
from mcp_skew.model.finding import Failure
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.model.trace import Trace
from mcp_skew.oracle import compare, rules
from mcp_skew.runner.target import ProbedTarget


@dataclass(frozen=True)
class CaseResult:
    case: Case
    trace: Trace
    target: ProbedTarget
    seconds: float = 0.0
    """How long the target took, not counting time that it was kept off the processor."""
    used_up_connection: bool = False
    _played: Sequence[Case] = ()
    _position: int = 0
    own_seconds: float = 0.0
    """The part of `seconds` from the case's first message on."""
    id_shift: int = 0
    """The position by which the ids that were sent were shifted. See `reuse.renumbered`."""

    @cached_property
    def view(self) -> rules.View:
        return rules.view_of(self.trace, self.target.profile, self.target.spec)

    @cached_property
    def judgement(self) -> rules.Judgement:
        return rules.apply(self.view)

    @cached_property
    def outcome(self) -> compare.Outcome | None:
        return compare.outcome(self.view, self.judgement.failures, self.id_shift)

    @property
    def history(self) -> tuple[Case, ...]:
        """What the connection was sent before this case, since its handshake."""
        return tuple(self._played[: self._position])

    @property
    def crash(self) -> Failure | None:
        return next((one for one in self.judgement.failures if one.cause.verdict is Verdict.CRASH), None)

    def showing(self, cause: Cause) -> Failure | None:
        """The failure with this cause, or the same one with fewer traits."""
        return next((one for one in self.judgement.failures if one.cause.explains(cause)), None)
