"""The time that a server spends on a request keeps in proportion to the request's length."""

from itertools import pairwise

from hypothesis_mcp.jsontext import walk
from mcp_skew.model.trace import ProcessorTime
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.places import named_by
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, rule
from mcp_skew.oracle.rules.clauses import TIMEOUTS
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import ROBUSTNESS_WARNING
from mcp_skew.oracle.traits import Topic

# Shorter text costs too little beside the rest of its request for its time to be told.
_LEAST_LENGTH = 1_500
# The longer text is between so many times the shorter. This also keeps shrinking from ending at the threshold.
_GROWTH = (6, 10)
# Time in proportion grows as the length does, and quadratic time at least six times as much.
_EXCESS = 3
# Seconds on a processor, below which nobody suffers and the measure is coarse.
_NOTICEABLE = 0.1


@rule(
    "time-in-proportion",
    ROBUSTNESS_WARNING,
    TIMEOUTS,
    needs="long input at two sizes, and a server whose process can be watched",
    repeats=3,
)
@about(Topic.REQUEST)
def time_in_proportion(view: ServerView) -> Checks:
    """A text that is eight times as long does not take over 24 times the processor time, and 0.1 s or more.

    Otherwise one request of modest size keeps the server from all others. Time that the server spends waiting, or
    queued for a processor, is not counted. A server that stops answering altogether breaks `server-survives`.
    """
    if len(view.exchanges) < 2 or not any(isinstance(event, ProcessorTime) for event in view.trace.events):
        return
    for short, long in pairwise(view.exchanges):
        if short.method == long.method and (grown := _grown(_texts(view, short), _texts(view, long))):
            yield _compared(view, short, long, *grown)


def _compared(
    view: ServerView, short: Exchange, long: Exchange, place: str, growth: float
) -> Breach | Skipped | None:
    less, more = _seconds(view, short), _seconds(view, long)
    if less is None or more is None or short.circumstances or long.circumstances:
        return Skipped("a request got no reply, or shared its time with another")
    if more < _NOTICEABLE or more < _EXCESS * growth * less:
        return PASS
    is_header = not place.startswith("/")
    what = f"the {place} header" if is_header else f"{place[1:]} in {long.method}"
    return Breach(
        None if is_header else long.method,
        f"The server's time grows faster than the length of {what}",
        f"about {growth:.0f} times the processor time for {growth:.0f} times the length",
        f"{less * 1000:.0f} ms, then {more * 1000:.0f} ms",
        place if is_header else f"{long.method} {place}",
        source=long,
        # A URI that fits no template has been tried against them all.
        item=named_by(long, view.revision_profile.catalog) if place == "/arguments" else None,
    )


def _texts(view: ServerView, x: Exchange) -> dict[tuple[object, ...], str]:
    """Each text in a request's params, and each header that the case gave it. A key begins with the place's name."""
    found: dict[tuple[object, ...], str] = {
        (f"/{path[0]}", *path[1:]): text for path, text in walk(x.param()) if path and isinstance(text, str)
    }
    for http in (one for one in view.all_http if x in one.exchanges and one.request.override):
        assert http.request.override
        found |= {(name.lower(),): value for name, value in http.request.override.headers if value}
    return found


def _grown(
    short: dict[tuple[object, ...], str], long: dict[tuple[object, ...], str]
) -> tuple[str, float] | None:
    """The place of the one text that differs, and how many times longer it has become."""
    changed = [key for key in short if short[key] != long.get(key)]
    if short.keys() != long.keys() or len(changed) != 1 or len(before := short[changed[0]]) < _LEAST_LENGTH:
        return None
    growth = len(after := long[changed[0]]) / len(before)
    is_alike = after.startswith(before[: len(before) // 2]) and after.endswith(before[-len(before) // 2 :])
    return (str(changed[0][0]), growth) if is_alike and _GROWTH[0] <= growth <= _GROWTH[1] else None


def _seconds(view: ServerView, x: Exchange) -> float | None:
    """The server's processor time from just before a request was written until its answer had been read."""
    responded = (http.responded_at for http in view.all_http if x in http.exchanges and x.refused)
    if (ended := x.answered_at or next(responded, None)) is None:
        return None
    first, last = (
        next((event.seconds for event in view.trace.events[at:] if isinstance(event, ProcessorTime)), None)
        for at in (x.at, ended)
    )
    return None if first is None or last is None else last - first
