"""Results, notifications and requests have the shape that their revision gives them."""

import base64
from collections.abc import Iterator

from hypothesis_mcp.jsontext import ABSENT, Json, Path, encode, get, items, pointer, put, walk
from hypothesis_mcp.spec import tasks_extension
from hypothesis_mcp.spec.methods import LISTS, SUBJECTS
from hypothesis_mcp.spec.revisions import LEGACY, V2025_03_26, V2025_06_18, V2025_11_25, is_modern
from hypothesis_mcp.spec.schema import Flaw, RevisionSchema
from hypothesis_mcp.spec.shapes import Schema, properties
from hypothesis_mcp.spec.tasks_extension import RESULT_TYPE, extensions_in
from mcp_skew.oracle.content import blocks
from mcp_skew.oracle.embedded import declared_path, fit
from mcp_skew.oracle.exchange import Exchange, Incoming
from mcp_skew.oracle.extension_tasks import creations, finished_calls
from mcp_skew.oracle.places import general_pointer, listed_item
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import LIFECYCLE, META, MODERN, OUTPUT_SCHEMA, SCHEMA, since
from mcp_skew.oracle.rules.common import INTERRUPTED, REVISION_KNOWN, SERVER_MESSAGE, UNUSUAL
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_VIOLATION, IMPLIED_WARNING, MUST, SHOULD
from mcp_skew.oracle.syntax import META_KEY
from mcp_skew.oracle.task_history import call_behind
from mcp_skew.oracle.traits import Topic

# The first revision with each kind of content block that not all of them have.
_CONTENT_SINCE = {"audio": V2025_03_26, "resource_link": V2025_06_18}
_FEWER_TYPES = [revision for revision in LEGACY if revision < max(_CONTENT_SINCE.values())]
_CACHEABLE = ("server/discover", *LISTS, "resources/read")
_CACHE_HINTS: tuple[Path, ...] = (("ttlMs",), ("cacheScope",))
_JUDGED_ELSEWHERE = (("resultType",), *_CACHE_HINTS)
_CACHING = "server/utilities/caching#cacheable-results"
_MOST_COMPLETIONS = 100
_CALL_WITH_SCHEMA = "a successful call of a tool with an outputSchema"


def _too_new(block: Json, revision: str) -> bool:
    return revision < _CONTENT_SINCE.get(str(get(block, "type")), revision)


def _closest(schema: RevisionSchema, shape: Schema, value: Json, flaw: Flaw) -> Flaw:
    """Where no arm of a union fits, the flaw under the arm that was evidently meant."""
    if flaw.keyword == "anyOf":
        for path, here, inner in schema.shapes.positions(shape, value):
            if path == flaw.path and isinstance(inner, dict):
                for deeper in schema.flaws(schema.shapes.arm_for(here, inner), inner):
                    return Flaw(path + deeper.path, deeper.keyword, deeper.message)
    return flaw


def check_shape(
    schema: RevisionSchema, shape: Schema, value: Json, source: Exchange | Incoming, what: str
) -> Checks:
    result = isinstance(source, Exchange) and what == "result"
    yield PASS
    for found in schema.flaws(shape, value):
        if (flaw := _closest(schema, shape, value, found)).path in _JUDGED_ELSEWHERE and result:
            continue
        place, observed = general_pointer(flaw.path) or "/", f"{pointer(flaw.path) or '/'}: {flaw.message}"
        summary, key = f"A {what} breaks the schema at {place}", f"{flaw.keyword} {place}"
        # Nulls for absent members come from one serialiser setting, wherever they show.
        if get(value, *flaw.path) is None:
            summary, key = f"A {what} has null for an absent member", "null"
        expected = f"a {what} that fits the {schema.revision} schema"
        item, path = listed_item(source.method, value, flaw.path) or (None, flaw.path)
        yield Breach(source.method, summary, expected, observed, key, source=source, item=item, path=path)


def result_schema(view: ServerView, exchange: Exchange) -> Schema | None:
    """The definition that a result has to fit. None if it is an extension's."""
    schema, modern = view.schema, is_modern(view.revision)
    if schema.is_from_extension(exchange.method) or exchange in creations(view):
        return None
    if modern and exchange.result.get("resultType") == "input_required":
        return schema.defs["InputRequiredResult"]
    if schema.revision == V2025_11_25 and "task" in exchange.result and not exchange.is_final:
        return schema.defs["CreateTaskResult"]
    return (
        None if modern and not exchange.is_final else schema.result(str(call_behind(view, exchange).method))
    )


@rule("result-shape", IMPLIED_VIOLATION, SCHEMA, needs="a result")
@about(Topic.RESULT, requires=(REVISION_KNOWN,))
def result_shape(view: ServerView) -> Checks:
    """A result fits its method's definition in the schema of the revision in force. A task's fits the call's."""
    schema = view.schema
    for exchange in (x for x in view.exchanges if isinstance(x.result, dict)):
        result = exchange.result
        if exchange not in view.results():
            yield Skipped("the revision does not define a result for this input")
            continue
        if (shape := result_schema(view, exchange)) is None:
            yield Skipped("the result's type is not the core's, which has a rule of its own")
            continue
        # Content types that are too new have a rule of their own.
        for path, block in blocks(exchange.result):
            if _too_new(block, schema.revision):
                result = put(result, path, {"type": "text", "text": ""})
        yield from check_shape(schema, shape, result, exchange, "result")


