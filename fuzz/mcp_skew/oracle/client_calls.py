"""Sort the events of a client's trace into the calls that they belong to."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from hypothesis_mcp.case import calls
from hypothesis_mcp.case.headers import JSON, LAST_EVENT, SSE, media_type_of
from hypothesis_mcp.jsontext import ABSENT, Json, get, same
from hypothesis_mcp.spec.revisions import SUBSCRIPTION_KEY
from mcp_skew.model import trace as model
from mcp_skew.model.identity import Token
from mcp_skew.model.variant import Role, Transport


class DeadEnd(Token):
    """A complete HTTP response that is no error, and yet has no reply to its request."""

    NO_BODY = "a response with no body", "an HTTP response with no body"
    REDIRECT = "a redirect that is not followed", "a redirect that it does not follow"
    CONTENT_TYPE = "another content type", "an HTTP response that is neither JSON nor an event stream"
    NO_REPLY = "JSON that is not the reply", "a JSON response that is not the reply"


class CallCircumstance(Token):
    """What else was going on during a call."""

    CONCURRENT = "other calls in flight", "other calls in flight"
    CANCELLED = "a cancellation by the caller", "a cancellation by the caller"
    INTERRUPTED = "an interrupted stream", "an interrupted stream"
    REDIRECTED = "a redirect", "a redirect"
    FAILING_CALLBACK = "a callback that fails", "a callback that fails"
    SLOW_CALLBACK = "a slow callback", "a slow callback"


@dataclass(eq=False)
class Call:
    """One call that the client was asked to make, and all that happened from then until the next.

    A call with a name goes on beside later ones, and also gets what is plainly its own from their time.
    """

    asked: Json
    op: str
    method: str
    beside: list["Call"] = field(default_factory=list)
    """The calls that were still waiting for their replies when it began."""
    began_during_listing: bool = False
    """True if a `tools/list` of the caller's had not ended when it began."""
    is_confusable: bool = False
    """True if an earlier call has its name, or was still running and may yet send a request like its own."""
    events: list[model.Event] = field(default_factory=list)
    sent: list[Json] = field(default_factory=list)
    """The client's messages. One that is sent again after a redirect counts once."""
    requests: list[Json] = field(default_factory=list)
    """Those that make this call: the first request, then retries and further pages."""
    streams: list[int | None] = field(default_factory=list)
    """On HTTP, the POSTs that carried them, or the GETs with which the caller resumes."""
    outcome: Json = ABSENT
    """What the client gave its caller."""
    cancelled: bool = False
    """True if the caller cancelled it before it had ended."""
    cancelled_late: bool = False
    was_answered_first: bool = False
    """True if its reply was on the way when the caller cancelled it."""
    cut_off: bool = False
    """True if the caller closed the client before the call had ended."""
    dropped: bool = False
    """True if its connection was dropped with nothing to resume from."""
    http_errors: list[int] = field(default_factory=list)
    """The error statuses that its POSTs got."""

    def add(self, event: model.Event) -> None:
        if isinstance(event, model.Message):
            if event.sender is Role.CLIENT:
                self._add_sent(event)
        elif isinstance(event, model.ClientReported):
            if self.outcome is ABSENT and get(event.report, "event") in calls.OUTCOMES:
                self.outcome = event.report
        elif isinstance(event, model.HttpRequest) and "resume_from" in self.asked:
            self.streams += [event.stream] * (LAST_EVENT.lower() in dict(event.headers))
        elif isinstance(event, model.HungUp):
            self.dropped |= event.stream is None
        elif isinstance(event, model.HttpResponse) and event.status >= 400:
            on_post = any(post.stream == event.stream for post in self.http("POST"))
            self.http_errors += [event.status] if on_post else []
        self.events.append(event)

    def _add_sent(self, event: model.Message) -> None:
        is_own = calls.is_request(event.message) and event.message["method"] == self.method
        is_repeat = is_own and self.requests[-1:] == [event.message] and _is_redirect(self._last_response)
        if not is_repeat:
            self.sent.append(event.message)
            self.requests += [event.message] * is_own
        self.streams += [event.stream] * is_own

    @property
    def _last_response(self) -> model.HttpResponse | None:
        responses = (one for one in self.events if isinstance(one, model.HttpResponse))
        return next((one for one in responses if [one.stream] == self.streams[-1:]), None)

    def http(self, verb: str) -> list[model.HttpRequest]:
        return [one for one in self.events if isinstance(one, model.HttpRequest) and one.method == verb]

    @property
    def name(self) -> Json:
        return get(self.asked, "call")

    @property
    def tool(self) -> Json:
        """The name of the tool that it calls, or ABSENT."""
        return get(self.asked, "params", "name") if self.op == "tools/call" else ABSENT

    @property
    def timeout_ms(self) -> int | None:
        """Its own, as opposed to the client's."""
        timeout: int | None = self.asked.get("timeout_ms") if self.op != calls.CONNECT else None
        return timeout

    @property
    def awaits_task(self) -> bool:
        """True if its caller waits for the end of a task that the server has described."""
        return "wait" in self.asked and bool(self._task_states)

    @property
    def was_told_to_wait_long(self) -> bool:
        return any(map(calls.asks_for_long_wait, self._task_states[-1:]))

    @property
    def _task_states(self) -> list[Json]:
        results = (get(one, "result") for one in self.received)
        states = (one.get("task", one) for one in results if isinstance(one, dict))
        return [one for one in states if get(one, "taskId") is not ABSENT]

    @property
    def was_redirected(self) -> bool:
        return any(isinstance(one, model.HttpResponse) and _is_redirect(one) for one in self.events)

    @property
    def resumption_errors(self) -> list[int]:
        """The error statuses that its GETs with an event id got."""
        resumed = {one.stream for one in self.http("GET") if LAST_EVENT.lower() in dict(one.headers)}
        responses = (one for one in self.events if isinstance(one, model.HttpResponse))
        return [one.status for one in responses if one.stream in resumed and one.status >= 400]

    @property
    def was_interrupted(self) -> bool:
        """True if its connection was dropped after an event that it could resume from."""
        return any(isinstance(one, model.HungUp) and one.stream in self.streams for one in self.events) and (
            not self.dropped
        )

    @property
    def hung_up(self) -> bool:
        """True if the server went away and did not come back with the reply."""
        return self.dropped or (self.was_interrupted and self.reply is ABSENT)

    @cached_property
    def received(self) -> list[Json]:
        """The server's messages. The empty body of a response that is not 200 OK is not one."""
        responses = (one for one in self.events if isinstance(one, model.HttpResponse))
        bare = self.http_errors or any(one.status != 200 and one.stream in self.streams for one in responses)
        lines = (one for one in self.events if isinstance(one, model.Message) and one.sender is Role.SERVER)
        read = (one for one in lines if not any(one is unread for unread in self._unread))
        return [one.message for one in read if one.data or not bare]

    def replies(self, request: Json) -> list[Json]:
        return [one for one in self.received if same(get(one, "id"), request["id"]) and "method" not in one]

    @cached_property
    def reply(self) -> Json:
        """The first reply to the first request."""
        return next(iter(self.replies(self.requests[0])), ABSENT) if self.requests else ABSENT

    @property
    def tool_pages(self) -> list[tuple[Json, list[Json]]]:
        """Each `tools/list` whose page the client accepted, with its tools. A client may also list unasked."""
        if self.op == "tools/list" and self.ended_in("error"):
            return []
        asked = (one for one in self.sent if calls.is_request(one) and one["method"] == "tools/list")
        pages = ((one, get(self.replies(one), 0, "result", "tools")) for one in asked)
        return [(one, tools) for one, tools in pages if isinstance(tools, list)]

    @property
    def before_reply(self) -> list[Json]:
        """The server's messages up to that reply. A client need not read a call's stream any further."""
        at = next((at for at, one in enumerate(self.received) if one is self.reply), None)
        return self.received[:at]

    def came_apart(self, message: Json) -> bool:
        """True if the server sent this on the standalone stream. Only those messages name their stream."""
        said = (one for one in self.events if isinstance(one, model.Message) and one.message is message)
        return any(one.stream is not None for one in said)

    def ended_in(self, event: str) -> bool:
        return bool(get(self.outcome, "event") == event)

    @property
    def spellings(self) -> frozenset[str]:
        return frozenset(one.how for one in self.events if isinstance(one, model.Spelled))

    @cached_property
    def dead_end(self) -> DeadEnd | None:
        if (response := self._last_response) is None or response.status >= 400:
            return None
        if response.status != 200:
            return DeadEnd.REDIRECT if _is_redirect(response) else DeadEnd.NO_BODY
        if (kind := _media_type(response)) == JSON:
            replies = self.replies(self.requests[-1]) if self.requests else []
            return None if any(map(_looks_answered, replies)) else DeadEnd.NO_REPLY
        return None if kind == SSE else DeadEnd.CONTENT_TYPE

    @property
    def has_unreadable_body(self) -> bool:
        """True if its last HTTP response is neither JSON nor an event stream with status 200."""
        if (response := self._last_response) is None:
            return False
        return _media_type(response) != JSON and not _is_stream(response)

    def _bodies(self) -> Iterator[tuple[model.Message, model.HttpResponse]]:
        """Each message of the server's that is a whole HTTP response, and so no event in a stream."""
        for said, response in pairwise(self.events):
            is_servers = isinstance(said, model.Message) and said.sender is Role.SERVER and said.data
            if is_servers and isinstance(response, model.HttpResponse) and not _is_stream(response):
                assert isinstance(said, model.Message)
                yield said, response

    @cached_property
    def _unread(self) -> list[model.Message]:
        """The messages that a client has no reason to read: the body of a redirect, or of a GET that is no stream."""
        gets = {one.stream for one in self.http("GET")}
        return [
            said
            for said, response in self._bodies()
            if _is_redirect(response) or (response.stream in gets and response.status < 400)
        ]

    @property
    def has_misplaced_message(self) -> bool:
        """True if a message is in a response that cannot carry it.

        A request or a notification needs a stream, and the reply must keep off the standalone one.
        """
        if self.reply is not ABSENT and self.came_apart(self.reply):
            return True
        return any(
            response.status < 400 and (get(said.message, "method") is not ABSENT or response.status != 200)
            for said, response in self._bodies()
        )

    @property
    def circumstances(self) -> frozenset[str]:
        told = {kind for answer in self.asked.get("answers", {}).values() for kind in answer}
        holds = {
            CallCircumstance.FAILING_CALLBACK: told & {"raise", "error"},
            CallCircumstance.SLOW_CALLBACK: "hold" in told,
            CallCircumstance.CONCURRENT: self.beside,
            CallCircumstance.CANCELLED: self.cancelled,
            CallCircumstance.INTERRUPTED: self.was_interrupted or "resume_from" in self.asked,
            CallCircumstance.REDIRECTED: len(self.streams) > max(len(self.requests), 1),
        }
        return self.spellings | {one for one, does in holds.items() if does}

    def may_send(self, method: str) -> bool:
        """Whether the client may yet send such a request for this call, which is still running.

        It may list the tools to check a tool's result, and it may go on after a cursor, a request for input or a task.
        """
        results = [get(one.message, "result") for one in self.events if isinstance(one, model.Message)]
        goes_on = any(
            get(one, "nextCursor") is not ABSENT or get(one, "resultType") == "input_required"
            for one in results
        )
        polls = "wait" in self.asked and method in ("tasks/get", "tasks/result")
        return (self.op, method) == ("tools/call", "tools/list") or (goes_on and self.op == method) or polls

    def claims(self, event: model.Event) -> bool:
        """Whether an event from the time of a later call is this one's."""
        if isinstance(event, model.ClientReported):
            return same(get(event.report, "call"), self.name)
        if isinstance(event, model.HttpResponse | model.HttpResponseEnd):
            return event.stream in self.streams
        if not (isinstance(event, model.Message) and event.sender is Role.SERVER and self.requests):
            return False
        message, request = event.message, self.requests[0]
        if get(message, "method") is ABSENT:
            return any(same(get(message, "id"), one["id"]) for one in self.requests)
        token = get(message, "params", "progressToken")
        is_progress = token is not ABSENT and same(token, get(request, "params", "_meta", "progressToken"))
        return is_progress or same(get(message, "params", "_meta", SUBSCRIPTION_KEY), request["id"])


