"""Play the client to a server over Streamable HTTP, in one session.

As on stdio, whatever gets no reply is followed by a barrier: a harmless request of the harness's
own. A server may end a session when it likes, but must then say 404 and go on opening new ones.
"""

import contextlib
from collections.abc import Callable

from hypothesis_mcp.case import Case, HangUp, Pause, Send, Step, messages
from hypothesis_mcp.jsontext import ABSENT, Json, get, parse
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.model.profile import RevisionProfile
from mcp_skew.model.trace import Alive, Ended, HandshakeCompleted, HungUp, Setup, Trace, Truncated
from mcp_skew.protocol.actions import ConnectFailed, Input, ResponseData, ResponseEnd, ResponseHead
from mcp_skew.protocol.address import Address
from mcp_skew.protocol.http_client import HttpClient, Session
from mcp_skew.protocol.player import UNRESPONSIVE, Player, Steps
from mcp_skew.protocol.responses import ResponseReader
from mcp_skew.protocol.reuse import Ids
from mcp_skew.protocol.waiting import EXPECTED_HANG, SETTLE, Grace, WaitPolicy

# The least share of the timeout for a response's head: even an input that is owed no reply is owed that.
_HEAD_SHARE = 0.1
# For a stream to end after its response: the least and the most that a careful case waits.
_END_WAIT = (0.1, 1.0)
_DELETE_WAIT = 1.0
_INITIALIZED = "notifications/initialized"


class _Gone(Exception):
    def __init__(self, ended: Ended = UNRESPONSIVE) -> None:
        self.ended = ended


