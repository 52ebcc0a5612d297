"""Play the server to a reference client, and record both the wire and what the client's caller saw.

Whatever a case leaves unanswered gets a plain server's reply, unless the client has a timeout to run into.
"""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from time import monotonic

from hypothesis_mcp.case import Case, HangUp, Pause, Send, calls
from hypothesis_mcp.case.messages import REFUSAL
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, items, parse, same, walk
from hypothesis_mcp.spec.methods import LISTS
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, LEGACY, VERSION_KEY, is_modern
from mcp_skew.model.profile import RevisionProfile
from mcp_skew.model.trace import (
    ClientCalled,
    ClientConnected,
    ClientReported,
    Ended,
    Event,
    HungUp,
    Message,
    Setup,
    Trace,
    Truncated,
)
from mcp_skew.model.variant import Role
from mcp_skew.protocol.framing import Lines
from mcp_skew.protocol.waiting import START_TIMEOUT, WaitPolicy
from mcp_skew.targets import Launcher, PreparedTarget
from mcp_skew.targets.process import Process, readable
from mcp_skew.transport.listeners import Channel, HttpPort, StdioPort

_MAX_EVENTS = 2_000
_STDERR_KEPT = 2_000
# For what travels apart from a call's outcome, such as a cancellation in a POST of its own.
_GRACE = 0.1


