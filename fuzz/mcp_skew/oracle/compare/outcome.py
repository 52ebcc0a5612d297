"""What a target did with one case, in the form in which it is compared."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from hashlib import sha256
from typing import Final, NamedTuple

from hypothesis_mcp.jsontext import ABSENT, Json, encode, get
from mcp_skew.model.identity import Cause, Token, label

LONGEST_TEXT: Final = 2**17
"""Characters. The rest of a longer text is compared as a digest, and so as one word."""
KEY: Final = "(key)"
"""The member that holds an input request's key, as they are compared in a list."""
CONNECTION: Final = "connection"
"""The name of the turn that holds what belongs to no one input."""

Fault = tuple[Cause, str | None]
"""What a rule condemns, with its place."""


class ValidInput(Token):
    REQUEST = "a valid {}", "a valid {}"
    CALL = "a valid {} of {}", "a valid {} of {}"
    UNDECLARED_ARGUMENT = "a {} with an undeclared argument", "a {} with an undeclared argument"
    REPLY = "a valid reply to {}", "a valid reply to {}"
    ANSWER = "a valid response to its own request", "a valid response to its own request"


class Setting(Token):
    """What is unusual about an input, besides its defects."""

    CANCELLED = "a cancelled request", "a cancelled request"
    VERB = "an HTTP {}", "an HTTP {}"
    HEADER = "{} header {}", "{} {} header"
    BLANK = "a blank line", "a blank line"


class InputClass(NamedTuple):
    """What kind of input a turn had. Targets that list different things may disagree on it."""

    tokens: tuple[str, ...]
    """Frozen, as they go into ids."""
    label: str
    is_valid: bool = False
    is_transport_neutral: bool = True
    """False for input that each transport may reject in its own way."""
    has_traits: bool = False
    """True if it is valid, and yet its tokens are traits that shrinking may drop."""

    @property
    def is_about_its_item(self) -> bool:
        """False if the tool, prompt or resource that it names may have been chosen by chance."""
        return self.is_valid and not self.tokens[0].endswith(
            ValidInput.UNDECLARED_ARGUMENT.partition("{}")[2]
        )

    @classmethod
    def valid(cls, token: ValidInput, *values: object) -> "InputClass":
        return cls((token.format(*values),), token.label.format(*values), True)

    @classmethod
    def unusual(cls, traits: Mapping[str, str], *, is_transport_neutral: bool = True) -> "InputClass":
        """`traits` maps each token to its label."""
        tokens = sorted(traits)
        return cls(
            (*map(str, tokens),), " and ".join(map(traits.__getitem__, tokens)), False, is_transport_neutral
        )


def labelled(*traits: str) -> dict[str, str]:
    return {trait: label(trait) for trait in traits}


class OutcomeKind(Token):
    RESULT = "a result", "a result"
    NOT_AN_OBJECT = "a result that is not an object", "a result that is not an object"
    TOOL_ERROR = "a tool error", "a tool error"
    ERROR = "error {}", "error {}"
    HTTP_ERROR = "HTTP {}", "HTTP {}"
    NO_REPLY = "no reply", "no reply"
    ACCEPTED = "acceptance", "acceptance"
    """Of what is owed no reply."""
    RAISED = "an exception", "an exception"
    UNSUPPORTED = "no such call", "no such call"
    NO_RETURN = "no return", "a call that never returns"
    OPEN = "still serving", "a working connection"
    NOT_CONNECTED = "no connection", "a failure to connect"
    ENDED = "ended", "a crash or a hang"

    @property
    def is_success(self) -> bool:
        return self in (OutcomeKind.RESULT, OutcomeKind.ACCEPTED, OutcomeKind.OPEN)

    @property
    def is_silence(self) -> bool:
        return self in (OutcomeKind.NO_REPLY, OutcomeKind.NO_RETURN)


class Part(StrEnum):
    """The sections of a turn. Their values go into ids and into saved cases."""

    RESULT = "result"
    ERROR = "error"
    ENVELOPE = "envelope"
    """The other members of the reply."""
    MORE_REPLIES = "more-replies"
    HTTP = "http"
    MESSAGES = "messages"
    """By method, the requests and notifications that the target sent."""
    CALLBACKS = "callbacks"
    """By event, what a client told its caller while a call was under way."""
    ORDER = "order"
    OTHER_OUTPUT = "other-output"
    """What is no message, or is a response to nothing."""
    SPELLING = "spelling"
    AFTER_EOF = "after-eof"
    LISTS = "lists"
    """By method, the items of all the pages that were read."""
    FORMS = "forms"
    """The schemas of the elicitations."""
    FLOW = "flow"
    """By purpose, the requests with which a client authorizes."""


@dataclass(frozen=True)
class Turn:
    """One input, with all that came of it."""

    name: str
    """The same on every target, as in `tools/call 1`."""
    method: str | None
    input: InputClass
    kind: OutcomeKind
    code: str | None = None
    """The error code as JSON, or the HTTP status."""
    parts: tuple[tuple[Part, bytes], ...] = ()
    """As JSON, which is quick to compare and to pass between processes."""
    item: str | None = None
    """The listed tool, prompt or resource that it names, as a place."""
    request_id: bytes = b""
    """For a request to a server, its id as JSON."""

    @property
    def token(self) -> str:
        return self.kind.format(self.code)

    @property
    def label(self) -> str:
        return self.kind.label.format(self.code)

    @property
    def has_tool_error(self) -> bool:
        is_possible = b'"isError":true' in self.data(Part.RESULT)
        return is_possible and get(self.value(Part.RESULT), "isError") is True

    def data(self, part: Part) -> bytes:
        """Empty if it has no such part."""
        return dict(self.parts).get(part, b"")

    def value(self, part: Part) -> Json:
        return decoded(self.data(part))


@dataclass(frozen=True)
class Outcome:
    turns: tuple[Turn, ...]
    """The connection's comes first."""
    role: str = "server"
    faults: frozenset[Fault] = frozenset()
    blamed: frozenset[tuple[Fault, str]] = frozenset()
    """Each of those faults with the name of each turn that may have brought it about."""

    def turn(self, name: str) -> Turn | None:
        return next((one for one in self.turns if one.name == name), None)


def decoded(data: bytes) -> Json:
    return json.loads(data) if data else ABSENT


def encoded(value: Json) -> bytes:
    data = encode(value)
    return data if len(data) <= LONGEST_TEXT else encode(_shortened(value))


def _shortened(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: _shortened(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    if isinstance(value, str) and len(value) > LONGEST_TEXT:
        return f"{value[:LONGEST_TEXT]} sha256_{sha256(encode(value)).hexdigest()[:16]}"
    return value
