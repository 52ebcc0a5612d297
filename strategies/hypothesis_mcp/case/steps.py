"""The steps of a case, and how each is stored."""

import base64
import re
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Final

from hypothesis_mcp.case.edits import Edit
from hypothesis_mcp.jsontext import ABSENT, Json, deeper_than, encode, json_type, parse

MAX_PAUSE_MS: Final = 60_000
# Deeper values are stored as text, so that a file around them stays within any parser's reach.
_READABLE_DEPTH = 32
_FORMS = ("send", "send_text", "send_base64")
_OPTIONS = {"wait", "newline", "answers", "take", "edit", "http", "session"}


class CaseError(ValueError):
    """Stored data is not a case that this release can read. The message says why."""


class Destination(StrEnum):
    """Where a request goes in place of the usual address. There are only these, so no case can roam a server."""

    NO_SESSION = "the endpoint without its query"
    UNKNOWN_SESSION = "an endpoint that was never named"
    CLOSED_SESSION = "the endpoint of a closed stream"
    """These three are for HTTP+SSE, and the rest for authorization."""
    NAMED_METADATA = "the metadata that the challenge names"
    PATH_METADATA = "the well-known metadata of the path"
    ROOT_METADATA = "the well-known metadata of the root"
    SERVER_METADATA = "the authorization server metadata of the root"
    DEFAULT_AUTHORIZE = "the default authorization endpoint"
    UNKNOWN_CLIENT = "the default authorization endpoint, for a client that is not registered"
    TOKEN_IN_QUERY = "the usual address with a token in its query"


@dataclass(frozen=True)
class Http:
    """How a step's request departs from the one that a correct HTTP client would make for its body."""

    method: str = "POST"
    headers: tuple[tuple[str, str | None], ...] = ()
    """Each name displaces the usual header of that name; None only removes it. A character is a byte."""
    to: Destination | None = None


@dataclass(frozen=True)
class Send:
    """Write bytes: a line on stdio, a request's body on HTTP."""

    data: bytes
    wait: bool = True
    """Whether to wait for the reply before the next step."""
    newline: bool = True
    """On stdio, false leaves the line for the next step to finish."""
    answers: tuple[bytes, ...] = ()
    """For the server's next requests, in order: a response less `jsonrpc` and `id`, or null to ignore one."""
    take: tuple[tuple[str, str], ...] = ()
    """Pointers into this message, each with one into the latest reply that has it, whose value goes there."""
    http: Http | None = None
    edit: tuple[tuple[str, Edit], ...] = ()
    """Pointers that `take` fills, each with how its value is altered first."""
    session: str = ""
    """On HTTP, the name of another client that sends it. Its session gets the standard handshake at first use."""

    @classmethod
    def json(cls, message: Json, **options: Any) -> "Send":
        return cls(encode(message), **options)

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
        # A lone surrogate would not survive in a UTF-8 file.
        if self.is_canonical and not deeper_than(self.data, _READABLE_DEPTH) and b"\\ud" not in self.data:
            stored = {"send": self.message}
        else:
            try:
                stored = {"send_text": self.data.decode()}
            except UnicodeDecodeError:
                stored = {"send_base64": base64.b64encode(self.data).decode()}
        stored |= {name: False for name in ("wait", "newline") if not getattr(self, name)}
        if self.answers:
            stored["answers"] = [parse(answer) for answer in self.answers]
        if self.take:
            stored["take"] = dict(self.take)
        if self.edit:
            stored["edit"] = {place: edit.to_json() for place, edit in self.edit}
        if self.session:
            stored["session"] = self.session
        if self.http:
            stored["http"] = {"method": self.http.method, "headers": [list(h) for h in self.http.headers]}
            stored["http"] |= {"to": self.http.to.value} if self.http.to else {}
        return stored


@dataclass(frozen=True)
class Pause:
    """Only listen, for a while."""

    ms: int

    def to_json(self) -> dict[str, Json]:
        return {"pause_ms": self.ms}


