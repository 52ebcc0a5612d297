"""Get each target of a plan ready: build it, start it, and probe it on each transport."""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from time import monotonic

from mcp_skew.execution.worker import Worker
from mcp_skew.execution.workers import Workers
from mcp_skew.model.report import Origin
from mcp_skew.model.variant import AUTH_MODE, DEFAULT_MODE, RESUMABLE_MODE, Role, Transport, Variant
from mcp_skew.protocol.waiting import START_TIMEOUT
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.probe import probe
from mcp_skew.runner.target import LEARNING_SECONDS, ProbedTarget
from mcp_skew.search.plan import DEFAULT_TIMEOUT, USERS_START_TIMEOUT, USERS_TIMEOUT, Plan
from mcp_skew.targets import PreparedTarget, Target, TargetError, prepare
from mcp_skew.targets.addresses import over_sse
from mcp_skew.targets.errors import AccessLost, DidNotStart, NoSuchRole, NoSuchTransport
from mcp_skew.targets.recipes import Recipe
from mcp_skew.targets.toolchain import announcing

# Of a budget.
_LEARNING_SHARE, _CALLING_SHARE = 0.1, 0.2


@dataclass(frozen=True)
class StartResult:
    name: str
    variants: tuple[ProbedTarget, ...] = ()
    """One for each transport that it was reached on."""
    cause: str | None = None
    """Why it did not start."""
    lacks_role: bool = False
    wants_token: bool = False
    """True if it did not start because it answered 401."""
    notes: tuple[str, ...] = ()
    origin: Origin | None = None
    starts: int = 0
    why_no_mode: str | None = None
    """The note that says so, if it lacks the plan's mode on some transport."""


def name_of(target: Target | PreparedTarget) -> str:
    return target.name if isinstance(target, PreparedTarget) else target.text


def unreached(transport: str, mode: str) -> str:
    """Why a saved case is not played on a target that has started."""
    return (
        f"it is not reached over {transport}"
        if mode == DEFAULT_MODE
        else f"it has no mode {mode} over {transport}"
    )


def start_targets(plan: Plan, workers: Workers) -> list[StartResult]:
    """In the plan's order. A repeated name gets a number."""
    jobs = [
        (index, replace(plan, targets=(target,), found_earlier=()))
        for index, target in enumerate(plan.targets)
    ]
    done: dict[int, StartResult | None] = {}

    def start(jobs: list[tuple[int, Plan]]) -> None:
        for (index, _), result in workers.each(
            _start, jobs, "Starting", home=lambda job: name_of(job[1].targets[0]), deadline=plan.deadline
        ):
            done[index] = result
            if result and result.cause is not None and not result.lacks_role:
                workers.progress.say(f"{result.name} did not start: {result.cause.splitlines()[0]}")

    start(jobs)
    if clashed := _may_have_clashed(done):
        workers.progress.say("The servers may want the same port or lock, so each is started again alone")
    for index in clashed:
        start([jobs[index]])
    results: dict[str, StartResult] = {}
    for index, target in enumerate(plan.targets):
        if not done.get(index) and workers.stopped:
            continue
        one = done.get(index) or StartResult(name_of(target), cause="--budget ran out before it was probed")
        names = (one.name if number == 1 else f"{one.name} ({number})" for number in count(1))
        name = next(name for name in names if name not in results)
        renamed = (replace(own, variant=replace(own.variant, target=name)) for own in one.variants)
        variants = tuple(replace(own, prepared=replace(own.prepared, name=name)) for own in renamed)
        results[name] = replace(one, name=name, variants=variants)
    return list(results.values())


def _may_have_clashed(results: dict[int, StartResult | None]) -> list[int]:
    """The user's own servers, if there are several and one may have kept another from starting."""
    own = {index: one for index, one in results.items() if one and one.origin and one.origin.kind != "url"}
    variants = [variant for one in own.values() for variant in one.variants]
    failed = any(
        trace.ended and not trace.sent_by(Role.SERVER) for one in variants for _, trace in one.mishaps
    )
    clashed = any(one.single_instance or one.has_clashed for one in variants)
    return sorted(own) if len(own) > 1 and (failed or clashed) else []


def unprobed(
    plan: Plan, variant: Variant, prepared: PreparedTarget, recipe: Recipe | None = None
) -> ProbedTarget:
    """A variant with the time limits that the plan gives it."""
    is_users = prepared.is_user_server
    timeout = plan.timeout or (USERS_TIMEOUT if is_users else DEFAULT_TIMEOUT)
    return ProbedTarget(
        variant,
        prepared,
        plan.spec,
        timeout,
        plan.allowed_tools,
        recipe,
        start_timeout=plan.start_timeout or (USERS_START_TIMEOUT if is_users else START_TIMEOUT),
        call_timeout=max(plan.call_timeout, timeout) if is_users else None,
        examples=plan.examples if is_users else (),
        learning_seconds=min(LEARNING_SECONDS, (plan.deadline - monotonic()) * _LEARNING_SHARE),
        calling_seconds=(plan.deadline - monotonic()) * _CALLING_SHARE if is_users else math.inf,
    )


