"""The fuzz target: libFuzzer keeps the corpus and picks from it, and the explorer makes and judges each input."""

import gc
import os
import sys
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, TypeVar

from hypothesis_mcp.case import Case
from hypothesis_mcp.spec.schema import Spec
from mcp_skew.inprocess import fronts
from mcp_skew.inprocess.connect import InProcess
from mcp_skew.inprocess.instrument import Instrumenter
from mcp_skew.inprocess.literals import Literals
from mcp_skew.model.engine import Engine
from mcp_skew.model.identity import Verdict
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport, Variant
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.portable import received
from mcp_skew.runner.probe import probe
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.fuzzing.explorer import Explorer
from mcp_skew.search.fuzzing.ground import Ground
from mcp_skew.search.fuzzing.log import FuzzLog, Log
from mcp_skew.search.fuzzing.orders import SPARE_COUNTERS_LINE, Order
from mcp_skew.search.fuzzing.peers import Peers
from mcp_skew.store.fuzz_inputs import MAX_BYTES
from mcp_skew.store.fuzz_state import Lane
from mcp_skew.targets.launch import Command
from mcp_skew.targets.prepared import PreparedTarget
from mcp_skew.targets.python.fuzzing import Subject
from mcp_skew.transport.connection import run_virtual

T = TypeVar("T")

_FLAGS = (f"-max_len={MAX_BYTES}", "-len_control=0", "-mutate_depth=1", "-entropic_scale_per_exec_time=1")
# Counters that stand for outcomes and for pairs of them, so that libFuzzer keeps an input with a new one.
_SPARE_COUNTERS = 2**15
# On virtual time.
_TIMEOUT = 2.0


class FuzzCrash(Exception):
    """Raised for libFuzzer, which then keeps the input and stops."""


class InProcessGround(Ground):
    mutation = Engine.ATHERIS
    follows_schedules = True
    # Waiting costs little on virtual time, and a reply that was given up on would go unjudged.
    timeout_fraction = 1.0

    def __init__(self, target: ProbedTarget, connector: InProcess, atheris: Any, literals: Literals) -> None:
        self._target, self._connector, self._atheris = target, connector, atheris
        self._runners: dict[object, CaseRunner] = {}
        self._literals, self._to_trace = literals, Case("", ())

    def runner(self, case: Case | None = None) -> CaseRunner:
        """Inputs come in no order, so each kind of session stays open on a runner of its own."""
        kind = case and (case.revision, case.handshake, case.capabilities == b"{}")
        if kind not in self._runners:
            self._runners[kind] = CaseRunner(self._target, self._connector)
        return self._runners[kind]

    def wait(self, work: Callable[[], Awaitable[T]], /) -> T:
        return run_virtual(work())  # type: ignore[arg-type]

    def play(self, case: Case) -> CaseResult:
        self._connector.retire_if_unfit()
        play = partial(super().play, case)
        return self._literals.trace(case, play) if case is self._to_trace else play()

    def take_raised(self) -> list[str]:
        raised, self._connector.loop.raised = self._connector.loop.raised, []
        return raised

    def edit_bytes(self, data: bytes) -> bytes:
        return bytes(self._atheris.Mutate(data, len(data) + 32))

    def suggestion(self, parent: Case, random: Random) -> Case | None:
        if self._literals.wants(parent):
            self._to_trace = parent
            return parent
        return self._literals.take(fresh_only=roll > 0.1) if (roll := random.random()) < 0.35 else None


class AtherisTarget:
    def __init__(self, explorer: Explorer, atheris: Any) -> None:
        self._explorer, self._atheris = explorer, atheris
        self._spare = [atheris._reserve_counter() for _ in range(_SPARE_COUNTERS * explorer.has_peers)]
        self._spare_used: set[int] = set()

    def test_one_input(self, data: bytes) -> None:
        if (played := self._explorer.execute(data)) and self._spare:
            counters = {self._spare[one % _SPARE_COUNTERS] for one in self._explorer.features(data, played)}
            for counter in counters:
                self._atheris._trace_branch(counter)
            if not counters <= self._spare_used:
                self._spare_used |= counters
                os.write(2, SPARE_COUNTERS_LINE % len(self._spare_used))

    def mutate(self, data: bytes, max_size: int, seed: int) -> bytes:
        return (self._explorer.propose(data) or data)[:max_size]

    def cross(self, data: bytes, other: bytes, max_size: int, seed: int) -> bytes:
        return (self._explorer.propose(data, other) or data)[:max_size]

    def fuzz(self, arguments: Sequence[str]) -> None:
        """It never returns."""
        tune_collector()
        argv = [arguments[0], *_FLAGS, *arguments[1:]]
        self._atheris.Setup(
            argv, self.test_one_input, custom_mutator=self.mutate, custom_crossover=self.cross
        )
        self._atheris.Fuzz()


