"""How many SDK edges guided fuzzing reaches against blind generation, and how fast it runs against a bare loop."""

import argparse
import subprocess
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path

from mcp_skew.execution.workers import default_count, local_workers
from mcp_skew.model.engine import CHOOSABLE, Engine
from mcp_skew.model.variant import DEFAULT_MODE, Role, Transport
from mcp_skew.runner.portable import portable, without_launches
from mcp_skew.search.fuzzing import job
from mcp_skew.search.fuzzing.tracks import Track
from mcp_skew.search.fuzzing.turns import Turn, supervise
from mcp_skew.search.plan import Plan
from mcp_skew.store.fuzz_state import Lane, State
from mcp_skew.targets import parse_target

GUIDED, BLIND = frozenset(CHOOSABLE), frozenset([Engine.SWEEP, Engine.HYPOTHESIS])


def edges(tracks: list[Track], seconds: float, seeds: int, left_out: set[Engine]) -> None:
    """The two run at the same time, so that whatever else the machine is doing favours neither."""
    print("seed  variant                         guided  blind   lead    executions a CPU second")
    for seed in range(1, seeds + 1):
        totals = [0, 0]
        for track in tracks:
            with tempfile.TemporaryDirectory() as scratch:
                lanes = (Lane(Path(scratch, name)).made() for name in ("guided", "blind"))
                orders = (
                    replace(track.order, lane=next(lanes), engines=own - left_out) for own in (GUIDED, BLIND)
                )
                guided, blind = both = [Track(order, track.host) for order in orders]
                supervise(
                    [Turn(one, seconds) for one in both], 2, count(seed * 100), lambda: False, lambda _: None
                )
            assert guided.host and blind.host and not (guided.errors or blind.errors), both
            totals = [totals[0] + guided.edges, totals[1] + blind.edges]
            name = f"{track.target.variant.role} over {track.target.variant.transport}"
            rates = ", ".join(f"{one.executions.total() / one.counts.seconds:.0f}" for one in both)
            print(f"{seed:<6}{name:<32}{_compared(guided.edges, blind.edges)}{rates}", flush=True)
        print(f"{seed:<6}{'all':<32}{_compared(*totals)}", flush=True)


def _compared(guided: int, blind: int) -> str:
    return f"{guided:<8}{blind:<8}{guided / blind - 1:<+8.1%}"


def rates(track: Track, seconds: float) -> None:
    """A lane's mutation after its sweep; then the same bytes and waits with nothing else, with counters and without."""
    assert track.host is not None
    supervise(
        [Turn(replace(track, order=replace(track.order, engines=BLIND)), seconds)],
        1,
        count(1),
        bool,
        lambda _: None,
    )
    order = replace(track.order, target=without_launches(track.target), engines=frozenset([Engine.ATHERIS]))
    with tempfile.NamedTemporaryFile() as recording:
        fuzzed = 0.0
        for mode in ("fuzz", "bare", "bare, not instrumented"):
            program = (
                *track.host.python.argv,
                Path(__file__).with_name("fuzz_lane.py"),
                mode,
                recording.name,
                str(seconds),
            )
            given, env = portable((track.host.subject, order)), dict(track.host.python.env or ())
            done = subprocess.run(program, input=given, env=env, capture_output=True, check=True)
            rate = float(done.stdout.split()[-1])
            fuzzed = fuzzed or rate
            print(
                f"{mode:<24}{rate:>6.0f} executions a CPU second; fuzzing has {fuzzed / rate:.0%} of that",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("edges", "rate"))
    parser.add_argument("--target", default="mcp==2.4.1")
    parser.add_argument("--seconds", type=float, default=60, help="for each variant, engine and seed")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--role", type=Role, action="append")
    parser.add_argument("--transport", type=Transport, action="append")
    parser.add_argument("--no-sweep", action="store_true", help="give neither side the sweep as its seeds")
    arguments = parser.parse_args()
    is_rate = arguments.what == "rate"
    roles = [Role.SERVER] if is_rate else arguments.role or [*Role]
    transports = [Transport.STDIO] if is_rate else arguments.transport or [Transport.STDIO, Transport.HTTP]
    plan = Plan((parse_target(arguments.target),), transports=tuple(transports))
    with tempfile.TemporaryDirectory() as scratch:
        with local_workers(default_count()) as workers:
            _, tracks = job.lanes(plan, job.Scope(roles, [DEFAULT_MODE]), State(Path(scratch)), workers)
        if is_rate:
            rates(tracks[0], arguments.seconds)
        else:
            edges(tracks, arguments.seconds, arguments.seeds, {Engine.SWEEP} if arguments.no_sweep else set())


if __name__ == "__main__":
    main()
