"""One session with a server over Streamable HTTP.

As on stdio, whatever gets no reply is followed by a barrier: a harmless request of the harness's
own. A server may end a session when it likes, but must then say 404 and go on opening new ones.
"""

import contextlib
from typing import Final

from hypothesis_mcp.case import Case, HangUp, Pause, Send, Step, messages
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, parse
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.model.profile import RevisionProfile
from mcp_skew.model.trace import (
    Alive,
    Ended,
    Event,
    HandshakeCompleted,
    HungUp,
    Paused,
    Setup,
    Trace,
    Truncated,
)
from mcp_skew.protocol.answers import requests_in
from mcp_skew.protocol.http_client import Client, Identity
from mcp_skew.protocol.responses import ResponseReader
from mcp_skew.protocol.waiting import WaitPolicy
from mcp_skew.targets import TargetError
from mcp_skew.transport.endpoint import Endpoint, Unreachable
from mcp_skew.transport.http_server import Host

# Keeps the set of used ids, and the history that a failure may depend on, bounded.
MAX_CASES: Final = 2_000

_FIRST_OWN_ID = 2_000_000_000
_SETTLE = 0.01
_HURRIED_HANG = 0.25
# The least share of the timeout for a response's head: even an input that is owed no reply is owed that.
_HEAD_SHARE = 0.1
# For a stream to end after its response: the least and the most that a careful case waits.
_END_WAIT = (0.1, 1.0)
_FAREWELL = 1.0
_INITIALIZED = "notifications/initialized"


class _Gone(Exception):
    """The server no longer answers."""


