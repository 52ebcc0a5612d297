"""Play the client to a server over HTTP+SSE.

All that the server says comes on one stream, as on stdio, so the waits and barriers are those of stdio and so
is the trace. Only a step that says how to make its HTTP request has HTTP events of its own.
"""

from collections.abc import Callable
from dataclasses import replace

from hypothesis_mcp.case import Case, Http, Send
from hypothesis_mcp.case.steps import Destination
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, parse
from mcp_skew.model.access import Retries
from mcp_skew.model.profile import RevisionProfile
from mcp_skew.model.trace import (
    Ended,
    EndpointNamed,
    HttpRequest,
    HungUp,
    Message,
    PostFailed,
    Setup,
    SseEvent,
    Trace,
)
from mcp_skew.model.variant import Role
from mcp_skew.protocol.access import BRIEF, Access, NoAccess
from mcp_skew.protocol.actions import ConnectFailed, HttpInput, Input, ResponseHead
from mcp_skew.protocol.address import Address
from mcp_skew.protocol.answers import requests_in
from mcp_skew.protocol.back_pressure import MAX_WAIT, Sign, refusal_in_head
from mcp_skew.protocol.player import Steps
from mcp_skew.protocol.script import Script
from mcp_skew.protocol.sse import Block
from mcp_skew.protocol.sse_client import Request, SseClient, misdirected
from mcp_skew.protocol.stdio_player import MAX_MESSAGES, Phase, StdioPlayer
from mcp_skew.protocol.waiting import WaitPolicy

# How long the next POST waits for the response to one that holds a request, and to any other.
_REQUEST_TURN, _OTHER_TURN = 0.025, 0.5
# For a server to notice that a stream was closed.
_TIME_TO_NOTICE = 0.03


