"""Read a transcript as exchanges: each input with the replies that belong to it."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from hypothesis_mcp.case import Http, Send
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, items, parse, same
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, V2025_03_26, VERSION_KEY, is_modern
from hypothesis_mcp.spec.schema import RevisionSchema, Spec
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.model.trace import (
    Alive,
    HandshakeCompleted,
    HttpRequest,
    HttpResponse,
    HungUp,
    Message,
    Setup,
    StateAfterEof,
    Trace,
    Truncated,
)
from mcp_skew.model.variant import Role
from mcp_skew.oracle.classify import Context, Input, InputDefect, classify, is_doubtful, is_lawful_answer
from mcp_skew.oracle.exchange import CANCELS_RUNNING, CONCURRENT, STRAY_CANCEL, Exchange, Incoming

_MAY_OVERFLOW = re.compile(rb"[0-9](?:[eE]\+?[0-9]{3}|[0-9]{20})")


class ServerView:
    def __init__(self, trace: Trace, profile: Profile, spec: Spec) -> None:
        self.trace = trace
        self.profile = profile
        self.spec = spec
        self.exchanges: list[Exchange] = []
        self.lines: list[Message] = []
        self.responses: list[Incoming] = []
        self.strays: list[Incoming] = []
        """Responses that belong to no input."""
        self.initiated: list[Incoming] = []
        """The target's own requests and notifications."""
        self.unanswered: list[Incoming] = []
        """Its requests that got no lawful answer, so that it may still be waiting."""
        self.left: StateAfterEof | None = None
        self.declared = parse(trace.setup.capabilities) if trace.setup.capabilities != b"{}" else {}
        self.ready_at: int | None = -1 if trace.setup.handshake else None
        """When the handshake ended."""
        self.alive_at = -1
        self._departures: set[int] = set()
        self._deleted_at = -1
        self.truncated = False
        self._context = Context(
            spec[trace.setup.revision], profile, "ready" if trace.setup.handshake else "unopened"
        )
        for at, event in enumerate(trace.events):
            match event:
                case Message(sender=Role.CLIENT):
                    self._send(event, at)
                case Message(sender=Role.SERVER):
                    self.lines.append(event)
                    message = _finite(event.message) if _MAY_OVERFLOW.search(event.data) else event.message
                    for part in message if isinstance(message, list) else [message]:
                        self._receive(Incoming(part, at, event.stream))
                case Alive():
                    self.alive_at = at
                case HandshakeCompleted():
                    self._open(at)
                case HttpRequest() if event.override not in (None, Http()):
                    self._departures.add(event.stream)
                    if event.method == "DELETE":
                        self._deleted_at = at
                case HttpResponse():
                    for exchange in self._on(event.stream):
                        exchange.status = event.status
                case HungUp():
                    for exchange in self._on(event.stream):
                        if exchange.is_open(at):
                            exchange.cancelled_at = exchange.cancelled_at or at
                case StateAfterEof():
                    self.left = event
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
    def revision_profile(self) -> RevisionProfile:
        return self._context.revision_profile

    @property
    def revision_known(self) -> bool:
        """Whether it is certain which revision's rules hold for what the target sent."""
        return self._context.revision_known and not any(
            InputDefect.MIXED_ERA in x.input.defects for x in self.exchanges
        )

    @property
    def replies_ambiguous(self) -> bool:
        """Whether there is no telling which input a reply is for, as a lenient parser may read a broken one."""
        broken = [x for x in self.exchanges if x.input.kind == "invalid"]
        if not broken or len(self.exchanges) < 2:
            return False
        others = [x for x in self.exchanges if x.input.kind in ("request", "invalid")]
        return any(
            (x.input.message is ABSENT and (b"id" in x.data or b"method" in x.data))
            or any(y is not x and _are_confusable(x, y) for y in others)
            for x in broken
        )

    @property
    def defects(self) -> list[str]:
        """All that is wrong with what the harness sent."""
        found: list[str] = [defect for x in self.exchanges for defect in x.input.defects]
        found += [x.input.kind for x in self.exchanges if x.input.kind in ("blank", "invalid")]
        return found + [STRAY_CANCEL for x in self.exchanges if STRAY_CANCEL in x.circumstances]

    def answered(self, *methods: str) -> Iterator[Exchange]:
        """The well-formed requests that got a reply, on these methods or on any."""
        for exchange in self.exchanges:
            wanted = not methods or exchange.method in methods
            sound = (
                exchange.input.kind == "request" and exchange.is_defined and exchange not in self._swappable
            )
            if wanted and exchange.replies and sound:
                yield exchange

    @cached_property
    def _swappable(self) -> list[Exchange]:
        """Requests such as 7 and "7" whose replies came under one id, and may each be the other's."""
        changed = {
            str(x.input.id) for x in self.exchanges if x.replies and not same(x.input.id, get(x.reply, "id"))
        }
        return [x for x in self.exchanges if str(x.input.id) in changed and self.has_twin(x)]

    def results(self, *methods: str) -> Iterator[Exchange]:
        """Those that got an object as their result, for a method and version that this revision has."""
        for exchange in self.answered(*methods):
            foreign = InputDefect.UNSUPPORTED_VERSION in exchange.input.defects
            if (
                isinstance(exchange.result, dict)
                and self.schema.has(str(exchange.method), "client")
                and not foreign
            ):
                yield exchange

    def is_silent(self, exchange: Exchange) -> bool:
        """Whether an input went unanswered by a target that was shown to be alive after it."""
        if exchange.replies or self.truncated or self.trace.ended or self.alive_at < exchange.at:
            return False
        if exchange.refused or exchange.cancelled_at or self.left or self.unanswered or self.crossed:
            return False
        if exchange.at < self._deleted_at:
            return False  # The client ended the session, and with it whatever was running.
        # A line that is not JSON may have been the reply, and has a rule of its own.
        return not any(line.message is ABSENT and b'"id"' in line.data for line in self.lines)

    @property
    def crossed(self) -> list[Exchange]:
        """The requests whose HTTP response carried the reply to another."""
        return [
            exchange
            for exchange in self.exchanges
            if exchange.stream is not None
            for reply in exchange.replies
            if not same(get(reply, "id"), exchange.input.id)
            and any(
                x.input.kind == "request"
                and x.stream != exchange.stream
                and same(x.input.id, get(reply, "id"))
                for x in self.exchanges
            )
        ]

    @property
    def has_header_override(self) -> bool:
        """Whether any HTTP request was not a correct client's, after which the session may be gone."""
        return bool(self._departures)

    def relays(self, exchange: Exchange) -> bool:
        """Whether an error may be the client's own answer to a request of the server, passed back."""
        answers = (
            x.input.message for x in self.exchanges if x.input.kind == "response" and x.at > exchange.at
        )
        return exchange.code is not ABSENT and any(
            same(get(a, "error", "code"), exchange.code) for a in answers
        )

    def has_twin(self, exchange: Exchange) -> bool:
        """Whether a request that was answered has the same id but for its type, as "7" has 7's."""
        id = exchange.input.id
        others = (x.input.id for x in self.exchanges if x.input.kind == "request" and x.replies)
        return any(str(other) == str(id) and not same(other, id) for other in others)

    def running(self, heard: Incoming) -> list[Exchange]:
        """The requests that a message from the target may concern."""
        return [x for x in self.exchanges if x.is_open(heard.at) and heard.stream in (None, x.stream)]

    def _on(self, stream: int | None) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.stream == stream]

    def _open(self, at: int) -> None:
        self._context.phase, self.ready_at = "ready", self.ready_at or at

    def _send(self, event: Message, at: int) -> None:
        context = self._context
        if event.stream is None and self._opened_as_legacy():
            context.revision_known = False
        batch = isinstance(event.message, list) and bool(event.message)
        for message in event.message if batch else [event.message]:
            data = encode(message) if batch else event.data
            input = self._answer(message) or classify(data, message, context)
            extra = [InputDefect.BATCH] if batch and context.schema.revision != V2025_03_26 else []
            if batch and InputDefect.DOUBTFUL not in input.defects and is_doubtful(event.data, event.message):
                extra.append(InputDefect.DOUBTFUL)
            if input.kind == "request" and any(self._holds(x, input.id) for x in self.exchanges):
                extra.append(InputDefect.REUSED_ID)
                # There is no telling which of two running requests a reply with their id is for.
                for twin in (x for x in self.exchanges if x.is_open(at) and same(x.input.id, input.id)):
                    twin.input = replace(twin.input, defects=(*twin.input.defects, InputDefect.REUSED_ID))
            if event.stream in self._departures:
                extra.append(InputDefect.HTTP)
            if extra:
                input = replace(input, defects=(*input.defects, *extra))
            if input.method == "initialize" and context.phase == "unopened":
                self.declared = input.param("capabilities")
            modern = is_modern(context.schema.revision)
            declared = input.param("_meta", CAPABILITIES_KEY) if modern else self.declared
            exchange = Exchange(input, data, at, batch, stream=event.stream, declared=declared)
            self._relate(exchange)
            self.exchanges.append(exchange)
            if input.method == "notifications/initialized" and context.phase == "initializing":
                self._open(at)

    def _opened_as_legacy(self) -> bool:
        """Whether a server of both eras may have chosen the older, as the opening named no version."""
        if self.trace.setup.handshake or not (is_modern(self.revision) and self.profile.legacy):
            return False
        said = [x for x in self.exchanges if x.method is not None]
        if said and said[0].input.param("_meta", VERSION_KEY) is ABSENT:
            return True
        # `server/discover` is only a probe, so the first message to choose an era may come after it.
        cancels = (x for x in said if x.method == "notifications/cancelled" and not x.input.defects)
        probes = {*cancels, *(x for x in said if x.method == "server/discover" and not x.input.defects)}
        chooser = next((x for x in said if x not in probes), None)
        return chooser is not None and chooser.input.param("_meta", VERSION_KEY) is ABSENT

    def _answer(self, message: Json) -> Input | None:
        """The message as an answer to one of the target's own requests, if it is one."""
        if not self.unanswered or not isinstance(message, dict) or "method" in message:
            return None
        asked = next((one for one in self.unanswered if same(one.message["id"], get(message, "id"))), None)
        if asked is None:
            return None
        if not is_lawful_answer(self.schema, str(asked.method), message):
            return Input("response", message, (InputDefect.BAD_ANSWER,))
        self.unanswered.remove(asked)
        return Input("response", message)

    def _relate(self, new: Exchange) -> None:
        """Note what an input means for the requests that are still running."""
        running = [x for x in self.exchanges if x.is_open(new.at) and not x.cancelled_at and not x.refused]
        if new.input.kind == "request":
            # A request may overtake, inside the server, a cancellation that was sent before it.
            cancels = (x for x in self.exchanges if x.method == "notifications/cancelled")
            if any(same(x.input.param("requestId"), new.input.id) for x in cancels):
                new.cancelled_at = new.at
            for exchange in (x for x in running if x.method != "subscriptions/listen"):
                exchange.circumstances.add(CONCURRENT)
                new.circumstances.add(CONCURRENT)
        elif new.method == "notifications/cancelled":
            named = new.input.param("requestId")
            for exchange in running:
                if same(exchange.input.id, named):
                    exchange.cancelled_at = new.at
                    new.circumstances.add(CANCELS_RUNNING)
                elif not any(same(x.input.id, named) for x in running):
                    exchange.circumstances.add(STRAY_CANCEL)
                    # A server that takes "7" for 7 dies of this just as it does of a true cancellation.
                    if str(exchange.input.id) == str(named):
                        new.circumstances.add(CANCELS_RUNNING)

    def _holds(self, exchange: Exchange, id: Json) -> bool:
        """Whether an earlier input keeps an id taken: for good, or in the modern era until its reply."""
        return same(exchange.input.id, id) and not (exchange.replies and is_modern(self.revision))

    def _receive(self, heard: Incoming) -> None:
        message = heard.message
        if not isinstance(message, dict):
            return
        if "method" in message:
            self.initiated.append(heard)
            if "id" in message:
                self.unanswered.append(heard)
        elif message.keys() & {"id", "result", "error"}:
            self.responses.append(heard)
            if (owner := self._owner(message.get("id", ABSENT), heard.stream)) is None:
                # An HTTP request with no body may well be answered with an error.
                if heard.stream is None or self._on(heard.stream):
                    self.strays.append(heard)
                return
            owner.replies.append(message)
            owner.answered_at = owner.answered_at or heard.at
            self._context.issued.update(_issued(owner.method, message.get("result")))
            if owner.method == "initialize" and "result" in message:
                self._negotiate(get(message, "result", "protocolVersion"))

    def _owner(self, id: Json, stream: int | None) -> Exchange | None:
        """The input that a response belongs to: the one with its id, else the last that has had none."""
        # A stream that carried no message is a GET, on which a response may be resumed.
        candidates = self._on(stream) or [x for x in self.exchanges if same(x.input.id, id)]
        same_id = [
            x for x in candidates if id is not ABSENT and x.input.kind != "response" and same(x.input.id, id)
        ]
        waiting = [x for x in reversed(candidates) if not x.replies]
        alike = (x for x in waiting if x.input.kind == "request" and str(x.input.id) == str(id))
        if (
            owner := next((x for x in same_id if not x.replies), None)
            or next(alike, None)
            or next(reversed(same_id), None)
        ):
            return owner
        # Anything that may have drawn a complaint has a better claim to one than a well-formed request.
        order = ["invalid", "blank", "request"] if id in (None, ABSENT) else ["request", "invalid", "blank"]
        for kind in (*order, "response", "notification"):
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
            context.revision_known = False


