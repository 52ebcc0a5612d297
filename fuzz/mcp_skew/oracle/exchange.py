"""The parts of a server's trace: an input with its replies, and a message from the server."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from hypothesis_mcp.jsontext import ABSENT, Json, get, same
from mcp_skew.oracle.classify import Input, oddities
from mcp_skew.oracle.expectations import EXPECTATIONS, NO_REPLY_OWED, UNSPECIFIED
from mcp_skew.oracle.traits import Circumstance, InputDefect, Oddity

REJECTABLE_ODDITIES = frozenset([Oddity.LARGE_ID, Oddity.EXTRA_MEMBER])


@dataclass(eq=False)
class Exchange:
    """Members that end in `at` are indexes into the trace's events."""

    input: Input
    data: bytes
    at: int
    batched: bool = False
    stream: int | None = None
    declared: Json = None
    """The client's capabilities as they stood for this input."""
    replies: list[Json] = field(default_factory=list)
    reply: Json = ABSENT
    """The first of them, whose result and error code follow."""
    result: Json = ABSENT
    code: Json = ABSENT
    answered_at: int | None = None
    status: int | None = None
    """On HTTP, of the response."""
    cancelled_at: int | None = None
    """When it was cancelled or its connection dropped, if it was still unanswered then."""
    circumstances: set[Circumstance] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.kind, self.method, self.id = self.input.kind, self.input.method, get(self.input.message, "id")

    def add_reply(self, reply: dict[str, Json], at: int) -> None:
        if not self.replies:
            self.reply, self.answered_at = reply, at
            self.result, self.code = reply.get("result", ABSENT), get(reply, "error", "code")
        self.replies.append(reply)

    def add_defect(self, defect: InputDefect) -> None:
        self.input = self.input._replace(defects=(*self.input.defects, defect))

    def param(self, *path: str | int) -> Json:
        return get(self.input.message, "params", *path)

    @property
    def refused(self) -> bool:
        """True if it got an HTTP error, in which case no JSON-RPC response need carry its id."""
        return self.status is not None and self.status >= 300

    @property
    def is_final(self) -> bool:
        """True if its result is the method's own, and not a request for input, a task or an extension's."""
        as_task = "task" in self.result and self.param("task") is not ABSENT
        return not as_task and self.result.get("resultType", "complete") == "complete"

    @property
    def succeeded(self) -> bool:
        """True if it got a final result that is no tool's error."""
        return isinstance(self.result, dict) and self.is_final and self.result.get("isError") is not True

    def is_open(self, at: int) -> bool:
        """True for a request that had been sent, and not yet answered, at an event."""
        return self.kind == "request" and self.at < at and (self.answered_at is None or at < self.answered_at)

    @property
    def is_valid(self) -> bool:
        return self.kind == "request" and not self.input.defects

    @property
    def is_defined(self) -> bool:
        """True if the specification says anything on how this input is answered."""
        return UNSPECIFIED.isdisjoint(self.input.defects)

    @property
    def is_owed_reply(self) -> bool:
        """True if leaving it unanswered would break a MUST."""
        return self.kind == "request" and NO_REPLY_OWED.isdisjoint(self.input.defects)

    @property
    def may_be_rejected(self) -> bool:
        """True if it is valid as far as the harness can tell, but a server may call it an invalid request.

        JSON parsers may round an integer beyond 2^53, and the TypeScript schema gives a request no extra members.
        """
        return not self.traits.isdisjoint(REJECTABLE_ODDITIES)

    @cached_property
    def traits(self) -> frozenset[str]:
        """All that is wrong or unusual about it. Read it only once the whole trace is paired."""
        defects = self.input.defects
        batch = [Oddity.BATCHED] if self.batched and InputDefect.BATCH not in defects else []
        return frozenset([*defects, *oddities(self.data, self.input.message), *batch, *self.circumstances])

    @cached_property
    def traits_by_layer(self) -> frozenset[str]:
        """The traits, with each defect replaced by the layer that handles it, if it has one."""
        layers = (EXPECTATIONS[defect].layer or defect for defect in self.input.defects)
        return self.traits.difference(self.input.defects).union(layers)


def same_call(one: Json, other: Json) -> bool:
    """True if two sets of params name the same tool or prompt, with the same arguments."""
    return all(same(get(one, key), get(other, key)) for key in ("name", "arguments"))


class Incoming(NamedTuple):
    """A message from the server."""

    message: Json
    at: int
    stream: int | None
    method: Json

    def param(self, *path: str | int) -> Json:
        return get(self.message, "params", *path)
