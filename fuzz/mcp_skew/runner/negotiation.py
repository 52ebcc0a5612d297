"""Find out which revisions a server speaks and what a start costs, and account for each revision that is left out."""

from dataclasses import replace

from hypothesis_mcp.case import messages
from hypothesis_mcp.jsontext import ABSENT, Json, get
from hypothesis_mcp.spec.revisions import LEGACY, V2026_07_28, is_modern
from mcp_skew.model.profile import Profile, RevisionProfile
from mcp_skew.model.trace import Setup
from mcp_skew.runner import refusals
from mcp_skew.runner.asking import add_mishap, add_note, ask, case_of
from mcp_skew.runner.case_result import CaseResult
from mcp_skew.runner.case_runner import CaseRunner
from mcp_skew.runner.diagnosis import diagnose, first_reply, first_result, has_replied
from mcp_skew.runner.instances import try_copies
from mcp_skew.runner.late_locks import try_late_locks
from mcp_skew.runner.listing import explore
from mcp_skew.runner.refusals import Refusal, Variation
from mcp_skew.targets.errors import DidNotStart, NoSuchTransport

# A crash at start must not pass for a revision that is not spoken.
_ATTEMPTS = 3
# The last words of a reference server on stdio, or of a reference client, if its release lacks the mode.
NO_MODE = "unsupported\n"


