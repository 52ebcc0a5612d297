"""Make the inputs of one lane with each engine in turn, play them, and have them judged.

A driver keeps the corpus: libFuzzer in process, and `real.py` elsewhere. It picks a parent, asks `propose` for an
input, has `execute` play that, and keeps it if it showed something new.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from random import Random
from time import monotonic
from typing import NamedTuple, TypeVar

from hypothesis_mcp.case import Case, Send, Step
from hypothesis_mcp.generate import schedules
from hypothesis_mcp.generate.mutation import Mutator
from mcp_skew.model.engine import Engine
from mcp_skew.model.variant import Role
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.fuzzing import seeds
from mcp_skew.search.fuzzing.ground import Ground
from mcp_skew.search.fuzzing.killers import Killers
from mcp_skew.search.fuzzing.log import Log
from mcp_skew.search.fuzzing.orders import Order
from mcp_skew.search.fuzzing.outcomes import outcomes_of
from mcp_skew.search.fuzzing.peers import Loan, Peers
from mcp_skew.search.fuzzing.safety import Guard
from mcp_skew.search.stateful.steering import Steering
from mcp_skew.store.fuzz_inputs import MAX_BYTES, fitted, from_bytes, to_bytes
from mcp_skew.targets.errors import AccessLost
from mcp_skew.triage.shrink import may_race

T = TypeVar("T")

# Shares of the time. The sweep and the loans come to an end, and the draws seldom find what mutation does not.
_SWEEP, _LOANS, _MUTATION, _STATEFUL, _DRAWS = 12.0, 6.0, 4.0, 1.5, 0.3
_DRAWN_SEEDS = 300
_BATCH_SECONDS = 1.5
_DECODED = 4096
_CHILDREN, _FRESH_PARENTS = 8, 1_000
# In steps. A parent that costs more than the first is passed over in proportion, for a recent cheap one.
_FREE_COST, _COST_OF_A_CONNECTION, _CHEAP_PARENTS = 1.5, 2, 200
_SLOW_SECONDS, _COST_OF_A_HANG = 1.0, 200
# How far an engine that has nothing to offer falls behind the next, before it is asked again.
_RETRY = 0.01
# How often a case whose steps overlap gets another schedule, in place of other bytes.
_RESCHEDULE = 0.4
_UNPLAYABLE = {
    Role.SERVER: "it would call a tool that is not marked read-only",
    Role.CLIENT: "it is no script that a reference client can play",
}


class Proposal(NamedTuple):
    case: Case
    data: bytes
    engine: Engine
    loan: Loan | None = None


class _Source:
    def __init__(self, share: float, propose: Callable[[], Proposal | None]) -> None:
        self.share, self.propose, self.used = share, propose, 0.0
        """`used` is the time that it has had, divided by its share."""


class Explorer:
    def __init__(self, order: Order, ground: Ground, log: Log, peers: Peers | None = None) -> None:
        self.target: ProbedTarget = order.target
        self._ground, self._log, self._peers, self._hiding = ground, log, peers, order.hiding
        self.random = Random(order.seed)
        variant, engines = self.target.variant, order.engines
        self._fit = partial(
            fitted, revisions=self.target.profile.revisions, transport=variant.transport, role=variant.role
        )
        self._stored = lru_cache(_DECODED)(partial(from_bytes, **self._fit.keywords))
        sweep = seeds.sweep_of(self.target) if Engine.SWEEP in engines else seeds.Sweep([], [])
        self._unswept = islice(enumerate(sweep.played, 1), log.swept, None)
        self._drawn = seeds.drawn_for(self.target, order.seed)
        first_draws = list(islice(self._drawn, _DRAWN_SEEDS))
        self._draws = deque(first_draws)
        lenders = [
            case for case in (*sweep.whole, *first_draws) if sum(len(s.data) for s in case.sends) < MAX_BYTES
        ]
        self._mutator = Mutator(self.target.spec, lenders, ground.edit_bytes)
        self._guard = Guard(self.target, lenders, order.tools_with_effects)
        self._killers = Killers([*map(self._stored, log.killers)], map(self._stored, order.lane.inputs()))
        self._steering = Steering(
            ground.runner(), ground.wait, self.random, self._allows_step, self._after_conversation
        )
        self._conversations: deque[Case] = deque()
        """Those that showed something new. They are played again, so that the driver may keep them."""
        sources = (
            (Engine.SWEEP in engines, _SWEEP, self._from_sweep),
            (bool(peers), _LOANS, self._from_peer),
            (not engines.isdisjoint((Engine.ATHERIS, Engine.OUTCOMES)), _MUTATION, self._mutated),
            (Engine.STATEFUL in engines, _STATEFUL, self._from_conversation),
            (Engine.HYPOTHESIS in engines, _DRAWS, self._from_draws),
        )
        self._sources = [_Source(share, propose) for is_wanted, share, propose in sources if is_wanted]
        self._source, self._since = self._sources[0], 0.0
        self._parent, self._cheap = b"", deque[Case](maxlen=_CHEAP_PARENTS)
        self._fresh = deque(seeds.plain_requests(self.target), _FRESH_PARENTS)
        """Plain requests, and mutations that were just kept. Each is a parent once, before the driver's choices are."""
        self._slow: set[Send] = set()
        """The steps of the cases that have taken long. Most of their children would too."""
        self._children: deque[Proposal] = deque()
        self._partner: bytes | None = None
        self._proposal: Proposal | None = None
        self._last = b""
        self._played: CaseResult | None = None

    @property
    def has_peers(self) -> bool:
        return bool(self._peers)

    def decode(self, data: bytes) -> Case:
        return self._proposal.case if self._proposal and self._proposal.data == data else self._stored(data)

    def propose(self, parent: bytes, partner: bytes | None = None) -> bytes | None:
        """The next input, from the engine that is furthest behind its share of the time. None if none has one now."""
        if self._peers is not None and (last := self._proposal) and self._played:
            is_kept = self._peers.note_if_kept(last.data, last.engine, self._played, last.loan)
            # A mutation that has got somewhere is followed up at once.
            if is_kept and last.engine is self._ground.mutation:
                self._fresh.appendleft(last.case)
        self._parent, self._partner, self._played = parent, partner, None
        now = monotonic()
        self._source.used += (now - (self._since or now)) / self._source.share
        self._since, self._proposal = now, None
        ranked = sorted(self._sources, key=lambda one: one.used)
        for source, following in zip(ranked, (*ranked[1:], ranked[-1]), strict=True):
            if proposal := self._guarded(source.propose):
                self._source, self._proposal = source, proposal
                return proposal.data
            # One that had nothing to offer pays for looking, and saves up no time.
            began, self._since = self._since, monotonic()
            source.used = max(source.used + (self._since - began) / source.share, following.used + _RETRY)
        return None

    def execute(self, data: bytes) -> CaseResult | None:
        """None if the input is no case that can be played."""
        self._last = data
        return self._guarded(partial(self._execute, data))

    def _guarded(self, work: Callable[[], T]) -> T | None:
        try:
            return work()
        except Exception as error:
            # Hypothesis may have wrapped it.
            if (access := self._ground.runner().connector.access) and access.loss:
                raise AccessLost(access.loss) from None
            self._log.note_error(error, self._last)
            return None

    def _execute(self, data: bytes) -> CaseResult | None:
        case, proposal = self.decode(data), self._proposal
        if proposal and proposal.data != data:
            proposal = self._proposal = None
        engine = proposal.engine if proposal else Engine.STATE
        if case.sends and not self.target.permits(case):
            self._log.note_skipped(_UNPLAYABLE[self.target.variant.role])
            return None
        if not case.sends or not self._log.begin(data, engine):
            return None
        began = monotonic()
        self._played = played = self._ground.play(case)
        if monotonic() - began > _SLOW_SECONDS:
            self._slow.update(case.sends)
        self._log.note(played, engine, self._ground)
        if self._peers and proposal and proposal.loan:
            self._peers.note_played(proposal.loan, played)
        return played

    def features(self, data: bytes, played: CaseResult) -> Iterator[int]:
        """Its outcomes, and how they differ from a peer's. A new one counts as new coverage."""
        yield from outcomes_of(played).fine
        if self._peers and (pair := self._peers.pair_for(data)) is not None:
            yield pair

    def _offer(self, case: Case, engine: Engine) -> Proposal | None:
        case = self._fit(case)
        if not case.sends or len(data := to_bytes(case)) > MAX_BYTES or self._is_withheld(case, data):
            return None
        return Proposal(case, data, engine)

    def _is_withheld(self, case: Case, data: bytes) -> bool:
        if self.target.prepared.is_user_server and self._hiding.text(text := data.decode()) != text:
            self._log.note_skipped("it holds a secret, which would be stored")
        elif self._killers.include_one_like(case):
            self._log.note_skipped("it is like an input on which the fuzzer died")
        else:
            return False
        return True

    def _from_sweep(self) -> Proposal | None:
        for self._log.swept, case in self._unswept:  # noqa: B020
            if proposal := self._offer(case, Engine.SWEEP):
                return proposal
        return None

    def _from_draws(self) -> Proposal | None:
        return self._offer(self._draws.popleft() if self._draws else next(self._drawn), Engine.HYPOTHESIS)

    def _from_peer(self) -> Proposal | None:
        assert self._peers is not None
        while loan := self._peers.take():
            case = self._stored(loan.data)
            if to_bytes(case) == loan.data and self.target.permits(case):
                return Proposal(case, loan.data, loan.entry.engine, loan)
            self._peers.note_played(loan, None)
        return None

    def _mutated(self) -> Proposal | None:
        """Several children of one parent are made and played in a row, which is quicker."""
        if not self._children:
            ground = self._ground
            parent = self._affordable(self._fresh.popleft() if self._fresh else self._stored(self._parent))
            for _ in range(_CHILDREN):
                case = ground.suggestion(parent, self.random) or self._child(parent)
                if not self._guard.allows(case, parent):
                    self._log.note_skipped("the mutation could reach another host, or have an effect")
                elif proposal := self._offer(case, ground.mutation):
                    self._children.append(proposal)
        return self._children.popleft() if self._children else None

    def _affordable(self, parent: Case) -> Case:
        """A long conversation costs as much as many lone messages, so it gets as much time, and fewer children."""
        cost = len(parent.steps) + _COST_OF_A_CONNECTION * (not parent.handshake or bool(parent.schedule))
        if parent.sends and self._slow.issuperset(parent.sends):
            cost += _COST_OF_A_HANG
        if cost <= 1:
            self._cheap.append(parent)
        elif self._cheap and self.random.random() * cost > _FREE_COST:
            return self.random.choice(self._cheap)
        return parent

    def _child(self, parent: Case) -> Case:
        random = self.random
        if (partner := self._partner) and parent.sends:
            self._partner = None
            return self._mutator.cross(parent, self._stored(partner), random)
        if self._ground.follows_schedules and may_race(parent) and random.random() < _RESCHEDULE:
            return replace(parent, schedule=schedules.mutated(parent.schedule, random))
        child = self._mutator.mutate(parent, random)
        return child if may_race(child) or not child.schedule else replace(child, schedule=b"")

    def _from_conversation(self) -> Proposal | None:
        if not self._conversations:
            self._steering.search(_BATCH_SECONDS)
        while self._conversations:
            case = self._conversations.popleft()
            if self._ground.follows_schedules and may_race(case):
                case = replace(case, schedule=schedules.mutated(b"", self.random))
            if proposal := self._offer(case, Engine.STATEFUL):
                return proposal
        return None

    def _allows_step(self, case: Case, step: Step) -> bool:
        longer = replace(case, steps=(*case.steps, step))
        if self._is_withheld(longer, data := to_bytes(longer)):
            return False
        self._last = data
        return self._log.begin(data, Engine.STATEFUL)

    def _after_conversation(self, played: CaseResult, has_news: bool) -> None:
        if played.case.sends:
            self._log.note(played, Engine.STATEFUL, self._ground)
            # One that a rate limit refused is played again too, which waits for the limit to lift.
            self._conversations += [played.case] * (has_news or played.trace.throttled)