@dataclass(frozen=True)
class HangUp:
    """On stdio, close the server's input. On HTTP, drop the latest connection that is still open."""

    def to_json(self) -> dict[str, Json]:
        return {"hang_up": True}


Step = Send | Pause | HangUp


def member(stored: dict[str, Json], name: str, kind: str, default: Any = ABSENT) -> Any:
    value = stored.get(name, default)
    if value is ABSENT:
        raise CaseError(f'"{name}" is missing')
    if json_type(value) != kind:
        raise CaseError(f'"{name}" must be of type {kind}, not {json_type(value)}')
    return value


def step_from_json(stored: Json) -> Step:
    if not isinstance(stored, dict):
        raise CaseError(f"a step is a JSON object, not {json_type(stored)}")
    match [name for name in stored if name not in _OPTIONS or not stored.keys() & _FORMS]:
        case ["send"]:
            return _send(encode(stored["send"]), stored)
        case ["send_text"]:
            return _send(member(stored, "send_text", "string").encode(), stored)
        case ["send_base64"]:
            return _send(base64.b64decode(member(stored, "send_base64", "string"), validate=True), stored)
        case ["pause_ms"]:
            if not 0 <= (ms := member(stored, "pause_ms", "integer")) <= MAX_PAUSE_MS:
                raise CaseError(f'"pause_ms" must be from 0 to {MAX_PAUSE_MS}')
            return Pause(int(ms))
        case ["hang_up"] if stored["hang_up"] is True:
            return HangUp()
    if stored.keys() & _FORMS and (unknown := sorted(stored.keys() - {*_FORMS, *_OPTIONS})):
        raise CaseError(f"a send has no member {unknown[0]!r}; known: {', '.join(sorted(_OPTIONS))}")
    expected = "send, send_text, send_base64, pause_ms or hang_up"
    raise CaseError(f"expected one of {expected}, not {', '.join(stored) or 'nothing'}")


def _send(data: bytes, stored: dict[str, Json]) -> Send:
    answers = member(stored, "answers", "array", [])
    if not all(answer is None or isinstance(answer, dict) for answer in answers):
        raise CaseError('each of "answers" must be an object or null')
    take = member(stored, "take", "object", {})
    if not all(isinstance(text, str) and text.startswith("/") for pair in take.items() for text in pair):
        raise CaseError('"take" must map JSON pointers to JSON pointers')
    wait, newline = member(stored, "wait", "boolean", True), member(stored, "newline", "boolean", True)
    http = _http(member(stored, "http", "object")) if "http" in stored else None
    edit = _edits(member(stored, "edit", "object", {}), take)
    session = member(stored, "session", "string", "")
    return Send(data, wait, newline, tuple(map(encode, answers)), tuple(take.items()), http, edit, session)


def _edits(stored: dict[str, Json], take: dict[str, str]) -> tuple[tuple[str, Edit], ...]:
    if not stored.keys() <= take.keys():
        raise CaseError('"edit" can alter only what "take" fills')
    try:
        return tuple((place, Edit.of(*member(stored, place, "array"))) for place in stored)
    except ValueError as error:
        raise CaseError(str(error)) from None


def _http(stored: dict[str, Json]) -> Http:
    method, headers = member(stored, "method", "string", "POST"), member(stored, "headers", "array", [])
    if not re.fullmatch(r"[A-Za-z]+", method):
        raise CaseError('an HTTP "method" must be a word')
    for header in headers:
        match header:
            case [str(name), str() | None as value] if max(name + (value or ""), default="") <= "\xff":
                continue
        raise CaseError('each of "headers" must be [name, value or null], in characters up to U+00FF')
    if (to := stored.get("to")) not in (None, *Destination):
        raise CaseError(f'"to" must be one of: {"; ".join(Destination)}')
    return Http(method, tuple((name, value) for name, value in headers), to and Destination(to))
