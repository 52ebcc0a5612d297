"""Start every variant that a job is to fuzz, and decide how each is run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from time import monotonic

from mcp_skew.execution.worker import Worker
from mcp_skew.execution.workers import Workers
from mcp_skew.model.engine import Engine
from mcp_skew.model.report import Counts
from mcp_skew.model.variant import ALL_MODES, AUTH_MODE, CURRENT_TRANSPORTS, DEFAULT_MODE, Role
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.search.fuzzing.orders import Hiding, Order
from mcp_skew.search.fuzzing.safety import tools_with_effects
from mcp_skew.search.mode_runs import first_modes, other_modes
from mcp_skew.search.plan import Plan
from mcp_skew.search.startup import StartResult, start_targets
from mcp_skew.store.fuzz_state import Lane, State
from mcp_skew.targets import TargetError
from mcp_skew.targets.python.fuzzing import Host, can_run_in_process, for_fuzzing
from mcp_skew.triage.contrast import lineage


@dataclass
class Track:
    """A lane's figures over this job, whichever processes ran it."""

    order: Order
    host: Host | None
    """None if it is fuzzed through real processes."""
    executions: Counter[Engine] = field(default_factory=Counter)
    edges: int = 0
    last_new_edge: float = field(default_factory=monotonic)
    counts: Counts = field(default_factory=Counts)
    """Of the work that no report has yet."""
    errors: set[str] = field(default_factory=set)
    """Those of the harness itself, each with its file."""
    false_starts: int = 0
    note: str = ""
    """Why it is not fuzzed in process, though it might have been."""

    @property
    def target(self) -> ProbedTarget:
        return self.order.target

    @property
    def lane(self) -> Lane:
        return self.order.lane

    def leave_process(self, reason: str) -> None:
        self.host, self.note = None, f"fuzzed by its outcomes, without coverage: {reason}"

    def absorb(self, shard: "Track") -> None:
        self.executions += shard.executions
        self.counts.add(shard.counts)
        self.errors |= shard.errors
        self.note = self.note or shard.note
        if shard.edges > self.edges:
            self.edges, self.last_new_edge = shard.edges, monotonic()


@dataclass
class Group:
    """The targets in one role and mode, which are compared and triaged together."""

    plan: Plan
    starts: list[StartResult]
    tracks: list[Track] = field(default_factory=list)

    @property
    def variants(self) -> list[ProbedTarget]:
        return [variant for start in self.starts for variant in start.variants]


def start_groups(plan: Plan, roles: Sequence[Role], modes: Sequence[str], workers: Workers) -> list[Group]:
    """A target that lacks one of several roles is left out of it without a word."""
    groups = [group for role in roles for group in _in_role(replace(plan, role=role), modes, workers)]
    started = {start.name for group in groups for start in group.starts if start.variants}
    for group in groups:
        group.starts = [one for one in group.starts if not (one.lacks_role and one.name in started)]
    return [part for group in groups for part in _apart(group)]


def _apart(group: Group) -> Iterator[Group]:
    """What is made for a reference server may harm a user's, so the two kinds share no input."""
    for is_users in (False, True):
        own = (
            one for one in group.starts if any(v.prepared.is_user_server for v in one.variants) is is_users
        )
        if starts := list(own):
            yield Group(group.plan, starts)


def _in_role(plan: Plan, modes: Sequence[str], workers: Workers) -> Iterator[Group]:
    waiting = first_modes(modes)
    while waiting and plan.targets and not workers.stopped:
        own = replace(plan, mode=waiting.pop(0))
        yield Group(own, starts := start_targets(own, workers))
        if ALL_MODES in modes and own.mode == DEFAULT_MODE:
            # The engines mutate messages, and what that mode varies is around them.
            waiting = [mode for mode in other_modes(starts, plan) if mode != AUTH_MODE]
        # What did not start would only be built and diagnosed again in each mode.
        pairs = zip(plan.targets, starts, strict=False)
        plan = replace(plan, targets=tuple(target for target, start in pairs if start.cause is None))


def add_tracks(
    groups: Sequence[Group], state: State, engines: frozenset[Engine], hiding: Hiding, workers: Workers
) -> list[Track]:
    """Those of versions that lend each other their inputs are next to each other."""
    wants_process = Engine.ATHERIS in engines or Engine.OUTCOMES not in engines
    able = (
        one
        for group in groups
        for one in group.variants
        if wants_process and can_run_in_process(one.prepared) and one.prepared.rate is None
    )
    jobs = list({(one.variant.target, one.variant.role): one for one in able}.values())
    hosts = {
        (one.variant.target, one.variant.role): host
        for one, host in workers.each(_build, jobs, "Adding atheris")
    }
    for group in groups:
        variants = sorted(group.variants, key=lambda one: one.variant.transport, reverse=True)
        lanes = {one.name: state.lane(_stored_name(one, hiding), one.variant) for one in variants}
        with_effects = tools_with_effects(variants)
        for target in variants:
            peers = tuple(lanes[one.name] for one in variants if _are_versions(target, one))
            order = Order(target, lanes[target.name], engines, peers, with_effects, hiding=hiding)
            track = Track(order, None)
            if target.variant.transport not in CURRENT_TRANSPORTS:
                track.leave_process("HTTP+SSE is not served in process")
            elif isinstance(host := hosts.get((target.variant.target, target.variant.role)), str):
                track.leave_process(host)
            elif host is None and wants_process and can_run_in_process(target.prepared):
                track.leave_process("only a real process can be held to --rate")
            else:
                track.host = host
            group.tracks.append(track)
    return [track for group in groups for track in group.tracks]


def _stored_name(target: ProbedTarget, hiding: Hiding) -> str:
    origin, name = target.prepared.origin, target.variant.target
    return hiding.text(f"{origin.text} on {name}" if origin and origin.is_on_sdk else name)


def _are_versions(one: ProbedTarget, other: ProbedTarget) -> bool:
    is_alike = one.variant.transport is other.variant.transport and lineage(one) == lineage(other)
    return is_alike and one is not other


async def _build(worker: Worker, target: ProbedTarget) -> Host | str:
    try:
        return host_for(worker, target)
    except TargetError as error:
        return str(error)


def host_for(worker: Worker, target: ProbedTarget) -> Host:
    """Builds the fuzzing environment if need be. Raises TargetError if the target cannot run in process."""
    return for_fuzzing(worker.on_this_machine(target).prepared, target.variant.role)