class HttpSession:
    def __init__(
        self,
        endpoint: Endpoint,
        first: Case,
        revision_profile: RevisionProfile,
        host: Host | None = None,
        *,
        owns_host: bool = False,
    ) -> None:
        self.history: list[Case] = []
        self.closed = False
        self._client = Client(endpoint, host, first, revision_profile.catalog)
        self._host, self._owns_host = host, owns_host
        self._first = first
        self._modern = is_modern(first.revision)
        self._barrier_method = revision_profile.barrier
        self._opened = self._modern
        """No standard handshake is left to do."""
        self._completed: ResponseReader | None = None
        """The case's own `initialize`, once the harness has finished what that began."""
        self._spent = False
        self._gone = False
        self._hurried = False
        self._leaves_streams_open = False
        self._latency = 0.005
        self._used: set[bytes] = set()

    def accepts(self, case: Case) -> bool:
        """Whether the case would fare here as it would on a session of its own."""
        first = self._first
        return (
            not self._spent
            and (case.revision, case.handshake) == (first.revision, first.handshake)
            and case.capabilities == first.capabilities
            and len(self.history) < MAX_CASES
            and not any(id in self._used for step in case.sends for id in requests_in(step.message))
        )

    def play(self, case: Case, waits: WaitPolicy) -> Trace:
        """Raises TargetError if this is the first exchange with a URL, and no server can be reached there."""
        after_hurry, self._hurried = self._hurried, False
        self._client.begin(case, waits.timeout)
        if self._host:
            self._host.forget()
        ending: list[Event] = []
        try:
            self._play(case, waits)
        except _Gone:
            ending = [self._host.ending() if self._host else Ended("unresponsive", None, "")]
        except Unreachable as error:
            ending = [
                self._host.ending(refused=True) if self._host else Ended("unreachable", None, str(error))
            ]
        self._gone |= bool(ending)
        self._tidy(case)
        return Trace(Setup.of(case), (*self._client.recorder.events, *ending), self._hurried or after_hurry)

    def close(self) -> None:
        if self.closed:
            return
        self.closed = self._spent = True
        client = self._client
        # A process that is about to be killed needs no farewell.
        if not self._host or not (self._owns_host or self._host.suspect):
            with contextlib.suppress(Unreachable, TargetError):
                client.drop_all()
                farewells = [client.send_own(ABSENT, one, "DELETE") for one in client.given.values()]
                seconds = self._grace() if self._gone else _FAREWELL
                client.wait(lambda: all(one.answered for one in farewells), seconds)
        client.close()
        if self._host and self._owns_host:
            self._host.close()

    @property
    def _events(self) -> list[Event]:
        return self._client.recorder.events

    def _grace(self) -> float:
        return 0.005 + 3 * self._latency

    def _play(self, case: Case, waits: WaitPolicy) -> None:
        client = self._client
        if case.handshake and not self._opened:
            self._open(case, waits.timeout)
        for index, step in enumerate(case.steps, 1):
            self._step(step, waits, last=index == len(case.steps))
        self._linger(waits)
        self._await_ends(waits)
        if waits.careful:
            client.wait(lambda: False, _SETTLE)
        if waits.careful or not (all(map(_went_well, client.streams)) or self._just_seen_alive()):
            self._barrier(waits.timeout, last=True)

    def _just_seen_alive(self) -> bool:
        return bool(self._events) and isinstance(self._events[-1], Alive) and not self._half_open

    def _open(self, case: Case, timeout: float) -> None:
        """The standard handshake."""
        client = self._client
        hello = messages.initialize(case.revision, parse(case.capabilities), self._own_id())
        stream = self._ask(hello, Identity(case.revision), timeout)
        if not stream.shows_life:
            raise _Gone
        if get(stream.reply, "result") is ABSENT:
            raise Unreachable(f"initialize got HTTP {stream.status} and no result")
        client.identity = client.identity_from(stream)
        self._ask(messages.envelope(_INITIALIZED), client.identity, timeout)
        self._opened = True

    def _step(self, step: Step, waits: WaitPolicy, last: bool) -> None:
        client = self._client
        if isinstance(step, Pause):
            self._events.append(Paused())
            client.wait(lambda: False, step.ms / 1000)
        elif isinstance(step, HangUp):
            if latest := next((one for one in reversed(client.streams) if one.open), None):
                client.hang_up(latest)
                self._events.append(HungUp(latest.number))
        elif (filled := client.answers.begin(step)) and (stream := client.send(filled)):
            self._used.update(stream.requests)
            if step.wait:
                self._await(stream, filled, waits, last)
            else:
                # Requests on separate connections can overtake each other, unless this one is under way.
                client.wait(lambda: stream.status is not None or not stream.open, self._grace())

    def _await(self, stream: ResponseReader, step: Send, waits: WaitPolicy, last: bool) -> None:
        client = self._client
        began, stream.awaited = client.clock(), True
        if client.wait(lambda: stream.answered, 2 * self._grace()):
            self._time(began)
            if stream.replied and not self._leaves_streams_open:
                self._leaves_streams_open = not client.wait(lambda: not stream.open, 4 * self._grace())
            if _went_well(stream):
                return
        hang = min(waits.timeout, _HURRIED_HANG + self._grace())
        self._barrier(hang if waits.expects_hang(step) else waits.timeout, last=last and stream.answered)
        if stream.answered:
            return
        share = max(waits.timeout_fraction(step), _HEAD_SHARE if stream.status is None else 0)
        if not client.wait(lambda: stream.answered, wait := max(self._grace(), share * waits.timeout)):
            self._hurried |= wait < waits.timeout

    def _linger(self, waits: WaitPolicy) -> None:
        """Wait for the requests that no step waited for, and for our answers to be taken."""
        streams = self._client.streams
        unwaited = [
            one
            for one in streams
            if not one.answered and not one.awaited and not any(map(one.is_cancelled_by, streams))
        ]
        wait = max(waits.linger, 2 * self._grace())
        if not self._client.wait(lambda: all(one.answered for one in unwaited), wait):
            self._hurried |= wait < waits.timeout

    def _await_ends(self, waits: WaitPolicy) -> None:
        """Give the streams that have carried their response time to end."""
        replied = [one for one in self._client.streams if one.replied]
        least, most = _END_WAIT
        wait = min(max(waits.linger, least), most) if waits.careful else 0
        if not self._leaves_streams_open:
            wait = max(wait, 4 * self._grace())
        if replied:
            self._leaves_streams_open = not self._client.wait(
                lambda: not any(one.open for one in replied), wait
            )

    @property
    def _half_open(self) -> bool:
        """Whether the case's own `initialize` has yet to be followed by its notification."""
        opener = self._client.opened_by
        if self._modern or opener is None or opener is self._completed:
            return False
        later = self._client.streams[opener.number :]
        return not any(get(one.message, "method") == _INITIALIZED for one in later)

    def _barrier(self, timeout: float, *, last: bool) -> None:
        """Record that the server is alive, or raise."""
        client = self._client
        if self._half_open and last:
            self._completed = client.opened_by
            self._ask(messages.envelope(_INITIALIZED), client.identity, timeout)
            self._events.append(HandshakeCompleted())
        identity = Identity(client.identity.revision) if self._modern else client.identity
        deleted = identity.session is not None and any(
            (one.request.method, one.session) == ("DELETE", identity.session)
            and (one.status or 0) // 100 == 2
            for one in client.streams
        )
        # A request on a session that is not yet open would change what the next step means.
        if (self._opened or client.opened_by) and not self._half_open and not deleted:
            stream = self._ask(self._harmless(identity.revision), identity, timeout)
            self._spent |= stream.status != 200
            over = identity.session is not None and stream.status == 404
            alive = self._opens_anew(timeout) if over else stream.shows_life
        else:
            alive = self._opens_anew(timeout)
        if not alive:
            raise _Gone
        self._events.append(Alive())

    def _opens_anew(self, timeout: float) -> bool:
        revision = self._first.revision
        hello = messages.initialize(revision, id=self._own_id())
        return self._ask(hello, Identity(revision), timeout).shows_life

    def _harmless(self, revision: str) -> Json:
        if self._barrier_method:
            return messages.request(revision, self._barrier_method, id=self._own_id())
        return messages.harmless(revision, self._own_id())

    def _own_id(self) -> int:
        id = _FIRST_OWN_ID + len(self._used)
        self._used.add(encode(id))
        return id

    def _ask(self, message: Json, identity: Identity, timeout: float) -> ResponseReader:
        client = self._client
        stream = client.send_own(message, identity)
        began = client.clock()
        if client.wait(lambda: stream.answered, timeout):
            self._time(began)
            # Its end frees the connection for the next request.
            client.wait(lambda: not stream.open, 0 if self._leaves_streams_open else self._grace())
        client.drop(stream)
        if cause := client.refusal(stream):
            raise Unreachable(cause)
        return stream

    def _time(self, began: float) -> None:
        self._latency += (min(self._client.clock() - began, 0.5) - self._latency) / 8

    def _tidy(self, case: Case) -> None:
        """Leave the session fit for the next case, or mark it spent."""
        streams = self._client.streams
        if self._host and any(not one.answered or (one.status or 0) >= 500 for one in streams):
            self._host.suspect = True
        self._client.drop_all()
        self.history.append(case)
        self._spent |= self._gone or len(case.steps) > 1 or Truncated() in self._events
        self._spent |= any(
            one.request.method != "POST"
            or (one.status == 404 and one.session is not None)
            or "initialize" in (methods := (get(one.message, "method"), *one.requests.values()))
            or ("logging/setLevel" in methods and (len(methods) > 2 or get(one.reply, "error") is ABSENT))
            for one in streams
        )


def _went_well(stream: ResponseReader) -> bool:
    """Whether the response itself shows that the session is alive, so that no barrier is needed."""
    lost = stream.status == 404 and stream.session is not None
    turned_away = stream.status in (401, 403, 429)
    return stream.shows_life and (stream.replied or stream.listening) and not lost and not turned_away


class FailedStartSession:
    """Stands for the session with a process that never began to serve."""

    def __init__(self, host: Host) -> None:
        self.history: list[Case] = []
        self._host = host

    def accepts(self, case: Case) -> bool:
        return False

    def play(self, case: Case, waits: WaitPolicy) -> Trace:
        self.history.append(case)
        return Trace(Setup.of(case), (self._host.ending(),))

    def close(self) -> None:
        self._host.close()
