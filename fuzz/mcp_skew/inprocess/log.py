"""Write down what a fuzzing process sees, at once, so that killing it loses nothing."""

import json
import mmap
import os
import time
from dataclasses import replace
from pathlib import Path

from hypothesis_mcp.case import Case
from mcp_skew.inprocess.loop import Loop
from mcp_skew.model.identity import Cause
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.store.fuzz_inputs import MAX_BYTES
from mcp_skew.store.fuzz_state import Lane
from mcp_skew.targets.tracebacks import crash_site, last_exception
from mcp_skew.textfiles import write_atomically
from mcp_skew.transport.connection import run_virtual
from mcp_skew.triage.shrink import size

_HISTORY = 50
# A cause is looked at again this often, in case a better example has come.
_EXAMPLES = 3


class FuzzLog:
    def __init__(self, path: Path, loop: Loop) -> None:
        self.lane = Lane(path)
        self._loop = loop
        self._best: dict[Cause, tuple[int, tuple[object, ...]]] = {}
        self._sites: set[str] = set()
        self._exercised: dict[str, set[str]] = {}
        """The rules, by revision."""
        self._executions = 0
        self._began = time.process_time()
        self._next_write = 0.0
        self._killers = self.lane.killers()
        with self.lane.current(os.getpid()).open("w+b") as file:
            file.truncate(2 + MAX_BYTES)
            self._current = mmap.mmap(file.fileno(), 0)

    def begin(self, data: bytes) -> bool:
        """Whether to play an input. One that has killed a process before is a lead already."""
        if data in self._killers or len(data) > MAX_BYTES:
            return False
        self._current[: 2 + len(data)] = len(data).to_bytes(2) + data
        return True

    def note(self, played: CaseResult, runner: CaseRunner, *, seeded: bool) -> None:
        case = played.case
        self._executions += 1
        self._exercised.setdefault(played.view.revision, set()).update(played.judgement.exercised)
        for text in self._loop.raised:
            if (place := crash_site(text) or "unknown") not in self._sites:
                self._sites.add(place)
                self.lane.write_background(place, last_exception(text), text, case)
        for failure in played.judgement.failures:
            written, best = self._best.get(failure.cause, (0, ()))
            rank = (len(played.view.defects), size(case))
            if written < _EXAMPLES and (not written or rank < best):
                self._best[failure.cause] = (written + 1, rank)
                self.lane.write_lead(failure, _self_contained(runner, played, failure.cause))
        if (now := time.monotonic()) > self._next_write:
            self._next_write = now + 0.5
            counts = {"executions": self._executions, "cpu_seconds": time.process_time() - self._began}
            exercised = [(revision, sorted(rules)) for revision, rules in self._exercised.items()]
            text = json.dumps(counts | {"exercised": exercised})
            write_atomically(self.lane.counts(os.getpid()), text)
            if seeded:
                self.lane.seeded.touch()


def _self_contained(runner: CaseRunner, played: CaseResult, cause: Cause) -> Case:
    """The case, after the connection's earlier ones if it needs them."""
    case, earlier = played.case, [step for one in played.history[-_HISTORY:] for step in one.steps]
    candidates = (case, replace(case, steps=(*earlier, *case.steps))) if earlier else ()
    return next((one for one in candidates if run_virtual(runner.play_alone(one)).showing(cause)), case)
