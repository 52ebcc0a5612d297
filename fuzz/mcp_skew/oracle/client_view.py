"""Read a client's trace as calls. What is valid is worked out from the bytes, never from a case's label."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from hypothesis_mcp.case import calls
from hypothesis_mcp.case.headers import SESSION
from hypothesis_mcp.jsontext import ABSENT, Json, Path, get, items, same, walk
from hypothesis_mcp.spec.later_members import later_members
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, LEGACY, SERVER_INFO_KEY, is_modern
from hypothesis_mcp.spec.schema import RevisionSchema, Spec
from hypothesis_mcp.spec.shapes import Schema, properties
from hypothesis_mcp.spec.tasks_extension import DECLARATION, RESULT_TYPE, TASK, is_declared, with_tasks
from mcp_skew.model import trace as model
from mcp_skew.model.profile import Profile
from mcp_skew.model.variant import Role
from mcp_skew.oracle.client_calls import Call, calls_of
from mcp_skew.oracle.embedded import fit
from mcp_skew.oracle.reference_values import is_reference_address, is_reference_meta_key, is_reference_tool
from mcp_skew.oracle.traits import ServerDefect, Topic
from mcp_skew.reference.declaration import declaration

# URIs that no parser rejects or rewrites: a simple path, on no host or on one that RFC 2606 reserves.
_RESERVED_ORIGIN = r"https://([a-z][a-z0-9]*\.)+(invalid|example|test)"
_FORMATS = {
    "uri": re.compile(rf"({_RESERVED_ORIGIN}|file://)/[\w-][\w/-]*", re.ASCII),
    "uri-template": re.compile(rf"{_RESERVED_ORIGIN}/\{{[a-z]+\}}"),
    "byte": re.compile(r"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/][AQgw]==)?"),
}
# The specification's text restricts these further than its schema, or ties them to another exchange.
_RESTRICTED = {"$schema", "task", "__proto__", "x-mcp-header", "execution"}
# A client may limit the size of a message.
_LONG = 2**19
_TIMESTAMP = r"20[0-9]{2}-0[1-9]-(0[1-9]|1[0-9])T[01][0-9](:[0-5][0-9]){2}Z"
_EMBEDDED = ("inputSchema", "outputSchema")
_TOOL_PARTS = [(name,) for name in (*_EMBEDDED, "execution")]


class SentRequest(NamedTuple):
    verb: str
    headers: dict[str, str]
    """By names in lower case."""
    message: Json
    after_handshake: bool
    session: str | None
    """The id that the client had been given by then."""


class ClientView:
    def __init__(self, trace: model.Trace, profile: Profile, spec: Spec) -> None:
        self.trace, self.profile, self._spec = trace, profile, spec
        self.revision = trace.setup.revision
        self.modern = is_modern(self.revision)
        self.schema = spec[self.revision]
        self.joined = next((one for one in trace.events if isinstance(one, model.ClientConnected)), None)
        self.calls = calls_of(trace)
        self.replies_ambiguous = any(call.is_confusable for call in self.calls)
        """True if there is no telling which call a request, and so its reply, is for."""
        told = self.joined.options if self.joined else get(self.calls and self.calls[0].asked, "options")
        self.options: dict[str, Json] = told if isinstance(told, dict) else {}
        """How the client was configured."""
        self.sent = [one for call in self.calls for one in call.sent]
        self.requests = [one for one in self.sent if calls.is_request(one)]
        self.fell_back = self.modern and has_initialize(self.sent)
        self.declared, self.offered = self._capabilities()
        """Those of the client and of the server. ABSENT where the trace does not show them."""
        self.has_tasks_extension = self.modern and all(map(is_declared, (self.declared, self.offered)))
        self.schema = with_tasks(self.schema) if self.has_tasks_extension else self.schema
        self.scripted = [call for call in self.calls if call.asked != calls.BARRIER]
        """The case's own calls, without the harness's check that the client still works."""
        self.defects_of = {call: self._defects_of(call) for call in self.scripted}
        """What was wrong with the server's part in each of them."""
        self.defects: frozenset[str] = frozenset().union(*self.defects_of.values())
        self.began = bool(self.calls and (self.joined or not trace.setup.handshake))
        """False if the client never got as far as the case."""

    def _capabilities(self) -> tuple[Json, Json]:
        if self.joined:
            declared = self.joined.capabilities
            extension = DECLARATION if self.modern and is_declared(declared) else {}
            return declared, calls.offered_by_default(self.revision) | extension
        opening = self.calls[0] if self.calls else None
        sent: list[Json] = opening.sent if opening else []
        for request in reversed(sent):
            if opening and get(request, "method") in ("initialize", "server/discover") and "id" in request:
                place = (
                    ("capabilities",) if request["method"] == "initialize" else ("_meta", CAPABILITIES_KEY)
                )
                return get(request, "params", *place), get(
                    opening.replies(request), 0, "result", "capabilities"
                )
        return ABSENT, ABSENT

    @property
    def topics(self) -> set[str]:
        topics = {*self.defects}
        for call in self.calls:
            topics.update((call.op, call.method, *([Topic.HUNG_UP] if call.hung_up else [])))
            topics.update(m for one in call.sent + call.received if isinstance(m := get(one, "method"), str))
            if any(get(one, "method") is not ABSENT for one in call.received):
                topics.add(Topic.SERVER_MESSAGE)
            has_events = any(isinstance(one, model.SseEvent | model.Spelled) for one in call.events)
            if has_events or "resume_from" in call.asked:
                topics.add(Topic.EVENT_STREAM)
            if any(map(calls.is_request, call.received)):
                topics.add(Topic.SERVER_REQUEST)
            if any(get(one, "result", "resultType") == "input_required" for one in call.received):
                topics.add(Topic.INPUT_REQUIRED)
        return topics

    def _defects_of(self, call: Call) -> set[str]:
        found: set[str] = {defect for message in call.received if (defect := self._defect(message, call))}
        found |= {ServerDefect.REUSED_ID} if self._reuses_an_id(call) else set()
        found |= {ServerDefect.MISPLACED} if call.has_misplaced_message and not call.dead_end else set()
        found |= {call.dead_end} if call.dead_end else set()
        # These traits go into ids, so their spelling is frozen.
        return found | {f"HTTP {status}" for status in call.http_errors if call.op != calls.CONNECT}

    def _reuses_an_id(self, call: Call) -> bool:
        ids = [one["id"] for other in self.calls for one in other.received if calls.is_request(one)]
        own = (one["id"] for one in call.received if calls.is_request(one))
        return any(sum(same(id, other) for other in ids) > 1 for id in own)

    def _defect(self, message: Json, call: Call) -> ServerDefect | None:
        if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
            return ServerDefect.BATCH if isinstance(message, list) and message else ServerDefect.NOT_A_MESSAGE
        if not isinstance(method := message.get("method"), str):
            return self._response_defect(message, call)
        is_request = "id" in message
        if not self.schema.has(method, "server") or is_request == method.startswith("notif"):
            return ServerDefect.UNKNOWN_REQUEST if is_request else ServerDefect.UNKNOWN_NOTIFICATION
        if is_request and type(message["id"]) not in (str, int):
            return ServerDefect.NOT_A_MESSAGE
        if self.schema.flaws(self.schema.params(method), message.get("params", {})):
            return ServerDefect.INVALID_REQUEST if is_request else ServerDefect.INVALID_NOTIFICATION
        return None

    def _response_defect(self, message: Json, call: Call) -> ServerDefect | None:
        if "result" in message and not isinstance(message["result"], dict):
            return ServerDefect.MALFORMED_RESPONSE
        if not calls.is_response(message | {"result": {}} if "result" in message else message):
            return ServerDefect.MALFORMED_RESPONSE
        request = next((one for one in self.requests if same(one["id"], message["id"])), None)
        if request is None:
            return None if "resume_from" in call.asked else ServerDefect.STRAY_RESPONSE
        if (first := next(iter(call.replies(request)), message)) is not message:
            return ServerDefect.SECOND_RESPONSE if calls.is_response(first) and first != message else None
        result = message.get("result")
        if result is None or request["method"] != call.method or call.op == calls.CONNECT:
            return None
        if self.modern and result.get("resultType") == "input_required":
            shape = self.schema.defs["InputRequiredResult"]
        elif self.has_tasks_extension and (call.method, result.get("resultType")) == (
            "tools/call",
            RESULT_TYPE,
        ):
            shape = TASK
        elif self.is_claimed(result) or self.fell_back:
            return None
        elif self.modern and result.get("resultType") != "complete":
            # Only a server of an earlier revision may leave it out, so a client may reject this result.
            return ServerDefect.INVALID_RESULT
        else:
            shape = self.result_shape(call)
        return ServerDefect.INVALID_RESULT if self.schema.flaws(shape, result) else None

    def is_plain_params(self, method: str, params: Json) -> bool:
        """As `is_plain`, for a server's request or notification. An SDK may read it by a later revision's schema."""
        later = (self._spec[one] for one in LEGACY if one > self.revision)
        fits = not any(one.has(method, "server") and one.flaws(one.params(method), params) for one in later)
        return fits and is_plain(self.schema, self.schema.params(method), params)

    def is_claimed(self, result: Json) -> bool:
        """True for the type of result that the client's extension adds."""
        return (
            self.modern
            and "extension" in self.options
            and get(result, "resultType") == calls.ECHO_RESULT_TYPE
        )

    def result_shape(self, call: Call) -> Schema:
        if get(call.requests, 0, "params", "task") is not ABSENT:
            return self.schema.defs.get("CreateTaskResult", True)
        # The caller says that the task is a tool's.
        return self.schema.result("tools/call" if call.method == "tasks/result" else call.method)

    def later_members(self, call: Call) -> list[Path]:
        """Those in the call's result that only a later revision defines."""
        result = get(call.reply, "result")
        if self.modern or not isinstance(result, dict):
            return []
        paths = later_members(self._spec, self.revision, call.method, result)
        return [path for path in paths if get(result, *path) is not ABSENT]

    def reports(self, event: str) -> list[Json]:
        """What the client's callbacks reported, during any call."""
        reports = (one.report for one in self.trace.events if isinstance(one, model.ClientReported))
        return [report for report in reports if get(report, "event") == event]

    def answers(self, request: Json) -> list[Json]:
        """The client's responses to a request of the server's."""
        return [one for one in self.sent if same(get(one, "id"), request["id"]) and "method" not in one]

    @property
    def stayed_open(self) -> bool:
        """True if the session was open before the case, and the call after it worked."""
        last = self.calls[-1]
        return bool(self.joined) and last.asked == calls.BARRIER and last.ended_in("result")

    def is_respelled(self, call: Call) -> bool:
        """True if an HTTP response was written in an unusual way, which has a rule of its own."""
        return self.trace.setup.transport != "stdio" and bool(call.spellings)

    @cached_property
    def valid_results(self) -> dict[Call, bool]:
        """The calls that got a valid final result, each with whether a client has no excuse to reject it."""
        found = {}
        for call in self.scripted:
            result = get(call.reply, "result")
            if not isinstance(result, dict) or self.defects_of[call] or call.op == calls.CONNECT:
                continue
            if call.cancelled or self.fell_back or self.is_respelled(call) or call.op == calls.LISTEN:
                continue
            if call.awaits_task:
                continue  # Its caller gets the end of the task, and not the first reply.
            if result.get("resultType", "complete") == "complete":
                excused = call.hung_up or self._may_fail_validation(call, result)
                found[call] = not excused and self.has_plain_result(call)
        return found

    def has_plain_result(self, call: Call) -> bool:
        """As `is_plain`, with what the method asks of its result beyond the schema."""
        result = call.reply["result"]
        # The schema lets every result have extra members, but the text wants a ping's to be empty.
        if call.method == "ping" and result.keys() - {"_meta"}:
            return False
        if call.method == calls.ECHO and not isinstance(result.get("text"), str):
            return False
        return is_plain(self.schema, self.result_shape(call), result)

    def _may_fail_validation(self, call: Call, result: Json) -> bool:
        """False if the tool has no output schema, or is one of the reference's and its result fits."""
        if (schema := self.output_schema(call)) is ABSENT:
            return self._has_unread_schema(call)
        content = result.get("structuredContent", ABSENT)
        fits = result.get("isError") is True if content is ABSENT else not fit(schema, content).flaws
        return not (fits and is_reference_tool(self.listed(call)))

    def _has_unread_schema(self, call: Call) -> bool:
        """True if the client read an output schema for the tool in a listing that is not quite JSON."""
        earlier = self.scripted[: self.scripted.index(call)]
        unread = (one for one in earlier if ServerDefect.NOT_A_MESSAGE in self.defects_of[one])
        tools = (tool for one in unread for tool in items(one.outcome, "value", "tools"))
        return any(
            get(tool, "name") == call.tool and get(tool, "outputSchema") is not ABSENT for tool in tools
        )

    def listed(self, call: Call) -> Json:
        """The tool that a call names, as it was in the last listing that the client accepted."""
        earlier = (one for one in self.calls[: self.calls.index(call)] if not one.ended_in("error"))
        tools = [tool for one in earlier for tool in items(one.reply, "result", "tools")]
        return next((tool for tool in reversed(tools) if get(tool, "name") == call.tool), ABSENT)

    def may_not_know_tool(self, call: Call) -> bool:
        """True if the call's tool was listed, but a client may or may not know what the list said of it.

        That is so while a list is on its way, if one listing has two tools of that name, and once the list has
        been read from its start without the tool.
        """
        if (tool := self.listed(call)) is ABSENT:
            return False
        if call.began_during_listing:
            return True
        for pages in (one.tool_pages for one in reversed(self.calls[: self.calls.index(call)])):
            namesakes = [one for _, tools in pages for one in tools if get(one, "name") == call.tool]
            if namesakes or any(get(request, "params", "cursor") is ABSENT for request, _ in pages):
                return namesakes != [tool]
        return False

    def output_schema(self, call: Call) -> Json:
        return get(self.listed(call), "outputSchema")

    @cached_property
    def http_requests(self) -> list[SentRequest]:
        bodies = {one.stream: one.message for one in self.trace.sent_by(Role.CLIENT)}
        session = self.joined.session if self.joined else None
        is_open, found = self.joined is not None, []
        # A handshake within the case counts only if it went as the standard one does.
        agreed = any(
            get(first.reply, "result", "protocolVersion") == self.revision and not first.ended_in("error")
            for first in self.calls[:1]
        )
        openings = {stream for stream, body in bodies.items() if get(body, "method") == "initialize"}
        # A request that comes before the reply to `initialize` may be answered before that is read.
        early = [one["id"] for one in self.calls[0].before_reply if calls.is_request(one)] if agreed else []
        for one in self.trace.events:
            if isinstance(one, model.HttpRequest):
                body = bodies.get(one.stream, ABSENT)
                is_early = (
                    "method" not in body and body.get("id") in early if isinstance(body, dict) else False
                )
                state = (False, None) if is_early else (is_open, session)
                found.append(SentRequest(one.method, dict(one.headers), body, *state))
            elif isinstance(one, model.HttpResponse) and agreed and not is_open and one.stream in openings:
                session, is_open = dict(one.headers).get(SESSION.lower()), True
        return found

    @property
    def posts(self) -> list[tuple[dict[str, str], Json]]:
        """Each POST's headers, with its body."""
        return [(one.headers, one.message) for one in self.http_requests if one.verb == "POST"]


