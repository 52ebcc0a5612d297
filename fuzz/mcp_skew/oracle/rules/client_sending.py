"""The messages that a client sends."""

from itertools import dropwhile, pairwise, takewhile

from hypothesis_mcp.case import calls
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, items, json_type, pointer, put, same, walk
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.methods import LISTS, METHODS, is_notification
from hypothesis_mcp.spec.revisions import (
    CAPABILITIES_KEY,
    CLIENT_INFO_KEY,
    LEGACY,
    V2025_03_26,
    V2025_06_18,
    VERSION_KEY,
)
from mcp_skew.model.identity import Token
from mcp_skew.model.trace import Message
from mcp_skew.model.variant import Role
from mcp_skew.oracle.client_view import ClientView, has_initialize
from mcp_skew.oracle.envelope import EnvelopeFlaw, envelope_flaws
from mcp_skew.oracle.registry import PASS, Breach, Checks, Precondition, Skipped, about, show
from mcp_skew.oracle.rules import clauses
from mcp_skew.oracle.rules.clauses import META, MODERN, PAGINATION, REQUESTS, since
from mcp_skew.oracle.rules.client_common import PROGRESS_FLOW, is_lawful_call
from mcp_skew.oracle.rules.common import VALID_SCRIPT, client_rule
from mcp_skew.oracle.strengths import IMPLIED_VIOLATION, MUST, SHOULD
from mcp_skew.oracle.syntax import META_KEY
from mcp_skew.oracle.traits import ServerDefect, Topic

_RETRIES = "basic/patterns/mrtr#client-requirements-basic-workflow"
_EXTENSIONS = "basic/versioning#extension-negotiation"
_STDIN = "basic/transports/stdio#sending-messages"
_NO_FALLBACK = Precondition(lambda view: not view.fell_back, "the client fell back to a legacy revision")


class ClientFlaw(Token):
    NO_ENVELOPE = "no JSON-RPC envelope", 'no "jsonrpc":"2.0"'
    METHOD = "a method that is not a client's", "a method that clients do not send"
    ID = "a bad id", "a missing, unexpected or invalid id"
    PARAMS = "bad params at {}", "invalid params at {}"
    OUTCOME = "not exactly one of result and error", "both result and error, or neither"
    ERROR = "a malformed error", "a malformed error"
    UNASKED = "a result that nothing asked for", "a result that nothing asked for"
    RESULT = "a bad result at {}", "an invalid result at {}"
    PING_RESULT = "a result of ping that is not empty", "a result of ping that is not empty"
    ROOT = "a root that is no file", "a root that is not a file:// URI"


# The other flaws of an envelope are found below, against the method's own schema.
_FROM_ENVELOPE = {EnvelopeFlaw.VERSION: ClientFlaw.NO_ENVELOPE, EnvelopeFlaw.OUTCOME: ClientFlaw.OUTCOME}
_FROM_ENVELOPE |= {EnvelopeFlaw.ERROR_CODE: ClientFlaw.ERROR, EnvelopeFlaw.ERROR_MESSAGE: ClientFlaw.ERROR}
# The flaws that the clause on messages does not cover.
_GROUNDS = dict.fromkeys(
    (ClientFlaw.METHOD, ClientFlaw.PARAMS, ClientFlaw.RESULT), (IMPLIED_VIOLATION, clauses.SCHEMA)
)
_GROUNDS |= {
    ClientFlaw.PING_RESULT: (MUST, METHODS["ping"].page),
    ClientFlaw.ROOT: (MUST, "client/roots#root"),
}

Flawed = tuple[ClientFlaw, str] | None
"""A flaw, with the JSON pointer for its braces."""


