"""The fuzz target: bytes in, a case played in process, the rule book applied."""

import os
import sys
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from random import Random
from typing import Any

from hypothesis_mcp.case import Case
from hypothesis_mcp.mutation import Mutator
from mcp_skew.engines.drawing import keep_files_out_of_the_working_folder
from mcp_skew.engines.fuzz_inputs import MAX_BYTES, from_bytes, to_bytes
from mcp_skew.engines.search import Unit, generate
from mcp_skew.finding import Verdict
from mcp_skew.inprocess.bench import in_process_bench, load_fronts
from mcp_skew.inprocess.literals import Literals
from mcp_skew.inprocess.logbook import Logbook
from mcp_skew.inprocess.loop import Loop
from mcp_skew.targets.families import family_of
from mcp_skew.triage.bench import Trial

_DRAWN_SEEDS = 60
_DEFAULTS = (f"-max_len={MAX_BYTES}", "-len_control=0", "-mutate_depth=2")


class Finding(Exception):
    """Raised for libFuzzer, which then keeps the input and stops."""


class Target:
    def __init__(self, package: str, transport: str, atheris: Any) -> None:
        family = family_of(package)
        with atheris.instrument_imports(include=list(family.instrument)):
            fronts = load_fronts(family)
            self.loop = Loop()
            # The probe runs here too, as an SDK imports some of itself only when it serves.
            self.bench = in_process_bench(fronts, transport, self.loop)
        self.revisions = self.bench.subject.profile.revisions
        keep_files_out_of_the_working_folder()
        swept = [self._cases(Unit((self.bench.subject,), revision)) for revision in self.revisions]
        drawn = [self._cases(Unit((self.bench.subject,), r, (0, 0), _DRAWN_SEEDS)) for r in self.revisions]
        self.seeds = list(chain(*swept, *drawn))
        self.unplayed: Iterator[Case] = _in_turn([*swept, *drawn])
        """The seeds go in as mutations, so that libFuzzer keeps just those that reach something."""
        self.seeded = False
        self.literals = Literals(family.instrument)
        self.mutator = Mutator(
            self.bench.subject.spec, self.seeds, lambda data: atheris.Mutate(data, len(data) + 32)
        )
        self.judged: Callable[[Case, Trial], None] = _raise_on_findings

    def _cases(self, unit: Unit) -> list[Case]:
        adapted = filter(None, map(self.bench.adapted, generate(unit)))
        return [case for case in adapted if len(to_bytes(case)) <= MAX_BYTES]

    def decode(self, data: bytes) -> Case:
        return from_bytes(data, self.revisions, self.bench.subject.transport)

    def test_one_input(self, data: bytes) -> None:
        case = self.decode(data)
        if not case.sends:
            return
        if self.literals.wants(case):
            trial = self.literals.trace(case, lambda: self.bench.shared(case))
        else:
            trial = self.bench.shared(case)
        self.judged(case, trial)
        self.loop.raised.clear()

    def mutate(self, data: bytes, max_size: int, seed: int) -> bytes:
        random = Random(seed)
        roll, case = random.random(), None
        if not self.seeded and roll < 0.7:
            self.seeded = (case := next(self.unplayed, None)) is None
        elif roll > 0.75 or (self.seeded and roll < 0.3):
            case = self.literals.take(fresh_only=roll < 0.9)
        return self._fitting(case or self.mutator.mutate(self.decode(data), random), data, max_size)

    def cross(self, data: bytes, other: bytes, max_size: int, seed: int) -> bytes:
        return self._fitting(
            self.mutator.cross(self.decode(data), self.decode(other), Random(seed)), data, max_size
        )

    def _fitting(self, case: Case, before: bytes, max_size: int) -> bytes:
        return data if len(data := to_bytes(case)) <= max_size else before[:max_size]


def _in_turn(lists: list[list[Case]]) -> Iterator[Case]:
    """A few of each list at a time: enough to share a session, and soon on every revision."""
    streams = [iter(cases) for cases in lists]
    while taken := [case for stream in streams for case in islice(stream, 50)]:
        yield from taken


def _raise_on_findings(case: Case, trial: Trial) -> None:
    floor = Verdict(os.environ.get("MCP_SKEW_FAIL_ON", "crash"))
    known = os.environ.get("MCP_SKEW_IGNORE", "").replace(",", " ").split()
    for one in trial.judgement.sightings:
        if one.cause.verdict.rank <= floor.rank and one.cause.id not in known and one.cause.rule not in known:
            raise Finding(f"{one.cause.id}: {one.summary}: {one.observed!a} ({one.cite})")


def main(package: str, transport: str) -> None:
    """Fuzz under libFuzzer's flags. With $MCP_SKEW_LANE, findings are written there and fuzzing goes on."""
    import atheris

    target = Target(package, transport, atheris)
    if lane := os.environ.get("MCP_SKEW_LANE"):
        logbook = Logbook(Path(lane), target.bench, target.loop)
        target.seeded = logbook.lane.seeded.exists()
        target.judged = lambda case, trial: logbook.note(case, trial, seeded=target.seeded)
    # libFuzzer runs its own command again for -merge and -jobs.
    argv = [os.environ.get("MCP_SKEW_SELF", sys.argv[0]), *_DEFAULTS, *sys.argv[1:]]
    atheris.Setup(argv, target.test_one_input, custom_mutator=target.mutate, custom_crossover=target.cross)
    atheris.Fuzz()


if __name__ == "__main__":
    main(sys.argv.pop(1), sys.argv.pop(1))
