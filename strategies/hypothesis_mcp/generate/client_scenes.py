"""What no schema describes of a server's conduct: errors, noise, silence, handshakes and odd results."""

from collections.abc import Iterator
from itertools import cycle

from hypothesis_mcp.case import Case, HangUp, Pause
from hypothesis_mcp.case.calls import BASIC, CLOSE, CONNECT, ID, REF, plain_result, wire_method
from hypothesis_mcp.case.client_delivery import Spelling
from hypothesis_mcp.case.messages import envelope
from hypothesis_mcp.generate.client_steps import (
    EVERY_TYPE,
    ODD_TEXTS,
    Stage,
    call,
    connect,
    delivered,
    error,
    joined,
    log,
    pairwise_rows,
    progress,
    reply,
)
from hypothesis_mcp.jsontext import ABSENT, Json, get, put, walk
from hypothesis_mcp.spec.later_members import later_members
from hypothesis_mcp.spec.revisions import LEGACY, SERVER_INFO_KEY, V2025_03_26, V2025_06_18, V2025_11_25

_TIMEOUT_MS = 1000
_TOOL = call("tools/call")
_IMPATIENT = connect() | {"timeout_ms": _TIMEOUT_MS}
# Line breaks to some libraries, a character outside the first plane, and half of one.
_HARD_TEXTS = ("a\u0085b\u2029", "\U0001f600\r\n\x00", "\ud800", "a" * 200_000)
# Names that each JavaScript object has or that make one special, and those of Python objects and pydantic models.
# The first two are apart, as an SDK that trips over one would hide the rest.
_SPECIAL_NAMES = (
    ("constructor",),
    ("__proto__",),
    ("toString", "valueOf", "hasOwnProperty", "toJSON", "then", "length", "prototype"),
    ("__class__", "__dict__", "self", "cls", "model_config", "model_dump", "schema", "copy", "items"),
)
_FOREIGN_VALUES: tuple[Json, ...] = ("tenant", -7, [{}])


def scenes(stage: Stage) -> Iterator[Case]:
    yield from stage.share(_errors(stage))
    yield from stage.share(_misconduct(stage))
    yield from stage.share(_lawful_conduct(stage))
    yield from stage.share(_output_schemas(stage), since=V2025_06_18)
    yield from stage.share(_dialects(stage), since=V2025_11_25)
    yield from stage.share(_special_names(stage), since=V2025_06_18)
    yield from _later_members(stage)
    yield stage.case("a whole session", connect(), _TOOL, {"op": CLOSE}, handshake=False)
    yield from stage.share(_modern_openings(stage) if stage.modern else _handshakes(stage))
    if stage.revision == V2025_03_26:
        yield stage.case("batches", _TOOL, [reply(stage.text("batched"))])
        yield stage.case("batches", _TOOL, [log("a"), reply(stage.text("batched"))])
    if stage.modern:
        for kind in (ABSENT, "unheard-of"):
            yield stage.case("result types", _TOOL, reply(put(stage.text("done"), ("resultType",), kind)))
        yield stage.case("server requests", _TOOL, envelope("roots/list"), Pause(30))
    if stage.thorough:
        yield stage.case("an exit", _TOOL, HangUp(), call("prompts/get"))
        yield stage.case("silence", _IMPATIENT, _TOOL)
        # The reply comes when the client has given up.
        late = Pause(_TIMEOUT_MS + 200), reply(stage.text("done"))
        yield stage.case("late responses", _IMPATIENT, _TOOL, *late)
        yield stage.case("an exit during the handshake", connect(), HangUp(), handshake=False)
        if not stage.modern:
            stays = delivered({"op": CLOSE}, spellings=frozenset([Spelling.LEFT_OPEN]))
            yield stage.case("a server that stays on", _TOOL, stays)
            yield stage.case("a silent handshake", _IMPATIENT, handshake=False)


def _errors(stage: Stage) -> Iterator[Case]:
    codes = (-32700, -32601, -32602, -32603, -32002, -32001, -32000, 0, 1, 2**31)
    kinds: tuple[Json, ...] = (ABSENT, EVERY_TYPE, "", 0, False, [], {"uri": "file:///a", "b": 1})
    methods = cycle(method for method in BASIC if stage.has(method))
    # Each value is played, and each code with some data.
    for turn, code in enumerate((*codes, *codes[2:6])):
        said = error(code, kinds[turn % len(kinds)], message=ODD_TEXTS[turn % len(ODD_TEXTS)])
        yield stage.case("errors", call(next(methods)), said)
    yield stage.case("errors", call("resources/read"), error(-32002, kinds[-1]))
    yield stage.case("errors", call("resources/read"), error(-32602, kinds[-1]))


