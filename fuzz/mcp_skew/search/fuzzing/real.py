"""One lane of `mcp-skew fuzz` on a target that cannot be instrumented. New outcomes take the place of new coverage."""

import signal
import sys
from collections.abc import Awaitable, Callable
from random import Random
from time import monotonic
from typing import TypeVar

from anyio.from_thread import BlockingPortal, start_blocking_portal

from hypothesis_mcp.case import Case
from mcp_skew.model.engine import Engine
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.portable import received
from mcp_skew.search.fuzzing.explorer import Explorer
from mcp_skew.search.fuzzing.ground import Ground
from mcp_skew.search.fuzzing.log import FuzzLog
from mcp_skew.search.fuzzing.orders import ACCESS_LOST, Order
from mcp_skew.search.fuzzing.peers import Peers
from mcp_skew.store.fuzz_state import Lane
from mcp_skew.targets.errors import AccessLost

T = TypeVar("T")

_MOST_INPUTS = 20_000
# A parent is the cheapest of this many, as an input that uses up a process costs as much as a hundred others.
_CONTEST = 2
_CROSS_ONE_IN = 2


class RealGround(Ground):
    mutation = Engine.OUTCOMES

    def __init__(
        self, runner: CaseRunner, wait: Callable[[Callable[[], Awaitable[T]]], T], seed: int
    ) -> None:
        self._runner, self._wait, self._random = runner, wait, Random(seed)

    def runner(self, case: Case | None = None) -> CaseRunner:
        return self._runner

    def wait(self, work: Callable[[], Awaitable[T]], /) -> T:
        return self._wait(work)  # type: ignore[arg-type, return-value]

    def edit_bytes(self, data: bytes) -> bytes:
        random = self._random
        start, copied = random.randint(0, len(data)), random.randint(0, len(data))
        patch = random.choice(
            (b"", random.randbytes(1), bytes([random.randrange(32, 127)]), data[copied : copied + 8])
        )
        return data[:start] + patch + data[start + random.randint(0, 2) :]


class OutcomeLoop:
    """What libFuzzer does in process: it picks parents from the corpus, and keeps each input with a new feature."""

    def __init__(self, explorer: Explorer, lane: Lane, known: set[int]) -> None:
        self._explorer, self._lane, self._known = explorer, lane, known
        self._corpus = [*lane.inputs()] or [b""]
        self._seconds: dict[bytes, float] = {}

    def step(self) -> None:
        explorer, random = self._explorer, self._explorer.random
        parent = min(random.choices(self._corpus, k=_CONTEST), key=lambda one: self._seconds.get(one, 0))
        partner = None if random.randrange(_CROSS_ONE_IN) else random.choice(self._corpus)
        if (data := explorer.propose(parent, partner)) is None:
            return
        began = monotonic()
        if (played := explorer.execute(data)) is None:
            return
        features = set(explorer.features(data, played))
        if not features <= self._known and len(self._corpus) < _MOST_INPUTS:
            self._known |= features
            self._corpus.append(data)
            self._seconds[data] = monotonic() - began
            self._lane.add_input(data)


class Stopped(KeyboardInterrupt):
    """The job has ended this lane's turn. Hypothesis lets only this kind through untouched."""


class Waiter:
    """Does work on the event loop's thread, and waits for it."""

    def __init__(self, portal: BlockingPortal) -> None:
        self._portal, self._was_stopped = portal, False

    def __call__(self, work: Callable[[], Awaitable[T]]) -> T:
        # A stop ends the wait but not the work, so a clean-up would use a connection that is still in use.
        if self._was_stopped:
            raise Stopped
        try:
            return self._portal.call(work)
        except Stopped:
            self._was_stopped = True
            raise


def _explore(order: Order, runner: CaseRunner, portal: BlockingPortal) -> None:
    log, peers = FuzzLog(order), Peers(order)
    explorer = Explorer(order, RealGround(runner, Waiter(portal), order.seed), log, peers)
    loop = OutcomeLoop(explorer, order.lane, peers.known_outcomes)
    log.start()
    try:
        while True:
            loop.step()
    finally:
        log.write_counts()


def _stop(number: int, frame: object) -> None:
    raise Stopped


def main() -> None:
    """Its order comes on standard input. SIGTERM ends it, and its servers, politely."""
    order = received(sys.stdin.buffer.read())
    runner = CaseRunner(order.target)
    with start_blocking_portal() as portal:
        try:
            signal.signal(signal.SIGTERM, _stop)
            _explore(order, runner, portal)
        except Stopped:
            portal.call(runner.release)
        except AccessLost as error:
            print(error, file=sys.stderr)
            sys.exit(ACCESS_LOST)
        finally:
            runner.close()


if __name__ == "__main__":
    main()