class SsePlayer(StdioPlayer):
    """Raises NoAccess when a server behind a URL can be tested no further."""

    def __init__(
        self, setup: Setup, address: Address, known: RevisionProfile, access: Access | None = None
    ) -> None:
        super().__init__(setup, known.barrier, started=True)
        self.may_have_harmed_server = False
        """True after a case that it did not survive, which may be felt in later sessions too."""
        self._client, self._address = SseClient(address, self.actions), address
        self._access, self._probed = access or Access(), known != RevisionProfile()
        self._stream: Request | None = None
        """The session's own."""
        self._steps: list[Request] = []
        """The requests of the case's steps that have HTTP events."""
        self._held: dict[Request, float] = {}
        """The seconds until each request that was turned away may be sent again."""
        self._cause: str | None = None
        """Why the session is gone, if the server has shown that."""

    def accepts(self, case: Case) -> bool:
        return not self._output_ended and super().accepts(case)

    def play(self, script: Script, waits: WaitPolicy) -> Steps[Trace]:
        if self._access.loss:
            raise NoAccess(self._access.loss)
        self._steps = []
        if self._stream is None:
            yield from self._open_stream(waits.timeout)
        if self._output_ended and not self._has_replied:
            trace = Trace(Setup.of(script.case), (Ended("unreachable", None, self._cause or ""),))
        else:
            trace = yield from super().play(script, waits)
        if trace.ended and self._cause:
            trace = replace(trace, events=(*trace.events[:-1], Ended("unreachable", None, self._cause)))
        self.may_have_harmed_server |= trace.ended is not None
        self.reusable &= not (trace.ended or self._steps)
        for request in self._steps:
            self._client.drop(request)
        return trace

    def _open_stream(self, timeout: float) -> Steps[None]:
        self._stream = stream = self._client.compose(b"", Http("GET"), None)
        stream.is_own = True
        self._client.start(stream, self.now)
        yield from self._until(lambda: stream.is_answered or (stream.head and not stream.is_stream), timeout)
        where = self._address.authority
        if self._client.target_of(stream):
            return
        if stream.endpoint is not None:
            # The query may hold a session's id.
            named = stream.endpoint.partition("?")[0][:200]
            self._end(
                f"{where} names the endpoint {named} on another origin, which is not contacted; "
                "use that host and port in --url"
            )
        elif stream.is_stream:
            self._end(f"{where} opened an event stream, but sent no `endpoint` event")
        else:
            self._end(f"{where} gave the GET for an event stream {_answer(stream)}")

    def _end(self, cause: str) -> None:
        self._cause, self._output_ended = self._cause or cause, True

    def _until(self, done: Callable[[], object], seconds: float) -> Steps[bool]:
        """Meanwhile each POST is sent when its turn comes, and refusals are waited out."""
        client, deadline = self._client, self.now + seconds

        def turn() -> float:
            return client.next_turn(lambda last: _REQUEST_TURN if last.may_be_overtaken else _OTHER_TURN)

        def is_interrupted() -> bool:
            return bool(done() or self._held or (client.queue and turn() <= self.now))

        while True:
            if held := dict(self._held):
                self._held.clear()
                self._access.retries += Retries(seconds=max(held.values()))
                yield from self._stand_by(max(held.values()))
                for request in held:
                    client.start(request, self.now)
                deadline = self.now + seconds
            while client.queue and turn() <= self.now + 1e-3:
                client.start_next(self.now)
            stop = min(deadline, turn()) if client.queue else deadline
            came = yield from super()._until(is_interrupted, stop - self.now)
            if done() or self._output_ended or (not came and stop == deadline):
                return bool(done())

    def _post(self, data: bytes, message: Json, *, is_own: bool = False) -> None:
        assert self._stream is not None
        request = self._client.compose(data, Http(), self._client.target_of(self._stream))
        request.is_own, request.may_be_overtaken = is_own, bool(requests_in(message))
        self._client.queue.append(request)

    def _transmit(self, step: Send) -> list[Send]:
        self._note_sent(step)
        self._access.last_inputs.append(step.data[:200].decode(errors="backslashreplace"))
        self._post(step.data, step.message)
        return [step]

    def _transmit_own(self, message: Json) -> None:
        self._post(encode(message), message, is_own="method" in message)

    def _send(self, step: Send, waits: WaitPolicy, last: bool) -> Steps[bool]:
        if step.http is None:
            return (yield from super()._send(step, waits, last))
        if step.http.method == "GET" and not step.http.to:
            target = None
        elif (target := self._target(step.http.to)) is None:
            return True
        yield from self._until(lambda: not self._client.queue, waits.timeout)
        request = self._client.compose(step.data, step.http, target)
        self._steps.append(request)
        request.number = len(self._steps)
        self.events.append(HttpRequest(request.number, step.http.method, request.shown, step.http))
        if step.data:
            self.events.append(Message(Role.CLIENT, step.data, step.message, request.number))
            self._ids.used.update(asked := requests_in(step.message))
            self._turn.pending.update(asked)
        self._client.start(request, self.now)
        yield from self._until(lambda: request.is_answered, waits.timeout)
        if not step.http.to and (request.status or 0) // 100 == 2:
            # The POST was taken, and the reply of a slow call may come after the barrier's.
            self._turn.unwaited |= requests_in(step.message).keys() & self._turn.pending.keys()
        return (yield from self._barrier(waits.timeout))

    def _target(self, to: Destination | None) -> str | None:
        """None if the server has named nothing of that kind."""
        if to is Destination.CLOSED_SESSION:
            closed = (self._client.target_of(one) for one in reversed(self._steps) if not one.open)
            return next(filter(None, closed), None)
        own = self._client.target_of(self._stream) if self._stream else None
        return misdirected(own, to) if own and to else own

    def _finish(self, case: Case, waits: WaitPolicy) -> Steps[bool]:
        alive = yield from super()._finish(case, waits)
        # A POST that is still to be sent or refused would be blamed on the next case.
        client = self._client
        yield from self._until(lambda: not client.queue, waits.timeout)
        yield from self._until(lambda: not (client.last_post and client.last_post.open), self._grace.seconds)
        return alive

    def _hang_up(self, waits: WaitPolicy) -> Steps[bool]:
        """Close the latest stream that the case opened. If there is none, close the session's own and begin anew."""
        if opened := next((one for one in reversed(self._steps) if one.open and one.is_stream), None):
            self._client.drop(opened)
            self.events.append(HungUp(opened.number))
            yield from self._listen(_TIME_TO_NOTICE)
            return True
        if not (yield from self._barrier(waits.timeout)):
            return False
        self._turn.hung_up = True
        self.events.append(HungUp())
        self._client.queue.clear()
        for request in list(self._client.live.values()):
            self._client.drop(request)
        yield from self._listen(_TIME_TO_NOTICE)
        yield from self._open_stream(waits.timeout)
        self._phase = Phase.NEW
        return (yield from self._barrier(waits.timeout))

    def receive(self, input: Input) -> None:
        if not isinstance(input, HttpInput) or (request := self._client.live.get(input.key)) is None:
            return
        if isinstance(input, ConnectFailed):
            if self._access.by_url:
                self._access.lose(input.cause, name_inputs=self._probed, died=self._probed)
            self._end(input.cause)
        if isinstance(input, ResponseHead) and self._waits_out(request, input):
            return
        for block in self._client.receive(request, input):
            self._take(request, block)
        if request.number:
            if isinstance(input, ResponseHead):
                self.events.append(request.response())
            elif not request.open:
                self.events.append(request.end())
        elif request is self._stream:
            if not request.open and request.endpoint is not None:
                self._end("it closed the event stream")
        elif isinstance(input, ResponseHead) or not (request.open or request.head):
            self._note_posted(request)

    def _waits_out(self, request: Request, head: ResponseHead) -> bool:
        """True if the request was turned away for now, and is to be sent again."""
        access, refusal = self._access, refusal_in_head(head.status, head.headers, head.received_at)
        if refusal and refusal.sign is Sign.THROTTLED:
            delay = refusal.delay(request.refusals)
            if request.waited + delay <= (MAX_WAIT if access.by_url else BRIEF):
                request.refusals, request.waited = request.refusals + 1, request.waited + delay
                access.note_wait(refusal.said)
                self._client.drop(request)
                request.open, self._held[request] = True, delay
                return True
        cause = self._address.refusal(head.status, head.headers)
        if cause and access.by_url and (request.is_own or head.status == 429):
            access.lose(cause, wants_token=head.status == 401)
        return False

    def _note_posted(self, request: Request) -> None:
        if (request.status or 0) // 100 == 2:
            return
        if request.is_own:
            self._end(f"it gave a correct POST {_answer(request)}")
            return
        is_opening = get(parse(request.raw.body), "method") == "initialize" and not self._probed
        if is_opening and request.status in (404, 405):
            path = (request.raw.target or "").partition("?")[0]
            self._end(f"it names the endpoint {path}, where a POST gets {_answer(request)}")
            return
        self.events.append(PostFailed(request.raw.body, request.status))
        # No reply need follow. One that does is still taken for its own.
        turn, asked = self._turn, requests_in(parse(request.raw.body)).keys()
        turn.unwaited -= asked
        if request is self._client.last_post and not self._client.queue:
            turn.awaited.clear()
        turn.awaited -= asked

    def _take(self, request: Request, block: Block | None) -> None:
        if block and block.event == "endpoint" and request.endpoint is None:
            request.endpoint = block.data.decode(errors="replace")
            if request.number:
                self.events.append(EndpointNamed(request.number, request.endpoint))
        elif block and block.event not in (None, "", "message"):
            if _holds_message(block) and len(self.events) < MAX_MESSAGES:
                self.events.append(SseEvent(request.number, block.id, block.event, block.retry, True))
        elif block and not block.data:
            pass
        elif request is self._stream:
            self._read(block.data if block else None)
        elif block and request.number:
            self._keep(Message(Role.SERVER, block.data, parse(block.data), request.number))


def _holds_message(block: Block) -> bool:
    """True for a response or a request, which a client misses if it is not in a `message` event."""
    message = parse(block.data)
    return (
        isinstance(message, dict)
        and message.get("jsonrpc") == "2.0"
        and message.get("id", ABSENT) is not ABSENT
    )


def _answer(request: Request) -> str:
    return f"HTTP {request.status}" if request.status else "no response"
