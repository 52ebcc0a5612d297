"""Cases of several steps: a fixed set that covers each kind, and a strategy that mixes them freely."""

from collections.abc import Iterator
from itertools import count, cycle

from hypothesis import strategies as st

from hypothesis_mcp.case import Case, HangUp, Pause, Send, Step
from hypothesis_mcp.generate.compiler import Compiler
from hypothesis_mcp.generate.extension_tasks import drawn_tasks, extension_tasks
from hypothesis_mcp.generate.interruptions import (
    cancelled_slow_calls,
    drawn_interruptions,
    misaddressed_answers,
    racing_cancellations,
    swept_interruptions,
)
from hypothesis_mcp.generate.log_levels import log_levels
from hypothesis_mcp.generate.openings import drawn_openings, swept_openings
from hypothesis_mcp.generate.relations import relations
from hypothesis_mcp.generate.round_trips import round_trips
from hypothesis_mcp.generate.scenes import FILTERS, UNDER_WAY, Scenes, questions
from hypothesis_mcp.generate.subscribing import unwanted_changes
from hypothesis_mcp.generate.tasks import tasks
from hypothesis_mcp.jsontext import Json
from hypothesis_mcp.spec.methods import LISTS
from hypothesis_mcp.spec.revisions import LOG_LEVEL_KEY, V2025_11_25

_MOST_PAGES = 50
# With the two requests after them, as many as a shared connection can renumber.
_MANY_LISTENS = 97
_LEVELS = ("debug", "info", "warning", "error", "emergency")


def scripted(scenes: Scenes, every: slice) -> Iterator[Case]:
    """`every` picks among the many cases that mean the same on each revision of an era."""
    for part in (_writes, _lists, _subscriptions, log_levels, tasks, swept_openings, unwanted_changes):
        yield from part(scenes)
    yield racing_cancellations(scenes)
    # Whatever its share of the interruptions, each revision cancels a call that is running.
    yield from dict.fromkeys([*list(swept_interruptions(scenes))[every], *cancelled_slow_calls(scenes)])
    yield from list(misaddressed_answers(scenes))[every]
    yield from round_trips(scenes, every)
    yield from extension_tasks(scenes)


def _writes(s: Scenes) -> Iterator[Case]:
    data = s.harmless("é").data
    for cut in (data.index("é".encode()) + 1, len(data)):
        data = s.harmless(f"é{cut}").data
        yield s.case(Send(data[:cut], newline=False), Pause(5), Send(data[cut:]))
    yield s.case(Send(b"\n".join(s.harmless(id).data for id in (1, 2, 3))))
    yield s.case(Send(s.cancel(9).data + b"\n\n" + s.harmless().data))
    yield s.case(s.harmless(), HangUp())
    if s.modern:
        yield s.case(Send(s.harmless().data[:20], newline=False), HangUp())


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
    at_once = Send(b"\n".join(listen.data for listen in many_listens(s, _MANY_LISTENS)))
    yield s.case(at_once, *(s.call(params, 98) for params in s.catalog.announcing[:1]), s.harmless(99))


def many_listens(s: Scenes, number: int) -> list[Send]:
    """With each filter in turn, so that a change concerns some of them and not others."""
    return [s.listen((wanted,), id) for id, wanted in zip(range(1, number + 1), cycle(FILTERS))]


def conversations(s: Scenes, compiler: Compiler) -> st.SearchStrategy[Case]:
    """Points of each space, and sessions in which each move is drawn in the light of those before it."""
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

    # An opening costs a process each time.
    kinds = [*[session()] * 6, *[drawn_interruptions(s)] * 3, *[relations(s)] * 2, drawn_openings(s)]
    kinds += [drawn_tasks(s)] * 2 if s.modern and s.catalog.tasking else []
    return st.sampled_from(kinds).flatmap(lambda kind: kind)
