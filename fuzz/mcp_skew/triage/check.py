"""Play a saved case on a target, and say whether it still shows what it was saved for."""

from contextlib import suppress
from dataclasses import replace
from typing import Final

from hypothesis_mcp.case import auth_steps
from hypothesis_mcp.case.tokens import needs_no_credentials
from mcp_skew.model.identity import Verdict
from mcp_skew.model.profile import RevisionProfile
from mcp_skew.model.report import Observation
from mcp_skew.model.saved_case import Expectation, SavedCase
from mcp_skew.model.variant import DEFAULT_MODE
from mcp_skew.oracle import compare
from mcp_skew.oracle.registry import show
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.scheduled import scheduled_runner
from mcp_skew.runner.target import ProbedTarget
from mcp_skew.runner.timeouts import REPRODUCE_FRACTION
from mcp_skew.targets import PreparedTarget, TargetError
from mcp_skew.targets.ecosystems import ecosystem_of, parse_release
from mcp_skew.targets.python.fuzzing import can_run_in_process
from mcp_skew.triage.readable import exchange_of
from mcp_skew.triage.reproduce import ATTEMPTS
from mcp_skew.triage.shrink import overlaps

THROTTLED: Final = "it kept refusing a part of the case as too many requests (use --rate)"

_PLAYS_TO_PASS = 2
# Most races need a case whose steps overlap.
_OVERLAPPING_PLAYS_TO_PASS = 6
# The rarest race that a run confirms stays hidden for this many tries about once in 1,500 replays.
_RACE_TRIES = 40


def expectation(
    saved: SavedCase, name: str, package: str = "", version: str = "", *, latest_deps: bool = False
) -> tuple[Expectation, bool] | None:
    """What is recorded of a target, with True; else of the nearest earlier release, with False.

    No version stands for a checkout, which is newer than every release. A record that was made with the other
    kind of dependencies is never exact, and a pass with the latest ones promises nothing of older ones.
    """
    lists: dict[Expectation, tuple[str, ...]]
    passes_on = tuple(one for one in saved.passes_on if latest_deps or one not in saved.latest_deps_on)
    lists = {"fails": saved.fails_on, "passes": passes_on, "blocked": saved.blocked_on}
    known = [(one, parse_release(one), what) for what, names in lists.items() for one in names]
    own = ecosystem_of(package).sort_key(version) if version else None
    versions = ((release[1], what, one) for one, release, what in known if release and release[0] == package)
    earlier = sorted(entry for entry in versions if own is None or entry[0] <= own)
    if earlier and earlier[-1][0] == own:
        return earlier[-1][1], (earlier[-1][2] in saved.latest_deps_on) == latest_deps
    # A name that is no release's stands for something that changes, so fixing it is never a contradiction.
    named = [what for one, release, what in known if one == name and not release]
    return (named[0], False) if named else (earlier[-1][1], False) if earlier else None


def expectation_of(saved: SavedCase, prepared: PreparedTarget) -> tuple[Expectation, bool] | None:
    """As `expectation`, for a target that is ready to start."""
    if prepared.is_user_server or not (sdk := prepared.sdk):
        # What is recorded of the reference server on a release does not hold for a user's script on it.
        return expectation(saved, prepared.recorded_name, latest_deps=prepared.has_latest_deps)
    version = sdk.version if sdk.is_release else ""
    return expectation(saved, prepared.name, sdk.package, version, latest_deps=sdk.latest_deps)


def others_recorded(saved: SavedCase) -> list[str]:
    """The targets in the record that are no releases, and so may be a known server under another spelling."""
    return [
        name for name in (*saved.passes_on, *saved.fails_on, *saved.blocked_on) if not parse_release(name)
    ]


async def check(runner: CaseRunner, saved: SavedCase, expected: Expectation | None = None) -> Observation:
    """A case with a schedule is played under it first, where the target can run in process and has no --rate."""
    if reason := inapplicable(runner.target, saved):
        return Observation("not applicable", reason)
    prepared = runner.target.prepared
    if saved.case.schedule and can_run_in_process(prepared) and prepared.rate is None:
        # Where that cannot be done, as on a platform without atheris, the wire decides alone.
        with suppress(TargetError):
            async with scheduled_runner(runner.target) as scheduled:
                if (seen := observe(await scheduled.play(saved.case), saved)).state == "fails":
                    return replace(seen, detail=f"{seen.detail} (in process, under its schedule)")
    return await _on_the_wire(runner, saved, expected)


