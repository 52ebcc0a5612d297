"""A correct Streamable HTTP client, which departs from correctness only where a step says so."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from hypothesis_mcp.case import Case, Http, Send
from hypothesis_mcp.case.headers import LAST_EVENT, SESSION, standard_headers
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import ABSENT, Json, get
from hypothesis_mcp.spec.revisions import LEGACY, V2025_11_25, is_modern
from mcp_skew.model.trace import HttpRequest, Message, SseEvent, Truncated
from mcp_skew.model.variant import Role
from mcp_skew.protocol.answers import AnswerQueue
from mcp_skew.protocol.responses import Recorder, ResponseReader
from mcp_skew.targets import TargetError
from mcp_skew.transport.endpoint import Endpoint, Headers, Unreachable, as_header
from mcp_skew.transport.http_server import Host
from mcp_skew.transport.streamable_http import RawRequest, Sockets, header

# Per case; each may take a connection.
MAX_ANSWERS: Final = 64


@dataclass(frozen=True)
class Identity:
    """What a client holds from a handshake."""

    revision: str
    session: str | None = None


class Client:
    def __init__(self, endpoint: Endpoint, host: Host | None, first: Case, catalog: Catalog) -> None:
        self.identity = Identity(first.revision)
        self.given: dict[str, Identity] = {}
        """Every session that the server has opened for us."""
        self.opened_by: ResponseReader | None = None
        """The case's own `initialize`, if that is where the identity came from."""
        self.recorder = Recorder()
        self.streams: list[ResponseReader] = []
        """The case's own, in order."""
        self.answers = AnswerQueue(first)
        self.clock = endpoint.clock
        self._endpoint = endpoint
        self._sockets: Sockets = endpoint.carrier() if endpoint.carrier else Sockets(endpoint, host)
        self._catalog = catalog
        self._live: list[ResponseReader] = []
        self._resume_at: dict[ResponseReader, float] = {}
        self._answers = 0

    def begin(self, case: Case, timeout: float) -> None:
        self.recorder, self.streams, self.answers, self._answers = Recorder(), [], AnswerQueue(case), 0
        self._sockets.timeout = timeout

    def send(self, step: Send) -> ResponseReader | None:
        """Start a step's request, on the record. None if it names a value that has not come."""
        opens = get(step.message, "method") == "initialize"
        identity = Identity(self.identity.revision) if opens else self.identity
        if (departure := self._filled(step.http or Http())) is None:
            return None
        request, shown = self._compose(step, departure, identity)
        number = len(self.streams) + 1
        self.recorder.events.append(HttpRequest(number, request.method, shown, step.http))
        if step.data:
            self.recorder.events.append(Message(Role.CLIENT, step.data, step.message, number))
        stream = self._start(number, request, step.message, self.identity, self.recorder)
        self.streams.append(stream)
        return stream

    def send_own(self, message: Json, identity: Identity, method: str = "POST") -> ResponseReader:
        """Start a request of the harness's own, off the record."""
        step = Send(b"") if message is ABSENT else Send.json(message)
        return self._start(0, self._compose(step, Http(method), identity)[0], message, identity, Recorder())

    def wait(self, done: Callable[[], bool], seconds: float) -> bool:
        deadline = self.clock() + seconds
        while not done():
            now = self.clock()
            self._sockets.poll(max(0, min([deadline, *self._resume_at.values()]) - now))
            self._tend()
            # Judged by the time before the poll, so that a stall of our own cannot pass for silence.
            if now >= deadline:
                return done()
        return True

    def drop(self, stream: ResponseReader) -> None:
        if self._resume_at.pop(stream, None) is not None and stream.open:
            # Its reply may be waiting for a retry that comes later than we can stay.
            stream.truncate()
        stream.open = False
        self._sockets.drop(stream)

    def hang_up(self, stream: ResponseReader) -> None:
        self._resume_at.pop(stream, None)
        self.drop(stream)

    def drop_all(self) -> None:
        while self._live:
            self.drop(self._live.pop())

    def close(self) -> None:
        self._sockets.close()

    def identity_from(self, stream: ResponseReader) -> Identity:
        """What the response to an `initialize` gives the client to hold."""
        version = get(stream.reply, "result", "protocolVersion")
        revision = version if version in LEGACY else self.identity.revision
        return Identity(revision, header(stream.headers, SESSION.lower()))

    def refusal(self, stream: ResponseReader) -> str | None:
        """Why a correct request could not reach the server proper, if it could not."""
        status, location = stream.status or 0, header(stream.headers, "location")
        where = f"{self._endpoint.authority} answered HTTP {status}"
        if status in (401, 403):
            return f"{where}; give it valid credentials with --header 'Authorization: ...'"
        if status == 429:
            return f"{where}; slow down with --rate"
        if not 300 <= status < 400 or location is None:
            return None
        if self._endpoint.within_origin(self._endpoint.target, location, None) is None:
            return f"{where}, a redirect to another origin, which is not followed; give that as --url"
        return f"{where}, a redirect that loops or would lose the request's body"

    def _filled(self, http: Http) -> Http | None:
        if not any("$" in (value or "") for _, value in http.headers):
            return http
        ids = (event.id for event in reversed(self.recorder.events) if isinstance(event, SseEvent))
        last_event = next((as_header(id) for id in ids if id), None)
        headers = []
        for name, value in http.headers:
            for mark, held in (("$SESSION", self.identity.session), ("$LAST_EVENT", last_event)):
                if value and mark in value:
                    if held is None:
                        return None
                    value = value.replace(mark, held)
            headers.append((name, value))
        return Http(http.method, tuple(headers))

    def _compose(self, step: Send, departure: Http, identity: Identity) -> tuple[RawRequest, Headers]:
        """The request, and those of its headers that may be shown."""
        usual = [("Host", self._endpoint.authority), ("User-Agent", "mcp-skew")]
        usual += standard_headers(identity.revision, step.message, self._catalog)
        if step.data or departure.method == "POST":
            usual.append(("Content-Length", str(len(step.data))))
        else:
            usual = [pair for pair in usual if pair[0] != "Content-Type"]
        if identity.session is not None:
            usual.append((SESSION, identity.session))
        displaced = {name.lower() for name, _ in departure.headers}
        secrets = [pair for pair in self._endpoint.secrets if pair[0].lower() not in displaced]
        displaced |= {name.lower() for name, _ in secrets}
        kept = [pair for pair in usual if pair[0].lower() not in displaced]
        added = [(name, value) for name, value in departure.headers if value is not None]
        plain = not departure.headers and departure.method in ("POST", "GET", "DELETE")
        # Secrets go before a step's headers, whose bytes could push what follows into an echoed body.
        return RawRequest(departure.method, (*kept, *secrets, *added), step.data, plain), (*kept, *added)

    def _start(
        self, number: int, request: RawRequest, message: Json, held: Identity, recorder: Recorder
    ) -> ResponseReader:
        stream = ResponseReader(
            number,
            request,
            message,
            held.session,
            recorder,
            self._hear,
            resumable=held.revision == V2025_11_25,
        )
        try:
            self._sockets.start(request, stream)
        except Unreachable as error:
            self._first_exchange(str(error))
            raise
        self._live.append(stream)
        return stream

    def _first_exchange(self, failure: str | None) -> None:
        untried, self._endpoint.untried = self._endpoint.untried, False
        if untried and failure:
            raise TargetError(failure)

    def _tend(self) -> None:
        for stream in self._live:
            if stream.status is not None and self._endpoint.untried:
                self._first_exchange(self.refusal(stream) if stream.request.plain else None)
            if stream.status is not None and get(stream.message, "method") == "initialize":
                identity = self.identity_from(stream)
                if identity.session is not None:
                    self.given[identity.session] = identity
            if not stream.open:
                self.drop(stream)
            elif stream.retry_after is not None:
                self._resume_at[stream], stream.retry_after = self.clock() + stream.retry_after, None
        self._live = [stream for stream in self._live if stream.open]
        for stream in [stream for stream, at in self._resume_at.items() if at <= self.clock()]:
            del self._resume_at[stream]
            identity = Identity(V2025_11_25, header(stream.headers, SESSION.lower()) or stream.session)
            resumption = Http("GET", ((LAST_EVENT, stream.last_event),))
            self._sockets.start(self._compose(Send(b""), resumption, identity)[0], stream)

    def _adopt(self, stream: ResponseReader) -> None:
        given = self.identity_from(stream)
        revision = self.identity.revision if is_modern(self.identity.revision) else given.revision
        self.identity = Identity(revision, given.session or self.identity.session)
        self.opened_by = stream

    def _hear(self, stream: ResponseReader, message: Json) -> None:
        recorded = stream.recorder is self.recorder
        if "method" not in message:
            if recorded:
                self.answers.note(message)
            if recorded and get(stream.message, "method") == "initialize" and "result" in message:
                self._adopt(stream)
            return
        if "id" not in message:
            return
        self._answers += 1
        if self._answers > MAX_ANSWERS:
            if self._answers == MAX_ANSWERS + 1:
                self.recorder.events.append(Truncated())
        elif recorded:
            if (answer := self.answers.answer(message)) is not None:
                self.send(Send.json(answer))
        else:
            # The case's scripted answers are not for requests that it did not cause.
            self.send_own(AnswerQueue(Case(V2025_11_25, ())).answer(message), self.identity)
