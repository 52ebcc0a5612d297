"""What a client does with a tool's output schema."""

import re
from collections.abc import Iterator

import jsonschema_rs

from hypothesis_mcp.case import calls
from hypothesis_mcp.jsontext import ABSENT, Json, finite, get, put, same, walk
from hypothesis_mcp.spec.clauses import Clause
from hypothesis_mcp.spec.revisions import V2025_06_18, V2025_11_25
from mcp_skew.model.trace import SchemaFetched
from mcp_skew.oracle.client_calls import Call
from mcp_skew.oracle.client_view import ClientView, is_plain
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, show
from mcp_skew.oracle.rules.clauses import MODERN, OUTPUT_SCHEMA, since
from mcp_skew.oracle.rules.client_common import TOOL_NOT_KNOWN, http_rule
from mcp_skew.oracle.rules.common import VALID_SCRIPT, client_rule
from mcp_skew.oracle.strengths import IMPLIED_VIOLATION, MUST, SHOULD

_REFS = "basic/index#ref-resolution"
# Earlier dialects ignore these, or read the keywords beside them in another way.
_OF_2020_12 = {"prefixItems", "dependentRequired", "unevaluatedProperties"}
_NO_DIALECT = re.compile(r"https://[a-z.]+\.invalid/")
_UNCERTAIN = {"$schema", "$ref", "$dynamicRef", "$id", "format", "pattern", "patternProperties"}


def _structured(view: ClientView) -> Iterator[tuple[Call, Json, Json]]:
    """Each call that ended after a successful result with structured content, its schema, and that content."""
    for call in view.scripted:
        shape, content = view.output_schema(call), get(call.reply, "result", "structuredContent")
        is_judged = isinstance(shape, dict) and content is not ABSENT and call.outcome is not ABSENT
        if is_judged and not call.reply["result"].get("isError"):
            yield call, finite(shape), finite(content)


def _keywords(shape: Json) -> set[object]:
    return {path[-1] for path, _ in walk(shape) if path}


@client_rule("client-validates-output", SHOULD, OUTPUT_SCHEMA, since(V2025_06_18), needs="an output schema")
@about("tools/list", requires=(VALID_SCRIPT,))
def validates_output(view: ClientView) -> Checks:
    """Structured content that breaks the listed output schema ends in an error, and content that fits does not."""
    for call, shape, content in _structured(view):
        if view.may_not_know_tool(call):
            yield TOOL_NOT_KNOWN
        elif not is_plain(view.schema, {}, {"outputSchema": shape}):
            yield Skipped("the output schema uses keywords that a client may not support")
        elif view.schema.flaws(shape, content):
            returned, summary = call.ended_in("result"), "The client accepts invalid structuredContent"
            yield Breach(call.method, summary, "an error", show(call.outcome)) if returned else PASS
        elif call.ended_in("error") and _is_alone(view, call):
            summary = "The client rejects structuredContent that fits the listed schema"
            yield Breach(
                call.method, summary, "a result", show(call.outcome), "fits", strength=IMPLIED_VIOLATION
            )


def _is_alone(view: ClientView, call: Call) -> bool:
    """True if nothing but the structured content can have made the call fail."""
    is_calm = len(call.received) == 1 and not (call.circumstances or call.hung_up or call.timeout_ms)
    result = call.reply["result"]
    return is_calm and not result["content"] and is_plain(view.schema, view.result_shape(call), result)


@client_rule(
    "client-default-dialect",
    MUST,
    "basic/index#implementation-requirements",
    since(V2025_11_25),
    needs="an output schema with keywords of 2020-12",
)
@about("tools/list", requires=(VALID_SCRIPT,))
def default_dialect(view: ClientView) -> Checks:
    """An output schema that names no dialect is read as JSON Schema 2020-12."""
    for call, shape, content in _structured(view):
        keywords = _keywords(shape)
        if not keywords & _OF_2020_12 or keywords & _UNCERTAIN or not jsonschema_rs.meta.is_valid(shape):
            continue
        fits = not view.schema.flaws(shape, content)
        if view.may_not_know_tool(call):
            yield TOOL_NOT_KNOWN
        elif fits and call.ended_in("error") and _is_alone(view, call):
            summary = "The client rejects structuredContent that is valid in JSON Schema 2020-12"
            yield Breach(call.method, summary, "a result", show(call.outcome))
        elif not fits and call.ended_in("result"):
            # No clause makes a client validate, so this is only as strong as the advice to.
            summary = "The client accepts structuredContent that a keyword of JSON Schema 2020-12 forbids"
            breach = Breach(call.method, summary, "an error", show(call.outcome), "accepts", strength=SHOULD)
            yield breach._replace(clause=Clause.on(view.revision, OUTPUT_SCHEMA))
        else:
            yield PASS


@client_rule(
    "client-unknown-dialect",
    MUST,
    "basic/index#implementation-requirements",
    since(V2025_11_25),
    needs="an output schema in a dialect that does not exist",
)
@about("tools/list", requires=(VALID_SCRIPT,))
def unknown_dialect(view: ClientView) -> Checks:
    """An output schema in a dialect that no client can know leads to an error, and is not read as another dialect.

    A client that accepts any content may not validate at all, which is only advised.
    """
    unknown = [one for one in _structured(view) if _NO_DIALECT.match(str(one[1].get("$schema")))]
    for call, shape, content in unknown:
        bare = put(shape, ("$schema",), ABSENT)
        refused = [
            other
            for other, own, value in unknown
            if own == shape
            and other.ended_in("error")
            and _is_alone(view, other)
            and not same(value, content)
        ]
        if call.ended_in("error"):
            yield PASS
        elif view.may_not_know_tool(call):
            yield TOOL_NOT_KNOWN
        elif not refused or not is_plain(view.schema, {}, {"outputSchema": bare}):
            yield Skipped("the client may not validate structured content at all")
        else:
            summary = "The client validates by a schema whose dialect it cannot know, and gives no error"
            yield Breach(call.method, summary, "an error about the dialect", show(call.outcome))


@http_rule("client-fetches-no-ref", MUST, _REFS, MODERN, needs="a schema with a network $ref")
@about("tools/list")
def fetches_no_ref(view: ClientView) -> Checks:
    """A client does not fetch a `$ref` from the network, nor take such a schema to allow everything."""
    for call in (call for call in view.scripted if call.op == "tools/call" and call.requests):
        if calls.REF_PATH not in str(view.listed(call)):
            continue
        if any(isinstance(event, SchemaFetched) for event in view.trace.events):
            yield Breach(
                call.method, "The client fetches a schema's $ref from the network", "no request", "a GET"
            )
        elif view.may_not_know_tool(call):
            yield TOOL_NOT_KNOWN
        elif call.ended_in("result") and _needs_ref(view, call):
            summary = "The client accepts structuredContent whose schema it could not resolve"
            yield Breach(call.method, summary, "an error", show(call.outcome), "permissive", strength=SHOULD)
        else:
            yield PASS


def _needs_ref(view: ClientView, call: Call) -> bool:
    """True if the structured content has a member that only the `$ref` describes."""
    content, shape = get(call.reply, "result", "structuredContent"), view.output_schema(call)
    names = content if isinstance(content, dict) and not call.reply["result"].get("isError") else ()
    return any(calls.REF_PATH in str(get(shape, "properties", name, "$ref")) for name in names)
