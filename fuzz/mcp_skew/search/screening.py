"""Play many cases on one target, fast, and file what looks wrong for triage to prove."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from hypothesis_mcp.case import Case
from mcp_skew.execution.workers import count_played
from mcp_skew.model.trace import Message, Trace
from mcp_skew.runner.case_runner import CaseResult, CaseRunner
from mcp_skew.search.restarts import Restarts
from mcp_skew.triage.suspects import Example, Suspect, Suspects

# Judging between round trips finds the processor's caches cold, so it is done in batches.
_BATCH = 100
_SLOW = 0.02

History = Callable[[], tuple[Case, ...]]


@dataclass
class Counts:
    cases: int = 0
    messages: int = 0
    skipped: int = 0
    """Cases left out because their like kept bringing the target down."""
    seconds: float = 0.0
    exercised: set[str] = field(default_factory=set)
    by_unit: Counter[int] = field(default_factory=Counter)

    def position(self, place: tuple[int, int]) -> int:
        """Of a case in a unit, had the units been played one after another."""
        return sum(cases for unit, cases in self.by_unit.items() if unit < place[0]) + place[1]

    def absorb(self, other: "Counts") -> None:
        self.cases += other.cases
        self.messages += other.messages
        self.skipped += other.skipped
        self.seconds += other.seconds
        self.exercised |= other.exercised
        self.by_unit += other.by_unit


@dataclass
class Screening:
    runner: CaseRunner
    unit: int
    counts: Counts
    suspects: Suspects
    judged: Callable[[int, CaseResult], None]
    """Told of each trial, with the index of its case."""
    _unjudged: list[Callable[[], None]] = field(default_factory=list)

    def play(self, cases: Iterable[Case], is_over: Callable[[], bool]) -> None:
        runner, restarts, began = self.runner, Restarts(self.runner), time.monotonic()
        runner.hang_up()
        for index, case in enumerate(map(runner.adapted, cases)):
            if is_over():
                break
            if case is None or not runner.permits(case):
                continue
            if restarts.spare(case):
                self.counts.skipped += 1
                continue
            started = time.monotonic()
            trace = runner.play_shared(case)
            if trace.ended:
                self._catch_up()
                trace = self._after_death(index, case, runner.judge(trace))
            else:
                self._unjudged.append(partial(self._judge, index, case, trace, runner.recall()))
            # A slow case may be a large one, or a silence that the bench must learn not to wait for again.
            if len(self._unjudged) >= _BATCH or time.monotonic() - started > _SLOW:
                self._catch_up()
            restarts.note(case, died=trace.ended is not None)
        self._catch_up()
        self.counts.seconds += time.monotonic() - began

    def _catch_up(self) -> None:
        for judge in self._unjudged:
            judge()
        self._unjudged.clear()

    def _judge(self, index: int, case: Case, trace: Trace, history: History) -> None:
        self._count(index, case, self.runner.judge(trace), history)

    def _after_death(self, index: int, case: Case, played: CaseResult) -> Trace:
        if (history := self.runner.history) and not self._is_known_killer(played):
            # The server may have been dying already, in which case this input has not been tested yet.
            died, played = played, self.runner.shared(case, careful=True)
            if not played.trace.ended:
                before = self.runner.fresh(history[-1])
                if before.trace.ended:
                    self._file(before, history[-1], ())
                else:
                    self._file(died, case, history, innocent=True)
        self._count(index, case, played, self.runner.recall())
        return played.trace

    def _is_known_killer(self, played: CaseResult) -> bool:
        """Whether this input's method and faults have brought the target down in the same way before."""
        subject = self.runner.subject
        if subject.role == "client":
            # A client's session is shown to be alive after every case, so a death is this case's own.
            return True
        known = (self.suspects.get((subject.name, failure.cause)) for failure in played.judgement.failures)
        method = played.view.exchanges[-1].method if played.view.exchanges else None
        return bool(played.defects) and any(suspect and method in suspect.methods for suspect in known)

    def _count(self, index: int, case: Case, played: CaseResult, history: History) -> None:
        if played.judgement.failures:
            self._file(played, case, history())
        self.counts.cases += 1
        self.counts.by_unit[self.unit] += 1
        self.counts.messages += sum(
            isinstance(event, Message) and event.sender is not played.trace.setup.role
            for event in played.trace.events
        )
        self.counts.exercised |= played.judgement.exercised
        count_played(1)
        self.judged(index, played)

    def _file(
        self, played: CaseResult, case: Case, history: tuple[Case, ...], innocent: bool = False
    ) -> None:
        # A server's death is certain however it was noticed. A client that seems to hang may be backing off.
        certain = played.trace.ended and self.runner.subject.role == "server"
        wait_cut_short = played.trace.wait_cut_short and not certain
        place = self.unit, self.counts.by_unit[self.unit] + 1
        for failure in played.judgement.failures:
            failure = replace(failure, method=None) if innocent else failure
            example = Example(failure, case, history, wait_cut_short, defects=len(played.defects))
            self.suspects.add(self.runner.subject.name, Suspect.of(example, place))
