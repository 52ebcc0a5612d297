"""What a server holds does not grow with the work that it has finished.

The reference server's tool `census` counts what its process holds. A case calls it between equal rounds of work.
"""

from collections import Counter
from itertools import pairwise
from typing import Final

from hypothesis_mcp.case.headers import SESSION
from hypothesis_mcp.generate.leaks import CENSUS, ROUNDS
from hypothesis_mcp.jsontext import Json, get, parse
from mcp_skew.model.identity import Token
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.http_exchange import HttpExchange
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about
from mcp_skew.oracle.rules.clauses import SENDING
from mcp_skew.oracle.rules.common import INCOMPLETE, http_rule
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import ROBUSTNESS_WARNING

# For each thing that is counted, how much of it each repeat has to leave behind.
_LEAST_PER_REPEAT: Final = {"tasks": 0.75, "descriptors": 0.75, "memory": 4096}
_FEWEST_REPEATS = 8
# A leak adds about the same in each round, where warm-up and caches add less and less.
_MOST_SPREAD = 1.25


class Work(Token):
    REQUESTS = "requests", "request"
    REFUSALS = "refusals", "refused request"
    DROPS = "drops", "dropped connection"
    SESSIONS = "sessions", "ended session"


def _counts(census: Exchange) -> Json:
    return (
        parse(text.encode(errors="replace"))
        if isinstance(text := get(census.result, "content", 0, "text"), str)
        else None
    )


def _work(view: ServerView, censuses: list[Exchange]) -> tuple[Work, int] | None:
    """What the rounds consist of, and how often each repeats it. None unless they are equal."""
    everything = [http for session in view.sessions for http in session.all_http]
    rounds = [
        [http for http in everything if (start.stream or 0) < http.request.stream < (end.stream or 0)]
        for start, end in pairwise(censuses)
    ]
    shapes = {tuple(sorted((http.verb, str(http.method)) for http in one)) for one in rounds}
    if len(shapes) > 1 or not all(map(_is_over, everything)):
        return None
    first = rounds[0]
    repeats = min(
        Counter((http.verb, str(http.method), http.request.override) for http in first).values(), default=0
    )
    if opened := {http.request.session for http in first if http.request.session and http.sent(SESSION)}:
        ended = {http.request.session for http in first if http.verb == "DELETE" and http.succeeded}
        return (Work.SESSIONS, repeats) if ended == opened else None
    if any(http.dropped_at is not None for http in first):
        return Work.DROPS, repeats
    return Work.REFUSALS if any(
        http.bad_headers and not http.succeeded for http in first
    ) else Work.REQUESTS, repeats


def _is_over(http: HttpExchange) -> bool:
    return bool(http.closed or http.replies) or http.dropped_at is not None


@http_rule(
    "no-growth", ROBUSTNESS_WARNING, SENDING, needs="the reference server's census", repeats=2, shrinks=False
)
@about("tools/call")
def no_growth(view: ServerView) -> Checks:
    """Finished requests, dropped connections and ended sessions leave no tasks, descriptors or memory behind.

    It takes growth in each of several equal rounds, which is still there after a pause.
    """
    censuses = [x for x in view.results("tools/call") if x.param("name") == CENSUS]
    if len(censuses) < ROUNDS + 2:
        return
    if view.truncated or view.trace.ended:
        yield INCOMPLETE
        return
    if not (work := _work(view, censuses[:-1])) or work[1] < _FEWEST_REPEATS:
        yield Skipped("the rounds are too small, unequal or unfinished")
        return
    kind, repeats = work
    keeps_events = any(event.id for http in view.http for event in http.events)
    has_leaked = False
    for name, least in _LEAST_PER_REPEAT.items():
        *counts, settled = everything = [get(_counts(census), name) for census in censuses]
        if not all(type(count) is int for count in everything):
            continue
        if name == "memory" and (keeps_events or has_leaked):
            yield Skipped("an event store keeps events" if keeps_events else "what has leaked takes memory")
            continue
        added = [after - before for before, after in pairwise(counts)]
        is_steady = name != "memory" or max(added) <= _MOST_SPREAD * min(added)
        stays = settled - counts[0] >= least * repeats * len(added)
        if min(added) >= least * repeats and is_steady and stays:
            has_leaked = True
            summary = f"Each {kind.label} leaves {name} behind"
            observed = f"{', '.join(map(str, counts))}, {repeats} repeats apart, and {settled} after a pause"
            yield Breach(None, summary, "a level count", observed, f"{name} {kind}", item="server")
        else:
            yield PASS
