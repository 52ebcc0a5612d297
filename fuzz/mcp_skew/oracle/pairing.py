"""Walk a server's trace once: classify each input, and pair each response with the input that it answers."""

from collections.abc import Iterator

from hypothesis_mcp.case import Http
from hypothesis_mcp.case.tokens import is_about_tokens
from hypothesis_mcp.jsontext import ABSENT, Json, encode, finite, get, items, parse, same
from hypothesis_mcp.spec import tasks_extension
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, V2025_03_26, VERSION_KEY, is_modern
from hypothesis_mcp.spec.schema import Spec
from mcp_skew.model import trace as model
from mcp_skew.model.profile import Profile
from mcp_skew.model.variant import Role, Transport
from mcp_skew.oracle.classify import (
    Context,
    Input,
    by_params,
    classify,
    is_doubtful,
    is_valid_answer,
    oddities,
)
from mcp_skew.oracle.exchange import REJECTABLE_ODDITIES, Exchange, Incoming
from mcp_skew.oracle.parser_limits import may_hold_extremes
from mcp_skew.oracle.traits import Circumstance, InputDefect

NO_OVERRIDE = (None, Http())


class PairedTrace:
    def __init__(self, trace: model.Trace, profile: Profile, spec: Spec) -> None:
        self.trace, self.profile, self.spec = trace, profile, spec
        self.exchanges: list[Exchange] = []
        self.lines: list[model.Message] = []
        """All that the server wrote, whether or not it is JSON."""
        self.responses: list[Incoming] = []
        self.strays: list[Incoming] = []
        """Responses that belong to no input."""
        self.initiated: list[Incoming] = []
        """The server's own requests and notifications."""
        self.unanswered: list[Incoming] = []
        """Its requests that got no valid answer, so that it may still be waiting."""
        self.after_eof: model.StateAfterEof | None = None
        self.declared = parse(trace.setup.capabilities) if trace.setup.capabilities != b"{}" else {}
        """The client's capabilities, from the handshake."""
        self.ready_at: int | None = -1 if trace.setup.handshake else None
        """When the handshake ended."""
        self.truncated = False
        self._alive_at = self._deleted_at = -1
        self._overridden_streams: set[int] = set()
        self._guarded_streams: set[int] = set()
        setup = trace.setup
        self._context = Context(spec[setup.revision], profile, "ready" if setup.handshake else "unopened")
        for at, event in enumerate(trace.events):
            self._read(event, at)

    def _read(self, event: model.Event, at: int) -> None:
        match event:
            case model.Message() if event.sender is Role.CLIENT:
                self._send(event, at)
            case model.Message() if (
                event.stream in self._guarded_streams and get(event.message, "jsonrpc") is ABSENT
            ):
                pass  # OAuth's errors and metadata are JSON too.
            case model.Message():
                self.lines.append(event)
                message = finite(event.message) if may_hold_extremes(event.data) else event.message
                for part in message if isinstance(message, list) else [message]:
                    if isinstance(part, dict):
                        self._receive(Incoming(part, at, event.stream, part.get("method", ABSENT)))
            case model.Alive():
                self._alive_at = at
            case model.HttpRequest():
                if is_about_tokens(event.override):
                    self._guarded_streams.add(event.stream)
                if event.override not in NO_OVERRIDE:
                    self._overridden_streams.add(event.stream)
                    self._deleted_at = at if event.method == "DELETE" else self._deleted_at
            case model.HttpResponse():
                for exchange in self._on(event.stream):
                    exchange.status = event.status
            case model.PostFailed():
                self._note_failed_post(event)
            case model.HandshakeCompleted():
                self._open(at)
            case model.HungUp():
                for exchange in self._on(event.stream):
                    if exchange.is_open(at):
                        exchange.cancelled_at = exchange.cancelled_at or at
            case model.StateAfterEof():
                self.after_eof = event
            case model.Truncated():
                self.truncated = True

    def _on(self, stream: int | None) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.stream == stream]

    def _note_failed_post(self, failed: model.PostFailed) -> None:
        events = self.trace.events
        carried = [x for x in self._on(None) if getattr(events[x.at], "data", None) == failed.data]
        first = next((x.at for x in carried if x.status is None), None)
        for exchange in (x for x in carried if x.at == first):
            exchange.status = failed.status

    def _open(self, at: int) -> None:
        self._context.phase, self.ready_at = "ready", self.ready_at or at

    def _send(self, event: model.Message, at: int) -> None:
        context = self._context
        if event.stream is None and self._may_have_opened_as_legacy():
            context.revision_known = False
        batch = isinstance(event.message, list) and bool(event.message)
        for message in event.message if batch else [event.message]:
            data = encode(message) if batch else event.data
            input = self._as_answer(message) or classify(data, message, context)
            if input.method == "initialize" and context.phase == "unopened":
                self.declared = input.param("capabilities")
            modern = is_modern(context.schema.revision)
            declared = input.param("_meta", CAPABILITIES_KEY) if modern else self.declared
            new = Exchange(input, data, at, batch, event.stream, declared)
            if batch and context.schema.revision != V2025_03_26:
                new.add_defect(InputDefect.BATCH)
            if batch and InputDefect.DOUBTFUL not in input.defects and is_doubtful(event.data, event.message):
                new.add_defect(InputDefect.DOUBTFUL)
            if self.exchanges:
                self._note_reused_id(new, modern)
                self._note_circumstances(new)
            if event.stream in self._overridden_streams:
                new.add_defect(InputDefect.HTTP)
            self.exchanges.append(new)
            if input.method == "notifications/initialized" and context.phase == "initializing":
                self._open(at)

    def defects_in_params(self, exchange: Exchange) -> tuple[InputDefect, ...]:
        """What is wrong with a request for a server that overlooks a flaw in its envelope or its timing."""
        method, message = str(exchange.method), exchange.input.message
        if not self._context.schema.has(method, "client") or not isinstance(message.get("params", {}), dict):
            return ()
        return by_params("request", method, finite(message), self._context).defects

    def _may_have_opened_as_legacy(self) -> bool:
        """True if the first message named no version, so that a dual-era server may have chosen legacy."""
        if self.trace.setup.handshake or not is_modern(self._context.schema.revision):
            return False
        sent = [x for x in self.exchanges if x.method is not None]
        # These two choose no era, so the message that does may come after them.
        neutral = ("server/discover", "notifications/cancelled")
        choosing = [x for x in sent if x.method not in neutral or x.input.defects]
        unversioned = any(x.param("_meta", VERSION_KEY) is ABSENT for x in sent[:1] + choosing[:1])
        return unversioned and bool(self.profile.legacy)

    def _as_answer(self, message: Json) -> Input | None:
        """The message as an answer to one of the server's own requests, if it is one."""
        if not self.unanswered or not isinstance(message, dict) or "method" in message:
            return None
        asked = next((one for one in self.unanswered if same(one.message["id"], get(message, "id"))), None)
        if asked is None:
            return None
        if not is_valid_answer(self._context.schema, str(asked.method), message):
            return Input("response", message, (InputDefect.BAD_ANSWER,))
        self.unanswered.remove(asked)
        return Input("response", message)

    def _note_reused_id(self, new: Exchange, modern: bool) -> None:
        """An id stays taken for the whole session, or from 2026-07-28 until its reply."""
        earlier = [x for x in self.exchanges if same(x.id, new.id)] if new.kind == "request" else []
        if any(not (x.replies and modern) for x in earlier):
            # A reply with this id could be for either of two running requests.
            for exchange in (new, *(x for x in earlier if x.is_open(new.at))):
                exchange.add_defect(InputDefect.REUSED_ID)

    def _note_circumstances(self, new: Exchange) -> None:
        """Note what an input means for the requests that are still running."""
        running = [x for x in self.exchanges if x.is_open(new.at) and not x.cancelled_at and not x.refused]
        if new.kind == "request":
            # A request may overtake, inside the server, a cancellation that was sent before it.
            cancels = (x for x in self.exchanges if x.method == "notifications/cancelled")
            if any(same(x.param("requestId"), new.id) for x in cancels):
                new.cancelled_at = new.at
            for exchange in (x for x in running if x.method != "subscriptions/listen"):
                exchange.circumstances.add(Circumstance.CONCURRENT)
                new.circumstances.add(Circumstance.CONCURRENT)
        elif new.method == "notifications/cancelled":
            named = new.param("requestId")
            for exchange in running:
                if same(exchange.id, named):
                    exchange.cancelled_at = new.at
                    new.circumstances.add(Circumstance.CANCELS_RUNNING)
                elif not any(same(x.id, named) for x in running):
                    exchange.circumstances.add(Circumstance.STRAY_CANCEL)
                    # A server that takes "7" for 7 crashes on this just as on a real cancellation.
                    if str(exchange.id) == str(named):
                        new.circumstances.add(Circumstance.CANCELS_RUNNING)

    def _receive(self, incoming: Incoming) -> None:
        message = incoming.message
        if "method" in message:
            self.initiated.append(incoming)
            if "id" in message:
                self.unanswered.append(incoming)
        elif "id" in message or "result" in message or "error" in message:
            self.responses.append(incoming)
            if (owner := self._owner(message, incoming.stream)) is None:
                # An HTTP request with no body may well be answered with an error.
                if incoming.stream is None or self._on(incoming.stream):
                    self.strays.append(incoming)
                return
            owner.add_reply(message, incoming.at)
            self._context.issued.update(_issued(owner.method, message.get("result")))
            if owner.method == "initialize" and "result" in message:
                self._negotiate(get(message, "result", "protocolVersion"))

    def _owner(self, message: Json, stream: int | None) -> Exchange | None:
        """The input that a response belongs to: the one with its id, else the last that has had no reply."""
        id = message.get("id", ABSENT)
        # A stream that carried no message is a GET, on which a response may be resumed.
        candidates = self._on(stream) or [x for x in self.exchanges if same(x.id, id)]
        if self.trace.setup.transport == Transport.SSE:
            # One stream has the replies to every POST. An error with no id is not for a POST that failed.
            candidates = [x for x in self.exchanges if not x.refused or same(x.id, id)] or self.exchanges
        same_id = [x for x in candidates if id is not ABSENT and x.kind != "response" and same(x.id, id)]
        if refused := _refused_answer(message, candidates, is_ambiguous=any(not x.replies for x in same_id)):
            return refused
        for exchange in same_id:
            if not exchange.replies:
                return exchange
        waiting = [x for x in reversed(candidates) if not x.replies]
        if alike := [x for x in waiting if x.kind == "request" and str(x.id) == str(id)] or same_id[-1:]:
            return alike[0]
        has_id = id not in (None, ABSENT)
        if not has_id and "error" in message:
            return min(waiting, key=self._refusal_rank, default=None)
        # A response with no id more likely belongs to a broken input than to a sound request.
        order = ["request", "invalid", "blank"] if has_id else ["invalid", "blank", "request"]
        order += ["response", "notification"]
        return min(waiting, key=lambda x: order.index(x.kind), default=None)

    def _refusal_rank(self, exchange: Exchange) -> int:
        """The lower it is, the likelier that an error with no id refuses this input."""
        is_request = exchange.kind == "request"
        is_served = is_request and self._gets_own_reply(exchange)
        odd = oddities(exchange.data, exchange.input.message)
        batch = [x for x in self.exchanges if x.batched and x.at == exchange.at]
        likeliest_first = (
            exchange.kind == "invalid",
            exchange.kind == "blank",
            is_request and not is_served and not exchange.batched and not REJECTABLE_ODDITIES.isdisjoint(odd),
            exchange.batched and not any(x.replies or self._gets_own_reply(x) for x in batch),
            # The request that made the server ask is still waiting for a valid answer.
            exchange.kind == "response" and bool(exchange.input.defects and self.unanswered),
            is_request and not is_served,
            exchange.kind == "response",
            exchange.kind == "notification",
            is_served,
        )
        return likeliest_first.index(True)

    def _gets_own_reply(self, exchange: Exchange) -> bool:
        """True if a response with its id comes after it, and before any other request with that id."""
        if exchange.kind != "request":
            return False
        for event in self.trace.events[exchange.at + 1 :]:
            if isinstance(event, model.Message):
                parts = event.message if isinstance(event.message, list) else [event.message]
                for part in (one for one in parts if same(get(one, "id"), exchange.id)):
                    if (event.sender is Role.CLIENT) == ("method" in part):
                        return event.sender is Role.SERVER
        return False

    def _negotiate(self, version: Json) -> None:
        context = self._context
        expected = context.phase == "unopened" and not is_modern(context.schema.revision)
        context.phase = "initializing"
        if expected and isinstance(version, str) and version in context.profile.legacy:
            context.schema = self.spec[version]
        else:
            context.revision_known = False


def _refused_answer(message: Json, inputs: list[Exchange], *, is_ambiguous: bool) -> Exchange | None:
    """The client's answer that an error refuses, as a server may take one with no outcome for a request.

    Each side numbers its own requests, so one of the client's may be waiting under the same id.
    """
    if "error" not in message or (is_ambiguous and get(message, "error", "code") not in (-32600, -32601)):
        return None
    answers = (x for x in inputs if x.kind == "response" and not x.replies and same(x.id, get(message, "id")))
    return next((x for x in answers if not {"result", "error"} & x.input.message.keys()), None)


def _issued(method: str | None, result: Json) -> Iterator[tuple[str, str]]:
    """What a result gives the client to send back later, as (parameter, value)."""
    if not isinstance(result, dict):
        return
    given = [("cursor", result.get("nextCursor")), ("requestState", result.get("requestState"))]
    given += [("taskId", get(task, "taskId")) for task in (result.get("task"), *items(result, "tasks"))]
    given += [("taskId", tasks_extension.created_in(result))] if method == "tools/call" else []
    given += [("name", get(prompt, "name")) for prompt in items(result, "prompts")]
    given += [("inputResponses", method)] if "inputRequests" in result else []
    yield from ((member, value) for member, value in given if isinstance(value, str))
