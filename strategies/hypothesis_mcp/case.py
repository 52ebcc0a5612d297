"""A Case is what to say to a peer, as exact bytes. It holds no expectation: rules judge the bytes."""

import base64
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Final

from hypothesis_mcp.jsontext import ABSENT, Json, deeper_than, encode, json_type, parse

FORMAT: Final = 1
# Deeper values are stored as text, so that a file around them stays within any parser's reach.
_READABLE_DEPTH = 32


class CaseError(ValueError):
    """Stored data is not a case that this release can read. The message says why."""


@dataclass(frozen=True)
class Send:
    """Write bytes: on stdio, one line."""

    data: bytes

    @classmethod
    def json(cls, message: Json) -> "Send":
        return cls(encode(message))

    @cached_property
    def message(self) -> Json:
        """The bytes as JSON, or ABSENT. Shared between readers, so never edit it in place."""
        return parse(self.data)

    @property
    def is_canonical(self) -> bool:
        """Whether encoding `message` gives the same bytes back."""
        return self.message is not ABSENT and encode(self.message) == self.data

    def saying(self, message: Json) -> "Send":
        return replace(self, data=encode(message))

    def to_json(self) -> dict[str, Json]:
        if self.is_canonical and not deeper_than(self.data, _READABLE_DEPTH) and _is_portable(self):
            return {"send": self.message}
        try:
            return {"send_text": self.data.decode()}
        except UnicodeDecodeError:
            return {"send_base64": base64.b64encode(self.data).decode()}


def _is_portable(step: Send) -> bool:
    """Whether a file can hold the value itself: neither an overflowed number nor a lone surrogate."""
    return b"\\ud" not in step.data


Step = Send


@dataclass(frozen=True)
class Case:
    revision: str
    steps: tuple[Step, ...]
    handshake: bool = True
    """Whether the revision's standard opening comes first: `initialize`, or `server/discover`."""
    label: str = field(default="", compare=False)
    """What the generator broke, or empty. For people only, and not stored."""

    def to_json(self) -> dict[str, Json]:
        stored: dict[str, Json] = {"format": FORMAT, "revision": self.revision}
        if not self.handshake:
            stored["handshake"] = False
        return stored | {"steps": [step.to_json() for step in self.steps]}

    @classmethod
    def from_json(cls, stored: Json) -> "Case":
        if not isinstance(stored, dict):
            raise CaseError(f"a case is a JSON object, not {json_type(stored)}")
        if (number := _member(stored, "format", "integer")) != FORMAT:
            raise CaseError(f"format {number} is unknown to this release, which reads format {FORMAT}")
        steps = []
        for index, step in enumerate(_member(stored, "steps", "array"), 1):
            try:
                steps.append(_step(step))
            except ValueError as error:
                raise CaseError(f"step {index}: {error}") from None
        revision = _member(stored, "revision", "string")
        return cls(revision, tuple(steps), _member(stored, "handshake", "boolean", True))


def _member(stored: dict[str, Json], name: str, kind: str, default: Any = ABSENT) -> Any:
    value = stored.get(name, default)
    if value is ABSENT:
        raise CaseError(f'"{name}" is missing')
    if json_type(value) != kind:
        raise CaseError(f'"{name}" must be of type {kind}, not {json_type(value)}')
    return value


def _step(stored: Json) -> Step:
    if not isinstance(stored, dict):
        raise CaseError(f"a step is a JSON object, not {json_type(stored)}")
    match list(stored):
        case ["send"]:
            return Send.json(stored["send"])
        case ["send_text"]:
            return Send(_member(stored, "send_text", "string").encode())
        case ["send_base64"]:
            return Send(base64.b64decode(_member(stored, "send_base64", "string"), validate=True))
    raise CaseError(f"expected one of send, send_text or send_base64, not {', '.join(stored) or 'nothing'}")
