"""Play the client to a server over stdio.

Silence proves nothing alone, so it is followed by a barrier: a harmless request of the harness's
own. If that is answered, the server is alive and has read everything before it.
"""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Final

from hypothesis_mcp.case import Case, HangUp, Pause, Send, messages
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, parse
from hypothesis_mcp.spec.revisions import SUBSCRIPTION_KEY, is_modern
from mcp_skew.model.trace import (
    Alive,
    HandshakeCompleted,
    HungUp,
    Message,
    Setup,
    StateAfterEof,
    Trace,
    Truncated,
)
from mcp_skew.model.variant import Role
from mcp_skew.protocol import reuse
from mcp_skew.protocol.actions import CloseInput, Input, Output, Write
from mcp_skew.protocol.answers import AnswerQueue, parts_of, requests_in
from mcp_skew.protocol.back_pressure import refusal_in_reply
from mcp_skew.protocol.framing import Lines
from mcp_skew.protocol.open_tasks import cancellation, open_tasks
from mcp_skew.protocol.player import UNRESPONSIVE, Player, Steps
from mcp_skew.protocol.script import Script
from mcp_skew.protocol.waiting import EXPECTED_HANG, SETTLE, Grace, WaitPolicy

# Per case. Past either limit output is still read, to find the barrier's reply, but not kept.
MAX_MESSAGES: Final = 2_000
MAX_BYTES: Final = 32 * 2**20

# A server that does one thing at a time should ask its question before it meets a barrier.
_TIME_TO_ASK = 0.05
# Stands among the awaited ids for the reply to something that has no usable id.
_NO_ID = b""


class Phase(Enum):
    NEW = auto()
    INITIALIZING = auto()
    """`initialize` was answered, and `notifications/initialized` has not been sent."""
    READY = auto()


@dataclass
class _Turn:
    """The state of the case being played. Ids are encoded."""

    answers: AnswerQueue
    pending: dict[bytes, str] = field(default_factory=dict)
    """The method of each request that has had no reply."""
    awaited: set[bytes] = field(default_factory=set)
    """The ids that the current step is waiting for."""
    unwaited: set[bytes] = field(default_factory=set)
    """The ids of steps that went on without their reply."""
    unwaited_refusals: int = 0
    """How many lines may yet be refused with no id, though no step is waiting for that."""
    listens: list[Json] = field(default_factory=list)
    unfinished_line: bytes = b""
    kept_bytes: int = 0
    sent_blank_line: bool = False
    set_log_level: bool = False
    hung_up: bool = False


