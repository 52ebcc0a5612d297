"""Keep a lane's journal, and hand it each input that another version of its target has found new."""

from collections import deque
from time import monotonic, time
from typing import NamedTuple

from mcp_skew.model.engine import Engine
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.search.fuzzing.orders import Order
from mcp_skew.search.fuzzing.outcomes import digest_of, outcomes_of, pair_of
from mcp_skew.store.fuzz_journal import Entry, Journal
from mcp_skew.store.fuzz_state import name_of

_POLL_SECONDS = 2.0


class Loan(NamedTuple):
    """An input that a peer has kept."""

    data: bytes
    peer: str
    entry: Entry


class Peers:
    def __init__(self, order: Order) -> None:
        self._lane, self._journal = order.lane, Journal(order.lane)
        self._others = {peer.name: (peer, Journal(peer)) for peer in order.peers}
        own = list(self._journal.read_new())
        self.known_outcomes = {
            number for entry in own for number in (*entry.fine, entry.pair) if number is not None
        }
        """Those of the inputs that the lane had kept when this process began."""
        self._kept = {entry.input for entry in own if not entry.peer}
        self._borrowed = {(entry.peer, entry.input) for entry in own if entry.peer}
        self._pairs = {entry.input: entry.pair for entry in own if entry.pair is not None}
        self._waiting: deque[tuple[str, Entry]] = deque()
        self._next_poll = 0.0

    def __bool__(self) -> bool:
        return bool(self._others)

    def take(self) -> Loan | None:
        if not self._waiting and monotonic() > self._next_poll:
            self._next_poll = monotonic() + _POLL_SECONDS
            for name, (_, journal) in self._others.items():
                self._waiting += ((name, entry) for entry in journal.read_new() if not entry.peer)
        while self._waiting:
            name, entry = self._waiting.popleft()
            if (name, entry.input) not in self._borrowed:
                self._borrowed.add((name, entry.input))
                try:
                    return Loan((self._others[name][0].corpus / entry.input).read_bytes(), name, entry)
                except FileNotFoundError:
                    continue  # A smaller input has taken its place.
        return None

    def note_played(self, loan: Loan, played: CaseResult | None) -> None:
        """`played` is None if this version cannot be given the input, so that there is nothing to compare."""
        pair = pair_of(outcomes_of(played).coarse, loan.entry.coarse) if played else None
        agrees = played is None or digest_of(played) == loan.entry.digest
        if pair is not None:
            self._pairs[loan.entry.input] = pair
        origin = loan.entry.input, loan.entry.engine, loan.entry.at
        self._journal.add(Entry(*origin, peer=loan.peer, pair=pair, agrees=agrees))

    def pair_for(self, data: bytes) -> int | None:
        """How this version and a peer disagreed on an input, if they did."""
        return self._pairs.get(name_of(data)) if self._pairs else None

    def note_if_kept(self, data: bytes, engine: Engine, played: CaseResult, loan: Loan | None) -> bool:
        """True if the driver has just added the input to the corpus."""
        if (name := name_of(data)) in self._kept or not self._lane.has_input(name):
            return False
        self._kept.add(name)
        coarse, fine = (tuple(sorted(numbers)) for numbers in outcomes_of(played))
        digest = digest_of(played) if self else ""
        self._journal.add(Entry(name, engine, loan.entry.at if loan else time(), coarse, fine, digest))
        return True
