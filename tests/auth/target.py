"""The model OAuth client as a target of the harness, in memory and on a virtual clock."""

from auth import model_client
from clients.target import ClientLink
from hypothesis_mcp.spec.revisions import REVISIONS
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.model.variant import AUTH_MODE, Role, Transport
from mcp_skew.protocol.oauth.player import AuthPlayer
from model.virtual import virtual_runner

# Only what URLs claim; nothing listens there.
PORTS = (8001, 8002, 8003)


def runner_of(fault="", name="model"):
    def connect(setup, known):
        return AuthPlayer(setup, PORTS), ClientLink(fault, model_client.main)

    profile = Profile(dict.fromkeys(REVISIONS[1:], RevisionProfile()))
    return virtual_runner(connect, Role.CLIENT, Transport.HTTP, mode=AUTH_MODE, name=name, profile=profile)
