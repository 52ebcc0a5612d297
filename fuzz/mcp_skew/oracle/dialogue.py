"""Read a transcript as exchanges: each input with the replies that belong to it."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, same
from hypothesis_mcp.revisions import B, is_modern
from hypothesis_mcp.spec import RevisionSchema, Spec
from mcp_skew.oracle.inputs import Context, Fault, Input, classify, is_doubtful, oddities
from mcp_skew.profile import Offer, Profile
from mcp_skew.transcript import Alive, Opened, Received, Sent, Transcript, Truncated

_UNDEFINED = {
    Fault.MIXED_ERA,
    Fault.EARLY,
    Fault.REPEATED_HANDSHAKE,
    Fault.REUSED_ID,
    Fault.BATCH,
    Fault.AMBIGUOUS,
}
_MAY_OVERFLOW = re.compile(rb"[0-9](?:[eE]\+?[0-9]{3}|[0-9]{20})")


@dataclass(eq=False)
class Exchange:
    input: Input
    data: bytes
    at: int
    """The index of the event that sent it."""
    batched: bool = False
    replies: list[Json] = field(default_factory=list)
    answered_at: int | None = None

    @property
    def method(self) -> str | None:
        return self.input.method

    @property
    def reply(self) -> Json:
        return self.replies[0] if self.replies else ABSENT

    @property
    def result(self) -> Json:
        return get(self.reply, "result")

    @property
    def code(self) -> Json:
        return get(self.reply, "error", "code")

    @property
    def is_lawful(self) -> bool:
        return self.input.kind == "request" and not self.input.faults

    @property
    def is_defined(self) -> bool:
        """Whether the specification has anything to say on how this input is answered."""
        return _UNDEFINED.isdisjoint(self.input.faults)

    @property
    def traits(self) -> frozenset[str]:
        batch = ["a batch"] if self.batched and Fault.BATCH not in self.input.faults else []
        return frozenset([*map(str, self.input.faults), *oddities(self.data, self.input.message), *batch])


@dataclass(frozen=True)
class Heard:
    """A message from the target."""

    message: Json
    at: int

    @property
    def method(self) -> Json:
        return get(self.message, "method")

    def param(self, *path: str | int) -> Json:
        return get(self.message, "params", *path)


class Dialogue:
    def __init__(self, transcript: Transcript, profile: Profile, spec: Spec) -> None:
        self.transcript = transcript
        self.profile = profile
        self.spec = spec
        self.exchanges: list[Exchange] = []
        self.lines: list[Received] = []
        self.responses: list[Heard] = []
        self.strays: list[Heard] = []
        """Responses that belong to no input."""
        self.initiated: list[Heard] = []
        """The target's own requests and notifications."""
        self.alive_at = -1
        self.truncated = False
        self._context = opening(transcript.case, profile, spec)
        for at, event in enumerate(transcript.events):
            match event:
                case Sent():
                    self._send(event, at)
                case Received():
                    self.lines.append(event)
                    message = _finite(event.message) if _MAY_OVERFLOW.search(event.data) else event.message
                    for part in message if isinstance(message, list) else [message]:
                        self._receive(Heard(part, at))
                case Alive():
                    self.alive_at = at
                case Opened():
                    self._context.phase = "ready"
                case Truncated():
                    self.truncated = True

    @property
    def schema(self) -> RevisionSchema:
        """Of the revision in force, which a handshake inside the case may have negotiated."""
        return self._context.schema

    @property
    def revision(self) -> str:
        return self.schema.revision

    @property
    def offer(self) -> Offer:
        return self._context.offer

    @property
    def settled(self) -> bool:
        """Whether it is certain which revision's rules hold for what the target sent."""
        return self._context.settled and not any(Fault.MIXED_ERA in x.input.faults for x in self.exchanges)

    def answered(self, *methods: str) -> Iterator[Exchange]:
        """The well-formed requests that got a reply, on these methods or on any."""
        for exchange in self.exchanges:
            wanted = not methods or exchange.method in methods
            if wanted and exchange.replies and exchange.input.kind == "request" and exchange.is_defined:
                yield exchange

    def results(self, *methods: str) -> Iterator[Exchange]:
        """Those that got an object as their result, for a method and version that this revision has."""
        for exchange in self.answered(*methods):
            foreign = Fault.UNSUPPORTED_VERSION in exchange.input.faults
            if (
                isinstance(exchange.result, dict)
                and self.schema.has(str(exchange.method), "client")
                and not foreign
            ):
                yield exchange

    def is_silent(self, exchange: Exchange) -> bool:
        """Whether an input went unanswered by a target that was shown to be alive after it."""
        if exchange.replies or self.truncated or self.transcript.ended or self.alive_at < exchange.at:
            return False
        # A line that is not JSON may have been the reply, and has a rule of its own.
        return not any(line.message is ABSENT and b'"id"' in line.data for line in self.lines)

    def _send(self, event: Sent, at: int) -> None:
        context = self._context
        batch = isinstance(event.message, list) and bool(event.message)
        for message in event.message if batch else [event.message]:
            data = encode(message) if batch else event.data
            input = classify(data, message, context)
            extra = [Fault.BATCH] if batch and context.schema.revision != B else []
            if batch and Fault.DOUBTFUL not in input.faults and is_doubtful(event.data, event.message):
                extra.append(Fault.DOUBTFUL)
            if input.kind == "request" and any(self._holds(x, input.id) for x in self.exchanges):
                extra.append(Fault.REUSED_ID)
            if extra:
                input = replace(input, faults=(*input.faults, *extra))
            self.exchanges.append(Exchange(input, data, at, batch))
            if input.method == "notifications/initialized" and context.phase == "initializing":
                context.phase = "ready"

    def _holds(self, exchange: Exchange, id: Json) -> bool:
        """Whether an earlier input keeps an id taken: for good, or in the modern era until its reply."""
        return same(exchange.input.id, id) and not (exchange.replies and is_modern(self.revision))

    def _receive(self, heard: Heard) -> None:
        message = heard.message
        if not isinstance(message, dict):
            return
        if "method" in message:
            self.initiated.append(heard)
        elif message.keys() & {"id", "result", "error"}:
            self.responses.append(heard)
            if (owner := self._owner(message.get("id", ABSENT))) is None:
                self.strays.append(heard)
                return
            owner.replies.append(message)
            owner.answered_at = owner.answered_at or heard.at
            if owner.method == "initialize" and "result" in message:
                self._negotiate(get(message, "result", "protocolVersion"))

    def _owner(self, id: Json) -> Exchange | None:
        """The input that a response belongs to: the one with its id, else the last that has had none."""
        same_id = [x for x in self.exchanges if id is not ABSENT and same(x.input.id, id)]
        if same_id:
            return next((x for x in same_id if not x.replies), same_id[-1])
        waiting = [x for x in reversed(self.exchanges) if not x.replies]
        order = ["invalid", "request"] if id in (None, ABSENT) else ["request", "invalid"]
        for kind in (*order, "blank", "response", "notification"):
            if owner := next((x for x in waiting if x.input.kind == kind), None):
                return owner
        return None

    def _negotiate(self, version: Json) -> None:
        context = self._context
        lawful = context.phase == "unopened" and not is_modern(context.schema.revision)
        context.phase = "initializing"
        if lawful and isinstance(version, str) and version in context.profile.legacy:
            context.schema = self.spec[version]
        else:
            context.settled = False


def _finite(value: Json) -> Json:
    """A number such as 1e999 is JSON, but is read as infinity, which is not and which no validator takes."""
    if isinstance(value, dict):
        return {name: _finite(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return max(-sys.float_info.max, min(value, sys.float_info.max)) if isinstance(value, float) else value


def opening(case: Case, profile: Profile, spec: Spec) -> Context:
    return Context(spec[case.revision], profile, "ready" if case.handshake else "unopened")


def alone(step: Send, case: Case, profile: Profile, spec: Spec) -> list[Exchange]:
    """A step's inputs, read as if it came first in its case."""
    return Dialogue(Transcript(case, (Sent(step.data, step.message),)), profile, spec).exchanges