def _are_confusable(broken: Exchange, other: Exchange) -> bool:
    """Whether one reply could be for either: they have one id, or both may be refused with none."""
    nameless = other.input.kind == "invalid" and other.stream == broken.stream
    return nameless or (broken.input.id is not ABSENT and str(broken.input.id) == str(other.input.id))


def _issued(method: str | None, result: Json) -> Iterator[tuple[str, str]]:
    if not isinstance(result, dict):
        return
    given = [("cursor", result.get("nextCursor")), ("requestState", result.get("requestState"))]
    given += [("taskId", get(task, "taskId")) for task in (result.get("task"), *items(result, "tasks"))]
    given += [("inputResponses", method)] if "inputRequests" in result else []
    yield from ((member, value) for member, value in given if isinstance(value, str))


def _finite(value: Json) -> Json:
    """A number such as 1e999 is JSON, but is read as infinity, which is not and which no validator takes."""
    if isinstance(value, dict):
        return {name: _finite(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return max(-sys.float_info.max, min(value, sys.float_info.max)) if isinstance(value, float) else value


def inputs_of(step: Send, setup: Setup, profile: Profile, spec: Spec) -> list[Exchange]:
    """A step's inputs, read as if it came first in its case."""
    overridden = step.http not in (None, Http())
    head = [HttpRequest(0, "POST", (), step.http)] if overridden else []
    body = Message(Role.CLIENT, step.data, step.message, 0 if overridden else None)
    return ServerView(Trace(setup, (*head, body)), profile, spec).exchanges