@client_rule("client-message-valid", MUST, clauses.CLIENT_MESSAGES, needs="any message")
@about(requires=(_NO_FALLBACK,))
def message_valid(view: ClientView) -> Checks:
    """All that a client sends is a message of the negotiated revision that fits its schema; roots are files."""
    for line in view.trace.sent_by(Role.CLIENT):
        batch = isinstance(line.message, list) and line.message and view.revision == V2025_03_26
        for message in line.message if batch else [line.message]:
            found = _flaw(view, message)
            if found == (ClientFlaw.UNASKED, "") and view.defects & {
                ServerDefect.NOT_A_MESSAGE,
                ServerDefect.BATCH,
            }:
                yield Skipped("a lenient parser may have found a request in what is no lone message")
            elif found is None:
                yield PASS
            else:
                method, (flaw, place) = get(message, "method"), found
                summary = f"The client sends a message with {flaw.label.format(place)}"
                strength, where = _GROUNDS.get(flaw, (None, None))
                clause = Clause.on(view.revision, where) if where else None
                observed, key = show(line.data), flaw.format(place)
                yield Breach(
                    method, summary, "a valid message", observed, key, clause=clause, strength=strength
                )


def _flaw(view: ClientView, message: Json) -> Flawed:
    if not isinstance(message, dict):
        return ClientFlaw.NO_ENVELOPE, ""
    schema, method = view.schema, message.get("method")
    for flaw, _ in envelope_flaws(put(message, ("method",), ABSENT) if method is None else message):
        if flaw in _FROM_ENVELOPE:
            return _FROM_ENVELOPE[flaw], ""
    if method is None:
        return _result_flaw(view, message) if "result" in message else None
    # Until the revision is agreed, the client speaks its own.
    if method == "server/discover" and not view.modern:
        return None
    if not isinstance(method, str) or not schema.has(method, "client"):
        # The caller may ask for what the revision lacks.
        return None if any(call.op == method for call in view.calls) else (ClientFlaw.METHOD, "")
    id_types = ("absent",) if is_notification(method) else ("string", "integer")
    if json_type(get(message, "id")) not in id_types:
        return ClientFlaw.ID, ""
    given = (call.asked.get("params", {}) for call in view.calls if call.op == method)
    flaws = schema.flaws(schema.params(method), message.get("params", {}))
    if flaws and not all(is_lawful_call(schema, method, params) for params in given):
        return None
    return (ClientFlaw.PARAMS, pointer(flaws[0].path) or "/") if flaws else _root_flaw(view, message)


def _root_flaw(view: ClientView, request: Json) -> Flawed:
    """From 2026-07-28 roots travel in a retry. An SDK need not check those that its caller gives it."""
    inputs = get(request, "params", "inputResponses")
    if not (view.modern and isinstance(inputs, dict)):
        return None
    given = [one for call in view.calls for _, one in walk(call.asked)]
    uris = (get(root, "uri") for one in inputs.values() for root in items(one, "roots"))
    are_files = all(str(uri).startswith("file://") or uri in given for uri in uris)
    return None if are_files else (ClientFlaw.ROOT, "")


def _result_flaw(view: ClientView, message: Json) -> Flawed:
    asked = (one for call in view.calls for one in call.received if calls.is_request(one))
    if (request := next((one for one in asked if same(one["id"], get(message, "id"))), None)) is None:
        return ClientFlaw.UNASKED, ""
    # A request for a task may be answered with one, which has a shape of its own.
    if view.defects or get(request, "params", "task") is not ABSENT:
        return None
    result, shape = message["result"], view.schema.result(request["method"])
    told = (get(call.asked, "answers", request["method"], "result") for call in view.calls)
    # An SDK need not check what its caller's callback gives it.
    if any(same(one, result) for one in told):
        return None
    if flaws := view.schema.flaws(shape, result):
        return ClientFlaw.RESULT, pointer(flaws[0].path) or "/"
    if request["method"] == "ping" and result.keys() - {"_meta"}:
        return ClientFlaw.PING_RESULT, ""
    files = all(root["uri"].startswith("file://") for root in items(result, "roots"))
    return None if files else (ClientFlaw.ROOT, "")