class ClientSession:
    def __init__(self, process: Process, case: Case) -> None:
        self.history: list[Case] = []
        self._ready: Json = ABSENT
        self._process, self._first = process, case
        self._port = (HttpPort if case.transport == "http" else StdioPort)(self._note, self._hear)
        self._reports, self._stderr = Lines(), b""
        self._pipes = [process.stdout, process.stderr]
        self._events: list[Event] = []
        self._spoken = case.revision
        self._capabilities: Json = {}
        self._joined = self._spent = self._cut = False
        self._patience = self._timeout = 0.0
        # The call under way: the method that the script answers, its request, and how it ended.
        self._method: str | None = None
        self._request: Json = ABSENT
        self._channel: Channel | None = None
        self._owed = False
        self._outcome: Json = {}
        self._answered: list[Json] = []
        self._held: list[bytes] = []

    def accepts(self, case: Case) -> bool:
        alike = (case.revision, case.transport) == (self._first.revision, self._first.transport)
        return alike and self._joined and not self._spent and _leaves_nothing(case)

    def close(self) -> None:
        self._spent = True
        self._port.close()
        self._process.kill()

    def play(self, case: Case, waits: WaitPolicy) -> Trace:
        self.history.append(case)
        self._events, self._answered = [], []
        self._timeout, self._patience = waits.timeout, waits.linger
        if self._ready is ABSENT and not self._until(lambda: self._ready is not ABSENT, START_TIMEOUT):
            return self._ended(case)
        if case.transport == "http" and get(self._ready, "http") is False:
            return Trace(Setup.of(case), ())
        if case.handshake and not self._joined:
            self._call({"op": calls.CONNECT}, scripted=False)
            if not self._until(lambda: self._outcome is not ABSENT, START_TIMEOUT):
                return self._ended(case)
            if self._outcome["event"] != "connected" or self._spoken != case.revision:
                return Trace(Setup.of(case), (ClientReported(self._outcome),))
            self._joined = True
            # The end of the handshake may still be on its way.
            self._call(calls.BARRIER, scripted=False)
            if not self._until(lambda: self._outcome is not ABSENT, waits.timeout):
                return self._ended(case)
        self._events = [ClientConnected(self._capabilities, self._port.session)] if case.handshake else []
        self._spent |= not _leaves_nothing(case)
        return Trace(Setup.of(case), tuple(self._events)) if self._steps(case) else self._ended(case)

    def _steps(self, case: Case) -> bool:
        """Whether every call came to an end."""
        last = None
        for step in case.steps:
            if call := calls.call_of(step):
                if not self._settle(case):
                    return False
                if self._cut or (last == calls.CONNECT and self._outcome["event"] != "connected"):
                    return True
                if not (call["op"] == calls.CONNECT and case.handshake):
                    self._call(call)
                    last = call["op"]
            elif isinstance(step, Pause):
                self._flush()
                self._until(lambda: False, step.ms / 1000)
            elif isinstance(step, HangUp):
                self._hang_up()
            elif not self._cut:
                self._say(step)
        if not self._settle(case):
            return False
        if self._cut or last == calls.CLOSE or (last == calls.CONNECT and self._outcome["event"] == "error"):
            return True
        self._call(calls.BARRIER, scripted=False)
        alive = self._wait(lambda: self._outcome is not ABSENT, calls.timeout_of(case))
        self._spent |= get(self._outcome, "event") != "result"
        return alive

    def _call(self, call: Json, *, scripted: bool = True) -> None:
        self._note(ClientCalled(call))
        self._method = calls.wire_method(call["op"], self._first.revision) if scripted else None
        self._request, self._outcome, self._owed = ABSENT, ABSENT, False
        if call["op"] == calls.CONNECT:
            line = self._port.address | {"timeout_ms": calls.timeout_of(self._first)}
        else:
            line = {"params": {}} | call
        data, deadline = encode(line) + b"\n", monotonic() + self._timeout
        with contextlib.suppress(BrokenPipeError):
            while data and monotonic() < deadline:
                try:
                    data = data[os.write(self._process.stdin, data) :]
                except BlockingIOError:
                    self._until(lambda: False, 0.005)
        if scripted and call["op"] != calls.CLOSE:
            limit = START_TIMEOUT if call["op"] == calls.CONNECT else self._timeout
            self._until(lambda: self._owed or self._outcome is not ABSENT, limit)

    def _settle(self, case: Case) -> bool:
        """Let the call under way end."""
        self._flush()
        self._method, timeout = None, calls.timeout_of(case)
        if self._owed and self._channel and timeout is None and not self._cut:
            self._owed = False
            self._answer_plainly(self._request, self._channel)
        elif self._channel and not self._owed:
            self._port.finish(self._channel)
        ended = self._wait(lambda: self._outcome is not ABSENT, timeout)
        if ended and self._owed and timeout is not None:
            self._until(lambda: False, _GRACE)
        self._owed = False
        return ended

    def _say(self, step: Send) -> None:
        marks = encode(calls.ID), encode(calls.TOKEN)
        if marks[0] in step.data and not self._owed and not self._held and step.wait:
            # The request has had its reply, so this one is for a retry or a further page, if one comes.
            self._wait(lambda: self._owed or self._outcome is not ABSENT)
        data = step.data
        values = get(self._request, "id"), get(self._request, "params", "_meta", "progressToken")
        for mark, value in zip(marks, values, strict=True):
            if mark in data and value is ABSENT:
                return
            data = data.replace(mark, encode(value)) if mark in data else data
        if self._channel is None or self._channel.socket.fileno() < 0:
            return
        self._note(Message(Role.SERVER, data, message := parse(data)))
        if calls.is_response(message) and same(message["id"], values[0]):
            self._owed = False
        if status := calls.status_of(step):
            self._flush()
            self._owed = False
            self._port.answer(self._channel, data, status)
            return
        self._held.append(data)
        if step.wait:
            self._flush()
            if calls.is_request(message) and not is_modern(self._spoken):
                self._wait(lambda: any(same(id, message["id"]) for id in self._answered))

    def _flush(self) -> None:
        held, self._held = self._held, []
        if held and self._channel:
            self._port.say(self._channel, held)

    def _hang_up(self) -> None:
        self._flush()
        if self._channel:
            self._note(HungUp())
            self._port.drop(self._channel)
            self._cut = True

    def _hear(self, message: Json, channel: Channel) -> None:
        if not calls.is_request(message):
            self._answered.append(get(message, "id"))
            return
        if message["method"] == "initialize":
            self._spoken = min(self._first.revision, LEGACY[-1])
            self._capabilities = get(message, "params", "capabilities")
        elif get(message, "params", "_meta", VERSION_KEY) is not ABSENT:
            self._capabilities = get(message, "params", "_meta", CAPABILITIES_KEY)
        if message["method"] == self._method:
            self._request, self._channel, self._owed = message, channel, True
        else:
            self._answer_plainly(message, channel)

    def _answer_plainly(self, request: Json, channel: Channel) -> None:
        method, revision = request["method"], self._spoken
        known = method in (*calls.PARAMS, calls.wire_method(calls.CONNECT, revision))
        body = {"result": calls.plain_result(method, revision)} if known else REFUSAL
        if method in LISTS and get(request, "params", "cursor") is not ABSENT:
            body = {"result": body["result"] | {LISTS[method]: []}}
        message = {"jsonrpc": "2.0", "id": request["id"]} | body
        self._note(Message(Role.SERVER, data := encode(message), message))
        self._port.answer(channel, data, 400 if method == "server/discover" and not known else 200)

    def _note(self, event: Event) -> None:
        if len(self._events) <= _MAX_EVENTS:
            self._events.append(event if len(self._events) < _MAX_EVENTS else Truncated())

    def _wait(self, done: Callable[[], bool], own_timeout_ms: int | None = None) -> bool:
        """Give up early only on a client that is idle: a busy one may just be short of the processor."""
        deadline = monotonic() + self._timeout + (own := (own_timeout_ms or 0) / 1000)
        self._until(done, own)
        idle = 0
        while idle < 4 and not self._until(done, self._patience / 4):
            if monotonic() > deadline or self._process.stdout not in self._pipes:
                break
            idle = 0 if _is_busy(self._process.pid) else idle + 1
        return done()

    def _until(self, done: Callable[[], bool], seconds: float) -> bool:
        deadline = monotonic() + seconds
        while not done() and self._process.stdout in self._pipes and (left := deadline - monotonic()) > 0:
            ready = readable([*self._port.descriptors, *self._pipes], left)
            # The wire first, as what was sent there came before the report of how it ended.
            for descriptor in sorted(ready, key=self._pipes.__contains__):
                (self._read if descriptor in self._pipes else self._port.read)(descriptor)
        return done()

    def _read(self, descriptor: int) -> None:
        if not (chunk := os.read(descriptor, 2**16)):
            self._pipes.remove(descriptor)
        elif descriptor == self._process.stderr:
            self._stderr = (self._stderr + chunk)[-_STDERR_KEPT:]
        else:
            for report in (parse(line) for line in self._reports.feed(chunk) if line):
                if get(report, "event") == "ready":
                    self._ready = report
                    continue
                self._note(ClientReported(report))
                if get(report, "event") in calls.OUTCOMES and self._outcome is ABSENT:
                    self._outcome = report

    def _ended(self, case: Case) -> Trace:
        self._spent, gone = True, self._process.stdout not in self._pipes
        status = self._process.wait(1) if gone else None
        if self._process.stderr in self._pipes and readable([self._process.stderr], 0):
            self._read(self._process.stderr)
        end = Ended("exited" if gone else "unresponsive", status, self._stderr.decode(errors="replace"))
        return Trace(
            Setup.of(case), (*self._events, end), wait_cut_short=not gone and self._patience < self._timeout
        )


