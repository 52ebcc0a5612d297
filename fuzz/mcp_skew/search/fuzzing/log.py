"""Write down what a fuzzing process sees, at once, so that killing it loses nothing."""

import json
import mmap
import os
import traceback
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from time import monotonic, process_time, time

from hypothesis_mcp.case import Case
from mcp_skew.model.engine import Engine, Sighting
from mcp_skew.model.finding import Failure
from mcp_skew.model.handler_counts import HandlerCounts
from mcp_skew.model.identity import Cause, Verdict
from mcp_skew.oracle.handler_counts import count_calls
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.search.fuzzing.ground import Ground
from mcp_skew.search.fuzzing.orders import Order
from mcp_skew.store.fuzz_inputs import MAX_BYTES
from mcp_skew.store.fuzz_state import MANY_DEFECTS, Lead
from mcp_skew.targets.tracebacks import crash_site, last_exception
from mcp_skew.textfiles import write_atomically
from mcp_skew.triage.shrink import size

_HISTORY = 50
# A process replaces a cause's example at most this often, when a better one comes.
_EXAMPLES = 3
# How often a cause may fail to show again by itself. It is then left to the checkpoint, which tries harder.
_MOST_MISSES = 20
_COUNTS_SECONDS = 0.2


class Log(ABC):
    swept = 0
    """How many cases of the sweep the lane has played."""

    killers: frozenset[bytes] = frozenset()
    """The inputs on which an earlier process of the lane has died."""

    def begin(self, data: bytes, engine: Engine) -> bool:
        """Whether to play an input."""
        return True

    def note_skipped(self, reason: str) -> None:  # noqa: B027
        """An input was made, and is not played."""

    def note_error(self, error: Exception, data: bytes) -> None:
        """Of the harness itself, while it made, played or judged an input."""
        raise error

    @abstractmethod
    def note(self, played: CaseResult, engine: Engine, ground: Ground) -> None: ...


@dataclass
class _Best:
    first: Sighting
    rank: tuple[object, ...]
    written: int = 0


class FuzzLog(Log):
    def __init__(self, order: Order) -> None:
        self._lane, self._hiding = order.lane, order.hiding
        self.swept = self._stored_swept = self._lane.swept()
        self._best = {
            lead.failure.cause: _Best(lead.first, (lead.defects, size(lead.case)))
            for lead in self._lane.readable_leads()
        }
        self._explained: set[Cause] = set()
        self._survival = f"{order.target.variant.role}-survives"
        self._misses = Counter[Cause]()
        self._sites: set[str] = set()
        self._errors: dict[str, str] = {}
        self._exercised: dict[str, set[str]] = defaultdict(set)
        """The rules, by revision."""
        self._skips = Counter[tuple[str, str]]()
        self._executions = Counter[Engine]()
        self._handlers = HandlerCounts() if order.target.prepared.is_user_server else None
        self._began = self._next_write = 0.0
        self.killers = frozenset(self._lane.killers())
        with self._lane.current(os.getpid()).open("w+b") as file:
            file.truncate(2 * MAX_BYTES)
            self._current = mmap.mmap(file.fileno(), 0)

    def start(self) -> None:
        """The first counts tell the job that the time for fuzzing has begun."""
        self._began = process_time()
        self.write_counts()

    def begin(self, data: bytes, engine: Engine) -> bool:
        """One that has killed a process before is a lead already."""
        if data in self.killers or len(data) > MAX_BYTES:
            return False
        record = len(data).to_bytes(2) + data + f"{engine}\n".encode()
        self._current[: len(record)] = record
        # Each step of a conversation begins here, and the job takes a long silence for a hang.
        if monotonic() > self._next_write:
            self.write_counts()
        return True

    def note(self, played: CaseResult, engine: Engine, ground: Ground) -> None:
        for text in ground.take_raised():
            if (place := crash_site(text) or "unknown") not in self._sites:
                self._sites.add(place)
                text = self._hiding.text(text)
                self._lane.write_background(place, last_exception(text), text, played.case)
        judgement = played.judgement
        self._executions[engine] += 1
        self._exercised[played.view.revision] |= judgement.exercised
        if self._handlers and isinstance(played.view, ServerView):
            count_calls(played.view, self._handlers)
        if judgement.skips:
            self._skips.update(judgement.skips)
        for failure in judgement.failures:
            self._note_failure(failure, played, engine, ground)
        if monotonic() > self._next_write:
            self.write_counts()

    def note_skipped(self, reason: str) -> None:
        self._skips[self._survival, reason] += 1

    def note_error(self, error: Exception, data: bytes) -> None:
        """The lane goes on, as the next input is unlikely to do the same, and the job names it at its end."""
        text = self._hiding.text("".join(traceback.format_exception(error)))
        if (place := crash_site(text) or "unknown") not in self._errors:
            self._errors[place] = f"{last_exception(text)} (see {self._lane.write_error(place, text, data)})"
            self.write_counts()

    def _note_failure(self, failure: Failure, played: CaseResult, engine: Engine, ground: Ground) -> None:
        cause, best = failure.cause, self._best.get(failure.cause)
        if cause in self._explained or (best and best.written >= _EXAMPLES):
            return
        if best is None and any(known.traits and known.explains(cause) for known in self._best):
            # Where one trait is enough for a failure, the same failure with more of them is no news.
            self._explained.add(cause)
            return
        defects = len(played.view.defects)
        rank = defects, size(played.case)
        if (best and rank >= best.rank) or self._misses[cause] >= _MOST_MISSES:
            return
        case = _self_contained(ground, played, cause)
        if case is None:
            # Most likely it was an earlier case's late reply. Such an example must not keep out a true one.
            self._misses[cause] += 1
            if best or not (cause.verdict is Verdict.CRASH or self._misses[cause] == _MOST_MISSES):
                return
            rank = MANY_DEFECTS, rank[1]
        best = self._best.setdefault(cause, _Best(Sighting((time(),), engine), ()))
        best.rank, best.written = rank, best.written + 1
        self._lane.write_lead(self._hiding.walk(Lead(failure, case or played.case, best.first, rank[0])))

    def write_counts(self) -> None:
        self._next_write = monotonic() + _COUNTS_SECONDS
        counts = {
            "executions": self._executions,
            "calls": self._handlers.calls if self._handlers else {},
            "succeeded": self._handlers.succeeded if self._handlers else {},
            "errors": list(self._errors.values()),
            "cpu_seconds": process_time() - self._began,
            "exercised": [(revision, sorted(rules)) for revision, rules in self._exercised.items()],
            "skips": [(*key, times) for key, times in self._skips.items()],
        }
        write_atomically(self._lane.counts(os.getpid()), json.dumps(counts))
        if self.swept > self._stored_swept:
            self._stored_swept = self.swept
            self._lane.note_swept(self.swept)


def _self_contained(ground: Ground, played: CaseResult, cause: Cause) -> Case | None:
    """The case without its schedule if it can do without, and after the connection's earlier ones if it needs them.

    None if none of those shows the cause.
    """
    case, earlier = played.case, [step for one in played.history[-_HISTORY:] for step in one.steps]
    candidates = [
        replace(case, schedule=b""),
        case,
        *[replace(case, steps=(*earlier, *case.steps))] * bool(earlier),
    ]
    if len(tried := dict.fromkeys(candidates)) == 1:
        return case
    return next((one for one in tried if ground.play_alone(one).showing(cause)), None)
