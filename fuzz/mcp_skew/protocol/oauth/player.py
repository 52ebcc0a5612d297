"""Put a reference client before the mock, make its calls, and trace each request that it makes."""

from collections.abc import Sequence
from dataclasses import replace

from hypothesis_mcp.case import Case, Pause, Send, auth_steps, calls
from hypothesis_mcp.case.auth_steps import SERVE, Event, Scene
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, items, parse
from hypothesis_mcp.spec.revisions import is_modern
from mcp_skew.model.trace import ClientCalled, ClientReported, Setup, Trace, Truncated, Waited
from mcp_skew.model.variant import Transport
from mcp_skew.model.web import WebExchange, WebRequest
from mcp_skew.protocol.actions import Input, Output, PeerData, Write
from mcp_skew.protocol.framing import Lines
from mcp_skew.protocol.oauth.caller import configuration
from mcp_skew.protocol.oauth.mock import Mock
from mcp_skew.protocol.oauth.port import MockPort
from mcp_skew.protocol.player import UNRESPONSIVE, Player, Steps
from mcp_skew.protocol.script import Script
from mcp_skew.protocol.waiting import START_TIMEOUT, WaitPolicy

# For one call. A whole flow takes about ten, so a client that makes this many is in a loop.
MAX_REQUESTS = 120
# For the stream that a client opens after its handshake, whose GET could otherwise meet the next step.
_TIME_TO_LISTEN = 0.05


class AuthPlayer(Player):
    """Each case has a new mock, and its first `connect` tells the client to forget what it has stored."""

    def __init__(self, setup: Setup, ports: Sequence[int]) -> None:
        super().__init__(setup)
        self._over_sse = setup.transport is Transport.SSE
        self._port = MockPort(ports, self.actions, self._serve, over_sse=self._over_sse)
        self._mock, self._reports = Mock(Scene(), setup.revision), Lines()
        self._ready: Json = ABSENT
        self._outcome: Json = ABSENT
        self._requests: list[WebRequest] = []
        """Those since the latest order."""
        self._has_asked = False

    def accepts(self, case: Case) -> bool:
        return auth_steps.is_auth_case(case)

    def can_play(self, case: Case) -> bool:
        return {*auth_steps.features_of(case)} <= {*map(str, items(self._ready, "features"))}

    def play(self, script: Script, waits: WaitPolicy) -> Steps[Trace]:
        case, self.events = script.case, []
        alive = yield from self._until(lambda: self._ready is not ABSENT, waits.cold_start)
        if alive and (get(self._ready, case.transport) is False or not self.can_play(case)):
            return Trace(Setup.of(case))
        while alive and (step := (yield from script.take())):
            if isinstance(step, Pause):
                # The client's own clock has to move on by this much.
                yield from self._listen(step.ms / 1000)
                self.events.append(Waited(step.ms))
            elif isinstance(step, Send):
                alive = yield from self._step(step.message, case.revision, waits)
        events, is_looping = tuple(self.events), len(self._requests) > MAX_REQUESTS
        self.reusable = alive and (yield from self._order({"op": calls.CLOSE}, waits))
        return Trace(
            Setup.of(case), events if alive else (*events, Truncated() if is_looping else UNRESPONSIVE)
        )

    def _step(self, step: Json, revision: str, waits: WaitPolicy) -> Steps[bool]:
        """False if a call did not come to an end."""
        self.events.append(ClientCalled(step))
        if is_first := auth_steps.is_auth_opening(step):
            self._mock = Mock(Scene.of(step), revision, over_sse=self._over_sse)
        mock = self._mock
        if "event" in step:
            mock.undergo(Event(step["event"]))
        elif step["op"] == SERVE:
            mock.scene = replace(mock.scene, habits=Scene.of(step).habits)
        elif step["op"] != calls.CONNECT:
            return (yield from self._order(step | {"params": calls.PARAMS.get(step["op"], {})}, waits))
        else:
            where = {"transport": self.setup.transport, "url": mock.url, "timeout_ms": None}
            order = {"op": calls.CONNECT, **where, "auth": configuration(mock.scene), "fresh": is_first}
            if not (yield from self._order(order, waits)):
                return False
            if self._outcome["event"] == "connected" and not is_modern(revision):
                yield from self._until(lambda: self._has_listened, _TIME_TO_LISTEN)
        return True

    @property
    def _has_listened(self) -> bool:
        return self._over_sse or any(one.method == "GET" for one in self._requests[-2:])

    def _order(self, order: Json, waits: WaitPolicy) -> Steps[bool]:
        """Give an order, and wait for its outcome. Each request that the client makes starts the timeout again."""
        self._outcome, self._requests = ABSENT, []
        self.actions.append(Write(self._port.real(encode(order)) + b"\n"))
        while self._outcome is ABSENT and (seen := len(self._requests)) <= MAX_REQUESTS:
            # An SDK imports much only once it is used.
            seconds = waits.timeout if self._has_asked else max(START_TIMEOUT, waits.timeout)
            if not (yield from self._until(lambda: self._has_gone_on(seen), seconds)):
                return False
        self._has_asked = True
        return self._outcome is not ABSENT

    def _has_gone_on(self, requests: int) -> bool:
        self._has_asked |= bool(self._requests)
        return self._outcome is not ABSENT or len(self._requests) > requests

    def _serve(self, request: WebRequest) -> WebExchange:
        exchange = self._mock.respond(request)
        self._requests.append(request)
        if len(self._requests) <= MAX_REQUESTS:
            self.events.append(exchange)
        return exchange

    def receive(self, input: Input) -> None:
        if isinstance(input, PeerData):
            self._port.receive(input)
        elif isinstance(input, Output):
            self._output_ended = not input.data
            for line in filter(None, self._reports.feed(input.data)):
                if get(report := parse(self._port.named(line)), "event") == "ready":
                    self._ready = report
                    continue
                self.events.append(ClientReported(report))
                if get(report, "event") in calls.OUTCOMES:
                    self._outcome = report