def _media_type(response: model.HttpResponse) -> str:
    return media_type_of(dict(response.headers).get("content-type"))


def _is_stream(response: model.HttpResponse) -> bool:
    return response.status == 200 and _media_type(response) == SSE


def _is_redirect(response: model.HttpResponse | None) -> bool:
    return response is not None and 300 <= response.status < 400


def _looks_answered(reply: Json) -> bool:
    return calls.is_response(reply | {"result": {}} if isinstance(reply.get("result"), dict) else reply)


def calls_of(trace: model.Trace) -> list[Call]:
    found: list[Call] = []
    named: dict[str, Call] = {}
    for event in trace.events:
        running = [call for call in named.values() if call.outcome is ABSENT] if named else []
        if isinstance(event, model.ClientCalled) and event.call["op"] == calls.CANCEL:
            call = named[event.call["call"]]
            call.cancelled_late = call not in running and not call.cancelled
            call.cancelled |= call in running
            call.was_answered_first = any(map(_is_reply, call.events))
        elif isinstance(event, model.ClientCalled):
            op = str(event.call["op"])
            for call in running if op == calls.CLOSE else ():
                call.cut_off = True
            waiting = [call for call in running if not any(map(_is_reply, call.events))]
            found.append(Call(event.call, op, calls.wire_method(op, trace.setup.revision), waiting))
            found[-1].is_confusable = found[-1].name in named or any(one.may_send(op) for one in running)
            found[-1].began_during_listing = any(one.op == "tools/list" for one in running)
            if found[-1].name is not ABSENT:
                named[found[-1].name] = found[-1]
        elif found:
            next((call for call in reversed(named.values()) if call.claims(event)), found[-1]).add(event)
            if isinstance(event, model.HungUp):
                is_shared = trace.setup.transport is not Transport.HTTP
                for call in running:
                    call.dropped |= is_shared or event.lost_stream in call.streams
    return found


def _is_reply(event: model.Event) -> bool:
    return (
        isinstance(event, model.Message) and event.sender is Role.SERVER and calls.ends_request(event.message)
    )
