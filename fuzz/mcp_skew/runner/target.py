"""A variant of a target, with all that a worker in any process needs to play cases on it."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Final

from hypothesis_mcp.case import Case, auth_steps, calls
from hypothesis_mcp.case.tokens import needs_no_credentials
from hypothesis_mcp.generate.http import to_http
from hypothesis_mcp.generate.repetition import is_ladder
from hypothesis_mcp.generate.sse import to_sse
from hypothesis_mcp.handlers import Call
from hypothesis_mcp.jsontext import get
from hypothesis_mcp.spec.schema import Spec
from mcp_skew.model.handler_counts import HandlerCounts
from mcp_skew.model.ownership import SdkInUse
from mcp_skew.model.profile import Profile
from mcp_skew.model.slow_calls import SlowCalls
from mcp_skew.model.trace import Trace
from mcp_skew.model.variant import AUTH_MODE, Role, Transport, Variant
from mcp_skew.protocol.waiting import START_TIMEOUT
from mcp_skew.runner.allowlist import ToolAllowlist
from mcp_skew.targets import PreparedTarget
from mcp_skew.targets.launch import Url
from mcp_skew.targets.recipes import Recipe

SLOW_START: Final = 0.15
"""Seconds from a start to the first reply, above which processes are used sparingly."""
LEARNING_SECONDS: Final = 10.0
"""How long the probe may look for calls of a user's handlers that succeed."""


@dataclass(frozen=True)
class ProbedTarget:
    variant: Variant
    prepared: PreparedTarget
    spec: Spec
    timeout: float
    allowed_tools: tuple[str, ...] = ()
    recipe: Recipe | None = None
    """How to build it on another machine. None where there is nothing to build."""
    start_timeout: float = START_TIMEOUT
    call_timeout: float | None = None
    """How long a call of a handler may take. None where the handlers are ours, and known to be quick."""
    examples: tuple[Call, ...] = ()
    """The user's known-good calls."""
    learning_seconds: float = LEARNING_SECONDS
    calling_seconds: float = math.inf
    """How long the probe may go on calling handlers, learning included."""
    profile: Profile = field(default_factory=lambda: Profile({}))
    start_seconds: float = 0.0
    single_instance: bool = False
    """True if two copies cannot run at once, as when it holds a port or a lock."""
    has_clashed: bool = False
    """True if a copy failed a request that another had served, which another target's lock could explain."""
    openings: dict[Case, Trace] = field(default_factory=dict)
    """The cases that the probe spent a process on, so that the sweep need not."""
    mishaps: tuple[tuple[Case, Trace], ...] = ()
    """The probe's own cases that went wrong. They are triaged with the search's, which may not repeat them."""
    slow_calls: SlowCalls = field(default_factory=SlowCalls)
    """Those that the probe made."""
    handler_counts: HandlerCounts = field(default_factory=HandlerCounts)
    """Of the calls with which the probe looked for good ones."""
    sdk: SdkInUse | None = None
    """What a user's server was recognised to be built on."""
    notes: tuple[str, ...] = ()
    """What the probe could not do, for the user."""

    @property
    def name(self) -> str:
        return str(self.variant)

    @property
    def starts_slowly(self) -> bool:
        return self.start_seconds >= SLOW_START

    @property
    def takes_one_worker(self) -> bool:
        """True if it must not be shared out.

        Each worker would keep to a rate limit on its own. Behind a URL all would reach one server,
        where one worker's case could delay another's, or have its crash blamed on it.
        """
        return self.single_instance or self.prepared.rate is not None or self.is_url

    @property
    def is_url(self) -> bool:
        return any(isinstance(launch, Url) for launch in self.prepared.launches.values())

    @property
    def is_stdio_server(self) -> bool:
        """True if every connection takes a process, and a case can be the first or the last on it."""
        return (self.variant.role, self.variant.transport) == (Role.SERVER, Transport.STDIO)

    @property
    def may_hold_lock(self) -> bool:
        """True if its copies could be in each other's way. A reference server takes no lock or port."""
        return self.is_stdio_server and not self.prepared.is_reference

    @property
    def keeps_idle_processes(self) -> bool:
        """True if they are worth keeping between jobs, and would be in no other worker's way."""
        return self.starts_slowly and self.is_stdio_server and not self.single_instance

    @cached_property
    def allowlist(self) -> ToolAllowlist:
        return ToolAllowlist(self.profile, self.allowed_tools if self.prepared.is_user_server else ("*",))

    def speaks(self, case: Case) -> bool:
        """True if it speaks the case's revision, or says that it does and the case is an opening."""
        if case.revision in self.profile.by_revision:
            return True
        opens = all(get(step.message, "method") in ("initialize", "server/discover") for step in case.sends)
        return opens and case.revision in self.profile.refused

    def permits(self, case: Case) -> bool:
        """False for a case that is unsafe or makes no sense to play. It is never sent, and its trace is empty."""
        if self.variant.role is Role.SERVER:
            return self.allowlist.permits(case) and (self.profile.is_admitted or needs_no_credentials(case))
        if (self.variant.mode == AUTH_MODE) != auth_steps.is_auth_case(case):
            return False
        return auth_steps.is_playable(case) if self.variant.mode == AUTH_MODE else calls.is_playable(case)

    def adapted(self, case: Case) -> Case | None:
        """A case that was made for stdio, as one for this transport. None if it has no meaning here."""
        if self.is_url and is_ladder(case):
            # Its time cannot be measured there, and a server that others use must not be kept busy.
            return None
        if case.transport == self.variant.transport:
            return case
        if case.transport != Transport.STDIO:
            return None
        if case.role == Role.CLIENT:
            return replace(case, transport=self.variant.transport)
        return to_sse(case) if self.variant.transport is Transport.SSE else to_http(case)