async def _on_the_wire(runner: CaseRunner, saved: SavedCase, expected: Expectation | None) -> Observation:
    """Quick plays are believed if they agree with what is expected. A surprise has to repeat after a cold start."""
    seen, was_cut_short = await _first_look(runner, saved)
    if expected in (seen.state, "blocked") or (expected is None and not was_cut_short):
        return seen
    if expected is None:
        return observe(await runner.play_alone(saved.case, timeout_fraction=1), saved)
    for _ in range(ATTEMPTS):
        again = observe(await runner.play_alone(saved.case, timeout_fraction=1, cold=True), saved)
        if again.state == expected:
            break
    if again.state == expected == "passes" and not was_cut_short:
        # It has both failed and passed. That is a pass only if the failure never comes back.
        return await _race(runner, saved)
    return again


async def _first_look(runner: CaseRunner, saved: SavedCase) -> tuple[Observation, bool]:
    """No pass rests on one play. Also says whether what was seen may be down to a shortened timeout."""
    if saved.race:
        return await _race(runner, saved), False
    for _ in range(_OVERLAPPING_PLAYS_TO_PASS if overlaps(saved.case) else _PLAYS_TO_PASS):
        played = await runner.play_alone(saved.case, timeout_fraction=REPRODUCE_FRACTION)
        if (seen := observe(played, saved)).state != "passes":
            break
    is_compared = saved.verdict is Verdict.CHANGE
    return seen, played.trace.wait_cut_short and (seen.state != "passes" or is_compared)


async def _race(runner: CaseRunner, saved: SavedCase) -> Observation:
    for _ in range(_RACE_TRIES):
        if (seen := observe(await runner.play_alone(saved.case, timeout_fraction=1), saved)).state == "fails":
            break
    return seen


def inapplicable(target: ProbedTarget, saved: SavedCase) -> str | None:
    case = saved.case
    if case.role != target.variant.role:
        return f"the case is for a {case.role}"
    if auth_steps.is_auth_case(case) and (flaw := next(auth_steps.flaws(case), None)):
        return flaw
    if case.role == "client" and not target.permits(case):
        return "it does not begin with a call, or holds one that a reference client cannot make"
    if case.transport != target.variant.transport:
        return f"it is not reached over {case.transport}"
    if case.mode not in (DEFAULT_MODE, target.variant.mode) and not target.prepared.is_user_server:
        return f"the case is for the mode {case.mode}"
    if not (target.profile.is_admitted or needs_no_credentials(case)):
        return "the case needs a token that opens a session (see --header)"
    if not target.speaks(case):
        return f"it does not speak {case.revision}"
    known = target.profile.by_revision.get(case.revision) or RevisionProfile()
    if missing := [name for name in saved.tools if name not in known.catalog.tool_named]:
        return f"it has no tool {show(missing[0])}"
    if not target.permits(case):
        return "it would call a tool that is not marked read-only (see --allow-tool)"
    return None


def observe(played: CaseResult, saved: SavedCase) -> Observation:
    exchange = exchange_of(played.trace)
    faults = [one for one in played.judgement.failures if one.cause.verdict.condemns]
    faults.sort(key=lambda one: one.cause.verdict.rank)
    # A control, a change or a bare case is about no fault in particular.
    about = saved.rule if saved.verdict is None or saved.verdict.condemns else ""
    detail = compare.describe(played.outcome, saved.key, saved.at) if played.outcome else ""
    # A case that a rule condemns is compared too, so a change is about its own place alone.
    if saved.at and detail:
        return Observation("passes", detail, None, exchange)
    # What a dying server manages to say first is a matter of timing.
    if about and faults and faults[0].cause.verdict is Verdict.CRASH and faults[0].cause.rule != about:
        return Observation("blocked", f"it crashed: {faults[0].observed}", faults[0], exchange)
    # By rule, not by id: a bug that has only changed its error code or its traceback is not fixed.
    own = (one for one in faults if one.cause.rule == about or saved.id in one.aliases or not about)
    if found := next(own, None):
        return Observation(
            "fails", f"{found.summary}: {found.observed}", found, exchange_of(played.trace, found)
        )
    if played.trace.throttled:
        return Observation("not applicable", THROTTLED, None, exchange)
    return Observation("passes", detail, None, exchange)