class StdioPlayer(Player):
    late_replies: int = 0
    _has_replied = False

    def __init__(self, setup: Setup, barrier_method: str | None, *, started: bool) -> None:
        """`started` is true if the process has no interpreter to start or imports to do."""
        super().__init__(setup)
        self._barrier_method = barrier_method
        self._started = started
        self._start_by = 0.0
        """When the first reply is due, however short the timeout."""
        self._phase = Phase.NEW
        self._opened = False
        """True once the standard handshake is done."""
        self._opening_ids: set[bytes] = set()
        """The ids of the handshake's requests that have to be served, and not merely answered."""
        self._opening_refused = False
        self._ids, self._lines, self._grace = reuse.Ids(), Lines(), Grace(0.001)
        self._barriers: set[bytes] = set()
        """The ids of the barrier under way, which is repeated until one is answered."""
        self._own_ids: set[bytes] = set()
        self._abandoned: set[bytes] = set()
        """The ids of earlier cases that are still unanswered."""
        self._old_questions: set[bytes] = set()
        """The ids of the server's requests in earlier cases, which it may give up on much later."""
        self._gave_up = False
        """True once an earlier case has cut a wait short."""
        self._turn = _Turn(AnswerQueue(setup.capabilities))

    def accepts(self, case: Case) -> bool:
        # A process that refused an opening may have chosen its era, which could matter to a longer one.
        in_phase = self._phase is not Phase.NEW if case.handshake else self._phase is Phase.NEW
        fits = (case.revision, case.capabilities) == (self.setup.revision, self.setup.capabilities)
        return fits and in_phase and (case.handshake or len(case.steps) == 1) and self._ids.are_new(case)

    def play(self, script: Script, waits: WaitPolicy) -> Steps[Trace]:
        case = script.case
        after_cut, self._wait_cut_short = self._wait_cut_short, False
        self._gave_up |= after_cut
        if not self._has_replied:
            self._start_by = waits.forked_start if self._started else waits.cold_start
        turn = self._turn = _Turn(AnswerQueue(case.capabilities))
        self.events = []
        alive = not case.handshake or self._opened or (yield from self._open(waits))
        if alive and self._opening_refused:
            return Trace(Setup.of(case), tuple(self.events))
        while alive and not turn.hung_up and (step := (yield from script.take())):
            if waits.gap and not turn.pending:
                yield from self._stand_by(waits.gap)
            if isinstance(step, Pause):
                yield from self._pause(step)
            elif isinstance(step, HangUp):
                alive = yield from self._hang_up(waits)
            elif filled := turn.answers.begin(step):
                alive = yield from self._send(filled, waits, last=script.is_done)
        case = script.case
        if not (alive and (turn.hung_up or (yield from self._finish(case, waits)))):
            self.events.append(UNRESPONSIVE)
        trace = Trace(Setup.of(case), tuple(self.events), self._wait_cut_short or after_cut)
        if not turn.hung_up:
            yield from self._cancel_tasks(trace, waits)
        self._tidy(case, trace)
        return trace

    def _cancel_tasks(self, trace: Trace, waits: WaitPolicy) -> Steps[None]:
        """A task's work may be elsewhere, and outlive the process. What one sends meanwhile belongs to no case."""
        for task in open_tasks(self.setup.revision, trace.events):
            self.reusable, self._barriers = False, {encode(id := self._own_id())}
            self._write(cancellation(self.setup.revision, task, id))
            yield from self._until(lambda: not self._barriers, 0 if trace.ended else waits.timeout)

    def _open(self, waits: WaitPolicy) -> Steps[bool]:
        """The standard handshake. It ends with a barrier, so that its own failure is not blamed on a case."""
        yield from self._stand_by(waits.gap)
        alive = yield from self._barrier(waits.timeout, opens=not is_modern(self.setup.revision))
        if alive and is_modern(self.setup.revision):
            yield from self._stand_by(waits.gap)
            self._opening_ids = {encode(id := self._own_id())}
            self._write(messages.commitment(self.setup.revision, id))
        self._opened = alive and (self._opening_refused or (yield from self._barrier(waits.timeout)))
        # A long reply to the harness's own request is no part of the case.
        own = (HandshakeCompleted, Alive, Truncated) if self._opened else (HandshakeCompleted, Alive)
        self.events = [event for event in self.events if not isinstance(event, own)]
        return self._opened

    def _finish(self, case: Case, waits: WaitPolicy) -> Steps[bool]:
        turn = self._turn
        if turn.unfinished_line and not (yield from self._send(Send(b""), waits, last=True)):
            return False
        unwaited = turn.unwaited & turn.pending.keys()
        yield from self._expect(lambda: unwaited.isdisjoint(turn.pending), waits.linger, waits)
        if waits.careful:
            yield from self._listen(SETTLE)
        if waits.careful or unwaited or len(case.steps) > 1:
            return (yield from self._barrier(waits.timeout))
        return True

    def _hang_up(self, waits: WaitPolicy) -> Steps[bool]:
        # A server that was already dead must not pass for one that left when asked.
        if not self._turn.unfinished_line and not (yield from self._barrier(waits.timeout)):
            return False
        self._turn.hung_up = True
        if rest := self._turn.unfinished_line:
            # With no newline it is no message, whatever it holds. A server may serve, refuse or drop it.
            self.events.append(Message(Role.CLIENT, rest, ABSENT))
        self.events.append(HungUp())
        self.actions.append(CloseInput())
        yield from self._expect(lambda: self._output_ended, waits.linger, waits)
        self.events.append(StateAfterEof(self._output_ended))
        return True

    def _send(self, step: Send, waits: WaitPolicy, last: bool) -> Steps[bool]:
        """Play one step, and say whether the server is still there as far as can be told."""
        turn = self._turn
        turn.awaited = set()
        lines = self._transmit(step)
        # A server may complain of a blank line, which is then no reply to a request beside it.
        turn.sent_blank_line = any(not line.data.strip() for line in lines)
        refusals = sum(map(_may_be_refused_with_no_id, lines))
        if not step.wait or turn.unfinished_line or not lines:
            turn.unwaited |= turn.awaited - {_NO_ID}
            turn.unwaited_refusals += refusals
            turn.awaited = set()
            return not self._output_ended
        # Only one of a step's refusals is waited for.
        turn.unwaited_refusals += max(refusals - 1, 0)
        return (yield from self._await(lines, waits, last)) and not self._output_ended

    def _transmit(self, step: Send) -> list[Send]:
        """Send a step's bytes, and give the lines that they complete."""
        turn, data = self._turn, step.data + b"\n" * step.newline
        continues = bool(turn.unfinished_line)
        *finished, turn.unfinished_line = (turn.unfinished_line + data).split(b"\n")
        lines = [step if line == step.data else replace(step, data=line) for line in finished]
        for index, line in enumerate(lines):
            self._note_sent(line, was_split=continues and index == 0)
        self.actions.append(Write(data))
        return lines

    def _note_sent(self, line: Send, *, was_split: bool = False) -> None:
        turn, requests = self._turn, requests_in(line.message)
        # Of two running requests with one id, one reply would come late.
        self.reusable &= turn.pending.keys().isdisjoint(requests)
        self._ids.used.update(requests)
        turn.pending.update(requests)
        turn.awaited.update(requests or [_NO_ID] * _invites_error(line))
        self.events.append(Message(Role.CLIENT, line.data, line.message, was_split=was_split))
        method = get(line.message, "method")
        if method == "notifications/initialized" and self._phase is Phase.INITIALIZING:
            self._phase = Phase.READY
        elif method == "notifications/cancelled":
            id = get(line.message, "params", "requestId")
            turn.unwaited.discard(_NO_ID if id is ABSENT else encode(id))

    def _await(self, lines: list[Send], waits: WaitPolicy, last: bool) -> Steps[bool]:
        """Wait briefly for the reply, then send a barrier, then wait as long as the reply is due."""
        turn, grace, began = self._turn, self._grace, self.now

        def answered() -> bool:
            return not turn.awaited

        def due() -> float:
            return max(map(waits.timeout_fraction, lines)) * waits.timeout

        is_request = bool(turn.awaited - {_NO_ID})
        is_ignored_batch = grace.is_fruitless and isinstance(lines[0].message, list)
        if self._phase is not Phase.READY:
            # A barrier here would be a handshake, which would change what the next step means.
            starting = self._start_by - self.now if is_request else 0
            quick = yield from self._until(answered, 4 * grace.seconds)
            # The last step gets its time after a barrier. An earlier one has no other chance of it.
            is_due_now = is_request or (not last and waits.careful and due() >= waits.timeout)
            if not quick and is_due_now and not any(map(waits.expects_hang, lines)):
                yield from self._until(answered, max(due(), starting if due() >= waits.timeout else 0))
            if not last or (answered() and is_request):
                self._wait_cut_short |= not answered() and self.now - began < waits.timeout
                return True
        elif is_request and len(lines) == 1 and not is_ignored_batch:
            may_ask = self.setup.capabilities != b"{}"
            if (yield from self._until(answered, grace.seconds + _TIME_TO_ASK * may_ask)):
                grace.note_reply(self.now - began)
                return True
        hangs = any(map(waits.expects_hang, lines))
        if not (yield from self._barrier(min(waits.timeout, EXPECTED_HANG) if hangs else waits.timeout)):
            return False
        if answered():
            if is_request:
                grace.note_reply(self.now - began)
            return True
        seconds = max(due(), grace.seconds if waits.careful else grace.after_barrier())
        if (yield from self._expect(answered, seconds, waits)) and seconds <= grace.seconds:
            grace.note_late_reply()
        return True

    def _barrier(self, timeout: float, *, opens: bool = False) -> Steps[bool]:
        deadline = max(self.now + timeout, self._start_by)
        if self._phase is Phase.INITIALIZING:
            self._write(messages.envelope("notifications/initialized"))
            self._phase = Phase.READY
            self.events.append(HandshakeCompleted())
        # A server whose loop has died may hang on in a blocking read, and exit only at the next line.
        pause = (5 if self._phase is Phase.READY else 20) * self._grace.seconds if self._started else timeout
        # Only a reply to this barrier counts, not a late one to the last.
        self._barriers = set()
        while not self._output_ended and (left := deadline - self.now) > 0.001:
            self._barriers.add(encode(id := self._own_id()))
            if opens:
                self._opening_ids.add(encode(id))
            self._write(self._barrier_request(id))
            if (yield from self._until(lambda: not self._barriers, min(pause, left))):
                self.events.append(Alive())
                return True
            pause *= 4
        return False

    def _own_id(self) -> int:
        self._own_ids.add(encode(id := self._ids.own()))
        return id

    def _barrier_request(self, id: int) -> Json:
        revision = self.setup.revision
        if self._phase is Phase.NEW and not is_modern(revision):
            return messages.initialize(revision, parse(self.setup.capabilities), id)
        return messages.harmless(revision, id, self._barrier_method)

    def _write(self, message: Json) -> None:
        self._note_own(message)
        self._transmit_own(message)

    def _transmit_own(self, message: Json) -> None:
        self.actions.append(Write(encode(message) + b"\n"))

    def receive(self, input: Input) -> None:
        if not isinstance(input, Output):
            return
        self._output_ended = not input.data
        for line in self._lines.feed(input.data):
            self._read(line)

    def _read(self, line: bytes | None) -> None:
        """None stands for a line that is over the limit."""
        if line is None:
            # Its id cannot be read, so it is taken for the reply that is being waited for.
            if not self._turn.awaited and self._phase is Phase.READY:
                self._barriers.clear()
            self._turn.awaited.clear()
            self.events.append(Truncated())
            return
        message = parse(line)
        parts = parts_of(message)
        if [part for part in parts if self._note_received(part)] or not parts:
            self._keep(Message(Role.SERVER, line, message))
        for part in parts:
            if isinstance(part, dict) and "method" in part and "id" in part:
                self._answer(part)

    def _keep(self, event: Message) -> None:
        self._turn.kept_bytes += len(event.data)
        if len(self.events) < MAX_MESSAGES and self._turn.kept_bytes <= MAX_BYTES:
            self.events.append(event)
        elif not isinstance(self.events[-1], Truncated):
            self.events.append(Truncated())

    def _note_received(self, message: Json) -> bool:
        """Take in one message, and say whether it belongs in this case's trace."""
        if isinstance(message, dict) and "method" in message:
            return self._note_notification(message)
        if not isinstance(message, dict) or not message.keys() & {"id", "result", "error"}:
            return True
        turn, id = self._turn, message.get("id", ABSENT)
        self._started, self._has_replied, self._start_by = True, True, 0.0
        key = _NO_ID if id is ABSENT else encode(id)
        # A server may send a number back as a string.
        if (unquoted := key.strip(b'"')) in self._own_ids:
            is_refused = False
            if unquoted in self._opening_ids:
                # The refusal goes into the trace, where the runner finds it as it does any other.
                is_refused = self._opening_refused = refusal_in_reply(message, b"") is not None
                self._opening_ids, self.reusable = set(), self.reusable and not is_refused
            if unquoted in self._barriers:
                self._barriers.clear()
                self._advance(initialized=self._phase is Phase.NEW and not is_modern(self.setup.revision))
            return is_refused
        if key not in turn.pending:
            self.late_replies += self._gave_up or self._wait_cut_short
            if key in self._abandoned or unquoted in self._abandoned:
                return False
        turn.answers.note(message)
        method = turn.pending.pop(key, None)
        if key in turn.awaited:
            turn.awaited.remove(key)
        elif id in (None, ABSENT) and turn.unwaited_refusals:
            turn.unwaited_refusals -= 1
        elif method is None and turn.awaited and not self._may_refuse_another_line(message):
            # An id that is missing or changed: the rules will judge that, but the wait is over.
            turn.awaited.remove(min(turn.awaited))
        elif method is None and (unwaited := turn.unwaited & turn.pending.keys()):
            del turn.pending[min(unwaited)]
        turn.set_log_level |= method == "logging/setLevel" and "result" in message
        if method == "initialize" and "result" in message:
            self.reusable &= not self._opened
            self._advance(initialized=True)
        elif method not in (None, "initialize"):
            self._advance(initialized=False)
        return True

    def _may_refuse_another_line(self, reply: Json) -> bool:
        """True if it has no id, and may be to a blank line or to an earlier request that is still open."""
        turn = self._turn
        may_be_late = "error" in reply and not turn.unwaited.isdisjoint(turn.pending)
        return reply.get("id") is None and (
            turn.sent_blank_line or (may_be_late and _NO_ID not in turn.awaited)
        )

    def _advance(self, *, initialized: bool) -> None:
        """Move the phase on after a reply: to `initialize`, or to any request of the modern era."""
        if initialized:
            self._phase = Phase.INITIALIZING
        elif self._phase is Phase.NEW and is_modern(self.setup.revision):
            self._phase = Phase.READY

    def _note_notification(self, message: Json) -> bool:
        turn, listen = self._turn, get(message, "params", "_meta", SUBSCRIPTION_KEY)
        if message["method"] == "notifications/cancelled":
            listen = get(message, "params", "requestId")
            if listen is not ABSENT and encode(listen) in self._old_questions:
                return False
        is_current = listen is ABSENT or encode(listen) not in self._abandoned
        if is_current and message["method"] == "notifications/subscriptions/acknowledged":
            # A listen is answered only when it ends, so this is what there is to wait for.
            ids = {id for id, method in turn.pending.items() if method == "subscriptions/listen"}
            turn.awaited -= ids
            turn.unwaited -= ids
            turn.listens.append(listen)
        return is_current

    def _answer(self, request: Json) -> None:
        if self._turn.hung_up or self._turn.unfinished_line or len(self.events) >= MAX_MESSAGES:
            return
        if (answer := self._turn.answers.answer(request)) is not None:
            self.events.append(Message(Role.CLIENT, encode(answer), answer))
            self._write(answer)

    def _tidy(self, case: Case, trace: Trace) -> None:
        """Leave the connection fit for the next case, or mark it used up."""
        turn = self._turn
        self._abandoned.update(turn.pending)
        for one in trace.sent_by(Role.SERVER):
            self._old_questions.update(requests_in(one.message))
        if reuse.leaves_state(case, trace, turn.pending.values()) or ABSENT in turn.listens:
            self.reusable = False
        elif not case.handshake and (revision := reuse.revision_opened(case, trace)):
            # After a barrier the process has had a legacy handshake too.
            self.reusable &= revision == case.revision or self._phase is Phase.NEW
            self.setup = replace(self.setup, revision=revision)
            self._advance(initialized=False)
        elif not case.handshake:
            self.reusable &= self._phase is Phase.NEW and reuse.was_refused(case, trace)
        for id in turn.listens if self.reusable else ():
            self._write(messages.envelope("notifications/cancelled", {"requestId": id}))
        if turn.set_log_level and self.reusable:
            # A log level left over from this case would hide the next one's log messages.
            self._write(messages.envelope("logging/setLevel", {"level": "debug"}, self._own_id()))


def _may_be_refused_with_no_id(line: Send) -> bool:
    return isinstance(line.message, list) or (not requests_in(line.message) and _invites_error(line))


def _invites_error(line: Send) -> bool:
    """True if a line with no request in it might still be answered: it is not a notification or a response."""

    def needs_no_reply(part: Json) -> bool:
        if not isinstance(part, dict):
            return False
        if "method" in part:
            return "id" not in part and isinstance(part["method"], str)
        return "result" in part or "error" in part

    return bool(line.data.strip()) and not all(map(needs_no_reply, parts_of(line.message) or [None]))
