"""Say what is wrong with an input, from its bytes alone.

A generator's own label would be lost as soon as a case is shrunk, mutated or edited by hand.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from hypothesis_mcp.jsontext import ABSENT, Json, TooBig, decode, deeper_than, get, json_type, parse, walk
from hypothesis_mcp.spec.methods import LISTS, METHODS, SUBJECTS, declares, is_notification
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, LEGACY, VERSION_KEY, is_modern
from hypothesis_mcp.spec.schema import Flaw, RevisionSchema
from hypothesis_mcp.spec.shapes import required
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.oracle.embedded import fits

# RFC 8259 lets a parser set limits. Within these, a refusal cannot be put down to them.
SAFE_DEPTH = 48
SAFE_SIZE = 2**20
_SAFE_INTEGER = 2**53 - 1
_LARGEST_INTEGER = 2**64
_LONG = 2**16

_SUSPICIOUS = re.compile(rb"\\u[dD][89a-fA-F]|[0-9]{20}|[0-9][eE]\+?[0-9]{3}")
# Plain enough that every parser takes it for a URI. Possessive, or a long name would take for ever to refuse.
_URI = re.compile(
    r"[A-Za-z][A-Za-z0-9+.-]*+:(?://(?:[a-z][a-z0-9.-]*+|(?=/))|/?[\w~:-][\w~:.-]*+)(?:/[\w~:-][\w~:.-]*+)*+",
    re.ASCII,
)
_ENVELOPE = {"jsonrpc", "id", "method", "params"}


class InputDefect(StrEnum):
    """Each value reads as what the server was sent."""

    NOT_JSON = "bytes that are not JSON"
    DOUBTFUL = "JSON that a parser may refuse"
    BAD_ENVELOPE = "an invalid envelope"
    BAD_ID = "an id that is neither string nor integer"
    BATCH = "a batch on a revision without batches"
    AMBIGUOUS = "a message that is both request and response"
    STRAY_RESPONSE = "a response to no request"
    EARLY = "a message before the handshake has ended"
    MIXED_ERA = "a message of the other era"
    REPEATED_HANDSHAKE = "a second handshake"
    REUSED_ID = "an id that is already used"
    UNKNOWN_METHOD = "an unknown method"
    OTHER_REVISION = "a method of another revision"
    WRONG_KIND = "a notification's method with an id"
    UNDECLARED = "a method whose capability is not declared"
    UNSUPPORTED_VERSION = "an unsupported version"
    MISSING_META = "a request without a required _meta field"
    BAD_META = "an invalid _meta"
    INVALID_PARAMS = "invalid params"
    UNKNOWN_TOOL = "an unknown tool"
    BAD_ARGUMENTS = "arguments that break the tool's schema"
    UNKNOWN_PROMPT = "an unknown prompt"
    MISSING_ARGUMENT = "a prompt without a required argument"
    UNKNOWN_RESOURCE = "an unknown resource"
    ODD_URI = "a URI that may be malformed"
    UNKNOWN_REFERENCE = "a completion for something unlisted"
    UNKNOWN_CURSOR = "a cursor that was never issued"
    UNKNOWN_TASK = "an unknown task"
    BAD_ANSWER = "an invalid answer to its own request"
    HTTP = "an HTTP request that a correct client would not make"
    UNASKED_INPUT = "input that was never asked for"


Kind = Literal["request", "notification", "response", "invalid", "blank"]


@dataclass(frozen=True, slots=True)
class Input:
    kind: Kind
    message: Json
    defects: tuple[InputDefect, ...] = ()
    method: str | None = None
    flaws: tuple[Flaw, ...] = ()
    """Where its params break the schema."""

    @property
    def id(self) -> Json:
        return get(self.message, "id")

    def param(self, *path: str | int) -> Json:
        return get(self.message, "params", *path)

    def only(self, *defects: InputDefect) -> bool:
        """Whether it has one fault, among these. With several, no error has priority."""
        return len(self.defects) == 1 and self.defects[0] in defects


@dataclass
class Context:
    """What is known of the connection when an input is sent."""

    schema: RevisionSchema
    profile: Profile
    phase: Literal["unopened", "initializing", "ready"]
    revision_known: bool = True
    """False once both eras have been used, after which the specification does not say which holds."""
    issued: set[tuple[str, str]] = field(default_factory=set)
    """The cursors, task ids and request states that replies gave out, each after the parameter that takes it."""

    @property
    def revision_profile(self) -> RevisionProfile:
        return self.profile.by_revision.get(self.schema.revision) or RevisionProfile()


def classify(data: bytes, message: Json, context: Context) -> Input:
    """Classify one message. `message` is `data` parsed, or ABSENT."""
    if message is ABSENT:
        return _unparsed(data)
    doubts = (InputDefect.DOUBTFUL,) if is_doubtful(data, message) else ()
    if not isinstance(message, dict):
        return Input("invalid", message, (InputDefect.BAD_ENVELOPE, *doubts))
    method = message.get("method")
    if "method" not in message and ("result" in message or "error" in message):
        return Input("response", message, (InputDefect.STRAY_RESPONSE,))
    if not isinstance(method, str):
        return Input("invalid", message, (InputDefect.BAD_ENVELOPE, *doubts))
    kind: Kind = "request" if "id" in message else "notification"
    broken: tuple[InputDefect, ...] = doubts
    if message.get("jsonrpc") != "2.0" or not isinstance(message.get("params", {}), dict):
        broken += (InputDefect.BAD_ENVELOPE,)
    if kind == "request" and type(message["id"]) not in (str, int):
        broken += (InputDefect.BAD_ID,)
    if "result" in message or "error" in message:
        broken += (InputDefect.AMBIGUOUS,)
    if broken:
        return Input("invalid" if kind == "request" else kind, message, broken, method)
    if defects := tuple(_misplaced(kind, method, message, context)):
        return Input(
            kind, message, defects + (InputDefect.BAD_META,) * _has_broken_meta(kind, message), method
        )
    return _by_params(kind, method, message, context)


def _unparsed(data: bytes) -> Input:
    if not data.strip():
        return Input("blank", ABSENT)
    try:
        decode(data)
    except TooBig:
        return Input("invalid", ABSENT, (InputDefect.DOUBTFUL,))
    except ValueError:
        pass
    return Input("invalid", ABSENT, (InputDefect.NOT_JSON,))


def is_doubtful(data: bytes, message: Json) -> bool:
    """Whether RFC 8259 lets a parser refuse this JSON, or read it in more than one way."""
    # Some line readers end a line at a bare carriage return.
    if len(data) > SAFE_SIZE or b"\r" in data.rstrip() or deeper_than(data, SAFE_DEPTH):
        return True
    if _SUSPICIOUS.search(data) and any(_is_extreme(path, value) for path, value in walk(message)):
        return True
    repeated = []
    json.loads(data, object_pairs_hook=lambda pairs: repeated.append(len(pairs) != len(dict(pairs))))
    return any(repeated)


def _is_extreme(path: tuple[str | int, ...], value: Json) -> bool:
    if type(value) in (int, float) and abs(value) > (_LARGEST_INTEGER if isinstance(value, int) else 1.7e308):
        return True
    texts = [text for text in (value, *path[-1:]) if isinstance(text, str)]
    return any("\ud800" <= character <= "\udfff" for text in texts for character in text)


def _misplaced(kind: Kind, method: str, message: Json, context: Context) -> Iterator[InputDefect]:
    """Faults that leave the params beside the point: the wrong moment, era, version or method."""
    schema, profile = context.schema, context.profile
    version = get(message, "params", "_meta", VERSION_KEY)
    if not context.revision_known:
        yield InputDefect.MIXED_ERA
    elif not is_modern(schema.revision):
        if version is not ABSENT or method == "server/discover":
            yield InputDefect.MIXED_ERA
        elif method in ("initialize", "notifications/initialized"):
            if context.phase != ("unopened" if method == "initialize" else "initializing"):
                yield InputDefect.EARLY if context.phase == "unopened" else InputDefect.REPEATED_HANDSHAKE
        elif context.phase != "ready":
            yield InputDefect.EARLY
    elif kind == "request":
        # With no version a request looks legacy, and a server that knows that era may take it so.
        if method == "initialize" or version in LEGACY or (not isinstance(version, str) and profile.legacy):
            yield InputDefect.MIXED_ERA
        elif isinstance(version, str) and version != schema.revision:
            yield InputDefect.MIXED_ERA if version in profile.by_revision else InputDefect.UNSUPPORTED_VERSION
    if kind == "request" and is_notification(method):
        yield InputDefect.WRONG_KIND
    elif not schema.has(method, "client") or (kind == "notification" and not is_notification(method)):
        # A server that has the method on another revision may well serve it here too.
        elsewhere = kind == "request" and (profile.serves(method) or _is_extension(method, context))
        yield InputDefect.OTHER_REVISION if elsewhere else InputDefect.UNKNOWN_METHOD


def _is_extension(method: str, context: Context) -> bool:
    """Whether the server declares an extension named after the method's family, as tasks are."""
    extensions = get(context.revision_profile.capabilities, "extensions")
    family = "/" + method.partition("/")[0]
    return isinstance(extensions, dict) and any(name.endswith(family) for name in extensions)


