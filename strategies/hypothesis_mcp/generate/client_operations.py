"""What a caller can do: each operation with each argument, interrupting a call, and several calls at once."""

from collections.abc import Iterator
from itertools import cycle, permutations

from hypothesis_mcp.case import Case, HangUp, Pause
from hypothesis_mcp.case.calls import CANCEL, CLOSE, ID, LISTEN, PARAMS, RESOURCE, TASK, TOKEN
from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.generate.client_steps import (
    EVERY_TYPE,
    ODD_TEXTS,
    Stage,
    call,
    error,
    input_required,
    joined,
    log,
    pairwise_rows,
    progress,
    reply,
)
from hypothesis_mcp.jsontext import Json, put
from hypothesis_mcp.spec.methods import LISTS, is_notification
from hypothesis_mcp.spec.revisions import SUBSCRIPTION_KEY, V2025_03_26, V2025_06_18, V2025_11_25

_META: Json = {"a": "", "invalid.example/b": {"c": [0, False]}}
# The least that a case may give a call.
_TIMEOUT_MS = 100
_ROOTS = {"method": "roots/list"}


def operations(stage: Stage) -> Iterator[Case]:
    yield from stage.share(_every_operation(stage))
    yield from stage.share(_arguments(stage))
    yield from stage.share(_pages(stage))
    yield from stage.share(_interruptions(stage))
    yield from stage.share(_together(stage))
    context = call("completion/complete", context={"arguments": {"b": "c", "d": ""}})
    yield from stage.share([stage.case("arguments", context)], since=V2025_06_18)
    if stage.revision == V2025_11_25:
        yield from _tasks(stage)
    if stage.has(LISTEN):
        yield from _subscriptions(stage)
    elif stage.thorough:
        yield stage.case("a listen on an earlier revision", call(LISTEN), error(-32601))


def _every_operation(stage: Stage) -> Iterator[Case]:
    """Each with `_meta`, and each with progress. Where an SDK takes no `_meta`, the other still plays it."""
    details: Json = {"total": 2} | ({"message": "é"} if stage.revision >= V2025_03_26 else {})
    for method in (one for one in PARAMS if stage.has(one) and one != LISTEN and "tasks/" not in one):
        if is_notification(method):
            more = details if method == "notifications/progress" else {}
            yield stage.case("the caller's notifications", call(method, **more))
            continue
        done = reply(stage.marked(method, "a"))
        yield stage.case("operations", call(method, _meta=_META), done)
        # The pause keeps this apart from progress that is read together with the response.
        yield stage.case("operations", call(method, progress=True), progress(1, **details), Pause(10), done)
    yield stage.case("operations", call("tools/call", progress=True, _meta=_META))


def _arguments(stage: Stage) -> Iterator[Case]:
    for text in ODD_TEXTS:
        yield stage.case("arguments", call("prompts/get", arguments={"a": text, "b": "0"}))
    yield stage.case("arguments", call("tools/call", arguments=EVERY_TYPE | {"_meta": 1, "i": 2**53 - 1}))
    uris = ("file:///a%20b?c=d#e", "file:///a/../b", "file:///é", "file:///A//b/")
    methods = cycle(one for one in ("resources/read", "resources/subscribe") if stage.has(one))
    yield from (stage.case("arguments", call(next(methods), uri=uri)) for uri in uris)
    template = {"type": "ref/resource", "uri": "file:///{a}/{+b}"}
    yield stage.case(
        "arguments", call("completion/complete", ref=template, argument={"name": "a", "value": ""})
    )
    if stage.modern:
        seeded: Json = {
            "requestState": "é",
            "inputResponses": {"a": {"action": "accept", "content": {"b": 0}}},
        }
        for method in ("tools/call", "prompts/get", "resources/read"):
            yield stage.case("arguments", call(method, **seeded))


def _pages(stage: Stage) -> Iterator[Case]:
    methods = cycle(LISTS)
    for cursor in ("a", "0", *ODD_TEXTS):
        yield stage.case("cursors", call(next(methods), cursor=cursor))
        method = next(methods)
        first = stage.marked(method, "a") | {"nextCursor": cursor}
        yield stage.case("cursors", call(method), reply(first), reply(stage.marked(method, "b")))
        next(methods)
    for method, last_cursor in zip(LISTS, ("c", "a", "c", "b"), strict=True):
        # An empty page is not the end, and a cursor that comes again must not make the client loop.
        pages = (
            stage.marked(method, "a"),
            stage.plain(method) | {LISTS[method]: []},
            stage.marked(method, "c"),
        )
        cursors = ({"nextCursor": cursor} for cursor in ("a", "b", last_cursor))
        yield stage.case("pages", call(method), *(reply(page | next(cursors)) for page in pages))


def _named(name: str, made: Json) -> Json:
    return made | {"call": name}


def _cancel(name: str) -> Json:
    return {"op": CANCEL, "call": name}


def _interruptions(stage: Stage) -> Iterator[Case]:
    methods = ("tools/call", "prompts/get", "resources/list")
    for method, timing, late in pairwise_rows(
        methods, ("at once", "under way", "too late"), ("none", "result", "error")
    ):
        result = reply(stage.marked(method, "a"))
        before = {"at once": [], "under way": [progress(1), log("a")], "too late": [result]}[timing]
        after = (
            [] if timing == "too late" else {"none": [], "result": [result], "error": [error(-32603)]}[late]
        )
        # A late reply is written at once, as nothing waits for it.
        steps = *before, _cancel("a"), *map(joined, after)
        yield stage.case("the caller cancels", _named("a", call(method, progress=True)), *steps)
    for method in methods[:2]:
        yield stage.case("a call's own timeout", call(method) | {"timeout_ms": _TIMEOUT_MS})
    hasty, late = call("tools/call") | {"timeout_ms": _TIMEOUT_MS}, joined(reply(stage.text("late")))
    yield stage.case("a call's own timeout", hasty, Pause(2 * _TIMEOUT_MS), late)


