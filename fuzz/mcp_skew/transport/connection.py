"""The driver: it joins a player to a link, on the real clock or a virtual one."""

from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any, Protocol, TypeVar, runtime_checkable

from hypothesis_mcp.case import Case
from hypothesis_mcp.generate.repetition import is_ladder
from mcp_skew.model.trace import Ended, Event, Message, ProcessorTime, StateAfterEof, Trace
from mcp_skew.model.variant import Role
from mcp_skew.protocol import reuse
from mcp_skew.protocol.access import NoAccess
from mcp_skew.protocol.actions import Action, Input
from mcp_skew.protocol.player import Player, Steps
from mcp_skew.protocol.script import NEEDS_STEP, Script
from mcp_skew.protocol.waiting import WaitPolicy
from mcp_skew.targets.errors import AccessLost
from mcp_skew.targets.handler_errors import crashed_in
from mcp_skew.targets.tracebacks import crash_site, last_exception, was_read_before
from mcp_skew.transport.call_log import CallLog

T = TypeVar("T")


class Link(Protocol):
    """Moves the bytes of one connection, and knows nothing of MCP. Each transport has one."""

    async def send(self, action: Action) -> None: ...

    async def receive(self, seconds: float) -> tuple[list[Input], float]:
        """Wait at most this long for anything to arrive. Returns it, and the seconds that count against the target."""

    async def ending(self, seen: Ended) -> Ended:
        """What became of a target that the player has given up on."""

    async def close(self) -> None: ...


@runtime_checkable
class WatchedLink(Protocol):
    """A link that may have the target's process in sight."""

    def processor_seconds(self) -> float | None: ...


class Connection:
    def __init__(self, player: Player, link: Link, take_log: Callable[[], bytes] | None = None) -> None:
        """`take_log` gives what is new on a server's stderr, if that is to be searched for exceptions."""
        self.player, self.link = player, link
        self._log = CallLog(take_log)
        self.played = 0
        self.history: dict[bool, list[Case]] = {True: [], False: []}
        """The cases played so far, as they were sent, and the harness's own messages; by `Case.handshake`."""
        self.case_began: float | None = None
        """By the player's clock, when the latest case had its first message, which is after any handshake."""

    async def play(self, case: Case, waits: WaitPolicy) -> Trace:
        self.begin(Script(case), waits)
        trace = await self.go_on()
        assert trace is not None
        return trace

    def begin(self, script: Script, waits: WaitPolicy) -> None:
        self.played, self.case_began, self._script = self.played + 1, None, script
        self._steps = self.player.play(script, waits)
        self.history[script.case.handshake].append(script.case)
        self._log.begin()

    async def go_on(self) -> Trace | None:
        """Play what has begun to its end; or, giving None, until an open script needs another step."""
        try:
            trace = await self._drive(self._steps, timed=is_ladder(self._script.case))
        except NoAccess as error:
            raise AccessLost(error.loss) from None
        if trace is None:
            return None
        case = self._script.case
        if self.player.own_messages:
            self.history[case.handshake].append(reuse.as_case(self.player.own_messages, case))
            self.player.own_messages.clear()
        if trace.events[-1:] == (StateAfterEof(exited=True),):
            stderr = (await self.link.ending(Ended("exited", None, ""))).stderr
            trace = replace(trace, events=(*trace.events[:-1], StateAfterEof(True, stderr)))
        elif trace.ended:
            trace = ending_in(trace, await self.link.ending(trace.ended))
            self._log.read(trace.events)
        return self._log.added_to(trace)

    async def close(self, *, politely: bool = False) -> None:
        try:
            if politely:
                await self._drive(self.player.leave())
        finally:
            await self.link.close()

    async def _drive(self, steps: Steps[T], *, timed: bool = False) -> T | None:
        player = self.player
        while True:
            try:
                seconds = next(steps)
            except StopIteration as finished:
                await self._send_queued()
                result: T = finished.value
                return result
            if self.case_began is None and any(map(_is_from_client, player.events)):
                self.case_began = player.now
            if timed:
                self._note_processor_time()
            await self._send_queued()
            if seconds == NEEDS_STEP:
                return None
            inputs, elapsed = await self.link.receive(seconds)
            player.now += elapsed
            self._log.read(player.events)
            for input in inputs:
                player.receive(input)
            if timed:
                self._note_processor_time()

    def _note_processor_time(self) -> None:
        """After each message that is about to be written, or has just been read."""
        events, link = self.player.events, self.link
        is_due = bool(events) and not isinstance(events[-1], ProcessorTime)
        if is_due and isinstance(link, WatchedLink) and (seconds := link.processor_seconds()) is not None:
            events.append(ProcessorTime(seconds))

    async def _send_queued(self) -> None:
        for action in self.player.actions:
            await self.link.send(action)
        self.player.actions.clear()


def _is_from_client(event: Event) -> bool:
    return isinstance(event, Message) and event.sender is Role.CLIENT


def ending_in(trace: Trace, ended: Ended) -> Trace:
    """The trace with its last event replaced, and any traceback in that read."""
    # An HTTP server outlives its crashed sessions, so there the first traceback is the cause of the rest.
    first = trace.setup.transport != "stdio"
    site = crash_site(ended.stderr, first=first)
    was_read = site is None or was_read_before(ended.stderr, first=first)
    ended = replace(ended, exception=last_exception(ended.stderr), site=site, site_was_read_before=was_read)
    if ended.how == "exited" and ended.status:
        location, is_in_sdk = crashed_in(ended.stderr)
        ended = replace(ended, location=location, is_in_sdk=is_in_sdk)
    return replace(trace, events=(*trace.events[:-1], ended))


def run_virtual(work: Coroutine[Any, Any, T]) -> T:
    """Run code whose links are on a virtual clock. Those never suspend, so it needs no event loop."""
    try:
        work.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    raise RuntimeError("a link on a virtual clock waited for real")
