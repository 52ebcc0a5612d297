"""What the rules read of a server's trace: its exchanges, and how far their pairing can be trusted."""

from hypothesis_mcp.case import Send
from hypothesis_mcp.case.tokens import is_about_tokens
from hypothesis_mcp.jsontext import ABSENT, get, same
from hypothesis_mcp.spec.methods import ON_A_LISTEN
from hypothesis_mcp.spec.revisions import SUBSCRIPTION_KEY
from hypothesis_mcp.spec.schema import Spec
from mcp_skew.model.profile import Profile
from mcp_skew.model.trace import HttpRequest, Message, Setup, Trace
from mcp_skew.model.variant import Role, Transport
from mcp_skew.oracle.exchange import Exchange, Incoming
from mcp_skew.oracle.http_exchange import HttpExchange, read_http
from mcp_skew.oracle.pairing import NO_OVERRIDE, PairedTrace
from mcp_skew.oracle.session_traces import by_session, without_replays
from mcp_skew.oracle.traits import Circumstance, InputDefect, Topic


class ServerView(PairedTrace):
    """What many rules ask for is worked out once, here."""

    def __init__(self, trace: Trace, profile: Profile, spec: Spec) -> None:
        once, others = trace, list[Trace]()
        if trace.setup.transport == Transport.HTTP:
            once, (trace, *others) = by_session(without_replays(trace))[""], by_session(trace).values()
        super().__init__(once, profile, spec)
        self._others = [ServerView(own, profile, spec) for own in others]
        self.schema = self._context.schema
        """Of the revision in force, which a handshake inside the case may have negotiated."""
        self.revision, self.revision_profile = self.schema.revision, self._context.revision_profile
        self.capabilities = self.revision_profile.capabilities
        self.has_header_override = bool(self._overridden_streams)
        """True if an HTTP request was not a correct client's, after which the session may be gone."""
        self.all_http: list[HttpExchange] = []
        """Over HTTP+SSE, only the requests that are not a correct client's POSTs."""
        if trace.setup.transport != Transport.STDIO:
            self.all_http = read_http(trace, self.exchanges, self.revision, self.revision_profile.catalog)
        is_streamable = trace.setup.transport == Transport.HTTP
        reached = (one for one in self.all_http if one.reached_server and is_streamable)
        self.http = [one for one in reached if not is_about_tokens(one.request.override)]
        """The requests of Streamable HTTP that the MCP server itself answered."""
        self.topics = self._topics()
        self.revision_known = self._context.revision_known and InputDefect.MIXED_ERA not in self.topics
        """True if it is certain which revision's rules apply to what the server sent."""
        several = len(self.exchanges) > 1
        self.replies_ambiguous = several and any(map(self._may_take_a_reply, self.exchanges))
        """True if there is no telling which input a reply is for."""
        self.crossed = [x for x in self.exchanges if self._is_crossed(x)] if several else []
        """The requests whose HTTP response carried the reply to another."""
        answered = [x for x in self.exchanges if x.replies and x.kind == "request" and x.is_defined]
        self._answered = [x for x in answered if not self._may_be_swapped(x)] if several else answered
        self._results = [x for x in self._answered if isinstance(x.result, dict) and self._defines_result(x)]

    @property
    def sessions(self) -> list["ServerView"]:
        """This view, which is of the case's usual session alone, and then one for each session that it names."""
        return [self, *self._others]

    def _defines_result(self, x: Exchange) -> bool:
        supported = InputDefect.UNSUPPORTED_VERSION not in x.input.defects
        return supported and (x.is_valid or self.schema.has(str(x.method), "client"))

    def _topics(self) -> set[str]:
        topics: set[str] = set() if self.trace.setup.handshake else {Topic.NO_HANDSHAKE}
        for x in self.exchanges:
            topics.update((x.kind, x.method or ""), x.input.defects, x.circumstances)
            if x.batched:
                topics.add(Topic.BATCH)
            if x.cancelled_at is not None:
                topics.add(Topic.CANCELLED)
        for response in self.responses:
            topics.update(response.message.keys() & (Topic.RESULT, Topic.ERROR))
            result = get(response.message, "result")
            if get(result, "resultType") == "input_required" or get(result, "inputRequests") is not ABSENT:
                topics.add(Topic.INPUT_REQUIRED)
        for one in self.initiated:
            topics.update((Topic.SERVER_MESSAGE, one.method if isinstance(one.method, str) else ""))
            if "id" in one.message:
                topics.add(Topic.SERVER_REQUEST)
        for http in self.all_http:
            topics.update(http.topics)
        if self._others:
            topics.add(Topic.SESSIONS)
        return topics | {Topic.EOF} if self.after_eof else topics

    def _may_take_a_reply(self, broken: Exchange) -> bool:
        """True for an invalid input whose reply could be mistaken for another input's."""
        if broken.kind != "invalid":
            return False
        if broken.input.message is ABSENT and (b"id" in broken.data or b"method" in broken.data):
            return True  # A lenient parser may find any request in it.
        others = [x for x in self.exchanges if x is not broken and x.kind in ("request", "invalid")]
        if any(x.kind == "invalid" and x.stream == broken.stream for x in others):
            return True  # Both may be rejected with no id.
        return broken.id is not ABSENT and any(str(broken.id) == str(x.id) for x in others)

    def _is_crossed(self, exchange: Exchange) -> bool:
        ids = [get(reply, "id") for reply in exchange.replies if exchange.stream is not None]
        others = [x.id for x in self.exchanges if x.kind == "request" and x.stream != exchange.stream]
        return any(same(id, other) for id in ids if not same(id, exchange.id) for other in others)

    def _may_be_swapped(self, exchange: Exchange) -> bool:
        """True for requests such as 7 and "7" whose replies came under one id, or if it got another's reply."""
        if exchange in self.crossed:
            return True
        changed = (x for x in self.exchanges if x.replies and not same(x.id, get(x.reply, "id")))
        return self.has_twin(exchange) and any(str(x.id) == str(exchange.id) for x in changed)

    def has_twin(self, exchange: Exchange) -> bool:
        """True if an answered request has the same id in another type, such as "7" for 7."""
        others = [x.id for x in self.exchanges if x is not exchange and x.kind == "request" and x.replies]
        return any(str(other) == str(exchange.id) and not same(other, exchange.id) for other in others)

    @property
    def defects(self) -> list[str]:
        """All that is wrong with what the harness sent."""
        found: list[str] = [defect for x in self.exchanges for defect in x.input.defects]
        found += [x.kind for x in self.exchanges if x.kind in ("blank", "invalid")]
        return found + [one for x in self.exchanges for one in x.circumstances & {Circumstance.STRAY_CANCEL}]

    def sent(self, method: str) -> list[Exchange]:
        return [x for x in self.exchanges if x.method == method]

    def notified(self, method: str) -> list[Incoming]:
        return [one for one in self.initiated if one.method == method]

    def answered(self, *methods: str) -> list[Exchange]:
        """The well-formed requests that got a reply, of these methods or of any."""
        return [x for x in self._answered if x.method in methods] if methods else self._answered

    def results(self, *methods: str) -> list[Exchange]:
        """Those that got an object as their result, for a method and version that this revision has."""
        return [x for x in self._results if x.method in methods] if methods else self._results

    def is_cancelled(self, http: HttpExchange) -> bool:
        """True if the client gave up on an HTTP request, or on its whole session."""
        cancels = (one.message for one in self.all_http if one.method == "notifications/cancelled")
        named = any(same(get(one, "params", "requestId"), get(http.message, "id")) for one in cancels)
        return named or http.dropped_at is not None or any(one.verb == "DELETE" for one in self.all_http)

    def is_silent(self, exchange: Exchange) -> bool:
        """True if an input got no reply, and nothing excuses that."""
        return not exchange.replies and self.excuse_for_silence(exchange) is None

    def excuse_for_silence(self, exchange: Exchange) -> str | None:
        """Why a missing reply cannot be held against the server, if there is a reason."""
        if self.truncated:
            return "the output was truncated"
        if self.trace.ended or self._alive_at < exchange.at:
            return "the server was not shown to be alive afterwards"
        if exchange.refused:
            return "the request got an HTTP error"
        if exchange.cancelled_at or self.after_eof or exchange.at < self._deleted_at:
            return "the client cancelled the request or ended the session"
        if exchange.method == "subscriptions/listen" and self._has_taken_up(exchange):
            return "the listen is still open"
        if self.unanswered:
            return "the server may be waiting for the client's answer"
        # Each of these has a rule of its own.
        if self.crossed or any(line.message is ABSENT and b'"id"' in line.data for line in self.lines):
            return "the reply may have been garbled or sent on another stream"
        return None

    def _has_taken_up(self, listen: Exchange) -> bool:
        """True if a later message of the server's can be on it. Other rules judge what that message is."""
        others = [x.id for x in self.sent("subscriptions/listen") if not same(x.id, listen.id)]
        later = (one for one in self.initiated if one.at > listen.at and one.stream == listen.stream)
        tags = (one.param("_meta", SUBSCRIPTION_KEY) for one in later if one.method in ON_A_LISTEN)
        return any(not any(same(tag, id) for id in others) for tag in tags)


def inputs_of(step: Send, setup: Setup, profile: Profile, spec: Spec) -> list[Exchange]:
    """A step's inputs, read as if it came first in its case."""
    overridden = step.http not in NO_OVERRIDE
    head = [HttpRequest(0, "POST", (), step.http)] if overridden else []
    body = Message(Role.CLIENT, step.data, step.message, 0 if overridden else None)
    return PairedTrace(Trace(setup, (*head, body)), profile, spec).exchanges