def _together(stage: Stage) -> Iterator[Case]:
    # Not tools/list, which some SDKs send of their own accord when a call of a tool ends.
    mixes = (("tools/call",) * 3, ("tools/call", "prompts/get", "resources/read"))
    orders = [order for order in permutations("abc") if order != tuple("abc")]
    fates = cycle(("result", "error", "cancelled"))
    for methods, order, is_joined in pairwise_rows(mixes, orders, (False, True)):
        method_of, fate = dict(zip("abc", methods, strict=True)), next(fates)
        made = [_named(name, call(method, progress=True)) for name, method in method_of.items()]
        ends = [reply(stage.marked(method_of[name], name), f"{ID}:{name}") for name in order]
        if fate != "result":
            ends[0] = error(1, order[0], f"{ID}:{order[0]}") if fate == "error" else _cancel(order[0])
        told = [progress(ord(name), f"{TOKEN}:{name}") for name in reversed(order)]
        replies = (joined(end) if is_joined and "op" not in end else end for end in ends)
        yield stage.case("calls in flight", *made, *told, Pause(10), *replies)
    waiting = _named("a", call("tools/call"))
    if stage.modern:
        asked = reply(input_required(a=_ROOTS) | {"requestState": "b"})
        yield stage.case("calls in flight", waiting, call("prompts/get"), asked, call("resources/read"))
    else:
        # Each side numbers its own requests, so the ids of the two may be equal.
        yield stage.case("calls in flight", waiting, call("prompts/get"), envelope("ping", id=f"{ID}:a"))
    if stage.thorough:
        yield stage.case("an exit with calls in flight", waiting, call("prompts/get"), HangUp())
        yield stage.case("closing with calls in flight", waiting, {"op": CLOSE})


def _tasks(stage: Stage) -> Iterator[Case]:
    task = TASK | {"statusMessage": "é", "pollInterval": 0}
    yield stage.case("tasks", call("tools/call", task={"ttl": 1}, _meta=_META), reply({"task": task}))
    yield stage.case("tasks", call("tools/call", task={"ttl": 0}), error(-32601))
    for method, id in zip(("tasks/get", "tasks/cancel"), ODD_TEXTS[1:], strict=False):
        yield stage.case("tasks", call(method, taskId=id), reply(task | {"ttl": None}))
    yield stage.case("tasks", call("tasks/result"), reply(stage.text("a") | {"isError": True}))
    yield stage.case("tasks", call("tasks/list", cursor=" a "), reply({"tasks": [task], "nextCursor": "b"}))
    status = envelope("notifications/tasks/status", task)
    yield stage.case("tasks", call("tasks/get"), status, reply(task))


def listen(name: str, wanted: Json) -> tuple[Json, Json]:
    """A call that listens, and its acknowledgment."""
    acknowledged = on_subscription(name, "subscriptions/acknowledged", notifications=wanted)
    return _named(name, call(LISTEN, notifications=wanted)), acknowledged


def on_subscription(name: str, kind: str, **params: Json) -> Json:
    return envelope(f"notifications/{kind}", {"_meta": {SUBSCRIPTION_KEY: f"{ID}:{name}"}} | params)


def _subscriptions(stage: Stage) -> Iterator[Case]:
    kinds: list[tuple[Json, Json]] = [
        ({f"{kind}ListChanged": True}, on_subscription("a", f"{kind}/list_changed"))
        for kind in ("tools", "prompts", "resources")
    ]
    kinds.append(
        ({"resourceSubscriptions": [RESOURCE]}, on_subscription("a", "resources/updated", uri=RESOURCE))
    )
    withdrawn = envelope("notifications/cancelled", {"requestId": ID})
    endings: list[list[Json]] = [[], [_cancel("a")], [error(-32603)], [withdrawn], [call("tools/call")]]
    for (wanted, event), ending in zip(cycle(kinds), endings, strict=False):
        yield stage.case("subscriptions", *listen("a", wanted), event, *ending)
    made, acknowledged = listen("a", kinds[0][0])
    for early in ([], [error(-32601)], [_cancel("a")], [withdrawn], [kinds[0][1], acknowledged]):
        yield stage.case("unacknowledged subscriptions", made, *early)
    # The second asks for the same, and gets only the second event.
    both = kinds[0][0] | kinds[1][0]
    events = kinds[0][1], on_subscription("b", "prompts/list_changed")
    yield stage.case(
        "two subscriptions", *listen("a", both), *listen("b", both), *events, _cancel("b"), kinds[1][1]
    )
    unfiltered = on_subscription("a", "subscriptions/acknowledged")
    odd = unfiltered, put(unfiltered, ("params", "notifications"), 7), acknowledged
    yield stage.case("broken acknowledgments", made, *map(joined, odd), kinds[0][1])
    unowned = put(kinds[0][1], ("params", "_meta", SUBSCRIPTION_KEY), "nobody's")
    beside = envelope("notifications/tools/list_changed"), log("a"), unowned
    yield stage.case("subscriptions", made, acknowledged, kinds[1][1], call("tools/call"), *beside)
    yield stage.case("a lost subscription", made, acknowledged, HangUp())
