"""Cases of several steps: a fixed set that covers each kind, and a strategy that mixes them freely."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from hypothesis import strategies as st

from hypothesis_mcp.case import Case, HangUp, Pause, Send, Step, messages
from hypothesis_mcp.generate.compiler import Compiler
from hypothesis_mcp.generate.log_levels import log_levels
from hypothesis_mcp.generate.relations import relations
from hypothesis_mcp.generate.round_trips import round_trips
from hypothesis_mcp.generate.scenes import FILTERS, MOST_SLOW, UNDER_WAY, Scenes, questions
from hypothesis_mcp.generate.subscribing import unwanted_changes
from hypothesis_mcp.generate.tasks import tasks
from hypothesis_mcp.jsontext import Json
from hypothesis_mcp.spec.methods import LISTS
from hypothesis_mcp.spec.revisions import LEGACY, LOG_LEVEL_KEY, V2025_11_25, V2026_07_28

_MOST_PAGES = 50
_LEVELS = ("debug", "info", "warning", "error", "emergency")


def scripted(scenes: Scenes, every: slice) -> Iterator[Case]:
    """`every` picks among the many answers to a server."""
    for part in (_writes, _lists, _subscriptions, log_levels, _concurrency, _cancellation, tasks, _openings):
        yield from part(scenes)
    yield from _endings(scenes)
    yield from unwanted_changes(scenes)
    yield from round_trips(scenes, every)


def _writes(s: Scenes) -> Iterator[Case]:
    data = s.harmless("é").data
    for cut in (data.index("é".encode()) + 1, len(data)):
        data = s.harmless(f"é{cut}").data
        yield s.case(Send(data[:cut], newline=False), Pause(5), Send(data[cut:]))
    yield s.case(Send(b"\n".join(s.harmless(id).data for id in (1, 2, 3))))
    yield s.case(Send(s.cancel(9).data + b"\n\n" + s.harmless().data))


def _lists(s: Scenes) -> Iterator[Case]:
    for method in LISTS:
        pages = min(sum(owner == method for owner, _ in s.catalog.cursors), _MOST_PAGES)
        if pages:
            # The last step repeats the last cursor, or goes round again if the pages loop.
            yield s.case(s.send(method), *(s.page(method, id) for id in range(2, pages + 3)))
    yield s.case(s.send("tools/list"), s.send("tools/list", id=2))
    ids = count(1)
    listening = [s.listen(FILTERS, next(ids))] if s.modern else []
    methods = ("tools/list", "prompts/list", "resources/list")
    before = [s.send(method, id=next(ids)) for method in methods]
    calls = [s.call(params, next(ids)) for params in s.calls]
    after = [s.send(method, id=next(ids)) for method in methods]
    yield s.case(*listening, *before, *calls, *after, UNDER_WAY)


def _subscriptions(s: Scenes) -> Iterator[Case]:
    changes = [[s.call(params, id) for params in s.catalog.announcing[:1]] for id in (5, 6)]
    if not s.modern:
        for uri in list(s.catalog.uris)[:2]:
            start = s.send("resources/subscribe", {"uri": uri}, 1)
            stop = s.send("resources/unsubscribe", {"uri": uri}, 2)
            yield s.case(start, *changes[0], stop, *changes[1])
        return
    for wanted in ((), FILTERS, *((name,) for name in FILTERS)):
        for params in s.catalog.announcing[:3] or [None]:
            then: tuple[Step, ...] = (s.call(params, 2), Pause(10)) if params else ()
            yield s.case(s.listen(wanted), *then)
    twins = s.listen(FILTERS[:1], 7), s.listen(FILTERS[1:], "7")
    yield s.case(*twins, *changes[0], s.cancel(7), *changes[1], Pause(10))


def _concurrency(s: Scenes) -> Iterator[Case]:
    yield s.case(*(s.harmless(id, wait=False) for id in (1, "1", 2, "2", 3)))
    for slow in s.catalog.slow[:MOST_SLOW]:
        calls = (s.call(slow, id, {"progressToken": id}, wait=False) for id in (7, "7"))
        yield s.case(*calls, s.harmless(8))
        # Two replies with one id cannot be told apart, so the calls are alike and no case follows them.
        yield s.case(s.call(slow, 7, wait=False), UNDER_WAY, s.call(slow, 7), HangUp())


def _cancellation(s: Scenes) -> Iterator[Case]:
    yield s.case(s.cancel(1), s.harmless(1))
    yield s.case(s.harmless(1), s.cancel(1), s.harmless(2))
    # Each cancellation meets its request at another point on its way out, behind ever more others.
    ids, racing = count(1), list[Step]()
    for ahead in (0, 1, 2, 3):
        racing += [s.call(params, next(ids), wait=False) for params in s.calls[:ahead]]
        racing += [s.harmless(last := next(ids), wait=False), s.cancel(last)]
    yield s.case(*racing)
    for slow in s.catalog.slow[:MOST_SLOW]:
        for id, named in ((7, "7"), ("7", 7), (7, 8)):
            yield s.case(s.call(slow, id, wait=False), UNDER_WAY, s.cancel(named))
        yield s.case(s.call(slow, 7, wait=False), UNDER_WAY, s.cancel(7), UNDER_WAY, s.harmless(8))
        yield s.case(s.call(slow, "a", wait=False), UNDER_WAY, *[s.cancel("a", reason="a")] * 2, UNDER_WAY)


def _openings(s: Scenes) -> Iterator[Case]:
    legacy = LEGACY[-1] if s.modern else s.revision
    hello, again = (Send.json(messages.initialize(legacy, s.capable, id)) for id in (1, 2))
    done = Send.json(messages.envelope("notifications/initialized"))
    old = Send.json(messages.request(legacy, "tools/list", id=3))
    new = Send.json(messages.request(V2026_07_28, "tools/list", id=4))
    orders: list[tuple[Step, ...]] = [(new, hello, done, old), (hello, done, new, old)]
    if s.modern:
        # A notification names no version, and must not make a server choose the older era.
        orders += [(s.harmless(1), s.cancel(1), UNDER_WAY, s.harmless(2))]
    else:
        orders += [(hello, UNDER_WAY, done, old), (hello, old), (old, hello, done), (done, hello, done, old)]
        orders += [(hello, done, again, done, old), (replace(hello, wait=False), s.cancel(1), UNDER_WAY)]
        if s.revision in (LEGACY[0], LEGACY[-1]):
            orders += [(replace(hello, wait=False), s.harmless(2), UNDER_WAY, s.harmless(4), done, old)]
    # Whatever comes first must not keep the real opening from working.
    opening = (new,) if s.modern else (hello, done, old)
    orders += [(first, *opening) for first in (Send(b"{"), s.send("notifications/roots/list_changed"))]
    for steps in orders:
        yield s.case(*steps, handshake=False)


def _endings(s: Scenes) -> Iterator[Case]:
    yield s.case(s.harmless(), HangUp())
    if s.modern:
        yield s.case(Send(s.harmless().data[:20], newline=False), HangUp())
        yield s.case(s.listen(FILTERS), HangUp())
    for slow in s.catalog.slow[:MOST_SLOW]:
        yield s.case(s.call(slow, wait=False), UNDER_WAY, HangUp())
    for params, _ in s.catalog.asking[:1] if not s.modern else ():
        unanswered = s.call(params, wait=False, answers=(b"null",))
        yield s.case(unanswered, UNDER_WAY, HangUp(), declaring=s.capable)
        yield s.case(unanswered, UNDER_WAY, s.cancel(1), UNDER_WAY, s.harmless(2), declaring=s.capable)


def conversations(s: Scenes, compiler: Compiler) -> st.SearchStrategy[Case]:
    """Sessions in which each move is drawn in the light of those before it."""
    calls = [*s.calls, *s.catalog.announcing]
    moves = ["harmless", "list", "split", "cancel", "cancel", "subscribe", "level"]
    moves += ["call"] * 3 * bool(calls) + ["slow"] * bool(s.catalog.slow)
    moves += ["ask"] * 2 * bool(s.catalog.asking)
    moves += ["task"] * (s.revision == V2025_11_25 and bool(calls))

    @st.composite
    def session(draw: st.DrawFn) -> Case:
        steps: list[Step] = []
        ids: list[Json] = []
        asks = False
        for number, move in zip(count(1, 2), draw(st.lists(st.sampled_from(moves), min_size=2, max_size=6))):
            # A fresh id, or the last one's twin of the other type.
            twin = bool(ids) and draw(st.booleans()) and type(ids[-1]) is int
            id: Json = str(ids[-1]) if twin else number
            wait = draw(st.booleans())
            match move:
                case "harmless":
                    steps.append(s.harmless(id, wait=wait))
                case "list":
                    method = draw(st.sampled_from(list(LISTS)))
                    steps += [s.send(method, id=id), s.page(method, number + 1)]
                case "split":
                    data = s.harmless(id).data
                    cut = draw(st.integers(1, len(data)))
                    steps += [Send(data[:cut], newline=False), Pause(2), Send(data[cut:])]
                case "cancel":
                    steps.append(s.cancel(draw(st.sampled_from([*ids, *map(str, ids), number + 1]))))
                    continue
                case "subscribe" if s.modern:
                    steps.append(s.listen(tuple(draw(st.lists(st.sampled_from(FILTERS), unique=True))), id))
                case "subscribe":
                    uri = draw(st.sampled_from([*s.catalog.uris, "memo://absent"]))
                    method = draw(st.sampled_from(["resources/subscribe", "resources/unsubscribe"]))
                    steps.append(s.send(method, {"uri": uri}, id))
                case "level":
                    steps.append(s.send("logging/setLevel", {"level": draw(st.sampled_from(_LEVELS))}, id))
                case "call":
                    meta = {"progressToken": id} if draw(st.booleans()) else {}
                    if s.modern and draw(st.booleans()):
                        meta[LOG_LEVEL_KEY] = draw(st.sampled_from(_LEVELS))
                    steps.append(s.call(draw(st.sampled_from(calls)), id, meta, wait=wait))
                case "slow":
                    # Not drawn: load can lengthen this list, which must not shift the draws that follow.
                    slow = s.catalog.slow[len(steps) % len(s.catalog.slow)]
                    steps += [s.call(slow, id, wait=False), UNDER_WAY]
                case "ask":
                    params, asked = draw(st.sampled_from(s.catalog.asking))
                    results = {k: compiler.strategy(s.schema.result(m)) for k, m in questions(asked).items()}
                    answers = {key: {"result": draw(result)} for key, result in results.items()}
                    steps += s.answered(params, asked, answers, id := number)
                    asks = True
                case "task":
                    steps.append(s.call(draw(st.sampled_from(calls)) | {"task": {}}, id))
                    method = draw(st.sampled_from(["tasks/get", "tasks/result", "tasks/cancel"]))
                    steps.append(s.task(method, number + 1))
            ids.append(id)
        return s.case(*steps, declaring=s.capable if asks else None)

    return st.one_of(session(), session(), relations(s))