@rule("message-shape", IMPLIED_VIOLATION, SCHEMA, needs=SERVER_MESSAGE)
@about(Topic.SERVER_MESSAGE, requires=(REVISION_KNOWN,))
def message_shape(view: ServerView) -> Checks:
    """The params of a server's own notifications and requests fit the schema."""
    if any(not x.is_valid for x in view.exchanges if x.param("_meta") is not ABSENT):
        yield Skipped("the server may be echoing an invalid _meta from the client")
        return
    for one in view.initiated:
        method, params = one.method, one.message.get("params", {})
        if isinstance(method, str) and view.schema.has(method, "server") and isinstance(params, dict):
            yield from check_shape(view.schema, view.schema.params(method), params, one, "server message")


@rule("content-type-negotiated", SHOULD, LIFECYCLE + "operation", _FEWER_TYPES, needs="a result with content")
@about("tools/call", "prompts/get", requires=(REVISION_KNOWN,))
def content_type_negotiated(view: ServerView) -> Checks:
    """Results hold no content type that is newer than the negotiated revision."""
    for exchange in view.results("tools/call", "prompts/get"):
        for _, block in blocks(exchange.result):
            yield PASS
            if _too_new(block, view.revision):
                summary = "A result has a content type that the negotiated revision lacks"
                yield Breach(
                    exchange.method,
                    summary,
                    f"only content types of {view.revision}",
                    show(block),
                    source=exchange,
                )


@rule("binary-is-base64", MUST, "server/resources#security-considerations", needs="binary content")
@about(*SUBJECTS)
def binary_is_base64(view: ServerView) -> Checks:
    """Blobs, images and audio are in standard Base64."""
    for exchange in view.results(*SUBJECTS):
        found = [("blob", get(part, "blob")) for part in items(exchange.result, "contents")]
        for _, block in blocks(exchange.result):
            found.append(("blob", get(block, "resource", "blob")))
            if get(block, "type") in ("image", "audio"):
                found.append(("data", get(block, "data")))
        for member, text in found:
            if isinstance(text, str):
                try:
                    base64.b64decode("".join(text.split()), validate=True)
                    yield PASS
                except ValueError:
                    summary = f"Binary {member} is not in standard Base64"
                    yield Breach(
                        exchange.method,
                        summary,
                        "A-Z a-z 0-9 + /, padded",
                        show(text),
                        member,
                        source=exchange,
                    )


@rule(
    "completion-limit",
    IMPLIED_WARNING,
    "server/utilities/completion#completion-results",
    LEGACY,
    needs="a completion",
)
@about("completion/complete", requires=(REVISION_KNOWN,))
def completion_limit(view: ServerView) -> Checks:
    """A completion has at most 100 values. From 2026-07-28 the schema says so, and `result-shape` judges it."""
    for exchange in view.results("completion/complete"):
        yield PASS
        if (count := len(items(exchange.result, "completion", "values"))) > _MOST_COMPLETIONS:
            summary = f"A completion has more than {_MOST_COMPLETIONS} values"
            yield Breach(
                exchange.method, summary, "hasMore in place of the rest", f"{count} values", source=exchange
            )


@rule("ping-empty", MUST, "basic/utilities/ping#behavior-requirements", LEGACY, needs="ping")
@about("ping")
def ping_empty(view: ServerView) -> Checks:
    """A ping is answered with an empty result."""
    # -32601 has a rule of its own, and so has a result that is not an object.
    for ping in (x for x in view.answered("ping") if x.is_valid and x.code != -32601):
        if ping.traits:
            yield UNUSUAL
        elif ping.refused or ping.cancelled_at:
            yield INTERRUPTED
        elif "error" in ping.reply or (isinstance(ping.result, dict) and ping.result.keys() - {"_meta"}):
            yield Breach.of(ping, "The reply to ping is not an empty result", '"result":{}')
        else:
            yield PASS


@rule(
    "result-type",
    MUST,
    "basic/index#result-responses",
    MODERN,
    needs="a result on 2026-07-28",
    per_item=False,
    defers_to=("ext-task-declared", "ext-task-result-type"),
)
@about(Topic.RESULT, requires=(REVISION_KNOWN,))
def result_type(view: ServerView) -> Checks:
    """Every result has a `resultType`: one of the core's, unless server and request declare the same extension."""
    for exchange in view.results():
        kind = exchange.result.get("resultType", ABSENT)
        shared = extensions_in(view.capabilities) & extensions_in(exchange.declared)
        if kind in ("complete", "input_required") or (kind == RESULT_TYPE and tasks_extension.NAME in shared):
            yield PASS
        elif isinstance(kind, str) and shared - {tasks_extension.NAME}:
            yield Skipped("an extension that both sides declare may define the type")
        else:
            summary, expected = "A result has no valid resultType", '"complete" or "input_required"'
            yield Breach(exchange.method, summary, expected, show(kind), source=exchange)


