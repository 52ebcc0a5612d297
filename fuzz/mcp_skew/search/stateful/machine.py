"""The state machine. Each rule makes one of the moves of its kind that are possible after what has come back."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Protocol, TypeVar

from hypothesis import stateful

from hypothesis_mcp.case import Case, Pause, Send, Step
from hypothesis_mcp.generate.client_steps import Stage
from hypothesis_mcp.generate.scenes import Scenes
from hypothesis_mcp.jsontext import ABSENT, Json, get, same
from mcp_skew.model.trace import Event, Message, Setup, Trace
from mcp_skew.model.variant import Role
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.live_case import LiveCase
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.stateful.client_moves import ClientSide
from mcp_skew.search.stateful.moves import CHOICES, Choices, Kind, Move, Side
from mcp_skew.search.stateful.server_moves import ServerSide
from mcp_skew.transport.connect import DiedStarting

T = TypeVar("T")

MOST_STEPS = 30
"""Of a conversation. Moves beyond that do nothing."""


class Wait(Protocol):
    """Runs a runner's coroutine to its end, from code that is not asynchronous."""

    def __call__(self, work: Callable[[], Awaitable[T]], /) -> T: ...


def sides_of(target: ProbedTarget, revisions: Sequence[str]) -> dict[str, Side]:
    """By revision."""
    spec, transport = target.spec, target.variant.transport
    if target.variant.role is Role.CLIENT:
        return {one: ClientSide(Stage(spec, one, thorough=True), transport) for one in revisions}
    catalogs = {one: target.allowlist.narrowed(target.profile.by_revision[one].catalog) for one in revisions}
    return {one: ServerSide(Scenes(spec[one], catalogs[one]), transport) for one in revisions}


class Driver:
    """Joins the machine to a target. A subclass says what becomes of each conversation, and may steer."""

    def __init__(self, runner: CaseRunner, wait: Wait, revisions: Sequence[str]) -> None:
        self.runner, self.wait = runner, wait
        self.sides = sides_of(runner.target, revisions)

    def opening(self, choices: Choices) -> Case | None:
        """None for a conversation that is not to take place. Its rules then do nothing."""
        # SDKs have most of their code for the latest revision of each era.
        return choices.pick_early(list(self.sides.values())[::-1]).opening(choices)

    def ordered(self, state: Hashable, moves: list[Move]) -> list[Move]:
        """Earlier ones are chosen more often."""
        return moves

    def allows_step(self, case: Case, step: Step) -> bool:
        """`case` is about to get this step, unless the answer is False."""
        return True

    def after_move(self, state: Hashable, move: Move, case: Case, came: Sequence[Event]) -> None:
        """`case` ends with the move, and `came` are the events since it began."""

    def ended(self, played: CaseResult) -> None:
        raise NotImplementedError


class Conversation(stateful.RuleBasedStateMachine):
    """One connection to a target. A subclass may add rules and invariants with the public members below."""

    _driver: ClassVar[Driver]

    def __init__(self) -> None:
        super().__init__()
        self._live: LiveCase | None = None
        self._unstarted: CaseResult | None = None

    @stateful.initialize(choices=CHOICES)
    def open(self, choices: bytes) -> None:
        driver = self._driver
        if (opening := driver.opening(Choices(choices))) is None:
            return
        try:
            self._live = driver.wait(lambda: driver.runner.begin_live(opening))
        except DiedStarting as died:
            self._unstarted = CaseResult(
                opening, Trace(Setup.of(opening), (died.ended,)), driver.runner.target
            )

    @stateful.rule(choices=CHOICES)
    def call(self, choices: bytes) -> None:
        self._move(Kind.CALL, Choices(choices))

    @stateful.rule(choices=CHOICES)
    def follow_up(self, choices: bytes) -> None:
        self._move(Kind.FOLLOW, Choices(choices))

    @stateful.rule(choices=CHOICES)
    def interrupt(self, choices: bytes) -> None:
        self._move(Kind.INTERRUPT, Choices(choices))

    @stateful.rule(choices=CHOICES)
    def connect(self, choices: bytes) -> None:
        self._move(Kind.CONNECT, Choices(choices))

    @stateful.rule(choices=CHOICES)
    def wait(self, choices: bytes) -> None:
        self._move(Kind.WAIT, Choices(choices))

    def teardown(self) -> None:
        __tracebackhide__ = True
        if played := self._driver.wait(self._live.end) if self._live else self._unstarted:
            self._driver.ended(played)

    @property
    def case(self) -> Case:
        """The conversation so far, which `replay` can play again."""
        played = self._live or self._unstarted
        assert played is not None, "a rule ran before the connection was opened"
        return played.case

    @property
    def received(self) -> list[Json]:
        """Each message from the target so far."""
        role, events = self._driver.runner.target.variant.role, self._live.events if self._live else ()
        own = (one.message for one in events if isinstance(one, Message) and one.sender is role)
        return [message for message in own if message is not ABSENT]

    def send(self, step: Step) -> list[Json]:
        """Play a step, and give the messages that came while it was waited for."""
        if not isinstance(step, Step):
            raise TypeError(f"expected a Send, a Pause or a HangUp, not {type(step).__name__}")
        if isinstance(step, Send) and not isinstance(step.data, bytes):
            raise TypeError("a Send holds bytes; for a JSON value, use Send.json")
        if not self._driver.runner.target.permits(replace(self.case, steps=(*self.case.steps, step))):
            raise ValueError(
                "this step is not sent: it calls a tool that is not allowed, or no caller could make it"
            )
        known = len(self.received)
        self._play(step)
        return self.received[known:]

    def request(self, method: str, params: Json = None) -> Json:
        """Send a server a request with a new id, and the `_meta` that the revision needs. None if no reply comes."""
        side = self._driver.sides[self.case.revision]
        if not isinstance(side, ServerSide):
            raise TypeError("only a server can be sent a request; for a client, use send")
        step = side.position(self.case, self._live.events if self._live else ()).request(
            method, params or {}, ""
        )
        replies = (one for one in self.send(step) if get(one, "method") is ABSENT)
        return next((one for one in replies if same(get(one, "id"), step.message["id"])), None)

    def _play(self, step: Step) -> bool:
        if (live := self._live) is None or not self._driver.allows_step(live.case, step):
            return False
        return self._driver.wait(lambda: live.play(step))

    def _move(self, kind: Kind, choices: Choices) -> None:
        driver, live = self._driver, self._live
        if live is None or live.is_over or len(live.case.steps) >= MOST_STEPS:
            return
        position = driver.sides[live.case.revision].position(live.case, live.events)
        possible = list(position.moves())
        # A wait with nothing before it, or a second one, would waste the rule's turn.
        is_idle = kind is Kind.WAIT and all(isinstance(step, Pause) for step in live.case.steps[-1:])
        own = [one for one in possible if one.kind is kind and not is_idle]
        if not (own := own or [one for one in possible if one.kind is Kind.CALL]):
            return
        move, known = choices.pick_early(driver.ordered(position.state, own)), len(live.events)
        for step in move.steps(choices):
            if not self._play(step):
                break
        driver.after_move(position.state, move, live.case, live.events[known:])


def machine_for(driver: Driver) -> type[Conversation]:
    members: dict[str, Any] = {"_driver": driver}
    return type("Conversation", (Conversation,), members)
