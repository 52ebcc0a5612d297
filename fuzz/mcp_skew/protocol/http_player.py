"""Play the client to a server over Streamable HTTP, in one session and any others that a case names.

As on stdio, whatever gets no reply is followed by a barrier: a harmless request of the harness's
own. A server may end a session when it likes, but must then say 404 and go on opening new ones.
A request that is turned away for now is sent again, and the wait for that is on no timeout's clock.
"""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from hypothesis_mcp.case import Case, HangUp, Http, Pause, Send, Step, messages
from hypothesis_mcp.case.tokens import OTHER_USER, tests_tokens
from hypothesis_mcp.jsontext import ABSENT, Json, get, parse
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.model.access import Retries
from mcp_skew.model.profile import RevisionProfile
from mcp_skew.model.trace import Alive, Ended, HandshakeCompleted, HungUp, Setup, Trace, Truncated
from mcp_skew.protocol.access import Access, NoAccess
from mcp_skew.protocol.actions import HttpInput, Input
from mcp_skew.protocol.address import Address
from mcp_skew.protocol.http_client import HttpClient, Session
from mcp_skew.protocol.open_tasks import cancellation, open_tasks
from mcp_skew.protocol.player import UNRESPONSIVE, Player, Steps
from mcp_skew.protocol.resending import Resender
from mcp_skew.protocol.responses import ResponseReader
from mcp_skew.protocol.reuse import Ids
from mcp_skew.protocol.script import Script
from mcp_skew.protocol.waiting import EXPECTED_HANG, SETTLE, Grace, WaitPolicy

# The least share of the timeout for a response's head: even an input that is owed no reply is owed that.
_HEAD_SHARE = 0.1
# For a stream to end after its response: the least and the most that a careful case waits.
_END_WAIT = (0.1, 1.0)
_DELETE_WAIT = 1.0
_MOST_UNDELETED = 8
_SHOWN_BYTES = 200
_INITIALIZED = "notifications/initialized"
# Those from 520 are Cloudflare's.
_GATEWAY_ERRORS = (502, 503, 504, *range(520, 531))


class _Gone(Exception):
    def __init__(self, ended: Ended = UNRESPONSIVE) -> None:
        self.ended = ended


