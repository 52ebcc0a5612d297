"""Take apart an HTTP trace that has several sessions, or that resumes a stream.

Most rules are about one session in which each message comes once, and are given a trace that is so.
"""

from dataclasses import replace

from hypothesis_mcp.case.headers import LAST_EVENT
from hypothesis_mcp.jsontext import Json, same
from mcp_skew.model.trace import Event, HttpRequest, Message, SseEvent, Trace
from mcp_skew.model.variant import Role


def by_session(trace: Trace) -> dict[str, Trace]:
    """By the name that the case gives each session. The usual one comes first, and has an empty name."""
    names = {one.stream: one.session for one in trace.events if isinstance(one, HttpRequest) and one.session}
    if len({one.session for one in trace.events if isinstance(one, HttpRequest)}) < 2:
        return {"": trace}

    def is_of(name: str, event: Event) -> bool:
        stream = getattr(event, "stream", None)
        return stream is None or names.get(stream, "") == name

    return {
        name: replace(trace, events=tuple(event for event in trace.events if is_of(name, event)))
        for name in ("", *names.values())
    }


def without_replays(trace: Trace) -> Trace:
    """The trace less each message that a resumed stream carries again. All other events keep their indexes."""
    requests = (one for one in trace.events if isinstance(one, HttpRequest) and one.override)
    resumed = {one.stream for one in requests if any(n.lower() == LAST_EVENT.lower() for n, _ in one.headers)}
    if not resumed:
        return trace
    events, seen = list(trace.events), list[Json]()
    for at, event in enumerate(events):
        if isinstance(event, Message) and event.sender is Role.SERVER and event.stream is not None:
            if event.stream in resumed and any(same(event.message, one) for one in seen):
                events[at] = SseEvent(event.stream, None, None, None, False)
            else:
                seen.append(event.message)
    return replace(trace, events=tuple(events))
