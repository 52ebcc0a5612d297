"""Which lines of the SDK each case of the default gate runs, in each role, transport and mode."""

import json
import mmap
import pickle
import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from spying import SPY

from hypothesis_mcp.case import Case, Send, calls, messages
from mcp_skew.execution.worker import Worker
from mcp_skew.execution.workers import Workers
from mcp_skew.model.variant import Role, Variant
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.batches import fill
from mcp_skew.search.campaign import random_batches, sweep_batches
from mcp_skew.search.lanes import lanes_for
from mcp_skew.search.plan import Plan
from mcp_skew.search.selection import selected, with_share_of_random_search
from mcp_skew.targets import cache
from mcp_skew.targets.families import ADAPTERS

Line = tuple[str, int]
"""A file, and a number."""


@dataclass(frozen=True)
class Reach:
    """Of one variant. A set of lines is an integer with a bit for each."""

    at_start: int
    """What starting and the handshake run, on which every case depends."""
    by_case: dict[Case, int]


class LineMap:
    def __init__(self, files: Sequence[Path]) -> None:
        self.offsets, self.size = dict[str, int](), 0
        for file in files:
            self.offsets[str(file)] = self.size
            self.size += len(file.read_bytes().splitlines()) + 1

    def bits(self, lines: Iterable[Line]) -> int:
        return sum({1 << self.offsets[file] + number for file, number in lines})


def record(targets: Sequence[ProbedTarget], lines: LineMap, workers: Workers) -> dict[Variant, Reach]:
    """Each case is traced once and kept in the cache, as all of them take minutes."""
    jobs = []
    for role, mode in dict.fromkeys((one.variant.role, one.variant.mode) for one in targets):
        own = [one for one in targets if (one.variant.role, one.variant.mode) == (role, mode)]
        plan = with_share_of_random_search(Plan((), role=role, mode=mode, is_gate=True, skips_repeats=True))
        wanted = [*sweep_batches(plan, own), *random_batches(plan, own[0].profile.revisions)]
        filled = workers.each(
            fill, [(replace(one, number=n), own) for n, one in enumerate(wanted)], "Generating"
        )
        batches = sorted((batch for _, batch in filled), key=lambda batch: batch.number)
        batches = selected(batches, own * 2, plan)
        for target in own:
            cases = (entry.case for lane in lanes_for(target, batches) for entry in lane.entries)
            jobs.append((target, [*dict.fromkeys(filter(target.adapted, cases))]))
    adapters = [
        file.read_bytes()
        for file in sorted([*ADAPTERS.glob("mcp_python/**/*.py"), *ADAPTERS.glob("reference/*")])
    ]
    kept = cache.root() / "benchmarks" / cache.digest(lines.offsets, adapters)
    known: dict[Variant, Reach] = pickle.loads(kept.read_bytes()) if kept.exists() else {}
    untraced = [
        (target, new, lines)
        for target, cases in jobs
        if (new := [one for one in cases if one not in known.get(target.variant, Reach(0, {})).by_case])
    ]
    for (target, _, _), reach in workers.each(_record, untraced, "Tracing"):
        known[target.variant] = Reach(
            reach.at_start, known.get(target.variant, reach).by_case | reach.by_case
        )
    kept.parent.mkdir(exist_ok=True)
    kept.write_bytes(pickle.dumps(known))
    return {
        target.variant: Reach(own.at_start, {case: own.by_case[case] for case in cases})
        for target, cases in jobs
        if (own := known[target.variant])
    }


async def _record(worker: Worker, job: tuple[ProbedTarget, list[Case], LineMap]) -> Reach:
    target, cases, lines = job
    with tempfile.NamedTemporaryFile() as file, open(f"{file.name}.json", "w") as index:
        json.dump(lines.offsets, index)
        index.flush()
        file.truncate(lines.size)
        shared, spy = mmap.mmap(file.fileno(), 0), (("PYTHONPATH", str(SPY)), ("SPY_MAP", file.name))
        prepared = target.prepared.with_commands(lambda one: replace(one, env=(*(one.env or ()), *spy)))
        runner = worker.runner(replace(target, prepared=prepared))

        def taken() -> int:
            found, shared[:] = shared[:], bytes(lines.size)
            return sum(1 << match.start() for match in re.finditer(b"\x01", found))

        for revision in target.profile.revisions:
            step = calls.BARRIER if target.variant.role is Role.CLIENT else messages.harmless(revision)
            opening = Case(revision, (Send.json(step),), role=target.variant.role.value)
            await runner.play_alone(target.adapted(opening) or opening, timeout_fraction=1)
        reach = Reach(taken(), {})
        for case in cases:
            await runner.play(target.adapted(case) or case, careful=True)
            reach.by_case[case] = taken()
        Path(index.name).unlink()
    return reach
