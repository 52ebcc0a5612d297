"""Get each target of a plan ready: build it, start it, and probe it on each transport."""

from dataclasses import dataclass, replace
from itertools import count

from mcp_skew.execution.workers import Stage, Workers, runner_for
from mcp_skew.model.report import DEFAULT_TIMEOUT, USERS_TIMEOUT, Plan
from mcp_skew.runner.case_runner import ProbedTarget
from mcp_skew.runner.clients import probe_client
from mcp_skew.runner.probe import probe
from mcp_skew.targets import PreparedTarget, TargetError, prepare
from mcp_skew.targets.clients import as_client
from mcp_skew.targets.errors import NoSuchTransport
from mcp_skew.targets.recipes import Recipe


@dataclass(frozen=True)
class StartResult:
    name: str
    subjects: tuple[ProbedTarget, ...] = ()
    """One for each transport that it was reached on."""
    cause: str | None = None
    """Why it did not start."""
    notes: tuple[str, ...] = ()


def start_targets(plan: Plan, workers: Workers, stage: Stage) -> list[StartResult]:
    """In the plan's order. A repeated name gets a number."""
    jobs = [(index, replace(plan, targets=(target,))) for index, target in enumerate(plan.targets)]
    done = {job[0]: one for job, one in workers.each(_enter, jobs, stage("Starting", len(jobs)))}
    starts: dict[str, StartResult] = {}
    for _, one in sorted(done.items()):
        names = (one.name if number == 1 else f"{one.name} ({number})" for number in count(1))
        name = next(name for name in names if name not in starts)
        subjects = tuple(replace(s, prepared=replace(s.prepared, name=name)) for s in one.subjects)
        starts[name] = replace(one, name=name, subjects=subjects)
    return list(starts.values())


def _enter(job: tuple[int, Plan]) -> StartResult:
    return start_target(job[1])


def start_target(plan: Plan) -> StartResult:
    """Enter a plan's only target, in this process."""
    (target,) = plan.targets
    name = target.name if isinstance(target, PreparedTarget) else target.text
    try:
        prepared = (
            target if isinstance(target, PreparedTarget) else prepare(target, latest_deps=plan.latest_deps)
        )
        name, subjects, notes = prepared.name, [], list(prepared.notes)
        if plan.role not in prepared.roles:
            raise TargetError(f"{name} has no {plan.role}; test it with --role {prepared.roles[0]}")
        if plan.role == "client":
            prepared = as_client(prepared)
        timeout = plan.timeout or (USERS_TIMEOUT if prepared.is_user_server else DEFAULT_TIMEOUT)
        for transport in (
            ("http",) if prepared.url else ("stdio",) if prepared.is_user_server else plan.transports
        ):
            subject = ProbedTarget(
                prepared,
                plan.spec,
                timeout,
                transport=transport,
                allowed_tools=plan.allowed_tools,
                role=plan.role,
                recipe=None
                if isinstance(target, PreparedTarget)
                else Recipe.of(target, prepared, plan.latest_deps),
            )
            try:
                if plan.role == "client":
                    subjects.append(probe_client(runner_for(subject), plan.revisions))
                else:
                    subjects.append(probe(runner_for(subject), generating=plan.generating))
            except NoSuchTransport as error:
                notes.append(str(error))
        return StartResult(name, tuple(subjects), notes=tuple(notes))
    except TargetError as error:
        return StartResult(name, cause=str(error))