def _has_broken_meta(kind: Kind, message: Json) -> bool:
    """Older schemas say this much of every request, but do not repeat it for each method."""
    meta = message.get("params", {}).get("_meta", {})
    token = get(meta, "progressToken") if kind == "request" else ABSENT
    return not isinstance(meta, dict) or not (token is ABSENT or type(token) in (str, int))


def _by_params(kind: Kind, method: str, message: Json, context: Context) -> Input:
    schema, revision_profile = context.schema, context.revision_profile
    defects = []
    if (
        kind == "request"
        and method in METHODS
        and not declares(revision_profile.capabilities, METHODS[method].gate(schema.revision))
    ):
        defects.append(InputDefect.UNDECLARED)
    params = message.get("params", {})
    flaws = tuple(schema.flaws(schema.params(method), params))
    in_meta = [flaw for flaw in flaws if flaw.path[:1] == ("_meta",)]
    if any(
        flaw.keyword == "required" and flaw.path[1:] in ((), (VERSION_KEY,), (CAPABILITIES_KEY,))
        for flaw in in_meta
    ):
        defects.append(InputDefect.MISSING_META)
    elif in_meta or _has_broken_meta(kind, message):
        defects.append(InputDefect.BAD_META)
    if len(in_meta) < len(flaws):
        defects.append(InputDefect.INVALID_PARAMS)
    if kind == "request" and InputDefect.UNDECLARED not in defects:
        defects += _unlisted(method, params, context)
    return Input(kind, message, tuple(defects), method, flaws)