class HttpPlayer(Player):
    def __init__(self, setup: Setup, address: Address, known: RevisionProfile) -> None:
        super().__init__(setup)
        self.may_have_harmed_server = False
        """True after a 5xx or a request with no answer, which may be felt in later sessions too."""
        self._client = HttpClient(address, setup.revision, known.catalog, self.actions)
        self._address, self._barrier_method = address, known.barrier
        self._ids, self._grace = Ids(), Grace(0.005)
        self._opened = is_modern(setup.revision)
        """True if no standard handshake is left to do."""
        self._completed: ResponseReader | None = None
        """The case's own `initialize`, once the harness has finished the handshake that it began."""
        self._unreachable: str | None = None
        self._leaves_streams_open = False

    def accepts(self, case: Case) -> bool:
        return Setup.of(case) == self.setup and self._ids.are_new(case)

    def receive(self, input: Input) -> None:
        if isinstance(input, ResponseHead | ResponseData | ResponseEnd):
            self._client.receive(input, self.now)
        elif isinstance(input, ConnectFailed):
            self._unreachable = input.cause

    def play(self, case: Case, waits: WaitPolicy) -> Steps[Trace]:
        after_cut, self._wait_cut_short = self._wait_cut_short, False
        self._client.begin(case.capabilities)
        self.events, ending = self._client.recorder.events, []
        try:
            yield from self._play(case, waits)
        except _Gone as gone:
            ending = [gone.ended]
        self._tidy(case, gone=bool(ending))
        return Trace(self.setup, (*self.events, *ending), self._wait_cut_short or after_cut)

    def leave(self) -> Steps[None]:
        client, self._unreachable = self._client, None
        deletes = [client.send_own(ABSENT, one, "DELETE") for one in client.sessions.values()]
        seconds = self._grace.seconds if self.may_have_harmed_server else _DELETE_WAIT
        with contextlib.suppress(_Gone):
            yield from self._until(lambda: all(one.answered for one in deletes), seconds)

    def _until(self, done: Callable[[], object], seconds: float) -> Steps[bool]:
        """Streams that the server closed early are resumed meanwhile."""
        client, deadline = self._client, self.now + seconds

        def interrupted() -> bool:
            return bool(done() or self._unreachable) or any(at < stop for at in client.resume_at.values())

        while True:
            stop = min([deadline, *client.resume_at.values()])
            ran_out = not (yield from super()._until(interrupted, stop - self.now))
            if self._unreachable:
                raise _Gone(Ended("unreachable", None, self._unreachable))
            if done() or (ran_out and stop == deadline):
                return bool(done())
            client.resume(stop if ran_out else self.now)

    def _play(self, case: Case, waits: WaitPolicy) -> Steps[None]:
        if case.handshake and not self._opened:
            yield from self._open(waits.timeout)
        for index, step in enumerate(case.steps, 1):
            yield from self._step(step, waits, last=index == len(case.steps))
        yield from self._linger(waits)
        yield from self._await_ends(waits)
        if waits.careful:
            yield from self._listen(SETTLE)
        seen_alive = self.events[-1:] == [Alive()] and not self._half_open
        if waits.careful or not (seen_alive or all(map(_went_well, self._client.streams))):
            yield from self._barrier(waits.timeout, last=True)

    def _open(self, timeout: float) -> Steps[None]:
        """The standard handshake."""
        client, revision = self._client, self.setup.revision
        hello = messages.initialize(revision, parse(self.setup.capabilities), self._ids.own())
        stream = yield from self._ask(hello, Session(revision), timeout)
        if not stream.shows_life:
            raise _Gone
        if get(stream.reply, "result") is ABSENT:
            raise _Gone(Ended("unreachable", None, f"initialize got HTTP {stream.status} and no result"))
        client.session = client.session_from(stream)
        yield from self._ask(messages.envelope(_INITIALIZED), client.session, timeout)
        self._opened = True

    def _step(self, step: Step, waits: WaitPolicy, last: bool) -> Steps[None]:
        client = self._client
        if isinstance(step, Pause):
            yield from self._pause(step)
        elif isinstance(step, HangUp):
            if latest := next((one for one in reversed(client.streams) if one.open), None):
                client.drop(latest, on_purpose=True)
                self.events.append(HungUp(latest.number))
        elif (filled := client.answers.begin(step)) and (stream := client.send(filled)):
            self._ids.used.update(stream.requests)
            if step.wait:
                yield from self._await(stream, filled, waits, last)
            else:
                # Requests on separate connections can overtake each other, unless this one is under way.
                yield from self._until(lambda: stream.status or not stream.open, self._grace.seconds)

    def _await(self, stream: ResponseReader, step: Send, waits: WaitPolicy, last: bool) -> Steps[None]:
        grace, began, stream.awaited = self._grace, self.now, True
        if (yield from self._until(lambda: stream.answered, 2 * grace.seconds)):
            grace.note_reply(self.now - began)
            if stream.replied and not self._leaves_streams_open:
                ended = yield from self._until(lambda: not stream.open, 4 * grace.seconds)
                self._leaves_streams_open = not ended
            if _went_well(stream):
                return
        limit = EXPECTED_HANG + grace.seconds if waits.expects_hang(step) else waits.timeout
        yield from self._barrier(min(waits.timeout, limit), last=last and stream.answered)
        if not stream.answered:
            share = max(waits.timeout_fraction(step), _HEAD_SHARE if stream.status is None else 0)
            yield from self._expect(lambda: stream.answered, max(grace.seconds, share * waits.timeout), waits)

    def _linger(self, waits: WaitPolicy) -> Steps[bool]:
        """Wait for the requests that no step waited for, and for our answers to be taken."""
        streams = self._client.streams
        unwaited = [one for one in streams if not one.awaited and not any(map(one.is_cancelled_by, streams))]
        seconds = max(waits.linger, 2 * self._grace.seconds)
        return self._expect(lambda: all(one.answered for one in unwaited), seconds, waits)

    def _await_ends(self, waits: WaitPolicy) -> Steps[None]:
        """Give the streams that have carried their response time to end."""
        least, most = _END_WAIT
        seconds = min(max(waits.linger, least), most) if waits.careful else 0
        if not self._leaves_streams_open:
            seconds = max(seconds, 4 * self._grace.seconds)
        if replied := [one for one in self._client.streams if one.replied]:
            ended = yield from self._until(lambda: not any(one.open for one in replied), seconds)
            self._leaves_streams_open = not ended

    @property
    def _half_open(self) -> bool:
        """True if the case's own `initialize` has yet to be followed by its notification."""
        opener = self._client.opened_by
        if is_modern(self.setup.revision) or opener is None or opener is self._completed:
            return False
        since = self._client.streams[opener.number :]
        return all(get(one.message, "method") != _INITIALIZED for one in since)

    def _barrier(self, timeout: float, *, last: bool) -> Steps[None]:
        """Record that the server is alive, or raise _Gone."""
        client, revision = self._client, self.setup.revision
        if self._half_open and last:
            self._completed = client.opened_by
            yield from self._ask(messages.envelope(_INITIALIZED), client.session, timeout)
            self.events.append(HandshakeCompleted())
        session = Session(revision) if is_modern(revision) else client.session
        deleted = session.id is not None and any(
            (one.verb, one.session, (one.status or 0) // 100) == ("DELETE", session.id, 2)
            for one in client.streams
        )
        # A request on a session that is not yet open would change what the next step means.
        usable = (self._opened or client.opened_by) and not self._half_open and not deleted
        if usable:
            harmless = messages.harmless(session.revision, self._ids.own(), self._barrier_method)
            stream = yield from self._ask(harmless, session, timeout)
            self.reusable &= stream.status == 200
        if not usable or stream.lost_session:
            hello = messages.initialize(revision, id=self._ids.own())
            stream = yield from self._ask(hello, Session(revision), timeout)
        if not stream.shows_life:
            raise _Gone
        self.events.append(Alive())

    def _ask(self, message: Json, session: Session, timeout: float) -> Steps[ResponseReader]:
        """Make a request of the harness's own, and wait for its response."""
        stream, began = self._client.send_own(message, session), self.now
        if (yield from self._until(lambda: stream.answered, timeout)):
            self._grace.note_reply(self.now - began)
            # Its end frees the connection for the next request.
            seconds = 0 if self._leaves_streams_open else self._grace.seconds
            yield from self._until(lambda: not stream.open, seconds)
        self._client.drop(stream)
        if cause := self._address.refusal(stream.status or 0, stream.headers):
            raise _Gone(Ended("unreachable", None, cause))
        return stream

    def _tidy(self, case: Case, *, gone: bool) -> None:
        """Leave the session fit for the next case, or mark it used up."""
        streams = self._client.streams
        failed = any(not one.answered or (one.status or 0) >= 500 for one in streams)
        self.may_have_harmed_server |= gone or failed
        self._client.drop_all()
        if gone or len(case.steps) > 1 or Truncated() in self.events or any(map(_changes_session, streams)):
            self.reusable = False


def _changes_session(stream: ResponseReader) -> bool:
    methods = (get(stream.message, "method"), *stream.requests.values())
    sets_level = "logging/setLevel" in methods and (len(methods) > 2 or get(stream.reply, "error") is ABSENT)
    return stream.verb != "POST" or stream.lost_session or "initialize" in methods or sets_level


def _went_well(stream: ResponseReader) -> bool:
    """True if the response itself shows that the session is alive, so that no barrier is needed."""
    turned_away = stream.lost_session or stream.status in (401, 403, 429)
    return stream.shows_life and (stream.replied or stream.listening) and not turned_away
