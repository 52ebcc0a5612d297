"""A correct Streamable HTTP client, which differs from one only where a step says so."""

import re
from dataclasses import dataclass, replace
from itertools import count
from typing import Final

from hypothesis_mcp.case import Http, Send
from hypothesis_mcp.case.headers import CHUNKED, LAST_EVENT, SESSION, standard_headers
from hypothesis_mcp.case.tokens import AUTHORIZATION, METADATA, Token, is_about_tokens
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import ABSENT, Json, get
from hypothesis_mcp.spec.revisions import LEGACY, V2025_11_25, is_modern
from mcp_skew.model.trace import Event, Headers, HttpRequest, Message, Resent, SseEvent, Truncated
from mcp_skew.model.variant import Role
from mcp_skew.protocol.actions import (
    Action,
    DropRequest,
    RawRequest,
    ResponseData,
    ResponseEnd,
    ResponseHead,
    StartRequest,
)
from mcp_skew.protocol.address import Address, as_header, header
from mcp_skew.protocol.answers import AnswerQueue
from mcp_skew.protocol.responses import Recorder, ResponseReader
from mcp_skew.protocol.tokens import made_up, target_of
from mcp_skew.protocol.well_known import bearer_challenge

# Per case; each may take a connection.
MAX_ANSWERS: Final = 64

_MARK = re.compile(r"\$(SESSION|LAST_EVENT|EVENT_[1-9][0-9]{0,3}|[A-Z_]+_TOKEN)")


@dataclass(frozen=True)
class Session:
    """What a client holds from a handshake."""

    revision: str
    id: str | None = None
    is_other_users: bool = False