def first_change(schema: RevisionSchema, shape: Schema, sent: Json, got: Json) -> Path | None:
    """The first value that the schema names and that did not arrive as it was sent."""
    changed = (
        path for path in known_leaves(schema, shape, sent) if not same(get(sent, *path), get(got, *path))
    )
    return next(filter(None, changed), None)


def has_initialize(messages: list[Json]) -> bool:
    return any(get(message, "method") == "initialize" for message in messages)


def is_plain(schema: RevisionSchema, shape: Schema, value: Json) -> bool:
    """True if a value that fits its schema also has nothing that the text or JSON lets a client reject."""
    # The reference's tools are lawful, whatever an SDK makes of their schemas.
    trusted = {("tools", at) for at, tool in enumerate(items(value, "tools")) if is_reference_tool(tool)}
    for path, one in walk(value):
        key = path[-1] if path else ""
        if (path[:2] in trusted and path[2:3] in _TOOL_PARTS) or _is_server_info(schema, path, one):
            continue
        if key == "lastModified" and not re.fullmatch(_TIMESTAMP, str(one)):
            return False
        if key == "_meta" and not isinstance(one, dict):
            return False
        if key in _RESTRICTED or (path[-2:-1] == ("_meta",) and not _is_plain_meta_key(str(key))):
            return False
        if (type(one) in (int, float) and abs(one) >= 2**53) or (isinstance(one, str) and len(one) > _LONG):
            return False
        if has_surrogate(key) or has_surrogate(one) or (key in _EMBEDDED and not _is_simple_schema(one)):
            return False
    for _, here, one in schema.shapes.positions(shape, value):
        pattern = isinstance(one, str) and _FORMATS.get(str(schema.shapes.arm_for(here, one).get("format")))
        if pattern and not (pattern.fullmatch(one) or is_reference_address(one)):
            return False
    return True


