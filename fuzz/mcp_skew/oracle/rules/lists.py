"""Lists and their pages, and the tools in them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from hypothesis_mcp.case.invented import is_never_issued
from hypothesis_mcp.jsontext import ABSENT, Json, get, items, parse, same
from hypothesis_mcp.spec.methods import LISTS, METHODS, declares
from hypothesis_mcp.spec.revisions import V2024_11_05, V2025_06_18, V2025_11_25, V2026_07_28, is_modern
from mcp_skew.oracle.classify import InputDefect
from mcp_skew.oracle.embedded import dialect_flaw
from mcp_skew.oracle.exchange import Exchange
from mcp_skew.oracle.registry import KEPT, MUST, SHOULD, Breach, Checks, rule, show
from mcp_skew.oracle.rules.errors import having
from mcp_skew.oracle.rules.shapes import is_final
from mcp_skew.oracle.server_view import ServerView

_TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")


def _pages(view: ServerView, method: str) -> list[Exchange]:
    return [exchange for exchange in view.results(method) if exchange.is_lawful]


def _names(exchange: Exchange) -> list[str]:
    return [show(get(item, "name")) for item in items(exchange.result, LISTS[str(exchange.method)])]


def _repeats(view: ServerView, method: str) -> Iterator[tuple[Exchange, Exchange]]:
    """Each two successive readings of a list's first page."""
    return pairwise(x for x in _pages(view, method) if x.input.param("cursor") is ABSENT)


def _tools(view: ServerView) -> list[Json]:
    return [tool for page in _pages(view, "tools/list") for tool in items(page.result, "tools")]


@rule(
    "list-answered",
    MUST,
    "server/tools#capabilities",
    since=V2026_07_28,
    needs="a declared list on 2026-07-28",
)
def list_answered(view: ServerView) -> Checks:
    """A server that declares tools, prompts or resources answers their list with a list, not an error."""
    for exchange in view.answered("tools/list", "prompts/list", "resources/list"):
        plain = exchange.is_lawful and not exchange.traits and exchange.input.param("cursor") is ABSENT
        if (
            plain
            and not exchange.refused
            and not exchange.cancelled_at
            and exchange.code not in (-32601, -32021)
        ):
            failed = exchange.code is not ABSENT
            yield (
                Breach(exchange.method, "A declared list fails", "a result", show(exchange.reply))
                if failed
                else KEPT
            )


@rule(
    "cursor-stable",
    SHOULD,
    "server/utilities/pagination#implementation-guidelines",
    needs="a list of several pages",
)
def cursor_stable(view: ServerView) -> Checks:
    """A cursor that the server has just given out is accepted, also a second time."""
    for exchange in view.answered(*LISTS):
        cursor = exchange.input.param("cursor")
        givers = (x for x in _pages(view, str(exchange.method)) if x.at < exchange.at)
        if (
            exchange.is_lawful
            and isinstance(cursor, str)
            and any(get(x.result, "nextCursor") == cursor for x in givers)
        ):
            refused = exchange.code == -32602
            yield (
                Breach(exchange.method, "Its own cursor is refused", "the page", show(exchange.reply))
                if refused
                else KEPT
            )


@rule(
    "cache-scope-uniform",
    MUST,
    "server/utilities/caching#interaction-with-pagination",
    since=V2026_07_28,
    needs="a list of several pages",
)
def cache_scope_uniform(view: ServerView) -> Checks:
    """All pages of one list have the same `cacheScope`."""
    for method in LISTS if len(view.exchanges) > 1 else ():
        for before, after in pairwise(_pages(view, method)):
            scopes = [get(page.result, "cacheScope") for page in (before, after)]
            cursor = after.input.param("cursor")
            if (
                isinstance(cursor, str)
                and get(before.result, "nextCursor") == cursor
                and ABSENT not in scopes
            ):
                summary = "cacheScope changes from one page to the next"
                yield KEPT if same(*scopes) else Breach(method, summary, show(scopes[0]), show(scopes[1]))


@rule(
    "tool-order-stable",
    SHOULD,
    "server/tools#capabilities",
    since=V2026_07_28,
    needs="a declared tools capability",
)
def tool_order_stable(view: ServerView) -> Checks:
    """The same tools are listed in the same order."""
    for before, after in _repeats(view, "tools/list"):
        if sorted(_names(before)) == sorted(_names(after)):
            moved = _names(before) != _names(after)
            expected, observed = (show(", ".join(_names(page)).encode()) for page in (before, after))
            yield Breach("tools/list", "The order of tools varies", expected, observed) if moved else KEPT