class HttpClient:
    def __init__(self, address: Address, revision: str, catalog: Catalog, actions: list[Action]) -> None:
        self.session = Session(revision)
        self.sessions: dict[str, Session] = {}
        """Every session that the server has opened for us, by id."""
        self.opened_by: ResponseReader | None = None
        """The case's own `initialize`, if that is where the session came from."""
        self.resume_at: dict[ResponseReader, float] = {}
        """When to reconnect to each stream that the server closed before its response."""
        self._address, self._catalog, self._actions = address, catalog, actions
        self._keys = count(1)
        self._live: dict[int, ResponseReader] = {}
        self.reuses_for_steps = True
        """False to give each request of a case a new connection, even one that could be repeated."""
        self.begin(b"{}")

    def begin(self, capabilities: bytes) -> None:
        """Start on a new case."""
        self.recorder, self.answers, self._answered = Recorder(), AnswerQueue(capabilities), 0
        self.named: dict[str, Session | None] = {}
        """The sessions that the case has named so far. None for one that the server would not open."""
        self.streams: list[ResponseReader] = []
        """The case's own, in order."""
        self.started = 0
        """How many requests the case has taken, with the harness's own and without repeats."""
        self._sent: dict[ResponseReader, tuple[RawRequest, list[Event]]] = {}
        """The latest request of each stream, and the events that recorded it."""

    def send(self, step: Send) -> ResponseReader | None:
        """Start a step's request, and record it. None if it names a value that has not come."""
        held = self.named.get(step.session) if step.session else self.session
        if held is None or (override := self._filled(step.http or Http(), held)) is None:
            return None
        target = target_of(override.to, self._address, self._named_metadata()) if override.to else None
        if override.to and target is None:
            return None
        begins_session = get(step.message, "method") == "initialize"
        # Metadata is for those who have no session.
        session = replace(held, id=None) if begins_session or override.to in METADATA else held
        request, shown = self._compose(step, override, session)
        request, number = replace(request, target=target), len(self.streams) + 1
        url = self._address.url_at(target) if is_about_tokens(step.http) else ""
        events: list[Event] = [HttpRequest(number, request.method, shown, step.http, step.session, url)]
        if step.data:
            events.append(Message(Role.CLIENT, step.data, step.message, number))
        stream, last = self._reader(number, request, step, held, self.recorder), header(shown, LAST_EVENT)
        origins = (one for one in self.streams if one.client == step.session and last in one.event_ids)
        stream.origin = next(((one, one.event_ids[str(last)]) for one in origins), None)
        self.streams.append(stream)
        self._start(stream, request, events)
        return stream

    def _named_metadata(self) -> str | None:
        """The resource metadata that the case's first 401 names."""
        refusals = (one.headers for one in self.streams if one.status == 401)
        said = ", ".join(value for name, value in next(refusals, ()) if name == "www-authenticate")
        return (bearer_challenge(said) or {}).get("resource_metadata")

    def send_own(self, message: Json, session: Session, method: str = "POST") -> ResponseReader:
        """Start a request of the harness's own, which is not recorded."""
        step = Send(b"") if message is ABSENT else Send.json(message)
        request, _ = self._compose(step, Http(method), session)
        self._start(stream := self._reader(0, request, step, session, Recorder()), request, [])
        return stream

    def stream_of(self, key: int) -> ResponseReader | None:
        """None once the stream has been dropped."""
        return self._live.get(key)

    def take_back(self, stream: ResponseReader, reason: str) -> None:
        """Undo a stream's latest request, which was turned away, so that it can be sent again.

        Its events leave the trace, and return when it does, as that is the order that the server sees.
        """
        self.drop(stream)
        stream.open, events = True, stream.recorder.events
        if not stream.is_resuming:
            stream.reset()
            events[:] = [e for e in events if isinstance(e, Resent) or not _belongs(e, stream)]
        events.append(Resent(stream.number, reason))

    def send_again(self, stream: ResponseReader) -> None:
        """On a new connection."""
        request, events = self._sent[stream]
        stream.recorder.events += events
        self._connect(request, stream, may_reuse=False)

    def receive(self, input: ResponseHead | ResponseData | ResponseEnd, now: float) -> None:
        if (stream := self._live.get(input.key)) is None:
            return
        if isinstance(input, ResponseHead):
            stream.head(input.status, input.headers, input.redirects)
        elif isinstance(input, ResponseData):
            stream.data(input.data)
        elif (retry := self._live.pop(input.key).end(complete=input.complete)) is not None:
            self.resume_at[stream] = now + retry
        if stream.opens_session and (given := self.session_from(stream)).id is not None:
            self.sessions[given.id] = given
        if not stream.open:
            self.drop(stream)

    def resume(self, now: float) -> None:
        for stream in [stream for stream, at in self.resume_at.items() if at <= now]:
            del self.resume_at[stream]
            session = Session(V2025_11_25, header(stream.headers, SESSION) or stream.session)
            request, _ = self._compose(Send(b""), Http("GET", ((LAST_EVENT, stream.last_event),)), session)
            self._start(stream, request, [])

    def drop(self, stream: ResponseReader, *, on_purpose: bool = False) -> None:
        if self.resume_at.pop(stream, None) is not None and stream.open and not on_purpose:
            # Its reply may be waiting for a retry that comes later than we can stay.
            stream.truncate()
        stream.open = False
        if self._live.pop(stream.key, None):
            self._actions.append(DropRequest(stream.key))

    def drop_all(self) -> None:
        for stream in [*self._live.values(), *self.resume_at]:
            self.drop(stream)

    def session_from(self, stream: ResponseReader) -> Session:
        """What the response to an `initialize` gives the client to hold."""
        version = get(stream.reply, "result", "protocolVersion")
        revision = version if version in LEGACY else self.session.revision
        return Session(revision, header(stream.headers, SESSION))

    def _filled(self, http: Http, session: Session) -> Http | None:
        if not (wanted := {mark for _, value in http.headers for mark in _MARK.findall(value or "")}):
            return http
        events = [one for one in self.recorder.events if isinstance(one, SseEvent) and one.id]
        # Only a first delivery is numbered, so that resuming does not move the numbers.
        resumed = {one.number for one in self.streams if one.origin}
        numbered = enumerate((one for one in events if one.stream not in resumed), 1)
        held: dict[str, str | None] = {f"EVENT_{number}": as_header(str(one.id)) for number, one in numbered}
        held |= {"SESSION": session.id, "LAST_EVENT": as_header(str(events[-1].id)) if events else None}
        held |= {mark[1:]: token for mark, token in (self._address.tokens or made_up(None)).items()}
        if any(held.get(mark) is None for mark in wanted):
            return None
        filled = (
            (name, value and _MARK.sub(lambda mark: str(held[mark[1]]), value))
            for name, value in http.headers
        )
        return replace(http, headers=tuple(filled))

    def _compose(self, step: Send, override: Http, session: Session) -> tuple[RawRequest, Headers]:
        """The request, and those of its headers that may be shown."""
        usual = [("Host", self._address.authority), ("User-Agent", "mcp-skew")]
        # With no such header, any coding would be acceptable (RFC 9110, 12.5.3).
        usual.append(("Accept-Encoding", "identity"))
        usual += standard_headers(session.revision, step.message, self._catalog)
        if step.data or override.method == "POST":
            usual += [("Content-Length", str(len(step.data)))] * (CHUNKED not in override.headers)
        else:
            usual = [pair for pair in usual if pair[0] != "Content-Type"]
        if session.id is not None:
            usual.append((SESSION, session.id))
        changed = override.headers
        if override.to and not is_about_tokens(override):
            # The user's token is for the MCP endpoint alone, whatever an edited case says.
            changed = (*changed, (AUTHORIZATION, None))
        if session.is_other_users and (token := self._address.tokens.get(Token.OTHER_USERS)):
            changed = (*changed, (AUTHORIZATION, f"Bearer {token}"))
        sent, shown = self._address.with_secrets(usual, changed)
        plain = not override.headers and override.method in ("POST", "GET", "DELETE")
        return RawRequest(override.method, sent, step.data, plain), shown

    def _reader(
        self, number: int, request: RawRequest, step: Send, session: Session, recorder: Recorder
    ) -> ResponseReader:
        resumable = session.revision == V2025_11_25
        return ResponseReader(number, request.method, step, session.id, recorder, self._heard, resumable)

    def _start(self, stream: ResponseReader, request: RawRequest, events: list[Event]) -> None:
        self.started += 1
        self._sent[stream] = request, events
        stream.recorder.events += events
        # A reused connection may close just as it is taken up, and then only a repeat can be answered.
        may_reuse = stream.is_own or (stream.is_repeatable and self.reuses_for_steps)
        self._connect(request, stream, may_reuse=may_reuse)

    def _connect(self, request: RawRequest, stream: ResponseReader, *, may_reuse: bool) -> None:
        stream.key = next(self._keys)
        self._live[stream.key] = stream
        self._actions.append(StartRequest(stream.key, request, may_reuse))

    def _heard(self, stream: ResponseReader, message: Json) -> None:
        recorded = stream.recorder is self.recorder
        if "method" not in message and recorded:
            self.answers.note(message)
            if stream.opens_session and "result" in message and not stream.client:
                given, held = self.session_from(stream), self.session
                revision = held.revision if is_modern(held.revision) else given.revision
                self.session, self.opened_by = Session(revision, given.id or held.id), stream
        if "method" not in message or "id" not in message:
            return
        self._answered += 1
        if self._answered > MAX_ANSWERS:
            self.recorder.events += [Truncated()] * (self._answered == MAX_ANSWERS + 1)
        elif not recorded:
            # The case's scripted answers are not for requests that it did not cause.
            self.send_own(AnswerQueue(b"{}").answer(message), self.session)
        elif (answer := self.answers.answer(message)) is not None:
            self.send(Send.json(answer, session=stream.client))


def _belongs(event: Event, stream: ResponseReader) -> bool:
    return getattr(event, "stream", None) == stream.number
