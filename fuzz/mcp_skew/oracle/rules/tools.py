"""The tools that a server lists, and what a call of one gives."""

import re
from collections import Counter
from collections.abc import Iterator

from hypothesis_mcp.case.invented import is_never_issued
from hypothesis_mcp.jsontext import Json, encode, finite, get, items, parse
from hypothesis_mcp.spec.methods import declares
from hypothesis_mcp.spec.revisions import V2025_06_18, V2025_11_25
from mcp_skew.oracle.content import blocks
from mcp_skew.oracle.embedded import dangling_references, dialect_flaws
from mcp_skew.oracle.header_marks import is_unsafe, mark_flaws, marked
from mcp_skew.oracle.leniency import unforgivable
from mcp_skew.oracle.registry import PASS, Breach, Checks, Skipped, about, rule, show
from mcp_skew.oracle.rules.clauses import MODERN, since
from mcp_skew.oracle.rules.common import CAPABILITIES_KNOWN, MAY_EXIST, REVISION_KNOWN, UNUSUAL, listed
from mcp_skew.oracle.rules.errors import excuse, having
from mcp_skew.oracle.rules.lists import pages
from mcp_skew.oracle.server_view import ServerView
from mcp_skew.oracle.strengths import IMPLIED_WARNING, MUST, SHOULD
from mcp_skew.oracle.traits import InputDefect

_TOOLS = "server/tools#"
_STRUCTURED = _TOOLS + "structured-content"
_TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")


def _tool(name: Json) -> str | None:
    return f"tool:{name}" if isinstance(name, str) else None


def _schemas(view: ServerView) -> Iterator[tuple[Json, str, bytes]]:
    """Each listed schema, as JSON, after its tool's name and its member."""
    for tool in (tool for page in pages(view, "tools/list") for tool in items(page.result, "tools")):
        for member in ("inputSchema", "outputSchema"):
            if isinstance(schema := get(tool, member), dict):
                yield get(tool, "name"), member, encode(schema)


@rule("tool-names", SHOULD, _TOOLS + "tool-names", since(V2025_11_25), needs="a listed tool")
@about("tools/list")
def tool_names(view: ServerView) -> Checks:
    """Tool names are unique, and are 1 to 128 letters, digits, underscores, hyphens and dots."""
    for page in pages(view, "tools/list"):
        names = (get(tool, "name") for tool in items(page.result, "tools"))
        for name, times in Counter(name for name in names if isinstance(name, str)).items():
            if times > 1:
                summary = "Two tools have one name"
                yield Breach(page.method, summary, "unique names", show(name), "repeated", item=_tool(name))
            elif not _TOOL_NAME.fullmatch(name):
                summary = "A tool's name is invalid"
                yield Breach(page.method, summary, _TOOL_NAME.pattern, show(name), "form", item=_tool(name))
            else:
                yield PASS


@rule("tool-schemas-valid", MUST, "basic/index#schema-validation", since(V2025_11_25), needs="a listed tool")
@about("tools/list")
def tool_schemas_valid(view: ServerView) -> Checks:
    """A tool's schemas fit the meta-schema of their dialect, which is 2020-12 unless they say otherwise."""
    summary, expected = "A tool's schema is invalid", "a valid JSON Schema"
    for name, member, schema in _schemas(view):
        flaws = dialect_flaws(schema)
        yield Skipped("the schema is in an unknown dialect") if flaws is None else PASS
        for flaw in flaws or ():
            observed, path = f"{member} of {show(name)}: {flaw.message}", (member, *flaw.path)
            yield Breach("tools/list", summary, expected, observed, item=_tool(name), path=path)


@rule("tool-references-resolve", IMPLIED_WARNING, _TOOLS + "tool", needs="a listed tool")
@about("tools/list")
def tool_references_resolve(view: ServerView) -> Checks:
    """Each `$ref` that points into a tool's own schema leads to something, or no client can apply the schema."""
    summary, expected = "A tool's schema has a $ref that leads to nothing", "a definition for each $ref"
    for name, member, schema in _schemas(view):
        yield PASS
        for path, reference in dangling_references(schema):
            observed = f"{member} of {show(name)}: {show(reference)}"
            yield Breach("tools/list", summary, expected, observed, item=_tool(name), path=(member, *path))


@rule("header-marks-valid", MUST, _TOOLS + "x-mcp-header", MODERN, needs="a tool with an x-mcp-header mark")
@about("tools/list", requires=(REVISION_KNOWN,))
def header_marks_valid(view: ServerView) -> Checks:
    """Each `x-mcp-header` is a unique header name, on a string, integer or boolean that only `properties` lead to.

    A client on HTTP has to drop a tool that breaks this.
    """
    for name, member, text in _schemas(view):
        if member == "inputSchema" and b"x-mcp-header" in text and marked(schema := parse(text)):
            yield PASS
            for flaw in mark_flaws(schema):
                summary, observed = f"A tool has an x-mcp-header {flaw.label}", show(marked(schema))
                yield Breach("tools/list", summary, "a valid mark", observed, flaw, item=_tool(name))