def _is_server_info(schema: RevisionSchema, path: Path, value: Json) -> bool:
    """True for the member with which a server names itself in each result, from 2026-07-28."""
    is_there = path == ("_meta", SERVER_INFO_KEY) and is_modern(schema.revision)
    return is_there and get(value, "name") == declaration().server["serverInfo"]["name"]


def _is_plain_meta_key(key: str) -> bool:
    return bool(re.fullmatch("[a-z]+", key)) or is_reference_meta_key(key)


def has_surrogate(text: object) -> bool:
    return isinstance(text, str) and not text.isascii() and bool(re.search("[\ud800-\udfff]", text))


def _is_simple_schema(schema: Json) -> bool:
    if not isinstance(schema, dict) or not schema.keys() <= {"type", "properties", "required"}:
        return False
    members, needed = schema.get("properties", {}), items(schema, "required")
    if schema.get("type", "object") not in ("object", "string", "integer") or not isinstance(members, dict):
        return False
    return all(map(_is_simple_schema, members.values())) and len({*map(str, needed)}) == len(needed)


def _is_map_of_objects(schema: RevisionSchema, arm: dict[str, Json]) -> bool:
    """True if the names are free, but the schema names the members of each value, as for a form's fields."""
    member = arm.get("additionalProperties")
    return isinstance(member, dict) and all(map(properties, schema.shapes.arms(member)))


def known_leaves(schema: RevisionSchema, shape: Schema, value: Json, path: Path = ()) -> Iterator[Path]:
    """The paths of the values that the schema names. An object with free-form members counts as one."""
    arm = schema.shapes.arm_for(shape, value)
    if isinstance(value, dict) and properties(arm):
        for name in (name for name in value if name in properties(arm)):
            yield from known_leaves(schema, properties(arm)[name], value[name], (*path, name))
    elif isinstance(value, dict) and _is_map_of_objects(schema, arm):
        for name, member in value.items():
            yield from known_leaves(schema, arm["additionalProperties"], member, (*path, name))
    elif isinstance(value, list) and "items" in arm:
        for index, item in enumerate(value):
            yield from known_leaves(schema, arm["items"], item, (*path, index))
    elif value is not None and value != {}:
        yield path
