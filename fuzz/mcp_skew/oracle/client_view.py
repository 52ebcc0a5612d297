"""A client's transcript, read into calls. What is lawful is worked out from the bytes, never from labels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from hypothesis_mcp.case import calls
from hypothesis_mcp.jsontext import ABSENT, Json, Path, get, items, same, walk
from hypothesis_mcp.spec.revisions import is_modern
from hypothesis_mcp.spec.schema import RevisionSchema, Spec
from hypothesis_mcp.spec.shapes import Schema, properties
from mcp_skew.model.profile import Profile
from mcp_skew.model.trace import (
    ClientCalled,
    ClientConnected,
    ClientReported,
    Event,
    HttpRequest,
    HttpResponse,
    HungUp,
    Message,
    Trace,
)
from mcp_skew.model.variant import Role

_URI = re.compile(r"(https://example\.invalid|file://)/[\w-][\w/-]*", re.ASCII)
_FORMATS = {
    "uri": _URI,
    "uri-template": re.compile(r"https://example\.invalid/\{a\}"),
    "byte": re.compile(r"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/][AQgw]==)?"),
}
# Prose restricts these further than the schema does, or makes them part of another exchange.
_RESTRICTED = {"$schema", "lastModified", "task", "__proto__", "x-mcp-header", "execution"}
_EMBEDDED = ("inputSchema", "outputSchema")


@dataclass
class Call:
    """One call, and all that happened from then until the next."""

    asked: Json
    method: str
    events: list[Event] = field(default_factory=list)

    @property
    def op(self) -> str:
        return str(self.asked["op"])

    @cached_property
    def heard(self) -> list[Json]:
        return [
            event.message
            for event in self.events
            if isinstance(event, Message) and event.sender is Role.CLIENT
        ]

    @cached_property
    def said(self) -> list[Json]:
        return [
            event.message
            for event in self.events
            if isinstance(event, Message)
            and event.sender is Role.SERVER
            and (event.data or not self.statuses)
        ]

    @cached_property
    def requests(self) -> list[Json]:
        """The client's requests for this call: the first, then retries and further pages."""
        return [one for one in self.heard if calls.is_request(one) and one["method"] == self.method]

    def replies(self, request: Json) -> list[Json]:
        return [one for one in self.said if same(get(one, "id"), request["id"]) and "method" not in one]

    @cached_property
    def reply(self) -> Json:
        """The first thing that the server said in reply to the first request."""
        return next(iter(self.replies(self.requests[0])), ABSENT) if self.requests else ABSENT

    def told(self, kind: str) -> list[Json]:
        return [
            e.report for e in self.events if isinstance(e, ClientReported) and get(e.report, "event") == kind
        ]

    @cached_property
    def outcome(self) -> Json:
        reports = (event.report for event in self.events if isinstance(event, ClientReported))
        return next((one for one in reports if get(one, "event") in calls.OUTCOMES), ABSENT)

    @property
    def failed(self) -> bool:
        return bool(get(self.outcome, "event") == "error")

    @property
    def cut(self) -> bool:
        return any(isinstance(event, HungUp) for event in self.events)

    @property
    def statuses(self) -> list[int]:
        """The HTTP errors that its POSTs met."""
        posts = {e.stream for e in self.events if isinstance(e, HttpRequest) and e.method == "POST"}
        return [
            e.status
            for e in self.events
            if isinstance(e, HttpResponse) and e.status >= 400 and e.stream in posts
        ]


