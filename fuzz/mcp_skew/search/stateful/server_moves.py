"""What a client can do next to a server, given what has come back. No I/O happens here."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

from hypothesis_mcp.case import Case, HangUp, Pause, Send, Step, messages
from hypothesis_mcp.generate import templates
from hypothesis_mcp.generate.relations import telling_params
from hypothesis_mcp.generate.scenes import FILTERS, TASK_ID, UNDER_WAY, Scenes
from hypothesis_mcp.generate.sessions import END
from hypothesis_mcp.generate.streams import FINISHED, LISTEN, resume
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, put
from hypothesis_mcp.spec.methods import LISTS
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY, LEGACY, LOG_LEVEL_KEY, V2025_11_25
from mcp_skew.model.trace import Event
from mcp_skew.model.variant import Transport
from mcp_skew.search.stateful.moves import Choices, Kind, Move
from mcp_skew.search.stateful.server_history import Question, Request, ServerHistory

_LEVELS = ("debug", "info", "warning", "error", "emergency")
_PAUSES = (Pause(2), UNDER_WAY, UNDER_WAY, FINISHED)
_SESSIONS = ("", "b", "c")
_LIFETIMES: tuple[Json, ...] = ({"ttl": 60_000}, {}, {"ttl": 30})
_STATE = (("/params/requestState", "/result/requestState"),)
_MOST_ANSWERS = 24


class ServerSide:
    def __init__(self, scenes: Scenes, transport: Transport) -> None:
        self.scenes, self.is_http = scenes, transport is Transport.HTTP
        self._transport = transport
        self.answers_to = cache(self._answers_to)

    def opening(self, choices: Choices) -> Case:
        s, handshake = self.scenes, not choices.one_in(10)
        declared = choices.pick([s.capable, s.capable, s.capable, {}, {"roots": {"listChanged": True}}])
        case = s.case(handshake=handshake, declaring=declared if handshake else None)
        return replace(case, transport=self._transport.value)

    def position(self, case: Case, events: Sequence[Event]) -> "ServerPosition":
        return ServerPosition(self, case, ServerHistory(events))

    @cached_property
    def requests(self) -> dict[str, list[tuple[str, Json]]]:
        """The method and params of each request that stands alone, by what sort it is."""
        s, catalog = self.scenes, self.scenes.catalog
        tools = {
            "call": [telling_params(s, "tools/call", name) for name in catalog.handlers("tools/call")],
            "slow call": catalog.slow,
            "asking call": [params for params, _ in catalog.asking],
            "announcing call": catalog.announcing,
            "logging call": catalog.logging,
        }
        uris = [*catalog.uris, *map(templates.plain_expansion, catalog.templates)]
        prompts = [catalog.least_params("prompts/get", name) for name in catalog.handlers("prompts/get")]
        found = {
            "harmless": [(s.harmless().message["method"], {})],
            "list": [(method, {}) for method in LISTS],
            **{sort: [("tools/call", params) for params in every] for sort, every in tools.items()},
            "prompt": [("prompts/get", params) for params in prompts],
            "read": [("resources/read", {"uri": uri}) for uri in uris],
            "complete": [("completion/complete", params) for params in catalog.completions()],
        }
        return {sort: every for sort, every in found.items() if every}

    def _answers_to(self, method: str) -> list[Json]:
        """The plain answer, and other kinds that are lawful or not."""
        s = self.scenes
        if not s.schema.has(method, "embedded" if s.modern else "server"):
            return [messages.REFUSAL]
        odd = [one for one in s.odd_answers(method) if one]
        return [messages.plain_answer(method), *odd[:: len(odd) // _MOST_ANSWERS + 1]]


class ServerPosition:
    def __init__(self, side: ServerSide, case: Case, history: ServerHistory) -> None:
        self._side, self._s, self._case, self._history = side, side.scenes, case, history
        self._running = [one for one in history.requests if one.is_running]
        self._has_sessions = side.is_http and not self._s.modern

    @cached_property
    def state(self) -> Hashable:
        history = self._history
        facts = {
            "a question is open": history.unanswered,
            "a call was cancelled": any(one.is_cancelled for one in history.requests),
            "several sessions": any(history.sessions.values()),
            "a session was deleted": history.deleted,
            "a GET is open": "GET" in history.open_streams.values(),
            "a stream was dropped": history.has_dropped,
            "a stream was resumed": history.has_resumed,
            "subscribed": any(one.method == "resources/subscribe" for one in history.requests),
            "has a task": history.latest_with("task"),
        }
        running = frozenset(one.method for one in self._running)
        return self._s.modern, self._phase, running, frozenset(name for name, holds in facts.items() if holds)

    @cached_property
    def _phase(self) -> str:
        history = self._history
        if self._case.handshake or self._s.modern:
            return "ready"
        if not any(one.method == "initialize" and one.result() is not ABSENT for one in history.requests):
            return "new"
        return "ready" if "notifications/initialized" in history.notified else "initializing"

    def moves(self) -> Iterator[Move]:
        if self._phase != "ready":
            # Most of such a case should still get past its handshake.
            yield from (Move(kind, "handshake", self._shake_hands) for kind in Kind if kind is not Kind.CALL)
        yield from self._calls()
        yield from self._follow_ups()
        yield from self._interruptions()
        yield from self._connections()
        yield Move(Kind.WAIT, "pause", lambda choices: [choices.pick(_PAUSES)])

    def _session(self, choices: Choices) -> str:
        """One that is in use, but for a move that opens one."""
        return choices.pick(sorted({*self._history.sessions.values()}))

    def request(self, method: str, params: Json, session: str, **options: Json) -> Send:
        if self._s.modern and get(params, "_meta", CAPABILITIES_KEY) is ABSENT:
            params = put(params, ("_meta", CAPABILITIES_KEY), self._s.capable)
        return self._s.send(method, params, self._history.next_id(session), session=session, **options)

    def _shake_hands(self, choices: Choices) -> list[Step]:
        if self._phase == "initializing":
            return [self._s.send("notifications/initialized")]
        hello = messages.initialize(self._s.revision, self._s.capable, self._history.next_id(""))
        return [Send.json(hello, wait=not choices.one_in(4))]

    def _calls(self) -> Iterator[Move]:
        for sort in self._side.requests:
            for wait in (True, False):
                name = sort if wait else f"{sort}, without waiting"
                yield Move(Kind.CALL, name, lambda c, sort=sort, wait=wait: [self._call(c, sort, wait)])  # type: ignore[misc]
        if self._s.revision == V2025_11_25 and "call" in self._side.requests:
            yield Move(Kind.CALL, "task", self._start_task)
        if not self._s.modern:
            yield Move(Kind.CALL, "set the level", self._set_level)
            yield Move(Kind.CALL, "notify", lambda _: [self._s.send("notifications/roots/list_changed")])

    def _call(self, choices: Choices, sort: str, wait: bool, session: str | None = None) -> Send:
        method, params = choices.pick(self._side.requests[sort])
        session = self._session(choices) if session is None else session
        if choices.one_in(2):
            params = put(params, ("_meta", "progressToken"), f"t{self._history.next_id(session)}")
        if self._s.modern and choices.one_in(2):
            params = put(params, ("_meta", LOG_LEVEL_KEY), choices.pick(_LEVELS))
        if sort == "asking call" and not wait and not self._s.modern:
            # Its question stays open, for a later move to answer.
            return self.request(method, params, session, wait=False, answers=(encode(None),))
        return self.request(method, params, session, wait=wait)

    def _start_task(self, choices: Choices) -> list[Step]:
        calls = [params for _, params in self._side.requests["call"]]
        listed = self._s.catalog.tool_named
        able = [
            one
            for one in (*self._s.catalog.slow, *calls)
            if get(listed.get(one["name"]), "execution", "taskSupport") in ("optional", "required")
        ]
        params = choices.pick(able or calls) | {"task": choices.pick(_LIFETIMES)}
        return [self.request("tools/call", params, self._session(choices))]

    def _set_level(self, choices: Choices) -> list[Step]:
        return [self.request("logging/setLevel", {"level": choices.pick(_LEVELS)}, self._session(choices))]

    def _follow_ups(self) -> Iterator[Move]:
        history = self._history
        if paged := history.latest_with("nextCursor"):
            yield Move(Kind.FOLLOW, "next page", lambda c: [self._next_page(c, paged)])
        for verb in ("get", "result", "cancel", "list") if history.latest_with("task") else ():
            yield Move(Kind.FOLLOW, f"tasks/{verb}", lambda c, verb=verb: [self._about_task(c, verb)])  # type: ignore[misc]
        if asking := history.latest_with("inputRequests") or history.latest_with("requestState"):
            yield Move(Kind.FOLLOW, "retry", lambda c: [self._retry(c, asking)])
        if history.unanswered:
            yield Move(Kind.FOLLOW, "answer", lambda c: [self._answer(c, c.pick(history.unanswered))])
            yield Move(Kind.FOLLOW, "progress", lambda c: [self._progress(c.pick(history.unanswered))])
        if history.answered:
            yield Move(Kind.FOLLOW, "answer again", lambda c: [self._answer(c, c.pick(history.answered))])
        if history.event_ids and self._has_sessions:
            yield Move(Kind.FOLLOW, "resume", self._resume)

    def _next_page(self, choices: Choices, paged: Request) -> Send:
        take = (("/params/cursor", "/result/nextCursor"),)
        return self.request(
            paged.method, {"cursor": ""}, paged.session, take=take, wait=not choices.one_in(4)
        )

    def _about_task(self, choices: Choices, verb: str) -> Send:
        started = self._history.latest_with("task")
        assert started is not None
        if verb == "list":
            return self.request("tasks/list", {}, started.session)
        wait = not choices.one_in(3)
        return self.request(f"tasks/{verb}", {"taskId": ""}, started.session, take=TASK_ID, wait=wait)

    def _retry(self, choices: Choices, first: Request) -> Send:
        asked = found if isinstance(found := first.result("inputRequests"), dict) else {}
        answers = {key: self._some_answer(choices, str(get(one, "method"))) for key, one in asked.items()}
        given = {key: one["result"] for key, one in answers.items() if "result" in one}
        params = put(get(first.message, "params"), ("requestState",), ABSENT) | {"inputResponses": given}
        params = put(params, ("_meta", "progressToken"), ABSENT)
        take = _STATE if first.result("requestState") is not ABSENT else ()
        return self.request(first.method, params, first.session, take=take, wait=not choices.one_in(4))

    def _some_answer(self, choices: Choices, method: str) -> Json:
        return choices.pick_early(self._side.answers_to(method))

    def _answer(self, choices: Choices, asked: Question) -> Send:
        answer = self._some_answer(choices, str(asked.message["method"]))
        response = {"jsonrpc": "2.0", "id": asked.message["id"]} | answer
        return Send.json(response, session=asked.session, wait=not choices.one_in(3))

    def _progress(self, asked: Question) -> Send:
        token = get(asked.message, "params", "_meta", "progressToken")
        params = {"progressToken": asked.message["id"] if token is ABSENT else token, "progress": 1}
        return self._s.send("notifications/progress", params, session=asked.session)

    def _resume(self, choices: Choices) -> list[Step]:
        event = self._history.event_ids - choices.pick_early(range(self._history.event_ids))
        return [replace(resume(event, wait=not choices.one_in(3)), session=self._session(choices))]

    def _interruptions(self) -> Iterator[Move]:
        history, is_http = self._history, self._side.is_http
        # From 2026-07-28, a client on HTTP cancels by dropping the connection.
        if not (is_http and self._s.modern):
            running = [one for one in self._running if one.method != "initialize"]
            over = [one for one in history.requests if not one.is_running and one.method != "initialize"]
            for name, among in (("cancel", running), ("cancel too late", over)):
                if among:
                    yield Move(Kind.INTERRUPT, name, lambda c, among=among: [self._cancel(c.pick(among))])  # type: ignore[misc]
            yield Move(Kind.INTERRUPT, "call and cancel at once", self._call_and_cancel)
        if history.open_streams:
            yield Move(Kind.INTERRUPT, "drop", lambda _: [HangUp()])
        if self._has_sessions and history.requests:
            yield Move(Kind.INTERRUPT, "delete", lambda c: [replace(END, session=self._session(c))])
        if not is_http and self._running and len(history.requests) > 2:
            yield Move(Kind.INTERRUPT, "hang up", lambda _: [HangUp()])

    def _cancel(self, request: Request) -> Send:
        return replace(self._s.cancel(request.id), session=request.session)

    def _call_and_cancel(self, choices: Choices) -> list[Step]:
        call = self._call(choices, choices.pick(list(self._side.requests)), wait=False)
        return [call, replace(self._s.cancel(call.message["id"]), session=call.session)]

    def _connections(self) -> Iterator[Move]:
        uris = list(self._s.catalog.uris)[:3]
        if self._s.modern:
            yield Move(Kind.CONNECT, "listen", self._listen)
        for method in ("resources/subscribe", "resources/unsubscribe") if uris and not self._s.modern else ():
            yield Move(
                Kind.CONNECT,
                method,
                lambda c, method=method: [self.request(method, {"uri": c.pick(uris)}, self._session(c))],  # type: ignore[misc]
            )
        if self._has_sessions:
            yield Move(Kind.CONNECT, "GET", lambda c: [replace(LISTEN, session=self._session(c))])
        unused = [name for name in _SESSIONS if name not in self._history.sessions.values()]
        if self._side.is_http and unused and self._case.handshake:
            yield Move(Kind.CONNECT, "new session", lambda c: [self._call(c, "list", True, unused[0])])
        if not self._side.is_http and self._phase == "ready" and self._history.requests:
            yield Move(Kind.CONNECT, "another handshake", self._initialize_again)

    def _listen(self, choices: Choices) -> list[Step]:
        wanted = tuple(name for name in FILTERS if not choices.one_in(3))
        params = self._s.listen(wanted).message["params"]
        return [
            self.request("subscriptions/listen", params, self._session(choices), wait=not choices.one_in(4))
        ]

    def _initialize_again(self, choices: Choices) -> list[Step]:
        revision = LEGACY[-1] if self._s.modern else self._s.revision
        return [Send.json(messages.initialize(revision, id=self._history.next_id("")))]