def _unlisted(method: str, params: Json, context: Context) -> Iterator[InputDefect]:
    """Faults against what this target lists, where the params are readable enough to tell."""
    catalog = context.revision_profile.catalog

    def is_unknown(member: str) -> bool:
        return isinstance(params.get(member), str) and (member, params[member]) not in context.issued

    name, uri, arguments = params.get("name"), params.get("uri"), params.get("arguments", {})
    unasked = "inputResponses" in params and ("inputResponses", method) not in context.issued
    if method in SUBJECTS and (unasked or is_unknown("requestState")):
        yield InputDefect.UNASKED_INPUT
    if method == "tools/call" and isinstance(name, str):
        if name not in catalog.tool_named:
            yield InputDefect.UNKNOWN_TOOL
        elif isinstance(arguments, dict) and fits(catalog.arguments(method, name), arguments) is False:
            yield InputDefect.BAD_ARGUMENTS
    elif method == "prompts/get" and isinstance(name, str):
        if name not in catalog.prompt_named:
            yield InputDefect.UNKNOWN_PROMPT
        elif isinstance(arguments, dict) and {*required(catalog.arguments(method, name))} - arguments.keys():
            yield InputDefect.MISSING_ARGUMENT
    elif (
        method.startswith("resources/")
        and method not in LISTS
        and isinstance(uri, str)
        and uri not in catalog.uris
    ):
        if not _URI.fullmatch(uri[:200]):
            yield InputDefect.ODD_URI
        elif not catalog.may_hold(uri):
            yield InputDefect.UNKNOWN_RESOURCE
    elif method == "completion/complete":
        ref_name, ref_uri = get(params, "ref", "name"), get(params, "ref", "uri")
        if get(params, "ref", "type") == "ref/prompt":
            if isinstance(ref_name, str) and ref_name not in catalog.prompt_named:
                yield InputDefect.UNKNOWN_PROMPT
        elif isinstance(ref_uri, str) and ref_uri not in catalog.templates:
            yield InputDefect.UNKNOWN_REFERENCE
    elif method in LISTS or method == "tasks/list":
        if is_unknown("cursor") and (method, params["cursor"]) not in catalog.cursors:
            yield InputDefect.UNKNOWN_CURSOR
    elif method.startswith("tasks/") and is_unknown("taskId"):
        yield InputDefect.UNKNOWN_TASK


def is_lawful_answer(schema: RevisionSchema, method: str, answer: Json) -> bool:
    if not isinstance(answer, dict) or ("result" in answer) == ("error" in answer):
        return False
    if "result" in answer:
        return not schema.flaws(schema.result(method), answer["result"])
    return type(get(answer, "error", "code")) is int and isinstance(get(answer, "error", "message"), str)


def oddities(data: bytes, message: Json) -> Iterator[str]:
    """What is unusual in a lawful message, and known to trip parsers. Each reads like a `InputDefect`."""
    numbers = (get(message, "id"), get(message, "params", "_meta", "progressToken"))
    if any(json_type(number) == "integer" and abs(number) > _SAFE_INTEGER for number in numbers):
        yield "an id or token beyond 2^53"
    if isinstance(message, dict) and message.keys() - _ENVELOPE - {"result", "error"}:
        yield "an extra member in the envelope"
    if len(data) > _LONG:
        yield "a long message"
    if data != data.strip() and parse(data) is not ABSENT:
        yield "white space around the message"