@client_rule("client-ids-unique", MUST, REQUESTS, needs="two requests")
def ids_unique(view: ClientView) -> Checks:
    """A client does not reuse a request id in a session, or from 2026-07-28 among calls in flight."""
    in_flight = [
        [*(one for other in call.beside for one in other.requests), *call.sent] for call in view.calls
    ]
    has_lost_server = view.modern and view.trace.setup.transport == "stdio" and Topic.HUNG_UP in view.topics
    for group in in_flight if view.modern else [view.sent]:
        # A probe and the handshake after it may be on different connections.
        requests = [one for one in group if calls.is_request(one) and one["method"] != "server/discover"]
        if len(requests) > 1 and view.joined and has_initialize(group):
            yield Skipped("the client opened a new session")
        elif has_lost_server and len({show(one["id"]) for one in requests}) < len(requests):
            yield Skipped("the client may have started another server, to which every id is new")
        elif len(requests) > 1:
            if any(call.was_redirected for call in view.calls):
                # A request that is sent again to the new address is the same request.
                requests = list({encode(one): one for one in requests}.values())
            ids, summary = [show(one["id"]) for one in requests], "The client reuses a request id"
            yield Breach(None, summary, "new ids", ", ".join(ids)) if len(set(ids)) < len(ids) else PASS


@client_rule("client-initializes", MUST, "basic/lifecycle#initialization", LEGACY, needs="a handshake")
def initializes(view: ClientView) -> Checks:
    """`initialize` comes first, and `notifications/initialized` is sent after it."""
    if view.joined or not view.calls[0].ended_in("connected") or len(view.calls) < 2:
        return
    methods = [m for one in view.sent if (m := get(one, "method")) not in ("server/discover", "ping")]
    if methods[:1] == ["initialize"] and ("notifications/initialized" in methods or view.trace.ended):
        yield PASS
    elif methods == ["initialize"] and any(call.dropped for call in view.calls):
        yield Skipped("the server hung up, perhaps before the notification could be sent")
    else:
        expected, observed = "initialize, then notifications/initialized", ", ".join(map(str, methods))
        yield Breach("initialize", "The client's handshake is out of order or incomplete", expected, observed)


@client_rule("client-awaits-handshake", SHOULD, "basic/lifecycle#initialization", LEGACY, needs="a handshake")
@about(calls.CONNECT)
def awaits_handshake(view: ClientView) -> Checks:
    """A client sends no request but ping between `initialize` and its response."""
    call = view.calls[0]
    if call.op != calls.CONNECT or not call.requests or not call.ended_in("connected"):
        return
    messages = [one for one in call.events if isinstance(one, Message)]
    since_request = dropwhile(lambda one: one.message is not call.requests[0], messages)
    between = list(takewhile(lambda one: one.message is not call.reply, since_request))[1:]
    requests = (one.message for one in between if one.sender is Role.CLIENT and calls.is_request(one.message))
    # `sent` leaves out a request that is sent again after a redirect.
    early = [
        one["method"] for one in requests if one["method"] != "ping" and any(one is own for own in call.sent)
    ]
    summary = "The client sends a request before initialize is answered"
    yield Breach(early[0], summary, "nothing but ping", early[0]) if early else PASS


@client_rule("client-tokens-unique", MUST, PROGRESS_FLOW, needs="two calls with progress")
def tokens_unique(view: ClientView) -> Checks:
    """Calls that are in flight together have different progress tokens."""
    for call in view.scripted:
        token, *others = (
            get(one.requests, 0, "params", "_meta", "progressToken") for one in (call, *call.beside)
        )
        for other in (other for other in others if ABSENT not in (token, other)):
            summary = "Two calls in flight have one progress token"
            yield Breach(call.method, summary, "a new token", show(token)) if same(token, other) else PASS


