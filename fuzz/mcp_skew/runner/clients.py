"""A reference client on the bench, and the probe that learns which revisions it speaks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hypothesis_mcp.case import Case, Send, calls
from hypothesis_mcp.jsontext import get
from hypothesis_mcp.spec.revisions import LEGACY, is_modern
from mcp_skew.model.profile import Offer, Profile
from mcp_skew.model.trace import Told, Transcript
from mcp_skew.oracle import rules
from mcp_skew.oracle.client_view import Visit
from mcp_skew.oracle.registry import show
from mcp_skew.oracle.server_view import Dialogue
from mcp_skew.protocol.client_player import ClientConnector
from mcp_skew.protocol.waiting import Pace
from mcp_skew.runner.case_runner import Bench, Subject, Trial
from mcp_skew.targets.errors import DidNotStart, NoSuchTransport, tail

# The share of the timeout after which an idle client is suspected of hanging.
_IDLE = 0.1


@dataclass(frozen=True)
class ClientTrial(Trial):
    """Its `dialogue` is empty, as no server was spoken to."""

    visit: Visit

    @property
    def transcript(self) -> Transcript:
        return self.visit.transcript

    @property
    def faults(self) -> list[str]:
        return sorted(self.visit.faults)


class ClientBench(Bench):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject, ClientConnector(subject.prepared))

    def adapted(self, case: Case) -> Case | None:
        if case.transport == "http" and self.subject.transport != "http":
            return None
        return replace(case, transport=self.subject.transport)

    def permits(self, case: Case) -> bool:
        return calls.is_playable(case)

    def kind(self, case: Case) -> object:
        return case.label or case

    def _pace(self, case: Case, careful: bool, patience: float) -> Pace:
        timeout = self.subject.timeout
        return Pace(timeout, careful, lambda _: patience, lambda _: False, timeout * max(patience, _IDLE))

    def judge(self, transcript: Transcript) -> Trial:
        profile, spec = self.subject.profile, self.subject.spec
        visit = Visit(transcript, profile, spec)
        # A client that never got as far as the case is not judged by it.
        begun = visit.joined or not transcript.case.handshake
        judgement = rules.apply(visit) if begun and visit.calls else rules.Judgement([], set())
        return ClientTrial(Dialogue(Transcript(transcript.case, ()), profile, spec), judgement, visit)


def probe_client(bench: Bench, wanted: Sequence[str] = ()) -> Subject:
    """Offer each wanted revision in turn, or all. Raises TargetError if the client takes none."""
    subject, cause = bench.subject, ""
    offers: dict[str, Offer] = {}
    # Whether a client falls back as it should depends on whether it has anything to fall back to.
    needed = {*wanted, *LEGACY[-1:] * any(map(is_modern, wanted))}
    revisions = [r for r in subject.spec.revisions if subject.transport == "stdio" or r != LEGACY[0]]
    for revision in sorted(revisions, key=lambda r: r not in needed):
        if offers and needed and revision not in needed:
            break
        case = Case(revision, (Send.json({"op": calls.CONNECT}),), transport=subject.transport, role="client")
        transcript = bench.fresh(case, patience=1).transcript
        reports = [event.report for event in transcript.events if isinstance(event, Told)]
        if not transcript.events:
            raise NoSuchTransport(f"its client has no {subject.transport} transport")
        if reports and get(reports[-1], "event") == "result":
            offers[revision] = Offer()
        elif ended := transcript.ended:
            cause = f"{ended}. {tail(ended.stderr)}"
        elif reports and not cause:
            cause = show(reports[-1])
    if not offers:
        raise DidNotStart(f"The client connected on no revision over {subject.transport}: {cause}")
    bench.subject = replace(subject, profile=Profile(offers))
    return bench.subject
