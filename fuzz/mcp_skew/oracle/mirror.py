"""Read the requests that a client serves as if it were a server, so that one rule can judge either side."""

from functools import lru_cache

from hypothesis_mcp.case import calls
from hypothesis_mcp.jsontext import ABSENT, get
from hypothesis_mcp.spec.methods import Sender
from hypothesis_mcp.spec.schema import RevisionSchema, Spec
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.model.trace import Alive, Event, Message, Setup, Trace
from mcp_skew.model.variant import Role
from mcp_skew.oracle.client_view import ClientView
from mcp_skew.oracle.server_view import ServerView

_OTHER: dict[Sender, Sender] = {"client": "server", "server": "client", "embedded": "embedded"}


class _MirroredSchema(RevisionSchema):
    def has(self, method: str, sender: Sender) -> bool:
        return super().has(method, _OTHER[sender])


@lru_cache(maxsize=8)
def _mirrored(schema: RevisionSchema) -> RevisionSchema:
    return _MirroredSchema(schema.revision, schema.defs)


class _MirroredSpec(Spec):
    def __init__(self, schema: RevisionSchema) -> None:
        super().__init__()
        self._schema = _mirrored(schema)

    def __getitem__(self, revision: str) -> RevisionSchema:
        return self._schema


@lru_cache(maxsize=1)
def as_server(view: ClientView) -> ServerView:
    """It lacks the client's own requests with their replies, and the notifications that its caller sent."""
    ordered = {call.op for call in view.calls}
    events: list[Event] = []
    for one in (one for one in view.trace.events if isinstance(one, Message)):
        method = get(one.message, "method")
        if one.sender is Role.SERVER:
            events += [Message(Role.CLIENT, one.data, one.message)] * (method is not ABSENT)
        elif method is ABSENT:
            events.append(Message(Role.SERVER, one.data, one.message))
        elif isinstance(method, str) and method not in ordered and not calls.is_request(one.message):
            # On HTTP it keeps its own connection, which tells a rule that it may have been overtaken.
            events.append(Message(Role.SERVER, one.data, one.message, one.stream))
    trace = Trace(Setup(view.revision), (*events, *[Alive()] * view.stayed_open))
    profile = Profile({view.revision: RevisionProfile(view.declared)})
    return ServerView(trace, profile, _MirroredSpec(view.schema))
