"""Which of the mutants that survive the sweep a fuzzing job catches, for each engine.

All the mutants go into one copy of the SDK, which is fuzzed beside the original, so they share the job's time. Then
each mutant alone is compared with the original, as `diff` would, on the inputs that the job would prove.
"""

import argparse
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from mutants import first_news, mutated
from mutations import Mutation, mutations

from hypothesis_mcp.case import Case
from mcp_skew.execution.workers import Workers, local_workers
from mcp_skew.model.engine import Engine
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.fuzzing import job
from mcp_skew.search.fuzzing.leads import Reader
from mcp_skew.search.fuzzing.tracks import Group
from mcp_skew.search.fuzzing.turns import planned, supervise
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import StartResult
from mcp_skew.store.fuzz_state import State
from mcp_skew.targets import PreparedTarget, parse_target, prepare
from mcp_skew.targets.python.install import site_packages_in

LABELS = Path(__file__).with_name("survivors.toml")

Inputs = dict[tuple[Transport, Engine], list[Case]]


def named(package: Path, ids: Sequence[str]) -> Iterator[Mutation]:
    for id in ids:
        file = id.partition(":")[0]
        yield next(
            one for one in mutations(file, (package / file).read_text(encoding="utf-8")) if one.id == id
        )


def suspected(group: Group) -> Inputs:
    """What only one of the two has as a lead, and the kept inputs on which they have been seen to differ."""
    news, inputs = Reader().news_of(group), defaultdict(list)
    causes = [lead.failure.cause for _, lead in news.leads]
    leads = ((lead.case, lead.first) for _, lead in news.leads if causes.count(lead.failure.cause) == 1)
    for case, first in (*leads, *(seen for _, seen in news.killers), *news.disagreed):
        inputs[Transport(case.transport), first.engine].append(replace(case, schedule=b""))
    return inputs


def catches(
    mutant: PreparedTarget, group: Group, original: ProbedTarget, cases: list[Case], workers: Workers
) -> str | None:
    """No survivor changes what a target lists, so the original's probe holds for it too."""
    new = replace(
        original, prepared=mutant, variant=replace(original.variant, target=mutant.name), recipe=None
    )
    plan = replace(group.plan, targets=(mutant,), seconds=None)
    found = first_news(original, StartResult(mutant.name, (new,)), cases, plan, workers)
    return found and found[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mcp==2.4.1")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--mode", action="append", help="as for fuzz, but the default mode alone unless given"
    )
    parser.add_argument("--state", type=Path, help="keep the job's state there")
    arguments = parser.parse_args()
    original = prepare(parse_target(arguments.target))
    assert original.sdk is not None
    package = site_packages_in(original.sdk.path) / "mcp"
    survivors = list(
        named(package, [*tomllib.loads(LABELS.read_text(encoding="utf-8"))[arguments.target]["visible"]])
    )
    caught: dict[Engine, set[str]] = defaultdict(set)
    with tempfile.TemporaryDirectory() as scratch, local_workers(arguments.workers) as workers:
        with mutated(original, package, survivors) as together:
            plan = Plan(
                (original, together), transports=(Transport.STDIO, Transport.HTTP), any_transport=True
            )
            groups, tracks = job.lanes(
                plan,
                job.Scope(modes=arguments.mode or [DEFAULT_MODE]),
                State(arguments.state or Path(scratch)),
                workers,
            )
            turns = planned(tracks, arguments.seconds, arguments.workers) if arguments.seconds else []
            supervise(turns, arguments.workers, count(arguments.seed * 1000 + 1), bool, lambda _: None)
        print(
            f"{sum(track.executions.total() for track in tracks):,} executions",
            *(e for t in tracks for e in t.errors),
        )
        inputs = [(group, suspected(group)) for group in groups]
        for mutation in survivors:
            roles = {"client": [Role.CLIENT], "server": [Role.SERVER]}.get(
                mutation.file.partition("/")[0], [*Role]
            )
            with mutated(original, package, [mutation]) as mutant:
                for group, by_kind in (pair for pair in inputs if pair[0].plan.role in roles):
                    for (transport, engine), cases in by_kind.items():
                        old = next(
                            one for one in group.starts[0].variants if one.variant.transport is transport
                        )
                        if mutation.id not in caught[engine] and (
                            said := catches(mutant, group, old, cases, workers)
                        ):
                            caught[engine].add(mutation.id)
                            print(f"{engine}  {mutation.id}  on {old.name}: {said[:160]}", flush=True)
            if not any(mutation.id in ids for ids in caught.values()):
                print(f"missed  {mutation.id}", flush=True)
    for engine, ids in (*sorted(caught.items()), ("any engine", set[str]().union(*caught.values()))):
        print(f"{engine}: {len(ids)} of {len(survivors)}")


if __name__ == "__main__":
    main()
