"""Play the server to a reference client, and trace both the wire and what the client's caller saw.

Whatever a case leaves unanswered gets a plain server's reply, unless the client has a timeout to run into.
"""

import re
from collections.abc import Callable
from itertools import takewhile

from hypothesis_mcp.case import Case, HangUp, Pause, Send, Step, calls
from hypothesis_mcp.case.client_delivery import Delivery, Spelling
from hypothesis_mcp.case.headers import JSON, SSE
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, items, parse, same, walk
from hypothesis_mcp.spec.methods import is_notification
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.model.trace import (
    ClientCalled,
    ClientConnected,
    ClientReported,
    Event,
    HttpResponseEnd,
    HungUp,
    Message,
    Setup,
    Spelled,
    Trace,
    Truncated,
    Waited,
)
from mcp_skew.model.variant import Role, Transport
from mcp_skew.protocol import client_spelling
from mcp_skew.protocol.actions import Input, Output, PeerData, StillBusy, Write
from mcp_skew.protocol.client_ports import USUAL, HttpPort, Peer
from mcp_skew.protocol.client_server import ISSUED, OpenCall, ScriptedServer, Stream
from mcp_skew.protocol.framing import Lines
from mcp_skew.protocol.player import UNRESPONSIVE, Player, Steps
from mcp_skew.protocol.script import Script
from mcp_skew.protocol.waiting import START_TIMEOUT, WaitPolicy

_MAX_EVENTS = 2_000
# For what travels apart from a call's outcome, such as a cancellation in a POST of its own.
_GRACE = 0.1
_BETWEEN_PIECES = 0.004
# How long a client may take to reconnect where the server has not said. The SDKs take one second.
_DEFAULT_RETRY_MS = 1500
# The longest that a reference client holds a callback's answer, or works on a task.
_HOLD_MS = 250
# How long a client may pause between two polls of a task, where the server names no interval. The SDKs take a second.
_POLLING_MS = 1500
# How long a client may wait for a server to exit, and then for a signal to take effect.
_KILL_MS = 10_000
_MARK = re.compile(rb'"\$(ID|TOKEN)(?::([a-z0-9]+))?"')
_MARKED = {b"ID": ("id",), b"TOKEN": ("params", "_meta", "progressToken")}


