"""A reference client on the bench, and the probe that learns which revisions it speaks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hypothesis_mcp.case import Case, Send, calls
from hypothesis_mcp.jsontext import get
from hypothesis_mcp.spec.revisions import LEGACY, is_modern
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.model.trace import ClientReported, Trace
from mcp_skew.oracle import rules
from mcp_skew.oracle.client_view import ClientView
from mcp_skew.oracle.registry import show
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.protocol.client_player import ClientConnector
from mcp_skew.protocol.waiting import WaitPolicy
from mcp_skew.runner.case_runner import CaseResult, CaseRunner, ProbedTarget
from mcp_skew.targets.errors import DidNotStart, NoSuchTransport, tail

# The share of the timeout after which an idle client is suspected of hanging.
_IDLE = 0.1


@dataclass(frozen=True)
class ClientResult(CaseResult):
    """Its `view` is empty, as no server was spoken to."""

    client: ClientView

    @property
    def trace(self) -> Trace:
        return self.client.trace

    @property
    def defects(self) -> list[str]:
        return sorted(self.client.defects)


class ClientRunner(CaseRunner):
    def __init__(self, subject: ProbedTarget) -> None:
        super().__init__(subject, ClientConnector(subject.prepared))

    def adapted(self, case: Case) -> Case | None:
        if case.transport == "http" and self.subject.transport != "http":
            return None
        return replace(case, transport=self.subject.transport)

    def permits(self, case: Case) -> bool:
        return calls.is_playable(case)

    def kind(self, case: Case) -> object:
        return case.label or case

    def _waits(self, case: Case, careful: bool, timeout_fraction: float) -> WaitPolicy:
        timeout = self.subject.timeout
        return WaitPolicy(
            timeout,
            careful,
            lambda _: timeout_fraction,
            lambda _: False,
            timeout * max(timeout_fraction, _IDLE),
        )

    def judge(self, trace: Trace) -> CaseResult:
        profile, spec = self.subject.profile, self.subject.spec
        view = ClientView(trace, profile, spec)
        # A client that never got as far as the case is not judged by it.
        begun = view.joined or not trace.setup.handshake
        judgement = rules.apply(view) if begun and view.calls else rules.Judgement([], set())
        return ClientResult(ServerView(Trace(trace.setup), profile, spec), judgement, view)


def probe_client(runner: CaseRunner, wanted: Sequence[str] = ()) -> ProbedTarget:
    """Offer each wanted revision in turn, or all. Raises TargetError if the client takes none."""
    subject, cause = runner.subject, ""
    by_revision: dict[str, RevisionProfile] = {}
    # Whether a client falls back as it should depends on whether it has anything to fall back to.
    needed = {*wanted, *LEGACY[-1:] * any(map(is_modern, wanted))}
    revisions = [r for r in subject.spec.revisions if subject.transport == "stdio" or r != LEGACY[0]]
    for revision in sorted(revisions, key=lambda r: r not in needed):
        if by_revision and needed and revision not in needed:
            break
        case = Case(revision, (Send.json({"op": calls.CONNECT}),), transport=subject.transport, role="client")
        trace = runner.fresh(case, timeout_fraction=1).trace
        reports = [event.report for event in trace.events if isinstance(event, ClientReported)]
        if not trace.events:
            raise NoSuchTransport(f"its client has no {subject.transport} transport")
        if reports and get(reports[-1], "event") == "result":
            by_revision[revision] = RevisionProfile()
        elif ended := trace.ended:
            cause = f"{ended}. {tail(ended.stderr)}"
        elif reports and not cause:
            cause = show(reports[-1])
    if not by_revision:
        raise DidNotStart(f"The client connected on no revision over {subject.transport}: {cause}")
    runner.subject = replace(subject, profile=Profile(by_revision))
    return runner.subject
