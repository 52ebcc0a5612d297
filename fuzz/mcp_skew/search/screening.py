"""Play many cases on one target, fast, and file what looks wrong for triage to prove."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from hypothesis_mcp.case import Case
from mcp_skew.execution.workers import count_played
from mcp_skew.model.trace import Sent, Transcript
from mcp_skew.runner.case_runner import Bench, Trial
from mcp_skew.search.restarts import Restarts
from mcp_skew.triage.suspects import Example, Suspect, Suspects

# Judging between round trips finds the processor's caches cold, so it is done in batches.
_BATCH = 100
_SLOW = 0.02

History = Callable[[], tuple[Case, ...]]


@dataclass
class Tally:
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

    def absorb(self, other: "Tally") -> None:
        self.cases += other.cases
        self.messages += other.messages
        self.skipped += other.skipped
        self.seconds += other.seconds
        self.exercised |= other.exercised
        self.by_unit += other.by_unit


@dataclass
class Screening:
    bench: Bench
    unit: int
    tally: Tally
    suspects: Suspects
    judged: Callable[[int, Trial], None]
    """Told of each trial, with the index of its case."""
    _unjudged: list[Callable[[], None]] = field(default_factory=list)

    def play(self, cases: Iterable[Case], is_over: Callable[[], bool]) -> None:
        bench, restarts, began = self.bench, Restarts(self.bench), time.monotonic()
        bench.hang_up()
        for index, case in enumerate(map(bench.adapted, cases)):
            if is_over():
                break
            if case is None or not bench.permits(case):
                continue
            if restarts.spare(case):
                self.tally.skipped += 1
                continue
            started = time.monotonic()
            transcript = bench.play_shared(case)
            if transcript.ended:
                self._catch_up()
                transcript = self._after_death(index, case, bench.judge(transcript))
            else:
                self._unjudged.append(partial(self._judge, index, case, transcript, bench.recall()))
            # A slow case may be a large one, or a silence that the bench must learn not to wait for again.
            if len(self._unjudged) >= _BATCH or time.monotonic() - started > _SLOW:
                self._catch_up()
            restarts.note(case, died=transcript.ended is not None)
        self._catch_up()
        self.tally.seconds += time.monotonic() - began

    def _catch_up(self) -> None:
        for judge in self._unjudged:
            judge()
        self._unjudged.clear()

    def _judge(self, index: int, case: Case, transcript: Transcript, history: History) -> None:
        self._count(index, case, self.bench.judge(transcript), history)

    def _after_death(self, index: int, case: Case, trial: Trial) -> Transcript:
        if (history := self.bench.history) and not self._is_known_killer(trial):
            # The server may have been dying already, in which case this input has not been tested yet.
            died, trial = trial, self.bench.shared(case, careful=True)
            if not trial.transcript.ended:
                before = self.bench.fresh(history[-1])
                if before.transcript.ended:
                    self._file(before, history[-1], ())
                else:
                    self._file(died, case, history, innocent=True)
        self._count(index, case, trial, self.bench.recall())
        return trial.transcript

    def _is_known_killer(self, trial: Trial) -> bool:
        """Whether this input's method and faults have brought the target down in the same way before."""
        subject = self.bench.subject
        if subject.role == "client":
            # A client's session is shown to be alive after every case, so a death is this case's own.
            return True
        known = (self.suspects.get((subject.name, sighting.cause)) for sighting in trial.judgement.sightings)
        method = trial.dialogue.exchanges[-1].method if trial.dialogue.exchanges else None
        return bool(trial.faults) and any(suspect and method in suspect.methods for suspect in known)

    def _count(self, index: int, case: Case, trial: Trial, history: History) -> None:
        if trial.judgement.sightings:
            self._file(trial, case, history())
        self.tally.cases += 1
        self.tally.by_unit[self.unit] += 1
        self.tally.messages += sum(isinstance(event, Sent) for event in trial.transcript.events)
        self.tally.exercised |= trial.judgement.exercised
        count_played(1)
        self.judged(index, trial)

    def _file(self, trial: Trial, case: Case, history: tuple[Case, ...], innocent: bool = False) -> None:
        # A server's death is certain however it was noticed. A client that seems to hang may be backing off.
        certain = trial.transcript.ended and self.bench.subject.role == "server"
        hurried = trial.transcript.hurried and not certain
        place = self.unit, self.tally.by_unit[self.unit] + 1
        for sighting in trial.judgement.sightings:
            sighting = replace(sighting, method=None) if innocent else sighting
            example = Example(sighting, case, history, hurried, faults=len(trial.faults))
            self.suspects.add(self.bench.subject.name, Suspect.of(example, place))
