"""Search for as long as you like, guided by coverage, outcomes and the state of a conversation."""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from mcp_skew.cli import common, modes, progress, results, signals, targeting
from mcp_skew.model.engine import CHOOSABLE, Engine
from mcp_skew.model.variant import ALL_MODES, AUTH_MODE, DEFAULT_MODE, Role, Transport
from mcp_skew.report.redact import Redactor, redacted
from mcp_skew.search.fuzzing import job
from mcp_skew.search.fuzzing.processes import minimise
from mcp_skew.search.plan import Plan
from mcp_skew.store.fuzz_state import State


def execute(arguments: argparse.Namespace) -> int:
    if arguments.minimise and not (arguments.state and arguments.state.is_dir()):
        raise common.UsageError("--minimise needs the --state of an earlier job")
    if arguments.time is None and not arguments.minimise:
        raise common.UsageError("say how long to fuzz with --time SECONDS")
    if set(arguments.engine) == {Engine.SWEEP}:
        raise common.UsageError("the sweep soon comes to an end; add another --engine, or use run")
    chosen = targeting.interpret(arguments, arguments.targets)
    # Of a user's own server, as in `run`, only what is asked for is tested.
    is_own = targeting.is_on_sdk(arguments) or bool(arguments.cmd or arguments.url)
    transports = chosen.plan.transports if is_own or arguments.transport else tuple(Transport)
    plan = replace(chosen.plan, seed=arguments.seed, seconds=arguments.time, transports=transports)
    plan = replace(plan, any_transport=not arguments.transport)
    roles = [*map(Role, dict.fromkeys(arguments.role))] or ([Role.SERVER] if is_own else [*Role])
    if is_own and Role.CLIENT in roles:
        raise common.UsageError(
            "--role client is for an SDK's own client, and cannot go with a server of your own"
        )
    if arguments.url and AUTH_MODE in arguments.mode:
        raise common.UsageError(
            f"the mode {AUTH_MODE} has nothing to fuzz on a URL: use run for it, and give fuzz a token with --header"
        )
    wanted = arguments.mode or [DEFAULT_MODE if is_own else ALL_MODES]
    modes.check(arguments.mode, plan, roles)
    engines = frozenset(map(Engine, arguments.engine or CHOOSABLE))
    scope = job.Scope(roles, wanted, engines, Redactor(chosen.secrets))
    known = results.load_baseline(arguments)
    with _state_in(arguments.state) as state:
        state.open()
        if arguments.minimise:
            return _minimise(plan, scope, state, arguments.workers, chosen.secrets)
        with progress.working(arguments.workers, arguments.scheduler, chosen.secrets) as workers:
            report = redacted(job.fuzz(plan, scope, state, workers), chosen.secrets)
    return results.finish(report, known, arguments)


@contextmanager
def _state_in(folder: Path | None) -> Iterator[State]:
    """A temporary one is kept only if it has an error of the harness, whose file the report names."""
    state = State(folder or Path(tempfile.mkdtemp()))
    try:
        yield state
    finally:
        if folder is None and not state.has_errors:
            shutil.rmtree(state.path)


def _minimise(plan: Plan, scope: job.Scope, state: State, count: int, secrets: tuple[str, ...]) -> int:
    with progress.working(count, secrets=secrets) as workers:
        groups, tracks = job.lanes(plan, replace(scope, engines=frozenset(CHOOSABLE)), state, workers)
    signals.on_signal(signals.interrupt)
    for track in (one for one in tracks if any(one.lane.corpus.iterdir())):
        name = track.target.name + " (client)" * (track.target.variant.role is Role.CLIENT)
        if track.host:
            before, after = minimise(track)
            common.say(scope.hiding.text(f"{name}: kept {after:,} of {before:,} inputs"))
        else:
            common.say(scope.hiding.text(f"{name}: kept all its inputs, as it has no coverage to go by"))
    causes = {start.name: start.cause for group in groups for start in group.starts if start.cause}
    for name, cause in causes.items():
        common.say(scope.hiding.text(f"{name} did not start: {cause}"), stderr=True)
    return common.UNUSABLE if causes else common.CLEAN
