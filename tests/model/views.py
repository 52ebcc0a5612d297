"""Views of traces built by hand, against a profile of the model that takes no process to learn."""

from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import encode, parse
from hypothesis_mcp.spec.methods import LISTS
from hypothesis_mcp.spec.revisions import REVISIONS
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.model.trace import Alive, Message, Setup, Trace
from mcp_skew.model.variant import Role
from mcp_skew.oracle.server_view import ServerView
from model import features
from model.core import Options

_SHAPE = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
CAPABILITIES = {feature: {} for feature in Options().features}
LISTED = [
    [{"name": "measure", "inputSchema": _SHAPE, "outputSchema": {"properties": {"length": {"minimum": 0}}}}],
    [features.PROMPT],
    [{"uri": "model://readme"}],
    [{"uriTemplate": features.NOTES + "{topic}"}],
]


def profile(capabilities=CAPABILITIES, listed=LISTED, revisions=REVISIONS):
    return Profile(
        dict.fromkeys(revisions, RevisionProfile(capabilities, Catalog(*listed), frozenset(LISTS)))
    )


def view_of_turns(revision, *turns, handshake=True, of=None, end=None):
    """Each turn is what was sent and then what came back, as JSON or as bytes."""
    events = []
    for turn in turns:
        for index, said in enumerate(turn):
            data = said if isinstance(said, bytes) else encode(said)
            events.append(Message(Role.SERVER if index else Role.CLIENT, data, parse(data)))
    return ServerView(
        Trace(Setup(revision, handshake=handshake), (*events, end or Alive())), of or profile(), VENDORED
    )