def tune_collector() -> None:
    """What has been built so far stays, and need not be searched for garbage again and again."""
    gc.freeze()
    gc.set_threshold(20_000, 20)


class _RaisingLog(Log):
    def note(self, played: CaseResult, engine: Engine, ground: Ground) -> None:
        ground.take_raised()
        floor = Verdict(os.environ.get("MCP_SKEW_FAIL_ON", "crash"))
        known = os.environ.get("MCP_SKEW_IGNORE", "").replace(",", " ").split()
        for one in played.judgement.failures:
            cause = one.cause
            if cause.verdict.rank <= floor.rank and cause.id not in known and cause.rule not in known:
                raise FuzzCrash(f"{cause.id}: {one.summary}: {one.observed!a} ({one.cite})")


def instrumented(
    subject: Subject, variant: Variant, then: Callable[[InProcess, Literals, Any], None]
) -> None:
    """Load the target with its counters, and call `then`, which must end the process, with atheris last."""
    import atheris

    instrumenter, is_own_code = Instrumenter(atheris), partial(fronts.is_own_code, subject)
    instrumenter.install(is_own_code)
    literals = Literals(is_own_code, subject.packages)
    fronts.load(
        subject,
        variant.mode,
        lambda loaded, loop: then(InProcess(loaded, loop, variant.role), literals, atheris),
        instrumenter.code_of,
    )


def main(package: str, transport: str) -> None:
    """Fuzz a reference server under libFuzzer's flags, and raise on what the rules find."""
    variant, arguments = Variant("in process", transport=Transport(transport)), sys.argv

    def fuzz(connector: InProcess, literals: Literals, atheris: Any) -> None:
        prepared = PreparedTarget(
            variant.target, {(Role.SERVER, variant.transport, DEFAULT_MODE): Command(())}
        )
        runner = CaseRunner(ProbedTarget(variant, prepared, Spec(), _TIMEOUT), connector)
        with connector.starting():
            target = run_virtual(probe(runner))
        # The probe may have harmed the app, so the first input gets a new one.
        run_virtual(runner.release())
        runner.close()
        # libFuzzer keeps the input that raised, and it has none for a conversation that is made up as it goes.
        engines = frozenset((Engine.SWEEP, Engine.HYPOTHESIS, Engine.ATHERIS))
        order = Order(target, Lane(Path()), engines)
        explorer = Explorer(order, InProcessGround(target, connector, atheris, literals), _RaisingLog())
        AtherisTarget(explorer, atheris).fuzz(arguments)

    instrumented(Subject.of_reference(package), variant, fuzz)


def _work() -> None:
    """One lane of `mcp-skew fuzz`. Its order comes on standard input."""
    subject, order = received(sys.stdin.buffer.read())
    assert isinstance(subject, Subject) and isinstance(order, Order)
    # libFuzzer runs its own command again for -merge.
    arguments = [os.environ.get("MCP_SKEW_SELF", sys.argv[0]), *sys.argv[1:]]

    def fuzz(connector: InProcess, literals: Literals, atheris: Any) -> None:
        ground = InProcessGround(order.target, connector, atheris, literals)
        if problem := connector.warm_up(order.target):
            print(problem, file=sys.stderr, flush=True)
            os._exit(1)
        log = FuzzLog(order)
        target = AtherisTarget(Explorer(order, ground, log, Peers(order)), atheris)
        log.start()
        target.fuzz(arguments)

    instrumented(subject, order.target.variant, fuzz)


if __name__ == "__main__":
    _work()
