"""Run the machine as a search, and steer it toward states and outcomes that it has not yet seen.

What it has learned changes only between batches. Within one, the same draws mean the same moves, as Hypothesis needs.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from random import Random
from time import monotonic

import hypothesis
from hypothesis import Phase, stateful

from hypothesis_mcp.case import Case, HangUp, Step
from hypothesis_mcp.jsontext import ABSENT, get
from hypothesis_mcp.spec.methods import METHODS
from mcp_skew.model.trace import ClientReported, Event, HttpResponse, Message
from mcp_skew.model.variant import Role
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.search.drawing import searching
from mcp_skew.search.stateful.machine import MOST_STEPS, Conversation, Driver, Wait, machine_for
from mcp_skew.search.stateful.moves import Choices, Move

_BATCH = 40
_MOVES = 10
# How many beginnings a batch chooses among, and the most that are remembered.
_BEGINNINGS, _MOST_STATES = 64, 5_000


class Steering(Driver):
    def __init__(
        self,
        runner: CaseRunner,
        wait: Wait,
        random: Random,
        on_step: Callable[[Case, Step], bool],
        on_end: Callable[[CaseResult, bool], None],
    ) -> None:
        """`on_step` says whether a step may be played.

        `on_end` is given each conversation, with True if it had a move and outcome that are new.
        """
        super().__init__(runner, wait, runner.target.profile.revisions)
        self._random, self._on_step, self._on_end = random, on_step, on_end
        self._machine: type[Conversation] = machine_for(self)
        self._visits = Counter[Hashable]()
        self._tries = Counter[tuple[Hashable, str]]()
        self._outcomes = Counter[Hashable]()
        self._ways_to: dict[Hashable, Case] = {}
        """The shortest case that reaches each state."""
        self._made: list[tuple[Hashable, str, Hashable]] = []
        """The moves of this batch."""
        self._novelty, self._seen_in_batch = 0.0, set[Hashable]()
        self._has_news = False
        self._reached: Case | None = None
        """The conversation as it stood after its latest move."""

    def search(self, seconds: float) -> None:
        """Play one batch, of about this length at most."""
        self._deadline = monotonic() + seconds
        states = list(self._ways_to)
        weights = [1 / (1 + self._visits[state]) for state in states]
        chosen = self._random.choices(states, weights, k=_BEGINNINGS) if states else []
        self._beginnings = [self._ways_to[state] for state in chosen]
        settings = {
            "max_examples": _BATCH,
            "stateful_step_count": _MOVES,
            "phases": [Phase.generate, Phase.target],
        }
        with searching(**settings) as own:
            machine = hypothesis.seed(self._random.getrandbits(64))(self._machine)
            stateful.run_state_machine_as_test(machine, settings=own)
        for state, name, outcome in self._made:
            self._visits[state] += 1
            self._tries[state, name] += 1
            self._outcomes[state, name, outcome] += 1
        self._made, self._seen_in_batch = [], set()

    def opening(self, choices: Choices) -> Case | None:
        """Two in three conversations go on from a state that has seldom been visited."""
        if monotonic() > self._deadline:
            return None
        self._novelty, self._has_news, self._reached = 0.0, False, None
        if self._beginnings and not choices.one_in(3):
            return choices.pick(self._beginnings)
        return super().opening(choices)

    def ordered(self, state: Hashable, moves: list[Move]) -> list[Move]:
        return sorted(moves, key=lambda move: self._tries[state, move.name])

    def allows_step(self, case: Case, step: Step) -> bool:
        return self._on_step(case, step)

    def after_move(self, state: Hashable, move: Move, case: Case, came: Sequence[Event]) -> None:
        made = state, move.name, frozenset(_outcome(event, self.runner.target.variant.role) for event in came)
        self._made.append(made)
        self._novelty += 1 / math.sqrt(1 + self._outcomes[made])
        self._has_news |= made not in self._outcomes and made not in self._seen_in_batch
        self._seen_in_batch.add(made)
        if self._reached:
            self._note_way(state, self._reached)
        self._reached = case

    def _note_way(self, state: Hashable, case: Case) -> None:
        known = self._ways_to.get(state)
        is_shorter = len(case.steps) < len(known.steps) if known else len(self._ways_to) < _MOST_STATES
        can_go_on = case.transport == "http" or HangUp() not in case.steps
        if is_shorter and can_go_on and len(case.steps) <= MOST_STEPS - _MOVES:
            self._ways_to[state] = case

    def ended(self, played: CaseResult) -> None:
        hypothesis.target(self._novelty)
        if played.trace.throttled:
            self._deadline = 0.0
        self._on_end(played, self._has_news)


def _outcome(event: Event, role: Role) -> Hashable:
    """What sort of thing the target did. None for the harness's own events."""
    if isinstance(event, HttpResponse):
        return event.status
    if isinstance(event, ClientReported):
        return str(get(event.report, "event"))
    if not isinstance(event, Message) or event.sender is not role:
        return None
    if (method := get(event.message, "method")) is not ABSENT:
        return method if isinstance(method, str) and method in METHODS else "another method"
    code, result = get(event.message, "error", "code"), get(event.message, "result")
    if code is not ABSENT:
        return "error", str(code)
    return "result", get(result, "isError") is True, get(result, "resultType") == "input_required"
