"""What a client's caller, and a server, can do next to a client. No I/O happens here."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from string import ascii_lowercase

from hypothesis_mcp.case import Case, HangUp, Pause, Send, Step, calls
from hypothesis_mcp.case.calls import BASIC, CANCEL, CLOSE, ID, LISTEN, PARAMS, RESOURCE, TOKEN
from hypothesis_mcp.case.client_delivery import Delivery
from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.generate import client_steps as said
from hypothesis_mcp.generate.client_operations import on_subscription
from hypothesis_mcp.generate.client_requests import QUESTIONS, served
from hypothesis_mcp.generate.client_steps import Stage
from hypothesis_mcp.jsontext import ABSENT, Json, get
from hypothesis_mcp.spec.methods import LISTS, is_notification
from mcp_skew.model.trace import Event, Setup, Trace
from mcp_skew.model.variant import Role, Transport
from mcp_skew.oracle.client_calls import Call, calls_of
from mcp_skew.search.stateful.moves import Choices, Kind, Move

_PAUSES = (Pause(2), Pause(25), Pause(300))
_CHANGES = ("tools/list_changed", "prompts/list_changed", "resources/list_changed")
_WISHES: Json = {f"{kind}ListChanged": True for kind in ("tools", "prompts", "resources")}
_ANSWERS: tuple[Json, ...] = ({"hold": True}, {"raise": "a"}, {"error": {"code": -1, "message": "a"}})
_RETRY_MS = 10
_MOST_IN_FLIGHT = 4


class ClientSide:
    def __init__(self, stage: Stage, transport: Transport) -> None:
        self.stage, self.transport = stage, transport

    def opening(self, choices: Choices) -> Case:
        """It says whether the server offers a GET stream, which cannot be changed later."""
        steps = [said.call("tools/list")]
        if self.transport is Transport.HTTP and not self.stage.modern and choices.one_in(2):
            steps.append(said.delivered(said.log("a"), standalone=True))
        return replace(self.stage.case("", *steps), transport=self.transport.value)

    def position(self, case: Case, events: Sequence[Event]) -> "ClientPosition":
        return ClientPosition(self.stage, case, calls_of(Trace(Setup.of(case), tuple(events))))


class ClientPosition:
    def __init__(self, stage: Stage, case: Case, made: Sequence[Call]) -> None:
        self._stage, self._case, self._made = stage, case, made
        self._is_http = case.transport == Transport.HTTP
        self._can_resume = self._is_http and not stage.modern
        named = [one for one in made if isinstance(one.name, str)]
        self._running = [one for one in named if one.outcome is ABSENT and one.requests]
        self._waiting = [one for one in self._running if one.op != LISTEN]
        self._listening = [one for one in self._running if one.op == LISTEN]
        self._over = [one for one in named if one.outcome is not ABSENT and one.requests]
        self._latest = [one for one in self._waiting if one is made[-1]]
        """Only the latest call's retries and further pages can be told from other requests."""
        self._has_standalone = any(Delivery.of(step).standalone for step in case.sends)
        self._is_over = any(get(step.message, "op") == CLOSE for step in case.sends)

    @cached_property
    def _questions(self) -> list[Json]:
        """The server's requests that the client has not answered."""
        sent = [one for call in self._made for one in call.sent]
        answered = [get(one, "id") for one in sent if get(one, "method") is ABSENT]
        asked = (step.message for step in self._case.sends if calls.is_request(step.message))
        return [one for one in asked if one["id"] not in answered]

    @cached_property
    def state(self) -> Hashable:
        facts = {
            "a question is open": self._questions,
            "a call was cancelled": any(one.cancelled for one in self._made),
            "a stream was dropped": HangUp() in self._case.steps,
            "a GET is open": self._has_standalone,
            "several calls": self._running[1:],
        }
        running = frozenset(one.op for one in self._running)
        return (
            Role.CLIENT,
            self._stage.modern,
            running,
            frozenset(name for name, holds in facts.items() if holds),
        )

    def moves(self) -> Iterator[Move]:
        if self._is_over:
            return
        yield from self._calls()
        yield from self._replies()
        yield from self._interruptions()
        yield from self._messages()
        yield Move(Kind.WAIT, "pause", lambda choices: [choices.pick(_PAUSES)])

    @property
    def _mark(self) -> str:
        """A text that no other step of the case has."""
        return f"m{len(self._case.steps)}"

    def _named(self, order: Json) -> Json:
        number = len(self._made)
        return order | {"call": ascii_lowercase[number % 26] + str(number // 26 or "")}

    def _calls(self) -> Iterator[Move]:
        stage = self._stage
        methods = [one for one in PARAMS if stage.has(one) and one != LISTEN and "tasks/" not in one]
        requests = [
            m for m in methods if not (is_notification(m) or any(one.may_send(m) for one in self._running))
        ]
        overlapping = [one for one in requests if one in BASIC]
        yield Move(Kind.CALL, "call and reply", lambda c: self._call_and_reply(c, c.pick(requests)))
        if len(self._running) < _MOST_IN_FLIGHT:
            yield Move(Kind.CALL, "call", lambda c: [self._begin(c, c.pick(overlapping))])
            if "tools/call" in overlapping:
                yield Move(Kind.CALL, "call a tool", lambda c: [self._begin(c, "tools/call")])
            if stage.has(LISTEN):
                yield Move(Kind.CONNECT, "listen", self._listen)
        if notifications := [one for one in methods if is_notification(one)]:
            yield Move(Kind.CALL, "notify", lambda c: [Send.json(said.call(c.pick(notifications)))])

    def _begin(self, choices: Choices, method: str) -> Send:
        order = self._named(said.call(method, progress=choices.one_in(2)))
        if choices.one_in(2):
            order["answers"] = dict.fromkeys(served(self._stage), choices.pick_early(_ANSWERS))
        return Send.json(order)

    def _call_and_reply(self, choices: Choices, method: str) -> list[Step]:
        result = self._stage.marked(method, self._mark)
        if "ttlMs" in result and choices.one_in(2):
            result |= {"ttlMs": 60_000}
        return [Send.json(said.call(method)), Send.json(said.reply(result))]

    def _listen(self, choices: Choices) -> list[Step]:
        order = self._named(said.call(LISTEN, notifications=_WISHES | {"resourceSubscriptions": [RESOURCE]}))
        wanted = order["params"]["notifications"]
        acknowledged = on_subscription(order["call"], "subscriptions/acknowledged", notifications=wanted)
        return [Send.json(order), *[Send.json(acknowledged)] * (not choices.one_in(4))]

    def _say(self, choices: Choices, message: Json) -> list[Step]:
        step = Send.json(message)
        if self._can_resume and choices.one_in(2):
            step = said.delivered(message, event_id=self._mark, retry_ms=_RETRY_MS)
        return [replace(step, wait=not choices.one_in(3))]

    def _result(self, call: Call) -> Json:
        return said.reply(self._stage.marked(call.op, self._mark), f"{ID}:{call.name}")

    def _replies(self) -> Iterator[Move]:
        waiting, say = self._waiting, self._say
        if waiting:
            yield Move(Kind.FOLLOW, "result", lambda c: say(c, self._result(c.pick(waiting))))
            yield Move(
                Kind.FOLLOW, "error", lambda c: say(c, said.error(-32603, id=f"{ID}:{c.pick(waiting).name}"))
            )
        if watched := [one for one in waiting if one.asked.get("progress")]:
            amount = len(self._case.steps)
            yield Move(
                Kind.FOLLOW,
                "progress",
                lambda c: say(c, said.progress(amount, f"{TOKEN}:{c.pick(watched).name}")),
            )
        for latest in self._latest:
            if latest.op in LISTS:
                page = self._stage.marked(latest.op, self._mark) | {"nextCursor": self._mark}
                yield Move(Kind.FOLLOW, "page", lambda _, page=page: [Send.json(said.reply(page))])  # type: ignore[misc]
            if self._stage.modern and latest.op in ("tools/call", "prompts/get", "resources/read"):
                yield Move(Kind.FOLLOW, "ask for input", self._ask_for_input)
        if self._listening:
            yield Move(Kind.FOLLOW, "event", self._event)
        if cancelled := [one for one in self._over if one.cancelled]:
            yield Move(Kind.FOLLOW, "late result", lambda c: [said.joined(self._result(c.pick(cancelled)))])

    def _ask_for_input(self, choices: Choices) -> list[Step]:
        methods = [one for one in served(self._stage) if choices.one_in(2)]
        asked = {f"k{n}": {"method": method, "params": QUESTIONS[method]} for n, method in enumerate(methods)}
        result = said.input_required(**asked) if asked else {"resultType": "input_required"}
        state = {"requestState": self._mark} if not asked or choices.one_in(2) else {}
        return [Send.json(said.reply(result | state))]

    def _event(self, choices: Choices) -> list[Step]:
        name, kind = choices.pick(self._listening).name, choices.pick((*_CHANGES, "resources/updated"))
        return self._say(
            choices, on_subscription(name, kind, **{"uri": RESOURCE} if "updated" in kind else {})
        )

    def _interruptions(self) -> Iterator[Move]:
        for name, among in (("cancel", self._running), ("cancel too late", self._over)):
            if among:
                yield Move(
                    Kind.INTERRUPT,
                    name,
                    lambda c, among=among: [Send.json({"op": CANCEL, "call": c.pick(among).name})],  # type: ignore[misc]
                )
        if self._questions:
            yield Move(Kind.INTERRUPT, "withdraw a question", self._withdraw)
        last = self._case.steps[-1]
        can_come_back = isinstance(last, Send) and Delivery.of(last).event_id is not None
        if can_come_back or (self._running and len(self._made) > 3):
            yield Move(Kind.INTERRUPT, "drop" if can_come_back else "hang up", lambda _: [HangUp()])
        if self._running and len(self._made) > 3:
            yield Move(Kind.INTERRUPT, "close", lambda _: [Send.json({"op": CLOSE})])

    def _withdraw(self, choices: Choices) -> list[Step]:
        params = {"requestId": choices.pick(self._questions)["id"]}
        return self._on_a_stream(choices, envelope("notifications/cancelled", params))

    def _on_a_stream(self, choices: Choices, message: Json) -> list[Step]:
        if self._has_standalone and (not self._latest or choices.one_in(2)):
            return [said.delivered(message, standalone=True, event_id=self._mark, retry_ms=_RETRY_MS)]
        return self._say(choices, message)

    def _messages(self) -> Iterator[Move]:
        """What a server says of its own accord, where it has a stream to say it on."""
        if self._is_http and not (self._latest or self._has_standalone):
            return
        send = self._on_a_stream
        yield Move(Kind.CONNECT, "log", lambda c: send(c, said.log(self._mark)))
        if not self._stage.modern:
            yield Move(
                Kind.CONNECT, "change", lambda c: send(c, envelope(f"notifications/{c.pick(_CHANGES)}"))
            )
            yield Move(Kind.CONNECT, "ping", lambda c: send(c, envelope("ping", id=self._mark)))
            yield Move(Kind.FOLLOW, "ask", self._ask)

    def _ask(self, choices: Choices) -> list[Step]:
        method = choices.pick(served(self._stage))
        # Each side numbers its own requests, so the ids of the two may be equal.
        id = choices.pick((self._mark, len(self._case.steps)))
        return self._on_a_stream(choices, envelope(method, QUESTIONS[method], id))