def _misconduct(stage: Stage) -> Iterator[Case]:
    done = reply(stage.text("done"))
    for id in ("nobody's", 987_654_321):
        yield stage.case("stray responses", _TOOL, reply(stage.text("stray"), id), done)
        yield stage.case("stray responses", _TOOL, error(-32603, id=id), done)
    yield stage.case("second responses", _TOOL, joined(done), joined(reply(stage.text("again"))))
    # None of these can be taken for the reply, so the real one follows.
    for noise in (b"a", b"{", b"7", b"{}", b"[]", b"", b'"\xff"', b"\xc3(", error(-32700, id=None)):
        yield stage.case("noise", _TOOL, noise)
    for broken in (reply(7), error("a"), {"jsonrpc": "2.0", "id": ID}, put(done, ("jsonrpc",), ABSENT)):
        yield stage.case("malformed responses", _TOOL, broken)
    yield stage.case("unknown notifications", _TOOL, envelope("notifications/unheard-of"))
    yield stage.case("unknown requests", _TOOL, envelope("unheard-of"))
    for token in ("nobody's", 0):
        yield stage.case("stray progress", call("tools/call", progress=True), progress(1, token))


def _lawful_conduct(stage: Stage) -> Iterator[Case]:
    done, watched = reply(stage.text("done")), call("tools/call", progress=True)
    for text in (*ODD_TEXTS, *_HARD_TEXTS):
        yield stage.case("odd text", _TOOL, reply(stage.text(text)))
    yield stage.case("progress with the response", watched, joined(progress(1)), done)
    yield stage.case("progress", watched, progress(0, total=0), progress(0.5, message=""), Pause(30), done)
    yield stage.case("an unlisted tool", call("tools/call", name="unlisted"), done)
    for data in (EVERY_TYPE, "", 0, [None], "\ud800"):
        yield stage.case("logs", _TOOL, joined(log(data, logger="é")), done)
    yield stage.case("many logs", _TOOL, *(joined(log(number)) for number in range(40)), done)
    for method in ("tools/call", "prompts/get", "resources/read", "prompts/list"):
        yield stage.case("metadata", call(method), reply(stage.marked(method, "a") | {"_meta": EVERY_TYPE}))
    # On HTTP these are among the spellings of a stream.
    for spelling in (Spelling.CRLF, Spelling.SPLIT):
        yield stage.case("lines", _TOOL, delivered(reply(stage.text("é")), spellings=frozenset([spelling])))


def _structured(stage: Stage, content: Json) -> Json:
    return reply(stage.plain("tools/call") | {"structuredContent": content})


def _output_schemas(stage: Stage) -> Iterator[Case]:
    def listed(kind: str) -> tuple[Json, Json]:
        return stage.listing(
            outputSchema={"type": "object", "properties": {"a": {"type": kind}}, "required": ["a"]}
        )

    number, text = _structured(stage, {"a": 1}), _structured(stage, {"a": "a"})
    # The schema changes between calls, which a validator that is kept would miss.
    steps = (*listed("integer"), _TOOL, text, _TOOL, number, *listed("string"), _TOOL, text, _TOOL, number)
    failed = reply(stage.text("a") | {"isError": True})
    yield stage.case("structured output", *steps, _TOOL, failed, _TOOL, reply(stage.text("a")))


def _dialects(stage: Stage) -> Iterator[Case]:
    pair = {"type": "array", "prefixItems": [{"type": "integer"}], "items": {"type": "string"}}
    steps: list[Json] = []
    for member, contents in (
        (pair, ([1, "a"], ["a"])),
        ({"type": "object", "dependentRequired": {"b": ["c"]}}, ({"b": 1, "c": 1}, {"b": 1})),
        ({"type": "no such type"}, (1,)),
        ({"$ref": "#/$defs/absent"}, (1,)),
    ):
        steps += stage.listing(outputSchema={"type": "object", "properties": {"a": member}})
        steps += [step for one in contents for step in (_TOOL, _structured(stage, {"a": one}))]
    yield stage.case("dialects", *steps)
    members = {"type": "object", "properties": {"a": {"type": "integer"}}}
    listed = stage.listing(outputSchema={"$schema": "https://dialect.invalid/schema"} | members)
    made = (step for one in (1, "a") for step in (_TOOL, _structured(stage, {"a": one})))
    yield stage.case("an unknown dialect", *listed, *made)


def _special_names(stage: Stage) -> Iterator[Case]:
    """Each is a member of a tool's schemas, an argument and a part of its result, and is then left out of them."""
    for names in _SPECIAL_NAMES:
        schema: Json = {"type": "object", "properties": {name: {"type": "string"} for name in names}}
        given = dict.fromkeys(names, "a")
        optional = stage.listing(inputSchema=schema, outputSchema=schema)
        calls = (
            call("tools/call", arguments=given),
            _structured(stage, given),
            _TOOL,
            _structured(stage, {}),
        )
        untyped = {"type": "object", "required": list(names)}
        required = *stage.listing(outputSchema=untyped), _TOOL, _structured(stage, {})
        yield stage.case("special names", *optional, *calls, *required, call("prompts/get", arguments=given))