@rule(
    "list-change-announced",
    SHOULD,
    "server/tools#list-changed-notification",
    needs="a list that changes, with listChanged declared",
    transport="stdio",
)
def list_change_announced(view: ServerView) -> Checks:
    """A server that declares `listChanged` announces a change: from 2026-07-28, to those who listen."""
    for method in ("tools/list", "prompts/list", "resources/list") if len(view.exchanges) > 1 else ():
        feature = str(METHODS[method].capability)
        if (
            not declares(view.revision_profile.capabilities, f"{feature}.listChanged")
            or not view.revision_known
        ):
            continue
        for before, after in _repeats(view, method):
            whole = get(before.result, "nextCursor") is get(after.result, "nextCursor") is ABSENT
            if not whole or {*_names(before)} == {*_names(after)}:
                continue
            if any(heard.method == f"notifications/{feature}/list_changed" for heard in view.initiated):
                yield KEPT
            elif not is_modern(view.revision) or _is_listened_for(view, feature, before, after):
                expected = f"notifications/{feature}/list_changed"
                yield Breach(method, "A list changes unannounced", expected, "no notification")


def _is_listened_for(view: ServerView, feature: str, before: Exchange, after: Exchange) -> bool:
    listens = [x for x in view.exchanges if x.method == "subscriptions/listen"]
    return all(x.is_open(after.at) and not x.cancelled_at for x in listens) and any(
        heard.at < before.at and heard.param("notifications", f"{feature}ListChanged") is True
        for heard in view.initiated
    )


@rule("tool-names", SHOULD, "server/tools#tool-names", since=V2025_11_25, needs="a listed tool")
def tool_names(view: ServerView) -> Checks:
    """Tool names are unique, and are 1 to 128 letters, digits, underscores, hyphens and dots."""
    for page in _pages(view, "tools/list"):
        names = Counter(
            name for tool in items(page.result, "tools") if isinstance(name := get(tool, "name"), str)
        )
        for name, times in names.items():
            if times > 1:
                yield Breach("tools/list", "Two tools have one name", "unique names", show(name), "repeated")
            elif not _TOOL_NAME.fullmatch(name):
                yield Breach(
                    "tools/list", "A tool's name is ill-formed", _TOOL_NAME.pattern, show(name), "form"
                )
            else:
                yield KEPT


@rule("tool-schemas-valid", MUST, "basic/index#schema-validation", since=V2025_11_25, needs="a listed tool")
def tool_schemas_valid(view: ServerView) -> Checks:
    """A tool's schemas are valid in their dialect, which is 2020-12 unless they say otherwise."""
    for tool in _tools(view):
        for member in ("inputSchema", "outputSchema"):
            if isinstance(schema := get(tool, member), dict):
                flaw = dialect_flaw(schema)
                observed = f"{member} of {show(get(tool, 'name'))}: {flaw}"
                yield (
                    Breach("tools/list", "A tool's schema is invalid", "a valid JSON Schema", observed)
                    if flaw
                    else KEPT
                )


@rule(
    "structured-as-text",
    SHOULD,
    "server/tools#structured-content",
    since=V2025_06_18,
    needs="a tool with structured output",
)
def structured_as_text(view: ServerView) -> Checks:
    """A result with `structuredContent` repeats it as JSON in a text block, for older clients."""
    for exchange in filter(is_final, view.results("tools/call")):
        content = get(exchange.result, "structuredContent")
        if not exchange.is_lawful or content in (None, ABSENT) or exchange.result.get("isError") is True:
            continue
        texts = [
            text for block in items(exchange.result, "content") if isinstance(text := get(block, "text"), str)
        ]
        # Whether the JSON is the same to the last null is not for a SHOULD about older clients to say.
        values = [parse(text.encode(errors="replace")) for text in texts]
        if any(
            same(value, content) or (isinstance(value, dict) and isinstance(content, dict))
            for value in values
        ):
            yield KEPT
        else:
            summary = "structuredContent is not repeated as JSON text"
            yield Breach("tools/call", summary, f"a text block holding {show(content)}", show(texts))


@rule(
    "unknown-tool-refused",
    SHOULD,
    {V2024_11_05: "server/tools#error-handling"},
    needs="a declared tools capability",
)
def unknown_tool_refused(view: ServerView) -> Checks:
    """A call of a tool that does not exist fails: as a protocol error, or as a result with `isError`."""
    for exchange in (
        having(view, InputDefect.UNKNOWN_TOOL) if "tools/list" in view.revision_profile.listed else ()
    ):
        served = (
            isinstance(exchange.result, dict)
            and is_final(exchange)
            and exchange.result.get("isError") is not True
        )
        # A server may keep tools that it does not list, but not under a name that is marked as invented.
        if is_never_issued(exchange.input.param("name")):
            yield (
                Breach("tools/call", "An unknown tool succeeds", "an error", show(exchange.reply))
                if served
                else KEPT
            )
