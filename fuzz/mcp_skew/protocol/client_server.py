"""The server that a client under test talks to: it knows which call each request and stream belongs to.

It answers at once whatever a case's steps are not going to answer. It never waits; the player does that.
"""

from collections.abc import Callable
from dataclasses import dataclass

from hypothesis_mcp.case import calls
from hypothesis_mcp.case.client_delivery import Delivery
from hypothesis_mcp.case.headers import LAST_EVENT
from hypothesis_mcp.case.messages import REFUSAL
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, LEGACY, VERSION_KEY
from mcp_skew.model.trace import Event, Message, Reconnected, Setup
from mcp_skew.model.variant import Role, Transport
from mcp_skew.protocol.actions import Action
from mcp_skew.protocol.client_ports import HttpPort, Peer, Port, StdioPort
from mcp_skew.protocol.sse_port import SsePort

_PORTS: dict[Transport, type[Port]] = {
    Transport.STDIO: StdioPort,
    Transport.HTTP: HttpPort,
    Transport.SSE: SsePort,
}
ISSUED = {calls.TASK_ID: ("task", "taskId"), calls.CURSOR: ("nextCursor",)}
"""The marks for what a client gives out, each with its place in a result."""
# The id in the reply on a stream that the caller resumes, as the request was made by an earlier client.
_EARLIER_ID = "earlier"


@dataclass(eq=False)
class Stream:
    """Where messages for the client go. On HTTP it can outlive a connection."""

    peer: Peer | None = None
    lost: Peer | None = None
    """The connection that was dropped, for as long as the client may still come back for the rest."""


@dataclass(eq=False)
class OpenCall(Stream):
    asked: Json = ABSENT
    scripted_method: str | None = None
    """The method of the request that the case's steps answer."""
    scripts_all: bool = False
    """True if they answer every request that comes during it, as for a handshake of several steps."""
    request: Json = ABSENT
    is_owed_reply: bool = False
    invites_more: bool = False
    """True if its latest reply has a cursor or asks for input."""
    outcome: Json = ABSENT

    @property
    def ended(self) -> bool:
        return self.outcome is not ABSENT

    def needs_us(self) -> bool:
        return self.is_owed_reply or self.ended


class ScriptedServer:
    def __init__(self, setup: Setup, actions: list[Action], record: Callable[[Event], None]) -> None:
        self._offered, self._record = setup.revision, record
        self.port = _PORTS[setup.transport](actions, record, self._heard, self._wants_stream)
        self.revision = setup.revision
        """The one in use, which is an older one after the client has fallen back."""
        self.capabilities: Json = {}
        self.call = OpenCall(outcome={})
        """The latest."""
        self.named: dict[str, OpenCall] = {}
        """Those that go on while later calls are made."""
        self.standalone: Stream | None = None
        """None if a GET is to be refused."""
        self.answered: list[Json] = []
        """The ids of our own requests that the client has answered."""
        self.issued: dict[str, Json] = {}
        """What the client has given out in its answers, by the mark that stands for it."""
        self.notified: list[Json] = []
        """The methods of the client's notifications."""

    def _heard(self, message: Json, peer: Peer) -> None:
        if not calls.is_request(message):
            if (method := get(message, "method")) is ABSENT:
                self.answered.append(get(message, "id"))
                given = {mark: get(message, "result", *path) for mark, path in ISSUED.items()}
                self.issued |= {mark: one for mark, one in given.items() if isinstance(one, str)}
            else:
                self.notified.append(method)
            return
        if message["method"] == "initialize":
            self.revision = min(self._offered, LEGACY[-1])
            self.capabilities = get(message, "params", "capabilities")
        elif get(message, "params", "_meta", VERSION_KEY) is not ABSENT:
            self.revision = self._offered if message["method"] == "server/discover" else self.revision
            self.capabilities = get(message, "params", "_meta", CAPABILITIES_KEY)
        # Only the latest call can be told from the others by its method, so only it gets retries and pages.
        has_begun = self.call.scripts_all and self.call.request is not ABSENT
        if self.call.scripted_method and (has_begun or message["method"] == self.call.scripted_method):
            self.call.request, self.call.is_owed_reply, self.call.peer = message, True, peer
        else:
            self.answer_plainly(message, peer)

    def answer_plainly(self, request: Json, peer: Peer) -> None:
        method = request["method"]
        known = method in (*calls.PARAMS, calls.wire_method(calls.CONNECT, self.revision))
        refusal = {"jsonrpc": "2.0", "id": request["id"]} | REFUSAL
        message = calls.plain_reply(request, self.revision) if known else refusal
        self._record(Message(Role.SERVER, data := encode(message), message))
        status = 400 if method == "server/discover" and not known else 200
        if isinstance(self.port, HttpPort) and peer.head and peer.head.method == "GET" and not peer.stream:
            self.port.begin_stream(peer)
        self.port.answer(peer, data, Delivery(status=status))

    def _wants_stream(self, peer: Peer) -> None:
        last_id = dict(peer.head.headers if peer.head else ()).get(LAST_EVENT.lower())
        streams: list[Stream] = [self.call, *self.named.values()] if last_id is not None else []
        waiting = [(one, one.lost) for one in (*streams, self.standalone) if one and one.lost]
        # A wrong id is for a rule to blame, so it too resumes a stream.
        waiting.sort(key=lambda pair: pair[1].last_event_id != last_id)
        if waiting:
            self._reconnect(*waiting[0], peer)
        elif (
            last_id is not None and get(self.call.asked, "resume_from") is not ABSENT and not self.call.ended
        ):
            self.call.request = {"id": _EARLIER_ID, "method": self.call.asked["op"]}
            self.call.is_owed_reply, self.call.peer = True, peer
        elif self.standalone and self.standalone.peer is None and isinstance(self.port, HttpPort):
            self.standalone.peer = peer
            self.port.begin_stream(peer)
        else:
            self.port.answer(peer, b"", Delivery(status=405))

    def _reconnect(self, stream: Stream, lost: Peer, peer: Peer) -> None:
        stream.peer, stream.lost = peer, None
        peer.last_event_id, peer.retry_ms = lost.last_event_id, lost.retry_ms
        # The connection was dropped after its request came, so this errs only on the long side.
        self._record(Reconnected(peer.key, lost.key, round((peer.heard_at - lost.heard_at) * 1000)))