class HttpPlayer(Player):
    """Raises NoAccess when a server behind a URL can be tested no further."""

    def __init__(
        self, setup: Setup, address: Address, known: RevisionProfile, access: Access | None = None
    ) -> None:
        super().__init__(setup)
        self.may_have_harmed_server = False
        """True after a 5xx or a request with no answer, which may be felt in later sessions too."""
        self._client = HttpClient(address, setup.revision, known.catalog, self.actions)
        self._address, self._barrier_method = address, known.barrier
        self._access, self._probed = access or Access(), known != RevisionProfile()
        self._resender = Resender(self._client, self._access, address.authority, probed=self._probed)
        self._waited = 0.0
        """The seconds that refusals have cost the case being played."""
        self._ids, self._grace = Ids(), Grace(0.005)
        self._opened = is_modern(setup.revision)
        """True if no standard handshake is left to do."""
        self._completed: ResponseReader | None = None
        """The case's own `initialize`, once the harness has finished the handshake that it began."""
        self._leaves_streams_open = False
        self._may_be_refused = False
        """True in a case about tokens that needs no session, where the harness itself may have no credentials."""

    def accepts(self, case: Case) -> bool:
        return Setup.of(case) == self.setup and self._ids.are_new(case)

    def receive(self, input: Input) -> None:
        if isinstance(input, HttpInput):
            self._resender.receive(input, self.now)

    def play(self, script: Script, waits: WaitPolicy) -> Steps[Trace]:
        access = self._access
        if access.loss:
            raise NoAccess(access.loss)
        yield from self._stand_by(access.pace.pause)
        after_cut, self._wait_cut_short = self._wait_cut_short, False
        began, self._waited, self._client.reuses_for_steps = self.now, 0.0, access.keeps_connections
        self._client.begin(script.case.capabilities)
        self._may_be_refused = tests_tokens(script.case) and not script.case.handshake
        self.events, ending = self._client.recorder.events, []
        try:
            yield from self._play(script, waits)
        except _Gone as gone:
            ending = [gone.ended]
        self._check_first_step(script.case)
        wait_cut_short = self._wait_cut_short or after_cut
        yield from self._cancel_tasks(waits)
        self._tidy(script.case, gone=bool(ending))
        access.pace.note_case(self._client.started, self.now - began, self._waited)
        return Trace(self.setup, (*self.events, *ending), wait_cut_short)

    def _cancel_tasks(self, waits: WaitPolicy) -> Steps[None]:
        """A task belongs to no connection or session, so nothing else would end it."""
        revision = self.setup.revision
        with contextlib.suppress(_Gone):
            for task in open_tasks(revision, self.events):
                yield from self._request(
                    cancellation(revision, task, self._ids.own()), Session(revision), waits.timeout
                )

    def leave(self) -> Steps[None]:
        client, access = self._client, self._access
        if access.loss:
            return
        self._resender.unreachable, self._resender.leaving = None, True
        sessions = [*access.undeleted, *client.sessions.values()]
        deletes = {client.send_own(ABSENT, one, "DELETE"): one for one in sessions}
        seconds = self._grace.seconds if self.may_have_harmed_server else _DELETE_WAIT
        with contextlib.suppress(_Gone):
            yield from self._until(lambda: all(one.answered for one in deletes), seconds)
        refused = [one for delete, one in deletes.items() if delete.status in (429, 503)]
        access.undeleted = refused[-_MOST_UNDELETED:] if access.by_url else []

    def _stand_by(self, seconds: float) -> Steps[None]:
        if seconds:
            self._access.retries += Retries(seconds=seconds)
            yield from super()._stand_by(seconds)

    def _until(self, done: Callable[[], object], seconds: float) -> Steps[bool]:
        """Streams that the server closed early are resumed meanwhile, and refusals are waited out."""
        client, resender, deadline = self._client, self._resender, self.now + seconds

        def interrupted() -> bool:
            turned_away = resender.unreachable or resender.held
            return bool(done() or turned_away) or any(at < stop for at in client.resume_at.values())

        while True:
            stop = min([deadline, *client.resume_at.values()])
            ran_out = not (yield from super()._until(interrupted, stop - self.now))
            if resender.unreachable:
                raise _Gone(Ended("unreachable", None, resender.unreachable))
            if held := dict(resender.held):
                self._waited += max(held.values())
                yield from self._stand_by(max(held.values()))
                resender.send_again(held)
                deadline = self.now + seconds
                continue
            if done() or (ran_out and stop == deadline):
                return bool(done())
            client.resume(stop if ran_out else self.now)

    def _play(self, script: Script, waits: WaitPolicy) -> Steps[None]:
        if script.case.handshake and not self._opened:
            yield from self._open(waits.timeout)
        while step := (yield from script.take()):
            yield from self._step(step, waits, last=script.is_done)
        yield from self._linger(waits)
        yield from self._await_ends(waits)
        if waits.careful:
            yield from self._listen(SETTLE)
        seen_alive = self.events[-1:] == [Alive()] and not self._half_open
        went_well = seen_alive or all(map(_went_well, self._client.streams))
        # What one session does to the server may show only in the next.
        if waits.careful or not went_well or self._client.named or self._resender.outage:
            running = [one for one in self._client.streams if not one.replied]
            yield from self._barrier(waits.timeout, last=True)
            if any(one.replied and one.open for one in running):
                yield from self._await_ends(waits)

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

    def _open_another(self, name: str, timeout: float) -> Steps[Session | None]:
        """The standard handshake for a session that the case names. None if the server will have no more."""
        client, revision = self._client, self.setup.revision
        new = Session(revision, is_other_users=name == OTHER_USER)
        if new.is_other_users and not self._address.tokens:
            return None
        if is_modern(revision):
            return new
        hello = messages.initialize(revision, parse(self.setup.capabilities), self._ids.own())
        stream = yield from self._request(hello, new, timeout)
        if get(stream.reply, "result") is ABSENT:
            return None
        session = replace(client.session_from(stream), is_other_users=new.is_other_users)
        yield from self._request(messages.envelope(_INITIALIZED), session, timeout)
        return session

    def _step(self, step: Step, waits: WaitPolicy, last: bool) -> Steps[None]:
        client = self._client
        if isinstance(step, Send) and step.session and step.session not in client.named:
            client.named[step.session] = yield from self._open_another(step.session, waits.timeout)
        if isinstance(step, Pause):
            yield from self._pause(step)
        elif isinstance(step, HangUp):
            if latest := next((one for one in reversed(client.streams) if one.open), None):
                client.drop(latest, on_purpose=True)
                self.events.append(HungUp(latest.number))
        elif (filled := client.answers.begin(step)) and (stream := client.send(filled)):
            self._ids.used.update(stream.requests)
            self._access.last_inputs.append(_described(filled))
            if step.wait:
                yield from self._await(stream, filled, waits, last)
                yield from self._await_replay(stream, waits)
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

    def _await_replay(self, stream: ResponseReader, waits: WaitPolicy) -> Steps[None]:
        """A resumed stream may stay open, so it is given time only while it lacks something."""
        seconds = max(waits.linger, 4 * self._grace.seconds)
        if not (yield from self._expect(lambda: stream.has_caught_up, seconds, waits)):
            yield from self._barrier(waits.timeout, last=False)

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
        outage, self._resender.outage = self._resender.outage, None
        # Only a session that has outlived an outage shows that the server was not restarted.
        if outage and not (usable and session.id and stream.status == 200):
            raise _Gone(Ended("unreachable", None, outage))
        if not usable or stream.lost_session:
            hello = messages.initialize(revision, id=self._ids.own())
            stream = yield from self._ask(hello, Session(revision), timeout)
        if not stream.shows_life:
            raise _Gone
        self.events.append(Alive())

    def _ask(self, message: Json, session: Session, timeout: float) -> Steps[ResponseReader]:
        """As `_request`, for one that a server which still lets us in has no reason to refuse."""
        self._note_own(message)
        stream = yield from self._request(message, session, timeout)
        self._check_access(stream, session.revision)
        return stream

    def _request(self, message: Json, session: Session, timeout: float) -> Steps[ResponseReader]:
        """Make a request of the harness's own, and wait for its response."""
        stream, began = self._client.send_own(message, session), self.now
        if (yield from self._until(lambda: stream.answered, timeout)):
            self._grace.note_reply(self.now - began)
            # Its end frees the connection for the next request.
            seconds = 0 if self._leaves_streams_open else self._grace.seconds
            yield from self._until(lambda: not stream.open, seconds)
        self._client.drop(stream)
        return stream

    def _check_access(self, stream: ResponseReader, revision: str) -> None:
        """Raise unless the response to a request of the harness's own, if any, is the MCP server's."""
        access, status, method = self._access, stream.status or 0, stream.subject
        cause = self._address.refusal(status, stream.headers)
        if self._may_be_refused and status in (401, 403):
            return
        if not access.by_url:
            if cause:
                raise _Gone(Ended("unreachable", None, cause))
            return
        where, was_let_in = self._address.authority, self._probed or revision in access.admitted
        if stream.ignored_reply and not stream.replied and not was_let_in:
            kind = f"an event of type {stream.ignored_reply[:40]!r}"
            access.lose(f"{where} sent its reply to {method} as {kind}; clients read only the type 'message'")
        if status in _GATEWAY_ERRORS:
            cause = f"{where} answered HTTP {status} to a plain {method}: the server is down or cut off"
        elif cause and was_let_in:
            cause = f"it no longer lets in a plain {method}: {cause}"
        if cause is None:
            access.admitted |= {revision} if stream.shows_life else set()
        elif was_let_in or status == 401 or not access.admitted:
            is_blamed = status != 401 and bool(self._probed or access.admitted)
            access.lose(cause, name_inputs=is_blamed, wants_token=status == 401)
        else:
            # The probe is trying a revision, and a gateway may refuse those that it does not know.
            raise _Gone(Ended("unreachable", None, cause))

    def _check_first_step(self, case: Case) -> None:
        """A server may let anyone ping, so a loss of access can show only on the case's own requests.

        A later step may be refused for what came before it, and an odd one for being odd.
        """
        first, streams = case.steps[0] if case.steps else None, self._client.streams
        if self._access.by_url and case.handshake and streams and isinstance(first, Send) and not first.http:
            cause = self._address.refusal(streams[0].status or 0, streams[0].headers)
            if streams[0].body == first.data and self._access.is_locked_out(streams[0], case.revision):
                self._access.lose(f"it no longer lets in {streams[0].subject[:100]}: {cause}")

    def _tidy(self, case: Case, *, gone: bool) -> None:
        """Leave the session fit for the next case, or mark it used up."""
        streams = self._client.streams
        # A server may keep the head of a GET's response until it has an event to send.
        failed = any((not one.answered and one.verb != "GET") or (one.status or 0) >= 500 for one in streams)
        self.may_have_harmed_server |= gone or failed
        self._resender.held.clear()
        self._client.drop_all()
        if gone or len(case.steps) > 1 or Truncated() in self.events or any(map(_changes_session, streams)):
            self.reusable = False


def _described(step: Send) -> str:
    http, body = step.http or Http(), step.data[:_SHOWN_BYTES].decode(errors="backslashreplace")
    headers = [
        f"({name}: {value[:40]})" if value is not None else f"(no {name})" for name, value in http.headers
    ]
    return " ".join(filter(None, [http.method, *headers, body + "..." * (len(step.data) > _SHOWN_BYTES)]))


def _changes_session(stream: ResponseReader) -> bool:
    methods = (get(stream.message, "method"), *stream.requests.values())
    sets_level = "logging/setLevel" in methods and (len(methods) > 2 or get(stream.reply, "error") is ABSENT)
    return (
        stream.verb != "POST"
        or stream.lost_session
        or "initialize" in methods
        or sets_level
        or bool(stream.client)
    )


def _went_well(stream: ResponseReader) -> bool:
    """True if the response itself shows that the session is alive, so that no barrier is needed."""
    turned_away = stream.lost_session or stream.status in (401, 403, 407, 429)
    return stream.shows_life and (stream.replied or stream.listening) and not turned_away
