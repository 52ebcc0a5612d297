"""One connection to a server over stdio.

Silence proves nothing alone, so it is followed by a barrier: a harmless request of the harness's
own. If that is answered, the server is alive and has read everything before it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from hypothesis_mcp.case import Case, HangUp, Pause, Send, messages
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, parse
from hypothesis_mcp.spec.revisions import SUBSCRIPTION_KEY, is_modern
from mcp_skew.model.trace import (
    Alive,
    Ended,
    Event,
    HandshakeCompleted,
    HungUp,
    Message,
    Paused,
    Setup,
    StateAfterEof,
    Trace,
    Truncated,
)
from mcp_skew.model.variant import Role
from mcp_skew.protocol.answers import AnswerQueue, requests_in
from mcp_skew.protocol.waiting import START_TIMEOUT, WaitPolicy
from mcp_skew.transport.stdio import StdioStreams

# Per case. Past either limit output is still read, to find the barrier's reply, but not kept.
MAX_MESSAGES = 2_000
MAX_BYTES = 32 * 2**20
# Keeps the set of used ids, and the history that a failure may depend on, bounded.
MAX_CASES = 2_000

_FIRST_OWN_ID = 2_000_000_000
_SETTLE = 0.01
_HURRIED_HANG = 0.25
_IN_VAIN = 8
# A server that does one thing at a time should ask its question before it meets a barrier.
_TIME_TO_ASK = 0.05
# Stands among the awaited ids for the reply to something that has no usable id.
_ANY = b""


class StdioSession:
    def __init__(self, pipes: StdioStreams, first: Case, barrier: str | None, *, started: bool) -> None:
        """`started` says that the process has no interpreter to start or imports to do."""
        self.revision = first.revision
        self.history: list[Case] = []
        self._pipes = pipes
        self._capabilities = first.capabilities
        self._barrier_method = barrier
        self._phase: Literal["unopened", "initializing", "ready"] = "unopened"
        self._spent = False
        self._started = started
        self._latency = 0.001
        self._own_ids: set[str] = set()
        self._own_answered = False
        self._used: set[bytes] = set()
        self._abandoned: set[bytes] = set()
        self._hurried = False
        self._vain = 0
        """How many waits have followed a barrier since the grace last brought a reply."""
        # The state of the case being played.
        self._script = AnswerQueue(first)
        self._events: list[Event] = []
        self._kept_bytes = 0
        self._unfinished = b""
        self._pending: dict[bytes, str] = {}
        self._unwaited: set[bytes] = set()
        self._awaited: set[bytes] = set()
        self._listening: list[Json] = []
        self._quietened = False
        self._hung_up = False
        self._blank = False

    def accepts(self, case: Case) -> bool:
        return (
            not self._spent
            and (case.revision, case.capabilities) == (self.revision, self._capabilities)
            and case.handshake == (self._phase == "ready")
            and len(self.history) < MAX_CASES
            and not any(id in self._used for step in case.sends for id in requests_in(step.message))
        )

    def play(self, case: Case, waits: WaitPolicy) -> Trace:
        self._script, self._events, self._kept_bytes = AnswerQueue(case), [], 0
        after_hurry, self._hurried = self._hurried, False
        alive = not case.handshake or self._phase == "ready" or self._open(waits)
        self._events = [event for event in self._events if not isinstance(event, HandshakeCompleted | Alive)]
        for index, step in enumerate(case.steps, 1):
            if not alive or self._hung_up:
                break
            if isinstance(step, Pause):
                self._events.append(Paused())
                self._wait(lambda: False, step.ms / 1000)
            elif isinstance(step, HangUp):
                alive = self._hang_up(waits)
            elif ready := self._script.begin(step):
                alive = self._send(ready, waits, last=index == len(case.steps))
        if not (alive and (self._hung_up or self._finish(case, waits))):
            self._events.append(self._pipes.ending())
        trace = Trace(Setup.of(case), tuple(self._events), self._hurried or after_hurry)
        self._tidy(case, trace)
        return trace

    def close(self) -> None:
        self._pipes.close()

    def _open(self, waits: WaitPolicy) -> bool:
        """The standard handshake. It ends with a barrier, so its own failure is not blamed on a case."""
        if not self._barrier(waits.timeout):
            return False
        if is_modern(self.revision):
            self._write(messages.commitment(self.revision, self._own_id()))
        return self._barrier(waits.timeout)

    def _finish(self, case: Case, waits: WaitPolicy) -> bool:
        if self._unfinished and not self._send(Send(b""), waits, last=True):
            return False
        unwaited = self._unwaited & self._pending.keys()
        if unwaited and not self._wait(lambda: unwaited.isdisjoint(self._pending), waits.linger):
            self._hurried |= waits.linger < waits.timeout
        if waits.careful:
            self._wait(lambda: False, _SETTLE)
        return not (waits.careful or unwaited or len(case.steps) > 1) or self._barrier(waits.timeout)

    def _hang_up(self, waits: WaitPolicy) -> bool:
        # A server that was already dead must not pass for one that left when asked.
        if not self._unfinished and not self._barrier(waits.timeout):
            return False
        self._hung_up = True
        self._events.append(HungUp())
        self._pipes.close_input()
        self._wait(lambda: False, waits.linger)
        self._hurried |= not self._pipes.closed and waits.linger < waits.timeout
        self._events.append(StateAfterEof(self._pipes.closed))
        return True

    def _send(self, step: Send, waits: WaitPolicy, last: bool) -> bool:
        """Play one step, and say whether the server is still there as far as can be told."""
        data = step.data + b"\n" * step.newline
        *finished, self._unfinished = (self._unfinished + data).split(b"\n")
        lines = [step if line == step.data else replace(step, data=line) for line in finished]
        self._awaited = set()
        # A server may complain of a blank line, which is then no reply to a request beside it.
        self._blank = any(not line.data.strip() for line in lines)
        for line in lines:
            self._note_sent(line)
        began = self._pipes.clock()
        self._pipes.write(data)
        if not step.wait or self._unfinished or not lines:
            self._unwaited |= self._awaited - {_ANY}
            self._awaited = set()
            return not self._pipes.closed
        return self._await(lines, waits, last, began)

    def _note_sent(self, line: Send) -> None:
        requests = requests_in(line.message)
        # Of two running requests with one id, one reply would come late.
        self._spent |= not self._pending.keys().isdisjoint(requests)
        self._used.update(requests)
        self._pending.update(requests)
        self._awaited.update(requests or [_ANY] * _invites_error(line))
        self._events.append(Message(Role.CLIENT, line.data, line.message))
        # A server of both eras may keep to the older after an opening that is not the standard one.
        self._spent |= self._phase == "unopened" and is_modern(self.revision)
        method = get(line.message, "method")
        if method == "notifications/initialized" and self._phase == "initializing":
            self._phase = "ready"
        elif (
            method == "notifications/cancelled"
            and (id := get(line.message, "params", "requestId")) is not ABSENT
        ):
            self._unwaited.discard(encode(id))

    def _await(self, lines: list[Send], waits: WaitPolicy, last: bool, began: float) -> bool:
        def answered() -> bool:
            return not self._awaited

        def timeout_fraction() -> float:
            return max(self._grace(), max(map(waits.timeout_fraction, lines)) * waits.timeout)

        def expects_hang() -> bool:
            return any(map(waits.expects_hang, lines))

        asked = bool(self._awaited - {_ANY})
        if self._phase != "ready":
            # A barrier here would be a handshake, which would change what the next step means.
            if not self._wait(answered, 4 * self._grace()) and asked and not expects_hang():
                self._wait(answered, timeout_fraction())
            if not last or (answered() and asked):
                return not self._pipes.closed
        elif (
            asked
            and len(lines) == 1
            and not (self._vain > _IN_VAIN and isinstance(lines[0].message, list))
            and self._wait(answered, self._grace() + _TIME_TO_ASK * (self._capabilities != b"{}"))
        ):
            self._latency += (min(self._pipes.clock() - began, 0.05) - self._latency) / 16
            return True
        if not self._barrier(min(waits.timeout, _HURRIED_HANG) if expects_hang() else waits.timeout):
            return False
        if answered():
            return not self._pipes.closed
        wait = timeout_fraction()
        self._vain += 1
        # A server that keeps leaving such input unanswered gets the grace only now and then.
        if wait <= self._grace() and not waits.careful and self._vain > _IN_VAIN and self._vain % _IN_VAIN:
            wait = 0
        if self._wait(answered, wait):
            self._vain *= wait > self._grace()
        else:
            self._hurried |= wait < waits.timeout
        return not self._pipes.closed

    def _grace(self) -> float:
        return 0.001 + 2 * self._latency

    def _barrier(self, timeout: float) -> bool:
        deadline = self._pipes.clock() + (timeout if self._started else max(timeout, START_TIMEOUT))
        if self._phase == "initializing":
            self._write(messages.envelope("notifications/initialized"))
            self._phase = "ready"
            self._events.append(HandshakeCompleted())
        # Only a reply to this barrier counts, not a late one to the last.
        self._abandoned.update(id.encode() for id in self._own_ids)
        self._own_ids.clear()
        self._own_answered = False
        # A server whose loop has died may hang on in a blocking read, and exit only at the next line.
        pause = (5 if self._phase == "ready" else 20) * self._grace() if self._started else timeout
        while not self._pipes.closed and (left := deadline - self._pipes.clock()) > 0:
            self._write(self._barrier_request())
            if self._wait(lambda: self._own_answered, min(pause, left)):
                self._events.append(Alive())
                return True
            pause *= 4
        return False

    def _own_id(self) -> int:
        id = _FIRST_OWN_ID + len(self._used)
        self._used.add(encode(id))
        self._own_ids.add(str(id))
        return id

    def _barrier_request(self) -> Json:
        id = self._own_id()
        if self._phase == "unopened" and not is_modern(self.revision):
            return messages.initialize(self.revision, parse(self._capabilities), id)
        if self._barrier_method:
            return messages.request(self.revision, self._barrier_method, id=id)
        return messages.harmless(self.revision, id)

    def _write(self, message: Json) -> None:
        self._pipes.write(encode(message) + b"\n")

    def _wait(self, done: Callable[[], bool], seconds: float) -> bool:
        deadline = self._pipes.clock() + seconds
        while not done():
            if self._pipes.closed or (left := deadline - self._pipes.clock()) <= 0:
                return False
            for line in self._pipes.read(left):
                self._hear(line)
        return True

    def _hear(self, line: bytes | None) -> None:
        if line is None:
            self._awaited.clear()
            self._events.append(Truncated())
            return
        message = parse(line)
        parts = message if isinstance(message, list) else [message]
        if [part for part in parts if self._note(part)] or not parts:
            self._keep(Message(Role.SERVER, line, message))
        for part in parts:
            if isinstance(part, dict) and "method" in part and "id" in part:
                self._answer(part)

    def _keep(self, event: Message) -> None:
        self._kept_bytes += len(event.data)
        if len(self._events) < MAX_MESSAGES and self._kept_bytes <= MAX_BYTES:
            self._events.append(event)
        elif not isinstance(self._events[-1], Truncated):
            self._events.append(Truncated())

    def _note(self, message: Json) -> bool:
        """Take in one message, and say whether it belongs in this case's transcript."""
        if not isinstance(message, dict):
            return True
        if "method" in message:
            return self._note_notification(message)
        if not message.keys() & {"id", "result", "error"}:
            return True
        self._started = True
        id = message.get("id", ABSENT)
        if str(id) in self._own_ids:
            self._own_answered = True
            if self._phase == "unopened":
                self._phase = "ready" if is_modern(self.revision) else "initializing"
            return False
        key = _ANY if id is ABSENT else encode(id)
        if key not in self._pending and (key in self._abandoned or str(id).encode() in self._abandoned):
            return False
        self._script.note(message)
        method = self._pending.pop(key, None)
        if key in self._awaited:
            self._awaited.remove(key)
        elif method is None and self._awaited and not (id in (None, ABSENT) and self._blank):
            # An id that is missing or changed: the rules will have their say, but the wait is over.
            self._awaited.remove(min(self._awaited))
        elif method is None and self._unwaited & self._pending.keys():
            del self._pending[min(self._unwaited & self._pending.keys())]
        self._quietened |= method == "logging/setLevel" and "result" in message
        if method == "initialize" and "result" in message:
            self._phase, self._spent = "initializing", True
        elif method not in (None, "initialize") and self._phase == "unopened":
            self._phase, self._spent = "ready" if is_modern(self.revision) else "unopened", True
        return True

    def _note_notification(self, message: Json) -> bool:
        subscription = get(message, "params", "_meta", SUBSCRIPTION_KEY)
        if message["method"] == "notifications/cancelled":
            subscription = get(message, "params", "requestId")
        key = _ANY if subscription is ABSENT else encode(subscription)
        if message["method"] == "notifications/subscriptions/acknowledged" and key not in self._abandoned:
            # A listen is answered only when it ends; this is its sign of life.
            listens = [id for id, method in self._pending.items() if method == "subscriptions/listen"]
            self._awaited.difference_update(listens)
            self._unwaited.difference_update(listens)
            self._listening.append(subscription)
        return key not in self._abandoned

    def _answer(self, request: Json) -> None:
        if self._hung_up or self._unfinished or len(self._events) >= MAX_MESSAGES:
            return
        if (answer := self._script.answer(request)) is not None:
            self._events.append(Message(Role.CLIENT, encode(answer), answer))
            self._write(answer)

    def _tidy(self, case: Case, trace: Trace) -> None:
        """Leave the connection fit for the next case, or mark it spent."""
        self.history.append(case)
        self._spent |= self._hung_up or (not case.handshake and self._phase != "unopened")
        self._spent |= any(isinstance(event, Ended | Truncated) for event in trace.events)
        # A call that is still running could write into the next case.
        self._spent |= "tools/call" in self._pending.values() and (
            len(case.steps) > 1 or bool(case.sends[0].answers)
        )
        self._spent |= any(
            get(e.message, "result", "task") is not ABSENT
            for e in trace.events
            if isinstance(e, Message) and e.sender is Role.SERVER
        )
        for id in self._listening:
            self._spent |= id is ABSENT
            if not self._spent:
                self._write(messages.envelope("notifications/cancelled", {"requestId": id}))
        if self._quietened and not self._spent:
            # A log level left over from this case would hide the next one's log messages.
            self._write(messages.envelope("logging/setLevel", {"level": "debug"}, self._own_id()))
        self._abandoned.update(self._pending)
        self._listening, self._pending, self._unwaited, self._quietened = [], {}, set(), False


def _invites_error(line: Send) -> bool:
    """Whether something that is no request might still be answered: not a notification or a response."""
    parts = line.message if isinstance(line.message, list) and line.message else [line.message]
    return bool(line.data.strip()) and not all(
        isinstance(part, dict)
        and (
            "id" not in part and isinstance(part["method"], str)
            if "method" in part
            else {"result", "error"} & {*part}
        )
        for part in parts
    )
