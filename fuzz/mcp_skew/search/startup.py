"""Get each target of a plan ready: build it, start it, and probe it on each transport."""

from dataclasses import dataclass, replace
from itertools import count

from mcp_skew.execution.workers import Stage, Workers, bench_for
from mcp_skew.model.report import DEFAULT_TIMEOUT, USERS_TIMEOUT, Plan
from mcp_skew.runner.case_runner import Subject
from mcp_skew.runner.clients import probe_client
from mcp_skew.runner.probe import probe
from mcp_skew.targets import Prepared, TargetError, prepare
from mcp_skew.targets.clients import as_client
from mcp_skew.targets.errors import NoSuchTransport
from mcp_skew.targets.recipes import Recipe


@dataclass(frozen=True)
class Entrant:
    name: str
    subjects: tuple[Subject, ...] = ()
    """One for each transport that it was reached on."""
    cause: str | None = None
    """Why it did not start."""
    notes: tuple[str, ...] = ()


def enter(plan: Plan, workers: Workers, stage: Stage) -> list[Entrant]:
    """In the plan's order. A repeated name gets a number."""
    jobs = [(index, replace(plan, targets=(target,))) for index, target in enumerate(plan.targets)]
    done = {job[0]: one for job, one in workers.each(_enter, jobs, stage("Starting", len(jobs)))}
    entrants: dict[str, Entrant] = {}
    for _, one in sorted(done.items()):
        names = (one.name if number == 1 else f"{one.name} ({number})" for number in count(1))
        name = next(name for name in names if name not in entrants)
        subjects = tuple(replace(s, prepared=replace(s.prepared, name=name)) for s in one.subjects)
        entrants[name] = replace(one, name=name, subjects=subjects)
    return list(entrants.values())


def _enter(job: tuple[int, Plan]) -> Entrant:
    return enter_one(job[1])


def enter_one(plan: Plan) -> Entrant:
    """Enter a plan's only target, in this process."""
    (target,) = plan.targets
    name = target.name if isinstance(target, Prepared) else target.text
    try:
        prepared = target if isinstance(target, Prepared) else prepare(target, latest_deps=plan.latest_deps)
        name, subjects, notes = prepared.name, [], list(prepared.notes)
        if plan.role not in prepared.roles:
            raise TargetError(f"{name} has no {plan.role}; test it with --role {prepared.roles[0]}")
        if plan.role == "client":
            prepared = as_client(prepared)
        timeout = plan.timeout or (USERS_TIMEOUT if prepared.users else DEFAULT_TIMEOUT)
        for transport in ("http",) if prepared.url else ("stdio",) if prepared.users else plan.transports:
            subject = Subject(
                prepared,
                plan.spec,
                timeout,
                transport=transport,
                allowed_tools=plan.allowed_tools,
                role=plan.role,
                recipe=None
                if isinstance(target, Prepared)
                else Recipe.of(target, prepared, plan.latest_deps),
            )
            try:
                if plan.role == "client":
                    subjects.append(probe_client(bench_for(subject), plan.revisions))
                else:
                    subjects.append(probe(bench_for(subject), generating=plan.generating))
            except NoSuchTransport as error:
                notes.append(str(error))
        return Entrant(name, tuple(subjects), notes=tuple(notes))
    except TargetError as error:
        return Entrant(name, cause=str(error))
