"""Which of a user's handlers a case calls, and how long those have taken."""

import re
from collections import Counter
from dataclasses import dataclass

from hypothesis_mcp.case import Case, HangUp, Pause
from hypothesis_mcp.catalog import Catalog
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, parse
from hypothesis_mcp.spec import tasks_extension
from hypothesis_mcp.spec.revisions import CAPABILITIES_KEY
from mcp_skew.model.slow_calls import SLOW_CALL, SlowCalls
from mcp_skew.oracle.handler_calls import HANDLER_METHODS, overdue_calls
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.protocol.answers import parts_of
from mcp_skew.runner.target import ProbedTarget

_METHOD = re.compile("|".join(HANDLER_METHODS).replace("/", r"\\?/").encode())


@dataclass(frozen=True)
class Call:
    handler: str
    """Such as `tool:NAME`. It is the method where the server lists nothing of that name."""
    arguments: bytes = b""
    is_interruptible: bool = False
    """True for a call that the probe has timed, and chose for conversations."""


def calls_in(target: ProbedTarget, case: Case) -> list[Call]:
    """Broken input counts too, as a lenient server may run it. A reference server's handlers do not."""
    if target.call_timeout is None:
        return []
    known = target.profile.by_revision.get(case.revision)
    catalog, calls = known.catalog if known else Catalog(), []
    written = b"".join(step.data + b"\n" * step.newline for step in case.sends)
    for line in filter(_METHOD.search, written.replace(b"\0", b"").split(b"\n")):
        parts = [part for part in parts_of(parse(line)) if get(part, "method") in HANDLER_METHODS]
        calls += [_call(part, catalog) for part in parts] or _guessed(line, catalog)
    return calls


def _listed(catalog: Catalog) -> dict[str, tuple[str, dict[str, Json]]]:
    return {
        "tools/call": ("tool", catalog.tool_named),
        "prompts/get": ("prompt", catalog.prompt_named),
        "resources/read": ("resource", catalog.uris),
    }


def _call(message: Json, catalog: Catalog) -> Call:
    method, params = message["method"], message.get("params")
    kind, names = _listed(catalog).get(method, ("", {}))
    name, arguments = get(params, "uri" if kind == "resource" else "name"), get(params, "arguments")
    handler = f"{kind}:{name}" if isinstance(name, str) and name in names else method
    said = encode([one for one in (name, arguments) if one is not ABSENT])
    # However long its work takes, a call that becomes a task is answered at once.
    is_task = tasks_extension.is_declared(get(params, "_meta", CAPABILITIES_KEY))
    timed = [*catalog.slow, *(catalog.tasking if is_task else ())]
    return Call(handler, said, kind == "tool" and {"name": name, "arguments": arguments} in timed)


def _guessed(line: bytes, catalog: Catalog) -> list[Call]:
    """The handlers that a line which is no message may name."""
    listed = ((kind, name) for kind, names in _listed(catalog).values() for name in names)
    named = [Call(f"{kind}:{name}", line) for kind, name in listed if encode(name) in line]
    return named or [Call(method.replace(b"\\", b"").decode(), line) for method in _METHOD.findall(line)[:1]]


class HandlerTimes:
    """What one runner has seen of a target's slow handlers. The probe's share comes with the target."""

    def __init__(self) -> None:
        self._seen = SlowCalls()
        self._uncounted = SlowCalls()
        self._overdue: set[Call] = set()

    def longest(self, target: ProbedTarget, handler: str) -> float:
        """The most seconds that it has taken, or 0 if it has never been slow."""
        return max(one.longest.get(handler, 0.0) for one in (self._seen, target.slow_calls))

    def has_stuck(self, target: ProbedTarget, handler: str) -> bool:
        """True if a valid call of it has had the whole limit in vain."""
        return handler in self._seen.given_up or handler in target.slow_calls.given_up

    def is_overdue(self, call: Call) -> bool:
        """True if this very call has."""
        return call in self._overdue

    def learn(self, case: Case, calls: list[Call], view: ServerView, seconds: float) -> None:
        """`seconds` is how long the case took, from its first message."""
        assert view.trace.call_timeout is not None
        handlers, news = {call.handler for call in calls}, SlowCalls()
        seconds -= sum(step.ms for step in case.steps if isinstance(step, Pause)) / 1000
        if overdue := overdue_calls(view):
            if seconds >= view.trace.call_timeout:
                stuck = {_call(x.input.message, view.revision_profile.catalog) for x in overdue}
                self._overdue |= stuck
                news.given_up = Counter(call.handler for call in stuck)
        elif view.answered(*HANDLER_METHODS) and (cleared := self._overdue.intersection(calls)):
            # The server had hung on something earlier, and the call only came after that.
            self._overdue -= cleared
            for counts in (self._seen, self._uncounted):
                counts.given_up -= Counter(call.handler for call in cleared)
        # In any other case the time may have gone on a silence, a start or an exit.
        elif case.handshake and HangUp() not in case.steps and len(handlers) == 1 and not view.trace.ended:
            answered = all(x.replies for x in view.exchanges if x.kind in ("request", "invalid"))
            if answered and (each := seconds / len(calls)) >= SLOW_CALL:
                news = SlowCalls(Counter(call.handler for call in calls), dict.fromkeys(handlers, each))
        self._seen += news
        self._uncounted += news

    def take_counts(self) -> SlowCalls:
        """What has been seen since this was last called."""
        counts, self._uncounted = self._uncounted, SlowCalls()
        return counts