class ClientPlayer(Player):
    def __init__(self, setup: Setup, address: dict[str, Json]) -> None:
        """`address` tells the client where to connect."""
        super().__init__(setup)
        self._address = address
        self._origin = str(address.get("url", "")).rpartition("/")[0].encode()
        self._server = ScriptedServer(setup, self.actions, self._record)
        self._reports = Lines()
        self._ready: Json = ABSENT
        self._options: dict[str, Json] = {}
        self._is_new = True
        self._connected = self._hung_up = self._was_busy = self._scripts_whole_handshake = False
        self._callbacks = 0
        """How many reports have come that are no outcome."""
        self._unsent: list[tuple[Peer, bytes]] = []
        self._unwaited: list[Json] = []
        """The ids of the server's requests whose answers no step has waited for."""
        self._last_stream: Stream | None = None
        """The one that a hang-up would drop, if it is not the latest call's."""

    def accepts(self, case: Case) -> bool:
        if not self.can_play(case):
            return True
        if self._is_new:
            return Setup.of(case) == self.setup
        return case.revision == self.setup.revision and self._connected and _leaves_nothing(case)

    def can_play(self, case: Case) -> bool:
        return {*calls.features_of(case)} <= {*map(str, items(self._ready, "features"))}

    def play(self, script: Script, waits: WaitPolicy) -> Steps[Trace]:
        """How the server is set up follows from the steps that the script has at its start."""
        case = script.case
        self.events, self._waits, setup, server = [], waits, Setup.of(case), self._server
        alive = yield from self._until(lambda: self._ready is not ABSENT, waits.cold_start)
        if alive and (get(self._ready, setup.transport) is False or not self.can_play(case)):
            return Trace(setup)
        self._is_new, self._options = False, calls.options_of(case)
        server.answered, server.named, server.issued, self._last_stream = [], {}, {}, None
        if any(Delivery.of(step).standalone for step in case.sends):
            server.standalone = Stream()
        server.port.gives_sessions = not any(Delivery.of(step).stateless for step in case.sends)
        server.port.opening = _delivery(case.steps[0]) if case.steps and not case.handshake else USUAL
        self._scripts_whole_handshake = _replies_to_connect(case) > 1
        if alive and case.handshake and not self._connected:
            connect = self._ask({"op": calls.CONNECT})
            alive = yield from self._until(lambda: connect.ended, START_TIMEOUT)
            if alive and (connect.outcome["event"] != "connected" or server.revision != case.revision):
                return Trace(setup, (ClientReported(connect.outcome),))
            if alive:
                # The end of the handshake may still be on its way.
                barrier = self._ask(calls.BARRIER)
                self._connected = alive = yield from self._until(lambda: barrier.ended, waits.timeout)
        if alive:
            joined = ClientConnected(server.capabilities, server.port.session, self._options or None)
            self.events = [joined] if case.handshake else []
            alive = yield from self._steps(script)
        self.reusable &= alive and _leaves_nothing(script.case)
        if alive:
            return Trace(setup, tuple(self.events))
        cut_short = not self._output_ended and waits.linger < waits.timeout
        return Trace(setup, (*self.events, UNRESPONSIVE), cut_short)

    def _steps(self, script: Script) -> Steps[bool]:
        """False if a call did not come to an end."""
        server, last, self._unwaited = self._server, None, []
        while step := (yield from script.take()):
            if call := calls.call_of(step):
                if not (yield from self._make_way()):
                    return False
                if last == calls.CONNECT and get(server.call.outcome, "event") != "connected":
                    break
                if not (call["op"] == calls.CONNECT and script.case.handshake):
                    last = call["op"]
                    server.port.leaving = _delivery(step) if last == calls.CLOSE else USUAL
                    server.port.next_status = _delivery(step).status if last in calls.PARAMS else None
                    if not (yield from self._cancel(call) if last == calls.CANCEL else self._begin(call)):
                        return False
            elif isinstance(step, Pause):
                self._flush()
                yield from self._pause(step)
                self._record(Waited(step.ms))
            elif isinstance(step, HangUp):
                yield from self._hang_up()
            elif not self._hung_up:
                yield from self._say(step)
        for open_call in dict.fromkeys([server.call, *server.named.values()]):
            if not (yield from self._end(open_call)):
                return False
        refused = last == calls.CONNECT and server.call.outcome["event"] == "error"
        if refused and self.setup.client_timeout_ms:
            yield from self._hear_last_words()
        if self._hung_up or last == calls.CLOSE or refused:
            return True
        barrier = self._ask(calls.BARRIER)
        alive = yield from self._while_busy(lambda: barrier.ended, self.setup.client_timeout_ms)
        self.reusable &= get(barrier.outcome, "event") == "result"
        if alive and self._unwaited:
            # An answer has a POST of its own, which the barrier's may overtake.
            yield from self._while_busy(lambda: all(id in server.answered for id in self._unwaited))
        if alive and _holds_answer(script.case):
            yield from self._listen(_GRACE)
        return alive

    def _ask(self, call: Json, scripted_method: str | None = None) -> OpenCall:
        """Have the client make a call."""
        self._server.call.scripted_method, self._last_stream = None, None
        self._server.call = made = OpenCall(asked=call, scripted_method=scripted_method)
        if "call" in call:
            self._server.named[call["call"]] = made
        connect = self._address | {"timeout_ms": self.setup.client_timeout_ms}
        connect |= {"options": self._options} if self._options else {}
        self._order(call, connect if call["op"] == calls.CONNECT else {"params": {}} | call)
        return made

    def _order(self, call: Json, order: Json) -> None:
        self._record(ClientCalled(call))
        self.actions.append(Write(encode(order) + b"\n"))

    def _begin(self, call: Json) -> Steps[bool]:
        op, server = call["op"], self._server
        peer = server.call.peer
        server.notified, server.port.has_failed = [], False
        made = self._ask(call, calls.wire_method(op, self.setup.revision))
        made.scripts_all = op == calls.CONNECT and self._scripts_whole_handshake
        if self.setup.transport is not Transport.HTTP:
            made.peer = peer
        seconds = {calls.CLOSE: 0, calls.CONNECT: START_TIMEOUT}.get(op, self._waits.timeout)
        yield from self._until(lambda: made.needs_us() or server.port.has_failed, seconds)
        if is_notification(op) and get(made.outcome, "event") == "result":
            yield from self._while_busy(lambda: op in server.notified)
        return True

    def _cancel(self, call: Json) -> Steps[bool]:
        if (named := self._server.named.get(call["call"])) is None:
            return True
        self._server.notified = []
        self._order(call, call)
        was_running, named.is_owed_reply = not named.ended, False
        ended = yield from self._while_busy(lambda: named.ended)
        if ended and was_running:
            yield from self._await_cancellation(named)
        else:
            yield from self._listen(_GRACE)
        return ended

    def _await_cancellation(self, call: OpenCall) -> Steps[bool]:
        closes = is_modern(self._server.revision) and self.setup.transport is Transport.HTTP

        def cancelled() -> bool:
            closed = closes and call.peer is not None and not call.peer.open
            return closed or "notifications/cancelled" in self._server.notified

        return self._while_busy(cancelled)

    def _make_way(self) -> Steps[bool]:
        """End the latest call, unless it is one that goes on beside the next."""
        self._flush()
        latest = self._server.call
        return latest in self._server.named.values() or (yield from self._end(latest))

    def _end(self, call: OpenCall) -> Steps[bool]:
        self._flush()
        call.scripted_method, peer = None, call.peer if call.peer and call.peer.open else None
        timeout_ms = call.asked.get("timeout_ms") if isinstance(call.asked, dict) else None
        # A subscription is meant to stay open, so no timeout ends it.
        timeout_ms = (
            None if get(call.asked, "op") == calls.LISTEN else timeout_ms or self.setup.client_timeout_ms
        )
        stays_open = peer and peer.stream and Spelling.LEFT_OPEN in peer.stream.spellings
        if peer and call.is_owed_reply and timeout_ms is None:
            call.is_owed_reply = False
            self._server.answer_plainly(call.request, peer)
        elif peer and not call.is_owed_reply and not stays_open:
            self._server.port.finish(peer)
        is_held = any("hold" in answer for answer in _answers(call.asked))
        must_kill = get(call.asked, "op") == calls.CLOSE and self._server.port.leaving.spellings
        polls = get(call.asked, "wait") is True
        may_take_ms = _KILL_MS if must_kill else timeout_ms or is_held * _HOLD_MS or polls * _POLLING_MS
        ended = yield from self._while_busy(lambda: call.ended, may_take_ms)
        if ended and call.is_owed_reply and timeout_ms is not None and call.asked["op"] != calls.CONNECT:
            yield from self._await_cancellation(call)
        if peer and stays_open:
            self._server.port.finish(peer)
        call.is_owed_reply, call.lost = False, None
        return ended

    def _hear_last_words(self) -> Steps[None]:
        """A client that gives up on connecting exits, and what it wrote last may still be on its way."""
        deadline = self.now + _GRACE + self._waits.linger
        while not self._server.port.is_idle and deadline - self.now > _BETWEEN_PIECES:
            before = self.now
            yield deadline - self.now
            # An output that has ended may end each wait at once, so time is made to pass.
            self.now = max(self.now, before + _BETWEEN_PIECES)

    def _say(self, step: Send) -> Steps[None]:
        server, how = self._server, Delivery.of(step)
        mark = _MARK.search(step.data)
        call = server.named.get(mark[2].decode()) if mark and mark[2] else server.call
        if call is None:
            return
        is_reply = get(step.message, "id") == calls.ID and get(step.message, "method") is ABSENT
        is_retry = mark and encode(calls.ID) in step.data and (is_reply or step.message is ABSENT)
        if is_retry and not call.is_owed_reply and not self._unsent and step.wait:
            # The request has had its reply, so this one is for a retry or a further page, if one comes.
            yield from self._while_busy(call.needs_us)
            if call.invites_more and not call.is_owed_reply:
                return
        stream: Stream = server.standalone if how.standalone and server.standalone else call
        if stream is server.standalone:
            yield from self._while_busy(lambda: stream.peer is not None)
        data, peer = self._filled(step.data), stream.peer
        if data is None or peer is None or not peer.open:
            return
        self._last_stream = stream
        self._note_spelling(how)
        message = parse(data)
        if data or (how.event_id, how.retry_ms, how.status) == (None, None, None):
            self._record(
                Message(Role.SERVER, data, message, peer.key if stream is server.standalone else None)
            )
        is_last = calls.ends_request(message) and same(message["id"], get(call.request, "id"))
        # A client does not read the body of a redirect.
        if is_last and not (how.location and not peer.stream):
            call.is_owed_reply, call.invites_more = False, _invites_more(message)
        # A stream that has begun can get no other status.
        if how.status and not peer.stream:
            yield from self._respond(stream, peer, data, how)
            return
        callbacks, framed = self._callbacks, server.port.framed(peer, data, how)
        *pieces, rest = client_spelling.pieces(framed) if Spelling.SPLIT in how.spellings else [framed]
        for piece in pieces:
            self._unsent.append((peer, piece))
            self._flush()
            yield from self._listen(_BETWEEN_PIECES)
        self._unsent.append((peer, rest))
        if not step.wait:
            if calls.is_request(message) and not is_modern(server.revision):
                self._unwaited.append(message["id"])
            return
        self._flush()
        is_aside = stream is server.standalone or get(call.asked, "op") == calls.LISTEN
        if calls.is_request(message) and not is_modern(server.revision):
            may_take_ms = _HOLD_MS * (message["method"] == "tasks/result")
            yield from self._while_busy(
                lambda: any(same(id, message["id"]) for id in server.answered), may_take_ms
            )
        elif is_last and call in server.named.values():
            yield from self._while_busy(lambda: call.ended)
        elif is_aside and get(message, "method") is not ABSENT:
            # Nothing else orders it with the steps that follow, which may be on another connection.
            yield from self._while_busy(
                lambda: self._callbacks > callbacks or (stream is call and call.ended)
            )

    def _filled(self, data: bytes) -> bytes | None:
        """None if a mark stands for something that the client has not sent."""
        for mark in list(_MARK.finditer(data)):
            call = self._server.named.get(mark[2].decode()) if mark[2] else self._server.call
            if call is None or (value := get(call.request, *_MARKED[mark[1]])) is ABSENT:
                return None
            data = data.replace(mark[0], encode(value))
        for name in (one for one in ISSUED if encode(one) in data):
            if name not in self._server.issued:
                return None
            data = data.replace(encode(name), encode(self._server.issued[name]))
        return data.replace(encode(calls.REF), self._schema_url) if self._origin else data

    @property
    def _schema_url(self) -> bytes:
        return b'"%b%b"' % (self._origin, calls.REF_PATH.encode())

    def _note_spelling(self, how: Delivery) -> None:
        kind = (how.content_type or "").partition(";")[0].lower()
        is_respelled = kind in (JSON, SSE) and how.content_type != kind
        for spelling in (*sorted(how.spellings), *[f"Content-Type: {how.content_type}"] * is_respelled):
            self._record(Spelled(str(spelling)))

    def _respond(self, stream: Stream, peer: Peer, body: bytes, how: Delivery) -> Steps[None]:
        """Send a whole HTTP response."""
        self._flush()
        port = self._server.port
        stays_open = Spelling.LEFT_OPEN in how.spellings
        if stays_open and isinstance(port, HttpPort) and isinstance(stream, OpenCall):
            port.begin_body(peer, body, how, {})
            yield from self._await_release(stream, peer)
        else:
            port.answer(peer, body, how)
        if peer.head and peer.head.method == "GET" and peer.last_event_id is not None:
            yield from self._await_reconnection(stream, peer)
        elif isinstance(stream, OpenCall):
            stream.is_owed_reply = False
            if how.location:
                yield from self._while_busy(stream.needs_us)

    def _await_release(self, call: OpenCall, peer: Peer) -> Steps[None]:
        """Give the client time to close a response, and end its body if the client does not."""
        if (yield from self._while_busy(lambda: call.ended)):
            yield from self._while_busy(lambda: not peer.open)
        if peer.open:
            self._record(HttpResponseEnd(peer.key, "ended", b""))
            self._server.port.drop(peer)

    def _flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        for peer in dict.fromkeys(peer for peer, _ in unsent):
            self._server.port.write(peer, b"".join(data for own, data in unsent if own is peer))

    def _hang_up(self) -> Steps[None]:
        self._flush()
        stream = self._last_stream or self._server.call
        if (peer := stream.peer) is None or self._hung_up:
            return
        may_come_back = peer.last_event_id is not None or stream is self._server.standalone
        self._record(HungUp(peer.key) if may_come_back else HungUp(lost_stream=peer.key))
        self._server.port.drop(peer)
        if may_come_back:
            yield from self._await_reconnection(stream, peer)
        else:
            self._hung_up = True

    def _await_reconnection(self, stream: Stream, lost: Peer) -> Steps[None]:
        stream.lost, call = lost, stream if isinstance(stream, OpenCall) else None
        # A client may wait longer after each attempt that fails.
        retry_ms = _DEFAULT_RETRY_MS if lost.retry_ms is None else lost.retry_ms * 3 // 2
        yield from self._while_busy(lambda: stream.lost is None or bool(call and call.ended), retry_ms)
        self._hung_up |= bool(call and stream.lost)

    def _while_busy(self, done: Callable[[], bool], own_timeout_ms: int | None = None) -> Steps[bool]:
        """Wait up to the timeout, but give up early on a client that has gone idle."""
        yield from self._until(done, (own_timeout_ms or 0) / 1000)
        deadline, idle = self.now + self._waits.timeout, 0
        while idle < 4 and not done() and self.now < deadline and not self._output_ended:
            self._was_busy = False
            yield from self._until(done, self._waits.linger / 4)
            idle = 0 if self._was_busy else idle + 1
        return done()

    def receive(self, input: Input) -> None:
        if isinstance(input, PeerData):
            self._server.port.receive(input)
        elif isinstance(input, StillBusy):
            self._was_busy = True
        elif isinstance(input, Output):
            self._output_ended = not input.data
            for line in filter(None, self._reports.feed(input.data)):
                self._reported(parse(line))

    def _reported(self, report: Json) -> None:
        if get(report, "event") == "ready":
            self._ready = report
            return
        self._record(ClientReported(report))
        name = get(report, "call")
        call = self._server.named.get(name) if isinstance(name, str) else self._server.call
        if get(report, "event") not in calls.OUTCOMES:
            self._callbacks += 1
        elif call and not call.ended:
            call.outcome = report

    def _record(self, event: Event) -> None:
        if len(self.events) <= _MAX_EVENTS:
            self.events.append(event if len(self.events) < _MAX_EVENTS else Truncated())


