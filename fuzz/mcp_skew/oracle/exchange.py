"""The parts of a dialogue: an input with its replies, and a message from the target."""

from dataclasses import dataclass, field

from hypothesis_mcp.jsontext import ABSENT, Json, get
from mcp_skew.oracle.classify import Input, InputDefect, oddities

_UNDEFINED = {
    InputDefect.MIXED_ERA,
    InputDefect.EARLY,
    InputDefect.REPEATED_HANDSHAKE,
    InputDefect.REUSED_ID,
    InputDefect.BATCH,
    InputDefect.AMBIGUOUS,
    InputDefect.HTTP,
}
# One layer of a server deals with each of these groups, so one flaw there shows on all its members.
LAYERS = {
    **dict.fromkeys((InputDefect.NOT_JSON, InputDefect.DOUBTFUL), "a line that its JSON parser may refuse"),
    **dict.fromkeys(
        (InputDefect.BAD_ENVELOPE, InputDefect.AMBIGUOUS, InputDefect.BATCH), str(InputDefect.BAD_ENVELOPE)
    ),
    **dict.fromkeys(
        (InputDefect.UNKNOWN_METHOD, InputDefect.OTHER_REVISION, InputDefect.WRONG_KIND),
        str(InputDefect.UNKNOWN_METHOD),
    ),
    **dict.fromkeys(
        (InputDefect.INVALID_PARAMS, InputDefect.BAD_META, InputDefect.MISSING_META),
        str(InputDefect.INVALID_PARAMS),
    ),
}
CANCELS_RUNNING = "the cancellation of a running request"
STRAY_CANCEL = "a cancellation that names no running request"
CONCURRENT = "another request in flight"


@dataclass(eq=False)
class Exchange:
    input: Input
    data: bytes
    at: int
    """The index of the event that sent it."""
    batched: bool = False
    replies: list[Json] = field(default_factory=list)
    answered_at: int | None = None
    stream: int | None = None
    status: int | None = None
    """On HTTP, of the response."""
    cancelled_at: int | None = None
    """When it was cancelled or its connection dropped, if it was still unanswered then."""
    circumstances: set[str] = field(default_factory=set)
    """What else was going on, worded like a `InputDefect`."""
    declared: Json = None
    """The client's capabilities as they stood for this input."""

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
    def refused(self) -> bool:
        """Whether HTTP turned it away, in which case no JSON-RPC response need name it."""
        return self.status is not None and self.status >= 300

    def is_open(self, at: int) -> bool:
        """Whether it is a request that had been sent, and not yet answered, at an event."""
        return (
            self.input.kind == "request"
            and self.at < at
            and (self.answered_at is None or at < self.answered_at)
        )

    @property
    def is_lawful(self) -> bool:
        return self.input.kind == "request" and not self.input.defects

    @property
    def is_defined(self) -> bool:
        """Whether the specification has anything to say on how this input is answered."""
        return _UNDEFINED.isdisjoint(self.input.defects)

    @property
    def is_owed_reply(self) -> bool:
        """Whether silence would break a MUST."""
        excused = {InputDefect.WRONG_KIND, InputDefect.BAD_META, InputDefect.DOUBTFUL}
        return self.input.kind == "request" and self.is_defined and excused.isdisjoint(self.input.defects)

    @property
    def traits_by_layer(self) -> frozenset[str]:
        return frozenset(LAYERS.get(trait, trait) for trait in self.traits)  # type: ignore[call-overload]

    @property
    def traits(self) -> frozenset[str]:
        batch = ["a batch"] if self.batched and InputDefect.BATCH not in self.input.defects else []
        return frozenset(
            [
                *map(str, self.input.defects),
                *oddities(self.data, self.input.message),
                *batch,
                *self.circumstances,
            ]
        )


@dataclass(frozen=True)
class Incoming:
    """A message from the target."""

    message: Json
    at: int
    stream: int | None = None

    @property
    def method(self) -> Json:
        return get(self.message, "method")

    def param(self, *path: str | int) -> Json:
        return get(self.message, "params", *path)
