"""Write an exchange with a reference server as a trace, and judge it."""

import json

from hypothesis_mcp.case.messages import envelope, request
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import ABSENT, encode, parse
from hypothesis_mcp.spec.revisions import (
    REVISIONS,
    V2025_11_25,
)
from hypothesis_mcp.spec.schema import VENDORED
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.model.trace import (
    Alive,
    Event,
    Message,
    Setup,
    Trace,
)
from mcp_skew.model.variant import Role, Transport
from mcp_skew.oracle.rules import RULES, apply, view_of
from mcp_skew.oracle.rules.fidelity import REFERENCE
from mcp_skew.reference.declaration import declaration

DATA = declaration()
FIDELITY = {name for name, rule in RULES.items() if rule.needs == REFERENCE}
CAPABLE = {"sampling": {}, "roots": {}, "elicitation": {}}
FEATURES = {name: {"listChanged": True} for name in ("tools", "prompts", "resources")}
# Only the low-level API can set these on each result.
HIGH_LEVEL = ("/server/results", "/server/capabilities", "/server/caching", "/server/fixedLists")
CATALOG = Catalog(
    *(
        [{"name": name} | one for name, one in own.items()]
        for own in (DATA.tools, DATA.prompts, DATA.resources)
    )
)
WIRE = ("title", "description", "annotations", "icons", "_meta", "inputSchema", "outputSchema")


class Server(dict):
    """A message from the server. Any other is the client's."""


def trace_of(*said, revision=V2025_11_25, handshake=True, transport=Transport.STDIO):
    events = []
    for one in said:
        data = one if isinstance(one, bytes | Event) else encode(one)
        sender = Role.SERVER if isinstance(one, Server) else Role.CLIENT
        events.append(one if isinstance(one, Event) else Message(sender, data, parse(data)))
    return Trace(
        Setup(revision, transport, handshake=handshake, capabilities=encode(CAPABLE)), (*events, Alive())
    )


def profile(omitted=(), capabilities=None):
    known = RevisionProfile(FEATURES | {"logging": {}, "completions": {}} | (capabilities or {}), CATALOG)
    return Profile(dict.fromkeys(REVISIONS, known), omitted=frozenset((*HIGH_LEVEL, *omitted)))


def judged(*said, omitted=(), of=None, capabilities=None, **options):
    return apply(view_of(trace_of(*said, **options), of or profile(omitted, capabilities), VENDORED))


def faults(*said, **options):
    return [one for one in judged(*said, **options).failures if one.cause.rule in FIDELITY]


def summaries(*said, **options):
    return [one.summary for one in faults(*said, **options)]


def passes(rule, *said, **options):
    judgement = judged(*said, **options)
    return rule in judgement.exercised and not [
        one for one in judgement.failures if one.cause.rule in FIDELITY
    ]


def call(name, id=1, meta=None, revision=V2025_11_25, **arguments):
    params = {"name": name, "arguments": arguments} | ({"_meta": meta} if meta else {})
    return request(revision, "tools/call", params, id)


def reply(result, id=1):
    return Server(jsonrpc="2.0", id=id, result=result)


def error(id=1, code=-32602, message="No.", **more):
    return Server(jsonrpc="2.0", id=id, error={"code": code, "message": message, **more})


def text(value, id=1, **more):
    said = value if isinstance(value, str) else json.dumps(value)
    return reply({"content": [{"type": "text", "text": said}], **more}, id)


def notice(method, **params):
    return Server(envelope(f"notifications/{method}", params))


def read(uri):
    return envelope("resources/read", {"uri": uri})


def contents(uri, value, kind="application/json"):
    said = value if isinstance(value, str) else json.dumps(value)
    return reply({"contents": [{"uri": uri, "mimeType": kind, "text": said}]})


def listing(*names, id=1, **changed):
    def tool(name):
        own = {key: one for key, one in DATA.tools[name].items() if key in WIRE}
        whole = {"name": name, "inputSchema": {"type": "object"}} | own | changed
        return {key: one for key, one in whole.items() if one is not ABSENT}

    listed = [tool(name) for name in names]
    return envelope("tools/list", id=id), reply({"tools": listed}, id)


def all_but(*names):
    return [f"/tools/{name}" for name in DATA.tools if name not in names]