def _leaves_nothing(case: Case) -> bool:
    """Whether a session is after the case as it was before: connected, and with nothing to remember."""
    if not case.handshake or any(isinstance(step, HangUp) for step in case.steps):
        return False
    return not any(
        get(step.message, "op") in (calls.CONNECT, calls.CLOSE)
        or (calls.status_of(step) or 0) > 200
        or any(get(tool, "name") == calls.TOOL for tool in items(step.message, "result", "tools"))
        or any(path[-1:] == ("ttlMs",) and value != 0 for path, value in walk(step.message))
        for step in case.sends
    )


def _is_busy(pid: int) -> bool:
    """Whether a process or a child of its, such as the relay, wants the processor. Only Linux tells."""
    try:
        state = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_bytes().split()
    except (OSError, IndexError):
        return False
    return state in (b"R", b"D") or any(_is_busy(int(child)) for child in children)


class ClientConnector:
    def __init__(self, prepared: PreparedTarget) -> None:
        self._launcher = Launcher(prepared)
        self._sessions: list[tuple[Process, ClientSession]] = []

    @property
    def forks(self) -> bool:
        return self._launcher.forkable

    def open(
        self, case: Case, revision_profile: RevisionProfile, *, cold: bool, alone: bool
    ) -> ClientSession:
        process = self._launcher.start(cold=cold)
        session = ClientSession(process, case)
        self._sessions = [*(pair for pair in self._sessions if not pair[0].closed), (process, session)]
        return session

    def close(self) -> None:
        while self._sessions:
            self._sessions.pop()[1].close()
        self._launcher.close()
