"""Results, notifications and requests have the shape that their revision gives them."""

import base64
import binascii
from collections.abc import Iterator

from hypothesis_mcp.jsontext import ABSENT, Json, Path, get, items, pointer, put
from hypothesis_mcp.spec.revisions import (
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
    is_modern,
)
from hypothesis_mcp.spec.schema import Flaw, RevisionSchema
from hypothesis_mcp.spec.shapes import Schema
from mcp_skew.oracle.embedded import flaws_under
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, rule, show
from mcp_skew.oracle.server_view import ServerView

# The first revision with each kind of content block that not all of them have.
_CONTENT_SINCE = {"audio": V2025_03_26, "resource_link": V2025_06_18}
_CACHEABLE = (
    "server/discover",
    "tools/list",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "resources/read",
)
_HAVE_THEIR_OWN_RULES: tuple[Path, ...] = (("resultType",), ("ttlMs",), ("cacheScope",))


def is_final(exchange: Exchange) -> bool:
    """Whether a result is the method's own, not a request for input, a task or an extension's."""
    as_task = exchange.input.param("task") is not ABSENT and "task" in exchange.result
    return not as_task and exchange.result.get("resultType", "complete") == "complete"


def blocks(result: Json) -> Iterator[tuple[Path, Json]]:
    """The content blocks of a tool's or a prompt's result."""
    for index, block in enumerate(items(result, "content")):
        yield ("content", index), block
    for index, message in enumerate(items(result, "messages")):
        yield ("messages", index, "content"), get(message, "content")


def _too_new(block: Json, revision: str) -> bool:
    return revision < _CONTENT_SINCE.get(str(get(block, "type")), V2024_11_05)


def place(path: Path) -> str:
    return pointer(tuple("*" if isinstance(key, int) else key for key in path)) or "/"


def closest(schema: RevisionSchema, shape: Schema, value: Json, flaw: Flaw) -> Flaw:
    """Where no arm of a union fits, the flaw under the arm that was evidently meant."""
    if flaw.keyword == "anyOf":
        for path, here, inner in schema.shapes.positions(shape, value):
            if path == flaw.path and isinstance(inner, dict):
                for deeper in schema.flaws(schema.shapes.arm_for(here, inner), inner):
                    return Flaw(path + deeper.path, deeper.keyword, deeper.message)
    return flaw


def shape_breaches(schema: RevisionSchema, shape: Schema, value: Json, method: Json, what: str) -> Checks:
    yield KEPT
    for found in schema.flaws(shape, value):
        flaw = closest(schema, shape, value, found)
        if what != "result" or flaw.path not in _HAVE_THEIR_OWN_RULES:
            # Nulls for absent members come from one serialiser setting, wherever they show.
            null = get(value, *flaw.path) is None
            key = "null" if null else f"{flaw.keyword} {place(flaw.path)}"
            summary = (
                f"A {what} has null for an absent member"
                if null
                else f"A {what} breaks the schema at {place(flaw.path)}"
            )
            expected = f"a {what} that fits the {schema.revision} schema"
            yield Breach(method, summary, expected, f"{pointer(flaw.path) or '/'}: {flaw.message}", key)


@rule("result-shape", MUST, "basic/index#schema", needs="a result")
def result_shape(view: ServerView) -> Checks:
    """A result fits its method's definition in the schema of the revision in force."""
    schema = view.schema
    for exchange in view.results() if view.revision_known else ():
        result = exchange.result
        if is_modern(schema.revision) and result.get("resultType") == "input_required":
            shape = schema.defs["InputRequiredResult"]
        elif schema.revision == V2025_11_25 and not is_final(exchange) and "task" in result:
            shape = schema.defs["CreateTaskResult"]
        elif is_modern(schema.revision) and not is_final(exchange):
            continue
        else:
            shape = schema.result(str(exchange.method))
        for path, block in blocks(exchange.result):
            if _too_new(block, schema.revision):
                result = put(result, path, {"type": "text", "text": ""})
        yield from shape_breaches(schema, shape, result, exchange.method, "result")


@rule("message-shape", MUST, "basic/index#schema", needs="a notification or request from the server")
def message_shape(view: ServerView) -> Checks:
    """The params of a server's own notifications and requests fit the schema."""
    schema = view.schema
    # A token that was invalid when it came is no better when it is echoed.
    if view.revision_known and not any(
        exchange.input.flaws or not exchange.is_lawful
        for exchange in view.exchanges
        if exchange.input.param("_meta") is not ABSENT
    ):
        for heard in view.initiated:
            params = heard.message.get("params", {})
            if (
                isinstance(heard.method, str)
                and schema.has(heard.method, "server")
                and isinstance(params, dict)
            ):
                yield from shape_breaches(
                    schema, schema.params(heard.method), params, heard.method, "server message"
                )