class ClientView:
    def __init__(self, trace: Trace, profile: Profile, spec: Spec) -> None:
        self.trace, self.profile, self.spec = trace, profile, spec
        self.revision = trace.setup.revision
        self.modern = is_modern(self.revision)
        self.schema = spec[self.revision]
        self.joined = next((event for event in trace.events if isinstance(event, ClientConnected)), None)
        self.calls: list[Call] = []
        for event in trace.events:
            if isinstance(event, ClientCalled):
                self.calls.append(Call(event.call, calls.wire_method(event.call["op"], self.revision)))
            elif self.calls:
                self.calls[-1].events.append(event)
        self.heard = [one for call in self.calls for one in call.heard]
        self.scripted = [call for call in self.calls if call.asked != calls.BARRIER]

    def defects_of(self, call: Call) -> frozenset[str]:
        """What was wrong with the server's part in a call."""
        found = {defect for message in call.said if (defect := self._defect(message, call))}
        found |= {f"HTTP {status}" for status in call.statuses if call.op != calls.CONNECT}
        return frozenset(found)

    @cached_property
    def defects(self) -> frozenset[str]:
        return frozenset().union(*map(self.defects_of, self.scripted))

    def _defect(self, message: Json, call: Call) -> str | None:
        if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
            return "a batch" if isinstance(message, list) and message else "something that is no message"
        if isinstance(method := message.get("method"), str):
            kind = "request" if "id" in message else "notification"
            if not self.schema.has(method, "server") or ("id" in message) == method.startswith("notif"):
                return f"an unknown {kind}"
            if "id" in message and type(message["id"]) not in (str, int):
                return "something that is no message"
            invalid = self.schema.flaws(self.schema.params(method), message.get("params", {}))
            return f"an invalid {kind}" if invalid else None
        if "result" in message and not isinstance(message["result"], dict):
            return "a malformed response"
        if not calls.is_response(message | {"result": {}} if "result" in message else message):
            return "a malformed response"
        request = next((r for r in self.heard if calls.is_request(r) and same(r["id"], message["id"])), None)
        if request is None:
            return "a stray response"
        if next(iter(call.replies(request)), message) is not message:
            earlier = call.replies(request)[0]
            return "a second response" if calls.is_response(earlier) and earlier != message else None
        result = message.get("result")
        if result is None or request["method"] != call.method or call.op == calls.CONNECT:
            return None
        if self.modern and result.get("resultType") == "input_required":
            shape = self.schema.defs["InputRequiredResult"]
        else:
            shape = self.schema.result(call.method)
            # Only a server of an earlier revision may leave it out, so a client may refuse this one's.
            if self.modern and result.get("resultType") != "complete":
                return "an invalid result"
        return "an invalid result" if self.schema.flaws(shape, result) else None

    def lawful_result(self, call: Call) -> Json:
        """The final result that the call got, if nothing about it or around it gives cause for refusal."""
        result = get(call.reply, "result")
        if not isinstance(result, dict) or self.defects_of(call) or call.cut or call.op == calls.CONNECT:
            return ABSENT
        if result.get("resultType", "complete") != "complete" or self.output_schema(call) is not ABSENT:
            return ABSENT
        # The schema leaves every result open, but prose wants this one empty.
        if call.method == "ping" and result.keys() - {"_meta"}:
            return ABSENT
        return result if is_plain(self.schema, self.schema.result(call.method), result) else ABSENT

    def listed(self, call: Call) -> Json:
        """The tool that a call names, as the server last listed it before."""
        name = get(call.asked, "params", "name") if call.op == "tools/call" else ABSENT
        earlier = self.calls[: next(n for n, one in enumerate(self.calls) if one is call)]
        tools = [tool for one in earlier for tool in items(one.reply, "result", "tools")]
        return next((tool for tool in reversed(tools) if get(tool, "name") == name), ABSENT)

    def output_schema(self, call: Call) -> Json:
        return get(self.listed(call), "outputSchema")

    def posts(self) -> Iterator[tuple[dict[str, str], Json]]:
        """Each POST's headers, by names in lower case, with its body."""
        events = self.trace.events
        bodies = {
            event.stream: event.message
            for event in events
            if isinstance(event, Message) and event.sender is Role.CLIENT
        }
        for event in events:
            if isinstance(event, HttpRequest) and event.method == "POST":
                yield dict(event.headers), bodies.get(event.stream, ABSENT)


def is_plain(schema: RevisionSchema, shape: Schema, value: Json) -> bool:
    """Whether a value that fits its schema is also beyond any doubt that prose or JSON itself could raise."""
    for path, one in walk(value):
        key = path[-1] if path else ""
        if key in _RESTRICTED or (path[-2:-1] == ("_meta",) and not re.fullmatch("[a-z]+", str(key))):
            return False
        if type(one) in (int, float) and abs(one) >= 2**53:
            return False
        if any(isinstance(text, str) and re.search("[\ud800-\udfff]", text) for text in (key, one)):
            return False
        if key in _EMBEDDED and not _is_simple_schema(one):
            return False
    for _, here, one in schema.shapes.positions(shape, value):
        pattern = _FORMATS.get(str(schema.shapes.arm_for(here, one).get("format")))
        if pattern and isinstance(one, str) and not pattern.fullmatch(one):
            return False
    return True


def _is_simple_schema(schema: Json) -> bool:
    if not isinstance(schema, dict) or not schema.keys() <= {"type", "properties", "required"}:
        return False
    members, needed = schema.get("properties", {}), items(schema, "required")
    return (
        schema.get("type", "object") in ("object", "string", "integer")
        and isinstance(members, dict)
        and all(map(_is_simple_schema, members.values()))
        and len({*map(str, needed)}) == len(needed)
    )


def known_leaves(schema: RevisionSchema, shape: Schema, value: Json, path: Path = ()) -> Iterator[Path]:
    """The places that the schema names. An object whose members it leaves open counts as one."""
    arm = schema.shapes.arm_for(shape, value)
    if isinstance(value, dict) and properties(arm):
        for name in (name for name in value if name in properties(arm)):
            yield from known_leaves(schema, properties(arm)[name], value[name], (*path, name))
    elif isinstance(value, list) and "items" in arm:
        for index, item in enumerate(value):
            yield from known_leaves(schema, arm["items"], item, (*path, index))
    elif value is not None and value != {}:
        yield path