def _answers(call: Json) -> list[Json]:
    return list(answers.values()) if isinstance(answers := get(call, "answers"), dict) else []


def _holds_answer(case: Case) -> bool:
    return any("hold" in answer for step in case.steps for answer in _answers(calls.call_of(step)))


def _delivery(step: Step) -> Delivery:
    return Delivery.of(step) if isinstance(step, Send) else USUAL


def _replies_to_connect(case: Case) -> int:
    steps = takewhile(lambda step: not calls.call_of(step), case.sends[1:] if not case.handshake else ())
    return sum(calls.is_response(step.message) for step in steps)


def _invites_more(reply: Json) -> bool:
    result = get(reply, "result")
    goes_on = get(result, "resultType") == "input_required" or get(result, "status") == "working"
    return goes_on or get(result, "nextCursor") is not ABSENT


def _may_be_cached(message: Json) -> bool:
    return any(path[-1:] == ("ttlMs",) and value != 0 for path, value in walk(message))


def _leaves_nothing(case: Case) -> bool:
    """True if the client is after the case as it was before: connected, and with nothing to remember."""
    if not case.handshake or HangUp() in case.steps:
        return False
    return not any(
        get(step.message, "op") in (calls.CONNECT, calls.CLOSE)
        or (how := Delivery.of(step)).standalone
        or (how.status or 0) > 200
        or how.other_session
        or how.event_id is not None
        or how.retry_ms is not None
        or any(get(tool, "name") == calls.TOOL for tool in items(step.message, "result", "tools"))
        or (is_modern(case.revision) and _may_be_cached(step.message))
        for step in case.sends
    )
