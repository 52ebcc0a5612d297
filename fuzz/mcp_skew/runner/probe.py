"""Learn what a target speaks and lists and what a start costs, or why it does not start."""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from hypothesis_mcp.case import Case, Send, calls
from hypothesis_mcp.case.auth_habits import Setting
from hypothesis_mcp.case.messages import request
from hypothesis_mcp.generate.client_auth import auth_case, unguarded
from hypothesis_mcp.jsontext import Json, get, parse
from hypothesis_mcp.spec.revisions import LEGACY, is_modern
from mcp_skew.model.profile import Profile, Protection, RevisionProfile
from mcp_skew.model.trace import ClientConnected, ClientReported
from mcp_skew.model.variant import AUTH_MODE, Role
from mcp_skew.model.web import Purpose, WebExchange
from mcp_skew.oracle.registry import show
from mcp_skew.reference.declaration import OMISSIONS_TOOL, note_on
from mcp_skew.runner.asking import add_note, ask
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.diagnosis import first_result
from mcp_skew.runner.negotiation import NO_MODE, Negotiation
from mcp_skew.runner.protection import probe_protection
from mcp_skew.runner.target import SLOW_START, ProbedTarget
from mcp_skew.runner.tool_probe import with_tool_behaviour
from mcp_skew.targets.addresses import is_loopback
from mcp_skew.targets.errors import DidNotStart, NoSuchTransport, tail
from mcp_skew.targets.launch import Command, Url
from mcp_skew.targets.launcher import can_fork


async def probe(runner: CaseRunner, wanted: Sequence[str] = (), *, generating: bool = True) -> ProbedTarget:
    """Fill in the runner's target, and return it. Raises TargetError if it speaks no revision.

    A client is offered only the `wanted` revisions, if there are any. Without `generating`, what only
    a generator needs is not learned.
    """
    target, variant = runner.target, runner.target.variant
    launch = target.prepared.launch(variant.role, variant.transport, variant.mode)
    # Only on stdio does the first reply show what a start costs. Elsewhere a cold one is taken to be slow.
    if not target.is_stdio_server and isinstance(launch, Command) and not can_fork(launch):
        runner.target = replace(target, start_seconds=SLOW_START)
    if variant.role is Role.CLIENT:
        profile = await _probe_client(runner, wanted)
        if variant.mode == AUTH_MODE and await _needs_preset_id(runner, profile.revisions[-1]):
            add_note(runner, "it does not register itself, so no flow that needs a registration is verified")
            profile = replace(profile, registers=False)
    else:
        remote = isinstance(launch, Url) and not is_loopback(urlsplit(launch.url).hostname or "")
        if variant.mode == AUTH_MODE and isinstance(launch, Url):
            profile = replace(await probe_protection(runner, launch, wanted), loopback=not remote)
            runner.target = replace(runner.target, profile=profile)
            return runner.target
        profile = replace(
            await Negotiation(runner).profile(),
            loopback=not remote,
            is_watched=target.prepared.is_watched,
            protection=Protection.OAUTH if variant.mode == AUTH_MODE else None,
        )
        runner.target = replace(runner.target, profile=profile)
        if target.prepared.is_reference:
            profile = replace(profile, omitted=await _omissions(runner))
            runner.target = replace(runner.target, profile=profile)
        profile = await with_tool_behaviour(runner, generating)
    runner.target = replace(runner.target, profile=profile)
    return runner.target


async def _omissions(runner: CaseRunner) -> frozenset[str] | None:
    """What a reference server says that it could not declare. None if it does not say."""
    revision = runner.target.profile.revisions[-1]
    played = await ask(
        runner, revision, request(revision, "tools/call", {"name": OMISSIONS_TOOL, "arguments": {}})
    )
    text = get(first_result(played), "content", 0, "text")
    pointers = parse(text.encode(errors="replace")) if isinstance(text, str) else None
    if not isinstance(pointers, list) or not all(isinstance(one, str) for one in pointers):
        add_note(runner, f"fidelity is not verified, as the tool {OMISSIONS_TOOL} gave no list")
        return None
    note = note_on(omitted := frozenset(pointers))
    # The mode `auth` tests only the guard, so it misses none of the items.
    if note and runner.target.variant.mode != AUTH_MODE:
        add_note(runner, note)
    return omitted


async def _probe_client(runner: CaseRunner, wanted: Sequence[str]) -> Profile:
    transport, causes = runner.target.variant.transport, []
    declared: dict[str, Json] = {}

    async def connects(revision: str) -> bool:
        case = Case(revision, (Send.json({"op": calls.CONNECT}),), transport=transport, role=Role.CLIENT)
        if runner.target.variant.mode == AUTH_MODE:
            # A client that cannot authorize must not pass for one that does not speak the revision.
            case = replace(unguarded(revision), transport=transport)
        trace = (await runner.play_alone(case, timeout_fraction=1)).trace
        if not trace.events:
            raise NoSuchTransport(f"its client has no {transport} transport")
        if trace.ended and trace.ended.stderr.endswith(NO_MODE):
            raise NoSuchTransport(f"it has no mode {runner.target.variant.mode}")
        joined = (event for event in trace.events if isinstance(event, ClientConnected))
        declared[revision] = next((one.capabilities for one in joined), None)
        reports = [event.report for event in trace.events if isinstance(event, ClientReported)]
        causes.append(f"{trace.ended}. {tail(trace.ended.stderr)}" if trace.ended else show(reports[-1:]))
        return bool(reports) and get(reports[-1], "event") == "result"

    known = [r for r in runner.target.spec.revisions if transport.carries(r)]
    known = [r for r in known if r != LEGACY[0] or runner.target.variant.mode != AUTH_MODE]
    # Whether a client falls back as it should depends on whether it has anything to fall back to.
    needed = [r for r in known if r in wanted or (r == LEGACY[-1] and any(map(is_modern, wanted)))]
    for revisions in (needed, [r for r in known if r not in needed]):
        connected = await runner.each(connects, revisions)
        if spoken := [revision for revision, ok in zip(revisions, connected, strict=True) if ok]:
            return Profile({revision: RevisionProfile(declared[revision]) for revision in spoken})
    raise DidNotStart(f"The client connected on no revision over {transport}: {causes[0]}")


async def _needs_preset_id(runner: CaseRunner, revision: str) -> bool:
    """True if the client never tries to register with the usual server, but gets a token when it is given an id."""

    async def purposes(*settings: Setting) -> set[Purpose]:
        case = auth_case(revision, settings, ())
        assert case is not None
        played = await runner.play_alone(replace(case, transport=runner.target.variant.transport))
        return {one.purpose for one in played.trace.events if isinstance(one, WebExchange)}

    return Purpose.REGISTRATION not in await purposes() and Purpose.TOKEN in await purposes(Setting.PRESET)