def network_ref(stage: Stage) -> Case:
    """For HTTP, where the harness has a listener for the `$ref` to name."""
    listed = stage.listing(outputSchema={"type": "object", "properties": {"a": {"$ref": REF}}})
    return stage.case("a network reference", *listed, _TOOL, _structured(stage, {"a": 1}))


def _later_members(stage: Stage) -> Iterator[Case]:
    """A server of an earlier revision may use, for a purpose of its own, a name that a later one has taken."""
    values, outer, nested = cycle(_FOREIGN_VALUES), list[Case](), list[Case]()
    for method in (method for method in BASIC if stage.has(method) and method != "ping"):
        result = stage.marked(method, "a")
        unknown = result
        for path in (path for path, value in walk(result) if isinstance(value, dict)):
            unknown = put(unknown, (*path, "unheardOf"), EVERY_TYPE)
        nested.append(stage.case("unknown members", call(method), reply(unknown)))
        for path in later_members(stage.spec, stage.revision, method, result):
            if get(result, *path) is ABSENT:
                # Some SDKs count `resultType` as part of the envelope, where only a string is let through.
                value = "tenant" if path == ("resultType",) else next(values)
                foreign = stage.case("later members", call(method), reply(put(result, path, value)))
                (outer if len(path) == 1 else nested).append(foreign)
    # SDKs pick the rules for a result by revision, so each revision plays those.
    yield from outer
    yield from stage.share(nested)


def _handshakes(stage: Stage) -> Iterator[Case]:
    opened = stage.plain("initialize")
    for answer in (reply(opened | {"protocolVersion": "1999-01-01"}), reply({}), error(-32602)):
        yield stage.case("failed handshakes", connect(), answer, handshake=False)
    early = log("a"), envelope("ping", id=0), Pause(30)
    yield stage.case(
        "instructions", connect(), *early, reply(opened | {"instructions": "a"}), handshake=False
    )


def _modern_openings(stage: Stage) -> Iterator[Case]:
    revision, opened = stage.revision, stage.plain(wire_method(CONNECT, stage.revision))
    for info in ({"name": "a", "version": "1"}, 7):
        described = opened | {"instructions": "a", "_meta": {SERVER_INFO_KEY: info}}
        yield stage.case("instructions", connect(), reply(described), handshake=False)
    older = reply(plain_result("tools/call", LEGACY[-1]))
    for code in (-32601, -32602, -32600, -32000):
        yield stage.case("era probes", connect(), error(code), _TOOL, older, handshake=False)
    results: tuple[Json, ...] = ({}, opened | {"supportedVersions": [LEGACY[-1]]})
    for result in results:
        yield stage.case("odd probes", connect(), reply(result), handshake=False)
    lists: tuple[Json, ...] = ([revision], ["2999-01-01"], [LEGACY[-1]], 7)
    for supported in lists:
        refusal = error(-32022, {"supported": supported, "requested": revision})
        yield stage.case("version errors", connect(), refusal, handshake=False)
        if supported in lists[:2]:
            # The server was not ready for the probe, and turns down the fallback too.
            yield stage.case("a refused fallback", connect(), error(-32603), refusal, handshake=False)


def mirrored_arguments(stage: Stage) -> Iterator[Case]:
    """For HTTP from 2026-07-28."""
    marked: Json = {"type": "string", "x-mcp-header": "A"}
    schema = {"type": "object", "properties": {"a": marked}}
    values: tuple[Json, ...] = ({"a": "a"}, *({"a": text} for text in ODD_TEXTS[1:]), {"a": None}, {})
    made = [call("tools/call", arguments=arguments) for arguments in values]
    yield stage.case("mirrored arguments", *stage.listing(inputSchema=schema), *made)
    inner = {"type": "object", "properties": {"c": {"type": "boolean", "x-mcp-header": "C"}}}
    typed = schema | {"properties": {"b": {"type": "integer", "x-mcp-header": "B"}, "d": inner}}
    pairs = pairwise_rows((0, -7, 2**53 - 1), (False, True))
    made = [call("tools/call", arguments={"b": number, "d": {"c": flag}}) for number, flag in pairs]
    yield stage.case("mirrored types", *stage.listing(inputSchema=typed), *made)
    for bad in (
        {"a": marked | {"x-mcp-header": "a b"}},
        {"a": marked | {"x-mcp-header": ""}},
        {"a": marked | {"type": "number"}},
        {"a": marked, "b": marked | {"x-mcp-header": "a"}},
        {"a": {"type": "array", "items": marked}},
    ):
        yield stage.case("mirrored arguments", *stage.listing(inputSchema=schema | {"properties": bad}))
    inherited = schema | {"properties": {"toString": marked}}
    made = [call("tools/call", arguments=arguments) for arguments in ({}, {"toString": "a"})]
    yield stage.case("special names", *stage.listing(inputSchema=inherited), *made)
    yield from (stage.case("names", call("prompts/get", name=text)) for text in ODD_TEXTS[1:])
    yield stage.case("a header mismatch", _TOOL, delivered(error(-32020), status=400))
