"""A client that is configured in another way. Each case uses up a process, so each makes many calls."""

from collections.abc import Iterator

from hypothesis_mcp.case import Case, HangUp, Pause
from hypothesis_mcp.case.calls import CANCEL, CLOSE, ECHO, ECHO_RESULT_TYPE, ECHOED, RESOURCE
from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.generate.client_operations import listen, on_subscription
from hypothesis_mcp.generate.client_steps import (
    EVERY_TYPE,
    Stage,
    call,
    connect,
    error,
    input_required,
    log,
    progress,
    reply,
)
from hypothesis_mcp.jsontext import Json
from hypothesis_mcp.spec.methods import LISTS

_TOOL = call("tools/call")
_FOR_LONG = 3_600_000
_BRIEFLY = 20
_ASKS_ROOTS = input_required(a={"method": "roots/list"})


def settings(stage: Stage) -> Iterator[Case]:
    if not stage.thorough:
        return
    era, close = "modern" if stage.modern else "legacy", {"op": CLOSE}
    arguments = call("tools/call", arguments=EVERY_TYPE, progress=True)
    talk = (
        arguments,
        progress(1),
        log("a"),
        Pause(10),
        reply(stage.text("a")),
        call("prompts/list", cursor="a"),
    )
    described = connect(info={"name": "é", "version": "0", "title": "a"}, headers={"X-Caller": "a b"})
    yield stage.case("a client with a name", described, *talk, close, handshake=False)
    yield stage.case("the caller's media type", connect(accept=True), _TOOL)
    yield stage.case("a pinned era", connect(version=era), *talk)
    yield stage.case("middleware", connect(middleware=True), *talk, call("tools/call"), error(1, 0))
    yield stage.case("a client that stays open", connect(keep_open=True), _TOOL, HangUp(), _TOOL)
    yield stage.case("a bare session", connect(api="session", version=era), *talk, *_asked_back(stage))
    yield stage.case("an extension", connect(extension=True), *_extension(stage), close)
    changed = envelope("notifications/prompts/list_changed")
    yield stage.case("handlers that raise", connect(handlers="raising"), *talk, _TOOL, changed, b"a")
    yield stage.case("no handlers", connect(handlers="none"), *talk, _TOOL, changed)
    if stage.modern:
        lists: tuple[Json, ...] = ([stage.revision], ["2999-01-01"], 7)
        refusals = [error(-32022, {"supported": one, "requested": stage.revision}) for one in lists]
        other = reply(stage.plain("server/discover") | {"supportedVersions": ["2999-01-01"]})
        for answer in (*refusals, error(-32601), other):
            yield stage.case("a bare session", connect(api="session", version=era), answer, handshake=False)
        yield stage.case("a client that stays open", connect(keep_open=True), HangUp(), handshake=False)
        echo = reply({"resultType": ECHO_RESULT_TYPE, "text": "a"})
        yield stage.case("an extension", connect(api="session", version=era, extension=True), _TOOL, echo)
        cached = *_fetch(stage, "prompts/list", "a"), *_fetch(stage, "prompts/list", "b")
        yield stage.case("middleware", connect(middleware=True, cache="default"), *cached)
        yield from _caches(stage)
    else:
        gathered = map(call, ("tools/list", "prompts/list", "resources/list"))
        yield stage.case("a group of sessions", connect(api="group"), *talk, *gathered, close)
        opened, refusal = reply(stage.plain("initialize")), error(-32601)
        for answers in ([refusal], [opened, refusal, refusal, refusal]):
            yield stage.case("a group of sessions", connect(api="group"), *answers, handshake=False)
        yield stage.case("a caller that reads notifications", connect(read_incoming=True), *talk)
        twice = *_fetch(stage, "prompts/list", "a"), _TOOL, changed, *_fetch(stage, "prompts/list", "b")
        yield stage.case("a cache", connect(cache="default"), *twice)


def _asked_back(stage: Stage) -> Iterator[Json]:
    for method in ("tools/call", "prompts/get", "resources/read"):
        yield from (call(method), reply(_ASKS_ROOTS) if stage.modern else envelope("roots/list", id=method))


