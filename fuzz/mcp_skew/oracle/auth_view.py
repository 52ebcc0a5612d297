"""Read the trace of a client's authorization as calls, each with the requests that it led to."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Final

from hypothesis_mcp.case import calls
from hypothesis_mcp.case.auth_habits import Habit, Standing
from hypothesis_mcp.case.auth_steps import SERVE, Scene, is_auth_opening
from hypothesis_mcp.jsontext import ABSENT, Json, get
from hypothesis_mcp.spec.revisions import V2025_03_26
from mcp_skew.model.profile import Profile
from mcp_skew.model.trace import ClientCalled, ClientReported, Trace, Truncated
from mcp_skew.model.web import Objection, Purpose, WebExchange, WebRequest
from mcp_skew.protocol.well_known import bearer_challenge

RESTART: Final = "a restart of the client"
RECOVERY: Final = "an earlier failure"
TOGETHER: Final = "calls at the same time"
"""With the events of `auth_steps`, these say what came before a call. They go into ids."""


@dataclass(eq=False)
class AuthCall:
    op: str
    scene: Scene
    after: frozenset[str]
    """All that has happened in the case before it."""
    usual: frozenset[Habit]
    exchanges: list[WebExchange] = field(default_factory=list)
    outcome: Json = ABSENT

    @property
    def succeeded(self) -> bool:
        return get(self.outcome, "event") in ("connected", "result", "closed")

    @property
    def traits(self) -> frozenset[str]:
        return self.departures | self.after

    @property
    def departures(self) -> frozenset[str]:
        """Its habits and settings, but for those that every scene has on its revision."""
        return frozenset([*self.scene.habits, *self.scene.settings]) - self.usual

    @property
    def refusal(self) -> WebExchange | None:
        """Its first 401, unless the client had sent its user off by then. Some clients do not wait for one."""
        begun = takewhile(lambda one: one.purpose is not Purpose.AUTHORIZATION, self.exchanges)
        return next((one for one in begun if one.purpose is Purpose.MCP and one.response.status == 401), None)

    def made(self, *purposes: Purpose) -> list[WebExchange]:
        return [one for one in self.exchanges if one.purpose in purposes]

    def only_asks_for_challenge(self, exchange: WebExchange) -> bool:
        """True for a refused request with no token that is never sent again, as an SDK's OAuth code may make."""
        request = exchange.request
        if exchange.response.status != 401 or request.header("authorization") is not None:
            return False
        return not any(
            one.request.header("authorization") and _identity(one.request) == _identity(request)
            for one in self.made(Purpose.MCP)
        )


def _identity(request: WebRequest) -> tuple[Json, ...]:
    return request.method, get(request.json, "method"), get(request.json, "id")


def is_auth_trace(trace: Trace) -> bool:
    first = trace.events[0] if trace.events else None
    return isinstance(first, ClientCalled) and is_auth_opening(first.call)


class AuthView:
    replies_ambiguous = False
    topics: frozenset[str] = frozenset()
    defects: frozenset[str] = frozenset()

    def __init__(self, trace: Trace, profile: Profile) -> None:
        self.trace, self.profile, self.revision = trace, profile, trace.setup.revision
        self.calls: list[AuthCall] = []
        scene, after = Scene(), frozenset[str]()
        usual = frozenset([Habit.NO_RESOURCE_METADATA] * (self.revision == V2025_03_26))
        for event in trace.events:
            if isinstance(event, ClientCalled):
                order = event.call
                scene = Scene.of(order) if is_auth_opening(order) else scene
                after |= {*_history_of(order)}
                if order.get("op") == SERVE:
                    scene = replace(scene, habits=Scene.of(order).habits)
                elif "op" in order:
                    self.calls.append(AuthCall(order["op"], scene, after, usual))
            elif isinstance(event, WebExchange):
                self.calls[-1].exchanges.append(event)
            elif isinstance(event, ClientReported) and get(event.report, "event") in calls.OUTCOMES:
                self.calls[-1].outcome = event.report
        self.scene = self.calls[0].scene
        self.exchanges = [one for call in self.calls for one in call.exchanges]
        self.is_looping = Truncated() in trace.events
        """True if the last call made so many requests that the harness gave up on it."""
        self.overlaps = TOGETHER in after

    def made(self, *purposes: Purpose) -> list[WebExchange]:
        return [one for one in self.exchanges if one.purpose in purposes]

    def before(self, exchange: WebExchange) -> list[WebExchange]:
        return self.exchanges[: next(at for at, one in enumerate(self.exchanges) if one is exchange)]

    def call_of(self, exchange: WebExchange) -> AuthCall:
        return next(call for call in self.calls if any(one is exchange for one in call.exchanges))

    def standing(self, call: AuthCall) -> Standing:
        cannot_register = call.scene.must_register and not self.profile.registers
        return max(call.scene.standing(self.revision), Standing.OPEN if cannot_register else Standing.LAWFUL)

    @property
    def first_flow(self) -> AuthCall | None:
        """The first call that met a 401 or began to authorize, unless something had happened to the server by then."""
        met = (
            call for call in self.calls if call.refusal or len(call.made(Purpose.MCP)) < len(call.exchanges)
        )
        return next((call for call in [*met][:1] if not call.after), None)

    def document_before(self, exchange: WebExchange, purpose: Purpose) -> Json:
        """The latest metadata of a kind that the client had been given by then. ABSENT if there was none."""
        found = (one for one in self.before(exchange) if one.purpose is purpose and is_document(one))
        own = [one for one in found if one.issuer in ("", exchange.issuer)]
        return own[-1].response.json if own else ABSENT


def _history_of(order: Json) -> Iterator[str]:
    if "event" in order:
        yield order["event"]
    elif order["op"] == SERVE:
        yield RECOVERY
    elif order["op"] == calls.CONNECT and not is_auth_opening(order):
        yield RESTART
    elif "times" in order:
        yield TOGETHER


def is_document(exchange: WebExchange) -> bool:
    return exchange.response.status == 200 and isinstance(exchange.response.json, dict)


def challenge_of(exchange: WebExchange) -> dict[str, str]:
    return bearer_challenge(exchange.response.header("www-authenticate")) or {}


def objection_to(exchange: WebExchange) -> Objection | None:
    said = get(exchange.response.json, "error_description")
    return next((one for one in Objection if one == said), None)


def given(exchange: WebExchange, member: str) -> str | None:
    """A text in the JSON of the response."""
    return value if isinstance(value := get(exchange.response.json, member), str) else None


def scopes_in(text: str | None) -> set[str]:
    return {*(text or "").split()}
