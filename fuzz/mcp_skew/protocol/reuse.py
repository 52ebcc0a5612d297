"""When a connection can take another case.

Cases share a connection because starting a process is the dearest thing that a run does. A case
that leaves something behind in the server, which a later case could trip over, uses the connection up.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Final

from hypothesis_mcp.case import Case, HangUp, Send, messages
from hypothesis_mcp.jsontext import ABSENT, Json, encode, get, items, parse, put
from hypothesis_mcp.spec.revisions import VERSION_KEY, is_modern
from mcp_skew.model.trace import Ended, HungUp, Message, Trace, Truncated
from mcp_skew.model.variant import Role
from mcp_skew.protocol.answers import requests_in

# The ids that generators give when the id is beside the point. Cases are exact bytes and may not be
# JSON, so these are found by pattern. A lone string id is there to be tested, where one in a
# conversation is the twin of a number and has to stay so. There -7 and "id7" keep their kind too.
_ORDINARY_ID = re.compile(
    rb'("jsonrpc" ?: ?"2\.0" ?, ?"id" ?: ?|^\[?\{(?:"\w*":[^,]*,)?"id":|"id":(?=.,"jsonrpc"))([1-9])(?= ?,)'
)
_ID_OR_TWIN = re.compile(rb'((?:"jsonrpc":"2\.0","id":|"requestId":)"?(?:-|id|ID)?)([1-9][0-9]?)(?="?[,}])')
_FIRST_SHIFT = 7_000_000
_FIRST_OWN_ID = 2_000_000_000

OWN: Final = "the harness's own messages"
"""The label of a case that `as_case` made."""


class Ids:
    """The request ids that a connection has used, encoded. A legacy session forbids using one again."""

    def __init__(self) -> None:
        self.used: set[bytes] = set()

    def own(self) -> int:
        """A new id for a request of the harness's own."""
        self.used.add(encode(id := _FIRST_OWN_ID + len(self.used)))
        return id

    def are_new(self, case: Case) -> bool:
        return all(self.used.isdisjoint(requests_in(step.message)) for step in case.sends)


@lru_cache(16)
def renumbered(case: Case, position: int) -> Case:
    """The case with its ordinary ids moved to a range of their own, by its position on the connection."""
    pattern, shift = _ORDINARY_ID if len(case.steps) == 1 else _ID_OR_TWIN, _FIRST_SHIFT + position

    def shifted(match: re.Match[bytes]) -> bytes:
        return b"%b%d%02d" % (match[1], shift, int(match[2]))

    steps = (replace(s, data=pattern.sub(shifted, s.data)) if isinstance(s, Send) else s for s in case.steps)
    return replace(case, steps=tuple(steps))


def as_case(own_messages: Iterable[Json], like: Case) -> Case:
    """The harness's own messages as a part of a connection's history, with ids that it will not use again."""
    moved = (
        put(one, ("id",), one["id"] - _FIRST_OWN_ID // 2) if type(get(one, "id")) is int else one
        for one in own_messages
    )
    return replace(like, steps=tuple(map(Send.json, moved)), label=OWN)


def original_ids(data: bytes, position: int) -> bytes:
    """What was said of a renumbered case, as it would read with the case's own ids."""
    if (shift := b"%d" % (_FIRST_SHIFT + position)) not in data:
        return data
    return re.sub(rb"(?<!\d)%b0?(\d\d?)(?!\d)" % shift, rb"\1", data)


def with_original_ids(trace: Trace, position: int) -> Trace:
    def restored(event: Message) -> Message:
        data = original_ids(event.data, position)
        if data == event.data:
            return event
        return replace(event, data=data, message=ABSENT if event.message is ABSENT else parse(data))

    return replace(trace, events=tuple(restored(e) if isinstance(e, Message) else e for e in trace.events))


def needs_own_process(case: Case) -> bool:
    """True if, on stdio, the case has to be the first on its process or the last."""
    return not case.handshake or HangUp() in case.steps


def may_leave_call_running(case: Case) -> bool:
    """True if it can be told beforehand that the case may end with a tool call unanswered."""
    steps = [(get(step.message, "method"), step) for step in case.sends]
    cancels = any(method == "notifications/cancelled" for method, _ in steps)
    return len(case.steps) > 1 and any(
        method == "tools/call" and ((cancels and not s.wait) or b"null" in s.answers) for method, s in steps
    )


def revision_opened(case: Case, trace: Trace) -> str | None:
    """The revision agreed on, if the case was just the standard first request and the server took it."""
    if len(case.steps) != 1 or len(replies := trace.sent_by(Role.SERVER)) != 1 or not case.sends:
        return None
    request, result = case.sends[0].message, get(replies[0].message, "result")
    asked = get(request, "params", "_meta", VERSION_KEY)
    if isinstance(asked, str) and is_modern(asked) and asked in items(result, "supportedVersions"):
        return asked if request == messages.harmless(asked, get(request, "id")) else None
    standard = request == messages.initialize(case.revision, id=get(request, "id"))
    return case.revision if standard and get(result, "protocolVersion") == case.revision else None


def was_refused(case: Case, trace: Trace) -> bool:
    """True if a legacy opening of one message got only errors, so that the server is still waiting for one."""
    replies = trace.sent_by(Role.SERVER)
    refused = all(get(one.message, "error") is not ABSENT for one in replies)
    return len(case.steps) == 1 and not is_modern(case.revision) and bool(replies) and refused


def leaves_state(case: Case, trace: Trace, unanswered: Collection[str]) -> bool:
    """True if a stdio server may have something left from the case. `unanswered` are methods."""
    # A call that is still running could write into the next case.
    if "tools/call" in unanswered and len(case.steps) > 1:
        return True
    if any(isinstance(event, Ended | Truncated | HungUp) for event in trace.events):
        return True
    return any(get(one.message, "result", "task") is not ABSENT for one in trace.sent_by(Role.SERVER))