@rule(
    "content-type-negotiated",
    SHOULD,
    "basic/lifecycle#operation",
    until=V2025_03_26,
    needs="content on a revision before 2025-06-18",
)
def content_type_negotiated(view: ServerView) -> Checks:
    """Results hold no content type that is newer than the negotiated revision."""
    for exchange in view.results("tools/call", "prompts/get") if view.revision_known else ():
        for _, block in blocks(exchange.result):
            if _too_new(block, view.revision):
                summary = "A content type is sent that the negotiated revision lacks"
                yield Breach(exchange.method, summary, f"only content types of {view.revision}", show(block))
            else:
                yield KEPT


@rule("binary-is-base64", MUST, "server/resources#security-considerations", needs="binary content")
def binary_is_base64(view: ServerView) -> Checks:
    """Blobs, images and audio are in standard Base64."""
    for exchange in view.results("tools/call", "prompts/get", "resources/read"):
        found = [("blob", get(part, "blob")) for part in items(exchange.result, "contents")]
        for _, block in blocks(exchange.result):
            found.append(("blob", get(block, "resource", "blob")))
            if get(block, "type") in ("image", "audio"):
                found.append(("data", get(block, "data")))
        for member, text in found:
            if isinstance(text, str):
                try:
                    base64.b64decode("".join(text.split()), validate=True)
                    yield KEPT
                except (binascii.Error, ValueError):
                    summary = f"Binary {member} is not in standard Base64"
                    yield Breach(
                        exchange.method, summary, "the alphabet A-Z a-z 0-9 + /, padded", show(text), member
                    )


@rule("ping-empty", MUST, "basic/utilities/ping#behavior-requirements", until=V2025_11_25, needs="ping")
def ping_empty(view: ServerView) -> Checks:
    """A ping is answered with an empty result."""
    for exchange in view.answered("ping"):
        # -32601 has a rule of its own, and so has a result that is no object.
        if (
            exchange.is_lawful
            and not exchange.traits
            and not exchange.refused
            and not exchange.cancelled_at
            and exchange.code != -32601
        ):
            wrong = "error" in exchange.reply or (
                isinstance(exchange.result, dict) and exchange.result.keys() - {"_meta"}
            )
            yield (
                Breach("ping", "A ping gets no empty result", '"result":{}', show(exchange.reply))
                if wrong
                else KEPT
            )


@rule("result-type", MUST, "basic/index#result-responses", since=V2026_07_28, needs="a result on 2026-07-28")
def result_type(view: ServerView) -> Checks:
    """Every result has a `resultType`: one of the core's, unless an extension is declared."""
    extended = bool(
        isinstance(extensions := get(view.revision_profile.capabilities, "extensions"), dict) and extensions
    )
    for exchange in view.results() if view.revision_known else ():
        kind = get(exchange.result, "resultType")
        if kind in ("complete", "input_required") or (extended and isinstance(kind, str)):
            yield KEPT
        else:
            yield Breach(
                exchange.method,
                "A result has no valid resultType",
                '"complete" or "input_required"',
                show(kind),
            )


@rule(
    "cache-hints",
    MUST,
    "server/utilities/caching#cacheable-results",
    since=V2026_07_28,
    needs="a cacheable result on 2026-07-28",
)
def cache_hints(view: ServerView) -> Checks:
    """Complete results of discovery, the lists and `resources/read` carry `ttlMs` and `cacheScope`."""
    schema = view.schema
    for exchange in filter(is_final, view.results(*_CACHEABLE)) if view.revision_known else ():
        flaws = schema.flaws(schema.result(str(exchange.method)), exchange.result)
        if wrong := [flaw.message for flaw in flaws if flaw.path in _HAVE_THEIR_OWN_RULES[1:]]:
            expected = 'an integer ttlMs of 0 or more, and cacheScope "public" or "private"'
            yield Breach(
                exchange.method, "A cacheable result lacks valid cache hints", expected, "; ".join(wrong)
            )
        else:
            yield KEPT


@rule(
    "output-schema",
    MUST,
    "server/tools#output-schema",
    since=V2025_06_18,
    needs="a successful call of a tool with an outputSchema",
)
def output_schema(view: ServerView) -> Checks:
    """A tool with an `outputSchema` returns `structuredContent` that fits it, unless it reports an error."""
    for exchange in filter(is_final, view.results("tools/call")) if view.revision_known else ():
        name = exchange.input.param("name")
        declared = (
            get(view.revision_profile.catalog.tool_named, name, "outputSchema")
            if isinstance(name, str)
            else ABSENT
        )
        if not isinstance(declared, dict) or exchange.result.get("isError") is True:
            continue
        expected = f"structuredContent that fits the outputSchema of {show(name)}"
        if (content := get(exchange.result, "structuredContent")) is ABSENT:
            yield Breach(
                "tools/call",
                "A tool with an outputSchema returns no structuredContent",
                expected,
                show(exchange.result),
                "absent",
            )
        elif flaws := flaws_under(declared, content):
            observed = f"{show(content)}: {flaws[0].message}"
            yield Breach(
                "tools/call", "structuredContent breaks the tool's outputSchema", expected, observed, "unfit"
            )
        elif flaws is not None:
            yield KEPT