async def _start(worker: Worker, job: tuple[int, Plan]) -> StartResult | None:
    return await worker.until_stopped(partial(start_target, worker, job[1]))


def _transports(plan: Plan, prepared: PreparedTarget) -> list[Transport]:
    """A user's server that has only one transport is tested over that."""
    own = [transport for transport in Transport if (plan.role, transport, plan.mode) in prepared.launches]
    usual = [transport for _, transport, mode in prepared.launches if mode == DEFAULT_MODE]
    if prepared.origin and len(usual) == 1:
        return own or usual
    is_elsewhere = plan.any_transport and own and {*own}.isdisjoint(plan.transports)
    return own if is_elsewhere else [*plan.transports]


async def _probed(worker: Worker, plan: Plan, target: ProbedTarget) -> tuple[CaseRunner, int]:
    """A runner whose target has been probed, and how many starts that took.

    A URL does not say which HTTP transport it has. As a client would, this tries the older one second.
    """

    async def attempt(own: ProbedTarget) -> tuple[CaseRunner, int]:
        runner = worker.runner(own)
        before = runner.connector.starts
        await probe(runner, plan.revisions, generating=plan.generating)
        return runner, runner.connector.starts - before

    asked = {*plan.transports} - {Transport.STDIO}
    is_known = target.variant.transport is Transport.SSE or asked == {Transport.HTTP}
    if not target.is_url or is_known or target.variant.mode == AUTH_MODE:
        return await attempt(target)
    variant = replace(target.variant, transport=Transport.SSE)
    older = replace(target, variant=variant, prepared=over_sse(target.prepared))
    if asked == {Transport.SSE}:
        return await attempt(older)
    try:
        return await attempt(target)
    except DidNotStart as first:
        try:
            return await attempt(older)
        except TargetError as second:
            raise second if _wants_token(second) else first from None


def _wants_token(error: TargetError) -> bool:
    return isinstance(error, AccessLost) and error.loss.wants_token


async def start_target(worker: Worker, plan: Plan) -> StartResult:
    """Start a plan's only target, in this process."""
    (target,) = plan.targets
    result, recipe = StartResult(name_of(target)), None
    lacking, why = list[Transport](), ""
    try:
        if isinstance(target, PreparedTarget):
            prepared = target
        else:
            with announcing(worker.say):
                prepared = prepare(target, latest_deps=plan.latest_deps)
            recipe = Recipe.of(target, prepared, plan.latest_deps)
        result = replace(result, name=prepared.name, notes=prepared.notes, origin=prepared.origin)
        # A saved case means the same on a user's own server, however that is configured.
        has_mode = any(mode == plan.mode for _, _, mode in prepared.launches)
        mode = DEFAULT_MODE if prepared.origin and not plan.generating and not has_mode else plan.mode
        for transport in _transports(plan, prepared):
            variant = Variant(prepared.name, plan.role, transport, mode)
            try:
                runner, starts = await _probed(worker, plan, unprobed(plan, variant, prepared, recipe))
            except NoSuchTransport as error:
                if plan.mode == DEFAULT_MODE:
                    result = replace(result, notes=(*result.notes, str(error)))
                elif (plan.role, transport, plan.mode) in prepared.launches:
                    lacking.append(transport)
                    why = f": {error}" if prepared.origin else ""
            else:
                profile = replace(runner.target.profile, has_event_store=mode == RESUMABLE_MODE)
                probed = runner.target = replace(runner.target, profile=profile)
                starts += result.starts
                notes = tuple(dict.fromkeys((*result.notes, *probed.notes)))
                result = replace(result, variants=(*result.variants, probed), starts=starts, notes=notes)
                if probed.mishaps or probed.has_clashed:
                    # It may be probed again, by another worker.
                    await runner.release()
        if plan.mode != DEFAULT_MODE and (lacking or not result.variants):
            missing = lacking if result.variants else []
            if not lacking and has_mode:
                # It has the mode, but only over a transport that was not asked for.
                missing = [*plan.transports]
            over = f" over {' or '.join(missing)}" if missing else ""
            note = f"it has no mode {plan.mode}{over}{why}"
            result = replace(result, notes=(*result.notes, note), why_no_mode=note)
        return result
    except TargetError as error:
        await worker.release(everything=True)
        lacks_role = isinstance(error, NoSuchRole)
        failed = replace(result, variants=(), notes=(), cause=str(error))
        return replace(failed, lacks_role=lacks_role, wants_token=_wants_token(error))