def _extension(stage: Stage) -> Iterator[Json]:
    yield from (call(ECHO, text="é"), reply(stage.plain(ECHO) | {"text": "b"}), call(ECHOED))
    yield from (_TOOL, envelope(ECHOED, {"text": "a"}), envelope(ECHOED, {"text": 7}))
    if stage.modern:
        yield from (call(ECHO), reply(_ASKS_ROOTS))
        yield from (
            _TOOL,
            reply({"resultType": ECHO_RESULT_TYPE, "text": "a"}),
            _TOOL,
            reply(stage.text("a")),
        )


def _fetch(stage: Stage, method: str, mark: str, ttl: int = _FOR_LONG, **params: Json) -> tuple[Json, Json]:
    """A call, and the reply that it gets if the cache does not serve it."""
    scope = "public" if len(mark) % 2 else "private"
    hints = {"ttlMs": ttl, "cacheScope": scope} if stage.modern else {}
    return call(method, **params), reply(stage.marked(method, mark) | hints)


def _caches(stage: Stage) -> Iterator[Case]:
    def fetches(method: str, *marks: str, ttl: int = _FOR_LONG, **params: Json) -> list[Json]:
        return [step for mark in marks for step in _fetch(stage, method, mark, ttl, **params)]

    def with_mode(mode: str, made: Json, answer: Json) -> tuple[Json, Json]:
        return made | {"cache": mode}, answer

    read, other = "resources/read", RESOURCE + "/b"
    keys = [
        *fetches(read, "a", "b"),
        *fetches(read, "cc", uri=other),
        *fetches(read, "d", uri=RESOURCE + "?e"),
    ]
    keys += [
        *fetches(read, "f"),
        *fetches("prompts/list", "g", "h"),
        *fetches("prompts/list", "i", cursor="a"),
    ]
    keys += [call(read, uri=other + "/c"), reply(_ASKS_ROOTS), fetches(read, "j")[1]]
    keys += fetches(read, "k", uri=other + "/c")
    yield stage.case("cache keys", connect(cache="own store"), *keys)
    yield stage.case(
        "a failing cache",
        connect(cache="failing store", handlers="none"),
        *fetches(read, "a", "bb", "c"),
        _TOOL,
        log("a"),
    )

    ages = [*fetches("prompts/list", "a", "b", ttl=0), *fetches("resources/list", "c", "d", ttl=-1)]
    ages += [*fetches(read, "e", ttl=_BRIEFLY), _TOOL, Pause(2 * _BRIEFLY), *fetches(read, "f")]
    for method in (read, "prompts/list"):
        ages += (
            step for mode in ("refresh", "bypass", "use") for step in with_mode(mode, *fetches(method, mode))
        )
        ages += fetches(method, "g", _meta={"a": 0})
    ages += [call("prompts/list", cursor="a"), error(-32602), *fetches("prompts/list", "h")]
    ages += [*with_mode("refresh", *fetches("prompts/list", "i", ttl=0)), *fetches("prompts/list", "j")]
    ages += [*with_mode("refresh", call(read), reply(_ASKS_ROOTS)), *fetches(read, "k"), _TOOL, log("a")]
    yield stage.case("cache lifetimes", connect(cache="default"), *ages)

    kinds = ("tools", "prompts", "resources")
    wanted = {f"{kind}ListChanged": True for kind in kinds} | {"resourceSubscriptions": [RESOURCE]}
    before, after = (
        [step for one in (*LISTS, read) for step in fetches(one, *marks)] for marks in ("ab", "c")
    )
    changes = [on_subscription("a", f"{kind}/list_changed") for kind in kinds]
    changes.append(on_subscription("a", "resources/updated", uri=RESOURCE))
    # The call before the changes makes sure that the cache is filled first.
    steps = [*listen("a", wanted), *before, call("prompts/get"), *changes, *after]
    # The list changes while it is being fetched.
    made, stale = with_mode("refresh", *fetches("prompts/list", "d"))
    steps += [made, changes[1], stale, *fetches("prompts/list", "e"), {"op": CANCEL, "call": "a"}]
    yield stage.case("cache invalidation", connect(cache="default"), *steps)
