"""One connection to a server over stdio.

Silence proves nothing alone, so it is followed by a barrier: a harmless request of the harness's
own. If that is answered, the server is alive and has read everything before it.
"""

from collections.abc import Callable
from time import monotonic
from typing import Literal

from hypothesis_mcp import messages
from hypothesis_mcp.case import Case, Send
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, parse
from hypothesis_mcp.revisions import SUBSCRIPTION_KEY, is_modern
from mcp_skew.transcript import Alive, Ended, Event, Opened, Received, Sent, Transcript, Truncated
from mcp_skew.wire.pace import START_TIMEOUT, Pace
from mcp_skew.wire.pipes import Pipes

# Per case. Past either limit output is still read, to find the barrier's reply, but not kept.
MAX_MESSAGES = 2_000
MAX_BYTES = 32 * 2**20
# Keeps the set of used ids, and the history that a failure may depend on, bounded.
MAX_CASES = 2_000

_FIRST_OWN_ID = 2_000_000_000
_SETTLE = 0.01
_HURRIED_HANG = 0.25


class StdioSession:
    def __init__(self, pipes: Pipes, first: Case, barrier: str | None, *, started: bool) -> None:
        """`started` says that the process has no interpreter to start or imports to do."""
        self.revision = first.revision
        self.history: list[Case] = []
        self._pipes = pipes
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
        self._quietened = False
        # The state of the case being played.
        self._events: list[Event] = []
        self._kept_bytes = 0
        self._pending: dict[bytes, str] = {}
        self._awaited = 0
        self._listening: list[Json] = []

    def accepts(self, case: Case) -> bool:
        """Whether the case would fare here as it would on a connection of its own."""
        return (
            not self._spent
            and case.revision == self.revision
            and case.handshake == (self._phase == "ready")
            and len(self.history) < MAX_CASES
            and not any(id in self._used for step in case.steps for id in _requests(step.message))
        )

    def play(self, case: Case, pace: Pace) -> Transcript:
        self._events, self._kept_bytes = [], 0
        after_hurry, self._hurried = self._hurried, False
        alive = not case.handshake or self._phase == "ready" or self._open(pace)
        self._events = [event for event in self._events if not isinstance(event, Opened | Alive)]
        for index, step in enumerate(case.steps, 1):
            alive = alive and self._send(step, pace, last=index == len(case.steps))
        if alive and pace.careful:
            self._wait(lambda: False, _SETTLE)
            alive = self._barrier(pace.timeout)
        if not alive:
            self._events.append(self._pipes.ending())
        transcript = Transcript(case, tuple(self._events), self._hurried or after_hurry)
        self._tidy(transcript)
        return transcript

    def close(self) -> None:
        self._pipes.close()

    def _open(self, pace: Pace) -> bool:
        """The standard handshake. It ends with a barrier, so its own failure is not blamed on a case."""
        return self._barrier(pace.timeout) and (self._phase == "ready" or self._barrier(pace.timeout))

    def _send(self, step: Send, pace: Pace, last: bool) -> bool:
        """Play one step, and say whether the server is still there as far as can be told."""
        requests = _requests(step.message)
        self._used.update(requests)
        self._pending.update(requests)
        self._awaited = len(requests) or int(_invites_error(step))
        self._events.append(Sent(step.data, step.message))
        began = monotonic()
        self._pipes.write(step.data + b"\n")
        if self._phase == "initializing" and get(step.message, "method") == "notifications/initialized":
            self._phase = "ready"

        def answered() -> bool:
            return self._awaited <= 0

        def patience() -> float:
            return max(self._grace(), pace.patience(step) * pace.timeout)

        if self._phase != "ready":
            # A barrier here would be a handshake, which would change what the next step means.
            if not self._wait(answered, 4 * self._grace()) and requests and not pace.expects_hang(step):
                self._wait(answered, patience())
            if not last or (answered() and requests):
                return not self._pipes.closed
        elif requests and self._wait(answered, 2 * self._grace()):
            self._latency += (min(monotonic() - began, 0.05) - self._latency) / 16
            return True
        if not self._barrier(min(pace.timeout, _HURRIED_HANG) if pace.expects_hang(step) else pace.timeout):
            return False
        if not answered() and not self._wait(answered, wait := patience()):
            self._hurried |= wait < pace.timeout
        return not self._pipes.closed

    def _grace(self) -> float:
        return 0.001 + 2 * self._latency

    def _barrier(self, timeout: float) -> bool:
        deadline = monotonic() + (timeout if self._started else max(timeout, START_TIMEOUT))
        if self._phase == "initializing":
            self._write(messages.envelope("notifications/initialized"))
            self._phase = "ready"
            self._events.append(Opened())
        # Only a reply to this barrier counts, not a late one to the last.
        self._abandoned.update(id.encode() for id in self._own_ids)
        self._own_ids.clear()
        self._own_answered = False
        # A server whose loop has died may hang on in a blocking read, and exit only at the next line.
        pause = (5 if self._phase == "ready" else 20) * self._grace() if self._started else timeout
        while not self._pipes.closed and (left := deadline - monotonic()) > 0:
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
            return messages.initialize(self.revision, id=id)
        if self._barrier_method:
            return messages.request(self.revision, self._barrier_method, id=id)
        return messages.harmless(self.revision, id)

    def _write(self, message: Json) -> None:
        self._pipes.write(encode(message) + b"\n")

    def _wait(self, done: Callable[[], bool], seconds: float) -> bool:
        deadline = monotonic() + seconds
        while not done():
            if self._pipes.closed or (left := deadline - monotonic()) <= 0:
                return False
            for line in self._pipes.read(left):
                self._hear(line)
        return True

    def _hear(self, line: bytes | None) -> None:
        if line is None:
            self._awaited = 0
            self._events.append(Truncated())
            return
        message = parse(line)
        parts = message if isinstance(message, list) else [message]
        if [part for part in parts if self._note(part)] or not parts:
            self._keep(Received(line, message))

    def _keep(self, event: Received) -> None:
        self._kept_bytes += len(event.data)
        if len(self._events) < MAX_MESSAGES and self._kept_bytes <= MAX_BYTES:
            self._events.append(event)
        elif not isinstance(self._events[-1], Truncated):
            self._events.append(Truncated())

    def _note(self, message: Json) -> bool:
        """Act on one message, and say whether it belongs in this case's transcript."""
        if not isinstance(message, dict):
            return True
        id = message.get("id", ABSENT)
        if "method" in message:
            self._react(message, id)
            return True
        if not message.keys() & {"id", "result", "error"}:
            return True
        self._started = True
        if str(id) in self._own_ids:
            self._own_answered = True
            if self._phase == "unopened":
                self._phase = "ready" if is_modern(self.revision) else "initializing"
            return False
        key = b"" if id is ABSENT else encode(id)
        if key not in self._pending and (key in self._abandoned or str(id).encode() in self._abandoned):
            return False
        self._awaited -= 1
        method = self._pending.pop(key, None)
        self._quietened |= method == "logging/setLevel" and "result" in message
        if method == "initialize" and "result" in message:
            self._phase, self._spent = "initializing", True
        elif method not in (None, "initialize") and self._phase == "unopened":
            self._phase, self._spent = "ready" if is_modern(self.revision) else "unopened", True
        return True

    def _react(self, message: Json, id: Json) -> None:
        if id is not ABSENT:
            refusal = {"error": {"code": -32601, "message": "Method not found"}}
            if len(self._events) < MAX_MESSAGES:
                self._write(
                    {"jsonrpc": "2.0", "id": id}
                    | ({"result": {}} if message["method"] == "ping" else refusal)
                )
        elif message["method"] == "notifications/subscriptions/acknowledged":
            # A listen is answered only when it ends; this is its sign of life.
            self._awaited -= 1
            self._listening.append(get(message, "params", "_meta", SUBSCRIPTION_KEY))

    def _tidy(self, transcript: Transcript) -> None:
        """Leave the connection fit for the next case, or mark it spent."""
        case = transcript.case
        self.history.append(case)
        self._spent |= len(case.steps) > 1 or (not case.handshake and self._phase != "unopened")
        self._spent |= any(isinstance(event, Ended | Truncated) for event in transcript.events)
        for id in self._listening:
            self._spent |= id is ABSENT
            if not self._spent:
                self._write(messages.envelope("notifications/cancelled", {"requestId": id}))
        self._listening.clear()
        if self._quietened and not self._spent:
            # A log level left over from this case would hide the next one's log messages.
            self._write(messages.envelope("logging/setLevel", {"level": "debug"}, self._own_id()))
        self._quietened = False
        self._abandoned.update(self._pending)
        self._pending.clear()


def _requests(message: Json) -> dict[bytes, str]:
    """The methods of the requests in a message or batch, by encoded id."""
    return {
        encode(part["id"]): part["method"]
        for part in (message if isinstance(message, list) else [message])
        if isinstance(part, dict)
        and isinstance(part.get("method"), str)
        and type(part.get("id")) in (str, int)
    }


def _invites_error(step: Send) -> bool:
    """Whether something that is no request might still be answered: not a notification or a response."""
    parts = step.message if isinstance(step.message, list) and step.message else [step.message]
    return bool(step.data.strip()) and not all(
        isinstance(part, dict)
        and (
            "id" not in part and isinstance(part["method"], str)
            if "method" in part
            else {"result", "error"} & {*part}
        )
        for part in parts
    )