@rule("cache-hints", MUST, _CACHING, MODERN, needs="a cacheable result on 2026-07-28", per_item=False)
@about(*_CACHEABLE, requires=(REVISION_KNOWN,))
def cache_hints(view: ServerView) -> Checks:
    """Complete results of discovery, the lists and `resources/read` carry `ttlMs` and `cacheScope`."""
    for exchange in (x for x in view.results(*_CACHEABLE) if x.is_final):
        flaws = view.schema.flaws(view.schema.result(str(exchange.method)), exchange.result)
        yield PASS
        if wrong := "; ".join(flaw.message for flaw in flaws if flaw.path in _CACHE_HINTS):
            expected = 'an integer ttlMs of 0 or more, and cacheScope "public" or "private"'
            yield Breach(exchange.method, "A cacheable result lacks valid cache hints", expected, wrong)


@rule("output-schema", MUST, OUTPUT_SCHEMA, since(V2025_06_18), needs=_CALL_WITH_SCHEMA)
@about("tools/call", requires=(REVISION_KNOWN,))
def output_schema(view: ServerView) -> Checks:
    """A tool with an `outputSchema` returns `structuredContent` that fits it, unless it reports an error."""
    direct = (
        x for x in view.results("tools/call", "tasks/result") if x.is_final and x not in creations(view)
    )
    for call in (*direct, *finished_calls(view)):
        name = call_behind(view, call).param("name")
        tool = view.revision_profile.catalog.tool_named.get(name) if isinstance(name, str) else None
        declared = get(tool, "outputSchema")
        if not isinstance(declared, dict) or call.result.get("isError") is True:
            continue
        expected = f"structuredContent that fits the outputSchema of {show(name)}"
        if (content := get(call.result, "structuredContent")) is ABSENT:
            summary = "A tool with an outputSchema returns no structuredContent"
            yield Breach(
                call.method, summary, expected, show(call.result), "absent", source=call, is_handlers_own=True
            )
            continue
        flaws, gap = fit(declared, content)
        for flaw in flaws:
            summary = "structuredContent breaks the tool's outputSchema"
            observed = f"{show(content)}: {flaw.message}"
            path = ("structuredContent", *declared_path(declared, flaw.path))
            yield Breach(
                call.method,
                summary,
                expected,
                observed,
                "unfit",
                source=call,
                path=path,
                is_handlers_own=True,
            )
        yield Skipped(gap.value) if gap else PASS


@rule("meta-key-format", MUST, META, since(V2025_06_18), needs="a _meta member in a result or message")
@about(Topic.RESULT, Topic.SERVER_MESSAGE)
def meta_key_format(view: ServerView) -> Checks:
    """Keys in each `_meta` that the schema names are an optional dotted prefix and a slash, then a name."""
    found: list[tuple[Exchange | Incoming, Json]] = [(x, x.result) for x in view.exchanges]
    for source, value in found + [(one, one.param()) for one in view.initiated]:
        for path, meta in _metas(value):
            for key in meta:
                # An echo of the client's own key is not the server's invention.
                if META_KEY.fullmatch(key[:256]) or any(encode(key) in x.data for x in view.exchanges):
                    yield PASS
                elif len(path) == 1 or _is_named_by_schema(view, source, value, path):
                    item, inner = listed_item(source.method, value, path) or (None, path)
                    summary, expected = "A _meta key is malformed", "a key such as com.example/name"
                    observed = f"{show(key)} at {pointer(path)}"
                    yield Breach(
                        source.method, summary, expected, observed, source=source, item=item, path=inner
                    )


def _metas(value: Json) -> Iterator[tuple[Path, Json]]:
    """Each object under the name `_meta`, whether it is the protocol's or only data."""
    # Counting first spares most results the walk.
    is_nested = isinstance(value, dict) and encode(value).count(b'"_meta"') > ("_meta" in value)
    found = walk(value) if is_nested else [(("_meta",), get(value, "_meta"))]
    return ((path, one) for path, one in found if path[-1:] == ("_meta",) and isinstance(one, dict))


def _is_named_by_schema(view: ServerView, source: Exchange | Incoming, value: Json, path: Path) -> bool:
    if isinstance(source, Exchange):
        shape = result_schema(view, source) if source in view.results() else None
    else:
        shape = view.schema.params(str(source.method))
    shapes = view.schema.shapes
    for key in path:
        arm = shapes.arm_for(shape or {}, value)
        free = arm.get("additionalProperties") if key != "_meta" else None
        shape, value = (
            arm.get("items") if isinstance(key, int) else properties(arm).get(key, free),
            value[key],
        )
        if not isinstance(shape, dict):
            return False
    return True