class Negotiation:
    def __init__(self, runner: CaseRunner) -> None:
        self._runner, self._over_stdio = runner, runner.target.is_stdio_server
        # What a reference server dies of is left to the search.
        self._is_unknown_process = runner.target.may_hold_lock
        self._found: dict[str, RevisionProfile] = {}
        self._proposed: set[str] = set()
        self._first: CaseResult | None = None
        self._heard: list[tuple[str, Json]] = []
        """Each reply, with the version that was asked for."""
        self._refusals: list[tuple[Refusal, CaseResult]] = []
        self._failed_starts: list[CaseResult] = []

    async def profile(self) -> Profile:
        """Raises DidNotStart if the server speaks no revision, and NoSuchTransport if it lacks the mode."""
        runner, found = self._runner, self._found
        transport, revisions = runner.target.variant.transport, runner.target.spec.revisions
        revisions = tuple(r for r in revisions if transport.carries(r) or r == LEGACY[0])
        waiting = sorted(revisions, key=lambda r: (r != LEGACY[-1], is_modern(r), r == LEGACY[0], r))
        # Two processes, one after the other, show what a start costs.
        while waiting and not (found and (self._is_unknown_process or len(runner.target.openings) > 1)):
            # The first revision has another HTTP transport, yet some servers had this one before a later revision.
            if transport.carries(revision := waiting.pop(0)) or not found:
                await self._learn(revision)
            # Even a modern server has to refuse `initialize` aloud, so one that says nothing has not started.
            if self._first and self._first.trace.ended and not has_replied(self._first):
                if runner.target.prepared.is_reference and self._first.trace.ended.stderr.endswith(NO_MODE):
                    raise NoSuchTransport(f"it has no mode {runner.target.variant.mode}")
                raise DidNotStart(diagnose(self._first, (), runner.target.prepared))
        await runner.each(self._learn, waiting)
        self._refusals.sort(key=lambda pair: pair[0].revision)
        if not found:
            assert self._first
            signs = [(one, sign) for one, _ in self._refusals if (sign := one.sign(self._heard))]
            lines = [f"On {one.revision}, {one.describe(sign)}" for one, sign in signs]
            raise DidNotStart(
                "\n".join([diagnose(self._first, self._proposed, runner.target.prepared), *lines])
            )
        refused = frozenset(one.revision for one, _ in self._refusals if one.is_broken_promise(self._heard))
        profile = Profile(dict(sorted(found.items())), frozenset(self._proposed), refused=refused)
        runner.target = replace(runner.target, profile=profile)
        await self._account_for_failures()
        return profile

    async def _learn(self, revision: str) -> None:
        # A legacy server may stay silent. Under a legacy revision the barrier is one that it will answer.
        under = LEGACY[-1] if is_modern(revision) and self._found and self._over_stdio else revision
        played = await self._open(under, refusals.opening(revision))
        if accepted := await self._vary(revision, under, played):
            # The refusal may have been a passing one, and no matter of form.
            played = await ask(self._runner, under, refusals.opening(revision), handshake=False)
        reply = first_reply(played)
        self._heard.append((revision, reply))
        if not is_modern(revision) and isinstance(version := get(reply, "result", "protocolVersion"), str):
            self._proposed.add(version)
        if (capabilities := refusals.capabilities_in(reply, revision)) is ABSENT:
            self._refusals.append((Refusal(revision, reply, accepted), played))
            if not await self._serves_without_discover(revision, under, played):
                return
        is_first = self._is_unknown_process and not self._found
        if is_first and played is not self._first:
            # A process that was opened for another revision may have taken a lock since.
            await self._runner.keep_only_latest()
        self._found[revision] = RevisionProfile(None if capabilities is ABSENT else capabilities)
        self._runner.target = replace(self._runner.target, profile=Profile(self._found))
        answered = await explore(self._runner, revision, self._found)
        if is_first:
            await try_late_locks(self._runner, answered)

    async def _vary(self, revision: str, under: str, refused: CaseResult) -> Variation | None:
        """The form of the opening that the server accepts, if its error may have been about the form."""
        if get(first_reply(refused), "error", "code") in (ABSENT, -32601) or refused.trace.ended:
            return None
        played = await ask(self._runner, under, refusals.with_unknown_version(revision), handshake=False)
        self._heard.append((refusals.UNKNOWN_VERSION, first_reply(played)))
        # A modern server's list of its versions settles the matter.
        if get(first_reply(refused), "error", "code") == -32022:
            return None
        for variation in refusals.variations(revision):
            if played.trace.ended:
                break
            played = await ask(self._runner, under, variation.message, handshake=False)
            self._heard.append((revision, first_reply(played)))
            if refusals.capabilities_in(first_reply(played), revision) is not ABSENT:
                return variation
        return None

    async def _serves_without_discover(self, revision: str, under: str, refused: CaseResult) -> bool:
        if (
            revision != V2026_07_28
            or refused.trace.ended
            or get(first_result(refused), "supportedVersions") is not ABSENT
        ):
            return False
        played = await self._open(under, messages.commitment(revision))
        return bool(get(first_result(played), "resultType") == "complete")

    async def _open(self, revision: str, message: Json) -> CaseResult:
        """Send the first message of a connection. On stdio that shows how the server takes to being started."""
        runner = self._runner
        if self._is_unknown_process and self._first is None:
            copies = await try_copies(runner, case_of(runner, revision, message, handshake=False))
            runner.target = replace(runner.target, single_instance=copies.single_instance)
            played, seconds = copies.first, copies.quickest_start
            self._failed_starts += copies.crashes
        else:
            played = await self._ask_until_started(revision, message)
            seconds = played.seconds
        self._first, target = self._first or played, runner.target
        if self._over_stdio and has_replied(played) and not played.history:
            quickest = min(seconds, target.start_seconds) if target.openings else seconds
            openings = target.openings | {played.case: played.trace}
            runner.target = replace(target, start_seconds=quickest, openings=openings)
        return played

    async def _ask_until_started(self, revision: str, message: Json) -> CaseResult:
        deaths: list[CaseResult] = []
        for _ in range(_ATTEMPTS if self._is_unknown_process else 1):
            played = await ask(self._runner, revision, message, handshake=False)
            if has_replied(played) or not played.trace.ended:
                self._failed_starts += deaths
                break
            if played.trace.ended.how != "exited":
                break
            deaths += [] if played.history else [played]
        return played

    async def _account_for_failures(self) -> None:
        """Each becomes a mishap if a rule may condemn it, and a note if it cost a revision."""
        runner, profile = self._runner, self._runner.target.profile
        # A finding needs a revision that the server speaks.
        spoken = (profile.legacy or profile.revisions)[-1]
        for played in self._failed_starts:
            case = played.case if runner.target.speaks(played.case) else replace(played.case, revision=spoken)
            add_mishap(runner, replace(played, case=case, trace=replace(played.trace, setup=Setup.of(case))))
        for refusal, played in self._refusals:
            revision, opening = refusal.revision, refusals.opening(refusal.revision)
            died = played.trace.ended if self._is_unknown_process and not has_replied(played) else None
            if died:
                add_mishap(runner, await ask(runner, spoken, opening, handshake=False))
            elif revision in profile.refused and refusal.reply is not ABSENT:
                add_mishap(runner, await ask(runner, revision, opening, handshake=False))
            elif refusal.is_internal_error:
                add_mishap(runner, await ask(runner, spoken, opening, handshake=False))
            if revision in profile.by_revision:
                continue
            if died:
                add_note(runner, f"{revision} was not tested: after its {opening['method']}, {died}")
            elif sign := refusal.sign(self._heard):
                add_note(runner, f"{revision} was not tested: {refusal.describe(sign)}")
