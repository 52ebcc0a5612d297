"""What no schema describes of a server's conduct: timing, silence, handshakes, retries and HTTP."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hypothesis_mcp.case import Case, HangUp, Http, Pause, Send, Step
from hypothesis_mcp.case.calls import CLOSE, CONNECT, ID, PARAMS, STATUS, TOKEN, plain_result, wire_method
from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.jsontext import ABSENT, Json, put
from hypothesis_mcp.spec.methods import LISTS
from hypothesis_mcp.spec.revisions import LEGACY, V2025_03_26, V2025_06_18

_TIMEOUT_MS = 1000
_CONNECT = {"op": CONNECT}
_ODD_TEXTS = ("", " a b ", "é\u2028", "=?base64?YQ==?=", '{"a":1}')


def case(revision: str, label: str, *steps: Json, handshake: bool = True) -> Case:
    played = tuple(step if isinstance(step, Step) else _send(step) for step in steps)
    return Case(revision, played, handshake, label, role="client")


def _send(body: Json) -> Send:
    return Send(body) if isinstance(body, bytes) else Send.json(body)


def call(method: str, *, progress: bool = False, **params: Json) -> Json:
    return {"op": method, "params": PARAMS[method] | params} | ({"progress": True} if progress else {})


def reply(result: Json, id: Json = ID) -> Json:
    return {"jsonrpc": "2.0", "id": id, "result": result}


def error(code: Json, data: Json = ABSENT, id: Json = ID) -> Json:
    return put({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": "a"}}, ("error", "data"), data)


def _text(revision: str, text: str) -> Json:
    return plain_result("tools/call", revision) | {"content": [{"type": "text", "text": text}]}


def _listing(revision: str, **tool: Json) -> tuple[Json, Json]:
    listed = plain_result("tools/list", revision)
    return call("tools/list"), reply(put(listed, ("tools", 0), listed["tools"][0] | tool))


def _joined(message: Json) -> Send:
    """It goes out in one write with the next step."""
    return Send.json(message, wait=False)


def _whole(status: int, body: Json = b"") -> Send:
    return replace(_send(body), http=Http(headers=((STATUS, str(status)),)))


def asking(revision: str, method: str, params: Json, label: str) -> Case:
    asked = {"resultType": "input_required", "inputRequests": {"a": {"method": method, "params": params}}}
    return case(revision, label, call("tools/call"), reply(asked))


def everywhere(revision: str, methods: Sequence[str], thorough: bool) -> Iterator[Case]:
    tool, done = call("tools/call"), reply(_text(revision, "done"))
    for code in (-32700, -32601, -32602, -32603, -32000, 0, 1):
        yield case(revision, "errors", tool, error(code, {"a": [None]} if code == 1 else ABSENT))
    yield from (case(revision, "errors", call(method), error(-32603)) for method in methods)
    for text in (*_ODD_TEXTS, "a" * 200_000):
        yield case(revision, "odd text", tool, reply(_text(revision, text)))
    for id in ("nobody's", 987_654_321):
        yield case(revision, "stray responses", tool, reply(_text(revision, "stray"), id), done)
        yield case(revision, "stray responses", tool, error(-32603, id=id), done)
    yield case(revision, "second responses", tool, _joined(done), _joined(reply(_text(revision, "again"))))
    # None of these can be taken for the reply, so the real one follows.
    for noise in (b"a", b"{", b"7", b"{}", b"[]", b"", b'"\xff"', error(-32700, id=None)):
        yield case(revision, "noise", tool, noise)
    for broken in (reply(7), error("a"), {"jsonrpc": "2.0", "id": ID}, put(done, ("jsonrpc",), ABSENT)):
        yield case(revision, "malformed responses", tool, broken)
    yield case(revision, "unknown notifications", tool, envelope("notifications/unheard-of"))
    yield case(revision, "unknown requests", tool, envelope("unheard-of"))
    steps = [envelope("notifications/progress", {"progressToken": TOKEN, "progress": n}) for n in (1, 2)]
    watched = call("tools/call", progress=True)
    yield case(revision, "progress with the response", watched, _joined(steps[0]), done)
    yield case(revision, "progress", watched, *steps, Pause(30), done)
    yield from _arguments(revision)
    for cursor in _ODD_TEXTS:
        page = plain_result("prompts/list", revision) | {"nextCursor": cursor}
        yield case(revision, "cursors", call("prompts/list"), reply(page))
    if revision >= V2025_06_18:
        shape = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}
        unfit = reply(_text(revision, "a") | {"structuredContent": {"a": "a"}})
        yield case(revision, "structured output", *_listing(revision, outputSchema=shape), tool, unfit)
    yield case(revision, "a whole session", _CONNECT, tool, {"op": CLOSE}, handshake=False)
    opened = plain_result(wire_method(CONNECT, revision), revision) | {"instructions": "a"}
    yield case(revision, "instructions", _CONNECT, reply(opened), handshake=False)
    if thorough:
        yield case(revision, "an exit", tool, HangUp())
        impatient = _CONNECT | {"timeout_ms": _TIMEOUT_MS}
        yield case(revision, "silence", impatient, tool)
        # The reply comes when the client has given up.
        yield case(revision, "late responses", impatient, tool, Pause(_TIMEOUT_MS + 200), done)


def _arguments(revision: str) -> Iterator[Case]:
    """Each thing that a caller can give, to see how it goes out."""
    for text in _ODD_TEXTS:
        yield case(revision, "cursors", call("prompts/list", cursor=text))
        yield case(revision, "arguments", call("prompts/get", arguments={"a": text}))
    yield from (case(revision, "cursors", call(method, cursor="a")) for method in LISTS)
    every_type: Json = {"b": None, "c": False, "d": 0, "e": 1.5, "f": "", "g": [None], "h": {"a": None}}
    yield case(revision, "arguments", call("tools/call", arguments=every_type))
    yield case(revision, "arguments", call("resources/read", uri="file:///a%20b?c=d#e"))
    if revision >= V2025_06_18:
        yield case(revision, "arguments", call("completion/complete", context={"arguments": {"b": "c"}}))


def legacy(revision: str) -> Iterator[Case]:
    tool, opened = call("tools/call"), plain_result("initialize", revision)
    for id in (0, -1, "", "a", 2**53 - 1):
        yield case(revision, "ping", tool, envelope("ping", id=id))
    if revision == V2025_03_26:
        yield case(revision, "batches", tool, [reply(_text(revision, "batched"))])
    for answer in (reply(opened | {"protocolVersion": "1999-01-01"}), reply({}), error(-32602)):
        yield case(revision, "failed handshakes", _CONNECT, answer, handshake=False)


def modern(revision: str) -> Iterator[Case]:
    tool, done = call("tools/call"), _text(revision, "done")
    yield case(revision, "result types", tool, reply(put(done, ("resultType",), ABSENT)))
    yield case(revision, "result types", tool, reply(done | {"resultType": "unheard-of"}))
    yield case(revision, "server requests", tool, envelope("roots/list"), Pause(30))
    roots = {"resultType": "input_required", "inputRequests": {"a": {"method": "roots/list"}}}
    for method in ("tools/call", "prompts/get", "resources/read"):
        yield case(revision, "retries", call(method), reply(roots))
    for state in _ODD_TEXTS:
        with_state = reply(roots | {"requestState": state})
        yield case(revision, "retries", tool, with_state, reply(roots), reply(done))
    yield case(revision, "retries", tool, reply({"resultType": "input_required", "requestState": "a"}))
    for code in (-32601, -32602, -32600, -32000):
        yield case(revision, "era probes", _CONNECT, error(code), handshake=False)
    for supported in ([revision], ["2999-01-01"], [LEGACY[-1]]):
        refusal = error(-32022, {"supported": supported, "requested": revision})
        yield case(revision, "version errors", _CONNECT, refusal, handshake=False)


def over_http(revision: str) -> Iterator[Case]:
    tool = call("tools/call")
    yield case(revision, "JSON replies", tool, _whole(200, reply(_text(revision, "done"))))
    yield case(revision, "JSON replies", tool, _whole(200, error(-32603)))
    yield case(revision, "HTTP 500", tool, _whole(500))
    yield case(revision, "HTTP 400", tool, _whole(400, error(-32602)))
    if revision in LEGACY:
        yield case(revision, "HTTP 404", tool, _whole(404))
        return
    yield case(revision, "era probes", _CONNECT, _whole(400), handshake=False)
    mirrored: Json = {"type": "object", "properties": {"a": {"type": "string", "x-mcp-header": "A"}}}
    calls = [call("tools/call", arguments={"a": text}) for text in ("a", *_ODD_TEXTS[1:])]
    yield case(revision, "mirrored arguments", *_listing(revision, inputSchema=mirrored), *calls)
    marked = mirrored["properties"]["a"]
    for bad in (
        {"a": marked | {"x-mcp-header": "a b"}},
        {"a": marked | {"x-mcp-header": ""}},
        {"a": marked | {"type": "number"}},
        {"a": marked, "b": marked | {"x-mcp-header": "a"}},
        {"a": {"type": "array", "items": marked}},
    ):
        yield case(
            revision, "mirrored arguments", *_listing(revision, inputSchema=mirrored | {"properties": bad})
        )
    yield from (case(revision, "names", call("prompts/get", name=text)) for text in _ODD_TEXTS[1:])
