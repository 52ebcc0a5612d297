"""Say what is wrong with an input, from its bytes alone.

A generator's own label would be lost as soon as a case is shrunk, mutated or edited by hand.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from hypothesis_mcp.jsontext import ABSENT, Json, get, json_type, parse
from hypothesis_mcp.spec import tasks_extension
from hypothesis_mcp.spec.methods import LISTS, METHODS, SUBJECTS, declares, is_notification
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, LEGACY, V2025_11_25, VERSION_KEY, is_modern
from hypothesis_mcp.spec.schema import Flaw, RevisionSchema
from hypothesis_mcp.spec.shapes import required
from hypothesis_mcp.uri_template import is_expansion
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.oracle.embedded import fit
from mcp_skew.oracle.envelope import exceeds_parser_limits
from mcp_skew.oracle.parser_limits import limits_met
from mcp_skew.oracle.traits import InputDefect, Oddity
from mcp_skew.reference.declaration import declaration

# RFC 8259 calls integers interoperable up to this.
_SAFE_INTEGER = 2**53 - 1
_LONG = 2**16

_ESCAPE = "%[0-9A-Fa-f]{2}"
_SEGMENT = rf"(?:[\w~:-]|{_ESCAPE})(?:[\w~:.-]|{_ESCAPE})*+"
# Simple enough that every parser takes it for a URI. Possessive, so that a long name fails fast.
_URI = re.compile(
    rf"[A-Za-z][A-Za-z0-9+.-]*+:(?://(?:[a-z][a-z0-9.-]*+|(?=/))|/?{_SEGMENT})(?:/{_SEGMENT})*+"
    rf"(?:\?(?:[\w~:.=&-]|{_ESCAPE})++)?",
    re.ASCII,
)
_REQUIRED_META = (("_meta",), ("_meta", VERSION_KEY), ("_meta", CAPABILITIES_KEY))
_ENVELOPE = {"jsonrpc", "id", "method", "params", "result", "error"}


# These are frozen: `server-survives` hashes them into ids.
Kind = Literal["request", "notification", "response", "invalid", "blank"]


class Input(NamedTuple):
    kind: Kind
    message: Json
    defects: tuple[InputDefect, ...] = ()
    method: str | None = None
    flaws: tuple[Flaw, ...] = ()
    """Where its params break the schema."""

    def param(self, *path: str | int) -> Json:
        return get(self.message, "params", *path)

    def only(self, *defects: InputDefect) -> bool:
        """True if it has exactly one defect, and that is among these."""
        return len(self.defects) == 1 and self.defects[0] in defects


@dataclass
class Context:
    """What is known of the connection when an input is sent."""

    schema: RevisionSchema
    profile: Profile
    phase: Literal["unopened", "initializing", "ready"]
    revision_known: bool = True
    """False once a handshake and per-request versions are mixed: then no revision clearly applies."""
    issued: set[tuple[str, str]] = field(default_factory=set)
    """The cursors, task ids, request states and prompt names that replies gave out, as (parameter, value)."""

    def __post_init__(self) -> None:
        if is_modern(self.schema.revision) and tasks_extension.is_declared(
            self.revision_profile.capabilities
        ):
            self.schema = tasks_extension.with_tasks(self.schema)

    @property
    def revision_profile(self) -> RevisionProfile:
        return self.profile.by_revision.get(self.schema.revision) or RevisionProfile()


def classify(data: bytes, message: Json, context: Context) -> Input:
    """Classify one message. `message` is `data` parsed, or ABSENT."""
    if message is ABSENT:
        if not data.strip():
            return Input("blank", ABSENT)
        defect = InputDefect.DOUBTFUL if exceeds_parser_limits(data) else InputDefect.NOT_JSON
        return Input("invalid", ABSENT, (defect,))
    doubts = (InputDefect.DOUBTFUL,) if is_doubtful(data, message) else ()
    method = get(message, "method")
    has_outcome = isinstance(message, dict) and ("result" in message or "error" in message)
    if method is ABSENT and has_outcome:
        return Input("response", message, (InputDefect.STRAY_RESPONSE,))
    if not isinstance(method, str):
        return Input("invalid", message, (InputDefect.BAD_ENVELOPE, *doubts))
    kind: Kind = "request" if "id" in message else "notification"
    broken: tuple[InputDefect, ...] = doubts
    if message.get("jsonrpc") != "2.0" or not isinstance(message.get("params", {}), dict):
        broken += (InputDefect.BAD_ENVELOPE,)
    if kind == "request" and type(message["id"]) not in (str, int):
        broken += (InputDefect.BAD_ID,)
    if has_outcome:
        broken += (InputDefect.AMBIGUOUS,)
    if broken:
        return Input("invalid" if kind == "request" else kind, message, broken, method)
    if defects := tuple(_misplaced(kind, method, message, context)):
        in_meta = (InputDefect.BAD_META,) if _has_broken_meta(kind, message) else ()
        return Input(kind, message, defects + in_meta, method)
    return by_params(kind, method, message, context)


def is_doubtful(data: bytes, message: Json) -> bool:
    """Whether RFC 8259 lets a parser refuse this JSON, or read it in more than one way."""
    # Some line readers end a line at a bare carriage return.
    return b"\r" in data.rstrip() or any(limits_met(data, message))


def _misplaced(kind: Kind, method: str, message: Json, context: Context) -> Iterator[InputDefect]:
    """Defects that make the params irrelevant: the wrong moment, version or method."""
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
        # With no version a request looks legacy, and a server with a legacy revision may treat it so.
        has_legacy = profile.legacy or profile.proposed
        if method == "initialize" or (has_legacy and (version in LEGACY or not isinstance(version, str))):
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
    # A revision without extensions cannot declare the reference's own.
    if (omitted := context.profile.omitted) is not None and method in declaration(omitted).server.get(
        "methods", {}
    ):
        return True
    extensions = get(context.revision_profile.capabilities, "extensions")
    family = "/" + method.partition("/")[0]
    return isinstance(extensions, dict) and any(name.endswith(family) for name in extensions)


def _has_broken_meta(kind: Kind, message: Json) -> bool:
    """Older schemas constrain `_meta` once for all requests, and not in the params of each method."""
    meta = message.get("params", {}).get("_meta", {})
    token = get(meta, "progressToken") if kind == "request" else ABSENT
    return not isinstance(meta, dict) or not (token is ABSENT or type(token) in (str, int))


def by_params(kind: Kind, method: str, message: Json, context: Context) -> Input:
    """Classify a message of a known method by its params alone."""
    schema = context.schema
    defects = []
    is_core = method in METHODS and not schema.is_from_extension(method)
    gate = METHODS[method].gate(schema.revision) if kind == "request" and is_core else None
    if not declares(context.revision_profile.capabilities, gate):
        defects.append(InputDefect.UNDECLARED)
    params = message.get("params", {})
    flaws = tuple(schema.flaws(schema.params(method), params))
    in_meta = [flaw for flaw in flaws if flaw.path[:1] == ("_meta",)]
    if any(flaw.keyword == "required" and flaw.path in _REQUIRED_META for flaw in in_meta):
        defects.append(InputDefect.MISSING_META)
    elif in_meta or _has_broken_meta(kind, message):
        defects.append(InputDefect.BAD_META)
    if len(in_meta) < len(flaws):
        defects.append(InputDefect.INVALID_PARAMS)
    if kind == "request" and not in_meta and _lacks_extension(schema, method, params):
        defects.append(InputDefect.UNDECLARED_EXTENSION)
    if kind == "request" and InputDefect.UNDECLARED not in defects:
        defects += _unlisted(method, params, context)
    return Input(kind, message, tuple(defects), method, flaws)


def _lacks_extension(schema: RevisionSchema, method: str, params: Json) -> bool:
    """True if the server has the tasks extension and the request needs it, but does not declare it."""
    is_needed = schema.is_from_extension(tasks_extension.GET) and tasks_extension.is_needed_by(method, params)
    return is_needed and not tasks_extension.is_declared(get(params, "_meta", CAPABILITIES_KEY))


def _unlisted(method: str, params: Json, context: Context) -> Iterator[InputDefect]:
    """Defects that come from naming something which this target did not list or issue."""
    catalog = context.revision_profile.catalog

    def is_unknown(member: str) -> bool:
        return isinstance(params.get(member), str) and (member, params[member]) not in context.issued

    name, uri, arguments = params.get("name"), params.get("uri"), params.get("arguments", {})
    unasked = "inputResponses" in params and ("inputResponses", method) not in context.issued
    # Before 2026-07-28 the schema leaves `requestState` free, so there it may be no string at all.
    is_odd = not is_modern(context.schema.revision) and not isinstance(params.get("requestState", ""), str)
    if method in SUBJECTS and (unasked or is_odd or is_unknown("requestState")):
        yield InputDefect.UNASKED_INPUT
    if method == "tools/call" and isinstance(name, str):
        if name not in catalog.tool_named:
            yield InputDefect.UNKNOWN_TOOL
        elif isinstance(arguments, dict) and fit(catalog.arguments(method, name), arguments).flaws:
            yield InputDefect.BAD_ARGUMENTS
    elif method == "prompts/get" and isinstance(name, str):
        if name not in catalog.prompt_named:
            # The list may have changed since the probe.
            yield from [InputDefect.UNKNOWN_PROMPT] * is_unknown("name")
        elif isinstance(arguments, dict) and {*required(catalog.arguments(method, name))} - arguments.keys():
            yield InputDefect.MISSING_ARGUMENT
    elif method.startswith("resources/") and method not in LISTS:
        if not isinstance(uri, str) or uri in catalog.uris:
            return
        if not _URI.fullmatch(uri):
            if not any(is_expansion(template, uri) for template in catalog.templates):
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


def is_valid_answer(schema: RevisionSchema, method: str, answer: Json) -> bool:
    if not isinstance(answer, dict) or ("result" in answer) == ("error" in answer):
        return False
    if "result" in answer:
        is_task = schema.revision == V2025_11_25 and get(answer, "result", "task") is not ABSENT
        return not schema.flaws(
            schema.defs["CreateTaskResult"] if is_task else schema.result(method), answer["result"]
        )
    return type(get(answer, "error", "code")) is int and isinstance(get(answer, "error", "message"), str)


def oddities(data: bytes, message: Json) -> Iterator[Oddity]:
    for number in (get(message, "id"), get(message, "params", "_meta", "progressToken")):
        if json_type(number) == "integer" and abs(number) > _SAFE_INTEGER:
            yield Oddity.LARGE_ID
    if isinstance(message, dict) and not _ENVELOPE.issuperset(message):
        yield Oddity.EXTRA_MEMBER
    if len(data) > _LONG:
        yield Oddity.LONG
    if data != data.strip() and parse(data) is not ABSENT:
        yield Oddity.PADDED