@client_rule("client-meta-key-format", MUST, META, since(V2025_06_18), needs="a _meta member")
def meta_key_format(view: ClientView) -> Checks:
    """The keys that a client adds to `_meta` obey the grammar, and each of its extensions has a prefix."""
    given = {key for call in view.calls for key in call.asked.get("params", {}).get("_meta", ())}
    for message in view.sent:
        if not isinstance(meta := get(message, "params", "_meta"), dict):
            continue
        method, extensions = get(message, "method"), get(meta, CAPABILITIES_KEY, "extensions")
        for key in meta.keys() - given:
            breach = Breach(method, "A _meta key is malformed", "a key such as com.example/name", show(key))
            yield PASS if META_KEY.fullmatch(key[:256]) else breach
        for name in extensions if isinstance(extensions, dict) and view.modern else ():
            summary, clause = "An extension's name has no prefix", Clause.on(view.revision, _EXTENSIONS)
            breach = Breach(method, summary, "a name such as com.example/name", show(name), "extension")
            yield PASS if "/" in name and META_KEY.fullmatch(name[:256]) else breach._replace(clause=clause)


@client_rule("client-identified", SHOULD, META, MODERN, needs="any request")
def identified(view: ClientView) -> Checks:
    """Each request names the client in its `_meta`."""
    for request in view.requests:
        if get(meta := get(request, "params", "_meta"), VERSION_KEY) is not ABSENT:
            named, summary = CLIENT_INFO_KEY in meta, "A request does not name the client"
            yield PASS if named else Breach(request["method"], summary, CLIENT_INFO_KEY, show(meta))


@client_rule(
    "client-sends-no-responses", MUST, _STDIN, MODERN, needs="a request", on_http=(MUST, clauses.SENDING)
)
@about(Topic.SERVER_REQUEST, requires=(_NO_FALLBACK,))
def sends_no_responses(view: ClientView) -> Checks:
    """A client sends no response, even to a server that wrongly sends a request."""
    sent = [message for message in view.sent if isinstance(message, dict) and "method" not in message]
    yield Breach(None, "The client sends a response", "none", show(sent[0])) if sent else PASS


@client_rule("client-cursor-opaque", MUST, PAGINATION, needs="a cursor")
def cursor_opaque(view: ClientView) -> Checks:
    """A cursor goes back exactly as it came. From 2026-07-28 that includes the empty one."""
    for call in (call for call in view.scripted if call.method in (*LISTS, "tasks/list")):
        given = [get(call.asked, "params", "cursor")]
        given += [get(call.replies(request), 0, "result", "nextCursor") for request in call.requests]
        for cursor, request in zip(given, call.requests, strict=False):
            if isinstance(cursor, str) and (cursor or view.modern):
                sent, summary = get(request, "params", "cursor"), "A cursor is altered or dropped"
                yield PASS if sent == cursor else Breach(call.method, summary, show(cursor), show(sent))


@client_rule("client-retry-faithful", MUST, _RETRIES, MODERN, needs="an input_required result")
@about(Topic.INPUT_REQUIRED, requires=(VALID_SCRIPT,))
def retry_faithful(view: ClientView) -> Checks:
    """A retry carries the inputs that were asked for, and `requestState` exactly as given. No other request does."""
    for call in view.scripted:
        for name in ("requestState", "inputResponses"):
            sent = get(call.requests, 0, "params", name)
            if sent is not ABSENT and get(call.asked, "params", name) is ABSENT:
                yield Breach(call.method, f"A new call carries another's {name}", "none", show(sent), "leak")
        for request, retry in pairwise(call.requests):
            asked = get(call.replies(request), 0, "result")
            if get(asked, "resultType") != "input_required":
                continue
            state, echoed = get(asked, "requestState"), get(retry, "params", "requestState")
            inputs = get(retry, "params", "inputResponses")
            if not same(state, echoed):
                yield Breach(call.method, "A retry alters requestState", show(state), show(echoed), "state")
            elif missing := [key for key in asked.get("inputRequests", {}) if get(inputs, key) is ABSENT]:
                yield Breach(call.method, "A retry lacks an input", show(missing), show(inputs), "inputs")
            else:
                yield PASS