@rule(
    "header-integers-safe",
    MUST,
    _TOOLS + "x-mcp-header",
    MODERN,
    needs="a tool with an x-mcp-header on an integer",
)
@about("tools/list", requires=(REVISION_KNOWN,))
def header_integers_safe(view: ServerView) -> Checks:
    """An integer with an `x-mcp-header` has no constant, choice or default beyond 2^53 - 1, nor only such values."""
    for name, member, text in _schemas(view):
        marks = marked(parse(text)) if member == "inputSchema" and b"x-mcp-header" in text else []
        for one in (one for one in marks if one.get("type") == "integer"):
            named = [one.get("const"), one.get("default"), *items(one, "enum")]
            least, most = (one[key] if is_unsafe(one.get(key)) else 0 for key in ("minimum", "maximum"))
            summary = "A tool mirrors an integer beyond 2^53 - 1 in a header"
            breach = Breach(
                "tools/list", summary, "integers that a double holds", show(one), item=_tool(name)
            )
            yield breach if any(map(is_unsafe, named)) or least > 0 or most < 0 else PASS


@rule(
    "tool-arguments-validated",
    IMPLIED_WARNING,
    _TOOLS + "security-considerations",
    needs="a tool with arguments",
)
@about(InputDefect.BAD_ARGUMENTS, requires=(REVISION_KNOWN,))
def tool_arguments_validated(view: ServerView) -> Checks:
    """A call whose arguments break the tool's own schema does not succeed.

    A server may convert a value to another type, take null for an absent member, and ignore unknown members.
    This is a warning, as the clause says that inputs MUST be validated, but not that they are held to the schema.
    """
    for call in having(view, InputDefect.BAD_ARGUMENTS):
        if not call.input.only(InputDefect.BAD_ARGUMENTS) or call.cancelled_at:
            yield UNUSUAL
        elif not call.succeeded:
            yield PASS
        elif flaws := unforgivable(
            view.revision_profile.catalog.arguments("tools/call", call.param("name")),
            finite(call.param().get("arguments", {})),
        ):
            summary = "A tool accepts arguments that break its own schema"
            yield Breach.of(
                call, summary, f"an error, or a result with isError: {flaws[0].message}", is_handlers_own=True
            )
        else:
            yield Skipped("a lenient server may have converted or dropped what does not fit")


@rule(
    "embedded-resources-declared",
    SHOULD,
    _TOOLS + "embedded-resources",
    since(V2025_06_18),
    needs="a tool that embeds a resource",
    per_item=False,
)
@about("tools/call", requires=(REVISION_KNOWN, CAPABILITIES_KNOWN))
def embedded_resources_declared(view: ServerView) -> Checks:
    """A server whose tools embed resources declares the `resources` capability."""
    for call in view.results("tools/call"):
        if any(get(block, "type") == "resource" for _, block in blocks(call.result)):
            summary = "A tool embeds a resource, but the resources capability is not declared"
            declared = declares(view.capabilities, "resources")
            yield PASS if declared else Breach.of(call, summary, 'a "resources" capability')


@rule("structured-as-text", SHOULD, _STRUCTURED, since(V2025_06_18), needs="a tool with structured output")
@about("tools/call")
def structured_as_text(view: ServerView) -> Checks:
    """A result with `structuredContent` repeats it as JSON in a text block, for older clients. Nulls may differ."""
    for call in (x for x in view.results("tools/call") if x.is_valid and x.is_final):
        if (content := call.result.get("structuredContent")) is None or call.result.get("isError") is True:
            continue
        texts = [text for one in items(call.result, "content") if isinstance(text := get(one, "text"), str)]
        values = (parse(text.encode(errors="surrogatepass")) for text in texts)
        yield PASS
        if _comparable(content) not in map(_comparable, values):
            summary = "structuredContent is not repeated as JSON text"
            yield Breach(
                "tools/call", summary, f"a text block holding {show(content)}", show(texts), source=call
            )


def _comparable(value: Json) -> object:
    """A value without what two serialisers may differ in: members that are null, and 1 against 1.0."""
    if isinstance(value, dict):
        return {name: _comparable(member) for name, member in value.items() if member is not None}
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    if isinstance(value, float):
        value = finite(value)
    # Python holds True equal to 1.
    return isinstance(value, bool), value


@rule("unknown-tool-refused", IMPLIED_WARNING, _TOOLS + "error-handling", needs="a declared tools capability")
@about(InputDefect.UNKNOWN_TOOL, requires=(REVISION_KNOWN, listed("tools/list")))
def unknown_tool_refused(view: ServerView) -> Checks:
    """A call of a tool that does not exist fails: as a protocol error, or as a result with `isError`."""
    for call in having(view, InputDefect.UNKNOWN_TOOL):
        if skipped := excuse(view, call):
            yield skipped
        elif not is_never_issued(call.param("name")):
            yield MAY_EXIST
        elif call.succeeded:
            yield Breach.of(call, "A call of an unknown tool succeeds", "an error")
        else:
            yield PASS
